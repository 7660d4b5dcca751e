"""JSON's typed values as a table of text cells."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import orjson

from nullband.core import limits
from nullband.core.decoding import TextFile
from nullband.core.errors import NullbandError, require, some
from nullband.core.paths import ABSENT, at
from nullband.inputs.tables.cells import as_cell
from nullband.inputs.tables.layout import to_table
from nullband.inputs.tables.logs import json_log
from nullband.inputs.tables.source import TableFile
from nullband.inputs.tables.table import Batch, Table

_USUAL_WRAPPERS = ("results", "data", "rows", "records", "items", "predictions")
_ASIDE = r"^[ \t]*```.*|//.*"  # A code fence or a comment.
_START = re.compile(rf'(?:\s|{_ASIDE})*+(?:\[(?:\s|{_ASIDE})*+(?:[{{\]]|\[\s*[-\d"])|\{{)', re.M)
# What people and Python's json module write, though JSON forbids it. Strings are passed over.
_LOOSE = re.compile(
    rf'("(?:[^"\\\n]|\\.)*+"?)|{_ASIDE}|,(?=(?:\s|{_ASIDE})*+(?:[]}}]|\Z))|(NaN)|(-?Infinity)', re.M
)


def is_json(text: str) -> bool:
    return bool(_START.match(text[:10_000]))


def json_table(source: TableFile, text: TextFile) -> Table:
    """JSON Lines, or one array of objects or of arrays. An object may wrap an array of objects."""
    name, wanted = source.name, source.wanted
    text.rewind()
    is_lines = _is_json_lines(text)
    text.rewind()
    if is_lines:
        return Table(name, *source.keep(_line_batches(source, text)))
    ((_, whole),) = _records([text.read()], name, 1)
    if isinstance(whole, dict) and (log := json_log(whole, name)):
        return log
    rows = _unwrapped(whole, name, wanted) if isinstance(whole, dict) else whole
    records = dict(enumerate(rows if isinstance(rows, list) else [rows], 1))
    arrays = [(n, row) for n, row in records.items() if isinstance(row, list)]
    if len(arrays) == len(records):
        grid = [(n, list(map(as_cell, row))) for n, row in arrays]
        return to_table([row for row in grid if any(map(str.strip, row[1]))], name, wanted)
    return Table(name, _columns(records.items(), name), list(records))


def _is_json_lines(lines: Iterable[str]) -> bool:
    """Whether the first line is a whole object, and more follows."""
    first = list(islice(filter(None, (_strict(line).strip() for line in lines)), 2))
    return len(first) == 2 and first[0][0] == "{" and first[0][-1] == "}"


def _line_batches(source: TableFile, text: TextFile) -> Iterator[Batch]:
    done = 0
    while stretch := text.read(source.batch_size):
        lines = stretch.removesuffix("\n").split("\n")
        records = dict(_records(lines, source.name, done + 1))
        yield list(records), _columns(records.items(), source.name)
        done += len(lines)


def _unwrapped(whole: dict[str, Any], name: str, wanted: Sequence[str]) -> list[Any]:
    """The rows in one object: its list of objects, its columns, or else the object itself."""

    def held(row: object) -> int:
        return sum(at(row, column) is not ABSENT for column in wanted)

    lists = dict(_lists_of_objects(whole, ""))
    most = max((held(rows[0]) for rows in lists.values()), default=0)
    if lists and most >= held(whole):
        fitting = [path for path, rows in lists.items() if held(rows[0]) == most]
        fitting = [path for path in fitting if path in _USUAL_WRAPPERS] or fitting
        require(
            len(fitting) == 1,
            f"{name} holds several lists of rows ({some(fitting)}). Save the one to read alone.",
        )
        return lists[fitting[0]]
    columns = list(whole.values())
    if columns and all(isinstance(c, list) and len(c) == len(columns[0]) for c in columns):
        return [dict(zip(whole, row, strict=True)) for row in zip(*columns, strict=True)]
    if columns and all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns):
        numbers = list(columns[0])  # pandas writes each column as a mapping from row numbers.
        if all(map(str.isdecimal, numbers)):
            return [{key: column[number] for key, column in whole.items()} for number in numbers]
    return [whole]


def _lists_of_objects(value: dict[str, Any], path: str) -> Iterator[tuple[str, list[Any]]]:
    for key, inner in value.items():
        if isinstance(inner, dict) and path.count(".") < limits.NESTING:
            yield from _lists_of_objects(inner, f"{path}{key}.")
        elif isinstance(inner, list) and inner and isinstance(inner[0], dict):
            is_one_answer = key not in _USUAL_WRAPPERS and _are_scored_classes(inner)
            if not is_one_answer:
                yield path + key, inner


def _are_scored_classes(items: list[Any]) -> bool:
    """Such a list is a classifier's answer to one case, and no table of cases."""
    if not all(isinstance(item, dict) and item.keys() == {"label", "score"} for item in items):
        return False
    return len({item["label"] for item in items if isinstance(item["label"], str)}) == len(items)


def _records(lines: Iterable[str], name: str, first_line: int) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(lines, first_line):
        try:
            yield number, orjson.loads(line)
        except orjson.JSONDecodeError:
            if (line := _strict(line)).strip():
                yield number, _loaded(line, name, number)


def _strict(text: str) -> str:
    """
    >>> _strict('{"url": "http://a,]", "p": NaN,} // Checked')
    '{"url": "http://a,]", "p": null} '
    """
    return _LOOSE.sub(lambda m: m[1] or (m[2] and "null") or (m[3] and f'"{m[3]}"') or "", text)


def _loaded(text: str, name: str, first_line: int) -> object:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise NullbandError(
            f"{name}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}). The file "
            "must hold one array of rows, or one whole object on each line."
        ) from None


def _columns(records: Iterable[tuple[int, object]], name: str) -> dict[str, Sequence[str]]:
    objects = []
    for number, record in records:
        if not isinstance(record, dict):
            raise NullbandError(f"{name}, row {number}: this row is not a JSON object, {{...}}.")
        objects.append(record)
    keys = dict.fromkeys(key for record in objects for key in record)
    try:
        return {key: [as_cell(record.get(key)) for record in objects] for key in keys}
    except orjson.JSONEncodeError:
        raise NullbandError(f"{name}: a value is nested too deeply.") from None
