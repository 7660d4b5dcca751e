"""The walk: down a random sample by rank, surest cases first, until a cutoff fails.

The rungs depend on the scores alone and are tested in a fixed order. A false certificate must pass
the first rung that is truly under the target, so each rung may use the whole level. Source: the
fixed-sequence testing of Learn then Test (Angelopoulos et al., 2021).

A rung is a rank at which the bound allows one more error, moved to the end of any tie. C is how
many cases the model claims: the most whose mean stated chance reaches the target. F is the fewest
cases that could certify if all were right. The walk starts at the first rung from 0.15·C + 0.6·F.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from nullband.stats.cells import Ints
from nullband.stats.cutoffs.boundary import appealed_sizes
from nullband.stats.cutoffs.bounds import passing_sizes
from nullband.stats.cutoffs.claims import Claim, ClaimKey
from nullband.stats.cutoffs.trials import Trial, trial_of
from nullband.stats.cutoffs.votes import Count, Tally, is_first, recall_tally
from nullband.stats.levels import Look
from nullband.stats.sample import Sample

START_OF_CLAIMED, START_OF_FEWEST = 0.15, 0.6
"""The first rung holds at least these shares of C and of the fewest cases that can certify."""
JUDGE_START_OF_FEWEST = (1.5, 6)
"""A judge's first rung holds 0.15·C cases, kept between these multiples of the fewest."""

_JUDGE_SURER_SHOWN = 0.05
_EXACT_RUNGS_UP_TO, _FEWEST_SHOWN = 5000, 10
_APPEALS_START = 1.5
"""With appeals, stakes are lower, so the first cases that can certify are so many times more."""
_ANY_LOOK_COSTS = 8
"""A bound for any number of looks is about as strict as an exact one at a level this much lower."""


def walk(sample: Sample, claim: Claim, look: Look, passed_on: float = 1) -> Iterator[Trial]:
    """Each rung of a claim on accuracy, up to the first that fails.

    The rungs are those of the `look`, and are tested at `passed_on` times its level.

    >>> from nullband.core.analysis import Analysis
    >>> from nullband.stats.answers import from_truth
    >>> from nullband.stats.cutoffs.claims import claims
    >>> scored = from_truth(np.linspace(0.999, 0.9, 100), np.arange(100) < 90)
    >>> found = walk(Sample(scored), claims(scored, Analysis())[0], Look(0.05))
    >>> [(trial.n, trial.n_right, trial.reaches_target) for trial in found][-2:]
    [(89, 89, True), (100, 90, False)]
    """
    if not (size := len(claim.rows)):
        return
    tally_at = cache(Count(sample, claim.rows, claim.right, claim.within).first)
    ranks, look = rungs(sample, claim, look).tolist(), look.times(passed_on)

    def trial_at(rank: int) -> Trial:
        share = sample.share_of(claim.rows[:rank])
        return trial_of(claim, "walk", claim.cutoff(rank), share, tally_at(rank), look)

    def passes(rank: int) -> bool:
        return tally_at(rank).reaches(claim.target, look)

    # With too few cases for any rung, what the model claims is still shown with its bounds.
    ranks = ranks or claim.to_ends(np.array([claim.claimed or size])).tolist()
    tested = ranks[: next((i for i, rank in enumerate(ranks) if not passes(rank)), len(ranks)) + 1]
    if claim.claimed and not passes(tested[0]):
        # With more labels the walk would start at a surer cutoff. That one is not tested, but its
        # upper bound says whether they could help.
        share = _JUDGE_SURER_SHOWN if claim.ranked else START_OF_CLAIMED
        surer = max(share * claim.claimed, min(claim.claimed, _FEWEST_SHOWN))
        for rank in (r for r in claim.to_ends(np.array([surer])).tolist() if r < tested[0]):
            yield replace(trial_at(rank), lower_bound=None, reaches_target=False)
    # Weighted rungs are slow to bound, so only the last two are shown, unless a recall may stop
    # the side at an earlier one.
    yield from map(trial_at, tested if sample.scored.plain or claim.has_recall else tested[-2:])


