"""The key on each row of an exported sheet. It starts with a letter, so it stays text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from nullband.core.hashing import digest
from nullband.core.question import ONLY_QUESTION

KEY_COLUMN = "content_hash"
NOT_NEEDED = "(not needed)"
"""In the cell of a question that the row does not ask."""

_KEY = re.compile(r"h([0-9a-f]{12})-([0-9a-f]{14})-((?:[0-9a-f]{8})+)")


@dataclass(frozen=True, slots=True)
class SheetKey:
    """Hashes of the document that was shown, of its id, and of the round and the label shown.

    The last is repeated for each question of the row, and may be followed by one of the export.
    """

    content: str
    case: str
    shown: str

    @classmethod
    def of(
        cls,
        round_name: str,
        case: str,
        content: str,
        label: str = "",
        ambiguous: bool = False,
        seal: str = "",
        *,
        question: str = ONLY_QUESTION,
    ) -> Self:
        """Without a label, it is the key of a blind row. The `seal` tells which note it showed."""
        named = [] if question == ONLY_QUESTION else [question]
        named += [seal] if seal else []
        shown = digest(round_name, case, content, label, ambiguous, *named)[:8]
        return cls(content[:12], id_hash(case), shown)

    @classmethod
    def joined(cls, keys: Sequence[Self], export: str = "") -> Self:
        """The key of a row, from those of its questions.

        The hash `export` tells a renamed copy of a sheet from another sheet of the same cases.
        """
        shown = "".join(key.shown for key in keys)
        return cls(keys[0].content, keys[0].case, shown + export[:8])

    def holds(self, one: Self) -> bool:
        """Whether the row showed what this key of one question stands for."""
        parts = re.findall(".{8}", self.shown)
        return (self.content, self.case) == (one.content, one.case) and one.shown in parts

    @classmethod
    def parse(cls, cell: str) -> Self | None:
        match = _KEY.fullmatch(cell.strip())
        return cls(*match.groups()) if match else None

    def __str__(self) -> str:
        return f"h{self.content}-{self.case}-{self.shown}"


def mark_column(question: str, mark: str) -> str:
    """The column "ambiguous" or "note" of one of several questions."""
    return f"{question} {mark}"


def id_hash(name: str) -> str:
    return digest(name)[:14]
