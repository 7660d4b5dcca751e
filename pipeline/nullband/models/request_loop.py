"""The one loop that puts many cases to hosted models, for a round and for a policy alike.

A case is a generator that yields each `Call` and is sent its outcomes. The event loop turns only
while a reply is awaited, so the cases' own code, and the user's functions in it, run outside it.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import orjson

from nullband.core import interrupts
from nullband.core.errors import UNANSWERED, NullbandError
from nullband.core.hashing import digest
from nullband.core.question import InvalidAnswer
from nullband.ledger.records import Answer, Failure
from nullband.models.adapters import Bundle
from nullband.models.adapters.adapter import ABOUT_THE_INPUT, Parsed, ServerFault
from nullband.models.client import Client, Reply
from nullband.models.model import Outcomes
from nullband.models.rate_limits import output_limit
from nullband.models.samples import Samples
from nullband.models.statuses import Declined, Transient
from nullband.privacy import Redacted
from nullband.privacy.projection import stand_in
from nullband.study.models import HttpModel

T = TypeVar("T")

_GIVE_UP_AFTER = 32
_KEEP_EVERY_SECONDS = 0.05
_GRACE_SECONDS = 3


@dataclass(frozen=True)
class Call:
    """One request to a hosted model, sent once for each of the entry's `samples`.

    `proven` says that the entry has been answered before, so a refusal may be about the case.
    `paid` holds the samples that an earlier run got before the case failed.
    """

    entry: HttpModel
    bundle: Bundle
    payload: Redacted
    proven: bool = False
    paid: str | None = None

    async def send(self, client: Client) -> Outcomes:
        """Each question's answer, with an even share of the cost.

        A NullbandError means that no other case would fare better, as with a wrong key.
        """
        return await (self._once if self.entry.samples == 1 else self._pooled)(client)

    async def _pooled(self, client: Client) -> Outcomes:
        [(name, adapter)] = self.bundle.adapters.items()  # A chat model takes one at a time.
        request = self.bundle.request(self.payload)
        hashes = self.payload.hash, digest(self.entry.endpoint, request)
        got = Samples.resumed(adapter.question, self.entry.samples, *hashes, self.paid)
        arrived: dict[int, Answer | Failure] = {}

        async def sample(place: int) -> None:
            arrived[place] = (await self._once(client))[name]

        stops: list[BaseException | None] = []
        size, limit = len(orjson.dumps(request)), output_limit(request)
        try:
            async with client.budget.promising(size, limit, got.missing):
                together = map(sample, range(got.missing))
                stops += await asyncio.gather(*together, return_exceptions=True)
        except asyncio.CancelledError as error:
            stops.append(error)
        got.new += (arrived[place] for place in sorted(arrived))  # Not the shortest reply first.
        for stop in filter(None, stops):
            # The next case meets a stopped client. This one hands in what it has paid for.
            keeps = client.stopped and isinstance(stop, NullbandError | asyncio.CancelledError)
            if not (keeps and got.is_begun):
                raise stop
            got.new.append(Failure("the run stopped before all samples were in", retry=True))
        return {name: got.outcome()}

    async def _once(self, client: Client) -> Outcomes:
        try:
            reply = await client.send(self.bundle, self.payload)
        except Transient as error:
            return self._failed(error, retry=True)
        except Declined as error:
            if error.specific or not self.proven:
                return self._failed(error, retry=not error.specific)
            return await self._after_control(client, error)
        found = self.bundle.parse(reply.body, self.payload)
        share = None if reply.cost is None else reply.cost / len(found)
        return {name: _outcome(read, reply, self.payload, share) for name, read in found.items()}

    async def _after_control(self, client: Client, refusal: Declined) -> Outcomes:
        """A refusal that gives no known reason is the case's fault only if a greeting passes."""
        try:
            control = await client.send(
                self.bundle, stand_in("Good morning.", self.entry.prompt_fields)
            )
        except (Transient, Declined):
            return self._failed(refusal, retry=True)
        return self._failed(refusal, retry=False, cost=control.cost)

    def _failed(self, error: Exception, *, retry: bool, cost: float | None = None) -> Outcomes:
        names = self.bundle.adapters
        share = None if cost is None else cost / len(names)
        return {name: Failure(str(error), retry, cost=share) for name in names}


Calls = Generator[Call, Outcomes, None]


