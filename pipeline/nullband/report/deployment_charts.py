"""The charts of a deployment's page."""

from collections.abc import Sequence
from datetime import date, timedelta

import altair as alt

from nullband.core.rows import Row
from nullband.report.charts import BLUE, GREY, INK, ORANGE, RED, WIDTH, Chart
from nullband.report.names import decisions

_BANDS = ["0–0.2", "0.2–0.4", "0.4–0.6", "0.6–0.8", "0.8–1"]
_SHADES = ["#dbe9f6", "#a6cbe4", "#62a5d1", "#2b78b4", "#0b3d73"]
_DECISION_COLOURS = {"accept": BLUE, "reject": ORANGE, "review": GREY}
_COLUMNS = {"accept": "accepted", "reject": "rejected", "review": "sent_to_review"}
_SHARE = alt.Axis(format="~%", tickCount=5)


class Days:
    """Charts that share one axis of days."""

    def __init__(self, first_day: str, last_day: str) -> None:
        first, last = date.fromisoformat(first_day), date.fromisoformat(last_day)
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

    def volume(self, days: Sequence[Row], kind: str) -> Chart:
        names = decisions(kind)
        colours = {name: _DECISION_COLOURS[decision] for decision, name in names.items()}
        rows = [
            {"day": day["day"], "part": name, "order": order, "cases": day[_COLUMNS[decision]]}
            for day in days
            for order, (decision, name) in enumerate(names.items())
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
