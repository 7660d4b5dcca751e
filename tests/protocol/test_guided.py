"""Guided rounds whose labels come from a file."""

import json

from tests.support.guided import guided
from tests.support.vendor import truth_reply


def scoring(project, vendor):
    scores = {row["text"]: float(row["probability"]) for row in project.rows}
    vendor.reply = lambda request: truth_reply(
        next(p for text, p in scores.items() if text in json.dumps(request))
    )


def test_a_back_test_certifies_from_no_more_than_its_budget(project, nullband):
    nullband("run", study=guided(project, back_test=True))
    assert project.verdict()["clearance"] == "certified"
    [chosen] = [row for row in project.table("cutoffs") if row["chosen"]]
    assert chosen["method"] == "guided"
    assert 0 < len(project.table("labels")) == len(project.table("answers")) <= 60
    assert not any(row["exposed"] for row in project.table("labels"))


def test_a_hosted_guide_is_asked_about_its_pool_once(project, nullband, vendor):
    guided(project, back_test=True, pool=150, sections={"models": {"m": vendor.entry()}})
    scoring(project, vendor)
    nullband("run", "--yes", study=project)
    assert (len(vendor.requests), project.verdict()["clearance"]) == (150, "certified")
    head, verdict = project.round().ledger.head, project.verdict()
    project.run()
    assert (len(vendor.requests), project.round().ledger.head) == (150, head)
    assert project.verdict() == verdict
