"""The tables that say whether a model is calibrated, and show why."""

from typing import Annotated, NotRequired, Required

from nullband.schemas import shared
from nullband.schemas.shared import OfMeasurement


class MeasurementRow(OfMeasurement):
    lost: Annotated[int, "Cases that the model could not be measured on, as in verdicts."]
    lost_share: Annotated[float, "lost as a share of the cases up to the last one sealed."]
    level: Annotated[
        float | None, "The chance of a false certificate that this look may spend, as in verdicts."
    ]
    try_number: Annotated[
        int | None, "Which try of this model and question it is; null if it could certify nothing."
    ]
    pilot: Annotated[bool, "Whether the round is a pilot, which certifies nothing."]
    clearance: Annotated[str, "The columns of verdicts that the certificate decides, as JSON."]
    guided_labels: Annotated[int | None, "A guided round's guide: the labels given so far."]
    guided_labels_left: Annotated[
        int | None, "Those that its walk could still use; 0 when it is done."
    ]
    settings: Annotated[str, "The frozen question, the analysis and the groups' names, as JSON."]


class SimulationRow(OfMeasurement):
    scope: Annotated[
        str, "Which pairs: whole, first_sealed (with broken seals), subgroups or history."
    ]
    number: Annotated[int, "subgroups: the row's place, from 0. history: its n. Otherwise 0."]
    ece: shared.Ece
    band: shared.Band
    floor: shared.Floor
    p_value: Annotated[float, "Share of chance worlds with at least this error."]
    ece_low: shared.EceLow | None
    ece_high: shared.EceHigh | None


