"""How many errors a guided rung may hold after each label, so that looking after each is paid
for."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
import scipy

from nullband.stats.cells import Floats, Ints
from nullband.stats.cutoffs import points
from nullband.stats.cutoffs.bounds import passing_sizes

EARLY_SHARE, STEEPNESS = 0.03, 3
"""The nominal level after t labels is proportional to EARLY_SHARE + min(1, t / peak)^STEEPNESS.

An easy rung passes early even at a strict level, so most of the level is kept for the last rung.
"""
MOST_APPEALED = 5000
"""The most cases that a rung with appeals counts, since its table grows with their square."""


@lru_cache(maxsize=256)
def boundary(target: float, level: float, peak: int, most: int, *, appeals: bool = False) -> Ints:
    """For 0, 1, 2, ... errors, the number of labels from which they pass, up to `most` labels.

    It has the largest nominal levels at which a rung whose accuracy is the target ever passes with
    a chance of at most `level`. With `appeals`, they are points, and that holds in every world.

    >>> sizes = boundary(0.9, 0.04, 160, 160)
    >>> sizes[[0, -1]], round(chance_of_passing(sizes, 0.9), 3)
    (array([ 58, 152]), 0.04)
    """
    if appeals and most > MOST_APPEALED:
        return boundary(target, level, min(peak, MOST_APPEALED), MOST_APPEALED, appeals=True)
    shape = EARLY_SHARE + np.minimum(np.arange(1, most + 1) / peak, 1) ** STEEPNESS
    sizes_at: Callable[[Floats], Ints] = partial(passing_sizes, target, most=most)
    chance = chance_of_passing
    if appeals:
        sizes_at = partial(_sizes_in, _chances_of_so_few(target, most))
        chance = chance_with_appeals
    low, high = 0.0, level
    for _ in range(16):
        middle = (low + high) / 2
        fits = chance(sizes_at(middle * shape), target) <= level
        low, high = (middle, high) if fits else (low, middle)
    return sizes_at(low * shape)


def chance_of_passing(sizes: Ints, accuracy: float) -> float:
    """The exact chance that, for some k, the first `sizes[k]` cases hold at most k errors.

    It carries forward the distribution of the errors among the walks that have not passed yet.
    """
    counts, seen, passed = np.arange(len(sizes)), 0, 0.0
    waiting: Floats = (counts == 0).astype(float)
    for errors, size in enumerate(sizes.tolist()):
        gap = size - seen
        more = (
            np.diff(
                scipy.special.bdtr(np.arange(min(gap + 1, len(sizes))), gap, 1 - accuracy),
                prepend=0,
            )
            if gap
            else [1.0]
        )
        waiting, seen = np.convolve(waiting, more)[: len(sizes)], size
        passed += float(waiting[: errors + 1].sum())
        waiting[: errors + 1] = 0
    return passed


def chance_with_appeals(sizes: Ints, accuracy: float) -> float:
    """`chance_of_passing` for points, in the world in which it is highest."""
    worlds, waiting = points.worlds_at(accuracy), points.no_points(len(sizes))
    seen, passed = 0, np.zeros(len(waiting))
    for allowed, size in enumerate(sizes.tolist()):
        for _ in range(size - seen):
            waiting = points.with_one_more(waiting, worlds)
        seen = size
        passed += waiting[:, : allowed + 1].sum(axis=1)
        waiting[:, : allowed + 1] = 0
    return points.BETWEEN_WORLDS * float(passed.max())


@lru_cache(maxsize=256)
def appealed_sizes(target: float, level: float, most: int) -> Ints:
    """`passing_sizes` for points, at one look."""
    return _sizes_in(_chances_of_so_few(target, most), np.full(most, level))


def _chances_of_so_few(accuracy: float, most: int) -> Floats:
    """`points.chance_of_so_few` for 1 to `most` cases, in shape (cases, points)."""
    sums = int((1 - accuracy) * most * points.ONE) + 1
    worlds, chances = points.worlds_at(accuracy), points.no_points(sums)
    table = np.empty((most, sums))
    for row in table:
        chances = points.with_one_more(chances, worlds)
        row[:] = chances.cumsum(axis=1).max(axis=0)
    return points.BETWEEN_WORLDS * table


def _sizes_in(chances: Floats, levels: Floats) -> Ints:
    passes = chances <= levels[:, None]
    return np.asarray(passes.argmax(axis=0)[passes.any(axis=0)] + 1)
