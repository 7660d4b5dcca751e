"""One line of a ledger, and how to tell from the file's end where its last whole write stops.

A line is a record with "hash" as its last key: the SHA-256 of the previous line's hash followed by
this line's bytes up to that key. Every line of a write but its last has "more":true before that.
"""

import os
from collections.abc import Iterator
from hashlib import sha256
from typing import BinaryIO

import orjson

KEY, MORE = b',"hash":"', b',"more":true'
TAIL = len(KEY) + 64 + len(b'"}')
CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
_BLOCK = 1 << 16


def next_hash(head: bytes, body: bytes) -> bytes:
    return sha256(head + body).hexdigest().encode()


def stated_hash(line: bytes) -> bytes:
    """The hash that a line ends on, right or wrong. Here a line comes without its line end."""
    return line[-66:-2] if line[-TAIL:].startswith(KEY) and line.endswith(b'"}') else b""


def follows(line: bytes, head: bytes) -> bool:
    return stated_hash(line) == next_hash(head, line[:-TAIL])


def has_more(line: bytes) -> bool:
    return line.endswith(MORE + KEY, 0, len(KEY) - TAIL)


def is_torn(line: bytes) -> bool:
    """Whether this is the start of one line. Two lines that ran together are damage instead."""
    try:
        orjson.loads(line)
    except orjson.JSONDecodeError:
        return line.count(KEY) <= 1
    return False


def finished_end(file: BinaryIO, start: int) -> int:
    """The offset at which the last finished write ends, or `start` if none comes after that."""
    while True:
        finished = (found for found in _backwards(file, start) if _ends_write(found[1]))
        at, raw = next(finished, (start, b""))
        # A writer may have replaced an unfinished write while it was being passed over.
        if os.pread(file.fileno(), len(raw), at) == raw:
            return at + len(raw)


def _ends_write(raw: bytes) -> bool:
    """A damaged line counts too, so that the reader comes to it and names it."""
    line = raw.rstrip()
    return bool(line) and not has_more(line) and (raw.endswith(b"\n") or not is_torn(line))


def _backwards(file: BinaryIO, start: int) -> Iterator[tuple[int, bytes]]:
    """The lines after `start`, each with its offset, from the last to the first."""
    at, held = os.fstat(file.fileno()).st_size, b""
    while at > start:
        size = min(max(_BLOCK, len(held)), at - start)
        at -= size
        held = os.pread(file.fileno(), size, at) + held
        end = len(held)
        while end and (begin := held.rfind(b"\n", 0, end - 1) + 1):
            yield at + begin, held[begin:end]
            end = begin
        held = held[:end]
    yield start, held
