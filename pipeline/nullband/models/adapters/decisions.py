"""OpenAI's Decisions API."""

from collections.abc import Sequence
from typing import ClassVar, Self

from nullband.core import limits
from nullband.core.question import InvalidAnswer, probability
from nullband.models.adapters.adapter import NO_ANSWER, REFUSED, Adapter, Json, Parsed
from nullband.privacy import Redacted


class OpenAiDecisions(Adapter):
    takes: ClassVar = {"truth": 2, "choice": limits.OPTIONS, "score": 10}
    most_questions: ClassVar = 400

    def _body(self, payload: Redacted, asked: Sequence[Self]) -> Json:
        return {"input": payload.json, "questions": [one._question() for one in asked]}

    def _question(self) -> Json:
        question, said = self.question, self.question.descriptions
        asked: Json = {
            "type": "predicate",
            "name": self.id,
            "instructions": self._with_criteria(),
        }
        if question.type != "truth":
            field, key = ("choices", "value") if question.type == "choice" else ("levels", "label")
            asked |= {"type": question.type, "instructions": self.wording}
            asked[field] = [
                {key: label} | ({"description": said[label]} if label in said else {})
                for label in question.labels
            ]
        return asked

    def answer_in(self, reply: Json) -> Json:
        for answer in reply["answers"]:
            if answer.get("name") == self.id or (self.alone and answer.get("name") is None):
                return dict(answer)
        raise InvalidAnswer(NO_ANSWER)

    @property
    def documented(self) -> tuple[str, ...]:
        if self.question.type == "truth":
            return ("type", "name", "probability")
        return ("type", "name", self.question.type, "confidence", "probabilities")

    def _read(self, reply: Json) -> Parsed:
        answer = self.answer_in(reply)
        if answer.get("type") == "refusal":
            raise InvalidAnswer(REFUSED)
        if self.question.type == "truth":
            return Parsed(probability(answer.get("probability")))
        stated = {item["value"]: item["probability"] for item in answer["probabilities"]}
        return self._distribution(answer, stated)
