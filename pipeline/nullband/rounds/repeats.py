"""Counting a round's looks: beside each model's answers for the guard, and against its budget."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nullband.core.values import fold
from nullband.rounds.frozen import OpenRound
from nullband.rounds.measured import answers_of, has_appeals, later_labels
from nullband.stats.cells import Bools, Ints
from nullband.stats.cutoffs.appeals import AGREES, DIFFERS, labels_of, marks_of
from nullband.stats.cutoffs.giving_in import Repeats
from nullband.stats.judgements import sample_of

_ID = pl.col("case_id")


@dataclass(frozen=True)
class MarkedCases:
    """One model's cases, with their three looks as `labels` and as `marks`."""

    ids: pl.Series
    labels: Ints
    marks: Ints
    by_another: Bools

    @property
    def repeats(self) -> Repeats:
        return Repeats.of(self.marks, self.by_another)

    def without(self, ids: list[str]) -> "MarkedCases":
        kept = ~self.ids.is_in(ids).to_numpy()
        return MarkedCases(
            self.ids.filter(kept), self.labels[kept], self.marks[kept], self.by_another[kept]
        )

    def first_marked(self, mark: int) -> pl.Series:
        return self.ids.filter(self.marks[:, 0] == mark)


def marked_cases(round_: OpenRound, *, held: bool = False) -> dict[str, MarkedCases]:
    """By model with appeals. With `held`, they must reach no table or message.

    A case that another model appealed was not repeated at random, so it is no decoy of this one.
    """
    state, settings = round_.state, round_.settings
    if not (models := [name for name in state.facts.served if has_appeals(round_, name)]):
        return {}
    cases = first_looks(round_).select("case_id", "label", lost="exposed")
    cases = cases.join(later_labels(state), on="case_id", how="left", maintain_order="left")
    if not held:
        cases = cases.filter(~_ID.is_in(state.held_cases().implode()))
    others, found = seen_by_another(round_).implode(), {}
    for model in models:
        given = answers_of(state, model, settings.question, hidden=bool(settings.guide), held=True)
        if (own := cases.join(given, on="case_id", maintain_order="left")).height:
            sample, ids = sample_of(own, settings.question, appeals=True), own["case_id"]
            marks, by_another = marks_of(sample, settings.analysis), ids.is_in(others).to_numpy()
            found[model] = MarkedCases(ids, labels_of(sample), marks, by_another)
    appealed = {case for own in found.values() for case in own.first_marked(DIFFERS)}
    return {
        model: own.without(list(appealed.intersection(own.first_marked(AGREES))))
        for model, own in found.items()
    }


def seen_by_another(round_: OpenRound) -> pl.Series:
    """The cases whose first two looks bear two different names."""
    second = round_.state.looks().unique("case_id", keep="first", maintain_order=True)
    both = second.select("case_id", "labeller").join(
        first_looks(round_).select("case_id", first="labeller"), on="case_id"
    )
    by_two = [are_two_people(one, other) for _, one, other in both.iter_rows()]
    return both["case_id"].filter(np.array(by_two, dtype=bool))


def are_two_people(one: str | None, other: str | None) -> bool:
    return len({fold(one or ""), fold(other or "")} - {""}) == 2


def looks_to_spare(round_: OpenRound) -> int | None:
    """What is left of `sample` in a back-test with appeals, where it counts looks."""
    settings, state = round_.settings, round_.state
    if not (settings.later_columns and settings.sample and settings.purpose == "measure"):
        return None
    spent = state.count(pl.col("reached") & ~pl.col("gated")) + state.mark.looks
    return max(0, settings.sample - spent)


def first_label(round_: OpenRound, case: str) -> str | None:
    """One case's label in `first_looks`, without a query."""
    state = round_.state
    if state.holds_answers and round_.settings.guide:
        return next((look.label for look in state.looks_at(case)), None)
    held = state.case(case)
    return held and (held.asked_label if state.holds_answers else held.label)


def first_looks(round_: OpenRound) -> pl.DataFrame:
    """With appeals it is the label that the answer was held against, whatever became of it."""
    state = round_.state
    if not state.holds_answers:
        return state.cases("label", "labeller", "exposed", "time", "source", where=pl.col("sealed"))
    if round_.settings.guide:
        return state.first_seals().drop("seal")
    asked = state.cases(
        *("asked_label", "asked_labeller", "asked_exposed", "asked_time", "asked_source"),
        where=pl.col("answered"),
    )
    return asked.rename(lambda name: name.removeprefix("asked_"))
