"""Who is looking at which case, shared by every labelling page of a round."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from nullband.core.files import locked
from nullband.study.study import Study

LAPSES_AFTER_SECONDS = 150


class Leases:
    """A labeller holds one case, while their page renews the lease and its server runs."""

    def __init__(self, study: Study, round_name: str) -> None:
        self._folder, self._server = study.scratch(f"leases/{round_name}"), secrets.token_hex(8)
        self._running = FileLock(self._folder / self._server)
        self._running.acquire()

    @contextmanager
    def held(self, labeller: str) -> Iterator[dict[str, str]]:
        """Each labeller's case, to read and to change. This labeller's lease is renewed."""
        path, now = self._folder / "leases.json", time.time()
        with locked(self._folder / "lock"):
            try:
                stored = json.loads(path.read_bytes())
            except (FileNotFoundError, ValueError):
                stored = {}
            signs = {name: sign for name, (_, *sign) in stored.items()}
            signs[labeller] = [now, self._server]
            cases = {
                name: case for name, (case, *_) in stored.items() if self._stands(now, *signs[name])
            }
            yield cases
            path.write_text(
                json.dumps({name: (case, *signs[name]) for name, case in cases.items()})
            )

    def _stands(self, now: float, renewed: float, server: str) -> bool:
        if now - renewed > LAPSES_AFTER_SECONDS:
            return False
        if server == self._server:
            return True
        try:
            with FileLock(self._folder / server, blocking=False):
                return False
        except Timeout:
            return True
