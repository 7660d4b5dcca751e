"""Whether a round sends a slice to a person, and has the labels in which it could be found.

A slice is picked for its mistakes, so on those labels the rest looks better than it is. No level
pays for that.
"""

import polars as pl

from nullband.core.slices import MARK_DIGITS
from nullband.rounds.frozen import OpenRound
from nullband.rounds.tries import tries_of
from nullband.study.settings import SliceGate

_MARKS_TO_TELL = 2  # One text may well come again among fresh cases.


def was_slice_found_here(round_: OpenRound) -> bool:
    if not (gates := round_.settings.slice_gates):
        return False
    if any(_has_the_texts(round_, gate) for gate in gates):
        return True
    shared = [row for own in tries_of(round_).values() for row in own.earlier if row["same_labels"]]
    if any((row["variant"] or "").startswith("lost ledger") for row in shared):
        return True
    earlier = {row["round"] for row in shared} - {round_.name}
    return not all(_had_the_slices(round_, name) for name in earlier)


def _has_the_texts(round_: OpenRound, gate: SliceGate) -> bool:
    """Whether the file in which `check` found it gave this round's labels."""
    if not (marks := gate.found_on.split()):
        return False
    texts = round_.state.cases("text", where=pl.col("reached"))["text"]
    own = texts.str.head(MARK_DIGITS)
    return own.filter(own.is_in(marks)).n_unique() >= _MARKS_TO_TELL


def _had_the_slices(round_: OpenRound, name: str) -> bool:
    """Whether that round set them aside before it saw an answer. A pilot's gates may be newer."""
    other = OpenRound.of_ledger(round_.study.whole, name, round_.question)
    if other is None or other.settings.purpose == "pilot":
        return False
    theirs = [gate.rule for gate in other.settings.slice_gates]
    return all(gate.rule in theirs for gate in round_.settings.slice_gates)
