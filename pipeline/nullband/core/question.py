"""The question of a round, and what counts as an answer to it."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal

from nullband.core import limits
from nullband.core.errors import require, some
from nullband.core.hashing import fraction
from nullband.core.validation import NotBlank
from nullband.core.values import fold, parse_number, parse_outcome

QuestionType = Literal["truth", "choice", "score", "number"]

ONLY_QUESTION = "question"
"""The name of a study's one [question]."""

Probabilities = float | list[float]
"""P(true) for a truth question; otherwise one probability for each of its options, in order."""

_THOUSANDS = re.compile(r"'?([-+−]?[1-9]\d{0,2}(?:[.,]\d{3})+)")


class InvalidAnswer(ValueError):
    """A model's answer that cannot be scored. The message never quotes the reply."""


@dataclass(frozen=True)
class Question:
    text: NotBlank
    type: QuestionType = "truth"
    options: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()
    min: int | None = None
    max: int | None = None
    descriptions: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        needs = {"choice": ["options"], "score": ["levels"], "number": ["min", "max"]}
        for kind, keys in needs.items():
            for key in keys:
                given = getattr(self, key) not in (None, ())
                require(given or kind != self.type, f'a {kind} question needs "{key}".')
                require(not given or kind == self.type, f'"{key}" needs type = "{kind}".')
        if self.type == "number":
            size = (self.max or 0) - (self.min or 0) + 1
            require(2 <= size <= limits.NUMBERS, f"min to max must span 2 to {limits.NUMBERS}.")
        else:
            size = len(self.labels)
            require(2 <= size <= limits.OPTIONS, f"give 2 to {limits.OPTIONS} options or levels.")
        require(all(self._folded), "an option or level is empty.")
        require(len(self._folded) == size, "two options or levels have the same name.")
        for name in self.descriptions:
            require(name in self.labels, f'"{name}" has a description but is not an answer.')

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Every label that a case can get, as the ledger spells it."""
        if self.type == "number":
            return tuple(str(n) for n in range(self.min or 0, (self.max or 0) + 1))
        return self.options or self.levels or ("false", "true")

    @cached_property
    def _folded(self) -> dict[str, str]:
        return {fold(label): label for label in self.labels}

    @property
    def hint(self) -> str:
        """The valid labels, for a message."""
        if self.type == "number":
            hint = f"a whole number from {self.min} to {self.max}"
            if any(len(label) > 3 for label in self.labels):
                hint += ", without a thousands separator"
            return hint
        return "yes or no" if self.type == "truth" else f"one of {some(self.labels, 12)}"

    def label(self, value: object) -> str | None:
        """The label that a typed value stands for, if any.

        >>> Question("Urgent?").label("Sim"), Question("Urgent?").label("maybe")
        ('true', None)
        """
        text = str(value)
        if self.type == "truth":
            outcome = parse_outcome(text)
            return None if outcome is None else self.labels[outcome]
        if found := self._folded.get(fold(text)):
            return found
        if not (grouped := _THOUSANDS.fullmatch(unicodedata.normalize("NFKC", text).strip())):
            return self._whole_number(text)
        # "1.000" is a thousand or one, so it counts only if just one of them is an answer.
        thousands, decimal = map(self._whole_number, (re.sub("[.,]", "", grouped[1]), text))
        if "," in grouped[1]:
            return thousands
        return None if thousands and decimal else thousands or decimal

    def _whole_number(self, text: str) -> str | None:
        number = parse_number(text)
        if number and not number[1] and number[0].is_integer():
            return self._folded.get(str(int(number[0])))
        return None

    def value(self, label: str) -> bool | int | str:
        """A label as the user's code sees it."""
        if self.type == "truth":
            return label == "true"
        return int(label) if self.type == "number" else label

    def top(self, p: Probabilities) -> tuple[str, float]:
        """The likeliest label, and the probability that is calibrated: P(true), or that label's."""
        if isinstance(p, list):
            highest = max(p)
            return self.labels[p.index(highest)], highest
        return self.labels[p >= 0.5], p

    def probabilities(self, answer: object) -> Probabilities:
        """Check an answer: a probability, or a mapping of every option to its probability.

        A sum that is off by no more than rounding explains is brought back to 1.
        """
        if self.type == "truth" and not isinstance(answer, Mapping):
            return probability(answer)
        if not isinstance(answer, Mapping):
            raise InvalidAnswer("the answer is not a probability for each option")
        if answer.keys() != set(self.labels):
            named = {self.label(key): value for key, value in answer.items()}
            if len(named) != len(answer) or named.keys() != set(self.labels):
                raise InvalidAnswer("the answer's options are not those of the question")
            answer = named
        values = [probability(answer[label]) for label in self.labels]
        total = math.fsum(values)
        if not sums_to_one(total, len(values)):
            raise InvalidAnswer(f"the probabilities sum to {total:.3g}, not 1")
        values = [value / total for value in values]
        return values[1] if self.type == "truth" else values


def round_key(round_name: str, question: str) -> str:
    """What the files and messages about one question of a round are named after."""
    return round_name if question == ONLY_QUESTION else f"{round_name}.{question}"


def question_flag(question: str) -> str:
    """What a suggested command needs to name that question."""
    return "" if question == ONLY_QUESTION else f" --question {question}"


def sums_to_one(total: float, options: int) -> bool:
    return total >= 0.5 and abs(total - 1) <= sum_slack(options)


def sum_slack(options: int) -> float:
    """How far rounding can take a sum of probabilities from 1."""
    return max(0.05, 0.005 * options) + 1e-9


def probability(value: object) -> float:
    if type(value) is Decimal:  # As a database driver gives it.
        value = math.nan if value.is_nan() else float(value)
    if type(value) is not float and (isinstance(value, bool) or not isinstance(value, Real)):
        raise InvalidAnswer("the probability is missing or not a number")
    if value < 0 or not value <= 1:
        raise InvalidAnswer("the probability is not between 0 and 1")
    return value if type(value) is float else float(plain_numbers(value))


def plain_numbers(value: Any) -> Any:
    """NumPy's numbers as Python's own. A 32-bit 0.9 is 0.89999998, and would miss its cutoff."""
    if getattr(getattr(value, "dtype", None), "name", None) == "float32":
        value = value.astype(str).astype(float)
    return value.tolist() if hasattr(value, "tolist") else value


def audit_draw(question_name: str, case_id: str) -> float:
    """From 0 to 1, and fixed for each id. A case is in the random sample if it is under the share.

    Each named question draws its own, or a case with all of them open would be a plain audit.
    """
    return fraction(round_key("audit", question_name), case_id)
