"""The pace and the budget that all of a run's requests share."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

from nullband.core.errors import UNANSWERED, NullbandError
from nullband.models.adapters.adapter import Json
from nullband.study.models import HttpModel

_OVERHEAD_TOKENS = 270
_TOKENS_PER_BYTE = 0.25
_OUTPUT_TOKENS = 32
_LIKELY_OUTPUT_TOKENS = 150
_CACHE_COUNTS = ("cache_creation_input_tokens", "cache_read_input_tokens")


class Pace:
    """Evenly spaced starts, and a pause for everyone when the server asks for one."""

    def __init__(self, per_second: float | None) -> None:
        self._gap = 1 / per_second if per_second else 0
        self._next = time.monotonic() + self._gap  # Another round may just have finished.
        self._queue = asyncio.Lock()

    async def turn(self) -> None:
        if not self._gap and self._next <= time.monotonic():
            return
        async with self._queue:
            while (wait := self._next - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            self._next = time.monotonic() + self._gap

    def pause(self, seconds: float) -> None:
        self._next = max(self._next, time.monotonic() + seconds)


class Budget:
    """Each request holds the most that it can cost until its real cost is known."""

    def __init__(self, entry: HttpModel, spent: float) -> None:
        self._entry, self.spent = entry, spent
        self._held: list[float] = []
        self._promised: list[float] = []
        self._dearest = 0.0
        self._settled = asyncio.Event()

    def holding(self, request_bytes: int, limit: int | None) -> AbstractAsyncContextManager[None]:
        """For one attempt. `limit` is the most tokens that it lets the model write."""
        if self._entry.max_cost is None:
            return nullcontext()
        return self._reserving(self._held, request_bytes, limit, 1)

    def promising(
        self, request_bytes: int, limit: int | None, samples: int
    ) -> AbstractAsyncContextManager[None]:
        """A case is begun only if all its samples fit, so the cap leaves none half paid for."""
        return self._reserving(self._promised, request_bytes, limit, samples)

    @asynccontextmanager
    async def _reserving(
        self, held: list[float], request_bytes: int, limit: int | None, requests: int
    ) -> AsyncIterator[None]:
        cap = self._entry.max_cost
        if cap is None:
            yield
            return
        written = max(limit or 0, _OUTPUT_TOKENS)
        each = price(self._entry, request_bytes + _OVERHEAD_TOKENS, written) or 0
        while self.spent + sum(held) + (most := requests * max(each, self._dearest)) > cap:
            if not held:
                raise NullbandError(
                    f"the spending cap of ${cap:g} is reached (${self.spent:.4g} spent). Raise "
                    "max_cost to go on.",
                    UNANSWERED,
                )
            self._settled.clear()
            await self._settled.wait()
        held.append(most)
        try:
            yield
        finally:
            held.remove(most)
            self._settled.set()

    def charge(self, usage: object, request_bytes: int) -> float | None:
        """The cost as reported; else from the reported tokens; else from the request's size."""
        used: Json = usage if isinstance(usage, dict) else {}
        reported = used.get("cost")
        cost = _amount(reported.get("usd") if isinstance(reported, dict) else reported)
        if cost is None:
            read = _amount(used.get("input_tokens", used.get("prompt_tokens")))
            if read is not None and "prompt_tokens" not in used:  # That holds the cached ones.
                read += sum(_amount(used.get(name)) or 0 for name in _CACHE_COUNTS)
            written = _amount(used.get("output_tokens", used.get("completion_tokens")))
            cost = price(
                self._entry, likely_tokens(request_bytes) if read is None else read, written or 0
            )
        self.spent += cost or 0
        self._dearest = max(self._dearest, cost or 0)
        return cost


def likely_tokens(request_bytes: int) -> float:
    return _OVERHEAD_TOKENS + _TOKENS_PER_BYTE * request_bytes


def output_limit(request: Json) -> int | None:
    found = (request.get(name) for name in ("max_tokens", "max_completion_tokens"))
    return next((limit for limit in found if isinstance(limit, int)), None)


def likely_output(request: Json) -> int:
    """For an estimate: a verdict and a few sentences, if the limit allows. Thinking adds to it."""
    return min(output_limit(request) or 0, _LIKELY_OUTPUT_TOKENS)


def price(entry: HttpModel, read: float, written: float = 0) -> float | None:
    if entry.price is None:
        return None
    return (read * entry.price + written * entry.output_price_per_million) / 1e6


def _amount(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < 1e12 else None
