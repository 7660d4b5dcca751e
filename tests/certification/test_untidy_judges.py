"""Generated judges without probabilities, through what a user calls."""

import json

import numpy as np
import pytest

from benchmarks.untidy import judges
from benchmarks.untidy.entries import ENTRIES, by_assess, run_guided, study, table, written
from benchmarks.untidy.scoring import score
from benchmarks.untidy.studies import play
from benchmarks.untidy.worlds import KINDS, World
from nullband import Policy


def test_only_the_trustworthy_option_of_a_hard_verdict_acts_alone():
    found = play(World(KINDS["judge: three options"], sloped=True), "assess", "x")
    assert (list(found.kept), found.false) == (["refund"], False)


@pytest.mark.parametrize("kind", ["judge: useless", "judge: high is its worst"])
def test_a_bad_judge_gets_no_certificate(kind):
    assert play(World(KINDS[kind], sloped=True), "assess", "x") is None


@pytest.mark.slow
@pytest.mark.parametrize("entry", ENTRIES)
def test_each_entry_point_certifies_a_judges_votes_and_leaves_its_ties(entry):
    found = play(World(KINDS["judge: votes"], sloped=True), entry, "x")
    assert (found.automated > 0.4, found.false) == (True, False)


def test_a_policy_that_takes_a_judges_least_sure_word_is_scored_as_false(project):
    world = World((judges.WORDS,), sloped=True)
    path = by_assess(world, project, np.random.default_rng(0))
    assert not score(Policy.load(path), world).false
    content = json.loads(path.read_text())
    content["accept"]["cutoff"] = 0.6
    assert score(Policy.load(project.write("wide.json", json.dumps(content))), world).false


@pytest.mark.slow
def test_a_guided_round_does_not_take_equal_verdicts_in_the_files_order(project):
    """The judge guesses, and the file has the cases that it got right first."""
    world = World((judges.USELESS,))
    rows = table(world, np.random.default_rng(0), 1000)
    rows.sort(key=lambda row: row["verdict"] != row["label"])
    rows = [row | {"id": f"c{place:04}"} for place, row in enumerate(rows)]
    study(world, project, rows, ["answer"], main={"draw": "guided", "sample": 200})
    run_guided(project, "main")
    assert written(project, "main") is None


@pytest.mark.slow
def test_plan_reads_a_judges_votes(nullband, project):
    rows = table(World((judges.VOTES,), sloped=True), np.random.default_rng(0))
    votes = [f"--answer=verdict_{k}" for k in range(1, 5)]
    columns = ["label", *(f"verdict_{k}" for k in range(1, 5))]
    file = project.save("votes.csv", [{name: row[name] for name in columns} for row in rows])
    found = nullband("plan", file, *votes, "--pool", 2000, "--json").json
    most = [own["expected_share"] for own in found["forecasts"] if own["labels"] == 1000]
    assert most == pytest.approx([2 / 3, 2 / 3], abs=0.1)
    assert "600 labelled cases" in found["assumptions"][0]
