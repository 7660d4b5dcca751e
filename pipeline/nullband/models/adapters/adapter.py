"""What the adapters share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from nullband.core.judges import StatedAnswer
from nullband.core.question import InvalidAnswer, Probabilities, Question, probability
from nullband.privacy import Redacted
from nullband.study.models import HttpModel

Json = dict[str, Any]

QUESTION_ID = "q"
REFUSED = "the model refused this input"
NO_ANSWER = "the reply has no answer to the question"
TOO_LONG = "the input is too long for the model"
CUT = "the server cut the prompt to fit the model's context"
ABOUT_THE_INPUT = (REFUSED, TOO_LONG, CUT)
_ROUNDING = 0.0201


class ServerFault(InvalidAnswer):
    """A reply that no case can have caused, so the case is asked again."""


@dataclass(frozen=True)
class Parsed:
    p: Probabilities
    confidence: float | None = None
    mass: float | None = None
    bounded: bool = False
    ranked: bool = False
    reasoning: str | None = None
    stated: StatedAnswer | None = None
    """What a model wrote out, in the form in which several answers are pooled."""
    sure_in: str | None = None
    """How it said how sure it was, as for `ledger.Answer`."""


class Adapter(ABC):
    takes: ClassVar[dict[str, int]]
    """The question types that it takes, each with the most answers that one may have."""
    envelope: ClassVar[str] = "answers"
    """The key without which a body is not a reply at all."""
    most_questions: ClassVar[int] = 1
    """How many questions one request can carry."""

    def __init__(
        self, entry: HttpModel, question: Question, id_: str = QUESTION_ID, *, alone: bool = True
    ) -> None:
        """`id_` names the question on the wire. `alone` says that no other travels with it."""
        self.entry, self.question, self.id, self.alone = entry, question, id_, alone
        self.wording = entry.wording or question.text

    def request(self, payload: Redacted, others: Sequence[Self] = ()) -> Json:
        """The body that asks this question, and after it those of `others`."""
        body = {"model": self.entry.model} | self._body(payload, [self, *others]) | self.entry.body
        return {key: value for key, value in body.items() if key not in self.entry.omit}

    def parse(self, reply: Json, payload: Redacted | None = None) -> Parsed:
        """Raises InvalidAnswer for anything that cannot be scored. Given the `payload` that was
        sent, that includes a reply to only a part of it."""
        try:
            if payload and self._was_cut(reply, payload):
                raise InvalidAnswer(CUT)
            return self._read(reply)
        except InvalidAnswer:
            raise
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
            raise InvalidAnswer("the reply does not have the documented shape") from None

    def answer_in(self, reply: Json) -> Json:
        """The part of a reply that is about the question."""
        return reply

    def answer_count(self, reply: Json) -> int:
        return len(reply[self.envelope])

    @property
    def documented(self) -> tuple[str, ...]:
        """The fields that `answer_in` should hold."""
        return ()

    @abstractmethod
    def _body(self, payload: Redacted, asked: Sequence[Self]) -> Json: ...

    @abstractmethod
    def _read(self, reply: Json) -> Parsed: ...

    def _was_cut(self, reply: Json, payload: Redacted) -> bool:
        return False

    def _with_criteria(self) -> str:
        """For APIs that have no field for what yes and no mean."""
        said = self.question.descriptions
        sides = (("Yes", said.get("true")), ("No", said.get("false")))
        return "\n".join([self.wording, *(f"{word}: {text}" for word, text in sides if text)])

    def _described(self, label: str) -> str:
        text = self.question.descriptions.get(label)
        return f"{label}: {text}" if text else label

    def _distribution(self, answer: Json, stated: Mapping[Any, Any]) -> Parsed:
        """A score's levels come by position; every other answer comes by name."""
        question = self.question
        if question.type == "score":
            if {str(key) for key in stated} != {str(k) for k in range(len(question.labels))}:
                raise InvalidAnswer("the answer's levels are not numbered from 0")
            stated = {question.labels[int(key)]: value for key, value in stated.items()}
        p = question.probabilities(stated)
        if isinstance(p, list) and question.type != "score" and question.type in answer:
            chosen = question.label(answer[question.type])
            if chosen is None or p[question.labels.index(chosen)] < max(p) - _ROUNDING:
                raise InvalidAnswer("the stated answer is not the likeliest one")
        try:
            return Parsed(p, probability(answer.get("confidence")))
        except InvalidAnswer:
            return Parsed(p)


@dataclass(frozen=True)
class Bundle:
    """`adapters` has one for each question, by name, in the order in which they are sent."""

    adapters: Mapping[str, Adapter]

    @property
    def envelope(self) -> str:
        return next(iter(self.adapters.values())).envelope

    def request(self, payload: Redacted) -> Json:
        first, *others = self.adapters.values()
        return first.request(payload, others)

    def parse(self, reply: Json, payload: Redacted) -> dict[str, Parsed | InvalidAnswer]:
        """Each question's answer in the reply to `payload`, or why it cannot be scored."""
        found: dict[str, Parsed | InvalidAnswer] = {}
        for name, adapter in self.adapters.items():
            try:
                found[name] = adapter.parse(reply, payload)
            except InvalidAnswer as error:
                found[name] = error
        return found
