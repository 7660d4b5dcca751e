"""A deployment's running totals, for a system that watches it. They count the inbox and the API."""

from dataclasses import dataclass

from nullband.deployment.deployment import Deployed, Deployment
from nullband.deployment.queue import WaitingCases
from nullband.store.decision_log import Log
from nullband.study.study import Study

_KINDS = ("accept", "reject", "review")
_FAILURES = """SELECT (SELECT count(*) FROM waits WHERE model IS NOT NULL) + (
    SELECT count(*) FROM decisions
    WHERE decision = 'review' AND model IS NOT NULL AND signal IS NULL
)"""


@dataclass(frozen=True)
class LogTotals:
    """Of one question. `failures` counts each time that a case got no usable answer."""

    question: str
    decisions: dict[str, int]
    failures: int
    cost_usd: float
    to_label: int
    halts: int
    is_halted: bool


def totals(study: Study, name: str) -> list[LogTotals]:
    with Deployment(study, name).logs(create=False) as logs:
        return [_of_log(own, log) for own, log in logs.items()]


def _of_log(own: Deployed, log: Log) -> LogTotals:
    counted = log.rows("SELECT decision, count(*) FROM decisions GROUP BY decision")
    return LogTotals(
        question=own.name,
        decisions=dict.fromkeys(_KINDS, 0) | dict(map(tuple, counted)),
        failures=log.value(_FAILURES),
        cost_usd=log.spent(),
        to_label=WaitingCases(log).left,
        halts=len(log.events("halt")),
        is_halted=bool(own.policy.withdrawn or log.halt),
    )
