"""What a user's code gives as an answer: probabilities, or a judge's verdict, grade or votes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from nullband.core.judges import JudgeScale
from nullband.core.question import (
    InvalidAnswer,
    Probabilities,
    Question,
    plain_numbers,
    probability,
)
from nullband.core.values import is_missing, parse_number

USUAL_WORDS = ("low", "medium", "high")
_VERDICT_KEYS = ("verdict", "answer", "grade")
_REASONING_KEYS = ("reasoning", "reason", "explanation")


@dataclass(frozen=True)
class Returned:
    """`votes` counts those that were not blank, and is None where `p` holds probabilities."""

    p: Probabilities
    votes: int | None = None
    sure_in: str | None = None
    reasoning: str | None = None


@dataclass(frozen=True)
class _Vote:
    verdict: object
    confidence: object = None
    reasoning: str | None = None


def read_returned(question: Question, scale: JudgeScale, value: object) -> Returned:
    """A function's answer. A confidence in words is low, medium or high, unless `scale` has others.

    >>> urgent, plain = Question("Urgent?"), JudgeScale()
    >>> read_returned(urgent, plain, [True, "pass", "no", "yes"])
    Returned(p=0.75, votes=4, sure_in=None, reasoning=None)
    >>> read_returned(urgent, plain, {"verdict": "fail", "confidence": 0.75, "reasoning": "Old."})
    Returned(p=0.25, votes=None, sure_in=None, reasoning='Old.')
    """
    value = plain_numbers(value)
    if states_probabilities(question, scale, value):
        return Returned(question.probabilities(value))
    listed = isinstance(value, list | tuple)
    votes = _votes(value, None)
    if listed and not scale.grades and all(type(vote.verdict) is float for vote in votes):
        raise InvalidAnswer("a list holds verdicts, and not probabilities")
    sure = [str(vote.confidence) for vote in votes if not is_missing(str(vote.confidence))]
    if not scale.confidence_order and not all(map(parse_number, sure)):
        scale = replace(scale, confidence_order=USUAL_WORDS)
    found = _pooled(question, scale, votes)
    if listed or scale.grades or found.sure_in != "numbers":
        return found
    # One answer with a number for its confidence states a probability.
    verdict = _pooled(question, scale, [_Vote(votes[0].verdict)])
    p = _spread(question, question.top(verdict.p)[0], probability(scale.confidence(sure[0])))
    return Returned(p, reasoning=found.reasoning)


def read_votes(
    question: Question, scale: JudgeScale, value: object, confidence: object = None
) -> Returned:
    """One verdict or a list of them, on exactly this scale."""
    return _pooled(question, scale, _votes(plain_numbers(value), plain_numbers(confidence)))


def states_probabilities(question: Question, scale: JudgeScale, value: object) -> bool:
    """Whether it has the shape of `Question.probabilities`. It may still be invalid."""
    if isinstance(value, Mapping):
        return not any(key in value and not question.label(key) for key in _VERDICT_KEYS)
    if isinstance(value, bool | str | list | tuple):
        return False
    return value is None or (question.type == "truth" and not scale.grades)


def sure_in(scale: JudgeScale) -> str:
    """How a confidence is given on this scale."""
    return "words" if scale.confidence_order else "numbers"


def is_certain(p: Probabilities) -> bool:
    """Whether it has only 0 and 1, and so is a plain verdict."""
    return max(p) == 1 if isinstance(p, list) else p in (0, 1)


def _votes(value: object, confidence: object) -> list[_Vote]:
    if not isinstance(value, list | tuple):
        return [_vote(value, confidence)]
    if confidence is None:
        return [_vote(own, None) for own in value]
    if not isinstance(confidence, list | tuple) or len(confidence) != len(value):
        raise InvalidAnswer("each vote needs a confidence of its own")
    return [_vote(*own) for own in zip(value, confidence, strict=True)]


def _vote(value: object, confidence: object) -> _Vote:
    if not isinstance(value, Mapping):
        return _Vote(value, confidence)
    verdicts = [value[key] for key in _VERDICT_KEYS if key in value]
    if len(verdicts) != 1:
        raise InvalidAnswer('a vote needs one of the keys "verdict", "answer" and "grade"')
    reasons = (value[key] for key in _REASONING_KEYS if isinstance(value.get(key), str))
    return _Vote(verdicts[0], value.get("confidence", confidence), next(reasons, None))


def _pooled(question: Question, scale: JudgeScale, votes: Sequence[_Vote]) -> Returned:
    verdicts, confidences = [v.verdict for v in votes], [v.confidence for v in votes]
    if all(is_missing(str(own)) for own in confidences):
        confidences = []
    if (p := scale.scores(question, verdicts, confidences)) is None:
        raise InvalidAnswer("the judge gave no answer")
    reasoning = "\n\n".join(vote.reasoning for vote in votes if vote.reasoning)
    given = scale.votes(question, verdicts, confidences)
    return Returned(p, given, sure_in(scale) if confidences else None, reasoning or None)


def _spread(question: Question, label: str, sure: float) -> Probabilities:
    """The other answers share the rest evenly."""
    size = len(question.labels)
    if sure <= 1 / size:
        raise InvalidAnswer(f"at a confidence of 1/{size} or less, it is not the likeliest answer")
    rest = (1 - sure) / (size - 1)
    return question.probabilities({own: sure if own == label else rest for own in question.labels})
