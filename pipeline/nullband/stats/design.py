"""How a sample was drawn, where its cases are not independent or do not weigh the same."""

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
        return None if clusters is None else cls._tidy(np.ones(len(clusters)), clusters)

    @classmethod
    def _tidy(cls, weights: Floats, clusters: Ints) -> "Design":
        if len(weights):
            weights = np.maximum(weights / weights.max(), 1e-100)
            weights = weights / weights.mean()
        return cls(weights, np.unique(clusters, return_inverse=True)[1])

    def __getitem__(self, rows: Ints | Bools | slice) -> "Design":
        return self._tidy(self.weights[rows], self.clusters[rows])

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

    @property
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
        shuffled = np.argsort(order)
        rows = shuffled[np.unique(self.clusters[shuffled], return_index=True)[1]]
        return np.asarray(rows[chance[rows] * self.weights.max() < self.weights[rows]])


def average(values: Floats | Bools, design: Design | None) -> float:
    """The mean, weighted if there is a design."""
    return float(design.totals(values.astype(float)).sum() if design else values.mean())
