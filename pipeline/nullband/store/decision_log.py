"""The record of decisions, in one SQLite file that refuses to change or delete a row.

A deployment has one for each question, and `decide` has one, its journal, for all of them. A case
is `received`, and then has a row in `decisions`, or in `waits` while its model fails. A person's
answer is in `labels`. The view `cases` has the state of each id that a deployment has ever seen.

`finals` has a row for each final answer: a decision that needs no person, or a label that differs
from the one before. Triggers add it in the same write, whoever writes. SQLite has one writer at a
time, so no reader ever sees a row of it before all those with a lower number.

Two tables stand outside that record, and their rows may be deleted. `kept` has what is needed to
decide a case, until it is decided, and `texts` what a person reads. So the inbox may be emptied.

The key on id, basis and question is what keeps a case from being decided twice. In a journal,
`basis` is a hash of all that the decision rests on. In a deployment's log it is empty, except for
an id's later texts. `content` is the hash of the text, and null if there was none to read.
"""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

import orjson

from nullband.core.rows import Row

QUEUE_ORDER = "run DESC, place"
"""The newest run first, and at random within a run, so a case's place tells nothing about it."""

TABLES = """
CREATE TABLE IF NOT EXISTS received (
    case_id TEXT PRIMARY KEY, time TEXT, day TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS kept (
    number INTEGER PRIMARY KEY, case_id TEXT NOT NULL, content TEXT, time TEXT NOT NULL,
    day TEXT NOT NULL, changing INTEGER NOT NULL, tries INTEGER NOT NULL DEFAULT 0, reason TEXT,
    arrival BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS kept_of ON kept (case_id);
CREATE TABLE IF NOT EXISTS texts (
    row INTEGER PRIMARY KEY REFERENCES decisions, text TEXT NOT NULL, document BLOB
);
CREATE TABLE IF NOT EXISTS decisions (
    row INTEGER PRIMARY KEY, case_id TEXT NOT NULL, basis TEXT NOT NULL, question TEXT NOT NULL,
    content TEXT, decision TEXT NOT NULL, audit INTEGER NOT NULL, answer TEXT, probability REAL,
    signal REAL, model TEXT, served_model TEXT, reason TEXT, cost_usd REAL,
    day TEXT, run INTEGER, period INTEGER, audit_share REAL, place INTEGER,
    UNIQUE (case_id, basis, question)
);
CREATE TABLE IF NOT EXISTS waits (
    number INTEGER PRIMARY KEY, case_id TEXT NOT NULL, basis TEXT NOT NULL, question TEXT NOT NULL,
    time TEXT, model TEXT, reason TEXT, cost_usd REAL, day TEXT, paid TEXT
);
CREATE INDEX IF NOT EXISTS waits_by_day ON waits (day) WHERE day IS NOT NULL;
CREATE INDEX IF NOT EXISTS decisions_by_day ON decisions (day) WHERE day IS NOT NULL;
CREATE INDEX IF NOT EXISTS waits_of ON waits (case_id, basis, question);
CREATE INDEX IF NOT EXISTS queue ON decisions (run DESC, place) WHERE place IS NOT NULL;
CREATE INDEX IF NOT EXISTS audits ON decisions (period, run, place) WHERE audit;
CREATE INDEX IF NOT EXISTS kinds ON decisions (period, decision, answer, model, reason, signal);
CREATE TABLE IF NOT EXISTS labels (
    number INTEGER PRIMARY KEY, row INTEGER NOT NULL REFERENCES decisions, time TEXT NOT NULL,
    label TEXT, labeller TEXT NOT NULL, ambiguous INTEGER NOT NULL, note TEXT NOT NULL,
    source TEXT NOT NULL DEFAULT 'page', in_turn INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX IF NOT EXISTS labels_of ON labels (row);
CREATE TABLE IF NOT EXISTS events (
    number INTEGER PRIMARY KEY, time TEXT NOT NULL, kind TEXT NOT NULL, detail TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS events_of ON events (kind);
CREATE TABLE IF NOT EXISTS finals (
    number INTEGER PRIMARY KEY, row INTEGER NOT NULL REFERENCES decisions,
    label INTEGER REFERENCES labels, moment REAL NOT NULL DEFAULT (julianday('now'))
);
CREATE INDEX IF NOT EXISTS finals_of ON finals (row);
CREATE TRIGGER IF NOT EXISTS final_decision AFTER INSERT ON decisions
WHEN NEW.day NOT NULL AND NEW.decision <> 'review' AND NOT NEW.audit
BEGIN INSERT INTO finals (row) VALUES (NEW.row); END;
CREATE TRIGGER IF NOT EXISTS final_label AFTER INSERT ON labels
WHEN NEW.label NOT NULL AND NEW.label IS NOT (
    SELECT label FROM labels WHERE row = NEW.row AND number < NEW.number AND label NOT NULL
    ORDER BY number DESC LIMIT 1
)
BEGIN INSERT INTO finals (row, label) VALUES (NEW.row, NEW.number); END;
""" + "".join(
    f"CREATE TRIGGER IF NOT EXISTS no_{verb}_{table} BEFORE {verb} ON {table} "
    "BEGIN SELECT RAISE(ABORT, 'the log is only ever appended to'); END;"
    for table in ("received", "decisions", "waits", "labels", "events", "finals")
    for verb in ("update", "delete")
)
# An id that came back with another text has several decisions, and the last one counts.
_CASES = """
CREATE TEMP VIEW cases AS SELECT r.case_id,
    CASE WHEN d.row IS NULL THEN 'waiting'
        WHEN d.decision <> 'review' AND NOT d.audit THEN 'decided'
        WHEN (SELECT label FROM labels l WHERE l.row = d.row ORDER BY number DESC LIMIT 1) IS NULL
        THEN 'with_person' ELSE 'answered' END AS state,
    CASE WHEN d.row IS NOT NULL THEN d.reason ELSE (
        SELECT reason FROM kept k WHERE k.case_id = r.case_id ORDER BY number LIMIT 1
    ) END AS reason,
    d.row AS row
FROM received r
LEFT JOIN decisions d ON d.row = (SELECT max(row) FROM decisions WHERE case_id = r.case_id);
"""
# Each case with its latest label, and with the latest that is sealed. No label means a skip.
VIEWS = _CASES + "".join(
    f"CREATE TEMP VIEW {name} AS SELECT d.*, number, label, labeller, ambiguous, note, source, "
    "(SELECT text FROM texts t WHERE t.row = d.row) AS text "
    "FROM decisions d LEFT JOIN labels ON number = "
    f"(SELECT max(number) FROM labels l WHERE l.row = d.row {only});"
    for name, only in {
        "latest": "",
        "sealed": "AND l.number <= (SELECT json_extract(detail, '$.through') FROM events "
        "WHERE kind = 'seal' ORDER BY events.number DESC LIMIT 1)",
    }.items()
)


