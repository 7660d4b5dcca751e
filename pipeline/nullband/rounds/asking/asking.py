"""The one path that reaches a model, with every guard on it."""

from contextlib import AbstractContextManager

import polars as pl

from nullband.core import progress
from nullband.core.columns import beside
from nullband.core.errors import UNANSWERED, NullbandError, count, require, some
from nullband.core.files import locked
from nullband.core.hashing import digest
from nullband.core.id_index import IdIndex
from nullband.core.summary import Summary
from nullband.ledger import Entry, Ledger
from nullband.ledger.records import FROM_STUDY, Failure
from nullband.models.adapters import bundles_for
from nullband.models.model import Model
from nullband.rounds.asking.approval import is_approved
from nullband.rounds.asking.requests import Asking, carried_together
from nullband.rounds.audits import audit_cases
from nullband.rounds.back_test import back_test, next_first_looks, seal_from_file, seal_later_looks
from nullband.rounds.draw.draw import update_draw
from nullband.rounds.draw.record import gates_hash
from nullband.rounds.frozen import OpenRound
from nullband.rounds.guided import (
    NOT_IN_THE_FILE,
    is_scored,
    require_few_unscored,
    reveal,
)
from nullband.rounds.labels.importing import Import, plan_import, seal_import
from nullband.rounds.labels.label_files import fixed_labels, study_file
from nullband.rounds.labels.looks import held_note, release_settled, require_sources_settled
from nullband.rounds.payloads import projector_of, unchanged
from nullband.rounds.pilots import record_pilot_mates
from nullband.rounds.same_model import (
    as_begun,
    is_recorded_as_is,
    model_record,
    require_same_model,
)
from nullband.rounds.tries import guide_level, record_tries
from nullband.rounds.variants import asking_lock, record_edits, require_recorded
from nullband.rounds.waiting import askable, waiting_cases
from nullband.study.models import HttpModel, LocalModel, PythonModel, RecordedModel
from nullband.study.study import Study


def ask_models(questions: list[OpenRound], summary: Summary, *, retry_failed: bool) -> None:
    """Ask each model about the sealed cases that it has not answered, for a round's questions.

    Models that first answer here are tried together, and earlier ones keep their level.
    """
    round_ = questions[0]
    models = round_.settings.models
    with asking_lock(round_):  # Nothing is paid twice.
        for own in questions:
            try:
                record_edits(own)
            except NullbandError as error:
                summary.add_problem(error)
                return
            if any(len(waiting_cases(own, model)) for model in models):
                record_tries(own, newest=False)
        if not round_.settings.guide:  # New answers are not to hold back those that are settled.
            release_settled(round_)
        if guide := round_.settings.guide:
            _ask_each([round_], [guide], summary, retry_failed)
            try:
                _follow_the_guide(round_, summary)
            except NullbandError as error:
                summary.add_problem(error)
            reveal(round_)
        others = sorted(
            (m for m in models if m != guide), key=lambda m: isinstance(models[m], LocalModel)
        )
        if round_.settings.later_columns and not guide:
            try:
                _back_test_appeals(round_, others, summary, retry_failed)
            except NullbandError as error:
                summary.add_problem(error)
        else:
            _ask_each(questions, others, summary, retry_failed)
        release_settled(round_)
        if note := held_note(round_):
            summary.notes.append(f"{round_.name}: {note}")


def _ask_each(
    questions: list[OpenRound], models: list[str], summary: Summary, retry_failed: bool
) -> None:
    ledger = questions[0].ledger
    head = ledger.head
    for model in models:
        for group in carried_together(questions, model):
            try:
                for round_ in group:
                    round_.require_unchanged()
                    require_sources_settled(round_)
                _ask(group, model, summary, retry_failed)
            except NullbandError as error:
                about = group[0].name if group[1:] else group[0].written.key
                summary.add_problem(error, f"{about} · {model}")
    if ledger.head != head:
        for round_ in questions:
            record_tries(round_, newest=True)


