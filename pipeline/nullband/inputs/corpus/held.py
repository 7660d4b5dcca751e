"""Documents that are already in memory, as those that a deployment has kept."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from nullband.core.document import Document


class HeldRows:
    def __init__(self, documents: Sequence[Document]) -> None:
        self._documents = documents

    @cached_property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for document in self._documents for key in document.meta))

    def documents(self, rows: Sequence[int]) -> Iterator[Document]:
        return (self._documents[row] for row in rows)

    def wholes(self, rows: Sequence[int]) -> Iterator[str]:
        return (document.whole for document in self.documents(rows))

    def raw_wholes(self, rows: Sequence[int]) -> Iterator[str]:
        return ((document.raw or document).whole for document in self.documents(rows))

    def values(self, rows: Sequence[int], name: str) -> Iterator[object]:
        for document in self.documents(rows):
            written = document.raw or document
            key = written.key(name)
            yield written.meta[key] if key else None