class VerdictRow(OfMeasurement, total=False):
    """With no measured case (`n` is 0), only the required columns and the clearance are set."""

    n: Required[shared.MeasuredCases]
    verdict: Required[shared.Verdict]
    reason: Required[shared.Reason | None]
    direction: shared.Direction | None
    tolerance_met: Required[shared.ToleranceMet | None]
    cases_missing: shared.CasesMissing | None
    lost: Required[
        Annotated[
            int,
            "Cases up to the last one sealed that are skipped, unlabelled, unanswered, "
            "broken or exposed.",
        ]
    ]
    lost_share: Required[
        Annotated[float, "lost as a share of those cases. Above 0.05, its calibration cannot pass."]
    ]
    base_rate: Annotated[
        float, "Share of true labels; for other types, the commonest label's share."
    ]
    rate: Annotated[
        float | None, "Truth questions: the share of all cases that is true, as in rates."
    ]
    rate_low: Annotated[float | None, "Lower 95% limit of rate."]
    rate_high: Annotated[float | None, "Upper 95% limit of rate."]
    agreement: shared.Agreement
    agreement_low: shared.AgreementLow
    agreement_high: shared.AgreementHigh
    disagreements: Annotated[int, "Cases in which the likeliest answer is not the label."]
    ranked: Annotated[
        bool, "Whether the model is a judge that states answers and no probabilities."
    ]
    ties: Annotated[int | None, "ranked: cases whose votes are level. They count as disagreements."]
    kappa: Annotated[float | None, "ranked: Cohen's kappa between the answers and the labels."]
    kappa_low: Annotated[float | None, "Lower 95% limit of kappa."]
    kappa_high: Annotated[float | None, "Upper 95% limit of kappa."]
    ece: shared.Ece
    band: shared.Band
    floor: shared.Floor
    p_value: Annotated[
        float, "Share of chance worlds with at least this error. It holds for one look only."
    ]
    ece_low: shared.EceLow
    ece_high: shared.EceHigh
    ece_upper: shared.EceUpper
    log10_e: shared.Log10E
    largest_gap: Annotated[
        float | None, "The worst gap between stated and observed among bins of 10 cases or more."
    ]
    certain_and_wrong: Annotated[int, "Cases given exactly 0 or 1 that went the other way."]
    auc: shared.Auc | None
    auc_low: shared.AucLow | None
    auc_high: shared.AucHigh | None
    brier: shared.Brier
    bias: shared.Bias
    bias_low: shared.BiasLow | None
    bias_high: shared.BiasHigh | None
    recalibration_gain: Annotated[
        float | None, "Brier score less that of the model recalibrated out of fold (isotonic)."
    ]
    recalibration_gain_low: Annotated[float | None, "Lower 95% limit of recalibration_gain."]
    recalibration_gain_high: Annotated[float | None, "Upper 95% limit of recalibration_gain."]
    aurc: shared.Aurc
    e_aurc: shared.EAurc
    mcb: Annotated[float, "Miscalibration in the bin-free split: brier = mcb - dsc + unc."]
    dsc: Annotated[float, "Discrimination in the bin-free split."]
    unc: Annotated[float, "Uncertainty: the Brier score of a constant."]
    reliability: Annotated[
        float, "In the binned split: brier = reliability - resolution + unc + residual."
    ]
    resolution: Annotated[float, "Resolution in the binned split."]
    residual: Annotated[float, "What binning leaves out of the binned split."]
    log_loss: Annotated[float, "Log loss, with probabilities clipped at 1e-6."]
    ranked_probability_score: Annotated[
        float | None, "Score questions: the mean Brier score of the tail sums."
    ]
    confidence_mismatches: Annotated[
        int | None, "Answers whose confidence field leaves its formula beyond rounding."
    ]
    hurdle_enough_cases: Annotated[str, "cleared or undecided."]
    hurdle_discriminates: Annotated[str, "cleared, failed or undecided."]
    hurdle_calibration: Annotated[str, "cleared, failed or undecided."]
    first_sealed_verdict: Annotated[
        str | None, "With broken seals: the verdict with the labels as first sealed."
    ]
    first_sealed_ece: Annotated[
        float | None, "With broken seals: ece with the labels as first sealed."
    ]
    first_sealed_band: Annotated[float | None, "The band of first_sealed_ece."]
    first_sealed_agreement: Annotated[
        float | None, "ranked, with broken seals: agreement with the labels as first sealed."
    ]
    question_type: Required[Annotated[str, "truth, choice, score or number."]]
    tolerance: Annotated[float, "The calibration error that the study accepts."]
    bins: Annotated[
        int, "The number of bins. Fewer than ten can convict a model, and never pass it."
    ]
    target: Annotated[float, "The accuracy that a cutoff must be shown to reach."]
    look_level: Annotated[
        float, "The chance of a false certificate that this look may spend, over all its cutoffs."
    ]
    try_number: Annotated[
        int | None, "Which try of this model and question it is; null if it could certify nothing."
    ]
    barred_by: Annotated[
        str | None,
        "Why nothing can be certified: does_not_discriminate, pilot, refuted or slice_found_here; "
        "or, with appeals, gave_in, changed_labels or too_few_decoys.",
    ]
    clearance: Annotated[str, "Whether it may act alone: certified, not_yet or out_of_reach."]
    held_back_by: Annotated[
        str | None,
        "lost_votes, rare_answer or copies, if that keeps it from a certificate, and not its own "
        "mistakes or too few labels.",
    ]
    accept_cutoff: Annotated[
        float | None, "Accept from here up; null if not certified, or if each option has its own."
    ]
    reject_cutoff: Annotated[float | None, "Reject from here down; null if not certified."]
    automated_share: Annotated[float | None, "Share of cases past a certified cutoff, or null."]
    accuracy_at_least: Annotated[float | None, "The lowest target among the certified accuracies."]
    labels_missing: Annotated[int | None, "not_yet: about how many more labels would certify."]
    target_in_reach: Annotated[
        float | None, "If not certified: the highest target that these labels support."
    ]
    rare_answer: Annotated[
        str | None,
        "true or false, if it is so rare that the side against it must also leave the target share "
        "of its cases alone.",
    ]
    accuracy_alone_share: Annotated[
        float | None, "With a rare answer: automated_share without that rule; null if none."
    ]
    accuracy_alone_loses: Annotated[
        float | None, "The share of the rare answer's cases that would then be decided wrongly."
    ]
    copies: Annotated[int, "Cases whose text is that of an earlier one, or nearly."]
    clusters: Annotated[int | None, "The declared clusters; null if no two cases share one."]
    cutoff_method: Annotated[str, "walk, guided or candidates; sequence in a round that froze it."]
    signal: shared.Signal
    threshold: Annotated[float, "The threshold in use for the three buckets."]


class NullBandRow(OfMeasurement):
    error_from: Annotated[float, "The bar's lower edge."]
    error_to: Annotated[float, "The bar's upper edge."]
    worlds: Annotated[int, "Simulated worlds whose calibration error fell here."]
    ece: shared.Ece
    band: shared.Band
    floor: shared.Floor


class BinRow(OfMeasurement):
    bin: Annotated[int, "The bin's number, from 0."]
    bin_from: Annotated[float, "Its lower edge."]
    bin_to: Annotated[float, "Its upper edge."]
    n: Annotated[int, "Cases in it."]
    n_true: Annotated[int, "Of those, the ones with outcome 1."]
    mean_probability: Annotated[float, "Their mean probability."]
    observed: Annotated[float, "n_true / n."]
    observed_low: Annotated[float, "Lower 95% limit of observed (Wilson)."]
    observed_high: Annotated[float, "Upper 95% limit of observed (Wilson)."]


class BaselineRow(OfMeasurement):
    predictor: Annotated[str, "model, constant, isotonic, temperature or platt."]
    brier: shared.Brier | None
    gain: Annotated[
        float | None,
        "The model's Brier score less this predictor's; above 0 if this one is better.",
    ]
    gain_low: Annotated[float | None, "Lower 95% limit of gain."]
    gain_high: Annotated[float | None, "Upper 95% limit of gain."]
    agreement: shared.Agreement | None
    ece: shared.Ece | None
    band: shared.Band | None
    ece_before: Annotated[
        float | None, "temperature and platt: the model's mean error on the same two halves."
    ]
    band_before: Annotated[float | None, "The band of ece_before."]
    temperature: Annotated[
        float | None, "The mean fitted temperature; above 1 if the model was too sure."
    ]
    shift: Annotated[float | None, "Platt's mean shift of the log-odds."]
    slope: Annotated[float | None, "Platt's mean slope."]


