"""The guided walk: a model has scored a pool, and its scores pick which cases get labelled.

Rungs are ranks in the pool, with C and F as in `walk`. The first is at 0.33·C, or at up to 3·F if
that is more, and each next is 2% larger. A judge's first is at a tenth of C, and about 3·F.
`ladder` tests each rung, against the errors that `boundary` allows. Those depend on the label
budget, which is why a round freezes it. With weights, each case is kept with a chance in proportion
to its weight.

The claim is about cases like the pool's, future ones included. The guide must score 95% of them.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Self

import numpy as np

from nullband.core.analysis import Analysis
from nullband.core.hashing import fraction
from nullband.stats.answers import from_truth
from nullband.stats.cells import Bools, Floats, Ints
from nullband.stats.cutoffs import appeals
from nullband.stats.cutoffs.appeals import LOST as LOST
from nullband.stats.cutoffs.boundary import boundary
from nullband.stats.cutoffs.bounds import fewest_cases
from nullband.stats.cutoffs.claims import Claim, ClaimKey, by_answer, claims
from nullband.stats.cutoffs.gates import Audit, models_share
from nullband.stats.cutoffs.giving_in import LAST_PART_FROM, Repeats, more_decoys
from nullband.stats.cutoffs.ladder import (
    RIGHT,
    SCORES,
    UNKNOWN,
    WRONG,
    WRONG_AS_LOST,
    Ladder,
    no_outcomes,
)
from nullband.stats.cutoffs.rare import SIDE_AGAINST, rare_answer, stated_rare_answer, stated_share
from nullband.stats.cutoffs.sharing import shares
from nullband.stats.cutoffs.trials import Trial, with_widest_chosen
from nullband.stats.cutoffs.turns import RANDOM_EVERY, Turns, even_draw
from nullband.stats.cutoffs.votes import is_first
from nullband.stats.cutoffs.walk import recall_trial
from nullband.stats.levels import Look
from nullband.stats.sample import Sample

START_OF_CLAIMED, JUDGE_START_OF_CLAIMED = 0.33, 0.1
FALLBACK_LEVEL, FALLBACK_START = 0.06, 0.2
"""If a claim's first rung fails, this share of its level tries again from that share of its
size."""
LIKELY_OF_ITS_TURNS, MOST_OF_ITS_TURNS = 0.8, 0.92
"""A side's turns come by chance, so its last rung is planned for fewer, and may use more."""
ROOM_OF_MOST, ROOM_OF_CLAIMED = 1.2, 0.6
"""With appeals, a small first rung would run out of cases. So it holds this many times the labels
that it can use, or that share of C if that is less."""
LOOKS_PER_CASE = 1.1
"""With appeals, a rung is planned for this many looks at a case, and one more for an error."""
LABELS_OF_FEWEST = 3
"""A judge's answer gets its turn when the budget has this many times the fewest labels for it."""


