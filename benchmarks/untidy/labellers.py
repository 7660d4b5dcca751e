"""Labellers who do not always agree with each other, for rounds with appeals.

A case's error is that against the majority of three honest looks. So each labeller starts from
three looks that are the majority's, and lets one of them, at random, dissent.
"""

import numpy as np
from numpy.random import Generator

from benchmarks.untidy.features import Cases, Change, Feature


def _dissent(cases: Cases, chance: np.ndarray | float, rng: Generator) -> None:
    dissents = rng.random(cases.size) < chance
    which = rng.integers(3, size=cases.size)
    cases.turned = dissents[:, None] & (which[:, None] == np.arange(3))


def _ambiguous(cases: Cases, rng: Generator) -> None:
    """Each look differs from the model with a chance d, where 3d² - 2d³ is the case's error."""
    d = 0.5 - np.sin(np.arcsin(1 - 2 * cases.error) / 3)
    _dissent(cases, np.where(cases.wrong, 3 * (1 - d) / (3 - 2 * d), 3 * d / (1 + 2 * d)), rng)


def _shared_errors(cases: Cases, rng: Generator) -> None:
    """Where the model is wrong, one of the three nearly always makes the same mistake."""
    _dissent(cases, np.where(cases.wrong, 0.9, 0.03), rng)


def _appeals(change: Change) -> Feature:
    return Feature(study=change, appeals=True)


def slips(rate: float) -> Feature:
    return _appeals(lambda cases, rng: _dissent(cases, 3 * rate, rng))


def gives_in(share: float, *, flips: bool = False, looks: tuple[int, ...] = (1, 2)) -> Feature:
    """On that share of the cases, these later looks copy the model, or flip the first label."""

    def change(cases: Cases, rng: Generator) -> None:
        recognised = rng.random(cases.size) < share
        given = ~cases.turned[:, 0] if flips else cases.wrong
        for look in looks:
            cases.turned[recognised, look] = given[recognised]

    return _appeals(change)


AMBIGUOUS, SHARED_ERRORS = _appeals(_ambiguous), _appeals(_shared_errors)
