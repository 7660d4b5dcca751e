"""The share of all cases that has a label, from a few labels and a judge's answer to every case.

The cases are split into strata by what the judge said, each stratum's share is taken from its
labelled cases, and the shares are weighed by the strata's sizes (Cochran, 1977, chapter 5A). The
judge need not be right, nor calibrated: a poor one only leaves the interval wide.

A gate's cases, and those with no answer, are strata of their own. Weights, clusters and copies give
weighted shares at Kish's effective size. In a guided round, a stratum's labels count in the pool's
random order up to its first case without one, and the interval is taken at 97%. Where scores are
hidden, each stratum's size gets noise that the scores fix, so that neither a rerun nor the
difference between two runs tells one case's answer.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import scipy

from nullband.stats.cells import Bools, Floats, Ints
from nullband.stats.design import Design
from nullband.stats.intervals import Estimate, normal_quantile

NONE = -1
"""In place of a label, an answer or a gate."""

BLUR = 3.0
"""The noise on the size of a stratum that has hidden scores: a standard deviation, in cases."""

_LABELS_PER_STRATUM, _MOST_STRATA_PER_SIDE = 40, 4
_UNANSWERED = 2 * _MOST_STRATA_PER_SIDE
_FEW = 3
_GUIDED_LEVEL = 0.985
"""A guided round stops labelling a stratum by what it has seen. At 0.975 it covered under 94%."""


@dataclass(frozen=True)
class Population:
    """All the cases, labelled or not. Labels and answers are places among the question's options.

    `sampled` marks a random sample. One of those with no label is lost, and could be anything.
    `gates` numbers the gate that decided a case, whose decision then stands in `answers`.
    `picked` marks the cases that a guided round has reached, and needs the rows in the pool's
    random order. `hidden` marks answers that nobody may learn.
    """

    labels: Ints
    sampled: Bools
    answers: Ints
    sureness: Floats
    gates: Ints
    weights: Floats | None = None
    clusters: Ints | None = None
    picked: Bools | None = None
    hidden: Bools | None = None

    def only(self, rows: Ints) -> "Population":
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{k: own[rows] for k, own in columns.items() if own is not None})

    @cached_property
    def scored(self) -> Bools:
        return np.asarray((self.answers != NONE) & (self.gates == NONE))

    @cached_property
    def without_judge(self) -> "Population":
        answers = np.where(self.scored, NONE, self.answers)
        return replace(self, answers=answers, picked=None, hidden=None)

    @cached_property
    def effective(self) -> float:
        design = Design.of(self.weights, self.clusters)
        return design.effective if design else len(self.labels)


@dataclass(frozen=True)
class Rate:
    """`raw` is the share of the judge's answers that name it, or None if it gave none."""

    estimate: Estimate
    raw: float | None


def rate_of(
    cases: Population, wanted: Collection[int], noise: np.random.Generator | None = None
) -> Rate:
    """The share of the cases whose label is one of `wanted`. `noise` blurs the strata's sizes.

    With a stratum a share W of the cases, and p its labelled cases' share, the rate is Σ W·p, with
    a score interval. The sizes are a sample too, and add a variance of Σ W·(p - rate)² / N. What no
    label tells is added in full: lost cases, and a stratum that has no labels.

    >>> said = np.repeat([1, 0], [300, 700])
    >>> sampled = np.arange(1000) % 10 == 0
    >>> labels = np.where(sampled, said * (np.arange(1000) >= 60), NONE)
    >>> found = rate_of(Population(labels, sampled, said, np.ones(1000), np.full(1000, NONE)), [1])
    >>> round(found.estimate.value, 2), round(found.raw, 2)
    (0.24, 0.3)
    """
    said, is_it = np.isin(cases.answers, list(wanted)), np.isin(cases.labels, list(wanted))
    strata = _strata(cases, said)
    sizes = np.bincount(strata, cases.weights, _UNANSWERED + 1).astype(float)
    present, blur = np.flatnonzero(sizes), np.zeros(len(sizes))
    if noise is not None:
        heaviest = 1 if cases.weights is None else cases.weights.max()
        blur[present[present < _UNANSWERED]] = BLUR * heaviest
        sizes = np.maximum(sizes + blur * noise.standard_normal(len(sizes)), 1e-9 * blur)
    raw = None
    if answered := sizes[:_UNANSWERED].sum():
        raw = float(sizes[_MOST_STRATA_PER_SIDE:_UNANSWERED].sum() / answered)
    if not (known := cases.sampled & (cases.labels != NONE)).any():
        return Rate(Estimate(), raw)

    members = [np.flatnonzero(strata == stratum) for stratum in present]
    samples = [_sample(cases, rows) for rows in members]
    parts = []
    for rows, sample in zip(members, samples, strict=True):
        guess = is_it[known].mean() if cases.answers[rows[0]] == NONE else said[rows[0]]
        parts.append(_share(cases, is_it, rows, sample, float(guess)))
    p, least, most, n = np.array(parts).T
    shares, blur = sizes[present] / sizes.sum(), blur[present] / sizes.sum()
    rate, has = float(shares @ p), n > 0
    level, freedom = 0.975 if cases.picked is None else _GUIDED_LEVEL, max(n.sum() - has.sum(), 1)
    z = normal_quantile(level) if has.sum() == 1 else scipy.special.stdtrit(freedom, level)
    of_sizes = z * math.sqrt((shares / cases.effective + blur**2) @ (p - rate) ** 2)
    together = _correlations(cases, [samples[k] for k in np.flatnonzero(has)])
    below, above = (
        math.hypot(_reach_down(own[has], n[has], shares[has], together, z), of_sizes)
        for own in (least, 1 - most)
    )
    low, high = float(shares @ least) - below, float(shares @ most) + above
    return Rate(Estimate(min(rate, 1.0), max(low, 0.0), min(high, 1.0)), raw)


