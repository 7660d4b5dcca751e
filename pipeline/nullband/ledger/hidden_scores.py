"""A guide's scores are written so that nobody reads one by accident, as in `git diff`.

This is no secret code. Like the seal, it guards against accident and self-deception.
"""

from base64 import b64decode, b64encode
from typing import Any

import orjson

from nullband.core.question import Probabilities
from nullband.ledger.records import Record, unpacked

_HIDDEN = ("p", "confidence", "reasoning", "samples")


def hide(value: object) -> str:
    return b64encode(orjson.dumps(value)).decode()


def unhide(veiled: str) -> Any:
    return orjson.loads(b64decode(veiled))


def encode_score(
    p: Probabilities, confidence: float | None, reasoning: str | None = None, samples: object = None
) -> str:
    """A judge's reasoning and samples give its answer away, so they are hidden too.

    >>> decode_score({"veiled": encode_score(0.97, None)})["p"]
    0.97
    """
    return hide([p, confidence, reasoning, samples] if reasoning or samples else [p, confidence])


def veil(record: Record) -> Record:
    """An `answer` record, or a block of them, written as a score is.

    >>> decode_score(veil({"case": "a", "p": 0.97}))["p"]
    0.97
    """
    rest = {name: value for name, value in record.items() if name not in _HIDDEN}
    veiled = [hide([row.get(name) for name in _HIDDEN]) for row in unpacked(record)]
    if "block" not in record:
        return rest | {"veiled": veiled[0]}
    block = {name: values for name, values in record["block"].items() if name not in _HIDDEN}
    return rest | {"block": block | {"veiled": veiled}}


def is_veiled(record: Record) -> bool:
    return "veiled" in record or "veiled" in record.get("block", ())


def decode_score(record: Record) -> Record:
    """A `score` record, or a block of them, with the fields of an `answer`."""
    if "veiled" in record:
        return record | dict(zip(_HIDDEN, _decoded(record["veiled"]), strict=True))
    columns = map(list, zip(*map(_decoded, record["block"]["veiled"]), strict=True))
    return record | {"block": record["block"] | dict(zip(_HIDDEN, columns, strict=True))}


def _decoded(veiled: str) -> list[object]:
    return [*unhide(veiled), None, None][: len(_HIDDEN)]
