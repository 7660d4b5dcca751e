"""The search for weak slices among a round's labelled cases. It reads no hidden answer."""

from dataclasses import replace

import numpy as np
import polars as pl

from nullband.core import limits
from nullband.core.document import Document
from nullband.core.hashing import fraction
from nullband.core.rows import Row
from nullband.core.values import fold
from nullband.inputs.columns.purposes import descriptive_columns
from nullband.inputs.corpus.gates import cell_of
from nullband.privacy import Projector
from nullband.results.slices import MOST_CASES, slice_rows, within_budget
from nullband.rounds.frozen import OpenRound
from nullband.rounds.measured import MeasuredPairs, answers_of, without_training
from nullband.rounds.payloads import documents
from nullband.stats.answers import Judged
from nullband.stats.cells import Ints
from nullband.stats.judgements import judge
from nullband.stats.slices import FEWEST_CASES, Searched

_SURENESS_BANDS = (0.25, 0.5, 0.75)


def round_slices(round_: OpenRound, found: list[MeasuredPairs]) -> list[Row]:
    return [
        {"model": pairs.model, "served_model": pairs.served} | row
        for pairs in found
        for row in _slices(round_, pairs)
    ]


def _slices(round_: OpenRound, pairs: MeasuredPairs) -> list[Row]:
    cases = _labelled(round_, pairs)
    if cases.height < 2 * FEWEST_CASES or (cases["answer"] == cases["label"]).all():
        return []
    read = dict(within_budget(documents(round_, cases["case_id"]), lambda own: len(own[1].text)))
    cases = cases.filter(pl.col("case_id").is_in(list(read)))
    if cases.height < 2 * FEWEST_CASES:
        return []
    judged, own = judge(cases, pairs.question), [read[case] for case in cases["case_id"]]
    searched = Searched(
        ~judged.agrees,
        np.array([fraction("half", case) for case in cases["case_id"]]),
        [document.text for document in own],
        {name: [cell_of(document, name) or "" for document in own] for name in _columns(round_)},
        related=judged.clusters,
        strata=_strata(judged) if pairs.model == round_.settings.guide else None,
    )
    whole_text = replace(round_.settings.projection, fields=("text",), build=None, keep_names=False)
    projector = Projector(whole_text, round_.study.root)

    def redact(row: int, text: str) -> str:
        return str(projector.payload(Document(text, own[row].meta)).data["text"])

    return slice_rows(judged, searched, redact)


def _labelled(round_: OpenRound, pairs: MeasuredPairs) -> pl.DataFrame:
    """The measured pairs or, for a guide, all that it has had labelled, as first sealed."""
    cases, state = pairs.judgements, round_.state
    if pairs.model == round_.settings.guide:
        cases = state.cases(
            *("position", "family", "cluster", "weight", "asked_label", "asked_exposed"),
            where=~pl.col("gated") & pl.col("reached"),
        )
        cases = cases.rename(lambda name: name.removeprefix("asked_")).drop_nulls("label")
        answers = answers_of(state, pairs.model, pairs.question)
        cases = without_training(cases, state, pairs.model).join(answers, on="case_id")
        cases = cases.filter(pl.col("served_model") == pl.lit(pairs.served, pl.String))
        cases = cases.with_columns(pl.col("weight").fill_null(1))
    return cases.filter(~pl.col("exposed")).bottom_k(MOST_CASES, by="position").sort("position")


def _strata(judged: Judged) -> Ints:
    """A guide picks cases by their scores, so each is compared only with those of a like score."""
    sureness = next(iter(judged.signals.values())).values
    bands = np.searchsorted(np.quantile(sureness, _SURENESS_BANDS), sureness)
    return np.asarray(2 * bands + (judged.p >= 0.5) if judged.kind == "truth" else bands)


def _columns(round_: OpenRound) -> list[str]:
    """Declared groups have a test of their own."""
    corpus = round_.study.settings.corpus
    taken = [*corpus.groups, *round_.sampling().values(), *round_.corpus.text_columns]
    left_out = set(map(fold, [*taken, *round_.settings.projection.redact_columns]))
    free = [name for name in round_.corpus.keys if fold(name) not in left_out]
    return descriptive_columns(free)[: limits.SLICE_COLUMNS]
