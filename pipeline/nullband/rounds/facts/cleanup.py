"""The documents that fail the question, by label or by gate."""

import polars as pl

from nullband.core.values import fold, parse_number, parse_outcome
from nullband.rounds.frozen import OpenRound
from nullband.stats.intervals import Estimate

_DECIDED = pl.coalesce("label", "decision")
"""A person's label outranks the gate's answer."""


def cleanup_rows(round_: OpenRound) -> pl.DataFrame:
    """Those that assert more than their text supports come first."""
    cases = round_.state.cases("label", "decision", "gate", "note").filter(_fails(round_))
    rows = cases.select(
        "case_id",
        reason=pl.when(pl.col("label").is_null())
        .then("gate: " + pl.col("gate"))
        .otherwise(pl.lit("label")),
        label=_DECIDED,
        note=pl.col("note").replace("", None),
    )
    if not (column := round_.settings.cleanup.column):
        return rows.sort("case_id")
    round_.corpus.require_key(column, "[cleanup] column")
    values = round_.corpus.groups(rows["case_id"], column)
    asserting = [value for value in values.drop_nulls().unique() if _asserts(round_, value)]
    rows = rows.with_columns(value=values, asserts=values.is_in(asserting))
    return rows.sort(~pl.col("asserts").fill_null(False), "case_id")


def counted_share(round_: OpenRound) -> Estimate | None:
    """The list's share of the corpus, if every document is decided and nothing needs estimating."""
    state = round_.state
    fails = state.cases("label", "decision").select(_fails(round_)).to_series()
    if round_.settings.failing and 0 < fails.count() == state.facts.draw.get("corpus"):
        return Estimate(int(fails.sum()) / fails.count())
    return None


def _fails(round_: OpenRound) -> pl.Expr:
    """Null for a case that nothing has decided."""
    return _DECIDED.is_in(
        pl.Series(list(round_.settings.failing - {None}), dtype=pl.String).implode()
    )


def _asserts(round_: OpenRound, value: str) -> bool:
    cleanup = round_.settings.cleanup
    if cleanup.above is not None:
        number = parse_number(value)
        return number is not None and number[0] > cleanup.above
    if isinstance(cleanup.equals, bool):
        return parse_outcome(value) == cleanup.equals
    return fold(value) == fold(str(cleanup.equals))
