"""A policy file in its current format, and what a monitor finds about it.

docs/formats.md says what each key of the file holds.
"""

from dataclasses import dataclass
from typing import Any, Literal, TypedDict

Side = Literal["accept", "reject"]
SIDES: tuple[Side, ...] = ("accept", "reject")


class Cut(TypedDict):
    """One side's cutoff, and the test that it was put to."""

    cutoff: float
    n: int
    n_right: int
    share: float
    accuracy: float | None
    lower_bound: float | None
    level: float


class Knots(TypedDict):
    """A recalibration: straight lines between the points (x, y)."""

    x: list[float]
    y: list[float]


class Confirmation(TypedDict, total=False):
    """The policy's cutoffs on a later round. It has only the sides that the policy has."""

    confirmed: bool
    accept: Cut
    reject: Cut
    round: str
    ledger_head: str


class PolicyContent(TypedDict):
    """`question`, `gates` and `projection` are settings, which are validated when they are used."""

    format: int
    created: str
    kind: str
    signal: str
    target: float
    method: str
    n: int
    accept: Cut | None
    reject: Cut | None
    audit_share: float
    blanket: list[str]
    earlier_tries: list[str]
    recalibration: Knots | None
    round: str | None
    model: str | None
    served_model: str | None
    ledger_head: str | None
    question: dict[str, Any] | None
    gates: list[dict[str, Any]]
    projection: dict[str, Any] | None
    code: dict[str, str]
    sources: dict[str, dict[str, str]]
    text_columns: list[str]
    hidden_columns: list[str]
    local_model: str | None
    confirmation: Confirmation | None


class CusumPoint(TypedDict):
    """The evidence of a higher error rate, after so many audits of one side."""

    side: Side
    audited: int
    cusum: float


@dataclass(frozen=True)
class SideWatch:
    """One side's audits against its own promise. `alarm_row` is the row that raised its alarm."""

    side: Side
    audited: int
    errors: int
    promised_error: float
    cusum: float | None
    alarm_row: int | None


@dataclass(frozen=True)
class Watch:
    """`void` means that another version answered. `path` is each side's CUSUM, thinned for a chart.

    `cusum` is that of the side nearest to its alarm, and `alarm_row` the first alarm of any side.
    """

    status: Literal["holding", "alarm", "void", "unaudited"]
    audited: int
    errors: int
    promised_error: float
    cusum: float | None
    alarm_at: float
    alarm_row: int | None
    sides: list[SideWatch]
    certified_share: float
    passing_share: float | None
    shifted: bool | None
    path: list[CusumPoint]
    notes: list[str]

    @property
    def failed(self) -> bool:
        return self.status in ("alarm", "void")
