"""What the API gives. These types make its schema."""

from typing import Annotated, Any, NotRequired, cast

from pydantic import Field
from typing_extensions import TypedDict

from nullband.core.question import ONLY_QUESTION
from nullband.deployment.outcomes import Outcome
from nullband.policy.decision import Decision


class AnswerReply(TypedDict):
    decision: Annotated[
        Decision, Field(description="The policy's. Never show it to a person who is to answer.")
    ]
    answer: Annotated[
        str | None,
        Field(description='To act on: "true", "false" or an option. Null if `needs_person`.'),
    ]
    needs_person: Annotated[
        bool, Field(description="True for a review and for an audit, until it has its label.")
    ]
    reason: Annotated[str | None, Field(description="Why it is in review, or which gate decided.")]
    label: NotRequired[Annotated[str | None, Field(description="A person's. Only a GET has it.")]]
    labeller: NotRequired[str | None]


class OneQuestionReply(AnswerReply):
    """A case of a deployment whose one question has no name."""

    id: str


class NamedQuestionsReply(TypedDict):
    """A case of a deployment with named questions."""

    id: str
    questions: dict[str, AnswerReply]


CaseReply = OneQuestionReply | NamedQuestionsReply


class FeedReply(TypedDict):
    cases: list[CaseReply]
    next: Annotated[str, Field(description="Keep it, and send it as `after`.")]
    more: Annotated[bool, Field(description="Whether to ask again at once.")]


class QueuedQuestion(TypedDict):
    name: str
    text: str
    options: Annotated[list[str], Field(description="The labels that it takes.")]


class QueuedCase(TypedDict):
    """Nothing in it tells an audit from a review."""

    id: str
    text: Annotated[str, Field(description="As the labelling page shows it, unredacted.")]
    questions: Annotated[list[str], Field(description="The names of those that are open.")]


class QueueReply(TypedDict):
    cases: list[QueuedCase]
    questions: list[QueuedQuestion]


class LabelsReply(TypedDict):
    new: Annotated[int, Field(description="A label that the case has already is not new.")]


class ErrorReply(TypedDict):
    error: str


class ConflictReply(ErrorReply):
    conflicts: Annotated[list[str], Field(description="Every id that has another text.")]


def case_reply(case_id: str, outcomes: dict[str, Outcome], *, labels: bool = True) -> CaseReply:
    answers: dict[str, Any] = {name: own._asdict() for name, own in outcomes.items()}
    if not labels:
        for answer in answers.values():
            del answer["label"], answer["labeller"]
    if answers.keys() == {ONLY_QUESTION}:
        return cast(OneQuestionReply, {"id": case_id, **answers[ONLY_QUESTION]})
    return {"id": case_id, "questions": answers}
