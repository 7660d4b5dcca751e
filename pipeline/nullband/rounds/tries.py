"""Tries: each test for a certificate spends part of the study's 5%, and the ledger records it.

A try's level is fixed when its model first answers, so no later try withdraws a certificate.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache

import polars as pl

from nullband.core.errors import NullbandError
from nullband.core.files import locked
from nullband.core.rows import Row
from nullband.core.values import fold
from nullband.ledger import Ledger, State
from nullband.rounds.frozen import OpenRound
from nullband.rounds.guided import Pool
from nullband.rounds.measured import (
    MeasuredPairs,
    is_biased,
    is_finished,
    is_sampled_at_random,
    measurements,
    one_look,
    reached,
    scoring_version,
)
from nullband.rounds.migrations import unrecorded_level, unrecorded_order
from nullband.rounds.same_question import is_same_try
from nullband.stats.cutoffs.certifier import could_certify
from nullband.stats.cutoffs.guided import GuidedWalk
from nullband.stats.levels import PROMISE, Look, try_level
from nullband.study.models import identity

_ENLARGED = "enlarged beyond "


@dataclass(frozen=True)
class Try:
    """One model's test in one round.

    Two tries are of the same model if they share one of their `keys`. A `free` one could not have
    certified anything. `earlier` lists the tries that this one paid for. `up_to` is the size of the
    draw if the try was one look at a finished round, and None if it may be looked at again.
    Its `number` is 0 until it has been given its level.
    """

    round: str
    model: str
    served: str
    keys: Sequence[str]
    variant: str = ""
    free: bool = False
    level: float = PROMISE
    number: int = 0
    models: int = 1
    earlier: Sequence[Row] = ()
    up_to: int | None = None

    @property
    def name(self) -> Row:
        return {key: getattr(self, key) for key in ("round", "model", "served", "variant")}

    def follows(self, other: "Try") -> bool:
        return any(other.name.items() <= row.items() for row in self.earlier)

    def same_model(self, other: "Try") -> bool:
        by_name = not (self.keys and other.keys)  # All that a lost ledger leaves.
        return self.model == other.model if by_name else not set(self.keys).isdisjoint(other.keys)


def tries_of(round_: OpenRound) -> dict[tuple[str, str], Try]:
    """Each measurement's latest try."""
    return {(own.model, own.served): own for own in _on_the_plain_answers(round_)}


def looks_of(round_: OpenRound, model: str, served: str) -> list[Look]:
    """A measurement's tests. Enlarging a round adds a try, and leaves the earlier one standing."""
    own = (t for t in _on_the_plain_answers(round_) if (t.model, t.served) == (model, served))
    return [look_at(round_, found) for found in own]


def look_at(round_: OpenRound, own: Try) -> Look:
    """Blanks that have no vote can be filled in afterwards, so they leave no look the only one."""
    blanks = is_sampled_at_random(round_) and round_.state.count(
        ~pl.col("gated") & ~pl.col("reached")
    )
    return Look(own.level, own.up_to is not None and not blanks, own.up_to)


def next_look(round_: OpenRound, own: Try) -> float:
    """The level of a look with more labels, as a share of this one's."""
    if own.free or (own.up_to is None and not round_.settings.guide):
        return 1
    return try_level(own.number, own.models) / own.level


def guide_level(round_: OpenRound) -> float:
    return tries_of(round_)[round_.settings.guide or "", scoring_version(round_) or ""].level


def guided_walk(round_: OpenRound, pairs: MeasuredPairs) -> GuidedWalk | None:
    """The walk that certifies, if these are the pairs of a guided round's guide."""
    if not pairs.served or (pairs.model, pairs.served) != (
        round_.settings.guide,
        scoring_version(round_),
    ):
        return None
    return Pool(round_).walk(guide_level(round_), revealed_only=True)


def _on_the_plain_answers(round_: OpenRound) -> list[Try]:
    """A try that the ledger does not record is worked out from the others."""
    found = [*_recorded(round_.state), *_priced(round_, _unrecorded(round_), newest=False)]
    latest = {tuple(own.name.values()): own for own in found}
    return [own for own in latest.values() if not own.variant or own.variant.startswith(_ENLARGED)]


def record_tries(round_: OpenRound, *, newest: bool) -> None:
    """Fix the level of each measurement that has none. `newest` says that it was just answered."""
    if fresh := _unrecorded(round_):
        _record(round_, fresh, newest)


