"""The stage `answers`: the one path that reaches a model, with every guard on it."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import orjson
from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from nullband.core.errors import UNANSWERED, NullbandError, count, require, some
from nullband.core.files import locked
from nullband.core.hashing import digest
from nullband.core.rows import Row
from nullband.core.summary import Summary
from nullband.models.adapters import adapter_for
from nullband.models.model import Model, Request, Result
from nullband.privacy import Redacted
from nullband.protocol.approval import is_approved
from nullband.protocol.asking import host_lock, spent_on
from nullband.protocol.draw import gates_hash, update_draw
from nullband.protocol.frozen import OpenRound
from nullband.protocol.payloads import payloads
from nullband.protocol.progress import waiting_cases
from nullband.protocol.tries import record_tries
from nullband.protocol.unchanged import model_sources, require_same_model
from nullband.store.parquet import write_table
from nullband.study.models import HttpModel, LocalModel, PythonModel, RecordedModel, identity
from nullband.study.study import Study


def answers(study: Study, name: str, *, retry_failed: bool = False) -> Summary:
    """Ask each model about the sealed cases that it has not answered."""
    round_, summary = OpenRound.of(study, name), Summary()
    models = round_.settings.models
    with (
        locked(study.scratch(f"locks/{name}.asking")),  # Two runs never pay for one answer.
        _counted_as_a_try(round_),
    ):
        for model in sorted(models, key=lambda model: isinstance(models[model], LocalModel)):
            try:
                round_.require_unchanged()
                _ask(round_, model, summary, retry_failed)
            except NullbandError as error:
                summary.add_problem(error, f"{name} · {model}")
    state = round_.state
    write_table(study, "answers", name, _rows(round_))
    summary.counts = {
        "answered": sum(map(len, state.answers.values())),
        "unanswered": sum(len(waiting_cases(round_, m, retry_failed=True)) for m in models),
    }
    return summary


@contextmanager
def _counted_as_a_try(round_: OpenRound) -> Iterator[None]:
    """Models that first answer in one run are tried together. Earlier ones keep their level."""
    if any(waiting_cases(round_, model) for model in round_.settings.models):
        record_tries(round_, newest=False)
    head = round_.ledger.head
    yield
    if round_.ledger.head != head:
        record_tries(round_, newest=True)


def _ask(round_: OpenRound, name: str, summary: Summary, retry_failed: bool) -> None:
    entry, state = round_.settings.models[name], round_.state
    entry_hash = digest(identity(entry))[:16]
    changed = name in state.models and state.models[name]["entry"] != entry_hash
    require_same_model(round_, name)
    sources = model_sources(round_, name)
    changed |= (
        name in state.models
        and not state.answers[name]
        and state.models[name].get("sources", {}) != sources
    )
    if isinstance(entry, HttpModel):
        adapter_for(entry, round_.settings.question)
    if state.cases and state.draw["gates"] != gates_hash(round_):
        update_draw(round_)
    if not (cases := waiting_cases(round_, name, retry_failed=retry_failed or changed)):
        return
    found = payloads(round_, cases)
    if gone := len(cases) - len(found):
        summary.notes.append(
            f"{round_.name}: {count(gone, 'case')} cannot be asked, because the document has "
            "changed or is gone."
        )
    require(
        not found or is_approved(round_, name),
        "nothing was sent, because you have not approved it yet. See what would leave, and "
        f"agree: nullband preview {round_.name} --approve",
    )
    with ExitStack() as stack:
        if isinstance(entry, HttpModel):
            stack.enter_context(host_lock(round_.study, entry))
        model = _model(round_, name, found, summary) if found else None
        if model is None or not found:
            return
        with round_.ledger.writing() as writing:
            round_.freeze_request(writing)
            if changed or name not in writing.state.models:
                writing.record(
                    "model", model=name, entry=entry_hash, identity=identity(entry), sources=sources
                )
        _put(round_, name, model, found)
    _tell_failures(round_, name, summary)


def _model(
    round_: OpenRound, name: str, found: dict[str, Redacted], summary: Summary
) -> Model | None:
    """Cases that the model cannot or must not answer are taken out of `found`."""
    study, question, entry = round_.study, round_.settings.question, round_.settings.models[name]
    match entry:
        case HttpModel():
            from nullband.models.hosted import Hosted

            spent = spent_on(study, name) if entry.max_cost else 0
            return Hosted(entry, question, spent=spent, proven=bool(round_.state.answers[name]))
        case PythonModel():
            from nullband.models.function import Function

            return Function(entry, question, study.root)
        case RecordedModel():
            from nullband.models.recorded import Recorded

            recorded = Recorded(entry, question, study.path(entry.file))
            summary.notes += recorded.notes
            if absent := [case for case in found if not recorded.has(case)]:
                summary.notes.append(
                    f"{round_.name} · {name}: {entry.file} has no answer for "
                    f"{count(len(absent), 'sealed case')}: {some(absent)}."
                )
            for case in absent:
                del found[case]
            return recorded
        case LocalModel():
            from nullband.protocol.training import trained_model

            return trained_model(round_, name, entry, found, summary)


def _put(round_: OpenRound, name: str, model: Model, found: dict[str, Redacted]) -> None:
    triage = round_.settings.purpose == "triage"
    cases = round_.state.cases
    contents = {case: cases[case].content for case in found}
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), disable=not sys.stderr.isatty())
    task = bar.add_task(f"Asking {escape(name)}", total=len(found))

    def requests() -> Iterator[Request]:
        """Each request takes the seal that stands as it leaves."""
        for case_id, payload in found.items():
            case = round_.state.cases[case_id]
            if triage or (case.sealed and not case.broken and case.content == contents[case_id]):
                yield Request(case_id, payload, None if triage else case.sealed)

    def keep(results: Sequence[Result]) -> None:
        with round_.ledger.writing() as entry:
            for request, outcome in results:
                entry.answer(entry.state.cases[request.case], name, request.seal, outcome)
        bar.advance(task, len(results))

    with bar:
        model.answer(requests(), keep)


def _tell_failures(round_: OpenRound, name: str, summary: Summary) -> None:
    failures = round_.state.failures[name].values()
    if not failures:
        return
    reasons = Counter(failure.error for failure in failures).most_common(3)
    told = (
        f"{round_.name} · {name}: {len(round_.state.answers[name]):,} answered, {len(failures):,} "
        f"failed ({'; '.join(f'{n:,}: {reason}' for reason, n in reasons)})."
    )
    if again := sum(failure.retry for failure in failures):
        advice = "Run again to retry them."
        if again < len(failures):
            advice = f"Run again to retry {again:,} of them, or with --retry-failed to retry all."
        summary.problems.append(("", f"{told} {advice}", UNANSWERED))
    else:
        summary.notes.append(f"{told} They are asked again only with --retry-failed.")


def _rows(round_: OpenRound) -> Iterator[Row]:
    state, question = round_.state, round_.settings.question
    for model in state.models:
        for case, answer in state.answers[model].items():
            top, p = question.top(answer.p)
            each = (
                dict(zip(question.labels, answer.p, strict=True))
                if isinstance(answer.p, list)
                else None
            )
            yield {
                "case_id": case,
                "model": model,
                "served_model": answer.served,
                "probability": p,
                "answer": top,
                "probabilities": each and orjson.dumps(each).decode(),
                "confidence": answer.confidence,
                "mass": answer.mass,
                "bounded": answer.bounded if answer.mass else None,
                "latency_ms": answer.latency_ms,
                "cost_usd": answer.cost,
            }
        for case, failure in state.failures[model].items():
            told = {
                "error": failure.error,
                "retry": failure.retry,
                "latency_ms": failure.latency_ms,
            }
            yield {"case_id": case, "model": model, "cost_usd": failure.cost, **told}
