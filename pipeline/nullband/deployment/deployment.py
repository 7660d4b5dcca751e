"""One [deployments] entry of a study, and each question that it decides."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import cast

from nullband.core.errors import NullbandError, nearest, require
from nullband.core.files import is_locked, locked
from nullband.core.hashing import digest
from nullband.core.question import Question, round_key
from nullband.deployment.claims import Claims
from nullband.deployment.inbox import Inbox
from nullband.policy.answering import entry_of
from nullband.policy.policy import Policy
from nullband.policy.rules import require_combinable, stages
from nullband.schemas.policy import staged_promises
from nullband.store.decision_log import Log
from nullband.store.log_file import log_path, log_paths, open_log
from nullband.study.ignoring import ignore_inbox
from nullband.study.models import HttpModel, RecordedModel
from nullband.study.sections import build
from nullband.study.settings import DeploymentSettings
from nullband.study.study import STUDY_FILE, Study

_DECIDED_BY = ("signal", "served_model", "question", "gates", "projection", "code", "sources")

Logs = dict["Deployed", Log]


def today() -> date:
    return datetime.now(UTC).date()


@dataclass(frozen=True)
class Deployment:
    """Its questions share an inbox, a request for each document, a queue and a page."""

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
    def questions(self) -> list["Deployed"]:
        files = self.settings.policies
        policies = [Policy.load(self.study.path(file)) for file in files]
        require(
            all(policy.content["question"] for policy in policies),
            f"[deployments.{self.name}] needs a policy that knows its question and model. Write "
            "one from a round: nullband policy ROUND",
        )
        require_combinable(policies)
        return [Deployed(self, *pair) for pair in zip(files, policies, strict=True)]

    @cached_property
    def recorded_stages(self) -> list[tuple[Policy, RecordedModel]]:
        """The models whose answers must come with each case."""
        entries = [(own, entry_of(own)) for own in stages(own.policy for own in self.questions)]
        return [(own, entry) for own, entry in entries if isinstance(entry, RecordedModel)]

    def about(self, question: str | None) -> list["Deployed"]:
        """The question of that name, or all of them."""
        known = {own.name: own for own in self.questions}
        if question is None:
            return self.questions
        problem = f'{self.name} decides no question "{question}". {nearest(question, known)}'
        require(question in known, problem)
        return [known[question]]

    @property
    def page(self) -> Path:
        return self.study.warehouse / "deployments" / self.name / "index.html"

    @property
    def has_begun(self) -> bool:
        """Whether it has a log, or has had one."""
        return bool(log_paths(self.study.root, self.name)) or self.page.exists()

    @contextmanager
    def logs(self, question: str | None = None, *, create: bool = True) -> Iterator[Logs]:
        with ExitStack() as stack:
            yield {own: stack.enter_context(own.log(create=create)) for own in self.about(question)}

    def inbox(self) -> Inbox:
        """It is read as the corpus was."""
        study, settings, section = self.study, self.settings, f"[deployments.{self.name}]"
        if settings.inbox is None:
            raise NullbandError(f"{section} has no inbox.")
        path = study.path(settings.inbox)
        require(path.exists(), f"The inbox {path} does not exist. It is set by {section}.")
        ignore_inbox(study.root, path)
        try:
            return Inbox(
                path,
                self.questions[0].policy.content,  # All of them read the same columns.
                id_column=settings.id or study.settings.corpus.id,
                id_setting=f"{section} id",
                text=settings.text,
                cache=self._cache,
            )
        except NullbandError as error:
            raise NullbandError(str(error).replace("[corpus]", section)) from None

    def first_day(self) -> str:
        """Of any log in its folder, so that this needs no policy."""
        days = [today().isoformat()]
        for path in log_paths(self.study.root, self.name):
            with open_log(path, create=False, whole=False) as log:
                days.append(log.value("SELECT min(day) FROM decisions"))
        return min(filter(None, days))

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Two runs at once would both pay for the same new documents.

        The inbox's cache holds raw text, so it lasts only this long, as do a killed run's drafts.
        """
        with locked(self._lock):
            try:
                yield
            finally:
                for path in (self._cache, *self._cache.parent.glob(f".{self._cache.name}.*.tmp")):
                    path.unlink(missing_ok=True)

    def claims(self) -> Claims:
        return Claims(self.study.scratch(f"locks/claims.{self.name}"))

    @property
    def _cache(self) -> Path:
        return self.study.scratch(f"inbox.{self.name}.cache")

    @property
    def is_busy(self) -> bool:
        """Whether a run is under way."""
        return is_locked(self._lock)

    @property
    def _lock(self) -> Path:
        return self.study.scratch(f"locks/deployment.{self.name}")


@dataclass(frozen=True, eq=False)
class Deployed:
    """One question of a deployment. It has its own policy, log, monitor and halt."""

    deployment: Deployment
    file: str
    policy: Policy

    @property
    def name(self) -> str:
        return self.policy.question_name

    @property
    def key(self) -> str:
        """What messages call it."""
        return round_key(self.deployment.name, self.name)

    @cached_property
    def question(self) -> Question:
        return build(Question, self.policy.content["question"], "question")

    @cached_property
    def fingerprint(self) -> str:
        """Of what the model decides and the policy promises. Writing the policy again keeps it.

        Logs hold it, so it must stay the same for a migrated policy. Audits are of the model's
        decisions only, so whether a gate has a certificate is no part of it.
        """
        contents = [cast(dict[str, object], stage.content) for stage in stages([self.policy])]
        cuts = [
            (side, option, model, cut["measure"], cut["cutoff"], cut["target"])
            for side, option, cut, model, _ in staged_promises(self.policy.content)
        ]
        return digest(cuts, [[content[key] for key in _DECIDED_BY] for content in contents])[:32]

    def log(self, *, create: bool = True) -> AbstractContextManager[Log]:
        path = log_path(self.deployment.study.root, self.deployment.name, self.name)
        return open_log(path, create=create)

    def require_same_address(self) -> None:
        """The policy holds its model's address, so a new one in the study would go unused."""
        for stage in stages([self.policy]):
            name = stage.content["model"] or ""
            stated = self.deployment.study.settings.models.get(name)
            if isinstance(stated, HttpModel) and isinstance(own := entry_of(stage), HttpModel):
                require(
                    stated.endpoint == own.endpoint,
                    f"Nothing was sent, because [models.{name}] in {STUDY_FILE} has another "
                    f"address than the one that {self.file} was certified at. Put that one back, "
                    "and give the new one an entry of its own. Or certify the new one on a new "
                    "round, and write the policy again.",
                )

    def require_same_question(self, log: Log) -> None:
        first = next(iter(log.events("period")), None)
        require(
            not first or first.detail["question"] == self.policy.content["question"],
            f"{self.file} asks another question than the cases in the log of {self.key} were "
            "asked. Deploy it under a new name.",
        )
