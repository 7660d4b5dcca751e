"""The result tables of one measurement, and of two beside each other."""

import orjson
import polars as pl

from nullband.core.rows import Row
from nullband.results import simulations
from nullband.results.forecasts import forecast_rows
from nullband.results.inputs import Measurement
from nullband.stats.accepted import cluster_count, with_accepted
from nullband.stats.answers import Judged
from nullband.stats.band import Calibration
from nullband.stats.judgements import for_bounds, trials_of
from nullband.stats.levels import Look
from nullband.stats.measurement import read_history, read_parts, read_whole
from nullband.stats.paired import differences
from nullband.stats.tables import (
    clearance_row,
    cutoff_rows,
    history_rows,
    result_tables,
    surest_mistakes,
)
from nullband.stats.trials import Trial
from nullband.stats.verdict import barred_by

_NOTHING = {"n": 0, "verdict": "no_answer_yet", "reason": "enough_cases", "tolerance_met": False}


def measurement_tables(measurement: Measurement) -> dict[str, list[Row]]:
    """Its rows in each result table, without the columns that name it."""
    row, settings, chances = measurement.row, measurement.settings, simulations.stored(measurement)
    pairs, broken = measurement.pairs(), measurement.pairs("set_aside")
    first_sealed: Row = {}
    if broken.height:
        first_sealed = _as_first_sealed(measurement, pairs, broken, chances["first_sealed"][0])
    lost = {"lost": row["lost"], "lost_share": row["lost_share"]}
    trials, labelled = _trials(measurement, for_bounds(pairs, broken)), row["guided_labels"]
    guided = labelled is not None  # Its rungs count a lost case as an error, so those bar nothing.
    how = {"cutoff_method": "guided"} if guided else {}
    if not pairs.height:
        barred = "pilot" if row["pilot"] else None
        kind = {"question_type": settings.question.type, "target": settings.analysis.target}
        cleared = clearance_row(trials, settings.analysis, labelled or 0, barred)
        verdict = _NOTHING | lost | first_sealed | kind | cleared | how
        if not guided:
            return {"verdicts": [verdict | {"barred_by": barred}]}
        verdict |= {"barred_by": barred, "signal": settings.analysis.signal}
        verdict |= {"look_level": row["level"], "try_number": row["try_number"]}
        cutoffs = cutoff_rows(trials, settings.analysis, barred)
        return {"verdicts": [_while_guided(verdict, row)], "cutoffs": cutoffs}
    judged = measurement.judge(pairs, grouped=True)
    given = (judged, settings.analysis, row["lost_share"])
    reading = read_whole(*given, chances["whole"][0])
    tables: dict[str, list[Row]] = result_tables(
        judged,
        reading,
        read_parts(*given, chances["subgroups"]),
        level=row["level"],
        trials=trials,
        next_look=row["next_look"],
        labelled=labelled,
        barred=barred_by(reading, 0 if guided else row["lost_share"], pilot=row["pilot"]),
        labels=settings.question.labels,
        ambiguous=pairs["ambiguous"].to_numpy(),
        **lost,
    )
    [verdict] = tables["verdicts"]
    verdict |= _while_guided(verdict, row) | first_sealed | how | {"try_number": row["try_number"]}
    verdict["clusters"] = cluster_count(judged)
    tables["confusion"] = with_accepted(tables["confusion"], judged, verdict)
    tables["history"] = history_rows(read_history(*given, chances["history"]), verdict)
    tables["mistakes"] = _mistakes(measurement, judged, pairs["position"])
    if verdict["barred_by"] == "pilot":
        tables["forecasts"] = forecast_rows(judged, settings.analysis)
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


def _trials(measurement: Measurement, distinct: pl.DataFrame) -> list[Trial]:
    row, settings = measurement.row, measurement.settings
    if row["guided_labels"] is not None:
        rungs = (
            measurement.scan("guided_rungs").drop("round", "question", *measurement.key).collect()
        )
        return [Trial(**rung) for rung in rungs.to_dicts()]
    looks = [Look(**look) for look in orjson.loads(row["looks"])]
    return trials_of(distinct, settings.question, settings.analysis, looks)


def _while_guided(verdict: Row, measurement: Row) -> Row:
    """A guided round that still wants labels is not out of reach, and needs no more than those."""
    left = measurement["guided_labels_left"]
    if not left or verdict["clearance"] == "certified" or verdict.get("barred_by"):
        return verdict
    return verdict | {"clearance": "not_yet", "labels_missing": left}


def _mistakes(measurement: Measurement, judged: Judged, positions: pl.Series) -> list[Row]:
    surest = [positions[index] for index in surest_mistakes(judged)]
    listed = measurement.scan("judgements").filter(pl.col("position").is_in(surest))
    rows = listed.select("position", "case_id", "probability", "answer", "label")
    by_position = {row.pop("position"): row for row in rows.collect(engine="streaming").to_dicts()}
    return [by_position[position] for position in surest]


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