def variant_try(round_: OpenRound, model: str, served: str, variant: str) -> Try:
    """One more test on the same answers, such as a recalibration. Repeating it costs nothing."""
    record_tries(round_, newest=False)
    wanted = replace(tries_of(round_)[model, served], variant=variant, free=False, number=0)
    if not any(own.name == wanted.name for own in _recorded(round_.state)):
        _record(round_, [wanted], newest=True)
    return next(own for own in _recorded(round_.state) if own.name == wanted.name)


def variant_tries(round_: OpenRound, model: str, served: str, variant: str) -> list[Try]:
    """The recorded tries of a variant, with those that it took again as the round was enlarged."""
    return [
        own
        for own in _recorded(round_.state)
        if (own.model, own.served) == (model, served)
        and own.variant.partition(f", {_ENLARGED}")[0] == variant
    ]


def next_tries(round_: OpenRound) -> list[Try]:
    """What the round's models that have not answered yet would be tested at."""
    settings, state = round_.settings, round_.state
    if settings.purpose != "measure" or is_biased(round_):
        return []
    planned = [
        Try(round_.name, name, served, _keys(name, identity(entry), served))
        for name, entry in settings.models.items()
        if name not in state.facts.served and not settings.only_trains(entry)
        for served in [str(identity(entry).get("model", ""))]
    ]
    return _priced(round_, planned, newest=True)


def _record(round_: OpenRound, fresh: list[Try], newest: bool) -> None:
    with locked(round_.study.scratch("locks/tries")), round_.writing() as entry:
        held = [(own.name, own.free, own.up_to) for own in _recorded(entry.state)]
        for own in _priced(
            round_, [t for t in fresh if (t.name, t.free, t.up_to) not in held], newest
        ):
            entry.record("try", **asdict(own))


def _recorded(state: State) -> list[Try]:
    return [
        Try(**{key: value for key, value in record.items() if key in Try.__dataclass_fields__})
        for record in state.facts.tries
    ]


def _unrecorded(round_: OpenRound) -> list[Try]:
    """What the ledger has yet to record: new tries, and those that have become one look."""
    state, settings, found = round_.state, round_.settings, []
    if is_biased(round_) or state.triage:
        return []
    plain = (t for t in _recorded(state) if not t.variant or t.variant.startswith(_ENLARGED))
    held = {(own.model, own.served): own for own in plain}
    pairs = cache(lambda: {(m.model, m.served): m for m in measurements(round_, held=True)})
    for model, served in (
        (m, version) for m, each in state.facts.served.items() for version in each
    ):
        own = held.get((model, served))
        if own and not own.free:
            found += _continued(round_, own)
        elif measured := pairs().get((model, served)):
            free = settings.purpose == "pilot" or not _could_certify(round_, measured)
            up_to = state.count() if one_look(round_) else None
            if not (own and free and own.up_to == up_to):
                keys = _keys(model, state.facts.models[model]["identity"], served)
                found.append(Try(round_.name, model, served, keys, free=free, up_to=up_to))
    return found


def _continued(round_: OpenRound, own: Try) -> list[Try]:
    """A round that is finished unseen becomes one look. Answers past that look are another try."""
    state = round_.state
    if own.up_to is None:
        return [replace(own, up_to=state.count())] if not own.variant and one_look(round_) else []
    later = state.cases(where=pl.col("answered") & (pl.col("position") >= own.up_to))
    if later.is_empty():
        return []
    answered = state.answers(own.model, "served").filter(served=own.served)
    if later.join(answered, on="case_id").is_empty():  # Another version's answers are no try of it.
        return []
    up_to = state.count() if is_finished(round_) else None
    return [Try(own.round, own.model, own.served, own.keys, f"{_ENLARGED}{own.up_to}", up_to=up_to)]


def _could_certify(round_: OpenRound, measured: MeasuredPairs) -> bool:
    """By the scores alone, supposing the best of every case that is still to come."""
    state, settings = round_.state, round_.settings
    if (measured.model, measured.served) == (settings.guide, scoring_version(round_)):
        return Pool(round_).walk(PROMISE).is_possible
    unreached = state.count(~pl.col("gated")) - state.count(reached(round_))
    sample = measured.sample()
    unseen = unreached + sample.unscored + sample.undecided
    return could_certify(sample, settings.analysis, PROMISE, unseen=unseen)


def _keys(name: str, identity: Row, served: str) -> list[str]:
    """What a model is known by, so that another name, wording or projection is no fresh start."""
    match identity["kind"]:
        case "python":
            return [f"name:{name}", f"function:{identity['function']}"]
        case "local":
            learned = identity.get("train_on")
            learned = ",".join(learned) if isinstance(learned, list | tuple) else learned
            return [f"name:{name}", f"local:{learned}:{identity.get('teacher')}"]
        case "recorded" if served == "recorded":
            return [f"name:{name}", f"file:{identity['file']}:{identity.get('probability')}"]
    return [f"version:{served}"]


