"""The one answer that several samples of a model make."""

from collections.abc import Sequence
from statistics import fmean

from nullband.core.judges import StatedAnswer, pooled_scores
from nullband.core.question import Probabilities, Question


def pool(question: Question, samples: Sequence[Probabilities | None]) -> Probabilities:
    """The samples' mean. A blank one, None, is a vote without confidence, and lowers the sureness.

    Each sample holds the scores of one stated answer. `pooled_scores` is linear, so their mean is
    what it gives for those answers together.

    >>> urgent = Question("Urgent?")
    >>> pool(urgent, [0.9, 0.7]), pool(urgent, [0.9, None])
    (0.8, 0.7)
    """
    blank = pooled_scores(question, [StatedAnswer(question.labels[0], 0)])
    each = (blank if p is None else p for p in samples)
    rows = (p if isinstance(p, list) else [p] for p in each)
    means = [round(fmean(column), 9) for column in zip(*rows, strict=True)]
    return means if isinstance(blank, list) else means[0]
