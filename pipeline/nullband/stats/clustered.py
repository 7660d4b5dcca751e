"""Chance worlds and resamples for pairs with weights or clusters.

The largest clusters are drawn one by one. The rest are many and small, so their sum is drawn at
once, with the right variance.
"""

from collections.abc import Callable

import numpy as np

from nullband.stats.bins import Binned
from nullband.stats.cells import Cases, Cells, Floats, Ints, dot

ONE_BY_ONE = 200
FEWEST_SURPRISES = 10
_BATCH = 10_000

CountGaps = Callable[[Cells, float, np.random.Generator, int], Floats]


def null_errors(
    sample: Binned, cases: Cases, rng: np.random.Generator, worlds: int, count_gaps: CountGaps
) -> Floats:
    """ECE in each chance world: at each quantile, the larger of two kinds of world.

    In one, each cluster's residuals y - p change sign together, on the toss of a coin. In the
    other, outcomes are drawn from p and keep their weights. Signs say little where under ten
    clusters hold an unlikely outcome, so then a cluster's outcomes in a bin are drawn as one.
    """
    design, bins = cases.design, _bin_of(sample, cases)
    large, small = _split(_residuals(sample, cases))
    flipped = np.concatenate(
        [
            _sums(rng.integers(0, 2, (size, len(large)), np.int8) * 2.0 - 1, large)
            + _normal_sums(small, rng, size)
            for size in _batches(worlds)
        ]
    )
    p, weights = cases.p, design.weights / len(cases.p)
    if len(np.unique(design.clusters[(p >= 0.5) != cases.y])) < FEWEST_SURPRISES:
        keys, joint = np.unique(design.clusters * len(sample.starts) + bins, return_inverse=True)
        totals = np.asarray(np.bincount(joint, weights), dtype=np.float64)
        p = (np.bincount(joint, weights * p) / totals).clip(0, 1)
        weights, bins = totals, keys % len(sample.starts)
    drawn = _drawn_errors(p, weights, bins, rng, worlds, count_gaps)
    return rng.permutation(np.maximum(np.sort(np.abs(flipped).sum(axis=1)), np.sort(drawn)))


def resampled_errors(
    sample: Binned, cases: Cases, rng: np.random.Generator, resamples: int
) -> Floats:
    """ECE in each resample of whole clusters. Beyond 200 clusters, their counts are Poisson."""
    large, small = _split(np.column_stack([_residuals(sample, cases), cases.design.shares]))
    if len(small):
        sums = _sums(rng.poisson(1, (resamples, len(large))).astype(float), large)
        sums += small.sum(axis=0) + _normal_sums(small, rng, resamples)
    else:
        counts = rng.multinomial(len(large), np.full(len(large), 1 / len(large)), resamples)
        sums = _sums(counts.astype(float), large)
    return np.asarray(np.abs(sums[:, :-1]).sum(axis=1) / sums[:, -1]).clip(0, 1)


def _drawn_errors(
    p: Floats,
    weights: Floats,
    bins: Ints,
    rng: np.random.Generator,
    worlds: int,
    count_gaps: CountGaps,
) -> Floats:
    """Independent outcomes. The lighter cases of a bin are counted, at their typical weight."""
    total, heavy = np.zeros(worlds), np.zeros(len(p), dtype=bool)
    heavy[np.argsort(-weights, kind="stable")[:ONE_BY_ONE]] = True
    heavy &= weights > weights.min()
    for number in np.unique(bins):
        gaps, light = np.zeros(worlds), (bins == number) & ~heavy
        for case in np.flatnonzero((bins == number) & heavy):
            gaps += weights[case] * ((rng.random(worlds) < p[case]) - p[case])
        if (variance := p[light] * (1 - p[light])).any():
            typical = np.sqrt(dot(weights[light] ** 2, variance) / variance.sum())
            cells = Cells.of(p[light], np.zeros(len(variance), dtype=bool))
            gaps += typical * count_gaps(cells, float(p[light].sum()), rng, worlds)
        total += np.abs(gaps)
    return total


def _bin_of(sample: Binned, cases: Cases) -> Ints:
    return np.searchsorted(sample.starts, cases.cell, side="right") - 1


def _residuals(sample: Binned, cases: Cases) -> Floats:
    """The weighted sum of y - p over n, with a row for each cluster and a column for each bin."""
    design = cases.design
    sums = np.zeros((design.size, len(sample.starts)))
    place = design.clusters, _bin_of(sample, cases)
    np.add.at(sums, place, design.weights * (cases.y - cases.p) / len(cases.p))
    return sums


def _split(rows: Floats) -> tuple[Floats, Floats]:
    order = np.argsort(-np.abs(rows).sum(axis=1), kind="stable")
    return rows[order[:ONE_BY_ONE]], rows[order[ONE_BY_ONE:]]


def _normal_sums(rows: Floats, rng: np.random.Generator, size: int) -> Floats:
    """Sums of the rows, each times a standard normal number."""
    if not len(rows):
        return np.zeros((size, rows.shape[1]))
    factor = np.asarray(np.linalg.qr(rows, mode="r"), dtype=np.float64)
    return _sums(rng.standard_normal((size, len(factor))), factor)


def _sums(times: Floats, rows: Floats) -> Floats:
    """A matrix product that, like `dot`, is the same on any number of cores."""
    return np.asarray(np.einsum("wc,bc->wb", times, np.ascontiguousarray(rows.T)))


def _batches(total: int) -> list[int]:
    return [min(_BATCH, total - done) for done in range(0, total, _BATCH)]
