"""The tables that say which cases a model may decide alone."""

from typing import Annotated, NotRequired

from nullband.schemas import shared
from nullband.schemas.shared import OfMeasurement


class RiskCoverageRow(OfMeasurement):
    signal: shared.Signal
    review_share: Annotated[float, "The least sure share of cases, sent to review."]
    kept: Annotated[int, "Cases left to the model."]
    risk: Annotated[float | None, "The error rate among them. Tied cases count at their mean."]
    aurc: shared.Aurc
    e_aurc: shared.EAurc
    n: Annotated[int, "The kept cases and those that tie with them, which no cutoff can part."]
    errors: Annotated[int, "Errors among those."]
    coverage: Annotated[float, "Their share of all cases, weighted."]
    error_rate: Annotated[float, "errors / n, weighted."]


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
    error_rate: Annotated[float | None, "errors / n, weighted; null if nothing passes."]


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


class CutoffRow(OfMeasurement):
    side: Annotated[str, "accept or reject."]
    method: Annotated[str, "walk, guided or candidates; sequence in a round that froze it."]
    cutoff: Annotated[float, "Where it cuts."]
    in_words: NotRequired[
        Annotated[str, "A judge without probabilities: the cases that pass, in its own terms."]
    ]
    n: Annotated[
        int,
        "Votes among the cases that pass. Copies of a text have one if right, and each if wrong.",
    ]
    n_right: Annotated[int, "Of those, the right ones. A broken seal counts as first sealed."]
    share: Annotated[float, "Share of all cases that pass."]
    accuracy: Annotated[float | None, "n_right / n, but weighted; null if nothing passes."]
    level: Annotated[float, "The level of this one test, after every correction."]
    lower_bound: Annotated[
        float | None,
        "What the test compares with the target. The cutoff was picked by it, so it promises no "
        "more than the target.",
    ]
    reaches_target: Annotated[bool, "Whether lower_bound reaches the target."]
    chosen: Annotated[bool, "Whether it is the widest cutoff that keeps all its side's promises."]
    certified: Annotated[bool, "Chosen, in a measurement that nothing bars."]
    blanket_bound: Annotated[
        float | None, "The bound that this side would have if it took every case, with no model."
    ]
    option: Annotated[str | None, "The option whose own cutoff it is; null if all share one."]
    measure: Annotated[
        str,
        "accuracy, or recall: then n counts the cases of the answer that this side decides "
        "against, and n_right those that it leaves alone.",
    ]
    upper_bound: Annotated[
        float | None,
        "One-sided 95% upper bound, without lost votes and copies. Under the target, more labels "
        "will not help.",
    ]
    target: Annotated[float, "What lower_bound must reach."]
    lost_votes: Annotated[int, "The votes that count as wrong because their label is not known."]
    right_copies: Annotated[int, "Right cases that have no vote, since their text has voted."]
    wrong_copies: Annotated[int, "Wrong cases that have a vote, though their text has voted."]
    held_back_by: Annotated[str | None, "lost_votes or copies, if they are why it failed."]


class GateCertificateRow(OfMeasurement):
    gate: shared.GateName
    decision: shared.Decision
    n: Annotated[int, "Votes among the gate's audits."]
    n_right: Annotated[int, "Of those, the ones whose label is the gate's answer."]
    lost_votes: Annotated[int, "The votes that count as wrong because their label is not known."]
    target: Annotated[float, "What lower_bound must reach."]
    level: Annotated[float, "The level of this one test."]
    lower_bound: Annotated[float | None, "One-sided lower bound on n_right / n at that level."]
    certified: Annotated[bool, "Whether it may decide. If not, its cases go to a person."]
    obstacle: Annotated[
        str | None,
        "Why not: too_few_audits, accuracy, or recall (it may lose too much of an answer that a "
        "recall protects).",
    ]
    audits_needed: Annotated[int, "The fewest audits that could certify it, if all agreed."]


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
    slip_rate: Annotated[float | None, "The labellers' slips that it supposes, if measured."]
    share_with_appeals: Annotated[
        float | None, "With slips, at 400 labels: expected_share for as many looks with appeals."
    ]
    studies: Annotated[int, "How many generated studies were played out."]
    pool: Annotated[int, "How many cases a guide is taken to score."]
