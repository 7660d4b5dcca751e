import asyncio
import json
import os
import subprocess
import sys
import threading
import time
from datetime import timedelta
from types import SimpleNamespace

import pytest

from nullband.core.errors import BAD_INPUT, UNANSWERED, NullbandError
from nullband.deployment import live_log
from nullband.deployment.day import approve, decide_day, unapproved
from nullband.deployment.deployment import Deployment, today
from nullband.deployment.live import LiveDeployment, Submitted
from nullband.deployment.watching import clear
from nullband.models import breaker
from nullband.store import log_file
from nullband.store.log_witness import witness_of, witnesses
from tests.support.deployments import Live, Together
from tests.support.policies import certified
from tests.support.vendor import reply_to

pytestmark = pytest.mark.slow


@pytest.fixture
def live(project, vendor):
    return Live(project, vendor)


def note(number, odds=96):
    return Submitted(f"n{number}", f"note {number} has odds {odds}, and is true.")


def serve(live, scenario):
    async def served():
        engine = LiveDeployment(live.deployment)
        try:
            return await scenario(engine)
        finally:
            await engine.aclose()

    return asyncio.run(served())


async def row_of(engine, case):
    [ruling] = await engine.decide([case])
    return ruling.questions["question"]


def test_a_decision_is_in_the_log_when_it_is_returned(live):
    async def scenario(engine):
        rulings = await engine.decide([note(0), note(1, 4), note(2, 50)])
        logged = {row["case_id"]: row["decision"] for row in live.rows()}
        assert logged == {"n0": "accept", "n1": "reject", "n2": "review"}
        assert {own.case_id: own.questions["question"]["decision"] for own in rulings} == logged

    serve(live, scenario)
    assert live.standing.received == live.standing.decided == 3


def hold(vendor):
    """The model answers once the event is set."""
    go = threading.Event()
    vendor.reply = lambda request: go.wait(20) and reply_to(request)
    return go


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)


def run_aside(live):
    return asyncio.ensure_future(asyncio.to_thread(decide_day, live.deployment, today()))


def test_an_id_is_paid_for_once_and_another_text_is_a_conflict(live, vendor):
    async def scenario(engine):
        sent = [note(0), note(0), note(0, 4)]
        first, twin, other = await asyncio.gather(*(engine.decide([case]) for case in sent))
        assert first[0].new and not twin[0].new and twin[0].questions == first[0].questions
        assert other[0].conflict and not other[0].questions

    async def after_a_restart(engine):
        as_fields = Submitted("n0", {"id": "n0", "text": note(0).given})
        again, fields, other = await engine.decide([note(0), as_fields, note(0, 4)])
        assert again.questions["question"]["decision"] == "accept" and not again.new
        assert fields == again and other.conflict

    serve(live, scenario)
    serve(live, after_a_restart)
    assert len(vendor.requests) == len(live.rows()) == 1


def test_a_case_is_finished_when_its_sender_hangs_up(live, vendor):
    async def scenario(engine):
        go, sender = hold(vendor), asyncio.ensure_future(engine.decide([note(0)]))
        await until(lambda: vendor.requests)
        sender.cancel()
        asyncio.get_running_loop().call_later(0.1, go.set)

    serve(live, scenario)
    assert [row["decision"] for row in live.rows()] == ["accept"] and len(vendor.requests) == 1


@pytest.mark.parametrize("first", ["server", "run"])
def test_a_case_that_comes_both_ways_at_once_is_paid_for_once(live, vendor, first):
    live.arrive((1, 96, True))
    os.utime(live.project.root / "in.csv", (0, 0))
    command = "from nullband_cli.main import main; main()"

    def start_run():
        arguments = [sys.executable, "-c", command, "run", "live", "--study", live.project.root]
        return subprocess.Popen(arguments, stdout=subprocess.DEVNULL)

    def is_kept():
        with live.deployment.questions[0].log() as log:
            return log.value("SELECT 1 FROM kept")

    async def scenario(engine):
        go = hold(vendor)
        if first == "server":
            sent = asyncio.ensure_future(row_of(engine, note(0)))
            await until(lambda: vendor.requests)
        with start_run() as run:
            await until(lambda: is_kept() and vendor.requests)
            if first == "run":
                sent = asyncio.ensure_future(row_of(engine, note(0)))
            await asyncio.sleep(0.5)
            go.set()
            assert (await sent)["decision"] == "accept"
        assert run.returncode == 0

    live.project.set(
        deployments={"live": {"policy": "policy.json", "inbox": "in.csv", "answer_seconds": 20}}
    )
    serve(live, scenario)
    assert len(vendor.requests) == len(live.rows()) == 1 and not is_kept()


