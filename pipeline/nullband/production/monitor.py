"""Live decisions against the policy's promise."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nullband.core.errors import NullbandError, nearest, require
from nullband.core.values import fold
from nullband.production.policy import Policy
from nullband.schemas.policy import SIDES, CusumPoint, Promise, SideWatch, Watch, promises
from nullband.stats.cusum import ALARM_AT, cusum
from nullband.stats.intervals import share_difference, wilson
from nullband.tables import Table, read_table
from nullband.tables.pairs import Pairs, read_pairs

__all__ = ["Labelled", "Watch", "watch", "watch_labelled"]

_POINTS = 400
_CLUSTERED = (
    "The policy was certified on clusters, and the monitor takes audits to be independent. Audit "
    "one case of a cluster at most, or it may raise false alarms."
)

Audits = dict[int, tuple[bool, float]]
"""For each audited row, whether it counts as an error, and its weight."""


class Labelled(NamedTuple):
    """A decision with its outcome. `option` is None where one cutoff serves all options."""

    row: int
    decision: str
    option: str | None
    outcome: bool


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
    require(
        not policy.then,
        "This policy is a cascade, and the monitor watches one model at a time. Save its "
        '"then" as a policy file of its own, and a copy with "then": null as another. Watch each '
        "on a log of the cases that its model was asked about.",
    )
    table, content = read_table(file), policy.content
    answer = _answer_column(table) if content["options"] else None
    pairs = read_pairs(
        table,
        probability=probability,
        outcome=outcome,
        groups=[answer] if answer else [],
        percent=percent,
        skip_invalid=skip_invalid,
        keep_unlabelled=True,
    )
    options = _options(table, pairs, answer, content["labels"])
    decisions = list(map(policy.decide_at, pairs.probabilities, options))
    rows = zip(pairs.rows, decisions, options, pairs.outcomes, strict=True)
    labelled = [Labelled(row, made, option, y) for row, made, option, y in rows if y is not None]
    versions = {cell.strip() for cell in table.columns.get(table.find("served_model") or "", ())}
    void = policy.served_model is not None and bool(versions - {policy.served_model, ""})
    return watch_labelled(policy, labelled, Counter(decisions), void=void, notes=pairs.notes)


def watch_labelled(
    policy: Policy,
    labelled: Sequence[Labelled],
    logged: Counter[str],
    *,
    void: bool,
    notes: Sequence[str] = (),
) -> Watch:
    """`labelled` is in time order, and `logged` counts every decision, labelled or not."""
    content = policy.content
    automatic = [
        (row, decision, option, y != (decision == "accept"))
        for row, decision, option, y in labelled
        if decision != "review"
    ]
    sides, path = [], []
    for promise in promises(content):
        if promise.cut["measure"] == "recall":
            audits, unwatched = _true_cases(labelled, logged, content["audit_share"])
        else:
            own = (promise.side, promise.option)
            audits = {row: (wrong, 1.0) for row, *key, wrong in automatic if tuple(key) == own}
            unwatched = None
        found, points = _watch_promise(promise, audits, unwatched)
        sides.append(found)
        path += points
    cuts = [*(content[side] for side in SIDES), *content["options"].values()]
    share, size = min(1.0, sum(cut["share"] for cut in cuts if cut)), content["effective_n"]
    live = wilson(logged.total() - logged["review"], logged.total())
    shift = share_difference(live, wilson(round(share * size), size))
    traffic = logged.total() > len(labelled)
    watched = automatic and not any(found.unwatched for found in sides)
    alarm = min((found.alarm_row for found in sides if found.alarm_row), default=None)
    worst = max(sides, key=lambda found: -1 if found.cusum is None else found.cusum)
    return Watch(
        status="void" if void else "alarm" if alarm else "holding" if watched else "unaudited",
        audited=len(automatic),
        errors=sum(wrong for *_, wrong in automatic),
        promised_error=worst.promised_error,
        cusum=worst.cusum,
        alarm_at=ALARM_AT,
        alarm_row=alarm,
        sides=sides,
        certified_share=share,
        passing_share=live.value if traffic else None,
        shifted=shift.side_of(0) != 0 if traffic else None,
        path=path,
        notes=[*notes, *[_CLUSTERED] * content["clustered"]],
    )


def _answer_column(table: Table) -> str:
    if column := table.find("answer"):
        return column
    raise NullbandError(
        f'The policy has a cutoff for each option, so {table.name} needs a column "answer" with '
        "the option that the model chose."
    )


def _options(table: Table, pairs: Pairs, column: str | None, labels: list[str]) -> list[str | None]:
    """Each row's option as the policy spells it, or None where one cutoff serves all options."""
    if column is None:
        return [None] * len(pairs.rows)
    known, cells = {fold(label): label for label in labels}, pairs.groups[column]
    spelled = {cell: known.get(fold(cell)) for cell in dict.fromkeys(cells)}
    for cell, option in spelled.items():
        require(
            option,
            f'{table.name}, row {pairs.rows[cells.index(cell)]}: the answer "{cell[:60]}" is not '
            f"an option of the policy. {nearest(cell, labels)}",
        )
    return [spelled[cell] for cell in cells]


def _true_cases(
    rows: Sequence[Labelled], logged: Counter[str], audit_share: float
) -> tuple[Audits, str | None]:
    """The true cases, of which the rejected ones are errors; or why the log cannot show a recall.

    People label most reviewed cases and few of the others. So a case weighs the inverse of the
    share of its decision's rows that have an outcome, scaled to at most 1.
    """
    if len(rows) == logged.total() and audit_share < 1:
        return {}, (
            "every row has an outcome, so the log does not show how many cases each audit stands "
            "for. Log every decision, and leave the outcome empty where nobody looked"
        )
    labelled = Counter(row.decision for row in rows)
    if missing := [decision for decision in ("reject", *logged) if not labelled[decision]]:
        return {}, (
            f'no case with the decision "{missing[0]}" has an outcome. True cases can be among '
            "those of any decision, so label a random share of each"
        )
    stands_for = {decision: logged[decision] / labelled[decision] for decision in logged}
    most = max(stands_for.values())
    audits = {row: (made == "reject", stands_for[made] / most) for row, made, _, y in rows if y}
    if sum(weight for _, weight in audits.values()) < 1:
        return {}, "the audits hold too few true cases so far"
    return audits, None


def _watch_promise(
    promise: Promise, audits: Audits, unwatched: str | None
) -> tuple[SideWatch, list[CusumPoint]]:
    wrong = np.array([error for error, _ in audits.values()], dtype=bool)
    weights = np.array([weight for _, weight in audits.values()], dtype=float)
    run, measure = cusum(wrong, promise.cut["target"], weights), promise.cut["measure"]
    steps = np.array_split(np.arange(len(wrong)), min(_POINTS, len(wrong))) if audits else []
    peaks = [int(step[run.path[step].argmax()]) for step in steps]
    found = SideWatch(
        side=promise.side,
        option=promise.option,
        measure=measure,
        audited=len(wrong),
        errors=int(wrong.sum()),
        error_rate=float(np.average(wrong, weights=weights)) if audits else None,
        promised_error=round(run.promised, 9),
        cusum=float(run.path[-1]) if audits else None,
        alarm_row=None if run.alarm is None else list(audits)[run.alarm],
        unwatched=unwatched,
    )
    line = promise.option or ("recall" if measure == "recall" else promise.side)
    points = [(0, 0.0), *((i + 1, float(run.path[i])) for i in peaks)]
    return found, [{"side": line, "audited": audited, "cusum": at} for audited, at in points]
