"""A server's side of a deployment's logs, and the threads that wait for the disk."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import date
from functools import cached_property
from typing import NamedTuple, TypeVar

from nullband.core.errors import NullbandError
from nullband.core.rows import Row
from nullband.deployment.day import is_approved
from nullband.deployment.deployment import Deployment, Logs, today
from nullband.deployment.inbox import Arrival
from nullband.deployment.intake import Intake, spelling
from nullband.deployment.recording import Recorder
from nullband.policy.answering import entries_of
from nullband.policy.decision import Decided
from nullband.policy.policy import Policy
from nullband.store.decision_log import Log
from nullband.store.log_file import log_path
from nullband.study.models import HttpModel

T = TypeVar("T")

_CHECKPOINT_PAGES = 4000


class Ruling(NamedTuple):
    """What became of a case. `questions` has each one's row of `decisions`, by its name.

    A `conflict` is an id that is known with another text. It has no rows, and nothing was logged.
    `new` says that this very call made the decision.
    """

    case_id: str
    questions: Mapping[str, Row]
    conflict: bool = False
    new: bool = False


class Known(NamedTuple):
    """What the logs hold of a case. Unless it is `settled`, the `running` policies decide it."""

    ruling: Ruling
    settled: bool
    running: list[Policy]
    approved: bool
    day: date
    spent: float


Entry = tuple[Arrival, Known, Mapping[Policy, Decided]]


class LogThread:
    """A thread with its own connection to each question's log, kept when a policy changes."""

    def __init__(self, job: str) -> None:
        self.executor = ThreadPoolExecutor(1, f"nullband-{job}")
        self._open: dict[str, Log] = {}
        self._stack = ExitStack()

    async def do(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self.executor, work)

    def logs(self, deployment: Deployment) -> Logs:
        """Only for work in this thread."""
        for own in deployment.questions:
            if own.name not in self._open:
                self._open[own.name] = log = self._stack.enter_context(own.log())
                log.rows(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES}")
        return {own: self._open[own.name] for own in deployment.questions}

    def tell_witnesses(self, *, in_haste: bool = False) -> None:
        """It does not wait for that."""

        def tell() -> None:
            for log in self._open.values():
                with suppress(NullbandError):  # The next write meets the same fault, and tells it.
                    log.tell_witnesses(in_haste=in_haste)

        self.executor.submit(tell)

    async def aclose(self) -> None:
        await self.do(self._stack.close)
        self.executor.shutdown()


def has_logs(deployment: Deployment) -> bool:
    root = deployment.study.root
    return all(log_path(root, deployment.name, own.name).exists() for own in deployment.questions)


class LiveLog:
    """Looks cases up, and enters their decisions, many at a time and in its thread."""

    def __init__(self, deployment: Deployment, thread: LogThread) -> None:
        self._deployment, self._thread = deployment, thread
        self._recorder: Recorder | None = None
        self._approved = False
        entries = entries_of(own.policy for own in deployment.questions)
        self._has_cap = any(isinstance(own, HttpModel) and own.max_cost for own in entries)

    @cached_property
    def _logs(self) -> Logs:
        return self._thread.logs(self._deployment)

    def look_up(self, cases: list[Arrival]) -> list[Known]:
        recorder = self._today()
        recorder.follow()
        running = [own for own in self._logs if recorder.is_running(own.policy)]
        if not self._approved:  # An approval is never taken back.
            lacking = [own for own, log in self._logs.items() if not is_approved(own, log)]
            self._approved = not lacking
            approved = not set(lacking).intersection(running)
        else:
            approved = True
        spent, found = recorder.spent() if self._has_cap else 0, []
        cases = [case._replace(case_id=spelling(self._logs, case.case_id)) for case in cases]
        seen = self._seen([case.case_id for case in cases])
        for case in cases:
            ruling = self._ruling(case) if case.case_id in seen else Ruling(case.case_id, {})
            lacks = [own.policy for own in running if own.name not in ruling.questions]
            settled = ruling.conflict or len(ruling.questions) == len(self._logs)
            found.append(Known(ruling, settled, lacks, approved, recorder.day, spent))
        return found

    def enter(self, entries: list[Entry]) -> list[Ruling]:
        """One write, and so one sync, for each question."""
        recorder = self._today()
        try:
            with ExitStack() as writes:
                for log in self._logs.values():
                    writes.enter_context(log.writing_in_haste())
                recorder.begin()
                seen = self._seen(ids := [known.ruling.case_id for _, known, _ in entries])
                for log in self._logs.values():
                    Intake(log).receive(ids, recorder.day)
                return [self._enter(recorder, entry, seen) for entry in entries]
        except BaseException:
            self._recorder = None  # It may remember a period or a halt that was undone.
            raise

    def _seen(self, ids: list[str]) -> set[str]:
        return {case for log in self._logs.values() for case in Intake(log).received(ids)}

    def _enter(self, recorder: Recorder, entry: Entry, seen: set[str]) -> Ruling:
        case, known, found = entry
        case = case._replace(case_id=known.ruling.case_id)  # As the logs spell it.
        is_new = case.case_id not in seen
        rows, overtaken = dict(known.ruling.questions), False
        for own in self._logs:
            if own.name not in rows:
                if row := recorder.add(own.policy, case, found.get(own.policy), is_new=is_new):
                    rows[own.name] = row
                else:
                    overtaken = True
        return self._ruling(case) if overtaken else Ruling(case.case_id, rows, new=True)

    def _ruling(self, case: Arrival) -> Ruling:
        rows, content = {}, case.content
        for own, log in self._logs.items():
            sql = "SELECT * FROM decisions WHERE case_id = ?"
            decided = {row["content"]: dict(row) for row in log.rows(sql, case.case_id)}
            if content in decided:
                rows[own.name] = decided[content]
            elif any(decided) or Intake(log).first_text(case.case_id) not in (None, content):
                return Ruling(case.case_id, {}, conflict=True)
        return Ruling(case.case_id, rows)

    def _today(self) -> Recorder:
        day = today()
        if not self._recorder or self._recorder.day != day:
            self._recorder = Recorder(self._logs, day, joins=True)
        return self._recorder
