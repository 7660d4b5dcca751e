"""A table with one row per case."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import orjson

from nullband.core.document import Document
from nullband.core.errors import NullbandError, require
from nullband.core.values import fold
from nullband.study.settings import CorpusSettings
from nullband.tables import Nested, read_table
from nullband.tables.reader import as_cell
from nullband.tables.table import quoted


def read_rows(
    path: Path, settings: CorpusSettings, reserved: Collection[str]
) -> dict[str, Document | str]:
    """Each row's document. `reserved` columns, such as labels, are never part of one."""
    wanted = settings.text_columns
    table = read_table(path, [settings.id, *wanted])
    ids = table.ids(settings.id, "[corpus] id")
    texts = [table.need(name, "[corpus] text", position=2) for name in wanted]
    hidden = {fold(name) for name in (settings.id, *reserved)}
    hidden |= {fold(table.find(name) or name) for name in hidden if name.isdecimal()}
    for name in texts:
        require(
            fold(name) not in hidden,
            f'[corpus] text cannot be "{name}": ids, labels and recorded answers are never shown '
            "or sent.",
        )
    others = {
        name: cells
        for name, cells in table.columns.items()
        if fold(name) not in hidden and (name not in texts or len(texts) > 1)
        if table.has_header or name != "1"
    }
    nothing: dict[str, object] = {}
    found: dict[str, Document | str] = {}
    rows = zip(ids, *(table.columns[name] for name in texts), strict=True)
    for index, (case, *parts) in enumerate(rows):
        if not case:
            raise NullbandError(f"{table.where([index])}: the id is empty. Give every row one.")
        meta = {name: _value(cells[index]) for name, cells in others.items()} or nothing
        document = Document(_joined(parts), meta)
        if found.setdefault(case, document) != document:
            raise NullbandError(
                f"{table.where([ids.index(case), index])}: two different rows have the id "
                f"{quoted(case)}. Give each case an id of its own."
            )
    return found


def row_document(
    row: Mapping[str, object], texts: Sequence[str], hidden: Collection[str]
) -> Document:
    """One row from the user's own code, read as `read_rows` would read it from a file."""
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
