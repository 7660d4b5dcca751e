"""Whether a labeller may already have seen what a model said to a question about some content."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from nullband.core.columns import among, beside
from nullband.core.errors import NullbandError
from nullband.core.values import fold
from nullband.ledger import Ledger, State
from nullband.ledger.index import CaseState
from nullband.ledger.records import GivenLabel
from nullband.rounds.frozen import OpenRound
from nullband.rounds.same_question import is_reworded, tells
from nullband.stats.cells import Bools, Ints
from nullband.store.log_file import log_paths, open_log
from nullband.store.log_witness import question_of

Values = Mapping[str, pl.Series | list[Any]]
"""Columns by name. The rules below read one label's as they read a whole file's."""


class Exposure:
    """It follows the study's ledgers, and reads one again only when it gains answers or views."""

    def __init__(self, round_: OpenRound) -> None:
        self._round = round_
        self._answered: dict[State, tuple[int, _Answered]] = {}
        self._views: dict[State, tuple[int, _Viewed]] = {}

    def exposed(self, labels: pl.DataFrame) -> pl.Series:
        """For each `case_id` and `label` that is about to be sealed.

        `blind_labeller` names someone who labels on the page or on a blind sheet, and is otherwise
        null. Only such a person can be new to the study. Triage exposes a case to everyone.
        """
        state, ids = self._round.state, labels["case_id"]
        if labels.height == 1:  # A query would be slow enough to mark a repeat on the page.
            row = labels.row(0, named=True)
            if row["blind_labeller"] is not None and (own := state.case(ids[0])):
                given = GivenLabel(row["label"], row["blind_labeller"], False, "")
                return pl.Series([self.is_exposed(ids[0], own, given)])
        held = state.cases("content", "text", "columns", "exposed", "answered", ids=ids)
        cases = beside(labels.select("case_id", "label", "blind_labeller"), held)
        exposed = pl.Series(
            self._exposed(cases.with_columns(pl.col("exposed").fill_null(False)).to_dict())
        )
        # A deployment's page shows no answer, but its output files do.
        if (from_files := cases["blind_labeller"].is_null()).any():
            exposed |= from_files & cases["text"].is_in(_deployed(self._round).implode())
        return exposed

    def is_exposed(self, case: str, held: CaseState, given: GivenLabel) -> bool:
        """For one label of the page."""
        row = held._asdict() | {"exposed": bool(held.exposed)}
        row |= {"case_id": case, "label": given.label, "blind_labeller": given.labeller}
        return bool(self._exposed({name: [value] for name, value in row.items()})[0])

    def _other_states(self) -> list[tuple[str, str, State]]:
        """Each with the name of its round and of its question."""
        study, own = self._round.study, self._round.state
        return [
            (name, question, state)
            for name in Ledger.rounds(study)
            for question, state in Ledger.of(study, name).states().items()
            if state is not own
        ]

    def _viewed(self, cases: Values, others: list[tuple[str, str, State]]) -> Bools:
        round_ = self._round
        states = [s for _, name, s in others if s.facts.views and is_reworded(round_, name, s)]
        seen: Bools = np.zeros(len(cases["case_id"]), dtype=bool)
        for state in (round_.state, *states):
            if not (views := sum(map(len, state.facts.views.values()))):
                continue
            if state not in self._views or self._views[state][0] != views:
                self._views[state] = views, _Viewed(state, round_)
            seen |= self._views[state][1].by_labeller(cases)
        return seen

    def _exposed(self, cases: Values) -> Bools:
        round_, own, everything = self._round, self._round.state, self._other_states()
        # A case stays exposed, or changing its label and changing it back would clear it.
        exposed: Bools = np.array(cases["exposed"], dtype=bool) | self._viewed(cases, everything)
        if own.facts.answer_counts:
            exposed |= self._of(own).under_other_label(cases) & ~np.array(cases["answered"], bool)
        asked = [s for _, name, s in everything if s.facts.served and is_reworded(round_, name, s)]
        lost = any(loss.get("models") for loss in round_.ledger.losses)
        if not asked and not lost:
            return exposed
        others = [state for name, _, state in everything if name != round_.name]
        known = {"", *(fold(name) for state in others for name in state.labellers())}
        names = list(cases["blind_labeller"])
        new = {name for name in set(names) if fold(name or "") not in known}
        is_new = np.array([name in new for name in names], dtype=bool)
        for state in asked:
            exposed |= self._of(state).holds(cases) & (~is_new | state.triage)
        # The answers of this round's own lost ledger may have been seen.
        return np.asarray(exposed | (~is_new & lost))

    def _of(self, state: State) -> "_Answered":
        answers = sum(state.facts.answer_counts.values())
        if state not in self._answered or self._answered[state][0] != answers:
            self._answered[state] = answers, _Answered(state, self._round)
        return self._answered[state][1]


