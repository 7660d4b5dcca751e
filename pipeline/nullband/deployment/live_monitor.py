"""The monitor, run as labels arrive, so that a halt does not wait for the next run.

It reads the log after the labels are in it, so no reply to a labeller depends on what it finds. It
reads the page's labels without sealing them, so a slip can be mended until a run or an alarm.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from nullband.core.errors import NullbandError
from nullband.core.files import signature
from nullband.core.summary import Summary
from nullband.deployment.deployment import Deployed, Deployment, Logs
from nullband.deployment.periods import watched_periods
from nullband.deployment.renewal import outcome_sql
from nullband.deployment.watching import raises_alarm, seal_and_watch
from nullband.deployment.webhook import announce_halt
from nullband.store.decision_log import Log
from nullband.store.log_file import log_paths
from nullband.study.study import STUDY_FILE, Study

_PAUSE_SECONDS = 0.2
_PAUSE_AFTER_FAULT_SECONDS = 2
_REST_PER_SECOND_WORKED = 3
_MENDABLE = "SELECT 1 FROM labels WHERE number > ? AND source = 'page' LIMIT 1"

_LOGGER = logging.getLogger("nullband")


class LiveMonitor:
    """Each look reads only the labels since the last, unless one of them could raise an alarm."""

    def __init__(self, logs: Logs) -> None:
        self._logs = logs
        self._read = {own: _read_by_a_run(own, log) for own, log in logs.items()}
        self._announced: dict[Deployed, int] = {}
        self.news = 0
        """How often a look has met new labels or a halt."""

    def look(self) -> Summary:
        """The summary has a problem if the webhook could not be told of a halt."""
        for own, log in self._logs.items():
            newest = log.value("SELECT max(number) FROM labels") or 0
            if newest > self._read[own]:
                self._read_new(own, log)
                self._read[own] = newest
                self.news += 1
        summary = Summary()
        for own, log in self._logs.items():
            if (halt := log.halt) and self._announced.get(own) != halt.number:
                self._announced[own] = halt.number
                self.news += 1
                announce_halt(own, log, summary, again=False)
        return summary

    def _read_new(self, own: Deployed, log: Log) -> None:
        if (
            not log.halt
            and _may_count_against(own, log, self._read[own])
            and raises_alarm(own, log)
        ):
            seal_and_watch({own: log})
        elif not log.value(_MENDABLE, log.sealed_through):
            with log.writing():  # Labels from outside are final, so `status` may count them now.
                if not log.value(_MENDABLE, log.sealed_through):
                    log.seal()


def _read_by_a_run(own: Deployed, log: Log) -> int:
    last = log.last("watch")
    return last.detail["through"] if last and last.detail["policy"] == own.fingerprint else 0


def _may_count_against(own: Deployed, log: Log, after: int) -> bool:
    """An audit that is wrong or skipped does. For a recall, so may any label of the queue."""
    if not (watched := watched_periods(own, log)):
        return False
    against = f"audit AND ({outcome_sql(watched[-1])}) IS NOT (decision = 'accept')"
    if any(promise.cut["measure"] == "recall" for promise in watched[-1].promises):
        against = "place NOT NULL"
    new = "SELECT 1 FROM labels CROSS JOIN decisions USING (row) WHERE number > ?"
    return bool(log.value(f"{new} AND {against} LIMIT 1", after))


@contextmanager
def monitoring(deployment: Deployment, on_news: Callable[[], object]) -> Iterator[None]:
    """In a thread, whichever process adds the labels. It looks once more before this ends.

    The thread calls `on_news` whenever it has met new labels or a halt.
    """
    thread = _Looking(deployment, on_news)
    thread.start()
    try:
        yield
    finally:
        thread.stop.set()
        thread.join()


class _Looking(threading.Thread):
    def __init__(self, deployment: Deployment, on_news: Callable[[], object]) -> None:
        super().__init__(name="nullband-monitor", daemon=True)
        self._deployment, self._on_news = deployment, on_news
        self.stop = threading.Event()

    def run(self) -> None:
        told = None
        while True:
            try:
                if self._look_until_changed():
                    return
            except (NullbandError, OSError) as error:
                if str(error) != told:
                    name = self._deployment.name
                    _LOGGER.warning("The monitor of %s cannot read new labels. %s", name, error)
                told = str(error)
                if self.stop.wait(_PAUSE_AFTER_FAULT_SECONDS):
                    return

    def _look_until_changed(self) -> bool:
        """Ends when the study, a policy or the set of logs changes. True if it was stopped."""
        seen, is_last = self._files(), False
        # After a slip in one of those files a server decides as before, so it is watched as before.
        with suppress(NullbandError, OSError):
            newer = Deployment(Study.load(self._deployment.study.root), self._deployment.name)
            if newer.questions:
                self._deployment = newer
        with self._deployment.logs(create=False) as logs:
            monitor = LiveMonitor(logs)
            while self._files() == seen:
                began, news = time.thread_time(), monitor.news
                for message in monitor.look().messages:
                    _LOGGER.warning("%s", message)
                if monitor.news > news:
                    self._on_news()
                if is_last:
                    return True
                worked = time.thread_time() - began
                is_last = self.stop.wait(max(_PAUSE_SECONDS, worked * _REST_PER_SECOND_WORKED))
        return False

    def _files(self) -> list[object]:
        study, name = self._deployment.study, self._deployment.name
        read = map(study.path, (STUDY_FILE, *self._deployment.settings.policies))
        logs = log_paths(study.root, name)
        return [*map(signature, read), *(path.stat().st_ino for path in logs)]
