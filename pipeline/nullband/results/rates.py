"""The table `rates`: the true rate overall and by group, and where the judge may not help with it.

`assess` comes here too, so this imports no polars.
"""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import scipy

from nullband.core import limits
from nullband.core.rows import Row, where
from nullband.stats.answers import UNNAMED_GROUP
from nullband.stats.cells import Ints
from nullband.stats.intervals import Estimate
from nullband.stats.rate import NONE, Population, Rate, rate_of
from nullband.stats.selection import LEVEL

NoRate = Literal["not_declared", "not_random", "vanished"]
NoHelp = Literal["no_more_answers", "answers_changed", "no_weights", "unreadable"]

FEWEST_HIDDEN = 50
MOST_ALIKE = 0.95
"""If more of a group's hidden answers than this are the same, its rate would give them away."""


@dataclass(frozen=True)
class RateCases:
    """`groups` has each grouping's values, and for each case the place of its own among them."""

    cases: Population
    options: Sequence[str]
    truth: bool
    groups: Mapping[str, tuple[Sequence[str], Ints]] = field(default_factory=dict)
    no_rate: NoRate | None = None
    no_help: NoHelp | None = None

    def rows(self) -> list[Row]:
        wanted = [1] if self.truth else range(len(self.options))
        no_help, rows = self._no_help(), []
        for scope, cases in self._scopes(len(wanted)):
            why = no_help or _kept_from(cases, is_group=scope["kind"] == "group")
            rows += [
                scope | {"option": self.options[k]} | self._figures(cases, [k], why) for k in wanted
            ]
        return rows

    def share_with(self, wanted: Collection[int]) -> Estimate:
        """The overall share of the cases that have one of these labels."""
        if self.truth and set(wanted) == {0}:
            true = self.share_with([1])
            if true.value is None or true.low is None or true.high is None:
                return true
            return Estimate(1 - true.value, 1 - true.high, 1 - true.low)
        why = self._no_help() or _kept_from(self.cases, is_group=False)
        row = self._figures(self.cases, wanted, why)
        return Estimate(row["rate"], row["rate_low"], row["rate_high"])

    def _no_help(self) -> str | None:
        return self.no_help or ("partly_answered" if is_partly_answered(self.cases) else None)

    def _scopes(self, options: int) -> Iterator[tuple[Row, Population]]:
        yield {"kind": "all", "name": None, "value": None}, self.cases
        for name, (values, codes) in self.groups.items():
            if self.no_rate or options * len(values) > limits.RATES_BY_GROUP:
                continue
            members = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
            for value, rows in zip(values, members, strict=True):
                scope = {"kind": "group", "name": name, "value": value or UNNAMED_GROUP}
                yield scope, self.cases.only(rows)

    def _figures(self, cases: Population, wanted: Collection[int], why: str | None) -> Row:
        known = cases.labels != NONE
        alone = found = Rate(Estimate(), None)
        if not self.no_rate:
            alone = found = rate_of(cases.without_judge, wanted)
            if why is None:
                found = rate_of(cases, wanted, _noise(cases, wanted))
            elif why == "no_more_answers":
                found = Rate(alone.estimate, _raw_rate(cases, wanted))
            if found.estimate.value is None:
                why = "no_labels"
        return {
            "cases": len(known),
            "labelled": int((cases.sampled & known).sum()),
            "lost": int((cases.sampled & ~known).sum()),
            **found.estimate.named("rate"),
            "raw_rate": found.raw,
            **alone.estimate.named("labels_rate"),
            "held_back_by": self.no_rate or why,
        }


def is_partly_answered(cases: Population) -> bool:
    """If the labelled cases have an answer more often, somebody chose which others to ask about."""
    ungated = cases.gates == NONE
    unanswered, sampled = ~cases.scored[ungated], cases.sampled[ungated]
    if not unanswered.any():
        return False
    chance = scipy.special.bdtr(unanswered[sampled].sum(), sampled.sum(), unanswered.mean())
    return bool(chance < LEVEL)


def _raw_rate(cases: Population, wanted: Collection[int]) -> float | None:
    """For cases that have no hidden answers. A guided round's picks are left out."""
    shown = cases.scored & cases.sampled
    if not shown.any():
        return None
    weights = None if cases.weights is None else cases.weights[shown]
    return float(np.average(np.isin(cases.answers[shown], list(wanted)), weights=weights))


def _kept_from(cases: Population, *, is_group: bool) -> str | None:
    """A figure on a few hidden answers, or on a group whose answers are all alike, tells them."""
    if cases.hidden is None:
        return None
    answers = cases.answers[cases.hidden]
    if len(answers) < FEWEST_HIDDEN:
        return "hidden"
    return "hidden" if is_group and np.bincount(answers).max() > MOST_ALIKE * len(answers) else None


def _noise(cases: Population, wanted: Collection[int]) -> np.random.Generator | None:
    """Seeded by the scores. The same ones give the same noise, so more runs do not average it out.

    One score more gives other noise, which drowns that score in the difference between two runs.
    """
    if cases.hidden is None:
        return None
    scores = np.sort((2 * cases.answers + cases.sureness)[cases.scored])
    return np.random.default_rng([*hashlib.sha256(scores.tobytes()).digest(), *sorted(wanted)])


def verdict_columns(rates: Sequence[Row]) -> Row:
    """A measurement's overall rate. A question with options has one for each, in `rates` alone."""
    overall = where(rates, kind="all")
    own = overall[0] if len(overall) == 1 else {}
    return {name: own.get(name) for name in ("rate", "rate_low", "rate_high")}
