"""The questions that travel in one request."""

from collections.abc import Mapping
from dataclasses import dataclass

from nullband.core.question import InvalidAnswer
from nullband.models.adapters.adapter import Adapter, Json, Parsed
from nullband.privacy import Redacted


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
