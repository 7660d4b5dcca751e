"""`samples = N`: a case is asked N times, and the answers are pooled."""

import json
import re
import threading
from collections import Counter
from random import Random

import pytest
from pytest import approx

from nullband import NullbandError
from nullband.core.document import Document
from nullband.core.judges import StatedAnswer, pooled_scores
from nullband.core.pooling import pool
from nullband.core.question import Question
from nullband.ledger import Answer
from nullband.policy.decider import decide_all
from nullband.rounds.asking.approval import preview
from nullband.study.models import HttpModel, identity
from tests.support.chat import ask_hosted, message
from tests.support.commands import Commands
from tests.support.policies import certified
from tests.support.studies import read_csv
from tests.support.vendor import hinted

TRUTH = Question("Urgent?")
PRICES = {"price_per_million": 1, "output_price_per_million": 5}
EACH = 200e-6
DOWN = 500, {}


def in_turn(*replies):
    """Gives each case these replies, one for each request, and then the last one again."""
    asked, lock = Counter(), threading.Lock()

    def reply(request):
        with lock:
            case = json.dumps(request["messages"])
            asked[case] += 1
            own = replies[min(asked[case], len(replies)) - 1]
        return message(own) if isinstance(own, str) else own

    return reply


def settings(vendor, **more):
    usual = {"kind": "anthropic", "model": "claude-1", "base_url": vendor.url, "retries": 0}
    return usual | {"samples": 3} | PRICES | more


def ask(vendor, *replies, cases=1, kept=None, **more):
    vendor.reply = in_turn(*replies)
    return ask_hosted(HttpModel(**settings(vendor, **more)), TRUTH, cases, kept=kept)


def test_pool_is_the_judges_formula():
    rng, question = Random(0), Question("Which?", "choice", options=("a", "b", "c"))
    for _ in range(100):
        said = [StatedAnswer(rng.choice("abc"), rng.random()) for _ in range(rng.randint(1, 6))]
        each = [pooled_scores(question, [own]) for own in said]
        together = pooled_scores(question, [*said, StatedAnswer("a", 0)])
        assert pool(question, [*each, None]) == approx(together)


def test_stated_probabilities_pool_to_their_mean(vendor):
    [answer] = ask(vendor, "0.9", "0.6", "0.3")
    assert (answer.p, answer.ranked, answer.cost) == (approx(0.6), False, approx(3 * EACH))
    assert sorted(answer.samples) == [0.3, 0.6, 0.9]


def test_a_sure_verdict_outweighs_two_unsure_ones(vendor):
    said = [("PASS", "high"), ("FAIL", "low"), ("FAIL", "low")]
    replies = (json.dumps({"verdict": verdict, "confidence": sure}) for verdict, sure in said)
    [answer] = ask(vendor, *replies, prompt="p.txt", prompt_text="Grade {text}.")
    assert (answer.p, answer.ranked, answer.votes) == (approx(5 / 9), True, 3)


def test_a_garbled_sample_lowers_the_sureness_and_all_garbled_fail(vendor):
    [answer] = ask(vendor, "1", "Hard to say.", message("", "refusal"))
    assert answer.p == approx(2 / 3)
    [failure] = ask(vendor, "Hard to say.")
    assert (failure.retry, failure.cost) == (False, approx(3 * EACH))


def test_samples_of_two_versions_pass_for_neither(vendor):
    [answer] = ask(vendor, "1", message("1", model="claude-2"))
    assert answer.served == "claude-1 + claude-2"


def test_cap_counts_every_sample_and_leaves_no_case_half_paid(vendor):
    kept, long = [], message("0.9", usage={"input_tokens": 100, "output_tokens": 2000})
    with pytest.raises(NullbandError, match="spending cap"):
        ask(vendor, long, cases=20, kept=kept, max_cost=0.115)
    assert [type(own) for own in kept] == [Answer] * 3
    assert len(vendor.requests) == 9


def test_samples_keep_to_the_concurrency(vendor):
    flying, most, inner = [], [], in_turn("0.9")

    def reply(request):
        flying.append(request)
        threading.Event().wait(0.01)
        most.append(len(flying))
        flying.pop()
        return inner(request)

    vendor.reply = reply
    ask_hosted(HttpModel(**settings(vendor, samples=5, concurrency=2)), TRUTH, 3)
    assert (len(most), max(most)) == (15, 2)


