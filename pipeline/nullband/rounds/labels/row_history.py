"""What a row of a label file said before, so that only a person's edits count as new.

The ledger remembers each imported row as text: `label|ambiguous|key|note's hash|labeller`. An
unmarked row has no `ambiguous`, and one that is not from our own sheet ends before the key.
"""

import unicodedata
from collections import defaultdict
from typing import NamedTuple, Self

import polars as pl

from nullband.core.hashing import digest
from nullband.core.values import fold
from nullband.ledger.records import GivenLabel
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.sheet_keys import SheetKey

_MARKED = "|ambiguous"


class RowCells(NamedTuple):
    """The cells that a person fills in. `note` is a hash, or empty."""

    label: str = ""
    ambiguous: bool = False
    note: str = ""

    @classmethod
    def of(cls, given: GivenLabel) -> Self:
        """Spreadsheets save line ends and accents in different ways, which is no edit."""
        words = unicodedata.normalize("NFC", given.note).split()
        return cls(given.label, given.ambiguous, digest(*words)[:8] if words else "")


def remembered_row(given: GivenLabel, key: str) -> str:
    """A row of our own sheet, as the ledger keeps it."""
    mark = _MARKED if given.ambiguous else ""
    return f"{given.label}{mark}|{key}|{RowCells.of(given).note}|{fold(given.labeller)}"


class RowPast(NamedTuple):
    """A row as it was `exported`, and as its labeller imported it since, the oldest first.

    `here` are the imports from a file of this name, and `elsewhere` those from other files.
    """

    exported: RowCells
    here: list[RowCells]
    elsewhere: list[RowCells]

    def before(self, now: RowCells) -> RowCells:
        """What `now` is an edit of.

        A file of a new name may be an old copy, so there an earlier label is never an edit.
        """
        if self.here:
            return self.here[-1]
        earlier = [self.exported, *self.elsewhere]
        if now in earlier:
            return now
        if now.label in (cells.label for cells in earlier):
            return earlier[-1]._replace(label=now.label)
        return earlier[-1]

    def may_be_old_copy(self, now: RowCells) -> bool:
        """Whether it could as well be a later file, in which an edit was taken back."""
        is_later = bool(self.elsewhere) and now != self.elsewhere[-1]
        return not self.here and is_later and self.before(now) == now


class RowHistory:
    """Of some cases of a round, for a file that is imported as `source`."""

    def __init__(self, round_: OpenRound, ids: pl.Series, source: str) -> None:
        self._round, self._source = round_, source
        self._rows: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._seals: dict[str, list[tuple[str, str, GivenLabel]]] = defaultdict(list)
        for case, origin, row in round_.state.rows_of(ids).iter_rows():
            self._rows[case].append((origin, row))
        for case, content, seal, *given in round_.state.seals_of(ids).iter_rows():
            self._seals[case].append((content, seal, GivenLabel(*given)))

    def of_table(self, case: str) -> RowPast:
        """Any table but our own sheet is known only by its name."""
        here = [_cells(row) for origin, row in self._rows[case] if origin == self._source]
        return RowPast(RowCells(), here, [])

    def of_sheet(self, case: str, key: str, given: GivenLabel) -> RowPast:
        """Two people's copies of a sheet may share a file's name, so each has a past of its own."""
        past, name = RowPast(self._exported(case, key, given), [], []), fold(given.labeller)
        for origin, row in self._rows[case]:
            start, found, end = row.partition(f"|{key}")
            note, _, labeller = end.removeprefix("|").partition("|")
            if found and (labeller == name or not labeller or not name):
                imports = past.here if origin == self._source else past.elsewhere
                imports.append(_cells(start, note))
        return past

    def _exported(self, case: str, cell: str, given: GivenLabel) -> RowCells:
        """A key that names no seal fits each seal with the label and the mark that it showed."""
        key, name, question = SheetKey.parse(cell), self._round.name, self._round.question
        fitting = [
            RowCells.of(held)
            for content, seal, held in self._seals[case]
            for named in (seal, "")
            if key
            and key.holds(
                SheetKey.of(
                    name, case, content, held.label, held.ambiguous, named, question=question
                )
            )
        ]
        if RowCells.of(given) in fitting:
            return RowCells.of(given)
        return fitting[0] if fitting else RowCells()


def _cells(start: str, note: str = "") -> RowCells:
    return RowCells(start.removesuffix(_MARKED), start.endswith(_MARKED), note)
