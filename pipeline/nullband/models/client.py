"""The one HTTP path to a model, with its one retry policy."""

import asyncio
import json
import os
import random
import re
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from types import TracebackType
from typing import Self

import aiohttp
import orjson

from nullband.core import limits
from nullband.core.errors import UNANSWERED, NullbandError, require
from nullband.core.hashing import digest
from nullband.models import connections
from nullband.models.adapters import Adapter, Bundle
from nullband.models.adapters.adapter import Json
from nullband.models.rate_limits import Budget, Pace, output_limit
from nullband.models.statuses import Declined, Transient, meaning, status_within
from nullband.privacy import Redacted
from nullband.study.models import PROVIDERS, VIA, HttpModel

LONGEST_WAIT_SECONDS = 120
_FIRST_WAIT, _WAIT_CAP = 0.25, 8.0
_VERSION = re.compile(r"[\w.:/@+=-]{1,160}", re.ASCII)
_PROVIDER = re.compile(r"[\w .()/-]{1,40}", re.ASCII)


@dataclass(frozen=True)
class Reply:
    body: Json
    served: str
    latency_ms: float
    cost: float | None
    content_type: str


def read_key(entry: HttpModel) -> str | None:
    if (variable := entry.key_variable) is None:
        return None
    key = os.environ.get(variable, "").strip()
    require(key, f"the environment variable {variable} is not set. Put the API key in it.")
    require(key.isascii() and key.isprintable(), f"{variable} holds characters that no key has.")
    return key


