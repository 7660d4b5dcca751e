"""One study played out on a pool whose labels are all known, by the code that real rounds use."""

from dataclasses import replace
from typing import Literal

from numpy.random import Generator

from nullband.core.analysis import Analysis
from nullband.stats.answers import Judged, Signal
from nullband.stats.cells import Ints
from nullband.stats.guided import GuidedWalk
from nullband.stats.trials import Trial
from nullband.stats.walk import walk

Draw = Literal["random", "guided"]


def rehearse(
    pool: Judged, analysis: Analysis, draw: Draw, labels: int, level: float, rng: Generator
) -> list[Trial]:
    """The cutoffs that at most this many labels certify, in one new random order of the pool.

    >>> import numpy as np
    >>> from nullband.stats.answers import from_truth
    >>> p, rng = np.linspace(0, 1, 1001), np.random.default_rng(0)
    >>> found = rehearse(from_truth(p, p > 0.5), Analysis(), "guided", 200, 0.04, rng)
    >>> [trial.side for trial in found]
    ['accept', 'reject']
    """
    size = len(pool.p)
    if draw == "random":
        sample = taken(pool, rng.choice(size, min(labels, size), replace=False))
        return [trial for trial in walk(sample, analysis, level) if trial.chosen]
    ordered = taken(pool, rng.permutation(size))
    known = ordered.y.astype(int) if ordered.labels is None else ordered.labels
    guided = GuidedWalk(ordered, analysis, labels, level)
    guided.run(lambda case: int(known[case]))
    return [trial for trial in guided.trials() if trial.chosen]


def taken(judged: Judged, rows: Ints) -> Judged:
    """Those cases, in that order, without the parts that get a verdict of their own."""
    signals = {name: Signal(s.values[rows], s.right[rows]) for name, s in judged.signals.items()}
    by_case = {
        name: values[rows]
        for name in (
            "p",
            "y",
            "right",
            "constant",
            "labels",
            "top",
            "weights",
            "clusters",
            "copies",
        )
        if (values := getattr(judged, name)) is not None
    }
    return replace(judged, signals=signals, parts=[], **by_case)
