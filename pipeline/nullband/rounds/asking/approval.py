"""The preview of what would leave, and the user's agreement to send it."""

from dataclasses import dataclass, replace

import orjson
import polars as pl

from nullband.core.hashing import digest
from nullband.models.adapters import bundles_for
from nullband.models.sending import Sending, must_download, sending
from nullband.privacy import Projector, Redacted
from nullband.rounds.asking.label_leaks import giveaways
from nullband.rounds.frozen import OpenRound, thawed
from nullband.rounds.payloads import payloads
from nullband.rounds.same_model import as_begun
from nullband.study.migrations import stored_projection
from nullband.study.models import (
    HttpModel,
    identity,
    needs_approval,
)
from nullband.study.settings import ProjectionSettings


@dataclass(frozen=True)
class Preview:
    fields: tuple[str, ...]
    whole_text: bool
    gated: int
    payloads: dict[str, Redacted]
    models: list[Sending]
    giveaways: list[str]
    keeps_names: bool


def preview(round_: OpenRound) -> Preview:
    """Of the whole round, with all its questions."""
    questions, settings = OpenRound.each(round_.study, round_.name), round_.settings
    found: dict[str, Redacted] = {}
    for own in questions:
        ids = own.state.cases(where=~pl.col("gated"))["case_id"]
        found |= payloads(own, ids.filter(~ids.is_in(list(found))))
    models = list(filter(None, (_sending(questions, name, found) for name in settings.models)))
    fields = Projector(settings.projection, round_.study.root).fields
    whole = "text" in fields and not settings.projection.build
    gated = {c for own in questions for c in own.state.cases(where=pl.col("gated"))["case_id"]}
    telling = dict.fromkeys(name for own in questions for name in giveaways(own, found))
    names = settings.projection.keep_names
    return Preview(fields, whole, len(gated - found.keys()), found, models, list(telling), names)


def _sending(questions: list[OpenRound], name: str, found: dict[str, Redacted]) -> Sending | None:
    settings, entry = questions[0].settings, as_begun(questions[0], name)
    open_ = {
        case
        for own in questions
        for case in own.state.cases(where=~pl.col("gated")).join(
            own.state.answers(name, hidden=name == settings.guide), on="case_id", how="anti"
        )["case_id"]
    }
    left = [payload for case, payload in found.items() if case in open_]
    left = left if settings.guide in (None, name) else left[: settings.sample]
    approved = all(is_approved(own, name) for own in questions)
    asked = {own.question: own.settings.question for own in questions}
    bundles = bundles_for(entry, asked) if isinstance(entry, HttpModel) else []
    return sending(name, entry, bundles, left, len(left), approved=approved)


def is_approved(round_: OpenRound, model: str) -> bool:
    entry = round_.settings.models[model]
    if not (needs_approval(entry) or must_download(entry)):
        return True
    projection = round_.settings.projection
    covering = (projection, replace(projection, keep_names=True))  # Less leaves without names.
    return any(_what(round_, model, each) in round_.state.facts.approvals for each in covering)


def approve(round_: OpenRound, model: str) -> None:
    for own in OpenRound.each(round_.study, round_.name):
        if not is_approved(own, model):
            with own.writing() as entry:
                entry.record("approval", model=model, of=_what(own, model, own.settings.projection))


def _what(round_: OpenRound, model: str, projected: ProjectionSettings) -> str:
    """An approval lapses when the model, its address, the question, the gates, the projection or
    the text columns change."""
    settings = round_.settings
    entry = settings.models[model]
    address = entry.endpoint if isinstance(entry, HttpModel) else None
    # A fragment keeps the settings in the order in which recorded approvals hashed them.
    projection = orjson.Fragment(orjson.dumps(stored_projection(projected)))
    sent: tuple[object, ...]
    sent = (model, identity(entry), address, settings.gates, projection, round_.code())
    if model == settings.guide:  # Agreeing to a sample, or to a smaller pool, does not cover it.
        sent += (round_.state.count(~pl.col("gated")),)
    first = thawed(round_.state.facts.first_frozen)
    if first.get("question", settings.question) != settings.question:  # A pilot's was reworded.
        sent += (settings.question,)
    return digest(*sent, round_.sources(), round_.columns()["text"])[:32]
