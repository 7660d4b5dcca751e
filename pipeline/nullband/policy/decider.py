"""One document's way through gates, redaction, model and cutoffs.

The steps are a generator that yields each request to a hosted model and is sent its outcomes. So
blocking, async and bulk callers share them, and the user's functions run outside any event loop.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Generator, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from nullband.core.document import EMPTY, Document
from nullband.core.errors import NullbandError, explain
from nullband.core.hashing import digest
from nullband.core.question import InvalidAnswer
from nullband.ledger.records import Answer, Failure
from nullband.models.adapters import bundles_for
from nullband.models.lasting import send_alone
from nullband.models.model import Outcomes
from nullband.models.request_loop import Call, Calls, RequestLoop
from nullband.policy.answering import (
    Answers,
    computed,
    entries_of,
    entry_of,
    question_asked,
    recorded,
)
from nullband.policy.decision import TIED, Decided, Decision
from nullband.policy.judges import NOT_A_PROBABILITY
from nullband.policy.rules import Rules
from nullband.privacy import Redacted
from nullband.study.models import HttpModel, RecordedModel, without_provider

Steps = Generator[Call, Outcomes, list[Decided]]
Finished = tuple[str, list[Decided]]
Paid = Callable[[str, str], str | None]
"""From a case's id and a question's name to the samples that an earlier run kept."""


@dataclass
class _Shared:
    """What one document's policies share, so that nothing is redacted or paid for twice."""

    id: str
    document: Document
    paid: Paid | None
    payloads: dict[str, Redacted] = field(default_factory=dict)
    replies: dict[Hashable, Outcomes] = field(default_factory=dict)


class Decider:
    """A policy with its model at hand. `answers` replaces the file of a recorded model."""

    def __init__(
        self, policy: Rules, answers: Answers | None = None, *, load: bool = False
    ) -> None:
        """With `load`, a function or a local model is loaded now, and not when first asked."""
        content = policy.content
        self.policy, self.entry = policy, entry_of(policy)
        self.then: Decider | None = (
            Decider(policy.then, answers, load=load) if policy.then else None
        )
        self._question = question_asked(policy)
        self._preparer = policy.preparer if content["question"] else None
        self._projection = digest(content["projection"], content["code"], content["sources"])
        self._request = digest(content["reach"], [q["question"] for q in content["questions"]])
        if not content["questions"]:
            self._request += digest(content["question"])
        if isinstance(entry := self.entry, RecordedModel):
            if not answers:
                raise NullbandError(
                    "This policy was certified on recorded answers, so it has no model to ask. "
                    "Give its decide method the answer, or give `nullband decide` a table of them."
                )
            self._look_up = recorded(policy, entry, answers)
        elif isinstance(entry, HttpModel):
            self._bundles = cache(partial(bundles_for, entry, policy.preparer.questions))
        else:
            self._compute = computed(policy, entry, self._question, load=load)

    def steps(self, case: _Shared, used: list[Hashable]) -> Generator[Call, Outcomes, Decided]:
        """`used` gains the key of each reply that the decision rests on."""
        if self.policy.withdrawn:
            return Decided("review", reason=self.policy.withdrawn)
        name, payload, open_ = self.policy.question_name, None, tuple[str, ...]()
        try:
            if preparer := self._preparer:
                if gated := preparer.gated(case.document):
                    alone = gated.decision != "review"
                    return replace(gated, audit=alone and self.policy.audits(case.id))
                if not isinstance(self.entry, RecordedModel):
                    if self._projection not in case.payloads:
                        case.payloads[self._projection] = preparer.payload(case.document)
                    payload = case.payloads[self._projection]
                if isinstance(self.entry, HttpModel):
                    open_ = preparer.ungated(case.document)
        except NullbandError as error:
            return self.review(str(error))
        if payload is None:
            outcome = self._look_up(case.id)
        elif isinstance(self.entry, HttpModel):
            bundle = next(own for own in self._bundles(open_) if name in own.adapters)
            used.append(key := (self._request, tuple(bundle.adapters), payload.json))
            if key not in case.replies:
                paid = case.paid(case.id, name) if case.paid and self.entry.samples > 1 else None
                case.replies[key] = yield Call(self.entry, bundle, payload, paid=paid)
            outcome = case.replies[key][name]
        else:
            outcome = self._compute(case.id, payload)
        found = self._read(outcome, case.id)
        # The next policy was certified on what this one's cutoffs leave, not on its failures.
        if self.then and found.decision == "review" and not found.failed:
            return (yield from self.then.steps(case, used))
        return found

    def review(self, reason: str, *, retry: bool = False) -> Decided:
        """The decision of a case that has no usable answer."""
        model = self.policy.content["model"]
        return Decided("review", reason=reason, model=model, failed=True, retry=retry)

    def _read(self, outcome: Answer | Failure, case_id: str) -> Decided:
        if isinstance(outcome, Failure):
            return replace(self.review(outcome.error, retry=outcome.retry), paid=outcome.paid)
        policy, p = self.policy, outcome.p
        if outcome.served != policy.served_model == without_provider(outcome.served):
            outcome = replace(outcome, served=policy.served_model)  # Measured over all providers.
        label, probability = self._question.top(p)
        ranked, tied = outcome.ranked or bool(policy.certified_judge), policy.is_tie(p)
        answer: float | dict[str, float] | str | None
        if ranked:
            answer = None if tied else self._question.value(label)
        else:
            answer = dict(zip(self._question.labels, p, strict=True)) if isinstance(p, list) else p
        if policy.served_model not in (None, outcome.served):
            reason = f"{outcome.served} answered, and the policy is for {policy.served_model}"
            return replace(self.review(reason), answer=answer, served_model=outcome.served)
        try:
            _require_certified_form(policy, outcome)
        except InvalidAnswer as error:
            return replace(self.review(str(error)), answer=answer, served_model=outcome.served)
        try:
            signal = policy.signal_of(p, outcome.confidence)
        except InvalidAnswer:
            reason = "the answer lacks the vendor's confidence, which the policy cuts on"
            return replace(self.review(reason), answer=answer, served_model=outcome.served)
        decision: Decision = "review" if tied else policy.decide_at(signal, label)
        reason = TIED if tied else "the answer passes no cutoff"
        return Decided(
            decision,
            answer,
            outcome.served,
            audit=decision != "review" and policy.audits(case_id),
            reason=reason if decision == "review" else None,
            label=None if tied else label,
            probability=None if ranked else probability,
            signal=signal,
            model=policy.content["model"],
        )


