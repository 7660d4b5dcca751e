"""One claim's rungs in a scored pool, each tested on its own cases in the pool's random order."""

from dataclasses import dataclass

import numpy as np

from nullband.stats.bounds import Votes, upper_bound
from nullband.stats.cells import Floats, Ints
from nullband.stats.claims import Claim
from nullband.stats.trials import Trial

UNKNOWN, RIGHT, WRONG = -1, 0, 1
RUNG_RATIO = 1.02

_HOPELESS = 0.03
"""A rung whose upper bound at this level is under the target gets no more labels."""


@dataclass(frozen=True)
class Step:
    """Where a ladder stands: on a rung of that `rank`, with `wrong` among its first `seen` cases.

    `wrong` includes the `repeated` ones, which are later copies of a document that is wrong.
    """

    rank: int
    seen: int
    wrong: int
    repeated: int
    passed: bool

    @property
    def votes(self) -> Votes:
        return Votes.of_counts(self.seen + self.repeated, self.wrong)


class Ladder:
    """A rung passes at the first t at which its first t cases hold no more errors than `sizes`
    allows.

    Only then does the next begin, so the level is not divided among rungs. That holds whichever
    cases get labelled, since a rung counts its cases only up to the first that has no label.
    `outcomes` is by case, and shared with the ladder's owner. `originals` gives each case the
    first with its content: an error counts again for each copy that the rung's cases have passed.
    """

    def __init__(
        self,
        claim: Claim,
        outcomes: Ints,
        originals: Ints,
        first: float,
        below: float,
        sizes: Ints,
        level: float,
    ) -> None:
        self.claim, self.level, self._outcomes, self._sizes = claim, level, outcomes, sizes
        self._copies = np.flatnonzero(originals != np.arange(len(originals)))
        self._originals = originals[self._copies]
        self._ranks = np.full(len(outcomes), len(outcomes))
        self._ranks[claim.rows] = np.arange(len(claim.rows))
        growing = first * RUNG_RATIO ** np.arange(
            np.log(max(below / first, 1)) / np.log(RUNG_RATIO)
        )
        ends = claim.to_ends(np.append(growing, below))
        self._rungs = ends[(ends <= below) & (ends >= sizes[0])].tolist() if len(sizes) else []
        self._passed: list[Step] = []
        self._members: Ints | None = None

    @property
    def has_passed(self) -> bool:
        self._climb()
        return bool(self._passed)

    def next_case(self, labels_left: int) -> int | None:
        """The case to label next. None at the top, or if these labels cannot get it any higher."""
        if not (step := self._climb()) or self._members is None or step.wrong >= len(self._sizes):
            return None
        needed = self._members[step.seen : (size := self._sizes[step.wrong])]
        unknown = needed[self._outcomes[needed] == UNKNOWN]
        if size > len(self._members) or len(unknown) > labels_left:
            return None
        behind = not self._passed and step.wrong > (1 - self.claim.target) * step.seen
        if behind and upper_bound(step.votes, _HOPELESS) < self.claim.target:
            return None
        return int(unknown[0])

    def trials(self, shares: Floats) -> list[Trial]:
        """The rungs that passed, and the one that it stands on. `shares` is by rank, cumulative.

        What passes is shown to reach the target and no more, since the test stops there.
        """
        standing, claim, rows = self._climb(), self.claim, []
        for step in [*self._passed, *filter(None, [standing])]:
            votes = step.votes
            row = Trial(
                claim.side,
                "guided",
                claim.cutoff(step.rank),
                step.seen,
                step.seen + step.repeated - step.wrong,
                share=float(shares[step.rank - 1]),
                accuracy=votes.accuracy,
                level=self.level,
                lower_bound=claim.target if step.passed else None,
                reaches_target=step.passed,
                target=claim.target,
                upper_bound=upper_bound(votes) if step.seen else None,
                option=claim.option,
            )
            rows.append(row)
        return rows

    def _climb(self) -> Step | None:
        """Pass every rung that the labels allow, and give the next. None at the top."""
        while len(self._passed) < len(self._rungs):
            rank = self._rungs[len(self._passed)]
            if self._members is None:
                self._members = np.flatnonzero(self._ranks < rank)[: self._sizes[-1]]
            outcomes = np.append(self._outcomes[self._members], UNKNOWN)
            seen = int(outcomes.argmin())
            wrong = (self._outcomes[self._originals] == WRONG) & (
                self._ranks[self._originals] < rank
            )
            repeated = np.searchsorted(self._copies[wrong], self._members[:seen])
            errors, sizes = outcomes[:seen].cumsum() + repeated, self._sizes[self._sizes <= seen]
            passing = sizes[errors[sizes - 1] <= np.arange(len(sizes))]
            at = int(passing[0]) if len(passing) else seen
            counts = (int(errors[at - 1]), int(repeated[at - 1])) if at else (0, 0)
            step = Step(rank, at, *counts, passed=len(passing) > 0)
            if not step.passed:
                return step
            self._passed.append(step)
            self._members = None
        return None
