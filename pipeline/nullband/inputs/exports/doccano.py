"""doccano: a ZIP with a table for each person, or one such table alone."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from nullband.core import limits
from nullband.core.errors import NullbandError
from nullband.inputs.exports.votes import (
    Vote,
    case_id,
    field,
    has,
    holds_json,
    one_value,
    parsed,
    rows_of,
)
from nullband.inputs.tables.reader import parse_table
from nullband.inputs.tables.table import Table

NAME = "doccano"
_EVERYONE = "all"  # The file of a project whose members share their labels.


def fits(table: Table) -> bool:
    """In its CSV, the lists are plain text, and `id` is still doccano's own number."""
    names = list(table.columns)
    flat = names[:2] + names[-2:] == ["id", "text", "label", "Comments"] and "case_id" in names
    return flat or (holds_json(table, "label") and holds_json(table, "Comments"))


def files_in(path: Path) -> list[tuple[str, Table]]:
    """Each person's name and table. None unless the file is a ZIP of nothing but tables."""
    if not path.is_file() or path.suffix.lower() == ".eval" or not zipfile.is_zipfile(path):
        return []
    try:
        with zipfile.ZipFile(path) as archive:
            members = {PurePosixPath(m.filename): m for m in archive.infolist() if not m.is_dir()}
            names = sorted(name for name in members if not name.name.startswith("."))
            if any(name.suffix not in (".jsonl", ".json", ".csv") for name in names):
                return []
            size = sum(member.file_size for member in members.values())
            limits.check_size(f"{path.name}, unpacked,", size, limits.WORKBOOK_UNPACKED_BYTES)
            return [
                (name.stem, parse_table(data, f"{path.name}/{name.name}", ["id", "label"]))
                for name in names
                if (data := archive.read(members[name])).strip(b"[] \r\n")
            ]
    except (zipfile.BadZipFile, zlib.error, RuntimeError):
        raise NullbandError(f"{path.name} is a damaged or locked ZIP. Export it again.") from None


def votes(table: Table, id_name: str, person: str = "") -> Iterator[Vote]:
    person = person or PurePosixPath(table.name).stem
    column = "cats" if has(table, "cats") else table.need("label", NAME)
    for where, row in rows_of(table):
        if value := one_value(parsed(row[column])):
            yield Vote(
                where,
                case_id(where, row, id_name, "case_id"),
                row,
                "label",
                value,
                "" if person == _EVERYONE else person,
                renumbered=id_name == "id" and not field(row, "case_id"),
            )
