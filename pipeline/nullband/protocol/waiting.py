"""Which cases a model may be asked about. This is rule 1: only those whose label is sealed."""

import polars as pl

from nullband.protocol.frozen import OpenRound
from nullband.study.models import LocalModel


def askable(round_: OpenRound, model: str) -> pl.Expr:
    """Selects the cases that may go to the model.

    Triage asks first, and so yields no verdict. A guide scores its pool first, with every answer
    hidden, and scores no more once labelling has begun.
    """
    ungated = ~pl.col("gated")
    if round_.settings.purpose == "triage":
        return ungated
    if round_.settings.guide == model:
        return ungated & ~pl.col("reached").any()
    return ungated & pl.col("sealed") & ~pl.col("broken")


def untried_cases(round_: OpenRound) -> pl.Series:
    """The cases of a guided round's pool that its guide has neither scored nor failed on."""
    guide = round_.settings.guide or ""
    waiting = waiting_cases(round_, guide)
    return waiting.filter(~waiting.is_in(round_.state.failures(guide)["case_id"].implode()))


def waiting_cases(round_: OpenRound, model: str, *, retry_failed: bool = False) -> pl.Series:
    """The cases that this model should be asked about now. Those never tried come first."""
    state, entry = round_.state, round_.settings.models.get(model)
    ids = state.cases(where=askable(round_, model))["case_id"]
    if entry is None or (isinstance(entry, LocalModel) and entry.train_on == round_.name):
        return ids.clear()
    if list(state.facts.served) == [model]:  # Then the index says what it has answered.
        ids = state.cases(where=askable(round_, model) & ~pl.col("answered"))["case_id"]
    if ids.is_empty():
        return ids
    failures = state.failures(model)
    done = [
        state.answers(model, hidden=model == round_.settings.guide)["case_id"],
        pl.Series(state.facts.withheld.get(model, []), dtype=pl.String),
    ]
    done += [] if retry_failed else [failures.filter(~pl.col("retry"))["case_id"]]
    ids = ids.filter(~ids.is_in(pl.concat(done).implode()))
    failed = ids.is_in(failures["case_id"].implode())
    return pl.concat([ids.filter(~failed), ids.filter(failed)])
