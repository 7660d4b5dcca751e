"""The monitor never reads better than its audits allow, in a file or in a deployment."""

import pytest

from nullband.deployment import watching
from nullband.deployment.monitor import watch
from nullband.deployment.queue import WaitingCases
from nullband.report.policy import watch_sentences
from nullband.store.log_file import open_log
from tests.policy.test_rare_answers import path, protect  # noqa: F401
from tests.support.deployments import Live, add_run, truthful
from tests.support.policies import changed, with_uncertified_gate
from tests.support.studies import read_csv, write_csv

RIGHT, WRONG, UNSEEN = ({"p": 0.99, "y": y} for y in (1, 0, ""))
AUDITED = [RIGHT, *[UNSEEN] * 19]
REJECTED = {"p": 0.01, "y": ""}


@pytest.fixture
def watched(path):  # noqa: F811
    def watched(rows, change=lambda content: None):
        return watch(changed(path, change), write_csv(path.with_name("log.csv"), rows))

    return watched


@pytest.fixture
def live(project, vendor):
    return Live(project, vendor)


@pytest.mark.parametrize(
    ("rows", "status"),
    [
        ([WRONG] * 9, "alarm"),
        (AUDITED * 29, "too_few_audits"),
        (AUDITED * 30, "holding"),
        (AUDITED * 30 + [REJECTED], "too_few_audits"),
        ([UNSEEN] * 5999 + [RIGHT], "overdue"),
        (AUDITED * 100 + [UNSEEN] * 3000, "overdue"),
    ],
)
def test_a_file_holds_only_with_enough_recent_audits_on_each_promise(watched, rows, status):
    found = watched(rows)
    assert (found.status, found.failed) == (status, status in ("alarm", "overdue"))


def test_overdue_audits_are_exit_1(path, nullband):  # noqa: F811
    log = write_csv(path.with_name("log.csv"), [UNSEEN] * 3000 + [RIGHT])
    said = " ".join(nullband("monitor", path, log, status=1).out.split())
    assert "OVERDUE" in said and "1 recent audit, and 30 are needed" in said


def test_a_marked_audit_that_was_passed_over_is_an_error(watched):
    right, blank = RIGHT | {"audit": True}, UNSEEN | {"audit": True}
    assert watched([right] * 40 + [blank] * 20).status == "holding"
    found = watched([right] * 40 + [blank] * 20 + [right])
    assert (found.status, found.errors) == ("alarm", 20)
    assert "20 skipped audits as wrong" in " ".join(watch_sentences(found))


def test_a_file_without_a_gates_rows_never_holds(watched):
    found = watched(AUDITED * 30, with_uncertified_gate)
    assert found.status == "unaudited"
    assert 'cannot show whether the gate "sign" holds' in " ".join(watch_sentences(found))


@pytest.mark.slow
def test_judge_and_decide_audit_a_gate_and_the_monitor_reads_them(live, project, nullband):
    file, out = project.root / "policy.json", project.root / "out.csv"
    policy = changed(file, with_uncertified_gate)
    notes = [{"id": f"n{i}", "text": f"$ {i}"} for i in range(150)]
    nullband("decide", file, project.save("new.csv", notes), "--out", out, "--yes")
    rows, drawn = read_csv(out), [policy.audits(note["id"]) for note in notes]
    assert [row["audit"].lower() == "true" for row in rows] == drawn and any(drawn)
    assert [policy.judge("$", case_id=note["id"]).audit for note in notes] == drawn
    assert not any(policy.judge("Nothing.", case_id=note["id"]).audit for note in notes)
    for outcome, status in (("no", "holding"), ("yes", "alarm")):
        log = [r | {"outcome": outcome if own else ""} for r, own in zip(rows, drawn, strict=True)]
        found = watch(policy, project.save("log.csv", log))
        assert (found.status, found.sides[-1].audited) == (status, sum(drawn))


