"""What a policy depends on: its round's question, gates, projection, code and model."""

from dataclasses import asdict, replace
from pathlib import Path

import polars as pl

from nullband.certification.content import (
    Origin,
)
from nullband.core.errors import NullbandError, require
from nullband.core.judges import JudgeScale
from nullband.core.question import ONLY_QUESTION
from nullband.core.returned import USUAL_WORDS
from nullband.core.rows import Row
from nullband.inputs.columns.mapping import JudgeColumns
from nullband.ledger.state import AnswerColumn
from nullband.models.recorded import RecordedAnswers, read_recorded
from nullband.policy.judges import judge_content
from nullband.rounds.frozen import OpenRound, plain
from nullband.rounds.measured import IS_CERTAIN, MeasuredPairs
from nullband.rounds.migrations import was_asked_in_format_1
from nullband.rounds.payloads import unchanged
from nullband.rounds.same_model import as_begun, require_same_model
from nullband.schemas.policy import AnswerColumns, JudgeContent, Reach
from nullband.study.models import HttpModel, LocalModel, RecordedModel

_FORM: tuple[AnswerColumn, ...] = ("served", "p", "probabilities", "ranked", "votes", "sure_in")


def origin_of(round_: OpenRound, measured: MeasuredPairs, path: Path) -> Origin:
    """What a policy at `path` depends on."""
    training = round_.state.facts.training.get(measured.model)
    saved = path.with_suffix(".skops") if training else None
    columns = _frozen_columns(round_)
    return Origin(
        round=round_.name,
        model=measured.model,
        served_model=measured.served,
        ledger_head=round_.ledger.head,
        **depends_on(round_),
        sources=round_.state.facts.frozen.get("sources", {}),
        text_columns=columns["text"],
        hidden_columns=columns["hidden"],
        answer_columns=_answer_columns(round_, measured.model),
        judge=judge_of(round_, measured),
        local_model=saved.name if saved else None,
        reach=_reach(round_, measured.model),
    )


def save_local_model(round_: OpenRound, measured: MeasuredPairs, path: Path) -> None:
    """Beside the policy at `path`, if the model was trained here."""
    if training := round_.state.facts.training.get(measured.model):
        from nullband.rounds.asking.training import load_model

        load_model(round_, training).save(path.with_suffix(".skops"))


def depends_on(round_: OpenRound) -> Row:
    settings = round_.settings
    return {
        "question": asdict(settings.question),
        "questions": _asked_together(round_),
        "gates": plain(settings.gates),
        "projection": plain(settings.projection),
        "code": round_.state.facts.frozen.get("code", {}),
    }


def judge_of(round_: OpenRound, measured: MeasuredPairs) -> JudgeContent | None:
    """How the model answered, if it stated no probabilities."""
    if not measured.judgements["ranked"].any():
        return None
    name, state = measured.model, round_.state
    given = pl.concat(state.answers(name, *_FORM, hidden=own) for own in (False, True))
    given = given.filter(served=measured.served)
    stated = given.filter("ranked").select(pl.col("votes").fill_null(1), "sure_in")
    forms = set(stated.unique().rows())
    certain = given.filter(~pl.col("ranked")).select(IS_CERTAIN).to_series()
    if certain.len() and certain.all():
        forms.add((1, None))
    held = state.facts.models[name]["identity"]  # Its entry may have changed since it answered.
    if held["kind"] == "recorded" and stated.height:
        named = _recorded_judge(round_, name)
    else:
        order, grades = (
            tuple(map(str, held.get(key, ()))) for key in ("confidence_order", "grades")
        )
        named = JudgeColumns((), (), JudgeScale(order, grades))
    scale = named.scale
    if not scale.confidence_order and any(sure_in == "words" for _, sure_in in forms):
        scale = replace(scale, confidence_order=USUAL_WORDS)
    content = judge_content(forms, scale, named.answers, named.confidences, words=named.words)
    if certain.len():
        content["numbers"] = "certain" if certain.all() else "any"
    return content


def _recorded_judge(round_: OpenRound, name: str) -> JudgeColumns:
    """The scale is found from the file, so the file must still give the scores that it gave."""
    if (found := _recorded(round_, name)) is None or found.judge is None:
        raise NullbandError(
            f'A policy needs to know what the answers of "{name}" are worth. Put its entry under '
            "[models] back, and its file if it has one."
        )
    require_same_model(round_, name)
    return found.judge


def _answer_columns(round_: OpenRound, name: str) -> AnswerColumns | None:
    found = _recorded(round_, name)
    return found.columns if found else None


def _recorded(round_: OpenRound, name: str) -> RecordedAnswers | None:
    """None unless the model's answers are recorded, in a file that can still be read."""
    if not isinstance(entry := round_.settings.models.get(name), RecordedModel):
        return None
    try:
        return read_recorded(entry, round_.settings.question, round_.study.path(entry.file))
    except NullbandError:
        return None


def _reach(round_: OpenRound, name: str) -> Reach | None:
    """None for a local model, which is saved whole, and for one that is not as it answered."""
    if name not in round_.settings.models or isinstance(
        entry := as_begun(round_, name), LocalModel
    ):
        return None
    if not isinstance(entry, RecordedModel):  # New cases' answers come in another file anyway.
        try:
            require_same_model(round_, name)
        except NullbandError:
            return None
    gate_sources: dict[str, dict[str, str]] = {}
    for other in OpenRound.each(round_.study, round_.name) if isinstance(entry, HttpModel) else ():
        if other.question != round_.question:
            gate_sources |= other.state.facts.frozen.get("sources", {})
    sources = round_.state.facts.models.get(name, {}).get("sources", {})
    return {"entry": asdict(entry), "sources": sources, "gate_sources": gate_sources}


def _asked_together(round_: OpenRound) -> list[Row]:
    """A round's named questions in order, with their gates. `own` marks the policy's."""
    if round_.question == ONLY_QUESTION:
        return []
    each = (OpenRound.of_ledger(round_.study, round_.name, q) for q in round_.settings.questions)
    return [
        {"name": own.question, "own": own.question == round_.question}
        | {"question": asdict(own.settings.question), "gates": plain(own.settings.gates)}
        for own in filter(None, each)
    ]


def _frozen_columns(round_: OpenRound) -> dict[str, list[str]]:
    """Format 1 did not freeze them, so its corpus must still give the texts that were sent."""
    if not was_asked_in_format_1(round_.state):
        return dict(round_.state.facts.frozen["columns"])
    columns = round_.columns()
    if columns["text"] and round_.study.path(round_.study.settings.corpus.path).exists():
        present = round_.state.cases(ids=round_.corpus.ids, where=pl.col("answered"))["case_id"]
        require(
            2 * len(unchanged(round_, present)) >= len(present),
            f'[corpus] text no longer gives the texts that "{round_.name}" was measured on, so a '
            "policy would send others. Put that setting back.",
        )
    return columns