class RequestLoop:
    """Has up to `width` cases in flight. `spent` gives what was spent outside this loop.

    That counts against each model's `max_cost`, and may grow meanwhile.

    `keep` puts on disk what the finished cases have gathered. No request takes the place of
    another until it has returned. `unexplained` has the reasons for which replies have failed,
    without those that surely lie in a case's text.
    """

    def __init__(
        self, keep: Callable[[], None], *, width: int, spent: Callable[[], float] = float
    ) -> None:
        self.gave_up = False
        self.unexplained: set[str] = set()
        self._keep, self._width = keep, width
        self._elsewhere, self._spent = spent, spent()
        self._clients: list[Client] = []
        self._flying: dict[asyncio.Task[Outcomes], Calls] = {}
        self._kept_at, self._replied = time.monotonic(), False
        self._failed_in_a_row = Counter[str]()
        self._stop: BaseException | None = None

    def through(self, cases: Iterator[Calls]) -> None:
        """A NullbandError, such as for a wrong key, stops it with everything before it kept."""
        self._loop, self._aside = asyncio.new_event_loop(), ThreadPoolExecutor(1)
        with closing(self._loop), self._aside, interrupts.diverted(self._wind_down):
            interrupts.check()
            try:
                self._start(cases)
                while self._flying:
                    self._collect()
                    self._start(cases)
            finally:
                self._turn(self._close())
                self._flush()
        if self._stop:
            raise self._stop

    def count(self, model: str, failure: str | None, status: int = UNANSWERED) -> None:
        """Note how a case ended, and give up when too many in a row have failed.

        Each model counts on its own, or a cascade's first would hide that its second is down.
        """
        self._failed_in_a_row[model] = 0 if failure is None else self._failed_in_a_row[model] + 1
        if self._failed_in_a_row[model] == _GIVE_UP_AFTER:
            self.gave_up = True
            problem = (
                f"{_GIVE_UP_AFTER} cases in a row failed ({failure}), so the rest were not "
                "asked. Check the model's entry and its server, and run again."
            )
            self._halt(NullbandError(problem, status))

    def is_failing(self, model: str) -> bool:
        """Whether its latest failures may be a part of a run that makes the loop give up."""
        return self.gave_up or self._failed_in_a_row[model] > 0

    def _turn(self, until: Awaitable[T]) -> T:
        """A thread runs one loop at a time, and a notebook's is running already."""
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            return self._aside.submit(self._loop.run_until_complete, until).result()
        return self._loop.run_until_complete(until)

    def _start(self, cases: Iterator[Calls]) -> None:
        """The first request goes alone, so that a wrong key costs one."""
        while not self._stop and len(self._flying) < (self._width if self._replied else 1):
            try:
                case = next(cases)
            except StopIteration:
                return
            except (NullbandError, OSError) as error:
                return self._halt(error)
            self._advance(case, None)
            if time.monotonic() - self._kept_at > _KEEP_EVERY_SECONDS:
                self._flush()

    def _collect(self) -> None:
        self._turn(asyncio.wait(self._flying, return_when=asyncio.FIRST_COMPLETED))
        for task in [task for task in self._flying if task.done()]:
            case = self._flying.pop(task)
            if task.cancelled():
                case.close()
            elif error := task.exception():
                case.close()
                self._halt(error)
            else:
                errors = {own.error for own in task.result().values() if isinstance(own, Failure)}
                self.unexplained |= errors.difference(ABOUT_THE_INPUT)
                self._advance(case, task.result())
        self._replied = True
        self._flush()

    def _advance(self, case: Calls, outcomes: Outcomes | None) -> None:
        """Run the case up to its next request, or to its end."""
        try:
            call = next(case) if outcomes is None else case.send(outcomes)
            self._flying[self._loop.create_task(call.send(self._client(call.entry)))] = case
        except StopIteration:
            pass
        except NullbandError as error:
            case.close()
            self._halt(error)

    def _client(self, entry: HttpModel) -> Client:
        for client in self._clients:
            if client.entry is entry or client.entry == entry:
                return client
        self._clients.append(self._turn(Client(entry, self._spent).__aenter__()))
        return self._clients[-1]

    def _flush(self) -> None:
        self._kept_at = time.monotonic()
        try:
            self._keep()
            before, self._spent = self._spent, self._elsewhere()
            for client in self._clients:
                client.budget.spent += self._spent - before
        except (NullbandError, OSError) as error:
            self._halt(error)

    async def _close(self) -> None:
        for task, case in self._flying.items():
            task.cancel()
            case.close()
        await asyncio.gather(*self._flying, return_exceptions=True)
        for client in self._clients:
            await client.__aexit__(None, None, None)

    def _halt(self, error: BaseException) -> None:
        """Nothing more is sent, and requests in flight still finish."""
        self._stop = self._stop or error
        for client in self._clients:
            client.stop(NullbandError("stopped.", UNANSWERED))

    def _wind_down(self, *_: object) -> None:
        """Requests in flight at a signal to stop are paid for, so they get a moment to arrive."""
        if isinstance(self._stop, KeyboardInterrupt):  # A second signal does not wait.
            raise KeyboardInterrupt
        self._stop = KeyboardInterrupt()
        self._halt(self._stop)
        for task in list(self._flying):
            cancel_soon = partial(self._loop.call_later, _GRACE_SECONDS, task.cancel)
            self._loop.call_soon_threadsafe(cancel_soon)


def _outcome(
    read: Parsed | InvalidAnswer, reply: Reply, payload: Redacted, cost: float | None
) -> Answer | Failure:
    if isinstance(read, InvalidAnswer):
        return Failure(str(read), isinstance(read, ServerFault), reply.latency_ms, cost)
    return Answer(
        reply.served,
        read.p,
        payload.hash,
        read.confidence,
        reply.latency_ms,
        cost,
        read.mass,
        read.bounded,
        read.ranked,
        read.reasoning,
        sure_in=read.sure_in,
    )
