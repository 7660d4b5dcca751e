"""A round's certificate as a policy, and its confirmation on a later round."""

from dataclasses import asdict
from pathlib import Path

import polars as pl

from nullband.core.errors import NullbandError, nearest, require, some
from nullband.core.hashing import digest
from nullband.core.rows import Row
from nullband.ledger import Ledger
from nullband.production.certificate import (
    Origin,
    certificate,
    confirmation,
    cut_on,
    recalibrated_trials,
    require_unbarred,
    save_policy,
)
from nullband.production.policy import Policy
from nullband.protocol.frozen import OpenRound, plain
from nullband.protocol.measured import Pairs, is_biased, measurements, one_look
from nullband.protocol.payloads import unchanged
from nullband.protocol.tries import guided_walk, look_at, looks_of, tries_of, variant_try
from nullband.schemas.policy import Confirmation, PolicyContent
from nullband.stats.cells import Cells
from nullband.stats.isotonic import Curve, fit_isotonic
from nullband.stats.judgements import judge, trials_of
from nullband.stats.levels import look_level
from nullband.stats.measurement import read_whole
from nullband.stats.verdict import barred_by


def write_policy(
    round_: OpenRound,
    path: Path,
    *,
    model: str | None,
    served_model: str | None = None,
    recalibrate_on: str | None = None,
    audit_share: float,
) -> PolicyContent:
    """Trying a recalibration is one more try on the same labels."""
    measured = _certifiable(round_, model, served_model)
    curve = _curve(round_, measured, round_.other(recalibrate_on)) if recalibrate_on else None
    training = round_.state.facts.training.get(measured.model)
    saved = path.with_suffix(".skops") if training else None
    columns = _frozen_columns(round_)
    origin = Origin(
        round=round_.name,
        model=measured.model,
        served_model=measured.served,
        ledger_head=round_.ledger.head,
        **_depends_on(round_),
        sources=round_.state.facts.frozen.get("sources", {}),
        text_columns=columns["text"],
        hidden_columns=columns["hidden"],
        local_model=saved.name if saved else None,
    )
    key, analysis = (measured.model, measured.served or ""), round_.settings.analysis
    judged, own = judge(measured.distinct, measured.question), tries_of(round_)[key]
    if walk := guided_walk(round_, measured):
        require(
            not curve,
            "A guided round picked its cases by the plain scores: leave out --recalibrate.",
        )
        trials = walk.trials()
    elif curve:
        own = variant_try(round_, *key, f"recalibrated on {recalibrate_on}")
        trials = recalibrated_trials(judged, analysis, look_at(round_, own), curve)
    else:
        trials = trials_of(measured.distinct, measured.question, analysis, looks_of(round_, *key))
    content = certificate(judged, analysis, trials, origin, curve=curve, audit_share=audit_share)
    content["earlier_tries"] = [row["round"] for row in own.earlier]
    format_1 = "columns" not in round_.state.facts.frozen  # It recorded one only where it was made.
    content["confirmation"] = _earlier_confirmation(round_, content, anywhere=format_1)
    if training and saved:
        from nullband.protocol.training import load_model

        load_model(round_, training).save(saved)
    save_policy(content, path)
    return content


def confirm_policy(round_: OpenRound, path: Path, *, model: str | None) -> Confirmation:
    """Test a policy's cutoffs on a later round. A policy gets one try, and so does a round."""
    policy = Policy.load(path)
    content = policy.content
    if earlier_try := content["confirmation"] or _earlier_confirmation(
        round_, content, anywhere=True
    ):
        raise NullbandError(
            f'{path.name} has had its one confirmation, on "{earlier_try["round"]}".'
        )
    require(content["round"] != round_.name, "A policy is confirmed on a later round than its own.")
    for key, value in _depends_on(round_).items():
        same = content["round"] is None or digest(content.get(key)) == digest(value)
        require(same, f'"{round_.name}" differs from the policy in its {key}.')
    if (sources := round_.state.facts.frozen.get("sources")) and content["sources"]:
        require(
            sources == content["sources"], f'"{round_.name}" differs from the policy in its code.'
        )
    measured = _certifiable(round_, model or content["model"], policy.served_model)
    origin = (
        Ledger.of(round_.study, content["round"])
        if content["round"] in Ledger.rounds(round_.study)
        else None
    )
    fresh = measured.distinct
    if origin:
        used = origin.read(round_.question).cases("text", where=pl.col("answered"))
        fresh = _without_texts(round_, fresh, used)
    require(
        fresh.height, f'Every case of "{round_.name}" was also in the round that made the policy.'
    )
    with round_.writing() as entry:
        require(
            all(made["result"]["round"] != round_.name for made in entry.state.facts.confirmations),
            f'"{round_.name}" has been used for a confirmation. It takes a new round.',
        )
        level = look_level(one_look=one_look(round_))
        result = confirmation(policy, judge(fresh, measured.question), level)
        result |= {"round": round_.name, "ledger_head": round_.ledger.head}
        entry.record("confirmation", policy=_identity(content), result=result)
        save_policy(content | {"confirmation": result}, path)
    if origin:  # So that writing the policy again needs no other ledger than its own.
        with origin.writing(round_.question) as entry:
            entry.record("confirmation", policy=_identity(content), result=result)
    return result


