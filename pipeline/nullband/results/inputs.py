"""A round's measurements, read back from the tables that the stage `judgements` wrote."""

from dataclasses import dataclass
from functools import cached_property

import orjson
import polars as pl

from nullband.core.rows import Row
from nullband.schemas import SlipRow
from nullband.stats.answers import Judged
from nullband.stats.judgements import RANKED, Settings, judge
from nullband.store.parquet import read_tables, scan_table
from nullband.study.study import Study


@dataclass(frozen=True)
class Measurement:
    """One version of one model: its row of `measurements`, and the way to its other rows."""

    study: Study
    round_name: str
    row: Row

    @property
    def key(self) -> Row:
        return {name: self.row[name] for name in ("model", "served_model")}

    @cached_property
    def settings(self) -> Settings:
        return Settings.from_json(self.row["settings"])

    @cached_property
    def cleared(self) -> Row:
        """The columns of `verdicts` that the certificate decides."""
        return dict(orjson.loads(self.row["clearance"]))

    @property
    def ranked(self) -> bool:
        """Whether it is of a judge without probabilities, even if no pair is measured."""
        return bool(self.cleared.get("ranked"))

    @cached_property
    def slips(self) -> list[SlipRow]:
        """The row of `slips` that goes with it, if cases were repeated."""
        rows = read_tables(self.study, self.round_name, ["slips"])["slips"]
        return [row for row in rows if row["model"] in (None, self.row["model"])]

    @property
    def slip_rate(self) -> float | None:
        return self.slips[0]["slip_rate"] if self.slips else None

    def scan(self, table: str) -> pl.LazyFrame:
        own = (pl.col(name).eq_missing(value) for name, value in self.key.items())
        return scan_table(self.study, table, self.round_name).filter(*own)

    def pairs(self, table: str = "judgements") -> pl.DataFrame:
        """Its rows of `judgements` or `set_aside`, with only what the statistics need.

        Contents and families are only compared with each other, so eight bytes stand for each.
        """
        question = self.settings.question
        columns = self.scan(table).select(
            "probability" if question.type == "truth" else "probabilities",
            pl.col("label").cast(pl.Enum(question.labels)),
            pl.col("content", "family").hash(),
            *("confidence", "position", "ambiguous", "exposed", "outcome", "weight", "heaviest"),
            RANKED,
            pl.when(pl.col("cluster").is_not_null())
            .then(pl.col("cluster").hash())
            .alias("cluster"),
            *(["groups"] if self.settings.groups else []),
        )
        return columns.collect(engine="streaming")

    def judge(self, pairs: pl.DataFrame, *, grouped: bool = False) -> Judged:
        return judge(pairs, self.settings.question, self.settings.groups if grouped else ())


def measurements(study: Study, round_name: str) -> list[Measurement]:
    rows = scan_table(study, "measurements", round_name).collect().to_dicts()
    return [Measurement(study, round_name, row) for row in rows]
