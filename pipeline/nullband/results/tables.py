"""The result tables of one measurement, whether of a round or of ready pairs.

`assess` comes here too, so this imports no polars.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from nullband.core.analysis import CUTOFF_SLACK, Analysis
from nullband.core.rows import Row, Tables, where
from nullband.report.cutoff_words import JudgeStyle
from nullband.results import judge_tables
from nullband.results.groups import group_columns
from nullband.results.thresholds import risk_rows, threshold_rows
from nullband.stats import operating
from nullband.stats.answers import Judged
from nullband.stats.calibration.band import Calibration
from nullband.stats.calibration.baselines import Baseline, baselines
from nullband.stats.calibration.brier import brier_split
from nullband.stats.calibration.evidence import certain_and_wrong
from nullband.stats.calibration.measurement import (
    BASELINES,
    read_history,
    read_parts,
    read_whole,
    stream,
)
from nullband.stats.calibration.verdict import Reading
from nullband.stats.cells import Bools, Ints, distinct
from nullband.stats.cutoffs.clearance import CertificateStanding
from nullband.stats.design import average
from nullband.stats.intervals import Estimate, share_among, share_of

NULL_BARS = 40
MISTAKES_LISTED = 25


def measurement_tables(
    judged: Judged,
    analysis: Analysis,
    cleared: Row,
    *,
    chance: Calibration | None,
    chances_of_parts: Mapping[int, Calibration],
    lost: int,
    lost_share: float,
    labels: Sequence[str],
    ambiguous: Bools | None = None,
    cutoffs: Sequence[Row] = (),
) -> Tables:
    """The verdict, and the tables of its calibration, or for a judge those of its agreement.

    `cleared` is the part of the verdict that `certificate_tables` gave. The chances are what
    `simulate_whole` and `simulate_parts` found: a judge without probabilities has none. `labels`
    names the options.
    """
    curves = {name: operating.risk_curve(signal.cells) for name, signal in judged.signals.items()}
    if judged.ranked:
        tables = _of_a_judge(judged, labels)
    else:
        tables = _of_probabilities(judged, analysis, chance, chances_of_parts, lost_share)
        tables["confusion"] = _confusion(judged, labels)
    groups = where(tables["subgroups"], kind="group")
    for row, columns in zip(groups, group_columns(judged, analysis, cutoffs), strict=True):
        row |= columns
    [verdict] = tables["verdicts"]
    verdict |= _agreement_and_order(judged, analysis, next(iter(curves.values())))
    verdict |= {"lost": lost, "lost_share": lost_share} | cleared
    _count_accepted(judged, tables["confusion"], verdict)
    return tables | {
        "risk_coverage": risk_rows(judged, curves),
        "thresholds": threshold_rows(judged, verdict["signal"], cutoffs),
        "difficulty": [] if ambiguous is None else _difficulty(judged, ambiguous),
    }


def _of_a_judge(judged: Judged, labels: Sequence[str]) -> Tables:
    """Buckets and inversions are read at a threshold of probability, so it has none."""
    names = ("false", "true") if judged.kind == "truth" else tuple(labels)
    return {
        "verdicts": [judge_tables.verdict_row(judged)],
        "bins": [],
        "baselines": judge_tables.baseline_rows(judged),
        "inversions": [],
        "buckets": [],
        "subgroups": judge_tables.subgroup_rows(judged),
        "confusion": judge_tables.confusion_rows(judged, names),
    }


def _of_probabilities(
    judged: Judged,
    analysis: Analysis,
    chance: Calibration | None,
    chances_of_parts: Mapping[int, Calibration],
    lost_share: float,
) -> Tables:
    reading = read_whole(judged, analysis, lost_share, chance)
    parts = read_parts(judged, analysis, lost_share, chances_of_parts)
    beside = baselines(judged, reading, stream(analysis, BASELINES))
    in_use = _threshold(judged, analysis)
    return {
        "verdicts": [_verdict(judged, reading, beside)],
        "bins": [_flat(row) for row in reading.sample.describe()],
        "baselines": [_baseline(row) for row in beside],
        "inversions": [
            {"signal": name} | _flat(operating.inversion(signal.cells, threshold))
            for name, signal in judged.signals.items()
            for threshold in sorted({in_use, *analysis.cutoffs})
        ],
        "buckets": [_flat(row) for row in operating.buckets(judged, analysis.signal, in_use)],
        "subgroups": [
            {"kind": part.kind, "name": part.name, "value": part.value} | _reading_row(own)
            for part, own in zip(judged.parts, parts, strict=True)
        ],
    }


def certificate_tables(
    standing: CertificateStanding, analysis: Analysis, style: JudgeStyle | None = None
) -> Tables:
    """Its rows of `cutoffs` and `gate_certificates`, and its part of the row of `verdicts`.

    `style` says how a judge without probabilities answered, if that is known.
    """
    found, barred, clusters = (
        standing.certificate,
        standing.barred_by,
        standing.sample.scored.clusters,
    )
    cutoffs = [
        _flat(trial)
        | {"certified": trial.chosen and not barred, "held_back_by": standing.holds_back(trial)}
        for trial in found.trials
    ]
    if standing.sample.scored.ranked:
        judge_tables.put_in_words(cutoffs, standing.sample.scored, analysis, style)
    gates = [_flat(gate) | {"certified": not (gate.obstacle or barred)} for gate in found.gates]
    for row in (*cutoffs, *gates):  # `lost` counts cases in the other tables.
        row["lost_votes"] = row.pop("lost")
    verdict = _flat(standing.clearance) | {
        "cutoff_method": found.method,
        "look_level": found.level,
        "barred_by": barred,
        "rare_answer": found.rare_answer,
        "accuracy_alone_share": found.accuracy_alone_share,
        "accuracy_alone_loses": found.accuracy_alone_loses,
        "ranked": standing.sample.scored.ranked,
        "copies": standing.sample.copies,
        "clusters": None if clusters is None else distinct(clusters),
    }
    return {"verdicts": [verdict], "cutoffs": cutoffs, "gate_certificates": gates}


def history_rows(
    judged: Judged, analysis: Analysis, verdict: Row, chances: Mapping[int, Calibration]
) -> list[Row]:
    """A row for each earlier size that `simulate_history` took, and a last one for the whole."""
    if judged.ranked:
        return []
    earlier = read_history(judged, analysis, verdict["lost_share"], chances)
    kept = ("n", "verdict", "ece", "band", "ece_low", "ece_high", "ece_upper", "log10_e")
    return [{key: row[key] for key in kept} for row in (*map(_reading_row, earlier), verdict)]


def mistake_rows(
    judged: Judged, labels: Sequence[str], ids_of: Callable[[list[int]], Sequence[str]]
) -> list[Row]:
    """The surest wrong answers among ready pairs. `ids_of` names cases by their places."""
    sureness = np.maximum(judged.p, 1 - judged.p) if judged.kind == "truth" else judged.p
    wrong = np.flatnonzero(~judged.right & ~judged.tied)
    surest = wrong[np.argsort(-sureness[wrong].round(9), kind="stable")[:MISTAKES_LISTED]]
    if judged.top is not None and judged.labels is not None:
        answers, given = judged.top[surest].tolist(), judged.labels[surest].tolist()
    else:
        labels = ("false", "true") if judged.kind == "truth" else ("wrong", "right")
        answers, given = (~judged.y[surest]).tolist(), judged.y[surest].tolist()
    return [
        {"case_id": case, "probability": p, "answer": labels[answer], "label": labels[label]}
        for case, p, answer, label in zip(
            ids_of(surest.tolist()), judged.p[surest].tolist(), answers, given, strict=True
        )
    ]


def null_band_rows(null: Calibration | None) -> list[Row]:
    """The histogram of the chance worlds' errors, if any were simulated."""
    if null is None:
        return []
    top = max(float(null.worlds.max()), 1e-9)
    counts, edges = np.histogram(null.worlds, NULL_BARS, (0, top))
    shared = {"ece": null.ece, "band": null.band, "floor": null.floor}
    return [
        {"error_from": float(edges[i]), "error_to": float(edges[i + 1]), "worlds": int(n)} | shared
        for i, n in enumerate(counts)
    ]


