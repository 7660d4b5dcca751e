"""A round's models in order of merit, and each of them against another as its baseline."""

from collections.abc import Sequence

import polars as pl

from nullband.core import limits
from nullband.core.rows import Row, where
from nullband.results.inputs import Measurement
from nullband.results.switching import differing_rows, switch_row
from nullband.stats.design import average
from nullband.stats.judgements import ANSWER_OR_TIE, design_in
from nullband.store.parquet import read_tables, scan_table
from nullband.study.study import Study

_RIGHT = ANSWER_OR_TIE.eq_missing(pl.col("label"))
_OF_A_MODEL = ("answer", "right", "why", "answers_as")
_FROM_VERDICT = ("clearance", "automated_share", "verdict", "ece", "band")


class RoundModels:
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
                "measured": verdict.get("n", 0),
                "unanswered": self._unanswered(key["model"]),
                "cost_per_1000_usd": 1000 * cost / model["answered"]
                if cost and model["answered"]
                else None,
            }
        )

    def _unanswered(self, name: str) -> int:
        if all(m.row["model"] != name for m in self._found):  # Then `lost_cases` has no row of it.
            return self.models[name]["failed"] + self.models[name]["waiting"]
        lacking = pl.col("why").is_in(["failed", "unanswered"])
        return int(
            self._scan("lost_cases").filter(lacking, model=name).select(pl.len()).collect().item()
        )

    def against(self, baseline: str, margin: float) -> tuple[list[Row], list[Row]]:
        """The other models' rows of `switches` and of `differing_cases`."""
        candidates = [key for key in self._keys if key["model"] != baseline]
        if not (candidates and self._found):
            return [], []
        [facts] = read_tables(self._study, self._name, ["rounds"])["rounds"]
        pilot, one_look = any(m.row["pilot"] for m in self._found), facts["one_look"]
        theirs = self._cases(baseline).drop("served_model")
        theirs = theirs.rename({name: f"baseline_{name}" for name in _OF_A_MODEL})
        if not one_look:  # The round may have grown since the baseline was last asked.
            why, place = pl.col("baseline_why"), pl.col("position")
            asked = why.is_null() | (why == "failed") | pl.col("baseline_answers_as").is_not_null()
            theirs = theirs.filter((place <= place.filter(asked).max()) | (why == "vanished"))
        switches, differing = [], []
        for key in candidates:
            own = self._cases(key["model"]).select("position", "served_model", *_OF_A_MODEL)
            both = theirs.join(own, "position", how="left", maintain_order="left")
            # What another of its versions answered is that version's affair.
            version = pl.col("served_model")
            cases = both.filter(version.is_null() | version.eq_missing(key["served_model"]))
            named = key | {"baseline": baseline}
            switch = switch_row(cases, both.height, margin, one_look=one_look, pilot=pilot)
            switches.append(named | switch)
            differing += [named | row for row in differing_rows(cases)]
        return switches, differing

    def _cases(self, model: str) -> pl.DataFrame:
        """A broken seal counts as first sealed, since people correct labels towards a model."""
        shared = ("position", "case_id", "served_model", "weight", "cluster", "family")
        broken = self._scan("set_aside").filter(why="broken")
        known = (
            table.filter(~pl.col("exposed"), model=model).select(
                *shared, ANSWER_OR_TIE, "label", "heaviest", right=_RIGHT
            )
            for table in (self._scan("judgements"), broken)
        )
        lost = self._scan("lost_cases").filter(model=model).select(*shared, "why", "answers_as")
        return (
            pl.concat([*known, lost], how="diagonal").sort("position").collect(engine="streaming")
        )

    def _scan(self, table: str) -> pl.LazyFrame:
        return scan_table(self._study, table, self._name)