class Client:
    """Use it with `async with`. `spent` is what counts against the cap so far.

    A `lasting` one serves callers who wait, and no run. No error stops it, a server that cannot be
    reached is not tried again, and each request has its own time-out.
    """

    def __init__(self, entry: HttpModel, spent: float = 0, *, lasting: bool = False) -> None:
        self._lasting = lasting
        self.entry, self.budget = entry, Budget(entry, spent)
        self._key, self._pace = read_key(entry), Pace(entry.requests_per_second)
        self._proxy, self._reached = connections.proxy_for(entry), False
        self._stop: NullbandError | None = None
        self._places: dict[asyncio.Timeout, int] = {}
        self._room = asyncio.Semaphore(entry.concurrency)

    async def __aenter__(self) -> Self:
        entry = self.entry
        self._endpoint = entry.endpoint
        # Not among the session's headers, which a proxy is sent in the clear on CONNECT.
        self._headers = {"Content-Type": "application/json", **PROVIDERS[entry.kind].headers}
        if self._key:
            bearer = entry.key_header == "Authorization"
            self._headers[entry.key_header] = f"Bearer {self._key}" if bearer else self._key
        self._session = aiohttp.ClientSession(
            headers={"User-Agent": "nullband"},
            timeout=aiohttp.ClientTimeout(total=None),
            connector=aiohttp.TCPConnector(limit=entry.concurrency),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=self._proxy,
        )
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        await self._session.close()

    def stop(self, error: NullbandError) -> None:
        """Nothing more is sent, and requests in flight still finish."""
        self._stop = self._stop or error

    @property
    def stopped(self) -> bool:
        return self._stop is not None

    async def send(self, adapter: Adapter | Bundle, payload: Redacted) -> Reply:
        """Raises Transient once the retries are used up, Declined, or a NullbandError."""
        request = adapter.request(payload)
        data, retries = orjson.dumps(request), 0
        while True:
            try:
                return await self._attempt(adapter, data, output_limit(request))
            except Transient as error:
                wait = min(_FIRST_WAIT * 2**retries, _WAIT_CAP) * random.uniform(0.75, 1)
                wait = wait if error.wait is None else error.wait
                self._pace.pause(wait if error.crowded else 0)
                if retries == self.entry.retries or not error.in_this_run:
                    raise
                retries += 1
                await asyncio.sleep(wait)
            except NullbandError as error:
                if not self._lasting:
                    self.stop(error)
                raise

    async def _attempt(self, adapter: Adapter | Bundle, data: bytes, limit: int | None) -> Reply:
        async with self._room, self.budget.holding(len(data), limit):
            await self._pace.turn()
            if self._stop:
                raise self._stop
            started = time.perf_counter()
            try:
                status, headers, body = await self._post(data)
            except (
                Transient,
                asyncio.CancelledError,
            ):
                # The server may have done the work, and billed it.
                self.budget.charge(None, len(data))
                raise
            latency = round(1000 * (time.perf_counter() - started), 2)
            if isinstance(body.get("result"), dict) and body.get("success") is not False:
                body = body["result"]  # Cloudflare's wrapper.
            if status == 200 and (within := status_within(body, adapter.envelope)):
                status = within
                if body.get("usage"):
                    self.budget.charge(body["usage"], len(data))
            if status == 200 and adapter.envelope in body:
                cost = self.budget.charge(body.get("usage"), len(data))
                served, kind = self._served(body), headers.get("Content-Type", "")
                return Reply(body, served, latency, cost, kind)
        error = meaning(status, body, headers, self.entry)
        if isinstance(error, Transient) and (error.wait or 0) > LONGEST_WAIT_SECONDS:
            wait = f"{self.entry.host} asks for a wait of {error.wait:,.0f} seconds"
            raise NullbandError(f"{wait}. Run again after that.", UNANSWERED)
        raise error

    async def _post(self, data: bytes) -> tuple[int, Mapping[str, str], Json]:
        entry, received = self.entry, bytearray()
        try:
            async with (
                asyncio.timeout(entry.timeout) if self._lasting else self._in_time(),
                self._session.post(
                    self._endpoint, data=data, headers=self._headers, allow_redirects=False
                ) as reply,
            ):
                self._reached = not self._lasting
                async for chunk in reply.content.iter_any():
                    received += chunk
                    if len(received) > limits.REPLY_BYTES:
                        raise Declined(f"the reply is over {limits.REPLY_BYTES // limits.MB} MB")
        except (aiohttp.ClientConnectorError, aiohttp.ClientHttpProxyError) as error:
            raise connections.failure(error, entry, reached=self._reached) from None
        except TimeoutError:
            raise Transient(f"no reply within {entry.timeout:g} s") from None
        except (aiohttp.ClientError, OSError):
            raise Transient("the connection was cut") from None
        return reply.status, reply.headers, _json(received)

    @asynccontextmanager
    async def _in_time(self) -> AsyncIterator[None]:
        """The time-out leaves out a wait behind our own requests, at a server with few slots.

        Each reply starts the others' clocks again, as often as requests can be ahead of one.
        """
        async with asyncio.timeout(self.entry.timeout) as clock:
            self._places[clock] = self.entry.concurrency - 1
            try:
                yield
            finally:
                del self._places[clock]
        for other, ahead in self._places.items():
            if ahead and not other.expired():
                other.reschedule(asyncio.get_running_loop().time() + self.entry.timeout)
                self._places[other] = ahead - 1

    def _served(self, body: Json) -> str:
        """A gateway's providers each run a chat model in their own way, so each is a version."""
        name, provider = body.get("model"), body.get("provider")
        version = self.entry.model
        if isinstance(name, str) and name and name != version:
            version = self._harmless(name, _VERSION)
        if self.entry.chat and isinstance(provider, str) and provider:
            return version + VIA + self._harmless(provider, _PROVIDER)
        return version

    def _harmless(self, name: str, form: re.Pattern[str]) -> str:
        """The name as given, unless that could be an echo of a key or of a document."""
        plain = form.fullmatch(name) and not (
            self._key and len(self._key) > 7 and self._key in name
        )
        return name if plain else f"unnamed-{digest(ascii(name))[:8]}"


def _json(data: bytearray) -> Json:
    """NaN is let in, so that it fails as an invalid probability and is not paid for again."""
    try:
        body = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    match body:
        case dict():
            return body
        case [{"error": error}, *_]:  # Gemini puts its errors in an array.
            return {"error": error}
    return {}
