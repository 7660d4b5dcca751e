"""The draw, and what one round may take from another."""

import pytest
from pytest import approx

from nullband.core import limits
from nullband.core.errors import NullbandError
from nullband.report.panel import panel
from nullband.results.pages import round_tables
from nullband.rounds.draw.designs import design_of
from nullband.study import usercode
from tests.support.studies import generated, read_csv

LABELLED = {"labels": "cases.csv"}


def test_rounds_draw_apart_in_whatever_order_they_run(project):
    project.fill(50, rounds={"pilot": {"sample": 10}, "main": {}})
    project.seal("main")
    project.seal("pilot")
    pilot, main = project.ids(name="pilot"), project.ids(name="main")
    assert (len(pilot), len(main), len({*pilot, *main})) == (10, 40, 50)
    assert pilot != sorted(pilot)


def test_a_larger_sample_or_corpus_only_appends_and_costs_the_one_look(project):
    project.fill(50, rounds={"first": LABELLED | {"sample": 20}}).run()
    before = project.ids()
    assert project.table("rounds")[0]["one_look"]
    project.fill(80, rounds={"first": LABELLED | {"sample": 60}}).run()
    assert (project.ids()[:20], len(project.ids())) == (before, 60)
    assert not project.table("rounds")[0]["one_look"]
    assert project.table("cutoffs")[0]["level"] == approx(0.04 / 2)


def test_rerunning_a_round_changes_no_other_rounds_files(project):
    project.fill(30, rounds={name: LABELLED | {"sample": 10} for name in ("a", "b")}).run("a")
    files = {path: path.stat().st_mtime_ns for path in project.root.rglob("a.*")}
    project.run("b")
    assert {path: path.stat().st_mtime_ns for path in project.root.rglob("a.*")} == files


@pytest.mark.parametrize(("unique", "drawn", "duplicates"), [(False, 6, 3), (True, 3, 0)])
def test_duplicates_are_counted_or_dropped(project, unique, drawn, duplicates):
    rows = [row | {"id": f"{row['id']}-{copy}"} for row in generated(3) for copy in (1, 2)]
    project.fill(rows, corpus={"path": "cases.csv", "unique": unique}).run()
    [facts] = project.table("rounds")
    assert (facts["drawn"], facts["duplicates"]) == (drawn, duplicates)


def test_reused_labels_try_another_projection_without_exposure(project):
    again = {"labels_from": "first", "projection": {"fields": ["word_count"]}}
    project.fill(60, rounds={"first": LABELLED, "again": again}).run()
    project.run("again")
    assert (project.verdict("again")["n"], project.verdict("again")["lost"]) == (60, 0)
    assert project.table("rounds", "again")[0]["variants"] == 2


def test_a_rule_makes_labels_and_the_changes_are_listed(project):
    project.write(
        "rule.py", "def strict(label, document):\n    return label and '9' in document.text"
    )
    again = {"labels_from": "first", "label_rule": "rule.py:strict", "ruler": "Stricter."}
    project.fill(100, rounds={"first": LABELLED, "again": again}).run()
    project.run("again")
    changed = {r["id"] for r in project.rows if r["label"] == "yes" and "9" not in r["text"]}
    assert set(project.ids("label_changes", "again")) == changed
    assert project.table("labels", "again")[0]["labeller"] == "rule:rule.py:strict"
    assert project.table("verdict_changes", "again")[0]["n"] == 100


def test_a_round_of_disagreements_is_biased_and_has_no_verdict(project):
    again = LABELLED | {"same_cases_as": "first", "cases": "disagreed"}
    project.fill(100, rounds={"first": LABELLED, "again": again}).run()
    project.run("again")
    assert len(project.ids(name="again")) == project.verdict()["disagreements"]
    assert project.table("verdicts", "again") == []


@pytest.mark.parametrize(
    ("order", "key"), [("problems", lambda p: p), ("unsure", lambda p: abs(p - 0.5))]
)
def test_triage_asks_first_ranks_and_exposes(project, order, key):
    later = LABELLED | {"same_cases_as": "first", "labeller": "new"}
    project.fill(60, rounds={"first": {"purpose": "triage", "order": order}, "later": later}).run()
    stated = {row["id"]: round(key(row["probability"]), 9) for row in project.rows}
    queue = [stated[case] for case in design_of(project.round()).to_label()["case_id"]]
    assert queue == sorted(queue)
    assert (len(project.table("answers")), project.table("verdicts")) == (60, [])
    project.run("later")
    assert project.verdict("later")["lost"] == 60


def test_the_cleanup_list_puts_what_is_relied_on_first(project):
    rows = [
        {"id": "a", "text": "2024-01-05", "uses": 0, "label": "no"},
        {"id": "b", "text": "2024-01-06", "uses": 9, "label": "yes"},
        {"id": "c", "text": "undated", "uses": 0, "label": ""},
        {"id": "d", "text": "undated too", "uses": 3, "label": ""},
    ]
    cleanup, gates = {"column": "uses", "above": 0}, [{"kind": "date_presence"}]
    project.fill(rows, cleanup=cleanup, gates=gates, models={}).run()
    assert [(r["case_id"], r["reason"], r["asserts"]) for r in project.table("cleanup")] == [
        ("d", "gate: date_presence", True),
        ("a", "label", False),
        ("c", "gate: date_presence", False),
    ]
    [facts] = project.table("rounds")
    assert (facts["failing_share"], facts["failing_share_low"]) == (0.75, None)


