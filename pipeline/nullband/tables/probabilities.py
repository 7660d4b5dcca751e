"""Columns of probabilities, written as shares or as percentages."""

from collections.abc import Sequence
from dataclasses import dataclass

from nullband.core.values import is_missing, parse_number


@dataclass(frozen=True)
class ProbabilityColumn:
    """`values` has None where the cell is empty or invalid; `invalid` lists the latter."""

    values: list[float | None]
    invalid: list[int]
    read_as_percent: bool


def read_probabilities(cells: Sequence[str], *, percent: bool = False) -> ProbabilityColumn:
    """Bare numbers are percentages if `percent`, or if nearly all of them are above 1.

    Zeros and ones are no evidence either way.

    >>> read_probabilities(["87", "5", "1"]).values
    [0.87, 0.05, 0.01]
    >>> read_probabilities(["0.2", "70%", "1.01"]).invalid
    [2]
    """
    parsed = {cell: parse_number(cell) for cell in dict.fromkeys(cells)}
    bare = [n[0] for n in map(parsed.__getitem__, cells) if n and not n[1] and n[0] not in (0, 1)]
    above = [value for value in bare if 1 < value <= 100]
    guessed = not percent and len(above) >= 0.8 * len(bare) and max(above, default=0) >= 2
    shares: dict[str, float | None] = {}
    for cell, number in parsed.items():
        value = -1.0 if number is None else number[0]
        if number and (number[1] or percent or guessed):
            value = round(value / 100, 15)
        shares[cell] = value if 0 <= value <= 1 else None
    values = [shares[cell] for cell in cells]
    invalid = [i for i, value in enumerate(values) if value is None and not is_missing(cells[i])]
    return ProbabilityColumn(values, invalid, guessed)
