"""How often a labeller slips, from the cases that were labelled twice."""

import numpy as np

from nullband.stats.cells import Floats, Ints
from nullband.stats.cutoffs.appeals import AGREES, DIFFERS
from nullband.stats.intervals import Estimate, wilson

MOST_SLIPS = 0.2
"""A forecast supposes no more, since labels then say next to nothing."""


def slip_rate(labels: Ints, marks: Ints | None = None) -> Estimate:
    """Half the chance that two looks differ. With two answers, that is exactly the share of looks
    that differ from the majority of three.

    `labels` has each case's looks, negative where there is none. Without `marks`, the repeats were
    picked at random. With them, a case was repeated far more often if its first look differed from
    the model, so each differing pair is divided by its chance of being seen, in either order.

    >>> round(slip_rate(np.array([[1, 1]] * 9 + [[1, 0], [0, -1]])).value, 2)
    0.05
    """
    repeated = (labels[:, 0] >= 0) & (labels[:, 1] >= 0)
    differing = repeated & (labels[:, 0] != labels[:, 1])
    if not repeated.any():
        return Estimate()
    if marks is None:
        return _halved(wilson(int(differing.sum()), int(repeated.sum())))
    seen = np.array([repeated[marks[:, 0] == own].sum() for own in (DIFFERS, AGREES)])
    sizes = np.array([(marks[:, 0] == own).sum() for own in (DIFFERS, AGREES)])
    pairs, shares = marks[differing, :2], np.where(sizes, seen / sizes.clip(min=1), 1)
    found = _weighted(pairs, shares, int(sizes.sum()))
    # A guided round leaves open the appeals that no cutoff needs. Those may hold no slip at all.
    least = _weighted(pairs, np.array([1, shares[AGREES]]), int(sizes.sum()))
    return Estimate(found.value, least.low, found.high)


def independent_slips(rate: float) -> float:
    """The chance s of a wrong look that gives this slip rate, which is s·(1 - s).

    >>> round(independent_slips(0.0475), 3)
    0.05
    """
    return float(0.5 - np.sqrt(0.25 - min(rate, MOST_SLIPS)))


def _weighted(pairs: Ints, shares: Floats, cases: int) -> Estimate:
    """Wilson's interval on the pairs that were seen, scaled as their count is."""
    weight = (1 / shares[pairs].mean(axis=1)).mean() if len(pairs) else 1 / shares.mean()
    return _halved(wilson(len(pairs), cases), float(weight))


def _halved(share: Estimate, weight: float = 1) -> Estimate:
    figures = (share.value, share.low, share.high)
    return Estimate(*(None if own is None else min(1, own * weight) / 2 for own in figures))
