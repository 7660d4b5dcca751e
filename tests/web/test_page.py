"""The labelling page in a real browser, by keyboard alone."""

import json

import pytest

from tests.support.browsers import every_browser
from tests.support.studies import generated
from tests.web.browsing import open_page, press, text

pytestmark = pytest.mark.slow

MARKUP = '</script><img src=x onerror="alert(1)">'


@every_browser
def test_a_round_is_labelled_by_keyboard_and_gets_a_verdict(project, nullband, page):
    rows = [row | {"text": f"{row['text']} {MARKUP}"} for row in generated(56)]
    project.fill(rows, question={"text": MARKUP}, rounds={"first": {"ruler": MARKUP}})
    open_page(page, nullband.serve("label", "first", "--labeller", "tester", study=project))
    keys = {row["text"]: row["label"][0] for row in rows}

    def key():
        return keys[text(page, "#document")]

    press(page, "a", "m", *"nyb", "Enter", key(), done=1)
    press(page, "s", *"unreadable", "Enter", done=2)
    right = key()
    press(page, "n" if right == "y" else "y", done=3)
    press(page, "b")
    assert "You labelled this case" in text(page, "#message")
    press(page, right)
    assert not page.locator("#message").is_visible()
    for done in range(4, 57):
        press(page, key(), done=done)
    assert page.locator("#finished").is_visible()
    assert page.locator("img").count() == 0
    [verdict] = json.load(nullband.start("run", "--json", study=project).stdout)
    assert (verdict["n"], verdict["lost"], verdict["verdict"]) == (55, 1, "no_answer_yet")
    labels, truth = project.table("labels"), {row["id"]: row["label"] == "yes" for row in rows}
    assert all(truth[row["case_id"]] == (row["label"] == "true") for row in labels)
    assert (labels[0]["ambiguous"], labels[0]["note"], labels[0]["labeller"]) == (
        True,
        "nyb",
        "tester",
    )


@pytest.mark.parametrize(
    ("question", "keys", "label"),
    [
        ({"type": "score", "levels": ["low", "high"]}, ["2"], "high"),
        ({"type": "number", "min": 0, "max": 5}, ["0"], "0"),
        ({"type": "number", "min": 0, "max": 50}, ["Alt+a", "4", "2", "Enter"], "42"),
        (
            {"type": "choice", "options": [f"{c} team" for c in "abcdefghijkl"]},
            ["b", "Enter"],
            "b team",
        ),
    ],
)
@every_browser
def test_each_question_type(project, nullband, page, question, keys, label):
    project.fill(1, question=question | {"text": "Which?"}, models={}, rounds={"first": {}})
    open_page(page, nullband.serve("label", "first", study=project))
    press(page, *keys, done=1)
    seals = project.round().state.cases("label", "ambiguous", ids=["c0"])
    assert seals.rows() == [("c0", label, "Alt+a" in keys)]


@every_browser
def test_each_field_of_a_case_stands_under_its_name(project, nullband, page):
    answer = f"Four.\n\n▸ question\n{MARKUP}"
    row = {"id": "a", "question": "What is 2 + 2?", "context": "", "answer": answer}
    project.fill([row], projection={"fields": list(row)[1:]}, models={}, rounds={"first": {}})
    open_page(page, nullband.serve("label", "first", study=project))
    assert page.locator("#text h2").all_text_contents() == ["question", "context", "answer"]
    shown = page.locator("#text div").all_text_contents()
    assert shown == ["What is 2 + 2?", "", answer.replace("▸", " ▸")]
