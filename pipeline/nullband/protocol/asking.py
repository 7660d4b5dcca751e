"""The one path that reaches a model, with every guard on it."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack

import polars as pl
from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from nullband.core.errors import UNANSWERED, NullbandError, count, require, some
from nullband.core.files import locked
from nullband.core.hashing import digest
from nullband.core.summary import Summary
from nullband.ledger import Entry, Ledger, Seal
from nullband.ledger.records import FROM_STUDY, Failure
from nullband.models.adapters import adapter_for
from nullband.models.model import Model, Request, Result
from nullband.privacy import Redacted
from nullband.protocol.approval import is_approved
from nullband.protocol.designs import audit_cases
from nullband.protocol.draw import gates_hash, update_draw
from nullband.protocol.frozen import OpenRound
from nullband.protocol.guided import back_test, is_scored, require_few_unscored, reveal
from nullband.protocol.importing import Import, plan_import, seal_import
from nullband.protocol.label_files import fixed_labels
from nullband.protocol.payloads import payloads, unchanged
from nullband.protocol.tries import guide_level, record_tries
from nullband.protocol.unchanged import is_recorded_as_is, model_record, require_same_model
from nullband.protocol.waiting import askable, waiting_cases
from nullband.study.models import HttpModel, LocalModel, PythonModel, RecordedModel
from nullband.study.study import Study


def ask_models(round_: OpenRound, summary: Summary, *, retry_failed: bool) -> None:
    """Ask each model about the sealed cases that it has not answered.

    Models that first answer here are tried together, and earlier ones keep their level.
    """
    models = round_.settings.models
    with locked(round_.study.scratch(f"locks/{round_.name}.asking")):  # Nothing is paid twice.
        if any(len(waiting_cases(round_, model)) for model in models):
            record_tries(round_, newest=False)
        if guide := round_.settings.guide:
            _ask_together(round_, [guide], summary, retry_failed)
            try:
                _follow_the_guide(round_, summary)
            except NullbandError as error:
                summary.add_problem(error)
            reveal(round_)
        others = sorted(
            (m for m in models if m != guide), key=lambda m: isinstance(models[m], LocalModel)
        )
        _ask_together(round_, others, summary, retry_failed)


def _ask_together(
    round_: OpenRound, models: list[str], summary: Summary, retry_failed: bool
) -> None:
    head = round_.ledger.head
    for model in models:
        try:
            round_.require_unchanged()
            _ask(round_, model, summary, retry_failed)
        except NullbandError as error:
            summary.add_problem(error, f"{round_.name} · {model}")
    if round_.ledger.head != head:
        record_tries(round_, newest=True)


def _follow_the_guide(round_: OpenRound, summary: Summary) -> None:
    """With a label file, a guided round is a back-test: it seals the rows that its walk picks."""
    settings = round_.settings
    require_few_unscored(round_)
    if not settings.labels or summary.problems or not is_scored(round_):
        return
    round_.require_unchanged()
    # A label that turns out to be exposed counts as an error, after which the walk wants more.
    while (rows := back_test(round_, guide_level(round_), audit_cases(round_))).height:
        plan = plan_import(round_, rows, Import(settings.labels, FROM_STUDY, settings.labeller))
        require(not plan.doubts, f"Nothing was sealed. {' '.join(plan.doubts)}")
        if seal_import(round_, plan).is_empty():
            return


def spent_on(study: Study, model: str) -> float:
    """A model's spending cap is over the whole study."""
    return sum(Ledger.of(study, name).read().spent(model) for name in Ledger.rounds(study))


def host_lock(study: Study, entry: HttpModel) -> AbstractContextManager[None]:
    """One round at a time asks a host, so its rate limit and the cap hold across rounds."""
    return locked(study.scratch(f"locks/host-{digest(entry.host)[:16]}"))


def _ask(round_: OpenRound, name: str, summary: Summary, retry_failed: bool) -> None:
    entry, state = round_.settings.models[name], round_.state
    require_same_model(round_, name)
    if isinstance(entry, HttpModel):
        adapter_for(entry, round_.settings.question)
    if state.count() and state.facts.draw["gates"] != gates_hash(round_):
        update_draw(round_)
    waiting = waiting_cases(
        round_, name, retry_failed=retry_failed or not is_recorded_as_is(round_, name)
    )
    if waiting.is_empty():
        return
    cases = unchanged(round_, waiting)
    if gone := len(waiting) - len(cases):
        summary.notes.append(
            f"{round_.name}: {count(gone, 'case')} cannot be asked, because the document has "
            "changed or is gone."
        )
    if cases.is_empty():
        return
    if isinstance(entry, RecordedModel):
        _take_recorded(round_, name, entry, cases, summary)
    else:
        _send(round_, name, entry, payloads(round_, cases), summary)
    _tell_failures(round_, name, summary)


