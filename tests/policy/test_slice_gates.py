"""A gate that sends a slice to a person: no audit, no labels, and a certificate on fresh cases."""

import shutil
import sqlite3

import duckdb
import pytest

from nullband import NullbandError
from nullband.certification.writing import write_policy
from nullband.core.slices import Slice
from nullband.policy.sql import _DIALECTS
from nullband.results.pages import headline
from tests.support.deployments import Live
from tests.support.guided import label_on_page
from tests.support.policies import QUICK, changed, clear_cases, policy_of
from tests.support.studies import read_csv

FEE = {"kind": "slice", "word": "fee"}
REASON = 'the gate "word: fee" sends it to a person'


def cases(n=240):
    """The model is wrong on each text with the word "fee", and on no other."""
    for number, row in enumerate(clear_cases(n)):
        row |= {"topic": "other"}
        if number % 7 == 0:
            label = "no" if row["label"] == "yes" else "yes"
            row |= {"text": f"{row['text']} A Fee.", "label": label, "topic": "billing"}
        yield row


def second(project, first=(), **settings):
    """Runs "first", and then "second" with the gate."""
    rounds = {"first": {"labels": "cases.csv", "sample": 120, **dict(first)}}
    assert not project.fill(cases(), analysis=QUICK, rounds=rounds).run().problems
    project.set(rounds=rounds | {"second": {"gates": [FEE], **settings}})
    assert not project.run("second").problems
    return project.verdict("second")


def test_the_rest_is_certified_on_fresh_cases_with_no_audit(project):
    verdict = second(project, labels="cases.csv")
    assert (verdict["clearance"], verdict["disagreements"]) == ("certified", 0)
    gated = [row for row in project.table("cases", "second") if row["gated"]]
    assert gated and not any(row["audit"] or row["decision"] for row in gated)
    assert not project.table("gate_certificates", "second") + project.table("gate_errors", "second")
    said = f'The gate "word: fee" sends its cases to a person: {len(gated)} of the 120 drawn.'
    assert said in headline(project.study, "second")


@pytest.mark.parametrize("first", [{}, {"purpose": "pilot"}])
def test_the_rest_is_not_certified_on_the_labels_that_showed_the_slice(project, first):
    verdict = second(project, first, labels_from="first")
    assert (verdict["clearance"], verdict["barred_by"]) == ("not_yet", "slice_found_here")
    assert "on fresh cases" in headline(project.study, "second")
    with pytest.raises(NullbandError, match="on fresh cases"):
        write_policy(project.round("second"), project.root / "p.json", model=None, audit_share=0.1)


def test_a_slice_that_was_set_aside_from_the_start_may_be_tried_again(project):
    assert second(project, {"gates": [FEE]}, labels_from="first")["clearance"] == "certified"


def test_deleting_the_ledger_gives_no_fresh_cases(project):
    project.fill(cases(), analysis=QUICK).run()
    shutil.rmtree(project.root / "ledger")
    project.set(gates=[FEE])
    with pytest.raises(NullbandError):
        project.run()
        policy_of(project)


@pytest.mark.parametrize(
    ("gate", "problem"),
    [
        ({}, "a slice is one of"),
        ({"word": "fee", "below": 3}, "a slice is one of"),
        ({"word": "fee", "column": "topic"}, "a slice is one of"),
        ({"equals": "a"}, "a slice is one of"),
        ({"word": "late fee"}, "one word"),
        ({"at_least": 9, "below": 3}, "less than below"),
        ({"word": "fee", "otherwise": True}, "a person decides"),
        ({"column": "topik", "equals": "a"}, '"topik", which is no column'),
        ({"column": "label", "equals": "no"}, '"label", which is no column'),
    ],
)
def test_a_slip_in_the_gate_is_named(project, gate, problem):
    with pytest.raises(NullbandError, match=problem):
        project.fill(cases(20), gates=[{"kind": "slice"} | gate]).run()


