"""Many cases put to an HTTP model at once, each answer kept as it arrives."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from nullband.core import interrupts
from nullband.core.errors import BAD_INPUT, UNANSWERED, NullbandError, explain
from nullband.core.question import InvalidAnswer, Question
from nullband.ledger import Answer, Failure
from nullband.models.adapters import adapter_for
from nullband.models.client import Client
from nullband.models.model import Keep, Request, Result
from nullband.models.statuses import Declined, Transient
from nullband.study.models import HttpModel

_GIVE_UP_AFTER = 32
_GRACE_SECONDS = 3


class Hosted:
    """`proven` says that this entry has been answered before, so its settings are right."""

    def __init__(
        self, entry: HttpModel, question: Question, *, spent: float = 0, proven: bool = False
    ) -> None:
        self._adapter, self._client = adapter_for(entry, question), Client(entry, spent)
        self._proven, self._interrupted = proven, False
        self._task: asyncio.Task[None] | None = None
        self._arrived: list[Result] = []
        self._failed_in_a_row: list[tuple[Request, Failure]] = []
        self._gave_up = False

    def answer(self, requests: Iterator[Request], keep: Keep) -> None:
        with interrupts.diverted(self._wind_down):
            interrupts.check()
            try:
                asyncio.run(self._answer(requests, keep))
            finally:
                self._reopen_failures()
                self._keep_arrived(keep)
                if self._interrupted:
                    raise KeyboardInterrupt

    async def _answer(self, requests: Iterator[Request], keep: Keep) -> None:
        self._task = asyncio.current_task()
        async with self._client as client:
            await self._work(islice(requests, 1), keep)  # A wrong key costs one request.
            workers = [self._work(requests, keep) for _ in range(client.entry.concurrency)]
            for error in await asyncio.gather(*workers, return_exceptions=True):
                if error:
                    raise error

    def _wind_down(self, *_: object) -> None:
        """Requests in flight at a signal to stop are paid for, so they get a moment to arrive."""
        self._interrupted = True
        self._client.stop(NullbandError("interrupted.", UNANSWERED))
        if (task := self._task) and not task.done():
            loop = task.get_loop()
            loop.call_soon_threadsafe(lambda: loop.call_later(_GRACE_SECONDS, task.cancel))

    async def _work(self, requests: Iterator[Request], keep: Keep) -> None:
        """A worker takes its next case only when its last answer is on disk."""
        try:
            for request in requests:
                outcome = await self._ask(request)
                self._arrived.append((request, outcome))
                await asyncio.sleep(0)  # Answers that arrive together share one sync.
                self._keep_arrived(keep)
                self._count(request, outcome)
        except (NullbandError, OSError) as error:
            self._client.stop(explain(error))
            raise

    def _keep_arrived(self, keep: Keep) -> None:
        if self._arrived:
            keep(self._arrived)
            self._arrived = []

    async def _ask(self, request: Request) -> Answer | Failure:
        try:
            reply = await self._client.send(self._adapter, request.payload)
        except Transient as error:
            return Failure(str(error), retry=True)
        except Declined as error:
            return Failure(str(error), retry=not (error.specific or self._proven))
        try:
            read = self._adapter.parse(reply.body)
        except InvalidAnswer as error:
            return Failure(str(error), False, reply.latency_ms, reply.cost)
        self._proven = True
        return Answer(
            reply.served,
            read.p,
            request.payload.hash,
            read.confidence,
            reply.latency_ms,
            reply.cost,
            read.mass,
            read.bounded,
        )

    def _count(self, request: Request, outcome: Answer | Failure) -> None:
        """Stop when everything fails: the server is down, or no reply has ever made sense."""
        if isinstance(outcome, Failure) and (outcome.retry or not self._proven or self._gave_up):
            self._failed_in_a_row.append((request, outcome))
            if len(self._failed_in_a_row) == _GIVE_UP_AFTER:
                self._gave_up = True
                raise NullbandError(
                    f"{_GIVE_UP_AFTER} cases in a row failed ({outcome.error}), so the rest were "
                    "not asked. Check the model's entry and its server, and run again.",
                    UNANSWERED if outcome.retry else BAD_INPUT,
                )
        elif not self._gave_up:
            self._failed_in_a_row.clear()

    def _reopen_failures(self) -> None:
        """When everything failed, the cases were not at fault, so the next run asks them again."""
        self._arrived += [
            (request, replace(failure, retry=True, cost=None))  # Its cost is on record already.
            for request, failure in self._failed_in_a_row
            if self._gave_up and not failure.retry
        ]