def levels_passed_on(
    sample: Sample, asked: list[Claim], look: Look, among: int
) -> dict[ClaimKey, float]:
    """For claims that each have this look, of `among` that share a level: what it is raised by.

    A claim that passes all its rungs hands its level to the others (Holm, 1979). Until there is a
    false certificate, no claim with a false rung has done so, so those never hold more than all.
    """
    counts = {claim.key: Count(sample, claim.rows, claim.right, claim.within) for claim in asked}
    waiting = [(c, [*map(counts[c.key].first, rungs(sample, c, look).tolist())]) for c in asked]
    raised: dict[ClaimKey, float] = {}
    while True:
        factor = among / max(1, among - len(raised))
        through = [
            claim.key
            for claim, tallies in waiting
            if claim.key not in raised
            and tallies
            and all(tally.reaches(claim.target, look.times(factor)) for tally in tallies)
        ]
        if not through:
            return {claim.key: raised.get(claim.key, factor) for claim in asked}
        raised |= dict.fromkeys(through, factor)


def rungs(sample: Sample, claim: Claim, look: Look) -> Ints:
    """The ranks to test, in order: those at which one more error is allowed, and the last.

    Sizes count each text once. A lost case with no score is an error on every rung, so the walk
    starts far enough down to stand twice their number. With weights or clusters, errors are not
    whole numbers, and each rung is 5% above the last.
    """
    plain, unscored = sample.scored.plain, sample.unscored
    texts = is_first(sample.families, claim.rows).cumsum()
    size = int(texts[-1]) if len(texts) else 0
    strict = look.level if look.one_look and plain else look.level / _ANY_LOOK_COSTS
    steps = passing_sizes(claim.target, strict, min(size, _EXACT_RUNGS_UP_TO))
    if sample.later is not None and len(steps):
        exact = look.one_look and plain
        steps = (
            appealed_sizes(claim.target, strict, min(size, _EXACT_RUNGS_UP_TO))
            if exact
            else steps[steps >= _APPEALS_START * steps[0]]
        )
    if not len(steps):
        return steps
    claimed = int(texts[claim.claimed - 1]) if claim.claimed else 0
    start = _start(claim, claimed, int(steps[0])) + 2 * unscored / (1 - claim.target)
    if plain:
        sizes = np.r_[steps[steps > unscored] - unscored, _growing(_EXACT_RUNGS_UP_TO, size, 1.01)]
    else:
        sizes = _growing(steps[0], size, 1.05)
    found = claim.to_ends(np.r_[np.searchsorted(texts, sizes) + 1, len(texts)])
    found = found[texts[found - 1] >= min(start, size)]
    if not plain:  # Many cases can be few votes. A rung that could not stand one error is no start.
        flawless = Count(
            replace(sample, lost=None, later=None), claim.rows, np.ones(len(claim.right), bool)
        )
        worth = (flawless.first(rank).size for rank in found)
        needed = steps[min(1, len(steps) - 1)]
        found = found[next((i for i, votes in enumerate(worth) if votes >= needed), -1) :]
    return found


def recall_trial(sample: Sample, claim: Claim, look: Look, method: str) -> Trial:
    """The widest cutoff that takes few enough of the protected cases, or else the narrowest.

    With m such cases, it stops just short of the j-th, for the largest j with
    P(Binomial(m, 1 - recall) ≤ j - 1) ≤ level. Source: Tong, Feng and Li (Science Advances, 2018).
    """

    def tally_at(rank: int) -> Tally:
        taken = np.zeros(len(claim.right), dtype=bool)
        taken[claim.rows[:rank]] = True
        return recall_tally(sample, taken, ~claim.right)

    low, high = -1, len(claim.ends)  # A wider cutoff can only take more of them.
    while high - low > 1:
        middle = (low + high) // 2
        holds = tally_at(claim.ends[middle]).reaches(claim.target, look)
        low, high = (middle, high) if holds else (low, middle)
    rank = int(claim.ends[max(low, 0)])
    share = sample.share_of(claim.rows[:rank])
    return trial_of(claim, method, claim.cutoff(rank), share, tally_at(rank), look)


def _start(claim: Claim, claimed: int, fewest: int) -> float:
    """The cases that the first rung must hold, so that one slip does not end the walk.

    A judge's value that holds half of its answer's cases is never passed over for being small.
    """
    if not claim.ranked:
        return START_OF_CLAIMED * claimed + START_OF_FEWEST * fewest
    least, most = (times * fewest for times in JUDGE_START_OF_FEWEST)
    return min(max(START_OF_CLAIMED * claimed, least), most, claimed / 2)


def _growing(start: float, end: float, factor: float) -> Ints:
    steps = np.arange(max(0, np.log(end / start) / np.log(factor)))
    return np.asarray(start * factor**steps, dtype=np.intp)
