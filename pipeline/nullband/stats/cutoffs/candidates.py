"""Cutoffs that were fixed beforehand, as in Learn then Test (Angelopoulos et al., 2021)."""

from collections.abc import Iterator

import numpy as np

from nullband.core.analysis import CUTOFF_SLACK, Analysis
from nullband.stats.cutoffs.claims import Claim
from nullband.stats.cutoffs.trials import Trial, trial_of
from nullband.stats.cutoffs.votes import Count
from nullband.stats.levels import Look
from nullband.stats.operating import GRID, cutoff_on
from nullband.stats.sample import Sample

_SEQUENCE_START_SHARE = 0.15


def candidates(sample: Sample, claim: Claim, analysis: Analysis, look: Look) -> Iterator[Trial]:
    """m cutoffs, each at 1/m of the level (Bonferroni), from the surest down."""
    count, fixed = Count(sample, claim.rows, claim.right, claim.within), set(analysis.cutoffs)
    tested = list(_ranks(sample, claim, analysis, sorted(fixed, reverse=True)))
    among = len(fixed)
    if claim.ranked and (ranks := sorted({rank for _, rank in tested if rank})):
        # Cutoffs that take the same of a judge's few values are one test, at the last of those.
        tested, among = [(claim.cutoff(rank), rank) for rank in ranks], len(ranks)
    for cutoff, rank in tested:
        share, each = sample.share_of(claim.rows[:rank]), look.times(1 / among)
        yield trial_of(claim, "candidates", cutoff, share, count.first(rank), each)


def sequence(sample: Sample, claim: Claim, analysis: Analysis, look: Look) -> Iterator[Trial]:
    """For a round that froze it: down in steps of 0.01 at the full level, until one fails."""
    count = Count(sample, claim.rows, claim.right, claim.within)
    start = max(10 / (1 - claim.target), _SEQUENCE_START_SHARE * len(sample.scored.p)) - 1e-9
    for cutoff, rank in _ranks(sample, claim, analysis, GRID[::-1].tolist()):
        if rank >= start:
            share = sample.share_of(claim.rows[:rank])
            yield (trial := trial_of(claim, "sequence", cutoff, share, count.first(rank), look))
            if not trial.reaches_target:
                return


def _ranks(
    sample: Sample, claim: Claim, analysis: Analysis, sureness: list[float]
) -> Iterator[tuple[float, int]]:
    """Each sureness as a cutoff on the claim's side, with the number of cases that pass it."""
    two_sides = sample.scored.kind == "truth" and analysis.sides == "both"
    sign = 1 if claim.side == "reject" else -1
    rising = sign * claim.values
    for value in sureness:
        if value > 0.5 or not two_sides:  # Two sides must not overlap.
            cutoff = cutoff_on(claim.side, value)
            yield cutoff, int(np.searchsorted(rising, sign * cutoff + CUTOFF_SLACK, "right"))
