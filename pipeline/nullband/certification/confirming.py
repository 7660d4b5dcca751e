"""A policy's own cutoffs and gates, tested on fresh cases with nothing left to choose."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from nullband.certification.choosing import (
    RELATED,
    certifiable,
    unrelated_pairs,
)
from nullband.certification.content import (
    require_unbarred,
    save_policy,
)
from nullband.certification.found_slices import was_slice_found_here
from nullband.certification.origin import depends_on, judge_of
from nullband.certification.standing import doubt_of
from nullband.core.analysis import Analysis
from nullband.core.errors import NullbandError, require
from nullband.core.hashing import digest
from nullband.core.rows import Row
from nullband.ledger import Ledger
from nullband.policy.migrations import current_confirmation
from nullband.policy.policy import Policy
from nullband.rounds.audits import audits_of
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.looks import held_note
from nullband.rounds.measured import one_look
from nullband.rounds.tries import picked_its_start
from nullband.schemas.policy import (
    Confirmation,
    Cut,
    GateCut,
    JudgeContent,
    PolicyContent,
    Promise,
    is_refuted,
    promises,
    scale_of,
    width_of,
)
from nullband.stats.cutoffs.appeals import leeway
from nullband.stats.cutoffs.claims import passing
from nullband.stats.cutoffs.gates import Audit
from nullband.stats.cutoffs.votes import Tally, accuracy_tally, recall_tally
from nullband.stats.judgements import sample_of
from nullband.stats.levels import Look, try_level
from nullband.stats.sample import Sample
from nullband.study.migrations import current_projection


def confirm_policy(round_: OpenRound, path: Path, *, model: str | None) -> Confirmation:
    """Test a policy's cutoffs on a later round. A policy gets one try, and so does a round."""
    policy = Policy.load(path)
    content = policy.content
    require(
        not policy.then,
        f"{path.name} is a cascade, which --confirm does not test. To test it on fresh cases, "
        "give a new round the same cascade setting.",
    )
    if earlier_try := content["confirmation"] or earlier_confirmation(
        round_, content, anywhere=True
    ):
        raise NullbandError(
            f'{path.name} has had its one confirmation, on "{earlier_try["round"]}".'
        )
    require(content["round"] != round_.name, "A policy is confirmed on a later round than its own.")
    _require_same_design(round_, content)
    if content["round"] and current_projection(content["projection"])["keep_names"]:
        require(
            round_.settings.projection.keep_names,
            f'The policy was measured with names left in, and "{round_.name}" strikes them. '
            "Confirm it on a round with projection = { keep_names = true }, or certify a new "
            "policy on this one.",
        )
    for key, value in depends_on(round_).items():
        same = content["round"] is None or digest(content.get(key)) == digest(value)
        require(same, f'"{round_.name}" differs from the policy in its {key}.')
    if (sources := round_.state.facts.frozen.get("sources")) and content["sources"]:
        require(
            sources == content["sources"], f'"{round_.name}" differs from the policy in its code.'
        )
    measured = certifiable(round_, model or content["model"], policy.served_model)
    if note := held_note(round_):
        raise NullbandError(note)
    require(
        measured.appeals or not content["appeals"],
        f'The policy is right by the majority of three looks, and in "{round_.name}" a slip would '
        "count against it. Confirm it on a new round with appeals = true.",
    )
    measured = replace(measured, appeals=content["appeals"])
    # Its own scores may be of no use on these cases, which is all the more reason to test it.
    require_unbarred("pilot" if round_.settings.purpose == "pilot" else None)
    require_unbarred("slice_found_here" if was_slice_found_here(round_) else None)
    require_unbarred(doubt_of(round_, measured))
    _require_same_form(round_, content["judge"], judge_of(round_, measured))
    origin = (
        Ledger.of(round_.study, content["round"])
        if content["round"] in Ledger.rounds(round_.study)
        else None
    )
    fresh = measured.voting()
    # The round that a recalibration was fitted on has had its say in the cutoffs too.
    for name in {content["round"], content["recalibrated_on"]} & {*Ledger.rounds(round_.study)}:
        theirs = Ledger.of(round_.study, name or "").read(round_.question)
        fresh = unrelated_pairs(round_, fresh, theirs.cases(*RELATED, where=pl.col("answered")))
    require(
        fresh.height,
        f'Every case of "{round_.name}", or its cluster, was also in a round that made the policy.',
    )
    passed_over = _could_have_confirmed(round_, content, measured.served)
    passed_over += picked_its_start(round_)
    with round_.writing() as entry:
        require(
            all(made["result"]["round"] != round_.name for made in entry.state.facts.confirmations),
            f'"{round_.name}" has been used for a confirmation. It takes a new round.',
        )
        # Texts and clusters that recur are no fresh evidence, but the policy decides them too.
        unrelated = sample_of(
            fresh, measured.question, unscored=measured.undrawn, appeals=measured.appeals
        )
        result = confirmation(
            content,
            [unrelated, measured.sample()],
            Look(try_level(passed_over), one_look(round_)),
            audits_of(round_),
        )
        result |= {"round": round_.name, "ledger_head": round_.ledger.head}
        about: Row = {"policy": _identity(content), "model": content["model"]}
        about |= {"served": content["served_model"], "result": result}
        entry.record("confirmation", **about)
        save_policy(content | {"confirmation": result}, path)
    if origin:  # So that writing the policy again needs no other ledger than its own.
        with origin.writing(round_.question) as entry:
            entry.record("confirmation", **about)
    return result