class _Answered:
    """The cases that a model has answered in one ledger, as they bear on the labels of `round_`."""

    def __init__(self, state: State, round_: OpenRound) -> None:
        self._takes_cases = bool(round_.settings.source)
        cases = state.cases(
            *("content", "text", "columns", "asked_label", "asked_exposed", "corrected"),
            where=pl.col("answered"),
        ).rename({"asked_label": "label"})
        blind = cases.filter(~pl.col("asked_exposed") & ~pl.col("corrected"))
        if blind.height:  # A document that has only moved to another id is no copy.
            blind = blind.filter(among(blind["case_id"], round_.corpus.ids))
        self._all, self._blind = _Matches(cases), _Matches(blind)
        self._labelled = _Matches(cases.drop_nulls("label"))

    def under_other_label(self, cases: Values) -> Bools:
        """The same content was answered, and never under this label."""
        labelled = self._labelled
        return labelled.any(cases, "content") & ~labelled.any(cases, "content", "label")

    def holds(self, cases: Values) -> Bools:
        """The same case, or a copy of its content."""
        every = self._all
        # A copy that gets the label which its text was given blind owes nothing to the answer.
        copied = every.any(cases, "content") & ~self._blind.any(cases, "content", "label")
        return copied | _same_document(every, cases, by_id=self._takes_cases)


class _Viewed:
    """The cases of one ledger that people were shown, as they bear on the labels of `round_`."""

    def __init__(self, state: State, round_: OpenRound) -> None:
        self._takes_cases = bool(round_.settings.source)
        views = (
            state.cases("content", "text", "columns", ids=ids).with_columns(
                viewer=pl.lit(fold(viewer))
            )
            for viewer, ids in state.facts.views.items()
        )
        self._views = _Matches(pl.concat(views))

    def by_labeller(self, cases: Values) -> Bools:
        """A view without a name is everyone's, and a label without one could be any viewer's."""
        names = [fold(name or "") for name in cases["blind_labeller"]]
        by_them = self._holds({**cases, "viewer": names}, "viewer")
        by_everyone = self._holds({**cases, "viewer": [""] * len(names)}, "viewer")
        unnamed = np.array([not name for name in names], dtype=bool)
        return np.asarray(by_them | by_everyone | (unnamed & self._holds(cases)))

    def _holds(self, cases: Values, *also: str) -> Bools:
        copied = self._views.any(cases, "content", *also)
        return copied | _same_document(self._views, cases, *also, by_id=self._takes_cases)


def _same_document(held: "_Matches", cases: Values, *also: str, by_id: bool) -> Bools:
    """The same text, under the same id or a projection of other columns.

    In a round that takes another's cases, the id is enough, whatever became of the text.
    """
    same_case = held.any(cases, *(["case_id"] if by_id else ["case_id", "text"]), *also)
    other_columns = held.count(cases, "text", *also) > held.count(cases, "text", "columns", *also)
    return same_case | other_columns


class _Matches:
    """How many of its rows have the same values as each case. They are kept as sorted hashes."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self._rows, self._sorted = rows.to_dict(), dict[tuple[str, ...], Ints]()

    def count(self, cases: Values, *on: str) -> Ints:
        if on not in self._sorted:
            self._sorted[on] = np.sort(_hashes(self._rows, on))
        held, wanted = self._sorted[on], _hashes(cases, on)
        return held.searchsorted(wanted, "right") - held.searchsorted(wanted, "left")

    def any(self, cases: Values, *on: str) -> Bools:
        return self.count(cases, *on) > 0


def _hashes(rows: Values, on: Iterable[str]) -> Ints:
    return np.fromiter(map(hash, zip(*(rows[name] for name in on), strict=True)), np.int64)


def _deployed(round_: OpenRound) -> pl.Series:
    """The hashes of the texts on which a deployment's model has answered this question."""
    texts: list[str] = []
    for path in log_paths(round_.study.root):
        # That deployment's own run says what is wrong with a damaged log.
        with suppress(NullbandError), open_log(path, create=False, whole=False) as log:
            period = log.last("period")
            if period and tells(round_, question_of(path), period.detail["question"]["text"]):
                answered = log.rows(
                    "SELECT content FROM decisions WHERE answer NOT NULL AND model NOT NULL"
                )
                texts += [text for (text,) in answered]
    return pl.Series(texts, dtype=pl.String)