def _flat(result: Any) -> Row:
    """A result's fields, with each estimate as name, name_low and name_high."""
    row: Row = {}
    for name, value in vars(result).items():
        row |= value.named(name) if isinstance(value, Estimate) else {name: value}
    return row


def _reading_row(reading: Reading) -> Row:
    """The columns that `verdicts` and `subgroups` share."""
    null = reading.calibration
    return {
        "n": reading.sample.cells.n,
        "verdict": reading.verdict,
        "reason": reading.reason,
        "direction": reading.direction,
        "tolerance_met": reading.tolerance_met,
        "cases_missing": reading.cases_missing,
        "ece": null.ece,
        "band": null.band,
        "ece_low": null.ece_low,
        "ece_high": null.ece_high,
        "ece_upper": reading.ece_upper,
        "log10_e": reading.log10_e,
        **reading.auc.named("auc"),
        **reading.bias.named("bias"),
        "brier": reading.sample.cells.brier,
    }


def _threshold(judged: Judged, analysis: Analysis) -> float:
    """The threshold in use: as set, or the usual starting point."""
    return analysis.threshold or (0.8 if judged.kind in ("truth", "confidence") else 0.7)


def _agreement_and_order(judged: Judged, analysis: Analysis, curve: operating.RiskCurve) -> Row:
    """The columns of `verdicts` that need no probabilities."""
    common = judged.y if judged.labels is None or judged.constant is None else judged.constant
    return {
        "question_type": judged.kind,
        "base_rate": average(common, judged.design),
        **share_of(judged.agrees, judged.design).named("agreement"),
        "disagreements": int((~judged.agrees).sum()),
        "aurc": curve.aurc,
        "e_aurc": curve.e_aurc,
        "target": analysis.target,
        "signal": judged.signal_name(analysis.signal),
    }


