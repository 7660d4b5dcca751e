"""Which ids a model is being asked about, so that a run and a server never both pay for one.

A claim is a lock on one byte of a file. It needs no write, and ends if its holder dies.
"""

import fcntl
import threading
from hashlib import blake2b
from pathlib import Path
from typing import BinaryIO
from weakref import WeakValueDictionary

from nullband.core.files import open_lock

_GUARD = threading.Lock()


class _File:
    """The system's locks belong to a process, so it has one of these for all its threads."""

    def __init__(self, path: Path) -> None:
        self.open: BinaryIO = open_lock(path)
        self.held: set[int] = set()

    def __del__(self) -> None:
        if hasattr(self, "open"):
            self.open.close()


_FILES = WeakValueDictionary[Path, _File]()


class Claims:
    """Those of one run, or of one server."""

    def __init__(self, path: Path) -> None:
        with _GUARD:
            self._file = _FILES.get(path) or _FILES.setdefault(path, _File(path))
        self._own: dict[str, int] = {}

    def take(self, case_id: str) -> bool:
        """False if someone has it."""
        byte = int.from_bytes(blake2b(case_id.encode(), digest_size=7).digest())
        with _GUARD:
            if byte in self._file.held:
                return False
            try:
                fcntl.lockf(self._file.open, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
            except (BlockingIOError, PermissionError):
                return False
            self._file.held.add(byte)
        self._own[case_id] = byte
        return True

    def release(self, case_id: str) -> None:
        if (byte := self._own.pop(case_id, None)) is not None:
            with _GUARD:
                fcntl.lockf(self._file.open, fcntl.LOCK_UN, 1, byte)
                self._file.held.remove(byte)

    def close(self) -> None:
        for case_id in list(self._own):
            self.release(case_id)
