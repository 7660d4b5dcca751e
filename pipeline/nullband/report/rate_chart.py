"""The chart of the true rate, beside the model's own and that of the labels alone."""

import altair as alt

from nullband.report import rate
from nullband.report.charts import BLUE, GREY, ORANGE, WIDTH, Chart
from nullband.schemas import Tables, VerdictRow

_MOST_ROWS = 12
_KINDS = {"rate": "True rate", "labels_rate": "Labels alone", "raw_rate": "The model says"}


def rates(v: VerdictRow, own: Tables) -> Chart:
    rows = rate.listed(own["rates"])[:_MOST_ROWS]
    points = tuple(
        {"row": f"{place:02}{rate.name_of(row, own['rates'])}", "kind": kind, "share": share}
        | {"low": row.get(f"{column}_low", share), "high": row.get(f"{column}_high", share)}
        for place, row in enumerate(rows)
        for column, kind in _KINDS.items()
        if (share := row.get(column)) is not None
    )
    kinds, legend = list(_KINDS.values()), alt.Legend(title=None, orient="top")
    base = alt.Chart(alt.InlineData(values=points)).encode(
        alt.Y("row:N", title=None, axis=alt.Axis(labelExpr="slice(datum.label, 2)", ticks=False)),
        alt.YOffset("kind:N", scale=alt.Scale(domain=kinds)),
        alt.Color("kind:N", scale=alt.Scale(domain=kinds, range=[BLUE, GREY, ORANGE])).legend(
            legend
        ),
    )
    title = "Share that is yes" if v["question_type"] == "truth" else "Share of the cases"
    x = alt.X("share:Q", title=title, axis=alt.Axis(format="%", tickCount=5))
    shapes = alt.Scale(domain=kinds, range=["circle", "square", "diamond"])
    return alt.layer(
        base.mark_point(filled=True, size=60, opacity=1).encode(
            x, alt.Shape("kind:N", scale=shapes, legend=legend)
        ),
        base.mark_rule(strokeWidth=2.5).encode(alt.X("low:Q", title=title), alt.X2("high")),
    ).properties(width=WIDTH - 40, height=20 + 40 * len(rows))
