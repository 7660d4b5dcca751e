"""One [deployments] entry of a study, with its policy and its files."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import cast

from nullband.core.errors import nearest, require
from nullband.core.files import locked
from nullband.core.hashing import digest
from nullband.core.question import Question
from nullband.deployment.log import Log, open_log
from nullband.production.policy import Policy
from nullband.schemas.policy import promises
from nullband.study.sections import build
from nullband.study.settings import DeploymentSettings
from nullband.study.study import STUDY_FILE, Study


def today() -> date:
    return datetime.now(UTC).date()


@dataclass(frozen=True)
class Deployment:
    study: Study
    name: str

    def __post_init__(self) -> None:
        known = self.study.settings.deployments
        problem = f'{STUDY_FILE} has no deployment "{self.name}". {nearest(self.name, known)}'
        require(self.name in known, problem)

    @property
    def settings(self) -> DeploymentSettings:
        return self.study.settings.deployments[self.name]

    @cached_property
    def policy(self) -> Policy:
        policy = Policy.load(self.study.path(self.settings.policy))
        require(
            policy.content["question"],
            f"[deployments.{self.name}] needs a policy that knows its question and model. Write "
            "one from a round: nullband policy ROUND",
        )
        require(
            not policy.then,
            f"[deployments.{self.name}] cannot watch a cascade. Give it one model's policy.",
        )
        return policy

    @cached_property
    def question(self) -> Question:
        return build(Question, self.policy.content["question"], "question")

    @cached_property
    def fingerprint(self) -> str:
        """Of what the policy decides and promises. Writing the same policy again keeps it."""
        content = cast(dict[str, object], self.policy.content)
        keys = ("signal", "served_model", "question", "gates", "projection", "code", "sources")
        cuts = [
            (side, option, cut["measure"], cut["cutoff"], cut["target"])
            for side, option, cut in promises(self.policy.content)
        ]
        return digest(cuts, *(content[key] for key in keys))[:32]

    @property
    def page(self) -> Path:
        return self.study.warehouse / "deployments" / self.name / "index.html"

    def log(self, *, create: bool = True) -> AbstractContextManager[Log]:
        return open_log(self.study.root / "deployments" / self.name / "log.sqlite", create=create)

    def alone(self) -> AbstractContextManager[None]:
        """Two runs at once would both pay for the same new documents."""
        return locked(self.study.scratch(f"locks/deployment.{self.name}"))

    def require_same_question(self, log: Log) -> None:
        first = next(iter(log.events("period")), None)
        require(
            not first or first.detail["question"] == self.policy.content["question"],
            f"{self.settings.policy} asks another question than the cases in the log of "
            f"{self.name} were asked. Deploy it under a new name.",
        )
