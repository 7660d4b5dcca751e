"""The cases on which a model's answer and the label differ, surest first."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from nullband.core.analysis import CUTOFF_SLACK
from nullband.core.columns import beside
from nullband.core.rows import Row, where
from nullband.ledger import State
from nullband.ledger.variants import Variant
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.looks import under_appeal
from nullband.rounds.measured import answers_of, later_labels
from nullband.rounds.variants import numbered
from nullband.stats.answers import Judged
from nullband.stats.judgements import LATER_LOOKS, LOST_LOOK, judge

_CASE = pl.col("case_id")
SIDES = ("accept", "reject", "review")
COLUMNS = ("model", "served_model", "case_id", "probability", "answer", "label", "side")
"""Those of the table `mistakes`."""

_SCHEMA = pl.Schema(
    dict.fromkeys(COLUMNS, pl.String())
    | {"probability": pl.Float64(), "sureness": pl.Float64()}
    | {"ranked": pl.Boolean(), "variant": pl.Int32()}
)


def mistakes(round_: OpenRound, cutoffs: Sequence[Row], number: int | None = None) -> pl.DataFrame:
    """`COLUMNS`, with `ranked`, `sureness` and `variant`. `cutoffs` are the rows of that table.

    In a pilot they are those of each model's current variant, or of the one with that `number`.
    Only an answer that was given under a seal is read, and never a hidden score.
    """
    state, found = round_.state, [pl.DataFrame(schema=_SCHEMA)]
    labels = _labels(state).filter(~_CASE.is_in(under_appeal(round_).implode()))
    for model in state.facts.models:
        variants = numbered(round_, model)
        current = next((k for k, own in variants.items() if own is state.variant(model)), None)
        if number is not None and number not in variants:
            continue
        shown = number or current
        wrong = _wrong(round_, labels, model, variants[shown] if shown else None)
        wrong = wrong.with_columns(model=pl.lit(model), variant=pl.lit(shown, pl.Int32))
        for (served,), own in wrong.group_by("served_model", maintain_order=True):
            tested = where(cutoffs, model=model)
            if shown == current:  # An earlier variant has no cutoffs of its own.
                tested = where(tested, served_model=served)
            found.append(_placed(round_, own, tested).select(*_SCHEMA))
    return pl.concat(found).sort("sureness", descending=True, maintain_order=True)


def _labels(state: State) -> pl.DataFrame:
    """The label that the answers are held against, unless both later looks outvoted it."""
    cases = state.cases("label", "asked_label", "asked_order", where=pl.col("answered"))
    cases = cases.join(later_labels(state), on="case_id", how="left", maintain_order="left")
    second, third = map(pl.col, LATER_LOOKS)
    outvoted = pl.when((second == third) & (second != LOST_LOOK)).then(second)
    label = pl.coalesce(outvoted, "asked_label", "label")
    return cases.sort("asked_order").select("case_id", label=label).drop_nulls()


def _wrong(
    round_: OpenRound, labels: pl.DataFrame, model: str, variant: Variant | None
) -> pl.DataFrame:
    if variant:
        labels = labels.filter(_CASE.is_in(round_.state.ungated_in(variant).implode()))
    answers = answers_of(round_.state, model, round_.settings.question, variant=variant)
    return beside(labels, answers).filter(pl.col("answer") != pl.col("label"))


def _placed(round_: OpenRound, wrong: pl.DataFrame, tested: Sequence[Row]) -> pl.DataFrame:
    """With `side` and `sureness`, and without a judge's ties, which are no answers."""
    judged = judge(wrong, round_.settings.question)
    sides = _sides(judged, wrong["answer"], tested, round_.settings.analysis.signal)
    sureness = np.maximum(judged.p, 1 - judged.p) if judged.kind == "truth" else judged.p
    return wrong.with_columns(side=sides, sureness=sureness.round(9)).filter(~judged.tied)


def _sides(judged: Judged, answers: pl.Series, tested: Sequence[Row], signal: str) -> pl.Series:
    """Where each answer falls at the cutoffs in view."""
    sides = np.full(len(judged.p), "review", dtype=object)
    sure = judged.signals.get(judged.signal_name(signal))
    values = judged.p if judged.kind == "truth" or sure is None else sure.values
    for row in _cutoffs_in_view(tested):
        if row["side"] == "reject":
            past = values <= row["cutoff"] + CUTOFF_SLACK
        else:
            past = values >= row["cutoff"] - CUTOFF_SLACK
        if row["option"] is not None:
            past &= (answers == row["option"]).to_numpy()
        sides[past] = row["side"]
    return pl.Series(sides.tolist(), dtype=pl.String)


def _cutoffs_in_view(tested: Sequence[Row]) -> list[Row]:
    """One measurement's chosen cutoffs or, while it has none, each side's nearest to passing."""
    if chosen := where(tested, chosen=True):
        return chosen
    rows = [row for row in where(tested, measure="accuracy") if row["n"]]
    rows.sort(key=lambda row: (row["lower_bound"] or 0) - row["target"])
    return list({(row["side"], row["option"]): row for row in rows}.values())
