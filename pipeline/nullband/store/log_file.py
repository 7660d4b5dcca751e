"""Where a deployment's log is, and how it or the journal of `decide` is opened.

Both are for their owner only, and SQLite gives their write-ahead files the same mode. With such a
file, no reader holds up a writer.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import orjson

from nullband.core.errors import NullbandError, require
from nullband.core.files import keep_private, make_private, signature, write_file
from nullband.core.question import round_key
from nullband.store.decision_log import TABLES, VIEWS, Log
from nullband.store.log_migrations import FORMAT, upgrading
from nullband.store.log_witness import leave_witnesses, question_of, unaccounted, witnesses

_WAIT_SECONDS = 60
_IGNORED = "# A log holds documents' text. Its witness does not.\n*\n!.gitignore\n!log*.head\n"
# A damaged file can also give bytes that are no text, and text that is no JSON.
_FAULTS = (sqlite3.Error, orjson.JSONDecodeError, UnicodeDecodeError)


def log_path(root: Path, deployment: str, question: str) -> Path:
    return root / "deployments" / deployment / f"{round_key('log', question)}.sqlite"


def log_paths(root: Path, deployment: str = "*") -> list[Path]:
    """Also the logs of deployments and questions that the study no longer names."""
    return sorted(root.glob(f"deployments/{deployment}/log*.sqlite"))


@contextmanager
def open_log(path: Path, *, create: bool = True, whole: bool = True) -> Iterator[Log]:
    """Without `create`, a log that does not exist reads as an empty one.

    It is an error if the log has lost what it is known to have had, unless `whole` is false.
    """
    seen = witnesses(path) if whole else []
    if not path.exists():
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
            _prepare(db, path)
            require(not unaccounted(empty := Log(db), seen), _lost(path))
            if not create:
                yield empty
                return
    with _explained(path), closing(_connect(path)) as db:
        _prepare(db, path)
        require(not unaccounted(Log(db), seen), _lost(path))
        log = _WitnessedLog(db, path, whole=whole)
        if whole and _is_writable(path):
            log.tell_witnesses()
        yield log


@contextmanager
def open_journal(path: Path) -> Iterator[Log]:
    """Only one process at a time has a journal open, so no two pay for the same case."""
    make_private(path)
    advice = {
        sqlite3.SQLITE_BUSY: "Another `nullband decide` is writing this output. Let it finish.",
        sqlite3.SQLITE_NOTADB: "Choose another name for the output.",
        sqlite3.SQLITE_CORRUPT: "Remove it to start again, which asks about every case again.",
    }
    with (
        _explained(path, advice),
        closing(sqlite3.connect(path, timeout=1, isolation_level=None)) as db,
    ):
        db.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;")
        _prepare(db, path)
        require_sound(journal := Log(db))  # Before anything is paid for.
        yield journal


def ignore_logs(folder: Path) -> None:
    """An earlier release had git ignore all of the folder, which would hide the witness."""
    ignored = folder / ".gitignore"
    if not ignored.exists() or ignored.read_bytes() == b"*\n":
        write_file(ignored, _IGNORED)


def require_sound(log: Log) -> None:
    """Reads the whole file. Call it while the file is open, and the error will name the file."""
    if log.value("PRAGMA integrity_check(1)") != "ok":
        raise sqlite3.DatabaseError("it is damaged")


class _WitnessedLog(Log):
    """Each write first sees that the file is still the same log, and then tells the witnesses."""

    def __init__(self, db: sqlite3.Connection, path: Path, *, whole: bool) -> None:
        super().__init__(db)
        self._path, self._whole = path, whole
        self._file, self._signature = path.stat(), signature(path)

    @contextmanager
    def writing(self) -> Iterator[None]:
        if self._db.in_transaction:
            yield
            return
        with self.writing_in_haste():
            yield
        self.tell_witnesses()

    @contextmanager
    def writing_in_haste(self) -> Iterator[None]:
        with _explained(self._path):
            self._require_same()
            with super().writing():
                yield

    def tell_witnesses(self, *, in_haste: bool = False) -> None:
        """It waits for nobody. Whoever holds the log now is writing, and will tell them more."""
        self._db.execute("PRAGMA busy_timeout = 0")
        try:
            with _explained(self._path), suppress(sqlite3.OperationalError):
                with super().writing():  # Under the lock, no head can replace a later one.
                    leave_witnesses(self._path, self)
                # What stayed in the write-ahead file would be played into a restored log.
                if not in_haste:
                    self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            self._db.execute(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")
        self._signature = signature(self._path)

    def _require_same(self) -> None:
        require(
            self._path.exists() and os.path.samestat(self._file, self._path.stat()),
            f"{self._path} was removed or replaced while it was open, so nothing more is written. "
            "Stop this command, and run: nullband verify",
        )
        if self._whole and (present := signature(self._path)) != self._signature:
            self._db.execute("PRAGMA shrink_memory")  # Read the file, not what was read before.
            require(not unaccounted(self, witnesses(self._path)), _lost(self._path))
            self._signature = present

    def _add(self, table: str, **row: object) -> int | None:
        if self._db.in_transaction:
            return super()._add(table, **row)
        with self.writing():
            return super()._add(table, **row)


def _connect(path: Path) -> sqlite3.Connection:
    if path.exists() and not _is_writable(path):
        # SQLite cannot make its files beside this one, and needs none while nothing is writing.
        idle = not path.with_name(f"{path.name}-wal").exists()
        address = f"{path.absolute().as_uri()}?{'immutable=1' if idle else 'mode=ro'}"
        return sqlite3.connect(address, uri=True, timeout=_WAIT_SECONDS, isolation_level=None)
    ignore_logs(path.parent)
    make_private(path)
    for ending in ("-wal", "-shm", "-journal"):
        keep_private(path.with_name(path.name + ending))
    db = sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)
    try:
        db.execute("PRAGMA journal_mode = WAL")
    except sqlite3.Error as error:
        if _code(error) != sqlite3.SQLITE_BUSY:  # It works as it is, and the next opening tries.
            db.close()
            raise
    return db


def _is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)


def _lost(path: Path) -> str:
    name = path.parent.name
    return (
        f"deployments/{name}/{path.name} is missing, or older than it was, so {name} decides "
        "nothing. Git does not carry a log: put the newest copy there. To go on without the lost "
        f"decisions and labels: nullband verify {name} --accept-loss"
    )


@contextmanager
def _explained(path: Path, advice: dict[int, str] | None = None) -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        restore = "Put a copy in its place, or move it away. Then run: nullband verify"
        remedies = {
            sqlite3.SQLITE_BUSY: "Another program is writing to it. Close that, and try again.",
            sqlite3.SQLITE_FULL: "Free some space and try again. What was recorded is kept.",
            sqlite3.SQLITE_IOERR: "Check that the disk works and has room, and try again.",
            sqlite3.SQLITE_CANTOPEN: "Only its owner can open it, on a disk that has room.",
            sqlite3.SQLITE_READONLY: "Let this user write to it and to its folder.",
            sqlite3.SQLITE_NOTADB: restore,
            sqlite3.SQLITE_CORRUPT: restore,
        } | (advice or {})
        remedy = remedies.get(_code(error), remedies[sqlite3.SQLITE_CORRUPT])
        # Without a code, the error may quote the cell that it could not read.
        fault = error if hasattr(error, "sqlite_errorcode") else "it is damaged"
        raise NullbandError(f"{path} cannot be used: {fault}. {remedy}") from None


def _code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)) & 0xFF


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    """A new or an older file gets the current tables, in one write."""
    db.row_factory = sqlite3.Row
    db.executescript(
        "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;"
    )
    log = Log(db)
    if log.value("PRAGMA user_version") != FORMAT.current:
        try:
            with log.writing(), upgrading(db, str(path), question_of(path)):
                for statement in _statements(TABLES):
                    db.execute(statement)
        except (KeyError, IndexError, TypeError):
            raise sqlite3.DatabaseError("an older row is damaged") from None
    db.executescript(VIEWS)


def _statements(script: str) -> Iterator[str]:
    """One by one, since `executescript` would end the write that they are part of."""
    statement = ""
    for part in script.split(";"):
        statement += f"{part};"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
