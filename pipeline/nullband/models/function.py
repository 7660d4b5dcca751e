"""The user's own function as a model: a payload in, and probabilities or a verdict out."""

import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from nullband.core import interrupts
from nullband.core.errors import UNANSWERED, NullbandError, require
from nullband.core.question import InvalidAnswer, Question
from nullband.core.returned import read_returned
from nullband.ledger import Answer, Failure
from nullband.models.model import Keep, Request, Result
from nullband.study import usercode
from nullband.study.models import PythonModel

_KEEP_EVERY_SECONDS = 0.05
_GIVE_UP_AFTER = 50


class Function:
    """The served version holds a hash of the code, so an edit starts a measurement of its own."""

    def __init__(self, entry: PythonModel, question: Question, root: Path, name: str = "") -> None:
        """A function that serves several questions returns a mapping with each one's `name`."""
        self._name = name
        self._reference, self._question, self._scale = entry.function, question, entry.scale
        self._function = usercode.load(root, entry.function)
        require(callable(self._function), f"{entry.function} is not a function.")
        name = entry.model or entry.function.rpartition(":")[2]
        self._served = f"{name}@{usercode.code_hash(root, entry.function)[:8]}"

    def answer(self, requests: Iterator[Request], keep: Keep) -> None:
        results: list[Result] = []
        kept_at, raised = time.monotonic(), 0
        try:
            for request in requests:
                outcome = self._ask(request)
                interrupts.check()  # The function may have caught the signal's exception.
                results.append((request, outcome))
                raised = raised + 1 if isinstance(outcome, Failure) and outcome.retry else 0
                if isinstance(outcome, Failure) and raised == _GIVE_UP_AFTER:
                    raise NullbandError(f"{outcome.error}, {raised} times in a row.", UNANSWERED)
                if time.monotonic() - kept_at > _KEEP_EVERY_SECONDS:
                    keep(results)
                    results, kept_at = [], time.monotonic()
        finally:
            keep(results)

    def _ask(self, request: Request) -> Answer | Failure:
        started = time.perf_counter()
        try:
            stated = self._function(request.payload.data)
        except usercode.FAULTS as error:
            return Failure(usercode.failure(self._reference, error), retry=True)
        latency = round(1000 * (time.perf_counter() - started), 2)
        try:
            if isinstance(stated, Mapping) and not self._question.label(self._name):
                stated = stated.get(self._name, stated)
            read = read_returned(self._question, self._scale, stated)
        except InvalidAnswer as error:
            return Failure(str(error), retry=False, latency_ms=latency)
        except usercode.FAULTS as error:  # A returned object can run the user's code as it is read.
            return Failure(usercode.failure(self._reference, error), retry=True)
        return Answer(
            self._served,
            read.p,
            request.payload.hash,
            latency_ms=latency,
            ranked=read.votes is not None,
            reasoning=read.reasoning,
            votes=read.votes,
            sure_in=read.sure_in,
        )
