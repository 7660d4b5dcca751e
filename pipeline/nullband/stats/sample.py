"""What a certificate is tested on: every drawn case that the policy could decide alone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nullband.stats.answers import Judged, taken
from nullband.stats.cells import Bools, Floats, Ints, distinct


@dataclass(frozen=True)
class Sample:
    """`scored` holds the cases that have a score, with the weights and clusters that were declared.

    `lost` marks those whose label is not known. Their labels in `scored` mean nothing. `families`
    has a number for each case, which copies of one text share. `unscored` counts the lost cases
    that have no score either. `undecided` counts those that the model failed on for good: a policy
    sends them to a person, so they lower the shares and have no vote.

    In a round with appeals, `later` holds each case's second and third look, in shape (n, 2): the
    label's place among the answers (1 is yes), -1 for none, or -2 for one that was lost.
    """

    scored: Judged
    lost: Bools | None = None
    families: Ints | None = None
    unscored: int = 0
    undecided: int = 0
    later: Ints | None = None

    @cached_property
    def known(self) -> Bools:
        return np.ones(len(self.scored.p), dtype=bool) if self.lost is None else ~self.lost

    @cached_property
    def copies(self) -> int:
        """The cases whose text is that of an earlier one."""
        return 0 if self.families is None else len(self.families) - distinct(self.families)

    @property
    def case_shares(self) -> Floats:
        """Each scored case's share of the traffic."""
        size, weights = len(self.scored.p), self.scored.weights
        own = np.ones(size) if weights is None else weights
        return np.asarray(own / own.sum() * self._answered_share)

    def share_of(self, rows: Ints) -> float:
        """The share of the traffic that these scored cases stand for."""
        if self.scored.weights is None:
            return len(rows) / len(self.scored.p) * self._answered_share
        return float(self.case_shares[rows].sum())

    @property
    def failed_share(self) -> float:
        return self.undecided / max(1, len(self.scored.p) + self.unscored + self.undecided)

    @property
    def _answered_share(self) -> float:
        return 1 - self.failed_share

    def only(self, rows: Ints) -> "Sample":
        """Those of the scored cases, in that order, and still every case that has no score."""
        return replace(
            self,
            scored=taken(self.scored, rows),
            lost=None if self.lost is None else self.lost[rows],
            families=None if self.families is None else self.families[rows],
            later=None if self.later is None else self.later[rows],
        )