def _follow_the_guide(round_: OpenRound, summary: Summary) -> None:
    """With a label file, a guided round is a back-test: it seals the rows that its walk picks."""
    settings = round_.settings
    require_few_unscored(round_)
    if not settings.labels or summary.problems or not is_scored(round_):
        return
    round_.require_unchanged()
    # A label that turns out to be exposed counts as an error, after which the walk wants more.
    has_more = True
    while has_more:
        rows, looks = back_test(round_, guide_level(round_), audit_cases(round_))
        has_more = _seal_picked(round_, rows)
        seal_from_file(round_, looks)


def _back_test_appeals(
    round_: OpenRound, models: list[str], summary: Summary, retry_failed: bool
) -> None:
    """Label some cases, ask about them and repeat those that are due, until the looks are spent."""
    round_.require_unchanged()
    if round_.settings.purpose == "pilot":
        seal_later_looks(round_)
        _ask_each([round_], models, summary, retry_failed)
        return
    has_more = True
    while has_more and not summary.problems:
        seal_later_looks(round_)
        has_more = _seal_picked(round_, next_first_looks(round_))
        _ask_each([round_], models, summary, retry_failed)
    seal_later_looks(round_)
    summary.notes[:] = dict.fromkeys(summary.notes)


def _seal_picked(round_: OpenRound, rows: pl.DataFrame) -> bool:
    """Seal those rows of a back-test's file. False if none was new."""
    settings = round_.settings
    if rows.is_empty():
        return False
    if reading := study_file(round_)[1]:
        reading.skips.clear()  # The walk may never pick those cases, and stops at one that it does.
    plan = plan_import(
        round_, rows, Import(settings.labels or "", FROM_STUDY, settings.labeller, reading)
    )
    require(not plan.doubts, f"Nothing was sealed. {' '.join(plan.doubts)}")
    return not seal_import(round_, plan).is_empty()


def spent_on(study: Study, model: str) -> float:
    """A model's spending cap is over the whole study."""
    ledgers = (Ledger.of(study, name) for name in Ledger.rounds(study))
    return sum(state.spent(model) for ledger in ledgers for state in ledger.states().values())


def host_lock(study: Study, entry: HttpModel) -> AbstractContextManager[None]:
    """One round at a time asks a host, so its rate limit and the cap hold across rounds."""
    return locked(study.scratch(f"locks/host-{digest(entry.host)[:16]}"))


def _ask(group: list[OpenRound], name: str, summary: Summary, retry_failed: bool) -> None:
    """`group` holds the questions that go in one request: one, unless the model is an API."""
    round_, entry = group[0], as_begun(group[0], name)
    due = {own.question: _due(own, name, summary, retry_failed) for own in group}
    if not any(map(len, due.values())):
        return
    if isinstance(entry, RecordedModel):
        record_pilot_mates(round_, name, due[round_.question])
        with progress.task(f"Reading the answers of {name}"):
            _take_recorded(round_, name, entry, due[round_.question], summary)
    else:
        require(
            all(is_approved(own, name) for own in group),
            "nothing was sent, because you have not approved it yet. See what would leave, and "
            f"agree: nullband preview {round_.name} --approve",
        )
        for own in group:
            record_pilot_mates(own, name, due[own.question])
        if isinstance(entry, HttpModel):
            _send(Asking(group, name, due), entry, summary, retry_failed)
        else:
            _compute(Asking(group, name, due), entry, summary)
    for own in group:
        _tell_failures(own, name, summary)


def _due(round_: OpenRound, name: str, summary: Summary, retry_failed: bool) -> pl.Series:
    entry, state = round_.settings.models[name], round_.state
    require_recorded(round_)
    require_same_model(round_, name)
    if isinstance(entry, HttpModel):
        bundles_for(entry, dict.fromkeys(round_.settings.questions, round_.settings.question))
        if entry.prompt_text:  # Before a request freezes the projection, which may be at fault.
            entry.require_fields(projector_of(round_).fields)
    if state.count() and state.facts.draw["gates"] != gates_hash(round_):
        update_draw(round_)
    waiting = waiting_cases(
        round_, name, retry_failed=retry_failed or not is_recorded_as_is(round_, name)
    )
    cases = unchanged(round_, waiting) if len(waiting) else waiting
    if gone := len(waiting) - len(cases):
        summary.notes.append(
            f"{round_.name}: {count(gone, 'case')} cannot be asked, because the document has "
            "changed or is gone."
        )
    return cases


