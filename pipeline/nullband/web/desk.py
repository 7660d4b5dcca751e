"""A thread on which one page works, so that its slow actions hold up nothing else."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Desk:
    """Work is done one piece at a time, in the order in which it came."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "desk")

    async def do(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        return await asyncio.wrap_future(self._thread.submit(work, *arguments))

    def wait_for(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """For a caller that has no event loop."""
        return self._thread.submit(work, *arguments).result()

    def close(self) -> None:
        self._thread.shutdown(wait=False)
