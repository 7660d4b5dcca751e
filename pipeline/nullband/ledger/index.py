"""The ledger's logs, and the rules that turn them into one row for each case.

That row holds only flags and the numbers of the log rows that are in force, so it stays small.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from nullband.core.columns import first_of_each, kept_in_order
from nullband.core.id_index import IdIndex
from nullband.ledger.log import LogColumn, RecordLog, as_json
from nullband.ledger.records import GivenLabel, Record

_TEXT, _BLANK = LogColumn(pl.String()), LogColumn(pl.String(), "")
_REAL, _FLAG, _COUNT = (
    LogColumn(pl.Float64()),
    LogColumn(pl.Boolean(), False),
    LogColumn(pl.UInt32(), 0),
)
_MARKS = {"labeller": _BLANK, "note": _BLANK, "ambiguous": _FLAG, "exposed": _FLAG}


def _key(column: str) -> pl.Expr:
    """The start of a hash as a number, which joins quickly."""
    return pl.col(column).str.slice(0, 15).str.to_integer(base=16, strict=False)


def _cases() -> RecordLog:
    json = LogColumn(pl.String(), convert=as_json)
    names = ("case", "content", "text", "family", "gate", "decision", "cluster")
    texts = dict.fromkeys(names, _TEXT)
    return RecordLog(
        texts | {"columns": json, "groups": json, "weight": _REAL}, content_key=_key("content")
    )


def _seals() -> RecordLog:
    """`answers` is how many a model had given by then."""
    texts = dict.fromkeys(("case", "content", "label", "time", "seal", "source"), _TEXT)
    fields = texts | _MARKS | {"answers": _COUNT}
    return RecordLog(fields, content_key=_key("content"), seal_key=_key("seal"))


def _answers() -> RecordLog:
    fields = {
        **dict.fromkeys(("case", "model", "served", "payload", "reasoning", "sure_in"), _TEXT),
        **dict.fromkeys(("samples", "entry"), _TEXT),
        **dict.fromkeys(("confidence", "latency_ms", "cost", "mass"), _REAL),
        "p": LogColumn(pl.Float64(), convert=lambda p: None if type(p) is list else p),
        "probabilities": LogColumn(
            pl.List(pl.Float64), source="p", convert=lambda p: p if type(p) is list else None
        ),
        "seal_key": LogColumn(pl.String(), source="seal"),
        "votes": LogColumn(pl.UInt32()),
        **dict.fromkeys(("bounded", "ranked"), _FLAG),
    }
    return RecordLog(fields, seal_key=_key("seal_key"))


def _failures() -> RecordLog:
    texts = dict.fromkeys(("case", "model", "entry", "error", "paid"), _TEXT)
    return RecordLog(texts | {"retry": _FLAG, "latency_ms": _REAL, "cost": _REAL})


def _looks() -> RecordLog:
    """A skipped look has no `label`. `first` is the label of the case's first look."""
    texts = dict.fromkeys(("case", "label", "first", "time", "source"), _TEXT)
    return RecordLog(texts | _MARKS)


@dataclass
class Logs:
    """`scores` are a guide's hidden answers. A skip's `seals` is how many there were by then.
    `rows` remembers the rows of label files."""

    cases: RecordLog = field(default_factory=_cases)
    seals: RecordLog = field(default_factory=_seals)
    looks: RecordLog = field(default_factory=_looks)
    answers: RecordLog = field(default_factory=_answers)
    scores: RecordLog = field(default_factory=_answers)
    failures: RecordLog = field(default_factory=_failures)
    skips: RecordLog = field(
        default_factory=lambda: RecordLog({"case": _TEXT, "reason": _TEXT, "seals": _COUNT})
    )
    rows: RecordLog = field(
        default_factory=lambda: RecordLog(dict.fromkeys(("case", "source", "row"), _TEXT))
    )