def earlier_confirmation(
    round_: OpenRound, content: PolicyContent, *, anywhere: bool
) -> Confirmation | None:
    """The ledgers remember a policy's one try, so a fresh copy of the file gets no second."""
    study, wanted = round_.study, _identity(content)
    others = (name for name in Ledger.rounds(study) if Ledger.of(study, name).mentions(wanted))
    for name in others if anywhere else [round_.name]:
        for record in Ledger.of(study, name).read(round_.question).facts.confirmations:
            if record["policy"] == wanted:
                return current_confirmation(
                    record["result"], content["target"], content["weighted"]
                )
    return None


def _could_have_confirmed(round_: OpenRound, content: PolicyContent, served: str | None) -> int:
    """The other fresh rounds that this version has answered. The luckiest could be picked."""
    names = set(Ledger.rounds(round_.study)) - {
        round_.name,
        content["round"],
        content["recalibrated_on"],
    }
    others = (OpenRound.of_ledger(round_.study, name, round_.question) for name in names)
    return sum(
        other.settings.purpose == "measure"
        and not (other.settings.source or other.settings.guide)
        and any(served in versions for versions in other.state.facts.served.values())
        for other in filter(None, others)
    )


def _require_same_design(round_: OpenRound, content: PolicyContent) -> None:
    """Checked before the policy's one try is spent."""
    require(
        round_.settings.draw != "guided" and not round_.settings.guide,
        f'"{round_.name}" is a guided round, so most of its cases were picked for their scores. '
        "Confirm the policy on a round that is drawn at random.",
    )
    drawn = round_.state.cases("cluster", "weight")
    for key, needed in (("cluster", content["clustered"]), ("weight", content["weighted"])):
        require(
            not needed or drawn[key].count(),
            f'The policy was certified with a {key} for each case, and "{round_.name}" was drawn '
            f"without. Set [corpus] {key}, and confirm it on a new round.",
        )
    asked = round_.settings.question.labels
    require(
        set(content["options"]) <= set(asked),
        f'"{round_.name}" differs from the policy in its options.',
    )


def _require_same_form(
    round_: OpenRound, certified: JudgeContent | None, later: JudgeContent | None
) -> None:
    """A score means the same only on the same scale, and from as many votes."""

    def form(judge: JudgeContent) -> object:
        votes, scale = width_of(judge), scale_of(judge)
        sure_in = {own["sure_in"] for own in judge["forms"]}
        return votes, sure_in, scale.confidence_order, scale.grades, judge["numbers"] == "any"

    if certified and later:
        same = form(certified) == form(later)
    else:  # A model's probabilities may all happen to be 0 or 1.
        same = not certified and (not later or later["numbers"] == "certain")
    require(
        same,
        f'The model answers in another form in "{round_.name}" than the policy was certified on. '
        "It needs probabilities for probabilities, or as many votes with the same "
        "confidence_order and grades.",
    )


def _identity(content: PolicyContent) -> str:
    """The same for a policy that is written again, whatever else its ledger has gained."""
    own = (content["accept"], content["reject"], *content["options"].values())
    cuts = [cut and (cut["cutoff"], cut["n"]) for cut in own]
    return digest(content["round"], content["model"], content["served_model"], cuts)[:16]


def confirmation(
    content: PolicyContent, samples: Sequence[Sample], look: Look, audits: Sequence[Audit] = ()
) -> Confirmation:
    """Each promise must reach its own target. It must do so on each of the `samples`.

    A policy is confirmed only if every one passes, so each may use the whole level.
    """
    result: Confirmation = {"confirmed": True}
    for promise in promises(content):
        cuts = (tested(content, promise, sample, look) for sample in samples)
        cut = min(cuts, key=lambda own: (not is_refuted(own), own["lower_bound"] or 0))
        result["confirmed"] &= (cut["lower_bound"] or 0) >= cut["target"]
        if cut["measure"] == "recall":
            result["recall"], result["recall_side"] = cut, promise.side
        elif promise.option is not None:
            result.setdefault("options", {})[promise.option] = cut
        else:
            result[promise.side] = cut
    for audit in (audit for audit in audits if audit.gate in content["certified_gates"]):
        gate = gate_cut(audit.tally(), content["certified_gates"][audit.gate]["target"], look)
        result["confirmed"] &= (gate["lower_bound"] or 0) >= gate["target"]
        result.setdefault("gates", {})[audit.gate] = gate
    return result


def gate_cut(tally: Tally, target: float, look: Look) -> GateCut:
    return {
        "target": target,
        "n": tally.n,
        "n_right": tally.n_right,
        "lost": tally.lost,
        "lower_bound": tally.lower_bound(target, look),
        "level": look.level,
    }


def tested(content: PolicyContent, promise: Promise, sample: Sample, look: Look) -> Cut:
    side, option, cut, *_ = promise
    # A recall may have been shown for a wider cutoff than the one that the policy acts on.
    cutoff, scored = (content[side] or cut)["cutoff"], sample.scored
    if scored.kind == "truth":
        analysis, right = Analysis(), scored.y == (side == "accept")
    else:
        analysis = Analysis(signal=content["signal"])  # type: ignore[arg-type]
        name = scored.signal_name(content["signal"])
        require(name in scored.signals, "These answers lack the signal that the policy cuts on.")
        right = scored.signals[name].right
    taken = passing(scored, analysis, side, cutoff, option)
    if cut["measure"] == "recall":
        tally = recall_tally(sample, taken, ~right)
    else:
        tally = accuracy_tally(sample, taken, right, leeway(scored, analysis))
    return cut | {
        "cutoff": cutoff,
        "n": tally.n,
        "n_right": tally.n_right,
        "lost": tally.lost,
        "share": sample.share_of(np.flatnonzero(taken)),
        "accuracy": tally.accuracy,
        "lower_bound": tally.lower_bound(cut["target"], look),
        "level": look.level,
    }
