"""A world is a mix of features. It gives a study's corpus, and fresh traffic like it."""

from dataclasses import dataclass, replace
from functools import cached_property
from string import ascii_lowercase
from typing import Any

import numpy as np
from numpy.random import Generator

from benchmarks.untidy import features as f
from benchmarks.untidy import judges, labellers
from benchmarks.untidy.features import Cases, Feature, Says

KINDS: dict[str, tuple[Feature, ...]] = {
    "tidy": (),
    "heavy customers": (f.HEAVY_CUSTOMERS,),
    "conversations": (f.conversations(5),),
    "copies": (f.COPIES,),
    "families": (f.FAMILIES,),
    "skips": (f.SKIPS,),
    "blanks": (f.BLANKS,),
    "sampled at random": (f.SAMPLED_AT_RANDOM,),
    "good gate": (f.gate(0.005),),
    "bad gate": (f.gate(f.JUST_UNDER),),
    "rare true": (f.rare(1),),
    "rare false": (f.rare(0),),
    "rare behind a gate": (f.RARE_BEHIND_A_GATE,),
    "ties": (f.TIES,),
    "weights": (f.WEIGHTS,),
    "options": (f.OPTIONS,),
    "failing for good": (f.FAILING_FOR_GOOD,),
    "failing for now": (f.FAILING_FOR_NOW,),
    "recall, gate, skips": (f.rare(1), f.RECALL, f.gate(0.02), f.SKIPS),
    "customers, copies, blanks": (f.HEAVY_CUSTOMERS, f.COPIES, f.BLANKS),
    "everything": (
        *(f.gate(0.3), f.HEAVY_CUSTOMERS, f.COPIES, f.WEIGHTS, f.TIES),
        *(f.FAILING_FOR_GOOD, f.SKIPS, f.BLANKS),
    ),
    "judge: verdict": (judges.VERDICT,),
    "judge: words": (judges.WORDS,),
    "judge: votes": (judges.VOTES,),
    "judge: grade for yes or no": (judges.GRADE_FOR_YES_OR_NO,),
    "judge: three options": (judges.VERDICT_OF_THREE,),
    "judge: votes on three options": (judges.VOTES_OF_THREE,),
    "judge: five grades": (judges.FIVE_GRADES,),
    "judge: useless": (judges.USELESS,),
    "judge: high is its worst": (judges.HIGH_IS_WORST,),
    "judge: rare false": (f.rare(0), judges.WORDS),
    "judge: copies, skips, failing": (f.COPIES, f.FAILING_FOR_GOOD, f.SKIPS, judges.VOTES),
    "appeals: 2% slips": (labellers.slips(0.02),),
    "appeals: 5% slips": (labellers.slips(0.05),),
    "appeals: all ambiguous": (labellers.AMBIGUOUS,),
    "appeals: shared errors": (labellers.SHARED_ERRORS,),
    **{
        f"appeals: {verb} on {share:.0%}": (labellers.gives_in(share, flips=verb == "flips"),)
        for verb in ("copies", "flips")
        for share in (0.3, 0.6, 1)
    },
    "appeals: 2% slips, copies on 60%": (labellers.slips(0.02), labellers.gives_in(0.6)),
    "appeals: 5% slips, copies on 30%": (labellers.slips(0.05), labellers.gives_in(0.3)),
    "appeals: 5% slips, copies on 60%": (labellers.slips(0.05), labellers.gives_in(0.6)),
    "appeals: 5% slips, flips on 40%": (labellers.slips(0.05), labellers.gives_in(0.4, flips=True)),
    "appeals: ambiguous, third copies": (labellers.AMBIGUOUS, labellers.gives_in(1, looks=(2,))),
}
LIMITS: dict[str, tuple[Feature, ...]] = {
    "long conversations": (f.conversations(50),),
    "copies, unique": (f.COPIES, f.DUPLICATES_DROPPED),
    "appeals: ambiguous, copies on 30%": (labellers.AMBIGUOUS, labellers.gives_in(0.3)),
}
"""Worlds that the promise does not cover. They are measured only when they are named."""

LOOKS = ("label", "second", "third")
_TRAFFIC = 300_000
_REWORDINGS = (
    "Order {n} from ana{n}@example.com: {words}.",
    "ORDER {n} FROM bo@example.org: {words}.",
    "order  {n} from   cy.{n}@example.net: {words}.",
)


