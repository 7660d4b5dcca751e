"""Each declared group's agreement, overall and past the cutoff, and whether it is weak."""

from collections.abc import Sequence

import numpy as np

from nullband.core.analysis import Analysis
from nullband.core.rows import Row
from nullband.core.slices import Slice
from nullband.stats.answers import UNNAMED_GROUP, Judged, Part
from nullband.stats.cells import Bools, Ints
from nullband.stats.cutoffs.claims import passing
from nullband.stats.intervals import share_of
from nullband.stats.slices import LEVEL, Counts, p_value


def group_columns(judged: Judged, analysis: Analysis, cutoffs: Sequence[Row]) -> list[Row]:
    """For each group among the parts, in their order. `cutoffs` are the measurement's rows."""
    groups = [(part, part.rows) for part in judged.parts if part.rows is not None]
    if not groups:
        return []
    everything, past = np.ones(len(judged.p), dtype=bool), np.zeros(len(judged.p), dtype=bool)
    for row in _in_use(cutoffs):
        past |= passing(judged, analysis, row["side"], row["cutoff"], row["option"])
    independent = everything
    if judged.design:
        independent = np.zeros_like(everything)
        independent[judged.design.plain_sample()] = True
    overall, beyond = (_Scope(judged, own, independent) for own in (everything, past))
    level = LEVEL / len(groups) / (2 if past.any() and not past.all() else 1)
    return [_columns(part, rows, overall, beyond, level) for part, rows in groups]


def _in_use(cutoffs: Sequence[Row]) -> list[Row]:
    """Those that passed or, if none did, the one of each side and option that came nearest."""
    if chosen := [row for row in cutoffs if row["chosen"]]:
        return chosen
    tested = (row for row in cutoffs if row["n"] and row["measure"] == "accuracy")
    nearest_last = sorted(tested, key=lambda row: (row["lower_bound"] or 0, row["n"]))
    return list({(row["side"], row["option"]): row for row in nearest_last}.values())


class _Scope:
    """The cases among which a group is held against the rest. Tests count independent ones only."""

    def __init__(self, judged: Judged, among: Bools, independent: Bools) -> None:
        self._right, self._design, self._among = judged.agrees, judged.design, among
        self._voting = among & independent
        self._votes = int(self._voting.sum()), int((self._voting & ~self._right).sum())
        self._weights = among if judged.weights is None else among * judged.weights
        self._totals = float(self._weights.sum()), float(self._weights[self._right].sum())

    def figures(self, rows: Ints, name: str) -> Row:
        own = rows[self._among[rows]]
        weights, right = self._weights[own], self._right[own]
        rest, rest_right = self._totals[0] - weights.sum(), self._totals[1] - weights[right].sum()
        elsewhere = float(np.clip(rest_right / rest, 0, 1)) if rest > 1e-6 else None
        share = share_of(right, self._design and self._design[own])
        return share.named(name) | {f"{name}_elsewhere": elsewhere}

    def size(self, rows: Ints) -> int:
        return int(self._among[rows].sum())

    def is_weak(self, rows: Ints, level: float) -> bool:
        own = rows[self._voting[rows]]
        counts = Counts(*self._votes, len(own), int((~self._right[own]).sum()))
        return counts.is_worth_naming and p_value(counts) <= level


def _columns(part: Part, rows: Ints, overall: _Scope, beyond: _Scope, level: float) -> Row:
    weak = None
    if overall.is_weak(rows, level):
        weak = "overall"
    elif beyond.is_weak(rows, level):
        weak = "past_cutoff"
    lines = None
    if weak and part.name and part.name != "folder":  # A policy does not see a file's folder.
        value = "" if part.value == UNNAMED_GROUP else part.value
        lines = Slice(column=part.name, equals=value).gate_lines
    return {
        **overall.figures(rows, "agreement"),
        **beyond.figures(rows, "past_agreement"),
        "past_n": beyond.size(rows),
        "weak": weak,
        "gate_lines": lines,
    }