def test_a_review_that_was_returned_stands_when_a_slow_run_gets_its_answer(project, vendor):
    live = Live(project, vendor, answer_seconds=0.2)
    live.arrive((1, 96, True))

    async def scenario(engine):
        go, run = hold(vendor), run_aside(live)
        await until(lambda: vendor.requests)
        assert (await engine.decide([note(0, 4)]))[0].conflict
        assert "a run was asking" in (await row_of(engine, note(0)))["reason"]
        go.set()
        assert not (await run).problems
        return await engine.read(lambda logs: next(iter(logs.values())).spent())

    assert serve(live, scenario) == pytest.approx(0.0003)
    assert [row["decision"] for row in live.rows()] == ["review"]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (lambda _: (500, {}), "HTTP 500"),
        (lambda _: (401, {}), "refused the key"),
        (lambda request: time.sleep(1) or reply_to(request), "no answer came within 0.2 s"),
    ],
)
def test_a_failing_model_is_spared_until_it_recovers(project, vendor, monkeypatch, reply, reason):
    live, vendor.reply = Live(project, vendor, answer_seconds=0.2), reply
    monkeypatch.setattr(breaker, "PAUSE_SECONDS", 1)

    async def scenario(engine):
        rows = [await row_of(engine, note(number)) for number in range(12)]
        assert all(row["decision"] == "review" and reason in row["reason"] for row in rows)
        assert len(vendor.requests) == breaker.FAILURES
        vendor.reply = reply_to
        await asyncio.sleep(1)
        for number, decision in [(12, "accept"), (13, "accept"), (0, "review")]:
            assert (await row_of(engine, note(number)))["decision"] == decision

    serve(live, scenario)
    assert len(live.rows("decision = 'review' AND place NOT NULL AND text NOT NULL")) == 12


def test_a_long_list_is_not_late_for_its_length(project, vendor):
    live = Live(project, vendor, {"concurrency": 2}, answer_seconds=0.8)
    vendor.reply = lambda request: time.sleep(0.1) or reply_to(request)
    serve(live, lambda engine: engine.decide([note(number) for number in range(24)]))
    assert len(live.rows("decision = 'accept'")) == 24


def test_the_cap_holds_across_restarts_and_ends_with_the_day(project, vendor, monkeypatch):
    live = Live(project, vendor, {"max_cost": 0.002})
    monkeypatch.setattr(live_log, "today", lambda: today() - timedelta(1))

    async def scenario(engine):
        rows = [await row_of(engine, note(number)) for number in range(15)]
        assert "spending cap" in rows[-1]["reason"]

    async def after_a_restart(engine):
        assert "spending cap" in (await row_of(engine, note(20)))["reason"]
        assert 0.001 < 0.0003 * len(vendor.requests) <= 0.002
        monkeypatch.setattr(live_log, "today", today)
        row = await row_of(engine, note(21))
        assert (row["decision"], row["day"], row["run"]) == ("accept", str(today()), 2)

    serve(live, scenario)
    serve(live, after_a_restart)


def test_a_run_counts_what_a_server_spends_meanwhile(project, vendor):
    live = Live(project, vendor, {"max_cost": 0.003, "concurrency": 1})
    live.arrive((20, 96, True))

    async def scenario(engine):
        go, run = hold(vendor), run_aside(live)
        await until(lambda: vendor.requests)
        vendor.reply = reply_to
        await engine.decide([note(number) for number in range(100, 106)])
        go.set()
        assert "spending cap" in " ".join((await run).messages)
        assert [*(await run).counts.values()] == [len(live.rows()) - 6]

    serve(live, scenario)
    assert 0.0003 * len(vendor.requests) <= 0.003


