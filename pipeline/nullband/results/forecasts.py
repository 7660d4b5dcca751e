"""What a pilot says about the round that will follow it, as `nullband plan` does."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from hashlib import sha256
from importlib.metadata import version

import numpy as np
import orjson

from nullband.core.analysis import Analysis
from nullband.core.files import write_file
from nullband.core.hashing import digest
from nullband.core.rows import Row
from nullband.stats.answers import Judged
from nullband.stats.levels import try_level
from nullband.stats.planning.forecast import FEWEST_SCORES, POOL, STUDIES, forecast
from nullband.study.study import Study

_WORLDS_PER_STUDY = 500
_HEADLINE = ("random", 400)


def forecast_rows(
    study: Study,
    pilot: Judged,
    analysis: Analysis,
    slip_rate: float | None = None,
    *,
    brief: bool = False,
) -> list[Row]:
    """They are kept, so that an earlier variant is simulated again only if a label has changed.

    If `brief`, the `headline` alone will do. A study that asks for fewer simulated `worlds` than
    usual gets fewer of these too.
    """
    if len(pilot.p) < FEWEST_SCORES:
        return []
    path = study.scratch(f"forecasts/{_key(pilot, analysis, slip_rate)}.json")
    enough = [path, path.with_suffix(".brief.json")] if brief else [path]
    for kept in enough:
        with suppress(OSError, ValueError):
            return list(orjson.loads(kept.read_bytes()))
    studies = min(STUDIES, max(1, analysis.worlds // _WORLDS_PER_STUDY))
    level, labelled = try_level(), np.ones(len(pilot.p), dtype=bool)
    only = _HEADLINE if brief else None
    found = forecast(
        pilot, analysis, level, labelled=labelled, studies=studies, only=only, slip_rate=slip_rate
    )
    rows = [asdict(own) | {"studies": studies, "pool": POOL} for own in found]
    write_file(enough[-1], orjson.dumps(rows))
    return rows


def headline(rows: Sequence[Row]) -> Row:
    """The one forecast that a table of samples or variants shows."""
    shown = next((row for row in rows if (row["draw"], row["labels"]) == _HEADLINE), {})
    return {"forecast_share": shown.get("expected_share"), "forecast_labels": shown.get("labels")}


def _key(pilot: Judged, analysis: Analysis, slip_rate: float | None) -> str:
    """Of all that a forecast reads."""
    signals = (array for own in pilot.signals.values() for array in (own.values, own.right))
    arrays = (pilot.p, pilot.y, pilot.weights, pilot.top, *signals)
    hashes = [None if own is None else sha256(own.tobytes()).hexdigest() for own in arrays]
    return digest(version("nullband"), analysis, pilot.kind, pilot.ranked, slip_rate, hashes)[:32]
