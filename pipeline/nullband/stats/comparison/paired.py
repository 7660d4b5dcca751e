"""Two models, or two labellers, on the same cases."""

from dataclasses import dataclass

from nullband.stats.answers import Judged
from nullband.stats.calibration.discrimination import case_pulls, influence
from nullband.stats.cells import Ints, dot
from nullband.stats.comparison.no_worse import Gains, mean_gain
from nullband.stats.intervals import Estimate, around, around_clusters, mean_of, wilson
from nullband.stats.kappa import kappa


@dataclass(frozen=True)
class LabelAgreement:
    n: int
    disagreements: int
    agreement: Estimate
    kappa: Estimate


def differences(a: Judged, b: Judged) -> dict[str, Estimate]:
    """a less b in Brier score, agreement and AUC. Both hold the same cases in the same order.

    The first two are means of per-case differences. The AUCs' difference has the paired variance
    of DeLong, DeLong and Clarke-Pearson (1988). All three follow the cases' weights and clusters.
    """
    area = Estimate()
    if a.design:
        if (own := case_pulls(a.cells)) and (theirs := case_pulls(b.cells)):
            area = around_clusters(own[0] - theirs[0], own[1] - theirs[1], a.design, (-1, 1))
    elif (first := influence(a.p, a.y)) and (second := influence(b.p, b.y)):
        pull = first[1] - second[1]
        area = around(first[0] - second[0], dot(pull, pull))
    brier = Estimate()
    if not (a.ranked or b.ranked):  # A judge's scores state no odds.
        brier = mean_of((a.p - a.y) ** 2 - (b.p - b.y) ** 2, a.design)
    return {
        "brier": brier,
        "agreement": mean_gain(Gains(a.agrees * 1.0 - b.agrees, a.design)),
        "auc": area,
    }


def label_agreement(a: Ints, b: Ints) -> LabelAgreement:
    """How often two labellers agree, and Cohen's kappa.

    >>> import numpy as np
    >>> label_agreement(np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1])).kappa.value
    0.5
    """
    n, same = len(a), int((a == b).sum())
    return LabelAgreement(n, n - same, wilson(same, n), kappa(a, b))