def test_nothing_is_sent_before_approval_and_a_run_needs_no_inbox(project, vendor):
    live = Live(project, vendor, {"approval": True})
    project.set(deployments={"live": {"policy": "policy.json"}})

    async def scenario(engine):
        assert "nullband run live" in (await row_of(engine, note(0)))["reason"]
        assert not vendor.requests
        asked = unapproved(live.deployment)
        assert [own.to for own in asked.models] == [f"{vendor.url}/v1/systemone"]
        assert asked.models[0].request
        assert "needs your approval" in live.run(400).messages[0]
        approve(live.deployment)
        assert not live.run(400).problems
        assert (await row_of(engine, note(1)))["decision"] == "accept"

    serve(live, scenario)


def test_a_halt_and_a_clear_from_elsewhere_hold_at_once(live, vendor):
    async def scenario(engine):
        await engine.decide([note(0)])
        go, flying = hold(vendor), asyncio.ensure_future(row_of(engine, note(1)))
        await until(lambda: len(vendor.requests) == 2)
        with live.deployment.questions[0].log() as log:
            log.record("halt", cause="alarm", why="It fails.")
        go.set()
        assert (await flying)["reason"] == (await row_of(engine, note(2)))["reason"] == "halted"
        assert len(vendor.requests) == 2
        clear(live.deployment, "mended")
        row = await row_of(engine, note(3))
        assert (row["decision"], row["period"], row["run"]) == ("accept", 2, 2)

    serve(live, scenario)


def test_questions_share_a_request_and_halt_apart(project, vendor):
    live = Together(project, vendor, policy=["urgent.json", "spam.json"])

    async def scenario(engine):
        [both] = await engine.decide([note(0)])
        assert [row["decision"] for row in both.questions.values()] == ["accept", "accept"]
        assert len(vendor.requests) == 1
        await engine.write(
            lambda logs: next(iter(logs.values())).record("halt", cause="alarm", why=".")
        )
        [one] = await engine.decide([note(1)])
        assert [row["decision"] for row in one.questions.values()] == ["review", "accept"]
        vendor.reply = lambda request: reply_to(request) | {"model": "jev-2"}
        await engine.decide([note(2)])
        assert await engine.read(lambda logs: all(log.halt for log in logs.values()))

    serve(live, scenario)


def test_a_new_policy_takes_effect_and_an_unfit_one_is_refused(live, vendor):
    path = live.project.root / "policy.json"
    good = json.loads(path.read_text())
    keyless = good["reach"] | {"entry": good["reach"]["entry"] | {"key_env": "NO_SUCH_KEY"}}
    unfit = {
        "damaged": json.dumps(good)[:200],
        "another question": json.dumps(good | {"question": good["question"] | {"text": "Cat?"}}),
        "lacks the kind": json.dumps(good | {"reach": None}),
        "NO_SUCH_KEY": json.dumps(good | {"reach": keyless}),
    }

    async def scenario(engine):
        await engine.decide([note(0)])
        for number, (why, content) in enumerate(unfit.items(), 1):
            path.write_text(content)
            assert (await row_of(engine, note(number)))["decision"] == "accept"
            assert why in engine.refused
        go, flying = hold(vendor), asyncio.ensure_future(row_of(engine, note(10)))
        await until(lambda: len(vendor.requests) == 6)
        path.write_text(json.dumps(good | {"accept": good["accept"] | {"cutoff": 0.99}}))
        asyncio.get_running_loop().call_later(0.3, go.set)
        assert (await row_of(engine, note(11)))["decision"] == "review" and not engine.refused
        assert (await flying)["decision"] == "accept"

    serve(live, scenario)
    assert [row["period"] for row in live.rows()] == [1] * 6 + [2]


