"""One cutoff under test, whichever method tested it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from nullband.core.analysis import CUTOFF_SLACK


@dataclass(frozen=True)
class Trial:
    """`chosen` marks the widest cutoff that its method certifies for that side and option.

    `n` and `n_right` count cases. `accuracy` is what the bounds are on: it weighs the cases, and
    gives each cluster one vote. For a `recall`, all three are about the true cases, and "right"
    means not rejected. `blanket_bound` is the lower bound for taking every case.
    """

    side: str
    method: str
    cutoff: float
    n: int
    n_right: int
    share: float
    accuracy: float | None
    level: float
    lower_bound: float | None
    reaches_target: bool
    target: float
    upper_bound: float | None = None
    blanket_bound: float | None = None
    option: str | None = None
    measure: Literal["accuracy", "recall"] = "accuracy"
    chosen: bool = False


def with_widest_chosen(trials: Iterable[Trial]) -> list[Trial]:
    """Choose, for each side and option, the last of the widest cutoffs that passed.

    Where the reject side has a recall and an accuracy to meet, its cutoff must meet both.
    """
    listed = list(trials)
    passed = [trial for trial in listed if trial.reaches_target]
    if {"accuracy", "recall"} <= {trial.measure for trial in listed if trial.side == "reject"}:
        most = max((t.cutoff for t in passed if t.measure == "recall"), default=-1) + CUTOFF_SLACK
        passed = [
            t
            for t in passed
            if t.side == "accept" or (t.measure == "accuracy" and t.cutoff <= most)
        ]
    by_width = sorted(passed, key=lambda t: t.cutoff if t.side == "reject" else -t.cutoff)
    best = {(trial.side, trial.option): trial for trial in by_width}
    return [replace(t, chosen=best.get((t.side, t.option)) is t) for t in listed]
