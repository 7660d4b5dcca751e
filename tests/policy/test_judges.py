"""Judges without probabilities, from a round to a policy, its SQL and a deployment."""

import json
from collections import Counter
from dataclasses import asdict
from itertools import product
from pathlib import Path

import pytest

from nullband import NullbandError, Policy
from nullband.certification.cascade import write_cascade
from nullband.certification.confirming import confirm_policy
from nullband.certification.writing import write_policy
from nullband.core.judges import JudgeScale
from nullband.core.question import InvalidAnswer, Question
from nullband.core.returned import read_returned
from nullband.deployment.day import decide_day
from nullband.deployment.deployment import Deployment
from nullband.deployment.monitor import watch
from nullband.inputs.corpus.corpus import reserved_columns
from nullband.ledger import Answer, Ledger
from nullband.policy.judges import judge_content
from nullband.report.policy import policy_sides
from tests.models.test_adapters import chat
from tests.policy.test_sql import db, policy_with  # noqa: F401
from tests.support.deployments import day
from tests.support.policies import QUICK, certified, clear_cases, policy_of
from tests.support.studies import MEASURING, RECORDED, SEALING, read_csv

TRUTH, WORDS = Question("So?"), ("low", "medium", "high")
CHOICE = Question("Which?", "choice", ("none", "it's", "bank account"))
GRADE = Question("How good?", "number", min=1, max=3)
VOTES = {"answer": ["a", "b", "c"]}
WORDED = {"answer": "a", "confidence": "sure"}


def judged_cases(n=120):
    """The judge is right where it is sure, or of one mind. Elsewhere it is right by chance."""
    for number, row in enumerate(clear_cases(n)):
        right, wrong = ("PASS", "FAIL") if row["label"] == "yes" else ("FAIL", "PASS")
        if number % 6 < 4:
            grade = 5 if row["label"] == "yes" else 1
            yield row | {"a": right, "b": right, "c": right, "sure": "high", "grade": grade}
        else:
            yield row | {"a": wrong, "b": wrong, "c": right, "sure": "low", "grade": 3}


def recorded(project, **entry):
    project.fill(judged_cases(), models={"m": RECORDED | entry}, analysis=QUICK)
    assert not project.run(steps=SEALING + MEASURING[:2]).problems
    return policy_of(project)


def function(project, body):
    project.write("judge.py", f"def judge(payload):\n    text = payload['text']\n    {body}\n")
    return certified(project, {"kind": "python", "function": "judge.py:judge"})


def test_words_of_confidence_decide_only_as_they_were_certified(project):
    policy = recorded(project, **WORDED)
    assert all(row["ranked"] for row in project.table("judgements"))
    assert policy.decide(["pass", False, "pass"], confidence=["High", "high", "low"]) == [
        *("accept", "reject", "review")
    ]
    for answer, sure in [("pass", None), ("pass", "certain"), ("pass", 1.0), (1.0, None)]:
        assert policy.decide(answer, confidence=sure) == "review"
    assert policy.decide({"verdict": "pass", "confidence": "high"}) == "accept"


def test_fewer_votes_than_were_certified_are_not_decided(project):
    policy = recorded(project, **VOTES)
    assert policy.decide(["pass"] * 3) == "accept"
    assert policy.decide([["no"] * 3, ["yes", "yes", "no"]]) == ["reject", "review"]
    for votes in ("pass", True, 1.0, ["pass"], ["pass"] * 2, ["pass"] * 4):
        assert policy.decide(votes) == "review"
    lenient = policy_with(TRUTH, accept=0.6, judge=policy.content["judge"])
    assert lenient.decide([["pass", "pass", "fail"], ["pass", "", None]]) == ["accept", "review"]