class DifficultyRow(OfMeasurement):
    mark: Annotated[str, "obvious or ambiguous."]
    n: Annotated[int, "Cases with that mark."]
    errors: Annotated[int, "Wrong answers among them."]
    error_rate: Annotated[float | None, "errors / n."]
    error_rate_low: Annotated[float | None, "Lower 95% limit of error_rate (Wilson)."]
    error_rate_high: Annotated[float | None, "Upper 95% limit of error_rate (Wilson)."]


class SubgroupRow(OfMeasurement):
    kind: Annotated[str, "group, option, tail or within_one."]
    name: Annotated[str, "The grouping."]
    value: Annotated[str, "The group, option or level."]
    n: shared.MeasuredCases
    verdict: shared.Verdict
    agreement: NotRequired[Annotated[float, "Groups: the share of answers that are the label."]]
    agreement_low: NotRequired[shared.AgreementLow]
    agreement_high: NotRequired[shared.AgreementHigh]
    agreement_elsewhere: NotRequired[Annotated[float | None, "The same outside the group."]]
    past_n: NotRequired[
        Annotated[int, "Its cases past the cutoffs that passed or, if none did, came nearest."]
    ]
    past_agreement: NotRequired[Annotated[float | None, "The agreement among those."]]
    past_agreement_low: NotRequired[Annotated[float | None, "Lower 95% limit of past_agreement."]]
    past_agreement_high: NotRequired[Annotated[float | None, "Upper 95% limit of past_agreement."]]
    past_agreement_elsewhere: NotRequired[Annotated[float | None, "The same outside the group."]]
    weak: NotRequired[
        Annotated[str | None, "overall or past_cutoff, if it is shown to err more than the rest."]
    ]
    gate_lines: NotRequired[
        Annotated[str | None, "If weak: the keys of a gate that sends its cases to a person."]
    ]
    reason: shared.Reason | None
    direction: shared.Direction | None
    tolerance_met: shared.ToleranceMet | None
    cases_missing: shared.CasesMissing | None
    ece: shared.Ece | None
    band: Annotated[float | None, "The band at level 1 - 0.05 / G, for G rows."]
    ece_low: shared.EceLow | None
    ece_high: shared.EceHigh | None
    ece_upper: shared.EceUpper | None
    log10_e: Annotated[float | None, "log10 of the e-value; 100 times G convicts."]
    auc: shared.Auc | None
    auc_low: shared.AucLow | None
    auc_high: shared.AucHigh | None
    bias: shared.Bias | None
    bias_low: shared.BiasLow | None
    bias_high: shared.BiasHigh | None
    brier: shared.Brier | None


class ConfusionRow(OfMeasurement):
    label: shared.Label
    answer: shared.Answer
    label_order: Annotated[int, "The label's place among the question's options."]
    answer_order: Annotated[int, "The answer's place among the question's options."]
    n: Annotated[int, "Cases."]
    share: NotRequired[
        Annotated[
            float,
            "A judge without probabilities: their share of the label's cases. Where answer is "
            "label, it is how many of them the judge catches. Level votes answer (tie).",
        ]
    ]
    share_low: NotRequired[Annotated[float, "Lower 95% limit of share (Wilson)."]]
    share_high: NotRequired[Annotated[float, "Upper 95% limit of share (Wilson)."]]
    accepted: NotRequired[
        Annotated[int, "Those that pass a choice's certified cutoff, if all options share one."]
    ]


class HistoryRow(OfMeasurement):
    n: Annotated[int, "The first n cases, in the order in which they were sealed."]
    verdict: shared.Verdict
    ece: shared.Ece
    band: shared.Band
    ece_low: shared.EceLow
    ece_high: shared.EceHigh
    ece_upper: shared.EceUpper
    log10_e: shared.Log10E


class MistakeRow(OfMeasurement):
    case_id: shared.CaseId
    probability: shared.Probability
    answer: shared.Answer
    label: shared.Label
    side: NotRequired[
        Annotated[
            str,
            "accept, reject or review: at the chosen cutoffs or, without any, at those nearest to "
            "passing.",
        ]
    ]


class ComparisonRow(OfMeasurement):
    other_model: Annotated[str, "The model that it is compared with."]
    other_served_model: Annotated[str | None, "That model's version."]
    figure: Annotated[str, "brier, agreement or auc."]
    n: Annotated[int, "Cases that both answered."]
    difference: Annotated[float | None, "The model's figure less the other's."]
    difference_low: Annotated[float | None, "Lower 95% limit of the paired difference."]
    difference_high: Annotated[float | None, "Upper 95% limit of the paired difference."]
