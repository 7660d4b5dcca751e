"""The stage `answers`: ask each model about the sealed cases that it has not answered."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from nullband.core.summary import Summary
from nullband.rounds.asking.asking import ask_models
from nullband.rounds.facts.seals import seal_tables
from nullband.rounds.frozen import OpenRound
from nullband.rounds.measured import answers_of
from nullband.rounds.waiting import waiting_cases
from nullband.stages.questions import for_each_question
from nullband.store.parquet import write_tables
from nullband.study.study import Study


def answers(study: Study, name: str, *, retry_failed: bool = False) -> Summary:
    asked, questions = Summary(), OpenRound.each(study, name)
    seals_before = [round_.state.mark.seals for round_ in questions]
    ask_models(questions, asked, retry_failed=retry_failed)
    for round_, before in zip(questions, seals_before, strict=True):
        if round_.state.mark.seals > before:  # A back-test seals the labels that the answers pick.
            write_tables(round_.study, name, round_.ledger.head, seal_tables(round_))
    return replace(asked, counts=_listed(study, name).counts)


@for_each_question
def _listed(study: Study, name: str) -> Summary:
    round_, summary = OpenRound.of(study, name), Summary()
    parts = list(_rows(round_))
    rows = pl.concat(parts, how="diagonal_relaxed") if parts else pl.DataFrame()
    write_tables(study, name, round_.ledger.head, {"answers": rows})
    waiting = (waiting_cases(round_, model, retry_failed=True) for model in round_.settings.models)
    summary.counts = {
        "answered": rows["answer"].count() if parts else 0,
        "unanswered": sum(map(len, waiting)),
    }
    return summary


def _rows(round_: OpenRound) -> Iterator[pl.DataFrame]:
    state, question = round_.state, round_.settings.question
    each = pl.col("probabilities")
    as_json = pl.struct(each.list.get(k).alias(label) for k, label in enumerate(question.labels))
    for model in state.facts.models:
        given = answers_of(
            state, model, question, "mass", "bounded", "latency_ms", "cost", "samples"
        )
        yield given.rename({"cost": "cost_usd"}).with_columns(
            model=pl.lit(model),
            probabilities=None if question.type == "truth" else as_json.struct.json_encode(),
            bounded=pl.when(pl.col("mass") > 0).then("bounded"),
        )
        yield state.failures(model).rename({"cost": "cost_usd"}).with_columns(model=pl.lit(model))