@pytest.mark.slow
def test_a_new_table_is_read_on_the_certified_scale_whatever_it_looks_like(
    project, nullband, monkeypatch
):
    monkeypatch.chdir(project.root)
    recorded(project, answer="grade")
    grades = {"a": 5, "b": 1, "c": 3, "d": 10, "e": 0.97, "f": "pass", "g": ""}
    project.save("new.csv", [{"id": k, "text": k, "grade": own} for k, own in grades.items()])
    nullband("decide", "policy.json", "new.csv", "--out", "out.csv")
    rows = read_csv(project.root / "out.csv")
    assert [row["decision"] for row in rows] == ["accept", "reject", *["review"] * 5]
    assert {row["probability"] for row in rows} == {""}
    assert rows[3]["reason"] == "the answer is not a grade from 1 to 5"


def test_a_deployment_takes_the_votes_of_its_inbox(project):
    recorded(project, **VOTES)
    project.set(deployments={"live": {"policy": "policy.json", "inbox": "in.csv"}})
    votes = {"all": "yyy", "split": "yyn", "short": "yy ", "odd": "yy?", "none": "nnn"}
    rows = [{"id": k, "text": k} | dict(zip("abc", own, strict=True)) for k, own in votes.items()]
    project.save("in.csv", rows)
    deployment = Deployment(project.study, "live")
    assert "2 cases went to review" in decide_day(deployment, day(1)).messages[0]
    with deployment.questions[0].log() as log:
        found = dict(log.rows("SELECT case_id, decision FROM decisions").fetchall())
        assert not log.value("SELECT count(probability) FROM decisions")
        assert "2 votes" in log.value("SELECT reason FROM decisions WHERE case_id = 'short'")
    assert found == dict.fromkeys(votes, "review") | {"all": "accept", "none": "reject"}


def test_a_function_is_held_to_its_form_and_its_reasons_stay_out_of_the_log(project):
    policy = function(
        project,
        "return 0.99 if 'number' in text else ['pass'] * 2 if 'two' in text else "
        "{'verdict': '96' in text, 'reasoning': 'Quite private.'}",
    )
    assert set(project.round().state.answers("m", "reasoning")["reasoning"]) == {"Quite private."}
    found = policy.judge("odds 96")
    assert (found.decision, found.answer, found.probability) == ("accept", True, None)
    assert "certified on verdicts" in policy.judge("number").reason
    assert "2 votes" in policy.judge("two").reason
    project.save("in.csv", [{"id": "a", "text": "odds 96"}])
    project.set(deployments={"live": {"policy": "policy.json", "inbox": "in.csv"}})
    assert not decide_day(Deployment(project.study, "live"), day(1)).problems
    files = (path for path in project.root.rglob("*") if path.is_file())
    holders = {path.stem.partition(".")[0] for path in files if b"Quite priv" in path.read_bytes()}
    assert holders == {"judge", "first"}


def test_a_verdict_is_not_decided_by_a_policy_for_probabilities(project):
    policy = function(project, "return 'say' in text or (0.96 if '96' in text else 0.04)")
    assert policy.content["judge"] is None and policy.judge("96").decision == "accept"
    assert "certified on probabilities" in policy.judge("say").reason
    assert policy.decide([True, "pass", 1.0]) == ["review", "review", "accept"]


def test_a_function_of_only_0_and_1_gives_verdicts_and_its_callers_keep_working(project):
    policy = function(project, "return 0.99 if 'number' in text else float('96' in text)")
    assert policy.decide([1.0, 0.0, "pass", 0.99]) == ["accept", "reject", "accept", "review"]
    assert [policy.judge(text).decision for text in ("96", "number")] == ["accept", "review"]


def test_a_function_that_mixes_both_is_a_judge_that_may_give_either(project):
    policy = function(project, "return '96' in text and 0.96")
    assert policy.content["judge"]["numbers"] == "any"
    assert policy.decide([0.96, False]) == ["accept", "reject"]


def test_one_verdict_with_a_share_for_its_confidence_stays_a_probability(project):
    rows = (row | {"sure": 0.96} for row in judged_cases() if row["sure"] == "high")
    project.fill(rows, models={"m": RECORDED | WORDED}, analysis=QUICK)
    assert not project.run(steps=SEALING + MEASURING[:2]).problems
    assert {round(row["probability"], 9) for row in project.table("judgements")} == {0.04, 0.96}
    assert policy_of(project).content["judge"] is None