def _priced(round_: OpenRound, together: list[Try], newest: bool) -> list[Try]:
    """The tries with their levels, given the study's other tries on the same question."""
    settled, together = [t for t in together if t.number], [t for t in together if not t.number]
    if not together:
        return settled
    others, on_these_cases = _others(round_, together, newest)
    # Whoever reuses the cases of a free round could have picked it from among all the free ones.
    picked = any(other.free and other.round in on_these_cases for other in others)
    others = [other for other in others if picked or not other.free]
    others = [o for o in others if not any(o.name == own.name for own in together)]
    rivals: list[Try] = []
    for other in others:
        if other.round in on_these_cases and not any(map(other.same_model, [*together, *rivals])):
            rivals.append(other)
    priced = settled
    for own in together:
        same = [other for other in others if own.same_model(other)]
        before = len({(other.round, other.variant, other.number) for other in same})
        before += picked_its_start(round_)
        listed = [o for o in others if o in same or o.round in on_these_cases]
        earlier = [
            other.name
            | {"same_model": other in same, "same_labels": other.round in on_these_cases}
            | {"level": None if other.free else other.level}
            for other in listed
        ]
        models = len(together) + len(rivals)
        if newest:
            level = try_level(before, models)
        else:
            level = unrecorded_level(round_.settings.analysis, before, models)
        priced.append(replace(own, level=level, number=before + 1, models=models, earlier=earlier))
    return priced


def picked_its_start(round_: OpenRound) -> int:
    """A deployment's results can be seen day by day, so a start of one's own choice costs a try."""
    if round_.may_draw_afresh and round_.written.from_deployment:
        return int(bool(round_.written.since))
    return int(bool(round_.stretch_drawn and round_.stretch_drawn.since))


def _others(round_: OpenRound, together: list[Try], newest: bool) -> tuple[list[Try], set[str]]:
    """The tries that came before these, and the rounds that were asked about the same cases."""
    study, others, overlapping = round_.study, [], set()
    drawn = round_.state.cases()["case_id"]
    for name in Ledger.rounds(study):
        ledger = Ledger.of(study, name)
        try:
            states, found = ledger.states(), _lost(name, ledger)
        except NullbandError:  # That round's own run says what is wrong. Here it counts as a try.
            others += [Try(name, own.model, "", [], "unreadable ledger") for own in together]
            continue
        for question, theirs in states.items():
            if theirs.facts.served and (other := _on_the_same_question(round_, question, theirs)):
                found += _tries_in(round_, other, newest)
                same_ids = other.deployment == round_.deployment
                if same_ids and theirs.cases(ids=drawn, where=pl.col("answered")).height:
                    overlapping.add(name)
        latest = {tuple(own.name.values()): own for own in found}
        others += [own for own in latest.values() if not any(map(own.follows, together))]
    return others, overlapping | {round_.name}


def _on_the_same_question(round_: OpenRound, question: str, theirs: State) -> OpenRound | None:
    """Its answers may come in another order, and some may have been added or dropped."""
    if not (other := OpenRound.of_ledger(round_.study, theirs.round, question)):
        return None
    own, their = (set(map(fold, r.settings.question.labels)) for r in (round_, other))
    fits = 2 * len(own & their) > min(len(own), len(their))
    return other if fits and is_same_try(round_, question, theirs) else None


def _tries_in(round_: OpenRound, other: OpenRound, newest: bool) -> list[Try]:
    study, found = round_.study, _recorded(other.state)
    if other.name != round_.name and (
        newest or unrecorded_order(study, other.state) < unrecorded_order(study, round_.state)
    ):
        fresh = _unrecorded(other)
        for own in fresh:
            level = unrecorded_level(other.settings.analysis, 0, len(fresh))
            found.append(own if own.number else replace(own, level=level))
    if other.question == round_.question:
        return found
    return [
        replace(t, variant=f"as the question {other.question} {t.variant}".strip()) for t in found
    ]


def _lost(name: str, ledger: Ledger) -> list[Try]:
    """A ledger that was lost took its tries with it, and they still count."""
    return [
        Try(name, model, "", [], variant=f"lost ledger {number}")
        for number, loss in enumerate(ledger.losses, 1)
        for model in loss.get("models", ())
    ]