def _send(
    round_: OpenRound,
    name: str,
    entry: HttpModel | PythonModel | LocalModel,
    found: dict[str, Redacted],
    summary: Summary,
) -> None:
    require(
        is_approved(round_, name),
        "nothing was sent, because you have not approved it yet. See what would leave, and "
        f"agree: nullband preview {round_.name} --approve",
    )
    study, question = round_.study, round_.settings.question
    model: Model | None
    with ExitStack() as stack:
        if isinstance(entry, HttpModel):
            from nullband.models.hosted import Hosted

            stack.enter_context(host_lock(study, entry))
            spent = spent_on(study, name) if entry.max_cost else 0
            model = Hosted(entry, question, spent=spent, proven=name in round_.state.facts.served)
        elif isinstance(entry, PythonModel):
            from nullband.models.function import Function

            model = Function(entry, question, study.root)
        else:
            from nullband.protocol.training import trained_model

            model = trained_model(round_, name, entry, found, summary)
        if model and found:
            with round_.writing() as writing:
                _begin(round_, name, writing)
            _put(round_, name, model, found)


def _begin(round_: OpenRound, name: str, entry: Entry) -> None:
    round_.freeze_request(entry, **fixed_labels(round_))
    if not is_recorded_as_is(round_, name):
        entry.record("model", **model_record(round_, name))


def _take_recorded(
    round_: OpenRound, name: str, entry: RecordedModel, cases: pl.Series, summary: Summary
) -> None:
    """Nothing leaves the machine, so no payload is made. The cases still need their seals."""
    from nullband.models.recorded import read_recorded

    recorded = read_recorded(entry, round_.settings.question, round_.study.path(entry.file))
    summary.notes += recorded.notes
    if absent := cases.filter(~cases.is_in(recorded.frame["case_id"].implode())).to_list():
        summary.notes.append(
            f"{round_.name} · {name}: {entry.file} has no answer for "
            f"{count(len(absent), 'case' if name == round_.settings.guide else 'sealed case')}: "
            f"{some(absent)}."
        )
    if len(absent) == len(cases) and name != round_.settings.guide:
        return
    with round_.writing() as writing:
        _begin(round_, name, writing)
        truth = round_.settings.question.type == "truth"
        writing.recorded_answers(
            name,
            writing.state.cases("seal", ids=cases, where=askable(round_, name))
            .join(recorded.frame, on="case_id", maintain_order="left")
            .with_columns(p="p" if truth else "probabilities"),
        )
        if name == round_.settings.guide:  # Labelling waits until its whole pool was tried.
            for case in absent:
                writing.answer(case, name, None, Failure("the file has no answer", retry=False))


def _put(round_: OpenRound, name: str, model: Model, found: dict[str, Redacted]) -> None:
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), disable=not sys.stderr.isatty())
    task = bar.add_task(f"Asking {escape(name)}", total=len(found))

    def keep(results: Sequence[Result]) -> None:
        with round_.writing() as entry:
            for request, outcome in results:
                entry.answer(request.case, name, request.seal, outcome)
        bar.advance(task, len(results))

    with bar:
        model.answer(_requests(round_, name, found), keep)


def _requests(round_: OpenRound, name: str, found: dict[str, Redacted]) -> Iterator[Request]:
    """Each request takes the seal that stands as it leaves."""
    state, allowed = round_.state, askable(round_, name)
    mark, standing = state.mark, _standing(round_, list(found), allowed)
    contents = {case: content for case, (content, _) in standing.items()}
    for case, payload in found.items():
        if (state := round_.state).mark != mark:
            touched, mark = state.touched_since(mark), state.mark
            standing = {c: held for c, held in standing.items() if c not in touched}
            standing |= _standing(round_, list(touched), allowed)
        content, seal = standing.get(case, (None, None))
        if content and content == contents.get(case):
            yield Request(case, payload, Seal(case, seal) if seal and not state.triage else None)


def _standing(
    round_: OpenRound, ids: list[str], allowed: pl.Expr
) -> dict[str, tuple[str, str | None]]:
    rows = round_.state.cases("content", "seal", ids=ids, where=allowed).iter_rows()
    return {case: (content, seal) for case, content, seal in rows}


def _tell_failures(round_: OpenRound, name: str, summary: Summary) -> None:
    if (failures := round_.state.failures(name)).is_empty():
        return
    reasons = failures["error"].value_counts().sort("count", "error", descending=True).head(3)
    told = (
        f"{round_.name} · {name}: "
        f"{round_.state.answers(name, hidden=name == round_.settings.guide).height:,} answered, "
        f"{failures.height:,} failed "
        f"({'; '.join(f'{n:,}: {reason}' for reason, n in reasons.iter_rows())})."
    )
    if again := int(failures["retry"].sum()):
        advice = "Run again to retry them."
        if again < failures.height:
            advice = f"Run again to retry {again:,} of them, or with --retry-failed to retry all."
        summary.problems.append(("", f"{told} {advice}", UNANSWERED))
    else:
        summary.notes.append(f"{told} They are asked again only with --retry-failed.")
