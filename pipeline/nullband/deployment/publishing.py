"""The log as tables of the warehouse, and as a page."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import polars as pl

from nullband.core.files import replacing, write_file
from nullband.core.rows import Row
from nullband.deployment.deployment import Deployment
from nullband.deployment.log import Log
from nullband.deployment.periods import periods
from nullband.deployment.renewal import Vote, queued, tally, votes
from nullband.deployment.status import standing
from nullband.report.deployment import promise_name
from nullband.schemas.deployment import Standing
from nullband.stats.intervals import wilson
from nullband.store import deployments, warehouse

_BATCH_ROWS = 50_000


def publish(deployment: Deployment) -> Standing:
    from nullband.report.deployment_page import deployment_page

    name, found = deployment.name, standing(deployment)
    with deployment.alone(), deployment.log() as log:
        _write(deployment, "decisions", _decisions(log, name))
        events = log.rows("SELECT ?, time, kind, detail FROM events ORDER BY number", name)
        _write(deployment, "deployment_events", events)
        _write(deployment, "deployment_promises", (list(row.values()) for row in found.promises))
        audits, halts = list(_audits_by_day(log)), log.events("halt", "clear")
        bands = "SELECT day, min(CAST(signal * 5 AS INT), 4) AS band, count(*) AS cases"
        bands += " FROM decisions WHERE signal IS NOT NULL GROUP BY 1, 2"
        scores = list(map(dict, log.rows(bands)))
    warehouse.build_database(deployment.study)
    own = f"FROM deployment_days WHERE deployment = '{name}'"
    with warehouse.query(deployment.study, own) as (columns, rows):
        days = [dict(zip(columns, row, strict=True)) for row in rows]
    history = [{"time": e.time, "kind": e.kind, **e.detail} for e in halts]
    html = deployment_page(found, deployment.policy.content, days, audits, scores, history)
    write_file(deployment.page, html)
    return found


def _decisions(log: Log, name: str) -> Iterable[Sequence[object]]:
    computed = {"deployment": "?", "skipped": "number IS NOT NULL AND label IS NULL"}
    columns = [computed.get(c.name, c.name) for c in deployments.SCHEMAS["decisions"].columns]
    return log.rows(f"SELECT {', '.join(columns)} FROM sealed ORDER BY row", name)


def _write(deployment: Deployment, table: str, rows: Iterable[Sequence[object]]) -> None:
    schema = pl.Schema({column.name: column.dtype for column in deployments.SCHEMAS[table].columns})
    left, parts = map(tuple, rows), [pl.DataFrame(schema=schema)]
    while batch := list(islice(left, _BATCH_ROWS)):
        parts.append(pl.DataFrame(batch, schema, orient="row"))
    with replacing(deployments.path(deployment.study, deployment.name, table)) as draft:
        pl.concat(parts).write_parquet(draft)


def _audits_by_day(log: Log) -> Iterator[Row]:
    """Each promise's labelled cases, day by day, with a 95% interval."""
    grouped: dict[tuple[str, float, str], list[Vote]] = defaultdict(list)
    for period in periods(log):
        labelled = [case for case in queued(log, period) if case.outcome is not None]
        for promise in period.promises:
            name = promise_name(promise.side, promise.option, promise.cut["measure"])
            for vote in votes(promise, labelled):
                grouped[name, promise.cut["target"], vote.case.day].append(vote)
    for (name, target, day), cast in grouped.items():
        counted = tally(cast)
        right, size = counted.accuracy or 0, max(1, round(counted.size))
        interval = wilson(round(right * size), size)
        figures = {"accuracy": right, "low": interval.low, "high": interval.high}
        yield {"promise": name, "target": target, "day": day, **figures}
