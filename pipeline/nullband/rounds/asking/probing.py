"""Probing a study's model, and keeping the latest result for its panels."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import orjson
import polars as pl

from nullband.core.errors import UNANSWERED, NullbandError, nearest, require
from nullband.core.files import write_file
from nullband.core.hashing import digest
from nullband.core.rows import Row
from nullband.ledger.records import Failure
from nullband.models.adapters import adapter_for
from nullband.models.findings import findings
from nullband.models.planted import Planting, ask_planted, planted_finding
from nullband.models.probe import QUESTIONS, TEXTS, ProbeCall, make_calls, plan_calls
from nullband.models.rate_limits import likely_output, likely_tokens, price
from nullband.privacy.projection import stand_in
from nullband.rounds.asking.approval import is_approved
from nullband.rounds.asking.asking import host_lock, spent_on
from nullband.rounds.frozen import OpenRound
from nullband.rounds.payloads import payloads
from nullband.study.models import HttpModel, ModelEntry, identity
from nullband.study.study import Study


@dataclass(frozen=True)
class Probe:
    """`plantings` are about the certificate of the round `round_name`."""

    study: Study
    model: str
    entry: HttpModel
    calls: list[ProbeCall]
    round_name: str | None = None
    plantings: Sequence[Planting] = ()

    @property
    def requests(self) -> list[Row]:
        found = [call.adapter.request(call.payload) for call in self.calls]
        for planting in self.plantings:
            adapter = adapter_for(self.entry, planting.question)
            found += list(map(adapter.request, planting.payloads)) * self.entry.samples
        return found

    @property
    def cost_usd(self) -> float | None:
        requests = self.requests
        read = sum(likely_tokens(len(orjson.dumps(request))) for request in requests)
        return price(self.entry, read, sum(map(likely_output, requests)))

    def run(self, *, cutoff: float, published_sd: float | None) -> Row:
        with host_lock(self.study, self.entry):
            spent = spent_on(self.study, self.model) if self.entry.max_cost else 0
            seen, pin_works = make_calls(self.entry, self.calls, spent)
            if not any(found.reply for found in seen):
                problem = f"{self.model}: no call got a reply ({seen[0].fault})."
                raise NullbandError(problem, UNANSWERED)
            result: Row = {"model": self.model, "probed": datetime.now(UTC).date().isoformat()}
            result |= findings(
                self.entry, seen, pin_works, cutoff=cutoff, published_sd=published_sd
            )
            _save(result, probe_path(self.study, self.entry))
            if self.plantings:
                self._plant(result, spent)
        return result

    def _plant(self, result: Row, spent: float) -> None:
        """Adds to the result. The findings are kept apart, since they hold for one round only."""
        checks = []
        for planting in self.plantings:
            so_far = spent + (result["cost_usd"] or 0)
            replies = asyncio.run(ask_planted(self.entry, planting, so_far))
            checks.append(planted_finding(planting, replies))
            result["calls"] += len(replies)
            result["failed"] += sum(isinstance(reply, Failure) for reply in replies)
            if costs := [reply.cost for reply in replies if reply.cost is not None]:
                result["cost_usd"] = (result["cost_usd"] or 0) + sum(costs)
        result["checks"] += checks
        round_ = OpenRound.of(self.study, self.round_name or "")
        _save({"checks": checks}, _planted_path(round_, self.entry))


def plan_probe(
    study: Study, model: str, *, round_name: str | None, cases: int, repeats: int
) -> Probe:
    """On built-in texts or, with a round, on its sealed cases that this model has answered.

    Those have left the machine before under the same approval, and their seals are already spent.
    """
    rounds = [study.round(round_name)] if round_name else study.rounds.values()
    models = {} if round_name else dict(study.settings.models)
    for settings in rounds:
        models = settings.models | models
    require(model in models, f'The study has no model "{model}". {nearest(model, models)}')
    entry = models[model]
    if not isinstance(entry, HttpModel):
        raise NullbandError(f'"{model}" is of kind {entry.kind}. Only an HTTP API can be probed.')
    harmless = [stand_in(text) for text in TEXTS]
    question, sent = QUESTIONS[0], [stand_in(text, entry.prompt_fields) for text in TEXTS[:cases]]
    if entry.prompt_text:  # It asks its own question, whatever the probe's is.
        question = next((own.question for own in rounds if model in own.models), question)
    if round_name:
        round_ = OpenRound.of(study, round_name)
        round_.require_unchanged()
        state, question = round_.state, round_.settings.question
        answered = state.cases(ids=state.answers(model)["case_id"], where=pl.col("sealed"))
        sent = list(payloads(round_, answered["case_id"].head(cases)).values())
        require(sent, f'"{model}" has answered no sealed case yet. Run: nullband run {round_name}')
        require(
            is_approved(round_, model), f"Approve it first: nullband preview {round_name} --approve"
        )
    calls = plan_calls(entry, question, sent, harmless, repeats)
    return Probe(study, model, entry, calls, round_name)


def probe_path(study: Study, entry: ModelEntry) -> Path:
    return study.root / "probes" / f"{digest(identity(entry))[:16]}.json"


def _planted_path(round_: OpenRound, entry: ModelEntry) -> Path:
    path = probe_path(round_.study, entry)
    return path.with_stem(f"{path.stem}-{digest(round_.name, round_.question)[:8]}")


def _save(result: Row, path: Path) -> None:
    write_file(path, orjson.dumps(result, option=orjson.OPT_INDENT_2))


def probe_rows(round_: OpenRound) -> list[Row]:
    rows = []
    for name, entry in round_.settings.models.items():
        for path in (probe_path(round_.study, entry), _planted_path(round_, entry)):
            with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
                checks = orjson.loads(path.read_bytes())["checks"]
                rows += [{"model": name} | check for check in checks]
    return rows
