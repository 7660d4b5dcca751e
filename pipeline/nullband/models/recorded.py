"""Answers that already exist in a table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from nullband.core.columns import surely_distinct
from nullband.core.errors import NullbandError, require
from nullband.core.judges import JudgeScale
from nullband.core.question import Question, sums_to_one
from nullband.core.returned import sure_in
from nullband.core.values import is_missing
from nullband.inputs.columns.judges import JudgeScores, judge_scores, read_judge, states_probability
from nullband.inputs.columns.mapping import JudgeColumns
from nullband.inputs.columns.probabilities import probability_series
from nullband.inputs.tables import Table, read_table
from nullband.inputs.tables.margins import margin_rows
from nullband.inputs.tables.table import BLANKS, quoted
from nullband.schemas.policy import AnswerColumns, JudgeContent, answer_columns, scale_of
from nullband.study.models import RecordedModel

_BATCH_CELLS = 200_000
_SKIPPING = "To count such cases as failed and go on, set skip_invalid = true."


@dataclass(frozen=True)
class RecordedAnswers:
    """`frame` has a row for each id with an answer or an invalid cell, in the file's order.

    Its columns are case_id, served, p (for a truth question), probabilities (for the others),
    confidence, and error, which says why an answer cannot be scored. With a `judge`, these are
    scores, and it also has ranked, votes and sure_in, and from a tool's log its reasoning.
    """

    frame: pl.DataFrame
    notes: list[str]
    columns: AnswerColumns
    judge: JudgeColumns | None = None


def read_recorded(entry: RecordedModel, question: Question, path: Path) -> RecordedAnswers:
    """A case with no row, or an empty cell, stays unanswered until the file has it."""
    if not entry.answer:
        return _read_probabilities(entry, question, path)
    table = read_table(path, [entry.id, *entry.answers])
    named = _judge_columns(table, entry.answers, entry.confidences, entry.scale)
    if _states_probability(table, named, question):
        return _read_probabilities(entry, question, path)
    found = read_judge(table, named, question)
    margins = set(margin_rows(table)) if found.invalid else set()
    invalid = [row for row in found.invalid if row not in margins]
    if invalid and not entry.skip_invalid:
        raise NullbandError(f"{table.where(invalid)}: {found.invalid[invalid[0]]}. {_SKIPPING}")
    return _judged(table, entry, question, found)


def read_certified(
    entry: RecordedModel, question: Question, source: Path | Table, judge: JudgeContent | None
) -> RecordedAnswers:
    """New answers as a policy's own were read. What the cells look like changes nothing."""
    if not (judge and judge["answers"]):
        return _read_probabilities(entry, question, source)
    table = _table(source, [entry.id, *judge["answers"]])
    named = _judge_columns(table, judge["answers"], judge["confidences"], scale_of(judge))
    return _judged(table, entry, question, judge_scores(table, named, question))


def _table(source: Path | Table, columns: Sequence[str]) -> Table:
    return source if isinstance(source, Table) else read_table(source, columns)


def _judge_columns(
    table: Table, answers: Sequence[str], confidences: Sequence[str], scale: JudgeScale
) -> JudgeColumns:
    answers = table.log.columns_of(answers) if table.log else answers
    return JudgeColumns(
        tuple(table.need(name, "the model's answer") for name in answers),
        tuple(table.need(name, "the model's confidence") for name in confidences),
        scale,
    )


def _states_probability(table: Table, named: JudgeColumns, question: Question) -> bool:
    """One verdict with a share for its confidence does."""
    if named.scale.confidence_order or not len(named.answers) == len(named.confidences) == 1:
        return False
    if not states_probability(table, named.confidences[0]):
        return False
    verdicts = read_judge(table, replace(named, confidences=()), question)
    return not verdicts.columns.scale.grades


