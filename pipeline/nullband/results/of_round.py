"""A round's stored measurements into result tables: each alone, and two beside each other."""

import polars as pl

from nullband.core.rows import Row
from nullband.results import simulations
from nullband.results.forecasts import forecast_rows
from nullband.results.inputs import Measurement
from nullband.results.judge_tables import UNCALIBRATED
from nullband.results.samples import sample_rows
from nullband.results.tables import history_rows, measurement_tables
from nullband.stats.answers import Judged
from nullband.stats.calibration.band import Calibration
from nullband.stats.calibration.measurement import read_whole
from nullband.stats.comparison.paired import differences
from nullband.stats.design import average

_NOTHING = {"n": 0, "verdict": "no_answer_yet", "reason": "enough_cases", "tolerance_met": False}


def tables_of(measurement: Measurement) -> dict[str, list[Row]]:
    """Its rows in each result table, without the columns that name it."""
    row, settings, chances = measurement.row, measurement.settings, simulations.stored(measurement)
    pairs, broken = measurement.pairs(), measurement.pairs("set_aside")
    analysis = settings.analysis
    first_sealed: Row = {}
    if broken.height and measurement.ranked:
        every = measurement.judge(pl.concat([pairs, broken]))
        first_sealed = {"first_sealed_agreement": average(every.agrees, every.design)}
    elif broken.height:
        first_sealed = _as_first_sealed(measurement, pairs, broken, chances["first_sealed"][0])
    lost = {"lost": row["lost"], "lost_share": row["lost_share"]}
    cleared = measurement.cleared | {"try_number": row["try_number"]}
    if not pairs.height:
        kind = {"question_type": settings.question.type, "target": analysis.target}
        verdict = _NOTHING | lost | first_sealed | kind | {"signal": analysis.signal}
        if measurement.ranked:
            verdict |= UNCALIBRATED
        return {"verdicts": [verdict | cleared]}
    judged, labels = measurement.judge(pairs, grouped=True), settings.question.labels
    tables: dict[str, list[Row]] = measurement_tables(
        judged,
        analysis,
        first_sealed | cleared,
        chance=chances["whole"].get(0),
        chances_of_parts=chances["subgroups"],
        labels=labels,
        ambiguous=pairs["ambiguous"].to_numpy(),
        cutoffs=measurement.scan("cutoffs").collect().to_dicts(),
        **lost,
    )
    [verdict] = tables["verdicts"]
    tables["history"] = history_rows(judged, analysis, verdict, chances["history"])

    def forecasts(own: Judged) -> list[Row]:
        if verdict["barred_by"] != "pilot":
            return []
        return forecast_rows(measurement.study, own, analysis, measurement.slip_rate)

    tables["forecasts"] = forecasts(judged)
    tables["samples"] = sample_rows(measurement, pairs, forecasts)
    return tables


def comparison_rows(one: Measurement, other: Measurement) -> list[Row]:
    """One less the other in each figure, on the cases that both answered."""
    own, theirs = one.pairs(), other.pairs()
    own = own.join(theirs, "position", how="semi", maintain_order="left")
    theirs = own.select("position").join(theirs, "position", maintain_order="left")
    if not own.height:
        return []
    key = one.key | {f"other_{name}": value for name, value in other.key.items()}
    return [
        key | {"figure": figure, "n": own.height} | difference.named("difference")
        for figure, difference in differences(one.judge(own), other.judge(theirs)).items()
    ]


def _as_first_sealed(
    measurement: Measurement, pairs: pl.DataFrame, broken: pl.DataFrame, chance: Calibration
) -> Row:
    """Dropping only the cases that someone corrected flatters the model, so keep them too."""
    row, regained = measurement.row, int((~broken["exposed"]).sum())
    share = row["lost_share"] * (1 - regained / row["lost"])
    judged = measurement.judge(pl.concat([pairs, broken]))
    reading = read_whole(judged, measurement.settings.analysis, share, chance)
    return {
        "first_sealed_verdict": reading.verdict,
        "first_sealed_ece": chance.ece,
        "first_sealed_band": chance.band,
    }
