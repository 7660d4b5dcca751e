"""The one count of votes, behind every certificate.

Every drawn case that a policy would decide alone has a vote, and a vote that is not known to be
right is wrong. Copies of a text count once if they are right, and each time if they are wrong.
With appeals, a vote's error is its score, and their sum, rounded up, is the number of wrong votes.

Counted so, a bound is no higher than the one for all cases, nor than the one for distinct texts,
and holds for both.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nullband.stats.cells import Bools, Floats, Ints
from nullband.stats.cutoffs import appeals
from nullband.stats.cutoffs.bounds import Votes, accuracy_bound, reaches, upper_bound
from nullband.stats.levels import Look
from nullband.stats.sample import Sample


@dataclass(frozen=True)
class Tally:
    """`n` votes, of which `lost` are wrong only because their label is not known.

    With clusters there are two `readings`, by case and by cluster, and both must pass.
    `right_copies` had no vote, and `wrong_copies` had one though their text had voted before.
    `own` holds the votes that are neither lost nor copies, if there are others.
    """

    n: int
    n_right: int
    lost: int
    readings: tuple[Votes, ...]
    right_copies: int = 0
    wrong_copies: int = 0
    own: Votes | None = None

    @classmethod
    def of_counts(cls, n: int, wrong: int, lost: int = 0) -> "Tally":
        own = Votes.of_counts(n - lost, wrong - lost) if lost else None
        return cls(n, n - wrong, lost, (Votes.of_counts(n, wrong),), own=own)

    def knowing_copies(
        self, families: Ints | None, cases: Ints, right: Bools, lost: Bools
    ) -> "Tally":
        """For plain counts of the first `n` of these cases. The two masks are by case."""
        known = cases[: self.n][~lost[cases[: self.n]]]
        first, wrong = is_first(families, known), ~right[known]
        own = Votes.of_counts(int(first.sum()), int((first & wrong).sum()))
        return replace(self, own=own, wrong_copies=int((~first & wrong).sum()))

    @property
    def size(self) -> float:
        """How many independent votes of full weight they are worth."""
        return min(votes.size for votes in self.readings)

    @property
    def accuracy(self) -> float | None:
        return self.readings[0].accuracy

    def reaches(self, target: float, look: Look) -> bool:
        return all(
            reaches(votes, target, look.level, one_look=look.one_look, planned=look.planned)
            for votes in self.readings
        )

    def lower_bound(self, target: float, look: Look) -> float | None:
        if not self.n:
            return None
        return min(
            accuracy_bound(v, target, look.level, one_look=look.one_look, planned=look.planned)
            or 0.0
            for v in self.readings
        )

    def upper_bound(self, level: float = 0.05) -> float | None:
        """The most that more labels could show. So it leaves out lost votes and copies."""
        return upper_bound(self.own or self.readings[0], level) if self.n else None


class Count:
    """The votes of the sample's `rows`, in that order. `right` is by case.

    With appeals, a later look agrees if it is `within` so much of the answer. A caller may give
    each case's `errors` instead.

    >>> from nullband.stats.answers import from_truth
    >>> y = np.array([True, True, False, False, True])
    >>> lost, families = np.arange(5) == 4, np.array([0, 0, 1, 1, 2])
    >>> tally = Count(Sample(from_truth(np.ones(5), y), lost, families), np.arange(5), y).whole()
    >>> tally.n, tally.n_right, tally.lost
    (4, 1, 1)
    """

    def __init__(
        self,
        sample: Sample,
        rows: Ints,
        right: Bools,
        within: int = 0,
        *,
        errors: Floats | None = None,
    ) -> None:
        self._sample, self._rows = sample, rows
        self._lost = ~sample.known[rows]
        self._wrong = ~right[rows] | self._lost
        if errors is None and sample.later is not None:
            marks = appeals.marks_within(sample, within)
            gives_the_answer = right == (marks[:, 0] == appeals.AGREES)
            errors = appeals.errors_of(marks, gives_the_answer)
        self._scores = None if errors is None else errors[rows]
        if self._scores is not None:
            self._wrong = self._scores > 0
        first = is_first(sample.families, rows)
        self._voting, self._own = first | self._wrong, first & ~self._lost

    def whole(self) -> Tally:
        return self.first(len(self._rows))

    def first(self, cases: int) -> Tally:
        """The votes of the first so many rows, and of every lost case that has no score."""
        unscored = self._sample.unscored
        voted, wrong, lost, own = (int(sums[cases - 1]) if cases else 0 for sums in self._sums)
        if self._scores is not None:
            wrong = min(voted, math.ceil(self._scores[:cases].sum()))
        n, n_right = voted + unscored, voted - wrong
        if self._sample.scored.plain and self._scores is not None:
            voting = self._scores[:cases][self._voting[:cases]]
            readings = [Votes.of_scores(np.r_[voting, np.ones(unscored)])]
        elif self._sample.scored.plain:
            readings = [Votes.of_counts(n, wrong + unscored)]
        else:
            readings = [v.with_errors(unscored) for v in self._readings(self._voting[:cases])]
        tally = Tally(
            n,
            n_right,
            lost + unscored,
            tuple(readings),
            right_copies=cases - voted,
            wrong_copies=voted - lost - own,
        )
        if own == n:
            return tally
        if not own or (self._sample.scored.plain and self._scores is None):
            return replace(tally, own=Votes.of_counts(own, max(0, own - n_right)))
        return replace(tally, own=self._readings(self._own[:cases])[0])

    def _readings(self, counted: Bools) -> list[Votes]:
        """By case, and by cluster if there are any. `counted` marks some of the first rows."""
        places = np.flatnonzero(counted)
        rows = self._rows[places]
        right = ~self._wrong[places] if self._scores is None else 1 - self._scores[places]
        weights, clusters = self._scaled_weights[rows], self._sample.scored.clusters
        found = [Votes.of(right, weights, None)]
        if clusters is not None:
            by_case = found[0].shrunk_by(design_effect(right, weights, clusters[rows]))
            found = [by_case, Votes.of(right, weights, clusters[rows])]
        return [replace(votes, appealed=self._scores is not None) for votes in found]

    @cached_property
    def _sums(self) -> list[Ints]:
        marks = (self._voting, self._wrong, self._lost, self._own)
        return [marked.cumsum(dtype=np.int32) for marked in marks]

    @cached_property
    def _scaled_weights(self) -> Floats:
        """By the heaviest case there is: a rung that holds no heavy one is worth little."""
        scored = self._sample.scored
        weights = np.ones(len(scored.p)) if scored.weights is None else scored.weights
        return np.asarray(weights / weights.max(initial=scored.heaviest or 0))


def accuracy_tally(sample: Sample, taken: Bools, right: Bools, within: int = 0) -> Tally:
    """For a cutoff that decides the `taken` cases."""
    return Count(sample, np.flatnonzero(taken), right, within).whole()


def recall_tally(sample: Sample, taken: Bools, protected: Bools) -> Tally:
    """The cases of the `protected` answer vote, and are right if the cutoff leaves them alone.

    A lost case counts as one of them where the cutoff takes it, and has no vote elsewhere.
    """
    if sample.later is not None:
        return errors_tally(sample, recall_errors_in(sample, taken, protected))
    voting = np.where(sample.known, protected, taken)
    return Count(sample, np.flatnonzero(voting), ~taken).whole()


def recall_errors_in(sample: Sample, taken: Bools, protected: Bools) -> Floats:
    """Each case's error in that recall, and NaN where it has no vote."""
    if sample.later is None:
        return np.where(np.where(sample.known, protected, taken), taken * 1.0, np.nan)
    marks = appeals.marks_within(sample)
    return appeals.recall_errors(marks, protected == (marks[:, 0] == appeals.AGREES), taken)


