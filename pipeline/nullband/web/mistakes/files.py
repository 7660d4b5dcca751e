"""Mistakes as a file: CSV, XLSX or JSON Lines."""

from collections.abc import Callable, Sequence
from pathlib import Path

import orjson

from nullband.core.errors import require
from nullband.report.sheets import csv_sheet, xlsx_sheet
from nullband.web.mistakes.listing import ShownMistake

Writer = Callable[[Sequence[ShownMistake]], bytes]

_WIDE = ("note", "reasoning", "document", "sent")
_WIDTHS = {name: 60 if name in _WIDE else 14 for name in ShownMistake.__annotations__}


def writer_for(path: Path) -> Writer:
    writers = {".csv": _csv, ".xlsx": _xlsx, ".jsonl": _json_lines, ".ndjson": _json_lines}
    require(path.suffix.lower() in writers, f"{path}: name a .csv, .xlsx or .jsonl file.")
    return writers[path.suffix.lower()]


def _csv(rows: Sequence[ShownMistake]) -> bytes:
    return csv_sheet(list(_WIDTHS), map(_cells, rows))


def _xlsx(rows: Sequence[ShownMistake]) -> bytes:
    return xlsx_sheet(_WIDTHS, list(map(_cells, rows)))


def _json_lines(rows: Sequence[ShownMistake]) -> bytes:
    return b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)


def _cells(row: ShownMistake) -> list[str]:
    return [_cell(value) for value in row.values()]


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return "; ".join(value)
    if isinstance(value, dict):
        return "; ".join(f"{name}={own}" for name, own in value.items())
    return "" if value is None else str(value)
