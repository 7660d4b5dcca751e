"""What a newcomer reads first says yes and no, and needs none of the method's own words."""

import pytest
from markupsafe import Markup

from nullband.policy.policy import Policy
from nullband.rounds.frozen import OpenRound
from nullband.web.mistakes.listing import MistakeFilter, MistakeList
from nullband.web.mistakes.page import mistakes_page
from tests.support.outputs import JARGON, flowing, summary
from tests.support.studies import generated

pytestmark = pytest.mark.slow


def too_cautious(n):
    """A model that is nearly always right, and says 70%."""
    rows = list(generated(n))
    for i, row in enumerate(rows):
        says_yes = bool(i % 2)
        is_yes = says_yes != (i % 97 == 0)
        row |= {"label": "yes" if is_yes else "no", "probability": 0.7 if says_yes else 0.3}
    return rows


def test_from_a_check_to_a_decision_every_command_speaks_plainly(project, nullband):
    rows = too_cautious(400)
    project.fill(rows, analysis={"worlds": 100, "resamples": 100})
    cases, policy, out = (project.root / name for name in ("cases.csv", "p.json", "out.csv"))
    lines = {
        "check": [cases],
        "status": [],
        "run": [],
        "report": ["first"],
        "mistakes": ["first"],
        "policy": ["first", "--out", policy],
        "decide": [policy, cases, "--out", out, "--yes"],
        "monitor": [policy, cases],
    }
    said = {}
    for command, arguments in lines.items():
        result = nullband(command, *arguments, study=project)
        said[command] = flowing(result.out + result.err)
    said["status afterwards"] = nullband("status", study=project).out
    assert {
        command: found for command, text in said.items() if (found := JARGON.findall(text))
    } == {}

    assert "sealed" in said["status"] and not {"gated", "broken"} & set(said["status"].split())
    for text in (said["check"], said["run"]):
        assert "CERTIFIED" in text and 'Answer "yes" at' in text and 'Answer "no" at' in text
        assert "MISCALIBRATED, which does not affect the certificate" in text
    assert '200 answered "yes", 200 answered "no", 0 sent to review' in said["decide"]
    assert 'In 200 audits of "no" answers, 3 went wrong' in said["monitor"]
    assert Policy.load(policy).decide(0.3) == "reject"

    listed = MistakeList(OpenRound.each(project.study, "first"))
    page = mistakes_page(listed, MistakeFilter(), "")
    assert 'past the cutoff for "no"' in Markup(page).striptags()
    assert '<option value="reject">' in page


def test_one_case_left_to_label_is_not_offered_as_the_way_to_a_verdict(project):
    rows = list(generated(120))
    rows[7]["label"] = ""
    project.fill(rows, analysis={"worlds": 100, "resamples": 100}).run()
    assert "more cases to settle it, and the corpus has at most 1 left." in summary(project)
