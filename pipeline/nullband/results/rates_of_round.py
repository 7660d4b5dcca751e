"""The cases behind a round's true rate: its draw, and the rest of the corpus if a file scores it.

Hidden scores are read here, and leave only as the blurred figures of `results.rates`.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import orjson
import polars as pl

from nullband.core import limits
from nullband.core.errors import NullbandError
from nullband.core.rows import Row
from nullband.results.rates import NoHelp, NoRate, RateCases, is_partly_answered
from nullband.rounds.draw.drawn import NO_CASES, describe, group_values, sampling_values
from nullband.rounds.draw.new_cases import draws_unique_texts
from nullband.rounds.frozen import OpenRound
from nullband.rounds.measured import (
    MeasuredPairs,
    blank_rows,
    counted,
    is_biased,
    is_sampled_at_random,
    scoring_version,
)
from nullband.stats.answers import from_confidence, with_design
from nullband.stats.cells import Ints
from nullband.stats.intervals import Estimate
from nullband.stats.judgements import design_in
from nullband.stats.rate import NONE, Population
from nullband.stats.selection import scores_differ
from nullband.study.models import RecordedModel

_DESCRIBED = ("gate", "decision", "groups", "cluster", "weight")
_P, _EACH = pl.col("p"), pl.col("probabilities")
_SCORE = {
    "answer": pl.coalesce((_P >= 0.5).cast(pl.Int64), _EACH.list.arg_max().cast(pl.Int64)),
    "sureness": pl.coalesce(pl.max_horizontal(_P, 1 - _P), _EACH.list.max()).round(9),
}
_NO_SCORES = pl.DataFrame(schema={"case_id": pl.String, "answer": pl.Int64, "sureness": pl.Float64})


def round_rates(round_: OpenRound, found: list[MeasuredPairs]) -> tuple[list[Row], Estimate]:
    """The rows of `rates`, and the share that fails, from the first model that helps with it.

    There is nothing to estimate before the first label, or once every document has one.
    """
    state, settings = round_.state, round_.settings
    sealed, documents = state.count(pl.col("sealed")), state.facts.draw.get("corpus")
    if not sealed or (documents and sealed >= documents):  # Labelled documents may have left.
        return [], Estimate()
    drawn, rows, each = _drawn(round_), [], []
    keys: list[tuple[str | None, str | None]] = [(pairs.model, pairs.served) for pairs in found]
    for model, served in keys or [(None, None)]:
        cases = _rate_cases(round_, drawn, model, served)
        own = cases.rows()
        rows += [{"model": model, "served_model": served} | row for row in own]
        each.append((own[0]["held_back_by"] is not None, cases))
    failing = [k for k, label in enumerate(settings.question.labels) if label in settings.failing]
    _, best = min(each, key=lambda pair: pair[0])
    return rows, best.share_with(failing) if failing else Estimate()


def _drawn(round_: OpenRound) -> pl.DataFrame:
    """The draw, in its order. A label counts as first sealed, and an exposed one is lost.

    A gate's sample is its cases up to the first that nobody was given, as its audits come first.
    """
    state, reached = round_.state, pl.col("reached")
    cases = state.cases(
        *("gate", "decision", "groups", "cluster", "weight", "family", "text", "reached"),
        *("label", "exposed", "asked_label", "asked_exposed"),
    )
    is_shown = ~pl.col("case_id").is_in(state.held_cases().implode())
    cases = cases.with_columns(
        reached & is_shown, pl.when(is_shown).then(pl.col("label", "asked_label"))
    )
    audited = reached if is_sampled_at_random(round_) else reached.cum_min().over("gate")
    in_sample = pl.col("case_id").is_in(state.cases(where=counted(round_))["case_id"].implode())
    exposed = pl.coalesce("asked_exposed", "exposed", False)
    return cases.with_columns(
        label=pl.when(~exposed).then(pl.coalesce("asked_label", "label")),
        sampled=pl.when(pl.col("gate").is_null()).then(in_sample).otherwise(audited),
    )


def _rate_cases(
    round_: OpenRound, drawn: pl.DataFrame, model: str | None, served: str | None
) -> RateCases:
    settings, no_rate = round_.settings, _why_no_rate(round_)
    guides = bool(model) and model == settings.guide and served == scoring_version(round_)
    shown = scores = _in_ledger(round_, model, served, hidden=False)
    no_help: NoHelp | None = None
    if guides:
        scores = _in_ledger(round_, model, served, hidden=True)
    elif (
        model and not no_rate and drawn["sampled"].sum() < round_.state.facts.draw.get("corpus", 0)
    ):
        recorded = _in_file(round_, model, served)
        both = shown.join(recorded, on="case_id", how="left")
        if recorded.height <= shown.height:
            no_help = "no_more_answers"
        elif any(both[name].ne_missing(both[f"{name}_right"]).any() for name in _SCORE):
            no_help = "answers_changed"
        else:
            try:
                drawn = pl.concat([drawn, _undrawn(round_, drawn)], how="diagonal")
                scores = recorded
            except NullbandError:
                no_help = "unreadable"
    else:
        no_help = "no_more_answers"
    frame = drawn.join(scores, on="case_id", how="left", maintain_order="left")
    cases = _population(round_, frame)
    if not no_help:
        is_shown = frame["case_id"].is_in(shown["case_id"].implode()).to_numpy()
        picked = frame["reached"].to_numpy() if guides else None
        cases = replace(cases, hidden=cases.scored & ~is_shown, picked=picked)
        if not guides and not is_partly_answered(cases) and _is_unlike_the_rest(cases):
            no_rate = "not_random"
    question, groups = settings.question, _groups(round_, frame["groups"])
    return RateCases(cases, question.labels, question.type == "truth", groups, no_rate, no_help)


def _why_no_rate(round_: OpenRound) -> NoRate | None:
    draw = round_.state.facts.draw
    if round_.settings.purpose == "triage" or is_biased(round_) or draw.get("not_random"):
        return "not_random"
    if source := round_.settings.source:
        earlier = round_.other(source)
        if round_.settings.labels_from and earlier.settings.purpose == "triage":
            return "not_random"
    if blank_rows(round_):
        return "not_declared"
    return "vanished" if draw.get("vanished") else None


def _in_ledger(
    round_: OpenRound, model: str | None, served: str | None, *, hidden: bool
) -> pl.DataFrame:
    given = round_.state.answers(model or "", "served", "p", "probabilities", hidden=hidden)
    return given.filter(served=served or "").select("case_id", **_SCORE)


def _in_file(round_: OpenRound, model: str, served: str | None) -> pl.DataFrame:
    """A recorded model's answers to the corpus. The stage `answers` tells of a file's faults."""
    from nullband.models.recorded import read_recorded

    entry = round_.settings.models.get(model)
    if isinstance(entry, RecordedModel):
        with suppress(NullbandError):
            path = round_.study.path(entry.file)
            rows = read_recorded(entry, round_.settings.question, path).frame.filter(
                pl.col("error").is_null(),
                pl.col("case_id").is_in(round_.corpus.ids.implode()),
                served=served or "",
            )
            return rows.select("case_id", **_SCORE)
    return _NO_SCORES


def _undrawn(round_: OpenRound, drawn: pl.DataFrame) -> pl.DataFrame:
    """The rest of the corpus. Its documents are read only if a gate or `unique` needs them."""
    ids = round_.corpus.ids.filter(~round_.corpus.ids.is_in(drawn["case_id"].implode()))
    if ids.is_empty():
        return NO_CASES.select("case_id")
    if not round_.settings.gates and not draws_unique_texts(round_):
        known = {"case_id": ids, "groups": group_values(round_, ids)}
        return pl.DataFrame(known | sampling_values(round_, ids))
    cases = describe(round_, ids)
    if draws_unique_texts(round_):
        text = pl.col("text")
        cases = cases.filter(text.is_first_distinct(), ~text.is_in(drawn["text"].implode()))
    return cases.select("case_id", *_DESCRIBED)


def _population(round_: OpenRound, frame: pl.DataFrame) -> Population:
    def places(name: str) -> pl.Expr:
        labels = pl.Enum(round_.settings.question.labels)
        return pl.col(name).cast(labels).to_physical().cast(pl.Int64)

    ungated_answer = pl.when(pl.col("gate").is_null()).then("answer")
    columns = frame.select(
        labels=places("label").fill_null(NONE),
        sampled=pl.col("sampled").fill_null(False),
        answers=pl.coalesce(places("decision"), ungated_answer, NONE),
        sureness=pl.col("sureness").fill_null(0),
        gates=(pl.col("gate").rank("dense").cast(pl.Int64) - 1).fill_null(NONE),
    )
    design = design_in(frame.select(pl.col("weight").fill_null(1), "cluster", "family"))
    return Population(
        **{column.name: column.to_numpy() for column in columns},
        weights=design.weights if design and design.weighted else None,
        clusters=design.clusters if design and design.size < frame.height else None,
    )


def _is_unlike_the_rest(cases: Population) -> bool:
    """As when the corpus has gained other documents since the sample was drawn."""
    own = cases.only(np.flatnonzero(cases.scored))
    scores = from_confidence(own.sureness, own.sampled)
    judged = replace(with_design(scores, own.weights, own.clusters), top=own.answers)
    return scores_differ(judged, own.sampled)


def _groups(round_: OpenRound, cells: pl.Series) -> dict[str, tuple[list[str], Ints]]:
    if not (names := round_.study.settings.corpus.groups):
        return {}
    cells = cells.fill_null("{}")
    texts = cells.unique().to_list()
    text_of_row = cells.cast(pl.Enum(texts)).to_physical().to_numpy()
    decoded, groups = [orjson.loads(text) for text in texts], {}
    for name in names:
        values, codes = np.unique([own.get(name) or "" for own in decoded], return_inverse=True)
        if len(values) <= limits.GROUPS:
            groups[name] = values.tolist(), codes[text_of_row]
    return groups
