"""A measurement as flat rows, under the names that SQL, --json and the panel share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, get_args

import numpy as np

from nullband.core.analysis import CutoffMethod
from nullband.core.rows import Row, Tables
from nullband.stats import operating
from nullband.stats.answers import Judged
from nullband.stats.baselines import Baseline
from nullband.stats.cells import Bools
from nullband.stats.cutoffs import blanket_bound, certify
from nullband.stats.evidence import certain_and_wrong
from nullband.stats.intervals import Estimate, wilson
from nullband.stats.measurement import Measurement
from nullband.stats.verdict import Reading, barred_by

NULL_BARS = 40
MISTAKES_LISTED = 25


def result_tables(
    found: Measurement,
    *,
    level: float,
    bounded: Judged | None = None,
    pilot: bool = False,
    labels: Sequence[str] = (),
    ambiguous: Bools | None = None,
) -> Tables:
    """Cutoffs are tested at `level`, on `bounded` if that is given. `labels` names the options."""
    judged, analysis, bounded = found.judged, found.analysis, bounded or found.judged
    curves = {name: operating.risk_curve(signal.cells) for name, signal in judged.signals.items()}
    barred = barred_by(found.reading, found.lost_share, pilot=pilot)
    return {
        "verdicts": [
            _verdict(found, next(iter(curves.values()))) | {"level": level, "barred_by": barred}
        ],
        "null_band": null_band_rows(found.reading),
        "bins": [flat(row) for row in found.reading.sample.describe()],
        "baselines": [_baseline(row) for row in found.baselines],
        "risk_coverage": [
            {"signal": name, "review_share": share, "kept": kept, "risk": risk}
            | {"aurc": curve.aurc, "e_aurc": curve.e_aurc}
            for name, curve in curves.items()
            for share, kept, risk in zip(curve.review_share, curve.kept, curve.risk, strict=True)
        ],
        "thresholds": _thresholds(judged),
        "inversions": [
            {"signal": name} | flat(operating.inversion(signal.cells, threshold))
            for name, signal in judged.signals.items()
            for threshold in sorted({found.threshold, *analysis.cutoffs})
        ],
        "buckets": [
            flat(row) for row in operating.buckets(judged, analysis.signal, found.threshold)
        ],
        "cutoffs": [
            flat(trial)
            | {"certified": trial.chosen and not barred and method == analysis.cutoff_method}
            | {"blanket_bound": blanket_bound(bounded, analysis, trial)}
            for method in get_args(CutoffMethod)
            for trial in certify(bounded, analysis, method, level)
        ],
        "difficulty": [] if ambiguous is None else _difficulty(judged.right, ambiguous),
        "subgroups": [
            {"kind": part.kind, "name": part.name, "value": part.value} | reading_row(reading)
            for part, reading in found.parts
        ],
        "confusion": _confusion(judged, labels),
    }


def history_rows(found: Measurement) -> list[Row]:
    kept = ("n", "verdict", "ece", "band", "ece_low", "ece_high", "ece_upper", "log10_e")
    return [{key: row[key] for key in kept} for row in map(reading_row, found.history())]


def surest_mistakes(judged: Judged) -> list[int]:
    """The positions of the wrong answers that the model was surest of."""
    sureness = np.maximum(judged.p, 1 - judged.p) if judged.kind == "truth" else judged.p
    wrong = np.flatnonzero(~judged.right)
    order = np.argsort(-sureness[wrong].round(9), kind="stable")[:MISTAKES_LISTED]
    return [int(position) for position in wrong[order]]


def flat(result: Any) -> Row:
    """A result's fields, with each estimate as name, name_low and name_high."""
    row: Row = {}
    for name, value in vars(result).items():
        row |= value.named(name) if isinstance(value, Estimate) else {name: value}
    return row


