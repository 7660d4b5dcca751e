"""From a file's bytes to a table, whatever its format."""

import gzip
import sys
import zlib
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from nullband.core import limits
from nullband.core.decoding import TextFile
from nullband.core.errors import NullbandError, require
from nullband.core.files import signature
from nullband.inputs.tables.delimited import delimited_table
from nullband.inputs.tables.layout import to_table
from nullband.inputs.tables.logs import packed_log
from nullband.inputs.tables.records import is_json, json_table
from nullband.inputs.tables.source import TableFile
from nullband.inputs.tables.table import Table
from nullband.inputs.tables.workbooks import OLD_EXCEL, ZIP, sheet_rows

_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"
_SAMPLE_CHARACTERS = 200_000
BIG_BYTES = 4 * limits.MB
UNPACKED_BYTES = 256 * limits.MB  # A packed table is unpacked in memory, however big it is.
_FORMATS = "Save the table as CSV, JSON, Parquet or .xlsx. Only gzip is unpacked for you."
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
    if not path.is_file():  # A pipe can be read only once.
        return parse_table(path.read_bytes(), path.name, wanted)
    with path.open("rb") as file:
        packing = _PARQUET_PACKING if file.read(len(_PARQUET)) == _PARQUET else 1
        is_big = path.stat().st_size * packing >= BIG_BYTES
        stamp = f"{path.resolve()!a}:{signature(path)}" if is_big else None
        return _table(TableFile(file, path.name, wanted, stamp, cache))


def parse_table(data: bytes, name: str, wanted: Sequence[str] = ()) -> Table:
    limits.check_size(name, len(data), limits.TABLE_BYTES)
    return _table(TableFile(BytesIO(data), name, wanted))


def _table(source: TableFile) -> Table:
    if _starts_with(source.file, _GZIP):
        source = replace(source, file=_gunzipped(source.file, source.name))
    file, name, wanted = source.file, source.name, source.wanted
    if _starts_with(file, _PARQUET):
        from nullband.inputs.tables.parquet import parquet_table

        return parquet_table(source)
    if _starts_with(file, ZIP) and (log := packed_log(file, name)):
        return log
    if _starts_with(file, ZIP, OLD_EXCEL):
        return to_table(sheet_rows(file.read(), name, wanted), name, wanted)
    text = TextFile(file, name, _FORMATS)
    sample = text.read(_SAMPLE_CHARACTERS)[:_SAMPLE_CHARACTERS]
    if is_json(sample):
        return json_table(source, text)
    return delimited_table(source, text, sample)


def _starts_with(file: BinaryIO, *marks: bytes) -> bool:
    file.seek(0)
    start = file.read(max(map(len, marks)))
    file.seek(0)
    return start.startswith(marks)


def _gunzipped(packed: BinaryIO, name: str) -> BinaryIO:
    pieces, size = [], 0
    try:
        with gzip.open(packed) as file:
            while piece := file.read(limits.MB):
                require(
                    (size := size + len(piece)) <= UNPACKED_BYTES,
                    f"{name} unpacks to over {UNPACKED_BYTES // limits.MB:,} MB, the limit for a "
                    "gzip file. Unpack it first: a plain file may be larger.",
                )
                pieces.append(piece)
    except (OSError, EOFError, zlib.error):
        raise NullbandError(f"{name} is a damaged gzip file. Pack or copy it again.") from None
    return BytesIO(b"".join(pieces))
