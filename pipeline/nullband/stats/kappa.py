"""Cohen's kappa: how far two sets of answers agree beyond chance."""

import math

import numpy as np

from nullband.stats.cells import Floats, Ints, dot
from nullband.stats.design import Design
from nullband.stats.intervals import Z95, Estimate


def kappa(a: Ints, b: Ints, design: Design | None = None) -> Estimate:
    """(agreement - chance) / (1 - chance), where chance = Σ a_k·b_k over the two sides' shares of
    each answer k (Cohen, 1960).

    The interval is taken after adding two agreements and two disagreements, spread over the answers
    in use. Without them it shrinks to nothing as disagreements become rare. With a design, the
    cases together weigh as much as its effective size, as they do in a share's interval.

    >>> kappa(np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1])).value
    0.5
    """
    used, codes = np.unique(np.r_[a, b], return_inverse=True)
    if len(used) < 2:
        return Estimate()
    (a, b), each = np.split(codes, 2), np.arange(len(used))
    weights = design.weights * design.effective / len(a) if design else np.ones(len(a))
    value, _ = _kappa_and_variance(a, b, weights)
    added = np.full(2 * len(used), 2 / len(used))
    centre, variance = _kappa_and_variance(
        np.r_[a, each, each], np.r_[b, each, np.roll(each, 1)], np.r_[weights, added]
    )
    reach = Z95 * math.sqrt(variance)
    return Estimate(value, min(value, max(centre - reach, -1)), max(value, min(centre + reach, 1)))


def _kappa_and_variance(a: Ints, b: Ints, weights: Floats) -> tuple[float, float]:
    """The variance is the delta method's."""
    n, same, classes = float(weights.sum()), a == b, int(max(a.max(), b.max())) + 1
    first, second = (np.bincount(labels, weights, classes) / n for labels in (a, b))
    chance = dot(first, second)
    value = (float(weights[same].sum()) / n - chance) / (1 - chance)
    pull = (same - (1 - value) * (second[a] + first[b])) / (1 - chance)
    return value, dot(weights, (pull - dot(weights, pull) / n) ** 2) / n**2