def _identity(content: PolicyContent) -> str:
    """The same for a policy that is written again, whatever else its ledger has gained."""
    cuts = [side and (side["cutoff"], side["n"]) for side in (content["accept"], content["reject"])]
    return digest(content["round"], content["model"], content["served_model"], cuts)[:16]


def _earlier_confirmation(
    round_: OpenRound, content: PolicyContent, *, anywhere: bool
) -> Confirmation | None:
    """The ledgers remember a policy's one try, so a fresh copy of the file gets no second."""
    study, wanted = round_.study, _identity(content)
    others = (name for name in Ledger.rounds(study) if Ledger.of(study, name).mentions(wanted))
    for name in others if anywhere else [round_.name]:
        for record in Ledger.of(study, name).read(round_.question).facts.confirmations:
            if record["policy"] == wanted:
                result: Confirmation = record["result"]
                return result
    return None


def _without_texts(round_: OpenRound, pairs: pl.DataFrame, used: pl.DataFrame) -> pl.DataFrame:
    """The round's pairs, less those whose text is among the `used` ones."""
    others = round_.state.cases("text").join(used, on="text", how="anti")
    return pairs.join(others, on="case_id", how="semi", maintain_order="left")


def _depends_on(round_: OpenRound) -> Row:
    settings = round_.settings
    return {
        "question": asdict(settings.question),
        "gates": plain(settings.gates),
        "projection": asdict(settings.projection),
        "code": round_.state.facts.frozen.get("code", {}),
    }


def _certifiable(round_: OpenRound, model: str | None, served: str | None) -> Pairs:
    name = round_.name
    require(
        round_.settings.purpose != "triage", f'"{name}" is a triage round: it certifies nothing.'
    )
    require(not is_biased(round_), f'"{name}" is drawn from disagreements: it certifies nothing.')
    measured = _measurement(round_, model, served)
    reading = read_whole(measured.judged, round_.settings.analysis, measured.lost_share)
    barred = barred_by(
        reading,
        0 if measured.model == round_.settings.guide else measured.lost_share,
        pilot=round_.settings.purpose == "pilot",
    )
    require_unbarred(barred, measured.lost, measured.lost_share)
    return measured


def _frozen_columns(round_: OpenRound) -> dict[str, list[str]]:
    """Format 1 did not freeze them, so its corpus must still give the texts that were sent."""
    if frozen := round_.state.facts.frozen.get("columns"):
        return dict(frozen)
    columns = round_.columns()
    if columns["text"] and round_.study.path(round_.study.settings.corpus.path).exists():
        present = round_.state.cases(ids=round_.corpus.ids, where=pl.col("answered"))["case_id"]
        require(
            2 * len(unchanged(round_, present)) >= len(present),
            f'[corpus] text no longer gives the texts that "{round_.name}" was measured on, so a '
            "policy would send others. Put that setting back.",
        )
    return columns


def _measurement(round_: OpenRound, model: str | None, served: str | None) -> Pairs:
    found = [measured for measured in measurements(round_) if measured.judgements.height]
    require(found, f'"{round_.name}" has no measured answers yet. Run: nullband run {round_.name}')
    names = sorted({measured.model for measured in found})
    require(model or len(names) == 1, f"Name the model with --model: {some(names)}.")
    model = model or names[0]
    require(model in names, f'"{model}" has no answers in "{round_.name}". {nearest(model, names)}')
    found = [measured for measured in found if measured.model == model]
    versions = some([measured.served for measured in found])
    found = [measured for measured in found if served in (None, measured.served)]
    require(found, f'In "{round_.name}", {model} was served as {versions}, not as {served}.')
    require(len(found) == 1, f"{model} was served as {versions}. Choose one with --served-model.")
    return found[0]


def _curve(round_: OpenRound, measured: Pairs, other: OpenRound) -> Curve:
    """Fitted on another round, without any text that is also among the certifying rows."""
    require(
        digest(_depends_on(other)) == digest(_depends_on(round_)),
        f'"{other.name}" has another question, gates or projection than "{round_.name}".',
    )
    certifying = round_.state.cases("text", ids=measured.judgements["case_id"])
    pairs = _measurement(other, measured.model, measured.served).judgements
    pairs = _without_texts(other, pairs, certifying)
    require(pairs.height, "A recalibration is fitted on other cases than those that certify it.")
    values, outcomes = cut_on(judge(pairs, measured.question), round_.settings.analysis)
    return fit_isotonic(Cells.of(values, outcomes))
