"""A round's cascade: the first model where it is certified, else the second, else a person.

The first stage is that model's own certificate, which its own try has paid for. The second stage
is one more try of the second model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from nullband.certification.content import policy_content, save_policy
from nullband.certification.origin import origin_of, save_local_model
from nullband.certification.standing import evidence, standing_of
from nullband.core.errors import CONDITION_FAILED, NullbandError, require
from nullband.core.rows import Row
from nullband.report.cascade_words import obstacle_sentence
from nullband.rounds.frozen import OpenRound
from nullband.rounds.measured import MeasuredPairs, is_biased, measurements
from nullband.rounds.tries import Try, look_at, looks_of, tries_of, variant_tries, variant_try
from nullband.schemas.policy import PolicyContent
from nullband.stats.cells import Bools, Floats
from nullband.stats.cutoffs.certifier import Evidence, certify, decided
from nullband.stats.cutoffs.clearance import CertificateStanding
from nullband.stats.cutoffs.second_stage import hand_overs, second_stage
from nullband.stats.cutoffs.trials import Trial
from nullband.stats.judgements import sample_of


@dataclass(frozen=True)
class Stage:
    """One model's tests for the try `own`."""

    pairs: MeasuredPairs
    standing: CertificateStanding
    own: Try

    @property
    def chosen(self) -> list[Trial]:
        return [] if self.standing.barred_by else self.standing.certificate.chosen

    @property
    def certified(self) -> bool:
        return bool(self.chosen)


@dataclass(frozen=True)
class Cascade:
    """`alone` has each model's own certificate, and `stages` the cascade's if it was tested."""

    obstacle: str | None
    alone: tuple[Stage, ...] = ()
    stages: tuple[Stage, ...] = ()


def try_cascade(round_: OpenRound) -> Cascade:
    """Records the try, unless an obstacle keeps the second stage from being tested."""
    if round_.settings.purpose == "pilot":
        return Cascade("pilot")
    found = [] if is_biased(round_) else measurements(round_)
    each = [
        [pairs for pairs in found if pairs.model == name and pairs.judgements.height]
        for name in round_.settings.cascade
    ]
    if any(len(versions) != 1 for versions in each) or not _common(*each[0], *each[1])[0].height:
        return Cascade("unmeasured")
    [cheap], [dear] = each
    first, second = alone = tuple(
        Stage(pairs, standing_of(round_, pairs), tries_of(round_)[_key(pairs)])
        for pairs in (cheap, dear)
    )
    if not first.certified or second.standing.barred_by:
        return Cascade("barred" if first.certified else "first", alone)
    # If either model's test has grown since, this is another test, and so another try.
    name = f"cascade after {cheap.model} ({cheap.served})"
    grown = filter(None, dict.fromkeys([first.own.variant, second.own.variant]))
    variant_try(round_, *_key(dear), ", ".join([name, *grown]))
    tried = [_stages(round_, cheap, dear, own) for own in variant_tries(round_, *_key(dear), name)]
    standing = [stages for stages in tried if all(stage.certified for stage in stages)]
    if not standing:
        return Cascade("second", alone, tried[-1])
    frames = _common(cheap, dear)
    widest = max(reversed(standing), key=lambda s: _figures(round_, s, frames)["automated_share"])
    return Cascade(None, alone, widest)


def cascade_rows(round_: OpenRound) -> list[Row]:
    """The cascade, and then each of its models alone, on the cases that both answered."""
    if not round_.settings.cascade:
        return []
    found, (cheap, dear) = try_cascade(round_), round_.settings.cascade
    row: Row = {"model": cheap, "other_model": dear, "n": 0}
    row |= {"certified": not found.obstacle, "obstacle": found.obstacle}
    if not found.alone:
        return [row]
    frames = _common(*(stage.pairs for stage in found.alone))
    row["n"] = frames[0].height
    if found.stages:
        row |= {"level": found.stages[1].own.level, "try_number": found.stages[1].own.number}
    if not found.obstacle:
        row |= _figures(round_, found.stages, frames)
    return [row] + [
        {"model": stage.pairs.model, "n": frame.height, "certified": stage.certified}
        | _figures(round_, [stage], [frame])
        for stage, frame in zip(found.alone, frames, strict=True)
    ]


def write_cascade(round_: OpenRound, path: Path, *, audit_share: float) -> PolicyContent:
    content, stages = certified_cascade(round_, path, audit_share=audit_share)
    for stage, beside in zip(stages, _paths(path), strict=True):
        save_local_model(round_, stage.pairs, beside)
    save_policy(content, path)
    return content


