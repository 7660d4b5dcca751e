"""The cases on which a model's answer and the label differ, surest first."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nullband.core.analysis import CUTOFF_SLACK
from nullband.core.rows import Row, where
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.looks import under_appeal
from nullband.rounds.measured import answers_of, later_labels
from nullband.stats.answers import Judged
from nullband.stats.judgements import LATER_LOOKS, LOST_LOOK, judge

SIDES = ("accept", "reject", "review")
COLUMNS = ("model", "served_model", "case_id", "probability", "answer", "label", "side")
"""Those of the table `mistakes`."""


def mistakes(round_: OpenRound, cutoffs: Sequence[Row]) -> pl.DataFrame:
    """`COLUMNS`, with `ranked` and `sureness`. `cutoffs` are the rows of that table.

    Only an answer that was given under a seal is read, and never a hidden score.
    """
    question, state = round_.settings.question, round_.state
    labels = _labels(round_).filter(~pl.col("case_id").is_in(under_appeal(round_).implode()))
    found = []
    for model in state.facts.models:
        answers = answers_of(state, model, question)
        pairs = labels.join(answers, on="case_id", maintain_order="left")
        wrong = pairs.filter(pl.col("answer") != pl.col("label")).with_columns(model=pl.lit(model))
        for (served,), own in wrong.group_by("served_model", maintain_order=True):
            judged = judge(own, question)
            tested = where(cutoffs, model=model, served_model=served)
            sides = _sides(judged, own["answer"], tested, round_.settings.analysis.signal)
            sureness = np.maximum(judged.p, 1 - judged.p) if judged.kind == "truth" else judged.p
            rows = own.with_columns(side=sides, sureness=sureness.round(9)).filter(~judged.tied)
            found.append(rows.select(*_SCHEMA))
    every = pl.concat([pl.DataFrame(schema=_SCHEMA), *found])
    return every.sort("sureness", descending=True, maintain_order=True)


_SCHEMA = pl.Schema(
    dict.fromkeys(COLUMNS, pl.String())
    | {"probability": pl.Float64(), "ranked": pl.Boolean(), "sureness": pl.Float64()}
)


def _labels(round_: OpenRound) -> pl.DataFrame:
    """In a pilot the latest label, and elsewhere the one that a model met, unless both later looks
    outvoted it."""
    state = round_.state
    cases = state.cases("label", "asked_label", "asked_order", where=pl.col("answered"))
    cases = cases.join(later_labels(state), on="case_id", how="left").sort("asked_order")
    second, third = map(pl.col, LATER_LOOKS)
    outvoted = pl.when((second == third) & (second != LOST_LOOK)).then(second)
    label = pl.coalesce(outvoted, "asked_label", "label")
    if round_.settings.purpose == "pilot":
        label = pl.coalesce("label", "asked_label")
    return cases.select("case_id", label=label).drop_nulls()


def _sides(judged: Judged, answers: pl.Series, tested: Sequence[Row], signal: str) -> pl.Series:
    """Where each answer falls at the cutoffs in view."""
    sides = np.full(len(judged.p), "review", dtype=object)
    sure = judged.signals.get(judged.signal_name(signal))
    values = judged.p if judged.kind == "truth" or sure is None else sure.values
    for row in cutoffs_in_view(tested):
        if row["side"] == "reject":
            past = values <= row["cutoff"] + CUTOFF_SLACK
        else:
            past = values >= row["cutoff"] - CUTOFF_SLACK
        if row["option"] is not None:
            past &= (answers == row["option"]).to_numpy()
        sides[past] = row["side"]
    return pl.Series(sides.tolist(), dtype=pl.String)


def cutoffs_in_view(tested: Sequence[Row]) -> list[Row]:
    """One measurement's chosen cutoffs or, while it has none, each side's nearest to passing."""
    if chosen := where(tested, chosen=True):
        return chosen
    rows = [row for row in where(tested, measure="accuracy") if row["n"]]
    rows.sort(key=lambda row: (row["lower_bound"] or 0) - row["target"])
    return list({(row["side"], row["option"]): row for row in rows}.values())
