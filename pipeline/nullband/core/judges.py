"""What a judge said, when it states answers and no probabilities.

A cutoff needs an order, and not a probability. So a judge's answers become *scores* in the shape of
probabilities, which every cutoff can take, and which nothing may calibrate.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from nullband.core.choices import option_key
from nullband.core.errors import require, some
from nullband.core.question import InvalidAnswer, Probabilities, Question
from nullband.core.values import is_missing, parse_number

# Each is from the least sure to the surest. The first that has all of a judge's words is taken.
_USUAL_ORDERS = (
    ("low", "medium", "high"),
    ("low", "moderate", "high"),
    ("low", "med", "high"),
    ("low", "mid", "high"),
    ("very low", "low", "medium", "high", "very high"),
    ("very low", "low", "moderate", "high", "very high"),
    ("unsure", "sure"),
    ("uncertain", "certain"),
    ("not confident", "somewhat confident", "confident", "very confident"),
    ("laag", "gemiddeld", "hoog"),
    ("baixa", "media", "alta"),
)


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


@dataclass(frozen=True)
class JudgeScale:
    """What a judge's words are worth.

    `confidence_order` runs from the least sure word to the surest. Without it, a confidence is a
    number from 0 to 1, or to 100 with `percent`. `grades` is for a judge that grades where the
    question is yes or no. It runs from the surest no to the surest yes, and two numbers stand for
    all those between them.
    """

    confidence_order: tuple[str, ...] = ()
    grades: tuple[str, ...] = ()
    percent: bool = False

    def __post_init__(self) -> None:
        for what, words in (
            ("words of confidence", self.confidence_order),
            ("grades", self.grades),
        ):
            keys = set(map(option_key, words))
            require(
                len(keys) == len(words) != 1 and "" not in keys,
                f"The {what} are {some(words, 12)}. Give two or more different ones, from the "
                "lowest to the highest.",
            )

    def scores(
        self, question: Question, answers: Sequence[object], confidences: Sequence[object] = ()
    ) -> Probabilities | None:
        """One case's scores from its cells, or None if all are blank.

        `confidences` is empty, or has one for each answer. A vote that lacks either is blank, and
        makes the others less sure. A cell that cannot be read is an InvalidAnswer.

        >>> urgent = Question("Urgent?")
        >>> JudgeScale(("low", "high")).scores(urgent, ["PASS"], ["Low"])
        0.75
        >>> JudgeScale(grades=("1", "5")).scores(urgent, [2])
        0.25
        >>> JudgeScale().scores(urgent, ["yes", ""]), JudgeScale().scores(urgent, [None])
        (0.75, None)
        """
        votes = []
        for k, answer in enumerate(answers):
            said = self._answer(question, answer)
            sure = self.confidence(confidences[k]) if confidences else 1.0
            if said and sure is not None:
                votes.append(StatedAnswer(said.label, said.confidence * sure))
        blanks = [StatedAnswer(question.labels[0], 0.0)] * (len(answers) - len(votes))
        return pooled_scores(question, votes + blanks) if votes else None

    def votes(
        self, question: Question, answers: Sequence[object], confidences: Sequence[object] = ()
    ) -> int:
        """How many of those that `scores` pools are not blank."""
        alone = (
            self.scores(question, [answer], confidences[k : k + 1])
            for k, answer in enumerate(answers)
        )
        return sum(score is not None for score in alone)

    def confidence(self, value: object) -> float | None:
        """From 0 to 1, or None for a blank. A word is worth (its place + 1) / their count."""
        text, keys = str(value), list(map(option_key, self.confidence_order))
        if value is not None and option_key(text) in keys:
            return (keys.index(option_key(text)) + 1) / len(keys)
        if is_missing(text):
            return None
        if keys:
            raise InvalidAnswer(f"the confidence is not one of {some(self.confidence_order, 12)}")
        if number := parse_number(text):
            share = number[0] / 100 if number[1] or self.percent else number[0]
            if 0 <= share <= 1:
                return share
        raise InvalidAnswer(
            f"the confidence is not a number from 0 to {100 if self.percent else 1}"
        )

    def grade_at(self, score: float) -> str:
        """The grade that has this score, or the nearest word.

        >>> JudgeScale(grades=("1", "5")).grade_at(0.75)
        '4'
        """
        if ends := self.ends():
            return f"{round(ends[0] + score * (ends[1] - ends[0]), 4):g}"
        return self.grades[round(score * (len(self.grades) - 1))]

    def _answer(self, question: Question, value: object) -> StatedAnswer | None:
        if value is None:
            return None
        text = str(value)
        if self.grades and question.type == "truth":
            if (height := self._height(text)) is not None:
                return StatedAnswer(question.labels[height > 0.5], abs(2 * height - 1))
            hint = f"one of {some(self.grades, 12)}"
            if self.ends():
                hint = f"a grade from {self.grades[0]} to {self.grades[-1]}"
        else:
            if label := question.label(text) or question.label(option_key(text)):
                return StatedAnswer(label)
            hint = question.hint
        if is_missing(text):
            return None
        raise InvalidAnswer(f"the answer is not {hint}")

    def _height(self, text: str) -> float | None:
        """Where a grade stands on the scale, from 0 to 1."""
        if not (ends := self.ends()):
            keys = list(map(option_key, self.grades))
            key = option_key(text)
            return keys.index(key) / (len(keys) - 1) if key in keys else None
        grade = parse_number(text)
        height = (grade[0] - ends[0]) / (ends[1] - ends[0]) if grade else math.nan
        return height if 0 <= height <= 1 else None

    def ends(self) -> tuple[float, float] | None:
        """The lowest and highest grade, if they are numbers."""
        numbers = [number[0] for number in map(parse_number, self.grades) if number]
        if len(numbers) == len(self.grades) == 2 and numbers[0] != numbers[1]:
            return numbers[0], numbers[1]
        return None


def usual_order(words: Collection[str]) -> tuple[str, ...] | None:
    """The well-known order that has all these words of confidence, if there is one.

    >>> usual_order(["HIGH", "Low"]), usual_order(["meh", "high"])
    (('low', 'medium', 'high'), None)
    """
    keys = set(map(option_key, words))
    return next((order for order in _USUAL_ORDERS if keys <= set(order)), None)


def usual_ends(grades: Collection[float]) -> tuple[int, int]:
    """The ends of the scale that these numbers are from. A judge may never use its lowest.

    >>> usual_ends([3, 5]), usual_ends([0, 8.5]), usual_ends([40, 95]), usual_ends([-2, 2])
    ((1, 5), (0, 10), (0, 100), (-2, 2))
    """
    low, high = math.floor(min(grades)), max(math.ceil(max(grades)), 1)
    if 5 < high <= 100:
        high = 10 if high <= 10 else 100
    return min(low, 1 if 1 < high <= 10 else 0), high
