"""A guide's scores are written so that nobody reads one by accident, as in `git diff`.

This is no secret code. Like the seal, it guards against accident and self-deception.
"""

from base64 import b64decode, b64encode

import orjson

from nullband.core.question import Probabilities
from nullband.ledger.records import Record

_HIDDEN = ("p", "confidence", "reasoning")


def encode_score(p: Probabilities, confidence: float | None, reasoning: str | None = None) -> str:
    """A judge's reasoning gives its answer away, so it is hidden too.

    >>> decode_score({"veiled": encode_score(0.97, None)})["p"]
    0.97
    """
    hidden = [p, confidence, reasoning] if reasoning else [p, confidence]
    return b64encode(orjson.dumps(hidden)).decode()


def decode_score(record: Record) -> Record:
    """A `score` record, or a block of them, with the fields of an `answer`."""
    if "veiled" in record:
        return record | dict(zip(_HIDDEN, _decoded(record["veiled"]), strict=True))
    columns = map(list, zip(*map(_decoded, record["block"]["veiled"]), strict=True))
    return record | {"block": record["block"] | dict(zip(_HIDDEN, columns, strict=True))}


def _decoded(veiled: str) -> list[object]:
    return [*orjson.loads(b64decode(veiled)), None][: len(_HIDDEN)]
