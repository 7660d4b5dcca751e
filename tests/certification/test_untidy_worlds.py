"""The short form of `python -m benchmarks.untidy`, and checks of the benchmark itself."""

import json

import numpy as np
import pytest
from scipy.stats import binom

from benchmarks.untidy import features
from benchmarks.untidy.entries import ENTRIES, by_assess, fits
from benchmarks.untidy.scoring import score
from benchmarks.untidy.studies import Tally, play, tally
from benchmarks.untidy.worlds import KINDS, World
from nullband import Policy

SHORT_FORM = {"assess": 3, "check": 1, "init": 2, "guided": 1, "confirm": 1}
FOR_A_JUDGE = {"assess": 4, "guided": 1}


def within_noise(counted):
    """So many false certificates come at least once in a hundred at a true rate of 5%."""
    return binom.sf(counted.false - 1, counted.studies, 0.05) > 0.01


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_few_certificates_are_false_in_each_kind_of_world(kind):
    worlds = [World(KINDS[kind], sloped) for sloped in (False, True)]
    form = FOR_A_JUDGE if worlds[0].says else SHORT_FORM
    each = [tally(w, e, n, kind) for w in worlds for e, n in form.items() if fits(e, w)]
    assert within_noise(sum(each, Tally()))


@pytest.mark.slow
@pytest.mark.parametrize("entry", ENTRIES)
def test_each_entry_point_certifies_a_good_model(entry):
    """A product that certifies nothing is never false."""
    counted = tally(World((), sloped=True), entry, 3)
    assert (counted.certified >= 2, counted.false) == (True, 0)


@pytest.mark.slow
def test_a_round_in_a_mixed_world_gives_a_policy_that_holds():
    found = play(World(KINDS["recall, gate, skips"], sloped=True), "random", "x")
    assert found.automated > 0.1
    assert not found.false


@pytest.mark.parametrize("kind", ["heavy customers", "families", "options", "everything"])
def test_a_flat_world_is_just_under_the_target_on_each_answer(kind):
    cases = World(KINDS[kind]).traffic
    for answer in np.unique(cases.answer):
        own = (cases.answer == answer) & ~cases.gated & ~cases.unanswerable
        assert 0.1 < np.average(cases.error[own], weights=cases.weight[own]) < 0.104


def test_the_score_is_what_counting_labelled_rows_gives(project):
    world, rng = World((features.rare(1), features.WEIGHTS), True), np.random.default_rng(0)
    content = json.loads(by_assess(World((), True), project, rng).read_text())
    content["accept"]["cutoff"], content["reject"]["cutoff"] = 0.9, 0.3
    policy = Policy.load(project.write("wide.json", json.dumps(content)))
    rows = world.rows(world.corpus(40_000, rng), rng)
    decisions = np.array(policy.decide([row["probability"] for row in rows]))
    true, weights = (np.array([row[key] for row in rows]) for key in ("label", "weight"))
    true = true == "yes"
    counted = {
        "yes": np.average(true, weights=weights * (decisions == "accept")),
        "no": np.average(~true, weights=weights * (decisions == "reject")),
        "recall of yes": np.average(decisions != "reject", weights=weights * true),
    }
    found = score(policy, world)
    assert found.kept == pytest.approx(counted, abs=0.015)
    assert found.false
