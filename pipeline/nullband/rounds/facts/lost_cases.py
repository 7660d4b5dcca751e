"""The table `lost_cases`: the drawn cases on which it is not known whether a model is right."""

import polars as pl

from nullband.rounds.frozen import OpenRound
from nullband.rounds.measured import MeasuredPairs, counted, training_rows
from nullband.stats.judgements import ANSWER_OR_TIE
from nullband.store.parquet import Rows

_COLUMNS = ("case_id", "served_model", ANSWER_OR_TIE, "exposed")


def lost_cases(round_: OpenRound, found: list[MeasuredPairs]) -> Rows:
    """It gives no answer away, since someone may yet label these cases."""
    if not found:
        return []
    models = list(dict.fromkeys(pairs.model for pairs in found))
    rows = pl.concat(
        _of_a_model(round_, model, [pairs for pairs in found if pairs.model == model])
        for model in models
    )
    first_to_say_so = pl.col("model").first().over("case_id", "answer")
    rows = rows.with_columns(
        answers_as=pl.when(pl.col("answer").is_not_null()).then(first_to_say_so)
    )
    gone = pl.DataFrame({"model": models * found[0].undrawn}, {"model": pl.String}).with_columns(
        position=round_.state.count() + pl.int_range(pl.len()).over("model"), why=pl.lit("vanished")
    )
    rows = pl.concat([rows.drop("answer"), gone], how="diagonal_relaxed")
    return rows.with_columns(pl.col("weight").fill_null(1))


def _of_a_model(round_: OpenRound, model: str, versions: list[MeasuredPairs]) -> pl.DataFrame:
    """A case has one row for all versions, so of several, none keeps its hidden score."""
    state, unmeasured = round_.state, versions[0].unmeasured.select(*_COLUMNS, "failed")
    parts = [unmeasured.drop("served_model", "answer") if versions[1:] else unmeasured]
    for pairs in versions:
        parts.append(pairs.withheld.select(_COLUMNS))
        parts += [
            own.select(_COLUMNS).filter("exposed") for own in (pairs.judgements, pairs.set_aside)
        ]
    if learned := training_rows(state, model):
        parts.append(state.cases(where=counted(round_) & pl.col("case_id").is_in(learned)))
    lost = pl.concat(parts, how="diagonal")
    why = (
        pl.when("failed")
        .then(pl.lit("failed"))
        .when(pl.col("case_id").is_in(state.facts.withheld.get(model, [])))
        .then(pl.lit("withheld"))
        .when("exposed")
        .then(pl.lit("exposed"))
        .when(pl.col("sealed") & pl.col("answer").is_null())
        .then(pl.lit("unanswered"))
        .otherwise(pl.lit("unlabelled"))
    )
    drawn = state.cases("position", "family", "weight", "cluster", "sealed", ids=lost["case_id"])
    rows = drawn.join(lost, "case_id", maintain_order="left")
    return rows.with_columns(model=pl.lit(model), why=why).drop("sealed", "exposed", "failed")
