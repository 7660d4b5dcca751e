"""The draw: which cases a round is about, in what order, and which of them a gate decides."""

import orjson
import polars as pl

from nullband.core import limits
from nullband.core.errors import require
from nullband.core.files import locked
from nullband.rounds.draw.changed_cases import changed_cases, require_same_ids
from nullband.rounds.draw.drawn import (
    NO_CASES,
)
from nullband.rounds.draw.families import with_families
from nullband.rounds.draw.new_cases import new_cases
from nullband.rounds.draw.record import draw_record, is_news, vanished
from nullband.rounds.frozen import OpenRound
from nullband.rounds.variants import follow_edits


def update_draw(round_: OpenRound, *, accept_shift: bool = False) -> None:
    """Bring the ledger's draw up to date with the corpus and the study.

    Until something is sealed, skipped or asked, other settings draw afresh. From then on the draw
    only grows, and a case is recorded again only if what is recorded of it has changed.
    """
    round_.require_unchanged()
    follow_edits(round_)
    if name := round_.settings.from_deployment:
        require_same_question(round_, name)
    settings, _ = round_.settings, round_.corpus  # The corpus is read before the locks are taken.
    if settings.source and not (source := round_.other(settings.source)).state.facts.draw:
        update_draw(source)
    with locked(round_.study.scratch("locks/draw")), round_.writing() as entry:
        if settings.draw == "guided" and "projection" in entry.state.facts.frozen:
            return  # Its rungs are ranks in the pool as it was scored.
        before, record = entry.state.facts.draw, draw_record(round_)
        if is_news(record, before):
            entry.record("draw", **record)
        changed = changed_cases(
            round_,
            regate=record["gates"] != before.get("gates"),
            other_families=record["families"] != before.get("families"),
        )
        if not (accept_shift or settings.labels_from):  # Reused seals follow the text.
            require_same_ids(round_, changed)
        entry.draw(changed)
        entry.draw(with_families(round_, pl.concat([NO_CASES, *new_cases(round_)])))
        if (gone := vanished(round_)) > (record["vanished"] or 0):
            entry.record("draw", **record | {"vanished": gone, "restart": False})
        _require_few_groups(round_)


def require_same_question(round_: OpenRound, deployment: str) -> None:
    asked = round_.traffic(deployment).question()
    require(
        asked in (None, round_.settings.question),
        f'"{round_.name}" has another question than the labellers of "{deployment}" were asked, so '
        "it cannot use their labels. Give it the same question.",
    )


def _require_few_groups(round_: OpenRound) -> None:
    if not (names := round_.study.settings.corpus.groups):
        return
    held = [orjson.loads(text or "{}") for text in round_.state.cases("groups")["groups"].unique()]
    for name in names:
        values = len({groups.get(name) for groups in held})
        require(
            values <= limits.GROUPS,
            f'[corpus] groups: "{name}" has {values:,} values, and the limit is {limits.GROUPS}.',
        )
