"""The model that a policy names, ready to be asked about one payload."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from nullband.core.errors import NullbandError
from nullband.core.question import Question
from nullband.ledger.records import Answer, Failure
from nullband.models.function import Function
from nullband.models.model import Model, Request, Result
from nullband.policy.rules import READY_PAIRS, Rules, stages
from nullband.privacy import Redacted
from nullband.study import usercode
from nullband.study.models import LocalModel, ModelEntry, PythonModel, RecordedModel
from nullband.study.sections import models_of

if TYPE_CHECKING:
    import polars as pl

Ask = Callable[[str, Redacted], Answer | Failure]
"""From a case's id and payload to its answer, for a model that needs no network."""


@dataclass(frozen=True)
class AnswersFile:
    """A table of recorded answers. Without `id_column`, its ids are where the round found them."""

    path: Path
    id_column: str | None = None


Answers = AnswersFile | Callable[[Rules, str], Answer | Failure]
"""Recorded answers: their table, or a function from a policy and a case's id to its answer."""

CaseAnswers = Mapping[tuple[str, str | None], Answer | Failure]
"""One case's recorded answers, by the name of the question and of the model."""


def entry_of(policy: Rules) -> ModelEntry:
    content = policy.content
    if content["local_model"]:
        return LocalModel("local")
    if reach := content["reach"]:
        return models_of({"entry": reach["entry"]}, "reach")["entry"]
    if not content["question"]:  # Ready pairs are recorded answers.
        return RecordedModel("recorded", "")
    raise NullbandError(
        f'This policy lacks the kind, address and settings of its model "{content["model"]}". A '
        "policy of format 1 has none, nor has one that was written after the model's entry "
        "changed. With the entry as it was in the round, write the policy again: "
        f"nullband policy {content['round']}"
    )


def entries_of(policies: Iterable[Rules]) -> list[ModelEntry]:
    """Every model that these policies may ask."""
    return [entry_of(policy) for policy in stages(policies)]


def computed(
    policy: Rules, entry: PythonModel | LocalModel, question: Question, *, load: bool = False
) -> Ask:
    """A function or a local model. It is loaded when it is first asked, or now with `load`."""
    model = cache(partial(_load, policy, entry, question))
    if load:
        model()

    def ask(case: str, payload: Redacted) -> Answer | Failure:
        results: list[Result] = []
        model().answer(iter([Request(case, payload, None)]), results.extend)
        return results[0][1]

    return ask


def _load(policy: Rules, entry: PythonModel | LocalModel, question: Question) -> Model:
    if isinstance(entry, LocalModel):
        classifier = policy.preparer.classifier
        from nullband.models.classifier import Trained

        return Trained(classifier, question)
    reach = policy.content["reach"]
    if edits := usercode.edits(policy.folder, {}, reach["sources"] if reach else {}):
        raise NullbandError(f"Since it was certified, {edits[0]} has changed.")
    return Function(entry, question, policy.folder, policy.question_name)


def question_asked(policy: Rules) -> Question:
    """Ready pairs come without their question."""
    return policy.question or READY_PAIRS


def recorded(
    policy: Rules, entry: RecordedModel, answers: Answers
) -> Callable[[str], Answer | Failure]:
    """Each case's answer, by its id."""
    if not isinstance(answers, AnswersFile):
        return partial(answers, policy)
    from nullband.models.recorded import read_certified

    path, entry = answers.path, replace(entry, id=answers.id_column or entry.id)
    frame = read_certified(entry, question_asked(policy), path, policy.content["judge"]).frame
    return look_up_in(frame, path.name)


def look_up_in(frame: "pl.DataFrame", source: str) -> Callable[[str], Answer | Failure]:
    """`frame` holds the recorded answers that were read from `source`."""
    rows = {case: row for row, case in enumerate(frame["case_id"])}

    def look_up(case: str) -> Answer | Failure:
        if case not in rows:
            return Failure(f"{source} has no answer for this case", retry=False)
        row = frame.row(rows[case], named=True)
        if row["error"]:
            return Failure(row["error"], retry=False)
        form = {name: row[name] for name in ("ranked", "votes", "sure_in") if name in row}
        return Answer(
            row["served"], row["probabilities"] or row["p"], "", row["confidence"], **form
        )

    return look_up
