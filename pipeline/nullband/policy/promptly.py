"""A decider's steps for a caller who waits: on its event loop, and with a deadline."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from nullband.core.document import Document
from nullband.core.errors import NullbandError, explain
from nullband.ledger.records import Answer, Failure
from nullband.models.breaker import Breaker
from nullband.models.client import Client
from nullband.models.model import Outcomes
from nullband.models.request_loop import Call
from nullband.policy.answering import CaseAnswers, entries_of
from nullband.policy.decider import Decider, Steps, advance, steps
from nullband.policy.decision import Decided
from nullband.policy.policy import Policy
from nullband.policy.rules import Rules, stages
from nullband.study.models import HttpModel

LONG_TEXT = 4000
"""Work on a text of more characters would hold up an event loop."""

_RETRIES = 2
_LAST_STEP_SECONDS = 0.5
_WIDTH = 4


class Promptly:
    """Whatever fails or takes over `seconds` gives "review". Making it loads the models.

    The user's functions and local models run in one thread of their own, one call at a time.
    `width` is how many cases are worth having in flight.
    """

    def __init__(self, policies: Sequence[Policy], seconds: float) -> None:
        self._deciders = {own: Decider(own, self._recorded_answer, load=True) for own in policies}
        self._recorded: dict[str, CaseAnswers] = {}
        self._seconds, self._late = seconds, f"no answer came within {seconds:g} s"
        entries = entries_of(policies)
        self.hosted = [entry for entry in entries if isinstance(entry, HttpModel)]
        self.width = min((entry.cases_at_once for entry in self.hosted), default=_WIDTH)
        self._has_code = len(self.hosted) < len(entries) or any(
            stage.content["code"] or ((reach := stage.content["reach"]) and reach["gate_sources"])
            for stage in stages(policies)
        )
        self._thread = ThreadPoolExecutor(1, "nullband-model")
        self._clients: dict[int, Client] = {}
        self._breakers: dict[int | None, Breaker] = defaultdict(Breaker)
        self._spent = 0.0

    def count(self, spent: float, *, anew: bool) -> None:
        """What the log says was spent against `max_cost`. `anew` begins another day."""
        self._spent = spent
        for client in self._clients.values():
            client.budget.spent = spent if anew else max(spent, client.budget.spent)
        if anew:
            self._breakers.clear()

    async def decide(
        self,
        policies: Sequence[Policy],
        case_id: str,
        document: Document,
        deadline: float,
        recorded: CaseAnswers | None = None,
    ) -> list[Decided]:
        """`deadline` is on the event loop's clock."""
        deciders = [self._deciders[policy] for policy in policies]
        going, outcomes = steps(deciders, case_id, document), None
        aside = self._has_code or len(document.text) + len(str(document.meta)) > LONG_TEXT
        self._recorded[case_id] = recorded or {}
        try:
            while True:
                if aside:
                    step = await self._aside(going, outcomes, deadline)
                else:
                    step = advance(going, outcomes)
                if not isinstance(step, Call):
                    return step
                outcomes = await self._send(step, deadline)
        except (NullbandError, OSError) as error:
            return [decider.review(str(explain(error))) for decider in deciders]
        finally:
            self._recorded.pop(case_id, None)

    def _recorded_answer(self, stage: Rules, case_id: str) -> Answer | Failure:
        key = stage.question_name, stage.content["model"]
        return self._recorded.get(case_id, {}).get(key) or Failure(self._late, retry=True)

    async def aclose(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        for client in self._clients.values():
            await client.__aexit__(None, None, None)

    async def _aside(
        self, going: Steps, outcomes: Outcomes | None, deadline: float
    ) -> Call | list[Decided]:
        breaker, loop = self._breakers[None], asyncio.get_running_loop()
        if outcomes is not None:  # What was paid for gets a moment to be read.
            deadline = max(deadline, loop.time() + _LAST_STEP_SECONDS)
        elif refusal := breaker.refusal(self._seconds):
            raise NullbandError(refusal)
        try:
            async with asyncio.timeout_at(deadline):
                step = await loop.run_in_executor(self._thread, advance, going, outcomes)
        except TimeoutError:
            breaker.note(self._late)
            raise NullbandError(self._late) from None
        breaker.note(None)
        return step

    async def _send(self, call: Call, deadline: float) -> Outcomes:
        key = self.hosted.index(call.entry)  # Equal entries share a client, its cap and its pace.
        breaker = self._breakers[key]
        if reason := breaker.refusal(self._seconds):
            return _failed(call, reason)
        try:
            if key not in self._clients:
                entry = replace(call.entry, retries=min(call.entry.retries, _RETRIES))
                self._clients[key] = await Client(entry, self._spent, lasting=True).__aenter__()
            async with asyncio.timeout_at(deadline):
                outcomes = await call.send(self._clients[key])
        except TimeoutError:
            outcomes = _failed(call, self._late)
        except NullbandError as error:
            outcomes = _failed(call, str(error))
        passing = [own.error for own in outcomes.values() if isinstance(own, Failure) and own.retry]
        breaker.note(passing[0] if len(passing) == len(outcomes) else None)
        return outcomes


def _failed(call: Call, reason: str) -> Outcomes:
    return {name: Failure(reason, retry=True) for name in call.bundle.adapters}
