"""One day of a deployment: the inbox's new documents, decided once the user has approved."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from datetime import date
from itertools import chain, compress

import orjson

from nullband.core.errors import UNANSWERED, NullbandError, count, require, some
from nullband.core.hashing import digest
from nullband.core.question import round_key
from nullband.core.summary import Summary
from nullband.deployment.batch import Batch, Outgoing, Pattern, Settled
from nullband.deployment.deployment import Deployed, Deployment, Logs, today
from nullband.deployment.inbox import CHANGING, Arrival
from nullband.deployment.intake import Intake, Kept, take_in
from nullband.deployment.recording import Recorder
from nullband.deployment.watching import seal_and_watch
from nullband.ledger.records import Answer, Failure
from nullband.models.sending import receiver
from nullband.policy.answering import entry_of
from nullband.policy.policy import Policy
from nullband.policy.rules import Rules, stages
from nullband.stats.calibration.verdict import too_many_lost
from nullband.store.decision_log import Log
from nullband.study.models import identity, needs_approval

_SENT = ("gates", "projection", "code", "sources", "text_columns", "hidden_columns")
_NEW_TEXT = "its id was decided before with another text"
_AMONG = "row IN (SELECT value FROM json_each(?))"
_PAUSE_SECONDS = 0.1


def decide_day(deployment: Deployment, day: date) -> Summary:
    """The newest labels are read first, so that an alarm which they raise already covers today.

    A fault of the inbox or the model is a problem in the summary, so that the monitor still runs.
    """
    require(day <= today(), f"{day} has not begun yet, in UTC.")
    summary = Summary()
    with deployment.alone(), deployment.logs() as logs:
        day = _day_to_log(logs, day, summary)
        for log in logs.values():
            log.record("run", day=day.isoformat())
        try:
            take_in(deployment, logs, day, summary)
            seal_and_watch(logs)
        except NullbandError as error:
            summary.add_problem(error)
            _end(logs, day, summary)
            raise
        added = _decide_kept(deployment, logs, day, summary)
        for own, log in logs.items():
            summary.counts[count_name(own)] = len(added[own.policy])
            rows = orjson.dumps(added[own.policy]).decode()
            _tell_failures(own, log, rows, summary)
            _tell_unasked(own, log, rows, summary)
            _tell_waiting(own, Intake(log), summary)
        _end(logs, day, summary)
    return summary


def _end(logs: Logs, day: date, summary: Summary) -> None:
    ok = not summary.problems
    for log in logs.values():
        log.record("run_end", day=day.isoformat(), ok=ok, problems=summary.messages)


def _day_to_log(logs: Logs, day: date, summary: Summary) -> date:
    """Cases are never dated back. A day that a wrong clock once gave does not count."""
    sql = "SELECT max(day) FROM decisions WHERE day <= ?"
    latest = max(log.value(sql, today().isoformat()) or "" for log in logs.values())
    if latest <= day.isoformat():
        return day
    summary.notes.append(f"The log has reached {latest}, so new cases count for that day.")
    return date.fromisoformat(latest)


def _tell_failures(own: Deployed, log: Log, rows: str, summary: Summary) -> None:
    """A few are a note. More than a round may lose are a problem."""
    asked = f"FROM decisions WHERE {_AMONG} AND model NOT NULL AND reason IS NOT 'halted'"
    failed = f"SELECT reason, count(*) {asked} AND signal IS NULL GROUP BY 1 ORDER BY 2 DESC"
    if reasons := dict(log.rows(failed, rows).fetchall()):
        total = sum(reasons.values())
        told = f"{own.key}: {count(total, 'case')} went to review without a usable answer "
        told += f"({some(list(reasons), 3)})."
        if too_many_lost(total / log.value(f"SELECT count(*) {asked}", rows)):
            summary.add_problem(NullbandError(told, UNANSWERED))
        else:
            summary.notes.append(told)


def _tell_unasked(own: Deployed, log: Log, rows: str, summary: Summary) -> None:
    new = f"SELECT case_id, reason FROM decisions WHERE {_AMONG} AND"
    unread = log.rows(f"{new} content IS NULL", rows)
    if cases := [f"{case}: {reason}" for case, reason in unread]:
        summary.notes.append(
            f"{own.key}: {count(len(cases), 'document')} with no text to read went to review "
            f"({some(cases, 3)})."
        )
    if cases := [case for case, _ in log.rows(f"{new} reason = ?", rows, _NEW_TEXT)]:
        summary.notes.append(
            f"{own.key}: {count(len(cases), 'document')} whose id was decided before with another "
            f"text went to review ({some(cases)})."
        )


def _tell_waiting(own: Deployed, intake: Intake, summary: Summary) -> None:
    """A run fails if it leaves a case waiting, unless only because it is still being written."""
    if reasons := Counter((case.reason or "").rstrip(".") for case in intake.waiting()):
        why = some([reason for reason, _ in reasons.most_common()], 3)
        told = f"{own.key}: {count(reasons.total(), 'case')} waiting for the next run ({why})."
        if summary.problems or set(reasons) == {CHANGING}:
            summary.notes.append(told)
        else:
            summary.add_problem(NullbandError(told, UNANSWERED))
    if cases := [case.case_id for case in intake.new_texts(behind=True)]:
        summary.notes.append(
            f"{own.key}: {count(len(cases), 'document')} whose id was decided before with another "
            f"text will go to review once that text has its label ({some(cases)})."
        )


def count_name(deployed: Deployed) -> str:
    """The name under which a day's summary counts this question's new cases."""
    return round_key("decided", deployed.name)


def _decide_kept(
    deployment: Deployment, logs: Logs, day: date, summary: Summary
) -> dict[Policy, list[int | None]]:
    """Gives the rows that it has added. Without an inbox, it tells what would stop a server."""
    batch = _Day(deployment, logs, day)
    try:
        if batch.due or deployment.settings.inbox is None:
            for own, log in logs.items():
                if not log.halt:
                    own.require_same_address()
            require(
                all(log.halt or is_approved(own, log) for own, log in logs.items()),
                "Nothing was sent, because that needs your approval. See what would leave, and "
                f"agree: nullband run {deployment.name}",
            )
            batch.decide()
    except NullbandError as error:
        summary.add_problem(error)
        for log in logs.values():
            Intake(log).stopped(summary.problems[-1][1])
    for own in logs:
        if late := batch.give_up(own.policy, deployment.settings.wait_days):
            told = f"{own.key}: {count(late, 'case')} waited too long, and went to review."
            summary.add_problem(NullbandError(told, UNANSWERED))
        batch.hand_over_new_texts(own.policy)
    return batch.recorder.rows


class _Day(Batch):
    """A batch whose audits and review cases join a queue, and whose questions can be halted.

    A server may be deciding the same ids, so each is claimed before its model is asked.
    """

    def __init__(self, deployment: Deployment, logs: Logs, day: date) -> None:
        self._day, self.recorder = day, Recorder(logs, day)
        self._claims, self._patience = deployment.claims(), 2 * deployment.settings.answer_seconds
        self._intakes = {own.name: Intake(log) for own, log in logs.items()}
        due = [{(c.case_id, c.content): c for c in own.due()} for own in self._intakes.values()]
        self._cases: dict[Pattern, list[Kept]] = defaultdict(list)
        for key, case in dict(chain.from_iterable(own.items() for own in due)).items():
            self._cases[tuple(1 + own[key].tries if key in own else 0 for own in due)].append(case)
        groups = {pattern: len(cases) for pattern, cases in self._cases.items()}
        super().__init__({own.policy: log for own, log in logs.items()}, groups, self._answer)

    def decide(self) -> None:
        """Cases that a server had in hand get another turn, in case it has died meanwhile."""
        with closing(self._claims):
            super().decide()
            until = time.monotonic() + self._patience
            while any(self._cases.values()) and time.monotonic() < until:
                time.sleep(_PAUSE_SECONDS)
                super().decide()

    def outgoing(self) -> Outgoing:
        with closing(self._claims):
            return super().outgoing()

    def give_up(self, policy: Policy, days: int) -> int:
        """Cases that have waited so many days go to a person. Gives their number."""
        due = self._intakes[policy.question_name].due()
        late = [case for case in due if abs(self._day - date.fromisoformat(case.day)).days >= days]
        told = f"no answer came in {count(days, 'day')}"
        self._hand_over(policy, late, [f"{told}: {case.reason}" for case in late])
        return len(late)

    def hand_over_new_texts(self, policy: Policy) -> None:
        """Only a person can tell whether such a text mends the first, or is another case."""
        cases = self._intakes[policy.question_name].new_texts()
        self._hand_over(policy, cases, [_NEW_TEXT] * len(cases))

    def _hand_over(self, policy: Policy, cases: list[Kept], reasons: list[str]) -> None:
        with self._logs[policy].writing():
            self.recorder.begin()
            for kept, reason in zip(cases, reasons, strict=True):
                if case := self._intakes[policy.question_name].arrival(kept.case_id):
                    self.recorder.hand_over(policy, case, reason)

    def _arrivals(self, pattern: Pattern) -> Iterator[Arrival]:
        """Those that cannot be claimed stay in their group."""
        intake = next(compress(self._intakes.values(), pattern))
        cases, self._cases[pattern] = self._cases[pattern], []
        for kept in cases:
            if not self._claims.take(kept.case_id):
                self._cases[pattern].append(kept)
            elif not any(intake.decided(kept.case_id)) and (case := intake.arrival(kept.case_id)):
                yield case
            else:
                self._claims.release(kept.case_id)

    def _answer(self, stage: Rules, case_id: str) -> Answer | Failure:
        return self._intakes[stage.question_name].answer(case_id, stage.content["model"] or "")

    def _is_running(self, policy: Policy) -> bool:
        return self.recorder.is_running(policy)

    def _spent(self) -> float:
        """A deployment's cap is for each day."""
        return self.recorder.spent()

    def _spent_by_others(self) -> float:
        return self.recorder.spent_by_others()

    def _log(self, policy: Policy, settled: Settled) -> None:
        self.recorder.begin()
        for case, decisions in settled:
            found = decisions.get(policy)
            if found and found.retry and self._is_running(policy):
                self.recorder.put_off(policy, case, found)
            else:
                self.recorder.add(policy, case, found)

    def _logged(self, settled: Settled) -> None:
        for case, _ in settled:
            self._claims.release(case.case_id)


