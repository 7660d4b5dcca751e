"""Where a model errs: the test of a group, and the search for slices that nobody declared.

The search proposes slices on one half of the cases and tests them on the other, and then the other
way round. So however many it looks at, only the few that it tests share the level.

One case of each text and cluster is kept, and a fixed hash puts it in a half. Slices are ranked by
Kulldorff's likelihood ratio. Each half proposes three, which the other tests by Fisher's exact test
at 0.015, 0.006 and 0.004. In a guided round, the test is stratified by the answer and by quartile
of sureness. A slice needs 20 cases and 1.25 times the error rate, also outside any stronger slice.

A declared group is tested overall and past the cutoffs, at 0.05 over the number of tests.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from nullband.core.slices import Slice, number_in
from nullband.stats.cells import Bools, Floats, Ints

LEVEL = 0.05
RANK_LEVELS = (0.015, 0.006, 0.004)
"""For the three slices that a half proposes, the best first. Both halves together spend `LEVEL`."""

FEWEST_CASES = 20
"""A slice has at least so many unrelated cases, and half as many in the half that proposes it."""

_WORTH_NAMING = 1.25  # The least ratio of the error rates inside and outside.
_LARGEST_SHARE = 0.6
_CHARACTERS_SPLIT = 1_500_000
_QUANTILES = (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95)
_FEW_VALUES = 12
_MOST_REFUSALS = 20
_WORD = re.compile(r"\b[^\W\d_]{2,24}\b")


@dataclass(frozen=True)
class Counts:
    """Of `n` cases with so many `errors`, some are `inside` a slice."""

    n: int
    errors: int
    inside: int
    errors_inside: int

    @classmethod
    def of(cls, wrong: Bools, inside: Bools) -> "Counts":
        return cls(len(wrong), int(wrong.sum()), int(inside.sum()), int(wrong[inside].sum()))

    @property
    def is_worth_naming(self) -> bool:
        """Among very many cases, a trifling difference would pass any test."""
        outside = self.errors - self.errors_inside
        return self.errors_inside * (self.n - self.inside) > _WORTH_NAMING * outside * self.inside

    def chances(self) -> Floats:
        """Of 0, 1, 2, ... errors inside, if errors fell at random: the hypergeometric law."""
        k = np.arange(min(self.errors, self.inside) + 1)
        logs = _log_choose(self.errors, k) + _log_choose(self.n - self.errors, self.inside - k)
        return np.asarray(np.exp(logs - _log_choose(self.n, self.inside)))


def _log_choose(n: int, k: Ints | int) -> Floats:
    gamma = scipy.special.gammaln
    return np.asarray(gamma(n + 1) - gamma(k + 1) - gamma(n - k + 1))


def p_value(*strata: Counts) -> float:
    """The chance of so many errors inside, or more: Fisher's exact test, summed over strata.

    >>> round(p_value(Counts(n=8, errors=4, inside=4, errors_inside=4)), 4)  # 1 in 70
    0.0143
    """
    law = np.ones(1)
    for counts in strata:
        law = np.convolve(law, counts.chances())
    return min(1.0, float(law[sum(counts.errors_inside for counts in strata) :].sum()))


@dataclass(frozen=True)
class Searched:
    """Labelled cases, with their `texts` if they have any, and their cells by column.

    `keys` are fixed, evenly spread numbers in [0, 1) that know nothing of the outcomes. Cases with
    one number in `related` are copies or share a cluster. A case is compared only with those of
    its number in `strata`.
    """

    wrong: Bools
    keys: Floats
    texts: Sequence[str]
    columns: Mapping[str, Sequence[str]]
    related: Ints | None = None
    strata: Ints | None = None

    @cached_property
    def unrelated(self) -> Ints:
        """Of related cases only the one with the least key is used, so no half sees the other's."""
        order = np.argsort(self.keys, kind="stable")
        if self.related is None:
            return order
        return order[np.unique(self.related[order], return_index=True)[1]]

    @property
    def halves(self) -> tuple[Ints, Ints]:
        rows = self.unrelated
        odd = (self.keys[rows] * 2**32).astype(np.int64) % 2 == 1
        return rows[odd], rows[~odd]

    def inside(self, rule: Slice) -> Bools:
        blank = [""] * len(self.wrong)
        cells = self.columns[rule.column] if rule.column else blank
        return np.fromiter(map(rule.holds, self.texts or blank, cells), bool, len(blank))

    def by_stratum(self, rows: Ints) -> list[Ints]:
        if self.strata is None:
            return [rows]
        return [rows[self.strata[rows] == own] for own in np.unique(self.strata[rows])]

    def tested(self, inside: Bools, rows: Ints) -> float:
        return p_value(*(Counts.of(self.wrong[own], inside[own]) for own in self.by_stratum(rows)))


@dataclass(frozen=True)
class WeakSlice:
    """`p_value` is that of the half which did not propose it."""

    rule: Slice
    inside: Bools
    p_value: float


MayName = Callable[[Slice, Ints], bool]
"""Whether a slice may be reported, given the unrelated cases in it."""


