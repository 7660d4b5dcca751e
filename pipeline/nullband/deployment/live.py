"""A deployment in a server: each case is decided as it comes, and is on disk before the reply.

The event loop only waits for hosted models. One thread writes the logs, and takes all the cases
that have gathered in one write. A second looks new cases up meanwhile, and a third reads for the
other routes.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from typing import TypeVar

from nullband.core.errors import UNANSWERED, NullbandError, explain
from nullband.core.files import signature
from nullband.core.together import Together
from nullband.core.turns import signature_this_turn
from nullband.deployment.deployment import Deployment, Logs
from nullband.deployment.inbox import Arrival
from nullband.deployment.live_log import Known, LiveLog, LogThread, has_logs
from nullband.deployment.live_log import Ruling as Ruling
from nullband.deployment.posted import Submitted as Submitted
from nullband.deployment.posted import arrivals_of
from nullband.models.client import read_key
from nullband.policy.decision import Decided
from nullband.policy.policy import Policy
from nullband.policy.promptly import LONG_TEXT, Promptly
from nullband.study.study import STUDY_FILE, Study

T = TypeVar("T")

_LOGGER = logging.getLogger("nullband")
_WITNESS_SECONDS = 1.0
_RELOAD_SECONDS = 2.0
_CLAIM_SECONDS = 0.05
_WITH_A_RUN = "a run was asking the model about it, and no answer came in time"


class LiveDeployment:
    """One for each deployment in a server, used from one event loop. It opens its logs late.

    `deployment` has the policies in force. `refused` says why the files' newer state is not.
    """

    def __init__(self, deployment: Deployment) -> None:
        self.deployment = deployment
        self.refused: str | None = None
        self._writer, self._looker, self._reader = map(LogThread, ("write", "look", "read"))
        self._engine: _Engine | None = None
        self._changing = asyncio.Lock()
        self._files, self._tried_at = _files_of(deployment), 0.0
        self._stamps: list[str] = []
        self._witnessing: asyncio.TimerHandle | None = None
        self._closed = self._is_busy = False

    async def decide(self, cases: Sequence[Submitted]) -> list[Ruling]:
        """A ruling for each, in order. A case once begun is finished, even if this is cancelled.

        A NullbandError with the status BAD_INPUT is about the fields of a case, and then none was
        decided. With UNANSWERED, the policy or the log cannot be used, and asking again is safe.
        """
        arrivals = await _arrivals((await self._running()).deployment, cases)
        if len(arrivals) == 1:
            return [await self._decide(arrivals[0])]
        left, rulings = enumerate(arrivals), dict[int, Ruling]()

        async def work() -> None:
            for place, case in left:
                rulings[place] = await self._decide(case)

        width = min(len(arrivals), (await self._running()).models.width)
        await asyncio.gather(*(work() for _ in range(width)))
        return [rulings[place] for place in range(len(arrivals))]

    async def write(self, work: Callable[[Logs], T]) -> T:
        """Run `work` in the writer's thread. It makes its own writes, and decisions wait for it."""
        await self._follow()
        deployment = self.deployment
        return await self._writer.do(lambda: work(self._writer.logs(deployment)))

    async def read(self, work: Callable[[Logs], T]) -> T:
        """Run `work` in the reader's thread, where it holds up no decision and makes no log."""
        await self._follow()
        deployment = self.deployment

        def reading() -> T:
            if has_logs(deployment):
                return work(self._reader.logs(deployment))
            with deployment.logs(create=False) as logs:
                return work(logs)

        return await self._reader.do(reading)

    async def aclose(self) -> None:
        """The cases in flight are finished and logged first."""
        async with self._changing:
            if self._closed:
                return
            self._closed = True
            if self._engine:
                await self._engine.aclose()
            if self._witnessing:
                self._witnessing.cancel()
            self._writer.tell_witnesses()
            for thread in (self._reader, self._looker, self._writer):
                await thread.aclose()

    async def _decide(self, case: Arrival) -> Ruling:
        while self._changing.locked() or self._closed or not self._engine:
            await self._running()
        try:
            return await self._engine.decide(case)
        except (NullbandError, OSError) as error:
            raise NullbandError(str(explain(error)), UNANSWERED) from None

    async def _running(self) -> "_Engine":
        await self._follow()
        if self._changing.locked():
            async with self._changing:
                pass
        if self._closed or not self._engine:
            problem = "The server is stopping." if self._closed else self.refused
            raise NullbandError(problem or "", UNANSWERED)
        return self._engine

    async def _follow(self) -> None:
        """Take up the study and its policies if they have changed, and are fit for use."""
        if self._closed:
            raise NullbandError("The server is stopping.", UNANSWERED)
        if self._is_stale():
            async with self._changing:
                if self._is_stale() and not self._closed:
                    await self._reload()

    def _is_stale(self) -> bool:
        """What was refused is tried again, since a file that it needs may have come since."""
        if self.refused and time.monotonic() > self._tried_at + _RELOAD_SECONDS:
            return True
        return self._stamps != list(map(signature_this_turn, self._files))

    async def _reload(self) -> None:
        stamps = {file: signature(file) for file in self._files}
        try:
            study = await asyncio.to_thread(Study.load, self.deployment.study.root)
            deployment = Deployment(study, self.deployment.name)
            stamps = {file: stamps.get(file) or signature(file) for file in _files_of(deployment)}
            await asyncio.to_thread(lambda: deployment.questions)
            if not self._engine:  # Its labels can be read and given, whatever else is wrong.
                self.deployment = deployment
            if not (self._engine and _decide_alike(deployment, self._engine.deployment)):
                await self._take_up(deployment)
            self.refused = None
        except (NullbandError, OSError) as error:
            told, self.refused = self.refused, str(explain(error))
            if self._engine and told != self.refused:
                _LOGGER.warning("%s goes on as it was. %s", self.deployment.name, self.refused)
        self._files, self._stamps = list(stamps), list(stamps.values())
        self._tried_at = time.monotonic()

    async def _take_up(self, deployment: Deployment) -> None:
        """The cases in flight finish first, so that one period follows another in the log."""
        models = await asyncio.to_thread(_models, deployment, needs_keys=bool(self._engine))
        engine = _Engine(deployment, models, self._looker, self._writer, self._wrote)
        if self._engine:
            await self._engine.aclose()
        self._engine, self.deployment = engine, deployment

    def _wrote(self) -> None:
        self._is_busy = True
        if not self._witnessing:
            self._witnessing = asyncio.get_running_loop().call_later(
                _WITNESS_SECONDS, self._witness
            )

    def _witness(self) -> None:
        """Once a second while cases come, and in full when they have stopped."""
        self._writer.tell_witnesses(in_haste=self._is_busy)
        self._witnessing = None
        if self._is_busy:
            self._wrote()
            self._is_busy = False


