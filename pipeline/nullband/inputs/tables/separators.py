"""Which character separates the cells of delimited text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from nullband.core.errors import NullbandError
from nullband.inputs.tables.layout import SAMPLE_ROWS, find_named_header

if TYPE_CHECKING:
    from _csv import Reader

# In order of preference: where a comma and another separator both fit, as in "0,87;1", the comma
# is the decimal mark.
SEPARATORS = "\t;|, "
_DECIMAL, _WORD = r"(?:[01],\d+|\d+,\d+%)", r"(?:[01]|[^\W\d]+)"
_SPLIT_DECIMAL = re.compile(f"{_DECIMAL},{_WORD}|{_WORD},{_DECIMAL}")

COMMA_TWICE = (
    "the comma is both separator and decimal mark. Save the file with semicolons between the "
    "columns, or with decimal points."
)


def find_separator(sample: str, name: str, wanted: Sequence[str]) -> str:
    separator = max(SEPARATORS, key=lambda candidate: _fit(sample, candidate, wanted))
    if separator in ", ":
        _refuse_split_decimals(sample, name)
    return separator


def cell_reader(lines: Iterable[str], separator: str, *, strict: bool = False) -> "Reader":
    """A `strict` one refuses a quotation mark that is not where CSV puts it."""
    if separator == " ":
        lines = map(_spaced_alike, lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _spaced_alike(line: str) -> str:
    return re.sub(r"(?<=\d) %", "%", line.replace("\t", " ")).strip() + "\n"


def _fit(sample: str, separator: str, wanted: Sequence[str]) -> tuple[bool, float]:
    """Whether this separator shows the wanted header, and how evenly it splits the rows."""
    every = enumerate(cell_reader(io.StringIO(sample), separator), 1)
    rows = list(islice((row for row in every if any(map(str.strip, row[1]))), SAMPLE_ROWS))
    widths = [len(cells) for _, cells in rows]
    split = Counter(width for width in widths if width > 1)
    if not split:
        return False, 0
    width, even = max(split.items(), key=lambda item: (item[1], item[0]))
    named = find_named_header(rows, wanted) is not None
    if separator == " ":  # Any prose splits at spaces, so they must be the only separator there.
        last = "".join(rows[-1][1])
        named = named and 2 * even >= len(widths)  # Else the name is just a word in a sentence.
        return named, 0.5 * even / len(widths) * (not re.search(r"[;|]|(?<!\d),|,(?!\d)", last))
    body = len(widths) - widths.index(width)  # Title lines above the table do not count.
    evenness = 1.0 if even / body >= 0.75 and 3 * even >= len(widths) else 0.6 * even / body
    if even == 1 < len(rows) and "\n" in rows[-1][1][-1]:
        evenness *= 0.9  # As in `&nbsp;"`, where a closing quote seems to open a cell.
    if separator == "," and _only_decimal_commas(rows[-1][1]):
        evenness -= 0.7  # Enough to lose to spaces.
    return named, evenness


def _only_decimal_commas(cells: Sequence[str]) -> bool:
    """As in "0,87 ja", where spaces separate the columns."""
    return bool(re.fullmatch(r"\d+,\d+ ?%? +\w+|\w+ +\d+,\d+ ?%?", ",".join(cells).strip()))


def _refuse_split_decimals(sample: str, name: str) -> None:
    lines = [line for line in sample.replace(" ", "").split("\n")[:SAMPLE_ROWS] if line]
    split = [line for line in lines if _SPLIT_DECIMAL.fullmatch(line)]
    named_three = any(re.fullmatch(r"[^\d,][^,]*(,[^\d,][^,]*){2}", line) for line in lines[:10])
    # Among whole percentages, one "92,5%" is enough: it cannot be an id beside a probability.
    mixed = any("%" in line for line in split) and lines[-1].count(",") + lines[0].count(",") < 4
    if (2 * len(split) >= len(lines) > 0 or mixed) and not named_three:
        raise NullbandError(f'{name}: in "{split[0]}", {COMMA_TWICE}')
