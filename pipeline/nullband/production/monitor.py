"""Live decisions against the policy's promise."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from nullband.core.rows import Row
from nullband.production.policy import Policy
from nullband.stats.cusum import ALARM_AT, cusum
from nullband.stats.intervals import share_difference, wilson
from nullband.tables import read_table
from nullband.tables.pairs import read_pairs

_POINTS = 400


@dataclass(frozen=True)
class SideWatch:
    """One side's audits against its own promise. `alarm_row` is the row that raised its alarm."""

    side: str
    audited: int
    errors: int
    promised_error: float
    cusum: float | None
    alarm_row: int | None


@dataclass(frozen=True)
class Watch:
    """`void` means that another version answered. `path` is each side's CUSUM, thinned for a chart.

    `cusum` is that of the side nearest to its alarm, and `alarm_row` the first alarm of any side.
    """

    status: Literal["holding", "alarm", "void", "unaudited"]
    audited: int
    errors: int
    promised_error: float
    cusum: float | None
    alarm_at: float
    alarm_row: int | None
    sides: list[SideWatch]
    certified_share: float
    passing_share: float | None
    shifted: bool | None
    path: list[Row]
    notes: list[str]

    @property
    def failed(self) -> bool:
        return self.status in ("alarm", "void")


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
    for side in (side for side in ("accept", "reject") if content[side]):
        audits = {
            row: y != (side == "accept")
            for row, decision, y in zip(pairs.rows, decisions, pairs.outcomes, strict=True)
            if decision == side and y is not None
        }
        found, points = _watch_side(side, audits, policy.target)
        sides.append(found)
        path += points
    certified = wilson(sum(content[found.side]["n"] for found in sides), content["n"])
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


def _watch_side(side: str, wrong: dict[int, bool], target: float) -> tuple[SideWatch, list[Row]]:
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