def errors_tally(sample: Sample, errors: Floats) -> Tally:
    """The votes of the cases whose score under appeals is not NaN."""
    return Count(sample, np.flatnonzero(~np.isnan(errors)), errors == 0, errors=errors).whole()


def is_first(groups: Ints | None, rows: Ints) -> Bools:
    """For each of the rows, whether no earlier one is in its group."""
    if groups is None:
        return np.ones(len(rows), dtype=bool)
    first = np.zeros(len(rows), dtype=bool)
    first[np.unique(groups[rows], return_index=True)[1]] = True
    return first


def design_effect(right: Bools | Floats, weights: Floats, clusters: Ints) -> float:
    """How many times the variance of the accuracy exceeds that of independent cases; at least 1.

    It is Σ over clusters of (Σ w·(x - mean))², over Σ (w·(x - mean))². A bound by case divides its
    counts by this (Korn and Graubard, 1998), which matters when large clusters fail together.

    >>> design_effect(np.array([True, True, False, False]), np.ones(4), np.array([0, 0, 1, 1]))
    2.0
    """
    if not len(right) or (right == right[0]).all():
        return 1.0
    pulls = weights * (right - np.average(right, weights=weights))
    by_cluster = np.bincount(np.unique(clusters, return_inverse=True)[1], pulls)
    return max(1.0, float(np.square(by_cluster).sum() / np.square(pulls).sum()))
