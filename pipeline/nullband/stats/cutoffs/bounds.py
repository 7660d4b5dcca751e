"""Lower bounds on the accuracy of a set of cases: exact where they are independent, else by
betting.

Each weight is scaled by the largest in the corpus, or for ready pairs in their file, so a few very
heavy cases make every bound weak.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy

from nullband.stats.cells import Bools, Floats, Ints
from nullband.stats.cutoffs.appeals import MOST_SCORE
from nullband.stats.cutoffs.points import EXACT_UP_TO, chance_of_so_few, points_of
from nullband.stats.intervals import lower_bound

BETS = np.array([0.1, 0.2, 0.4, 0.6, 0.8, 0.95])
"""The shares of the wealth that are staked, where the number of cases is not fixed beforehand."""


@dataclass(frozen=True)
class Votes:
    """Independent votes, each an error from 0 to 1, with a weight of at most 1.

    `counts` says how often each stands, so that plain cases need only two entries. The errors
    of `appealed` votes are scores, which go up to 2. If each is one whole case, they have `points`
    for the exact test.
    """

    errors: Floats
    weights: Floats
    counts: Floats
    appealed: bool = False
    points: int | None = None

    @classmethod
    def of_counts(cls, n: int, wrong: int) -> "Votes":
        return cls(np.array([0.0, 1.0]), np.ones(2), np.array([n - wrong, wrong], dtype=float))

    @classmethod
    def of_scores(cls, scores: Floats) -> "Votes":
        errors, counts = np.unique(scores, return_counts=True)
        total = math.ceil(points_of(errors) @ counts) if len(scores) <= EXACT_UP_TO else None
        return cls(errors, np.ones(len(errors)), counts.astype(float), appealed=True, points=total)

    @classmethod
    def of(cls, right: Bools | Floats, weights: Floats | None, clusters: Ints | None) -> "Votes":
        """A cluster has one vote: its mean error, with its mean weight. No weight is above 1.

        >>> Votes.of(np.array([True, False, True]), None, np.array([7, 7, 9])).errors
        array([0.5, 0. ])
        """
        weights = np.ones(len(right)) if weights is None else weights
        errors: np.ndarray = 1.0 - right
        if clusters is not None:
            _, codes, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
            totals = np.bincount(codes, weights)
            errors = np.bincount(codes, weights * errors) / np.maximum(totals, 1e-300)
            weights = totals / sizes
        return cls(errors, weights, np.ones(len(errors)))

    def shrunk_by(self, factor: float) -> "Votes":
        """As so many times fewer votes, with the same accuracy."""
        return replace(self, counts=self.counts / factor)

    def with_errors(self, errors: int) -> "Votes":
        """With so many more wrong votes of full weight."""
        if not errors:
            return self
        more = np.r_[self.errors, 1], np.r_[self.weights, 1], np.r_[self.counts, errors]
        return Votes(*more, self.appealed)

    @property
    def size(self) -> float:
        """How many votes of full weight they are worth."""
        return float(self.counts @ self.weights)

    @property
    def accuracy(self) -> float | None:
        if not self.size:
            return None
        return max(0.0, 1 - float((self.counts * self.weights) @ self.errors) / self.size)

    @property
    def plain(self) -> bool:
        whole = (self.errors == 0) | (self.errors == 1)
        return bool(whole.all() and (self.weights == 1).all()) and not self.appealed


def accuracy_bound(
    votes: Votes, target: float, level: float, *, one_look: bool, planned: float | None = None
) -> float | None:
    """A lower bound on the votes' accuracy that is too high with a chance of at most `level`.

    Plain votes at one look get the Clopper-Pearson bound. Otherwise it is the highest accuracy
    1 - e against which a bettor's wealth Π(1 + c·w·(e - x) / (1 - e)) reaches 1 / level, over the
    votes x with weights w. If the true error is e or more, that wealth is not expected to grow, so
    by Ville's inequality it ever gets there with a chance of at most `level`. One look stakes the
    one c that suits its size and `target`. Any number of looks averages the wealth over `BETS`,
    or stakes the c that suits a size that was `planned` beforehand.
    Source: Waudby-Smith and Ramdas (2024), Estimating means of bounded random variables by betting.

    >>> votes = Votes.of_counts(100, 2)
    >>> [round(accuracy_bound(votes, 0.9, 0.05, one_look=one), 3) for one in (True, False)]
    [0.938, 0.913]
    """
    if not (size := votes.size):
        return None
    if one_look and votes.plain:
        return lower_bound(float(votes.counts @ (1 - votes.errors)), size, level)
    refuted = _test(votes, target, level, one_look, planned)
    low, high = (target, 1.0) if refuted(target) else (0.0, target)
    for _ in range(20):
        low, high = (middle, high) if refuted(middle := (low + high) / 2) else (low, middle)
    return low


def reaches(
    votes: Votes, target: float, level: float, *, one_look: bool, planned: float | None = None
) -> bool:
    """Whether `accuracy_bound` reaches the target, without working out by how much."""
    if not votes.size or (one_look and votes.plain):
        return (accuracy_bound(votes, target, level, one_look=one_look) or 0) >= target
    return _test(votes, target, level, one_look, planned)(target)


def upper_bound(votes: Votes, level: float = 0.05) -> float:
    """The Clopper-Pearson upper limit of the accuracy. With weights or clusters it is a rough
    one."""
    n = math.ceil(votes.size)
    return 1 - (lower_bound(math.floor(n * (1 - (votes.accuracy or 0)) + 1e-9), n, level) or 0)


def fewest_cases(target: float, level: float) -> int:
    """The fewest cases that can certify a target: all of them right, and target^n ≤ level.

    >>> fewest_cases(0.9, 0.05)
    29
    """
    return math.ceil(math.log(level) / math.log(target))


def passing_sizes(target: float, levels: float | Floats, most: int) -> Ints:
    """For 0, 1, 2, ... errors, the fewest cases among which they certify, up to `most` cases.

    k errors among n cases certify if P(Binomial(n, 1 - target) ≤ k) ≤ level. `levels` may give one
    level for each n from 1 on, and must then not fall.

    >>> passing_sizes(0.9, 0.05, 80)
    array([29, 46, 61, 76])
    """
    errors, each = np.arange(int((1 - target) * most) + 1), np.broadcast_to(levels, most)
    low, high = errors.copy(), np.full(len(errors), most + 1)
    while (open_ := high - low > 1).any():  # Bisection, for every number of errors at once.
        middle = ((low + high) // 2).clip(1, most)
        chance = scipy.special.bdtr(np.minimum(errors, middle), middle, 1 - target)
        passes = chance <= each[middle - 1]
        low, high = np.where(open_ & ~passes, middle, low), np.where(open_ & passes, middle, high)
    return high[high <= most]


def _test(
    votes: Votes, target: float, level: float, one_look: bool, planned: float | None
) -> Callable[[float], bool]:
    """From an accuracy, whether the votes show that theirs is higher."""
    if one_look and (points := votes.points) is not None:
        return lambda accuracy: chance_of_so_few(points, int(votes.size), accuracy) <= level
    bets = _bets(votes.size if one_look else planned, target, level)
    return partial(_refutes, votes, bets, level)


def _refutes(votes: Votes, bets: Floats, level: float, accuracy: float) -> bool:
    if votes.appealed:  # The highest score must not cost more than the whole wealth.
        bets = np.minimum(bets, BETS[-1] * accuracy / (MOST_SCORE - 1 + accuracy))
    gains = np.outer(bets, votes.weights * (1 - accuracy - votes.errors) / accuracy)
    wealth = np.logaddexp.reduce(np.log1p(gains) @ votes.counts) - math.log(len(bets))
    return bool(wealth >= -math.log(level))


def _bets(size: float | None, target: float, level: float) -> Floats:
    """A known size stakes 1 - q / e, which grows fastest at the highest error q that it can show.

    That q solves size·KL(q ‖ e) = ln(1 / level), with e = 1 - target.
    """
    if size is None:
        return BETS
    shown = np.linspace(0, error := 1 - target, 200, endpoint=False)
    gap = scipy.special.rel_entr
    evidence = size * (gap(shown, error) + gap(1 - shown, target))
    return np.array([min(1 - shown[evidence >= -math.log(level)].max(initial=0) / error, 0.95)])
