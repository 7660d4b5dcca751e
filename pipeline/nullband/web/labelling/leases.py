"""Who is looking at which case, shared by every labelling page of a round."""

import json
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager

from nullband.core.files import is_locked, locked
from nullband.study.study import Study

LAPSES_AFTER_SECONDS = 150
RELOAD_SECONDS = 5
"""A page that has closed keeps its case for this long, since it may be loading again."""


class Leases:
    """A page holds one case, while it renews the lease and its server runs."""

    def __init__(self, study: Study, round_name: str) -> None:
        self._folder, self._server = study.scratch(f"leases/{round_name}"), secrets.token_hex(8)
        self._running = locked(self._folder / self._server)  # Held for as long as this object is.
        self._running.__enter__()

    @contextmanager
    def held(self, holder: str, seconds: float = LAPSES_AFTER_SECONDS) -> Iterator[dict[str, str]]:
        """Each holder's case, to read and to change. This holder's lease is renewed for so long."""
        path, now = self._folder / "leases.json", time.time()
        with (
            locked(self._folder / "lock"),
            os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b") as file,
        ):
            try:
                stored = json.loads(file.read())
            except ValueError:
                stored = {}
            signs = {name: sign for name, (_, *sign) in stored.items()}
            signs[holder] = [now + seconds - LAPSES_AFTER_SECONDS, self._server]
            cases = {
                name: case for name, (case, *_) in stored.items() if self._stands(now, *signs[name])
            }
            yield cases
            # In place, since some file systems wait for the disk after a file is emptied.
            file.seek(0)
            file.write(json.dumps({n: (case, *signs[n]) for n, case in cases.items()}).encode())
            file.truncate()

    def _stands(self, now: float, renewed: float, server: str) -> bool:
        if now - renewed > LAPSES_AFTER_SECONDS:
            return False
        return server == self._server or is_locked(self._folder / server)
