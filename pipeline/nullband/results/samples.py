"""What each further sample of a model buys: its answers pooled from the first 1, 2, 3 samples."""

from collections.abc import Callable

import orjson
import polars as pl

from nullband.core.pooling import pool
from nullband.core.rows import Row
from nullband.results.forecasts import headline
from nullband.results.inputs import Measurement
from nullband.stats.answers import Judged
from nullband.stats.calibration.discrimination import auc
from nullband.stats.intervals import share_of
from nullband.store.parquet import scan_table

_STEPS = (1, 2, 3, 4, 5, 10, 20)


def sample_rows(
    measurement: Measurement, pairs: pl.DataFrame, forecast: Callable[[Judged], list[Row]]
) -> list[Row]:
    """Nothing for a model that is asked once. `forecast` gives rows of `forecasts`, if any."""
    stored = measurement.scan("judgements").select(pl.col("samples").drop_nulls()).collect()
    if stored.height < pairs.height:
        return []
    each = [orjson.loads(text) for text in stored["samples"]]
    question, most = measurement.settings.question, len(each[0])
    column = "probability" if question.type == "truth" else "probabilities"
    cost, rows = _cost_of_an_answer(measurement), []
    for k in (*(step for step in _STEPS if step < most), most):
        pooled = pl.Series(column, [pool(question, own[:k]) for own in each])
        judged = measurement.judge(pairs.with_columns(pooled))
        signal = judged.signals[judged.signal_name(measurement.settings.analysis.signal)]
        rows.append(
            {
                "samples": k,
                "n": pairs.height,
                "differing": sum(own[:k].count(own[0]) < k for own in each),
                **auc(signal.cells).named("right_auc"),
                **share_of(judged.agrees, judged.design).named("agreement"),
                **headline(forecast(judged)),
                "cost_per_1000_usd": None if cost is None else 1000 * cost * k / most,
            }
        )
    return rows


def _cost_of_an_answer(measurement: Measurement) -> float | None:
    models = scan_table(measurement.study, "models", measurement.round_name)
    row = models.filter(model=measurement.key["model"]).collect().row(0, named=True)
    return row["cost_usd"] / row["answered"] if row["cost_usd"] and row["answered"] else None
