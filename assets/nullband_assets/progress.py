"""The library's progress as lines in a run's log, which the UI shows as they come."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from nullband.core.progress import Advance

_SHORTEST_PAUSE, _LONGEST_PAUSE = 5.0, 60.0


@contextmanager
def logged(log: Callable[[str], None], title: str, total: int | None) -> Iterator[Advance]:
    """A line at the start and at the end. Those between grow rarer as the work goes on."""
    began, ended, done = time.monotonic(), threading.Event(), 0

    def advance(items: int) -> None:
        nonlocal done
        done += items

    def tell(state: str) -> None:
        taken = timedelta(seconds=int(time.monotonic() - began))
        log(f"{title}: {f'{done:,} of {total:,}' if total else state} after {taken}")

    def keep_telling() -> None:
        while not ended.wait(_pause(time.monotonic() - began)):
            tell("still at work")

    log(f"{title}: {f'{total:,} to do' if total else 'started'}")
    teller = threading.Thread(target=keep_telling, daemon=True)
    teller.start()
    try:
        yield advance
    finally:
        ended.set()
        teller.join()
    tell("done")


def _pause(seconds_taken: float) -> float:
    return min(max(_SHORTEST_PAUSE, seconds_taken / 10), _LONGEST_PAUSE)
