"""One Parquet file per table and round, each replaced whole."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from nullband.core.errors import NullbandError
from nullband.core.files import replacing
from nullband.core.rows import Row, Tables
from nullband.store.schema import schemas
from nullband.study.study import Study

_TYPES = {"text": pl.String, "int": pl.Int64, "real": pl.Float64, "bool": pl.Boolean}


def table_path(study: Study, table: str, round_name: str) -> Path:
    return study.warehouse / table / f"{round_name}.parquet"


def write_table(
    study: Study, table: str, round_name: str, rows: Iterable[Row] | pl.DataFrame
) -> int:
    """Write the rows under the declared schema, and count them. A missing column is null."""
    types = {column.name: _TYPES[column.type] for column in schemas()[table].columns[1:]}
    if isinstance(rows, pl.DataFrame):
        frame, given = rows, set(rows.columns)
    else:
        listed = list(rows)
        given = set(listed[0]) if listed else set()
        frame = pl.DataFrame({k: [row.get(k) for row in listed] for k in types}, types)
    if unknown := given - types.keys():
        raise KeyError(f"{table} declares no column {sorted(unknown)}")
    absent = (pl.lit(None).alias(name) for name in types if name not in frame.columns)
    whole = frame.with_columns(*absent, round=pl.lit(round_name)).cast(pl.Schema(types))
    with replacing(table_path(study, table, round_name)) as draft, draft.open("wb") as file:
        whole.select("round", *types).head(frame.height).write_parquet(file)
    return frame.height


def read_tables(study: Study, round_name: str, tables: Iterable[str]) -> Tables:
    found = {}
    for table in tables:
        try:
            data = table_path(study, table, round_name).read_bytes()
            found[table] = pl.read_parquet(data).to_dicts()
        except (FileNotFoundError, pl.exceptions.PolarsError):
            raise NullbandError(
                f'The round "{round_name}" has no results yet: its table "{table}" is missing. '
                f"Run: nullband run {round_name}"
            ) from None
    return found
