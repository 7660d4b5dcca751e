"""OpenAI's Decisions API."""

from typing import ClassVar

from nullband.core import limits
from nullband.core.question import InvalidAnswer, probability
from nullband.models.adapters.adapter import NO_ANSWER, QUESTION_ID, REFUSED, Adapter, Json, Parsed
from nullband.privacy import Redacted


class OpenAiDecisions(Adapter):
    takes: ClassVar = {"truth": 2, "choice": limits.OPTIONS, "score": 10}

    def _body(self, payload: Redacted) -> Json:
        question, said = self.question, self.question.descriptions
        asked: Json = {
            "type": "predicate",
            "name": QUESTION_ID,
            "instructions": self._with_criteria(),
        }
        if question.type != "truth":
            field, key = ("choices", "value") if question.type == "choice" else ("levels", "label")
            asked |= {"type": question.type, "instructions": self.wording}
            asked[field] = [
                {key: label} | ({"description": said[label]} if label in said else {})
                for label in question.labels
            ]
        return {"input": payload.json, "questions": [asked]}

    def answer_in(self, reply: Json) -> Json:
        for answer in reply["answers"]:
            if answer.get("name") in (QUESTION_ID, None):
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
