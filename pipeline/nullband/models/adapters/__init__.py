"""The shape of each HTTP API's request and reply."""

from collections.abc import Collection, Mapping

from nullband.core.errors import require
from nullband.core.question import ONLY_QUESTION, Question
from nullband.models.adapters.adapter import QUESTION_ID, Adapter, Bundle
from nullband.models.adapters.anthropic import AnthropicMessages
from nullband.models.adapters.chat import ChatLogprobs, ChatStated
from nullband.models.adapters.decisions import OpenAiDecisions
from nullband.models.adapters.systemone import DecisionNode, SystemOne
from nullband.study.models import HttpModel

__all__ = [
    "ADAPTERS",
    "Adapter",
    "Bundle",
    "adapter_for",
    "bundles_for",
    "questions_per_request",
]

ADAPTERS: dict[str, type[Adapter]] = {
    "systemone": SystemOne,
    "decisionnode": DecisionNode,
    "openai_decisions": OpenAiDecisions,
    "chat_logprobs": ChatLogprobs,
    "chat_stated": ChatStated,
    "anthropic": AnthropicMessages,
}


def adapter_for(
    entry: HttpModel, question: Question, name: str = ONLY_QUESTION, *, alone: bool = True
) -> Adapter:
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
    require(
        question.type == "truth" or not entry.grades,
        f"grades is for a yes-or-no question, and this is a {question.type} one. Leave it out.",
    )
    return adapter(entry, question, QUESTION_ID if name == ONLY_QUESTION else name, alone=alone)


def questions_per_request(entry: HttpModel) -> int:
    """The vendor's cap, or the entry's own if that is lower."""
    most = ADAPTERS[entry.kind].most_questions
    return min(most, entry.questions_per_request or most)


def bundles_for(
    entry: HttpModel, questions: Mapping[str, Question], names: Collection[str] = ()
) -> list[Bundle]:
    """One bundle for each request that it takes to ask `names`, or all questions if none is named.

    Questions in a request can sway each other. So the whole set is divided first, and leaving one
    out never moves another to a different request.
    """
    require(
        len(questions) == 1 or not entry.wording,
        "wording replaces the text of one question, and there are several. Take it out of the "
        "model's entry, and word each question under [questions].",
    )
    require(
        len(questions) == 1 or not entry.prompt_text,
        "a prompt asks one question, and there are several. Give this model a round of its own, "
        f'with questions = ["{next(iter(questions))}"].',
    )
    require(
        not {ONLY_QUESTION, QUESTION_ID} <= set(questions),
        f'The questions "{ONLY_QUESTION}" and "{QUESTION_ID}" would be sent under the same id. '
        "Rename one.",
    )
    order, size = list(questions), questions_per_request(entry)
    parts = (
        [name for name in order[start : start + size] if not names or name in names]
        for start in range(0, len(order), size)
    )
    return [
        Bundle({n: adapter_for(entry, questions[n], n, alone=len(part) == 1) for n in part})
        for part in parts
        if part
    ]
