"""The panel: one self-contained page per round, or per set of pairs."""

import re
from collections.abc import Sequence

from nullband.core.rows import of_measurement, where
from nullband.report import charts
from nullband.report.images import CHART_NAMES, measurement_charts
from nullband.report.pages import page
from nullband.report.text import measurement_name
from nullband.schemas import Tables, VerdictRow
from nullband.store.schema import completed


def panel(title: str, tables: Tables, *, notes: Sequence[str] = ()) -> str:
    tables = completed(tables)
    return page(
        "panel.html",
        title=title,
        notes=notes,
        tables=tables,
        round=next(iter(tables["rounds"]), None),
        measurements=[_measurement(v, tables) for v in tables["verdicts"]],
    )


def index_page(rounds: dict[str, Tables]) -> str:
    return page("index.html", title="Rounds", rounds=rounds)


def _measurement(v: VerdictRow, tables: Tables) -> dict[str, object]:
    own = of_measurement(tables, v)
    drawn = measurement_charts(v, own)
    return {
        "name": measurement_name(v, tables),
        "v": v,
        "own": own,
        "model": next(iter(where(tables["models"], model=v.get("model"))), None),
        "groups": charts.listed_groups(own),
        "charts": {name: _inline(drawn.get(name, "")) for name in CHART_NAMES},
        "sliders": _sliders(v, own) if v["n"] else None,
    }


def _inline(drawing: str) -> str:
    """Inside HTML, an SVG needs no namespace."""
    return re.sub(r' xmlns(:\w+)?="[^"]*"', "", drawing, count=2)


def _sliders(v: VerdictRow, own: Tables) -> dict[str, object]:
    """For each whole percentage: [cases, error rate] by signal, and [cases, errors] by side."""
    signals = list(dict.fromkeys(row["signal"] for row in own["risk_coverage"]))
    signal = v["signal"] if v["signal"] in signals else signals[0]

    def passing(**key: str) -> list[list[int]]:
        rows = sorted(where(own["thresholds"], **key), key=lambda row: row["threshold"])
        return [[row["n"], row["errors"]] for row in rows]

    accept = passing(side="accept") or passing(side="sure", signal=signal)
    return {
        "signals": signals,
        "signal": signal,
        "data": {
            "n": v["n"],
            "width": charts.WIDTH,
            "risk": [
                [[row["kept"], row["risk"]] for row in where(own["risk_coverage"], signal=name)]
                for name in signals
            ],
            "accept": accept,
            "reject": passing(side="reject"),
        },
    }
