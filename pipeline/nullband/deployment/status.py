"""Where a deployed question stands, read from its log. The log is not changed."""

import shlex
from typing import get_args

from nullband.core.question import question_flag
from nullband.core.rows import Row
from nullband.deployment.deployment import Deployed
from nullband.deployment.labelling import LabelSource
from nullband.deployment.periods import Period, periods, watched_periods
from nullband.deployment.remembering import remembered
from nullband.deployment.renewal import queued, tested
from nullband.deployment.watching import reading
from nullband.schemas.deployment import OpenCaseRow, PromiseRow, Standing
from nullband.store.decision_log import Log

_OPEN = """SELECT case_id, state, reason, EXISTS (SELECT 1 FROM labels l WHERE l.row = c.row)
FROM cases c WHERE state IN ('waiting', 'with_person')"""
_SOURCES = "SELECT source, count(*) FROM latest WHERE audit AND label NOT NULL GROUP BY 1"
_CORRECTIONS = """SELECT count(DISTINCT row) FROM labels CROSS JOIN decisions USING (row)
WHERE source <> 'page' AND place IS NULL"""
_NOT_KNOWN_BLIND = (
    "nullband cannot know that a label from a sheet or the API was blind. Whoever sees the model's "
    "answer tends to agree with it, and then the audits hide errors."
)
_STOPPED = "It was stopped before its end."


def standing(deployed: Deployed) -> Standing:
    name, question = deployed.deployment.name, deployed.name

    def promises(log: Log, period: Period) -> list[PromiseRow]:
        return tested(name, question, period, queued(log, period))

    with deployed.log(create=False) as log:
        halt, found = log.halt, reading(deployed, log)
        rows = {p.number: remembered(deployed, log, p, "promises", promises) for p in periods(log)}
        watched = [p.number for p in watched_periods(deployed, log)]
        decided, automatic, last_day, cost = log.rows(
            "SELECT count(*), avg(decision <> 'review'), max(day), sum(cost_usd) FROM decisions"
        ).fetchone()
        received, cases = log.value("SELECT count(*) FROM received"), _open_cases(deployed, log)
        sources = dict.fromkeys(get_args(LabelSource), 0) | dict(log.rows(_SOURCES).fetchall())
        corrections = log.value(_CORRECTIONS)
        is_replaced = all(p.policy != deployed.fingerprint for p in periods(log)[-1:])
        run_failure = _run_failure(deployed, log)
    with_person = [case for case in cases if case["state"] == "with_person"]
    waiting, skipped = len(cases) - len(with_person), sum(case["skipped"] for case in with_person)
    halted_because = deployed.policy.withdrawn or (halt.detail["why"] if halt else None)
    # A period's result stands while the next one gathers its audits, and no longer.
    passed = [n for n in watched[-2:] if all(row["confirmed"] for row in rows[n])]
    if halted_because:
        passed = []
    certificate = "unconfirmed"
    if passed:
        certificate = "confirmed" if passed[-1] == watched[0] else "renewed"
    step = f"run {name}"
    if with_person and not run_failure:
        step = f"label {name}" if len(with_person) > skipped else f"label {name} --skipped"
    if deployed.policy.withdrawn:
        step = f"policy NEW_ROUND{question_flag(question)} --out {shlex.quote(deployed.file)}"
    elif halt:
        step = f"clear {name}{question_flag(question)} --reason TEXT"
    step = f"nullband {step}"
    if halt and not is_replaced and not deployed.policy.withdrawn:
        again = f'certify again in a round with from_deployment = "{name}"'
        step = f"{again}, or mend the cause; then {step}"
    return Standing(
        deployment=name,
        question=question,
        state="halted" if halted_because else "running",
        monitor=found.status,
        halted_because=halted_because,
        run_failure=run_failure,
        certificate=certificate,
        confirmed_from=rows[passed[-1]][0]["first_day"] if passed else None,
        period=watched[-1] if watched else None,
        last_day=last_day,
        received=received,
        waiting=waiting,
        decided=decided,
        automated_share=automatic,
        to_label=len(with_person),
        skipped=skipped,
        audits_from=sources,
        audits_caveat=_NOT_KNOWN_BLIND if sources["sheet"] or sources["api"] else None,
        corrections=corrections,
        cost_usd=cost,
        next=step,
        promises=[row for own in rows.values() for row in own],
        watch=found,
        open_cases=cases,
    )


def as_row(found: Standing) -> Row:
    """`status` lists these among the rounds' rows, so each has the key that tells them apart."""
    row = {key: value for key, value in vars(found).items() if key not in ("watch", "open_cases")}
    return {"round": None, **row, "failed": found.failed}


def _open_cases(deployed: Deployed, log: Log) -> list[OpenCaseRow]:
    return [
        OpenCaseRow(
            deployment=deployed.deployment.name,
            question=deployed.name,
            case_id=case_id,
            state=state,
            reason=reason,
            skipped=bool(skipped),
        )
        for case_id, state, reason, skipped in log.rows(_OPEN)
    ]


def _run_failure(deployed: Deployed, log: Log) -> str | None:
    """While a run is under way, the one before it is the last."""
    last = log.last("run", "run_end")
    if last and last.kind == "run":
        if not deployed.deployment.is_busy:
            return _STOPPED
        last = log.last("run_end")
    return " ".join(last.detail["problems"]) if last and not last.detail["ok"] else None