def certified_cascade(
    round_: OpenRound, path: Path, *, audit_share: float
) -> tuple[PolicyContent, Sequence[Stage]]:
    """The first model's policy, with the second's as its `then`."""
    require(
        round_.settings.cascade,
        f'The round "{round_.name}" has no cascade. Name two of its models in its section, in the '
        'order in which they are asked: cascade = ["cheap", "dear"]',
    )
    found, analysis = try_cascade(round_), round_.settings.analysis
    if found.obstacle:
        told = obstacle_sentence(found.obstacle, *round_.settings.cascade)
        raise NullbandError(f"The cascade is not certified. {told}", CONDITION_FAILED)
    contents = []
    for stage, beside in zip(found.stages, _paths(path), strict=True):
        origin = origin_of(round_, stage.pairs, beside)
        own = policy_content(stage.standing, analysis, origin, audit_share=audit_share)
        own["earlier_tries"] = [row["round"] for row in stage.own.earlier]
        contents.append(own)
    first, second = contents
    first["then"] = second
    return first, found.stages


def _paths(path: Path) -> tuple[Path, Path]:
    """Each stage's local model is saved beside one of these."""
    return path, path.with_suffix(".then.json")


def _key(pairs: MeasuredPairs) -> tuple[str, str]:
    return pairs.model, pairs.served or ""


def _stages(
    round_: OpenRound, cheap: MeasuredPairs, dear: MeasuredPairs, own: Try
) -> tuple[Stage, Stage]:
    """The cascade as it stood at that try, whatever the round has gained since."""
    analysis, look = round_.settings.analysis, look_at(round_, own)
    looks = looks_of(round_, *_key(cheap))
    if look.up_to:
        looks = [seen for seen in looks if seen.up_to and seen.up_to <= look.up_to] or looks
    seen = evidence(round_, cheap, looks)
    found = certify(analysis, *seen)
    standing = CertificateStanding(found, seen[-1].sample, cheap.judgements.height)
    first = Stage(cheap, standing, tries_of(round_)[_key(cheap)])
    # A case that the first failed on goes to a person. One that it has not scored may be handed on.
    answered = cheap.voting(look.up_to).filter(~pl.col("failed"))
    scored = answered.filter(pl.col("probability").is_not_null())
    left = scored.filter(~_decided(round_, first, scored)).select("position")
    handed = sample_of(
        dear.voting(look.up_to).join(left, "position", how="semi", maintain_order="left"),
        dear.question,
        unscored=answered.height - scored.height + dear.undrawn,
    )
    second = second_stage(Evidence(handed, look), found, analysis, hand_overs(seen, analysis))
    return first, Stage(dear, CertificateStanding(second, handed, dear.judgements.height), own)


def _decided(round_: OpenRound, stage: Stage, scored: pl.DataFrame) -> Bools:
    return decided(sample_of(scored, stage.pairs.question), round_.settings.analysis, stage.chosen)


def _common(one: MeasuredPairs, other: MeasuredPairs) -> list[pl.DataFrame]:
    """Each one's rows for the cases that both scored, in the order of the draw."""
    own, theirs = (pairs.voting().drop_nulls("probability") for pairs in (one, other))
    return [
        rows.join(others, "position", how="semi", maintain_order="left")
        for rows, others in ((own, theirs), (theirs, own))
    ]


def _figures(round_: OpenRound, stages: Sequence[Stage], frames: list[pl.DataFrame]) -> Row:
    """Each stage is asked about, and paid for, the cases that those before it leave."""
    weights = frames[0]["weight"].to_numpy()
    left, asked, cost = np.ones(len(weights), dtype=bool), [], 0.0
    for stage, frame in zip(stages, frames, strict=True):
        asked.append(float(np.average(left, weights=weights)))
        cost += float(np.average(left * _costs(round_, stage.pairs.model, frame), weights=weights))
        left &= ~_decided(round_, stage, frame)
    return {
        "automated_share": float(np.average(~left, weights=weights)),
        "handed_over_share": asked[1] if asked[1:] else None,
        "cost_per_1000_usd": None if np.isnan(cost) else 1000 * cost,
    }


def _costs(round_: OpenRound, model: str, cases: pl.DataFrame) -> Floats:
    """What each case's answer cost, or NaN if that is unknown. A local model costs nothing."""
    if model in round_.state.facts.training:
        return np.zeros(cases.height)
    paid = round_.state.answers(model, "cost")
    costs = cases.select("case_id").join(paid, "case_id", how="left", maintain_order="left")
    return costs["cost"].fill_null(strategy="mean").to_numpy()
