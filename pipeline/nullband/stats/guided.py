"""The guided walk: a model has scored a pool, and its scores pick which cases get labelled."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nullband.core.analysis import CUTOFF_SLACK, Analysis
from nullband.core.hashing import fraction
from nullband.stats.answers import Judged, from_truth
from nullband.stats.boundary import boundary
from nullband.stats.cells import Bools, Floats, Ints
from nullband.stats.claims import Claim, claims
from nullband.stats.cutoffs import fewest_cases
from nullband.stats.ladder import RIGHT, UNKNOWN, WRONG, Ladder
from nullband.stats.trials import Trial, with_widest_chosen
from nullband.stats.walk import is_possible, recall_trials

LOST = -2
"""In place of a label, for a case that was skipped or exposed. On a rung it counts as an error."""

RANDOM_EVERY = 5
START_OF_CLAIMED = 0.33
FALLBACK_LEVEL, FALLBACK_START = 0.06, 0.2
"""If a claim's first rung fails, this share of its level tries again from that share of its
size."""


class GuidedWalk:
    """`pool` holds the scores in a random order, and its labels are not looked at.

    The rungs are made of the cases marked `counted`, such as each document's first copy.
    `originals` gives each case the place of that first copy. The pool has `unscored` more cases,
    which no cutoff takes.
    """

    def __init__(
        self,
        pool: Judged,
        analysis: Analysis,
        budget: int,
        level: float,
        *,
        counted: Bools | None = None,
        originals: Ints | None = None,
        unscored: int = 0,
    ) -> None:
        self._pool, self._analysis, self._budget, self._unscored = pool, analysis, budget, unscored
        self._counted = np.ones(len(pool.p), dtype=bool) if counted is None else counted
        self._originals = np.arange(len(pool.p)) if originals is None else originals
        self.labels: Ints = np.full(len(pool.p), UNKNOWN)
        self.spent = self._prefix = 0
        asked = [_only(claim, self._counted) for claim in claims(pool, analysis)]
        self._claims = [claim for claim in asked if is_possible(pool, claim, level)]
        self._level = level / max(1, len(self._claims))
        self._outcomes = [self.labels.copy() for _ in self._claims]
        self._ladders = [
            [] if claim.recall else self._ladders_of(claim, outcomes)
            for claim, outcomes in zip(self._claims, self._outcomes, strict=True)
        ]

    @property
    def is_possible(self) -> bool:
        """Whether these scores and this budget could certify anything."""
        return any(claim.target**self._budget <= self._level for claim in self._claims)

    @property
    def labels_left(self) -> int:
        return 0 if self.next_case() is None else self._budget - self.spent

    def learn(self, cases: Ints, labels: Ints) -> None:
        """`labels` holds each case's place among the question's answers, or LOST."""
        self.spent += int((self.labels[cases] == UNKNOWN).sum())
        self.labels[cases] = labels
        for claim, outcomes in zip(self._claims, self._outcomes, strict=True):
            outcomes[cases] = np.where(self._is_right(claim, cases, labels), RIGHT, WRONG)

    def next_case(self) -> int | None:
        """None once the budget is spent, or more labels could certify no more.

        By each fifth label, one more case of the plain random order has a label, whatever its
        score. Where in the five it comes, and whose turn the others are, follows no pattern.
        """
        while self._prefix < len(self.labels) and self.labels[self._prefix] != UNKNOWN:
            self._prefix += 1
        plain = self._prefix if self._prefix < len(self.labels) else None
        wanted = [self._wanted(index, plain) for index in range(len(self._claims))]
        if self.spent >= self._budget or not (
            cases := [case for case in wanted if case is not None]
        ):
            return None
        block, place = divmod(self.spent, RANDOM_EVERY)
        due = block + (place >= int(RANDOM_EVERY * self._chance("random", block)))
        if plain is not None and plain < due:
            return plain
        return cases[int(len(cases) * self._chance("turn", self.spent))] if cases[1:] else cases[0]

    def run(self, label_of: Callable[[int], int | None], most: int | None = None) -> list[int]:
        """Label up to `most` cases, or until `label_of` has no label for one. Gives those cases."""
        picked: list[int] = []
        while len(picked) != most and (case := self.next_case()) is not None:
            if (label := label_of(case)) is None:
                break
            self.learn(np.array([case]), np.array([label]))
            picked.append(case)
        return picked

    def look_ahead(self, most: int) -> list[int]:
        """The next cases, supposing that the model is right about each. The walk is then spent."""
        pool = self._pool
        sides = {"accept": np.ones(len(pool.p)), "reject": np.zeros(len(pool.p))}
        top = (
            sides.get(self._analysis.sides, pool.p >= 0.5 - CUTOFF_SLACK)
            if pool.top is None
            else pool.top
        )
        return self.run(lambda case: int(top[case]), most)

    def trials(self) -> list[Trial]:
        rows: list[Trial] = []
        for claim, ladders in zip(self._claims, self._ladders, strict=True):
            if claim.recall:
                rows += self._recall()
            elif ladders:
                shown = ladders[:1] if ladders[0].has_passed else ladders
                rows += [trial for ladder in shown for trial in ladder.trials(self._shares(claim))]
        return with_widest_chosen(rows)

    def _ladders_of(self, claim: Claim, outcomes: Ints) -> list[Ladder]:
        size, claimed, walks = len(claim.rows), claim.claimed, len(self._claims)
        fewest = fewest_cases(claim.target, self._level)
        least = max(fewest, min(3 * fewest, 0.7 * claimed)) if claimed >= fewest else 3 * fewest
        first = min(max(START_OF_CLAIMED * claimed, least), size)
        # About this many labels reach the last rung: most guided ones, and some random ones.
        reach = self._budget * (0.75 + 0.1 * claimed / len(self.labels))
        peak = min(max(round(reach / walks), min(2 * fewest, self._budget)), size)
        most = min(peak if walks == 1 else max(peak, round(min(reach, 1.5 * peak))), size)

        def ladder(start: float, below: float, level: float) -> Ladder:
            sizes = boundary(claim.target, level, min(peak, max(2 * claimed, 6 * fewest)), most)
            return Ladder(claim, outcomes, self._originals, start, below, sizes, level)

        if (lower := max(FALLBACK_START * first, 2 * fewest)) * 1.5 > first:
            return [ladder(first, size, self._level)]
        spare = FALLBACK_LEVEL * self._level
        return [ladder(first, size, self._level - spare), ladder(lower, first, spare)]

    def _wanted(self, index: int, plain: int | None) -> int | None:
        if self._claims[index].recall:  # No score tells where the true cases that it misses are.
            return plain
        left = self._budget - self.spent
        for ladder in self._ladders[index]:
            if (case := ladder.next_case(left)) is not None or ladder.has_passed:
                return case
        return None

    def _is_right(self, claim: Claim, cases: Ints, labels: Ints) -> Bools:
        if (top := self._pool.top) is None:
            return np.asarray(labels == (claim.side == "accept"))
        near = self._pool.signal_name(self._analysis.signal) == "within_one"
        return np.asarray((labels >= 0) & (np.abs(labels - top[cases]) <= near))

    def _shares(self, claim: Claim) -> Floats:
        """For each rank, the share of the whole pool that its cutoff takes, with every copy."""
        [whole] = [c for c in claims(self._pool, self._analysis) if _key(c) == _key(claim)]
        weights = np.ones(len(self.labels)) if self._pool.weights is None else self._pool.weights
        total = weights.sum() * (1 + self._unscored / len(weights))
        sign = 1 if claim.side == "reject" else -1
        ranks = np.searchsorted(sign * whole.values, sign * claim.values, "right")
        return np.asarray(weights[whole.rows].cumsum()[ranks - 1] / total)

    def _recall(self) -> list[Trial]:
        """From the random share alone, where a lost case counts as a true one."""
        prefix = int(np.append(self.labels == UNKNOWN, True).argmax())
        rows = np.flatnonzero(self._counted[:prefix])
        sample = from_truth(self._pool.p[rows], self.labels[rows] != 0)
        copies = np.bincount(self._originals[:prefix], minlength=prefix)[rows] - 1
        sample = replace(sample, copies=np.column_stack([~sample.y, sample.y]) * copies[:, None])
        [claim] = [claim for claim in claims(sample, self._analysis) if claim.recall]
        found = recall_trials(sample, claim, self._level, one_look=False)
        return [replace(trial, method="guided") for trial in found]

    def _chance(self, purpose: str, number: int) -> float:
        return fraction(purpose, self._analysis.seed, number)


def _key(claim: Claim) -> tuple[object, ...]:
    return claim.side, claim.option, claim.recall


def _only(claim: Claim, counted: Bools) -> Claim:
    kept = counted[claim.rows]
    return replace(
        claim, rows=claim.rows[kept], values=claim.values[kept], stated=claim.stated[kept]
    )
