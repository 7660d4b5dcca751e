"""The logs in the warehouse and on a page, brought up to date by whatever changes or reads them."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager
from itertools import zip_longest
from typing import Any

import orjson

from nullband.core.errors import NullbandError
from nullband.core.files import locked, signature, write_file
from nullband.core.hashing import digest
from nullband.core.rows import Row, where
from nullband.deployment import tables
from nullband.deployment.deployment import Deployed, Deployment
from nullband.deployment.periods import periods
from nullband.deployment.renewal import Queued, queued, tally
from nullband.deployment.status import standing
from nullband.report.deployment_page import (
    MOST_DAYS,
    Drawings,
    Section,
    deployment_page,
    fault_page,
)
from nullband.report.policy import promise_name
from nullband.schemas.deployment import Standing
from nullband.schemas.policy import Promise
from nullband.stats.intervals import wilson
from nullband.store import warehouse
from nullband.store.decision_log import Log

_SCORES = """SELECT deployment, question, day, least(floor(signal * 5)::INT, 4) AS band,
    count(*) AS cases
FROM decisions WHERE signal IS NOT NULL GROUP BY ALL ORDER BY ALL"""
_NOTES = "published.json"


def publish(deployment: Deployment) -> list[Standing]:
    """Gives where each question stands. If that cannot be read, the page and SQL say so."""
    with _alone(deployment):
        notes = _notes(deployment)
        try:
            return _publish(deployment, notes)
        except NullbandError as error:
            if notes:
                _save(deployment, notes | {"version": None})
                tables.write_fault(deployment, str(error))
                write_file(deployment.page, fault_page(deployment.name, str(error)))
            raise


def refresh(deployment: Deployment) -> None:
    """Publishes, unless nothing has changed or the deployment has never run."""
    if not deployment.has_begun:
        return
    with _alone(deployment):
        is_current = _notes(deployment).get("version") == version(deployment)
    if not (is_current and warehouse.database_path(deployment.study).exists()):
        publish(deployment)


def version(deployment: Deployment) -> str:
    """Changes whenever a standing may. Audits grow overdue by themselves, so each hour counts."""
    study, hour = deployment.study, int(time.time() // 3600)
    policies = [signature(study.path(file)) for file in deployment.settings.policies]
    try:
        with deployment.logs(create=False) as logs:
            ends: object = [tables.ends(log) for log in logs.values()]
    except NullbandError as error:
        ends = str(error)
    settings = repr(study.settings.deployments)
    return digest(str(study.root), settings, policies, ends, deployment.is_busy, hour)


def _publish(deployment: Deployment, notes: Row) -> list[Standing]:
    study, seen = deployment.study, version(deployment)  # First, so that no later change is missed.
    standings = list(map(standing, deployment.questions))
    layout = tables.layout(deployment)
    is_new = notes.get("layout") != layout or not tables.are_there(deployment, notes["reached"])
    with deployment.logs(create=False) as logs:
        reached = tables.write(deployment, logs, standings, {} if is_new else notes["reached"])
        if is_new or not warehouse.database_path(study).exists():
            warehouse.build_database(study)
        sections = list(map(_section, logs, logs.values(), standings))
    drawings = Drawings(notes.get("drawings", {}))
    write_file(deployment.page, deployment_page(sections, drawings))
    done = {"version": seen, "layout": layout, "reached": reached, "drawings": drawings.used}
    _save(deployment, done)
    return standings


def _alone(deployment: Deployment) -> AbstractContextManager[None]:
    """Not the lock of a run, so that nobody who reads has to wait for one."""
    return locked(deployment.study.scratch(f"locks/publishing.{deployment.name}"))


def _notes(deployment: Deployment) -> Row:
    """What the last publication held. Without them, everything is written again."""
    try:
        return dict(orjson.loads(deployment.page.with_name(_NOTES).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _save(deployment: Deployment, notes: Row) -> None:
    write_file(deployment.page.with_name(_NOTES), orjson.dumps(notes))


def _section(own: Deployed, log: Log, found: Standing) -> Section:
    def select(sql: str) -> list[dict[str, Any]]:
        with warehouse.query(own.deployment.study, sql) as (columns, rows):
            named = [dict(zip(columns, row, strict=True)) for row in rows]
        return where(named, deployment=found.deployment, question=found.question)

    days = select("FROM deployment_days")[-MOST_DAYS:]
    first_day = days[0]["day"] if days else ""
    return Section(
        found,
        own.policy.content,
        days,
        list(_audits_by_day(log, first_day, own.policy.content["kind"])),
        [row for row in select(_SCORES) if row["day"] >= first_day],
        [{"time": e.time, "kind": e.kind, **e.detail} for e in log.events("halt", "clear")],
    )


def _audits_by_day(log: Log, first_day: str, kind: str) -> Iterator[Row]:
    """Each promise's labelled cases, day by day, with a 95% interval."""
    grouped: dict[tuple[str, float, str], list[Queued]] = defaultdict(list)
    promises: dict[str, Promise] = {}
    begun = periods(log)
    for period, following in zip_longest(begun, begun[1:]):
        if following and following.first_day < first_day:
            continue
        labelled = [case for case in queued(log, period) if case.outcome is not None]
        labelled = [case for case in labelled if case.day >= first_day]
        for promise in period.promises:
            measure = promise.cut["measure"]
            name = promise_name(promise.side, promise.option, measure, promise.by, kind)
            promises[name] = promise
            for case in labelled:
                grouped[name, promise.cut["target"], case.day].append(case)
    for (name, target, day), cases in grouped.items():
        if not (counted := tally(promises[name], cases)).n:
            continue
        right, size = counted.accuracy or 0, max(1, round(counted.size))
        interval = wilson(round(right * size), size)
        figures = {"accuracy": right, "low": interval.low, "high": interval.high}
        yield {"promise": name, "target": target, "day": day, **figures}