def _judged(
    table: Table, entry: RecordedModel, question: Question, found: JudgeScores
) -> RecordedAnswers:
    truth, nothing, named = question.type == "truth", [None] * len(found.scores), found.columns
    # The reader's reasons end in the cells, which a ledger and a log do not quote.
    errors = {row: reason.partition(' ("')[0] for row, reason in found.invalid.items()}
    rows = pl.DataFrame(
        [
            table.id_series(entry.id, "the model's id").alias("case_id"),
            pl.Series("p", found.scores if truth else nothing, pl.Float64),
            pl.Series("probabilities", nothing if truth else found.scores, pl.List(pl.Float64)),
            pl.Series("error", list(map(errors.get, range(len(nothing)))), pl.String),
            pl.Series("votes", found.votes, pl.UInt32),
        ]
    ).with_columns(
        served=_served(table, entry),
        confidence=pl.lit(None, pl.Float64),
        ranked=True,
        sure_in=pl.lit(sure_in(named.scale) if named.confidences else None, pl.String),
    )
    if reasons := table.log and table.log.reasons.get(named.answers[0]):
        rows = rows.with_columns(reasoning=table.series(reasons).replace("", None))
    rows = rows.with_row_index("row").filter(pl.col("case_id") != "")
    rows = _first_rows(table, rows, ["p" if truth else "probabilities"])
    rows = rows.filter((pl.col("votes") > 0) | pl.col("error").is_not_null()).drop("row")
    read = answer_columns([], served_model=entry.served_model and table.find(entry.served_model))
    return RecordedAnswers(rows, [], read, named)


def _read_probabilities(
    entry: RecordedModel, question: Question, source: Path | Table
) -> RecordedAnswers:
    names = entry.columns(question.labels)
    top_only = bool(entry.answer) or (question.type != "truth" and len(names) == 1)
    require(
        not top_only or entry.confidence,
        f'A {question.type} question needs a column per option: probability = "p_{{option}}". If '
        "the file has only the answer, name its column in answer, and how sure it was in "
        "confidence.",
    )
    table = _table(source, [entry.id, *names])
    require(
        not table.log or entry.answer or entry.probability,
        f'{table.name} is the log of a judge. Set answer = "verdict" for this model.',
    )
    columns = [table.need(name, "the model's probability", position=2) for name in names]
    notes, size = [], len(table.rows)
    if top_only:
        answers, columns = (
            columns[0],
            [table.need(entry.confidences[0], "the model's confidence")],
        )
    cells = pl.concat(map(table.series, columns))
    values, invalid, as_percent = probability_series(cells, percent=entry.percent)
    invalid_cells = invalid.arg_true()
    if len(invalid_cells):
        invalid_cells = invalid_cells.filter(~(invalid_cells % size).is_in(margin_rows(table)))
    invalid_rows = (invalid_cells % max(size, 1)).unique().sort()
    if len(invalid_rows) and not entry.skip_invalid:
        raise NullbandError(
            f"{table.where(invalid_rows.to_list())}: "
            f"{quoted(cells[invalid_cells[0]])} is not a probability from 0 to 1. If the "
            "column holds percentages, set percent = true for this model. If it holds verdicts or "
            "grades, name it in answer. " + _SKIPPING
        )
    stated = {f"stated {k}": values.slice(k * size, size) for k in range(len(columns))}
    if top_only:
        stated, unusable = _spread(table, answers, values, question, entry.skip_invalid)
        invalid_rows = pl.concat([invalid_rows, unusable])
        entry = replace(entry, confidence=None)
        notes.append(
            f"{table.name} has one answer and one confidence per case. The rest of the probability "
            "is shared evenly among the other options, so only the top answer's figures are the "
            "model's own."
        )
    rows = pl.DataFrame(stated).with_row_index("row")
    confidence, confidence_in_percent = _confidence(table, entry)
    read = answer_columns(
        columns,
        answer=answers if top_only else None,
        confidence=table.find(entry.confidences[0]) if entry.confidence else None,
        served_model=entry.served_model and table.find(entry.served_model),
        percent=(columns if as_percent or entry.percent else []) + confidence_in_percent,
    )
    rows = rows.with_columns(confidence=confidence, served=_served(table, entry))
    rows = rows.with_columns(case_id=table.id_series(entry.id, "the model's id"))
    rows = _first_rows(table, rows.filter(pl.col("case_id") != ""), list(stated)).filter(
        pl.any_horizontal(pl.col(*stated).is_not_null())
        | pl.col("row").is_in(invalid_rows.implode())
    )
    frame = rows.select("case_id", "served", "confidence").hstack(
        _checked(rows.select(*stated), question)
    )
    return RecordedAnswers(
        frame.select("case_id", "served", "p", "probabilities", "confidence", "error"),
        [*notes, f"{table.name} was read as percentages."] if as_percent else notes,
        read,
    )