def test_a_cell_that_is_no_verdict_is_named(project):
    rows = list(judged_cases(12))
    rows[4]["a"] = "maybe"
    project.fill(rows, models={"m": RECORDED | VOTES})
    assert (
        "row 6: the answer is not yes or no"
        in project.run(steps=SEALING + MEASURING[:1]).messages[0]
    )


@pytest.mark.slow
def test_a_confirmation_needs_the_same_form_and_there_is_nothing_to_recalibrate(project):
    recorded(project, **VOTES)
    project.save("cases.csv", judged_cases(300))
    models = {"m": RECORDED | VOTES, "one": RECORDED | {"answer": "c"}}
    rounds = {"first": {"labels": "cases.csv", "models": ["m"]}, "later": {"labels": "cases.csv"}}
    project.set(models=models, rounds=rounds)
    assert not project.run("later", steps=SEALING + MEASURING[:1]).problems
    path, later = project.root / "policy.json", project.round("later")
    with pytest.raises(NullbandError, match="another form"):
        confirm_policy(later, path, model="one")
    with pytest.raises(NullbandError, match="none to recalibrate"):
        write_policy(later, path, model="m", recalibrate_on="first", audit_share=0.1)
    assert confirm_policy(later, path, model="m")["confirmed"]


def test_a_hidden_answers_reasoning_is_hidden_with_it(project):
    project.fill(3, rounds={"first": {}}).seal()
    ledger, said = Ledger(project.study, "first"), Answer("v", 1.0, "", None, ranked=True)
    said.reasoning = "It passes \ud800" + "!" * 5000
    with ledger.writing() as entry:
        entry.record("model", model="m", entry="e")
        entry.record("skip", case="c0")
        entry.answer("c0", "m", None, said)
    assert b"It passes" not in (project.root / "ledger/first.jsonl").read_bytes()
    state = Ledger(project.study, "first").read()
    [(_, ranked, reasoning)] = state.answers("m", "ranked", "reasoning", hidden=True).rows()
    assert ranked and reasoning.startswith("It passes") and len(reasoning) == 2000


@pytest.mark.parametrize(
    ("question", "value", "p", "votes"),
    [
        (TRUTH, True, 1, 1),
        (TRUTH, "FAIL", 0, 1),
        (TRUTH, 1, 1, None),
        (TRUTH, {"answer": "no", "confidence": "Low"}, 1 / 3, 1),
        (TRUTH, ["yes", None], 0.75, 1),
        (TRUTH, [{"verdict": True, "confidence": 0.5}, {"verdict": 0, "confidence": 1}], 0.375, 2),
        (GRADE, 3, [0, 0, 1], 1),
        (GRADE, {"grade": 1, "confidence": 0.8}, [0.8, 0.1, 0.1], None),
        (CHOICE, ("None", "Bank_Account"), [0.5, 0, 0.5], 2),
    ],
)
def test_what_a_function_may_return(question, value, p, votes):
    read = read_returned(question, JudgeScale(), value)
    assert (read.p, read.votes) == (pytest.approx(p), votes)


@pytest.mark.parametrize(
    "value",
    [
        None,
        "",
        "maybe",
        [],
        [None],
        [0.0, 1.0],
        4,
        {"verdict": "yes", "confidence": "quite"},
        {"verdict": "yes", "answer": "no"},
        {"verdict": "yes", "confidence": 0.3},
        [[True]],
    ],
)
def test_what_it_may_not(value):
    with pytest.raises(InvalidAnswer):
        read_returned(TRUTH, JudgeScale(), value)


YES_NO = ["PASS", " no", "1", "", None, "maybe"]


