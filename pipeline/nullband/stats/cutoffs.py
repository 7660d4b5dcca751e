"""Cutoffs judged where they cut, by a lower bound on the accuracy of what passes."""

import math
from dataclasses import replace

import numpy as np

from nullband.core.analysis import Analysis, CutoffMethod
from nullband.stats.answers import Judged
from nullband.stats.bounds import Votes, accuracy_bound, upper_bound
from nullband.stats.cells import Cells
from nullband.stats.claims import claims
from nullband.stats.claims import passing as passing_cases
from nullband.stats.intervals import lower_bound
from nullband.stats.operating import GRID, cutoff_on, passing, sides
from nullband.stats.trials import Trial, with_widest_chosen
from nullband.stats.votes import accuracy_votes
from nullband.stats.walk import is_possible, walk

SEQUENCE_START_SHARE = 0.15


def certify(
    judged: Judged, analysis: Analysis, method: CutoffMethod, level: float, *, one_look: bool = True
) -> list[Trial]:
    """Test each side that the analysis names, at an equal part of the level.

    A cutoff passes if its Clopper-Pearson lower bound reaches the target. `candidates` divides the
    level among its cutoffs (Bonferroni). `sequence` tests in a fixed order and stops at the first
    failure. Both are as in Learn then Test (Angelopoulos et al., 2021). For `walk`, see that
    function: it alone reads `one_look`, since the others pay for more looks with a lower level.

    >>> from nullband.stats.answers import from_truth
    >>> judged = from_truth(np.full(60, 0.99), np.ones(60, dtype=bool))
    >>> [(t.side, t.cutoff) for t in certify(judged, Analysis(), "candidates", 0.05) if t.chosen]
    [('accept', 0.8)]
    """
    if method == "walk":
        return walk(judged, analysis, level, one_look=one_look)
    cut = sides(judged, analysis.signal)
    truth = judged.kind == "truth"
    if truth and analysis.sides != "both":
        cut = {analysis.sides: cut[analysis.sides]}
    above = 0.5 if truth and len(cut) == 2 else -1.0  # Two sides must not overlap.
    trials = []
    for side, cells in cut.items():
        test = _candidates if method == "candidates" else _sequence
        for found in test(cells, side, analysis, level / len(cut), above):
            blanket = lower_bound(cells.true, cells.n, found.level)
            trials.append(replace(_with_copies(found, judged, analysis), blanket_bound=blanket))
            if method == "sequence" and not trials[-1].reaches_target:
                break
    return with_widest_chosen(trials)


def _with_copies(found: Trial, judged: Judged, analysis: Analysis) -> Trial:
    """The same test, with a vote for each copy of a document that is wrong."""
    if judged.copies is None or not found.n:
        return found
    if judged.kind == "truth":
        right = judged.y == (found.side == "accept")
    else:
        right = judged.signals[judged.signal_name(analysis.signal)].right
    taken = passing_cases(judged, analysis, found.side, found.cutoff)
    votes = accuracy_votes(judged, found.side, right, np.flatnonzero(taken))
    bound = accuracy_bound(votes, found.target, found.level, one_look=True)
    figures = replace(found, accuracy=votes.accuracy, upper_bound=upper_bound(votes))
    return replace(figures, lower_bound=bound, reaches_target=(bound or 0) >= found.target)


def fewest_cases(target: float, level: float) -> int:
    """The fewest cases that can certify a target: all of them right, and target^n ≤ level.

    >>> fewest_cases(0.9, 0.05)
    29
    """
    return math.ceil(math.log(level) / math.log(target))


def could_certify(judged: Judged, analysis: Analysis, level: float, *, unseen: int = 0) -> bool:
    """Whether these scores could certify, if they and `unseen` more cases were all right."""
    if analysis.cutoff_method == "walk":
        return any(is_possible(judged, claim, level, unseen) for claim in claims(judged, analysis))
    cut = sides(judged, analysis.signal)
    tested = [side for side in cut if judged.kind != "truth" or analysis.sides in ("both", side)]
    test = _candidates if analysis.cutoff_method == "candidates" else _sequence
    for side in tested:
        size = np.append(cut[side].size, unseen)
        flawless = Cells(np.append(cut[side].p, 1.0), size, size)
        above = 0.5 if len(tested) == 2 else -1.0
        if any(
            t.reaches_target for t in test(flawless, side, analysis, level / len(tested), above)
        ):
            return True
    return False


def trial(
    side: str,
    method: CutoffMethod,
    sureness: float,
    counts: tuple[int, int],
    total: int,
    target: float,
    level: float,
) -> Trial:
    """One test, by `lower_bound`. `counts` is the cases that pass, and the right ones of them."""
    n, right = counts
    bound, accuracy = lower_bound(right, n, level), right / n if n else None
    reaches = bound is not None and bound >= target
    cutoff, upper = (
        cutoff_on(side, sureness),
        upper_bound(Votes.of_counts(n, n - right)) if n else None,
    )
    return Trial(
        side, method, cutoff, n, right, n / total, accuracy, level, bound, reaches, target, upper
    )


def _candidates(
    cells: Cells, side: str, analysis: Analysis, level: float, above: float
) -> list[Trial]:
    """m cutoffs fixed beforehand, each at level / m, from the highest down."""
    fixed = sorted(set(analysis.cutoffs), reverse=True)
    return [
        trial(side, "candidates", cutoff, counts, cells.n, analysis.target, level / len(fixed))
        for cutoff, counts in zip(fixed, passing(cells, np.array(fixed)), strict=True)
        if cutoff > above
    ]


def _sequence(
    cells: Cells, side: str, analysis: Analysis, level: float, above: float
) -> list[Trial]:
    """Down the grid from the first cutoff with enough cases, until one fails at the full level."""
    start = max(10 / (1 - analysis.target), SEQUENCE_START_SHARE * cells.n) - 1e-9
    grid, trials = GRID[above < GRID][::-1], []
    for cutoff, counts in zip(grid.tolist(), passing(cells, grid), strict=True):
        if counts[0] >= start:
            trials.append(trial(side, "sequence", cutoff, counts, cells.n, analysis.target, level))
            if not trials[-1].reaches_target:
                break
    return trials


def size_that_certifies(n: int, right: float, target: float, level: float) -> int | None:
    """About how many cases past a cutoff would certify it, if its accuracy stayed as it is.

    >>> size_that_certifies(20, 20, 0.9, 0.05), size_that_certifies(100, 85, 0.9, 0.05)
    (29, None)
    """
    size = n
    while n and right / n > target and size < 10**8:
        if (lower_bound(math.floor(size * right / n), size, level) or 0) >= target:
            return size
        size = math.ceil(size * 1.05)
    return None
