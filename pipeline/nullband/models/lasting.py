"""Clients that outlive a call, so that their connections to a vendor stay open."""

import asyncio
import atexit
import ctypes
import os
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace

from nullband.core.errors import NullbandError
from nullband.ledger.records import Failure
from nullband.models import connections
from nullband.models.client import Client, read_key
from nullband.models.model import Outcomes
from nullband.models.request_loop import Call
from nullband.study.models import HttpModel

_AT_ONCE = 512
_CLOSING_SECONDS = 2


class _Background:
    """An event loop in a thread of its own. Every thread and every other loop can send by it."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self._clients: list[tuple[tuple[HttpModel, str | None, str | None], Client]] = []
        threading.Thread(target=self.loop.run_forever, name="nullband", daemon=True).start()

    async def send(self, call: Call) -> Outcomes:
        try:
            return await call.send(await self._client(call.entry))
        except NullbandError as error:
            return {name: Failure(str(error), retry=True) for name in call.bundle.adapters}

    async def close(self) -> None:
        for _, client in self._clients:
            await client.__aexit__(None, None, None)

    async def _client(self, entry: HttpModel) -> Client:
        """A pace and a spending cap are over a run, which a single call is not part of."""
        way = entry, read_key(entry), connections.proxy_for(entry)  # The service may change them.
        for known, client in self._clients:
            if known == way:
                return client
        free = replace(entry, requests_per_second=None, max_cost=None, concurrency=_AT_ONCE)
        client = await Client(free, lasting=True).__aenter__()
        self._clients.append((way, client))
        return client


_guard = threading.Lock()
_running: list[_Background] = []


def send_alone(call: Call) -> Future[Outcomes]:
    """A call that is part of no run."""
    with _guard:
        if not _running:
            _running.append(_Background())
        [background] = _running
    return asyncio.run_coroutine_threadsafe(background.send(call), background.loop)


@atexit.register
def _close() -> None:
    for background in _running:
        closing = asyncio.run_coroutine_threadsafe(background.close(), background.loop)
        with suppress(TimeoutError):
            closing.result(_CLOSING_SECONDS)


def _after_fork() -> None:
    """A child must never free its parent's loop, even at exit: that would cut the parent off."""
    while _running:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(_running.pop()))
    _guard.release()


os.register_at_fork(
    before=_guard.acquire, after_in_parent=_guard.release, after_in_child=_after_fork
)
