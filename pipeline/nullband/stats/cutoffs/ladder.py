"""One claim's rungs in a scored pool, each tested on its own cases in the pool's random order."""

import math
from bisect import bisect_right
from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nullband.stats.cells import Bools, Floats, Ints
from nullband.stats.cutoffs.appeals import LOST_SCORE, MOST_SCORE
from nullband.stats.cutoffs.claims import Claim
from nullband.stats.cutoffs.points import points_of
from nullband.stats.cutoffs.trials import Trial, trial_of
from nullband.stats.cutoffs.votes import Tally, is_first
from nullband.stats.levels import Look
from nullband.stats.sample import Sample

UNKNOWN, RIGHT, WRONG, WRONG_AS_LOST, WRONG_TWICE = -1, 0, 1, 2, 3
SCORES = np.array([0, 1, LOST_SCORE, MOST_SCORE])
"""What each outcome scores in a round with appeals."""
RUNG_RATIO = 1.02

_HOPELESS = 0.03
"""A rung whose upper bound at this level is under the target gets no more labels."""
_MOST_RELATED = 50
"""A rung is searched for unrelated cases among this many times the labels that it can use."""


def no_outcomes(cases: int) -> Ints:
    """One for each case, and a last one that stands for every lost case without a score."""
    return np.append(np.full(cases, UNKNOWN), WRONG_AS_LOST)


@dataclass(frozen=True)
class Rung:
    """Where a ladder stands: on a rung of that `rank`, with `wrong` of its first `n` `cases`.

    With appeals, `wrong` counts points.
    """

    rank: int
    cases: Ints
    n: int
    wrong: int
    passed: bool


