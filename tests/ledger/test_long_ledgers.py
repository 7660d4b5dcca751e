"""Blocks and checkpoints change how fast a ledger is read, and nothing that it says."""

import json
import shutil
from typing import get_args

import pytest
from polars.testing import assert_frame_equal

from nullband import NullbandError
from nullband.ledger import Ledger, log, records
from nullband.ledger import ledger as ledger_module
from nullband.ledger.state import AnswerColumn, CaseColumn
from nullband.web.labelling.round_queue import RoundQueue
from nullband.web.labelling.session import Move, Session
from tests.support.studies import Project, generated

VARYING = ("seal", "asked_seal", "time", "asked_time", "latest_time")


def filled(project):
    """A round with gates, groups, failures, a broken seal and cases still to label."""
    rows = [row | {"team": "ab"[i % 2]} for i, row in enumerate(generated(90))]
    rows[3]["probability"] = "high"
    for row in rows[70:]:
        row["label"] = ""
    project.fill(
        rows,
        corpus={"path": "cases.csv", "groups": ["team"]},
        gates=[{"kind": "pattern", "pattern": "odds [1-9]0"}],
        projection={"fields": ["text", "team"]},
        models={"m": {"kind": "recorded", "file": "cases.csv", "skip_invalid": True}},
    ).run()
    project.flip(project.ids("judgements")[0])
    project.agree()
    return project


def tables(project):
    state = Ledger(project.study, "first").read()
    cases = state.cases(*(name for name in get_args(CaseColumn) if name not in VARYING))
    return cases, state.answers("m", *get_args(AnswerColumn)), state.failures("m")


@pytest.fixture
def small_steps(monkeypatch):
    """Makes a round of ninety cases a long one."""

    def shrink():
        for module in (records, log):
            monkeypatch.setattr(module, "BLOCK_FROM", 7)
        monkeypatch.setattr("nullband.ledger.entry.BLOCK_ROWS", 20)
        monkeypatch.setattr(ledger_module, "EVERY_BYTES", 1000)

    return shrink


@pytest.mark.slow
def test_a_ledger_in_blocks_says_what_one_in_lines_says(project, tmp_path, small_steps):
    plain = tables(filled(project))
    assert plain[0]["broken"].sum() == 1 and plain[0]["gated"].any()
    small_steps()
    long = filled(Project(tmp_path / "long"))
    lines = map(json.loads, long.study.ledger_path("first").read_bytes().splitlines())
    assert {line["kind"] for line in lines if "block" in line} == {
        "case",
        "seal",
        "answer",
        "score",
    }
    assert (long.root / ".nullband/checkpoints/first").exists()
    for _ in ("from the checkpoint", "from the ledger alone"):
        for one, other in zip(plain, tables(long), strict=True):
            assert_frame_equal(one, other)
        shutil.rmtree(long.root / ".nullband/checkpoints")


@pytest.mark.slow
def test_a_label_is_found_after_the_checkpoint(project, small_steps):
    small_steps()
    session = Session(RoundQueue(filled(project).round()))
    before = tables(project)[0]["sealed"].sum()
    session.label(Move(handle=session.show(Move())["case"]["handle"], label="yes"))
    assert tables(project)[0]["sealed"].sum() == before + 1
    assert project.round().state.cases("sealed")["sealed"].sum() == before + 1


@pytest.mark.slow
def test_a_checkpoint_hides_no_damage_and_a_damaged_one_is_passed_over(project, small_steps):
    small_steps()
    expected, path = tables(filled(project))[0], project.study.ledger_path("first")
    whole = path.read_bytes()
    path.write_bytes(whole.replace(b'"true"', b'"TRUE"', 1))
    with pytest.raises(NullbandError, match="damaged or was edited"):
        tables(project)
    path.write_bytes(whole)
    (project.root / ".nullband/checkpoints/first").write_bytes(b"PK half of it")
    assert_frame_equal(tables(project)[0], expected)
