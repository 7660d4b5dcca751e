"""What a model's further samples buy, as a table with a few words."""

from collections.abc import Iterator, Sequence

from nullband.report.numbers import fixed, money, percent, span, whole
from nullband.schemas import SampleRow

TITLE = "What each further sample buys"


def cells(rows: Sequence[SampleRow]) -> list[list[str]]:
    """The header, and then each row."""
    table = [["Samples", "AUC (95% interval)", "Agreement", "Per 1,000 cases"]]
    if forecast := rows[0]["forecast_share"] is not None:
        table[0].append("Forecast")
    for row in rows:
        auc = fixed(row["right_auc"], 2)
        if row["right_auc_low"] is not None:
            auc += f" ({span(row['right_auc_low'], row['right_auc_high'], 2)})"
        cost = money(row["cost_per_1000_usd"])
        table.append([whole(row["samples"]), auc, percent(row["agreement"]), cost])
        if forecast:
            table[-1].append(percent(row["forecast_share"]))
    return table


def sentences(rows: Sequence[SampleRow]) -> Iterator[str]:
    said = "The AUC is how often a right answer is surer than a wrong one."
    if labels := rows[0]["forecast_labels"]:
        said += f" The forecast is a rough guess at the share that {whole(labels)} labels certify."
    yield said
    if not rows[-1]["differing"]:
        yield (
            "Every case got the same answer each time, so the further samples bought nothing. The "
            "server may be at temperature 0, or answer from a cache. Mend that, or leave samples "
            "out."
        )
