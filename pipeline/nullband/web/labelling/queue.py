"""What a labelling session needs of a queue, be it a round's or a deployment's."""

from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from nullband.core.question import Question
from nullband.ledger.records import GivenLabel
from nullband.study.study import Study

STEPS_BACK = 10_000
"""Nobody goes back further, and a whole imported file would make the page slow to open."""
FIRST_LOOK = 1


class Step(NamedTuple):
    """One question about one case. A later `look` is a repeat."""

    case: str
    question: str
    look: int = FIRST_LOOK


class StepState(NamedTuple):
    """`answered` says that the label may have been used, so that its mark and note are final."""

    content: str
    given: GivenLabel | None
    skip_reason: str | None
    answered: bool


class GivenSkip(NamedTuple):
    labeller: str
    reason: str


class QueueSize(NamedTuple):
    """With `at_most`, the queue may end before `left` more labels.

    With `waits`, someone who has nothing to label may get more after a run or others' labels.
    """

    done: int
    left: int
    at_most: bool
    waits: bool = False


class PageQuestion(NamedTuple):
    question: Question
    ruler: str


TAKEN = "Someone else has labelled this case meanwhile. Reload the page."

Recorder = Callable[[GivenLabel | GivenSkip], None]


class LabelQueue(Protocol):
    """Nothing here gives out a model's answer, a gate, or why a case is in the queue."""

    study: Study
    name: str
    skipping: str
    """What a skip costs."""
    final: str | None
    """Why an answered label cannot change. None if it can, which breaks its seal."""

    @property
    def questions(self) -> Mapping[str, PageQuestion]: ...

    def size(self) -> QueueSize: ...

    def first(self, taken: Collection[str], preferred: str, name: str) -> Step | None:
        """The next question of the preferred case, or else of the next that nobody else holds.

        It is for the labeller of that folded name.
        """

    def steps_back(self) -> int:
        """Through how many of their answers a labeller may go back."""

    def look_up(self, step: Step) -> StepState | None:
        """None if the case is not asked that question."""

    def text(self, step: Step) -> str | None:
        """None if the document has changed or is gone."""

    def rank(self, case: str) -> int | None:
        """Its place in a ranking that the labeller may know."""

    def labelled_by(self, name: str) -> list[Step]:
        """The last `STEPS_BACK` of them, oldest first. The name is folded."""

    def writing(self, step: Step) -> AbstractContextManager[Recorder]:
        """No other process writes meanwhile, and what is recorded is synced when this ends."""
