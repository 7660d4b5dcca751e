"""The ledger's logs, and the rules that turn them into one row for each case.

That row holds only flags and the numbers of the log rows that are in force, so it stays small.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

import polars as pl

from nullband.core.columns import first_of_each
from nullband.ledger.log import Field, Log, as_json

_TEXT, _BLANK = Field(pl.String()), Field(pl.String(), "")
_REAL, _FLAG, _COUNT = Field(pl.Float64()), Field(pl.Boolean(), False), Field(pl.UInt32(), 0)


def _key(column: str) -> pl.Expr:
    """The start of a hash as a number, which joins quickly."""
    return pl.col(column).str.slice(0, 15).str.to_integer(base=16, strict=False)


def _cases() -> Log:
    json = Field(pl.String(), convert=as_json)
    texts = dict.fromkeys(("case", "content", "text", "gate", "decision"), _TEXT)
    return Log(texts | {"columns": json, "groups": json}, content_key=_key("content"))


def _seals() -> Log:
    """`answers` is how many a model had given by then."""
    texts = dict.fromkeys(("case", "content", "label", "time", "seal", "source"), _TEXT)
    marks = {"labeller": _BLANK, "note": _BLANK, "ambiguous": _FLAG, "exposed": _FLAG}
    fields = texts | marks | {"answers": _COUNT}
    return Log(fields, content_key=_key("content"), seal_key=_key("seal"))


def _answers() -> Log:
    fields = {
        **dict.fromkeys(("case", "model", "served", "payload"), _TEXT),
        **dict.fromkeys(("confidence", "latency_ms", "cost", "mass"), _REAL),
        "p": Field(pl.Float64(), convert=lambda p: None if type(p) is list else p),
        "probabilities": Field(
            pl.List(pl.Float64), source="p", convert=lambda p: p if type(p) is list else None
        ),
        "seal_key": Field(pl.String(), source="seal"),
        "bounded": _FLAG,
    }
    return Log(fields, seal_key=_key("seal_key"))


def _failures() -> Log:
    texts = dict.fromkeys(("case", "model", "error"), _TEXT)
    return Log(texts | {"retry": _FLAG, "latency_ms": _REAL, "cost": _REAL})


@dataclass
class Logs:
    """A skip's `seals` is how many there were by then. `rows` remembers the rows of label files."""

    cases: Log = field(default_factory=_cases)
    seals: Log = field(default_factory=_seals)
    answers: Log = field(default_factory=_answers)
    failures: Log = field(default_factory=_failures)
    skips: Log = field(
        default_factory=lambda: Log({"case": _TEXT, "reason": _TEXT, "seals": _COUNT})
    )
    rows: Log = field(default_factory=lambda: Log(dict.fromkeys(("case", "source", "row"), _TEXT)))


def index_of(logs: Logs, only: Collection[str] | None = None) -> pl.DataFrame:
    """A row for each case, or for `only` those, in the order in which they were drawn.

    - A later `case` record replaces an earlier one, and a later seal an earlier one.
    - A seal is in force (`sealed`) while the case has the content that it was given on.
    - `asked_row` is the seal under which a model first answered. Any other label since that request
      left makes it `broken`, even if it was changed back.
    - A seal ends a skip.
    """

    def read(log: Log, *columns: str) -> pl.DataFrame:
        if only is None:
            return log.read("case", *columns).with_row_index("at")
        rows = log.read("case")["case"].is_in(only).arg_true()
        return log.take(rows, "case", *columns).with_columns(at=rows)

    at, seals = pl.col("at"), read(logs.seals, "content_key", "seal_key", "label", "answers")
    cases = read(logs.cases, "content_key", "gate")
    # A case's first row stands for its id from here on, since numbers group and join quickly.
    ids = first_of_each(cases.select("case", first_row=at), "case")

    def numbered(rows: pl.DataFrame) -> pl.DataFrame:
        if rows["case"].equals(ids["case"]):
            return rows.with_columns(case=ids["first_row"])
        found = rows.join(ids, on="case", nulls_equal=True, maintain_order="left")
        return found.with_columns(case="first_row").drop("first_row")

    seals = numbered(seals)
    drawn = (
        numbered(cases)
        .group_by("case", maintain_order=True)
        .agg(
            pl.col("content_key").last(),
            case_row=at.max(),
            gated=pl.col("gate").last().is_not_null(),
        )
    )
    latest = seals.group_by("case").agg(
        latest_row=at.max(),
        sealed_on=pl.col("content_key").last(),
        looked_at=pl.col("answers").min(),
    )
    named = seals.select("case", "seal_key", seal_row=at).unique(["case", "seal_key"], keep="first")
    asked = (
        numbered(read(logs.answers, "seal_key"))
        .join(named, on=["case", "seal_key"], how="left", maintain_order="left")
        .group_by("case")
        .agg(asked_row=pl.col("seal_row").first(), since=pl.col("seal_row").min(), answered=True)
    )
    broken = (
        seals.filter(pl.col("case").is_duplicated())
        .join(asked, on="case")
        .filter(at >= pl.col("since"))
        .group_by("case")
        .agg(broken=pl.col("label").n_unique() > 1)
    )
    skips = (
        numbered(read(logs.skips, "seals"))
        .group_by("case")
        .agg(pl.col("seals").max(), skip_row=at.max())
    )
    for part in (latest, asked, broken, skips):
        drawn = drawn.join(part, on="case", how="left", maintain_order="left")
    sealed = pl.col("sealed_on").eq_missing(pl.col("content_key"))
    skipped = pl.col("skip_row").is_not_null() & (pl.col("latest_row") < pl.col("seals")).fill_null(
        True
    )
    return drawn.select(
        pl.col("case").alias("first_row"),
        *("case_row", "latest_row", "asked_row", "looked_at", "gated"),
        pl.col("answered", "broken").fill_null(False),
        case_id=ids["case"],
        sealed=sealed,
        skipped=skipped,
        reached=pl.col("latest_row").is_not_null() | skipped,
        seal_row=pl.when(sealed).then("latest_row"),
        skip_row=pl.when(skipped).then("skip_row"),
    )
