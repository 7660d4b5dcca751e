"""Where each round stands, and what to do next."""

from contextlib import suppress
from typing import TypedDict

import polars as pl

from nullband.core.errors import NullbandError
from nullband.facts.freshness import is_fresh
from nullband.facts.progress import case_counts
from nullband.protocol.approval import is_approved
from nullband.protocol.frozen import OpenRound
from nullband.protocol.measured import is_biased, measurements
from nullband.protocol.tries import next_tries
from nullband.protocol.waiting import waiting_cases
from nullband.store.parquet import read_tables
from nullband.study.study import Study


class Status(TypedDict):
    """`answered` counts the cases that any model has answered, and `missing` is the verdict's.

    `next_try` and its level are what asking the round's new models would cost.
    """

    round: str
    drawn: int
    gated: int
    sealed: int
    skipped: int
    to_label: int
    broken: int
    exposed: int
    answered: int
    failed: int
    missing: int | None
    next_try: int | None
    next_try_level: float | None
    next: str


def status(study: Study, name: str) -> Status:
    round_, fresh = OpenRound.of(study, name), is_fresh(study, name)
    state, counts = round_.state, case_counts(round_)
    planned = min(next_tries(round_), key=lambda own: own.level, default=None)
    row = Status(
        round=name,
        drawn=counts["drawn"],
        gated=counts["gated"],
        sealed=counts["sealed"],
        skipped=counts["skipped"],
        to_label=counts["to_label"],
        broken=counts["broken"],
        exposed=counts["exposed"],
        answered=state.count(pl.col("answered")),
        failed=sum(state.failures(model).height for model in state.facts.models),
        missing=_cases_missing(round_, fresh),
        next_try=planned.number if planned else None,
        next_try_level=planned.level if planned else None,
        next="",
    )
    return row | {"next": _next_step(round_, row, fresh)}


def _cases_missing(round_: OpenRound, fresh: bool) -> int | None:
    with suppress(NullbandError):
        if fresh:
            verdicts = read_tables(round_.study, round_.name, ["verdicts"])["verdicts"]
            return max((v["cases_missing"] or 0 for v in verdicts if v["n"]), default=None)
    from nullband.stats.measurement import read_whole

    found = [] if is_biased(round_) else [m for m in measurements(round_) if m.judgements.height]
    readings = (read_whole(m.judged, round_.settings.analysis, m.lost_share) for m in found)
    return max((reading.cases_missing for reading in readings), default=None)


def _next_step(round_: OpenRound, row: Status, fresh: bool) -> str:
    name, settings = round_.name, round_.settings
    try:
        round_.require_unchanged()
    except NullbandError as error:
        return str(error)
    waiting = [] if fresh else [m for m in settings.models if len(waiting_cases(round_, m))]
    if any(not is_approved(round_, model) for model in waiting):
        return f"nullband preview {name} --approve"
    supplied = settings.labels or settings.labels_from or not row["drawn"]
    if waiting or (not fresh and (supplied or not row["to_label"])):
        return f"nullband run {name}"
    if row["to_label"]:
        return f"nullband label {settings.labels_from or name}"
    if row["missing"] and settings.sample:
        return f"raise sample in [rounds.{name}] by about {row['missing']:,}, or start a new round"
    return f"nullband report {name}"
