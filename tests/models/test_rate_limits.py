"""Errors, retries, limits and money, through a round."""

import socket
import threading
import time
from itertools import count

import pytest
from pytest import approx

from nullband.core import limits
from tests.support.studies import generated
from tests.support.vendor import CUT, Vendor, hinted, truth_reply

pytestmark = pytest.mark.slow


def asked(project, vendor, cases=10, **entry):
    return project.fill(cases, models={"m": vendor.entry(**entry)}).run()


def error(kind):
    return {"detail": {"error_type": kind}}


@pytest.mark.parametrize(
    ("reply", "message", "status"),
    [
        ((401, {}), "refused the key", 2),
        ((402, error("billing_error")), "no credit", 3),
        ((400, error("api_usage_error")), "does not know the model", 2),
        ((429, error("key_spend_cap_reached")), "no credit or allowance", 3),
        ((429, {}, {"Retry-After": "3600"}), "wait of 3,600 seconds", 3),
    ],
)
def test_what_no_retry_can_mend_stops_at_once(project, vendor, reply, message, status):
    vendor.reply = lambda request: reply
    [(_, told, code)] = asked(project, vendor).problems
    assert (message in told, code, len(vendor.requests)) == (True, status, 1)


def test_a_redirect_is_not_followed(project, vendor):
    with Vendor() as other:
        vendor.reply = lambda request: (307, {}, {"Location": other.url})
        assert "redirects are not followed" in asked(project, vendor).problems[0][1]
        assert other.requests == []


def test_a_missing_key_sends_nothing(project, vendor):
    assert "NO_SUCH_KEY is not set" in asked(project, vendor, key_env="NO_SUCH_KEY").problems[0][1]
    assert vendor.requests == []


def test_a_refused_connection_is_one_message_and_keeps_the_seals(project, vendor):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        [(_, told, status)] = asked(project, vendor, base_url=url).problems
    assert ("cannot be reached" in told, status, len(project.table("labels"))) == (True, 3, 10)


@pytest.mark.parametrize(
    "reply",
    [
        (400, error("max_tokens_exceeded")),
        (403, error("refusal_error")),
        truth_reply(1.7),
        (200, b" " * (limits.REPLY_BYTES + 1)),
    ],
    ids=["too long", "refused", "invalid", "oversized"],
)
def test_a_case_that_fails_for_good_fails_alone_and_is_not_paid_for_again(project, vendor, reply):
    vendor.reply = lambda r: reply if "aaaac" in r["state"]["text"] else truth_reply(0.5)
    assert "9 answered, 1 failed" in asked(project, vendor).notes[0]
    project.run()
    assert (project.verdict()["n"], len(vendor.requests)) == (9, 10)


def test_transient_failures_are_retried_on_the_next_run(project, vendor):
    calls = count()
    vendor.reply = lambda request: (500, b"") if next(calls) % 2 else truth_reply(0.5)
    [(_, told, status)] = asked(project, vendor, retries=0).problems
    assert ("5 answered, 5 failed" in told, status, project.verdict()["lost"]) == (True, 3, 5)
    vendor.reply = lambda request: truth_reply(0.5)
    assert project.run().problems == []
    assert (project.verdict()["n"], len(vendor.requests)) == (10, 15)


@pytest.mark.parametrize("garbage", [{"answers": "?"}, {"answers": {}}, truth_reply(7)])
def test_running_again_after_a_spell_of_garbage_asks_every_case(project, vendor, garbage):
    vendor.reply = lambda request: garbage
    assert "run again" in asked(project, vendor, cases=200).problems[0][1]
    vendor.reply = lambda request: truth_reply(0.5)
    assert (project.run().problems, project.verdict()["n"]) == ([], 200)


def test_the_message_says_how_many_failures_a_plain_run_retries(project, vendor):
    replies = iter([truth_reply(0.5), truth_reply(7), (500, {})])
    vendor.reply = lambda request: next(replies)
    [(_, told, _)] = asked(project, vendor, cases=3, retries=0).problems
    assert "retry 1 of them, or with --retry-failed to retry all" in told


@pytest.mark.parametrize("first", [(429, {}), (529, b"busy"), CUT, (200, b"<html>")])
def test_one_bad_reply_is_retried_within_the_run(project, vendor, first):
    vendor.reply = lambda request: first if len(vendor.requests) == 1 else truth_reply(0.5)
    assert asked(project, vendor).problems == []
    assert (project.verdict()["n"], len(vendor.requests)) == (10, 11)


