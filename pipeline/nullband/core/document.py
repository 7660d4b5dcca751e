"""A document of the corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson

from nullband.core.hashing import digest
from nullband.core.paths import Fields
from nullband.core.values import fold

EMPTY = "its text is empty"
_HEADING = "▸ "  # The labelling page knows a heading by this.


@dataclass(frozen=True, slots=True)
class Document:
    """What gates and projections receive.

    `meta` holds the front matter's keys, or the table's other columns. It never holds the id, a
    label or a recorded answer. `front_matter` is that block as it stands in the file. `raw` is the
    row as the table has it, where reading its HTML or mail changed it.
    """

    text: str
    meta: Mapping[str, Any] = field(default_factory=dict)
    front_matter: str = ""
    raw: "Document | None" = field(default=None, repr=False)

    @property
    def whole(self) -> str:
        """The document as a labeller sees it."""
        return f"{self.front_matter}\n{self.text}" if self.front_matter else self.text

    def key(self, name: str) -> str | None:
        """The key of `meta` with that name, whatever its letter case."""
        if name in self.meta:
            return name
        return next((key for key in self.meta if fold(key) == fold(name)), None)

    def content(self, columns: Sequence[str] = ()) -> str:
        """The hash of the text and of the columns that are shown or projected with it."""
        hashed = self.raw or self  # Seals must not depend on how a cell is read.
        return digest(hashed.whole, *([name, hashed.meta.get(name)] for name in columns))[:32]


def parts_of(document: Document) -> list[Any]:
    """All of it as JSON values, which `from_parts` reads."""
    raw = [parts_of(document.raw)] if document.raw else []
    return [document.text, dict(document.meta), document.front_matter, *raw]


def from_parts(parts: list[Any], *, is_row: bool) -> Document:
    text, meta, front_matter, *rest = parts
    raw = from_parts(rest[0], is_row=is_row) if rest else None
    return Document(text, Fields(meta) if is_row else meta, front_matter, raw)


def under_columns(document: Document, columns: Sequence[str], texts: Sequence[str]) -> str:
    """The whole document for a labeller. With several parts, each stands under its name.

    `texts` are the columns that make up its text, and `columns` the others that a model is sent.

    >>> under_columns(Document("Four.", {"question": "2 + 2?"}), ["question"], ["answer"]).split()
    ['▸', 'question', '2', '+', '2?', '▸', 'answer', 'Four.']
    """
    in_text = set(map(fold, texts))
    parts = {name: document.meta.get(name) for name in columns if fold(name) not in in_text}
    keys = [document.key(name) for name in texts]
    if len(texts) > 1 and all(keys):
        parts |= {key: document.meta[key] for key in keys if key}
    elif parts:
        parts[", ".join(texts) or "document"] = document.whole
    else:
        return document.whole
    return "\n\n".join(f"{_HEADING}{name}\n{_as_text(value)}" for name, value in parts.items())


def _as_text(value: object) -> str:
    """No line of it can pass for a heading."""
    if value is None:
        return ""
    text = value if isinstance(value, str) else orjson.dumps(value).decode()
    return f"\n{text}".replace(f"\n{_HEADING}", f"\n {_HEADING}")[1:]