def test_judge_and_decide_ask_no_model_about_it(project, vendor, nullband):
    topic = {"kind": "slice", "column": "topic", "equals": "billing"}
    model = vendor.entry(approval=False)
    project.fill(cases(100), analysis=QUICK, gates=[FEE, topic], models={"m": model}).run()
    policy = policy_of(project)
    vendor.requests.clear()
    assert policy.judge({"text": "A fee, odds 99", "topic": ""}).reason == REASON
    lacking = policy.judge("odds 99")
    assert lacking.decision == "review" and 'lacks the column "topic"' in lacking.reason
    assert not vendor.requests
    rows = [("a", "fee, odds 99", "x"), ("b", "odds 99", "billing"), ("c", "coffee, odds 99", "x")]
    new = project.save("new.csv", [{"id": i, "text": text, "topic": t} for i, text, t in rows])
    nullband("decide", project.root / "policy.json", new, "--out", project.root / "out.csv")
    decisions = [row["decision"] for row in read_csv(project.root / "out.csv")]
    assert decisions == ["review", "review", "accept"]


def test_a_deployment_queues_it(project, vendor):
    live = Live(project, vendor)
    live.change_policy(lambda content: content.update(gates=[FEE]))
    project.save("in.csv", [{"id": "a", "text": "A fee, odds 99"}])
    assert not live.run(1).problems and not vendor.requests
    assert [(row["decision"], row["reason"]) for row in live.rows()] == [("review", REASON)]


@pytest.mark.parametrize(
    "rule",
    [
        {"word": "fée"},
        {"at_least": 6},
        {"below": 4},
        {"column": "topic", "equals": "it's"},
        {"column": "topic", "equals": ""},
        {"column": "age", "at_least": 18, "below": 65},
    ],
)
def test_sql_sends_the_same_cases(project, rule):
    project.fill(clear_cases(), analysis=QUICK).run()
    policy_of(project)
    gates = [{"kind": "slice"} | rule]
    policy = changed(project.root / "policy.json", lambda content: content.update(gates=gates))
    rows = [("FÉE", "it's", 18), ("a\nfée.", None, 65), ("coffée", " a", None), ("fées", "", 9)]
    cells = [{"topic": topic or "", "age": str(age or "")} for _, topic, age in rows]
    inside = [
        Slice(**rule).holds(row[0], own.get(rule.get("column"), ""))
        for row, own in zip(rows, cells, strict=True)
    ]
    assert 0 < sum(inside) < len(rows)
    for dialect, database in (("sqlite", sqlite3), ("duckdb", duckdb)):
        connection = database.connect(":memory:")
        connection.execute("CREATE TABLE t (text TEXT, topic TEXT, age INT, probability DOUBLE)")
        connection.executemany("INSERT INTO t VALUES (?, ?, ?, 0.99)", rows)
        found = connection.execute(f"SELECT {policy.sql(dialect=dialect)} FROM t").fetchall()
        connection.close()
        assert found == [("review" if own else "accept",) for own in inside]
    assert all(policy.sql(dialect=dialect) for dialect in _DIALECTS)


def test_a_pilot_that_takes_the_gate_afterwards_still_gives_no_fresh_labels(project):
    rounds = {"first": {"labels": "cases.csv", "sample": 120, "purpose": "pilot"}}
    project.fill(cases(), analysis=QUICK, rounds=rounds).run()
    rounds |= {"second": {"labels_from": "first"}}
    assert not project.set(gates=[FEE], rounds=rounds).run().problems
    project.run("second")
    assert project.verdict("second")["barred_by"] == "slice_found_here"


def test_nobody_is_asked_to_label_it_and_the_rate_allows_for_that(project):
    rows = [row | {"label": "yes"} if "Fee" in row["text"] else row for row in cases(140)]
    project.fill(rows, analysis=QUICK, gates=[FEE], rounds={"first": {}}).seal()
    assert not any("Fee" in row["text"] for row in label_on_page(project))
    assert not project.run().problems
    verdict = project.verdict()
    assert (verdict["clearance"], verdict["lost"]) == ("certified", 0)
    true = sum(row["label"] == "yes" for row in rows) / len(rows)
    assert verdict["rate_low"] <= true <= verdict["rate_high"]
    assert verdict["rate"] == pytest.approx(0.5)  # The slice is not taken to be all no.
