"""The cases of an inbox that a log lacks, each decided once and logged as soon as it is.

`nullband decide` runs one into its journal. A deployment's day is one with a queue and a halt.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import chain, islice

from nullband.core import progress
from nullband.core.document import Document
from nullband.core.errors import NullbandError
from nullband.core.hashing import digest
from nullband.core.rows import Row
from nullband.deployment.inbox import CHANGING, Arrival
from nullband.models.adapters import Bundle, bundles_for
from nullband.models.sending import Sending, sending
from nullband.policy.answering import Answers, entry_of
from nullband.policy.decider import Finished, decide_all
from nullband.policy.decision import Decided
from nullband.policy.policy import Policy
from nullband.policy.rules import stages
from nullband.privacy import Redacted
from nullband.store.decision_log import Log
from nullband.study.migrations import current_projection
from nullband.study.models import HttpModel, RecordedModel, needs_approval

AT_ONCE = 1000
_SAMPLE = 100
_EXAMPLES = 3
_EXAMPLE = "An example: please write to ana@example.com about order 12."

Pattern = tuple[int, ...]
"""For each policy, 0 if it has decided a case, or else 1 more than the tries that have failed."""

Settled = list[tuple[Arrival, Mapping[Policy, Decided]]]
"""Cases with the decision of each policy that was applied to them."""


@dataclass(frozen=True)
class Outgoing:
    """What would leave for the `new` cases. `payloads` are the first few, as JSON."""

    new: int
    payloads: list[str]
    models: list[Sending]
    keeps_names: bool


class Batch(ABC):
    """`groups` counts the cases of each pattern, and `due` all that lack a decision."""

    def __init__(
        self, logs: Mapping[Policy, Log], groups: Mapping[Pattern, int], answers: Answers | None
    ) -> None:
        self._logs, self._answers = logs, answers
        # Cases that always fail must not use up a run before the others have had their turn.
        self._groups = sorted(filter(any, groups), key=max)
        self.due = sum(groups[pattern] for pattern in self._groups)

    def outgoing(self) -> Outgoing:
        """Nothing is sent. Costs are estimated from the first documents."""
        due = chain.from_iterable(map(self._arrivals, self._groups))
        usable = (case.read for case in islice(due, _SAMPLE) if not case.fault)
        sample = [read for read in usable if isinstance(read, Document)]
        if not self.due:  # As before a server has had a case.
            sample = [Document(_EXAMPLE)]
        models: dict[str, Sending] = {}
        examples: dict[str, None] = {}
        keeps_names = False
        for policy in stages(self._logs):
            entry, name = entry_of(policy), policy.content["model"] or ""
            if isinstance(entry, RecordedModel):
                continue
            payloads, bundles = _sent_by(policy, sample)
            approved = not needs_approval(entry)
            if found := sending(name, entry, bundles, payloads, self.due, approved=approved):
                models[digest(name, found.to, found.request)] = found
            if not approved:
                examples |= dict.fromkeys(payload.json for payload in payloads[:_EXAMPLES])
                keeps_names |= current_projection(policy.content["projection"])["keep_names"]
        return Outgoing(self.due, list(examples), list(models.values()), keeps_names)

    def decide(self) -> None:
        """Cases that lack the same questions go together, and so share each request."""
        with progress.task("Deciding", self.due) as advance:
            for pattern in self._groups:
                policies = [own for own, lacks in zip(self._logs, pattern, strict=True) if lacks]
                self._decide(policies, self._arrivals(pattern), advance)

    @abstractmethod
    def _arrivals(self, pattern: Pattern) -> Iterator[Arrival]:
        """The cases of that group."""

    @abstractmethod
    def _log(self, policy: Policy, settled: Settled) -> None:
        """A failure that is worth a retry leaves its case waiting for the next run."""

    @abstractmethod
    def _spent(self) -> float:
        """What counts against `max_cost` so far."""

    def _spent_by_others(self) -> float:
        """The part of that which other processes have spent."""
        return 0

    def _logged(self, settled: Settled) -> None:  # noqa: B027
        """They are on disk now."""

    def _is_running(self, policy: Policy) -> bool:
        """Whether its model may be asked."""
        return True

    def _decide(
        self, policies: list[Policy], left: Iterator[Arrival], advance: progress.Advance
    ) -> None:
        """Once no policy is running, no model is asked, so nothing is sent or paid for."""
        running = list(filter(self._is_running, policies))
        in_flight: dict[str, Arrival] = {}

        def keep(settled: Settled) -> None:
            with ExitStack() as writes:  # Questions that share a log share one write.
                for policy in policies:
                    writes.enter_context(self._logs[policy].writing())
                    self._log(policy, settled)
            self._logged(settled)
            advance(len(settled))

        def keep_finished(finished: list[Finished]) -> None:
            keep([(in_flight.pop(c), dict(zip(running, f, strict=True))) for c, f in finished])

        def documents() -> Iterator[tuple[str, Document]]:
            while any(map(self._is_running, running)) and (case := next(left, None)):
                fault = CHANGING if case.changing else case.fault
                if isinstance(case.read, Document) and not fault:
                    in_flight[case.case_id] = case
                    yield case.case_id, case.read
                else:
                    unread = Decided("review", reason=fault, failed=True, retry=case.changing)
                    keep([(case, dict.fromkeys(running, unread))])

        def paid(case: str, question: str) -> str | None:
            log = next(self._logs[own] for own in running if own.question_name == question)
            return log.paid_samples(case, question)

        if running:
            own = self._spent() - self._spent_by_others()
            decide_all(
                running,
                documents(),
                keep_finished,
                answers=self._answers,
                spent=lambda: own + self._spent_by_others(),
                paid=paid,
            )
        while unasked := list(islice(left, AT_ONCE)):
            keep([(case, {}) for case in unasked])


def columns_of(found: Decided) -> Row:
    """A decision as the log holds it."""
    return {
        "decision": found.decision,
        "audit": found.audit,
        "answer": found.label,
        "probability": found.probability,
        "signal": found.signal,
        "model": found.model,
        "served_model": found.served_model,
        "reason": found.reason,
        "cost_usd": found.cost_usd,
    }


def _sent_by(policy: Policy, documents: list[Document]) -> tuple[list[Redacted], list[Bundle]]:
    """The payloads of those that pass its gates, and the requests that carry the first."""
    entry, preparer = entry_of(policy), policy.preparer
    payloads: list[Redacted] = []
    bundles: list[Bundle] = []
    for document in documents:
        with suppress(NullbandError):  # Such a case goes to review, and nothing is sent.
            if not preparer.gated(document):
                payloads.append(preparer.payload(document))
                if isinstance(entry, HttpModel) and not bundles:
                    every = bundles_for(entry, preparer.questions, preparer.ungated(document))
                    bundles = [own for own in every if policy.question_name in own.adapters]
    return payloads, bundles
