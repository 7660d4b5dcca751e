"""Stable hashes of values and files."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import orjson

SHORT_BYTES = 16


def digest(*values: object) -> str:
    """SHA-256 over the values as a compact JSON array with sorted keys."""
    return hashlib.sha256(orjson.dumps(values, option=orjson.OPT_SORT_KEYS)).hexdigest()


def digests(rows: Iterable[tuple[str | int | None, ...]]) -> list[str]:
    """The `digest` of each row's values, at less cost.

    >>> digests([("a", 1)]) == [digest("a", 1)]
    True
    """
    sha256 = hashlib.sha256
    return [sha256(text).hexdigest() for text in map(orjson.dumps, rows)]


def short_digests(texts: Iterable[str]) -> bytes:
    """The first half of each text's `digest`, as bytes and end to end.

    >>> short_digests(["a"]).hex() == digest("a")[:32]
    True
    """
    sha256, dumps = hashlib.sha256, orjson.dumps
    return b"".join([sha256(dumps((text,))).digest()[:SHORT_BYTES] for text in texts])


def fraction(*values: object) -> float:
    """A fixed, evenly spread number in [0, 1) for these values."""
    return int(digest(*values)[:13], 16) / 16**13


def file_digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
