"""Deployments of several questions, and of a cascade."""

import json
import re
from itertools import groupby

import pytest

from nullband.certification.cascade import write_cascade
from nullband.core.errors import NullbandError
from nullband.deployment.day import approve, unapproved
from nullband.deployment.status import standing
from nullband.deployment.watching import clear
from tests.support.deployments import Live, Together, truthful
from tests.support.policies import QUICK
from tests.support.studies import MEASURING, SEALING, generated, read_csv
from tests.support.vendor import truth_reply

pytestmark = pytest.mark.slow

GOOD = [(20, 96, True), (20, 4, False), (5, 50, True)]
BOTH = ["urgent.json", "spam.json"]


class Cascade(Live):
    """The dear model reads the odds. The cheap one is sure of 96 only, and unsure of the rest."""

    def certify(self):
        def reply(request):
            odds = int(re.search(r"odds (\d+)", json.dumps(request))[1])
            p = odds / 100 if request["model"] == "dear" or odds == 96 else 0.5
            return truth_reply(p, self.versions[request["model"]])

        self.versions, self.vendor.reply = {"cheap": "cheap-1", "dear": "dear-1"}, reply
        rows = [
            row
            | {
                "text": re.sub(r"\d+", str(odds), row["text"]),
                "label": "yes" if odds > 50 else "no",
            }
            for row, odds in zip(generated(200), [96, 90, 4, 4] * 50, strict=True)
        ]
        models = {name: self.vendor.entry(model=name, retries=0) for name in self.versions}
        rounds = {"first": {"labels": "cases.csv", "cascade": list(models)}}
        self.project.fill(rows, models=models, analysis=QUICK | {"sides": "accept"}, rounds=rounds)
        assert not self.project.run(steps=SEALING + MEASURING).problems
        write_cascade(self.project.round(), self.project.root / "policy.json", audit_share=0.3)


@pytest.fixture
def together(project, vendor):
    return Together(project, vendor, policy=BOTH)


@pytest.fixture
def cascade(project, vendor):
    return Cascade(project, vendor)


def test_questions_share_a_request_and_a_document_is_read_once(together, vendor):
    assert together.run(1, *GOOD).counts == {"decided.urgent": 45, "decided.spam": 45}
    assert len(vendor.requests) == 45
    rows = {name: together.rows(question=name) for name in ("urgent", "spam")}
    assert sum(row["cost_usd"] for own in rows.values() for row in own) == pytest.approx(45 * 3e-4)
    queued = {(name, row["text"]) for name, own in rows.items() for row in own if row["text"]}
    shown = together.label()
    assert sorted((case["question"], case["text"]) for case in shown) == sorted(queued)
    documents = [document for document, _ in groupby(case["document"] for case in shown)]
    assert len(documents) == len({text for _, text in queued})


def test_a_case_with_both_questions_open_need_not_be_an_audit_of_both(together):
    first, second = (own.policy for own in together.deployment.questions)
    both = sum(first.audits(case) and second.audits(case) for case in range(2000))
    assert both / 2000 == pytest.approx(0.3 * 0.3, abs=0.03)


def test_an_alarm_halts_its_own_question_only(together, vendor):
    together.run(1, (100, 96, True))
    together.label(question="urgent")
    together.label(lambda text: "no", question="spam")
    together.run(2, *GOOD)
    urgent, spam = map(standing, together.deployment.questions)
    assert (urgent.state, spam.state) == ("running", "halted")
    assert spam.next.endswith("then nullband clear live --question spam --reason TEXT")
    later = {q: together.rows("row > 100 AND decision <> 'review'", q) for q in ("urgent", "spam")}
    assert (len(later["urgent"]), len(later["spam"])) == (40, 0)
    with pytest.raises(NullbandError, match=r"live\.urgent is not halted"):
        clear(together.deployment, "Mended.", "urgent")
    assert clear(together.deployment, "Mended.") == ["live.spam"]


def test_a_question_that_is_added_later_catches_up_and_the_other_is_not_decided_again(
    project, vendor
):
    live = Together(project, vendor, policy="urgent.json")
    live.run(1, *GOOD)
    project.set(deployments={"live": {"policy": BOTH, "inbox": "in.csv"}})
    with (project.root / "in.csv").open("a") as file:
        file.write("late,This has odds 96.\n")
    assert live.run(2).counts == {"decided.urgent": 1, "decided.spam": 46}
    assert len(vendor.requests) == 45 + 46


@pytest.mark.parametrize(
    ("policy", "told"), [([], "lists one for each"), (["spam.json"] * 2, "for the same question")]
)
def test_a_faulty_list_of_policies_is_named(project, vendor, policy, told):
    with pytest.raises(NullbandError, match=told):
        Together(project, vendor, policy=policy).run(1, *GOOD)


