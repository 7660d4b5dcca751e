"""Live decisions against the policy's promise."""

from pathlib import Path

import numpy as np

from nullband.production.policy import Policy
from nullband.schemas.policy import SIDES, CusumPoint, Side, SideWatch, Watch
from nullband.stats.cusum import ALARM_AT, cusum
from nullband.stats.intervals import share_difference, wilson
from nullband.tables import read_table
from nullband.tables.pairs import read_pairs

__all__ = ["Watch", "watch"]

_POINTS = 400


def watch(
    policy: Policy,
    file: Path,
    *,
    probability: str | None = None,
    outcome: str | None = None,
    percent: bool = False,
    skip_invalid: bool = False,
) -> Watch:
    """Rows are in time order. Those with an outcome are the audited ones.

    A file in which every row has an outcome is an audit log and not the traffic, so the share that
    passes is judged only when some rows have none.
    """
    table, content = read_table(file), policy.content
    pairs = read_pairs(
        table,
        probability=probability,
        outcome=outcome,
        percent=percent,
        skip_invalid=skip_invalid,
        keep_unlabelled=True,
    )
    decisions = [policy.decide_at(p) for p in pairs.probabilities]
    sides, path = [], []
    cuts = {side: cut for side in SIDES if (cut := content[side])}
    for side in cuts:
        audits = {
            row: y != (side == "accept")
            for row, decision, y in zip(pairs.rows, decisions, pairs.outcomes, strict=True)
            if decision == side and y is not None
        }
        found, points = _watch_side(side, audits, policy.target)
        sides.append(found)
        path += points
    certified = wilson(sum(cut["n"] for cut in cuts.values()), content["n"])
    live = wilson(len(decisions) - decisions.count("review"), len(decisions))
    traffic = None in pairs.outcomes
    versions = {cell.strip() for cell in table.columns.get(table.find("served_model") or "", ())}
    void = policy.served_model is not None and bool(versions - {policy.served_model, ""})
    audited = sum(found.audited for found in sides)
    alarm = min((found.alarm_row for found in sides if found.alarm_row), default=None)
    return Watch(
        status="void" if void else "alarm" if alarm else "holding" if audited else "unaudited",
        audited=audited,
        errors=sum(found.errors for found in sides),
        promised_error=round(1 - policy.target, 9),
        cusum=max((found.cusum for found in sides if found.cusum is not None), default=None),
        alarm_at=ALARM_AT,
        alarm_row=alarm,
        sides=sides,
        certified_share=certified.value or 0,
        passing_share=live.value if traffic else None,
        shifted=share_difference(live, certified).side_of(0) != 0 if traffic else None,
        path=path,
        notes=pairs.notes,
    )


def _watch_side(
    side: Side, wrong: dict[int, bool], target: float
) -> tuple[SideWatch, list[CusumPoint]]:
    """`wrong` maps each audited row to whether its decision was an error."""
    run = cusum(np.array(list(wrong.values()), dtype=bool), target)
    steps = np.array_split(np.arange(len(wrong)), min(_POINTS, len(wrong))) if wrong else []
    peaks = [int(step[run.path[step].argmax()]) for step in steps]
    found = SideWatch(
        side=side,
        audited=len(wrong),
        errors=sum(wrong.values()),
        promised_error=round(run.promised, 9),
        cusum=float(run.path[-1]) if wrong else None,
        alarm_row=None if run.alarm is None else list(wrong)[run.alarm],
    )
    points = [(0, 0.0), *((i + 1, float(run.path[i])) for i in peaks)]
    return found, [{"side": side, "audited": audited, "cusum": at} for audited, at in points]
