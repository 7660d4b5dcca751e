"""What a label budget would certify, found by playing the study out on generated labels."""

import math
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Literal

import numpy as np
import scipy
from numpy.random import Generator

from nullband.core.analysis import Analysis
from nullband.core.errors import require
from nullband.stats.answers import Judged, Signal, from_truth, taken
from nullband.stats.calibration.isotonic import fit_isotonic
from nullband.stats.calibration.scaling import fit_scaling, log_odds
from nullband.stats.cells import Bools, Cells, Floats, Ints
from nullband.stats.cutoffs.bounds import fewest_cases
from nullband.stats.cutoffs.certifier import Evidence, certify, certify_guided
from nullband.stats.cutoffs.guided import GuidedWalk
from nullband.stats.cutoffs.trials import Trial
from nullband.stats.levels import Look
from nullband.stats.planning.appeals import simulate_appeals
from nullband.stats.sample import Sample
from nullband.stats.slips import independent_slips

Draw = Literal["random", "guided"]

BUDGETS = (100, 200, 400, 1000)
APPEALS_BUDGET = 400
DRAWS: tuple[Draw, ...] = ("random", "guided")
POOL, STUDIES, ISOTONIC_FROM, FEWEST_SCORES = 20_000, 20, 2000, 30
_FEWEST_IN_A_STRETCH, _MOST_STRETCHES = 10, 10


@dataclass(frozen=True)
class Forecast:
    """Over the studies played out: the mean share certified, and how many certified any.

    With a `slip_rate`, one budget is also played out as so many looks with appeals.
    """

    draw: Draw
    labels: int
    expected_share: float
    chance_of_certificate: float
    slip_rate: float | None = None
    share_with_appeals: float | None = None


@dataclass(frozen=True)
class RecallCost:
    """A recall is shown on true cases drawn at random, however the other labels are picked.

    With `true_cases` of them, the cutoff lies under the lowest. Three times as many let it pass a
    few.
    """

    recall: float
    true_share: float
    true_cases: int
    labels: int


def forecast(
    scored: Judged,
    analysis: Analysis,
    level: float,
    *,
    labelled: Bools | None = None,
    pool: int = POOL,
    studies: int = STUDIES,
    only: tuple[str, int] | None = None,
    slip_rate: float | None = None,
) -> list[Forecast]:
    """Each study draws a pool from these scores, and labels it by chance.

    With no case `labelled`, the chance is what the model states. Otherwise it is a curve fitted to
    a resample of the labelled cases, so that a small pilot gives a wide range of studies: Platt's,
    or the isotonic one where they are many. A judge states no chance, so it needs labels.
    `only` names one draw and budget, in place of them all.

    With a `slip_rate`, the labelled cases are taken to hold such slips, and so does each new look.
    """
    known = 0 if labelled is None else int(labelled.sum())
    require(
        not scored.ranked or known >= FEWEST_SCORES,
        f"A judge's answers do not say how often it is right, so a forecast needs {FEWEST_SCORES} "
        f"labelled cases, and there are {known}. Label a random few first.",
    )
    rng = np.random.default_rng(analysis.seed)
    cells = [cell for cell in product(DRAWS, BUDGETS) if only in (None, cell)]
    shares, slips = np.zeros((studies, len(cells))), independent_slips(slip_rate or 0)
    with_appeals = dict.fromkeys(DRAWS if slip_rate is not None and not only else (), 0.0)
    for study in shares:
        generated, later = _generated(scored, analysis, labelled, pool, slips, rng)
        for index, (draw, labels) in enumerate(cells):
            play = partial(simulate_study, generated, analysis, draw, labels, level)
            if labels == APPEALS_BUDGET and draw in with_appeals:  # On the same order of cases.
                certified = play(deepcopy(rng), later)
                with_appeals[draw] += sum(trial.share for trial in certified) / studies
            study[index] = sum(trial.share for trial in play(rng))
    return [
        Forecast(
            *(draw, labels, float(own.mean()), float((own > 0).mean()), slip_rate),
            share_with_appeals=with_appeals.get(draw) if labels == APPEALS_BUDGET else None,
        )
        for (draw, labels), own in zip(cells, shares.T, strict=True)
    ]


def recall_cost(recall: float, true_share: float, level: float) -> RecallCost:
    """
    >>> recall_cost(0.9, 0.01, 0.05)
    RecallCost(recall=0.9, true_share=0.01, true_cases=29, labels=2900)
    """
    needed = fewest_cases(recall, level)
    return RecallCost(recall, true_share, needed, math.ceil(needed / true_share - 1e-9))


