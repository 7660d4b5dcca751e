"""A round's models in order of merit, and each of them against another as its baseline."""

import math
from collections.abc import Sequence

import polars as pl

from nullband.core import limits
from nullband.core.rows import Row, where
from nullband.results.inputs import Measurement
from nullband.stats.cells import Floats
from nullband.stats.design import Design, average
from nullband.stats.judgements import design_in
from nullband.stats.no_worse import growth_to_settle, mean_gain, standing
from nullband.stats.verdict import too_many_lost
from nullband.store.parquet import read_tables, scan_table
from nullband.study.study import Study

_RIGHT = pl.col("answer").eq_missing(pl.col("label"))
_BASELINE_RIGHT = pl.col("baseline_answer") == pl.col("label")
_FROM_VERDICT = ("clearance", "automated_share", "verdict", "ece", "band")


class Field:
    """The models of a round. One that has not answered yet is among them, with no version."""

    def __init__(self, study: Study, name: str, found: Sequence[Measurement]) -> None:
        self._study, self._name, self._found = study, name, found
        self.models = {row["model"]: row for row in read_tables(study, name, ["models"])["models"]}
        silent = (model for model in self.models if all(m.row["model"] != model for m in found))
        self._keys = [m.key for m in found] + [{"model": m, "served_model": None} for m in silent]

    def tables(self, verdicts: Sequence[Row]) -> dict[str, list[Row]]:
        """Every model takes its turn as the baseline, at the usual margin."""
        each = [self.against(baseline, limits.MARGIN) for baseline in self.models]
        return {
            "ranking": self.ranking(verdicts),
            "switches": [row for switches, _ in each for row in switches],
            "differing_cases": [row for _, cases in each for row in cases],
        }

    def ranking(self, verdicts: Sequence[Row]) -> list[Row]:
        if not self._found:
            return []
        answering = {m.row["model"] for m in self._found if m.row["served_model"]}
        judged = self._scan("judgements")
        if len(answering) > 1:
            judged = judged.filter(pl.len().over("position") == len(answering))
        rows = [
            self._ranked(key, next(iter(where(verdicts, **key)), {}), judged) for key in self._keys
        ]
        rows.sort(
            key=lambda row: (
                -(row["automated_share"] or 0),
                -(row["agreement"] or 0),
                row["cost_per_1000_usd"] or 0,
            )
        )
        return [row | {"rank": rank} for rank, row in enumerate(rows, 1)]

    def _ranked(self, key: Row, verdict: Row, judged: pl.LazyFrame) -> Row:
        model: Row = dict(self.models.get(key["model"], {}))
        own = judged.filter(pl.col(name).eq_missing(value) for name, value in key.items())
        shared = own.select("weight", right=_RIGHT).collect(engine="streaming")
        right, cost = shared["right"].to_numpy(), model.get("cost_usd")
        return (
            key
            | {name: verdict.get(name) for name in _FROM_VERDICT}
            | {name: model.get(name) for name in ("latency_median_ms", "latency_p95_ms")}
            | {
                "n": shared.height,
                "agreement": average(right, design_in(shared)) if shared.height else None,
                "failed": model.get("failed", 0),
                "cost_per_1000_usd": 1000 * cost / model["answered"]
                if cost and model["answered"]
                else None,
            }
        )

    def against(self, baseline: str, margin: float) -> tuple[list[Row], list[Row]]:
        """The other models' rows of `switches` and of `differing_cases`."""
        candidates = [key for key in self._keys if key["model"] != baseline]
        if not (candidates and self._found):
            return [], []
        theirs = self._answers(baseline).drop("served_model")
        theirs = theirs.rename({"answer": "baseline_answer"})
        switches, differing = [], []
        for key in candidates:
            own = self._answers(key["model"]).select("position", "served_model", "answer")
            both = theirs.join(own, "position", how="left", maintain_order="left")
            # A document counts once, and again for each copy that only the baseline got right.
            lost = _BASELINE_RIGHT & ~_RIGHT
            both = both.filter(pl.col("content").is_first_distinct() | lost)
            # What another of its versions answered is that version's affair.
            version = pl.col("served_model")
            cases = both.filter(version.is_null() | version.eq_missing(key["served_model"]))
            named = key | {"baseline": baseline}
            barred = self._barred(key["model"], baseline)
            switches.append(named | _switch(cases, margin, barred, both.height))
            differing += [named | row for row in _differing(cases)]
        return switches, differing

    def _answers(self, model: str) -> pl.DataFrame:
        """A broken seal counts as first sealed, since people correct labels towards a model."""
        parts = (
            self._scan(table)
            .filter(model=model)
            .select(
                *("position", "case_id", "served_model", "answer", "label", "weight", "cluster"),
                pl.col("content").hash(),
            )
            for table in ("judgements", "set_aside")
        )
        return pl.concat(parts).sort("position").collect(engine="streaming")

    def _barred(self, *pair: str) -> str | None:
        """What both have lost, such as skipped cases, could hide a difference between them."""
        rows = [m.row for m in self._found if m.row["model"] in pair]
        if any(row["pilot"] for row in rows):
            return "pilot"
        lost = min((row["lost_share"] for row in rows), default=0)
        return "lost_cases" if too_many_lost(lost) else None

    def _scan(self, table: str) -> pl.LazyFrame:
        return scan_table(self._study, table, self._name)


def _gains(cases: pl.DataFrame) -> tuple[Floats, Design | None]:
    gains = cases.select(_RIGHT.cast(pl.Float64) - _BASELINE_RIGHT.cast(pl.Float64))
    return gains.to_series().to_numpy(), design_in(cases)


def _switch(cases: pl.DataFrame, margin: float, barred: str | None, labelled: int) -> Row:
    """To be no worse, it must be so with every case that it left unanswered counted as wrong."""
    paired, everything = _gains(cases.drop_nulls("answer")), _gains(cases)
    gains, unanswered = paired[0], cases["answer"].null_count()
    difference = mean_gain(*paired)
    worst = mean_gain(*everything) if unanswered else difference
    found, held_back = standing(difference, margin), None
    if found != "worse" and (barred or not len(gains) or standing(worst, margin) != "no_worse"):
        sunk = (worst.value or 0) <= -margin < (difference.value or 0)
        found = "not_shown"
        held_back = barred or ("unanswered" if unanswered and (sunk or not len(gains)) else None)
    growth = None
    if found == "not_shown" and not held_back:
        hopeful = (worst.value or 0) > -margin and standing(worst, margin) == "not_shown"
        growth = growth_to_settle(*(everything if hopeful else paired), margin)
    return difference.named("difference") | {
        "margin": margin,
        "standing": found,
        "no_worse": found == "no_worse",
        "n_paired": len(gains),
        "wins": int((gains > 0).sum()),
        "losses": int((gains < 0).sum()),
        "unanswered": unanswered,
        "worst_low": worst.low,
        "held_back_by": held_back,
        "labels_to_settle": growth and math.ceil((growth - 1) * labelled),
    }


def _differing(cases: pl.DataFrame) -> list[Row]:
    """Those that a switch would get wrong come first."""
    differ = cases.filter(pl.col("answer").ne_missing(pl.col("baseline_answer")))
    differ = differ.sort(pl.col("answer").is_null(), ~_BASELINE_RIGHT, "position")
    listed = differ.select("case_id", "label", "answer", "baseline_answer")
    return listed.head(limits.DIFFERING_CASES).to_dicts()
