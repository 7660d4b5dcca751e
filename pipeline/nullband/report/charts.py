"""The Altair charts. Each draws aggregates, so its size does not grow with the cases."""

from collections.abc import Mapping, Sequence
from itertools import cycle, islice, product
from typing import Any

import altair as alt

from nullband.report.agreement import spoken
from nullband.report.numbers import fixed
from nullband.report.words import HEADLINES, PREDICTORS, SIGNALS
from nullband.schemas import LearningCurveRow, SubgroupRow, Tables, VerdictRow
from nullband.schemas.policy import CusumPoint
from nullband.stats.answers import TIE
from nullband.stats.calibration.bins import GAP_NEEDS

Chart = Any

WIDTH = 400
# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, RED, GREEN, PURPLE = "#0072B2", "#E69F00", "#D55E00", "#009E73", "#CC79A7"
INK, GREY, PALE = "#1c2733", "#8794a1", "#e3e8ee"
_VERDICT_COLOURS = [GREY, PURPLE, RED, BLUE]
_VERDICT_SHAPES = ["circle", "cross", "triangle-up", "square"]
_LINE_COLOURS = [BLUE, ORANGE, GREEN, PURPLE, INK, "#56B4E9"]
_DASHES = [[1, 0], [6, 3], [2, 2], [8, 3, 2, 3]]
_MOST_ROWS = 24
_LEGEND = alt.Legend(title=None, orient="top", columns=3)


def _of(rows: Sequence[Mapping[str, object]]) -> alt.Chart:
    """Altair copies a list each time that a chart is changed or layered, and leaves a tuple."""
    return alt.Chart(alt.InlineData(values=tuple(dict(row) for row in rows)))


def _short(text: object) -> str:
    shown = "".join(c if c.isprintable() else " " for c in str(text))
    return shown if len(shown) <= 22 else f"{shown[:21]}…"


def _verdict_marks(rows: Sequence[Mapping[str, object]]) -> dict[str, Any]:
    """A verdict has a shape as well as a colour. The legend lists only those that occur."""
    seen = [i for i, verdict in enumerate(HEADLINES) if any(r["verdict"] == verdict for r in rows)]
    names = [list(HEADLINES.values())[i] for i in seen]
    colours, shapes = ([kind[i] for i in seen] for kind in (_VERDICT_COLOURS, _VERDICT_SHAPES))
    return {
        "color": alt.Color("name:N", scale=alt.Scale(domain=names, range=colours), legend=_LEGEND),
        "shape": alt.Shape("name:N", scale=alt.Scale(domain=names, range=shapes), legend=_LEGEND),
    }


def null_distribution(v: VerdictRow, own: Tables) -> Chart:
    bars = own["null_band"]
    top = 1.45 * max(bar["worlds"] for bar in bars)
    end = 1.08 * max(v["ece_high"], v["ece"], bars[-1]["error_to"], 1.3 * v["band"], 0.005)
    x = alt.X("x:Q", title="Calibration error", scale=alt.Scale(domain=[0, end], nice=False))
    x = x.axis(tickCount=6)
    y = alt.Y("y:Q", axis=None, scale=alt.Scale(domain=[0, top], nice=False))
    worlds = [{"x": b["error_from"], "x2": b["error_to"], "y": b["worlds"], "y2": 0} for b in bars]
    band = _of([{"x": v["band"], "x2": 0, "y": 0.72 * top, "y2": 0}])
    seen = _of([{"x": v["ece"], "low": v["ece_low"], "high": v["ece_high"], "y": 0.84 * top}])
    side: Any = "left" if v["ece"] < 0.15 * end else "right" if v["ece"] > 0.85 * end else "center"
    label = f"chance: band {fixed(v['band'])}"
    return alt.layer(
        band.mark_rect(color=PALE).encode(x, y, alt.X2("x2"), alt.Y2("y2")),
        _of(worlds).mark_rect(color=GREY).encode(x, y, alt.X2("x2"), alt.Y2("y2")),
        band.mark_rule(color=INK, strokeDash=[4, 3]).encode(x, y, alt.Y2("y2")),
        band.mark_text(text=label, align="left", dx=6, dy=9).encode(x, y),
        seen.mark_rule(color=BLUE, strokeWidth=2.5).encode(y, alt.X("low:Q"), alt.X2("high")),
        seen.mark_point(color=BLUE, filled=True, size=130, opacity=1).encode(x, y),
        seen.mark_text(
            text=f"observed {fixed(v['ece'])}", dy=-15, color=BLUE, fontWeight=600, align=side
        ).encode(x, y),
    ).properties(width=WIDTH + 40, height=170)


