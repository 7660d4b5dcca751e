"""Cases that another system sends, each read as the same row or file of an inbox would be."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from nullband.core.errors import NullbandError, require
from nullband.core.paths import ABSENT, at
from nullband.core.values import fold
from nullband.deployment.deployment import Deployment
from nullband.deployment.inbox import Arrival
from nullband.inputs.corpus.table import row_document
from nullband.inputs.tables.cells import as_cell
from nullband.inputs.tables.table import Table
from nullband.policy.answering import look_up_in, question_asked
from nullband.policy.rules import Rules
from nullband.study.models import RecordedModel

if TYPE_CHECKING:
    import polars as pl

_REQUEST = "the request"


class Submitted(NamedTuple):
    """`given` is a text, or a row's fields. A text may have the row's other fields `beside` it."""

    case_id: str
    given: str | Mapping[str, Any]
    beside: Mapping[str, Any] | None = None

    @property
    def fields(self) -> Mapping[str, Any]:
        return self.beside or {} if isinstance(self.given, str) else self.given


def arrivals_of(deployment: Deployment, cases: Sequence[Submitted]) -> list[Arrival]:
    """An error if any of them cannot be read."""
    found = [_storable(deployment, case) for case in cases]
    if not (cases and deployment.recorded_stages):
        return found
    look_ups = {
        stage: look_up_in(_read(stage, entry, _table(cases, entry.id)), _REQUEST)
        for stage, entry in deployment.recorded_stages
    }
    return [
        case._replace(
            recorded={
                (stage.question_name, stage.content["model"]): look_up(case.case_id)
                for stage, look_up in look_ups.items()
            }
        )
        for case in found
    ]


def _storable(deployment: Deployment, case: Submitted) -> Arrival:
    """What could not be logged is refused here, where it fails no other caller's write."""
    try:
        arrival = _arrival(deployment, case)
        orjson.dumps([arrival.case_id, orjson.Fragment(arrival.whole or b"null")])
    except (orjson.JSONEncodeError, UnicodeError, RecursionError):
        raise NullbandError(
            f"The case {case.case_id[:60]!a} holds broken Unicode, or a value that is too large or "
            "too deep for JSON."
        ) from None
    return arrival


def _arrival(deployment: Deployment, case: Submitted) -> Arrival:
    policy, settings = deployment.questions[0].policy, deployment.settings
    texts = tuple(policy.content["text_columns"])
    if isinstance(case.given, str) and not case.beside:
        return Arrival.of(case.case_id, policy.preparer.document(case.given), texts or None)
    if named := settings.text:
        texts = (named,) if isinstance(named, str) else named
    texts = texts or ("text",)
    hidden = [*policy.content["hidden_columns"], settings.id or deployment.study.settings.corpus.id]
    return Arrival.of(case.case_id, row_document(_row(case, texts), texts, hidden), texts)


def _row(case: Submitted, texts: tuple[str, ...]) -> Mapping[str, Any]:
    row, named = dict(case.fields), f'The case "{case.case_id}"'
    if len(set(map(fold, row))) < len(row):
        raise NullbandError(f"{named} has two fields of one name, but for letter case. Keep one.")
    if not isinstance(case.given, str):
        if any(at(row, name) is ABSENT for name in texts):
            raise NullbandError(f"{named} has no text. It needs the fields {', '.join(texts)}.")
        return row
    if len(texts) > 1:
        raise NullbandError(f'{named} needs {", ".join(texts)} in "fields", in place of "text".')
    if at(row, texts[0]) is not ABSENT:
        raise NullbandError(f'{named} has its text twice: in "text", and as the field {texts[0]}.')
    return row | {texts[0]: case.given}


def _read(stage: Rules, entry: RecordedModel, table: Table) -> "pl.DataFrame":
    """Percentages are as in the round. A guess would depend on the other cases of a request."""
    from nullband.models.recorded import read_certified

    measured = stage.content["answer_columns"]
    in_percent = bool(measured and set(measured["percent"]) & set(measured["probabilities"]))
    # The reader's own error would quote the cell, and advise settings of a study.
    lenient = replace(entry, percent=entry.percent or in_percent, skip_invalid=True)
    read = read_certified(lenient, question_asked(stage), table, stage.content["judge"])
    invalid = read.frame.select("case_id", "error").drop_nulls()
    if invalid.height and not entry.skip_invalid:
        case_id, problem = invalid.row(0)
        raise NullbandError(f'The recorded answer of "{case_id}" cannot be used: {problem}.')
    require(
        lenient.percent or not set(read.columns["percent"]) & set(read.columns["probabilities"]),
        "The request has a probability over 1. Give them from 0 to 1, as the round had them.",
    )
    return read.frame


def _table(cases: Sequence[Submitted], id_column: str) -> Table:
    rows = [{fold(name): cell for name, cell in case.fields.items()} for case in cases]
    names = dict.fromkeys(name for row in rows for name in row if name != fold(id_column))
    columns: dict[str, Sequence[str]] = {
        name: [as_cell(row.get(name)) for row in rows] for name in names
    }
    columns[id_column] = [case.case_id for case in cases]
    return Table(_REQUEST, columns, range(1, len(cases) + 1))
