"""The panel: one self-contained page per round, or per set of pairs."""

import re
from collections.abc import Sequence
from functools import partial

from nullband.core.rows import of_measurement, where
from nullband.report import agreement, charts
from nullband.report.glossary import Glossary
from nullband.report.images import CHART_NAMES, chart_files, measurement_charts, svg
from nullband.report.pages import page, template
from nullband.report.questions import overview_values
from nullband.report.sheets import cleanup_sheet
from nullband.report.sliders import sliders
from nullband.report.text import measurement_name, version_name
from nullband.schemas import Tables, VerdictRow
from nullband.store.schema import completed


def panel(
    title: str,
    tables: Tables,
    *,
    notes: Sequence[str] = (),
    if_certified: str | None = None,
    drawn: Sequence[dict[str, str]] = (),
) -> str:
    """`drawn` has each verdict's charts, if the caller has drawn them already."""
    return _page(title, [_question(tables, drawn)], notes=notes, if_certified=if_certified)


def panel_of_questions(title: str, each: Sequence[Tables]) -> str:
    """One page for all of a round's questions. Several have their overview first."""
    summary = overview_values(each, "#question-{}") if len(each) > 1 else None
    return _page(title, [_question(tables) for tables in each], overview=summary)


def panel_and_files(title: str, tables: Tables, png: bool) -> tuple[str, dict[str, bytes]]:
    """The panel, and by their names the files that lie beside it."""
    drawn = [measurement_charts(v, of_measurement(tables, v)) for v in tables["verdicts"]]
    files = chart_files(tables, drawn, with_png=png)
    if tables["cleanup"]:
        files["cleanup.xlsx"] = cleanup_sheet(tables["cleanup"])
    return panel(title, tables, drawn=drawn), files


def warm_up() -> None:
    """Do what the first panel would wait for: start the chart engine, and compile a template."""
    svg(charts.learning_curve, [{"trained_on": 1, "brier": 0, "brier_low": 0, "brier_high": 0}])
    template("question.html")


def _page(
    title: str,
    questions: list[dict[str, object]],
    *,
    notes: Sequence[str] = (),
    if_certified: str | None = None,
    overview: dict[str, object] | None = None,
) -> str:
    return page(
        "panel.html",
        title=title,
        questions=questions,
        notes=notes,
        if_certified=if_certified,
        overview=overview,
        term=Glossary(),
    )


def _question(tables: Tables, drawn: Sequence[dict[str, str]] = ()) -> dict[str, object]:
    tables = completed(tables)
    verdicts = tables["verdicts"]
    drawn = drawn or [measurement_charts(v, of_measurement(tables, v)) for v in verdicts]
    return {
        "tables": tables,
        "round": next(iter(tables["rounds"]), None),
        "name_of": partial(version_name, tables),
        "measurements": [
            _measurement(v, tables, own) for v, own in zip(verdicts, drawn, strict=True)
        ],
    }


def _measurement(v: VerdictRow, tables: Tables, drawn: dict[str, str]) -> dict[str, object]:
    own = of_measurement(tables, v)
    return {
        "name": measurement_name(v, tables),
        "v": v,
        "own": own,
        "model": next(iter(where(tables["models"], model=v.get("model"))), None),
        "groups": charts.listed_groups(own),
        "charts": {name: _inline(drawn.get(name, "")) for name in CHART_NAMES},
        "sliders": sliders(v, own) if v["n"] and not agreement.is_judge(v) else None,
    }


def _inline(drawing: str) -> str:
    """Inside HTML, an SVG needs no namespace, and a screen reader gets its figure's description."""
    plain = re.sub(r' xmlns(:\w+)?="[^"]*"', "", drawing, count=2)
    return plain.replace("<svg ", '<svg aria-hidden="true" ', 1)