def index_of(
    logs: Logs, only: Collection[str] | None = None, *, pilot: bool = False
) -> pl.DataFrame:
    """A row for each case, or for `only` those, in the order in which they were drawn.

    - A later `case` record replaces an earlier one, and a later seal an earlier one.
    - A seal is in force (`sealed`) while the case has the content that it was given on.
    - `asked_row` is the seal under which a model first answered. Any other label since that request
      left makes it `broken`, even if it was changed back. In a pilot it is `corrected` instead,
      and `scored_row`, whose label the answers are held against, is the latest seal.
    - A seal ends a skip.
    """

    def read(log: RecordLog, *columns: str) -> pl.DataFrame:
        if only is None:
            return log.read("case", *columns).with_row_index("at")
        rows = log.rows_of(only)
        return log.take(rows, "case", *columns).with_columns(at=rows)

    cases = read(logs.cases, "content_key", "gate")
    ids = first_of_each(cases.select("case", "at"), "case")
    size, at, case = ids.height, pl.col("at"), pl.col("case")
    lookup = cache(lambda: IdIndex(ids["case"]))

    def numbered(rows: pl.DataFrame) -> pl.DataFrame:
        """With each case's place in the draw for its id, since numbers are quick to look up."""
        if rows["case"].equals(ids["case"].head(rows.height)):
            return rows.drop("case").with_row_index("case")
        if (kept := kept_in_order(ids["case"], rows["case"])) is not None:
            return rows.with_columns(case=kept.arg_true())
        places = pl.Series("case", lookup().rows(rows["case"]))
        return rows.with_columns(places).filter(case >= 0).cast({"case": pl.UInt32})

    drawn = _last(numbered(cases.with_columns(pl.col("gate").is_not_null())), size)
    del cases
    seals = numbered(read(logs.seals, "content_key", "seal_key", "label", "answers"))
    first = _last(seals.select("case", "at", "seal_key", "answers").reverse(), size)
    latest = _last(seals.select("case", "at", "content_key"), size)
    skip = _last(numbered(read(logs.skips, "seals")), size)

    # An answer names its seal by hash. Most cases have one seal, and only the others need a join.
    resealed = (first["at"] != latest["at"]).arg_true().implode()
    seals = seals.filter(case.is_in(resealed))
    named = seals.group_by("case", "seal_key").agg(seal_row=at.min())
    under_first = pl.col("seal_key") == pl.lit(first["seal_key"]).gather(case)
    answers = (
        numbered(read(logs.answers, "seal_key"))
        .join(named, on=["case", "seal_key"], how="left", maintain_order="left")
        .select(
            "case",
            "at",
            seal_row=pl.when(under_first)
            .then(pl.lit(first["at"]).gather(case))
            .otherwise("seal_row"),
        )
    )
    asked = _last(answers.reverse(), size)
    since = answers.filter(case.is_in(resealed)).group_by("case").agg(pl.col("seal_row").min())
    broken = (
        seals.join(since, on="case")
        .filter(at >= pl.col("seal_row"))
        .filter(pl.col("label").n_unique().over("case") > 1)["case"]
    )
    sealed = latest["content_key"].eq_missing(drawn["content_key"])
    skipped = skip["at"].is_not_null() & (latest["at"] < skip["seals"]).fill_null(True)
    changed = pl.int_range(size, dtype=pl.UInt32).is_in(broken.implode())
    scored = latest["at"] if pilot else asked["seal_row"]
    return pl.select(
        first_row=ids["at"],
        case_row=drawn["at"],
        latest_row=latest["at"],
        asked_row=asked["seal_row"],
        looked_at=first["answers"],
        gated=drawn["gate"],
        answered=asked["at"].is_not_null(),
        broken=changed & (not pilot),
        corrected=changed & pilot,
        scored_row=pl.when(asked["seal_row"].is_not_null()).then(scored),
        case_id=ids["case"],
        sealed=sealed,
        skipped=skipped,
        reached=latest["at"].is_not_null() | skipped,
        seal_row=pl.when(sealed).then(latest["at"]),
        skip_row=pl.when(skipped).then(skip["at"]),
    )


class CaseState(NamedTuple):
    """One case as plain values, under the names that `State.cases` gives its columns."""

    content: str
    text: str
    columns: str | None
    reached: bool
    answered: bool
    skipped: bool
    skip_reason: str | None
    label: str | None
    labeller: str | None
    ambiguous: bool | None
    note: str | None
    exposed: bool | None
    asked_label: str | None
    asked_exposed: bool | None

    @property
    def given(self) -> GivenLabel | None:
        """The seal in force."""
        if self.label is None:
            return None
        return GivenLabel(self.label, self.labeller or "", bool(self.ambiguous), self.note or "")


def after_first(case: CaseState, record: Record) -> CaseState | None:
    """The case after a seal or a skip, if nothing else has ever happened to it.

    That is nearly every label of the page, and none of the rules of `index_of` bears on it.
    """
    if case.reached or case.answered:
        return None
    if record["kind"] == "skip":
        return case._replace(reached=True, skipped=True, skip_reason=record.get("reason"))
    if record["kind"] == "seal" and record["content"] == case.content:
        marks = {name: record.get(name, field.default) for name, field in _MARKS.items()}
        return case._replace(reached=True, label=record["label"], **marks)
    return None


def place_of(index: pl.DataFrame, case: str) -> int | None:
    found = index["case_id"] == case
    return found.arg_max() if found.any() else None


def _last(rows: pl.DataFrame, size: int) -> pl.DataFrame:
    """The last row of each of the cases numbered 0 to `size` - 1, or nulls where it has none."""
    last = np.full(size, -1)
    np.maximum.at(last, rows["case"].to_numpy(), np.arange(rows.height))
    return rows.drop("case").select(pl.all().gather(pl.Series(last).replace(-1, None)))
