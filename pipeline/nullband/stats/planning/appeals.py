"""A round with appeals, played out on arrays: its looks, its decoys and its guard."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from nullband.core.analysis import Analysis
from nullband.stats.answers import Judged, taken
from nullband.stats.cells import Bools, Ints
from nullband.stats.cutoffs.appeals import DECOY_SHARE, NO_LOOK, labels_of, marks_of, needs_look
from nullband.stats.cutoffs.certifier import Evidence, certify, certify_guided
from nullband.stats.cutoffs.giving_in import Repeats, more_decoys
from nullband.stats.cutoffs.guided import GuidedWalk
from nullband.stats.cutoffs.trials import Trial
from nullband.stats.levels import Look
from nullband.stats.sample import Sample


@dataclass(frozen=True)
class AppealedStudy:
    """The cutoffs that `passed` their tests, and what the guard saw."""

    passed: list[Trial]
    repeats: Repeats

    @property
    def chosen(self) -> list[Trial]:
        return [] if self.repeats.doubt else self.passed


def simulate_appeals(
    pool: Judged,
    later: Ints,
    analysis: Analysis,
    guided: bool,
    looks: int,
    level: float,
    rng: Generator,
) -> AppealedStudy:
    """`later` has the two looks that each case would get. The pool is put in a new order.

    A random round takes the cases that the looks pay for. Its further decoys come on top.
    """
    size = len(pool.p)
    order = rng.permutation(size) if guided else rng.choice(size, min(looks, size), replace=False)
    whole = Sample(taken(pool, order), later=later[order])
    decoys = rng.random(len(order)) < DECOY_SHARE
    if not guided:
        return _random_round(whole, decoys, analysis, looks, level)
    labels = labels_of(whole)
    walk = GuidedWalk(whole, analysis, looks, level, decoys=decoys)
    walk.run_with_appeals(lambda case, number: int(labels[case, number]))
    return AppealedStudy(certify_guided(walk).chosen, walk.repeats)


def _random_round(
    whole: Sample, decoys: Bools, analysis: Analysis, looks: int, level: float
) -> AppealedStudy:
    every = marks_of(whole, analysis)
    marks = np.where([True, False, False], every, NO_LOOK)
    for number in (1, 2):
        due = needs_look(marks, decoys)
        marks[due, number] = every[due, number]
    size = int(np.searchsorted((marks != NO_LOOK).sum(axis=1).cumsum(), looks, "right"))
    marks, rows = marks[:size], np.arange(size)
    while len(more := more_decoys(marks, analysis.seed, range(size))):
        marks[more, 1] = every[more, 1]
    later = np.where(marks == NO_LOOK, NO_LOOK, labels_of(whole)[:size])[:, 1:]
    sample = Sample(taken(whole.scored, rows), later=later)
    return AppealedStudy(certify(analysis, Evidence(sample, Look(level))).chosen, Repeats.of(marks))
