"""What a labeller is shown. It is the same for a gate's audit as for any other case."""

from collections.abc import Iterator, Sequence

import polars as pl

from nullband.core.document import under_columns
from nullband.core.errors import require
from nullband.core.question import Question
from nullband.core.values import fold
from nullband.rounds.draw.designs import design_of
from nullband.rounds.draw.draw import update_draw
from nullband.rounds.facts.freshness import catching_up, has_caught_up
from nullband.rounds.frozen import OpenRound
from nullband.rounds.guided import require_scored
from nullband.rounds.labels.sealing import seal_supplied
from nullband.rounds.payloads import column_names, documents
from nullband.study.study import Study


def open_for_labelling(
    study: Study, name: str, *, seal: bool = True, accept_shift: bool = False
) -> OpenRound:
    """With its draw up to date and, with `seal`, the labels that the study supplies sealed."""
    round_ = OpenRound.of(study, name)
    source = round_.written.labels_from or round_.written.from_deployment
    labels = round_.written.labels
    require(not source, f'"{name}" takes its labels from "{source}". Label that instead.')
    round_.require_unchanged()
    if not has_caught_up(round_, "draw"):
        with catching_up(round_, "draw"):
            update_draw(round_, accept_shift=accept_shift)
    if seal and labels and study.path(labels).exists() and not has_caught_up(round_, "labels"):
        with catching_up(round_, "labels"):
            seal_supplied(round_)
    require(
        round_.written.purpose != "triage" or round_.state.facts.served,
        f"A triage round is sorted by a model's answers. Get them first: nullband run {name}",
    )
    require_scored(round_)
    return round_


def cases_to_label(questions: Sequence[OpenRound]) -> pl.Series:
    """The cases that any of the questions wants, in order, with those that have a label already.

    A case is asked every question that drew it, also one that a gate decides. Leaving that one out
    would show what the gate does, and so which cases are its audits.
    """
    wanted = pl.concat(design_of(own).to_label()["case_id"] for own in questions)
    if len(questions) == 1:
        return wanted
    if questions[0].state.triage:
        return wanted.unique(maintain_order=True)
    # A question with gates draws further along the same order.
    draws = sorted((own.state.cases()["case_id"] for own in questions), key=len, reverse=True)
    order = pl.concat(draws).unique(maintain_order=True)
    return order.filter(order.is_in(wanted.implode()))


def shown_columns(*questions: OpenRound) -> list[str]:
    """The columns that the projection reads for any case, in its order."""
    stored = pl.concat(own.state.cases("columns")["columns"] for own in questions).unique()
    read = {column for names in map(column_names, stored) for column in names}
    places = {fold(name): k for k, name in enumerate(questions[0].settings.projection.fields)}
    return sorted(read, key=lambda column: (places.get(fold(column), len(places)), column))


def shown_texts(round_: OpenRound, ids: pl.Series, columns: list[str]) -> Iterator[tuple[str, str]]:
    """Each case with its text, unless its document is gone or is not the one that was drawn."""
    for case, document in documents(round_, ids):
        yield case, under_columns(document, columns, round_.corpus.text_columns)


def answer_names(question: Question) -> dict[str, str]:
    """Each label, and how a person reads it."""
    if question.type == "truth":
        return {"true": "yes", "false": "no"}
    return {label: label for label in question.labels}