def test_each_question_reaches_the_terminal_sql_and_the_page(together, project, nullband):
    together.arrive(*GOOD)
    told = nullband("run", "live", study=project).out
    assert "live.urgent   UNAUDITED   45 new cases" in told and "live.spam   UNAUDITED" in told
    days = nullband("sql", "select question, cases from deployment_days", "--json", study=project)
    assert days.json == [{"question": name, "cases": 45} for name in ("spam", "urgent")]
    [row] = nullband("status", "live", "--question", "spam", "--json", study=project).json
    assert (row["question"], row["decided"]) == ("spam", 45)
    page = together.deployment.page.read_text()
    assert "Is it urgent?" in page and "Is it spam?" in page and page.count("<svg") == 8
    refused = nullband("label", "live", "--question", "spm", study=project, status=2)
    assert "spam" in refused.err


def test_each_model_of_a_cascade_is_held_to_its_own_promise(cascade, vendor):
    """The cheap model's many right answers would hide the dear one's errors in a pooled count."""
    cascade.run(1, (300, 96, True), (40, 90, False))
    assert [request["model"] for request in vendor.requests].count("dear") == 40
    cascade.label()
    found = cascade.standing
    assert {side.model: bool(side.alarm_row) for side in found.watch.sides} == {
        "cheap": False,
        "dear": True,
    }
    assert '"yes" answers by dear' in found.halted_because
    assert {row["model"]: row["accuracy"] for row in found.promises} == {"cheap": 1, "dear": 0}
    assert found.watch.certified_share == pytest.approx(0.5)


def test_a_cascade_is_confirmed_only_once_both_models_are_audited(cascade):
    cascade.run(1, (100, 96, True))
    cascade.label(truthful)
    assert cascade.standing.certificate == "unconfirmed"
    cascade.run(2, (100, 90, True))
    cascade.label(truthful)
    assert cascade.standing.certificate == "confirmed"


@pytest.mark.parametrize("model", ["cheap", "dear"])
def test_another_version_of_either_model_halts_a_cascade(cascade, model):
    cascade.run(1, (2, 96, True), (2, 90, True))
    assert cascade.standing.state == "running"
    cascade.versions[model] = "new"
    cascade.run(2, (2, 90, True))
    assert f"than {model}-1" in cascade.standing.halted_because


def test_the_second_model_of_a_cascade_needs_its_own_approval(cascade, vendor):
    cascade.change_policy(lambda content: content["then"]["reach"]["entry"].update(approval=True))
    assert "needs your approval" in cascade.run(1, (2, 90, True)).messages[0]
    assert vendor.requests == [] and unapproved(cascade.deployment).new == 2
    approve(cascade.deployment)
    assert cascade.run(1).counts == {"decided": 2}


def test_the_monitor_reads_a_cascades_own_log(cascade, project, nullband):
    def monitored(dear_is_right, version="dear-1", status=0):
        rows = [("cheap", "cheap-1", 0.96, True)] * 200 + [
            ("Dear", version, 0.9, dear_is_right)
        ] * 30
        rows.append(("cheap", "cheap-1", 0.96, ""))
        names = ("model", "served_model", "probability", "outcome")
        log = project.save("log.csv", [dict(zip(names, row, strict=True)) for row in rows])
        return nullband("monitor", project.root / "policy.json", log, status=status).out

    assert "HOLDING" in monitored(True)
    assert 'audit of "yes" answers by dear raised its alarm' in " ".join(
        monitored(False, status=1).split()
    )
    assert "VOID" in monitored(True, "cheap-1", status=1)


def test_a_cascade_stops_when_its_second_model_is_down(cascade, vendor):
    answer = vendor.reply
    vendor.reply = lambda request: (503, {}) if request["model"] == "dear" else answer(request)
    summary = cascade.run(1, *[(1, 96, True), (1, 90, True)] * 100)
    assert "32 cases in a row failed" in summary.messages[0] and len(cascade.rows()) < 150


def test_the_monitor_takes_its_own_questions_rows_from_what_decide_wrote(together, nullband):
    together.arrive((30, 96, True))
    root = together.project.root
    nullband("decide", *(root / name for name in BOTH), root / "in.csv", "--out", root / "out.csv")
    rows = [
        row | {"outcome": row["question"] == "urgent", "probability": 0.5}
        for row in read_csv(root / "out.csv")
    ]
    gated = rows[0] | {"signal": "", "reason": "a gate decided"}
    log = together.project.save("log.csv", [*rows, gated])
    urgent = nullband("monitor", root / "urgent.json", log, "--json").json
    spam = nullband("monitor", root / "spam.json", log, "--json", status=1).json
    assert [(own["audited"], own["errors"]) for own in (urgent, spam)] == [(30, 0), (30, 30)]
    together.project.save("log.csv", [*rows, gated | {"served_model": "another"}])
    assert (
        nullband("monitor", root / "urgent.json", log, "--json", status=1).json["status"] == "void"
    )
