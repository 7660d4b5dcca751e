"""Keeping a record to one sheet: what there can be many of is cut, and the print is sized."""

import math
from collections.abc import Sequence
from unicodedata import east_asian_width

from nullband.core.errors import some

MOST_NAMES = 5
_SHEET_POINTS = 715
"""The height to print in on US Letter, which is shorter than A4."""
_LINE_POINTS = 800
"""A line holds this many characters at 1 point, in a wide font."""
_FIXED_EMS = 27
"""The headings, the place to sign and the footer."""


def print_size(paragraphs: Sequence[str], cells: Sequence[str]) -> float:
    """The largest size of print at which these, and rows with those first cells, fit a sheet."""

    def lines(text: str, width: float) -> int:
        return math.ceil(sum(2 if east_asian_width(c) in "WF" else 1 for c in text) / width)

    for points in (quarters / 4 for quarters in range(40, 19, -1)):
        width = _LINE_POINTS / points
        ems = sum(1.3 * lines(text, width) + 0.2 for text in paragraphs)
        ems += sum(1.2 * lines(text, max(20, width - 45)) + 0.5 for text in cells)
        if (_FIXED_EMS + ems) * points <= _SHEET_POINTS:
            break
    return points


def names(names: Sequence[str]) -> str:
    return some([short(name) for name in names], MOST_NAMES)


def short(text: str, most: int = 32) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most - 1]}…"
