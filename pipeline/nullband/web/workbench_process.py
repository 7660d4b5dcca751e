"""The workbench in a process of its own, for a server that also decides.

Measuring holds Python's lock for long stretches and can take much memory, so a thread won't do.
"""

import multiprocessing
import os
import signal
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from nullband.core.errors import NullbandError, explain
from nullband.core.rows import Row
from nullband.web.acting import PageCall
from nullband.web.workbench import WorkbenchPage

_ENDED = (
    "The workbench's process ended, perhaps for lack of memory. Try again with fewer pairs, or "
    "use: nullband check FILE"
)


class WorkbenchProcess:
    """It starts at the first action, and ends when its pipe closes: also if we are killed."""

    def __init__(self) -> None:
        self._running: tuple[BaseProcess, Connection] | None = None

    def html(self, call: PageCall) -> str:
        return WorkbenchPage().html(call)

    def act(self, action: str, call: PageCall) -> Row:
        _, pipe = self._running = self._running or _start()
        try:
            pipe.send((action, call._replace(query=dict(call.query))))
            reply: Row | NullbandError = pipe.recv()
        except (EOFError, OSError):
            self.close()
            raise NullbandError(_ENDED) from None
        if isinstance(reply, NullbandError):
            raise reply
        return reply

    def close(self) -> None:
        if self._running:
            (process, pipe), self._running = self._running, None
            pipe.close()
            process.join()


def _start() -> tuple[BaseProcess, Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with theirs:
        process = context.Process(target=_work, args=[theirs], daemon=True)
        process.start()
    return process, ours


def _work(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle.
    os.nice(10)
    page = WorkbenchPage()
    with suppress(EOFError, BrokenPipeError):
        while True:
            action, call = pipe.recv()
            reply: Row | NullbandError
            try:
                reply = page.act(action, call)
            except (NullbandError, OSError, MemoryError) as error:
                reply = explain(error)
            pipe.send(reply)