def reliability(v: VerdictRow, own: Tables) -> Chart:
    truth = v["question_type"] == "truth"
    bins = [{**row, "weight": 1 if row["n"] >= GAP_NEEDS else 0.3} for row in own["bins"]]
    weight = alt.Opacity("weight:Q", scale=None)
    unit, axis = alt.Scale(domain=[0, 1]), alt.Axis(format="%", tickCount=5)
    x = alt.X("mean_probability:Q", scale=unit, axis=axis, title=None)
    y = alt.Y(
        "observed:Q", scale=unit, axis=axis, title=f"Share that was {'yes' if truth else 'right'}"
    )
    corners = [(0.98, 0.45, "too sure", "right"), (0.52, 0.97, "too cautious", "left")]
    if truth:
        corners += [(0.02, 0.55, "too sure", "left"), (0.48, 0.03, "too cautious", "right")]
    diagram = alt.layer(
        _of([{"mean_probability": p, "observed": p} for p in (0, 1)])
        .mark_line(color=GREY, strokeDash=[4, 3], strokeWidth=1)
        .encode(x, y),
        *(
            _of([{"mean_probability": at, "observed": height}])
            .mark_text(text=word, align=align, color="#66727f", fontStyle="italic")  # type: ignore[arg-type]
            .encode(x, y)
            for at, height, word, align in corners
        ),
        _of(bins)
        .mark_rule(color=BLUE, strokeWidth=1.8)
        .encode(x, weight, alt.Y("observed_low:Q"), alt.Y2("observed_high")),
        _of(bins).mark_point(color=BLUE, filled=True, size=70).encode(x, y, weight),
    ).properties(width=WIDTH, height=290)
    names = ["yes", "no"] if truth else ["right", "wrong"]
    bars = [
        {
            "x": min(b["bin_from"], 0.99) + 0.003,
            "x2": max(b["bin_to"] - 0.003, min(b["bin_from"], 0.99) + 0.01),
        }
        | {"outcome": name, "y": low, "y2": high}
        for b in own["bins"]
        for name, low, high in zip(names, (0, b["n_true"]), (b["n_true"], b["n"]), strict=True)
    ]
    title = "Stated probability" + (" of yes" if truth else " of the answer given")
    histogram = (
        _of(bars)
        .mark_rect()
        .encode(
            alt.X(
                "x:Q", scale=unit, axis=alt.Axis(format="%", tickCount=5, grid=False), title=title
            ),
            alt.Y("y:Q", title="Cases", axis=alt.Axis(tickCount=3, format="~s", tickMinStep=1)),
            alt.Color("outcome:N", scale=alt.Scale(domain=names, range=[BLUE, ORANGE])).legend(
                title=None, orient="bottom"
            ),
            alt.X2("x2"),
            alt.Y2("y2"),
        )
        .properties(width=WIDTH, height=80)
    )
    return alt.vconcat(diagram, histogram, spacing=10)


def baselines(v: VerdictRow, own: Tables) -> Chart:
    rows = [
        {
            **row,
            "name": PREDICTORS[row["predictor"]].removeprefix("Recalibrated: ").removeprefix("A "),
        }
        for row in own["baselines"]
        if row["gain"] is not None
    ]
    x = alt.X(
        "gain:Q", title="← worse than the model · Brier gain · better →", axis=alt.Axis(tickCount=5)
    )
    y = alt.Y("name:N", sort=None, title=None)
    return alt.layer(
        _of([{"gain": 0}]).mark_rule(color=INK).encode(x),
        _of(rows)
        .mark_rule(color=BLUE, strokeWidth=2.5)
        .encode(y, alt.X("gain_low:Q"), alt.X2("gain_high")),
        _of(rows).mark_point(color=BLUE, filled=True, size=50, opacity=1).encode(x, y),
    ).properties(width=WIDTH - 30, height=30 * len(rows))


def risk_coverage(v: VerdictRow, own: Tables) -> Chart:
    """The rule named "marker" starts at 0, and the panel's slider moves it."""
    rows = [
        {"share": row["review_share"], "risk": row["risk"], "signal": SIGNALS[row["signal"]]}
        for row in own["risk_coverage"]
    ]
    x = alt.X(
        "share:Q", title="Share sent to review, least sure first", scale=alt.Scale(domain=[0, 1])
    )
    x = x.axis(format="%", tickCount=5)
    return alt.layer(
        _of(rows)
        .mark_line(strokeWidth=2)
        .encode(
            x,
            alt.Y("risk:Q", title="Error among the rest", axis=alt.Axis(format="~%", tickCount=5)),
            alt.Color("signal:N", sort=None, legend=_LEGEND).scale(
                range=[BLUE, ORANGE, GREEN, PURPLE]
            ),
            alt.StrokeDash("signal:N", sort=None, legend=_LEGEND),
        ),
        _of([{"share": 0}]).mark_rule(color=INK).encode(x).properties(name="marker"),
    ).properties(width=WIDTH, height=210)


def history(v: VerdictRow, own: Tables) -> Chart:
    rows = [{**row, "name": HEADLINES[row["verdict"]]} for row in own["history"]]
    x = alt.X("n:Q", title="Cases so far", axis=alt.Axis(tickCount=5))
    y = alt.Y("ece:Q", title="Error, over its band (grey)", axis=alt.Axis(tickCount=5))
    return alt.layer(
        _of(rows).mark_area(color=PALE).encode(x, alt.Y("band:Q")),
        _of(rows).mark_line(color=INK, strokeWidth=1).encode(x, y),
        _of(rows).mark_point(filled=True, size=70, opacity=1).encode(x, y, **_verdict_marks(rows)),
    ).properties(width=WIDTH, height=190)


