"""A gate without a certificate sends its cases to a person, and no model is asked about them."""

import pytest

from nullband import NullbandError
from nullband.report.policy import policy_sides
from tests.support.deployments import Live
from tests.support.policies import certified, certified_together, changed, with_uncertified_gate
from tests.support.studies import read_csv

REASON = 'the gate "blank" stopped it, and has no certificate'
NEW = [{"id": "a", "text": "Nothing."}, {"id": "b", "text": "$"}, {"id": "c", "text": "odds 99"}]


@pytest.fixture
def path(project, vendor):
    certified(project, vendor.entry(approval=False))
    vendor.requests.clear()
    return project.root / "policy.json"


@pytest.mark.parametrize("cascade", [False, True])
def test_judge_and_prepare(path, vendor, cascade):
    if cascade:
        changed(path, lambda content: content.update(then=dict(content)))
    policy = changed(path, with_uncertified_gate)
    found = policy.judge("Nothing.")
    assert (found.decision, found.answer, found.reason) == ("review", None, REASON)
    assert not found.failed and not vendor.requests
    with pytest.raises(NullbandError, match=f"goes to a person: {REASON}"):
        policy.prepare("Nothing.")
    assert (policy.judge("$").decision, policy.prepare("$")) == ("reject", False)
    assert (
        list(policy_sides(policy.content, policy.content)).count(
            'The gate "blank" has no certificate, so its cases go to a person.'
        )
        == 1
    )


def test_a_journal_does_not_repeat_what_a_gate_decided_before_it_lost_its_certificate(
    project, path, nullband
):
    out = project.root / "out.csv"
    line = ("decide", path, project.save("new.csv", NEW), "--out", out, "--json")
    changed(path, with_uncertified_gate)
    changed(path, lambda content: content.update(uncertified_gates=[]))
    nullband(*line)
    assert [row["decision"] for row in read_csv(out)] == ["reject", "reject", "accept"]
    changed(path, with_uncertified_gate)
    assert nullband(*line).json["failed"] == 0
    assert [row["decision"] for row in read_csv(out)] == ["review", "reject", "accept"]
    assert read_csv(out)[0]["reason"] == REASON


def test_the_other_questions_are_still_decided(project, vendor, nullband):
    certified_together(project, vendor.entry(approval=False))
    urgent, spam, out = (project.root / name for name in ("urgent.json", "spam.json", "out.csv"))

    def gate(content):
        content["gates"] = [{"kind": "pattern", "pattern": "99", "absent": True}]
        content["uncertified_gates"] = ["pattern"]

    changed(urgent, gate)
    nullband("decide", urgent, spam, project.save("new.csv", NEW[2:]), "--out", out)
    assert [row["decision"] for row in read_csv(out)] == ["review", "accept"]


def test_a_deployment_queues_its_cases_and_reports_no_failure(project, vendor):
    live = Live(project, vendor)
    live.change_policy(with_uncertified_gate)
    project.save("in.csv", NEW[:2])
    summary = live.run(1)
    assert not (summary.problems or summary.notes or vendor.requests)
    assert [(row["decision"], row["reason"]) for row in live.rows()] == [
        ("review", REASON),
        ("reject", 'the gate "sign" decided'),
    ]
    assert live.rows("audit")[0]["text"] == "$"
    assert sorted(case["text"] for case in live.label()) == ["$", "Nothing."]
