"""A deployment's queue on the labelling page. A review case and an audit look the same."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from nullband.core.values import fold
from nullband.deployment.deployment import Deployed, Deployment, Logs
from nullband.deployment.labelling import CaseLabel, add_labels
from nullband.deployment.queue import WaitingCases
from nullband.ledger.records import GivenLabel
from nullband.web.labelling.queue import (
    STEPS_BACK,
    GivenSkip,
    PageQuestion,
    QueueSize,
    Recorder,
    Step,
    StepState,
)


def ruler_of(own: Deployed) -> str:
    """That of the round which certified the policy, if the study still has it."""
    certifying = own.deployment.study.settings.rounds.get(own.policy.content["round"] or "", {})
    return certifying[own.name].ruler if own.name in certifying else ""


class DeploymentQueue:
    """A label can change until it is sealed."""

    skipping = "A skipped case still waits for a person. If it is an audit, it counts as an error."
    final: str | None = (
        "The monitor has read this label, so it is sealed. Its mark and note are final too."
    )

    def __init__(self, deployment: Deployment, logs: Logs, *, skipped: bool = False) -> None:
        self.study, self.name = deployment.study, deployment.name
        self.questions: dict[str, PageQuestion] = {}
        for own, log in logs.items():
            own.require_same_question(log)
            self.questions[own.name] = PageQuestion(own.question, ruler_of(own))
        self._deployed = logs
        self._logs = {own.name: log for own, log in logs.items()}
        self._waiting = {q: WaitingCases(log, skipped=skipped) for q, log in self._logs.items()}

    def size(self) -> QueueSize:
        each = self._waiting.values()
        for own in each:
            own.follow()
        return QueueSize(sum(own.done for own in each), sum(own.left for own in each), False)

    def steps_back(self) -> int:
        return STEPS_BACK

    def first(self, taken: Collection[str], preferred: str, name: str) -> Step | None:
        heads = {
            q: head for q, own in self._waiting.items() if (head := own.first(taken, preferred))
        }
        if not heads:
            return None
        question = min(heads, key=lambda q: (heads[q].case_id != preferred, heads[q]))
        return Step(heads[question].case_id, question)

    def look_up(self, step: Step) -> StepState | None:
        if not (row := self._row(step)):
            return None
        if not row["label"]:
            return StepState(row["content"], None, row["note"], answered=False)
        given = GivenLabel(row["label"], row["labeller"], bool(row["ambiguous"]), row["note"])
        is_sealed = row["number"] <= self._logs[step.question].sealed_through
        return StepState(row["content"], given, None, is_sealed or row["source"] != "page")

    def text(self, step: Step) -> str:
        return str(self._row(step)["text"])

    def rank(self, case: str) -> None:
        return None

    def labelled_by(self, name: str) -> list[Step]:
        found = []
        for question, log in self._logs.items():
            names = [own for (own,) in log.rows("SELECT DISTINCT labeller FROM labels")]
            spellings = [own for own in names if fold(own) == name]
            rows = log.rows(
                "SELECT time, case_id FROM labels l JOIN decisions USING (row) "
                f"WHERE label IS NOT NULL AND labeller IN ({','.join('?' * len(spellings))}) "
                "AND number = (SELECT max(number) FROM labels WHERE row = l.row) "
                "AND source = 'page' ORDER BY number DESC LIMIT ?",
                *(*spellings, STEPS_BACK),
            ).fetchall()
            found += [(time, Step(case, question)) for time, case in reversed(rows)]
        return [step for _, step in sorted(found, key=lambda pair: pair[0])][-STEPS_BACK:]

    @contextmanager
    def writing(self, step: Step) -> Iterator[Recorder]:
        def record(given: GivenLabel | GivenSkip) -> None:
            if isinstance(given, GivenSkip):
                label = CaseLabel(step.case, None, given.labeller, step.question, note=given.reason)
            else:
                label = CaseLabel(step.case, question=step.question, **given._asdict())
            add_labels(self._deployed, [label], "page")

        with self._logs[step.question].writing():
            yield record

    def _row(self, step: Step) -> Any:
        """None unless the case went to a person for this question."""
        sql = "SELECT * FROM latest WHERE case_id = ? AND place IS NOT NULL ORDER BY row DESC"
        return self._logs[step.question].rows(sql, step.case).fetchone()
