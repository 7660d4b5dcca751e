"""What a policy file states: its question, its cutoffs and its share of audits."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from nullband.core.analysis import CUTOFF_SLACK
from nullband.core.errors import CONDITION_FAILED, NullbandError, require
from nullband.core.hashing import digest
from nullband.core.question import (
    ONLY_QUESTION,
    Probabilities,
    Question,
    audit_draw,
    probability,
)
from nullband.policy.decision import Decision
from nullband.policy.judges import CertifiedJudge, is_tie
from nullband.report.policy import withdrawal
from nullband.schemas.policy import PolicyContent, promises

if TYPE_CHECKING:
    from nullband.policy.preparing import Preparer

R = TypeVar("R", bound="Rules")
READY_PAIRS = Question("Is it so?")
"""Stands in for the question that ready pairs come without."""


class Rules:
    """All of a `Policy` that a `Decider` applies. Nothing here asks a model."""

    def __init__(self, content: PolicyContent, folder: Path) -> None:
        self.content, self.folder = content, folder
        self.target = probability(content["target"])
        self.served_model: str | None = content["served_model"]
        self._signal = str(content["signal"])
        self._audit_share = probability(content["audit_share"])
        self.question: Question | None = None
        own = (asked["name"] for asked in content["questions"] if asked["own"])
        self.question_name: str = next(own, ONLY_QUESTION)
        if asked := content["question"]:
            lists: dict[str, Any] = {key: tuple(asked[key]) for key in ("options", "levels")}
            self.question = Question(**asked | lists)
        elif content["labels"]:  # Ready pairs have the answers' names, and no question.
            self.question = Question("Which?", "choice", tuple(content["labels"]))
        self.certified_judge: CertifiedJudge | None = None
        if judge := content["judge"]:
            self.certified_judge = CertifiedJudge(judge, self.question or READY_PAIRS)
        targets = [promise.cut["target"] for promise in promises(content)]
        if not (targets and all(0 < target < 1 for target in targets)):
            raise ValueError("a policy has a cutoff, and each has a target between 0 and 1")
        accept, reject = content["accept"], content["reject"]
        self.least_accepted = probability(accept["cutoff"]) - CUTOFF_SLACK if accept else 2.0
        self.least_of_option = {
            option: probability(cut["cutoff"]) - CUTOFF_SLACK
            for option, cut in content["options"].items()
        }
        self.most_rejected = probability(reject["cutoff"]) + CUTOFF_SLACK if reject else -1.0
        self.withdrawn: str | None = withdrawal(content)
        self._then = type(self)(then, folder) if (then := content["then"]) else None
        if self._then:  # It was certified on what this one leaves, and not on every case.
            self._then.withdrawn = self.withdrawn

    @property
    def then(self) -> Self | None:
        """In a cascade, the policy for the cases that this one sends to review."""
        return cast("Self | None", self._then)

    def decide_at(self, value: float, option: str | None = None) -> Decision:
        """The decision for a valid value of the signal, with the likeliest `option`."""
        if self.withdrawn:
            warnings.warn(self.withdrawn, stacklevel=2)
            return "review"
        if value >= self.least_of_option.get(option or "", self.least_accepted):
            return "accept"
        return "reject" if value <= self.most_rejected else "review"

    def is_tie(self, p: Probabilities) -> bool:
        """Whether a judge's votes are tied, which no cutoff decides."""
        return self.certified_judge is not None and is_tie(p)

    def require_standing(self) -> None:
        """Raises a NullbandError if the policy is withdrawn."""
        if self.withdrawn:
            raise NullbandError(self.withdrawn, CONDITION_FAILED)

    def signal_of(self, p: Probabilities, confidence: object = None) -> float:
        """The number that the cutoffs apply to, for checked probabilities."""
        if not isinstance(p, list):
            return p
        if self.is_tie(p):
            return 0.0
        return probability(confidence) if self._signal == "vendor" else self._sureness(p)

    def audits(self, case_id: object) -> bool:
        """Whether a person should label this automatic decision too. Fixed for each id."""
        return audit_draw(self.question_name, str(case_id)) < self._audit_share

    @cached_property
    def preparer(self) -> "Preparer":
        """The gates, projection and local model, loaded when they are first needed."""
        from nullband.policy.preparing import Preparer

        if self.question is None or not self.content["question"]:
            raise NullbandError(
                "This policy was made from pairs, so it has no gates or projection."
            )
        return Preparer(self.content, self.question, self.folder)

    def _sureness(self, p: list[float]) -> float:
        """The signals of stats/answers.py, for one answer and without NumPy."""
        highest, count = max(p), len(p)
        top = p.index(highest)
        match self._signal, self.content["kind"]:
            case "confidence", "choice":
                return (count * highest - 1) / (count - 1)
            case "confidence", "score":
                spread = sum(share * abs(i - top) for i, share in enumerate(p))
                return max(0.0, 1 - spread / (count**2 // 4 / count))
            case "margin", _:
                return highest - sorted(p)[-2]
            case "within_one", _:
                return sum(p[max(0, top - 1) : top + 2])
        return highest


def stages(policies: Iterable[R]) -> Iterator[R]:
    """Each policy and, in a cascade, the one that follows it."""
    for policy in policies:
        yield policy
        yield from stages([policy.then] if policy.then else [])


def require_combinable(policies: Sequence[Rules]) -> None:
    """Whether they can decide the same documents in one go."""
    require(
        len({policy.question_name for policy in policies}) == len(policies),
        "Two of the policies are for the same question. Give one policy for each question.",
    )
    columns = {digest(p.content["text_columns"], p.content["hidden_columns"]) for p in policies}
    require(len(columns) == 1, "These policies read other columns. Decide with each on its own.")
