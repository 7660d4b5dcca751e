"""The feed of final answers, read straight from the logs."""

import random
import shutil
import threading
from collections import Counter
from pathlib import Path

import pytest

from nullband.deployment.deployment import Deployment
from nullband.deployment.feed import ForeignCursor, feed_page
from nullband.deployment.labelling import CaseLabel, add_labels
from nullband.store.decision_log import Key
from nullband.store.log_file import open_journal
from tests.support.deployments import Live, Together


@pytest.fixture
def live(project, vendor):
    return Live(project, vendor)


@pytest.fixture
def together(project, vendor):
    return Together(project, vendor, policy=["urgent.json", "spam.json"])


def decide(own, log, case_id, decision="accept", *, audit=False, answer="true"):
    row = {"decision": decision, "audit": audit, "answer": answer, "day": "2026-01-01", "run": 1}
    if audit or decision == "review":
        row["place"] = 1
    with log.writing():
        log.rows("INSERT OR IGNORE INTO received VALUES (?, '', '2026-01-01')", case_id)
        log.decide(Key(case_id, "", case_id), own.name, row)


def answers(page):
    return [(case, *(own.answer for own in outcomes.values())) for case, outcomes in page.cases]


def test_a_case_comes_when_it_is_final_and_again_only_when_its_answer_changes(live):
    with live.deployment.logs() as logs:
        [(own, log)] = logs.items()
        decide(own, log, "review", "review")
        decide(own, log, "audit", audit=True)
        decide(own, log, "alone", answer="false")  # As past an accept cutoff under 0.5.
        first = feed_page(logs, "", 10)
        assert answers(first) == [("alone", "true")]
        for case, label, labeller in [
            *[("audit", None, "ana"), ("audit", "yes", "ana"), ("audit", "yes", "bo")],
            *[("review", "no", "ana"), ("review", "yes", "ana")],
        ]:
            add_labels(logs, [CaseLabel(case, label, labeller)], "page")
        for label in ("yes", "no", "no", "yes"):
            add_labels(logs, [CaseLabel("alone", label, "ana")], "api")
        assert answers(feed_page(logs, first.next, 10)) == [
            *[("audit", "true"), ("review", "false"), ("review", "true")],
            *[("alone", "false"), ("alone", "true")],
        ]
        assert feed_page(logs, "", 1).cases == first.cases


@pytest.mark.slow
def test_writers_at_once_and_restarts_make_it_skip_and_repeat_nothing(together):
    deployment = together.deployment
    with deployment.logs() as logs:
        for log in logs.values():
            log.record("run")

    def write(writer):
        draw = random.Random(writer)
        with deployment.logs() as logs:
            for case in (f"{writer}-{number}" for number in range(40)):
                kinds = {own: draw.choice(["accept", "review"]) for own in logs}
                for log in logs.values():
                    log.rows("INSERT INTO received VALUES (?, '', '2026-01-01')", case)
                for own in draw.sample(list(logs), 2):
                    decide(own, logs[own], case, kinds[own])
                for own in (own for own in logs if kinds[own] == "review"):
                    add_labels(logs, [CaseLabel(case, "yes", "ana", own.name)], "api")

    writers = [threading.Thread(target=write, args=[number]) for number in range(3)]
    for writer in writers:
        writer.start()
    seen, cursor, draw = [], "", random.Random(0)
    while True:
        is_over = not any(writer.is_alive() for writer in writers)
        with deployment.logs() as logs:
            page = feed_page(logs, cursor, draw.randint(1, 7))
        seen, cursor = seen + answers(page), page.next
        if is_over and not page.more:
            break
    every = [(f"{writer}-{n}", "true", "true") for writer in range(3) for n in range(40)]
    assert Counter(seen) == Counter(every)


def test_a_question_that_is_added_later_holds_up_no_earlier_case(together):
    with together.deployment.logs() as logs:
        (own, log), _ = logs.items()
        decide(own, log, "early")
        page = feed_page({own: log}, "", 10)
        decide(own, log, "late")
        assert answers(feed_page(logs, page.next, 10)) == [("late", "true")]


def test_a_cursor_that_is_ahead_of_a_restored_log_is_refused(live):
    with live.deployment.logs() as logs:
        [(own, log)] = logs.items()
        with log.trying():
            decide(own, log, "lost")
            cursor = feed_page(logs, "", 10).next
        for case in ("new", "newer"):
            with pytest.raises(ForeignCursor, match="restored"):
                feed_page(logs, cursor, 10)
            decide(own, log, case)


@pytest.mark.slow
def test_a_page_takes_the_same_work_in_a_log_that_is_a_hundred_times_as_long(together):
    numbers = "WITH n(i) AS (SELECT ?1 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?2)"

    def grow(logs, start, stop):
        for own, log in logs.items():
            sql = f"{numbers} INSERT INTO received SELECT i, '', '' FROM n"
            log.rows(sql, start, stop)
            columns = "case_id, basis, question, decision, audit, day"
            sql = f"{numbers} INSERT INTO decisions ({columns}) SELECT i, '', ?3, 'accept', 0, ''"
            log.rows(f"{sql} FROM n", start, stop, own.name)

    def work(logs, size):
        grow(logs, size // 100 if size > 200 else 0, size - 100)
        page = feed_page(logs, "", size)
        while page.more:
            page = feed_page(logs, page.next, size)
        grow(logs, size - 100, size)
        steps, connections = [], [log.rows("SELECT 1").connection for log in logs.values()]
        for db in connections:
            db.set_progress_handler(lambda: steps.append(1), 1)
        assert len(feed_page(logs, page.next, 100).cases) == 100
        for db in connections:
            db.set_progress_handler(None, 1)
        return len(steps)

    with together.deployment.logs() as logs:
        short = work(logs, 200)
        assert work(logs, 20_000) < 1.1 * short


def test_a_log_of_the_last_release_gives_every_final_answer_once(project):
    stored = Path(__file__).parents[1] / "formats" / "2"
    shutil.copytree(stored, project.root, dirs_exist_ok=True, ignore=lambda *_: ["__pycache__"])
    with Deployment(project.study, "live").logs() as logs:
        [log] = logs.values()
        final = log.rows("SELECT case_id, state FROM cases WHERE state IN ('decided', 'answered')")
        states = dict(final.fetchall())
        assert set(states.values()) == {"decided", "answered"}
        assert sorted(case for case, _ in feed_page(logs, "", 1000).cases) == sorted(states)


def test_the_journal_of_decide_keeps_no_feed(tmp_path):
    with open_journal(tmp_path / "journal") as journal:
        journal.decide(Key("a", "basis", "a"), "question", {"decision": "accept", "audit": False})
        assert journal.value("SELECT count(*) FROM finals") == 0
