"""The ledger's record `draw`: the settings of a draw, and what the corpus was like."""

import polars as pl

from nullband.core.hashing import digest
from nullband.ledger.records import Record
from nullband.rounds.draw.drawn import (
    heaviest_weight,
)
from nullband.rounds.draw.families import families_hash
from nullband.rounds.draw.new_cases import draws_only_labelled, draws_unique_texts, random_share
from nullband.rounds.draw.random_pick import is_refuted_by_scores
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.label_files import study_cases
from nullband.study import usercode


def draw_record(round_: OpenRound) -> Record:
    """The record as it should be now, with None or False for what does not apply.

    `restart` says that the cases drawn so far are dropped.
    """
    settings, state, before = round_.settings, round_.state, round_.state.facts.draw
    how, gates, sample = _how(round_), gates_hash(round_), settings.size or 0
    smaller = 0 < sample < (before.get("sample") or state.count())
    other_settings = before.get("how") != how or before.get("gates") != gates
    restart = (
        bool(before)
        and round_.may_draw_afresh
        and (smaller or other_settings or "vanished" in before)
    )
    kept = {} if restart else before
    asked = "projection" in state.facts.frozen  # A later export cannot withdraw a certificate.
    claims_random = bool(settings.sampled_at_random and settings.labels)
    return {
        "how": how,
        "gates": gates,
        "sample": sample,
        "corpus": None if round_.stretch else len(round_.corpus.ids),
        "chosen_by": settings.cases,
        "heaviest": before.get("heaviest") if asked else heaviest_weight(round_) or None,
        "families": before.get("families") if asked else families_hash(round_),
        "vanished": kept.get("vanished"),
        **_blank_rows(round_, kept, asked),
        "not_random": claims_random and is_refuted_by_scores(round_),
        "traffic": round_.stretch._asdict() if round_.stretch else None,
        "restart": restart,
    }


def is_news(record: Record, before: Record) -> bool:
    """Whether the ledger needs it. A stored record leaves out what does not apply."""
    keys = record.keys() - {"restart"}
    return record["restart"] or any((before.get(k) or None) != (record[k] or None) for k in keys)


def gates_hash(round_: OpenRound) -> str:
    gates, root = round_.settings.gates, round_.study.root
    code = usercode.fingerprints(root, filter(None, (gate.function for gate in gates)))
    return digest(gates, list(code.values()), *round_.sampling().items())[:16]


def _how(round_: OpenRound) -> str:
    """A hash of the settings that decide which cases come, and in what order."""
    settings, ways = round_.settings, []
    if settings.draw == "guided":
        ways.append("guided")
    if round_.stretch:
        ways.append(digest(*round_.stretch))
    if settings.cases == "random" and draws_only_labelled(settings):
        ways.append("only labelled")
    return digest(
        settings.seed, settings.cases, settings.source, draws_unique_texts(round_), *ways
    )[:16]


def _blank_rows(round_: OpenRound, before: Record, asked: bool) -> Record:
    """How many cases have a label and how many lack one, where only the first kind is drawn.

    Documents that the corpus gains after a model was asked do not count as blank.
    """
    settings = round_.settings
    held: Record = {key: before[key] for key in ("labelled", "blank") if key in before}
    drew_blanks = settings.cases != "labelled" and before and not held
    if drew_blanks or not draws_only_labelled(settings):
        return held
    ids = round_.corpus.ids
    if source := round_.settings.source:
        ids = round_.other(source).state.cases()["case_id"]
    labelled = int(ids.is_in(study_cases(round_).implode()).sum())
    blank = len(ids) - labelled
    if asked and held:
        filled_in = max(0, labelled - before["labelled"])
        blank = max(min(blank, before.get("blank", 0)), before.get("blank", 0) - filled_in)
    return {"labelled": labelled or None, "blank": blank or None}


def vanished(round_: OpenRound) -> int:
    """The answered cases of its source that it would have drawn, had they not left the corpus.

    They count as lost, or deleting a model's mistakes would earn it a certificate. They stay
    lost if they come back, since the draw is then no longer in a random order.
    """
    settings, state = round_.settings, round_.state
    if not settings.source or settings.cases != "random":
        return 0
    source = round_.other(settings.source)
    theirs = source.state.cases("position", "answered", where=random_share(source))
    is_drawn, place = (
        pl.col("case_id").is_in(state.cases()["case_id"].implode()),
        pl.col("position"),
    )
    if settings.size and state.count(~pl.col("gated")) >= settings.size:
        theirs = theirs.filter(place < place.filter(is_drawn).max())
    in_corpus = pl.col("case_id").is_in(round_.corpus.ids.implode())
    inherited: int = source.state.facts.draw.get("vanished", 0)
    return inherited + theirs.filter("answered", ~is_drawn, ~in_corpus).height
