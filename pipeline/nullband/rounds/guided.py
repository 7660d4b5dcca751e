"""A guided round: its guide scores a pool first, and the scores pick which cases are labelled.

This is the exception to rule 1. A score stays in the ledger, hidden, and becomes an answer like any
other only once its case is sealed. Nothing here gives out the score of a case.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from nullband.core.errors import NullbandError, require
from nullband.core.hashing import fraction
from nullband.core.id_index import IdIndex
from nullband.rounds.audits import audits_of
from nullband.rounds.frozen import OpenRound
from nullband.rounds.measured import (
    answers_of,
    as_one_family,
    later_labels,
    scoring_version,
    undrawn_lost,
    without_training,
)
from nullband.rounds.payloads import unchanged
from nullband.rounds.repeats import are_two_people, seen_by_another
from nullband.rounds.waiting import untried_cases
from nullband.stats.calibration.verdict import MOST_LOST, too_many_lost
from nullband.stats.cells import Bools
from nullband.stats.cutoffs.appeals import decoys
from nullband.stats.cutoffs.gates import Audit
from nullband.stats.cutoffs.guided import LOST, GuidedWalk
from nullband.stats.cutoffs.ladder import UNKNOWN
from nullband.stats.judgements import LATER_LOOKS, LOST_LOOK, sample_of
from nullband.stats.sample import Sample

NOT_IN_THE_FILE = "the file has no answer"


class Pool:
    """The cases that the guide has scored, in a random order, with the labels that they have."""

    def __init__(self, round_: OpenRound) -> None:
        self._round, self._guide = round_, round_.settings.guide or ""
        state, question = round_.state, round_.settings.question
        scores = answers_of(state, self._guide, question, hidden=True)
        scores = scores.filter(served_model=scoring_version(round_))
        cases = state.cases("family", "weight", "cluster", where=~pl.col("gated"))
        cases = without_training(cases, state, self._guide)
        cases = as_one_family(cases, state.facts.pilot_mates.get(self._guide, []))
        self._cases = cases.join(scores, on="case_id", maintain_order="left")
        self._unscored, self.ids = _pool_size(round_) - self._cases.height, self._cases["case_id"]

    def walk(self, level: float, *, revealed_only: bool = False) -> GuidedWalk:
        """The walk at a try's level, as far as the labels take it.

        A certificate counts only revealed ones.
        """
        settings, state = self._round.settings, self._round.state
        walk = GuidedWalk(
            *(self._sample, settings.analysis, settings.sample or 0, level),
            kept=self._kept,
            audits=self._audits,
            decoys=self._decoys,
        )
        if state.holds_answers:
            return self._with_appeals(walk, released_only=revealed_only)
        held = state.cases(
            *("asked_label", "asked_exposed", "label", "exposed", "skipped"),
            where=pl.col("reached"),
        )
        held = self._cases.select("case_id").with_row_index().join(held, on="case_id")
        self._teach(walk, held.drop("case_id").iter_rows(), revealed_only=revealed_only)
        return walk

    def continued(self, walk: GuidedWalk, touched: Iterable[str]) -> GuidedWalk:
        """The walk after those cases were sealed or skipped. A changed label starts it afresh."""
        state, rows = self._round.state, []
        if state.holds_answers:
            return self._continued_with_appeals(walk, touched)
        for case in touched:
            place = self._places.row(case)
            if place is None or not (own := state.case(case)):
                continue
            if walk.labels[place] != UNKNOWN:
                return self.walk(walk.level)
            rows.append(
                (place, own.asked_label, own.asked_exposed, own.label, own.exposed, own.skipped)
            )
        self._teach(walk, rows, revealed_only=False)
        return walk

    def _continued_with_appeals(self, walk: GuidedWalk, touched: Iterable[str]) -> GuidedWalk:
        """A new case and a repeat take the same steps, so that their time tells neither."""
        state, labels = self._round.state, self._round.settings.question.labels
        for case in touched:
            if (place := self._places.row(case)) is None:
                continue
            looks = state.looks_at(case)
            codes = [
                LOST if look.label is None or look.exposed else labels.index(look.label)
                for look in looks
            ]
            if not looks and (own := state.case(case)) and own.skipped:
                codes = [LOST]
            first, second, third = [*codes, UNKNOWN, UNKNOWN, UNKNOWN][:3]
            if walk.labels[place] not in (UNKNOWN, first):
                return self.walk(walk.level)
            if second != UNKNOWN:
                walk.by_another[place] = are_two_people(looks[0].labeller, looks[1].labeller)
            walk.learn(np.array([place]), np.array([first]))
            walk.learn_later(np.array([place]), np.array([[second, third]]))
        return walk

    def _with_appeals(self, walk: GuidedWalk, *, released_only: bool) -> GuidedWalk:
        """A label stands as first sealed, since a repeat hints at what the model said."""
        state, places = self._round.state, self._cases.select("case_id").with_row_index()
        if released_only:
            places = places.filter(~pl.col("case_id").is_in(state.held_cases().implode()))
        seals = places.join(state.first_seals(), on="case_id", how="left", maintain_order="left")
        known = seals.join(state.cases("skipped", where=pl.col("reached")), on="case_id")
        # A skip that follows a label is no way out of its appeal.
        rows = known.select(
            *("index", "label", "exposed"),
            *(pl.col(name).alias(f"{name}_now") for name in ("label", "exposed")),
            pl.col("skipped") & pl.col("label").is_null(),
        )
        self._teach(walk, rows.iter_rows(), revealed_only=False)
        later = places.join(later_labels(state), on="case_id")
        codes = {label: code for code, label in enumerate(self._round.settings.question.labels)}
        codes |= {LOST_LOOK: LOST}
        looks = [[codes.get(own, UNKNOWN) for own in row] for row in later[LATER_LOOKS].rows()]
        walk.by_another[:] = self.ids.is_in(seen_by_another(self._round).implode()).to_numpy()
        walk.learn_later(later["index"].to_numpy(), np.array(looks, dtype=int).reshape(-1, 2))
        return walk

    def _teach(
        self, walk: GuidedWalk, rows: Iterable[tuple[Any, ...]], *, revealed_only: bool
    ) -> None:
        codes = {label: code for code, label in enumerate(self._round.settings.question.labels)}
        known: dict[int, int] = {}
        for place, asked_label, asked_exposed, label, exposed, skipped in rows:
            # Once an answer is revealed, its first label stands, whatever is done to it afterwards.
            if asked_label is not None or revealed_only:
                label, exposed = asked_label, asked_exposed
            if skipped or (label is not None and exposed):
                known[place] = LOST
            elif label is not None:
                known[place] = codes[label]
        walk.learn(np.array(list(known), dtype=int), np.array(list(known.values()), dtype=int))

    @cached_property
    def _places(self) -> IdIndex:
        return IdIndex(self.ids)

    @cached_property
    def _decoys(self) -> Bools | None:
        has_appeals = self._round.state.holds_answers
        return decoys(self._round.settings.seed, self.ids) if has_appeals else None

    @cached_property
    def _audits(self) -> list[Audit]:
        return audits_of(self._round)

    @cached_property
    def _sample(self) -> Sample:
        cases = self._cases.with_columns(pl.col("weight").fill_null(1))
        # That a file has no answer does not say that the model would give none.
        unknown = self._round.state.failures(self._guide).filter(error=NOT_IN_THE_FILE).height
        lost = unknown + undrawn_lost(self._round)
        appeals = self._round.state.holds_answers
        sample = sample_of(cases, self._round.settings.question, unscored=lost, appeals=appeals)
        return replace(sample, undecided=max(0, self._unscored - unknown))

    @cached_property
    def _kept(self) -> Bools | None:
        """Rungs need cases of equal weight, so each is kept by a fixed chance in proportion."""
        if not self._cases["weight"].count():
            return None
        weights, seed = self._cases["weight"].fill_null(1).to_numpy(), self._round.settings.seed
        heaviest = weights.max(initial=self._round.state.facts.draw.get("heaviest", 0))
        chances = np.array([fraction("weight", seed, case) for case in self.ids])
        return np.asarray(chances * heaviest < weights)


def is_scored(round_: OpenRound) -> bool:
    """Whether the guide has been asked about its whole pool, so that labelling can begin."""
    if scoring_version(round_) is None or too_many_lost(_unscored_share(round_)):
        return False
    begun = round_.state.count(pl.col("reached"))
    return bool(begun) or unchanged(round_, untried_cases(round_)).is_empty()


def require_scored(round_: OpenRound) -> None:
    if round_.settings.draw != "guided" or is_scored(round_):
        return
    require_few_unscored(round_)
    raise NullbandError(
        "A guided round's model picks the cases to label, so it must score its pool first: "
        f"nullband run {round_.name}"
    )


def require_few_unscored(round_: OpenRound) -> None:
    """A guide that failed on its hard cases would be certified on the easy ones alone."""
    if scoring_version(round_) is None or len(unchanged(round_, untried_cases(round_))):
        return
    share = _unscored_share(round_)
    require(
        not too_many_lost(share),
        f"{round_.settings.guide} has no score for {share:.1%} of the pool, and labelling begins "
        f"only at {MOST_LOST:.0%} or less. Mend the cause, then: nullband run {round_.name} "
        "--retry-failed. If the model's version or the documents changed, start a new round.",
    )


def _unscored_share(round_: OpenRound) -> float:
    state = round_.state
    scores = state.answers(round_.settings.guide or "", "served", hidden=True)
    scored = scores.filter(served=scoring_version(round_)).height
    return 1 - scored / _pool_size(round_)


def _pool_size(round_: OpenRound) -> int:
    """Without the withheld cases that a local guide was not asked about, as its training rows."""
    state, guide, case = round_.state, round_.settings.guide or "", pl.col("case_id")
    scored = state.answers(guide, hidden=True)["case_id"].implode()
    unasked = case.is_in(state.facts.withheld.get(guide, [])) & ~case.is_in(scored)
    return state.count(~pl.col("gated") & ~unasked)


def pass_over(round_: OpenRound, ids: list[str]) -> None:
    """A picked case whose document has changed or is gone would block its rung for good."""
    with round_.writing() as entry:
        for case in ids:
            entry.record("skip", case=case, reason="The document has changed or is gone.")


def reveal(round_: OpenRound) -> None:
    """Record the guide's score of each newly sealed case as its answer, under that seal."""
    guide = round_.settings.guide or ""
    if guide not in round_.state.facts.served:
        return
    with round_.writing() as entry:
        state = entry.state
        sealed = state.cases("seal", where=pl.col("sealed") & ~pl.col("broken"))
        if state.holds_answers:  # Then a label that was changed since has broken its seal.
            first = state.first_seals().select("case_id", "seal")
            sealed = first.join(sealed.select("case_id"), on="case_id", maintain_order="left")
        fresh = sealed.join(state.answers(guide), on="case_id", how="anti", maintain_order="left")
        entry.reveal(guide, fresh)
