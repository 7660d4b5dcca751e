"""How far a round has come, from its ledger alone."""

from typing import TypedDict

import polars as pl

from nullband.core.columns import surely_distinct
from nullband.ledger.records import FROM_DEPLOYMENT, Record
from nullband.rounds.draw.designs import design_of
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.looks import looks_left
from nullband.rounds.measured import has_appeals, is_biased, one_look
from nullband.rounds.tries import tries_of
from nullband.rounds.waiting import waiting_cases
from nullband.schemas import ModelRow, RoundRow
from nullband.stats.intervals import Estimate
from nullband.study.models import HttpModel, identity, is_pinned


class CaseCounts(TypedDict):
    drawn: int
    gated: int
    sealed: int
    skipped: int
    to_label: int
    broken: int
    exposed: int


def case_counts(round_: OpenRound) -> CaseCounts:
    state, sealed = round_.state, pl.col("sealed")
    return {
        "drawn": state.count(),
        "gated": state.count(pl.col("gated")),
        "sealed": state.count(sealed),
        "skipped": state.count(pl.col("skipped")),
        "to_label": labels_left(round_),
        "broken": state.count(pl.col("broken")),
        "exposed": int(state.cases("exposed", where=sealed)["exposed"].sum()),
    }


def labels_left(round_: OpenRound) -> int:
    """With the repeats, which a guided round's own count includes."""
    repeats = 0 if round_.settings.guide and round_.state.holds_answers else looks_left(round_)
    return design_of(round_).labels_left() + repeats


def round_facts(round_: OpenRound, failing: Estimate, cleanup: pl.DataFrame) -> RoundRow:
    state, settings, counts = round_.state, round_.settings, case_counts(round_)
    contents = state.cases("content", where=~pl.col("gated"))["content"]
    labellers = set(state.cases("labeller", where=pl.col("sealed"))["labeller"].unique()) - {""}
    exports = _exports(round_)
    labellers = labellers.union(*(read.get("labellers", ()) for read in exports))
    # Each export of a project repeats the one before, so their counts are not added up.
    fullest = max(reversed(exports), key=lambda read: read["compared"], default={})
    chosen_by = state.facts.draw.get("chosen_by", settings.cases)
    stretch, came_by = round_.stretch_drawn, _ways_in(round_)
    return RoundRow(
        question_name=round_.question,
        question=settings.question.text,
        question_type=settings.question.type,
        ruler=settings.ruler or None,
        purpose=settings.purpose,
        draw=settings.draw,
        guide=settings.guide,
        appeals=state.holds_answers,
        held=len(state.held_cases()),
        chosen_by="disagreed" if is_biased(round_) else chosen_by,
        corpus=state.facts.draw.get("corpus"),
        drawn=counts["drawn"],
        gated=counts["gated"],
        sealed=counts["sealed"],
        skipped=counts["skipped"],
        to_label=counts["to_label"],
        broken=counts["broken"],
        exposed=counts["exposed"],
        duplicates=0 if surely_distinct(contents) else len(contents) - contents.n_unique(),
        labellers=", ".join(sorted(labellers)) or None,
        rule_made=bool(settings.label_rule),
        fields=", ".join(settings.projection.fields)
        or f"the fields of {settings.projection.build}",
        variants=_variants(round_),
        one_look=one_look(round_),
        failing=cleanup.height,
        asserting=int(cleanup["asserts"].sum()),
        failing_share=failing.value,
        failing_share_low=failing.low,
        failing_share_high=failing.high,
        ledger_head=round_.ledger.head or None,
        label_tools=", ".join(sorted({read["tool"] for read in exports})) or None,
        shared_cases=fullest.get("compared", 0),
        disputed=len(fullest.get("disputed", ())),
        deployment=stretch.deployment if stretch else None,
        first_day=stretch.first_day if stretch else None,
        audit_share=stretch.share if stretch else None,
        labels_by_sheet=came_by.count(f"{FROM_DEPLOYMENT}sheet"),
        labels_by_api=came_by.count(f"{FROM_DEPLOYMENT}api"),
    )


def _ways_in(round_: OpenRound) -> list[str]:
    """The source of each label that is a deployment's, also through another round."""
    if not round_.stretch_drawn:
        return []
    sealed, origin = round_.state.cases(where=pl.col("sealed"))["case_id"], round_
    while origin.settings.labels_from:
        origin = origin.other(origin.settings.labels_from)
    return origin.state.cases("source", ids=sealed)["source"].to_list()


def _exports(round_: OpenRound) -> list[Record]:
    """What was read from labelling tools, here or in the round whose labels this one takes."""
    source = round_.settings.labels_from
    return [
        *(_exports(round_.other(source)) if source else ()),
        *round_.state.facts.exports.values(),
    ]


def model_facts(round_: OpenRound) -> list[ModelRow]:
    state, models, rows = round_.state, round_.settings.models, []
    for name in {**state.facts.models, **models}:
        entry, held = models.get(name), state.facts.models.get(name)
        if round_.settings.only_trains(entry):
            continue
        asked = held["identity"] if held else identity(models[name])
        served, training = state.versions(name), state.facts.training.get(name)
        times = state.answers(name, "latency_ms")["latency_ms"]
        hosted = served and isinstance(entry, HttpModel)
        row = ModelRow(
            model=name,
            kind=asked["kind"],
            requested_model=asked.get("model"),
            wording=asked.get("wording") or asked.get("prompt_text"),
            appeals=has_appeals(round_, name),
            versions=len(served),
            pinned=is_pinned(asked["model"], served) if hosted else None,
            answered=len(times),
            failed=state.failures(name).height,
            waiting=len(waiting_cases(round_, name)),
            trained_on=len(training["cases"]) if training else None,
            withheld=len(set(state.facts.withheld.get(name, []))) if training else None,
            pilot_mates=len(set(state.facts.pilot_mates.get(name, []))),
            cost_usd=state.cost(name) or None,
            latency_median_ms=times.quantile(0.5, "linear"),
            latency_p95_ms=times.quantile(0.95, "linear"),
        )
        rows.append(row)
    return rows


def _variants(round_: OpenRound) -> int:
    """How many tries these labels have had, here and in earlier rounds."""
    own = tries_of(round_).values()
    earlier = (row for found in own for row in found.earlier if row["same_labels"])
    names = [*earlier, *(found.name for found in own)]
    return len({(row["round"], row["model"], row["served"], row["variant"]) for row in names})
