"""The key on each row of an exported sheet. It starts with a letter, so it stays text."""

import re
from dataclasses import dataclass
from typing import Self

from nullband.core.hashing import digest

KEY_COLUMN = "content_hash"
_KEY = re.compile(r"h([0-9a-f]{12})(?:-([0-9a-f]{14})-([0-9a-f]{8}))?")


@dataclass(frozen=True, slots=True)
class SheetKey:
    """Hashes of the document that was shown, of its id, and of the round and the label shown.

    A sheet from the first release has only the first of them.
    """

    content: str
    case: str = ""
    shown: str = ""

    @classmethod
    def of(
        cls, round_name: str, case: str, content: str, label: str = "", ambiguous: bool = False
    ) -> Self:
        """Without a label, it is the key of a blind row."""
        shown = digest(round_name, case, content, label, ambiguous)[:8]
        return cls(content_hash(content), id_hash(case), shown)

    @classmethod
    def parse(cls, cell: str) -> Self | None:
        match = _KEY.fullmatch(cell.strip())
        return cls(*match.groups("")) if match else None

    def __str__(self) -> str:
        return "h" + "-".join(filter(None, (self.content, self.case, self.shown)))


def content_hash(content: str) -> str:
    return content[:12]


def id_hash(name: str) -> str:
    return digest(name)[:14]
