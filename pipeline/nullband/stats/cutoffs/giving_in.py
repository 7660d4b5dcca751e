"""The guard on appeals: whether later looks are like first looks, and the decoys that tell.

If the order of a case's looks does not matter, a first look that differs from the model and a
second that agrees (DA) is as likely as the reverse (AD). A labeller who gives in makes many DA and
no AD. One who changes each label that they recognise makes far more AD. AD is seen only in decoys,
so of all DA and AD that are seen, the AD are binomial. This is McNemar's exact test, thinned.

That test misses a labeller who slips as well as giving in, so the appeals also need proof. A lower
bound on the AD among all agreed cases vouches for as many DA. The rest may gain the model at most
1.6·√m errors, where m counts the appeals and the AD, and more decoys are repeated until that holds.
Second looks that bear another person's name need no proof, and a back-test's columns bear no name.

A third test asks that, after DA, the third look differs from the model at least as often as a decoy
would.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from nullband.core.hashing import fraction
from nullband.stats.cells import Bools, Ints
from nullband.stats.cutoffs.appeals import AGREES, DIFFERS, MOST_SCORE, NO_LOOK

Doubt = Literal["gave_in", "changed_labels", "too_few_decoys"]

LEVEL = 0.01
"""Of each of the three tests."""
SUSPECT_FROM = 0.1
"""More decoys are repeated while so many would turn with at most this chance."""
VOUCHING_LEVEL = 0.3
"""Of the lower bound on AD. It and the gains below were set by `benchmarks.untidy.appeals`."""
MORE_DECOYS_FROM, PROOF_NEEDED_FROM = 1.3, 1.6
"""What unvouched appeals gain the model, in standard errors of its count of mistakes."""
THIRDS_MATTER_FROM = 0.7
"""A round has few third looks. Where those that are lacking hide this much, suspicion is enough."""
FEWEST_MISTAKES = 12
"""That count is taken as at least this, or a few slips would have every case repeated."""
LAST_PART_FROM = 0.5
"""Where a budget counts looks, more decoys wait until this share of it is spent."""


@dataclass(frozen=True)
class Repeats:
    """Counts of first looks, of those that got a second, and of those where the second turned.

    `gain` is how far the scores are below the first looks' errors, on the cases whose second look
    was not by another person. `thirds` are the third looks at the appeals that were `won`.

    >>> Repeats(agreed=300, decoys=60, turned=0, differed=30, appeals=30, won=30, gain=30).doubt
    'gave_in'
    """

    agreed: int
    decoys: int
    turned: int
    differed: int
    appeals: int
    won: int
    gain: int
    thirds: int = 0
    thirds_against: int = 0

    @classmethod
    def of(cls, marks: Ints, by_another: Bools | None = None) -> "Repeats":
        """`by_another` marks the cases whose first two looks bear two different names."""
        first, second, third = marks.T
        agreed, differed, repeated = first == AGREES, first == DIFFERS, second >= 0
        won = differed & (second == AGREES)
        doubtful = won if by_another is None else won & ~by_another
        return cls(
            agreed=int(agreed.sum()),
            decoys=int((agreed & repeated).sum()),
            turned=int((agreed & (second == DIFFERS)).sum()),
            differed=int(differed.sum()),
            appeals=int((differed & repeated).sum()),
            won=int(won.sum()),
            gain=int((third[doubtful] == AGREES).sum() - (third[doubtful] == DIFFERS).sum()),
            thirds=int((third[won] >= 0).sum()),
            thirds_against=int((third[won] == DIFFERS).sum()),
        )

    @property
    def doubt(self) -> Doubt | None:
        """Why these appeals can certify nothing, if they cannot."""
        if self._chance_of_so_few <= LEVEL or self._has_too_few_thirds:
            return "gave_in"
        if self._chance_of_so_many <= LEVEL:
            return "changed_labels"
        return "too_few_decoys" if self._lacks_proof(PROOF_NEEDED_FROM) else None

    @property
    def decoys_wanted(self) -> int:
        """So many more that one of them should turn, or none if the matter is settled."""
        if self.gain <= 0 or self.doubt in ("gave_in", "changed_labels"):
            return 0
        if self._lacks_proof(MORE_DECOYS_FROM) or self._chance_of_so_many <= SUSPECT_FROM:
            return math.ceil(self.agreed / self.won)
        return 0

    def _lacks_proof(self, from_gain: float) -> bool:
        unvouched = min(self.gain, self.won - self._vouched)
        return unvouched > from_gain * self._standard_error

    @property
    def _standard_error(self) -> float:
        return math.sqrt(max(self.appeals, FEWEST_MISTAKES) + self.turned)

    @property
    def _vouched(self) -> float:
        """The decoys that turned, and a lower bound on the other agreed cases that would."""
        if not self.turned:
            return 0
        rate = scipy.special.betaincinv(self.turned, self.decoys - self.turned + 1, VOUCHING_LEVEL)
        return self.turned + (self.agreed - self.decoys) * float(rate)

    @property
    def _chance_of_so_few(self) -> float:
        """As if every open appeal were to be lost, which asks the least of the decoys."""
        seen = self.decoys / max(1, self.agreed)
        return float(scipy.special.bdtr(self.turned, self.turned + self.won, seen / (seen + 1)))

    @property
    def _has_too_few_thirds(self) -> bool:
        """If each case's looks differ by a chance d of its own, E[d²(1 - d)]·E[1 - d] is at least
        E[d(1 - d)]² (Cauchy-Schwarz). So a third look differs after DA at least as often as a
        second does after A."""
        least = self.won / max(1, self.agreed + self.won)
        chance = scipy.special.bdtr(self.thirds_against, self.thirds, least)
        hidden = min(self.gain, MOST_SCORE * (least * self.thirds - self.thirds_against))
        matters = hidden > THIRDS_MATTER_FROM * self._standard_error
        return bool(chance <= (SUSPECT_FROM if matters else LEVEL))

    @property
    def _chance_of_so_many(self) -> float:
        if not self.turned:
            return 1.0
        decoys, appeals = self.decoys / self.agreed, self.appeals / max(1, self.differed)
        share = decoys / (decoys + appeals)
        return float(scipy.special.bdtrc(self.turned - 1, self.turned + self.won, share))


def more_decoys(
    marks: Ints, seed: int, cases: Sequence[str | int], by_another: Bools | None = None
) -> Ints:
    """The rows of the agreed cases to repeat next, in the order in which decoys are drawn."""
    wanted = Repeats.of(marks, by_another).decoys_wanted
    rows = np.flatnonzero((marks[:, 0] == AGREES) & (marks[:, 1] == NO_LOOK) & (wanted > 0))
    draws = [fraction("decoy", seed, cases[row]) for row in rows.tolist()]
    return rows[np.argsort(draws)[:wanted]]
