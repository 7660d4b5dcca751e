"""Sealed audits against the policy's promise, and the halt that an alarm brings."""

import os
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from nullband.core.errors import count, require
from nullband.core.rows import Row
from nullband.core.summary import Summary
from nullband.deployment.deployment import Deployed, Deployment, Logs, today
from nullband.deployment.evidence import Labelled, Supply, recent_draws, watch_labelled
from nullband.deployment.periods import Period, watched_periods
from nullband.deployment.remembering import remembered
from nullband.deployment.renewal import outcome_sql
from nullband.deployment.upkeep import drop_old_texts
from nullband.deployment.webhook import announce_halt
from nullband.policy.decision import gate_of
from nullband.report.deployment import alarm_sentence
from nullband.schemas.policy import PROTECTED, Promise, Watch
from nullband.store.decision_log import Log

RECENT_DAYS = 30
DUE_DAYS = 7
_KINDS = """SELECT decision, answer, model, reason, count(signal) AS answered
FROM decisions WHERE period = ? GROUP BY 1, 2, 3, 4"""
_OUTCOMES = {None: None, 0: False, 1: True}


class _Drawn(NamedTuple):
    """A case of the queue. It is `handled` if it has a label or a skip.

    It is `picked` if whoever labelled it could choose it from the others.
    """

    day: str
    run: int
    handled: bool
    picked: bool
    case: Labelled


def reading(deployed: Deployed, log: Log) -> Watch:
    watched = watched_periods(deployed, log)
    drawn = _presuming([own for period in watched for own in _sealed(deployed, log, period)])
    kinds = [kind for p in watched for kind in remembered(deployed, log, p, "kinds", _kinds)]
    answered = sum(kind["answered"] for kind in kinds)
    passed = sum(kind["answered"] for kind in kinds if kind["decision"] != "review")
    now, auditing = _log_day(log), deployed.policy.content["audit_share"] > 0
    due, since = ((now - timedelta(days)).isoformat() for days in (DUE_DAYS, RECENT_DAYS))

    def supply(promise: Promise) -> Supply:
        covered = [
            (day, c)
            for day, *_, c in drawn
            if promise.covers(c.decision, c.option, c.model, c.gate)
        ]
        own = [(day, c.outcome is not None) for day, c in covered]
        first = len(own) - recent_draws(promise) if auditing else len(own)
        recent = sum(known for i, (day, known) in enumerate(own) if i >= first or day >= since)
        late = [day for day, known in own if not known and day < due]
        newest = max((day for day, known in own if known), default="")
        used = any(
            promise.covers(kind["decision"], kind["answer"], kind["model"], gate_of(kind["reason"]))
            for kind in kinds
        )
        # An outside system may send only the audits that agree. What it keeps back must be few.
        withheld = sum(c.presumed and day < due for day, c in covered)
        allowed = (1 - promise.cut["target"]) * sum(day < due for day, _ in own)
        stalled = any(day > newest for day in late) or withheld > allowed
        return Supply(recent, bool(late), stalled, idle=not used)

    notes = []
    if len(watched) < len(log.events("period")):
        notes.append(
            "The monitor leaves out other policies' cases, and those before a cleared halt."
        )
    if presumed := sum(own.case.presumed and own.case.decision != "review" for own in drawn):
        notes.append(
            f"Labels came out of turn, so the monitor takes {count(presumed, 'unlabelled audit')} "
            "among them to be right. That delays an alarm: label every case of the queue."
        )
    return watch_labelled(
        deployed.policy,
        _counted(drawn),
        supply,
        (passed, answered) if answered else None,
        void=bool(log.halt and log.halt.detail["cause"] == "version"),
        notes=notes,
    )


def raises_alarm(deployed: Deployed, log: Log) -> bool:
    """Whether the labels would, if all were sealed now."""
    new = "SELECT DISTINCT period FROM labels CROSS JOIN decisions USING (row) WHERE number > ?"
    unsealed = {period for (period,) in log.rows(new, log.sealed_through)}
    drawn = []
    for period in watched_periods(deployed, log):
        if period.number in unsealed:
            drawn += _drawn(log, period, "latest")
        else:
            drawn += _sealed(deployed, log, period)
    cases = _counted(_presuming(drawn))
    found = watch_labelled(deployed.policy, cases, lambda _: Supply(), None, void=False)
    return found.status == "alarm"


def _sealed(deployed: Deployed, log: Log, period: Period) -> list[_Drawn]:
    stored = remembered(deployed, log, period, "audits", _drawn)
    return [_Drawn(day, run, seen, picked, Labelled(*c)) for day, run, seen, picked, c in stored]


