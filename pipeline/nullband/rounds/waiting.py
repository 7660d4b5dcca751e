"""Which cases a model may be asked about. This is rule 1: only those that a person has judged."""

import polars as pl

from nullband.rounds.frozen import OpenRound
from nullband.rounds.measured import counted, training_rows
from nullband.study.models import RecordedModel


def askable(round_: OpenRound, model: str) -> pl.Expr:
    """Selects the cases that may go to the model: those that are sealed or skipped.

    Triage asks first, and so yields no verdict. A guide scores its pool first, with every answer
    hidden, and scores no more once labelling has begun. A skipped case's score stays hidden too,
    and tells only which cutoffs it counts against. A file of answers is read for blanks as well.
    """
    ungated = ~pl.col("gated")
    if round_.settings.purpose == "triage":
        return ungated
    if round_.settings.guide == model:
        return ungated & ~pl.col("reached").any()
    if isinstance(round_.settings.models.get(model), RecordedModel):
        return ungated & ~pl.col("broken")
    return ungated & (pl.col("sealed") | pl.col("skipped")) & ~pl.col("broken")


def untried_cases(round_: OpenRound) -> pl.Series:
    """The cases of the pool that the guide has neither scored nor failed on for good."""
    guide = round_.settings.guide or ""
    waiting = waiting_cases(round_, guide)
    return waiting.filter(~waiting.is_in(round_.state.failed_for_good(guide).implode()))


def waiting_cases(round_: OpenRound, model: str, *, retry_failed: bool = False) -> pl.Series:
    """The cases that this model should be asked about now. Those never tried come first."""
    state, entry = round_.state, round_.settings.models.get(model)
    if entry is None or round_.settings.only_trains(entry):
        return pl.Series("case_id", [], dtype=pl.String)
    asks_first = round_.settings.purpose == "triage" or model == round_.settings.guide
    due = askable(round_, model)
    if not asks_first:
        due &= pl.col("sealed") | (counted(round_, held=True) & pl.col("sealed").any())
    if list(state.facts.served) == [model] and not state.pilot:  # Then the index can tell.
        due &= ~pl.col("answered")
    cases = state.cases("sealed", where=due)
    if not asks_first and not cases["sealed"].all():  # One that is sealed later is asked afresh.
        scored = state.answers(model, hidden=True)["case_id"].implode()
        cases = cases.filter(pl.col("sealed") | ~pl.col("case_id").is_in(scored))
    ids = cases["case_id"]
    if ids.is_empty():
        return ids
    failures = state.failures(model)
    done = [
        state.answers(model, hidden=model == round_.settings.guide)["case_id"],
        pl.Series(training_rows(state, model), dtype=pl.String),
    ]
    done += [] if retry_failed else [failures.filter(~pl.col("retry"))["case_id"]]
    ids = ids.filter(~ids.is_in(pl.concat(done).implode()))
    failed = ids.is_in(failures["case_id"].implode())
    return pl.concat([ids.filter(~failed), ids.filter(failed)])
