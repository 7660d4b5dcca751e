"""Ctrl-C, SIGTERM and SIGHUP, which all stop a run in the same way.

The exception that a signal raises can get lost: Dagster swaps the handlers and forgets a signal
that comes after a job's last step, and a finalizer or a bare `except:` swallows it. So signals are
also noted on a socket, which Python writes to whatever the handler is, and `check` reads that note.
"""

import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_MOST_NOTES = 4096
_notes: list[socket.socket] = []


@contextmanager
def stoppable() -> Iterator[None]:
    """If a signal to stop arrives anywhere inside, this ends with KeyboardInterrupt."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    reader, writer = socket.socketpair()
    with reader, writer, diverted(signal.default_int_handler):
        reader.setblocking(False)
        writer.setblocking(False)
        usual = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
        _notes.append(reader)
        try:
            yield
        finally:
            signal.set_wakeup_fd(usual)
            try:
                check()
            finally:
                _notes.pop()


def check() -> None:
    """Raise KeyboardInterrupt if a signal to stop has arrived since `stoppable` began."""
    for reader in _notes:
        with suppress(BlockingIOError):
            if any(number in _STOPS for number in reader.recv(_MOST_NOTES, socket.MSG_PEEK)):
                raise KeyboardInterrupt


@contextmanager
def diverted(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """The signals to stop go to this handler. Under `nohup`, SIGHUP stays ignored."""
    with ExitStack() as stack:
        for number in _STOPS if threading.current_thread() is threading.main_thread() else ():
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


def _leave_to_parent() -> None:
    """A signal to a process that the user's function forked does not stop the run."""
    if _notes:
        signal.set_wakeup_fd(-1)
        _notes.clear()


os.register_at_fork(after_in_child=_leave_to_parent)
