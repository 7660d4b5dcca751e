import json
import sqlite3
from datetime import UTC, datetime
from itertools import pairwise

import dagster as dg
import pytest

from nullband.core.errors import NullbandError
from nullband.deployment.day import decide_day
from nullband.deployment.deployment import Deployment
from nullband.deployment.watching import clear
from nullband.web.labelling.deployment_queue import DeploymentQueue
from nullband.web.labelling.round_queue import RoundQueue
from nullband.web.labelling.session import Move, Session
from nullband.web.labelling.shown import open_for_labelling
from nullband_assets.deployments import deployment_definitions
from nullband_assets.pipeline import pipeline
from tests.support.deployments import Live, day
from tests.support.policies import certified
from tests.support.studies import RECORDED, read_csv
from tests.support.vendor import Vendor, reply_to

pytestmark = pytest.mark.slow

GOOD, BAD = [(20, 96, True), (20, 4, False), (5, 50, True)], [(60, 96, False)]


@pytest.fixture
def live(project, vendor):
    return Live(project, vendor)


def test_nothing_is_decided_or_paid_for_twice(live, vendor):
    assert live.run(1, *GOOD).counts == {"decided": 45}
    assert live.run(1).counts == live.run(2).counts == {"decided": 0}
    live.project.save("in.csv", [{"id": "n0", "text": "Another text has odds 96."}])
    assert "decided before with another text" in live.run(3).notes[0]
    assert len(vendor.requests) == len(live.rows("basis = ''")) == 45
    with sqlite3.connect(live.project.root / "deployments/live/log.sqlite") as db:
        for change in ("DELETE FROM decisions", "UPDATE decisions SET audit = 0"):
            with pytest.raises(sqlite3.IntegrityError, match="appended"):
                db.execute(change)


def test_a_run_that_the_model_stops_goes_on_where_it_was(live, vendor):
    vendor.reply = lambda request: reply_to(request) if len(vendor.requests) < 9 else (401, {})
    assert live.run(1, *GOOD).problems
    kept, vendor.reply = len(live.rows()), reply_to
    vendor.requests.clear()
    assert not live.run(1).problems
    assert 0 < kept < 45 == kept + len(vendor.requests) == len(live.rows())


def test_a_folder_is_an_inbox_that_may_be_emptied(project, vendor):
    live = Live(project, vendor, inbox="in")
    (project.root / "in").mkdir()
    assert not live.run(1).problems
    note = project.write("in/a.md", "This has odds 50.")
    live.run(2)
    note.unlink()
    assert [case["text"] for case in live.label()] == ["This has odds 50."]
    assert "count for that day" in live.run(1).notes[0]


def test_a_file_that_cannot_be_read_goes_to_a_person_once(project, vendor):
    live = Live(project, vendor, inbox="in")
    project.write("in/a.md", "This has odds 96.")
    project.write("in/broken.pdf", "No PDF.")
    summary = live.run(1)
    assert not summary.problems and "broken.pdf" in summary.notes[0]
    again = live.run(2)
    assert (again.counts, again.problems, again.notes) == ({"decided": 0}, [], [])
    [row] = live.rows("decision = 'review'")
    assert row["case_id"] == "broken.pdf" and "damaged" in row["reason"]
    assert any("cannot be read" in case["text"] for case in live.label())
    assert len(vendor.requests) == 1 and live.standing.to_label == 0


def test_the_queue_does_not_tell_audits_from_reviews(live):
    live.run(1, (30, 50, True), (100, 96, True))
    queued = [row["text"] for row in live.rows("audit OR decision = 'review'")]
    shown = live.label()
    texts = [case.pop("text") for case in shown]
    assert sorted(texts) == sorted(queued) and texts != queued
    reviews = ["odds 50" in text for text in texts]
    assert sum(a != b for a, b in pairwise(reviews)) > 8
    assert len({json.dumps(case | {"handle": 0, "document": 0}) for case in shown}) == 1


def test_a_label_can_be_changed_until_the_monitor_has_read_it(live):
    live.run(1, (2, 50, True))
    with live.deployment.logs() as logs:
        session = Session(DeploymentQueue(live.deployment, logs))
        own, other = (session.show(Move(name))["case"]["handle"] for name in ("a", "b"))
        assert own != other
        for label in ("no", "yes"):
            session.label(Move("a", handle=own, label=label))
        with pytest.raises(NullbandError, match="Someone else"):
            session.label(Move("b", handle=own, label="no"))
        live.run(2)
        with pytest.raises(NullbandError, match="sealed"):
            session.label(Move("a", handle=own, label="no"))
    assert [row["label"] for row in live.rows("label NOT NULL")] == ["true"]