def subgroups(v: VerdictRow, own: Tables) -> Chart:
    rows = [
        {
            **row,
            "name": HEADLINES[row["verdict"]],
            "group": f"{_short(row['value'])}{chr(0x200B) * i}",
        }
        for i, row in enumerate(listed_groups(own))
    ]
    x = alt.X("ece:Q", title="Error, beside its band (grey)", axis=alt.Axis(tickCount=5))
    y = alt.Y("group:N", sort=None, title=None)
    return alt.layer(
        _of(rows).mark_bar(color=PALE, height=16).encode(y, alt.X("band:Q")),
        _of(rows).mark_point(filled=True, size=80, opacity=1).encode(x, y, **_verdict_marks(rows)),
    ).properties(width=WIDTH - 60, height=26 * len(rows))


def listed_groups(own: Tables) -> list[SubgroupRow]:
    """If there are too many to show: the miscalibrated ones, and then the largest."""
    rows = own["subgroups"]
    if len(rows) <= _MOST_ROWS:
        return rows
    return sorted(rows, key=lambda row: (row["verdict"] != "miscalibrated", -row["n"]))[:_MOST_ROWS]


def confusion(v: VerdictRow, own: Tables) -> Chart:
    """With many options, those that hold the most cases."""
    names: dict[int, str] = {}
    for row in sorted(own["confusion"], key=lambda row: -row["n"]):
        for place, name in (
            (row["label_order"], row["label"]),
            (row["answer_order"], row["answer"]),
        ):
            if len(names) < _MOST_ROWS // 2:
                names.setdefault(place, _short(spoken(v, name)) + chr(0x200B) * len(names))
    order, most = [names[k] for k in sorted(names)], max(row["n"] for row in own["confusion"])
    labels = [name for name in order if not name.startswith(TIE)]
    cells = _of(
        [
            {"label": names[r["label_order"]], "answer": names[r["answer_order"]], "n": r["n"]}
            | {"ink": "white" if r["n"] > 0.35 * most else INK}
            for r in own["confusion"]
            if {r["label_order"], r["answer_order"]} <= names.keys()
        ]
    ).encode(
        alt.X("answer:N", title="The model's answer", scale=alt.Scale(domain=order)).axis(
            labelAngle=-40
        ),
        alt.Y("label:N", title="Label", scale=alt.Scale(domain=labels)),
    )
    shade = alt.Color(
        "n:Q", scale=alt.Scale(type="sqrt", domain=[0, most], range=["#f2f7fb", BLUE]), legend=None
    )
    size = min(WIDTH - 80, 64 * len(order))
    return (
        alt.layer(
            cells.mark_rect(stroke="white").encode(shade),
            cells.mark_text(fontSize=11).encode(
                alt.Text("n:Q", format=".3~s"), alt.Color("ink:N", scale=None)
            ),
        )
        .resolve_scale(color="independent")
        .properties(width=size, height=0.8 * size)
    )


def learning_curve(rows: list[LearningCurveRow]) -> Chart:
    x = alt.X("trained_on:Q", title="Training cases", axis=alt.Axis(tickCount=5))
    y = alt.Y("brier:Q", title="Brier score (lower is better)", axis=alt.Axis(tickCount=5))
    points = _of([{**row, "brier_low": max(0, row["brier_low"] or 0)} for row in rows])
    return alt.layer(
        points.mark_area(color=PALE).encode(x, alt.Y("brier_low:Q"), alt.Y2("brier_high")),
        points.mark_line(color=BLUE, point=alt.OverlayMarkDef(color=BLUE, size=60)).encode(x, y),
    ).properties(width=WIDTH, height=190)


def monitor(path: list[CusumPoint], alarm_at: float) -> Chart:
    y = alt.Y("cusum:Q", title="Evidence for an alarm", axis=alt.Axis(format="%"))
    limit = _of([{"cusum": alarm_at}])
    lines = list(dict.fromkeys(point["side"] for point in path))
    looks = list(islice(cycle(product(_DASHES, _LINE_COLOURS)), len(lines)))
    dashes, colours = [dash for dash, _ in looks], [colour for _, colour in looks]
    return alt.layer(
        _of(path)
        .mark_line(strokeWidth=1.5)
        .encode(
            alt.X("audited:Q", title="Audits of those answers", axis=alt.Axis(tickCount=6)),
            y,
            alt.Color("side:N", legend=_LEGEND).scale(domain=lines, range=colours),
            alt.StrokeDash("side:N", legend=_LEGEND).scale(domain=lines, range=dashes),
        ),
        limit.mark_rule(color=RED, strokeDash=[4, 3]).encode(y),
        limit.mark_text(text="alarm", color=RED, align="left", x=4, dy=-8).encode(y),
    ).properties(width=WIDTH + 100, height=220)
