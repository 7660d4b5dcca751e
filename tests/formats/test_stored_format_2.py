"""What release 5e3b897 stored opens whole and goes on. The files in 2/ are never written again.

They are generated. `expected.json` holds what that release made of them.
"""

import json
import shutil
from pathlib import Path

import pytest

from nullband import Policy
from nullband.deployment.deployment import Deployment
from nullband.deployment.status import standing
from nullband.store import deployments
from nullband.store.schema import schemas
from nullband.web.labelling.round_queue import RoundQueue
from nullband.web.labelling.session import Move, Session
from tests.support.studies import read_csv

STORED = Path(__file__).with_name("2")
EXPECTED = json.loads((STORED / "expected.json").read_text())
REMOVED = {
    "guided_rungs",
    "measurements.looks",
    "measurements.next_look",
    "verdicts.walk_share",
    "cutoffs.cutoff_target",
}


@pytest.fixture
def stored(project):
    shutil.copytree(STORED, project.root, dirs_exist_ok=True, ignore=lambda *_: ["__pycache__"])
    return project


def assert_rows(rows, expected):
    assert len(rows) == len(expected)
    for row, wanted in zip(rows, expected, strict=True):
        assert {key: row[key] for key in wanted} == pytest.approx(wanted)


def label_on_page(project, name, **options):
    """Labels all that the page offers, and gives their number."""
    truth = {row["text"]: row["label"] for row in read_csv(project.root / "cases.csv")}
    session, done = Session(RoundQueue(project.round(name), **options)), 0
    card = session.show(Move("bo"))
    while case := card["case"]:
        card = session.label(Move("bo", handle=case["handle"], label=truth[case["text"]]))
        done += 1
    return done


def add_to_inbox(project, odds):
    new = {"id": "late", "text": f"Note late has odds {odds}."}
    project.save("inbox.csv", [*read_csv(project.root / "inbox.csv"), new])


@pytest.mark.parametrize("name", EXPECTED["rounds"])
def test_a_round_keeps_its_draw_labels_figures_and_cutoffs(stored, name):
    expected, ledger = EXPECTED["rounds"][name], f"ledger/{name}.jsonl"
    assert stored.run(name).problems == []
    before, after = ((root / ledger).read_bytes() for root in (STORED, stored.root))
    assert after.startswith(before)
    added = [json.loads(line)["kind"] for line in after[len(before) :].splitlines()]
    # The new format's line, and the score of its one skipped case.
    assert added == (["ledger", "score"] if name == "random" else [])
    assert stored.ids("cases", name) == expected["drawn"].split()
    labels = [f"{row['case_id']}={row['label']}" for row in stored.table("labels", name)]
    assert labels == expected["labels"].split()
    assert_rows(stored.table("verdicts", name), expected["verdicts"])
    certified = [row for row in stored.table("cutoffs", name) if row["certified"]]
    assert_rows(certified, expected["cutoffs"])


@pytest.mark.parametrize(("name", "file"), [("random", "policy.json"), ("guided", "guided.json")])
def test_a_policy_decides_as_it_did_and_so_does_one_written_again(stored, nullband, name, file):
    stored.run(name)
    nullband("policy", name, "--out", stored.root / "again.json", study=stored)
    for path in (file, "again.json"):
        policy = Policy.load(stored.root / path)
        assert policy.decide(EXPECTED["scores"]) == EXPECTED["policies"][file]
        assert policy.judge("Note new has odds 99.").decision == "accept"


def test_a_stored_policy_keeps_its_gate(stored):
    policy = Policy.load(stored.root / "policy.json")
    assert policy.prepare("Note new is empty.") is False
    assert policy.judge("Note new is empty.").decision == "reject"


@pytest.mark.slow
def test_an_unfinished_guided_round_goes_on_to_a_certificate(stored, nullband):
    before = (STORED / "ledger/unfinished.jsonl").read_bytes()
    assert label_on_page(stored, "unfinished") > 0
    assert stored.run("unfinished").problems == []
    assert (stored.root / "ledger/unfinished.jsonl").read_bytes().startswith(before)
    assert stored.verdict("unfinished")["clearance"] == "certified"
    assert nullband("verify", study=stored).out.count("intact") == len(EXPECTED["rounds"]) + 1


@pytest.mark.slow
def test_the_study_takes_a_new_round_of_fresh_cases(stored):
    with (stored.root / "study.toml").open("a") as file:
        file.write('\n[rounds.new]\nsample = 30\nlabels = "cases.csv"\n')
    assert stored.run("new").problems == []
    assert stored.verdict("new")["n"] == 30
    earlier = {case for own in EXPECTED["rounds"].values() for case in own["drawn"].split()}
    assert not earlier & set(stored.ids("cases", "new"))


def test_a_journal_gives_its_decisions_again_and_only_a_new_case_is_asked(stored, nullband):
    policy, inbox, out = (stored.root / n for n in ("policy.json", "inbox.csv", "decisions.csv"))
    out.unlink()
    add_to_inbox(stored, 99)
    result = nullband("decide", policy, inbox, "--out", out, "--yes")
    assert "up to 1 payload" in result.err
    *old, new = read_csv(out)
    assert_rows(old, read_csv(STORED / "decisions.csv"))
    assert (new["case_id"], new["decision"]) == ("late", "accept")


def logged(project):
    [deployed] = Deployment(project.study, "live").questions
    with deployed.log(create=False) as log:
        rows = log.rows("SELECT case_id, decision, audit, label FROM latest ORDER BY row")
        return [" ".join(map(str, row)) for row in rows]


def stands(project):
    return standing(Deployment(project.study, "live").questions[0])


def test_a_deployment_keeps_its_decisions_labels_and_halt(stored):
    assert logged(stored) == EXPECTED["log"]
    found = stands(stored)
    expected = EXPECTED["deployment"] | {"to_label": 8, "skipped": 1}  # A skipped case still waits.
    assert {key: getattr(found, key) for key in expected} == expected


@pytest.mark.slow
def test_a_halted_deployment_is_cleared_and_decides_again(stored, nullband):
    nullband("clear", "live", "--reason", "The labels were wrong on purpose.", study=stored)
    add_to_inbox(stored, 99)
    nullband("run", "live", "--yes", study=stored)
    *old, new = logged(stored)
    assert old == EXPECTED["log"]
    assert new.startswith("late accept")
    assert stands(stored).state == "running"


def test_every_sql_column_is_still_there_but_those_that_the_changelog_names():
    tables, gone = dict(schemas()) | deployments.SCHEMAS, set()
    for table, *columns in map(str.split, (STORED / "sql_columns.txt").read_text().splitlines()):
        if table in tables:
            kept = {column.name for column in tables[table].columns if column.in_sql}
            gone |= {f"{table}.{name}" for name in set(columns) - kept}
        else:
            gone.add(table)
    assert gone <= REMOVED
