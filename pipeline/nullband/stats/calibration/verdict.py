"""The verdict on one set of pairs.

Vendors clamp their answers to 0.01 and 0.99, which makes an honest model look too cautious. So a
conviction takes an error above the band plus 0.01 times the share of clamped cases, and its e-value
must also reach 100 when no curve may be surer than a clamped p. A pass needs at least ten bins,
since opposite errors cancel in a wide one. `tolerance_met` is the condition for a pass alone: at a
large n, an error can be both proven and too small to matter. A family of G tests needs an e-value
of 100·G.

The direction is "too high" or "too low" where the interval of the bias, mean(p - y), excludes 0. It
is "too sure" or "too cautious" where that of Platt's slope excludes 1, and otherwise "uneven".
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from nullband.core.analysis import Analysis
from nullband.stats.calibration.band import Calibration, calibration
from nullband.stats.calibration.bins import Binned, binned
from nullband.stats.calibration.bootstrap import ece_interval
from nullband.stats.calibration.discrimination import auc
from nullband.stats.calibration.evidence import CLAMP, is_clamped, log10_e, log10_e_despite_clamping
from nullband.stats.calibration.scaling import fit_scaling, log_odds
from nullband.stats.calibration.sizes import FEWEST_CASES, FEWEST_OF_EACH, cases_needed
from nullband.stats.cells import Cells, dot
from nullband.stats.intervals import Estimate, cell_mean, normal_quantile
from nullband.stats.levels import PEEKING_LEVEL

Verdict = Literal["no_answer_yet", "does_not_discriminate", "miscalibrated", "within_tolerance"]
State = Literal["cleared", "failed", "undecided"]

NO_PROBABILITIES = "no_probabilities"
"""In the place of a verdict, for a judge whose scores only order its answers."""

MOST_LOST = 0.05
USEFUL_AUC = 0.6
PEEKING_Z = 2.5
FEWEST_BINS = 10
MOST_RANGES = 25


@dataclass(frozen=True)
class Reading:
    """The verdict on one set of pairs, with the figures that decided it."""

    sample: Binned
    verdict: Verdict
    reason: str
    hurdles: dict[str, State]
    direction: str | None
    tolerance_met: bool
    cases_missing: int
    calibration: Calibration
    ece_upper: float
    log10_e: float
    auc: Estimate
    bias: Estimate


def too_many_lost(lost_share: float) -> bool:
    """Whether more than 5% of the cases could not be measured."""
    return lost_share > MOST_LOST + 1e-12


def is_blind(cells: Cells, beats_constant: bool, area: Estimate | None = None) -> bool:
    """Whether the scores are shown to be of no use in telling the outcomes apart."""
    apart = cells.design.size if cells.design else cells.n
    if apart < FEWEST_CASES or cells.rarer < FEWEST_OF_EACH or beats_constant:
        return False
    return (area or auc(cells)).side_of(USEFUL_AUC) < 0


def simulate(sample: Binned, rng: np.random.Generator, family: int | None = None) -> Calibration:
    """The null band and the resampling range, which are all that is random in a verdict.

    For one of `family` = G tests, both are at level 1 - 0.05 / G (Bonferroni's correction), from
    at least 400·G draws, so that about 20 lie beyond that level. The range is nearly all the
    cost, and can convict only an error above its band. So beyond 25 tests, only those get one.
    """
    analysis = sample.analysis
    alpha, least = 0.05 / (family or 1), 400 * (family or 0)
    null = calibration([sample], rng, worlds=max(analysis.worlds, least), alpha=alpha)
    if family and sample.cells.n < FEWEST_CASES:
        return null
    if family and family > MOST_RANGES and null.ece <= null.band:
        return null
    low, high = ece_interval(sample, rng, resamples=max(analysis.resamples, least), alpha=alpha)
    return replace(null, ece_low=low, ece_high=high)


def read(
    cells: Cells,
    analysis: Analysis,
    chance: Calibration | np.random.Generator,
    *,
    lost_share: float = 0,
    beats_constant: bool = False,
    family: int | None = None,
) -> Reading:
    """The first line of the verdict's table in docs/methods.md that applies.

    `chance` is what `simulate` gave for these cells, or a generator to simulate with. `family` is
    G, for one test of many. The upper bound on the error is ECE + z·sqrt(Brier / m) + 3 / m, where
    m is the effective size, and z is 2.5 for a single test.

    >>> always_wrong = Cells.of(np.tile([0.1, 0.9], 50), np.tile([True, False], 50))
    >>> read(always_wrong, Analysis(), np.random.default_rng(0)).verdict
    'does_not_discriminate'
    """
    n, tests, sample = cells.n, family or 1, binned(cells, analysis)
    z = normal_quantile(1 - PEEKING_LEVEL / tests) if family else PEEKING_Z
    null = chance if isinstance(chance, Calibration) else simulate(sample, chance, family)
    upper = _upper_bound(cells, null.ece, z)
    evidence, area = log10_e(cells), auc(cells)
    bias = cell_mean(cells, cells.p - 1, cells.p)

    apart = cells.design.size if cells.design else n
    enough, both = apart >= FEWEST_CASES, cells.rarer >= FEWEST_OF_EACH
    blind = is_blind(cells, beats_constant, area)
    judged = enough and not blind
    sees = judged and (beats_constant or (both and area.side_of(0.5) > 0))
    limit = null.band + CLAMP * float(cells.weight[is_clamped(cells)].sum()) / cells.total_weight
    proof = math.log10(100 * tests)
    convicted = (judged and null.ece > limit) and (
        (null.ece_low or 0) > limit
        or (evidence >= proof and log10_e_despite_clamping(cells) >= proof)
    )
    complete = enough and not too_many_lost(lost_share)
    fine = analysis.bins >= FEWEST_BINS  # In a wide bin, opposite errors cancel.
    met = sees and complete and fine and upper < analysis.tolerance

    hurdles = {
        "enough_cases": _state(cleared=complete),
        "discriminates": _state(cleared=sees, failed=blind),
        "calibration": _state(cleared=met, failed=convicted),
    }
    verdict: Verdict
    direction, missing = None, 0
    if blind:
        verdict, reason = "does_not_discriminate", "discriminates"
    elif convicted:
        verdict, reason, direction = "miscalibrated", "calibration", _direction(cells, bias)
    elif met:
        verdict, reason = "within_tolerance", "calibration"
    else:
        verdict = "no_answer_yet"
        reason = next(name for name, state in hurdles.items() if state != "cleared")
        worth = cells.effective / n
        needed = cases_needed(sample, z=z, needs_both=not beats_constant, independent=worth)
        missing = max(needed, math.ceil(FEWEST_CASES * n / apart)) - n
    return Reading(
        sample=sample,
        verdict=verdict,
        reason=reason,
        hurdles=hurdles,
        direction=direction,
        tolerance_met=met,
        cases_missing=missing,
        calibration=null,
        ece_upper=upper,
        log10_e=evidence,
        auc=area,
        bias=bias,
    )


def _upper_bound(cells: Cells, ece: float, z: float) -> float:
    """With a design, each cluster's residuals are taken to add up, whatever their signs, and the
    three cases that the sample may have missed are three of its heaviest clusters."""
    variance, missed = cells.brier / cells.effective, 3 / cells.effective
    if cases := cells.cases:
        sums = cases.design.totals(np.abs(cases.y - cases.p))
        variance = max(variance, dot(sums, sums))
        missed = 3 * float(cases.design.shares.max())
    return ece + z * math.sqrt(variance) + missed


def _state(*, cleared: bool, failed: bool = False) -> State:
    return "failed" if failed else "cleared" if cleared else "undecided"


def _direction(cells: Cells, bias: Estimate) -> str:
    worth = cells.effective / cells.n
    fit = fit_scaling(
        log_odds(cells.p), cells.true_weight * worth, cells.weight * worth, shifted=True
    )
    level = {1: "too high", -1: "too low"}.get(bias.side_of(0))
    spread = {1: "too cautious", -1: "too sure"}.get(fit.slope_estimate.side_of(1))
    return " and ".join(filter(None, (level, spread))) or "uneven"
