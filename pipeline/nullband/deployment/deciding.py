"""One day of a deployment: each new document is decided once, and logged as it is."""

from collections.abc import Iterator
from datetime import date
from itertools import islice

from nullband.core import progress
from nullband.core.document import Document
from nullband.core.errors import NullbandError, require
from nullband.core.rows import Row
from nullband.core.summary import Summary
from nullband.deployment.approval import is_approved
from nullband.deployment.deployment import Deployment, today
from nullband.deployment.inbox import Inbox
from nullband.deployment.log import Log
from nullband.deployment.periods import period_for
from nullband.deployment.watching import seal_and_watch
from nullband.production.deciding import DecisionRow, decide_all
from nullband.production.reaching import entry_of
from nullband.study.models import RecordedModel

_BATCH = 1000
_HALTED: Row = {"decision": "review", "audit": False, "signal": None, "reason": "halted"}
_KEPT = ("case_id", "decision", "audit", "answer", "signal", "served_model", "reason", "cost_usd")


def decide_day(deployment: Deployment, day: date) -> Summary:
    """The newest labels are read first, so that an alarm which they raise already covers today.

    A fault of the inbox or the model is a problem in the summary, so that the monitor still runs.
    """
    require(day <= today(), f"{day} has not begun yet, in UTC.")
    summary, size = Summary(), "SELECT count(*) FROM decisions"
    with deployment.alone(), deployment.log() as log:
        deployment.require_same_question(log)
        seal_and_watch(deployment, log)
        before = log.value(size)
        try:
            _decide_new(deployment, log, day, summary)
        except NullbandError as error:
            summary.add_problem(error)
        summary.counts["decided"] = log.value(size) - before
    return summary


def _decide_new(deployment: Deployment, log: Log, day: date, summary: Summary) -> None:
    if (latest := log.value("SELECT max(day) FROM decisions") or "") > day.isoformat():
        summary.notes.append(f"The log has reached {latest}, so nothing is added to {day}.")
        return
    with progress.task("Reading the inbox"):
        inbox = Inbox(deployment, log)
    for fault in inbox.faults:
        summary.add_problem(NullbandError(fault))
    if len(inbox.new):
        require(
            log.halt or is_approved(deployment, log),
            "Nothing was sent, because that needs your approval. See what would leave, and "
            f"agree: nullband run {deployment.name}",
        )
        with progress.task("Deciding", len(inbox.new)) as advance:
            _Run(deployment, log, inbox, day, advance).decide()


class _Run:
    def __init__(
        self, deployment: Deployment, log: Log, inbox: Inbox, day: date, advance: progress.Advance
    ) -> None:
        self._policy, self._log, self._inbox, self._day = deployment.policy, log, inbox, day
        self._left, self._open = inbox.documents(), dict[str, Document]()
        self._halted, self._advance = bool(log.halt), advance
        self._shared = {
            "day": day.isoformat(),
            "period": period_for(deployment, log, day),
            "run": log.record("run", day=day.isoformat(), new=len(inbox.new)),
            "audit_share": self._policy.content["audit_share"],
        }

    def decide(self) -> None:
        """While halted, the model is not asked, so nothing is sent or paid for."""
        if not self._halted:
            recorded = isinstance(entry_of(self._policy), RecordedModel)
            require(
                not (recorded and self._inbox.path.is_dir()),
                "This policy is for recorded answers, so its inbox must be a table that has them.",
            )
            spent = "SELECT total(cost_usd) FROM decisions WHERE day = ?"
            decide_all(
                [self._policy],
                self._until_halted(),
                self._keep,
                answers=self._inbox.path if recorded else None,
                spent=self._log.value(spent, self._day.isoformat()),
            )
        while batch := dict(islice(self._left, _BATCH)):
            self._open |= batch
            self._add([{"case_id": case, **_HALTED} for case in batch])

    def _until_halted(self) -> Iterator[tuple[str, Document]]:
        while not self._halted and (found := next(self._left, None)):
            self._open[found[0]] = found[1]
            yield found

    def _keep(self, rows: list[DecisionRow]) -> None:
        certified, kept = self._policy.served_model, []
        with self._log.writing():
            for row in rows:
                own: Row = {key: value for key, value in row.items() if key in _KEPT}
                kept.append(own | _HALTED if self._halted else own)
                changed = certified and row["served_model"] not in (None, certified)
                if changed and not self._halted:
                    why = f"Another version than {certified} has answered."
                    self._log.record("halt", cause="version", why=why)
                    self._halted = True
            self._add(kept)

    def _add(self, rows: list[Row]) -> None:
        for row in rows:
            document = self._open.pop(row["case_id"])
            row |= {"content": document.content(), **self._shared}
            if row["audit"] or row["decision"] == "review":
                row["text"] = self._inbox.shown(document)
        self._log.add_decisions(rows)
        self._advance(len(rows))
