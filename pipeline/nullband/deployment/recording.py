"""How a decision enters a deployment's log: with its period, its place in the queue, or a halt.

The queue gives the newest run first. A server has no runs, so its cases join the day's newest one,
each at a random place behind the furthest that people have come in it. People thus still go through
a run in its order, which the monitor and the renewal rest on, and a place tells nothing of a case.
"""

import secrets
from datetime import date

from nullband.core.hashing import digest
from nullband.core.rows import Row
from nullband.deployment.batch import columns_of
from nullband.deployment.deployment import Logs
from nullband.deployment.inbox import Arrival
from nullband.deployment.intake import Intake
from nullband.deployment.periods import period_for
from nullband.policy.decision import Decided
from nullband.policy.policy import Policy
from nullband.policy.rules import stages
from nullband.store.decision_log import Key, Log

_HALTED: Row = {"decision": "review", "audit": False, "signal": None, "reason": "halted"}
_PLACE_DIGITS = 11
_LAST_PLACE = 2**61
_NEWEST = """SELECT run, day, period FROM decisions WHERE row IN (
    (SELECT max(row) FROM decisions),
    (SELECT row FROM decisions WHERE place NOT NULL ORDER BY run DESC LIMIT 1)
) ORDER BY run DESC, row DESC LIMIT 1"""
_SPENT = "SELECT total(cost_usd), max(rowid) FROM {} WHERE rowid > ? AND {}day = ?"
_REACHED = """SELECT max(place) FROM labels CROSS JOIN decisions USING (row)
WHERE number > ? AND run = ?"""


