"""Picking rows out of result tables. The rows' types are in `nullband.schemas`."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, TypeVar, cast

# Unchecked. Prefer a row type and `Tables` from `nullband.schemas`.
Row = dict[str, Any]
Tables: TypeAlias = Any

M = TypeVar("M", bound=Mapping[str, Any])


def where(rows: Iterable[M], **wanted: object) -> list[M]:
    """The rows with these values. A column that a row lacks raises KeyError.

    >>> where([{"side": "accept"}, {"side": "reject"}], side="accept")
    [{'side': 'accept'}]
    """
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def of_measurement(tables: M, verdict: Mapping[str, object]) -> M:
    """One measurement's rows. Tables that are about the whole round stay whole."""
    key = {name: verdict.get(name) for name in ("model", "served_model")}
    own = {
        name: where(rows, **key) if rows and key.keys() <= rows[0].keys() else rows
        for name, rows in tables.items()
    }
    return cast(M, own)
