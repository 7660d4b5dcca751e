"""What is typed on the labelling page is kept, and nothing lands on a case that was not read."""

import pytest

from tests.rounds.test_questions import QUESTIONS, rows, several
from tests.support.browsers import every_browser
from tests.web.browsing import open_page, press, sealed, settle, slow_server, start, tap, text

pytestmark = [pytest.mark.slow, every_browser]

_KEY_DOWN = """(given) => document.activeElement.dispatchEvent(
  new KeyboardEvent("keydown", { ...given, bubbles: true, cancelable: true }))"""
COMPOSING = [
    {"key": "Dead", "code": "KeyN", "altKey": True},  # Option and n on a Mac, as for ã and ñ.
    {"key": "¥", "code": "KeyY", "altKey": True},
    {"key": "ß", "code": "KeyS", "altKey": True},
    {"key": "å", "code": "KeyA", "altKey": True},
    {"key": "Dead", "code": "BracketLeft"},
    {"key": "n", "code": "KeyN", "isComposing": True},
    {"key": "Enter", "code": "Enter", "isComposing": True},
    {"key": "Enter", "code": "Enter", "keyCode": 229},  # Safari, when a composition ends.
]


def note(page):
    return page.locator("#note").input_value()


def test_letters_that_take_several_keys_stay_text(project, nullband, page):
    start(project, nullband, page, 3)
    for key, field in (("m", "note"), ("s", "reason"), ("w", "labeller")):
        press(page, key)
        for event in COMPOSING:
            assert page.evaluate(_KEY_DOWN, event), "The browser was kept from typing it."
            assert page.evaluate("document.activeElement.id") == field
        press(page, *"ny", "Escape")
    page.evaluate(_KEY_DOWN, COMPOSING[0])
    settle(page)
    assert sealed(project) == []
    press(page, "y", "b", "s", *"nonsense", "Escape")
    assert (sealed(project), sealed(project, "note")) == (["true"], ["ny"])


def test_a_note_waits_for_its_answer_and_is_never_lost_in_silence(project, nullband, page):
    server = start(project, nullband, page, 4)
    press(page, "y", "a", "m", *"odd", "Enter", "b")
    assert note(page) == ""
    press(page, "f")
    assert note(page) == "odd"
    open_page(page, server)
    press(page, "n")
    assert (sealed(project, "note"), sealed(project, "ambiguous")) == (["", "odd"], [False, True])
    press(page, "s", "x", "Enter", "b", "m", *"late", "Enter", "f")
    assert "not saved: “late”" in text(page, "#message")
    press(page, "b", "y")
    assert sealed(project, "note") == ["", "odd", "late"]


def test_what_is_typed_during_a_save_takes_its_turn(project, nullband, page):
    start(project, nullband, page, 6)
    with slow_server(page) as type_ahead:
        type_ahead("y", "n")
    assert sealed(project) == ["true"] and "was not used" in text(page, "#message")
    with slow_server(page) as type_ahead:
        type_ahead("y", "m", *"any")
    press(page, *"way", "Enter", "f")
    with slow_server(page) as type_ahead:
        type_ahead("y", "a", "n")
    assert "was not used" in text(page, "#message")
    press(page, "f")
    with slow_server(page) as type_ahead:
        type_ahead("y", "b", "m", *"oh no", "Enter", "n")
    assert sealed(project) == ["true", "true", "true", "false"]
    assert sealed(project, "note") == ["", "anyway", "", "oh no"]
    assert sealed(project, "ambiguous") == [False, False, True, False]

    press(page, "w", *"rui")
    with slow_server(page):
        page.locator("[data-label=false]").click()
    assert (sealed(project)[4:], sealed(project, "labeller")[4:]) == (["false"], ["rui"])


def test_a_number_typed_during_a_save_is_whole_and_waits_for_its_enter(project, nullband, page):
    question = {"text": "How many?", "type": "number", "min": 0, "max": 99}
    start(project, nullband, page, 3, question=question)
    with slow_server(page) as type_ahead:
        type_ahead("4", "Enter", "7")
    press(page, "3")
    with slow_server(page) as type_ahead:
        type_ahead("Enter", "5", "Enter")
    assert sealed(project) == ["4", "73"] and text(page, "#preview") == "Enter seals: 5"


def test_the_questions_of_one_document_can_be_answered_ahead(project, nullband, page):
    several(project, rows(2), QUESTIONS, rounds={"first": {}})
    open_page(page, nullband.serve("label", "first", study=project))
    with slow_server(page) as type_ahead:
        type_ahead("y", "2", "n", "y")
    assert text(page, "#progress").startswith("1 of 2") and "was not used" in text(page, "#message")
    tap(page, "#back")
    assert page.locator("#turns b").all_text_contents() == [" yes", " blue", " no"]


def test_where_answers_are_final_a_late_note_stays_in_its_field(project, nullband, page):
    models, rounds = project.settings["models"], {"first": {"appeals": True}}
    start(project, nullband, page, 3, models=models, rounds=rounds)
    with slow_server(page) as type_ahead:
        type_ahead("y", "m", "a")
    press(page, *"ny")
    assert (sealed(project), note(page)) == (["true"], "any")
    assert "sealed before this note" in text(page, "#message")
