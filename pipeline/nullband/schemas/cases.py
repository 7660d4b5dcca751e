"""The tables with a row per case: the draw, its labels, its answers and their judgements."""

from typing import Annotated

from nullband.schemas import shared
from nullband.schemas.shared import PARQUET_ONLY, OfRound


class CaseRow(OfRound):
    case_id: shared.CaseId
    position: Annotated[int, "Place in the draw, from 0. Every prefix is a random sample."]
    gated: Annotated[bool, "Whether a gate decided the case."]
    gate: shared.GateName | None
    decision: shared.Decision | None
    audit: Annotated[bool, "Whether this gated case is to be labelled, to check its gate."]
    content: Annotated[str | None, "Hash of what a labeller is shown."]
    groups: Annotated[str, "The case's group values, as a JSON object."]


class UnreadableRow(OfRound):
    case_id: shared.CaseId
    reason: Annotated[str, "Why it could not be read."]


class ProjectionRow(OfRound):
    case_id: shared.CaseId
    payload: Annotated[
        str | None, "What leaves the machine, as JSON; null if what was sent cannot be reproduced."
    ]


class LabelRow(OfRound):
    case_id: shared.CaseId
    label: shared.Label
    seal: Annotated[
        str, "SHA-256 over the round, case, content, question, label, labeller, mark and time."
    ]
    labeller: Annotated[str | None, "Who gave the label; rule:FUNCTION if a rule made it."]
    ambiguous: Annotated[bool, "Whether the labeller marked the case as ambiguous."]
    note: Annotated[str | None, "The labeller's note."]
    sealed_at: Annotated[str, "When it was sealed, in UTC."]
    exposed: Annotated[
        bool, "Whether a model had answered this content in another round before the seal."
    ]
    broken: Annotated[bool, "Whether the label changed after a model was asked."]
    drawn_by: Annotated[
        str, "random, triage, or guided: picked for its score, so leave it out of any average."
    ]


class BrokenSealRow(OfRound):
    case_id: shared.CaseId
    first_label: Annotated[str, "The label as sealed when a model was asked."]
    label: Annotated[str | None, "The label now."]
    changed_at: Annotated[str, "When the label last changed, in UTC."]


class GateErrorRow(OfRound):
    case_id: shared.CaseId
    gate: shared.GateName
    decision: shared.Decision
    label: shared.Label


class AnswerRow(OfRound):
    case_id: shared.CaseId
    model: shared.ModelName
    served_model: shared.ServedModel | None
    probability: shared.Probability | None
    ranked: shared.Ranked | None
    answer: shared.Answer | None
    probabilities: Annotated[
        str | None, "Each option's probability, as a JSON object; null for a truth question."
    ]
    confidence: Annotated[float | None, "The vendor's own confidence field, if it sent one."]
    mass: Annotated[
        float | None,
        "Log-probability models: the share of the first token that was a valid answer.",
    ]
    bounded: Annotated[
        bool | None, "Log-probability models: an answer was not listed, so its share is a bound."
    ]
    samples: Annotated[str | None, "With samples: what each gave, as a JSON list. A blank is null."]
    error: Annotated[str | None, "Why the case failed; null for an answer."]
    retry: Annotated[bool | None, "Whether the next run asks this failed case again."]
    latency_ms: Annotated[float | None, "Time of the last attempt, in milliseconds."]
    cost_usd: Annotated[float | None, "Cost, as reported or from usage and price."]


class JudgementRow(OfRound):
    case_id: shared.CaseId
    model: shared.ModelName
    served_model: shared.ServedModel | None
    probability: shared.Probability
    ranked: shared.Ranked
    outcome: Annotated[
        int, "1 if the label is true (truth) or is the likeliest answer (other types), else 0."
    ]
    label: shared.Label
    second_label: Annotated[
        str | None, "With appeals, the second look: null if none, empty if skipped or exposed."
    ]
    third_label: Annotated[str | None, "The third look, likewise."]
    answer: shared.Answer
    ambiguous: Annotated[bool, "Whether the labeller marked the case as ambiguous."]
    exposed: Annotated[
        bool, "Whether a model had answered this content in another round before the seal."
    ]
    probabilities: Annotated[
        list[float] | None,
        PARQUET_ONLY,
        "Each option's probability, in the question's order; null for truth.",
    ]
    confidence: Annotated[
        float | None, PARQUET_ONLY, "The vendor's own confidence field, if it sent one."
    ]
    samples: Annotated[str | None, PARQUET_ONLY, "As in answers."]
    content: Annotated[str, PARQUET_ONLY, "Hash of what the labeller was shown."]
    family: Annotated[
        str,
        PARQUET_ONLY,
        "Shared by contents that differ only in digits, letter case, spacing or redacted parts.",
    ]
    position: Annotated[int, PARQUET_ONLY, "The case's place in the draw, from 0."]
    weight: Annotated[float, "How much the case counts in a mean; 1 in a plain random draw."]
    heaviest: Annotated[
        float | None, PARQUET_ONLY, "The largest weight in the corpus; null without weights."
    ]
    cluster: Annotated[str | None, "What it shares with related cases; null if it stands alone."]
    groups: Annotated[str, PARQUET_ONLY, "The case's group values, as a JSON object."]
    drawn_by: Annotated[str, "How the case was drawn: random."]


class LookRow(OfRound):
    case_id: shared.CaseId
    look: Annotated[int, "1, 2 or 3."]
    label: Annotated[str | None, "The label of this look; null if it was skipped."]
    labeller: Annotated[str | None, "Who gave it."]
    exposed: Annotated[bool, "Whether they may have seen a model's answer. It then does not count."]
    sealed_at: Annotated[str, "When it was sealed, in UTC."]
    at_random: Annotated[
        bool, "Whether the case is repeated whatever a model says. Only those measure slips."
    ]


class SetAsideRow(JudgementRow):
    why: Annotated[str, "broken: the label changed after the answer, and is given as first sealed."]


class LabelChangeRow(OfRound):
    case_id: shared.CaseId
    earlier_label: Annotated[str, "The label in the earlier round."]
    label: Annotated[str, "The label in this round."]


class CleanupRow(OfRound):
    case_id: shared.CaseId
    reason: Annotated[str, "label, or gate: and the gate's name."]
    label: Annotated[str, "The failing label, or the gate's answer."]
    note: Annotated[str | None, "The labeller's note."]
    asserts: Annotated[
        bool | None, "Whether its metadata meets the [cleanup] condition; null if there is none."
    ]
    value: Annotated[str | None, "The metadata value that the condition looks at."]
