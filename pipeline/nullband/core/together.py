"""Work that many coroutines hand to one thread, which does all that has gathered in one go."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Together(Generic[Item, Result]):
    """`work` gives a result for each item. If it raises, all who wait for that go get the error."""

    def __init__(self, thread: Executor, work: Callable[[list[Item]], Sequence[Result]]) -> None:
        self._thread, self._work = thread, work
        self._gathered: list[tuple[Item, asyncio.Future[Result]]] = []
        self._handed: deque[list[tuple[Item, asyncio.Future[Result]]]] = deque()

    def __call__(self, item: Item) -> asyncio.Future[Result]:
        loop = asyncio.get_running_loop()
        if not self._gathered:
            loop.call_soon(self._hand_over, loop)
        result: asyncio.Future[Result] = loop.create_future()
        self._gathered.append((item, result))
        return result

    def _hand_over(self, loop: asyncio.AbstractEventLoop) -> None:
        """Once in a turn of the loop. The thread does not wait for the loop between two goes."""
        self._handed.append(self._gathered)
        self._gathered = []
        self._thread.submit(self._go, loop)

    def _go(self, loop: asyncio.AbstractEventLoop) -> None:
        taken = []
        while self._handed:
            taken += self._handed.popleft()
        if not taken:
            return
        waiting = [result for _, result in taken]
        try:
            results = self._work([item for item, _ in taken])
        except Exception as error:
            loop.call_soon_threadsafe(_fail, waiting, error)
        else:
            loop.call_soon_threadsafe(_deliver, waiting, results)


def _deliver(waiting: list[asyncio.Future[Result]], results: Sequence[Result]) -> None:
    for future, result in zip(waiting, results, strict=True):
        if not future.done():
            future.set_result(result)


def _fail(waiting: list[asyncio.Future[Result]], error: Exception) -> None:
    for future in waiting:
        if not future.done():
            future.set_exception(error)
