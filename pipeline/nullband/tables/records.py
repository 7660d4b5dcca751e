"""Tables of typed values, from JSON and Parquet, as text cells."""

import datetime
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import TYPE_CHECKING

import orjson

from nullband.core.errors import NullbandError
from nullband.tables.table import Nested, Table

if TYPE_CHECKING:
    import polars as pl

PARQUET = b"PAR1"


def as_cell(value: object) -> str:
    """A typed cell as the text that a CSV file would hold."""
    match value:
        case None:
            return ""
        case str():
            return value.replace("\r\n", "\n") if "\r" in value else value
        case bool():
            return "true" if value else "false"
        case float() if value.is_integer() and abs(value) < 1e16:
            return str(int(value))
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
        case list() | dict():
            return Nested(orjson.dumps(value, default=str).decode())
    return str(value)


def parquet_table(data: bytes, name: str) -> Table:
    import polars as pl

    with reading_parquet(name):
        frame = pl.read_parquet(BytesIO(data))
    return Table(name, {c.name: typed_cells(c) for c in frame}, range(1, frame.height + 1))


@contextmanager
def reading_parquet(name: str) -> Iterator[None]:
    import polars as pl

    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise NullbandError(f"{name} is a damaged Parquet file. Write it again.") from None


def typed_cells(column: "pl.Series") -> list[str]:
    import polars as pl

    if column.dtype == pl.Float32:  # Through text, a 32-bit 0.7 stays 0.7 and so stays in its bin.
        column = column.cast(pl.String)
    return list(map(as_cell, column.to_list()))


def is_json(text: str) -> bool:
    return text[:1000].lstrip().removeprefix("[").lstrip().startswith("{")


def json_table(text: str, name: str) -> Table:
    """JSON Lines, or one array of objects."""
    whole = text.lstrip().startswith("[")
    records = dict(json_records([text] if whole else text.split("\n"), name))
    if whole and isinstance(array := records[1], list):
        records = dict(enumerate(array, 1))
    return Table(name, json_columns(records.items(), name), list(records))


def json_records(lines: Iterable[str], name: str) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(lines, 1):
        try:
            if line and not line.isspace():
                yield number, orjson.loads(line)
        except orjson.JSONDecodeError as error:
            raise NullbandError(
                f"{name}, line {number + error.lineno - 1}: not valid JSON. Each line must hold "
                "one object, with null for a missing value."
            ) from None


def json_columns(records: Iterable[tuple[int, object]], name: str) -> dict[str, Sequence[str]]:
    objects = []
    for number, record in records:
        if not isinstance(record, dict):
            raise NullbandError(f"{name}, row {number}: not a JSON object.")
        objects.append(record)
    keys = dict.fromkeys(key for record in objects for key in record)
    try:
        return {key: [as_cell(record.get(key)) for record in objects] for key in keys}
    except orjson.JSONEncodeError:
        raise NullbandError(f"{name}: a value is nested too deeply.") from None
