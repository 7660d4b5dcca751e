"""Langfuse's scores, a row for each."""

from collections.abc import Iterator

from nullband.tables.exports.votes import Vote, case_id, field, has, rows_of
from nullband.tables.table import Table

NAME = "Langfuse"
_SUBJECTS = ("traceId", "trace_id")


def fits(table: Table) -> bool:
    scored = any(has(table, name) for name in ("value", "stringValue", "string_value"))
    return scored and any(has(table, subject, "name", "source") for subject in _SUBJECTS)


def votes(table: Table, id_name: str) -> Iterator[Vote]:
    """Only the source ANNOTATION is surely a person. EVAL is a model, and API can be anything."""
    for where, row in rows_of(table):
        if id_name == "id" and not field(row, *_SUBJECTS):  # A score of a session or of a run.
            continue
        yield Vote(
            where,
            case_id(where, row, id_name, *_SUBJECTS, inside="metadata"),
            row,
            row["name"],
            field(row, "stringValue", "string_value", "value"),
            field(row, "authorUserName", "authorUserId", "author_user_id"),
            "label" if field(row, "source").upper() == "ANNOTATION" else "machine",
        )
