"""What a record is written from, and the share of cases that each of its models decides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nullband.core.question import ONLY_QUESTION
from nullband.core.rows import Row
from nullband.schemas import ModelRow, RoundRow
from nullband.schemas.policy import SIDES, PolicyContent, Promise


@dataclass(frozen=True)
class ModelOnRecord:
    """`earlier` has the tries that its own paid for.

    `yes_share` is of a truth question's cases. `failed_share` is of those that it failed on.
    """

    row: ModelRow
    served: str | None
    earlier: Sequence[Row]
    level: float
    answer_cost: float | None
    yes_share: float | None
    failed_share: float


@dataclass(frozen=True)
class RecordFacts:
    """It has a `policy` or a `refusal`. A cascade has two `models`, in the order of asking.

    `differing` names the policy files in use that are of this round and model, with other cutoffs.
    """

    study: str
    corpus: str
    written: str
    round: RoundRow
    labellers: dict[str, int]
    other_labellers: list[str]
    label_days: list[str]
    models: Sequence[ModelOnRecord] = ()
    policy: PolicyContent | None = None
    refusal: str = ""
    differing: Sequence[str] = ()

    @property
    def subject(self) -> str:
        """What tells it from the round's other records."""
        models = ", then ".join(
            own.row["model"] + (f" ({own.served})" if own.row["versions"] > 1 else "")
            for own in self.models
        )
        question = self.round["question_name"]
        named = [] if question == ONLY_QUESTION else [question]
        return " · ".join(filter(None, [self.round["round"], *named, models]))


class StageOnRecord(NamedTuple):
    """A model's policy, and the share of all cases that it is asked about."""

    content: PolicyContent
    model: ModelOnRecord
    reached: float


def stages_of(facts: RecordFacts) -> list[StageOnRecord]:
    """A case that the first model fails on goes to a person, and not to the second."""
    stages, content, reached = [], facts.policy, 1.0
    for model in facts.models:
        if content:
            stages.append(stage := StageOnRecord(content, model, reached))
            content = content["then"]
            reached *= max(0, 1 - _share(stage) - model.failed_share)
    return stages


def cutoffs_of(stage: StageOnRecord) -> list[Promise]:
    """Each cutoff once, although one can carry two promises."""
    own = stage.content
    sides = [Promise(side, None, cut) for side in SIDES if (cut := own[side])]
    return sides + [Promise("accept", option, cut) for option, cut in own["options"].items()]


def _share(stage: StageOnRecord) -> float:
    return min(1, sum(promise.cut["share"] for promise in cutoffs_of(stage)))


def share_alone(facts: RecordFacts) -> float:
    return sum(stage.reached * _share(stage) for stage in stages_of(facts))
