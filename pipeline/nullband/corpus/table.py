"""A table with one row per case."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import repeat

import orjson

from nullband.core.document import Document
from nullband.core.errors import require
from nullband.core.values import fold
from nullband.study.settings import CorpusSettings
from nullband.tables import Nested, Table
from nullband.tables.records import as_cell


class TableRows:
    """A table's rows as documents. `reserved` columns, such as labels, are never part of one."""

    def __init__(self, table: Table, settings: CorpusSettings, reserved: Collection[str]) -> None:
        self.table = table
        self._texts = texts = [
            table.need(name, "[corpus] text", position=2) for name in settings.text_columns
        ]
        hidden = {fold(name) for name in (settings.id, *reserved)}
        hidden |= {fold(table.find(name) or name) for name in hidden if name.isdecimal()}
        for name in texts:
            require(
                fold(name) not in hidden,
                f'[corpus] text cannot be "{name}": ids, labels and recorded answers are never '
                "shown or sent.",
            )
        self.keys = [
            name
            for name in table.columns
            if fold(name) not in hidden and (name not in texts or len(texts) > 1)
            if table.has_header or name != "1"
        ]

    def documents(self, rows: Sequence[int]) -> Iterator[Document]:
        columns = [map(_value, self.table.take(name, rows)) for name in self.keys]
        metas = (dict(zip(self.keys, row, strict=True)) for row in zip(*columns, strict=True))
        return map(Document, self.wholes(rows), metas if columns else repeat({}))

    def wholes(self, rows: Sequence[int]) -> Iterator[str]:
        parts = [self.table.take(name, rows) for name in self._texts]
        return map(_joined, zip(*parts, strict=True)) if parts[1:] else map(str.strip, parts[0])

    def values(self, rows: Sequence[int], name: str) -> Iterator[object]:
        key = Document("", dict.fromkeys(self.keys)).key(name)
        return map(_value, self.table.take(key, rows)) if key else repeat(None, len(rows))


def row_document(
    row: Mapping[str, object], texts: Sequence[str], hidden: Collection[str]
) -> Document:
    """One row from the user's own code, read as `TableRows` would read it from a file."""
    cells = Document("", {name: as_cell(value) for name, value in row.items()})
    keys = [cells.key(name) or "" for name in texts]
    require(all(keys), f"A document needs the fields {', '.join(texts)}.")
    left_out = {*map(fold, hidden), *(map(fold, keys) if len(keys) == 1 else ())}
    meta = {name: _value(cell) for name, cell in cells.meta.items() if fold(name) not in left_out}
    return Document(_joined([cells.meta[key] for key in keys]), meta)


def _joined(parts: Sequence[str]) -> str:
    return "\n\n".join(filter(None, map(str.strip, parts)))


def _value(cell: str) -> object:
    return orjson.loads(str(cell)) if isinstance(cell, Nested) else cell.strip()
