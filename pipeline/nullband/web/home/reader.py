"""Reads ledgers or logs in a child process, and remembers what it last saw."""

import asyncio
import time
import traceback
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from nullband.core.errors import NullbandError, explain
from nullband.study.study import Study
from nullband.web.child import Child, ChildEnded

T = TypeVar("T")
Look = Callable[[Study, str], T]
"""A module's function, which takes the name of a round or deployment."""

PATIENCE_SECONDS = 2.0
_REST = 4
"""After a look that outlasted our patience, the next waits this many times as long as it took."""


@dataclass(frozen=True)
class Sighting(Generic[T]):
    """What a look found at `time`, or else its `fault`. Both are None until the first has ended.

    It `is_current` unless it comes from an earlier request.
    """

    found: T | None = None
    fault: str | None = None
    time: float = 0
    seconds: float = 0
    is_current: bool = False


class Reader:
    """One process, for one event loop. However many ask for a look at once, it is taken once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._thread = ThreadPoolExecutor(1, "reader")
        self._child = Child()
        self._under_way: dict[tuple[Look[Any], str], asyncio.Future[None]] = {}
        self._last: dict[tuple[Look[Any], str], Sighting[Any]] = defaultdict(Sighting)

    async def take(self, look: Look[T], names: Sequence[str]) -> dict[str, Sighting[T]]:
        """For each name, a new sighting if it comes in time, and otherwise the last."""
        quickest_first = sorted(names, key=lambda name: self._last[look, name].seconds)
        began = {name: future for name in quickest_first if (future := self._begin(look, name))}
        if began:
            await asyncio.wait(began.values(), timeout=PATIENCE_SECONDS)
        ended = {name for name, future in began.items() if future.done()}
        return {name: replace(self._last[look, name], is_current=name in ended) for name in names}

    async def take_now(self, look: Look[T], name: str) -> Sighting[T]:
        """A look that begins after this call, however long it takes."""
        await asyncio.get_running_loop().run_in_executor(self._thread, self._ask, look, name)
        return self._last[look, name]

    def close(self) -> None:
        self._child.interrupt()
        self._thread.shutdown(cancel_futures=True)
        self._child.close()

    def _begin(self, look: Look[Any], name: str) -> asyncio.Future[None] | None:
        key, last = (look, name), self._last[look, name]
        if (future := self._under_way.get(key)) and not future.done():
            return future
        if last.seconds > PATIENCE_SECONDS and time.time() < last.time + (1 + _REST) * last.seconds:
            return None
        loop = asyncio.get_running_loop()
        self._under_way[key] = loop.run_in_executor(self._thread, self._ask, look, name)
        return self._under_way[key]

    def _ask(self, look: Look[Any], name: str) -> None:
        began = time.time()
        try:
            self._last[look, name] = self._child.call(_sighting, look, self._root, name)
        except ChildEnded:
            fault = f"Reading it failed, perhaps for lack of memory. Try: nullband status {name}"
            self._last[look, name] = Sighting(None, fault, began, time.time() - began)


def _sighting(look: Look[T], root: Path, name: str) -> Sighting[T]:
    began, found, fault = time.time(), None, None
    try:
        found = look(Study.load(root), name)
    except (NullbandError, OSError, MemoryError) as error:
        fault = str(explain(error))
    except Exception as error:
        traceback.print_exc()
        fault = f"It cannot be read ({type(error).__name__}). To see why: nullband status {name}"
    return Sighting(found, fault, began, time.time() - began)