def _presuming(drawn: list[_Drawn]) -> list[_Drawn]:
    """From the first run with a picked case to the last, unlabelled cases are presumed right.

    Errors may be picked first, and on their own they would raise an alarm. This way the score is
    never above what it will be once every label is in, in whatever order they come.
    """
    if not (runs := [own.run for own in drawn if own.picked]):
        return drawn
    first, last = min(runs), max(runs)
    return [
        own._replace(case=own.case._replace(presumed=True))
        if not own.handled and first <= own.run <= last
        else own
        for own in drawn
    ]


def _counted(drawn: Sequence[_Drawn]) -> list[Labelled]:
    return [own.case for own in drawn if own.handled or own.case.presumed]


def _kinds(log: Log, period: Period) -> list[Row]:
    return list(map(dict, log.rows(_KINDS, period.number)))


def _drawn(log: Log, period: Period, view: str = "sealed") -> list[_Drawn]:
    """The audits, run by run. For a recall, also the review cases that may have its answer.

    All review cases reach a person and only a share of the others do, so that is their weight.
    """
    wanted = ["audit"]
    if sides := {own.side for own in period.promises if own.cut["measure"] == "recall"}:
        protected = ", ".join(f"'{PROTECTED[side]}'" for side in sides)
        may_count = f"(number IS NULL OR label IN ({protected}))"
        wanted.append(f"decision = 'review' AND signal NOT NULL AND {may_count}")
    cases = (
        f"SELECT day, number NOT NULL, row, decision, answer, model, reason, {outcome_sql(period)}"
        ", CASE WHEN audit THEN 1 ELSE audit_share END, run, place, "
        "(SELECT NOT in_turn FROM labels l WHERE l.number = v.number) "
        f"FROM {view} v WHERE period = ?1 AND "
    )
    each = " UNION ALL ".join(cases + kind for kind in wanted)
    rows = log.rows(f"{each} ORDER BY run, place", period.number)
    return [
        _Drawn(
            day, run, seen, picked, Labelled(row, made, answer, by, gate_of(why), _OUTCOMES[y], w)
        )
        for day, seen, row, made, answer, by, why, y, w, run, _, picked in rows
    ]


def _log_day(log: Log) -> date:
    """The day of the last run, plus the days that have passed since it was made."""
    if not (run := log.last("run", "run_end")):
        return today()
    passed = today() - date.fromisoformat(run.time[:10])
    return min(today(), date.fromisoformat(run.detail["day"]) + max(passed, timedelta()))


def seal_and_watch(logs: Logs) -> None:
    """Only sealed labels halt it or are shown, so nobody can change one after seeing its effect."""
    for own, log in logs.items():
        own.require_same_question(log)
        log.seal()
        if not log.halt and own.policy.withdrawn:
            log.record("halt", cause="withdrawn", why=own.policy.withdrawn)
        if not log.halt:
            _halt_on_alarm(own, log)


def _halt_on_alarm(deployed: Deployed, log: Log) -> None:
    """Only a new label or another policy can raise one, so the same audits are not read twice."""
    read = {"through": log.sealed_through, "policy": deployed.fingerprint}
    if not read["through"] or ((last := log.last("watch")) and last.detail == read):
        return
    before, found = log.last("halt", "clear"), reading(deployed, log)
    with log.writing():  # A server's monitor may have halted it meanwhile.
        if found.status == "alarm" and not log.halt and log.last("halt", "clear") == before:
            log.record("halt", cause="alarm", why=alarm_sentence(found))
        log.record("watch", **read)


def watch(deployment: Deployment) -> Summary:
    """Also tells the webhook of a halt, and drops the texts that are no longer needed."""
    summary, variable = Summary(), deployment.settings.webhook_env
    with deployment.alone(), deployment.logs() as logs:
        seal_and_watch(logs)
        for own, log in logs.items():
            announce_halt(own, log, summary)
            drop_old_texts(log, deployment.settings.keep_text_days)
    if variable and not os.environ.get(variable) and not summary.problems:
        summary.notes.append(f"{variable} is not set, so a halt could not call the webhook.")
    return summary


def clear(deployment: Deployment, reason: str, question: str | None = None) -> list[str]:
    """Let the halted questions decide again, and name them. Their monitors start anew."""
    require(reason.strip(), "Say with --reason what was found or mended. It is kept in the log.")
    with deployment.alone(), deployment.logs(question, create=False) as logs:
        halted = [own for own, log in logs.items() if log.halt]
        asked = next(iter(logs)).key if question else deployment.name
        require(halted, f"{asked} is not halted, so there is nothing to clear.")
        for own in halted:
            own.policy.require_standing()
        for own in halted:
            logs[own].record("clear", reason=reason.strip())
    return [own.key for own in halted]