def _generated(
    scored: Judged,
    analysis: Analysis,
    labelled: Bools | None,
    size: int,
    slips: float,
    rng: Generator,
) -> tuple[Judged, Ints]:
    """A pool with its first looks, and the two later looks that each case would get."""
    name = scored.signal_name(analysis.signal)
    stated, outcome = scored.p, scored.y
    if name == "within_one":
        stated, outcome = scored.signals[name].values, scored.signals[name].right
    weights = None if scored.weights is None else scored.weights / scored.weights.sum()
    rows = rng.choice(len(stated), size, p=weights)
    draws = rng.random(size)
    if scored.ranked and labelled is not None:
        chances = _chances_by_order(scored, name, outcome, labelled, rng)[rows]
    else:
        chances = _chances(stated, outcome, labelled, rng)[rows]
    if slips and labelled is not None and labelled.any():
        chances = (chances - slips) / (1 - 2 * slips)
    looks = np.tile(draws < chances, (3, 1))
    if slips:
        looks ^= rng.random(looks.shape) < slips
    happens = looks[0]
    if scored.kind == "truth":
        return replace(from_truth(stated[rows], happens), ranked=scored.ranked), looks[1:].T * 1
    pool = replace(taken(scored, rows), y=happens, right=happens, weights=None, clusters=None)
    signals = {own: Signal(signal.values, happens) for own, signal in pool.signals.items()}
    # Any label that is not near the model's answer stands for a wrong one.
    labels = looks * 1 if pool.top is None else np.where(looks, pool.top, pool.top + 2)
    first = None if pool.top is None else labels[0]
    return replace(pool, signals=signals, labels=first), labels[1:].T


def _chances(stated: Floats, outcome: Bools, labelled: Bools | None, rng: Generator) -> Floats:
    if labelled is None or not labelled.any():
        return stated
    odds, known = log_odds(stated), np.flatnonzero(labelled)
    again = rng.choice(known, min(len(known), POOL))
    if len(known) >= ISOTONIC_FROM:
        return fit_isotonic(Cells.of(stated[again], outcome[again]))(stated)
    # Two more cases that turn out as stated keep a pilot with no mistake from promising none.
    ends = np.array([stated.argmin(), stated.argmax()])
    ones = np.append(outcome[again], stated[ends])
    fit = fit_scaling(odds[np.append(again, ends)], ones, 1.0, shifted=True)
    return np.asarray(scipy.special.expit(fit.shift + fit.slope * odds))


def _chances_by_order(
    scored: Judged, signal: str, outcome: Bools, labelled: Bools, rng: Generator
) -> Floats:
    """Each stretch of an answer's values draws its chance from its labels' Jeffreys posterior."""
    answers = np.sign(scored.p - 0.5) if scored.top is None else scored.top
    if scored.kind == "confidence":
        answers = np.zeros(len(scored.p))
    sureness, chances = scored.signals[signal].values.round(9), np.zeros(len(scored.p))
    for answer in np.unique(answers):
        rows = np.flatnonzero(answers == answer)
        stretch = _stretches(sureness[rows], labelled[rows])
        seen, ones = (np.bincount(stretch, own[rows]) for own in (labelled, labelled & outcome))
        chances[rows] = rng.beta(ones + 0.5, seen - ones + 0.5)[stretch]
    return chances


def _stretches(sureness: Floats, labelled: Bools) -> Ints:
    """From the surest value down, a stretch ends as soon as it holds enough labelled cases.

    >>> _stretches(np.repeat([1, 0.8, 0.6], [4, 6, 10]), np.ones(20, dtype=bool))[[0, 4, 10]]
    array([0, 0, 1])
    """
    _, value_of = np.unique(-sureness, return_inverse=True)
    enough = max(_FEWEST_IN_A_STRETCH, labelled.sum() / _MOST_STRETCHES)
    stretches, current, held = [], 0, 0
    for count in np.bincount(value_of, labelled).tolist():
        if count and held >= enough:
            current, held = current + 1, 0
        stretches.append(current)
        held += count
    return np.asarray(np.array(stretches)[value_of])


def simulate_study(
    pool: Judged,
    analysis: Analysis,
    draw: Draw,
    labels: int,
    level: float,
    rng: Generator,
    later: Ints | None = None,
) -> list[Trial]:
    """The cutoffs that at most this many labels certify, in one new random order of the pool.

    With `later`, the second and third look that each case would get, the round has appeals, and
    `labels` counts its looks.

    >>> p, rng = np.linspace(0, 1, 1001), np.random.default_rng(0)
    >>> found = simulate_study(from_truth(p, p > 0.5), Analysis(), "guided", 400, 0.04, rng)
    >>> [trial.side for trial in found]
    ['accept', 'reject']
    """
    size = len(pool.p)
    if later is not None:
        return simulate_appeals(pool, later, analysis, draw == "guided", labels, level, rng).chosen
    if draw == "random":
        sample = taken(pool, rng.choice(size, min(labels, size), replace=False))
        return certify(analysis, Evidence(Sample(sample), Look(level))).chosen
    ordered = taken(pool, rng.permutation(size))
    known = ordered.y.astype(int) if ordered.labels is None else ordered.labels
    guided = GuidedWalk(Sample(ordered), analysis, labels, level)
    guided.run(lambda case: int(known[case]))
    return certify_guided(guided).chosen