@pytest.mark.parametrize(
    ("more", "told"),
    [
        ({"body": {"temperature": 0.0}}, "every sample would be the same"),
        ({"body": {"top_k": 1}}, "every sample would be the same"),
        ({"body": {"seed": 7}}, "Leave out seed"),
        ({"kind": "chat_logprobs"}, "states its answer"),
    ],
)
def test_samples_that_would_buy_nothing_are_refused(vendor, more, told):
    with pytest.raises(NullbandError, match=told):
        HttpModel(**settings(vendor, **more))


def test_samples_make_another_model(vendor):
    assert "samples" not in identity(HttpModel(**settings(vendor, samples=1)))
    assert identity(HttpModel(**settings(vendor)))["samples"] == 3


@pytest.mark.parametrize("fault", [DOWN, (402, {})], ids=["server down", "no credit"])
def test_next_run_asks_only_for_the_missing_sample(project, vendor, fault):
    vendor.reply = in_turn("0.123", "0.123", fault, "0.723")
    project.fill(1, models={"m": settings(vendor, concurrency=1)}).run()
    [failed] = project.table("answers")
    assert (failed["answer"], failed["retry"]) == (None, True)
    assert "0.123" not in (project.root / "ledger/first.jsonl").read_text()

    project.run()
    [answer] = project.table("answers")
    assert (answer["probability"], answer["samples"]) == (0.323, "[0.123,0.123,0.723]")
    assert len(vendor.requests) == 4
    assert project.round().state.spent("m") == approx(3 * EACH)


def test_a_guides_samples_stay_hidden(project, vendor):
    vendor.reply = in_turn("0.123", "0.456")
    guided = {"first": {"draw": "guided", "sample": 5}}
    project.fill(8, models={"m": settings(vendor)}, rounds=guided).run()
    assert len(vendor.requests) == 24
    assert not re.search(r"0\.(123|456)", (project.root / "ledger/first.jsonl").read_text())
    kept = project.round().state.answers("m", "samples", hidden=True)["samples"]
    assert sorted(json.loads(kept[0])) == [0.123, 0.456, 0.456]


def test_preview_counts_every_sample(project, vendor):
    project.fill(5, models={"one": settings(vendor, samples=1), "m": settings(vendor)}).seal()
    one, three = preview(project.round()).models
    assert (three.tokens, three.cost_usd) == (3 * one.tokens, approx(3 * one.cost_usd))
    assert one.cost_usd > one.tokens / 1e6  # What the model writes counts too.


@pytest.mark.slow
def test_policy_asks_as_often_as_its_round_did(project, vendor):
    vendor.reply = lambda request: message(str(hinted(request)))
    policy, text = certified(project, settings(vendor)), "It has odds 96."
    vendor.requests.clear()
    decided = policy.judge(text)
    assert (decided.decision, decided.cost_usd) == ("accept", approx(3 * EACH))
    found = []
    decide_all([policy], [("a", Document(text))], found.extend)
    assert (found[0][1][0].decision, len(vendor.requests)) == ("accept", 6)

    vendor.reply = in_turn("0.96", "0.96", DOWN)
    short = policy.judge(text)
    assert (short.decision, short.retry, short.cost_usd) == ("review", True, approx(2 * EACH))


@pytest.mark.slow
def test_decide_asks_only_for_the_missing_sample(project, vendor, capsys, monkeypatch):
    vendor.reply = lambda request: message(str(hinted(request)))
    certified(project, settings(vendor))
    project.save("new.csv", [{"id": "a", "text": "It has odds 99."}])
    vendor.requests.clear()
    vendor.reply = in_turn("0.99", "0.99", DOWN, "0.99")
    monkeypatch.chdir(project.root)
    with Commands(capsys, monkeypatch) as nullband:
        for status in (3, 0):
            nullband("decide", "policy.json", "new.csv", "--out", "out.csv", status=status)
    assert read_csv(project.root / "out.csv")[0]["decision"] == "accept"
    assert len(vendor.requests) == 4


def test_kept_samples_count_only_for_the_same_request(vendor):
    [failure] = ask(vendor, "1", "1", DOWN)
    vendor.reply = in_turn("0")
    other = HttpModel(**settings(vendor, wording="Is it late?"))
    [answer] = ask_hosted(other, TRUTH, paid={"0": failure.paid})
    assert answer.samples == [0, 0, 0]


@pytest.mark.slow
def test_policy_on_full_pools_does_not_decide_on_a_lone_verdict(project, vendor):
    vendor.reply = lambda request: message("PASS" if hinted(request) > 0.5 else "FAIL")
    project.write("p.txt", "Grade {text}")
    policy = certified(project, settings(vendor, prompt="p.txt"))
    assert policy.judge("It has odds 96.").decision == "accept"
    vendor.reply = in_turn("PASS", "Hard to say.")
    assert policy.judge("It has odds 96.").decision == "review"
