"""The true rate's interval: against oracles, and its coverage on generated cases."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

from benchmarks.rate import WORLDS, RateWorld, measure, ours, population
from nullband.core.analysis import Analysis
from nullband.stats.answers import from_truth
from nullband.stats.cutoffs.guided import GuidedWalk
from nullband.stats.rate import NONE, rate_of
from nullband.stats.sample import Sample


def test_without_a_judge_it_is_wilsons_interval():
    found = rate_of(population(np.zeros(500), np.arange(80) < 20).without_judge, [1]).estimate
    assert (found.low, found.high) == approx(stats.binomtest(20, 80).proportion_ci(0.95, "wilson"))


def test_the_ends_are_where_the_score_test_rejects():
    """The oracle maximises the likelihood directly. A million cases make the sizes exact."""
    said = np.r_[np.ones(40), np.zeros(60), np.arange(999_900) % 5 < 2]
    labels = np.r_[np.arange(40) < 30, np.arange(60) < 6]
    found = rate_of(population(said, labels), [1]).estimate
    shares, k, n = np.array([0.4, 0.6]), np.array([30, 6]), np.array([40, 60])
    for end in (found.low, found.high):

        def split(first, end=end):
            return np.array([first, (end - 0.4 * first) / 0.6])

        best = optimize.minimize_scalar(
            lambda first: -stats.binom.logpmf(k, n, split(first)).sum(),
            bounds=(0.3, min(0.99, end / 0.4)),
        )
        q = split(best.x)
        z = abs(0.36 - end) / np.sqrt(shares**2 @ (q * (1 - q) / n))
        assert z == approx(stats.t.ppf(0.975, 98), abs=0.002)


def test_a_stratum_with_no_labels_could_be_anything():
    cases = population(np.arange(1000) >= 800, np.zeros(100, dtype=bool))
    found = rate_of(cases, [1]).estimate
    assert found.low == 0 and 0.2 < found.high < 0.25


def test_a_lost_case_could_be_anything():
    cases = population(np.zeros(1000), np.arange(100) < 50)
    found = rate_of(replace(cases, labels=np.where(np.arange(1000) < 20, NONE, cases.labels)), [1])
    ends = (stats.binomtest(k, 100).proportion_ci(0.95, "wilson") for k in (30, 50))
    assert (found.estimate.low, found.estimate.high) == approx((next(ends).low, next(ends).high))


def test_clusters_that_span_the_strata_count_once():
    rng, clusters, covered = np.random.default_rng(0), np.arange(2000) // 10, 0
    for _ in range(200):
        true = (rng.random(200) < 0.4)[clusters]
        cases = replace(population(rng.random(2000).round(), true[:300]), clusters=clusters)
        found = rate_of(cases, [1]).estimate
        covered += found.low <= 0.4 <= found.high
    assert covered / 200 >= 0.92


def test_a_judge_that_is_85_percent_right_narrows_the_interval():
    width, coverage, _ = measure(RateWorld(), ours, 300)
    assert width < 0.79 and coverage > 0.92


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["85% right", "50 labels", "A rare answer (3%)", "A useless judge"]
)
def test_it_covers_the_true_rate(name):
    width, coverage, _ = measure(WORLDS[name], ours, 2500)
    assert coverage >= 0.945
    assert width <= (0.78 if name == "85% right" else 1.02)


@pytest.mark.slow
def test_it_covers_the_rate_of_a_pool_that_the_real_walk_labelled():
    world, rng = RateWorld(rate=0.5, right=0.9, cases=2000), np.random.default_rng(0)
    covered, widths = 0, np.zeros(2)
    for _ in range(500):
        scores, true = world.generate(rng)
        walk = GuidedWalk(Sample(from_truth(scores, true)), Analysis(target=0.85), 200, 0.04)
        walk.run(lambda case, true=true: int(true[case]))
        picked = walk.labels != NONE
        cases = population(scores, true[: picked.argmin()])
        cases = replace(cases, labels=walk.labels, picked=picked)
        found, alone = (rate_of(own, [1]).estimate for own in (cases, cases.without_judge))
        covered += found.low <= world.rate <= found.high
        widths += found.high - found.low, alone.high - alone.low
    assert covered / 500 >= 0.945 and widths[0] < 0.8 * widths[1]
