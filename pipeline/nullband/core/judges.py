"""What a judge said, when it states answers and no probabilities.

A cutoff needs an order, and not a probability. So a judge's answers become *scores* in the shape of
probabilities, which every cutoff can take, and which nothing may calibrate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from nullband.core.question import InvalidAnswer, Probabilities, Question


@dataclass(frozen=True, slots=True)
class StatedAnswer:
    """One verdict or grade. `confidence` is from 0 to 1, and only its order means anything."""

    label: str
    confidence: float = 1.0


def pooled_scores(question: Question, answers: Sequence[StatedAnswer]) -> Probabilities:
    """Each answer gives its confidence to its own label, and spreads the rest over all labels.

    So plain verdicts give the share of votes, and a surer verdict counts for more.

    >>> urgent = Question("Urgent?")
    >>> pooled_scores(urgent, [StatedAnswer("true")])
    1.0
    >>> pooled_scores(urgent, [StatedAnswer("true", 0.5), StatedAnswer("false")])
    0.375
    """
    if not answers:
        raise InvalidAnswer("the judge gave no answer")
    labels = question.labels
    spread = sum(1 - answer.confidence for answer in answers) / len(labels)
    totals = dict.fromkeys(labels, spread)
    for answer in answers:
        totals[answer.label] += answer.confidence
    scores = [round(total / len(answers), 9) for total in totals.values()]
    return scores[1] if question.type == "truth" else scores
