"""Operating points: what error is left when the least sure cases go to review."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nullband.core.analysis import CUTOFF_SLACK
from nullband.stats.answers import Judged
from nullband.stats.cells import Cases, Cells, Floats
from nullband.stats.intervals import Estimate, share_among, share_difference, wilson

GRID = np.arange(101) / 100


@dataclass(frozen=True)
class RiskCurve:
    """For each whole percentage sent to review, the cases kept and the error among them."""

    review_share: list[float]
    kept: list[int]
    risk: list[float]
    aurc: float
    e_aurc: float


@dataclass(frozen=True)
class Inversion:
    """`difference` is the error above the threshold less the error below it."""

    threshold: float
    coverage: float
    error_above: float | None
    error_below: float | None
    difference: Estimate
    inverted: bool


@dataclass(frozen=True)
class Bucket:
    """Nothing slips through `review`: its `errors` are the ones that a person catches."""

    bucket: str
    cutoff: float | None
    n: int
    share: float
    errors: int


def risk_curve(signal: Cells) -> RiskCurve:
    """risk(k) is the error among the k surest; a tied block counts at its mean error.

    AURC is the mean of risk(k) over k = 1 to n, and E-AURC is that less the AURC of the perfect
    order (Geifman, Uziel and El-Yaniv, 2019).

    >>> set(risk_curve(Cells.of(np.full(4, 0.9), np.array([True, True, False, False]))).risk)
    {0.5}
    """
    if signal.cases:
        return _weighted_risk_curve(signal)
    n, k = signal.n, np.arange(1, signal.n + 1)
    wrong = (signal.zeros / signal.size)[::-1].repeat(signal.size[::-1])
    risk = wrong.cumsum() / k
    perfect = (k - signal.true).clip(0) / k
    percent = np.arange(100)
    kept = n - n * percent // 100
    aurc = float(risk.mean())
    excess = max(0.0, aurc - float(perfect.mean()))
    return RiskCurve((percent / 100).tolist(), kept.tolist(), risk[kept - 1].tolist(), aurc, excess)


def _weighted_risk_curve(signal: Cells) -> RiskCurve:
    """The share in review is a share of the weight. `kept` still counts cases."""
    weight, wrong = (
        (total / signal.size)[::-1].repeat(signal.size[::-1])
        for total in (signal.weight, signal.false_weight)
    )
    taken, review = weight.cumsum(), np.arange(100) / 100
    risk, perfect = wrong.cumsum() / taken, (1 - signal.true_weight.sum() / taken).clip(0)
    last = np.searchsorted(taken, taken[-1] * (1 - review) - 1e-9)
    aurc, least = (float(np.average(curve, weights=weight)) for curve in (risk, perfect))
    kept = (last + 1).tolist()
    return RiskCurve(review.tolist(), kept, risk[last].tolist(), aurc, max(0.0, aurc - least))


def least_sure_kept(signal: Cells, kept: list[int]) -> Floats:
    """For each number of the surest cases, the signal of the last of them.

    >>> least_sure_kept(Cells.of(np.array([0.6, 0.9, 0.9]), np.ones(3, bool)), [1, 2, 3])
    array([0.9, 0.9, 0.6])
    """
    return signal.p[::-1][np.searchsorted(signal.size[::-1].cumsum(), kept)]


def passing_shares(signal: Cells, cutoffs: Floats) -> list[tuple[float, float | None]]:
    """For each cutoff, the weighted share at or above it, and the error rate there."""
    first = np.searchsorted(signal.p, cutoffs - CUTOFF_SLACK)
    taken, wrong = _sums_from(first, signal.weight), _sums_from(first, signal.false_weight)
    return [
        (min(n / signal.total_weight, 1.0), errors / n if n else None)
        for n, errors in zip(taken, wrong, strict=True)
    ]


def passing(signal: Cells, cutoffs: Floats) -> list[tuple[int, int]]:
    """For each cutoff, how many cases are at or above it, and how many of those are right."""
    first = np.searchsorted(signal.p, cutoffs - CUTOFF_SLACK)
    return list(zip(_sums_from(first, signal.size), _sums_from(first, signal.ones), strict=True))


def _sums_from(starts: NDArray[np.intp], values: NDArray[Any]) -> list[Any]:
    """For each start, the sum of the values from there on.

    >>> _sums_from(np.array([2, 0, 3, 2]), np.array([1, 2, 4]))
    [4, 7, 0, 4]
    """
    edges, places = np.unique(np.append(starts, len(values)), return_inverse=True)
    between = np.add.reduceat(values, edges[:-1])
    return list(np.append(between[::-1].cumsum()[::-1], 0)[places[:-1]].tolist())


def inversion(signal: Cells, threshold: float) -> Inversion:
    """The error rate at or above the threshold less that below it: see `share_difference`."""
    [(n, right)] = passing(signal, np.array([threshold]))
    above = wilson(n - right, n)
    below = wilson(signal.n - signal.true - (n - right), signal.n - n)
    if cases := signal.cases:
        sure = cases.p >= threshold - CUTOFF_SLACK
        above, below = (share_among(~cases.y, rows, cases.design) for rows in (sure, ~sure))
    [(share, _)] = passing_shares(signal, np.array([threshold]))
    difference = share_difference(above, below)
    inverted = (difference.value or 0) > 0
    return Inversion(threshold, share, above.value, below.value, difference, inverted)


def sides(judged: Judged, signal: str) -> dict[str, Cells]:
    """What each side cuts on. The reject side is the accept side of 1 - p against "false"."""
    if judged.kind != "truth":
        found = judged.signals.get(judged.signal_name(signal))
        return {"accept": found.cells} if found else {}
    cells = judged.cells
    mirrored = None
    if cases := cells.cases:
        mirrored = Cases(1 - cases.p, ~cases.y, len(cells.p) - 1 - cases.cell, cases.design)
    return {
        "accept": cells,
        "reject": Cells(1 - cells.p[::-1], cells.zeros[::-1], cells.size[::-1], mirrored),
    }


def cutoff_on(side: str, sureness: float) -> float:
    """A sureness of 0.9 rejects at p ≤ 0.1."""
    return round(1 - sureness, 9) if side == "reject" else sureness


def buckets(judged: Judged, signal: str, threshold: float) -> list[Bucket]:
    """The cases and errors that a threshold accepts, sends to review and rejects."""
    total, rows = len(judged.p), []
    for side, cells in sides(judged, signal).items():
        # A truth question's two sides never overlap: 0.5 itself is an accept.
        least = {"accept": 0.5, "reject": 0.5 + 1e-9}[side] if judged.kind == "truth" else 0
        [(n, right)] = passing(cells, np.array([max(threshold, least)]))
        [(share, _)] = passing_shares(cells, np.array([max(threshold, least)]))
        rows.append(Bucket(side, cutoff_on(side, max(threshold, least)), n, share, n - right))
    found = judged.signals.get(judged.signal_name(signal))
    wrong = int((~(found.right if found else judged.right)).sum())
    left = total - sum(row.n for row in rows)
    share = max(0.0, 1 - sum(row.share for row in rows)) if judged.design else left / total
    rows.insert(1, Bucket("review", None, left, share, wrong - sum(r.errors for r in rows)))
    return rows
