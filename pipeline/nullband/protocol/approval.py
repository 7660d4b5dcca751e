"""The preview of what would leave, and the user's agreement to send it."""

from dataclasses import dataclass

import orjson
import polars as pl

from nullband.core.hashing import digest
from nullband.core.rows import Row
from nullband.models.adapters import adapter_for
from nullband.models.rate_limits import likely_tokens, price
from nullband.privacy import Projector, Redacted
from nullband.protocol.frozen import OpenRound
from nullband.protocol.payloads import payloads
from nullband.study.models import HttpModel, PythonModel, identity, needs_approval


@dataclass(frozen=True)
class Sending:
    """What one model would get, if every case that it has not answered were labelled."""

    model: str
    to: str
    cases: int
    approved: bool
    request: Row | None = None
    tokens: int | None = None
    cost_usd: float | None = None


@dataclass(frozen=True)
class Preview:
    fields: tuple[str, ...]
    whole_text: bool
    gated: int
    payloads: dict[str, Redacted]
    models: list[Sending]


def preview(round_: OpenRound) -> Preview:
    state, settings = round_.state, round_.settings
    found = payloads(round_, state.cases(where=~pl.col("gated"))["case_id"])
    models = []
    for name, entry in settings.models.items():
        answered = set(state.answers(name, hidden=name == settings.guide)["case_id"])
        left = [payload for case, payload in found.items() if case not in answered]
        left = left if settings.guide in (None, name) else left[: settings.sample]
        approved = is_approved(round_, name)
        if isinstance(entry, HttpModel):
            request = adapter_for(entry, settings.question).request(left[0]) if left else None
            frame = len(orjson.dumps(request)) - len(left[0].json.encode()) if left else 0
            tokens = round(sum(likely_tokens(frame + len(p.json.encode())) for p in left))
            cost = price(entry, tokens)
            models.append(Sending(name, entry.endpoint, len(left), approved, request, tokens, cost))
        elif isinstance(entry, PythonModel):
            models.append(Sending(name, f"your function {entry.function}", len(left), approved))
    fields = Projector(settings.projection, round_.study.root).fields
    whole = "text" in fields and not settings.projection.build
    gated = state.count(pl.col("gated"))
    return Preview(fields, whole, gated, found, models)


def is_approved(round_: OpenRound, model: str) -> bool:
    entry = round_.settings.models[model]
    return not needs_approval(entry) or not set(round_.state.facts.approvals).isdisjoint(
        _what(round_, model)
    )


def approve(round_: OpenRound, model: str) -> None:
    if not is_approved(round_, model):
        with round_.writing() as entry:
            entry.record("approval", model=model, of=_what(round_, model)[0])


def _what(round_: OpenRound, model: str) -> tuple[str, str]:
    """An approval lapses when the model, its address, the gates, the projection or the text
    columns change. The second hash is the one that format 1 recorded."""
    settings = round_.settings
    entry = settings.models[model]
    address = entry.endpoint if isinstance(entry, HttpModel) else None
    sent: tuple[object, ...]
    sent = (model, identity(entry), address, settings.gates, settings.projection, round_.code())
    if model == settings.guide:  # Agreeing to a sample, or to a smaller pool, does not cover it.
        sent += (round_.state.count(~pl.col("gated")),)
    return digest(*sent, round_.sources(), round_.columns()["text"])[:32], digest(*sent)[:32]