def _strata(cases: Population, said: Bools) -> Ints:
    """The judge's no and its yes, each cut by sureness. Then no answer, and then each gate.

    No label has a say in them. Equal scores stay together, so a hard verdict gives two strata.
    """
    strata = _UNANSWERED + 1 + cases.gates
    for side in (False, True):
        rows = np.flatnonzero(cases.scored & (said == side))
        strata[rows] = side * _MOST_STRATA_PER_SIDE
        parts = min(int(cases.sampled[rows].sum()) // _LABELS_PER_STRATUM, _MOST_STRATA_PER_SIDE)
        if parts > 1:
            sureness = cases.sureness[rows]
            strata[rows] += np.searchsorted(_cuts(sureness, parts), sureness, "right")
    return strata


def _cuts(values: Floats, parts: int) -> Floats:
    """The values at which parts of about equal size begin, none under half of that size.

    >>> _cuts(np.repeat([0.6, 0.8, 1.0], [30, 1, 69]), 2), _cuts(np.ones(100), 2)
    (array([1.]), array([], dtype=float64))
    """
    distinct, counts = np.unique(values, return_counts=True)
    under, size = counts.cumsum() - counts, len(values) / parts
    cuts, last = [], 0
    for part in range(1, parts):
        nearest = np.abs(under - part * size).argmin()
        if min(under[nearest] - last, len(values) - under[nearest]) >= size / 2:
            cuts.append(distinct[nearest])
            last = under[nearest]
    return np.array(cuts)


def _sample(cases: Population, rows: Ints) -> Ints:
    """A stratum's random sample.

    A guided round picks by score, but in a random order. So its labels count up to the first case
    of the stratum that it has not reached.
    """
    chosen = cases.sampled[rows]
    if cases.picked is not None and cases.scored[rows[0]]:
        chosen = chosen | np.logical_and.accumulate(chosen | cases.picked[rows])
    return rows[chosen]


def _share(
    cases: Population, is_it: Bools, rows: Ints, sample: Ints, guess: float
) -> tuple[float, float, float, float]:
    """A stratum's share, the least and most that its lost cases allow, and its effective size."""
    known = cases.labels[sample] != NONE
    if not known.any():
        return guess, 0, 1, 0
    weights = np.ones(len(sample)) if cases.weights is None else cases.weights[sample]
    design = Design.of(weights, None if cases.clusters is None else cases.clusters[sample])
    size = min(design.effective, len(sample)) if design else len(sample)
    if cases.weights is not None:  # The sample may happen to hold none of the heavy cases.
        every = cases.weights[rows] / cases.weights[rows].max()
        size = min(size, max(1, len(sample) * every.mean() ** 2 / np.square(every).mean()))
    least = min(weights[is_it[sample]].sum() / weights.sum(), 1)
    most = 1 - min(weights[known & ~is_it[sample]].sum() / weights.sum(), 1)
    share = weights[is_it[sample]].sum() / weights[known].sum()
    return share, least, most, size


def _reach_down(p: Floats, n: Floats, shares: Floats, together: Floats, z: float) -> float:
    """How far Σ W·p lies above the lower end of its score interval. For one stratum it is Wilson's.

    That end is the Σ W·q at which (Σ W·(p - q))² = z²·Σ W²·q·(1 - q) / n, where the q are the
    likeliest shares with that sum: n·(p - q) = λ·W·q·(1 - q) for some λ (Martín Andrés, Álvarez
    Hernández and Herranz Tejedor, 2011). With three cases or fewer it is too high, and Poisson's
    limit is taken (Brown, Cai and DasGupta, 2001).
    """
    low, high, reach = -10.0, 30.0, 0.0
    for _ in range(30):
        middle = (low + high) / 2
        a = math.exp(middle) * shares / n
        q = np.minimum(2 * p / (1 + a + np.sqrt((1 - a) ** 2 + 4 * a * (1 - p))), p)
        reach, spread = float(shares @ (p - q)), shares * np.sqrt(q * (1 - q) / n)
        if reach**2 > z**2 * (spread @ together @ spread) + 1e-20:
            high = middle
        else:
            low = middle
    if 0 < (seen := p @ n) < _FEW + 0.5:
        reach = max(reach, shares @ p * (1 - scipy.special.gammaincinv(seen, 0.025) / seen))
    return float(reach)


def _correlations(cases: Population, samples: list[Ints]) -> Floats:
    """Between the strata's shares, if each cluster stands or falls together."""
    if cases.clusters is None:
        return np.eye(len(samples))
    rows = np.concatenate(samples)
    stratum = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
    cluster = np.unique(cases.clusters[rows], return_inverse=True)[1]
    parts = np.zeros((len(samples), cluster.max() + 1))
    np.add.at(parts, (stratum, cluster), 1 if cases.weights is None else cases.weights[rows])
    parts /= np.maximum(np.linalg.norm(parts, axis=1, keepdims=True), 1e-300)
    return np.asarray(parts @ parts.T)
