"""Work in a process of its own, so that no label or decision waits for it.

Unlike a thread, such a child takes no time from the event loop, can be ended at any moment, and
takes nothing with it if it runs out of memory.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class ChildEnded(Exception):
    """The process ended before it had replied."""


class Child:
    """It starts at the first call, and again after it has ended. One thread may call it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._starting, self._is_closed = threading.Lock(), False

    def call(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """`work` is a module's function. If it raises an error, the process ends."""
        try:
            process = self._running()
            assert process.stdin and process.stdout
            process.stdin.write(pickle.dumps((work, arguments)))
            process.stdin.flush()
            reply: T = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._end()
            raise ChildEnded from None
        return reply

    def interrupt(self) -> None:
        """From any thread. The call under way fails, and so does each later one."""
        with self._starting:
            self._is_closed = True
            if self._process:
                self._process.kill()

    def close(self) -> None:
        """Once no call is under way."""
        self.interrupt()
        self._end()

    def _running(self) -> subprocess.Popen[bytes]:
        with self._starting:
            if self._is_closed:
                raise EOFError
            if not self._process or self._process.poll() is not None:
                self._end()
                code = f"from {__name__} import answer_calls; answer_calls()"
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", code],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    start_new_session=True,  # Ctrl-C is the server's to handle.
                )
            return self._process

    def _end(self) -> None:
        if self._process:
            with suppress(OSError), self._process:  # Closes its pipes, and waits for it.
                self._process.kill()


def answer_calls() -> None:
    """The child's process. It ends when its input closes, so also if the server is killed."""
    os.nice(10)
    with suppress(EOFError, BrokenPipeError), os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # The user's own functions may print.
        while True:
            work, arguments = pickle.load(sys.stdin.buffer)
            replies.write(pickle.dumps(work(*arguments)))
            replies.flush()
