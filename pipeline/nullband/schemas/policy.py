"""A policy file in its current format, and what a monitor finds about it.

docs/formats.md says what each key of the file holds.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypedDict, cast

from nullband.core.judges import JudgeScale
from nullband.core.values import parse_outcome

Side = Literal["accept", "reject"]
SIDES: tuple[Side, ...] = ("accept", "reject")
Measure = Literal["accuracy", "recall"]
Status = Literal["holding", "too_few_audits", "unaudited", "overdue", "alarm", "void", "withdrawn"]
PROTECTED: dict[str, str] = {"accept": "false", "reject": "true"}
"""The answer whose cases a recall on that side protects."""
_REFUTING_LEVEL = 0.05


class Cut(TypedDict):
    """A cutoff, and the test that it was put to.

    `n` counts votes, of which `lost` are wrong only because their label is not known. For a recall,
    the votes are the cases of the answer that it protects, and "right" means that the cutoff left
    one alone. With appeals, `slips` is how much less the same cases showed by one look each.
    """

    cutoff: float
    measure: Measure
    target: float
    n: int
    n_right: int
    lost: int
    share: float
    accuracy: float | None
    lower_bound: float | None
    level: float
    slips: float


class GateCut(TypedDict):
    """A gate's own certificate: `n_right` of its `n` audits agreed with it."""

    target: float
    n: int
    n_right: int
    lost: int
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
    recall_side: Side
    options: dict[str, Cut]
    gates: dict[str, GateCut]
    round: str
    ledger_head: str


class Reach(TypedDict):
    """How to ask the model: its entry under [models], which never holds a key, and the hashes of
    its function. `gate_sources` has those of the other questions' gates."""

    entry: dict[str, Any]
    sources: dict[str, dict[str, str]]
    gate_sources: dict[str, dict[str, str]]


class AnswerColumns(TypedDict):
    """Where the measured table held the model's answers.

    `probabilities` has one column, or one for each option in order. With `answer`, the column of
    the chosen option, it has that option's. `percent` lists the columns that run to 100.
    """

    probabilities: list[str]
    answer: str | None
    confidence: str | None
    served_model: str | None
    percent: list[str]


def answer_columns(
    probabilities: Sequence[str],
    *,
    answer: str | None = None,
    confidence: str | None = None,
    served_model: str | None = None,
    percent: Sequence[str] = (),
) -> AnswerColumns:
    return {
        "probabilities": list(probabilities),
        "answer": answer,
        "confidence": confidence,
        "served_model": served_model,
        "percent": list(percent),
    }


class AnswerForm(TypedDict):
    """So many votes that are not blank, with a confidence in "words", in "numbers", or none."""

    votes: int
    sure_in: str | None


class JudgeContent(TypedDict):
    """How a judge without probabilities answered. Its policy decides only answers of these `forms`.

    `answers` and `confidences` are the measured table's columns, if there was one. `numbers` says
    which probabilities it gave as well: none, only those of 0 and 1, or any. Its words for no and
    yes are only for sentences.
    """

    forms: list[AnswerForm]
    numbers: Literal["none", "certain", "any"]
    answers: list[str]
    confidences: list[str]
    confidence_order: list[str]
    grades: list[str]
    percent: bool
    no_word: str
    yes_word: str


def scale_of(judge: JudgeContent) -> JudgeScale:
    return JudgeScale(tuple(judge["confidence_order"]), tuple(judge["grades"]), judge["percent"])


def width_of(judge: JudgeContent) -> int:
    """How many votes a case has, blank ones included."""
    return len(judge["answers"]) or max((form["votes"] for form in judge["forms"]), default=1)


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
    appeals: bool
    labels: list[str]
    accept: Cut | None
    reject: Cut | None
    recall: Cut | None
    recall_side: Side
    rare_answer: str | None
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
    certified_gates: dict[str, GateCut]
    uncertified_gates: list[str]
    projection: dict[str, Any] | None
    code: dict[str, str]
    sources: dict[str, dict[str, str]]
    text_columns: list[str]
    hidden_columns: list[str]
    answer_columns: AnswerColumns | None
    judge: JudgeContent | None
    local_model: str | None
    reach: Reach | None
    confirmation: Confirmation | None
    then: "PolicyContent | None"


class Promise(NamedTuple):
    """One thing that a policy vouches for, with a target of its own.

    In a cascade, `model` names the model whose decisions it is about. `gate` names a gate.
    """

    side: Side
    option: str | None
    cut: Cut
    model: str | None = None
    gate: str | None = None

    def covers(
        self, decision: str, option: str | None, model: str | None, gate: str | None = None
    ) -> bool:
        return (
            decision == self.side
            and self.gate == gate
            and self.option in (None, option)
            and self.model in (None, model)
        )

    @property
    def by(self) -> str | None:
        return _decider(self.model, self.gate)


