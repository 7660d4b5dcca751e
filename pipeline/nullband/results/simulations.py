"""The table `simulations`: what the stage `null_band` finds, for the stage `verdicts` to read."""

from collections import defaultdict

import polars as pl

from nullband.core.rows import Row
from nullband.results.inputs import Measurement
from nullband.stats.calibration.band import Calibration
from nullband.stats.calibration.measurement import simulate_history, simulate_parts, simulate_whole

Simulated = dict[str, dict[int, Calibration]]
"""By the columns `scope` and `number`."""

_FIGURES = ("ece", "band", "floor", "p_value", "ece_low", "ece_high")


def simulate(measurement: Measurement) -> Simulated:
    if measurement.ranked:
        return {}
    analysis, found = measurement.settings.analysis, {}
    pairs, broken = measurement.pairs(), measurement.pairs("set_aside")
    if broken.height:
        first_sealed = measurement.judge(pl.concat([pairs, broken]))
        found["first_sealed"] = {0: simulate_whole(first_sealed, analysis)}
    if pairs.height:
        judged = measurement.judge(pairs, grouped=True)
        found["whole"] = {0: simulate_whole(judged, analysis)}
        found["subgroups"] = simulate_parts(judged, analysis)
        found["history"] = simulate_history(judged, analysis)
    return found


def as_rows(simulated: Simulated) -> list[Row]:
    return [
        {"scope": scope, "number": number} | {name: getattr(chance, name) for name in _FIGURES}
        for scope, chances in simulated.items()
        for number, chance in chances.items()
    ]


def stored(measurement: Measurement) -> Simulated:
    found: Simulated = defaultdict(dict)
    for row in measurement.scan("simulations").collect().to_dicts():
        found[row["scope"]][row["number"]] = Calibration(**{name: row[name] for name in _FIGURES})
    return found
