"""A seal is for good, so a slip on the labelling page must be hard to make. In a real browser."""

from dataclasses import replace

import pytest

from nullband.core.errors import NullbandError
from nullband.deployment.watching import watch
from nullband.web.labelling.deployment_queue import DeploymentQueue
from nullband.web.labelling.session import Move, Session
from tests.support.browsers import every_browser, was_refused
from tests.support.commands import free_port
from tests.support.deployments import Live
from tests.support.studies import generated, read_csv, write_csv
from tests.web.browsing import (
    PHONE,
    in_view,
    open_page,
    press,
    rename,
    sealed,
    settle,
    start,
    tap,
    text,
)

TEAMS = {"text": "Which?", "type": "choice", "options": [f"{c} team" for c in "abcdefghijkl"]}
LONG = [{"id": name, "text": "A line of text.\n" * 300} for name in "ab"]


@pytest.mark.slow
@every_browser
def test_a_typed_number_is_sealed_as_shown_and_can_be_corrected(project, nullband, page):
    question = {"text": "How many?", "type": "number", "min": 0, "max": 99}
    start(project, nullband, page, 2, question=question)
    press(page, "7", "Enter", "Alt+b", "3")
    assert text(page, "#preview") == "Enter seals: 3"
    press(page, "Enter", "7")
    page.locator("#document").click()
    press(page, "Backspace", "4", "0", "0")
    assert text(page, "#preview") == ""
    press(page, "Backspace", "Backspace", "Enter", done=2)
    assert sealed(project) == ["3", "4"]


@pytest.mark.slow
@every_browser
def test_the_preview_promises_only_what_enter_would_seal(project, nullband, page):
    options = [*TEAMS["options"], "A team too"]
    start(project, nullband, page, 1, question=TEAMS | {"options": options})
    previews = []
    for keys in (["a"], ["Space", *"team"], ["Space", "t"]):
        press(page, *keys)
        previews.append(text(page, "#preview"))
    assert previews == ["", "Enter seals: a team", "Enter seals: A team too"]
    press(page, "Enter", done=1)
    assert sealed(project) == ["A team too"]


@pytest.mark.slow
@every_browser
def test_a_digit_means_the_level_of_that_name(project, nullband, page):
    question = {"text": "How bad?", "type": "score", "levels": list("01234")}
    start(project, nullband, page, 2, question=question)
    press(page, "3", "0", done=2)
    assert sealed(project) == ["3", "0"]


@pytest.mark.slow
@every_browser
def test_a_double_tap_seals_one_label(project, nullband, page):
    start(project, nullband, page, 4)
    for pause in (1000, 200):
        tap(page, "[data-label=true]", after_ms=pause)
    press(page, "n")
    page.keyboard.press("n")
    settle(page)
    assert sealed(project) == ["true", "false"]


@pytest.mark.slow
@every_browser
def test_the_warnings_are_the_same_for_gated_cases(project, nullband, page):
    rows = [row | {"label": "yes"} for row in generated(4)]
    gates = [{"kind": "pattern", "pattern": "aaaa[ab]"}]
    project.fill(rows, gates=gates).run()
    project.fill([*rows, *(row | {"label": ""} for row in list(generated(8))[4:])])
    project.set(gates=gates).run()
    open_page(page, nullband.serve("label", "first", study=project))
    press(page, "y", "y")
    warnings = []
    for _ in range(6):
        press(page, "b")
        warnings.append(page.locator("footer").inner_text())
    assert "breaks the seal" not in warnings[0] and "breaks the seal" in warnings[2]
    assert len(set(warnings[:2])) == len(set(warnings[2:])) == 1


@pytest.mark.slow
@every_browser
def test_a_note_or_a_mark_added_later_is_kept(project, nullband, page):
    start(project, nullband, page, 3)
    press(page, "y", "n", "b", "b", "m", *"odd", "Enter", "y", "a", "f")
    assert (sealed(project, "note"), sealed(project, "ambiguous")) == (["odd", ""], [False, True])
    assert sealed(project) == ["true", "false"]


@pytest.mark.slow
@every_browser
def test_a_later_note_or_mark_is_saved_without_moving_on(project, nullband, page):
    start(project, nullband, page, 2)
    press(page, "y", "b", "a")
    assert sealed(project, "ambiguous") == [True]
    press(page, "m", "x", "Enter")
    assert sealed(project, "note") == ["x"] and text(page, "#message").startswith("Saved.")
    press(page, "m", "Backspace", "Enter")
    assert "not remove it" in text(page, "#message")
    press(page, "m", "z")
    tap(page, "#forward")
    assert (sealed(project), sealed(project, "note")) == (["true"], ["xz"])


