"""axe-core on the labelling page and the deployment page, at a desktop's and a phone's width."""

import pytest

from nullband.deployment.publishing import publish
from tests.rounds.test_questions import QUESTIONS, rows, several
from tests.support.axe import serious_faults
from tests.support.browsers import every_browser
from tests.support.deployments import Live, Together
from tests.web.browsing import PHONE, open_page, press, tap

pytestmark = pytest.mark.slow

DESKTOP = {"width": 1280, "height": 720}
TEAMS = [f"{letter} team" for letter in "abcdefghijkl"]
KINDS = {
    "yes or no": ({}, ["y"]),
    "choice": (
        {"type": "choice", "options": TEAMS[:8], "descriptions": dict.fromkeys(TEAMS[:8], "Ours.")},
        ["2"],
    ),
    "typed choice": ({"type": "choice", "options": TEAMS}, ["c", "Enter"]),
    "number": ({"type": "number", "min": 0, "max": 99}, ["7", "Enter"]),
}


def check(page):
    for size in (PHONE, DESKTOP):
        page.set_viewport_size(size)
        assert serious_faults(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]


@pytest.fixture
def live(project, vendor):
    """Halted, after days with audits. It comes before `page`, which holds the event loop."""
    live = Live(project, vendor)
    for day, right in enumerate((True, False, False), 1):
        live.run(day, (60, 96, right), (20, 4, False), (3, 50, True))
        live.label()
    live.run(4, (2, 50, True))
    assert publish(live.deployment)[0].halted_because
    return live


@pytest.fixture
def together(project, vendor):
    live = Together(project, vendor, policy=["urgent.json", "spam.json"])
    live.run(1, (2, 50, True))
    publish(live.deployment)
    return live


def test_axe_finds_a_fault_that_is_there(page):
    page.set_content('<html lang="en"><title>A page</title><main><button></button></main>')
    assert [fault.split(" at ")[0] for fault in serious_faults(page)] == ["button-name"]


@pytest.mark.parametrize(("question", "keys"), KINDS.values(), ids=KINDS)
@every_browser
def test_each_state_of_the_labelling_page(project, nullband, page, question, keys):
    cases = [{"id": name, "text": "---\nuses: 2\n---\n" + "A line.\n" * 99} for name in "ab"]
    rounds = {"first": {"ruler": "Be strict. " * 90}}
    project.fill(cases, question={"text": "Which?"} | question, models={}, rounds=rounds)
    open_page(page, nullband.serve("label", "first", study=project))
    check(page)
    press(page, *keys, done=1)
    tap(page, "#skip")
    check(page)
    for button in ("#back", "#ambiguous", "#add-note"):
        tap(page, button)
    check(page)
    tap(page, "#forward")
    press(page, *keys, done=2)
    check(page)


@every_browser
def test_several_questions(project, nullband, page):
    several(project, rows(1), QUESTIONS, rounds={"first": {}})
    open_page(page, nullband.serve("label", "first", study=project))
    press(page, "y")
    check(page)
    press(page, "1", "n", done=1)
    check(page)


@every_browser
def test_a_deployments_queue_and_page(live, nullband, page):
    open_page(page, nullband.serve("label", "live", study=live.project))
    press(page, "y", done=1)
    check(page)
    page.goto(live.deployment.page.as_uri())
    assert page.locator("svg").count() > 4 and page.locator("table").count() == 2
    check(page)


@every_browser
def test_a_deployment_of_several_questions(together, nullband, page):
    open_page(page, nullband.serve("label", "live", study=together.project))
    press(page, "y")
    check(page)
    press(page, "n", done=2)
    [urgent], [spam] = (together.rows("label NOT NULL", name) for name in ("urgent", "spam"))
    assert (urgent["case_id"], urgent["label"], spam["label"]) == (spam["case_id"], "true", "false")
    page.goto(together.deployment.page.as_uri())
    check(page)
