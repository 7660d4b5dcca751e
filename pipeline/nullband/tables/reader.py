"""From a file's bytes to a table, whatever its format."""

import sys
import zipfile
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from nullband.core import limits
from nullband.core.errors import NullbandError, require
from nullband.core.files import check_unpacked, decode
from nullband.tables.delimited import delimited_rows
from nullband.tables.layout import Row, find_named_header, to_table
from nullband.tables.records import PARQUET, as_cell, is_json, json_table, parquet_table
from nullband.tables.table import Table

__all__ = ["as_cell", "parse_table", "read_table"]

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
BIG_BYTES = 4 * limits.MB
_PARQUET_PACKING = 16  # About how many times smaller than its text a Parquet file can be.


def read_table(path: Path, wanted: Sequence[str] = (), cache: Path | None = None) -> Table:
    """Read a table; "-" is standard input. The `wanted` column names help to find its header.

    A big table's cells stay on disk, in the file `cache` if later processes should find them too.
    """
    if str(path) == "-":
        return parse_table(sys.stdin.buffer.read(limits.TABLE_BYTES + 1), "standard input", wanted)
    require(path.exists(), f"{path} does not exist.")
    require(not path.is_dir(), f"{path} is a folder, not a table.")
    limits.check_size(path.name, path.stat().st_size, limits.TABLE_BYTES)
    if _is_worth_streaming(path):
        from nullband.tables.streaming import stream_table

        if table := stream_table(path, wanted, cache):
            return table
    return parse_table(path.read_bytes(), path.name, wanted)


def _is_worth_streaming(path: Path) -> bool:
    if not path.is_file():  # A pipe can be read only once.
        return False
    with path.open("rb") as file:
        start = file.read(len(PARQUET))
    size = path.stat().st_size * (_PARQUET_PACKING if start == PARQUET else 1)
    return size >= BIG_BYTES and start not in (_ZIP, _OLD_EXCEL)


def parse_table(data: bytes, name: str, wanted: Sequence[str] = ()) -> Table:
    limits.check_size(name, len(data), limits.TABLE_BYTES)
    if data.startswith(PARQUET):
        return parquet_table(data, name)
    if data.startswith((_ZIP, _OLD_EXCEL)):
        return to_table(_sheet_rows(data, name, wanted), name, wanted)
    text = decode(data, name)
    if is_json(text):
        return json_table(text, name)
    return to_table(delimited_rows(text, name, wanted), name, wanted)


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