def test_an_alarm_sends_every_case_to_review_until_it_is_cleared(project, vendor, monkeypatch):
    live = Live(project, vendor, webhook_env="HOOK")
    assert "HOOK is not set" in live.run(1, *BAD).notes[0]
    live.label()
    vendor.requests.clear()
    with Vendor() as hook:
        monkeypatch.setenv("HOOK", f"{hook.url}/secret-path")
        hook.reply = lambda _: (500, {})
        [told] = live.run(2, *GOOD).messages
        assert "status 500" in told and "secret" not in told
        hook.reply = lambda _: {}
        assert not live.run(3, *GOOD).problems + live.run(3).problems
    assert [call["cause"] for call in hook.requests] == ["alarm", "alarm"]
    assert "odds" not in str(hook.requests)
    assert {row["decision"] for row in live.rows("row > 60")} == {"review"}
    assert vendor.requests == []

    clear(live.deployment, "The intake form was mended.")
    live.run(4, *GOOD)
    assert (live.standing.state, len(live.rows("row > 150 AND decision <> 'review'"))) == (
        "running",
        40,
    )
    with pytest.raises(NullbandError, match="not halted"):
        clear(live.deployment, "Again.")


def test_another_version_halts_within_the_day_and_a_new_policy_does_not_clear_it(live, vendor):
    vendor.reply = lambda r: (
        reply_to(r) | ({"model": "jev-2"} if '"note 0 ' in json.dumps(r) else {})
    )
    live.run(1, *GOOD)
    assert len(vendor.requests) == 1
    assert [row["decision"] for row in live.rows()] == ["review"] * 45
    live.change_policy(lambda content: content.update(served_model="jev-2"))
    assert (live.standing.state, live.standing.monitor) == ("halted", "void")


def test_each_option_has_its_own_alarm(live, vendor):
    def by_option(content):
        content["question"] |= {"type": "choice", "options": ["yes", "no"]}
        cuts = dict.fromkeys(("yes", "no"), content["accept"] | {"cutoff": 0.9})
        content.update(kind="choice", signal="top", labels=["yes", "no"], options=cuts)
        content.update(accept=None, reject=None)

    live.change_policy(by_option)
    live.run(1, (60, 96, True), (60, 4, True))
    live.label()
    found = live.standing
    assert {side.option: bool(side.alarm_row) for side in found.watch.sides} == {
        "yes": False,
        "no": True,
    }
    assert '"no" answers' in found.halted_because


def test_recorded_answers_come_with_the_inbox(project):
    certified(project, RECORDED)
    project.set(deployments={"live": {"policy": "policy.json", "inbox": "in.csv"}})
    odds = {"a": 0.99, "b": 0.5, "c": 0.01}
    project.save("in.csv", [{"id": k, "text": k, "probability": p} for k, p in odds.items()])
    deployment = Deployment(project.study, "live")
    assert not decide_day(deployment, day(1)).problems
    with deployment.questions[0].log() as log:
        found = dict(log.rows("SELECT case_id, decision FROM decisions").fetchall())
        assert log.value("SELECT text FROM latest WHERE case_id = 'b'") == "b"
    assert found == {"a": "accept", "b": "review", "c": "reject"}


def test_another_question_is_refused(live):
    live.run(1, *GOOD)
    live.change_policy(lambda content: content["question"].update(text="Is it not so?"))
    with pytest.raises(NullbandError, match="another question"):
        live.run(2)


def test_the_commands_ask_before_sending_and_show_the_day(project, vendor, nullband):
    live = Live(project, vendor, entry={"approval": True})
    live.arrive(*GOOD)
    refused = nullband("run", "live", study=project, status=2)
    assert "needs your approval" in refused.err and "odds 96" in refused.err
    assert vendor.requests == []
    nullband("run", "live", "--yes", "--day", day(399), study=project)
    live.arrive(*GOOD)
    assert nullband("run", "live", "--json", study=project).json[0]["new"] == 45

    days = nullband("sql", "from deployment_days", "--json", study=project).json
    assert [(d["accepted"], d["rejected"], d["sent_to_review"]) for d in days] == [(20, 20, 5)] * 2
    assert days[0]["cost_usd"] == pytest.approx(45 * 300e-6)
    waiting = nullband("sql", "from review_queue", "--json", study=project).json
    assert len(waiting) == nullband("status", "--json", study=project).json[-1]["to_label"] > 10
    assert [row["round"] for row in nullband("status", "--json", study=project).json] == [
        "first",
        None,
    ]
    assert "nullband label live" in nullband("status", study=project).out
    html = live.deployment.page.read_text()
    assert html.count("<svg") == 4
    assert html.index("Audits against the promise") < html.index("<h2>Traffic")

    live.change_policy(lambda content: content["reach"]["entry"].update(base_url=f"{vendor.url}/b"))
    live.arrive(*GOOD)
    nullband("run", "live", study=project, status=2)
    assert len(vendor.requests) == 90


