"""The record of one deployed question, in one SQLite file that refuses to change or delete a row.

The key on `case_id` is what keeps a case from being decided twice. A case that waits for a person
keeps its text here, so that the inbox may be emptied.
"""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from nullband.core.errors import NullbandError
from nullband.core.files import write_file
from nullband.core.formats import Format
from nullband.core.question import ONLY_QUESTION, round_key
from nullband.core.rows import Row

FORMAT = Format()
QUEUE_ORDER = "run, place"
"""Run by run, and at random within a run, so that a case's place tells nothing about it."""

_TABLES = """
CREATE TABLE IF NOT EXISTS decisions (
    row INTEGER PRIMARY KEY, case_id TEXT NOT NULL UNIQUE, content TEXT NOT NULL,
    day TEXT NOT NULL, run INTEGER NOT NULL, period INTEGER NOT NULL,
    decision TEXT NOT NULL, audit INTEGER NOT NULL, audit_share REAL NOT NULL,
    answer TEXT, signal REAL, model TEXT, served_model TEXT, reason TEXT, cost_usd REAL,
    place INTEGER, text TEXT
);
CREATE INDEX IF NOT EXISTS queue ON decisions (run, place) WHERE place IS NOT NULL;
CREATE TABLE IF NOT EXISTS labels (
    number INTEGER PRIMARY KEY, row INTEGER NOT NULL REFERENCES decisions, time TEXT NOT NULL,
    label TEXT, labeller TEXT NOT NULL, ambiguous INTEGER NOT NULL, note TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS labels_of ON labels (row);
CREATE TABLE IF NOT EXISTS events (
    number INTEGER PRIMARY KEY, time TEXT NOT NULL, kind TEXT NOT NULL, detail TEXT NOT NULL
);
""" + "".join(
    f"CREATE TRIGGER IF NOT EXISTS no_{verb}_{table} BEFORE {verb} ON {table} "
    "BEGIN SELECT RAISE(ABORT, 'the log is only ever appended to'); END;"
    for table in ("decisions", "labels", "events")
    for verb in ("update", "delete")
)
# Each case with its latest label, and with the latest that is sealed. No label means a skip.
_VIEWS = "".join(
    f"CREATE TEMP VIEW {name} AS SELECT d.*, number, label, labeller, ambiguous, note "
    "FROM decisions d LEFT JOIN labels ON number = "
    f"(SELECT max(number) FROM labels l WHERE l.row = d.row {only});"
    for name, only in {
        "latest": "",
        "sealed": "AND l.number <= (SELECT json_extract(detail, '$.through') FROM events "
        "WHERE kind = 'seal' ORDER BY events.number DESC LIMIT 1)",
    }.items()
)


class Event(NamedTuple):
    number: int
    time: str
    kind: str
    detail: Row


class Log:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    @contextmanager
    def writing(self) -> Iterator[None]:
        """What is read and added inside is one write, which no other process comes between."""
        if self._db.in_transaction:
            yield
            return
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def rows(self, sql: str, *values: object) -> sqlite3.Cursor:
        return self._db.execute(sql, values)

    def value(self, sql: str, *values: object) -> Any:
        found = self.rows(sql, *values).fetchone()
        return None if found is None else found[0]

    def events(self, *kinds: str) -> list[Event]:
        sql = f"SELECT * FROM events WHERE kind IN ({','.join('?' * len(kinds))}) ORDER BY number"
        return [Event(n, at, kind, orjson.loads(d)) for n, at, kind, d in self.rows(sql, *kinds)]

    def last(self, *kinds: str) -> Event | None:
        return next(reversed(self.events(*kinds)), None)

    def record(self, kind: str, **detail: object) -> None:
        self._add("events", time=_now(), kind=kind, detail=orjson.dumps(detail).decode())

    def add_decision(self, row: Mapping[str, object]) -> None:
        """A row that goes to a person has a `text`, and a `place` in the queue."""
        self._add("decisions", **row)

    def add_label(
        self, row: int, label: str | None, labeller: str, *, ambiguous: bool = False, note: str = ""
    ) -> None:
        """Without a label, the case is skipped and `note` says why."""
        marks = {"labeller": labeller, "ambiguous": ambiguous, "note": note}
        self._add("labels", row=row, time=_now(), label=label, **marks)

    @property
    def sealed_through(self) -> int:
        """The number of the last label that can no longer be changed."""
        seal = self.last("seal")
        return int(seal.detail["through"]) if seal else 0

    def seal(self) -> None:
        with self.writing():
            if (newest := self.value("SELECT max(number) FROM labels") or 0) > self.sealed_through:
                self.record("seal", through=newest)

    @property
    def halt(self) -> Event | None:
        """What sends every case to review, until a person clears it."""
        event = self.last("halt", "clear")
        return event if event and event.kind == "halt" else None

    def _add(self, table: str, **row: object) -> None:
        sql = f"INSERT INTO {table} ({','.join(row)}) VALUES ({','.join('?' * len(row))})"
        self.rows(sql, *row.values())


def log_path(root: Path, deployment: str, question: str) -> Path:
    return root / "deployments" / deployment / f"{round_key('log', question)}.sqlite"


def log_paths(root: Path, deployment: str = "*") -> list[Path]:
    """Also the logs of deployments and questions that the study no longer names."""
    return sorted(root.glob(f"deployments/{deployment}/log*.sqlite"))


def question_of(path: Path) -> str:
    return path.stem.partition(".")[2] or ONLY_QUESTION


@contextmanager
def open_log(path: Path, *, create: bool = True) -> Iterator[Log]:
    """Without `create`, a log that does not exist reads as an empty one."""
    if create and not path.exists():
        write_file(path.with_name(".gitignore"), "*\n")  # The log holds documents' text.
    place = path if create or path.exists() else ":memory:"
    try:
        db = sqlite3.connect(place, timeout=60, isolation_level=None)
        with closing(db):
            db.row_factory = sqlite3.Row
            db.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON;")
            if version := db.execute("PRAGMA user_version").fetchone()[0]:
                FORMAT.known(version, str(path))
            else:
                stamp = f"PRAGMA user_version = {FORMAT.current};"
                db.executescript(f"BEGIN IMMEDIATE; {_TABLES} {stamp} COMMIT;")
            db.executescript(_VIEWS)
            yield Log(db)
    except sqlite3.Error as error:
        raise NullbandError(
            f"{path} cannot be used ({error}). Check the disk, or restore the file from a copy."
        ) from None


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
