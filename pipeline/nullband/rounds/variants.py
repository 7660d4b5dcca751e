"""A pilot follows its study: each edit that is run becomes a variant of the model.

Answers are filed under an entry, as in any round. A variant that would send the same requests as an
earlier one takes over that entry, so nothing is paid for twice.
"""

from contextlib import AbstractContextManager, suppress

import polars as pl

from nullband.core.columns import beside
from nullband.core.errors import NullbandError, require
from nullband.core.files import locked
from nullband.core.hashing import digest
from nullband.ledger.records import Record
from nullband.ledger.state import AnswerColumn
from nullband.ledger.variants import Variant
from nullband.rounds.frozen import OpenRound
from nullband.rounds.measured import answers_of
from nullband.rounds.same_model import change_since, model_record
from nullband.study.models import RecordedModel


def asking_lock(round_: OpenRound) -> AbstractContextManager[None]:
    """Held while a round asks. No variant gives way to another while its requests are out."""
    return locked(round_.study.scratch(f"locks/{round_.name}.asking"))


def _is_edited(round_: OpenRound) -> bool:
    """Whether the study differs from the pilot's current variants."""
    state = round_.state
    return state.pilot and bool(round_.edits_since(state.facts.frozen) or changed_models(round_))


def follow_edits(round_: OpenRound) -> None:
    if _is_edited(round_):
        with asking_lock(round_):
            record_edits(round_)


def require_recorded(round_: OpenRound) -> None:
    """Or answers would be filed under another variant."""
    require(not _is_edited(round_), "the study was edited during the run. Run again.")


def record_edits(round_: OpenRound) -> None:
    """Make the study's settings and models the pilot's current ones. Needs the `asking_lock`."""
    if not _is_edited(round_):
        return
    round_.require_unchanged()
    with round_.writing() as entry:
        frozen, models = entry.state.facts.frozen, changed_models(round_)
        if round_.edits_since(frozen):
            settings = round_.editable()
            if "projection" not in frozen:  # The first request freezes the others.
                settings = {key: settings[key] for key in ("question", "ruler")}
            entry.record("freeze", settings=settings, replaces=True)
        for name in models:
            entry.record("model", **_record_of(round_, name))


def numbered(round_: OpenRound, model: str) -> dict[int, Variant]:
    """The model's variants, from 1 in the order in which they were first run."""
    return dict(enumerate(round_.state.facts.variants.get(model, []), 1))


def pairs_of(round_: OpenRound, model: str, variant: Variant, *more: AnswerColumn) -> pl.DataFrame:
    """Its answers beside the labels as they are now, on the cases that its gates let through."""
    state = round_.state
    cases = state.cases(
        *("position", "family", "cluster", "weight", "groups", "asked_label", "asked_order"),
        ids=state.ungated_in(variant),
    )
    withheld = variant.withheld if variant.cases else state.facts.withheld.get(model, [])
    labelled = (
        cases.rename({"asked_label": "label"})
        .filter(pl.col("label").is_not_null(), ~pl.col("case_id").is_in(withheld))
        .with_columns(pl.col("weight").fill_null(1))
        .sort("asked_order")
        .drop("asked_order")
    )
    answers = answers_of(state, model, round_.settings.question, *more, variant=variant)
    return beside(labelled, answers)


def _sends_the_same(round_: OpenRound, name: str, variant: Variant) -> bool:
    """Whether the study's model would give the answers that the variant gave."""
    if change_since(round_, name, variant.record, round_.state):
        return False
    if isinstance(round_.settings.models[name], RecordedModel):  # It reads no request.
        return True
    return {"question", "projection"}.isdisjoint(round_.edits_since(variant.settings))


def _has_changed(round_: OpenRound, name: str) -> bool:
    """A model whose file is missing or faulty stays as it is. Asking it tells the fault."""
    if variant := round_.state.variant(name):
        with suppress(NullbandError):
            same = _sends_the_same(round_, name, variant)
            return not same or bool(round_.edits_since(variant.settings))
    return False


def changed_models(round_: OpenRound) -> list[str]:
    """Those that a pilot's next run makes another variant of."""
    return [name for name in round_.settings.models if _has_changed(round_, name)]


def _record_of(round_: OpenRound, name: str) -> Record:
    """An earlier variant's record if the study has gone back to it, or else a new one."""
    state = round_.state
    alike = [own for own in state.facts.variants[name] if _sends_the_same(round_, name, own)]
    for own in alike:
        if not round_.edits_since(own.settings):
            return _fields(own) | {"variant": own.key}
    settings, record = round_.editable(), model_record(round_, name)
    # The head sets it apart from any other, also where only a file of answers differs.
    key = digest(record, settings, round_.ledger.head)[:16]
    record = _fields(alike[0]) if alike else record | {"entry": key}
    return record | {"variant": key, "settings": settings}


def _fields(variant: Variant) -> Record:
    kept = ("model", "entry", "identity", "sources", "prompt_format")
    return {key: variant.record[key] for key in kept if key in variant.record}