def _decider(model: str | None, gate: str | None) -> str | None:
    """Who decides, in words, where a policy has more than its one model."""
    return f'the gate "{gate}"' if gate else model


def promises(cuts: PolicyContent | Confirmation) -> list[Promise]:
    """A cutoff can carry two: its accuracy, and the recall of the answer it decides against."""
    found = [
        Promise(side, None, cut)
        for side in SIDES
        if (cut := cuts.get(side)) and cut["measure"] == "accuracy"
    ]
    found += [Promise("accept", option, cut) for option, cut in cuts.get("options", {}).items()]
    if recall := cuts.get("recall"):
        found.append(Promise(cuts["recall_side"], None, recall))
    return found


def staged_promises(content: PolicyContent) -> list[Promise]:
    """Also those of a cascade's second model, which are about the cases that the first leaves."""
    if not (then := content["then"]):
        return promises(content)
    return [p._replace(model=own["model"]) for own in (content, then) for p in promises(own)]


def audited_promises(content: PolicyContent) -> list[Promise]:
    """Also that of each gate which decides alone. Its cut has only a target and a measure."""
    gates: dict[str, Promise] = {}
    for stage in filter(None, [content, content["then"]]):
        answers = {g.get("name") or g["kind"]: g.get("otherwise", False) for g in stage["gates"]}
        for gate, certificate in stage["certified_gates"].items():
            no = stage["kind"] == "truth" and not parse_outcome(str(answers.get(gate)))
            cut = cast(Cut, {"measure": "accuracy", "target": certificate["target"]})
            gates.setdefault(gate, Promise("reject" if no else "accept", None, cut, gate=gate))
    return [*staged_promises(content), *gates.values()]


def refutes(confirmation: Confirmation | None) -> bool:
    """Whether it speaks against a promise or a gate, and does not merely have too few cases."""
    if confirmation is None:
        return False
    cuts = (promise.cut for promise in promises(confirmation))
    return any(map(is_refuted, cuts)) or any(
        map(is_refuted, confirmation.get("gates", {}).values())
    )


def is_refuted(cut: Cut | GateCut) -> bool:
    """Whether the votes with a known label fall short of the target, and are enough to say so.

    They are enough if they would have certified it had all been right, or if their exact 95% upper
    bound is under the target. The counts carry no weights, so `accuracy`, which does, must fall
    short too.
    """
    known, right, target = cut["n"] - cut["lost"], cut["n_right"], cut["target"]
    weighted = cast(float | None, cut.get("accuracy")) or 0
    if not known or max(right / known, weighted) >= target:
        return False
    return target**known <= cut["level"] or _at_most(right, known, target) < _REFUTING_LEVEL


def _at_most(k: int, n: int, p: float) -> float:
    """P(Binomial(n, p) ≤ k), without SciPy, which a service may lack.

    >>> round(_at_most(1, 3, 0.5), 9)
    0.5
    """
    total = 0.0
    for i in range(k + 1):
        ways = math.lgamma(n + 1) - math.lgamma(i + 1) - math.lgamma(n - i + 1)
        total += math.exp(ways + i * math.log(p) + (n - i) * math.log1p(-p))
    return total


class CusumPoint(TypedDict):
    """The evidence of a higher error rate after so many audits. `side` names the chart's line."""

    side: str
    audited: int
    cusum: float


@dataclass(frozen=True)
class SideWatch:
    """One promise against its audits. `alarm_row` is the row that raised its alarm.

    For a recall, `audited` counts the cases of the answer that it protects and `errors` those that
    its side decided, while `error_rate` also weighs them. `unwatched` says why the log cannot show
    whether it holds. `by_default` marks the recall that a rare answer got without being asked for.

    `errors` includes the `skipped` audits. It has `recent` audits of the `needed` ones, and needs
    none while nothing was decided under it.
    """

    side: Side
    option: str | None
    model: str | None
    gate: str | None
    measure: Measure
    audited: int
    errors: int
    skipped: int
    error_rate: float | None
    promised_error: float
    cusum: float | None
    alarm_row: int | None
    recent: int
    needed: int
    overdue: bool
    unwatched: str | None
    by_default: bool

    @property
    def lacking(self) -> bool:
        """Whether the log cannot show this promise."""
        return bool(self.unwatched)

    @property
    def too_few(self) -> bool:
        return self.recent < self.needed

    @property
    def by(self) -> str | None:
        return _decider(self.model, self.gate)


@dataclass(frozen=True)
class Watch:
    """`void` means that another version answered. `path` is each CUSUM, thinned for a chart.

    `cusum` and `promised_error` are those of the promise nearest to its alarm, and `alarm_row` is
    the first alarm of any. `withdrawn` says why the policy decides nothing. `signal` is what it
    cuts on, and `kind` is its question's type.
    """

    status: Status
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
    signal: str
    kind: str
    withdrawn: str | None

    @property
    def failed(self) -> bool:
        return self.status in ("overdue", "alarm", "void", "withdrawn")
