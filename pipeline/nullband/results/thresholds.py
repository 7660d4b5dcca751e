"""The cases and errors past each threshold: the tables `thresholds` and `risk_coverage`."""

from collections.abc import Mapping, Sequence

import numpy as np

from nullband.core.rows import Row, where
from nullband.stats import operating
from nullband.stats.answers import Judged
from nullband.stats.cells import Cells, Floats


def threshold_rows(judged: Judged, signal: str, cutoffs: Sequence[Row]) -> list[Row]:
    """Each 0.01 of each signal, and the certified `cutoffs`, which cut on `signal`."""
    certified = where(cutoffs, certified=True, option=None)
    truth, rows = judged.kind == "truth", []
    for name, own in judged.signals.items():
        cuts = [row["cutoff"] for row in certified if name == signal and not truth]
        rows += _of_a_side(name, "sure", own.cells, cuts)
    if truth:
        for side, cells in operating.sides(judged, signal).items():
            cuts = [row["cutoff"] for row in where(certified, side=side)]
            rows += _of_a_side("probability", side, cells, cuts)
    return rows


def _of_a_side(signal: str, side: str, cells: Cells, certified: list[float]) -> list[Row]:
    sureness = np.union1d(
        operating.GRID, [round(operating.cutoff_on(side, at), 9) for at in certified]
    )
    return [
        {"signal": signal, "side": side, "threshold": operating.cutoff_on(side, at)} | counts
        for at, counts in zip(sureness.tolist(), _past(cells, sureness), strict=True)
    ]


def risk_rows(judged: Judged, curves: Mapping[str, operating.RiskCurve]) -> list[Row]:
    rows = []
    for name, curve in curves.items():
        cells = judged.signals[name].cells
        past = _past(cells, operating.least_sure_kept(cells, curve.kept))
        rows += [
            {"signal": name, "review_share": share, "kept": kept, "risk": risk}
            | {"aurc": curve.aurc, "e_aurc": curve.e_aurc}
            | counts
            for share, kept, risk, counts in zip(
                curve.review_share, curve.kept, curve.risk, past, strict=True
            )
        ]
    return rows


def _past(cells: Cells, thresholds: Floats) -> list[Row]:
    """Counts are of cases, and shares are weighted."""
    counts, shares = (
        operating.passing(cells, thresholds),
        operating.passing_shares(cells, thresholds),
    )
    return [
        {"n": n, "errors": n - right, "coverage": share, "error_rate": error_rate}
        for (n, right), (share, error_rate) in zip(counts, shares, strict=True)
    ]
