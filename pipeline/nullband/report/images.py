"""Charts as SVG and PNG, drawn offline."""

import html
import json
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from xml.etree import ElementTree

import vl_convert
from altair.utils.schemapi import debug_mode

from nullband.core.rows import of_measurement
from nullband.report import agreement, charts, clearance, facts, rate, rate_chart
from nullband.schemas import Tables, VerdictRow

_FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
_LINE = 18
_TYPE = {
    "labelFontSize": 12,
    "titleFontSize": 12,
    "labelColor": "#44505c",
    "titleColor": charts.INK,
}
_THEME = {
    "font": _FONT,
    "aria": False,  # The panel gives each chart one description, in sentences.
    "background": "white",
    "view": {"stroke": None},
    "text": {"fontSize": 12, "color": charts.INK},
    "legend": _TYPE,
    "axis": _TYPE
    | {"titleFontWeight": 400, "titlePadding": 8, "labelLimit": 150}
    | {"gridColor": "#eef1f4", "domainColor": "#c5cdd5", "tickColor": "#c5cdd5"},
}
_CHARTS: dict[str, tuple[str, Callable[[VerdictRow, Tables], charts.Chart]]] = {
    "null_band": ("null_band", charts.null_distribution),
    "reliability": ("bins", charts.reliability),
    "baselines": ("baselines", charts.baselines),
    "risk_coverage": ("risk_coverage", charts.risk_coverage),
    "history": ("history", charts.history),
    "subgroups": ("subgroups", charts.subgroups),
    "confusion": ("confusion", charts.confusion),
}
CHART_NAMES = (*_CHARTS, "learning_curve", "rates")


def svg(draw: Callable[..., charts.Chart], *arguments: object) -> str:
    with debug_mode(False):  # Altair's checks of each part take longer than the drawing.
        spec = draw(*arguments).to_dict(validate=False)
    return _render(json.dumps(spec | {"config": _THEME}))


@lru_cache(maxsize=64)
def _render(spec: str) -> str:
    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def png(drawing: str) -> bytes:
    return vl_convert.svg_to_png(drawing, scale=2)


def titled(drawing: str, v: VerdictRow, own: Tables, *, of_the_pool: bool = False) -> str:
    """A chart that travels without its panel carries the clearance above it."""
    lines = [f"May it act alone? {clearance.headline(v)}."]
    if facts.is_guided(own):
        basis = "the whole pool" if of_the_pool else "the random share alone"
        lines.append(f"Guided round: this chart rests on {basis}.")
    root = ElementTree.fromstring(drawing)
    top = _LINE * len(lines) + _LINE // 2
    width, height = max(float(root.attrib["width"]), charts.WIDTH), float(root.attrib["height"])
    texts = "".join(
        f'<text x="6" y="{_LINE * number}">{html.escape(line)}</text>'
        for number, line in enumerate(lines, 1)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height + top:g}">'
        '<rect width="100%" height="100%" fill="white"/>'
        f'<g font-family="{_FONT}" font-size="13" font-weight="600" fill="{charts.INK}">{texts}</g>'
        f'<g transform="translate(0 {top})">{drawing}</g></svg>'
    )


def measurement_charts(v: VerdictRow, own: Tables) -> dict[str, str]:
    """Each chart that this measurement has rows for. Of a judge, that is its confusion table."""
    charted = {"confusion": _CHARTS["confusion"]} if agreement.is_judge(v) else _CHARTS
    drawn = {name: svg(draw, v, own) for name, (table, draw) in charted.items() if own.get(table)}
    if curve := [row for row in own.get("learning_curve", []) if row["model"] == v.get("model")]:
        drawn["learning_curve"] = svg(charts.learning_curve, curve)
    if rate.is_worth_a_chart(own.get("rates", [])):
        drawn["rates"] = svg(rate_chart.rates, v, own)
    return drawn


def chart_files(
    tables: Tables, drawn: Sequence[dict[str, str]], *, with_png: bool = False
) -> dict[str, bytes]:
    """`drawn` has each verdict's charts. A file is MODEL.CHART.svg, numbered if a name recurs."""
    files: dict[str, bytes] = {}
    slugs = []
    for v, its_charts in zip(tables["verdicts"], drawn, strict=True):
        slug = re.sub(r"[^a-z0-9_-]+", "-", v["model"].lower()).strip("-")[:60] or "model"
        slugs.append(slug)
        slug += f".{slugs.count(slug)}" if slugs.count(slug) > 1 else ""
        own = of_measurement(tables, v)
        for name, chart in its_charts.items():
            drawing = titled(chart, v, own, of_the_pool=name == "rates")
            files[f"{slug}.{name}.svg"] = drawing.encode()
            if with_png:
                files[f"{slug}.{name}.png"] = png(drawing)
    return files
