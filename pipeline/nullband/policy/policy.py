"""A certified policy in the user's own service. Only `judge` uses the network."""

import json
import os
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast, overload

from nullband.core.errors import NullbandError, require
from nullband.core.question import (
    InvalidAnswer,
    plain_numbers,
    probability,
)
from nullband.policy.decision import Decided
from nullband.policy.decision import Decision as Decision
from nullband.policy.migrations import FORMAT as FORMAT
from nullband.policy.rules import Rules
from nullband.schemas.policy import PolicyContent

if TYPE_CHECKING:
    from nullband.policy.decider import Decider


NO_SQL_FOR_A_CASCADE = (
    "A cascade cuts on the answers of two models, and the SQL of a policy reads one. Use its "
    "policy file from Python."
)
Answer = float | Mapping[Any, float]

_REPLY_KEYS = {"answers", "choices", "probabilities", "probability", "result", "type", "usage"}
_WHOLE_REPLY = (
    'The decision is "review", because decide was given what looks like a vendor\'s whole reply. '
    "Give it the probability alone, or a mapping of option to probability, or let judge ask."
)


class Policy(Rules):
    """Cutoffs that a round certified, and what they depend on. Get one with `Policy.load`.

    In a cascade, `then` is the policy for the cases that this one sends to review. Otherwise it
    is None. `withdrawn` is None, or says how a confirmation refuted the policy, which then decides
    nothing.
    """

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The user's functions and a local model, if it names any, are looked for beside it."""
        path = Path(path)
        require(path.is_file(), f"The policy {path} does not exist.")
        try:
            content = json.loads(path.read_bytes())
            version = FORMAT.known(content["format"], path.name)
            return cls(cast(PolicyContent, FORMAT.upgrade(content, version)), path.resolve().parent)
        except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
            raise NullbandError(f"{path.name} is damaged, or is not a nullband policy.") from None

    def judge(self, document: Any, *, case_id: object = None) -> Decided:
        """Gate the document, redact it, ask the certified model as the round did, and decide.

        `document` is as for `prepare`. `case_id` picks the audits; without one, the text does. An
        empty text, a failed call, another served version, an invalid answer, a gate without a
        certificate or a withdrawn policy gives "review" with a reason. Only a policy that can judge
        no document at all raises a NullbandError.
        """
        from nullband.policy.decider import decide_one

        return decide_one(self._decider, document, case_id)

    async def judge_async(self, document: Any, *, case_id: object = None) -> Decided:
        """`judge`, without blocking the event loop."""
        from nullband.policy.decider import decide_one_async

        return await decide_one_async(self._decider, document, case_id)

    @overload
    def decide(
        self,
        answer: Answer | str | Mapping[str, Any],
        *,
        served_model: str | None = None,
        confidence: float | str | None = None,
    ) -> Decision: ...

    @overload
    def decide(
        self,
        answer: Iterable[Answer],
        *,
        served_model: str | None = None,
        confidence: Iterable[float] | None = None,
    ) -> list[Decision]: ...

    @overload
    def decide(
        self,
        answer: Iterable[Any],
        *,
        served_model: str | None = None,
        confidence: Iterable[Any] | None = None,
    ) -> Decision | list[Decision]: ...

    def decide(
        self, answer: Any, *, served_model: str | None = None, confidence: Any = None
    ) -> Decision | list[Decision]:
        """One of "accept", "review" and, for a truth question, "reject"; a list for an array.

        `answer` is a probability, or a mapping of option to probability. `confidence` is the
        vendor's own field, for a policy that cuts on it. An invalid answer, or another served
        version than the certified one, gives "review". So does an option without a cutoff, where
        each option has its own. A withdrawn policy gives only "review", with a warning.

        For a judge without probabilities, `answer` is its verdict or grade, and `confidence` what
        it said of that. If it was certified on several votes, a flat list is one case's votes. A
        tie, or an answer of another form than those that were certified, gives "review".
        """
        void = served_model is not None and self.served_model not in (None, served_model)
        if self.withdrawn:
            warnings.warn(self.withdrawn, stacklevel=2)
            void = True
        if type(answer) is not float:
            answer = plain_numbers(answer)
        if self._is_one_case(answer):
            return "review" if void else self._decide(answer, confidence)
        answers = list(answer)
        stated = [None] * len(answers) if confidence is None else plain_numbers(confidence)
        stated = list(stated) if isinstance(stated, Iterable) else []
        require(len(stated) == len(answers), "confidence needs one value for each answer.")
        pairs = zip(answers, stated, strict=True)
        return ["review" if void else self._decide(*pair) for pair in pairs]

    def recalibrated(self, value: float) -> float:
        """The probability (or signal) through the policy's recalibration map, if it has one."""
        if not (curve := self.content["recalibration"]):
            return value
        x, y = curve["x"], curve["y"]
        if not 0 < (i := bisect_right(x, value)) < len(x):
            return float(y[-1 if i else 0])
        return float(y[i - 1] + (y[i] - y[i - 1]) * (value - x[i - 1]) / (x[i] - x[i - 1]))

    def sql(
        self, column: str | None = None, *, answer: str | None = None, dialect: str | None = None
    ) -> str:
        """A SQL CASE that decides a row as `decide` does, from the columns that were measured.

        For another table, `column` names the probability, or a column for each option as in
        "p_{option}". One column of a question with options holds the signal itself, and then
        `answer` names the likeliest option's. Without a `dialect`, such as "mysql", the SQL is for
        DuckDB, PostgreSQL and SQLite. For a judge, `column` names its verdict, or its votes as in
        "verdict_{vote}". Of the gates, it applies those that send a slice to a person.
        """
        from nullband.policy.sql import decision_sql

        self.require_standing()
        require(not self.then, NO_SQL_FOR_A_CASCADE)
        return decision_sql(self, column, answer, dialect)

    def prepare(self, document: Any) -> dict[str, Any] | bool | int | str:
        """The redacted payload as a dict, or the answer of the gate that decides the document.

        `document` is a text, a row as a mapping, a Path, or anything with `.text` and `.meta`.
        A NullbandError means that the case goes to a person, as when its gate has no certificate.
        """
        self.require_standing()
        return self.preparer.prepare(document)

    def answer(self, payload: Mapping[str, Any]) -> Answer:
        """The certified local model's answer to a prepared payload."""
        return self.preparer.answer(payload)

    @cached_property
    def _decider(self) -> "Decider":
        from nullband.policy.decider import Decider

        return Decider(self)

    def _is_one_case(self, answer: object) -> bool:
        if isinstance(answer, float | Mapping | str | bytes) or not isinstance(answer, Iterable):
            return True
        if not (self.certified_judge and self.certified_judge.width > 1):
            return False
        if not isinstance(answer, list | tuple) or not answer:
            return False
        return not any(isinstance(plain_numbers(own), list | tuple) for own in answer)

    def _decide(self, answer: object, confidence: object) -> Decision:
        try:
            if self.certified_judge:
                p = self.certified_judge.scores(answer, confidence)
            else:
                p = self.question.probabilities(answer) if self.question else probability(answer)
            if self.is_tie(p):
                return "review"
            if not (self.question and isinstance(p, list)):
                return self.decide_at(cast(float, p))
            value = self.signal_of(p, confidence)
        except InvalidAnswer:
            if isinstance(answer, Mapping) and answer.keys() & _REPLY_KEYS:
                warnings.warn(_WHOLE_REPLY, stacklevel=3)
            return "review"
        return self.decide_at(value, self.question.top(p)[0])