def test_retry_after_pauses_the_whole_run(project, vendor):
    times = []

    def reply(request):
        times.append(time.monotonic())
        return (429, {}, {"retry-after-ms": "1500"}) if len(times) == 2 else truth_reply(0.5)

    vendor.reply = reply
    asked(project, vendor, requests_per_second=1, cases=3)
    assert times[2] - times[1] >= 1.5


def test_concurrency_is_reached_and_not_passed(project, vendor):
    together, lock, inside = threading.Barrier(4, timeout=30), threading.Lock(), [0]

    def reply(request):
        with lock:
            inside.append(inside[-1] + 1)
        if len(vendor.requests) > 1:
            together.wait()
        with lock:
            inside.append(inside[-1] - 1)
        return truth_reply(0.5)

    vendor.reply = reply
    asked(project, vendor, cases=13, concurrency=4)
    assert (max(inside), project.verdict()["n"]) == (4, 13)


def test_the_spending_cap_holds_under_concurrency_and_across_rounds(project, vendor):
    rounds = {name: {"labels": "cases.csv", "sample": 30} for name in ("first", "second")}
    entry = vendor.entry(concurrency=32, price_per_million=100, max_cost=1.2)
    assert project.fill(60, models={"m": entry}, rounds=rounds).run().problems == []
    assert project.table("models")[0]["cost_usd"] == approx(30 * 0.03)
    assert "spending cap" in project.run("second").problems[0][1]
    assert 35 <= len(vendor.requests) <= 40


def test_an_alias_that_moves_splits_the_measurement(project, vendor):
    vendor.reply = lambda r: truth_reply(
        hinted(r), "jev-1.13.0" if hinted(r) < 0.5 else "jev-1.14.0"
    )
    asked(project, vendor, cases=40, model="jev-latest")
    verdicts = project.table("verdicts")
    assert [v["served_model"] for v in verdicts] == ["jev-1.13.0", "jev-1.14.0"]
    assert (sum(v["n"] for v in verdicts), project.table("models")[0]["pinned"]) == (40, False)


def test_only_the_redacted_payload_leaves(project, vendor):
    rows = [row | {"text": row["text"] + " ana@example.org", "owner": "x"} for row in generated(1)]
    project.fill(rows, models={"m": vendor.entry()}).run()
    assert vendor.requests == [
        {
            "model": "jev-1.13.0",
            "state": {"text": rows[0]["text"].replace("ana@example.org", "[EMAIL]")},
            "questions": {"q": {"type": "noul", "instructions": "Is it so?"}},
        }
    ]


def test_the_users_function_is_a_model_and_its_errors_quote_nothing(project):
    project.write(
        "own.py", "def answer(p):\n    return 0.5 if 'aaaab' not in p['text'] else int(p['text'])"
    )
    summary = project.fill(5, models={"m": {"kind": "python", "function": "own.py:answer"}}).run()
    assert summary.problems[0][1].count("own.py:answer raised ValueError at line 2)") == 1
    assert project.verdict()["n"] == 4


@pytest.mark.parametrize(
    ("question", "labels"),
    [
        ({"type": "choice", "options": ["a", "b", "c"]}, "abc"),
        ({"type": "score", "levels": ["a", "b", "c"]}, "abc"),
        ({"type": "number", "min": 0, "max": 2}, "012"),
    ],
)
def test_each_question_type_goes_from_the_wire_to_a_verdict(project, vendor, question, labels):
    keys = labels if question["type"] == "choice" else "012"
    shares = dict(zip(keys, (0.2, 0.7, 0.1), strict=True))
    vendor.reply = lambda request: {"answers": {"q": {"probabilities": shares, "confidence": 0.7}}}
    rows = [row | {"label": labels[i % 2]} for i, row in enumerate(generated(60))]
    models = {"m": vendor.entry(kind="decisionnode")}
    project.fill(rows, question=question | {"text": "Which?"}, models=models).run()
    assert (project.verdict()["agreement"], project.verdict()["ece"]) == approx((0.5, 0.2))
    assert [(row["label"], row["n"]) for row in project.table("confusion")] == [
        (labels[0], 30),
        (labels[1], 30),
    ]
    assert "vendor" in {row["signal"] for row in project.table("risk_coverage")}
