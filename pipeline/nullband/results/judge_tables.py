"""What stands in the place of calibration for a judge that states answers and no probabilities."""

import numpy as np

from nullband.core.analysis import Analysis
from nullband.core.rows import Row
from nullband.report import cutoff_words
from nullband.report.cutoff_words import JudgeStyle
from nullband.stats.answers import TIE, Judged, labels_and_answers
from nullband.stats.calibration.discrimination import auc
from nullband.stats.calibration.verdict import NO_PROBABILITIES
from nullband.stats.design import average
from nullband.stats.intervals import Estimate, share_of
from nullband.stats.kappa import kappa

_NULL_IN_A_PART = (
    *("reason", "direction", "tolerance_met", "cases_missing", "ece", "band", "ece_low"),
    *("ece_high", "ece_upper", "log10_e", "bias", "bias_low", "bias_high", "brier"),
)
_NULL_IN_THE_WHOLE = (
    *("floor", "p_value", "largest_gap", "certain_and_wrong", "mcb", "dsc", "unc", "reliability"),
    *("resolution", "residual", "log_loss", "ranked_probability_score", "confidence_mismatches"),
    *("recalibration_gain", "recalibration_gain_low", "recalibration_gain_high"),
    *("hurdle_enough_cases", "hurdle_discriminates", "hurdle_calibration"),
    *("tolerance", "bins", "threshold"),
)
UNCALIBRATED: Row = dict.fromkeys((*_NULL_IN_A_PART, *_NULL_IN_THE_WHOLE)) | {
    "verdict": NO_PROBABILITIES
}
"""A judge's part of a row of `verdicts`, whatever it answered."""


def verdict_row(judged: Judged) -> Row:
    """The columns that calibration would have filled. Only its answers' order gives an AUC."""
    coded = labels_and_answers(judged)
    beyond_chance = kappa(*coded, judged.design) if coded else Estimate()
    area = auc(judged.cells) if judged.kind == "truth" or np.ptp(judged.p) else Estimate()
    return UNCALIBRATED | {
        "n": len(judged.p),
        "ties": int(judged.tied.sum()),
        **beyond_chance.named("kappa"),
        **area.named("auc"),
    }


def put_in_words(
    cutoffs: list[Row], judged: Judged, analysis: Analysis, style: JudgeStyle | None
) -> None:
    """Add `in_words` to each row. A `style` that could not have given these scores is not used."""
    if judged.kind == "confidence":
        return
    style = style or JudgeStyle()
    known = style if _could_give(style, judged) else None
    for row in cutoffs:
        if judged.kind == "truth":
            row["in_words"] = cutoff_words.of_a_side(row["side"], row["cutoff"], known)
        else:
            signal = judged.signal_name(analysis.signal)
            row["in_words"] = cutoff_words.of_an_option(signal, row["cutoff"], known)


def _could_give(style: JudgeStyle, judged: Judged) -> bool:
    """Plain votes lead by a whole number of votes."""
    if style.with_confidence or (style.scale.grades and judged.kind == "truth"):
        return True
    lead = 2 * judged.p - 1 if judged.kind == "truth" else judged.signals["margin"].values
    votes = lead * style.votes
    return bool(np.allclose(votes, votes.round(), atol=1e-6))


def baseline_rows(judged: Judged) -> list[Row]:
    """The judge and a constant. There are no odds to recalibrate."""
    rights = {"model": judged.agrees, "constant": judged.constant}
    return [
        {"predictor": name, "agreement": average(right, judged.design)}
        for name, right in rights.items()
        if right is not None
    ]


def subgroup_rows(judged: Judged) -> list[Row]:
    return [
        {"kind": part.kind, "name": part.name, "value": part.value, "n": part.cells.n}
        | {"verdict": NO_PROBABILITIES}
        | dict.fromkeys(_NULL_IN_A_PART)
        for part in judged.parts
        if part.kind == "group"
    ]


def confusion_rows(judged: Judged, names: tuple[str, ...]) -> list[Row]:
    """Each answer's share of a label's cases. A label always has the row of its own answer.

    `names` spells the codes of `labels_and_answers`.
    """
    if not (coded := labels_and_answers(judged)):
        return []
    (labels, answers), names, rows = coded, (*names, TIE), []
    for label in np.unique(labels).tolist():
        own = labels == label
        given, design = answers[own], judged.design and judged.design[own]
        for answer in np.union1d(given, [label]).tolist():
            rows.append(
                {"label": names[label], "answer": names[answer]}
                | {"label_order": label, "answer_order": answer, "n": int((given == answer).sum())}
                | share_of(given == answer, design).named("share")
            )
    return rows
