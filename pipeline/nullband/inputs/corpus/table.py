"""A table with one row per case."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import repeat

from nullband.core.document import Document
from nullband.core.errors import require
from nullband.core.paths import ABSENT, Fields, at, remove
from nullband.core.values import fold
from nullband.inputs.documents.cells import read_cell, read_value
from nullband.inputs.tables import Table
from nullband.inputs.tables.cells import as_cell, unpacked
from nullband.study.settings import CorpusSettings


class TableRows:
    """A table's rows as documents. `reserved` columns, such as labels, are never part of one."""

    def __init__(self, table: Table, settings: CorpusSettings, reserved: Collection[str]) -> None:
        self.table, self.text_columns = table, settings.text_columns
        self._texts = texts = [
            table.need(name, "[corpus] text", position=2) for name in settings.text_columns
        ]
        hidden = {fold(name) for name in (settings.id, *reserved)}
        hidden |= {fold(table.find(name) or name) for name in hidden if name.isdecimal()}
        hidden |= set(map(fold, table.log.scored if table.log else ()))
        for name in texts:
            require(
                fold(name) not in hidden,
                f'[corpus] text cannot be "{name}": ids, labels and recorded answers are never '
                "shown or sent.",
            )
        self._left_out = {*hidden, *(map(fold, texts) if len(texts) == 1 else ())}
        self._columns = [
            name
            for name in table.columns
            if fold(name) not in self._left_out
            if table.has_header or name != "1"
        ]
        self._inner = [name for name in self._left_out if "." in name]

    @cached_property
    def keys(self) -> list[str]:
        """The columns that a document's `meta` holds, and the dotted paths into them."""
        paths = (
            path
            for path in self.table.paths()
            if not any(f"{fold(path)}.".startswith(f"{name}.") for name in self._left_out)
        )
        return [*self._columns, *paths]

    def documents(self, rows: Sequence[int]) -> Iterator[Document]:
        return map(
            cells_document, zip(*self._cells(rows), strict=True), self._metas(rows, self._columns)
        )

    def _metas(self, rows: Sequence[int], names: Sequence[str]) -> Iterator[Fields]:
        columns = [map(unpacked, self.table.take(name, rows)) for name in names]
        for row in zip(*columns, strict=True) if columns else repeat((), len(rows)):
            yield _without(dict(zip(names, row, strict=True)), self._inner)

    def wholes(self, rows: Sequence[int]) -> Iterator[str]:
        return _joined_rows([map(read_cell, column) for column in self._cells(rows)])

    def raw_wholes(self, rows: Sequence[int]) -> Iterator[str]:
        return _joined_rows(self._cells(rows))

    def _cells(self, rows: Sequence[int]) -> list[Iterable[str]]:
        return [self.table.take(name, rows) for name in self._texts]

    def values(self, rows: Sequence[int], name: str) -> Iterator[object]:
        asked = f"{fold(name)}."
        holders = [column for column in self._columns if asked.startswith(f"{fold(column)}.")]
        key = Document("", dict.fromkeys(holders)).key(name) or name
        return (meta.get(key) for meta in self._metas(rows, holders))


def row_document(
    row: Mapping[str, object], texts: Sequence[str], hidden: Collection[str]
) -> Document:
    """One row from the user's own code, read as `TableRows` would read it from a file."""
    fields = {name: unpacked(as_cell(value)) for name, value in row.items()}
    parts = [at(fields, name) for name in texts]
    require(ABSENT not in parts, f"A document needs the fields {', '.join(texts)}.")
    left_out = {*map(fold, hidden), *(map(fold, texts) if len(texts) == 1 else ())}
    meta = {name: value for name, value in fields.items() if fold(name) not in left_out}
    inner = [name for name in left_out if "." in name]
    return cells_document(list(map(as_cell, parts)), _without(meta, inner))


def cells_document(texts: Sequence[str], meta: Mapping[str, object]) -> Document:
    """A row's text cells and its other columns, as their reader would see them."""
    raw = Document(_joined(texts), meta)
    text = _joined(list(map(read_cell, texts)))
    read = {name: read_value(value) for name, value in meta.items()}
    if text == raw.text and all(read[name] is value for name, value in meta.items()):
        return raw
    return Document(text, Fields(read) if isinstance(meta, Fields) else read, raw=raw)


def _without(meta: dict[str, object], paths: Sequence[str]) -> Fields:
    """A label or an id inside a nested column is no more part of a document than any other."""
    for path in paths:
        remove(meta, path)
    return Fields(meta)


def _joined_rows(columns: Sequence[Iterable[str]]) -> Iterator[str]:
    return map(_joined, zip(*columns, strict=True)) if columns[1:] else map(str.strip, columns[0])


def _joined(parts: Sequence[str]) -> str:
    return "\n\n".join(filter(None, map(str.strip, parts)))
