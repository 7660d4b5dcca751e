"""The tables of a deployment, as the types of their rows, and where it stands."""

from dataclasses import dataclass
from typing import Annotated, TypedDict

from nullband.core.question import round_key
from nullband.schemas.policy import Watch

Deployment = Annotated[str, "The deployment's name."]
Question = Annotated[str, "The question's name."]
Period = Annotated[int, "The stretch of traffic that is tested on its own, counted from 1."]


class DecisionRow(TypedDict):
    deployment: Deployment
    question: Question
    row: Annotated[int, "Its place in the question's log, counted from 1."]
    case_id: Annotated[str, "The document's id in the inbox."]
    day: Annotated[str, "The day that it was decided, as YYYY-MM-DD."]
    period: Period
    decision: Annotated[str, "accept, reject or review."]
    audit: Annotated[bool, "Whether this automatic decision was drawn for a person to check."]
    answer: Annotated[str | None, "The model's likeliest answer, or a gate's."]
    signal: Annotated[float | None, "What the cutoff was compared with. Null without an answer."]
    model: Annotated[str | None, "The model that was asked last."]
    served_model: Annotated[str | None, "The version that answered."]
    reason: Annotated[str | None, "Why something other than a cutoff decided it."]
    cost_usd: Annotated[float | None, "What asking cost, if the price is known."]
    label: Annotated[str | None, "A person's latest label."]
    labeller: Annotated[str | None, "Who labelled or skipped it."]
    label_source: Annotated[
        str | None,
        "page, sheet or api. nullband cannot know that a label from a sheet or the API was blind.",
    ]
    correction: Annotated[
        bool, "Whether it has a label and was never in the queue. Such labels are no random sample."
    ]
    skipped: Annotated[bool, "Whether a person passed it over. It still waits."]
    ambiguous: Annotated[bool | None, "Whether the labeller marked it as ambiguous."]
    note: Annotated[str | None, "The labeller's note, or the reason for a skip."]
    labelled_at: Annotated[str | None, "When it was labelled or skipped, in UTC."]
    sealed: Annotated[bool, "Whether the label is final, and counts in the status."]


class OpenCaseRow(TypedDict):
    deployment: Deployment
    question: Question
    case_id: Annotated[str, "The document's id in the inbox."]
    state: Annotated[str, "waiting, for the model, or with_person."]
    reason: Annotated[str | None, "Why it waits, if that is no cutoff and no audit."]
    skipped: Annotated[bool, "Whether a person passed it over."]


class StatusRow(TypedDict):
    deployment: Deployment
    question: Question
    reads: Annotated[str, "halted, run failed, unreadable, or what the monitor reads."]
    failed: Annotated[bool, "Whether someone must act. Dagster's check then fails too."]
    problem: Annotated[str | None, "What is wrong."]
    received: Annotated[int | None, "The ids that were ever seen."]
    waiting: Annotated[int | None, "The cases that wait for the model."]
    to_label: Annotated[int | None, "The cases that wait for a person, skipped ones too."]
    skipped: Annotated[int | None, "Those of them that a person passed over."]
    audits_from_page: Annotated[int | None, "The audits that were labelled on the page, blind."]
    audits_from_sheet: Annotated[int | None, "Those labelled in a sheet."]
    audits_from_api: Annotated[int | None, "Those labelled through the API."]
    audits_caveat: Annotated[str | None, "What nullband cannot know about the last two."]


class PromiseRow(TypedDict):
    deployment: Deployment
    question: Question
    period: Period
    first_day: Annotated[str, "The day that the period began."]
    side: Annotated[str, "accept or reject."]
    option: Annotated[str | None, "The option, where each has its own cutoff."]
    model: Annotated[str | None, "The gate, or a cascade's model, whose decisions it is about."]
    measure: Annotated[
        str,
        "accuracy, or recall: the share of the true cases that are not rejected or, on the accept "
        "side, of the false cases that are not accepted.",
    ]
    target: Annotated[float, "What the policy promises."]
    n: Annotated[int, "The labelled cases that count."]
    lost: Annotated[int, "The audits that were skipped or passed over, and count as errors."]
    accuracy: Annotated[
        float | None,
        "The weighted share that was right, of the labelled cases. With the signal within_one, "
        "right means within one.",
    ]
    lower_bound: Annotated[float | None, "It holds however often it is looked at."]
    level: Annotated[float, "The chance that this bound is too high."]
    confirmed: Annotated[bool, "Whether the bound reaches the target."]


class EventRow(TypedDict):
    deployment: Deployment
    question: Question
    time: Annotated[str, "When it was recorded, in UTC."]
    kind: Annotated[
        str,
        "period, approval, run, run_end, seal, watch, halt, webhook(_failed), clear or loss.",
    ]
    detail: Annotated[str, "What was recorded, as JSON."]


@dataclass(frozen=True)
class Standing:
    """Of one question. `state` is running or halted, and `monitor` is the status of `watch`.

    `certificate` is confirmed or renewed if the audits of the period that began on
    `confirmed_from` reach every target, and otherwise unconfirmed. `period` is the latest one of
    the present policy. `run_failure` says why the last run failed. `waiting` counts the cases that
    wait for the model, and `to_label` those that wait for a person, the `skipped` ones too.
    `audits_from` counts the labelled audits by page, sheet and api. `corrections` counts the cases
    that have a label and were never in the queue.
    """

    deployment: str
    question: str
    state: str
    monitor: str
    halted_because: str | None
    run_failure: str | None
    certificate: str
    confirmed_from: str | None
    period: int | None
    last_day: str | None
    received: int
    waiting: int
    decided: int
    automated_share: float | None
    to_label: int
    skipped: int
    audits_from: dict[str, int]
    audits_caveat: str | None
    corrections: int
    cost_usd: float | None
    next: str
    promises: list[PromiseRow]
    watch: Watch
    open_cases: list[OpenCaseRow]

    @property
    def failed(self) -> bool:
        """Whether someone must act."""
        return bool(self.halted_because or self.run_failure or self.watch.failed)

    @property
    def key(self) -> str:
        return round_key(self.deployment, self.question)
