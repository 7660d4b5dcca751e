"""One case's samples, from their arrival to its answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from nullband.core.pooling import pool
from nullband.core.question import Question
from nullband.ledger.hidden_scores import hide, unhide
from nullband.ledger.records import Answer, Failure
from nullband.study.models import VIA, without_provider

Said = Answer | Failure


@dataclass
class Samples:
    """`earlier` samples were paid for in another run, and `new` in this one.

    A sample that the model refused or garbled is its answer: a blank. One that may be retried is
    no sample yet, and the case has no answer until it is.
    """

    question: Question
    wanted: int
    payload: str
    request: str
    earlier: list[Said]
    new: list[Said]

    @classmethod
    def resumed(
        cls, question: Question, wanted: int, payload: str, request: str, paid: str | None
    ) -> "Samples":
        """`paid` is from an earlier failure. It counts only for a `request` of the same hash."""
        sent, held = unhide(paid) if paid else (None, [])
        earlier: list[Said] = [
            Failure(own["error"], retry=False) if "error" in own else Answer(payload=payload, **own)
            for own in (held if sent == request else [])
        ]
        return cls(question, wanted, payload, request, earlier[:wanted], [])

    @property
    def missing(self) -> int:
        return self.wanted - len(self._settled)

    @property
    def is_begun(self) -> bool:
        """Whether this run has got any sample that the next must not pay for again."""
        return len(self._settled) > len(self.earlier)

    def outcome(self) -> Said:
        """Its cost is that of the new samples."""
        costs = [own.cost for own in self.new if own.cost is not None]
        cost = sum(costs) if costs else None
        latency = max((own.latency_ms for own in self.new if own.latency_ms), default=None)
        failures = [own for own in (*self.new, *self.earlier) if isinstance(own, Failure)]
        if self.missing:
            reason = next(own.error for own in failures if own.retry)
            return Failure(reason, True, latency, cost, self._paid())
        answers = [own for own in self._settled if isinstance(own, Answer)]
        if not answers:
            return Failure(failures[0].error, False, latency, cost)
        each = [own.p if isinstance(own, Answer) else None for own in self._settled]
        p = pool(self.question, each)
        forms = {own.sure_in for own in answers}
        label = self.question.top(p)[0]
        agreeing = (own for own in answers if self.question.top(own.p)[0] == label)
        return Answer(
            _version([own.served for own in answers]),
            p,
            self.payload,
            latency_ms=latency,
            cost=cost,
            ranked=any(own.ranked for own in answers),
            reasoning=next((own.reasoning for own in agreeing if own.reasoning), None),
            votes=len(answers),
            sure_in=forms.pop() if len(forms) == 1 else None,
            samples=each,
        )

    @property
    def _settled(self) -> list[Said]:
        every = (*self.earlier, *self.new)
        return [own for own in every if isinstance(own, Answer) or not own.retry]

    def _paid(self) -> str | None:
        """Hidden, since the case may have no label yet, or get another before it is answered."""
        held = [
            {name: getattr(own, name) for name in ("served", "p", "ranked", "sure_in")}
            if isinstance(own, Answer)
            else {"error": own.error}
            for own in self._settled
        ]
        return hide([self.request, held]) if held else None


def _version(served: Sequence[str]) -> str:
    """A pool of several versions' answers passes for none of them.

    >>> _version(["a", "a"]), _version(["b", "a"]), _version(["a via x", "a via y"])
    ('a', 'a + b', 'a via several providers')
    """
    if len(set(served)) == 1:
        return served[0]
    models = sorted(set(map(without_provider, served)))
    return " + ".join(models) if models[1:] else f"{models[0]}{VIA}several providers"
