"""What a table's columns mean: as the user names them, and as they are read."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from nullband.core.errors import some
from nullband.core.judges import JudgeScale

OPTION = "{option}"


@dataclass(frozen=True)
class NamedColumns:
    """What the user has said, under the names of the options of `check`. It always wins."""

    probability: str | None = None
    outcome: str | None = None
    answers: Sequence[str] = ()
    true: str | None = None
    text: str | None = None
    cluster: str | None = None
    weight: str | None = None
    groups: Sequence[str] = ()
    confidences: Sequence[str] = ()
    confidence_order: Sequence[str] = ()
    grades: Sequence[str] = ()

    @property
    def answer(self) -> str | None:
        return self.answers[0] if self.answers else None

    def in_table(self) -> list[str]:
        """Every name of a column."""
        single = [self.probability, self.outcome, self.text, self.cluster, self.weight]
        return [*filter(None, single), *self.answers, *self.confidences, *self.groups]


def listed(typed: str | None) -> tuple[str, ...]:
    """
    >>> listed("low, medium,high"), listed(None)
    (('low', 'medium', 'high'), ())
    """
    return tuple(word.strip() for word in typed.split(",")) if typed else ()


@dataclass(frozen=True)
class OneProbability:
    """The probability that the outcome is true."""

    column: str


@dataclass(frozen=True)
class PerOption:
    """Each option's column. `pattern` gives its name, with the option in place of "{option}"."""

    pattern: str
    columns: dict[str, str]


@dataclass(frozen=True)
class TopAnswer:
    """The predicted class, and how sure the model was of it."""

    answer: str
    confidence: str


@dataclass(frozen=True)
class JudgeColumns:
    """A judge's verdicts or grades, which count as votes, with no confidence or one for each.

    What `scale` leaves open is found from the cells, as are its `words` for no and for yes.
    """

    answers: tuple[str, ...]
    confidences: tuple[str, ...] = ()
    scale: JudgeScale = field(default_factory=JudgeScale)
    words: tuple[str, str] = field(default=("no", "yes"), compare=False)


ModelColumns = OneProbability | PerOption | TopAnswer | JudgeColumns


@dataclass(frozen=True)
class ColumnMap:
    """Every reader of a table takes its columns from here.

    >>> print(ColumnMap("gold", TopAnswer("label", "score"), text=["body"]))
    Columns: outcome "gold", answer "label", confidence "score", text "body".
    """

    outcome: str | None
    model: ModelColumns | None
    id: str | None = None
    text: Sequence[str] = ()
    cluster: str | None = None
    weight: str | None = None
    groups: Sequence[str] = ()

    def roles(self) -> dict[str, list[str]]:
        """The columns that a measurement rests on, by what they hold."""
        found: dict[str, Sequence[str | None]] = {"outcome": [self.outcome]}
        match self.model:
            case OneProbability(column):
                found["probability"] = [column]
            case PerOption(_, columns):
                found["probabilities"] = list(columns.values())
            case TopAnswer(answer, confidence):
                found |= {"answer": [answer], "confidence": [confidence]}
            case JudgeColumns(answers, confidences):
                found |= {"answer": answers, "confidence": confidences}
        found |= {"text": self.text, "cluster": [self.cluster], "weight": [self.weight]}
        return {role: list(filter(None, names)) for role, names in found.items() if any(names)}

    def taken(self) -> list[str]:
        return [name for names in self.roles().values() for name in names]

    def __str__(self) -> str:
        quoted = {role: [f'"{name}"' for name in names] for role, names in self.roles().items()}
        return f"Columns: {', '.join(f'{role} {some(own, 3)}' for role, own in quoted.items())}."
