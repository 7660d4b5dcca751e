"""The untidy worlds with appeals, on arrays. test_untidy_worlds.py plays whole studies in them."""

import numpy as np
import pytest

from benchmarks.untidy import labellers
from benchmarks.untidy.appeals import rates
from benchmarks.untidy.features import JUST_UNDER
from benchmarks.untidy.worlds import KINDS, World


@pytest.mark.parametrize("kind", ["5% slips", "all ambiguous", "shared errors"])
def test_honest_looks_are_alike_and_their_majority_is_the_truth(kind):
    cases = World(KINDS[f"appeals: {kind}"]).corpus(50_000, np.random.default_rng(0))
    differs = cases.wrong[:, None] ^ cases.turned
    assert ((differs.sum(axis=1) > 1) == cases.wrong).all()
    assert np.ptp(differs.mean(axis=0)) < 0.008


def test_where_all_is_ambiguous_the_looks_are_independent():
    cases = World((labellers.AMBIGUOUS,)).corpus(50_000, np.random.default_rng(0))
    differs = cases.wrong[:, None] ^ cases.turned
    d = differs.mean()
    assert 3 * d**2 - 2 * d**3 == pytest.approx(JUST_UNDER, abs=0.004)
    assert abs(np.corrcoef(differs.T)[0, 1]) < 0.02


@pytest.mark.slow
@pytest.mark.parametrize("guided", [False, True])
@pytest.mark.parametrize("kind", ["copies on 100%", "flips on 100%"])
def test_giving_in_would_certify_and_the_guard_stops_it(kind, guided):
    found = rates(World(KINDS[f"appeals: {kind}"]), guided=guided, studies=8)
    assert found.false == 0
    assert found.false_unguarded > 0.5


@pytest.mark.slow
@pytest.mark.parametrize("guided", [False, True])
def test_the_guard_lets_a_good_model_through_honest_slips(guided):
    found = rates(World(KINDS["appeals: 5% slips"], sloped=True), guided=guided, studies=15)
    assert found.certified >= 0.7
    assert found.barred < 0.1


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["5% slips, copies on 60%", "ambiguous, third copies"])
def test_honest_slips_do_not_vouch_for_a_labeller_who_also_gives_in(kind):
    found = rates(World(KINDS[f"appeals: {kind}"]), guided=True, studies=60)
    assert found.false <= 0.05
    assert found.false_unguarded >= 0.1
