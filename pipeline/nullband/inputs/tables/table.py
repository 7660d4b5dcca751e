"""A table as text cells, which remembers the row that each came from."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias, cast

from nullband.core.errors import NullbandError, nearest, some
from nullband.core.paths import leaves
from nullband.core.values import fold
from nullband.inputs.tables.cells import Columns, Nested, unpacked

if TYPE_CHECKING:
    import polars as pl

__all__ = ["BLANKS", "Column", "Nested", "Table", "quoted"]

_PATH_ROWS = 200
# What `str.strip` removes. By itself, polars would leave four of them.
BLANKS = "".join(filter(str.isspace, map(chr, range(0x3001))))

SUFFIXES = {".csv", ".tsv", ".xlsx", ".parquet", ".json", ".jsonl", ".ndjson", ".gz", ".eval"}
"""The usual endings of a table's file."""

Cells: TypeAlias = "Sequence[str] | pl.Series"
Batch: TypeAlias = "tuple[Sequence[int], Mapping[str, Cells]]"
"""Some rows' numbers and their cells by column. A column that a batch lacks is empty there."""


class Column(Sequence[str]):
    """Cells that stay on disk until they are asked for."""

    @abstractmethod
    def series(self) -> "pl.Series": ...

    @abstractmethod
    def take(self, indices: Sequence[int]) -> list[str]: ...

    @abstractmethod
    def text_bytes(self) -> int: ...


@dataclass(frozen=True)
class LogColumns:
    """What the columns of an evaluation tool's log hold, so that nothing has to be guessed.

    `votes` has each scorer's columns. `verdicts` are the judge's, if it is clear which one that is.
    `reasons` has the column of a scorer's reasoning under the first of its votes.
    """

    tool: str
    verdicts: tuple[str, ...]
    votes: Mapping[str, tuple[str, ...]]
    reasons: Mapping[str, str]
    edits: tuple[str, ...]

    @property
    def scored(self) -> list[str]:
        """Every column that tells what a scorer said, and so must not reach a labeller."""
        return [*self.columns_of(list(self.votes)), *self.reasons.values(), *self.edits]

    def columns_of(self, names: Sequence[str]) -> list[str]:
        """A scorer's name stands for all its epochs or repeats."""
        return [column for name in names for column in self.votes.get(name, [name])]


@dataclass(frozen=True)
class Table:
    """Without a header, the columns are named "1", "2" and so on.

    `skipped` has the numbers of the rows above the table that were taken for titles.
    """

    name: str
    columns: dict[str, Sequence[str]]
    rows: Sequence[int]
    has_header: bool = True
    skipped: Sequence[int] = ()
    log: LogColumns | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", Columns(self.columns))

    def paths(self) -> list[str]:
        """The dotted paths into the mappings that the first rows hold."""
        first = range(min(len(self.rows), _PATH_ROWS))
        found = (
            path
            for name in self.columns
            for cell in self.take(name, first)
            if isinstance(cell, Nested)
            for path in leaves(unpacked(cell), name)
        )
        return [path for path in dict.fromkeys(found) if path not in self.columns]

    def find(self, name: str) -> str | None:
        """The column of that name, whatever its letter case, of that number or at that path."""
        if name in self.columns:
            return name
        matches = [column for column in self.columns if fold(column) == fold(name)]
        if len(matches) > 1:
            raise NullbandError(f'{self.name}: several columns are named "{name}". Rename one.')
        if not matches and name.isdecimal() and 0 < int(name) <= len(self.columns):
            return list(self.columns)[int(name) - 1]
        if matches:
            return matches[0]
        return name if cast(Columns, self.columns).inner(name) else None

    def need(self, name: str, setting: str, *, position: int | None = None) -> str:
        """As `find`, but absence is an error. `position` serves two columns without a header."""
        if found := self.find(name):
            return found
        if self.has_header:
            hint = (
                f"{nearest(name, [*self.columns, *self.paths()])} Name the right one in {setting}."
            )
            raise NullbandError(f'{self.name} has no column "{name}". {hint}')
        if position and len(self.columns) == 2:
            return str(position)
        raise NullbandError(
            f'{self.name} has no header row, so no column is named "{name}". Add a header, or '
            f"set {setting} to the column's number."
        )

    def need_labels(self, name: str, setting: str, *, position: int | None = None) -> str:
        """As `need`, for a column that is to say what was true."""
        found = self.need(name, setting, position=position)
        if self.log and found in self.log.scored:
            raise NullbandError(
                f'{self.name}: "{found}" cannot be the labels. It holds what a scorer said, or a '
                f"person's edits, which {self.log.tool} takes beside the judge's answer and are "
                "therefore exposed. Label the cases without seeing it, in a file of their own."
            )
        return found

    def ids(self, name: str, setting: str) -> list[str]:
        return [cell.strip() for cell in self.columns[self.need(name, setting, position=1)]]

    def series(self, name: str) -> "pl.Series":
        """The cells of a column that `find` or `need` has named."""
        import polars as pl

        cells = self.columns[name]
        if isinstance(cells, Column):
            return cells.series().alias(name)
        return pl.Series(name, cells, pl.String)

    def take(self, name: str, indices: Sequence[int]) -> list[str]:
        """Some cells of a column, in the order asked."""
        cells = self.columns[name]
        return cells.take(indices) if isinstance(cells, Column) else [cells[i] for i in indices]

    def only(self, indices: Sequence[int]) -> "Table":
        """Those rows, under the numbers that they have in the file."""
        columns: dict[str, Sequence[str]] = {
            name: self.take(name, indices) for name in self.columns
        }
        rows = [self.rows[index] for index in indices]
        return replace(self, columns=columns, rows=rows)

    def row_bytes(self) -> int:
        """About how much memory an average row takes once it is read from disk."""
        stored = sum(c.text_bytes() for c in self.columns.values() if isinstance(c, Column))
        return stored // max(1, len(self.rows)) + 80 * len(self.columns)

    def id_series(self, name: str, setting: str) -> "pl.Series":
        """As `ids`."""
        return self.series(self.need(name, setting, position=1)).str.strip_chars(BLANKS)

    def where(self, indices: Sequence[int]) -> str:
        """
        >>> Table("a.csv", {}, [2, 3, 5]).where([0, 2])
        'a.csv, rows 2, 5'
        """
        word = "row" if len(indices) == 1 else "rows"
        return f"{self.name}, {word} {some([self.rows[i] for i in indices])}"


def quoted(cell: str) -> str:
    """A cell for a message: on one line, and cut short."""
    text = " ".join(cell.split())
    return f'"{text[:30]}…"' if len(text) > 30 else f'"{text}"'