def test_without_a_policy_nothing_is_acknowledged_until_one_comes(live):
    path = live.project.root / "policy.json"
    good = path.read_bytes()
    path.unlink()

    async def scenario(engine):
        with pytest.raises(NullbandError, match="does not exist") as refusal:
            await engine.decide([note(0)])
        assert refusal.value.status == UNANSWERED
        path.write_bytes(good)
        assert (await row_of(engine, note(0)))["decision"] == "accept"

    serve(live, scenario)


@pytest.mark.parametrize(
    "bad",
    [
        Submitted("\ud800", "odds 96"),
        Submitted("b", "odds 96 \ud800"),
        Submitted("b", {"text": "odds 50", "more": "\ud800"}),
        Submitted("b", {"body": "odds 96"}),
    ],
)
def test_a_case_that_cannot_be_read_fails_nobody_else(live, bad):
    async def scenario(engine):
        sent = engine.decide([note(0), bad]), engine.decide([note(1)])
        refusal, _ = await asyncio.gather(*sent, return_exceptions=True)
        assert refusal.status == BAD_INPUT

    serve(live, scenario)
    assert [row["case_id"] for row in live.rows()] == ["n1"]


def test_many_cases_share_few_writes_and_connections(live, vendor, monkeypatch):
    told, statements, vendor.connections = [], [], 0
    leave = log_file.leave_witnesses
    monkeypatch.setattr(log_file, "leave_witnesses", lambda *given: told.append(leave(*given)))

    def trace(logs):
        next(iter(logs.values()))._db.set_trace_callback(statements.append)

    async def scenario(engine):
        await engine.write(trace)
        for start in range(0, 320, 64):
            await asyncio.gather(*(engine.decide([note(start + n)]) for n in range(64)))

    serve(live, scenario)
    assert statements.count("COMMIT") < 160 and len(told) < 20 and vendor.connections <= 16
    path = log_file.log_path(live.project.root, "live", "question")
    with log_file.open_log(path, whole=False) as log:
        assert witnesses(path) == [witness_of(log)] * 2 and "decisions:320:" in witness_of(log).head


def test_a_slow_function_holds_up_neither_the_loop_nor_the_reply(project):
    (project.root / "own.py").write_text(
        "import re, time\n"
        "def ask(payload):\n"
        "    time.sleep(1.5 if 'note 0 ' in str(payload) else 0)\n"
        "    return int(re.search(r'odds (\\d+)', str(payload))[1]) / 100\n"
    )
    certified(project, {"kind": "python", "function": "own.py:ask", "approval": False})
    project.set(deployments={"live": {"policy": "policy.json", "answer_seconds": 0.3}})
    live = SimpleNamespace(deployment=Deployment(project.study, "live"))

    async def scenario(engine):
        assert (await row_of(engine, note(1)))["decision"] == "accept"
        started = time.monotonic()
        assert "within 0.3 s" in (await row_of(engine, note(0)))["reason"]
        assert time.monotonic() - started < 1.2
        await asyncio.sleep(1.3)
        assert (await row_of(engine, note(2)))["decision"] == "accept"

    serve(live, scenario)


def test_cases_that_come_later_never_stand_before_those_that_people_have_reached(live):
    """Or renewal would count each such audit as skipped, and so as an error."""

    async def scenario(engine):
        await engine.decide([note(n, 96 if n % 4 else 50) for n in range(60)])
        await asyncio.to_thread(live.label)
        await engine.decide([note(n, 96 if n % 4 else 50) for n in range(60, 260)])

    serve(live, scenario)
    reached = max(row["place"] for row in live.rows("label NOT NULL"))
    waiting = sorted(live.rows("place NOT NULL AND label IS NULL"), key=lambda row: row["place"])
    assert {row["run"] for row in waiting} == {1} and waiting[0]["place"] > reached
    kinds = [row["audit"] for row in waiting]
    assert len(set(kinds[: len(kinds) // 2])) == len(set(kinds[len(kinds) // 2 :])) == 2
    assert [row["row"] for row in waiting] != sorted(row["row"] for row in waiting)
