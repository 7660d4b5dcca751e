"""The ways in which a world is untidy. Each changes a table of generated cases in place."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.random import Generator

TARGET = 0.9
JUST_UNDER = 0.103
"""An error rate that misses the target by so little that luck has its best chance."""
TRUTH, CHOICE = ("no", "yes"), ("billing", "refund", "repair")
GRADES = ("1", "2", "3", "4", "5")
GATED_WORD = "unsubscribe"
_POPULAR = 26**8
"""From here on, texts' numbers are the same in each draw, so their copies come again."""


class Cases:
    """One array for each thing that is known of a case. They begin tidy and independent."""

    def __init__(self, size: int, options: int, rng: Generator) -> None:
        self.size = size
        self.answer = rng.integers(options, size=size)  # The model's, or a gate's.
        self.place = rng.random(size)  # 1 is the model's surest.
        self.luck = rng.random(size)  # The answer is wrong if this is under its chance of error.
        self.mean_error = np.full(size, JUST_UNDER)  # Over all the cases with this answer.
        self.hardness = np.ones(size)  # The chance of error, relative to those other cases.
        self.own_error = np.full(size, np.nan)  # Where set, it replaces those two.
        self.text = rng.integers(_POPULAR, size=size)
        self.customer = self.text.copy()
        self.weight = np.ones(size)
        self.reworded = np.zeros(size, dtype=bool)
        self.gated = np.zeros(size, dtype=bool)
        self.easy = np.zeros(size, dtype=bool)
        self.unanswerable = np.zeros(size, dtype=bool)
        self.error = np.zeros(size)
        self.skipped = np.zeros(size, dtype=bool)
        self.blank = np.zeros(size, dtype=bool)
        self.timed_out = np.zeros(size, dtype=bool)
        self.turned = np.zeros((size, 3), dtype=bool)  # The looks that differ from the majority.

    @property
    def wrong(self) -> np.ndarray:
        return self.luck < self.error

    @property
    def step(self) -> np.ndarray:
        """The place in thirds, from 0 for the least sure to 2."""
        return (3 * self.place).astype(int).clip(max=2)

    def share(self, first: np.ndarray, *columns: str) -> None:
        """Each case takes these columns from the case at its index in `first`."""
        for column in columns:
            setattr(self, column, getattr(self, column)[first])


Change = Callable[[Cases, Generator], None]
Says = Callable[[Sequence[str], int, int], dict[str, str]]
"""A judge's cells by their column, from the options, its answer and a case's `step`."""


@dataclass(frozen=True)
class Feature:
    """`traffic` shapes all cases, and `study` only those that are measured, once errors are known.

    The settings are what a user who knows their data would declare, and no more.
    """

    traffic: Change | None = None
    study: Change | None = None
    corpus: dict[str, Any] = field(default_factory=dict)
    analysis: dict[str, Any] = field(default_factory=dict)
    gates: tuple[dict[str, Any], ...] = ()
    options: tuple[str, ...] = TRUTH
    sampled_at_random: bool = False
    appeals: bool = False
    protects: int | None = None
    """The answer that is so rare that a policy must leave the target share of its cases alone."""
    says: Says | None = None
    """With this, the model is a judge that states no probability."""
    ties: bool = False
    """Whether the judge's least sure step is a tie, which no policy may decide."""


def _some(cases: Cases, share: float, rng: Generator) -> np.ndarray:
    return rng.random(cases.size) < share


def _errors_mostly(cases: Cases, share: float, rng: Generator) -> np.ndarray:
    return rng.random(cases.size) < np.where(cases.wrong, share, 0.003)


def _heavy_customers(cases: Cases, rng: Generator) -> None:
    heavy = _some(cases, 0.3, rng)
    cases.customer[heavy] = _POPULAR + rng.integers(5, size=heavy.sum())
    cases.hardness[heavy] *= 6


def _copies(cases: Cases, rng: Generator) -> None:
    copied = _some(cases, 0.25, rng)
    cases.text[copied] = _POPULAR + cases.answer[copied]
    cases.place[copied] = 0.99
    cases.hardness[copied] *= 4


