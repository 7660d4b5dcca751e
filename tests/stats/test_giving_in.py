"""The guard on appeals, and the slip rate."""

import numpy as np
import pytest
from scipy.stats import binomtest

from nullband.stats.cutoffs.appeals import NO_LOOK, marked, needs_look
from nullband.stats.cutoffs.giving_in import Repeats, more_decoys
from nullband.stats.slips import slip_rate


def marks(**counts):
    """`DAA=3` is three cases whose looks differ, agree and agree."""
    rows = [[{"A": 1, "D": 0, "_": NO_LOOK}[c] for c in name.ljust(3, "_")] for name in counts]
    return np.repeat(rows, list(counts.values()), axis=0)


def repeated(labels, answers, rng):
    """Only the looks that a round with appeals takes."""
    every, decoys = marked(labels, answers), rng.random(len(labels)) < 0.05
    seen = np.where([True, False, False], every, NO_LOOK)
    for look in (1, 2):
        due = needs_look(seen, decoys)
        seen[due, look] = every[due, look]
    while len(more := more_decoys(seen, 0, range(len(seen)))):
        seen[more, 1] = every[more, 1]
    return np.where(seen == NO_LOOK, NO_LOOK, labels), seen


@pytest.mark.parametrize(
    ("counts", "doubt", "wants_more"),
    [
        ({"A": 300, "AA": 15, "DD": 25, "DAA": 3}, None, False),
        ({"A": 300, "AA": 15, "DD": 20, "DAA": 16}, "too_few_decoys", True),
        ({"A": 300, "AA": 15, "AD": 1, "DD": 20, "DAA": 16}, None, True),
        ({"A": 300, "AA": 15, "AD": 2, "DD": 20, "DAA": 16}, None, False),
        ({"A": 300, "AA": 15, "AD": 1, "DD": 10, "DAA": 26, "DAD": 1}, "too_few_decoys", True),
        ({"A": 110, "AA": 8, "AD": 2, "DD": 5, "DAA": 20}, "gave_in", False),
        ({"A": 250, "AA": 65, "DAA": 35}, "gave_in", False),
        ({"A": 300, "AA": 10, "AD": 6, "DD": 20, "DAA": 12}, "changed_labels", False),
        ({"A": 300, "AA": 15, "DD": 10, "DAA": 12, "DAD": 10}, None, False),
        ({"A": 220, "AA": 9, "AD": 2, "DD": 15, "DAA": 7}, None, True),
        ({"A": 300, "AA": 15, "DAA": 4}, None, False),
        ({"A": 300, "AA": 12, "AD": 3, "DD": 15, "DAA": 60}, "gave_in", False),
        ({"A": 300, "AA": 12, "AD": 3, "DD": 15, "DAA": 48, "DAD": 12}, "too_few_decoys", True),
        ({"A": 270, "AA": 36, "AD": 9, "DD": 15, "DAA": 48, "DAD": 12}, None, False),
        ({"A": 5}, None, False),
        ({"DAA": 20}, "gave_in", False),
    ],
)
def test_appeals_that_gain_much_need_decoys_that_turned(counts, doubt, wants_more):
    own = marks(**counts)
    assert Repeats.of(own).doubt == doubt
    assert bool(len(more_decoys(own, 0, range(len(own))))) == wants_more


def test_the_test_is_the_binomial_one_on_the_pairs_that_turned():
    for decoys in range(10, 150, 7):
        found = Repeats.of(marks(A=300 - decoys, AA=decoys - 1, AD=1, DAA=27, DAD=3)).doubt
        chance = binomtest(1, 31, decoys / (decoys + 300), alternative="less").pvalue
        assert (found == "gave_in") == (chance <= 0.01)


def test_decoys_vouch_for_as_many_appeals_as_the_exact_lower_bound_on_their_rate():
    for turned in range(1, 6):
        low = binomtest(turned, 40, alternative="greater").proportion_ci(0.7).low
        for won in range(10, 45):
            found = Repeats(300, 40, turned, differed=49, appeals=49, won=won, gain=won).doubt
            if found not in ("gave_in", "changed_labels"):
                unvouched = won - turned - 260 * low
                assert (found == "too_few_decoys") == (unvouched > 1.6 * (49 + turned) ** 0.5)


def test_another_persons_looks_need_no_proof_but_are_still_tested():
    few, many = marks(A=300, AA=15, DAA=16), marks(A=250, AA=65, DAA=35)
    trusted = Repeats.of(few, np.ones(len(few), dtype=bool))
    assert (trusted.doubt, trusted.decoys_wanted) == (None, 0)
    assert Repeats.of(many, np.ones(len(many), dtype=bool)).doubt == "gave_in"


@pytest.mark.slow
@pytest.mark.parametrize(("options", "slips"), [(2, 0.02), (2, 0.05), (2, 0.15), (4, 0.05)])
def test_honest_looks_are_seldom_doubted_and_their_slip_rate_is_covered(options, slips):
    rng, doubted, found = np.random.default_rng(0), 0, []
    truth = (1 - (1 - slips) ** 2 - slips**2 / (options - 1)) / 2
    for _ in range(200):
        answers = (rng.random(350) < 0.1) * 1
        labels = (rng.random((350, 3)) < slips) * rng.integers(1, options, (350, 3))
        labels, seen = repeated(labels, answers, rng)
        doubted += bool(Repeats.of(seen).doubt)
        found.append(slip_rate(labels, seen))
    assert doubted <= 8
    assert np.mean([own.low <= truth <= own.high for own in found]) >= 0.92
    assert np.mean([own.value for own in found]) == pytest.approx(truth, rel=0.07)


def test_the_rate_is_the_share_of_looks_that_differ_from_the_majority():
    looks = np.array([[1, 1, 0], [1, 0, 1], [0, 1, 1], *[[1, 1, 1]] * 17])
    against = (looks != (looks.sum(axis=1, keepdims=True) > 1)).mean()
    assert slip_rate(looks).value == pytest.approx(against)
    assert slip_rate(np.array([[1, NO_LOOK]])).value is None