@pytest.mark.parametrize(
    ("question", "scale", "cells", "sure", "width"),
    [
        (TRUTH, JudgeScale(), YES_NO, None, 3),
        (TRUTH, JudgeScale(WORDS), YES_NO[:4], ["High", "low", "", "odd"], 2),
        (TRUTH, JudgeScale(percent=True), YES_NO[:2], [100, 40, None, 101], 2),
        (TRUTH, JudgeScale(grades=("1", "5")), [1, 2, 3, 4.5, 5, 6, None], None, 2),
        (TRUTH, JudgeScale(grades=("bad", "fair", "good")), ["Good", "fair", "bad", "x"], None, 1),
        (CHOICE, JudgeScale(), ["none", "IT'S", "bank_account", "", "x"], None, 3),
        (GRADE, JudgeScale(WORDS), [1, 3, 4], ["high", "low", None], 2),
    ],
)
def test_the_sql_decides_every_row_as_decide_does(db, question, scale, cells, sure, width):  # noqa: F811
    answers = [f"a{k}" for k in range(width)]
    confidences = [f"c{k}" for k in range(width)] if sure else []
    sure_in = sure and ("words" if scale.confidence_order else "numbers")
    forms = [(width, sure_in), (min(width, 2), sure_in)]
    judge = judge_content(forms, scale, answers, confidences)
    truth = question is TRUTH
    cutoffs = {"accept": 0.6, "reject": 0.5} if truth else {"accept": 1e-12}
    policy = policy_with(question, "probability" if truth else "margin", judge=judge, **cutoffs)
    rows = list(product(*[cells] * width, *[sure] * len(confidences)))
    db.fill([dict(zip(answers + confidences, row, strict=True)) for row in rows])
    expected = [policy.decide(row[:width], confidence=row[width:] or None) for row in rows]
    db.assert_decides(policy, [own[0] if width == 1 else own for own in expected])


def test_a_tie_is_never_decided():
    judge = judge_content([(2, None)], JudgeScale())
    assert policy_with(TRUTH, accept=0.5, judge=judge).decide(["yes", "no"]) == "review"
    content = policy_with(GRADE, "within_one", judge=judge).content | {"question": asdict(GRADE)}
    assert Policy(content, Path()).decide([[1, 2], [2, 2]]) == ["review", "accept"]


def test_a_policy_and_its_round_speak_the_judges_words(project):
    content = recorded(project, **WORDED).content
    assert 'Answer "yes" where it says pass at confidence high:' in next(
        policy_sides(content, content)
    )
    assert "where it says fail at confidence high" in {
        r["in_words"] for r in project.table("cutoffs")
    }


def test_the_monitor_reads_a_log_of_the_judges_own_words(project):
    policy = recorded(project, **WORDED)
    rows = [("PASS", "high", "yes"), ("PASS", "high", "no"), ("PASS", "low", "no")]
    rows += [("PASS", "odd", "no"), ("FAIL", "high", "no")]
    project.save("log.csv", [dict(zip(("a", "sure", "label"), row, strict=True)) for row in rows])
    found = watch(policy, project.root / "log.csv")
    assert (found.audited, found.errors) == (3, 1)


def test_the_monitor_holds_a_judges_options_against_the_labels(project):
    judge = judge_content([(2, None)], JudgeScale())
    policy = policy_with(
        GRADE, "margin", accept=None, options={"1": 1, "3": 1}, judge=judge, labels=GRADE.labels
    )
    rows = [(1, 1, 1), (3, 3, 1), (3, 3, 3), (2, 2, 1), (1, 3, 2), (1, 1, "")]
    names = ("answer_1", "answer_2", "label")
    project.save("log.csv", [dict(zip(names, row, strict=True)) for row in rows])
    found = watch(policy, project.root / "log.csv")
    assert (found.audited, found.errors) == (3, 1)


