"""From measured answers to the content of a policy file, or to the reason why there is none."""

import json
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from nullband.core.analysis import CUTOFF_SLACK, Analysis
from nullband.core.errors import CONDITION_FAILED, NullbandError, require
from nullband.core.files import write_file
from nullband.core.judges import JudgeScale
from nullband.policy.judges import judge_content
from nullband.policy.policy import FORMAT
from nullband.report.policy import refusal
from nullband.schemas.policy import AnswerColumns, Cut, GateCut, JudgeContent, PolicyContent, Reach
from nullband.stats.answers import Judged, Signal
from nullband.stats.calibration.isotonic import Curve
from nullband.stats.cells import Bools, Floats
from nullband.stats.cutoffs.certifier import Certificate, Evidence, certify
from nullband.stats.cutoffs.clearance import CertificateStanding
from nullband.stats.cutoffs.gates import GateTrial
from nullband.stats.cutoffs.trials import Trial

AUDIT_SHARE = 0.05


@dataclass(frozen=True)
class Origin:
    """What a policy depends on. One made from bare pairs knows only their columns."""

    round: str | None = None
    model: str | None = None
    served_model: str | None = None
    ledger_head: str | None = None
    question: dict[str, Any] | None = None
    questions: list[dict[str, Any]] = field(default_factory=list)
    gates: list[dict[str, Any]] = field(default_factory=list)
    projection: dict[str, Any] | None = None
    code: dict[str, str] = field(default_factory=dict)
    sources: dict[str, dict[str, str]] = field(default_factory=dict)
    text_columns: list[str] = field(default_factory=list)
    hidden_columns: list[str] = field(default_factory=list)
    answer_columns: AnswerColumns | None = None
    judge: JudgeContent | None = None
    local_model: str | None = None
    reach: Reach | None = None


def require_unbarred(barred_by: str | None) -> None:
    reasons = {
        "does_not_discriminate": "The model does not discriminate, so it gets no policy: treating "
        "every case alike, such as always giving one answer, would do as well.",
        "pilot": 'A pilot certifies nothing. Add a round without purpose = "pilot".',
        "slice_found_here": "A slice goes to a person, and this round has cases in which it could "
        "be found. Certify the rest in a new round with the same gate, on fresh cases.",
        "gave_in": "Later looks side with the model more than first looks do, so these appeals "
        "certify nothing. Start a new round in which other people take the later looks.",
        "changed_labels": "Repeats change labels far more often than slips would, so these appeals "
        "certify nothing. Start a new round in which other people take the later looks.",
        "too_few_decoys": "Too few repeats have shown that the appeals which the model won are "
        "slips. Label what is left of the round, or start a new one.",
        "refuted": "A later round has refuted this model's policy, so it is withdrawn. Certify the "
        "model again on a new round.",
    }
    if barred_by:
        raise NullbandError(reasons[barred_by], CONDITION_FAILED)


def require_audit_share(share: float) -> None:
    require(0 < share <= 1, "The share to audit must be above 0 and at most 1.")


def cut_on(judged: Judged, analysis: Analysis) -> tuple[Floats, Bools]:
    """The values that the cutoffs apply to, and the outcome that they are meant to predict."""
    if judged.kind == "truth":
        return judged.p, judged.y
    signal = judged.signals.get(judged.signal_name(analysis.signal))
    if signal is None:
        raise NullbandError('signal = "vendor" needs a confidence field in every answer.')
    return signal.values, signal.right


def recalibrated(seen: Evidence, analysis: Analysis, curve: Curve) -> Certificate:
    """Cutoffs that are tested on the curve's output, and then stated on the model's own scale."""
    judged = seen.sample.scored
    values, outcomes = cut_on(judged, analysis)
    mapped = curve(values)
    signal = {judged.signal_name(analysis.signal): Signal(mapped, outcomes)}
    tested = replace(judged, p=mapped, signals=judged.signals | signal)
    found = certify(analysis, replace(seen, sample=replace(seen.sample, scored=tested)))
    trials = [_unmapped(t, values, mapped) if t.reaches_target else t for t in found.trials]
    return replace(found, trials=trials)


