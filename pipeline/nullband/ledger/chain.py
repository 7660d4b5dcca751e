"""An append-only file of JSON lines, each chained to the one before and added in whole writes."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import orjson

from nullband.core.errors import NullbandError
from nullband.core.files import sync, sync_path
from nullband.core.formats import Format, unchanged
from nullband.ledger import lines
from nullband.ledger.records import Record

# Format 2 adds "more", blocks and further kinds of record. A line of format 1 is a whole write in
# it. Format 3 adds `ranked`: a reader that passed over it would take a judge's scores for odds.
FORMAT = Format(migrations=(unchanged, unchanged))

_BUFFER = 1 << 20
_LONG_WRITE = 1 << 14


@dataclass(frozen=True)
class Position:
    """Where a reader stands, and all that it needs to go on from there."""

    head: str
    offset: int
    lines: int
    ends_line: bool
    version: int


class Chain:
    """A position in the file: how much of it has been read, and the hash that it ends on."""

    def __init__(self, path: Path, round_name: str) -> None:
        self.path, self._round = path, round_name
        self.head, self.offset, self.lines = b"", 0, 0
        self._ends_line, self._version = True, 1

    @property
    def position(self) -> Position:
        return Position(self.head.decode(), self.offset, self.lines, self._ends_line, self._version)

    def resume(self, at: Position) -> None:
        self.head, self.offset, self.lines = at.head.encode(), at.offset, at.lines
        self._ends_line, self._version = at.ends_line, at.version

    def read(self) -> Iterator[Record]:
        """The records past this position. An unfinished write is passed over; damage raises."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            end = lines.finished_end(file, self.offset)
            file.seek(self.offset)
            while self.offset < end and (raw := file.readline(end - self.offset)):
                if record := self.step(raw):
                    yield record

    def step(self, raw: bytes) -> Record | None:
        """Move past the next line, and give its record in the current format. None if blank."""
        record = self._parse(line) if (line := raw.rstrip()) else None
        self.offset += len(raw)
        self._ends_line = raw.endswith(b"\n")
        self.lines += self._ends_line
        return record

    def continues(self) -> bool:
        """Whether the file has grown past this position and still has the same hash here."""
        if not self.offset or not self.path.exists() or self.path.stat().st_size <= self.offset:
            return False
        with self.path.open("rb") as file:
            file.seek(max(0, self.offset - lines.TAIL - 2))
            return self.head in file.read(lines.TAIL + 2)

    def holds(self, head: str) -> bool:
        """Whether the own hash of a line before this position starts with `head`."""
        if not self.offset:
            return False
        start = head.encode()
        with self.path.open("rb") as file:
            passed = islice(file, self.lines + (not self._ends_line))
            return any(lines.stated_hash(raw.rstrip()).startswith(start) for raw in passed)

    @contextmanager
    def appending(self) -> Iterator[Callable[[Record], None]]:
        """Add records at this position as one write, which counts once its last line is there."""
        start, pending = self.offset, bytearray()
        descriptor: int | None = None
        last = b""  # The latest record waits here until it is known whether more follow.

        def flush() -> int:
            nonlocal descriptor
            if descriptor is None:
                self.path.parent.mkdir(exist_ok=True)
                descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
                os.ftruncate(descriptor, start)  # Drops an unfinished write.
            self.offset += len(pending)
            while pending:
                del pending[: os.write(descriptor, pending)]
            return descriptor

        def add(record: Record) -> None:
            nonlocal last
            if self._version < FORMAT.current:
                self._version = FORMAT.current
                add({"kind": "ledger", "format": FORMAT.current, "round": self._round})
            body = orjson.dumps(record)[:-1]
            if last:
                pending.extend(self._line(last + lines.MORE))
            last = body
            if len(pending) > _BUFFER:
                flush()

        try:
            yield add
            if last:
                if descriptor is not None or len(pending) > _LONG_WRITE:
                    sync(flush())  # Or a power cut could keep the last line and lose earlier ones.
                pending.extend(self._line(last))
                sync(flush())
                if not start:
                    sync_path(self.path.parent)
        except BaseException as error:
            if descriptor is not None:
                os.ftruncate(descriptor, start)
            if isinstance(error, OSError):
                error.filename = error.filename or str(self.path)
            raise
        finally:
            if descriptor is not None:
                os.close(descriptor)

    def damaged(self, line: int) -> NullbandError:
        return NullbandError(
            f"ledger/{self.path.name}, line {line}: the ledger is damaged or was edited here. "
            "Restore it from a copy or from version control."
        )

    def _line(self, body: bytes) -> bytes:
        self.head = lines.next_hash(self.head, body)
        line = b'%s%s%s"}\n' % (body, lines.KEY, self.head)
        if not self._ends_line:
            line = b"\n" + line
        self.lines += 1 if self._ends_line else 2
        self._ends_line = True
        return line

    def _parse(self, line: bytes) -> Record:
        try:
            record = orjson.loads(line)
        except orjson.JSONDecodeError:
            raise self._unfitting(line) from None
        if not isinstance(record, dict):
            raise self._unfitting(line)
        if record.get("kind") == "ledger":
            self._version = FORMAT.known(record.get("format", 1), f"ledger/{self.path.name}")
        if (head := lines.next_hash(self.head, line[: -lines.TAIL])) != lines.stated_hash(line):
            raise self._unfitting(line)
        self.head = head
        record.pop("more", None)
        return FORMAT.upgrade(record, self._version)

    def _unfitting(self, line: bytes) -> NullbandError:
        """Why a line is not the next one: damage, or a merge of two copies."""
        if line.startswith(lines.CONFLICT_MARKERS):
            sign = "git marked a conflict here"
        elif self._forks(line):
            sign = "this line continues an earlier one, not the one above it"
        else:
            return self.damaged(self.lines + 1)
        return NullbandError(
            f"ledger/{self.path.name}, line {self.lines + 1}: {sign}. Two copies of the ledger "
            "each grew, and were then merged as text. To keep the labels and answers of both: "
            f"nullband verify {self._round} --merge"
        )

    def _forks(self, line: bytes) -> bool:
        with self.path.open("rb") as file:
            heads = (lines.stated_hash(raw.rstrip()) for raw in islice(file, self.lines))
            return lines.follows(line, b"") or any(lines.follows(line, head) for head in heads)