def reading_row(reading: Reading) -> Row:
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
        "ece_low": reading.ece_low,
        "ece_high": reading.ece_high,
        "ece_upper": reading.ece_upper,
        "log10_e": reading.log10_e,
        **reading.auc.named("auc"),
        **reading.bias.named("bias"),
        "brier": reading.sample.cells.brier,
    }


def _verdict(found: Measurement, curve: operating.RiskCurve) -> Row:
    judged, reading, analysis = found.judged, found.reading, found.analysis
    gains = {row.predictor: row.gain for row in found.baselines}
    common = judged.y if judged.labels is None or judged.constant is None else judged.constant
    return {
        **reading_row(reading),
        **{f"hurdle_{name}": state for name, state in reading.hurdles.items()},
        "question_type": judged.kind,
        "lost": 0,
        "lost_share": found.lost_share,
        "base_rate": float(common.mean()),
        **wilson(int(judged.right.sum()), len(judged.p)).named("agreement"),
        "disagreements": int((~judged.right).sum()),
        "floor": reading.calibration.floor,
        "p_value": reading.calibration.p_value,
        "largest_gap": reading.sample.largest_gap,
        "certain_and_wrong": certain_and_wrong(judged.cells),
        **gains.get("isotonic", Estimate()).named("recalibration_gain"),
        **asdict(found.split),
        "aurc": curve.aurc,
        "e_aurc": curve.e_aurc,
        "ranked_probability_score": judged.ranked_probability_score,
        "confidence_mismatches": judged.confidence_mismatches,
        "tolerance": analysis.tolerance,
        "bins": analysis.bins,
        "target": analysis.target,
        "cutoff_method": analysis.cutoff_method,
        "signal": judged.signal_name(analysis.signal),
        "threshold": found.threshold,
    }


def null_band_rows(reading: Reading) -> list[Row]:
    null = reading.calibration
    top = max(float(null.worlds.max()), 1e-9)
    counts, edges = np.histogram(null.worlds, NULL_BARS, (0, top))
    shared = {"ece": null.ece, "band": null.band, "floor": null.floor}
    return [
        {"error_from": float(edges[i]), "error_to": float(edges[i + 1]), "worlds": int(n)} | shared
        for i, n in enumerate(counts)
    ]


def _baseline(baseline: Baseline) -> Row:
    row = flat(baseline)
    for key, suffix in (("calibration", ""), ("before", "_before")):
        null = row.pop(key)
        row |= {f"ece{suffix}": null and null.ece, f"band{suffix}": null and null.band}
    return row


def _thresholds(judged: Judged) -> list[Row]:
    cuts = [(name, "sure", signal.cells) for name, signal in judged.signals.items()]
    if judged.kind == "truth":
        cuts += [("probability", *side) for side in operating.sides(judged, "").items()]
    return [
        {
            "signal": name,
            "side": side,
            "threshold": operating.cutoff_on(side, threshold),
            "n": n,
            "errors": n - right,
            "coverage": n / cells.n,
            "error_rate": (n - right) / n if n else None,
        }
        for name, side, cells in cuts
        for threshold, (n, right) in zip(
            operating.GRID.tolist(), operating.passing(cells, operating.GRID), strict=True
        )
    ]


def _difficulty(right: Bools, ambiguous: Bools) -> list[Row]:
    rows = []
    for mark, chosen in (("obvious", ~ambiguous), ("ambiguous", ambiguous)):
        n, errors = int(chosen.sum()), int((~right[chosen]).sum())
        rows.append(
            {"mark": mark, "n": n, "errors": errors} | wilson(errors, n).named("error_rate")
        )
    return rows


def _confusion(judged: Judged, labels: Sequence[str]) -> list[Row]:
    if judged.labels is None or judged.top is None:
        return []
    pairs = Counter(zip(judged.labels.tolist(), judged.top.tolist(), strict=True))
    return [
        {"label": labels[i], "answer": labels[j], "label_order": i, "answer_order": j, "n": n}
        for (i, j), n in sorted(pairs.items())
    ]
