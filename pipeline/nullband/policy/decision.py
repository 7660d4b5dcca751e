"""What a policy makes of one document."""

import re
from dataclasses import dataclass, field
from typing import Literal

Decision = Literal["accept", "review", "reject"]
_GATE_DECIDED = re.compile('the gate "(.*)" decided', re.DOTALL)

TIED = "the judge is undecided between answers"


def gate_reason(gate: str) -> str:
    return f'the gate "{gate}" decided'


def gate_of(reason: str | None) -> str | None:
    """The gate that decided alone, from a decision's reason."""
    found = _GATE_DECIDED.fullmatch(reason) if reason else None
    return found[1] if found else None


@dataclass(frozen=True)
class Decided:
    """`answer` is the probability of true, each option's probability, or a gate's own answer.

    A judge without probabilities has its verdict as `answer`, and no `probability`.

    `audit` says that a person should label this automatic decision too. `reason` is None where
    a cutoff decided. `label` is the likeliest answer, `probability` is that of true or of `label`,
    and `signal` is the number that was held against the cutoffs. `model` names the model that was
    asked last. `failed` means that no usable answer came, and `retry` that asking again may help.
    `paid` then holds, hidden, the samples that did arrive.
    """

    decision: Decision
    answer: float | dict[str, float] | bool | int | str | None = None
    served_model: str | None = None
    audit: bool = False
    reason: str | None = None
    label: str | None = None
    probability: float | None = None
    signal: float | None = None
    model: str | None = None
    cost_usd: float | None = None
    failed: bool = False
    retry: bool = False
    paid: str | None = field(default=None, repr=False)