@pytest.mark.slow
@every_browser
def test_a_note_that_comes_after_a_run_is_refused_and_the_page_goes_on(project, nullband, page):
    start(project, nullband, page, 2, models=project.settings["models"])
    press(page, "y", "b")
    project.run()
    press(page, "m", *"odd", "Enter")
    assert "cannot change" in text(page, "#message") and sealed(project, "note") == [""]
    assert "not saved: “odd”" in text(page, "#message")
    was_refused(page)
    press(page, "f", "n", done=2)


@pytest.fixture
def live(project, vendor):
    """It comes before `page`, which holds the event loop."""
    (live := Live(project, vendor)).run(1, (3, 50, True))
    return live


@pytest.mark.slow
@every_browser
def test_a_deployments_queue_keeps_back_and_notes_as_a_round_does(live, nullband, page):
    open_page(page, nullband.serve("label", "live", study=live.project))
    press(page, "y")
    rename(page, "rui")
    press(page, "b", "m", *"odd", "Enter", "n", done=1)
    assert [(row["label"], row["note"]) for row in live.rows("label NOT NULL")] == [
        ("false", "odd")
    ]
    watch(live.deployment)
    press(page, "b")
    assert "monitor has read" in text(page, "#message")
    assert page.locator("#add-note").get_attribute("disabled") is not None


def test_a_note_on_a_label_that_the_monitor_has_read_is_not_dropped_in_silence(live):
    with live.deployment.logs() as logs:
        session = Session(DeploymentQueue(live.deployment, logs))
        move = Move(handle=session.show(Move())["case"]["handle"], label="yes")
        session.label(move)
        watch(live.deployment)
        session.label(move)
        with pytest.raises(NullbandError, match="note are final"):
            session.label(replace(move, note="odd"))


@pytest.mark.slow
@every_browser
def test_a_second_person_who_sets_a_name_gets_another_case(project, nullband, browser, page):
    server = start(project, nullband, page, 3, "--labeller", "ana")
    open_page(second := browser.new_page(), server)
    rename(second, "rui")
    assert text(page, "#text") != text(second, "#text")
    press(second, "y")
    press(page, "n")
    assert sealed(project, "labeller") == ["ana", "rui"]


@pytest.mark.slow
@every_browser
def test_the_newest_name_wins_and_back_reaches_past_it(project, nullband, page):
    port = free_port()
    server = start(project, nullband, page, 3, "--labeller", "ana", "--port", port)
    press(page, "y")
    rename(page, "rui")
    open_page(page, server)
    press(page, "b", "n")
    assert (sealed(project), sealed(project, "labeller")) == (["false"], ["rui"])
    server.process.kill()
    server.process.wait()
    again = nullband.serve("label", "first", "--labeller", "eva", "--port", port, study=project)
    open_page(page, again)
    assert page.locator("#labeller").input_value() == "eva"


@pytest.mark.slow
@every_browser
def test_the_keyboard_scrolls_the_document_while_an_answer_is_typed(project, nullband, page):
    start(project, nullband, page, LONG, question=TEAMS)
    places = [0]
    for key in ("ArrowDown", "PageDown", "Space"):
        press(page, key)
        places.append(page.locator("#reader").evaluate("reader => reader.scrollTop"))
    assert places == sorted(set(places))
    assert page.locator("#typed").input_value() == ""


@pytest.mark.slow
@every_browser
def test_a_phone_shows_mostly_the_document_and_the_whole_warning(project, nullband, page):
    page.set_viewport_size(PHONE)
    options = {f"option {n}": "A description of some length." for n in range(10)}
    question = {"text": "Which team should take this?", "type": "choice", "options": list(options)}
    question["descriptions"] = options
    rounds = {"first": {"ruler": "Be strict. " * 60}}
    start(project, nullband, page, LONG, question=question, rounds=rounds)
    assert page.locator("#reader").evaluate("reader => reader.clientHeight") > PHONE["height"] / 2
    tap(page, "[data-label='option 9']")
    tap(page, "#back")
    assert in_view(page, "#message")
    assert "“option 9”" in text(page, "#message")


def test_the_sheet_of_a_folder_names_no_file_and_comes_back(project, nullband):
    project.write("notes/urgent/fire.md", "Smoke in the hall.")
    project.set(corpus={"path": "notes"}, models={}, rounds={"first": {}})
    nullband("labels", "export", "first", path := project.root / "sheet.csv", study=project)
    [row] = read_csv(path)
    assert "urgent" not in str(row) and "fire" not in str(row)
    nullband("labels", "import", "first", write_csv(path, [row | {"label": "yes"}]), study=project)
    assert sealed(project) == ["true"]
