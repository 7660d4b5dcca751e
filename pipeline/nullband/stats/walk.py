"""The walk: down a random sample by rank, surest cases first, until a cutoff fails.

The rungs depend on the scores alone and are tested in a fixed order. A false certificate must pass
the first rung that is truly under the target, so each rung may use the whole level. Source: the
fixed-sequence testing of Learn then Test (Angelopoulos et al., 2021).
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from nullband.core.analysis import Analysis
from nullband.stats.answers import Judged
from nullband.stats.bounds import Votes, accuracy_bound, passing_sizes, reaches, upper_bound
from nullband.stats.cells import Ints
from nullband.stats.claims import Claim, claims
from nullband.stats.trials import Trial, with_widest_chosen
from nullband.stats.votes import accuracy_votes, copy_errors, counted_votes, recall_votes

START_OF_CLAIMED, START_OF_FEWEST = 0.15, 0.6
"""The first rung holds at least these shares of C and of the fewest cases that can certify."""

_EXACT_RUNGS_UP_TO, _FEWEST_SHOWN = 5000, 10
_ANY_LOOK_COSTS = 8
"""A bound for any number of looks is about as strict as an exact one at a level this much lower."""


def walk(judged: Judged, analysis: Analysis, level: float, *, one_look: bool = True) -> list[Trial]:
    """Test each claim. Those whose scores allow a certificate share the level equally.

    >>> from nullband.stats.answers import from_truth
    >>> judged = from_truth(np.linspace(0.999, 0.9, 100), np.arange(100) < 90)
    >>> [(t.n, t.n_right) for t in walk(judged, Analysis(), 0.05) if t.chosen]
    [(89, 89)]
    """
    asked = claims(judged, analysis)
    each = level_of_each(judged, asked, level, one_look=one_look)
    trials: list[Trial] = []
    for claim in asked:
        test = recall_trials if claim.recall else _accuracy_trials
        trials += test(judged, claim, each, one_look)
    return with_widest_chosen(trials)


def level_of_each(judged: Judged, asked: list[Claim], level: float, *, one_look: bool) -> float:
    possible = [claim for claim in asked if is_possible(judged, claim, level)]
    return level / max(1, len(possible if one_look else asked))


def is_possible(judged: Judged, claim: Claim, level: float, unseen: int = 0) -> bool:
    """Whether the claim could be certified at all, were its cases and `unseen` more all right."""
    cases = len(judged.p) if claim.recall else len(claim.rows)
    return bool(len(claim.rows) + unseen) and claim.target ** (cases + unseen) <= level


def rungs(judged: Judged, claim: Claim, level: float, *, one_look: bool) -> Ints:
    """The ranks to test, in order: those at which one more error is allowed, and the last.

    With weights or clusters, errors are not whole numbers, and each rung is 5% above the last.
    """
    size, plain = len(claim.rows), judged.plain
    strict = level if one_look and plain else level / _ANY_LOOK_COSTS
    steps = passing_sizes(claim.target, strict, min(size, _EXACT_RUNGS_UP_TO))
    if not len(steps):
        return steps
    start = START_OF_CLAIMED * claim.claimed + START_OF_FEWEST * steps[0]
    if plain:
        ranks = np.r_[steps, _growing(_EXACT_RUNGS_UP_TO, size, 1.01), size]
    else:
        ranks = np.r_[_growing(steps[0], size, 1.05), size]
    found = claim.to_ends(ranks)
    found = found[found >= min(start, size)]
    if not plain:  # Many cases can be few votes. A rung that could not stand one error is no start.
        worth = (_votes(judged, claim, claim.rows[:rank]).size for rank in found)
        needed = steps[min(1, len(steps) - 1)]
        found = found[next((i for i, votes in enumerate(worth) if votes >= needed), -1) :]
    return found


def recall_trials(judged: Judged, claim: Claim, level: float, one_look: bool) -> Iterator[Trial]:
    """The highest cutoff under which few enough of the true cases lie, or the lowest if none
    passes.

    With m true cases, it lies just under the j-th lowest, for the largest j with
    P(Binomial(m, 1 - recall) ≤ j - 1) ≤ level. Source: Tong, Feng and Li (Science Advances, 2018).
    """
    if not len(claim.ends):
        return
    true = np.flatnonzero(judged.y)

    def votes_at(rank: int) -> Votes:
        return recall_votes(judged, judged.p > claim.cutoff(rank))

    low, high = -1, len(claim.ends)  # A higher cutoff can only lose more of them.
    while high - low > 1:
        middle = (low + high) // 2
        holds = reaches(votes_at(claim.ends[middle]), claim.target, level, one_look=one_look)
        low, high = (middle, high) if holds else (low, middle)
    rank = int(claim.ends[max(low, 0)])
    counts = len(true), int((judged.p[true] > claim.cutoff(rank)).sum())
    yield _trial(judged, claim, level, one_look, rank, votes_at(rank), counts, None)


def _accuracy_trials(judged: Judged, claim: Claim, level: float, one_look: bool) -> Iterator[Trial]:
    if not (size := len(claim.rows)):
        return
    everything = _votes(judged, claim, np.arange(len(judged.p)))
    blanket = accuracy_bound(everything, claim.target, level, one_look=one_look)
    right, test = claim.right[claim.rows].cumsum(), partial(_trial, judged, claim, level, one_look)
    repeated = copy_errors(judged, claim.side, claim.right)[claim.rows].cumsum()

    def votes_at(rank: int) -> Votes:
        if judged.plain:  # Without going through the cases for every rung.
            return counted_votes(rank, rank - int(right[rank - 1]), repeated[rank - 1])
        return _votes(judged, claim, claim.rows[:rank])

    # With too few cases for any rung, what the model claims is still shown with its bounds.
    ranks = rungs(judged, claim, level, one_look=one_look).tolist()
    ranks = ranks or claim.to_ends(np.array([claim.claimed or size])).tolist()
    failing = (not reaches(votes_at(k), claim.target, level, one_look=one_look) for k in ranks)
    tested = ranks[: next((i for i, fails in enumerate(failing) if fails), len(ranks)) + 1]
    if len(tested) == 1 and claim.claimed:
        # With more labels the walk would start at a surer cutoff. That one is not tested, but its
        # upper bound says whether they could help.
        surer = max(START_OF_CLAIMED * claim.claimed, min(claim.claimed, _FEWEST_SHOWN))
        for rank in (r for r in claim.to_ends(np.array([surer])).tolist() if r < tested[0]):
            shown = test(rank, votes_at(rank), (rank, int(right[rank - 1])), blanket)
            if not reaches(votes_at(tested[0]), claim.target, level, one_look=one_look):
                yield replace(shown, lower_bound=None, reaches_target=False)
    for rank in tested if judged.plain else tested[-2:]:
        yield test(rank, votes_at(rank), (rank, int(right[rank - 1])), blanket)


def _trial(
    judged: Judged,
    claim: Claim,
    level: float,
    one_look: bool,
    rank: int,
    votes: Votes,
    counts: tuple[int, int],
    blanket: float | None,
) -> Trial:
    bound, weights = accuracy_bound(votes, claim.target, level, one_look=one_look), judged.weights
    share = (
        rank / len(judged.p)
        if weights is None
        else weights[claim.rows[:rank]].sum() / weights.sum()
    )
    return Trial(
        claim.side,
        "walk",
        claim.cutoff(rank),
        *counts,
        share=float(share),
        accuracy=votes.accuracy,
        level=level,
        lower_bound=bound,
        reaches_target=(bound or 0) >= claim.target,
        target=claim.target,
        upper_bound=upper_bound(votes) if votes.size else None,
        blanket_bound=blanket,
        option=claim.option,
        measure="recall" if claim.recall else "accuracy",
    )


def _votes(judged: Judged, claim: Claim, rows: Ints) -> Votes:
    return accuracy_votes(judged, claim.side, claim.right, rows)


def _growing(start: float, end: float, factor: float) -> Ints:
    steps = np.arange(max(0, np.log(end / start) / np.log(factor)))
    return np.asarray(start * factor**steps, dtype=np.intp)
