"""Where each round stands, and what to do next."""

import shlex
from contextlib import suppress

import polars as pl

from nullband.core.errors import NullbandError
from nullband.core.question import question_flag
from nullband.core.rows import of_measurement
from nullband.report import clearance
from nullband.report.obstacles import Obstacle, obstacle
from nullband.report.words import more_traffic
from nullband.rounds.asking.approval import is_approved
from nullband.rounds.facts.freshness import is_fresh
from nullband.rounds.facts.going_on import PilotAdvice, pilot_advice
from nullband.rounds.facts.progress import CaseCounts, case_counts
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.looks import held_note
from nullband.rounds.measured import is_biased, measurements
from nullband.rounds.pilots import editable_models, is_outgrown, waits_to_be_named
from nullband.rounds.tries import next_tries
from nullband.rounds.variants import changed_models
from nullband.rounds.waiting import waiting_cases
from nullband.schemas import Tables, VerdictRow
from nullband.store.parquet import read_tables
from nullband.study.study import Study


class Status(CaseCounts):
    """`answered` counts the cases that any model has answered, and `missing` is the verdict's.

    `clearance` is the best of the round's models, and null unless its results are up to date.
    `summary` says it in sentences. `held_back_by` is lost_votes, copies, rare_answer or
    failed_calls, where that is what keeps the model from a certificate.

    `next_try` and its level are what asking the round's new models would cost. A round that
    `waits` starts only when it is named. A pilot says whether to `go_on`, and why in `advice`.
    """

    round: str
    question: str
    clearance: str | None
    summary: str | None
    held_back_by: str | None
    labels_missing: int | None
    draw: str
    answered: int
    failed: int
    missing: int | None
    next_try: int | None
    next_try_level: float | None
    waits: bool
    go_on: bool | None
    advice: str | None
    next: str


def status(study: Study, name: str) -> Status:
    round_, fresh = OpenRound.of(study, name), is_fresh(study, name)
    state = round_.state
    planned = min(next_tries(round_), key=lambda own: own.level, default=None)
    tables = _results(round_) if fresh else Tables()
    verdicts = tables.get("verdicts")
    best = min(verdicts or [], key=_distance, default=None)
    own = of_measurement(tables, best) if best else tables
    held = obstacle(best, own) if best else None
    advice = pilot_advice(round_, tables)
    row = Status(
        round=name,
        question=round_.question,
        clearance=best["clearance"] if best else None,
        summary=" ".join([clearance.answer(best, own), *clearance.conditions(best, own)])
        if best
        else held_note(round_),
        held_back_by=held.name if held else None,
        labels_missing=best["labels_missing"] if best and not best["barred_by"] else None,
        draw=round_.settings.draw,
        **case_counts(round_),
        answered=state.count(pl.col("answered")),
        failed=sum(state.failures(model).height for model in state.facts.models),
        missing=_cases_missing(round_, verdicts),
        next_try=planned.number if planned else None,
        next_try_level=planned.level if planned else None,
        waits=waits_to_be_named(study.whole, name),
        go_on=advice.go_on if advice else None,
        advice=advice.reason if advice else None,
        next="",
    )
    step = None if held else _with_traffic(round_, tables, best)
    step = step or _next_step(round_, row, fresh, held, advice)
    if row["waits"] and not row["sealed"] and not _is_advised(round_.study):
        step = f"after the pilot: {step}"
    return row | {"next": step}


def next_try(row: Status) -> str:
    """What follows the words "asking will be", for a row that has a next try."""
    stricter = "and later tries" if row["next_try"] == 1 else "which"
    return (
        f"try {row['next_try']} of its model, {stricter} must pass a stricter test. "
        'A round with purpose = "pilot" costs no try.'
    )


def _is_advised(study: Study) -> bool:
    """Whether some pilot, as it was last run and with nothing edited since, says to go on."""
    for name, settings in study.rounds.items():
        if settings.purpose == "pilot" and is_fresh(study, name):
            pilot = OpenRound.of(study, name)
            if (advice := pilot_advice(pilot, _results(pilot))) and advice.go_on:
                return True
    return False


