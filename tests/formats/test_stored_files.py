"""What a release stored opens in every later one. The files in 1/ are never written again."""

import json
import shutil
from pathlib import Path

import pytest

from nullband import NullbandError, Policy
from nullband.ledger import Ledger
from nullband.rounds.asking.approval import approve
from tests.support.studies import read_csv

STORED = Path(__file__).with_name("1")


@pytest.mark.slow
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_format_1_opens_whole_after_a_move_and_with_any_line_ends(project, line_end):
    shutil.copytree(STORED, project.root, dirs_exist_ok=True, ignore=lambda *_: ["__pycache__"])
    for path in filter(Path.is_file, project.root.rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", line_end))
    before = (project.root / "ledger/first.jsonl").read_bytes()
    approve(project.round(), "own")  # That release's approvals lapse.
    assert project.run().problems == []
    after = (project.root / "ledger/first.jsonl").read_bytes()
    assert after.startswith(before)
    added = [json.loads(line) for line in after[len(before) :].splitlines()]
    kinds = ["ledger", "approval", "try", "try", "score", "score"]
    assert [record["kind"] for record in added] == kinds
    assert {record["case"] for record in added[4:]} == {"c103"}  # It was skipped.
    assert [(v["model"], v["n"], v["lost"], v["ece"]) for v in project.table("verdicts")] == [
        ("own", 61, 3, pytest.approx(0.089508197)),
        ("local", 62, 2, pytest.approx(0.100550638)),
    ]
    assert project.ids("broken_seals") == ["c98"]
    assert len(project.round("later").state.facts.confirmations) == 1
    policy = Policy.load(project.root / "policy.json")
    assert policy.decide([0.8, 0.5, 0.2]) == ["accept", "review", "reject"]
    assert (policy.prepare("odds 4"), policy.prepare("none")) == ({"text": "odds 4"}, False)


def test_a_format_1_study_takes_new_labels_answers_and_a_round(project, nullband):
    shutil.copytree(STORED, project.root, dirs_exist_ok=True, ignore=lambda *_: ["__pycache__"])
    path = project.root / "ledger/later.jsonl"
    before, state = path.read_bytes(), project.round("later").state
    seals, answers = state.mark.seals, state.answers("own").height

    def grow(ids):
        cases, labels = (read_csv(project.root / name) for name in ("cases.csv", "labels.csv"))
        new = [cases[0] | {"id": case, "text": f"Note {case} has odds 90."} for case in ids]
        project.save("cases.csv", cases + new)
        project.save("labels.csv", labels + [labels[0] | {"id": case} for case in ids])

    grow(["new1", "new2"])
    assert "not approved" in project.run("later").messages[0]  # That release's approvals lapse.
    approve(project.round("later"), "own")
    assert project.run("later").problems == []
    state = Ledger(project.study, "later").read()
    assert (state.mark.seals, state.answers("own").height) == (seals + 2, answers + 2)
    assert path.read_bytes().startswith(before)
    added = [json.loads(line) for line in path.read_bytes()[len(before) :].splitlines()]
    assert [(n, r["format"]) for n, r in enumerate(added) if r["kind"] == "ledger"] == [(0, 3)]

    grow(["new3", "new4", "new5"])
    with (project.root / "study.toml").open("a") as file:
        file.write('\n[rounds.third]\nlabels = "labels.csv"\nmodels = ["own"]\n')
    nullband("run", "third", "--yes", study=project)
    assert set(project.round("third").state.answers("own")["case_id"]) == {"new3", "new4", "new5"}
    assert nullband("verify", study=project).out.count("intact") == 3


def test_a_newer_format_is_refused_in_the_middle_of_a_ledger_too(project):
    stored = (STORED / "ledger/first.jsonl").read_text()
    project.set().write("ledger/first.jsonl", stored + '{"kind":"ledger","format":4}\n')
    with pytest.raises(NullbandError, match=r"has format 4.*Upgrade nullband"):
        Ledger(project.study, "first").read()


def test_a_ledger_from_a_newer_format_is_refused(project):
    project.set().write("ledger/first.jsonl", '{"kind":"ledger","format":4}\n')
    with pytest.raises(NullbandError, match=r"has format 4.*Upgrade nullband"):
        Ledger(project.study, "first").read()
