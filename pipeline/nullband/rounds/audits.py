"""The gated cases that are labelled anyway, as the votes for each gate's own certificate."""

import math

import polars as pl

from nullband.core.question import Question
from nullband.rounds.frozen import OpenRound
from nullband.rounds.measured import as_one_family, blank_rows, is_sampled_at_random
from nullband.stats.cutoffs.gates import Audit
from nullband.stats.judgements import sample_of

GATES = ""
"""In place of a model's name, for the cases that the gates may have been fitted to."""

_AGREES = Question("Is the label the gate's answer?")


def audit_cases(round_: OpenRound) -> pl.Series:
    """The first gated cases of each gate, which are a random sample of what it decides."""
    gated = round_.state.cases("gate", where=pl.col("gated"))
    chosen = (gated.filter(gate=gate.title).head(gate.audit or 0) for gate in round_.settings.gates)
    return pl.concat([gated.clear(), *chosen])["case_id"]


def audits_of(round_: OpenRound, up_to: int | None = None) -> list[Audit]:
    """Each gate's votes among the first `up_to` cases of the draw.

    They are its audits, or all its cases if a file has labelled every one. An audit without a label
    is wrong, so labelling it later is no second look. One that was changed to the gate's answer
    after results were out stays wrong, since people correct labels where a rule disagreed.
    """
    settings, state = round_.settings, round_.state
    if not settings.answering_gates:
        return []
    drawn = pl.col("position") < (state.count() if up_to is None else up_to)
    gated = state.cases(
        *("gate", "decision", "label", "exposed", "reached", "family", "cluster", "weight"),
        where=pl.col("gated") & drawn,
    )
    gated = as_one_family(gated, state.facts.pilot_mates.get(GATES, []))
    if is_sampled_at_random(round_):
        gated = gated.filter("reached")
    first = state.labels_before_results(gated["case_id"]).rename({"label": "first_label"})
    agrees = (pl.col("label") == pl.col("decision")) & (pl.col("first_label") == pl.col("decision"))
    gated = gated.join(first, on="case_id", how="left", maintain_order="left").with_columns(
        label=agrees.fill_null(False).cast(pl.String),
        lost=pl.col("label").is_null() | pl.col("exposed").fill_null(False),
        probability=1.0,
        weight=pl.col("weight").fill_null(1),
        heaviest=pl.lit(state.facts.draw.get("heaviest"), pl.Float64),
    )
    ungated = state.cases("weight", where=~pl.col("gated") & drawn)["weight"].fill_null(1).sum()
    found = []
    for gate in settings.answering_gates:
        own, size = gated.filter(gate=gate.title), gate.audit or 0
        all_of_them = own.height > size and own["reached"].all() and not settings.guide
        voting = own if all_of_them else own.head(size)
        blanks = math.ceil(blank_rows(round_) * voting.height / max(1, own.height) - 1e-9)
        audit = Audit(
            gate.title,
            settings.question.label(gate.otherwise) or "",
            sample_of(voting, _AGREES, unscored=blanks),
            per_ungated=float(own["weight"].sum()) / (float(ungated) or 1),
            target=settings.target_of(gate),
            complete=bool(settings.guide) or (own.height >= size and not all_of_them),
        )
        found.append(audit)
    return found
