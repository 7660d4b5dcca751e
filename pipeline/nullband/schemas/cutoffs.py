"""The tables that say which cases a model may decide alone."""

from typing import Annotated, TypedDict

from nullband.schemas import shared
from nullband.schemas.shared import OfMeasurement


class RiskCoverageRow(OfMeasurement):
    signal: shared.Signal
    review_share: Annotated[float, "The least sure share of cases, sent to review."]
    kept: Annotated[int, "Cases left to the model."]
    risk: Annotated[float | None, "The error rate among them."]
    aurc: shared.Aurc
    e_aurc: shared.EAurc


class ThresholdRow(OfMeasurement):
    signal: shared.Signal
    side: Annotated[
        str, "sure (signal at or above), accept (P(true) at or above) or reject (at or below)."
    ]
    threshold: Annotated[
        float, "Where it cuts. A truth question's margin is stated as 0.5 + |p - 0.5|."
    ]
    n: Annotated[int, "Cases that pass."]
    errors: Annotated[int, "Errors among them."]
    coverage: Annotated[float, "Share of all cases that pass."]
    error_rate: Annotated[float | None, "errors / n; null if nothing passes."]


class InversionRow(OfMeasurement):
    signal: shared.Signal
    threshold: Annotated[float, "Where it cuts."]
    coverage: Annotated[float, "Share of cases at or above it."]
    error_above: Annotated[float | None, "Error rate at or above it."]
    error_below: Annotated[float | None, "Error rate below it."]
    difference: Annotated[float | None, "error_above less error_below."]
    difference_low: Annotated[float | None, "Lower 95% limit of difference (Newcombe)."]
    difference_high: Annotated[float | None, "Upper 95% limit of difference (Newcombe)."]
    inverted: Annotated[bool, "Whether the surer cases were wrong more often."]


class BucketRow(OfMeasurement):
    bucket: Annotated[str, "accept, review or reject."]
    cutoff: Annotated[float | None, "Where the bucket begins."]
    n: Annotated[int, "Cases in it."]
    share: Annotated[float, "Their share of all cases."]
    errors: Annotated[int, "Wrong answers in it. They slip through, except in review."]


class _Tested(OfMeasurement):
    side: Annotated[str, "accept or reject."]
    method: Annotated[str, "walk, guided, candidates or sequence."]
    cutoff: Annotated[float, "Where it cuts."]
    n: Annotated[
        int, "Cases that pass. Identical documents count once, and a broken seal as first sealed."
    ]
    n_right: Annotated[int, "Of those, the right ones."]
    share: Annotated[float, "Share of all cases that pass."]
    accuracy: Annotated[
        float | None,
        "n_right / n, but weighted and with one vote per cluster; null if nothing passes.",
    ]
    level: Annotated[float, "The level of this one test, after every correction."]
    lower_bound: Annotated[
        float | None,
        "One-sided lower bound on accuracy at that level. A guided rung shows its target once it "
        "passes.",
    ]
    reaches_target: Annotated[bool, "Whether lower_bound reaches the target."]
    chosen: Annotated[bool, "Whether its method would choose it."]


class _Certified(_Tested):
    certified: Annotated[bool, "Chosen by the frozen method, in a measurement that nothing bars."]


class _Claimed(TypedDict):
    blanket_bound: Annotated[
        float | None, "The bound that this side would have if it took every case, with no model."
    ]
    option: Annotated[str | None, "The option whose own cutoff it is; null if all share one."]
    measure: Annotated[
        str,
        "accuracy, or recall: then n is the true cases, and n_right those that are not rejected.",
    ]
    upper_bound: Annotated[
        float | None, "One-sided 95% upper bound. Under the target, more labels will not help."
    ]


class CutoffRow(_Certified, _Claimed):
    cutoff_target: Annotated[float, "What lower_bound must reach."]


class GuidedRungRow(_Tested, _Claimed):
    target: Annotated[float, "What lower_bound must reach."]


class JointAutomationRow(OfMeasurement):
    n: Annotated[int, "Cases that were measured for every question of the round."]
    automated_share: Annotated[float, "Of those, the share that this question's cutoffs decide."]
    all_automated_share: Annotated[float, "The share that every question's cutoffs decide."]


class TryRow(OfMeasurement):
    earlier_round: Annotated[str | None, "The round of the earlier try."]
    earlier_model: Annotated[str | None, "Its model's name."]
    earlier_variant: Annotated[
        str | None, "What was tried beside the plain answers, such as a recalibration."
    ]
    earlier_level: Annotated[
        float | None, "The level that it spent; null if it could certify nothing."
    ]
    same_model: Annotated[
        bool, "Whether it was of the same model, under any name, wording or projection."
    ]
    same_labels: Annotated[bool, "Whether it was on the same cases."]


class ForecastRow(OfMeasurement):
    draw: Annotated[str, "How a next round would pick its cases: random or guided."]
    labels: Annotated[int, "The labels that it would take."]
    expected_share: Annotated[float, "The mean share of cases certified. It is no certificate."]
    chance_of_certificate: Annotated[float, "The share of the studies that certified anything."]
    studies: Annotated[int, "How many generated studies were played out."]
    pool: Annotated[int, "How many cases a guide is taken to score."]