class Ladder:
    """A rung passes as soon as its first t cases hold no more errors than `sizes` allows.

    Only then does the next begin, so the level is not divided among rungs. That holds whichever
    cases get labelled, since a rung counts its cases only up to the first that has no label.
    `outcomes` is by case, and shared with the ladder's owner.

    Where cases are related, a rung passes twice: by case, and then on the first case of each text
    and cluster. In the second count, each wrong copy that the first one met is an error too.
    """

    def __init__(
        self,
        pool: Sample,
        claim: Claim,
        outcomes: Ints,
        ranks: tuple[float, float],
        sizes: Ints,
        level: float,
    ) -> None:
        self.claim, self.level, self._outcomes = claim, level, outcomes
        self._sizes: list[int] = sizes.tolist()
        self._pool, self._size_array = pool, sizes
        self._points = (SCORES > 0) * 1.0 if pool.later is None else points_of(SCORES)
        self._ranks = np.full(len(outcomes), len(outcomes))
        self._ranks[claim.rows] = np.arange(len(claim.rows))
        first, last = ranks
        steps = np.arange(np.log(max(last / first, 1)) / np.log(RUNG_RATIO))
        ends = claim.to_ends(np.append(first * RUNG_RATIO**steps, last))
        self._rungs = ends[(ends <= last) & (ends >= sizes[0])].tolist() if len(sizes) else []
        self._passed: list[Rung] = []
        self._members: tuple[Ints, Bools, Bools] | None = None
        self._standing: Rung | None = None

    @property
    def has_passed(self) -> bool:
        self._climb()
        return bool(self._passed)

    def copy_on(self, outcomes: Ints) -> Self:
        """The ladder as it stands, to climb on with a copy of its outcomes."""
        other = copy(self)
        other._outcomes, other._passed = outcomes, list(self._passed)
        return other

    def next_case(self, labels_left: int) -> int | None:
        """The case to label next. None at the top, or if these labels cannot get it any higher."""
        if not (step := self._climb()):
            return None
        seen, wrong = step.n, step.wrong
        if wrong >= len(self._sizes):
            return None
        needed = step.cases[seen : (size := self._sizes[wrong])]
        unknown = needed[self._outcomes[needed] == UNKNOWN]
        if size > len(step.cases) or len(unknown) > labels_left:
            return None
        behind = not self._passed and wrong > (1 - self.claim.target) * seen
        if behind and (self._tally(step).upper_bound(_HOPELESS) or 0) < self.claim.target:
            return None
        return int(unknown[0])

    def counts_beyond(self, other: Self, cases: Ints) -> Bools:
        """Which of these cases it has counted, on the rungs that the `other` has not passed."""
        standing, found = self._climb(), np.zeros(len(cases), dtype=bool)
        other._climb()
        for step in [*self._passed[len(other._passed) :], *filter(None, [standing])]:
            counted = step.cases[: step.n]
            last = counted[counted < len(self._outcomes) - 1].max(initial=-1)
            found |= (self._ranks[cases] < step.rank) & (cases <= last)
        return found

    def trials(self, shares: Floats) -> list[Trial]:
        """The rungs that passed, and the one that it stands on. `shares` is by rank, cumulative.

        What passes is shown to reach the target and no more, since the test stops there.
        """
        standing, claim, rows = self._climb(), self.claim, []
        right, lost = self._outcomes == RIGHT, self._outcomes == WRONG_AS_LOST
        for step in [*self._passed, *filter(None, [standing])]:
            cutoff, share = claim.cutoff(step.rank), float(shares[step.rank - 1])
            tally = self._tally(step).knowing_copies(self._pool.families, step.cases, right, lost)
            trial = trial_of(claim, "guided", cutoff, share, tally, Look(self.level))
            bound = claim.target if step.passed else None
            rows.append(replace(trial, lower_bound=bound, reaches_target=step.passed))
        return rows

    def _climb(self) -> Rung | None:
        """Pass every rung that the labels allow, and give the next. None at the top."""
        if (held := self._standing) and self._outcomes[held.cases[held.n]] == UNKNOWN:
            return held  # Nothing counts until its next case has a label.
        self._standing = None
        while len(self._passed) < len(self._rungs):
            rank = self._rungs[len(self._passed)]
            self._members = self._members or self._members_of(rank)
            members, unrelated, copies = self._members
            step = self._count(rank, members)
            if step.passed and not unrelated.all():
                met = np.arange(len(members)) < step.n
                wrong_copies = met & copies & (self._outcomes[members] >= WRONG)
                step = self._count(rank, members[unrelated | wrong_copies])
            if not step.passed:
                self._standing = step if step.n < len(step.cases) else None
                return step
            self._passed.append(step)
            self._members = None
        return None

    def _members_of(self, rank: int) -> tuple[Ints, Bools, Bools]:
        """The rung's cases, which of them are related to no earlier one, and which are copies."""
        families, clusters = self._pool.families, self._pool.scored.clusters
        most = self._sizes[-1] * (1 if families is None and clusters is None else _MOST_RELATED)
        members = np.flatnonzero(self._ranks < rank)[:most]
        copies = ~is_first(families, members)
        unrelated = ~copies & is_first(clusters, members)
        # A lost case without a score is on every rung. Those are spread evenly through the order.
        size, unscored = len(self._outcomes) - 1, self._pool.unscored
        if not unscored:
            return members, unrelated, copies
        places = np.searchsorted(members, (np.arange(unscored) + 0.5) * size / max(1, unscored))
        return (
            np.insert(members, places, size),
            np.insert(unrelated, places, True),
            np.insert(copies, places, False),
        )

    def _count(self, rank: int, cases: Ints) -> Rung:
        """Up to the first t at which the cases pass, or else up to the first without a label."""
        cases = cases[: self._sizes[-1]]
        outcomes = self._outcomes[cases]
        seen = int(outcomes.argmin()) if len(cases) else 0
        if len(cases) and outcomes[seen] != UNKNOWN:
            seen = len(cases)
        so_far = self._points[outcomes[:seen]].cumsum()
        at_sizes = so_far[self._size_array[: bisect_right(self._sizes, seen)] - 1].tolist()
        for allowed, wrong in enumerate(at_sizes):
            if wrong <= allowed:
                return Rung(rank, cases, self._sizes[allowed], math.ceil(wrong), passed=True)
        return Rung(rank, cases, seen, math.ceil(so_far[-1]) if seen else 0, passed=False)

    def _tally(self, step: Rung) -> Tally:
        outcomes = self._outcomes[step.cases[: step.n]]
        wrong = step.wrong
        if self._pool.later is not None:
            wrong = min(step.n, math.ceil(SCORES[outcomes].sum()))
        return Tally.of_counts(step.n, wrong, int((outcomes == WRONG_AS_LOST).sum()))