def _send(asking: Asking, entry: HttpModel, summary: Summary, retry_failed: bool) -> None:
    from nullband.models.hosted import Hosted

    group, name, study = asking.group, asking.model, asking.group[0].study
    summary.notes += asking.notes
    if not (found := asking.payloads()):
        return
    with host_lock(study, entry):
        model = Hosted(
            entry,
            {own.question: own.settings.question for own in group},
            spent=spent_on(study, name) if entry.max_cost else 0,
            proven=bool(group[0].state.versions(name)),
            retrying=retry_failed,
            paid=group[0].state.paid_samples(name),
        )
        for own in group:
            with own.writing() as writing:
                _begin(own, name, writing)
        with progress.task(f"Asking {name}", len(found)) as advance:
            model.answer(asking.requests(found), lambda results: advance(asking.keep(results)))


def _compute(asking: Asking, entry: PythonModel | LocalModel, summary: Summary) -> None:
    [round_], name, found = asking.group, asking.model, asking.payloads()
    model: Model | None
    if isinstance(entry, PythonModel):
        from nullband.models.function import Function

        model = Function(entry, round_.settings.question, round_.study.root, round_.question)
    else:
        from nullband.rounds.asking.training import trained_model

        with progress.task(f"Training or loading {name}"):
            model = trained_model(round_, name, entry, found, summary)
    if model and found:
        with round_.writing() as writing:
            _begin(round_, name, writing)
        with progress.task(f"Asking {name}", len(found)) as advance:
            model.answer(
                asking.requests(found),
                lambda results: advance(
                    asking.keep([(r, {round_.question: said}) for r, said in results])
                ),
            )


def _begin(round_: OpenRound, name: str, entry: Entry) -> None:
    round_.freeze_request(entry, **fixed_labels(round_))
    if not is_recorded_as_is(round_, name):
        entry.record("model", **model_record(round_, name))


def _take_recorded(
    round_: OpenRound, name: str, entry: RecordedModel, cases: pl.Series, summary: Summary
) -> None:
    """Nothing leaves the machine, so no payload is made. An unsealed case's score stays hidden."""
    from nullband.models.recorded import read_recorded

    recorded = read_recorded(entry, round_.settings.question, round_.study.path(entry.file))
    summary.notes += recorded.notes
    places = IdIndex(recorded.frame["case_id"]).rows(cases)
    lacking, given = cases.filter(places < 0), recorded.frame[places[places >= 0]]
    labelled = pl.col("sealed") | (name == round_.settings.guide)
    if absent := round_.state.cases(ids=lacking, where=labelled)["case_id"].to_list():
        summary.notes.append(
            f"{round_.written.key} · {name}: {entry.file} has no answer for "
            f"{count(len(absent), 'case' if name == round_.settings.guide else 'sealed case')}: "
            f"{some(absent)}."
        )
    if len(lacking) == len(cases) and name != round_.settings.guide:
        return
    with round_.writing() as writing:
        _begin(round_, name, writing)
        truth = round_.settings.question.type == "truth"
        writing.recorded_answers(
            name,
            writing.state.cases("seal", ids=cases, where=askable(round_, name))
            .pipe(beside, given)
            .with_columns(p="p" if truth else "probabilities"),
        )
        if name == round_.settings.guide:  # Labelling waits until its whole pool was tried.
            for case in absent:
                writing.answer(case, name, None, Failure(NOT_IN_THE_FILE, retry=False))


def _tell_failures(round_: OpenRound, name: str, summary: Summary) -> None:
    if (failures := round_.state.failures(name)).is_empty():
        return
    reasons = failures["error"].value_counts().sort("count", "error", descending=True).head(3)
    told = (
        f"{round_.written.key} · {name}: "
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
