"""System One and its relatives."""

from collections.abc import Sequence
from typing import ClassVar, Self

from nullband.core import limits
from nullband.core.question import InvalidAnswer, probability
from nullband.models.adapters.adapter import NO_ANSWER, REFUSED, Adapter, Json, Parsed
from nullband.privacy import Redacted


class SystemOne(Adapter):
    takes: ClassVar = {"truth": 2, "choice": limits.OPTIONS, "score": 10}
    truth: ClassVar = "noul"
    most_questions: ClassVar = 64  # The cap of Cloudflare and Ollama. The others state none.

    def _body(self, payload: Redacted, asked: Sequence[Self]) -> Json:
        return {"state": payload.data, "questions": {one.id: one._question() for one in asked}}

    def _question(self) -> Json:
        question, said = self.question, self.question.descriptions
        asked: Json = {"type": question.type, "instructions": self.wording}
        match question.type:
            case "truth" if len(said) == 2:
                return asked | {"type": self.truth, "criteria": said}
            case "truth":  # Some gateways refuse criteria for one side only.
                return {"type": self.truth, "instructions": self._with_criteria()}
            case "choice":
                return asked | {"criteria": {label: said.get(label) for label in question.labels}}
            case "score":
                return asked | {"criteria": list(map(self._described, question.labels))}
            case "number":
                return asked | {"min": question.min, "max": question.max, "step": 1}

    def answer_in(self, reply: Json) -> Json:
        if not (answer := reply["answers"].get(self.id)):
            raise InvalidAnswer(NO_ANSWER)
        return dict(answer)

    @property
    def documented(self) -> tuple[str, ...]:
        own = {"truth": [self.truth], "score": ["legend"], "number": ["expected"]}
        common = [] if self.question.type == "truth" else ["confidence", "probabilities"]
        named = [self.question.type] if common else []
        return ("type", *named, *common, *own.get(self.question.type, []))

    def _read(self, reply: Json) -> Parsed:
        answer = self.answer_in(reply)
        kind = self.truth if self.question.type == "truth" else self.question.type
        if answer.get("type", kind) != kind:
            refused = answer["type"] == "refusal"
            raise InvalidAnswer(REFUSED if refused else "the answer is of another type")
        if self.question.type == "truth":
            return Parsed(probability(answer.get(kind)))
        return self._distribution(answer, answer["probabilities"])


class DecisionNode(SystemOne):
    takes: ClassVar = SystemOne.takes | {"number": limits.NUMBERS}
    truth: ClassVar = "truth"

    def _body(self, payload: Redacted, asked: Sequence[Self]) -> Json:
        """Without "fallback": false, a smaller model answers under load."""
        return super()._body(payload, asked) | {"fallback": False}
