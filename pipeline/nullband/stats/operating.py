"""Operating points: what error is left when the least sure cases go to review."""

from dataclasses import dataclass

import numpy as np

from nullband.core.analysis import CUTOFF_SLACK
from nullband.stats.answers import Judged
from nullband.stats.cells import Cells, Floats
from nullband.stats.intervals import Estimate, share_difference, wilson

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
    n, k = signal.n, np.arange(1, signal.n + 1)
    wrong = (signal.zeros / signal.size)[::-1].repeat(signal.size[::-1])
    risk = wrong.cumsum() / k
    perfect = (k - signal.true).clip(0) / k
    percent = np.arange(100)
    kept = n - n * percent // 100
    aurc = float(risk.mean())
    excess = max(0.0, aurc - float(perfect.mean()))
    return RiskCurve((percent / 100).tolist(), kept.tolist(), risk[kept - 1].tolist(), aurc, excess)


def passing(signal: Cells, cutoffs: Floats) -> list[tuple[int, int]]:
    """For each cutoff, how many cases are at or above it, and how many of those are right."""
    first = np.searchsorted(signal.p, cutoffs - CUTOFF_SLACK)
    n, right = (np.append(c[::-1].cumsum()[::-1], 0)[first] for c in (signal.size, signal.ones))
    return list(zip(n.tolist(), right.tolist(), strict=True))


def inversion(signal: Cells, threshold: float) -> Inversion:
    """The error rate at or above the threshold less that below it: see `share_difference`."""
    [(n, right)] = passing(signal, np.array([threshold]))
    above = wilson(n - right, n)
    below = wilson(signal.n - signal.true - (n - right), signal.n - n)
    difference = share_difference(above, below)
    inverted = (difference.value or 0) > 0
    return Inversion(threshold, n / signal.n, above.value, below.value, difference, inverted)


def sides(judged: Judged, signal: str) -> dict[str, Cells]:
    """What each side cuts on. The reject side is the accept side of 1 - p against "false"."""
    if judged.kind != "truth":
        found = judged.signals.get(judged.signal_name(signal))
        return {"accept": found.cells} if found else {}
    cells = judged.cells
    return {
        "accept": cells,
        "reject": Cells(1 - cells.p[::-1], cells.zeros[::-1], cells.size[::-1]),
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
        rows.append(Bucket(side, cutoff_on(side, max(threshold, least)), n, n / total, n - right))
    found = judged.signals.get(judged.signal_name(signal))
    wrong = int((~(found.right if found else judged.right)).sum())
    left = total - sum(row.n for row in rows)
    rows.insert(1, Bucket("review", None, left, left / total, wrong - sum(r.errors for r in rows)))
    return rows