def _results(round_: OpenRound) -> Tables:
    with suppress(NullbandError):
        tables: Tables = read_tables(round_.study, round_.name, (*clearance.TABLES, "forecasts"))
        return tables
    return Tables()


def _distance(v: VerdictRow) -> tuple[int, int]:
    """How far a model is from acting alone."""
    return ("certified", "not_yet", "out_of_reach").index(v["clearance"]), v["labels_missing"] or 0


def _cases_missing(round_: OpenRound, verdicts: list[VerdictRow] | None) -> int | None:
    if verdicts is not None:
        return max((v["cases_missing"] or 0 for v in verdicts if v["n"]), default=None)
    from nullband.stats.calibration.measurement import read_whole

    found = [] if is_biased(round_) else [m for m in measurements(round_) if m.judgements.height]
    stating_odds = (m for m in found if not m.judged.ranked)
    readings = (read_whole(m.judged, round_.settings.analysis, m.lost_share) for m in stating_odds)
    return max((reading.cases_missing for reading in readings), default=None)


def _next_step(
    round_: OpenRound, row: Status, fresh: bool, held: Obstacle | None, advice: PilotAdvice | None
) -> str:
    name, settings = round_.name, round_.settings
    if is_outgrown(round_.study.whole, name):
        return f"nullband report {name}"
    try:
        round_.require_unchanged()
    except NullbandError as error:
        return str(error)
    waiting = [] if fresh else [m for m in settings.models if len(waiting_cases(round_, m))]
    waiting += [] if fresh else changed_models(round_)
    if any(not is_approved(round_, model) for model in waiting):
        return f"nullband preview {name} --approve"
    supplied = (
        settings.labels or settings.labels_from or settings.from_deployment or not row["drawn"]
    )
    if waiting or (not fresh and (supplied or not row["to_label"])):
        return f"nullband run {name}"
    if len(round_.state.held_cases()):
        return f"nullband {'label' if row['to_label'] else 'run'} {name}"
    if held and (held.name == "lost_votes" or not row["to_label"]):
        return held.step
    if row["to_label"]:
        return f"nullband label {settings.labels_from or name}"
    if advice:
        return advice.step
    if _needs_a_better_model(round_, row):
        return f"nullband mistakes {name}"
    needs_no_more = settings.draw == "guided" or settings.purpose == "pilot"
    settled = row["clearance"] == "certified" or needs_no_more
    if not settled and settings.sample and (more := row["labels_missing"] or row["missing"]):
        return f"raise sample in [rounds.{name}] by about {more:,}, or start a new round"
    return f"nullband report {name}"


def _with_traffic(round_: OpenRound, tables: Tables, best: VerdictRow | None) -> str | None:
    """More labels come from the deployment, and a certificate goes back to it."""
    name, settings = round_.name, round_.settings
    if not settings.from_deployment or not best:
        return None
    if best["clearance"] == "certified":
        files = round_.study.settings.deployments[settings.from_deployment].policies
        model = f" --model {shlex.quote(best['model'])}" if len(tables["verdicts"]) > 1 else ""
        file = shlex.quote(files[0]) if len(files) == 1 else "FILE"
        return f"nullband policy {name}{question_flag(round_.question)}{model} --out {file}"
    if best["clearance"] == "not_yet" and best["labels_missing"]:
        return more_traffic(tables["rounds"][0], best["labels_missing"])
    return None


def _needs_a_better_model(round_: OpenRound, row: Status) -> bool:
    """Whether more labels are no way on: none would do, or the corpus has too few."""
    if row["clearance"] == "out_of_reach":
        return True
    left = round_.state.facts.draw.get("corpus", 0) - row["drawn"]
    is_short = row["clearance"] == "not_yet" and (row["labels_missing"] or 0) > left
    return is_short and bool(editable_models(round_))
