"""Many cases put to an HTTP model at once, each answer kept as it arrives."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from nullband.core import interrupts
from nullband.core.errors import BAD_INPUT, UNANSWERED, NullbandError, explain
from nullband.core.question import InvalidAnswer, Question
from nullband.ledger import Answer, Failure
from nullband.models.adapters import Bundle, bundles_for
from nullband.models.adapters.adapter import Parsed
from nullband.models.client import Client, Reply
from nullband.models.model import KeepTogether, Outcomes, Request
from nullband.models.statuses import Declined, Transient
from nullband.privacy import Redacted
from nullband.study.models import HttpModel

_GIVE_UP_AFTER = 32
_GRACE_SECONDS = 3


class Hosted:
    """A hosted model that is asked a case's questions in as few requests as its vendor allows.

    A case's outcomes are kept together. If the run stops between two of its requests, they lack
    the questions that were not asked. `proven` says that this entry has been answered before, so
    its settings are right.
    """

    def __init__(
        self,
        entry: HttpModel,
        questions: Mapping[str, Question],
        *,
        spent: float = 0,
        proven: bool = False,
    ) -> None:
        self._bundles = cache(partial(bundles_for, entry, questions))
        self._bundles(())  # Refuses what cannot be asked, before anything is sent.
        self._client = Client(entry, spent)
        self._proven, self._interrupted = proven, False
        self._task: asyncio.Task[None] | None = None
        self._arrived: list[tuple[Request, Outcomes]] = []
        self._failed_in_a_row: list[tuple[Request, dict[str, Failure]]] = []
        self._gave_up = False

    def answer(self, requests: Iterator[Request], keep: KeepTogether) -> None:
        with interrupts.diverted(self._wind_down):
            interrupts.check()
            try:
                asyncio.run(self._answer(requests, keep))
            finally:
                self._reopen_failures()
                self._keep_arrived(keep)
                if self._interrupted:
                    raise KeyboardInterrupt

    async def _answer(self, requests: Iterator[Request], keep: KeepTogether) -> None:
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

    async def _work(self, requests: Iterator[Request], keep: KeepTogether) -> None:
        """A worker takes its next case only when its last answer is on disk."""
        try:
            for request in requests:
                outcomes: Outcomes = {}
                try:
                    for bundle in self._bundles(request.questions):
                        outcomes |= await self._ask(bundle, request.payload)
                finally:
                    if outcomes:
                        self._arrived.append((request, outcomes))
                await asyncio.sleep(0)  # Answers that arrive together share one sync.
                self._keep_arrived(keep)
                self._count(request, outcomes)
        except (NullbandError, OSError) as error:
            self._client.stop(explain(error))
            raise

    def _keep_arrived(self, keep: KeepTogether) -> None:
        if self._arrived:
            keep(self._arrived)
            self._arrived = []

    async def _ask(self, bundle: Bundle, payload: Redacted) -> Outcomes:
        try:
            reply = await self._client.send(bundle, payload)
        except (Transient, Declined) as error:
            retry = isinstance(error, Transient) or not (error.specific or self._proven)
            return {name: Failure(str(error), retry) for name in bundle.adapters}
        found = outcomes_of(bundle, reply, payload)
        self._proven |= any(isinstance(outcome, Answer) for outcome in found.values())
        return found

    def _count(self, request: Request, outcomes: Outcomes) -> None:
        """Stop when everything fails: the server is down, or no reply has ever made sense."""
        failures = {name: found for name, found in outcomes.items() if isinstance(found, Failure)}
        passing = [failure for failure in failures.values() if failure.retry]
        if len(failures) == len(outcomes) and (passing or not self._proven or self._gave_up):
            self._failed_in_a_row.append((request, failures))
            if len(self._failed_in_a_row) == _GIVE_UP_AFTER:
                self._gave_up = True
                reason = next(iter(passing or failures.values())).error
                raise NullbandError(
                    f"{_GIVE_UP_AFTER} cases in a row failed ({reason}), so the rest were "
                    "not asked. Check the model's entry and its server, and run again.",
                    UNANSWERED if passing else BAD_INPUT,
                )
        elif not self._gave_up:
            self._failed_in_a_row.clear()

    def _reopen_failures(self) -> None:
        """When everything failed, the cases were not at fault, so the next run asks them again."""
        for request, failures in self._failed_in_a_row if self._gave_up else ():
            reopened: Outcomes = {
                name: replace(failure, retry=True, cost=None)  # Its cost is on record already.
                for name, failure in failures.items()
                if not failure.retry
            }
            if reopened:
                self._arrived.append((request, reopened))


def outcomes_of(bundle: Bundle, reply: Reply, payload: Redacted) -> Outcomes:
    """Each question's answer in a reply, with an even share of its cost."""
    found = bundle.parse(reply.body, payload)
    share = None if reply.cost is None else reply.cost / len(found)
    return {name: _outcome(read, reply, payload, share) for name, read in found.items()}


def _outcome(
    read: Parsed | InvalidAnswer, reply: Reply, payload: Redacted, cost: float | None
) -> Answer | Failure:
    if isinstance(read, InvalidAnswer):
        return Failure(str(read), False, reply.latency_ms, cost)
    return Answer(
        reply.served,
        read.p,
        payload.hash,
        read.confidence,
        reply.latency_ms,
        cost,
        read.mass,
        read.bounded,
    )
