"""What a pilot means for the study's other rounds: they wait, and gain nothing from its cases."""

from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from nullband.core.errors import NullbandError
from nullband.ledger import Ledger, State
from nullband.rounds.audits import GATES
from nullband.rounds.draw.drawn import describe
from nullband.rounds.draw.families import with_families
from nullband.rounds.frozen import OpenRound
from nullband.rounds.same_model import change_since, require_same_model
from nullband.study.models import RecordedModel
from nullband.study.study import Study

_MARKS = ("case_id", "text", "family", "cluster")


def waits_to_be_named(study: Study, name: str) -> bool:
    """In a study with a pilot, a round asks a model for the first time only if it is named.

    Until then nothing is drawn or sealed for it either, since a seal freezes its question.
    Recorded answers cannot be edited, so they do not wait.
    """
    if not _is_beside_a_pilot(study, name):
        return False
    round_ = OpenRound.of(study, name)
    try:
        asked = _asked(round_)
    except NullbandError:  # A damaged ledger, which the round's own run reports.
        return False
    has_no_model_yet = not asked and not any(own.models for own in study.every_question)
    return has_no_model_yet or bool(editable_models(round_) - asked)


def is_outgrown(study: Study, name: str) -> bool:
    """Whether a main round has had its try, and the study has been edited since."""
    if not _is_beside_a_pilot(study, name):
        return False
    try:
        asked = [
            round_
            for round_ in OpenRound.each(study, name)
            if editable_models(round_) & _asked(round_)
        ]
    except NullbandError:
        return False
    try:
        for round_ in asked:
            round_.require_unchanged()
            for model in editable_models(round_):
                require_same_model(round_, model)
    except NullbandError:
        return True
    return False


def why_left_alone(study: Study, name: str) -> str | None:
    """Why a run that does not name the round passes it over, if it does."""
    if is_outgrown(study, name):
        return (
            f"{name} is left as it was measured, since the study has been edited. "
            f"To see its result: nullband report {name}"
        )
    if waits_to_be_named(study, name):
        return (
            f"{name} waits, so that its try is not spent while you edit in the pilot. "
            f"It starts when you name it: nullband run {name}"
        )
    return None


def _is_beside_a_pilot(study: Study, name: str) -> bool:
    settings = study.round(name)
    could_certify = settings.purpose == "measure" and settings.cases != "disagreed"
    return could_certify and any(own.purpose == "pilot" for own in study.every_question)


def editable_models(round_: OpenRound) -> set[str]:
    """The models that it would ask, less those whose answers are recorded."""
    return {
        model
        for model, entry in round_.written.models.items()
        if not isinstance(entry, RecordedModel) and not round_.written.only_trains(entry)
    }


def _asked(round_: OpenRound) -> set[str]:
    """About any of its questions."""
    return {model for state in round_.ledger.states().values() for model in state.facts.served}


def record_pilot_mates(round_: OpenRound, model: str, ids: pl.Series) -> None:
    """Before the model is asked about these cases, note those that it may have been fitted to.

    They share a text, a family or a cluster with a case of a pilot. Being on record, they stay the
    same whatever a later pilot looks at. Gates that were edited get such a list too.
    """
    if round_.settings.purpose != "measure":
        return
    pilots = list(_pilots(round_))
    _record_mates(round_, model, ids, [p for p in pilots if not _read_as_is(round_, model, p)])
    if round_.settings.gates:
        gated = round_.state.cases(where=pl.col("gated"))["case_id"]
        _record_mates(round_, GATES, gated, [p for p in pilots if _had_other_gates(round_, p)])


def _record_mates(round_: OpenRound, model: str, ids: pl.Series, pilots: list[State]) -> None:
    if not pilots:
        return
    seen = pl.concat(cases for pilot in pilots for cases in _pilot_cases(round_, pilot))
    alike = pl.any_horizontal(
        pl.col(mark).is_in(seen[mark].drop_nulls().implode()) for mark in _MARKS
    )
    known = pl.Series(round_.state.facts.pilot_mates.get(model, []), dtype=pl.String)
    cases = round_.state.cases("text", "family", "cluster", ids=ids)
    mates = cases.filter(alike, ~pl.col("case_id").is_in(known.implode()))["case_id"]
    if len(mates):
        with round_.writing() as entry:
            entry.record("pilot_mates", model=model, cases=mates.to_list())


def _pilots(round_: OpenRound) -> Iterator[State]:
    """Each that asked a model, also if the study has dropped it."""
    for name in Ledger.rounds(round_.study):
        states = []
        with suppress(NullbandError):  # That round's own run says what is wrong.
            states = list(Ledger.of(round_.study, name).states().values())
        for state in states:
            if state.facts.frozen.get("purpose") == "pilot" and state.facts.models:
                yield state


def _read_as_is(round_: OpenRound, model: str, pilot: State) -> bool:
    """Whether these are recorded answers that the pilot began with, and it tried no others."""
    facts = pilot.facts
    came_later = any(
        row["round"] == pilot.round for own in facts.tries for row in own.get("earlier", ())
    )
    entries = (len(filed) for filed in facts.entries.values())
    if came_later or max(entries, default=0) > 1:
        return False
    return isinstance(round_.settings.models[model], RecordedModel) and any(
        not change_since(round_, model, held, pilot) for held in facts.models.values()
    )


def _had_other_gates(round_: OpenRound, pilot: State) -> bool:
    every = [*pilot.facts.replaced, pilot.facts.frozen]
    return any("gates" in round_.edits_since(settings) for settings in every)


def _pilot_cases(round_: OpenRound, pilot: State) -> Iterator[pl.DataFrame]:
    """Its labelled cases, as it recorded them and as this round would.

    A family follows the projection, which may have been edited.
    """
    cases = pilot.cases("text", "family", "cluster", where=pl.col("sealed"))
    traffic = pilot.facts.draw.get("traffic", {})
    if traffic.get("deployment") != round_.deployment:  # The same id is another case there.
        yield cases.select(_MARKS).with_columns(case_id=pl.lit(None, pl.String))
        return
    yield cases.select(_MARKS)
    ids = cases["case_id"].filter(cases["case_id"].is_in(round_.corpus.ids.implode()))
    yield with_families(round_, describe(round_, ids)).select(_MARKS)
