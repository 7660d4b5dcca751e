"""The pace and the budget that all of a run's requests share."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from nullband.core.errors import UNANSWERED, NullbandError
from nullband.models.adapters.adapter import Json
from nullband.study.models import HttpModel

_OVERHEAD_TOKENS = 270
_TOKENS_PER_BYTE = 0.25
_OUTPUT_TOKENS = 32


class Pace:
    """Evenly spaced starts, and a pause for everyone when the server asks for one."""

    def __init__(self, per_second: float | None) -> None:
        self._gap = 1 / per_second if per_second else 0
        self._next = time.monotonic() + self._gap  # Another round may just have finished.
        self._queue = asyncio.Lock()

    async def turn(self) -> None:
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
        self._dearest = 0.0
        self._settled = asyncio.Event()

    @asynccontextmanager
    async def holding(self, request_bytes: int) -> AsyncIterator[None]:
        cap = self._entry.max_cost
        if cap is None:
            yield
            return
        most = price(self._entry, request_bytes + _OVERHEAD_TOKENS, _OUTPUT_TOKENS) or 0
        while self.spent + sum(self._held) + (most := max(most, self._dearest)) > cap:
            if not self._held:
                raise NullbandError(
                    f"the spending cap of ${cap:g} is reached (${self.spent:.4g} spent). Raise "
                    "max_cost to go on.",
                    UNANSWERED,
                )
            self._settled.clear()
            await self._settled.wait()
        self._held.append(most)
        try:
            yield
        finally:
            self._held.remove(most)
            self._settled.set()

    def charge(self, usage: object, request_bytes: int) -> float | None:
        """The cost as reported; else from the reported tokens; else from the request's size."""
        used: Json = usage if isinstance(usage, dict) else {}
        reported = used.get("cost")
        cost = _amount(reported.get("usd") if isinstance(reported, dict) else reported)
        if cost is None:
            read = _amount(used.get("input_tokens", used.get("prompt_tokens")))
            written = _amount(used.get("output_tokens", used.get("completion_tokens")))
            cost = price(
                self._entry, likely_tokens(request_bytes) if read is None else read, written or 0
            )
        self.spent += cost or 0
        self._dearest = max(self._dearest, cost or 0)
        return cost


def likely_tokens(request_bytes: int) -> float:
    return _OVERHEAD_TOKENS + _TOKENS_PER_BYTE * request_bytes


def price(entry: HttpModel, read: float, written: float = 0) -> float | None:
    if entry.price is None:
        return None
    return (read * entry.price + written * entry.output_price_per_million) / 1e6


def _amount(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < 1e12 else None
