"""The tables of a pilot's variants."""

from typing import Annotated

from nullband.schemas.shared import CaseId, ModelName, OfRound


class VariantRow(OfRound):
    model: ModelName
    variant: Annotated[int, "From 1, in the order in which they were first run."]
    current: Annotated[bool, "Whether the round's other tables are of this one."]
    changed: Annotated[str | None, "What differs from the variant before; null for the first."]
    wording: Annotated[str | None, "The prompt or wording that was sent, if any."]
    n: Annotated[int, "Labelled cases that it answered, and that its gates let through."]
    agreement: Annotated[float | None, "Share of them in which its answer is the label of today."]
    agreement_low: Annotated[float | None, "Lower 95% limit of agreement."]
    agreement_high: Annotated[float | None, "Upper 95% limit of agreement."]
    mended: Annotated[int | None, "Cases that it has right and the variant before had wrong."]
    broke: Annotated[int | None, "Cases that it has wrong and the variant before had right."]
    forecast_share: Annotated[
        float | None, "The share that a random round might certify. It is no certificate."
    ]
    forecast_labels: Annotated[int | None, "The labels that such a round would take."]
    cost_usd: Annotated[
        float | None, "What it cost, if known. 0 if it took an earlier variant's answers."
    ]


class VariantChangeRow(OfRound):
    model: ModelName
    variant: Annotated[int, "The later of the two variants."]
    case_id: CaseId
    change: Annotated[str, "mended or broke."]
    label: Annotated[str, "The label of today."]
    earlier_answer: Annotated[str, "The answer of the variant before."]
    answer: Annotated[str, "This variant's answer."]
