"""One day of a deployment: the inbox's new documents, decided once the user has approved."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import date
from itertools import chain, compress

from nullband.core.errors import UNANSWERED, NullbandError, count, require, some
from nullband.core.hashing import digest
from nullband.core.question import round_key
from nullband.core.rows import Row
from nullband.core.summary import Summary
from nullband.deployment.batch import Batch, Outgoing, Pattern, Settled, columns_of
from nullband.deployment.deployment import Deployed, Deployment, Logs, today
from nullband.deployment.inbox import CHANGING, Arrival
from nullband.deployment.intake import Intake, Kept, take_in
from nullband.deployment.periods import period_for
from nullband.deployment.watching import seal_and_watch
from nullband.ledger.records import Answer, Failure
from nullband.models.sending import receiver
from nullband.policy.answering import entry_of
from nullband.policy.decision import Decided
from nullband.policy.policy import Policy
from nullband.policy.rules import Rules, stages
from nullband.stats.calibration.verdict import too_many_lost
from nullband.store.decision_log import Key, Log
from nullband.study.models import identity, needs_approval

_SENT = ("gates", "projection", "code", "sources", "text_columns", "hidden_columns")
_NEW_TEXT = "its id was decided before with another text"
_HALTED: Row = {"decision": "review", "audit": False, "signal": None, "reason": "halted"}


def decide_day(deployment: Deployment, day: date) -> Summary:
    """The newest labels are read first, so that an alarm which they raise already covers today.

    A fault of the inbox or the model is a problem in the summary, so that the monitor still runs.
    """
    require(day <= today(), f"{day} has not begun yet, in UTC.")
    summary, size = Summary(), "SELECT coalesce(max(row), 0) FROM decisions"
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
        before = {own: log.value(size) for own, log in logs.items()}
        _decide_kept(deployment, logs, day, summary)
        for own, log in logs.items():
            summary.counts[count_name(own)] = log.value(size) - before[own]
            _tell_failures(own, log, before[own], summary)
            _tell_unasked(own, log, before[own], summary)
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


def _tell_failures(own: Deployed, log: Log, after_row: int, summary: Summary) -> None:
    """A few are a note. More than a round may lose are a problem."""
    asked = "FROM decisions WHERE row > ? AND model NOT NULL AND reason IS NOT 'halted'"
    failed = f"SELECT reason, count(*) {asked} AND signal IS NULL GROUP BY 1 ORDER BY 2 DESC"
    if reasons := dict(log.rows(failed, after_row).fetchall()):
        total = sum(reasons.values())
        told = f"{own.key}: {count(total, 'case')} went to review without a usable answer "
        told += f"({some(list(reasons), 3)})."
        if too_many_lost(total / log.value(f"SELECT count(*) {asked}", after_row)):
            summary.add_problem(NullbandError(told, UNANSWERED))
        else:
            summary.notes.append(told)


def _tell_unasked(own: Deployed, log: Log, after_row: int, summary: Summary) -> None:
    new = "SELECT case_id, reason FROM decisions WHERE row > ? AND"
    unread = log.rows(f"{new} content IS NULL", after_row)
    if cases := [f"{case}: {reason}" for case, reason in unread]:
        summary.notes.append(
            f"{own.key}: {count(len(cases), 'document')} with no text to read went to review "
            f"({some(cases, 3)})."
        )
    if cases := [case for case, _ in log.rows(f"{new} reason = ?", after_row, _NEW_TEXT)]:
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


def _decide_kept(deployment: Deployment, logs: Logs, day: date, summary: Summary) -> None:
    batch = _Day(logs, day)
    try:
        if batch.due:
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


class _Day(Batch):
    """A batch whose audits and review cases join a queue, and whose questions can be halted."""

    def __init__(self, logs: Logs, day: date) -> None:
        self._day, self._deployed = day, {own.policy: own for own in logs}
        self._halted = {own.policy for own, log in logs.items() if log.halt}
        self._intakes = {own.name: Intake(log) for own, log in logs.items()}
        self._periods: dict[Policy, int] = {}
        self._salt = secrets.token_hex()
        latest = "SELECT run FROM decisions ORDER BY row DESC LIMIT 1"
        self._run = 1 + max(log.value(latest) or 0 for log in logs.values())
        due = [{(c.case_id, c.content): c for c in own.due()} for own in self._intakes.values()]
        self._cases: dict[Pattern, list[Kept]] = defaultdict(list)
        for key, case in dict(chain.from_iterable(own.items() for own in due)).items():
            self._cases[tuple(1 + own[key].tries if key in own else 0 for own in due)].append(case)
        groups = {pattern: len(cases) for pattern, cases in self._cases.items()}
        super().__init__({own.policy: log for own, log in logs.items()}, groups, self._answer)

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
        arrivals = self._intakes[policy.question_name].arrivals(cases)
        with self._logs[policy].writing():
            for case, reason in zip(arrivals, reasons, strict=True):
                self._add(policy, case, columns_of(Decided("review", reason=reason)))

    def _arrivals(self, pattern: Pattern) -> Iterator[Arrival]:
        intake = next(compress(self._intakes.values(), pattern))
        return intake.arrivals(self._cases[pattern])

    def _answer(self, stage: Rules, case_id: str) -> Answer | Failure:
        return self._intakes[stage.question_name].answer(case_id, stage.content["model"] or "")

    def _is_running(self, policy: Policy) -> bool:
        return policy not in self._halted

    def _spent(self) -> float:
        """A deployment's cap is for each day."""
        return sum(log.spent(self._day.isoformat()) for log in self._logs.values())

    def _log(self, policy: Policy, settled: Settled) -> None:
        for case, decisions in settled:
            found = decisions.get(policy)
            if found and found.retry and self._is_running(policy):
                tried = columns_of(found) | {"day": self._day.isoformat()}
                self._logs[policy].add_wait(
                    self._key(policy, case), policy.question_name, tried, found.paid
                )
                self._intakes[policy.question_name].failed(case, found.reason)
            else:
                self._period(policy)  # It must have begun before this answer can halt it.
                self._add(policy, case, self._columns(policy, found))

    def _add(self, policy: Policy, case: Arrival, row: Row) -> None:
        row |= {"day": self._day.isoformat(), "period": self._period(policy), "run": self._run}
        row["audit_share"], text = policy.content["audit_share"], None
        whole = None
        if row["audit"] or row["decision"] == "review":
            row["place"], text = self._place(case.case_id), case.shown(policy)
            whole = case.whole
        self._logs[policy].decide(self._key(policy, case), policy.question_name, row, text, whole)
        self._intakes[policy.question_name].release(case)

    def _key(self, policy: Policy, case: Arrival) -> Key:
        known = self._logs[policy].value("SELECT 1 FROM decisions WHERE case_id = ?", case.case_id)
        return Key(case.case_id, (known and case.content) or "", case.content)

    def _period(self, policy: Policy) -> int:
        if policy not in self._periods:
            own, log = self._deployed[policy], self._logs[policy]
            self._periods[policy] = period_for(own, log, self._day)
        return self._periods[policy]

    def _place(self, case_id: str) -> int:
        """A case has one random place in every question's queue, so that it is read once."""
        return int(digest(self._salt, case_id)[:15], 16)

    def _columns(self, policy: Policy, found: Decided | None) -> Row:
        """An answer from another version than the certified one halts its question."""
        row = columns_of(found) if found else {}
        if not found or policy in self._halted:
            return row | _HALTED
        for stage in stages([policy]):
            certified, asked = stage.served_model, stage.content["model"] == found.model
            if asked and certified and found.served_model not in (None, certified):
                why = f"Another version than {certified} has answered."
                self._logs[policy].record("halt", cause="version", why=why)
                self._halted.add(policy)
        return row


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
            batch = _Day(logs, today())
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
