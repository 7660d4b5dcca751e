"""The sets of pairs that a measurement is read on: the whole, its parts, and its earlier sizes.

Reading has two steps, which in a round are the stages `null_band` and `verdicts`. `simulate_*`
does all that is random, and `read_*` takes what it gave.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from nullband.core.analysis import Analysis
from nullband.stats.answers import Judged, beats_constant, cells_of
from nullband.stats.calibration.band import Calibration
from nullband.stats.calibration.bins import binned
from nullband.stats.calibration.sizes import FEWEST_CASES
from nullband.stats.calibration.verdict import Reading, read, simulate
from nullband.stats.cells import Cells

LOOKS = 20
_MOST_THREADS = 4

# Each figure has a random stream of its own, so that adding one never moves another.
_VERDICT, BASELINES, _PARTS, _HISTORY = range(4)


def stream(analysis: Analysis, *purpose: int) -> np.random.Generator:
    """The random numbers for one purpose, which depend only on it and the seed."""
    return np.random.default_rng([analysis.seed, *purpose])


def simulate_whole(judged: Judged, analysis: Analysis) -> Calibration:
    """The band and the resampling range of all the pairs: see `verdict.simulate`."""
    return simulate(binned(judged.cells, analysis), stream(analysis, _VERDICT))


def simulate_parts(judged: Judged, analysis: Analysis) -> dict[int, Calibration]:
    """The same for each part, by its place in `judged.parts`, corrected for their number."""
    if judged.ranked:
        return {}

    def one(place: int) -> Calibration:
        sample, rng = binned(judged.parts[place].cells, analysis), stream(analysis, _PARTS, place)
        return replace(simulate(sample, rng, len(judged.parts)), worlds=np.empty(0))

    return _side_by_side(one, range(len(judged.parts)))


def simulate_history(judged: Judged, analysis: Analysis) -> dict[int, Calibration]:
    """The same for the first k cases, by k, at up to 19 evenly spaced sizes below the whole."""
    if judged.ranked:
        return {}
    n = len(judged.p)
    step = max(FEWEST_CASES // 2, -(-n // LOOKS))

    def one(size: int) -> Calibration:
        return simulate(binned(_first(judged, size), analysis), stream(analysis, _HISTORY, size))

    return _side_by_side(one, range(step, n, step))


def _side_by_side(one: Callable[[int], Calibration], numbers: range) -> dict[int, Calibration]:
    """Each has a stream of its own, so the order in which they finish changes no figure."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    try:
        return dict(zip(numbers, pool.map(one, numbers), strict=True))
    finally:
        pool.shutdown(cancel_futures=True)  # So that Ctrl-C does not wait for all of them.


def read_whole(
    judged: Judged, analysis: Analysis, lost_share: float = 0, chance: Calibration | None = None
) -> Reading:
    """The verdict on all the pairs: see `verdict.read`. Without `chance`, it is simulated here.

    >>> from nullband.stats.answers import from_truth
    >>> judged = from_truth(np.tile([0.4, 0.6], 100), np.tile([False, True], 100))
    >>> reading = read_whole(judged, Analysis())
    >>> reading.verdict, reading.calibration.ece
    ('miscalibrated', 0.4)
    """
    return read(
        judged.cells,
        analysis,
        chance or simulate_whole(judged, analysis),
        lost_share=lost_share,
        beats_constant=beats_constant(judged),
    )


def read_parts(
    judged: Judged, analysis: Analysis, lost_share: float, chances: Mapping[int, Calibration]
) -> Iterator[Reading]:
    """The verdict on each of `judged.parts`, given what `simulate_parts` found."""
    for place, part in enumerate(judged.parts):
        yield read(
            part.cells,
            analysis,
            chances[place],
            lost_share=lost_share,
            beats_constant=part.beats_constant,
            family=len(judged.parts),
        )


def read_history(
    judged: Judged, analysis: Analysis, lost_share: float, chances: Mapping[int, Calibration]
) -> Iterator[Reading]:
    """The verdict at each earlier size, given what `simulate_history` found."""
    for size, chance in chances.items():
        yield read(
            _first(judged, size),
            analysis,
            chance,
            lost_share=lost_share,
            beats_constant=beats_constant(judged, slice(size)),
        )


def _first(judged: Judged, size: int) -> Cells:
    return cells_of(judged, slice(size))