def _require_certified_form(policy: Rules, answer: Answer) -> None:
    if judge := policy.certified_judge:
        if answer.ranked:
            judge.require_form(answer.votes, answer.sure_in)
        else:
            judge.require_number(answer.p)
    elif answer.ranked:
        raise InvalidAnswer(NOT_A_PROBABILITY)


def steps(
    deciders: Sequence[Decider], case_id: str, document: Document, paid: Paid | None = None
) -> Steps:
    """A decision from each. Those that rest on one request share its cost evenly."""
    case, found = _Shared(case_id, document, paid), []
    used: list[list[Hashable]] = [[] for _ in deciders]
    for decider, keys in zip(deciders, used, strict=True):
        found.append((yield from decider.steps(case, keys)))
    if not case.replies:
        return found
    sharers = Counter(key for keys in used for key in keys)
    for position, keys in enumerate(used):
        costs = [
            outcome.cost / sharers[key]
            for key in keys
            for outcome in case.replies[key].values()
            if outcome.cost is not None
        ]
        if costs:
            found[position] = replace(found[position], cost_usd=sum(costs))
    return found


def decide_all(
    policies: Sequence[Rules],
    documents: Iterable[tuple[str, Document]],
    keep: Callable[[list[Finished]], None],
    *,
    answers: Answers | None = None,
    spent: Callable[[], float] = float,
    paid: Paid | None = None,
) -> None:
    """Give `keep` each case with a decision from each policy, in the order in which they finish.

    `answers` is the table for policies on recorded answers. `spent` is as in `RequestLoop`. The
    caller gets the user's approval, and has called `require_combinable`. A NullbandError, such as
    for a wrong key or a server that is down, stops the run with everything before it kept.
    """
    deciders = [Decider(policy, answers) for policy in policies]
    finished: list[Finished] = []
    held: list[Finished] = []  # Failed for good, unless so many follow that the run gives up.

    def in_doubt(own: Decided) -> bool:
        return own.failed and not own.retry and own.reason in loop.unexplained

    def release(*, everything: bool = False) -> None:
        for case, found in held.copy():
            failing = (loop.is_failing(own.model or "") for own in found if in_doubt(own))
            if everything or not any(failing):
                held.remove((case, found))
                if loop.gave_up:
                    found = [replace(own, retry=True) if in_doubt(own) else own for own in found]
                finished.append((case, found))

    def keep_finished() -> None:
        if cases := finished.copy():
            finished.clear()
            keep(cases)

    def calls(case: str, document: Document) -> Calls:
        found = yield from steps(deciders, case, document, paid)
        held.append((case, found))
        for model in {own.model for own in found if own.model}:  # A gate's decision has none.
            asked = [own for own in found if own.model == model]
            failed = all(own.retry or in_doubt(own) for own in asked)
            loop.count(model, asked[0].reason if failed else None)
        release()

    hosted = [entry for entry in entries_of(policies) if isinstance(entry, HttpModel)]
    width = min((entry.cases_at_once for entry in hosted), default=1)
    loop = RequestLoop(keep_finished, width=width, spent=spent)
    try:
        loop.through(calls(case, document) for case, document in documents)
    finally:
        release(everything=True)
        keep_finished()


def advance(going: Steps, outcomes: Outcomes | None) -> Call | list[Decided]:
    """Run up to the next request, or to the end."""
    try:
        return next(going) if outcomes is None else going.send(outcomes)
    except StopIteration as end:
        found: list[Decided] = end.value
        return found


def decide_one(decider: Decider, given: Any, case_id: object) -> Decided:
    going, outcomes = _alone(decider, given, case_id), None
    while isinstance(step := advance(going, outcomes), Call):
        outcomes = send_alone(step).result()
    return step[0]


async def decide_one_async(decider: Decider, given: Any, case_id: object) -> Decided:
    going, outcomes = _alone(decider, given, case_id), None
    while isinstance(step := await asyncio.to_thread(advance, going, outcomes), Call):
        outcomes = await asyncio.wrap_future(send_alone(step))
    return step[0]


def _alone(decider: Decider, given: Any, case_id: object) -> Steps:
    try:
        document = decider.policy.preparer.document(given)
        if not document.whole.strip():
            return [decider.review(EMPTY)]
        # Without an id, the text picks the audits. Broken Unicode must not stop that.
        case = ascii(document.whole) if case_id is None else str(case_id)
        return (yield from steps([decider], case, document))
    except (NullbandError, OSError) as error:
        return [decider.review(str(explain(error)), retry=True)]