def is_approved(deployed: Deployed, log: Log) -> bool:
    approved = (event.detail["of"] for event in log.events("approval"))
    return not _guarded(deployed) or _approval_hash(deployed) in approved


def unapproved(deployment: Deployment) -> Outgoing | None:
    """What would leave, or None if nothing needs approval."""
    with deployment.alone(), deployment.logs(create=False) as logs:
        if all(is_approved(own, log) for own, log in logs.items()):
            return None
        with ExitStack() as undone:
            for log in logs.values():
                undone.enter_context(log.trying())
            read = Summary()
            take_in(deployment, logs, today(), read)
            batch = _Day(deployment, logs, today())
            require(batch.due or not read.problems, " ".join(read.messages))
            return batch.outgoing()


def approve(deployment: Deployment) -> None:
    with deployment.logs() as logs:
        for own, log in logs.items():
            if not is_approved(own, log):
                log.record("approval", of=_approval_hash(own))


def _guarded(deployed: Deployed) -> list[Policy]:
    """The policy, and the second of a cascade, as far as their models need approval."""
    return [stage for stage in stages([deployed.policy]) if needs_approval(entry_of(stage))]


def _approval_hash(deployed: Deployed) -> str:
    """An approval lapses when the inbox, a model, its address or what is sent changes."""
    settings = deployed.deployment.settings
    sendings = [
        [identity(entry_of(stage)), receiver(entry_of(stage)), *map(stage.content.get, _SENT)]
        for stage in _guarded(deployed)
    ]
    return digest(settings.inbox, settings.text, sendings)[:32]
