"""A projection's redaction, applied to many texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from nullband.core.parallel import in_batches
from nullband.core.patterns import UserPattern
from nullband.privacy.redaction import find_people, redact
from nullband.study.settings import ProjectionSettings


@dataclass(frozen=True)
class Redactor:
    """It runs none of the user's code, so two that are equal give the same texts.

    >>> Redactor(patterns=("K-[0-9]+",))(["K-12 is for ana@example.org"])
    ['[REDACTED] is for [EMAIL]']
    """

    patterns: tuple[str, ...] = ()
    keep_names: bool = False

    @classmethod
    def of(cls, settings: ProjectionSettings) -> Self:
        return cls(settings.redact, settings.keep_names)

    def __call__(self, texts: Sequence[str]) -> list[str]:
        """Copies of a text are redacted once."""
        distinct = list(dict.fromkeys(texts))
        redacted = in_batches(self._each, distinct, sum(map(len, distinct)))
        if len(distinct) == len(texts):
            return redacted
        found = dict(zip(distinct, redacted, strict=True))
        return [found[text] for text in texts]

    def _each(self, texts: Sequence[str]) -> list[str]:
        extra = [UserPattern(pattern, "redact") for pattern in self.patterns]
        people = None if self.keep_names else find_people
        return [redact(text, extra, people) for text in texts]