@pytest.mark.slow
def test_a_tie_is_no_failure_and_the_monitor_reads_it(project, nullband, monkeypatch):
    monkeypatch.chdir(project.root)
    judge = judge_content([(2, None)], JudgeScale(), ["a", "b"])
    keys = {"judge": judge, "kind": "choice", "labels": ["x", "y"]}
    policy = policy_with(None, "margin", accept=None, options={"x": 1}, **keys)
    project.write("policy.json", json.dumps(policy.content))
    project.save("new.csv", [{"id": b, "text": b, "a": "x", "b": b} for b in "xy"])
    told = nullband("decide", "policy.json", "new.csv", "--out", "out.csv", "--json").json
    assert (told["accept"], told["review"], told["failed"]) == (1, 1, 0)
    project.save(
        "log.csv", [row | {"outcome": "yes"} for row in read_csv(project.root / "out.csv")]
    )
    assert watch(policy, project.root / "log.csv").audited == 1


@pytest.mark.slow
def test_a_cascade_hands_on_what_a_judge_is_unsure_of(project, nullband, monkeypatch):
    monkeypatch.chdir(project.root)
    models = {"m": RECORDED | WORDED, "dear": RECORDED | {"answer": "c"}}
    rounds = {"first": {"labels": "cases.csv", "cascade": ["m", "dear"]}}
    project.fill(judged_cases(240), models=models, analysis=QUICK, rounds=rounds)
    assert not project.run(steps=SEALING + MEASURING[:2]).problems
    write_cascade(project.round(), project.root / "both.json", audit_share=0.1)
    rows = [("pass", "high", "fail"), ("pass", "low", "fail"), ("pass", "odd", "pass")]
    new = [{"id": k, "text": k, "a": a, "sure": s, "c": c} for k, (a, s, c) in enumerate(rows)]
    project.save("new.csv", new)
    nullband("decide", "both.json", "new.csv", "--out", "out.csv")
    found = [(row["decision"], row["model"]) for row in read_csv(project.root / "out.csv")]
    assert found == [("accept", "m"), ("reject", "dear"), ("review", "m")]


def test_a_judges_columns_are_kept_from_labellers_and_projections(project):
    entry = {"answer": ["a", "b"], "confidence": ["sure", "grade"]}
    project.fill(judged_cases(4), models={"m": RECORDED | entry})
    assert {"a", "b", "sure", "grade"} <= set(reserved_columns(project.study))


@pytest.mark.parametrize(
    ("yes", "no", "entry", "said"),
    [
        (
            "Verdict: PASS. Confidence: high",
            "Verdict: FAIL. Confidence: high",
            {},
            ("pass", "high"),
        ),
        ("Grade: 5", "Grade: 1", {"grades": [1, 5]}, (5, None)),
        ("Rating: 10/10", "Rating: 1/10", {}, ("pass", 1)),
    ],
)
def test_a_hosted_judge_that_drops_its_form_is_not_decided(project, vendor, yes, no, entry, said):
    project.write("judge.txt", "Judge this: {text}")
    vendor.reply = lambda request: chat(yes if "odds 96" in str(request) else no)
    policy = certified(project, vendor.entry(kind="chat_stated", prompt="judge.txt") | entry)
    assert policy.judge("odds 96").decision == "accept"
    assert policy.decide(said[0], confidence=said[1]) == "accept"
    assert policy.decide("pass") == "review"
    vendor.reply = lambda _: chat("Verdict: PASS")
    assert policy.judge("odds 96").decision == "review"


@pytest.mark.slow
def test_a_policy_from_check_reads_the_judges_columns(project, nullband, monkeypatch):
    monkeypatch.chdir(project.root)
    project.save("pairs.csv", judged_cases())
    columns = ("--answer", "a", "--confidence", "sure", "--outcome", "label")
    nullband("check", "pairs.csv", *columns, "--target", "0.7", "--policy", "policy.json")
    nullband("decide", "policy.json", "pairs.csv", "--out", "out.csv")
    made = Counter(row["decision"] for row in read_csv(project.root / "out.csv"))
    content = Policy.load("policy.json").content
    assert made == {
        "accept": content["accept"]["n"],
        "reject": content["reject"]["n"],
        "review": 40,
    }
