"""The exact test of cases that were scored with appeals.

A case scores 1 with some chance and 2 with a chance that is no larger, since DAD is as likely as
DDA. So the worlds whose accuracy is the target run from "no 2s" to "as many 2s as 1s", and a test
must hold in the worst of them. A 2 counts as more than two errors. The worlds with many of them,
whose sums vary most, then have a higher mean, and a test of clear cases loses almost nothing.
"""

import numpy as np
import scipy

from nullband.stats.cells import Floats
from nullband.stats.cutoffs.appeals import LOST_SCORE, MOST_SCORE

ONE, TWO = 1, 3
"""The points for a score of 1 and of 2."""
EXACT_UP_TO = 2000
"""With more cases a bet is quicker, and is not charged more than 2 for a 2."""
_LOST = 1.25 * ONE
_WORLDS, BETWEEN_WORLDS = 7, 1.01
"""A chance is raised by this factor, for the worlds between those that are worked out."""


def points_of(scores: Floats) -> Floats:
    return np.select([scores == MOST_SCORE, scores == LOST_SCORE], [TWO, _LOST], scores * ONE)


def worlds_at(accuracy: float) -> tuple[Floats, Floats]:
    """The chances of a 1 and of a 2, in evenly spaced worlds that have this accuracy."""
    twos = np.linspace(0, (1 - accuracy) / 3, _WORLDS)
    return 1 - accuracy - 2 * twos, twos


def chance_of_so_few(points: int, n: int, accuracy: float) -> float:
    """The highest chance, in any world of that accuracy, that n cases hold at most these points.

    >>> round(chance_of_so_few(0, 30, 0.9), 3), round((1 - 0.2 / 3) ** 30, 3)
    (0.127, 0.126)
    """
    one, two = (chances[:, None] for chances in worlds_at(accuracy))
    twos = np.arange(min(points // TWO, n) + 1)
    ones = np.minimum((points - TWO * twos) // ONE, n - twos)
    of_twos = np.diff(scipy.special.bdtr(twos, n, two), prepend=0)
    of_ones = scipy.special.bdtr(ones, n - twos, np.minimum(one / (1 - two), 1))
    return BETWEEN_WORLDS * float((of_twos * of_ones).sum(axis=1).max())


def with_one_more(chances: Floats, worlds: tuple[Floats, Floats]) -> Floats:
    """The chance of each sum of points, in shape (worlds, sums), after one more case."""
    one, two = worlds[0][:, None], worlds[1][:, None]
    after = chances * (1 - one - two)
    after[:, ONE:] += chances[:, :-ONE] * one
    after[:, TWO:] += chances[:, :-TWO] * two
    return after


def no_points(sums: int) -> Floats:
    """Those chances before any case."""
    return np.tile((np.arange(sums) == 0) * 1.0, (_WORLDS, 1))