class GuidedWalk:
    """`pool` holds the scores in a random order, and its labels are not looked at.

    The rungs are made of the cases marked `kept`, which stand for weighted ones at equal weights.
    `level` is the whole try's, of which the gates that have `audits` take their part.

    A pool whose `later` is not None has appeals, and its budget counts looks. `next_case` gives
    only first looks, and keeps enough of the budget for `due_looks`, which may come at any time.
    `decoys` marks the cases that are repeated even if they agree. `by_another` is as for `Repeats`.
    """

    def __init__(
        self,
        pool: Sample,
        analysis: Analysis,
        budget: int,
        level: float,
        *,
        kept: Bools | None = None,
        audits: Sequence[Audit] = (),
        decoys: Bools | None = None,
    ) -> None:
        self.pool, self.analysis, self._budget = pool, analysis, budget
        self.level, self.audits, scored = level, audits, pool.scored
        level *= models_share(audits, level)
        self._kept = np.ones(len(scored.p), dtype=bool) if kept is None else kept
        self.labels: Ints = np.full(len(scored.p), UNKNOWN)
        self.spent = self._labelled = self._prefix = 0
        self._answers = appeals.answers_in(scored)
        self.later: Ints = np.full((len(scored.p), 2), appeals.NO_LOOK)
        self.by_another = np.zeros(len(scored.p), dtype=bool)
        self._decoys, self._open = decoys, set[int]()
        self._within = appeals.leeway(scored, analysis)
        self._due: list[int] | None = None
        self._steering: dict[ClaimKey, list[Ladder]] = {}
        self._turns, self._level = Turns(self._answers, budget), level
        self._stated_rare, self._rare = stated_rare_answer(scored, analysis), (-1, "")
        rungs = pool if kept is None else pool.only(np.flatnonzero(kept))
        self._shares = shares(rungs, analysis, level, self._labels_of)
        self._asked = [claim for claim in claims(scored, analysis) if claim.key in self._shares]
        self._at_once = len(self._shares)
        if scored.ranked and by_answer(scored, analysis) and self._asked:
            # Labels that are spread over all of a judge's answers may be too few for each.
            commonest = sorted(self._asked, key=lambda claim: -len(claim.rows))
            self._shares = {claim.key: self._shares[claim.key] for claim in commonest}
            fewest = fewest_cases(analysis.target, level / len(commonest))
            self._at_once = max(2, budget // (LABELS_OF_FEWEST * fewest))
        self._outcomes = {claim.key: no_outcomes(len(scored.p)) for claim in self._asked}
        self._supposed = {
            key: own.copy() for key, own in self._outcomes.items() if pool.later is not None
        }
        self._ladders = {
            claim.key: self._ladders_of(_only(claim, self._kept))
            for claim in self._asked
            if not claim.recall
        }

    @property
    def is_possible(self) -> bool:
        """Whether these scores and this budget could certify anything."""
        return any(
            claim.target**self._budget <= self._level * self._shares[claim.key]
            for claim in self._asked
        )

    @property
    def labels_left(self) -> int:
        return len(self.due_looks()) if self.next_case() is None else self._budget - self.spent

    def learn(self, cases: Ints, labels: Ints) -> None:
        """`labels` holds each case's place among the question's answers, or LOST."""
        for case, label in zip(cases.tolist(), labels.tolist(), strict=True):
            self._learn_one(case, label)

    def learn_later(self, cases: Ints, looks: Ints) -> None:
        """`looks` holds all of each case's later looks so far, as `Sample.later` does."""
        for case, own in zip(cases.tolist(), looks, strict=True):
            self.spent += int((own != UNKNOWN).sum() - (self.later[case] != UNKNOWN).sum())
            self.later[case] = own
            self._learn_one(case, int(self.labels[case]))

    def due_looks(self) -> list[int]:
        """The cases that should get another look, as many as the budget allows.

        An appeal that no rung and no recall counts is left open, as its looks would buy nothing.
        """
        if self._due is None:
            self._due = (self._worth_a_look() if self._open else []) or self._more_decoys()
        return self._due[: max(0, self._budget - self.spent)]

    @property
    def repeats(self) -> Repeats:
        cases, marks = self._marked_cases()
        return Repeats.of(marks, self.by_another[cases])

    def _marked_cases(self) -> tuple[Ints, Ints]:
        cases = np.flatnonzero(self.labels != UNKNOWN)
        labels = np.column_stack([self.labels[cases], self.later[cases]])
        return cases, appeals.marked(labels, self._answers[cases], self._within)

    def _more_decoys(self) -> list[int]:
        """The guard's. They wait for the round's last part, since the usual ones may do by then."""
        is_early = self.spent < LAST_PART_FROM * self._budget
        if self.pool.later is None or (is_early and self._wanted_cases()):
            return []
        cases, marks = self._marked_cases()
        rows = more_decoys(marks, self.analysis.seed, cases.tolist(), self.by_another[cases])
        return list(cases[rows].tolist())

    def _worth_a_look(self) -> list[int]:
        cases = np.array(sorted(self._open))
        due = self.later[cases, 0] != UNKNOWN
        if self._decoys is not None:
            due |= self._decoys[cases]
        if any(self._wants_a_recall(key) for key in self._shares):
            due |= cases < self._prefix
        for key, ladders in self._ladders.items():
            for sure, steering in zip(ladders, self._steering_ladders(key), strict=True):
                due |= steering.counts_beyond(sure, cases)
                if steering.has_passed:
                    break
        return list(cases[due].tolist())

    def _learn_one(self, case: int, label: int) -> None:
        if self.labels[case] == UNKNOWN and label != UNKNOWN:
            self.spent += 1
            self._labelled += 1
        self.labels[case] = label
        if self.pool.later is not None:
            self._learn_looks(case)
        else:
            for (side, _), outcomes in self._outcomes.items():
                outcomes[case] = self._outcome(side, case, label)
        while self._prefix < len(self.labels) and self.labels[self._prefix] != UNKNOWN:
            self._prefix += 1

    def _learn_looks(self, case: int) -> None:
        """An open appeal ends a rung's count. Cases are picked as if it were an error."""
        labels = np.append(self.labels[case], self.later[case])
        answer, self._due = self._answers[case : case + 1], None
        marks = tuple(appeals.marked(labels[None], answer, self._within)[0].tolist())
        is_decoy = self._decoys is not None and bool(self._decoys[case])
        if labels[1] != UNKNOWN:
            self._steering, self._rare = {}, (-1, "")
        self._open.discard(case)
        if _needs_look(marks, is_decoy):
            self._open.add(case)
        for key, outcomes in self._outcomes.items():
            with_model = self.pool.scored.top is not None or answer[0] == (key[0] == "accept")
            outcomes[case], self._supposed[key][case] = _outcomes_of(marks, bool(with_model))

    def _steering_ladders(self, key: ClaimKey) -> list[Ladder]:
        """The ladders as they would stand if every open appeal ended as an error."""
        ladders = self._ladders.get(key, [])
        if self.pool.later is None:
            return ladders
        if key not in self._steering:
            self._steering[key] = [ladder.copy_on(self._supposed[key]) for ladder in ladders]
        return self._steering[key]

    def copy(self) -> Self:
        """The walk as it stands. What the copy learns leaves this one as it is."""
        other = copy(self)
        other.labels, other.later = self.labels.copy(), self.later.copy()
        other._open, other._steering = set(self._open), {}
        other._outcomes = {key: own.copy() for key, own in self._outcomes.items()}
        other._supposed = {key: own.copy() for key, own in self._supposed.items()}
        other._ladders = {
            key: [ladder.copy_on(other._outcomes[key]) for ladder in ladders]
            for key, ladders in self._ladders.items()
        }
        return other

    def next_case(self) -> int | None:
        """None once the budget is spent, or more labels could certify no more.

        By each fifth label, one more case of the plain random order has a label, whatever its
        score. Where in the five it comes, and whose turn the others are, follows no pattern.
        """
        if self.spent + len(self.due_looks()) >= self._budget:
            return None
        if not (wanted := self._wanted_cases()):
            return None
        plain = self._next_plain
        block, place = divmod(self._labelled, RANDOM_EVERY)
        if plain is not None and plain <= block:
            turn = int(RANDOM_EVERY * fraction("random", self.analysis.seed, block))
            if plain < block or place >= turn:
                return plain
        return self._turns.pick(wanted, self.labels, even_draw(self.analysis.seed, self._labelled))

    @property
    def _next_plain(self) -> int | None:
        return self._prefix if self._prefix < len(self.labels) else None

    def _wanted_cases(self) -> dict[int, float]:
        """The case that each claim wants next, with the shares of those that want it."""
        plain, wanted = self._next_plain, defaultdict[int, float](float)
        for key, share in self._shares.items():
            if len(wanted) < self._at_once and (case := self._wanted(key, plain)) is not None:
                wanted[case] += share
        return wanted

    def run(self, label_of: Callable[[int], int | None], most: int | None = None) -> list[int]:
        """Label up to `most` cases, or until `label_of` has no label for one. Gives those cases."""
        picked: list[int] = []
        while len(picked) != most and (case := self.next_case()) is not None:
            if (label := label_of(case)) is None:
                break
            self._learn_one(case, label)
            picked.append(case)
        return picked

    def run_with_appeals(self, look_at: Callable[[int, int], int]) -> None:
        """Take each look as soon as it is due, to the end. Looks are numbered from 0."""
        while True:
            if due := self.due_looks():
                looks = self.later[due[:1]]
                number = int(looks[0, 0] != UNKNOWN)
                looks[0, number] = look_at(due[0], number + 1)
                self.learn_later(np.array(due[:1]), looks)
            elif not self.run(lambda case: look_at(case, 0), 1):
                return

    def look_ahead(self, most: int) -> list[int]:
        """The next cases, supposing that the model is right about each. The walk is then spent."""
        one_side = {"accept": 1, "reject": 0}.get(self.analysis.sides)
        if self.pool.scored.top is None and one_side is not None:
            return self.run(lambda _: one_side, most)
        return self.run(lambda case: int(self._answers[case]), most)

    def random_share(self) -> Sample:
        """The cases of the plain random order that have a label, for a truth question's recall."""
        rows = np.flatnonzero(self._kept[: self._prefix])
        part, labels = self.pool.only(rows), self.labels[rows]
        scored = from_truth(part.scored.p, labels == 1)
        scored = replace(scored, clusters=part.scored.clusters, ranked=part.scored.ranked)
        unscored = round(self.pool.unscored * self._prefix / max(1, len(self.labels)))
        later = None if self.pool.later is None else self.later[rows]
        return Sample(scored, labels == LOST, part.families, unscored, later=later)

    def rare_answer(self) -> str | None:
        if self.pool.scored.kind == "truth" and self._rare[0] != self._prefix:
            found = rare_answer(self.random_share(), self.analysis, self.audits, self.pool.scored)
            self._rare = self._prefix, found or ""
        return self._rare[1] or None

    def trials(self) -> list[Trial]:
        rows: list[Trial] = []
        for key, ladders in self._ladders.items():
            shown = ladders[:1] if ladders and ladders[0].has_passed else ladders
            rows += [trial for ladder in shown for trial in ladder.trials(self._taken(key))]
        return with_widest_chosen([*rows, *self._recall_trials()])

    def _labels_of(self, side: str, share: float) -> float:
        """What a side can count on. The other side's limit leaves it some, whatever its share."""
        most_of = self._turns.most_of
        if self.pool.scored.top is not None:
            apart = by_answer(self.pool.scored, self.analysis)
            return self._budget * (share if apart else most_of.max())
        own, other = (most_of[1], most_of[0]) if side == "accept" else (most_of[0], most_of[1])
        if self._stated_rare and side != SIDE_AGAINST[self._stated_rare]:
            # The other side's turns go down the random order, which holds this side's cases too.
            share += (1 - share) * float((self._answers == (side == "accept")).mean())
        return float(self._budget * min(max(share, 1 - other), own))

    def _ladders_of(self, claim: Claim) -> list[Ladder]:
        if not (size := len(claim.rows)):
            return []
        level, outcomes = self._level * self._shares[claim.key], self._outcomes[claim.key]
        families, clusters = self.pool.families, self.pool.scored.clusters
        unrelated = (is_first(families, claim.rows) & is_first(clusters, claim.rows)).cumsum()

        def rank_holding(cases: float) -> float:
            whole = int(np.searchsorted(unrelated, int(cases))) + 1
            return whole + cases % 1

        claimed = int(unrelated[claim.claimed - 1]) if claim.claimed else 0
        fewest = fewest_cases(claim.target, level)
        least = max(fewest, min(3 * fewest, 0.7 * claimed)) if claimed >= fewest else 3 * fewest
        first = max((JUDGE_START_OF_CLAIMED if claim.ranked else START_OF_CLAIMED) * claimed, least)
        peak, most = (min(n, int(unrelated[-1])) for n in self._planned(claim, claimed, fewest))

        def ladder(start: float, end: float, own: float) -> Ladder:
            planned = min(peak, max(2 * claimed, 6 * fewest))
            sizes = boundary(claim.target, own, planned, most, appeals=self.pool.later is not None)
            return Ladder(self.pool, claim, outcomes, (start, end), sizes, own)

        if self.pool.later is not None and not claim.ranked:
            first = max(first, min(ROOM_OF_MOST * most, ROOM_OF_CLAIMED * claimed))
        first = min(first, int(unrelated[-1]))
        lower = max(FALLBACK_START * first, 2 * fewest)
        one_value = (
            claim.ranked
            and len(claim.to_ends(np.array([rank_holding(lower), rank_holding(first)]))) < 2
        )
        if lower * 1.5 > first or one_value:
            return [ladder(rank_holding(first), size, level)]
        spare = FALLBACK_LEVEL * level
        return [
            ladder(rank_holding(first), size, level - spare),
            ladder(rank_holding(lower), rank_holding(first), spare),
        ]

    def _planned(self, claim: Claim, claimed: int, fewest: int) -> tuple[int, int]:
        """The labels that its last rung will likely get, and the most that it can use."""
        # About this many labels reach a last rung: most guided ones, and some random ones.
        reach = self._budget * (0.75 + 0.1 * claimed / len(self.labels))
        share = self._shares[claim.key]
        likely = reach * share
        if not self.analysis.equal_shares:
            likely = min(reach, LIKELY_OF_ITS_TURNS * self._labels_of(claim.side, share))
            reach = min(reach, MOST_OF_ITS_TURNS * self._labels_of(claim.side, 1))
        if self.pool.later is not None:
            looks = LOOKS_PER_CASE + 1 - claim.target
            likely, reach = likely / looks, reach / looks
        peak = max(round(likely), min(2 * fewest, self._budget))
        return peak, max(peak, round(min(reach, 1.5 * peak)))

    def _wanted(self, key: ClaimKey, plain: int | None) -> int | None:
        """No score tells where the cases are that a recall misses, so it takes the random order."""
        left = self._budget - self.spent
        if plain is not None and self._wants_a_recall(key):
            return plain
        for ladder in self._steering_ladders(key):
            if (case := ladder.next_case(left)) is not None or ladder.has_passed:
                return case
        return None

    def _wants_a_recall(self, key: ClaimKey) -> bool:
        """For a rare answer, only while the labels that are left could well bring enough of it."""
        if self.analysis.recall:
            return key[0] == "reject"
        if key[0] != SIDE_AGAINST.get(self.rare_answer() or ""):
            return False
        protected = self.labels[: self._prefix] == (key[0] == "reject")
        if self.pool.later is not None:
            other = self.later[: self._prefix] == (key[0] != "reject")
            protected &= ~other.all(axis=1)
        seen = int(protected.sum())
        hoped_share = (seen + 2 * np.sqrt(seen) + 4) / (self._prefix + 4)
        needed = fewest_cases(self.analysis.target, self._level * self._shares[key])
        return bool(seen + hoped_share * (self._budget - self.spent) >= needed)

    def _outcome(self, side: str, case: int, label: int) -> int:
        scored = self.pool.scored
        if label == LOST:
            return WRONG_AS_LOST
        if scored.top is None:
            return RIGHT if label == (side == "accept") else WRONG
        return RIGHT if abs(label - scored.top[case]) <= self._within else WRONG

    def _taken(self, key: ClaimKey) -> Floats:
        """For each rank of a ladder, the share of the whole pool that its cutoff takes."""
        whole = next(claim for claim in self._asked if claim.key == key)
        sign = 1 if whole.side == "reject" else -1
        ranks = np.searchsorted(
            sign * whole.values, sign * self._ladders[key][0].claim.values, "right"
        )
        return self.pool.case_shares[whole.rows].cumsum()[ranks - 1]

    def _recall_trials(self) -> list[Trial]:
        """From the random share alone, which may be looked at after every label."""
        sample, found = self.random_share(), []
        if self.pool.scored.kind != "truth":
            return []
        for claim in claims(sample.scored, self.analysis, self.rare_answer()):
            if claim.recall and len(claim.rows) and claim.key in self._shares:
                share = self._shares[claim.key]
                look = Look(self._level * share, one_look=False)
                if not self.analysis.equal_shares:
                    scored = self.pool.scored
                    true_share = stated_share(scored) if scored.ranked else float(scored.p.mean())
                    protected = true_share if claim.side == "reject" else 1 - true_share
                    look = replace(look, planned=protected * self._labels_of(claim.side, share))
                found.append(recall_trial(sample, claim, look, "guided"))
        return found


def _only(claim: Claim, kept: Bools) -> Claim:
    own = kept[claim.rows]
    return replace(claim, rows=claim.rows[own], values=claim.values[own], stated=claim.stated[own])


@cache
def _needs_look(marks: tuple[int, ...], is_decoy: bool) -> bool:
    return bool(appeals.needs_look(np.array([marks]), np.array([is_decoy]))[0])


@cache
def _outcomes_of(marks: tuple[int, ...], with_model: bool) -> tuple[int, int]:
    """A case's outcome for the certificate, and the one that is supposed while it has none."""
    if marks[0] == UNKNOWN:
        return UNKNOWN, UNKNOWN
    if _needs_look(marks, False):
        return UNKNOWN, WRONG
    error = appeals.errors_of(np.array([marks]), np.array([with_model]))[0]
    outcome = SCORES.tolist().index(error)
    return outcome, outcome