def test_pages_read_the_top_of_a_long_cleanup_list_and_count_all_of_it(project):
    size = limits.CLEANUP_ROWS + 1
    rows = [{"id": f"c{n}", "text": f"note {n}", "label": "no"} for n in range(size)]
    project.fill(rows, models={}, cleanup={}).run()
    tables = round_tables(project.study, "first")
    assert (len(tables["cleanup"]), len(project.table("cleanup"))) == (size - 1, size)
    page = panel("first", tables)
    assert "10,001 documents" in page and "The first 10,000 are in cleanup.xlsx" in page


def test_a_sampled_failing_share_has_an_interval_around_the_truth(project):
    project.fill(1000, rounds={"first": LABELLED | {"sample": 200}}).run()
    [facts], share = project.table("rounds"), sum(r["label"] == "no" for r in project.rows) / 1000
    assert facts["failing_share_low"] < share < facts["failing_share_high"]


@pytest.mark.slow
def test_two_labellers_give_the_known_kappa(project, shared):
    rows = [row | {"text": row["id"]} for row in read_csv(shared / "three_labellers/labels.csv")]
    second = LABELLED | {"label_column": "second", "same_cases_as": "first"}
    rounds = {"first": LABELLED | {"label_column": "first"}, "second": second}
    project.fill(rows, models={}, rounds=rounds).run()
    project.run("second")
    [row] = project.table("label_agreement", "second")
    assert (row["n"], row["disagreements"], round(row["kappa"], 6)) == (1500, 185, 0.435241)


@pytest.mark.slow
def test_a_recorded_choice_question_gives_its_known_verdict(project, shared):
    file = str(shared / "complaints_choice/cases_diffusiongemma.csv")
    options = sorted({row["label"] for row in read_csv(shared / file)})
    project.set(
        corpus={"path": file},
        question={"type": "choice", "text": "Which product?", "options": options},
        analysis={},
        models={"m": {"kind": "recorded", "file": file, "probability": "p_{option}"}},
        rounds={"first": {"labels": file}},
    ).run()
    v = project.verdict()
    assert (v["n"], v["verdict"]) == (1000, "miscalibrated")
    assert (v["ece"], v["brier"]) == approx((0.1407, 0.1448), abs=6e-5)
    assert (v["auc"], v["bias"], v["band"]) == approx((0.827, 0.138, 0.015), abs=8e-4)
    assert v["log10_e"] == approx(156.25, abs=0.06)  # One case of each family. All give 157.7.
    assert len(project.table("subgroups")) == 10


OWN = "own.py:own"
PLACES = {
    "model": {"models": {"m": {"kind": "python", "function": OWN}}},
    "gate": {"gates": [{"kind": "python", "function": OWN}]},
    "projection": {"projection": {"fields": ["text"], "build": OWN}},
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import sys\ndef own(x):\n    sys.exit(0)", "own.py:own raised SystemExit at line 3"),
        ("import sys\ndef own(x): ...\nsys.exit('no key')", "fails to load: SystemExit: no key"),
        ("async def own(x):\n    return False", "asyncio.run"),
    ],
    ids=["exits", "exits on import", "async"],
)
def test_a_function_that_exits_or_is_async_is_named(project, place, source, message):
    project.write("own.py", source)
    try:
        told = str(project.fill(3, **PLACES[place]).run().problems)
    except NullbandError as error:
        told = str(error)
    assert message in told


@pytest.mark.slow
def test_a_comment_or_another_round_leaves_a_round_up_to_date(project, nullband):
    first = LABELLED | {"sample": 5}
    project.fill(20, rounds={"first": first})
    assert "first: seal" in nullband("run", study=project).err
    project.set(rounds={"first": first, "second": {"sample": 5}})
    with (project.root / "study.toml").open("a") as file:
        file.write("# A comment.\n")
    assert "first: seal" not in nullband("run", "first", study=project).err


def test_the_last_of_many_undrawn_rounds_gates_each_document_about_once(project):
    project.write("own.py", "seen = []\ndef gate(document):\n    return not seen.append(1)")
    gates = [{"kind": "python", "function": "own.py:gate"}]
    project.fill(100, gates=gates, rounds={f"r{k}": {"sample": 5} for k in range(12)}).seal("r11")
    assert len(usercode.load(project.root, "own.py:seen")) <= 12 * 60
    project.seal("r0")
    assert not set(project.ids(name="r0")) & set(project.ids(name="r11"))


@pytest.mark.slow
def test_a_policy_needs_no_other_rounds_ledger(project, nullband):
    project.fill(1100, rounds={"first": LABELLED | {"sample": 1000}, "other": LABELLED}).run()
    project.run("other")
    project.write("ledger/other.jsonl", "damaged\n")
    assert "CERTIFIED" in nullband("policy", "first", "--out", project.root, study=project).out


@pytest.mark.parametrize(("failing", "first"), [([], 0.02), ([True], 0.98)])
def test_triage_puts_first_what_most_likely_fails(project, failing, first):
    project.fill(40, rounds={"first": {"purpose": "triage"}}, cleanup={"failing": failing}).run()
    case = design_of(project.round()).to_label()["case_id"][0]
    assert next(row["probability"] for row in project.rows if row["id"] == case) == first
