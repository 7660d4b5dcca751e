"""A round's certificate, written as a policy."""

from dataclasses import replace
from pathlib import Path

from nullband.certification.allowance import note_slips
from nullband.certification.choosing import (
    RELATED,
    certifiable,
    is_guide,
    measurement_of,
    unrelated_pairs,
)
from nullband.certification.confirming import earlier_confirmation
from nullband.certification.content import (
    cut_on,
    policy_content,
    recalibrated,
    require_unbarred,
    save_policy,
)
from nullband.certification.origin import depends_on, origin_of, save_local_model
from nullband.certification.standing import evidence, standing_of
from nullband.core.errors import require
from nullband.core.hashing import digest
from nullband.rounds.frozen import OpenRound
from nullband.rounds.measured import MeasuredPairs
from nullband.rounds.migrations import was_asked_in_format_1
from nullband.rounds.tries import look_at, next_look, tries_of, variant_try
from nullband.schemas.policy import PolicyContent, refutes
from nullband.stats.calibration.isotonic import Curve, fit_isotonic
from nullband.stats.cells import Cells
from nullband.stats.judgements import judge


def write_policy(
    round_: OpenRound,
    path: Path,
    *,
    model: str | None,
    served_model: str | None = None,
    recalibrate_on: str | None = None,
    audit_share: float,
) -> PolicyContent:
    content, measured = certified_policy(
        round_,
        path,
        model=model,
        served_model=served_model,
        recalibrate_on=recalibrate_on,
        audit_share=audit_share,
    )
    save_local_model(round_, measured, path)
    save_policy(content, path)
    return content


def certified_policy(
    round_: OpenRound,
    path: Path,
    *,
    model: str | None,
    served_model: str | None = None,
    recalibrate_on: str | None = None,
    audit_share: float,
) -> tuple[PolicyContent, MeasuredPairs]:
    """What a policy at `path` would hold. Trying a recalibration is one more try on the labels."""
    measured, analysis = certifiable(round_, model, served_model), round_.settings.analysis
    require(
        not (is_guide(round_, measured) and recalibrate_on),
        "A guided round picked its cases by the plain scores: leave out --recalibrate.",
    )
    require(
        not (recalibrate_on and measured.judgements["ranked"].any()),
        f'"{measured.model}" states no probabilities, so it has none to recalibrate. Leave out '
        "--recalibrate.",
    )
    standing, key = standing_of(round_, measured), (measured.model, measured.served or "")
    require_unbarred(standing.barred_by)
    origin, own, curve = origin_of(round_, measured, path), tries_of(round_)[key], None
    if recalibrate_on:
        curve, fitted_on = _curve(round_, measured, round_.other(recalibrate_on))
        # If either round has grown since, this is another test, and so another try.
        variant = f"recalibrated on {fitted_on:,} cases of {recalibrate_on}"
        own = variant_try(round_, *key, ", ".join(filter(None, [variant, own.variant])))
        [seen] = evidence(round_, measured, [look_at(round_, own)])
        found = recalibrated(seen, analysis, curve)
        standing = replace(standing, certificate=found, next_look=next_look(round_, own))
    content = policy_content(standing, analysis, origin, curve=curve, audit_share=audit_share)
    if content["appeals"]:
        note_slips(round_, measured, content)
    content["recalibrated_on"] = recalibrate_on
    content["earlier_tries"] = [row["round"] for row in own.earlier]
    anywhere = was_asked_in_format_1(round_.state)
    content["confirmation"] = earlier_confirmation(round_, content, anywhere=anywhere)
    require_unbarred("refuted" if refutes(content["confirmation"]) else None)
    return content, measured


def _curve(round_: OpenRound, measured: MeasuredPairs, other: OpenRound) -> tuple[Curve, int]:
    """Fitted on this many cases of another round, none with a certifying row's text or cluster."""
    require(
        digest(depends_on(other)) == digest(depends_on(round_)),
        f'"{other.name}" has another question, gates or projection than "{round_.name}".',
    )
    certifying = round_.state.cases(*RELATED, ids=measured.judgements["case_id"])
    pairs = measurement_of(other, measured.model, measured.served).judgements
    pairs = unrelated_pairs(other, pairs, certifying)
    require(pairs.height, "A recalibration is fitted on other cases than those that certify it.")
    values, outcomes = cut_on(judge(pairs, measured.question), round_.settings.analysis)
    return fit_isotonic(Cells.of(values, outcomes)), pairs.height
