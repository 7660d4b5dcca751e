"""From a file's bytes to a table, whatever its format."""

import datetime
import sys
import zipfile
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import orjson

from nullband.core import limits
from nullband.core.errors import NullbandError, require
from nullband.core.files import check_unpacked, decode
from nullband.tables.delimited import delimited_rows
from nullband.tables.layout import Row, find_named_header, to_table
from nullband.tables.table import Nested, Table

_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"


def read_table(path: Path, wanted: Sequence[str] = ()) -> Table:
    """Read a table; "-" is standard input. The `wanted` column names help to find its header."""
    if str(path) == "-":
        return parse_table(sys.stdin.buffer.read(limits.TABLE_BYTES + 1), "standard input", wanted)
    require(path.exists(), f"{path} does not exist.")
    require(not path.is_dir(), f"{path} is a folder, not a table.")
    limits.check_size(path.name, path.stat().st_size, limits.TABLE_BYTES)
    return parse_table(path.read_bytes(), path.name, wanted)


def parse_table(data: bytes, name: str, wanted: Sequence[str] = ()) -> Table:
    limits.check_size(name, len(data), limits.TABLE_BYTES)
    if data.startswith(_PARQUET):
        return _parquet(data, name)
    if data.startswith((_ZIP, _OLD_EXCEL)):
        return to_table(_sheet_rows(data, name, wanted), name, wanted)
    text = decode(data, name)
    if text[:1000].lstrip().removeprefix("[").lstrip().startswith("{"):
        return _json(text, name)
    return to_table(delimited_rows(text, name, wanted), name, wanted)


def as_cell(value: object) -> str:
    """A typed cell as the text that a CSV file would hold."""
    match value:
        case None:
            return ""
        case str():
            return value.replace("\r\n", "\n")
        case bool():
            return "true" if value else "false"
        case float() if value.is_integer() and abs(value) < 1e16:
            return str(int(value))
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
        case list() | dict():
            return Nested(orjson.dumps(value, default=str).decode())
    return str(value)


def _parquet(data: bytes, name: str) -> Table:
    import polars as pl

    try:
        frame = pl.read_parquet(BytesIO(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise NullbandError(f"{name} is a damaged Parquet file. Write it again.") from None
    # Through text, a 32-bit 0.7 stays 0.7 and so stays in its bin.
    frame = frame.with_columns(pl.col(pl.Float32).cast(pl.String))
    columns: dict[str, Sequence[str]] = {c.name: list(map(as_cell, c.to_list())) for c in frame}
    return Table(name, columns, range(1, frame.height + 1))


def _sheet_rows(data: bytes, name: str, wanted: Sequence[str]) -> list[Row]:
    """The first sheet with the wanted header, or else the one sheet that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    sheets: dict[str, list[Row]] = {}
    try:
        if data.startswith(_ZIP):
            check_unpacked(data, name, limits.WORKBOOK_UNPACKED_BYTES)
        book = CalamineWorkbook.from_filelike(BytesIO(data))
        for title in book.sheet_names:
            grid = book.get_sheet_by_name(title).to_python(skip_empty_area=False)
            rows = [(n, list(map(as_cell, cells))) for n, cells in enumerate(grid, 1)]
            rows = [row for row in rows if any(map(str.strip, row[1]))]
            if find_named_header(rows, wanted) is not None:
                return rows
            if any(sum(map(bool, cells)) > 1 for _, cells in rows):
                sheets[title] = rows
    except (CalamineError, zipfile.BadZipFile):
        raise NullbandError(f"{name} is not a readable workbook. Save it again as .xlsx.") from None
    require(
        len(sheets) < 2,
        f"{name} has tables on several sheets ({', '.join(sheets)}). Save the one to read alone.",
    )
    return next(iter(sheets.values()), [])


def _json(text: str, name: str) -> Table:
    """JSON Lines, or one array of objects."""
    whole = text.lstrip().startswith("[")
    lines = [(1, text)] if whole else enumerate(text.split("\n"), 1)
    records: dict[int, object] = {}
    for number, line in lines:
        try:
            if line.strip():
                records[number] = orjson.loads(line)
        except orjson.JSONDecodeError as error:
            raise NullbandError(
                f"{name}, line {number + error.lineno - 1}: not valid JSON. Each line must hold "
                "one object, with null for a missing value."
            ) from None
    if whole and isinstance(array := records[1], list):
        records = dict(enumerate(array, 1))
    objects = []
    for number, record in records.items():
        if not isinstance(record, dict):
            raise NullbandError(f"{name}, row {number}: not a JSON object.")
        objects.append(record)
    keys = dict.fromkeys(key for record in objects for key in record)
    try:
        columns: dict[str, Sequence[str]] = {k: [as_cell(r.get(k)) for r in objects] for k in keys}
    except orjson.JSONEncodeError:
        raise NullbandError(f"{name}: a value is nested too deeply.") from None
    return Table(name, columns, list(records))