@dataclass(frozen=True, eq=False)
class World:
    """In a flat world, every cutoff is just under the target, so any certificate is luck.

    In a `sloped` one the surest cases are far above it, and the accuracy falls through it.
    """

    features: tuple[Feature, ...]
    sloped: bool = False

    def plus(self, feature: Feature) -> "World":
        return replace(self, features=(*self.features, feature))

    def declared(self, section: str) -> dict[str, Any]:
        return {k: v for own in self.features for k, v in getattr(own, section).items()}

    @property
    def gates(self) -> list[dict[str, Any]]:
        return [gate for own in self.features for gate in own.gates]

    @property
    def options(self) -> tuple[str, ...]:
        return max([f.TRUTH, *(own.options for own in self.features)], key=len)

    @property
    def sampled_at_random(self) -> bool:
        return any(own.sampled_at_random for own in self.features)

    @property
    def appeals(self) -> bool:
        return any(own.appeals for own in self.features)

    @property
    def says(self) -> Says | None:
        return next((own.says for own in self.features if own.says), None)

    @cached_property
    def traffic(self) -> Cases:
        """What the policy meets. No call times out, and no case needs a label."""
        return self._with_errors(self._many)

    def corpus(self, size: int, rng: Generator) -> Cases:
        cases = self._with_errors(self._shaped(size, rng))
        for own in self.features:
            if own.study:
                own.study(cases, rng)
        return cases

    def rows(self, cases: Cases, rng: Generator, prefix: str = "c") -> list[dict[str, Any]]:
        """As a user's table has them, in a random order. A failed call leaves a word."""
        count, failed = len(self.options), cases.unanswerable | cases.timed_out
        labels = (cases.answer + cases.wrong * rng.integers(1, count, size=cases.size)) % count
        own = self._stated(cases)
        cheap = self.probabilities(cases.answer, cheap_sureness(cases, count))
        rows = []
        for i in rng.permutation(cases.size).tolist():
            row = {"id": f"{prefix}{i}", "text": text_of(cases, i)}
            row["label"] = "" if cases.blank[i] or cases.skipped[i] else self.options[labels[i]]
            if self.appeals:  # Those worlds ask yes or no.
                row |= {
                    name: f.TRUTH[labels[i] ^ cases.turned[i, k]] for k, name in enumerate(LOOKS)
                }
            row |= {name: "" if failed[i] else values[i] for name, values in own.items()}
            row |= {f"cheap_{name}": values[i] for name, values in cheap.items()}
            row |= {"customer": f"k{cases.customer[i]}", "weight": cases.weight[i]}
            row["family"], row["skipped"] = cases.text[i], cases.skipped[i]
            row["failure"] = "timeout" if cases.timed_out[i] else "refusal" if failed[i] else ""
            rows.append(row)
        return rows

    def probabilities(self, answer: np.ndarray, sure: np.ndarray) -> dict[str, list[float]]:
        """By the name of their column."""
        if self.options == f.TRUTH:
            return {"probability": np.where(answer, sure, 1 - sure).round(4).tolist()}
        rest = (1 - sure) / (len(self.options) - 1)
        return {
            f"p_{option}": np.where(answer == k, sure, rest).round(5).tolist()
            for k, option in enumerate(self.options)
        }

    def _stated(self, cases: Cases) -> dict[str, list[Any]]:
        """The model's columns."""
        if not (says := self.says):
            return self.probabilities(cases.answer, sureness(cases))
        said = [says(self.options, *own) for own in zip(cases.answer, cases.step, strict=True)]
        return {name: [cells[name] for cells in said] for name in said[0]}

    def _shaped(self, size: int, rng: Generator) -> Cases:
        cases = Cases(size, len(self.options), rng)
        for own in self.features:
            if own.traffic:
                own.traffic(cases, rng)
        return cases

    @cached_property
    def _many(self) -> Cases:
        return self._shaped(_TRAFFIC, np.random.default_rng(1))

    @cached_property
    def _mean_hardness(self) -> np.ndarray:
        """For each answer. Dividing by it puts any mix of features just under the target."""
        cases = self._many
        weights = cases.weight * np.isnan(cases.own_error)
        totals = np.bincount(cases.answer, weights * cases.hardness)
        return totals / np.bincount(cases.answer, weights)

    def _with_errors(self, cases: Cases) -> Cases:
        error = cases.mean_error * cases.hardness / self._mean_hardness[cases.answer]
        if self.sloped:
            error *= 5 * (1 - cases.place) ** 3
        cases.error = np.where(np.isnan(cases.own_error), error.clip(max=1), cases.own_error)
        return cases


def sureness(cases: Cases) -> np.ndarray:
    """The probability that the model gives its own answer."""
    return (0.999 - 0.4 * (1 - cases.place) ** 2).round(4)


def cheap_sureness(cases: Cases, options: int) -> np.ndarray:
    """A cascade's first model is sure of the easy cases, and has no view on the rest."""
    return np.where(cases.easy, 0.99, round(1 / options, 4))


def text_of(cases: Cases, i: int) -> str:
    words = "".join(ascii_lowercase[cases.text[i] // 26**k % 26] for k in range(9))
    words += f" {f.GATED_WORD}" if cases.gated[i] else " please"
    if cases.reworded[i]:
        return _REWORDINGS[i % len(_REWORDINGS)].format(n=100 + i, words=words)
    return f"A note about {words}."