@pytest.mark.slow
def test_a_gate_has_its_own_renewal_and_alarm(live, project):
    live.change_policy(with_uncertified_gate)
    for number, answer in ((1, "no"), (2, "yes")):
        project.save("in.csv", [{"id": f"{number}.{i}", "text": f"$ {i}"} for i in range(150)])
        live.run(number)
        live.label(lambda _, answer=answer: answer)
        found = live.standing
        *sides, gate = found.promises
        assert (gate["model"], gate["confirmed"]) == ('the gate "sign"', answer == "no")
        assert not any(row["n"] for row in sides)
    assert found.halted_because.endswith('for "no" answers by the gate "sign".')


@pytest.mark.slow
def test_a_deployments_audits_are_too_few_then_overdue_then_enough(live):
    live.run(1, (150, 96, True))
    live.label(most=5)
    assert live.standing.monitor == "too_few_audits"
    live.run(8, (1, 50, True))
    assert live.standing.monitor == "too_few_audits"
    live.run(9, (1, 50, True))
    assert live.standing.monitor == "overdue" and live.standing.watch.failed
    live.label()
    assert live.standing.monitor == "holding"
    live.run(10, (20, 96, True))
    live.run(18, (1, 50, True))
    assert live.standing.monitor == "overdue"  # Enough earlier audits do not excuse a stop.


@pytest.mark.slow
def test_a_skipped_audit_is_an_error_and_waits_until_it_is_labelled(live):
    live.run(1, (150, 96, True))
    skipped = live.label(lambda _: None, most=3)
    assert live.standing.watch.errors == 3
    shown = live.label(truthful)
    assert [case["text"] for case in shown[-3:]] == [case["text"] for case in skipped]
    assert (live.standing.watch.errors, live.standing.monitor) == (0, "holding")
    live.run(2, (100, 96, True))
    live.label(lambda _: None)
    assert live.standing.state == "halted"


@pytest.mark.slow
def test_audits_do_not_wait_behind_a_backlog_and_their_place_tells_nothing(live):
    live.run(1, (100, 50, True))
    live.run(2, (200, 96, True), (60, 49, True))
    today = len(live.rows("run = 2 AND place NOT NULL"))
    texts = [case["text"] for case in live.label(most=today)]
    assert not any("odds 50" in text for text in texts)
    places = [place / today for place, text in enumerate(texts) if "odds 96" in text]
    assert sum(places) / len(places) == pytest.approx(0.5, abs=0.13)


def test_a_label_takes_no_more_steps_in_a_long_queue(tmp_path):
    def steps(size):
        with open_log(tmp_path / "none.sqlite", create=False) as log:
            add_run(log, 1, [("review", False, ".")] * size)
            add_run(log, 2, [("review", False, mark) for mark in "+" * size + "..."])
            waiting, taken = WaitingCases(log), []
            waiting.first((), "")
            log.rows("SELECT 1").connection.set_progress_handler(lambda: taken.append(1), 10)
            for _ in range(10):
                case = waiting.first(["held"], "").case_id
                row = log.value("SELECT row FROM decisions WHERE case_id = ?", case)
                log.add_label(row, "true", "ana")
        return len(taken)

    assert steps(3000) < 1.2 * steps(30)


@pytest.mark.slow
def test_a_run_without_new_labels_reads_no_audit_again(live, monkeypatch):
    live.run(1, (40, 96, True))
    live.label()
    live.run(2, (5, 96, True))
    read = []
    monkeypatch.setattr(watching, "_drawn", lambda *args: read.append(args) or [])
    live.run(3, (20, 96, True))
    assert not read
    live.label()
    live.run(4, (5, 96, True))
    assert len(read) == 1


@pytest.mark.slow
def test_a_deployment_halts_when_a_rare_answer_is_lost_while_accuracy_holds(live):
    live.change_policy(lambda content: protect(content, "reject"))
    live.run(1, (500, 4, False), (60, 4, True), (10, 50, True))
    live.label()
    found = live.standing
    assert found.halted_because.endswith("promises, for true cases kept.")
    lost = found.watch.sides[-1].errors
    assert found.watch.sides[-1].error_rate == pytest.approx(lost / (lost + 10 * 0.3))
