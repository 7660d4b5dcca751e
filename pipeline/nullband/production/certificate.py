"""From measured answers to the content of a policy file, or to the reason why there is none."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from nullband.core.analysis import CUTOFF_SLACK, Analysis
from nullband.core.errors import CONDITION_FAILED, NullbandError, require
from nullband.core.files import write_file
from nullband.production.policy import FORMAT, Policy
from nullband.schemas.policy import SIDES, Confirmation, Cut, PolicyContent
from nullband.stats.answers import Judged, Signal, from_truth
from nullband.stats.cells import Bools, Floats
from nullband.stats.cutoffs import certify, size_that_certifies, trial
from nullband.stats.isotonic import Curve
from nullband.stats.levels import PROMISE, Look
from nullband.stats.operating import passing, sides
from nullband.stats.tables import in_force
from nullband.stats.trials import Trial

AUDIT_SHARE = 0.05


@dataclass(frozen=True)
class Origin:
    """What a policy depends on. One made from bare pairs knows none of it."""

    round: str | None = None
    model: str | None = None
    served_model: str | None = None
    ledger_head: str | None = None
    question: dict[str, Any] | None = None
    gates: list[dict[str, Any]] = field(default_factory=list)
    projection: dict[str, Any] | None = None
    code: dict[str, str] = field(default_factory=dict)
    sources: dict[str, dict[str, str]] = field(default_factory=dict)
    text_columns: list[str] = field(default_factory=list)
    hidden_columns: list[str] = field(default_factory=list)
    local_model: str | None = None


def require_unbarred(barred_by: str | None, lost: int, lost_share: float) -> None:
    reasons = {
        "lost_cases": f"{lost:,} cases ({lost_share:.1%}) are lost, and with more than 5% lost no "
        "cutoff is certified. Label the cases that were passed over.",
        "does_not_discriminate": "The model does not discriminate, so it gets no policy: treating "
        "every case alike, such as accepting everything, would do as well.",
        "pilot": 'A pilot certifies nothing. Add a round without purpose = "pilot".',
    }
    if barred_by:
        raise NullbandError(reasons[barred_by], CONDITION_FAILED)


def cut_on(judged: Judged, analysis: Analysis) -> tuple[Floats, Bools]:
    """The values that the cutoffs apply to, and the outcome that they are meant to predict."""
    if judged.kind == "truth":
        return judged.p, judged.y
    signal = judged.signals.get(judged.signal_name(analysis.signal))
    if signal is None:
        raise NullbandError('signal = "vendor" needs a confidence field in every answer.')
    return signal.values, signal.right


def recalibrated_trials(
    judged: Judged, analysis: Analysis, look: Look, curve: Curve
) -> list[Trial]:
    """Cutoffs that are tested on the curve's output, and then stated on the model's own scale."""
    values, outcomes = cut_on(judged, analysis)
    mapped = curve(values)
    if judged.kind == "truth":
        tested = replace(
            from_truth(mapped, outcomes), weights=judged.weights, clusters=judged.clusters
        )
    else:
        signal = {judged.signal_name(analysis.signal): Signal(mapped, outcomes)}
        tested = replace(judged, signals=judged.signals | signal)
    trials = certify(tested, analysis, analysis.cutoff_method, look.level, one_look=look.one_look)
    return [_unmapped(found, values, mapped) if found.chosen else found for found in trials]


def certificate(
    judged: Judged,
    analysis: Analysis,
    trials: Sequence[Trial],
    origin: Origin,
    *,
    curve: Curve | None = None,
    audit_share: float = AUDIT_SHARE,
) -> PolicyContent:
    """The chosen ones among the `trials` that `judged` was put to. A `curve` is only recorded."""
    require(0 < audit_share <= 1, "The share to audit must be above 0 and at most 1.")
    values, _ = cut_on(judged, analysis)
    name = "probability" if judged.kind == "truth" else judged.signal_name(analysis.signal)
    trials = in_force(trials, analysis)
    chosen = {found.side: found for found in trials if found.chosen}
    if not chosen:
        level = (
            sum(
                {
                    (t.side, t.option, t.cutoff * (t.method == "candidates")): t.level
                    for t in trials
                }.values()
            )
            or PROMISE
        )
        raise NullbandError(_refusal(judged, analysis, level, trials), CONDITION_FAILED)
    return {
        "format": FORMAT.current,
        "created": datetime.now(UTC).date().isoformat(),
        "kind": judged.kind,
        "signal": name,
        "target": analysis.target,
        "method": analysis.cutoff_method,
        "n": len(values),
        "accept": _side(chosen["accept"]) if "accept" in chosen else None,
        "reject": _side(chosen["reject"]) if "reject" in chosen else None,
        "audit_share": audit_share,
        "blanket": [
            found.side
            for found in trials
            if found.chosen and (found.blanket_bound or 0) >= found.target
        ],
        "earlier_tries": [],
        "recalibration": {"x": curve.x.tolist(), "y": curve.y.tolist()} if curve else None,
        "round": origin.round,
        "model": origin.model,
        "served_model": origin.served_model,
        "ledger_head": origin.ledger_head,
        "question": origin.question,
        "gates": origin.gates,
        "projection": origin.projection,
        "code": origin.code,
        "sources": origin.sources,
        "text_columns": origin.text_columns,
        "hidden_columns": origin.hidden_columns,
        "local_model": origin.local_model,
        "confirmation": None,
    }


def confirmation(policy: Policy, judged: Judged, level: float) -> Confirmation:
    """The policy's own cutoffs tested on fresh cases, with nothing left to choose."""
    content = policy.content
    by_side = sides(judged, content["signal"])
    cutoffs = {side: cut["cutoff"] for side in SIDES if side in by_side and (cut := content[side])}
    require(cutoffs, "These answers lack the signal that the policy cuts on.")
    result: Confirmation = {"confirmed": True}
    for side, cutoff in cutoffs.items():
        cells, sureness = by_side[side], cutoff if side == "accept" else 1 - cutoff
        [counts] = passing(cells, np.array([sureness]))
        found = trial(
            side, "candidates", sureness, counts, cells.n, policy.target, level / len(cutoffs)
        )
        result[side] = _side(found)
        result["confirmed"] &= found.reaches_target
    return result


