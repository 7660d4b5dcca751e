"""Pairs counted by distinct value. Whatever is computed from cells is blind to row order."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nullband.stats.design import Design

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Counts = NDArray[np.int32]
Bools = NDArray[np.bool_]


def distinct(values: Ints) -> int:
    """How many values differ. Asked for no counts, NumPy would hash them, which is far slower.

    >>> distinct(np.array([7, 3, 7]))
    2
    """
    return len(np.unique(values, return_counts=True)[1])


@dataclass(frozen=True)
class Cases:
    """The pairs one by one, with the cell that each is in. Only a design needs them."""

    p: Floats
    y: Bools
    cell: Ints
    design: Design

    def values(self, if_true: Floats, if_false: Floats) -> Floats:
        """Each case's value of a quantity that depends on its cell and outcome."""
        return np.where(self.y, if_true[self.cell], if_false[self.cell])


@dataclass(frozen=True)
class Cells:
    """`p` holds distinct values in rising order; `ones` of the `size` cases at each were true.

    Counts are whole numbers, for what depends on how many cases there are: exact bounds,
    simulations and degrees of freedom. Means and fits take the weights. Without `cases`, every case
    is independent and weighs 1.
    """

    p: Floats
    ones: Counts
    size: Counts
    cases: Cases | None = None

    @classmethod
    def of(cls, p: Floats, y: Bools, design: Design | None = None) -> Self:
        """Count pairs of a probability and an outcome, each of shape (n,).

        >>> cells = Cells.of(np.array([0.7, 0.2, 0.7]), np.array([True, False, False]))
        >>> cells.p, cells.ones.tolist(), cells.size.tolist(), cells.weight
        (array([0.2, 0.7]), [0, 1], [1, 2], array([1., 2.]))
        """
        # Non-negative floats sort as their bits do, which leaves the lowest bit for the outcome.
        keys = np.sort((p + 0.0).view(np.int64) << 1 | y)
        starts = run_starts(keys >> 1)
        cells = cls(
            (keys[starts] >> 1).view(np.float64),
            np.add.reduceat(keys & 1, starts).astype(np.int32),
            np.diff(starts, append=len(keys)).astype(np.int32),
        )
        if design is None:
            return cells
        cell = np.empty(len(p), dtype=np.intp)
        cell[np.argsort(p)] = np.arange(len(cells.p)).repeat(cells.size)
        return replace(cells, cases=Cases(p, y, cell, design))

    def where(self, keep: Bools | slice) -> "Cells":
        """The counts of some cells, without weights or clusters."""
        return Cells(self.p[keep], self.ones[keep], self.size[keep])

    @property
    def zeros(self) -> Counts:
        return self.size - self.ones

    @cached_property
    def n(self) -> int:
        return int(self.size.sum())

    @cached_property
    def true(self) -> int:
        return int(self.ones.sum())

    @property
    def rarer(self) -> int:
        """The number of cases with the rarer outcome."""
        return min(self.true, self.n - self.true)

    @property
    def design(self) -> Design | None:
        return self.cases.design if self.cases else None

    @property
    def effective(self) -> float:
        """How many plain cases these are worth at least."""
        return self.design.effective if self.design else self.n

    @property
    def weight(self) -> Floats:
        if self.cases and self.cases.design.weighted:
            return self.true_weight + self.false_weight
        return self.size.astype(np.float64)

    @property
    def true_weight(self) -> Floats:
        if self.cases and self.cases.design.weighted:
            return self._weigh(self.cases, self.cases.y)
        return self.ones.astype(np.float64)

    @property
    def false_weight(self) -> Floats:
        if self.cases and self.cases.design.weighted:
            return self._weigh(self.cases, ~self.cases.y)
        return np.subtract(self.size, self.ones, dtype=np.float64)

    def _weigh(self, cases: Cases, chosen: Bools) -> Floats:
        return np.bincount(cases.cell, cases.design.weights * chosen).astype(np.float64)

    @property
    def total_weight(self) -> float:
        return float(self.n)

    @property
    def rate(self) -> float:
        """The mean outcome."""
        return min(float(self.true_weight.sum()) / self.total_weight, 1.0)

    def mean(self, if_true: Floats, if_false: Floats) -> float:
        """The weighted mean of a quantity that depends on a case's cell and outcome."""
        total = dot(self.true_weight, if_true) + dot(self.false_weight, if_false)
        return total / self.total_weight

    @cached_property
    def brier(self) -> float:
        """The mean of (p - y)² (Brier, 1950)."""
        return self.mean((1 - self.p) ** 2, self.p**2)


def run_starts(values: Floats | Ints) -> Ints:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]])[: len(values)])


def dot(a: Floats, b: Floats) -> float:
    """Unlike BLAS, this starts no threads, so the sum is the same on any number of cores."""
    return float(np.einsum("i,i", a, b))
