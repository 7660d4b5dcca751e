"""The tables that set models beside each other: which is best, a switch, and a cascade."""

from typing import Annotated

from nullband.schemas import shared
from nullband.schemas.shared import PARQUET_ONLY, OfMeasurement, OfRound

Baseline = Annotated[str, "The model that it would replace, with all of its versions together."]


class RankingRow(OfMeasurement):
    rank: Annotated[int, "From 1: by automated_share, then by agreement, then by cost."]
    clearance: Annotated[str | None, "As in verdicts; null if the model has not answered."]
    automated_share: Annotated[float | None, "Share of cases past a certified cutoff, or null."]
    n: Annotated[int, "Its measured cases that every other model with answers also answered."]
    agreement: Annotated[float | None, "Share of those in which its answer is the label."]
    verdict: shared.Verdict | None
    ece: shared.Ece | None
    band: shared.Band | None
    failed: Annotated[int, "Cases that failed, over all of the model's versions."]
    measured: Annotated[int, "All its measured cases: those behind clearance and verdict."]
    unanswered: Annotated[int, "Cases that failed, and labelled ones with no answer from it."]
    cost_per_1000_usd: Annotated[float | None, "What the model cost per 1,000 answers, if known."]
    latency_median_ms: Annotated[float | None, "The model's median latency."]
    latency_p95_ms: Annotated[float | None, "The 95th percentile of the model's latency."]


class SwitchRow(OfMeasurement):
    baseline: Baseline
    margin: Annotated[float, "The loss of agreement that still counts as no worse."]
    standing: Annotated[str, "no_worse (also if it is better), worse or not_shown."]
    no_worse: Annotated[bool, "Whether it is shown to be no worse than the baseline."]
    better: Annotated[bool, "Whether it is also shown to be better: worst_low is above 0."]
    n_paired: Annotated[int, "Cases that both answered. Copies count once, or each if a loss."]
    wins: Annotated[int, "Of those, the ones in which only this model is right."]
    losses: Annotated[int, "Of those, the ones in which only the baseline is right."]
    difference: Annotated[float | None, "Its agreement less the baseline's, on those cases."]
    difference_low: Annotated[float | None, "Lower 95% limit of difference."]
    difference_high: Annotated[float | None, "Upper 95% limit of difference."]
    unanswered: Annotated[int, "Cases that the baseline answered and this model did not."]
    worst_low: Annotated[
        float | None,
        "difference_low with all that is not known against it. no_worse needs it above -margin.",
    ]
    held_back_by: Annotated[
        str | None, "not_shown, if more labels are not the cure: pilot, lost_cases or unanswered."
    ]
    labels_to_settle: Annotated[
        int | None, "not_shown: about how many more labels would settle it; null if too many."
    ]
    unknown: Annotated[int, "Cases with no usable label, or that the baseline did not answer."]
    any_looks: Annotated[bool, "Whether the limits pay for any number of looks, and not just one."]


class LostCaseRow(OfMeasurement):
    case_id: Annotated[str | None, "The case's id; null if it left the corpus before the draw."]
    why: Annotated[str, "unlabelled, exposed, failed (for good), unanswered, withheld or vanished."]
    position: Annotated[int, PARQUET_ONLY, "The case's place in the draw, from 0."]
    answers_as: Annotated[
        str | None, PARQUET_ONLY, "The first model that gave the same answer; null without one."
    ]
    family: Annotated[str | None, PARQUET_ONLY, "As in judgements."]
    weight: Annotated[float, PARQUET_ONLY, "As in judgements."]
    cluster: Annotated[str | None, PARQUET_ONLY, "As in judgements."]


class DifferingCaseRow(OfMeasurement):
    baseline: Baseline
    case_id: shared.CaseId
    label: shared.Label
    answer: Annotated[str | None, "The model's likeliest answer; null if it gave none."]
    baseline_answer: Annotated[str, "The baseline's likeliest answer."]


class CascadeRow(OfRound):
    model: Annotated[str, "The model that is asked first, or alone."]
    other_model: Annotated[
        str | None, "The model that gets the cases which the first leaves; null for a model alone."
    ]
    n: Annotated[int, "Cases that both models answered. Identical documents count once."]
    certified: Annotated[bool, "Whether it is certified. A cascade needs cutoffs for both models."]
    obstacle: Annotated[
        str | None,
        "Why the cascade is not certified: pilot, unmeasured (a model has no answers, or several "
        "versions), first (that model is not certified), barred (the second does not "
        "discriminate, or was refuted) or second (no cutoff passes on the cases that are left).",
    ]
    automated_share: Annotated[float | None, "The share of the cases that it may decide alone."]
    handed_over_share: Annotated[float | None, "The share that the second model is asked about."]
    cost_per_1000_usd: Annotated[
        float | None, "What the answers to 1,000 cases cost, without the person; null if unknown."
    ]
    level: Annotated[
        float | None, "The chance of a false certificate that the cascade's own try may spend."
    ]
    try_number: Annotated[int | None, "Which try of the second model the cascade is."]