def weak_slices(cases: Searched, may_name: MayName) -> list[WeakSlice]:
    """Those that the other half confirms, the strongest first.

    If errors have nothing to do with texts and columns, any is found with a chance under `LEVEL`.
    """
    one, other = cases.halves
    found = []
    for proposing, confirming in ((one, other), (other, one)):
        # With the levels first, no slice is proposed that would not be tested.
        proposals = zip(RANK_LEVELS, _proposals(cases, proposing, may_name), strict=False)
        for level, (rule, inside) in proposals:
            if (chance := cases.tested(inside, confirming)) <= level:
                found.append(WeakSlice(rule, inside, chance))
    found.sort(key=lambda own: cases.tested(own.inside, cases.unrelated))
    kept: list[WeakSlice] = []
    rest = cases.unrelated
    for own in found:  # One that is weak only where it overlaps a stronger one is no news.
        counts = Counts.of(cases.wrong[rest], own.inside[rest])
        if any(_is_same_end(own.rule, stronger.rule) for stronger in kept):
            continue
        if counts.is_worth_naming and cases.tested(own.inside, rest) <= RANK_LEVELS[0]:
            kept.append(own)
            rest = rest[~own.inside[rest]]
    return kept


def _is_same_end(one: Slice, other: Slice) -> bool:
    """Whether they are two ranges of one number, of which one holds the other."""
    lower, upper = (one.at_least, other.at_least), (one.below, other.below)
    return one.column == other.column and (None not in lower or None not in upper)


def _proposals(cases: Searched, half: Ints, may_name: MayName) -> Iterator[tuple[Slice, Bools]]:
    """The best slice of this half, then the best among the cases that it leaves, and so on.

    A slice pays log(K) if there are K of its kind, so a lucky word does not hide a weak column.
    """
    if len(half) < FEWEST_CASES or not cases.wrong[half].any():
        return
    candidates = [*_words(cases, half), *_lengths(cases, half), *_values(cases, half)]
    kinds = Counter(rule.kind for rule, _ in candidates)
    price = np.log([kinds[rule.kind] for rule, _ in candidates])
    left = half
    for _ in range(_MOST_REFUSALS if candidates else 0):
        scores = _scores(cases, left, [rows for _, rows in candidates]) - price
        if scores.max() == -math.inf:
            return
        best = int(scores.argmax())
        rule, price[best] = candidates[best][0], math.inf
        inside = cases.inside(rule)
        members = cases.unrelated[inside[cases.unrelated]]
        if len(members) >= FEWEST_CASES and may_name(rule, members):
            yield rule, inside
            left = left[~inside[left]]


def _scores(cases: Searched, left: Ints, members: Sequence[Ints]) -> Floats:
    """Kulldorff's (1997) log-likelihood ratio, for O errors where E of all T are expected.

    O·log(O / E) + (T - O)·log((T - O) / (T - E)), among the cases that are `left`.
    """
    counted, expected = np.zeros((2, len(cases.wrong)))
    for rows in cases.by_stratum(left):
        counted[rows], expected[rows] = 1, cases.wrong[rows].mean()
    wrong, flat = counted * cases.wrong, np.concatenate(members)
    owner = np.repeat(np.arange(len(members)), list(map(len, members)))
    size, seen, due = (np.bincount(owner, own[flat]) for own in (counted, wrong, expected))
    total, entropy = wrong.sum(), scipy.special.rel_entr
    scores = entropy(seen, due) + entropy(total - seen, np.maximum(total - due, 1e-9))
    fits = (2 * size >= FEWEST_CASES) & (size <= _LARGEST_SHARE * len(left)) & (seen > due)
    return np.where(fits, scores, -math.inf)


_Candidates = Iterator[tuple[Slice, Ints]]


def _common(holders: Mapping[str, list[int]]) -> Iterator[tuple[str, Ints]]:
    for name in sorted(name for name, rows in holders.items() if 2 * len(rows) >= FEWEST_CASES):
        yield name, np.array(holders[name])


def _words(cases: Searched, half: Ints) -> _Candidates:
    """Of long texts, only the beginnings propose words."""
    holders, most = defaultdict(list), _CHARACTERS_SPLIT // len(half)
    for row in half.tolist() if cases.texts else ():
        for word in set(_WORD.findall(cases.texts[row][:most].lower())):
            holders[word].append(row)
    return ((Slice(word=word), rows) for word, rows in _common(holders))


def _lengths(cases: Searched, half: Ints) -> _Candidates:
    if cases.texts:
        lengths = np.array([len(cases.texts[row].strip()) for row in half], dtype=float)
        yield from _ranges(None, lengths, half, digits=2)


def _values(cases: Searched, half: Ints) -> _Candidates:
    """A column of many numbers is cut into ranges, and any other is taken value by value."""
    for column, cells in cases.columns.items():
        holders = defaultdict(list)
        for row in half.tolist():
            holders[cells[row].strip()].append(row)
        filled = holders.keys() - {""}
        if len(filled) > _FEW_VALUES and not any(math.isnan(number_in(own)) for own in filled):
            numbers = np.array([number_in(cells[row]) for row in half])
            yield from _ranges(column, numbers, half, digits=3)
        else:
            yield from ((Slice(column=column, equals=own), rows) for own, rows in _common(holders))


def _ranges(column: str | None, numbers: Floats, half: Ints, digits: int) -> _Candidates:
    """The limits are rounded, so that they read well and are no case's own value."""
    limits = {float(f"{limit:.{digits}g}") for limit in np.nanquantile(numbers, _QUANTILES)}
    for limit in sorted(filter(math.isfinite, limits)):
        if len(rows := half[numbers >= limit]):
            yield Slice(column=column, at_least=limit), rows
        if len(rows := half[numbers < limit]):
            yield Slice(column=column, below=limit), rows
