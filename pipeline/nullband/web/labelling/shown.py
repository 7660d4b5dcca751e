"""What a labeller is shown. It is the same for a gate's audit as for any other case."""

import orjson

from nullband.core.errors import require
from nullband.core.summary import Summary
from nullband.ledger import Case
from nullband.protocol.draw import update_draw
from nullband.protocol.frozen import OpenRound
from nullband.protocol.payloads import document_of
from nullband.stages.labels import seal_supplied
from nullband.study.study import Study


def open_for_labelling(
    study: Study, name: str, *, seal: bool = True, accept_shift: bool = False
) -> OpenRound:
    """With its draw up to date and, with `seal`, the labels that the study supplies sealed."""
    round_ = OpenRound.of(study, name)
    source = round_.written.labels_from
    require(not source, f'"{name}" takes its labels from "{source}". Label that round instead.')
    update_draw(round_, accept_shift=accept_shift)
    if seal and round_.written.labels and study.path(round_.written.labels).exists():
        seal_supplied(round_, Summary())
    require(
        round_.written.purpose != "triage" or any(round_.state.answers.values()),
        f"A triage round is sorted by a model's answers. Get them first: nullband run {name}",
    )
    return round_


def shown_columns(round_: OpenRound) -> list[str]:
    """The columns that the projection reads for any case, beside those that make up the text."""
    read = {column for case in round_.state.cases.values() for column in case.columns}
    texts = {name.casefold() for name in round_.study.settings.corpus.text_columns}
    return sorted(column for column in read if column.casefold() not in texts)


def shown_text(round_: OpenRound, case: Case, columns: list[str]) -> str | None:
    """None if the document is gone, or is no longer the one that was drawn."""
    if (document := document_of(round_, case)) is None:
        return None
    values = {column: document.meta.get(column, "") for column in columns}
    lines = [
        f"{column}: {value if isinstance(value, str) else orjson.dumps(value).decode()}"
        for column, value in values.items()
    ]
    return "\n".join([*lines, "", document.whole]) if lines else document.whole


def answer_names(round_: OpenRound) -> dict[str, str]:
    """Each label, and how a person reads it."""
    question = round_.settings.question
    if question.type == "truth":
        return {"true": "yes", "false": "no"}
    return {label: label for label in question.labels}
