"""A deployment's page: what it did, day by day."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

import altair as alt

from nullband.core.rows import Row
from nullband.report import charts, deployment, images
from nullband.report.charts import BLUE, GREY, INK, ORANGE, RED, WIDTH, Chart
from nullband.report.pages import page
from nullband.schemas.deployment import Standing
from nullband.schemas.policy import PolicyContent

_BANDS = ["0–0.2", "0.2–0.4", "0.4–0.6", "0.6–0.8", "0.8–1"]
_SHADES = ["#dbe9f6", "#a6cbe4", "#62a5d1", "#2b78b4", "#0b3d73"]
_SHARE = alt.Axis(format="~%", tickCount=5)


class Section(NamedTuple):
    """One question's part of the page.

    `days` are rows of the view deployment_days. `scores` counts each day's signals by fifths.
    """

    found: Standing
    content: PolicyContent
    days: Sequence[Row]
    audits: Sequence[Row]
    scores: Sequence[Row]
    halts: Sequence[Row]


class _Days:
    """Charts that share one axis of days."""

    def __init__(self, days: Sequence[Row]) -> None:
        first, last = (date.fromisoformat(days[end]["day"]) for end in (0, -1))
        span = (last - first).days + 1
        ends = [f"{first - timedelta(1)}T12:00:00Z", f"{last}T12:00:00Z"]
        ticks = [f"{first + timedelta(n)}T00:00:00Z" for n in range(0, span, span // 7 + 1)]
        self._bar = min(40, max(1, 0.75 * WIDTH / span))
        self._x = alt.X("day:T", title=None).scale(type="utc", domain=ends, nice=False, padding=0)
        self._x = self._x.axis(format="%d %b", values=ticks, grid=False)

    def _of(self, rows: Sequence[Row]) -> Chart:
        chart = alt.Chart(alt.InlineData(values=list(rows)), width=WIDTH, height=170)
        return chart.encode(self._x)

    def _against(self, chart: Chart, value: float, word: str) -> Chart:
        line = alt.Chart(alt.InlineData(values=[{"at": value}])).encode(y="at:Q")
        label = line.mark_text(text=word, color=RED, align="left", x=WIDTH + 4)
        return alt.layer(chart, line.mark_rule(color=RED, strokeDash=[4, 3]), label)

    def _stacked(self, rows: Sequence[Row], y: alt.Y, colours: dict[str, str]) -> Chart:
        scale = alt.Scale(domain=list(colours), range=list(colours.values()))
        colour = alt.Color("part:N", scale=scale).legend(title=None, orient="top")
        return self._of(rows).mark_bar(size=self._bar).encode(y, colour, order="order:Q")

    def volume(self, days: Sequence[Row]) -> Chart:
        colours = {"accepted": BLUE, "rejected": ORANGE, "reviewed": GREY}
        rows = [
            {"day": day["day"], "part": part, "order": order, "cases": day[part]}
            for day in days
            for order, part in enumerate(colours)
        ]
        return self._stacked(rows, alt.Y("cases:Q", title="Cases").axis(tickCount=5), colours)

    def automated(self, days: Sequence[Row], certified: float) -> Chart:
        y = alt.Y("automated_share:Q", title="Decided without a person", axis=_SHARE)
        line = self._of(days).mark_line(color=BLUE, point=alt.OverlayMarkDef(color=BLUE))
        return self._against(line.encode(y.scale(domain=[0, 1])), certified, "certified")

    def accuracy(self, rows: Sequence[Row]) -> Chart:
        y = alt.Y("accuracy:Q", title="Share that was right", axis=_SHARE).scale(zero=False)
        seen = self._of(rows).mark_rule(color=GREY, strokeWidth=2).encode(y="low:Q", y2="high")
        seen += self._of(rows).mark_point(color=BLUE, filled=True, size=60, opacity=1).encode(y)
        return self._against(seen, rows[-1]["target"], "promised")

    def scores(self, scores: Sequence[Row]) -> Chart:
        rows = [{**row, "part": _BANDS[row["band"]], "order": row["band"]} for row in scores]
        y = alt.Y("cases:Q", title="Share of the answers", axis=_SHARE).stack("normalize")
        return self._stacked(rows, y, dict(zip(_BANDS, _SHADES, strict=True)))

    def cost(self, days: Sequence[Row]) -> Chart:
        y = alt.Y("cost_usd:Q", title="US dollars").axis(format="$~r", tickCount=5)
        return self._of(days).mark_bar(color=INK, size=self._bar).encode(y)


def deployment_page(sections: Sequence[Section]) -> str:
    drawn = [(section, *_drawings(section)) for section in sections]
    title = sections[0].found.deployment
    return page("deployment.html", title=title, drawn=drawn, told=deployment)


def _drawings(section: Section) -> tuple[dict[str, str], dict[str, str]]:
    """Those about the traffic, and those about the audits, by their titles."""
    traffic, accuracy, watch, days = {}, {}, section.found.watch, section.days
    if days:
        draw = _Days(days)
        traffic["Volume"] = images.svg(draw.volume, days)
        traffic["Automated share"] = images.svg(draw.automated, days, watch.certified_share)
        if section.scores:
            traffic["Drift in the scores"] = images.svg(draw.scores, section.scores)
        if any(day["cost_usd"] for day in days):
            traffic["Cost"] = images.svg(draw.cost, days)
        for name in dict.fromkeys(row["promise"] for row in section.audits):
            own = [row for row in section.audits if row["promise"] == name]
            accuracy[f"Audited {name}"] = images.svg(draw.accuracy, own)
    if watch.audited:
        accuracy["Evidence for an alarm"] = images.svg(charts.monitor, watch.path, watch.alarm_at)
    return traffic, accuracy
