"""The records that a ledger has one of for each case, and blocks that hold many of them.

A block is one line for thousands of records of one kind. Its key "block" has a list for each field
that varies, and the fields that they share stand beside it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from nullband.core.question import Probabilities
from nullband.core.values import fold

Record = dict[str, Any]
Columns = Mapping[str, list[Any]]

FROM_PAGE, FROM_STUDY, FROM_FILE, FROM_ROUND = "page", "study", "file:", "round:"
"""Where a seal's label came from. The last two are followed by a name."""

FROM_DEPLOYMENT = "deployment:"
"""Followed by the way in which the label reached the deployment: page, sheet or api."""

BLOCK_FROM, BLOCK_ROWS = 5_000, 25_000


@dataclass(frozen=True, slots=True)
class Seal:
    """Names a sealed label. A request to a model needs one, and only the ledger hands them out."""

    case: str
    hash: str


class GivenLabel(NamedTuple):
    """What a person said of a case."""

    label: str
    labeller: str
    ambiguous: bool
    note: str

    def repeats(self, held: "GivenLabel") -> bool:
        """Whether it says nothing new. An empty note leaves the earlier one standing."""
        same = (self.label, self.ambiguous) == (held.label, held.ambiguous)
        return same and self.note in ("", held.note)


@dataclass(slots=True)
class Answer:
    """With `ranked`, `p` holds a judge's scores, which order its answers and state no odds.

    They were pooled from so many `votes` that were not blank, or else from one. `sure_in` is
    "words" or "numbers" if the judge said how sure it was. `samples` has the answers that `p`
    is the pool of, with None for a blank one.
    """

    served: str
    p: Probabilities
    payload: str
    confidence: float | None = None
    latency_ms: float | None = None
    cost: float | None = None
    mass: float | None = None
    bounded: bool = False
    ranked: bool = False
    reasoning: str | None = None
    votes: int | None = None
    sure_in: str | None = None
    samples: list[Probabilities | None] | None = None


@dataclass(slots=True)
class Failure:
    """`paid` holds, hidden, the samples that did arrive, so that a retry asks only for the rest."""

    error: str
    retry: bool
    latency_ms: float | None = None
    cost: float | None = None
    paid: str | None = None


def same_labeller(one: str, other: str) -> bool:
    return fold(one) == fold(other)


def filled(fields: Mapping[str, Any]) -> Record:
    """Empty and false fields are left out of a record."""
    return {
        name: value
        for name, value in fields.items()
        if value or not (value is None or value is False or value in ("", (), [], {}))
    }


def packed(shared: Record, columns: Columns) -> Iterator[Record]:
    """A record for each row, or one block if there are many.

    >>> list(packed({"kind": "skip"}, {"case": ["a", "b"], "reason": ["unclear", ""]}))
    [{'kind': 'skip', 'case': 'a', 'reason': 'unclear'}, {'kind': 'skip', 'case': 'b'}]
    """
    size = len(columns["case"])
    if size < BLOCK_FROM:
        return unpacked(shared | {"block": columns})
    same = {name: v[0] for name, v in columns.items() if name != "case" and v.count(v[0]) == size}
    varying = {name: values for name, values in columns.items() if name not in same}
    return iter([filled(shared | same) | {"block": varying}])


def unpacked(record: Record) -> Iterator[Record]:
    """The records that a line stands for."""
    if "block" not in record:
        yield record
        return
    shared, block = {k: v for k, v in record.items() if k != "block"}, record["block"]
    for values in zip(*block.values(), strict=True):
        yield filled(shared | dict(zip(block, values, strict=True)))
