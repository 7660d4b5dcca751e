"""The shape of each HTTP API's request and reply."""

from nullband.core.errors import require
from nullband.core.question import Question
from nullband.models.adapters.adapter import Adapter
from nullband.models.adapters.chat import ChatLogprobs, ChatStated
from nullband.models.adapters.decisions import OpenAiDecisions
from nullband.models.adapters.systemone import DecisionNode, SystemOne
from nullband.study.models import HttpModel

__all__ = ["ADAPTERS", "Adapter", "adapter_for"]

ADAPTERS: dict[str, type[Adapter]] = {
    "systemone": SystemOne,
    "decisionnode": DecisionNode,
    "openai_decisions": OpenAiDecisions,
    "chat_logprobs": ChatLogprobs,
    "chat_stated": ChatStated,
}


def adapter_for(entry: HttpModel, question: Question) -> Adapter:
    """Refuses, before anything is sent, a question that this API cannot take."""
    adapter = ADAPTERS[entry.kind]
    most = adapter.takes.get(question.type)
    require(
        most,
        f'kind = "{entry.kind}" cannot take a {question.type} question. It takes: '
        f"{', '.join(adapter.takes)}.",
    )
    require(
        len(question.labels) <= (most or 0),
        f'kind = "{entry.kind}" takes a {question.type} question with at most {most} answers.',
    )
    return adapter(entry, question)
