"""The monitor as labels arrive: it halts at once, and cries wolf no more often."""

import time

import numpy as np
import pytest

from nullband.deployment import live_monitor
from nullband.deployment.labelling import CaseLabel, add_labels
from nullband.deployment.live_monitor import LiveMonitor, monitoring
from nullband.deployment.periods import period_for
from nullband.deployment.watching import raises_alarm, watch
from nullband.stats.cutoffs.cusum import cusum
from nullband.web.labelling.deployment_queue import DeploymentQueue
from nullband.web.labelling.session import Move, Session
from tests.deployment.test_long_logs import with_history
from tests.deployment.test_webhook import hook  # noqa: F401
from tests.policy.test_rare_answers import protect
from tests.support.deployments import Live, add_run, day
from tests.support.studies import read_csv, write_csv

pytestmark = pytest.mark.slow


def within(seconds, condition):
    end = time.monotonic() + seconds
    while not condition() and time.monotonic() < end:
        time.sleep(0.02)
    return condition()


def halts(live):
    with live.deployment.questions[0].log() as log:
        return len(log.events("halt"))


@pytest.mark.parametrize("way", ["page", "api"])
def test_an_alarm_halts_and_calls_the_webhook_once_with_no_run(project, vendor, hook, way):  # noqa: F811
    live = Live(project, vendor, webhook_env="HOOK")
    with monitoring(live.deployment, list), monitoring(live.deployment, list):  # It has no log yet.
        live.run(399, (100, 96, False))
        if way == "page":
            live.label()
        else:
            live.send({row["case_id"]: "no" for row in live.rows("audit")})
        assert within(10, lambda: hook.requests)
    watch(live.deployment)
    assert (halts(live), len(hook.requests), hook.requests[0]["cause"]) == (1, 1, "alarm")


def test_a_sheet_halts_as_it_is_imported(project, vendor, hook, nullband, tmp_path):  # noqa: F811
    live, sheet = Live(project, vendor, webhook_env="HOOK"), tmp_path / "queue.csv"
    live.run(399, (100, 96, False))
    nullband("labels", "export", "live", sheet, study=project)
    write_csv(sheet, [row | {"label": "no"} for row in read_csv(sheet)])
    assert "live is halted" in nullband("labels", "import", "live", sheet, study=project).err
    assert len(hook.requests) == 1 and "halted" in live.deployment.page.read_text()


def test_the_labeller_learns_nothing_and_can_mend_a_slip(project, vendor):
    live = Live(project, vendor)
    live.run(399, (100, 96, False), (10, 50, True))
    with live.deployment.logs() as logs:
        [log], monitor = logs.values(), LiveMonitor(logs)
        session = Session(DeploymentQueue(live.deployment, logs))
        card = session.show(Move())
        while not log.halt:
            card = session.label(Move(handle=card["case"]["handle"], label="no"))
            monitor.look()
            assert session.show(Move()) == card
            assert log.halt or not session.show(Move(back=1))["case"]["answered"]
        assert log.sealed_through == log.value("SELECT max(number) FROM labels")


def with_audits(live, runs):
    """So many runs of generated accepts that are all audits. Gives their ids in order."""
    [own] = live.deployment.questions
    with own.log() as log, log.writing():
        period_for(own, log, day(1))
        for number, size in enumerate(runs, 1):
            add_run(log, number, [("accept", True, ".")] * size)
    return [row["case_id"] for row in live.rows()]


@pytest.mark.parametrize("runs", [[120], [1] * 120])
def test_no_order_of_arrival_raises_an_alarm_that_the_drawn_order_would_not(project, vendor, runs):
    live, chance = Live(project, vendor), np.random.default_rng(0)
    cases, outcomes = with_audits(live, runs), set()
    with live.deployment.logs() as logs:
        [(own, log)] = logs.items()
        for rate in (0.3, 0.3, 0.3, 0.3, 0.7):  # The policy promises 0.3.
            wrong = chance.random(len(cases)) < rate
            errors_first = np.argsort(chance.random(len(cases)) - wrong)
            alarms = []
            with log.trying():
                for part in np.array_split(errors_first, 12):
                    labels = [CaseLabel(cases[i], "no" if wrong[i] else "yes", "") for i in part]
                    add_labels(logs, labels, "api")
                    alarms.append(raises_alarm(own, log))
            expected = cusum(wrong, 0.7).alarm is not None
            assert any(alarms) == alarms[-1] == expected
            assert cusum(wrong[errors_first], 0.7).alarm is not None
            outcomes.add(expected)
    assert outcomes == {True, False}


def test_errors_that_come_first_raise_no_alarm_on_a_recall(project, vendor):
    live = Live(project, vendor)
    live.change_policy(lambda content: protect(content, "reject"))
    live.run(399, (600, 96, True), (500, 4, False), (60, 4, True))
    truth = {row["case_id"]: "yes" if "true" in row["text"] else "no" for row in live.rows("audit")}
    lost = live.rows("audit AND decision = 'reject' AND text LIKE '%true%'")
    live.send({row["case_id"]: "yes" for row in lost})
    found = live.standing
    assert not found.halted_because and found.watch.audited == found.watch.errors == len(lost)
    assert "out of turn" in " ".join(found.watch.notes)
    live.send(truth)
    assert live.standing.monitor == "holding"


def test_a_system_that_sends_only_the_audits_that_agree_reads_overdue(project, vendor):
    live = Live(project, vendor)
    cases = with_audits(live, [50] * 4)
    live.send(dict.fromkeys(cases[1::2], "yes"))
    assert (live.standing.monitor, live.standing.certificate) == ("overdue", "unconfirmed")
    live.send(dict.fromkeys(cases[2:], "yes"))
    assert live.standing.monitor == "holding"


def test_only_a_label_that_could_raise_an_alarm_has_the_audits_read(project, vendor, monkeypatch):
    live = with_history(project, vendor, 20)
    live.run(400, (60, 96, True), (1, 50, True))
    read = []
    monkeypatch.setattr(live_monitor, "raises_alarm", lambda *args: read.append(args))
    right, wrong, *_ = (row["case_id"] for row in live.rows("audit AND label IS NULL"))
    with live.deployment.logs() as logs:
        monitor = LiveMonitor(logs)
        live.send({right: "yes", "n60": "no", live.rows("place IS NULL")[0]["case_id"]: "no"})
        monitor.look()
        assert not read
        live.send({wrong: "no"})
        monitor.look()
        monitor.look()
        assert len(read) == 1
