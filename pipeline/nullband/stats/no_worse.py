"""Whether one model agrees with the labels at least as often as another, give or take a margin.

The input is each case's gain: 1 if only the candidate is right, -1 if only the baseline is, else 0.
"""

import math
from bisect import bisect_left
from dataclasses import replace
from typing import Literal

import numpy as np

from nullband.stats.bounds import Votes, accuracy_bound, reaches
from nullband.stats.cells import Floats
from nullband.stats.design import Design
from nullband.stats.intervals import Z95, Estimate, mean_of

Standing = Literal["no_worse", "worse", "not_shown"]

_TAIL = 0.025
"""Each end of a 95% interval. At 0.05, Tango's test errs up to 7% of the time on few cases."""
_GROWTH = 1.05 ** np.arange(1, 143)
"""The multiples of today's labels that a forecast tries, up to about 1,000."""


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


def mean_gain(gains: Floats, design: Design | None = None) -> Estimate:
    """The difference in agreement, with its 95% interval.

    With clusters or weights, the interval spans two others: the betting bounds with one vote for
    each cluster, which hold however few pairs differ, and the interval of the mean over cases,
    which notices when the losses lie in the large clusters.
    """
    if design is None or not len(gains):
        return tango(int((gains > 0).sum()), int((gains < 0).sum()), len(gains))
    mean = mean_of(gains, design)
    low = min(_betting_limit(gains, design), mean.low or 0)
    high = max(-_betting_limit(-gains, design), mean.high or 0)
    return Estimate(mean.value, max(low, -1), min(high, 1))


def _votes(gains: Floats, design: Design) -> Votes:
    """A gain of -1 is a whole error, and no gain is half of one."""
    totals = np.bincount(design.clusters, design.weights)
    errors = np.bincount(design.clusters, design.weights * (1 - gains) / 2) / totals
    weights = totals / np.bincount(design.clusters)
    distinct, counts = np.unique(errors + 1j * weights / weights.max(), return_counts=True)
    return Votes(distinct.real, distinct.imag, counts.astype(float))


def _betting_limit(gains: Floats, design: Design) -> float:
    return 2 * (accuracy_bound(_votes(gains, design), 0.5, _TAIL, one_look=False) or 0) - 1


def standing(difference: Estimate, margin: float) -> Standing:
    """An interval that reaches both sides of -margin shows nothing.

    >>> standing(tango(0, 0, 100), 0.02), standing(tango(0, 0, 200), 0.02)
    ('not_shown', 'no_worse')
    """
    side = difference.side_of(-margin)
    return "no_worse" if side > 0 else "worse" if side < 0 else "not_shown"


def growth_to_settle(gains: Floats, design: Design | None, margin: float) -> float | None:
    """How many times the cases would give a standing, if the new ones went like these.

    None if a thousand times would not.
    """
    mean = mean_of(gains, design)
    if mean.value is None:
        return None
    wins, losses, gap = int((gains > 0).sum()), int((gains < 0).sum()), mean.value + margin
    sign, reach = math.copysign(1, gap), (mean.high or 0) - mean.value
    votes = _votes(sign * gains, design) if design else None

    def settles(times: float) -> bool:
        if votes is None:
            grown = tango(wins * times, losses * times, len(gains) * times)
            return standing(grown, margin) != "not_shown"
        more, mark = replace(votes, counts=votes.counts * times), (1 - sign * margin) / 2
        return reach < abs(gap) * math.sqrt(times) and reaches(more, mark, _TAIL, one_look=False)

    first = bisect_left(_GROWTH.tolist(), True, key=settles)
    return float(_GROWTH[first]) if first < len(_GROWTH) else None
