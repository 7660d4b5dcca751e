"""Anthropic's Messages API."""

from collections.abc import Sequence
from typing import ClassVar, Self

from nullband.core.question import InvalidAnswer
from nullband.models.adapters.adapter import REFUSED, TOO_LONG, Json
from nullband.models.adapters.prompted import Stated, Written
from nullband.privacy import Redacted

_LEAST_LIMIT = 2048  # Thinking uses up the limit too, and some models always think.
_PROBABILITY = {
    "type": "object",
    "properties": {"probability": {"type": "number"}},
    "required": ["probability"],
    "additionalProperties": False,
}
_FINISHED = ("end_turn", "stop_sequence")
_FAILURES = {
    "refusal": REFUSED,
    "model_context_window_exceeded": TOO_LONG,
    "max_tokens": "the model reached the output limit before it finished; raise max_tokens in body",
    "schema_enforcement_failed": "the model could not keep to the form of the answer",
}


class AnthropicMessages(Stated):
    envelope: ClassVar = "content"

    def request(self, payload: Redacted, others: Sequence[Self] = ()) -> Json:
        """The schema shares `output_config` with settings of the user's, such as `effort`."""
        body = super().request(payload, others)
        schema = _PROBABILITY if self._asks_for_probability else self.schema
        own = body.get("output_config", {})
        if schema and isinstance(own, dict) and "output_config" not in self.entry.omit:
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}} | own
        return body

    def _body(self, payload: Redacted, asked: Sequence[Self]) -> Json:
        prompt = self.prompt(payload)
        body: Json = {"max_tokens": max(self.output_tokens, _LEAST_LIMIT)}
        if prompt.system:
            body["system"] = prompt.system
        return body | {"messages": [{"role": "user", "content": prompt.user}]}

    @property
    def documented(self) -> tuple[str, ...]:
        return ("content", "stop_reason")

    def answer_count(self, reply: Json) -> int:
        """The blocks of its content are parts of one answer."""
        return 1

    def _written(self, reply: Json) -> Written:
        if (reason := reply["stop_reason"]) not in _FINISHED:
            raise InvalidAnswer(_FAILURES.get(reason, "the model stopped before it had answered"))
        texts = (block["text"] for block in reply["content"] if block["type"] == "text")
        return Written("".join(texts))