def _spread(
    table: Table, column: str, sure: pl.Series, question: Question, skip_invalid: bool
) -> tuple[dict[str, pl.Series], pl.Series]:
    """A probability per option from an answer and its confidence, and the rows that give none."""
    cells, size = table.series(column), len(question.labels)
    known = {cell: question.label(cell) or "" for cell in cells.unique()}
    answer = cells.replace(known)
    blank = cells.is_in([cell for cell in known if is_missing(cell) and not known[cell]])
    unknown, unsure = (answer == "") & ~blank, (answer != "") & (sure <= 1 / size).fill_null(False)
    for faulty, problem in (
        (unknown, f"the answer is not {question.hint}"),
        (unsure, f"with a confidence of 1/{size} or less, the answer is not the likeliest option"),
    ):
        if faulty.any() and not skip_invalid:
            raise NullbandError(
                f"{table.where(faulty.arg_true().to_list())}: {problem}. {_SKIPPING}"
            )
    usable, rest = (answer != "") & ~unsure, (1 - sure) / (size - 1)
    shares = {
        f"stated {k}": pl.select(
            pl.when(usable).then(sure.zip_with(answer == label, rest))
        ).to_series()
        for k, label in enumerate(question.labels)
    }
    return shares, (unknown | unsure).arg_true()


def _confidence(table: Table, entry: RecordedModel) -> tuple[pl.Expr, list[str]]:
    """Its values, and its column if that holds percentages."""
    if not entry.confidence:
        return pl.lit(None, pl.Float64), []
    column = table.need(entry.confidences[0], "the model's confidence")
    values, _, as_percent = probability_series(table.series(column))
    return pl.lit(values), [column] if as_percent else []


def _served(table: Table, entry: RecordedModel) -> pl.Expr:
    if not entry.served_model:
        return pl.lit(entry.model, pl.String)
    cells = table.series(table.need(entry.served_model, "the model's served_model"))
    return pl.lit(cells.str.strip_chars(BLANKS).replace("", entry.model))


def _first_rows(table: Table, rows: pl.DataFrame, stated: list[str]) -> pl.DataFrame:
    """Each id's first row. A later row of that id must give the same answer."""
    if surely_distinct(rows["case_id"]):
        return rows
    differs = (pl.col(name).ne_missing(pl.col(name).first().over("case_id")) for name in stated)
    firsts = rows.with_columns(first=pl.col("row").first().over("case_id"))
    if (other := firsts.filter(pl.any_horizontal(differs))).height:
        first, row, case = other.select("first", "row", "case_id").row(0)
        raise NullbandError(
            f"{table.where([first, row])}: two different answers for {quoted(case)}. Keep one."
        )
    return rows.filter(pl.col("case_id").is_first_distinct())


def _checked(stated: pl.DataFrame, question: Question) -> pl.DataFrame:
    """p, probabilities and error, as `Question.probabilities` gives them for each row."""
    whole = stated.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    bad_sum = pl.lit(None, pl.String)
    shares = [pl.col(name) for name in stated.columns]
    if stated.width > 1:
        parts = stated.fill_null(0).iter_slices(_BATCH_CELLS // stated.width)
        total = pl.Series(
            [math.fsum(row) for part in parts for row in part.rows()], dtype=pl.Float64
        )
        off = {
            value: f"the probabilities sum to {value:.3g}, not 1"
            for value in total.unique()
            if not sums_to_one(value, stated.width)
        }
        if off:
            bad_sum = pl.lit(total.replace_strict(off, default=None, return_dtype=pl.String))
        shares = [share / total for share in shares]
    missing = pl.lit("the probability is missing or not a number")
    error = pl.when(whole).then(bad_sum).otherwise(missing)
    valid, truth = error.is_null(), question.type == "truth"
    return stated.with_columns(
        p=pl.when(valid).then(shares[-1]) if truth else pl.lit(None, pl.Float64),
        probabilities=pl.lit(None, pl.List(pl.Float64))
        if truth
        else pl.when(valid).then(pl.concat_list(shares)),
        error=error,
    ).drop(stated.columns)