def policy_content(
    standing: CertificateStanding,
    analysis: Analysis,
    origin: Origin,
    *,
    curve: Curve | None = None,
    audit_share: float = AUDIT_SHARE,
) -> PolicyContent:
    """What is certified, or a NullbandError that says why not. A `curve` is only recorded."""
    require_audit_share(audit_share)
    require_unbarred(standing.barred_by)
    found, judged = standing.certificate, standing.sample.scored
    values, _ = cut_on(judged, analysis)
    name = "probability" if judged.kind == "truth" else judged.signal_name(analysis.signal)
    if not (chosen := found.chosen):
        raise NullbandError(_refusal(standing, analysis), CONDITION_FAILED)
    sides = {trial.side: cut_of(trial) for trial in chosen if trial.option is None}
    recall = found.recall
    return {
        "format": FORMAT.current,
        "created": datetime.now(UTC).date().isoformat(),
        "kind": judged.kind,
        "signal": name,
        "target": analysis.target,
        "method": found.method,
        "n": len(values),
        "effective_n": _effective_n(judged),
        "guided_labels": standing.labelled if found.method == "guided" else None,
        "weighted": judged.weights is not None,
        "clustered": judged.clusters is not None,
        "appeals": standing.sample.later is not None,
        "labels": list(judged.options),
        "accept": sides.get("accept"),
        "reject": sides.get("reject"),
        "recall": cut_of(recall) if recall else None,
        "recall_side": "accept" if found.rare_answer == "false" else "reject",
        "rare_answer": found.rare_answer,
        "options": {trial.option: cut_of(trial) for trial in chosen if trial.option is not None},
        "audit_share": audit_share,
        "blanket": [
            trial.side
            for trial in chosen
            if trial.option is None and (trial.blanket_bound or 0) >= trial.target
        ],
        "earlier_tries": [],
        "recalibration": {"x": curve.x.tolist(), "y": curve.y.tolist()} if curve else None,
        "recalibrated_on": None,
        "round": origin.round,
        "model": origin.model,
        "served_model": origin.served_model,
        "ledger_head": origin.ledger_head,
        "question": origin.question,
        "questions": origin.questions,
        "gates": origin.gates,
        "certified_gates": {g.gate: _gate_cut(g) for g in found.gates if not g.obstacle},
        "uncertified_gates": [gate.gate for gate in found.gates if gate.obstacle],
        "projection": origin.projection,
        "code": origin.code,
        "sources": origin.sources,
        "text_columns": origin.text_columns,
        "hidden_columns": origin.hidden_columns,
        "answer_columns": origin.answer_columns,
        "judge": origin.judge or _unknown_judge(judged),
        "local_model": origin.local_model,
        "reach": origin.reach,
        "confirmation": None,
        "then": None,
    }


def policy_text(content: PolicyContent) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def save_policy(content: PolicyContent, path: Path) -> None:
    write_file(path, policy_text(content))


def cut_of(found: Trial) -> Cut:
    return {
        "cutoff": found.cutoff,
        "measure": found.measure,
        "target": found.target,
        "n": found.n,
        "n_right": found.n_right,
        "lost": found.lost,
        "share": found.share,
        "accuracy": found.accuracy,
        "lower_bound": found.lower_bound,
        "level": found.level,
        "slips": 0,
    }


def _unknown_judge(judged: Judged) -> JudgeContent | None:
    """For scores that came without their judge's form. Only plain verdicts show theirs."""
    if not judged.ranked:
        return None
    require(
        np.isin(judged.p, (0, 1)).all(),
        "A policy reads a judge's own answers, and these scores came without them.",
    )
    return judge_content([(1, None)], JudgeScale(), numbers="certain")


def _gate_cut(gate: GateTrial) -> GateCut:
    return {
        "target": gate.target,
        "n": gate.n,
        "n_right": gate.n_right,
        "lost": gate.lost,
        "lower_bound": gate.lower_bound,
        "level": gate.level,
    }


def _unmapped(found: Trial, values: Floats, mapped: Floats) -> Trial:
    """The cutoff on the model's own scale that passes exactly the same cases."""
    if found.side == "accept":
        return replace(found, cutoff=float(values[mapped >= found.cutoff - CUTOFF_SLACK].min()))
    return replace(found, cutoff=float(values[mapped <= found.cutoff + CUTOFF_SLACK].max()))


def _effective_n(judged: Judged) -> int:
    """How many independent cases of equal weight would give a share as precise: (Σw)² / Σw².

    A cluster counts as one case, with the weight of all its own.
    """
    weights: np.ndarray = np.ones(len(judged.p)) if judged.weights is None else judged.weights
    if judged.clusters is not None:
        weights = np.bincount(np.unique(judged.clusters, return_inverse=True)[1], weights)
    return round(float(weights.sum() ** 2 / (weights**2).sum()))


def _refusal(standing: CertificateStanding, analysis: Analysis) -> str:
    found, cleared = standing.certificate, standing.clearance
    return refusal(
        {trial.target for trial in found.trials} or {analysis.target},
        cleared.labels_missing,
        cleared.target_in_reach,
        exact=found.method == "candidates",
    )
