"""Many cases put to an HTTP model at once, each answer kept as it arrives."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache, partial

from nullband.core.errors import BAD_INPUT, UNANSWERED
from nullband.core.question import Question
from nullband.ledger import Answer, Failure
from nullband.models.adapters import bundles_for
from nullband.models.client import Client
from nullband.models.model import KeepTogether, Outcomes, Request
from nullband.models.request_loop import Call, Calls, RequestLoop
from nullband.study.models import HttpModel


class Hosted:
    """A hosted model that is asked a case's questions in as few requests as its vendor allows.

    A case's outcomes are kept together. If the run stops between two of its requests, they lack
    the questions that were not asked. `proven` says that this entry has been answered before, so
    its settings are right. `retrying` says that cases which failed for good are asked again, so
    a run of invalid answers is to be expected. `paid` has the samples that failed cases have.
    """

    def __init__(
        self,
        entry: HttpModel,
        questions: Mapping[str, Question],
        *,
        spent: float = 0,
        proven: bool = False,
        retrying: bool = False,
        paid: Mapping[str, str] | None = None,
    ) -> None:
        self._bundles = cache(partial(bundles_for, entry, questions))
        # These two refuse what cannot be asked, and a missing key, before anything is recorded.
        self._bundles(())
        Client(entry, spent)
        self._entry, self._spent, self._proven = entry, spent, proven
        self._retrying, self._paid = retrying, paid or {}
        self._arrived: list[tuple[Request, Outcomes]] = []
        self._failed_in_a_row: list[tuple[Request, dict[str, Failure]]] = []

    def answer(self, requests: Iterator[Request], keep: KeepTogether) -> None:
        keep_arrived = partial(self._keep_arrived, keep)
        loop = RequestLoop(keep_arrived, width=self._entry.cases_at_once, spent=lambda: self._spent)
        try:
            loop.through(self._calls(request, loop) for request in requests)
        finally:
            if loop.gave_up:
                self._reopen_failures()
                keep_arrived()

    def _calls(self, request: Request, loop: RequestLoop) -> Calls:
        outcomes: Outcomes = {}
        try:
            for bundle in self._bundles(request.questions):
                paid = self._paid.get(request.case)
                outcomes |= yield Call(self._entry, bundle, request.payload, self._proven, paid)
                self._proven |= any(isinstance(found, Answer) for found in outcomes.values())
        finally:
            if outcomes:
                self._arrived.append((request, outcomes))
        self._count(request, outcomes, loop)

    def _keep_arrived(self, keep: KeepTogether) -> None:
        if self._arrived:
            keep(self._arrived)
            self._arrived = []

    def _count(self, request: Request, outcomes: Outcomes, loop: RequestLoop) -> None:
        """A case counts as failed unless a model that works has named a fault in its text."""
        failures = {name: found for name, found in outcomes.items() if isinstance(found, Failure)}
        passing = [failure for failure in failures.values() if failure.retry]
        unexplained = any(failure.error in loop.unexplained for failure in failures.values())
        doubtful = passing or not self._proven or (unexplained and not self._retrying)
        if len(failures) == len(outcomes) and (doubtful or loop.gave_up):
            self._failed_in_a_row.append((request, failures))
            reason = next(iter(passing or failures.values())).error
            loop.count(self._entry.model, reason, UNANSWERED if passing else BAD_INPUT)
        elif not loop.gave_up:
            self._failed_in_a_row.clear()
            loop.count(self._entry.model, None)

    def _reopen_failures(self) -> None:
        """When everything failed, the cases were not at fault, so the next run asks them again."""
        for request, failures in self._failed_in_a_row:
            reopened: Outcomes = {
                name: replace(failure, retry=True, cost=None)  # Its cost is on record already.
                for name, failure in failures.items()
                if not failure.retry
            }
            if reopened:
                self._arrived.append((request, reopened))
