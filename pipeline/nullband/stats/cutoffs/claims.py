"""What a certificate can claim: one cutoff for each side, or for each option of a choice."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nullband.core.analysis import CUTOFF_SLACK, Analysis
from nullband.stats.answers import Judged
from nullband.stats.cells import Bools, Floats, Ints
from nullband.stats.cutoffs.appeals import leeway

ClaimKey = tuple[str, str | None]
"""A side and an option, which have one cutoff."""

MOST_ANSWERS_APART = 11
"""Up to grades from 0 to 10. With more, few answers would hold enough cases for a cutoff each."""
_TIE = 1e-8
"""Scores have nine decimals, so a lead this small is a tie between votes."""


@dataclass(frozen=True)
class Claim:
    """That the cases past some cutoff are right at least `target` of the time.

    `rows` are the cases that a cutoff could take, surest first, with their `values` of the signal
    and the chance that the model has `stated` for being right. `right` is by case, not by rank.
    With `recall`, the claim is instead that `target` of the cases of the other answer are left
    alone. `has_recall` says that the same cutoff must keep such a claim too. With `ranked`,
    the values are a judge's, and `stated` means nothing. A label is right if it is `within` so much
    of the answer.
    """

    side: str
    option: str | None
    target: float
    rows: Ints
    values: Floats
    stated: Floats
    right: Bools
    recall: bool = False
    has_recall: bool = False
    ranked: bool = False
    within: int = 0

    @property
    def key(self) -> ClaimKey:
        return self.side, self.option

    @cached_property
    def ends(self) -> Ints:
        """The ranks at which a cutoff can stand, since it cannot part values that are equal."""
        apart = np.abs(np.diff(self.values)) > 2 * CUTOFF_SLACK
        return np.flatnonzero(np.append(apart, True)[: len(self.rows)]) + 1

    @cached_property
    def claimed(self) -> int:
        """C: the most of the surest cases whose mean stated chance reaches the target.

        A judge states no chance, and claims every answer that it gives.
        """
        if self.ranked:
            return len(self.rows)
        means = self.stated.cumsum() / np.arange(1, len(self.rows) + 1)
        reaching = np.flatnonzero(means >= self.target - CUTOFF_SLACK)
        return int(reaching[-1]) + 1 if len(reaching) else 0

    def to_ends(self, ranks: Ints | Floats) -> Ints:
        """Each rank at the end of its tie, without repeats and without those past the last case."""
        places = np.searchsorted(self.ends, ranks)
        return np.unique(self.ends[places[places < len(self.ends)]])

    def cutoff(self, rank: int) -> float:
        return float(self.values[rank - 1])


def claims(judged: Judged, analysis: Analysis, rare: str | None = None) -> list[Claim]:
    """The claims that the analysis asks for, with a recall for the `rare` answer.

    All but `right` depends on the scores alone.

    >>> from nullband.stats.answers import from_truth
    >>> judged = from_truth(np.array([0.1, 0.95, 0.7]), np.array([False, True, False]))
    >>> [(claim.side, claim.rows.tolist(), claim.claimed) for claim in claims(judged, Analysis())]
    [('accept', [1, 2], 1), ('reject', [0], 1)]
    """
    if judged.kind == "truth":
        return protecting(rare, _sides(judged, analysis), analysis)
    name = judged.signal_name(analysis.signal)
    if (signal := judged.signals.get(name)) is None:
        return []
    stated = signal.values if name == "within_one" else judged.p
    decided = _untied(judged)

    def accepting(option: str | None, among: Bools) -> Claim:
        rows = _ranked(-signal.values, among)
        target = analysis.target_of("accept", option)
        values, right = signal.values[rows], signal.right
        claim = Claim("accept", option, target, rows, values, stated[rows], right)
        return replace(claim, ranked=judged.ranked, within=leeway(judged, analysis))

    if not by_answer(judged, analysis):
        return [accepting(None, decided)]
    return [accepting(own, decided & (judged.top == k)) for k, own in enumerate(judged.options)]


def by_answer(judged: Judged, analysis: Analysis) -> bool:
    """Whether each option or grade has a cutoff of its own.

    A judge sounds as sure of an answer that it often gets wrong, so one cutoff could not part them.
    """
    few = judged.ranked and 0 < len(judged.options) <= MOST_ANSWERS_APART
    return judged.top is not None and (few or bool(analysis.targets))


def protecting(rare: str | None, asked: list[Claim], analysis: Analysis) -> list[Claim]:
    """The claims, with a recall on the side against the `rare` answer if it has none yet."""
    against, found = {"true": "reject", "false": "accept", None: None}[rare], []
    for claim in asked:
        if claim.side == against and not (claim.recall or claim.has_recall):
            found += _with_recall(claim, analysis.target)
        else:
            found.append(claim)
    return found


def passing(
    judged: Judged, analysis: Analysis, side: str, cutoff: float, option: str | None = None
) -> Bools:
    """The cases that a cutoff decides."""
    if side == "reject":
        return np.asarray(judged.p <= cutoff + CUTOFF_SLACK)
    if judged.kind == "truth":
        return np.asarray(judged.p >= cutoff - CUTOFF_SLACK)
    sure = judged.signals[judged.signal_name(analysis.signal)].values >= cutoff - CUTOFF_SLACK
    sure &= _untied(judged)
    return np.asarray(sure & (option is None or judged.top == judged.options.index(option)))


def _untied(judged: Judged) -> Bools:
    """All cases but those where a judge's top answers tie, which a policy sends to a person."""
    if judged.ranked and "margin" in judged.signals:
        return judged.signals["margin"].values > _TIE
    return np.ones(len(judged.p), dtype=bool)