def _verdict(judged: Judged, reading: Reading, beside: list[Baseline]) -> Row:
    analysis, gains = reading.sample.analysis, {row.predictor: row.gain for row in beside}
    return {
        **_reading_row(reading),
        **{f"hurdle_{name}": state for name, state in reading.hurdles.items()},
        "floor": reading.calibration.floor,
        "p_value": reading.calibration.p_value,
        "largest_gap": reading.sample.largest_gap,
        "certain_and_wrong": certain_and_wrong(judged.cells),
        **gains.get("isotonic", Estimate()).named("recalibration_gain"),
        **asdict(brier_split(reading.sample)),
        "ranked_probability_score": judged.ranked_probability_score,
        "confidence_mismatches": judged.confidence_mismatches,
        "tolerance": analysis.tolerance,
        "bins": analysis.bins,
        "threshold": _threshold(judged, analysis),
    }


def _baseline(baseline: Baseline) -> Row:
    row = _flat(baseline)
    for key, suffix in (("calibration", ""), ("before", "_before")):
        null = row.pop(key)
        row |= {f"ece{suffix}": null and null.ece, f"band{suffix}": null and null.band}
    return row


def _difficulty(judged: Judged, ambiguous: Bools) -> list[Row]:
    rows, right = [], judged.agrees
    for mark, chosen in (("obvious", ~ambiguous), ("ambiguous", ambiguous)):
        n, errors = int(chosen.sum()), int((~right[chosen]).sum())
        rows.append(
            {"mark": mark, "n": n, "errors": errors}
            | share_among(~right, chosen, judged.design).named("error_rate")
        )
    return rows


def _confusion(judged: Judged, labels: Sequence[str]) -> list[Row]:
    if judged.labels is None or judged.top is None:
        return []
    pairs = np.c_[judged.labels, judged.top]
    return [
        {"label": labels[i], "answer": labels[j], "label_order": i, "answer_order": j, "n": n}
        for (i, j), n in sorted(_counted(pairs).items())
    ]


def _count_accepted(judged: Judged, confusion: list[Row], verdict: Row) -> None:
    """Where a choice has one cutoff for all its options, `accepted` counts the cases past it."""
    if judged.kind != "choice" or (cutoff := verdict["accept_cutoff"]) is None:
        return
    past = judged.signals[verdict["signal"]].values >= cutoff - CUTOFF_SLACK
    accepted = _counted(np.c_[judged.labels, judged.top][past & ~judged.tied])
    for row in confusion:
        row["accepted"] = accepted[row["label_order"], row["answer_order"]]


def _counted(pairs: Ints) -> Counter[tuple[int, int]]:
    return Counter(zip(pairs[:, 0].tolist(), pairs[:, 1].tolist(), strict=True))
