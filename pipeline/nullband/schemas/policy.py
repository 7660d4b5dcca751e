"""A policy file in its current format, and what a monitor finds about it.

docs/formats.md says what each key of the file holds.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypedDict

Side = Literal["accept", "reject"]
SIDES: tuple[Side, ...] = ("accept", "reject")
Measure = Literal["accuracy", "recall"]


class Cut(TypedDict):
    """A cutoff, and the test that it was put to.

    For a recall, `n` counts the true cases, and "right" means that one was not rejected.
    """

    cutoff: float
    measure: Measure
    target: float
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
    """The policy's cutoffs on a later round. It has only the cutoffs that the policy has."""

    confirmed: bool
    accept: Cut
    reject: Cut
    recall: Cut
    options: dict[str, Cut]
    round: str
    ledger_head: str


class Reach(TypedDict):
    """How to ask the model: its entry under [models], which never holds a key, and the hashes of
    its function. `gate_sources` has those of the other questions' gates."""

    entry: dict[str, Any]
    sources: dict[str, dict[str, str]]
    gate_sources: dict[str, dict[str, str]]


class PolicyContent(TypedDict):
    """`question`, `gates` and `projection` are settings, which are validated when they are used."""

    format: int
    created: str
    kind: str
    signal: str
    target: float
    method: str
    n: int
    effective_n: int
    guided_labels: int | None
    weighted: bool
    clustered: bool
    labels: list[str]
    accept: Cut | None
    reject: Cut | None
    recall: Cut | None
    options: dict[str, Cut]
    audit_share: float
    blanket: list[str]
    earlier_tries: list[str]
    recalibration: Knots | None
    recalibrated_on: str | None
    round: str | None
    model: str | None
    served_model: str | None
    ledger_head: str | None
    question: dict[str, Any] | None
    questions: list[dict[str, Any]]
    gates: list[dict[str, Any]]
    projection: dict[str, Any] | None
    code: dict[str, str]
    sources: dict[str, dict[str, str]]
    text_columns: list[str]
    hidden_columns: list[str]
    local_model: str | None
    reach: Reach | None
    confirmation: Confirmation | None
    then: "PolicyContent | None"


class Promise(NamedTuple):
    """One thing that a policy vouches for, with a target of its own.

    In a cascade, `model` names the model whose decisions it is about.
    """

    side: Side
    option: str | None
    cut: Cut
    model: str | None = None

    def covers(self, decision: str, option: str | None, model: str | None) -> bool:
        return (
            decision == self.side and self.option in (None, option) and self.model in (None, model)
        )


def promises(cuts: PolicyContent | Confirmation) -> list[Promise]:
    """A reject cutoff can carry two: one about the rejected cases, and one about the true ones."""
    found = [
        Promise(side, None, cut)
        for side in SIDES
        if (cut := cuts.get(side)) and cut["measure"] == "accuracy"
    ]
    found += [Promise("accept", option, cut) for option, cut in cuts.get("options", {}).items()]
    if recall := cuts.get("recall"):
        found.append(Promise("reject", None, recall))
    return found


def staged_promises(content: PolicyContent) -> list[Promise]:
    """Also those of a cascade's second model, which are about the cases that the first leaves."""
    if not (then := content["then"]):
        return promises(content)
    return [p._replace(model=own["model"]) for own in (content, then) for p in promises(own)]


class CusumPoint(TypedDict):
    """The evidence of a higher error rate after so many audits. `side` names the chart's line."""

    side: str
    audited: int
    cusum: float


@dataclass(frozen=True)
class SideWatch:
    """One promise against its audits. `alarm_row` is the row that raised its alarm.

    For a recall, `audited` counts the true cases and `errors` the rejected ones among them, while
    `error_rate` also weighs them. `unwatched` says why the log cannot show whether it holds.
    """

    side: Side
    option: str | None
    model: str | None
    measure: Measure
    audited: int
    errors: int
    error_rate: float | None
    promised_error: float
    cusum: float | None
    alarm_row: int | None
    unwatched: str | None


@dataclass(frozen=True)
class Watch:
    """`void` means that another version answered. `path` is each CUSUM, thinned for a chart.

    `cusum` and `promised_error` are those of the promise nearest to its alarm, and `alarm_row` is
    the first alarm of any.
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
