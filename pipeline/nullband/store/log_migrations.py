"""How a log or a journal that an earlier release wrote becomes a current log.

Unlike the other formats, the file itself is changed: once, and in one write.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import orjson

from nullband.core.formats import Format, unchanged
from nullband.core.rows import Row

FORMAT = Format(migrations=(unchanged,))
"""Only numbers the versions. `upgrading` does the work."""

_OUTCOME = ("decision", "audit", "answer", "signal", "model", "served_model", "reason", "cost_usd")
_KEY = ("case_id", "basis", "question")


@contextmanager
def upgrading(db: sqlite3.Connection, name: str, question: str) -> Iterator[None]:
    """Use it inside a write, around the making of whichever current tables are missing."""
    if version := db.execute("PRAGMA user_version").fetchone()[0]:
        FORMAT.known(version, name)
    if version == 1:
        db.execute("CREATE TEMP TABLE earlier AS SELECT * FROM decisions")
        db.execute("DROP TABLE decisions")
        db.execute("CREATE TEMP TABLE earlier_labels AS SELECT * FROM labels")
        db.execute("DROP TABLE labels")
    yield
    if version == 1:
        _from_format_1(db, question)
    elif db.execute("SELECT 1 FROM sqlite_master WHERE name = 'decided'").fetchone():
        _from_first_journal(db)
    db.execute(f"PRAGMA user_version = {FORMAT.current}")


def _from_format_1(db: sqlite3.Connection, question: str) -> None:
    """Format 1 was a deployment's alone. Its key was the id, and it kept no probability."""
    columns = [column[1] for column in db.execute("PRAGMA temp.table_info(earlier)")]
    kept = ", ".join(column for column in columns if column != "text")
    db.execute(
        f"INSERT INTO decisions (basis, question, {kept}) SELECT '', ?, {kept} FROM earlier "
        "ORDER BY row",
        (question,),
    )
    db.execute("INSERT INTO texts (row, text) SELECT row, text FROM earlier WHERE text NOT NULL")
    db.execute("INSERT INTO received (case_id, day) SELECT case_id, day FROM earlier")
    db.execute("DROP TABLE earlier")
    # It kept no order between decisions and labels, so in `finals` the labels follow them all.
    db.execute("INSERT INTO labels SELECT *, 'page', 1 FROM earlier_labels ORDER BY number")
    db.execute("DROP TABLE earlier_labels")
    # It did not record how a run ended, and a run without an end reads as a failed one.
    db.execute(
        "INSERT INTO events (time, kind, detail) SELECT time, 'run_end', json_object("
        "'day', json_extract(detail, '$.day'), 'ok', json('true'), 'problems', json_array()) "
        "FROM events WHERE kind = 'run' ORDER BY number DESC LIMIT 1"
    )


def _from_first_journal(db: sqlite3.Connection) -> None:
    """It had no version, and held each case's last rows as JSON, with all that its tries cost."""
    for basis, stored, spent in db.execute("SELECT basis, rows, spent FROM decided ORDER BY rowid"):
        rows = [row | {"basis": basis} for row in orjson.loads(stored)]
        if (earlier := spent - sum(row["cost_usd"] or 0 for row in rows)) > 1e-12:
            _add(db, "waits", rows[0] | {"cost_usd": earlier}, (*_KEY, "cost_usd"))
        for row in rows:
            if row["retry"]:
                _add(db, "waits", row, (*_KEY, "model", "reason", "cost_usd"))
            else:
                _add(db, "decisions", row, (*_KEY, *_OUTCOME, "probability"))
    db.execute("DROP TABLE decided")


def _add(db: sqlite3.Connection, table: str, row: Row, columns: tuple[str, ...]) -> None:
    values = ", ".join(f":{column}" for column in columns)
    db.execute(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({values})", row)