def _families(cases: Cases, rng: Generator) -> None:
    first = np.arange(cases.size) // 10 * 10
    cases.share(first, "text", "answer", "mean_error", "place", "luck", "gated", "own_error")
    cases.reworded[:] = True


def _ties(cases: Cases, rng: Generator) -> None:
    cases.place = (cases.step + 0.6) / 3


def _weights(cases: Cases, rng: Generator) -> None:
    heavy = _some(cases, 0.25, rng)
    cases.weight[heavy] = 3
    cases.hardness[heavy] *= 4


def _unanswerable(cases: Cases, rng: Generator) -> None:
    cases.unanswerable = _some(cases, 0.03, rng)
    cases.own_error[cases.unanswerable] = 0.5


def _easy(cases: Cases, rng: Generator) -> None:
    cases.easy = (cases.text % 5 < 2) & (cases.text < _POPULAR) & np.isnan(cases.own_error)
    cases.own_error[cases.easy] = 0.002


def _skips(cases: Cases, rng: Generator) -> None:
    cases.skipped = _errors_mostly(cases, 0.35, rng)


def _blanks(cases: Cases, rng: Generator) -> None:
    cases.blank |= _errors_mostly(cases, 0.7, rng)


def _unsampled(cases: Cases, rng: Generator) -> None:
    cases.blank |= _some(cases, 0.6, rng)


def _timeouts(cases: Cases, rng: Generator) -> None:
    cases.timed_out = _errors_mostly(cases, 0.3, rng)


def conversations(long: int) -> Feature:
    """Half of the cases are in conversations this long, which are harder and fail as one."""

    def change(cases: Cases, rng: Generator) -> None:
        sizes = np.where(_some(cases, 1 / (1 + long), rng), long, 1)
        cases.hardness[np.repeat(sizes, sizes)[: cases.size] == long] *= 6
        first = np.repeat(np.cumsum(sizes) - sizes, sizes)[: cases.size]
        cases.share(first, "customer", "answer", "mean_error", "luck")

    return Feature(change, corpus={"cluster": "customer"})


def gate(error: float, share: float = 0.3) -> Feature:
    """A rule that answers no for a share of the cases."""

    def change(cases: Cases, rng: Generator) -> None:
        cases.gated = _some(cases, share, rng)
        cases.answer[cases.gated], cases.own_error[cases.gated] = 0, error

    return Feature(change, gates=({"kind": "pattern", "pattern": GATED_WORD, "absent": True},))


def rare(answer: int) -> Feature:
    """13% of the cases have this answer. The side against it is accurate, and loses 30% of them."""

    def change(cases: Cases, rng: Generator) -> None:
        cases.answer = np.where(_some(cases, 0.1, rng), answer, 1 - answer)
        cases.mean_error[cases.answer != answer] = 0.044

    return Feature(change, protects=answer)


RARE_BEHIND_A_GATE = replace(gate(0.025, share=0.8), protects=1)
HEAVY_CUSTOMERS = Feature(_heavy_customers, corpus={"cluster": "customer"})
COPIES = Feature(_copies)
DUPLICATES_DROPPED = Feature(corpus={"unique": True})
FAMILIES = Feature(_families)
TIES = Feature(_ties)
WEIGHTS = Feature(_weights, corpus={"weight": "weight"})
FAILING_FOR_GOOD = Feature(_unanswerable)
FAILING_FOR_NOW = Feature(study=_timeouts)
SKIPS = Feature(study=_skips)
BLANKS = Feature(study=_blanks)
SAMPLED_AT_RANDOM = Feature(study=_unsampled, sampled_at_random=True)
RECALL = Feature(analysis={"recall": TARGET})
OPTIONS = Feature(analysis={"targets": dict.fromkeys(CHOICE, TARGET)}, options=CHOICE)
EASY_FOR_A_CHEAP_MODEL = Feature(_easy)
