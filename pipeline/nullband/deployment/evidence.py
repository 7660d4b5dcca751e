"""What audits say about each promise of a policy, whichever log they come from."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nullband.policy.policy import Policy
from nullband.policy.rules import stages
from nullband.report.policy import promise_name
from nullband.schemas.policy import (
    PROTECTED,
    SIDES,
    CusumPoint,
    PolicyContent,
    Promise,
    SideWatch,
    Status,
    Watch,
    audited_promises,
)
from nullband.stats.cutoffs.cusum import ALARM_AT, audits_needed, cusum
from nullband.stats.intervals import share_difference, wilson

_POINTS = 400
_CLUSTERED = (
    "The policy was certified on clusters, and the monitor takes audits to be independent. Audit "
    "one case of a cluster at most, or it may raise false alarms."
)
_SINGLE_LOOKS = (
    "The policy is right by the majority of three looks, and an audit is one look, which can slip. "
    "So the alarm allows up to {} points more errors than the policy promises, as single looks "
    "showed in its round. Auditors who slip more often than that can raise a false alarm."
)


class Labelled(NamedTuple):
    """A decision that a person has handled. An `outcome` of None is a skipped audit.

    `option` and `model` may be None if no promise names one. `weight` is for a recall: how many
    cases this one stands for, scaled to at most 1. A `presumed` case has no label yet, and counts
    in the policy's favour until it has.
    """

    row: int
    decision: str
    option: str | None
    model: str | None
    gate: str | None
    outcome: bool | None
    weight: float = 1
    presumed: bool = False

    @property
    def wrong(self) -> bool:
        return not self.presumed and self.outcome != (self.decision == "accept")


class Supply(NamedTuple):
    """How the audits of one promise come in. `recent` counts those with a label.

    `late` means that some are past their time, and `stalled` that no newer one has come instead.
    `idle` means that nothing was decided under the promise. `unwatched` says why the log cannot
    show whether it holds.
    """

    recent: int = 0
    late: bool = False
    stalled: bool = False
    idle: bool = False
    unwatched: str | None = None


def recent_draws(promise: Promise) -> int:
    """So many of the latest drawn audits are recent. A quarter of them are enough."""
    return 4 * audits_needed(promise.cut["target"])


def watch_labelled(
    policy: Policy,
    labelled: Sequence[Labelled],
    supply: Callable[[Promise], Supply],
    passing: tuple[int, int] | None,
    *,
    void: bool,
    notes: Sequence[str] = (),
) -> Watch:
    """`labelled` is in time order.

    Where the log shows the whole traffic, `passing` has how many of the model's answers passed a
    cutoff, and how many there are.
    """
    content = policy.content
    automatic = [case for case in labelled if case.decision != "review" and not case.presumed]
    rare = any(stage.content["rare_answer"] for stage in stages([policy]))
    sides, path = [], []
    for promise in audited_promises(content):
        found, points = _watch_promise(
            promise, labelled, supply(promise), content["kind"], rare=rare
        )
        sides.append(found)
        path += points
    share, size = _certified_share(content), content["effective_n"]
    live = wilson(*passing or (0, 0))
    shift = share_difference(live, wilson(round(share * size), size))
    alarm = min((found.alarm_row for found in sides if found.alarm_row), default=None)
    worst = max(sides, key=lambda found: -1 if found.cusum is None else found.cusum)
    status: Status = "holding"
    if policy.withdrawn:
        status = "withdrawn"
    elif void:
        status = "void"
    elif alarm:
        status = "alarm"
    elif any(found.overdue for found in sides):
        status = "overdue"
    elif not automatic or any(found.lacking for found in sides):
        status = "unaudited"
    elif any(found.too_few for found in sides):
        status = "too_few_audits"
    return Watch(
        status=status,
        audited=len(automatic),
        errors=sum(case.wrong for case in automatic),
        promised_error=worst.promised_error,
        cusum=worst.cusum,
        alarm_at=ALARM_AT,
        alarm_row=alarm,
        sides=sides,
        certified_share=share,
        passing_share=live.value if passing else None,
        shifted=shift.side_of(0) != 0 if passing else None,
        path=path,
        notes=[*notes, *_own_notes(content)],
        signal=content["signal"],
        kind=content["kind"],
        withdrawn=policy.withdrawn,
    )


def _own_notes(content: PolicyContent) -> list[str]:
    notes = [_CLUSTERED] if content["clustered"] else []
    if content["appeals"]:
        most = max(promise.cut.get("slips", 0) for promise in audited_promises(content))
        notes.append(_SINGLE_LOOKS.format(f"{100 * most:.1f}"))
    return notes


def _certified_share(content: PolicyContent) -> float:
    cuts = [*(content[side] for side in SIDES), *content["options"].values()]
    share = min(1.0, sum(cut["share"] for cut in cuts if cut))
    return share + (1 - share) * (_certified_share(then) if (then := content["then"]) else 0)


def _votes(promise: Promise, labelled: Sequence[Labelled]) -> list[tuple[Labelled, bool]]:
    """Each case that counts, and whether as an error. A skip is one wherever it could be."""
    taken = ((c, promise.covers(c.decision, c.option, c.model, c.gate)) for c in labelled)
    if promise.cut["measure"] == "accuracy":
        return [(case, case.wrong) for case, own in taken if own]
    protected = PROTECTED[promise.side] == "true"

    def counts(case: Labelled, own: bool) -> bool:
        if case.presumed:
            return not own
        return own if case.outcome is None else case.outcome == protected

    return [(case, own) for case, own in taken if not case.gate and counts(case, own)]


def _watch_promise(
    promise: Promise, labelled: Sequence[Labelled], supply: Supply, kind: str, *, rare: bool
) -> tuple[SideWatch, list[CusumPoint]]:
    target, measure = promise.cut["target"], promise.cut["measure"]
    recall, needed = measure == "recall", audits_needed(target)
    votes = [] if supply.unwatched else _votes(promise, labelled)
    wrong = np.array([error for _, error in votes], dtype=bool)
    weights = np.array([case.weight if recall else 1 for case, _ in votes], dtype=float)
    run = cusum(wrong, target - promise.cut.get("slips", 0), weights, rare=rare and recall)
    steps = np.array_split(np.arange(len(wrong)), min(_POINTS, len(wrong))) if votes else []
    peaks = [int(step[run.path[step].argmax()]) for step in steps]
    handled = np.array([not case.presumed for case, _ in votes], dtype=bool)
    wrong, weights, so_far = wrong[handled], weights[handled], handled.cumsum()
    worth = int(round(weights.sum(), 6))
    found = SideWatch(
        side=promise.side,
        option=promise.option,
        model=promise.model,
        gate=promise.gate,
        measure=measure,
        audited=len(wrong),
        errors=int(wrong.sum()),
        skipped=sum(case.outcome is None and not case.presumed for case, _ in votes),
        error_rate=float(np.average(wrong, weights=weights)) if weights.any() else None,
        promised_error=round(1 - target, 9),
        cusum=float(run.path[-1]) if votes else None,
        alarm_row=None if run.alarm is None else votes[run.alarm][0].row,
        recent=min(supply.recent, worth),
        needed=0 if supply.idle else needed,
        overdue=supply.stalled or (supply.late and supply.recent < needed),
        unwatched=supply.unwatched,
        by_default=rare and recall,
    )
    line = promise_name(promise.side, promise.option, measure, promise.by, kind)
    points = [(0, 0.0), *((int(so_far[i]), float(run.path[i])) for i in peaks)]
    return found, [{"side": line, "audited": audited, "cusum": at} for audited, at in points]
