"""Work that many coroutines hand to one thread, which does all that has gathered in one go."""

import asyncio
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
        self._working: asyncio.Task[None] | None = None

    def __call__(self, item: Item) -> asyncio.Future[Result]:
        loop = asyncio.get_running_loop()
        result: asyncio.Future[Result] = loop.create_future()
        self._gathered.append((item, result))
        if not self._working:
            self._working = loop.create_task(self._work_off())
        return result

    async def _work_off(self) -> None:
        try:
            while self._gathered:
                taken, self._gathered = self._gathered, []
                await self._go(taken)
        finally:
            self._working = None

    async def _go(self, taken: list[tuple[Item, asyncio.Future[Result]]]) -> None:
        loop, items = asyncio.get_running_loop(), [item for item, _ in taken]
        try:
            results = await loop.run_in_executor(self._thread, self._work, items)
        except Exception as error:
            for _, waiting in taken:
                if not waiting.done():
                    waiting.set_exception(error)
        else:
            for (_, waiting), result in zip(taken, results, strict=True):
                if not waiting.done():
                    waiting.set_result(result)
