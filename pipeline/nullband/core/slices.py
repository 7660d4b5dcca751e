"""A slice: a plain rule on a case, by a word of its text, its length or one of its columns."""

import json
import math
import re
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import PurePath

from nullband.core.errors import require

_GROUP_CHARACTERS = 200
MARK_DIGITS = 8
"""How much of a text's hash stands for it in a gate's `found_on`."""
EDGE = "[^A-Za-z0-9]"
"""What may stand beside a word. Every database agrees on this, and on no wider set."""


@dataclass(frozen=True)
class Slice:
    """`at_least` and `below` are about a column's number, or else about the text's characters.

    >>> [Slice(word="fee").holds(text) for text in ("A FEE?", "coffee")]
    [True, False]
    >>> Slice(below=5).holds("four"), Slice(column="age", at_least=65).holds("", "64")
    (True, False)
    """

    word: str | None = None
    column: str | None = None
    equals: str | None = None
    at_least: float | None = None
    below: float | None = None

    def __post_init__(self) -> None:
        limits = [limit for limit in (self.at_least, self.below) if limit is not None]
        tests = (self.word is not None) + (self.equals is not None) + bool(limits)
        needs_column = self.equals is not None
        fits = bool(self.column) == needs_column or bool(limits)
        require(
            tests == 1 and fits,
            'a slice is one of: "word"; "column" with "equals"; or "at_least" or "below", which '
            "count the text's characters unless there is a column.",
        )
        require(
            self.word is None or self.word.isalnum(),
            f'the word "{self.word}" must be one word, of letters and digits only.',
        )
        require(all(map(math.isfinite, limits)), "at_least and below must be finite numbers.")
        require(not limits[1:] or limits[0] < limits[1], "at_least must be less than below.")

    def holds(self, text: str, cell: str = "") -> bool:
        """`cell` is the case's value in the column. One that is no number is in no range."""
        if self.word:
            return bool(self._pattern.search(text))
        if self.equals is not None:
            return cell.strip() == self.equals.strip()
        number = number_in(cell) if self.column else len(text.strip())
        if math.isnan(number):
            return False
        high_enough = self.at_least is None or number >= self.at_least
        return high_enough and (self.below is None or number < self.below)

    @property
    def title(self) -> str:
        """
        >>> Slice(word="fee").title, Slice(at_least=80.0).title
        ('word: fee', 'length: 80 or more')
        """
        if self.word:
            return f"word: {self.word}"
        if self.equals is not None:
            return f"{self.column}: {self.equals or '(empty)'}"
        return f"{self.column or 'length'}: {self._range}"

    @property
    def kind(self) -> str:
        if self.word:
            return "word"
        return "column" if self.column else "length"

    @property
    def in_words(self) -> str:
        """
        >>> Slice(below=80).in_words, Slice(column="age", at_least=65).in_words
        ('texts whose length in characters is under 80', 'cases whose "age" is 65 or more')
        """
        if self.word:
            return f'texts with the word "{self.word}"'
        if not self.column:
            return f"texts whose length in characters is {self._range}"
        value = self._range if self.equals is None else _quoted(self.equals)
        return f"cases whose {_quoted(self.column)} is {'empty' if self.equals == '' else value}"

    @property
    def gate_lines(self) -> str:
        """The keys of its gate in study.toml.

        >>> Slice(below=80.0).gate_lines.splitlines()
        ['kind = "slice"', 'below = 80']
        """
        lines = ['kind = "slice"']
        for key, value in asdict(self).items():
            if value is not None:
                written = _quoted(value) if isinstance(value, str) else f"{value:.12g}"
                lines.append(f"{key} = {written}")
        return "\n".join(lines)

    @property
    def _range(self) -> str:
        limits = [] if self.at_least is None else [f"{self.at_least:.12g} or more"]
        if self.below is not None:
            limits.append(f"under {self.below:.12g}")
        return ", ".join(limits)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """It looks back only once it has the letters, which is far quicker."""
        return re.compile(f"{self.letters}(?<![A-Za-z0-9]{self.letters})(?![A-Za-z0-9])")

    @property
    def letters(self) -> str:
        """The word in any letter case, for a regular expression or a GLOB.

        >>> Slice(word="é1").letters
        '[Éé][1]'
        """
        return "".join(map(_either_case, self.word or ""))


def _quoted(text: str) -> str:
    """As a TOML string, on one line."""
    written = json.dumps(text, ensure_ascii=False)
    return "".join(own if own.isprintable() else f"\\U{ord(own):08x}" for own in written)


def _either_case(letter: str) -> str:
    forms = {form for form in (letter, letter.lower(), letter.upper()) if len(form) == 1}
    return f"[{''.join(sorted(forms))}]"


def number_in(cell: str) -> float:
    """NaN unless it is written as a database would read it."""
    try:
        number = float(cell)
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def group_value(value: object) -> str:
    """A column's or a front-matter key's value, as groups and slices compare it."""
    if isinstance(value, str):
        return value[:_GROUP_CHARACTERS]
    if isinstance(value, PurePath):
        return str(value)
    values = value if isinstance(value, list) else [] if value is None else [value]
    parts = (str(own).lower() if isinstance(own, bool) else str(own) for own in values)
    return group_value(", ".join(parts))
