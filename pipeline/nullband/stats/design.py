"""How a sample was drawn, where its cases are not independent or do not weigh the same.

Means, shares and fits are weighted, and counts are not. The effective size is 1 / Σ s², over each
cluster's share s of the weight. Whole clusters are resampled or held out. Means and AUC use the
variance between clusters, and shares use Wilson's interval at the effective size.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]


@dataclass(frozen=True)
class Design:
    """Each case's weight, with a mean of 1, and its cluster, numbered from 0 without gaps.

    A case that stands alone is a cluster of one. A plain sample has None for a design.
    """

    weights: Floats
    clusters: Ints

    @classmethod
    def of(cls, weights: Floats | None, clusters: Ints | None) -> "Design | None":
        if weights is not None:
            return cls._tidy(weights, np.arange(len(weights)) if clusters is None else clusters)
        return None if clusters is None else cls._unweighted(clusters)

    @classmethod
    def _unweighted(cls, clusters: Ints) -> "Design":
        return cls(np.broadcast_to(1.0, len(clusters)), _without_gaps(clusters))

    @classmethod
    def _tidy(cls, weights: Floats, clusters: Ints) -> "Design":
        if len(weights):
            weights = np.maximum(weights / weights.max(), 1e-100)
            weights = weights / weights.mean()
        return cls(weights, _without_gaps(clusters))

    def __getitem__(self, rows: Ints | Bools | slice) -> "Design":
        if not self.weighted:
            return self._unweighted(self.clusters[rows])
        return self._tidy(self.weights[rows], self.clusters[rows])

    @cached_property
    def weighted(self) -> bool:
        return bool((self.weights != self.weights[:1]).any())

    @cached_property
    def alone(self) -> Bools:
        """Whether each case is a cluster of one."""
        return np.asarray((np.bincount(self.clusters) == 1)[self.clusters])

    def totals(self, values: Floats | float) -> Floats:
        """Each cluster's weighted sum, over the number of cases. They add up to the mean."""
        return np.bincount(self.clusters, self.weights * values) / len(self.weights)

    @cached_property
    def shares(self) -> Floats:
        """Each cluster's share of the weight."""
        return self.totals(1.0)

    @property
    def size(self) -> int:
        """The number of clusters."""
        return len(self.shares)

    @cached_property
    def effective(self) -> float:
        """How many plain cases it is worth if each cluster stands or falls together (Kish, 1965).

        >>> round(Design(np.ones(4), np.array([0, 0, 1, 1])).effective)
        2
        """
        return 1 / float(np.square(self.shares).sum())

    def plain_sample(self) -> Ints:
        """The rows of one case per cluster, each kept with a chance in proportion to its weight.

        The choice is the same each time, and blind to the outcomes.
        """
        order, chance = np.random.default_rng(0).random((len(self.weights), 2)).T
        related = np.flatnonzero(~self.alone)
        shuffled = related[np.argsort(order[related])]
        firsts = shuffled[np.unique(self.clusters[shuffled], return_index=True)[1]]
        rows = np.empty(self.size, dtype=np.intp)
        rows[self.clusters] = np.arange(len(order))
        rows[self.clusters[firsts]] = firsts
        return np.asarray(rows[chance[rows] * self.weights.max() < self.weights[rows]])


def _without_gaps(numbers: Ints) -> Ints:
    """The numbers' ranks, from 0. Where they lie close together, that takes no sorting.

    >>> _without_gaps(np.array([4, 1, 4])), _without_gaps(np.array([400, -1, 400]))
    (array([1, 0, 1]), array([1, 0, 1]))
    """
    if not len(numbers) or numbers.min() < 0 or numbers.max() > 4 * len(numbers):
        return np.unique(numbers, return_inverse=True)[1]
    used = np.zeros(numbers.max() + 1, dtype=bool)
    used[numbers] = True
    return numbers if used.all() else np.asarray((used.cumsum() - 1)[numbers])


def average(values: Floats | Bools, design: Design | None) -> float:
    """The mean, weighted if there is a design."""
    return float(design.totals(values.astype(float)).sum() if design else values.mean())
