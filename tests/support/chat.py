"""Replies of Anthropic's API, and a hosted model asked about generated cases."""

from pathlib import Path

from nullband.core.document import Document
from nullband.core.question import ONLY_QUESTION
from nullband.models.hosted import Hosted
from nullband.models.model import Request
from nullband.privacy import Projector
from nullband.study.settings import ProjectionSettings


def message(text, stop_reason="end_turn", usage=None, model="claude-1"):
    thinking = {"type": "thinking", "thinking": "Perhaps 0.2, or no.", "signature": "c2ln"}
    usual = {"input_tokens": 100, "output_tokens": 20, "cache_read_input_tokens": None}
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [thinking, {"type": "text", "text": text}],
        "stop_reason": stop_reason,
        "stop_sequence": None,
        "usage": usage or usual,
    }


def payload_of(text):
    return Projector(ProjectionSettings(("text",)), Path()).payload(Document(text))


def ask_hosted(entry, question, cases=1, *, kept=None, **more):
    """Each case's outcome. `kept` has them also if the run is stopped."""
    kept = [] if kept is None else kept
    requests = (Request(str(n), payload_of(f"case {n}"), None) for n in range(cases))
    Hosted(entry, {ONLY_QUESTION: question}, **more).answer(
        requests, lambda results: kept.extend(said[ONLY_QUESTION] for _, said in results)
    )
    return kept
