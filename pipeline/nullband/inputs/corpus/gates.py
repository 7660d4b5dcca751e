"""Rules that decide a case without any model."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from nullband.core.dates import has_date
from nullband.core.document import Document
from nullband.core.errors import NullbandError, require
from nullband.core.patterns import UserPattern
from nullband.core.slices import Slice, group_value
from nullband.study import usercode
from nullband.study.settings import Gate, SliceGate


class Gatekeeper:
    """A round's gates, in order. `root` is where the user's functions are.

    With `whole_rows`, a document that lacks a slice's column is an error, since it may be in it.
    """

    def __init__(self, gates: Sequence[Gate], root: Path, *, whole_rows: bool = False) -> None:
        self._tests = [(gate, _test(gate, root, whole_rows)) for gate in gates]

    def stopped_by(self, document: Document) -> Gate | None:
        """The first gate that decides the document, or None if it goes on to the model."""
        for gate, passes in self._tests:
            if passes(document) == gate.absent:
                return gate
        return None


def cell_of(document: Document, column: str) -> str | None:
    """Its value as it was written, or None if the document has no such column."""
    written = document.raw or document
    key = written.key(column)
    return group_value(written.meta[key]) if key else None


def _is_outside(rule: Slice, whole_rows: bool, document: Document) -> bool:
    cell = cell_of(document, rule.column) if rule.column else ""
    require(
        cell is not None or not whole_rows,
        f'The document lacks the column "{rule.column}", by which a gate sends cases to a person. '
        "Give the whole row, with an empty value where there is none.",
    )
    return not rule.holds(document.text, cell or "")


def _test(gate: Gate, root: Path, whole_rows: bool) -> Callable[[Document], bool]:
    if isinstance(gate, SliceGate):
        return partial(_is_outside, gate.rule, whole_rows)
    if gate.kind == "date_presence":
        return lambda document: has_date(document.whole)
    if gate.pattern:
        pattern = UserPattern(gate.pattern, "gate")
        return lambda document: pattern.occurs_in(document.whole)
    reference = gate.function or ""
    function = usercode.load(root, reference)

    def passes(document: Document) -> bool:
        try:
            result = function(document)
        except usercode.FAULTS as error:
            raise NullbandError(f"The gate {usercode.failure(reference, error)}.") from None
        require(not isinstance(result, str), f"The gate {reference} must return True or False.")
        return bool(result)

    return passes