def save_policy(content: PolicyContent, path: Path) -> None:
    write_file(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def _side(found: Trial) -> Cut:
    return {
        "cutoff": found.cutoff,
        "n": found.n,
        "n_right": found.n_right,
        "share": found.share,
        "accuracy": found.accuracy,
        "lower_bound": found.lower_bound,
        "level": found.level,
    }


def _unmapped(found: Trial, values: Floats, mapped: Floats) -> Trial:
    """The cutoff on the model's own scale that passes exactly the same cases."""
    if found.side == "accept":
        return replace(found, cutoff=float(values[mapped >= found.cutoff - CUTOFF_SLACK].min()))
    return replace(found, cutoff=float(values[mapped <= found.cutoff + CUTOFF_SLACK].max()))


def _refusal(judged: Judged, analysis: Analysis, level: float, trials: list[Trial]) -> str:
    message = f"No cutoff is certified at the target of {100 * analysis.target:.4g}%."
    for percent in range(math.ceil(100 * analysis.target) - 1, 49, -1):
        lower = replace(analysis, target=percent / 100)
        if any(found.chosen for found in certify(judged, lower, analysis.cutoff_method, level)):
            message += f" These cases would have certified {percent}%."
            break
    else:
        message += " These cases would not have certified even 50%."
    totals = [
        math.ceil(size / found.share)
        for found in trials or certify(judged, analysis, "candidates", level)
        if (size := size_that_certifies(found.n, found.n_right, analysis.target, found.level))
    ]
    if totals:
        total = int(float(f"{max(min(totals), 1.5 * len(judged.p)):.2g}"))
        return f"{message} More cases could help: a fresh round of about {total:,} would be needed."
    if not any(found.n for found in trials):
        return f"{message} Too few cases pass any cutoff to say whether more would help."
    return (
        f"{message} More cases are unlikely to help: the accuracy seen is itself below the target."
    )