def test_the_scheduled_day_fails_its_check_at_an_alarm(live, project):
    own = deployment_definitions(project.study, "live")
    definitions = dg.Definitions.merge(pipeline(project.study), own)
    schedule, passed = definitions.resolve_schedule_def("deployment_live"), []
    now = dg.build_schedule_context(
        scheduled_execution_time=datetime.now(UTC),
        repository_def=definitions.get_repository_def(),
        resources=definitions.resources,
    )
    [request] = schedule.evaluate_tick(now).run_requests
    for _ in range(2):
        live.arrive(*BAD)
        job = definitions.resolve_job_def("deployment_live")
        result = job.execute_in_process(partition_key=request.partition_key, raise_on_error=False)
        passed += [check.passed for check in result.get_asset_check_evaluations()]
        live.label()
    assert passed == [True, False]
    assert "Every case goes to review" in live.deployment.page.read_text()


@pytest.mark.parametrize(
    ("name", "more", "told"),
    [("first", {}, "a round's name"), ("a", {"webhook_env": "https://x"}, "never the address")],
)
def test_wrong_settings_are_named(project, name, more, told):
    project.set(deployments={name: {"policy": "p", "inbox": "i"} | more})
    with pytest.raises(NullbandError, match=told):
        _ = project.study


def test_a_choice_that_is_cut_on_its_probability_is_audited_as_a_choice(live):
    def as_choice(content):
        content["question"] |= {"type": "choice", "options": ["yes", "no"]}
        content.update(kind="choice", signal="probability", labels=["yes", "no"], reject=None)

    live.change_policy(as_choice)
    live.run(1, (150, 96, True))
    live.label()
    assert (live.standing.monitor, live.standing.watch.errors) == ("holding", 0)


@pytest.mark.parametrize(("failing", "problems"), [(1, []), (5, [3])])
def test_cases_without_an_answer_are_counted_with_their_reason(live, vendor, failing, problems):
    vendor.reply = lambda r: {"answers": {}} if "odds 51" in json.dumps(r) else reply_to(r)
    summary = live.run(1, *GOOD, (failing, 51, True))
    [told] = summary.notes + summary.messages
    assert told.startswith(f"live: {failing} case") and "usable answer" in told
    assert [status for *_, status in summary.problems] == problems


def test_recorded_answers_are_found_by_the_inputs_own_ids(project, nullband):
    certified(project, RECORDED)
    rows = [{"id": k, "ticket": k + 1, "text": "A", "probability": p} for k, p in ((1, 1), (2, 0))]
    inbox, out = project.save("in.csv", rows), project.root / "out.csv"
    project.set(deployments={"live": {"policy": "policy.json", "inbox": "in.csv", "id": "ticket"}})
    decide_day(deployment := Deployment(project.study, "live"), day(1))
    with deployment.questions[0].log() as log:
        logged = dict(log.rows("SELECT case_id, decision FROM decisions").fetchall())
    nullband("decide", project.root / "policy.json", inbox, "--id", "ticket", "--out", out)
    written = {row["case_id"]: row["decision"] for row in read_csv(out)}
    assert logged == written == {"2": "accept", "3": "reject"}


def test_a_files_labels_on_what_a_deployment_answered_are_exposed(live, project):
    live.run(1, (6, 96, False))
    answered = [row | {"label": "yes"} for row in read_csv(project.root / "in.csv")]
    unseen = {"id": "new", "text": "No model saw this.", "label": "yes"}
    project.save("live.csv", [*answered[1:], unseen])
    rows = [{"id": row["id"], "text": row["text"]} for row in (*project.rows, *answered, unseen)]
    project.save("cases.csv", rows)
    project.set(rounds={"first": {}, "again": {"labels": "live.csv"}})
    session = Session(RoundQueue(open_for_labelling(project.study, "again")))
    session.label(Move(handle=session.show(Move())["case"]["handle"], label="no"))
    seals = project.round("again").state.cases("exposed", "sealed").filter("sealed")
    assert set(seals.filter(exposed=False)["case_id"]) == {"n0", "new"} and seals.height == 7
