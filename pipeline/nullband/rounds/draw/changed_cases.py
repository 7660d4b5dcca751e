"""The drawn cases that must be recorded again, since the corpus or the study has changed."""

import orjson
import polars as pl

from nullband.core.errors import NullbandError
from nullband.ledger.state import DRAWN
from nullband.rounds.draw.drawn import (
    NO_CASES,
    describe,
    group_values,
    sampling_values,
)
from nullband.rounds.draw.families import with_families
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.shifts import shift_warning, shifted
from nullband.rounds.payloads import present_content, unchanged


class IdsShifted(NullbandError):
    """Following the corpus would put other documents under ids that wait for a label or answer."""

    def __init__(self, round_name: str, moves: dict[str, str]) -> None:
        self.warning, self.ids = shift_warning(round_name, moves), {*moves, *moves.values()}
        super().__init__(
            f"{self.warning} To go on with the new ids instead, use a command that asks first: "
            f"nullband labels import {round_name} FILE, or nullband label {round_name}"
        )


def require_same_ids(round_: OpenRound, changed: pl.DataFrame) -> None:
    held = round_.state.cases("text", ids=changed["case_id"])
    rewritten = set(changed.join(held, on=["case_id", "text"], how="anti")["case_id"])
    moves = shifted(round_) if rewritten else {}
    if rewritten & {*moves, *moves.values()}:
        raise IdsShifted(round_.name, moves)


def changed_cases(round_: OpenRound, regate: bool, other_families: bool) -> pl.DataFrame:
    """An answered case keeps its content and gate for good, and any case keeps its group values.

    Only a pilot's gates are applied to answered cases again.
    """
    state, present = round_.state, pl.col("case_id").is_in(round_.corpus.ids.implode())
    unanswered = state.cases(
        "content", "columns", "cluster", "weight", where=~pl.col("answered") & present
    )
    edited = unanswered.filter(pl.col("content") != present_content(round_, unanswered))["case_id"]
    stale = pl.concat([edited, _resampled(round_, unanswered)]).unique(maintain_order=True)
    stale = unanswered["case_id"] if regate else stale
    if regate and state.pilot:
        answered = state.cases(where=pl.col("answered") & present)["case_id"]
        stale = pl.concat([stale, unchanged(round_, answered)])
    ids = pl.concat([stale, _lacking_groups(round_, present)])
    read_again = unanswered["case_id"] if other_families else edited
    held = state.cases(*DRAWN, "family", ids=pl.concat([ids, read_again]))
    fresh = describe(round_, stale)
    now = held.update(
        fresh.select("case_id", "gate", "decision", "cluster", "weight"),
        on="case_id",
        include_nulls=True,
    )
    rewritten = fresh.filter(pl.col("case_id").is_in(edited.implode())).drop("groups")
    now = now.update(rewritten, on="case_id", include_nulls=True)
    reread = now.filter(pl.col("case_id").is_in(read_again.implode()))
    now = now.update(with_families(round_, reread).select("case_id", "family"), on="case_id")
    pairs = zip(group_values(round_, now["case_id"]), now["groups"], strict=True)
    now = now.with_columns(groups=pl.Series([_with_new_groups(*p) for p in pairs], dtype=pl.String))
    return now.join(held, on=now.columns, how="anti", nulls_equal=True, maintain_order="left")


def _resampled(round_: OpenRound, cases: pl.DataFrame) -> pl.Series:
    """Those whose cluster or weight in the corpus is no longer the recorded one."""
    now = sampling_values(round_, cases["case_id"])
    differs = [cases[key].ne_missing(values) for key, values in now.items()]
    return (cases.filter(pl.any_horizontal(differs)) if differs else cases.clear())["case_id"]


def _lacking_groups(round_: OpenRound, among: pl.Expr) -> pl.Series:
    """The cases that were drawn before the study named one of its groups."""
    if not (names := set(round_.study.settings.corpus.groups)):
        return NO_CASES["case_id"]
    cases = round_.state.cases("groups", where=among).fill_null("{}")
    lacking = [held for held in cases["groups"].unique() if names - orjson.loads(held).keys()]
    return cases.filter(pl.col("groups").is_in(lacking))["case_id"]


def _with_new_groups(now: str | None, held: str | None) -> str | None:
    values = orjson.loads(held or "{}")
    merged = orjson.loads(now or "{}") | values
    return held if merged == values else orjson.dumps(merged).decode()
