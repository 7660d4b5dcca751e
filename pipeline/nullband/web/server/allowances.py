"""How much a caller may send, and how often. docs/serving.md states the limits."""

import math
import time
from collections import OrderedDict

from pyrate_limiter import Duration, Rate, RateItem, StateBucket
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

from nullband.core import limits

_REMEMBERED = 10_000


class RateLimit:
    """Each key may spend a minute's requests at once, and earns them back evenly."""

    def __init__(self, per_minute: int, what: str) -> None:
        self._rate, self._what = Rate(per_minute, Duration.MINUTE), what
        self._buckets: OrderedDict[str, StateBucket] = OrderedDict()

    def spend(self, key: str) -> None:
        """Raises a 429 if the key has nothing left."""
        if key not in self._buckets:
            self._buckets[key] = StateBucket([self._rate])
            if len(self._buckets) > _REMEMBERED:
                self._buckets.popitem(last=False)
        self._buckets.move_to_end(key)
        bucket, request = self._buckets[key], RateItem(key, time.monotonic_ns() // 1_000_000)
        if not bucket.put(request):
            wait_ms = bucket.waiting(request)
            assert isinstance(wait_ms, int)  # Only a bucket in another process gives an awaitable.
            seconds = max(1, math.ceil(wait_ms / 1000))
            told = f"The limit is {self._rate.limit:,} {self._what} a minute. Wait {seconds} s."
            raise HTTPException(429, told, {"Retry-After": str(seconds)})


def within(limit: int, headers: Headers, receive: Receive) -> Receive:
    """The request's body, or a 413: at once if it declares too many bytes, else when they come."""
    declared, received = headers.get("content-length", ""), 0
    if declared.isdecimal() and int(declared) > limit:
        raise _too_large(limit)

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise _too_large(limit)
        return message

    return counting


def _too_large(limit: int) -> HTTPException:
    size = f"{limit // limits.MB:,} MB" if limit >= limits.MB else f"{limit // 1024:,} kB"
    return HTTPException(413, f"The input is over the limit of {size}. Send less at a time.")