class _Engine:
    """Decides by one state of the policies."""

    def __init__(
        self,
        deployment: Deployment,
        models: Promptly,
        looker: LogThread,
        writer: LogThread,
        wrote: Callable[[], None],
    ) -> None:
        self.deployment, self.models, self._wrote = deployment, models, wrote
        self._look_up = Together(looker.executor, LiveLog(deployment, looker).look_up)
        self._enter = Together(writer.executor, LiveLog(deployment, writer).enter)
        self._claims = deployment.claims()
        self._flying: dict[str, tuple[Arrival, asyncio.Task[Ruling]]] = {}
        self._day: date | None = None

    async def decide(self, case: Arrival) -> Ruling:
        """Whoever sends an id that is in flight gets the outcome of that flight."""
        if not (flight := self._flying.get(case.case_id)):
            task = asyncio.create_task(self._fly(case))
            self._flying[case.case_id] = case, task
            return await asyncio.shield(task)
        ruling = await asyncio.shield(flight[1])
        if flight[0].content == case.content:
            return ruling._replace(new=False)
        known = await self._look_up(case)
        return known.ruling if known.ruling.questions else Ruling(case.case_id, {}, conflict=True)

    async def aclose(self) -> None:
        await asyncio.gather(*(task for _, task in self._flying.values()), return_exceptions=True)
        await self.models.aclose()

    async def _fly(self, case: Arrival) -> Ruling:
        clock = asyncio.get_running_loop().time
        try:
            claimed = self._claims.take(case.case_id)
            known = await self._look_up(case)
            deadline = clock() + self.deployment.settings.answer_seconds
            while not (claimed or known.settled) and clock() < deadline:
                await asyncio.sleep(_CLAIM_SECONDS)
                claimed = self._claims.take(case.case_id)
                known = await self._look_up(case)
            if known.settled:
                return known.ruling
            found = await self._ask(case, known, deadline, claimed=claimed)
            ruling = await self._enter((case, known, found))
            self._wrote()
            return ruling
        finally:
            self._claims.release(case.case_id)
            del self._flying[case.case_id]

    async def _ask(
        self, case: Arrival, known: Known, deadline: float, *, claimed: bool
    ) -> dict[Policy, Decided]:
        reason = case.fault
        if not known.approved:
            reason = f"it needs approval to be sent: nullband run {self.deployment.name}"
        elif not claimed:
            reason = _WITH_A_RUN
        if reason or isinstance(case.read, str) or not known.running:
            return dict.fromkeys(known.running, Decided("review", reason=reason, failed=True))
        self.models.count(known.spent, anew=known.day != self._day)
        self._day = known.day
        found = await self.models.decide(
            known.running, case.case_id, case.read, deadline, case.recorded
        )
        return dict(zip(known.running, found, strict=True))


def _files_of(deployment: Deployment) -> list[Path]:
    return [deployment.study.path(file) for file in (STUDY_FILE, *deployment.settings.policies)]


def _decide_alike(new: Deployment, old: Deployment) -> bool:
    contents = [[own.policy.content for own in each.questions] for each in (new, old)]
    return new.study.settings == old.study.settings and contents[0] == contents[1]


def _models(deployment: Deployment, *, needs_keys: bool) -> Promptly:
    """Raises a NullbandError if its policies are unfit to decide."""
    policies = [own.policy for own in deployment.questions]
    with deployment.logs(create=False) as logs:
        for own, log in logs.items():
            own.require_same_question(log)
            own.require_same_address()
    models = Promptly(policies, deployment.settings.answer_seconds)
    if needs_keys:
        for entry in models.hosted:
            read_key(entry)
    return models


async def _arrivals(deployment: Deployment, cases: Sequence[Submitted]) -> list[Arrival]:
    if len(cases) == 1 and not deployment.recorded_stages:
        parts = [cases[0].given, cases[0].beside or ""]
        if sum(len(str(part)) for part in parts) < LONG_TEXT:
            return arrivals_of(deployment, cases)
    return await asyncio.to_thread(arrivals_of, deployment, cases)
