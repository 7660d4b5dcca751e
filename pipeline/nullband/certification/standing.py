"""What a round's ledger certifies of one model version. Its tables and its policy both say this."""

from collections.abc import Sequence

from nullband.certification.found_slices import was_slice_found_here
from nullband.policy.migrations import current_confirmation
from nullband.rounds.audits import audits_of
from nullband.rounds.frozen import OpenRound
from nullband.rounds.measured import MeasuredPairs
from nullband.rounds.migrations import confirmed_model
from nullband.rounds.repeats import marked_cases
from nullband.rounds.tries import guided_walk, looks_of, next_look, tries_of
from nullband.schemas.policy import refutes
from nullband.stats.answers import beats_constant
from nullband.stats.calibration.verdict import is_blind
from nullband.stats.cutoffs.certifier import Evidence, certify, certify_guided
from nullband.stats.cutoffs.clearance import CertificateStanding, barred_by
from nullband.stats.cutoffs.giving_in import Doubt
from nullband.stats.levels import Look


def standing_of(round_: OpenRound, pairs: MeasuredPairs) -> CertificateStanding:
    analysis, served = round_.settings.analysis, pairs.served or ""
    own = tries_of(round_).get((pairs.model, served))
    further = next_look(round_, own) if own else 1
    if walk := guided_walk(round_, pairs):
        found = certify_guided(walk)
        bar = barred(round_, pairs)
        return CertificateStanding(found, walk.pool, walk.spent, bar, further, walk.labels_left)
    seen = evidence(round_, pairs, looks_of(round_, pairs.model, served) or [Look()])
    found = certify(analysis, *seen)
    return CertificateStanding(
        found, seen[-1].sample, pairs.judgements.height, barred(round_, pairs), further
    )


def evidence(round_: OpenRound, pairs: MeasuredPairs, looks: Sequence[Look]) -> list[Evidence]:
    """What had been drawn at each look."""
    return [Evidence(pairs.sample(own.up_to), own, audits_of(round_, own.up_to)) for own in looks]


def barred(round_: OpenRound, pairs: MeasuredPairs) -> str | None:
    """Why the measurement can certify nothing, whatever its bounds."""
    judged = pairs.judged if pairs.judgements.height else None  # A random share can be empty.
    return barred_by(
        blind=judged is not None and is_blind(judged.cells, beats_constant(judged)),
        pilot=round_.settings.purpose == "pilot",
        refuted=refuting_round(round_, pairs) is not None,
        slice_found_here=was_slice_found_here(round_),
    ) or doubt_of(round_, pairs)


def doubt_of(round_: OpenRound, pairs: MeasuredPairs) -> Doubt | None:
    """What the guard holds against its appeals."""
    cases = marked_cases(round_).get(pairs.model) if pairs.appeals else None
    return cases.repeats.doubt if cases else None


def refuting_round(round_: OpenRound, pairs: MeasuredPairs) -> str | None:
    """The later round whose cases spoke against this model's policy, if one did."""
    for record in round_.state.facts.confirmations:
        result, own = record["result"], (pairs.model, pairs.served)
        if result["round"] != round_.name and confirmed_model(record, own) == own:
            weighted = bool(round_.sampling().get("weight"))
            if refutes(current_confirmation(result, round_.settings.analysis.target, weighted)):
                return str(result["round"])
    return None
