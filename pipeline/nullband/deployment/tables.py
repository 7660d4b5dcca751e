"""A deployment's logs as Parquet files. Only the parts in which a row has changed are written."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from nullband.core.files import replacing
from nullband.core.hashing import digest
from nullband.core.question import ONLY_QUESTION
from nullband.core.rows import Row
from nullband.deployment.deployment import Deployed, Deployment, Logs
from nullband.report.deployment import headline, warnings
from nullband.schemas.deployment import Standing, StatusRow
from nullband.store import deployments
from nullband.store.decision_log import Log

PART_ROWS = 5_000
_LAST_ROWS = {
    "decisions": "SELECT row, case_id, content, place FROM decisions",
    "labels": "SELECT number, row, time, label FROM labels",
    "events": "SELECT number, time, kind FROM events",
    "waits": "SELECT number, case_id, time FROM waits",
}
_COMPUTED = {
    "deployment": "?1",
    "question": "?2",
    "skipped": "number NOT NULL AND label IS NULL",
    "label_source": "source",
    "correction": "label NOT NULL AND place IS NULL",
    "labelled_at": "(SELECT time FROM labels l WHERE l.number = latest.number)",
    "sealed": "label NOT NULL AND place NOT NULL AND number <= ?5",
}
_EVENTS = "SELECT ?, ?, time, kind, detail FROM events WHERE number >= ? AND number < ?"


def ends(log: Log) -> Row:
    """How far a log has come: the last row of each table, which begins with its number."""
    found: Row = {
        table: list(log.rows(f"{sql} ORDER BY 1 DESC LIMIT 1").fetchone() or [0])
        for table, sql in _LAST_ROWS.items()
    }
    received = log.value("SELECT count(*) FROM received")
    return found | {"sealed": log.sealed_through, "received": received}


def layout(deployment: Deployment) -> str:
    """When this changes, the files and the database's views of them are made anew."""
    study, questions = deployment.study, [own.name for own in deployment.questions]
    shape = repr(deployments.SCHEMAS), deployments.VIEWS, PART_ROWS
    return digest(str(study.root), list(study.settings.deployments), questions, shape)


def are_there(deployment: Deployment, reached: Mapping[str, Row]) -> bool:
    return all(
        _path(deployment, table, f"{question}.{part}").exists()
        for question, own in reached.items()
        for table, source in (("decisions", "decisions"), ("deployment_events", "events"))
        for part in range(own[source][0] // PART_ROWS + 1)
    )


def write(
    deployment: Deployment, logs: Logs, standings: Sequence[Standing], reached: Mapping[str, Row]
) -> dict[str, Row]:
    """`reached` has the `ends` of each question's log as last written. Gives the new ones."""
    if not all(own.name in reached and _goes_on(logs[own], reached[own.name]) for own in logs):
        reached = {}
    now = {own.name: ends(log) for own, log in logs.items()}
    written = []
    for own, log in logs.items():
        written += _write_parts(own, log, reached.get(own.name), now[own.name])
    small: dict[str, Iterable[Mapping[str, Any]]] = {
        "open_cases": (case for found in standings for case in found.open_cases),
        "deployment_promises": (row for found in standings for row in found.promises),
        "deployment_status": map(_status, standings),
    }
    for table, rows in small.items():
        written.append(_write(deployment, table, "all", (list(row.values()) for row in rows)))
    if not reached:
        _remove_others(deployment, written)
    return now


def _remove_others(deployment: Deployment, written: Sequence[Path]) -> None:
    """The parts of another log or question, and the one file that a table used to be."""
    folder = deployments.folder(deployment.study, deployment.name)
    for table in deployments.SCHEMAS:
        for path in {folder / f"{table}.parquet", *folder.glob(f"{table}/*.parquet")}:
            if path not in written:
                path.unlink(missing_ok=True)


def write_fault(deployment: Deployment, fault: str) -> None:
    """The other tables stay as they were, since they may be the only copy of the labels."""
    row: list[object] = [deployment.name, ONLY_QUESTION, "unreadable", True, fault]
    row += [None] * (len(StatusRow.__annotations__) - len(row))
    _write(deployment, "deployment_status", "all", [row])


def _goes_on(log: Log, earlier: Row) -> bool:
    """Whether the log still has the rows that were written last, as a restored one may not."""
    return all(
        list(log.rows(f"{sql} WHERE rowid = ?", earlier[table][0]).fetchone() or [0])
        == earlier[table]
        for table, sql in _LAST_ROWS.items()
    )


def _write_parts(own: Deployed, log: Log, earlier: Row | None, now: Row) -> list[Path]:
    def grown(table: str) -> set[int]:
        if earlier and earlier[table] == now[table]:
            return set()
        first = earlier[table][0] if earlier else 0
        return set(range(first // PART_ROWS, now[table][0] // PART_ROWS + 1))

    changed = grown("decisions")
    if earlier:
        since = earlier["labels"][0] if earlier["sealed"] == now["sealed"] else earlier["sealed"]
        labelled = f"SELECT DISTINCT row / {PART_ROWS} FROM labels NOT INDEXED WHERE number > ?"
        changed.update(part for (part,) in log.rows(labelled, since))
    columns = (_COMPUTED.get(c.name, c.name) for c in deployments.SCHEMAS["decisions"].columns)
    decisions = f"SELECT {', '.join(columns)} FROM latest WHERE row >= ?3 AND row < ?4 ORDER BY row"

    def write_part(table: str, part: int, sql: str, *more: int) -> Path:
        span = part * PART_ROWS, (part + 1) * PART_ROWS
        rows = log.rows(sql, own.deployment.name, own.name, *span, *more)
        return _write(own.deployment, table, f"{own.name}.{part}", rows)

    return [
        *(write_part("decisions", part, decisions, now["sealed"]) for part in changed),
        *(write_part("deployment_events", part, _EVENTS) for part in grown("events")),
    ]


def _status(found: Standing) -> StatusRow:
    return {
        "deployment": found.deployment,
        "question": found.question,
        "reads": headline(found),
        "failed": found.failed,
        "problem": " ".join(warnings(found)) or None,
        "received": found.received,
        "waiting": found.waiting,
        "to_label": found.to_label,
        "skipped": found.skipped,
        "audits_from_page": found.audits_from["page"],
        "audits_from_sheet": found.audits_from["sheet"],
        "audits_from_api": found.audits_from["api"],
        "audits_caveat": found.audits_caveat,
    }


def _path(deployment: Deployment, table: str, part: str) -> Path:
    return deployments.folder(deployment.study, deployment.name) / table / f"{part}.parquet"


def _write(deployment: Deployment, table: str, part: str, rows: Iterable[Sequence[object]]) -> Path:
    schema = pl.Schema({column.name: column.dtype for column in deployments.SCHEMAS[table].columns})
    path = _path(deployment, table, part)
    with replacing(path) as draft:
        pl.DataFrame(list(map(tuple, rows)), schema, orient="row").write_parquet(draft)
    return path
