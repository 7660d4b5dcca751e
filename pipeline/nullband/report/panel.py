"""The panel: one self-contained page per round, or per set of pairs."""

import re
from collections.abc import Sequence
from functools import partial

from nullband.core.rows import of_measurement, where
from nullband.report import charts
from nullband.report.glossary import Glossary
from nullband.report.images import CHART_NAMES, measurement_charts
from nullband.report.pages import page
from nullband.report.sliders import sliders
from nullband.report.text import measurement_name, version_name
from nullband.schemas import Tables, VerdictRow
from nullband.store.schema import completed


def panel(
    title: str, tables: Tables, *, notes: Sequence[str] = (), if_certified: str | None = None
) -> str:
    tables = completed(tables)
    return page(
        "panel.html",
        title=title,
        notes=notes,
        if_certified=if_certified,
        term=Glossary(),
        name_of=partial(version_name, tables),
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
        "sliders": sliders(v, own) if v["n"] else None,
    }


def _inline(drawing: str) -> str:
    """Inside HTML, an SVG needs no namespace, and a screen reader gets its figure's description."""
    plain = re.sub(r' xmlns(:\w+)?="[^"]*"', "", drawing, count=2)
    return plain.replace("<svg ", '<svg aria-hidden="true" ', 1)
