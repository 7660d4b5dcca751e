"""Sealed audits against the policy's promise, and the halt that an alarm brings."""

import os
from collections import Counter

from nullband.core.errors import NullbandError, count, require
from nullband.core.summary import Summary
from nullband.deployment.deployment import Deployment
from nullband.deployment.log import Log
from nullband.deployment.periods import watched_periods
from nullband.deployment.renewal import queued
from nullband.deployment.webhook import call_webhook
from nullband.production.monitor import Labelled, Watch, watch_labelled
from nullband.report.deployment import alarm_sentence


def reading(deployment: Deployment, log: Log) -> Watch:
    per_option, logged = bool(deployment.policy.content["options"]), Counter[str]()
    labelled, skipped = [], 0
    for period in (watched := watched_periods(deployment, log)):
        cases = queued(log, period)
        skipped += sum(c.handled and c.outcome is None and c.decision != "review" for c in cases)
        labelled += [
            Labelled(case.row, case.decision, case.answer if per_option else None, case.outcome)
            for case in cases
            if case.outcome is not None
        ]
        counts = "SELECT decision, count(*) FROM decisions WHERE period = ? AND signal IS NOT NULL"
        logged.update(dict(log.rows(f"{counts} GROUP BY 1", period.number).fetchall()))
    void = bool(log.halt and log.halt.detail["cause"] == "version")
    note = f"These figures leave out {count(skipped, 'skipped audit')}, which may hide errors."
    notes = [note] if skipped else []
    if len(watched) < len(log.events("period")):
        notes.append(
            "The monitor leaves out other policies' cases, and those before a cleared halt."
        )
    return watch_labelled(deployment.policy, labelled, logged, void=void, notes=notes)


def seal_and_watch(deployment: Deployment, log: Log) -> None:
    """The monitor reads only sealed labels, so nobody can change one after seeing its effect."""
    log.seal()
    if not log.halt and (found := reading(deployment, log)).status == "alarm":
        log.record("halt", cause="alarm", why=alarm_sentence(found))


def watch(deployment: Deployment) -> Summary:
    """Also calls the webhook, at every run until a call about this halt has got through."""
    summary, variable = Summary(), deployment.settings.webhook_env
    with deployment.alone(), deployment.log() as log:
        deployment.require_same_question(log)
        seal_and_watch(deployment, log)
        if variable and (halt := log.halt) and log.last("halt", "webhook") == halt:
            try:
                call_webhook(variable, deployment.name, halt)
                log.record("webhook", halt=halt.number)
            except NullbandError as error:
                summary.add_problem(error)
        elif variable and not os.environ.get(variable):
            summary.notes.append(f"{variable} is not set, so a halt could not call the webhook.")
    return summary


def clear(deployment: Deployment, reason: str) -> None:
    """Let the policy decide again. The monitor starts anew, on the cases from here on."""
    require(reason.strip(), "Say with --reason what was found or mended. It is kept in the log.")
    with deployment.alone(), deployment.log(create=False) as log:
        require(log.halt, f"{deployment.name} is not halted, so there is nothing to clear.")
        log.record("clear", reason=reason.strip())