class Recorder:
    """For one day. Its cases are a run of their own, or with `joins` a part of the day's newest."""

    def __init__(self, logs: Logs, day: date, *, joins: bool = False) -> None:
        self.day, self._joins = day, joins
        self._logs = {own.policy: log for own, log in logs.items()}
        self._deployed = {own.policy: own for own in logs}
        self.rows: dict[Policy, list[int | None]] = {policy: [] for policy in self._logs}
        """Those of a run's own decisions, which a server's may lie between."""
        self._halted: set[Policy] = set()
        self._periods: dict[Policy, int] = {}
        self._events: dict[Policy, int | None] = {}
        self._labels: dict[Policy, int] = {}
        self._salt = secrets.token_hex()
        self._run = self._reached = 0
        self._counted: dict[tuple[Policy, str], int] = {}
        self._spent = self._own_cost = 0.0
        self.follow()

    def follow(self) -> None:
        """Take note of a halt, a clear or a period that was recorded elsewhere."""
        for policy, log in self._logs.items():
            newest = log.value("SELECT max(number) FROM events")
            if self._events.get(policy, 0) == newest:
                continue
            self._events[policy] = newest
            if log.halt:
                self._halted.add(policy)
            else:
                self._halted.discard(policy)
            # A run that a new policy overtakes keeps its period, or the two would begin many.
            period = log.last("period")
            if period and period.detail["policy"] == self._deployed[policy].fingerprint:
                self._periods.pop(policy, None)

    def begin(self) -> None:
        """Call it first in each write that adds cases."""
        self.follow()
        if self._joins or not self._run:
            self._find_run()

    def is_running(self, policy: Policy) -> bool:
        return policy not in self._halted

    def spent(self) -> float:
        """On this day, by anyone. Only the first call reads all its rows."""
        for policy, log in self._logs.items():
            for table in ("decisions", "waits"):
                after = self._counted.get((policy, table), 0)
                sql = _SPENT.format(table, "+" if after else "")  # A plus sets its index aside.
                cost, last = log.rows(sql, after, self.day.isoformat()).fetchone()
                self._spent += cost
                self._counted[policy, table] = last or after
        return self._spent

    def spent_by_others(self) -> float:
        return self.spent() - self._own_cost

    def add(
        self, policy: Policy, case: Arrival, found: Decided | None, *, is_new: bool = False
    ) -> Row | None:
        """The first decision stands. If another process has made it, only the cost is noted.

        `is_new` says that the log had never seen the id before this write.
        """
        self._period(policy)  # It must have begun before this answer can halt it.
        if is_new:
            return self._add(policy, case, self._columns(policy, found), [])
        intake = Intake(self._logs[policy])
        decided = intake.decided(case.case_id)
        if not (any(decided) or case.content in decided):
            intake.release(case)
            return self._add(policy, case, self._columns(policy, found), decided)
        if found and found.cost_usd:
            self._add_wait(policy, case, found)
        return None

    def hand_over(self, policy: Policy, case: Arrival, reason: str) -> None:
        """To a person, whatever was decided about the id's other texts."""
        intake = Intake(self._logs[policy])
        if intake.lacks(case):
            row = columns_of(Decided("review", reason=reason))
            self._add(policy, case, row, intake.decided(case.case_id))
        intake.release(case)

    def put_off(self, policy: Policy, case: Arrival, found: Decided) -> None:
        """It waits for the next run."""
        self._add_wait(policy, case, found)
        Intake(self._logs[policy]).failed(case, found.reason)

    def _add_wait(self, policy: Policy, case: Arrival, found: Decided) -> None:
        log, tried = self._logs[policy], columns_of(found) | {"day": self.day.isoformat()}
        key = _key(case, Intake(log).decided(case.case_id))
        self._own_cost += found.cost_usd or 0
        log.add_wait(key, policy.question_name, tried, found.paid)

    def _add(self, policy: Policy, case: Arrival, row: Row, decided: list[str | None]) -> Row:
        log = self._logs[policy]
        row |= {"day": self.day.isoformat(), "period": self._period(policy), "run": self._run}
        row["audit_share"], text, whole = policy.content["audit_share"], None, None
        if row["audit"] or row["decision"] == "review":
            row["place"], text = self._place(case.case_id), case.shown(policy)
            whole = case.whole
        number = log.decide(_key(case, decided), policy.question_name, row, text, whole)
        if not self._joins:
            self.rows[policy].append(number)
        self._own_cost += row["cost_usd"] or 0
        return row

    def _find_run(self) -> None:
        """A new period gets a new run, so that its audits are not lost among a halt's cases."""
        newest = {policy: log.rows(_NEWEST).fetchone() for policy, log in self._logs.items()}
        run = max((row["run"] for row in newest.values() if row), default=0)
        goes_on = self._joins and run and self._reached < _LAST_PLACE
        for policy, row in newest.items():
            if goes_on and row and row["run"] == run:
                goes_on = (row["day"], row["period"]) == (str(self.day), self._period(policy))
        if not goes_on:
            self._run, self._reached = run + 1, 0
            self._labels = {policy: _last_label(log) for policy, log in self._logs.items()}
            return
        if run != self._run:
            self._run, self._reached, self._labels = run, 0, {}
        for policy, log in self._logs.items():
            if (last := _last_label(log)) > (seen := self._labels.get(policy, 0)):
                self._reached = max(self._reached, log.value(_REACHED, seen, run) or 0)
                self._labels[policy] = last

    def _period(self, policy: Policy) -> int:
        if policy not in self._periods:
            own, log = self._deployed[policy], self._logs[policy]
            self._periods[policy] = period_for(own, log, self.day)
        return self._periods[policy]

    def _place(self, case_id: str) -> int:
        """A case has one random place in every question's queue, so that it is read once."""
        return self._reached + 1 + int(digest(self._salt, case_id)[:_PLACE_DIGITS], 16)

    def _columns(self, policy: Policy, found: Decided | None) -> Row:
        """An answer from another version than the certified one halts its question."""
        row = columns_of(found or Decided("review"))
        if not found or policy in self._halted:
            return row | _HALTED
        for stage in stages([policy]):
            certified, asked = stage.served_model, stage.content["model"] == found.model
            if asked and certified and found.served_model not in (None, certified):
                why = f"Another version than {certified} has answered."
                self._logs[policy].record("halt", cause="version", why=why)
                self._halted.add(policy)
        return row


def _key(case: Arrival, decided: list[str | None]) -> Key:
    content = case.content
    return Key(case.case_id, (content or "") if decided else "", content)


def _last_label(log: Log) -> int:
    return int(log.value("SELECT max(number) FROM labels") or 0)
