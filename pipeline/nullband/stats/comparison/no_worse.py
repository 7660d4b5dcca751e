"""Whether one model agrees with the labels at least as often as another, give or take a margin.

The input is each case's gain: 1 if only the candidate is right, -1 if only the baseline is, else 0.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from nullband.stats.cells import Floats
from nullband.stats.cutoffs.bounds import Votes, accuracy_bound, reaches
from nullband.stats.design import Design
from nullband.stats.intervals import Z95, Estimate, mean_of

SwitchStanding = Literal["no_worse", "worse", "not_shown"]

_TAIL = 0.025
"""Each end of a 95% interval. At 0.05, Tango's test errs up to 7% of the time on few cases."""
_LATER_TAIL = 0.015
"""Each end at any number of looks. The one look before them errs up to 3.5% of the time."""
_STAKES = (1, 1 / 16)
"""Large bets suit models that seldom differ. Without small ones, a narrow gap would never show."""
_GROWTH = 1.05 ** np.arange(1, 143)
"""The multiples of today's labels that a forecast tries, up to about 1,000."""


@dataclass(frozen=True)
class Gains:
    """`reach` is the weight of the heaviest of these cases, over the heaviest in the corpus."""

    values: Floats
    design: Design | None = None
    reach: float = 1


def tango(wins: float, losses: float, n: float) -> Estimate:
    """(wins - losses) / n with Tango's score interval, which holds when few pairs differ.

    It has every d at which |wins - losses - n·d| ≤ 1.96·sqrt(n·(2q + d·(1 - d))), where q is the
    likeliest chance of a loss given d (Tango, 1998).

    >>> round(tango(0, 0, 100).low, 4)
    -0.037
    """
    if not n:
        return Estimate()
    return Estimate((wins - losses) / n, _lowest(wins, losses, n), -_lowest(losses, wins, n))


def _lowest(wins: float, losses: float, n: float) -> float:
    low, high = -1.0, (wins - losses) / n
    for _ in range(50):
        d = (low + high) / 2
        b = (2 * n - wins + losses) * d - wins - losses
        q = (math.sqrt(max(b * b + 8 * n * losses * d * (1 - d), 0)) - b) / (4 * n)
        refuted = wins - losses - n * d > Z95 * math.sqrt(max(n * (2 * q + d * (1 - d)), 0))
        low, high = (d, high) if refuted else (low, d)
    return low


def mean_gain(gains: Gains, *, one_look: bool = True) -> Estimate:
    """The difference in agreement, with its interval.

    Plain cases at one look get Tango's. Any others get betting bounds, which hold at any number of
    looks and however few pairs differ: with a vote for each case, and with one for each cluster.
    With clusters or weights, the interval also spans that of the mean over cases.

    >>> [round(mean_gain(Gains(np.zeros(200)), one_look=one).low, 3) for one in (True, False)]
    [-0.019, -0.032]
    """
    values, design = gains.values, gains.design
    if not len(values) or (one_look and design is None and gains.reach == 1):
        return tango(int((values > 0).sum()), int((values < 0).sum()), len(values))
    mean = mean_of(values, design)
    low, high = _betting_limit(gains, 1, one_look), -_betting_limit(gains, -1, one_look)
    if design:
        low, high = min(low, mean.low or 0), max(high, mean.high or 0)
    return Estimate(mean.value, max(low, -1), min(high, 1))


def _votes(gains: Gains, sign: float) -> list[Votes]:
    """By case, and then by cluster. A gain of -1 is a whole error, and no gain is half of one."""
    errors, design = (1 - sign * gains.values) / 2, gains.design
    ways = [(errors, design.weights if design else np.ones(len(errors)))]
    if design and design.size < len(errors):
        sizes = np.bincount(design.clusters)
        ways.append((design.totals(errors) / design.shares, design.shares / sizes))
    found = []
    for own, weights in ways:
        distinct, counts = np.unique(own + 1j * weights / weights.max(), return_counts=True)
        found.append(Votes(distinct.real, distinct.imag * gains.reach, counts.astype(float)))
    return found


def _bets(votes: Votes, one_look: bool) -> list[tuple[Votes, float]]:
    """The votes at each stake, with that stake's share of the level."""
    stakes, level = (_STAKES[:1], _TAIL) if one_look else (_STAKES, _LATER_TAIL)
    return [(replace(votes, weights=votes.weights * s), level / len(stakes)) for s in stakes]


def _betting_limit(gains: Gains, sign: float, one_look: bool) -> float:
    """Every way to count must show it, at one of the stakes."""
    limits = []
    for votes in _votes(gains, sign):
        bets = _bets(votes, one_look)
        bounds = (accuracy_bound(own, 0.5, level, one_look=False) or 0 for own, level in bets)
        limits.append(2 * max(bounds) - 1)
    return min(limits)


def standing(difference: Estimate, margin: float) -> SwitchStanding:
    """An interval that reaches both sides of -margin shows nothing.

    >>> standing(tango(0, 0, 100), 0.02), standing(tango(0, 0, 200), 0.02)
    ('not_shown', 'no_worse')
    """
    side = difference.side_of(-margin)
    return "no_worse" if side > 0 else "worse" if side < 0 else "not_shown"


def fewest_pairs(margin: float) -> int:
    """The cases on which two models that answer alike are no worse, at one look.

    >>> fewest_pairs(0.02)
    189
    """
    return math.ceil(Z95**2 * (1 - margin) / margin)


def growth_to_settle(gains: Gains, margin: float) -> float | None:
    """How many times the cases would give a standing, if the new ones went like these.

    That would be a further look. None if a thousand times would not.
    """
    mean = mean_of(gains.values, gains.design)
    if mean.value is None:
        return None
    gap = mean.value + margin
    sign, width = math.copysign(1, gap), (mean.high or 0) - mean.value
    ways, mark = _votes(gains, sign), (1 - sign * margin) / 2

    def passes(votes: Votes, times: float) -> bool:
        bets = _bets(replace(votes, counts=votes.counts * times), one_look=False)
        return any(reaches(own, mark, level, one_look=False) for own, level in bets)

    def settles(times: float) -> bool:
        return width < abs(gap) * math.sqrt(times) and all(passes(own, times) for own in ways)

    first = bisect_left(_GROWTH.tolist(), True, key=settles)
    return float(_GROWTH[first]) if first < len(_GROWTH) else None