class Key(NamedTuple):
    """What a decision is about."""

    case_id: str
    basis: str
    content: str | None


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

    def writing_in_haste(self) -> AbstractContextManager[None]:
        """As durable as `writing`, but the caller is to `tell_witnesses` before long."""
        return self.writing()

    def tell_witnesses(self, *, in_haste: bool = False) -> None:
        """Only a deployment's log on disk has any. `in_haste` leaves out what costs a sync."""

    @contextmanager
    def trying(self) -> Iterator[None]:
        """What is added inside is undone."""
        self._db.execute("BEGIN IMMEDIATE")
        try:
            yield
        finally:
            self._db.rollback()

    def rows(self, sql: str, *values: object) -> sqlite3.Cursor:
        return self._db.execute(sql, values)

    def value(self, sql: str, *values: object) -> Any:
        found = self.rows(sql, *values).fetchone()
        return None if found is None else found[0]

    def events(self, *kinds: str) -> list[Event]:
        sql = f"SELECT * FROM events WHERE kind IN ({','.join('?' * len(kinds))}) ORDER BY number"
        return [Event(n, at, kind, orjson.loads(d)) for n, at, kind, d in self.rows(sql, *kinds)]

    def last(self, *kinds: str) -> Event | None:
        newest = f"SELECT max(number) FROM events WHERE kind IN ({','.join('?' * len(kinds))})"
        found = self.rows(f"SELECT * FROM events WHERE number = ({newest})", *kinds).fetchone()
        if found is None:
            return None
        return Event(found["number"], found["time"], found["kind"], orjson.loads(found["detail"]))

    def record(self, kind: str, **detail: object) -> None:
        self._add("events", time=now(), kind=kind, detail=orjson.dumps(detail).decode())

    def decide(
        self,
        key: Key,
        question: str,
        row: Mapping[str, object],
        text: str | None = None,
        document: bytes | None = None,
    ) -> int | None:
        """A case that goes to a person has a `text`, its `document` and a `place` in line."""
        number = self._add("decisions", **key._asdict(), question=question, **row)
        if text is not None:
            self._add("texts", row=number, text=text, document=document)
        return number

    def add_wait(
        self, key: Key, question: str, row: Mapping[str, object], paid: str | None = None
    ) -> None:
        """A try has failed, and another may help. `row` is the decision that it would have been."""
        tried = {name: row.get(name) for name in ("model", "reason", "cost_usd", "day")}
        case = {"case_id": key.case_id, "basis": key.basis, "question": question}
        self._add("waits", **case, time=now(), paid=paid, **tried)

    def paid_samples(self, case_id: str, question: str) -> str | None:
        """The hidden samples that the case's failed tries have kept."""
        latest = "WHERE (case_id, question) = (?,?) AND paid IS NOT NULL ORDER BY number DESC"
        found: str | None = self.value(
            f"SELECT (SELECT paid FROM waits {latest})", case_id, question
        )
        return found

    def spent(self, day: str | None = None) -> float:
        """On every decision and every failed try, or on those of one day."""
        only, values = ("WHERE day = ?", [day]) if day else ("", [])
        totals = (f"SELECT total(cost_usd) FROM {table} {only}" for table in ("decisions", "waits"))
        return float(sum(self.value(sql, *values) for sql in totals))

    def add_label(
        self,
        row: int,
        label: str | None,
        labeller: str,
        *,
        ambiguous: bool = False,
        note: str = "",
        source: str = "page",
        in_turn: bool = True,
    ) -> None:
        """Without a label, the case is skipped and `note` says why.

        It is `in_turn` if the queue's order chose the case, and not the labeller.
        """
        marks = {"labeller": labeller, "ambiguous": ambiguous, "note": note}
        self._add(
            "labels", row=row, time=now(), label=label, source=source, in_turn=in_turn, **marks
        )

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

    def _add(self, table: str, **row: object) -> int | None:
        return self.rows(_insert(table, *row), *row.values()).lastrowid


@cache
def _insert(table: str, *columns: str) -> str:
    return f"INSERT INTO {table} ({','.join(columns)}) VALUES ({','.join('?' * len(columns))})"


def now() -> str:
    return f"{datetime.now(UTC).isoformat()[:19]}Z"