def _sides(judged: Judged, analysis: Analysis) -> list[Claim]:
    p, found, ranked = judged.p, [], judged.ranked
    upper, lower = _halves(judged, analysis)
    if analysis.sides != "reject":
        rows, target = _ranked(-p, upper), analysis.target_of("accept")
        found.append(Claim("accept", None, target, rows, p[rows], p[rows], judged.y, ranked=ranked))
    if analysis.sides != "accept":
        rows, target = _ranked(p, lower), analysis.target_of("reject")
        reject = Claim("reject", None, target, rows, p[rows], 1 - p[rows], ~judged.y, ranked=ranked)
        if analysis.recall and not analysis.reject_target:
            found.append(replace(reject, target=analysis.recall, recall=True))
        elif analysis.recall:
            found += _with_recall(reject, analysis.recall)
        else:
            found.append(reject)
    return found


def _halves(judged: Judged, analysis: Analysis) -> tuple[Bools, Bools]:
    """The cases that the accept side could take, and the reject side.

    Two sides must not overlap, so each keeps to its half. One side alone may cut anywhere, unless
    that would overrule a judge's verdict or decide its tie.
    """
    if judged.ranked:
        return judged.p > 0.5 + _TIE, judged.p < 0.5 - _TIE
    upper, alone = judged.p >= 0.5 - CUTOFF_SLACK, analysis.sides != "both"
    return upper | alone, ~upper | alone


def _with_recall(claim: Claim, recall: float) -> list[Claim]:
    return [replace(claim, target=recall, recall=True), replace(claim, has_recall=True)]


def _ranked(keys: Floats, among: Bools) -> Ints:
    """The marked rows by rising key, with ties in their own order.

    NumPy's stable sort is several times slower than its plain one, so ties are mended afterwards.

    >>> _ranked(np.array([0.5, 0.2, 0.5, 0.1]), np.array([True, True, True, False])).tolist()
    [1, 0, 2]
    """
    rows = np.flatnonzero(among)
    rows = rows[np.argsort(keys[rows])]
    rises = np.diff(keys[rows]) > 0
    if rises.all():
        return rows
    starts = np.append(0, rises.cumsum()) * len(keys)
    return np.asarray(np.sort(starts + rows) - starts)
