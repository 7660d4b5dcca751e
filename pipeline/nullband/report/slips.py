"""The labellers' slips in words, and whether appeals would pay."""

from collections.abc import Iterator, Sequence

from nullband.core.errors import count, some
from nullband.report.numbers import percent, share_and_interval, whole
from nullband.schemas import ForecastRow, SlipRow, Tables

TITLE = "The labellers' slips"
_IDS_LISTED = 5
_WORTH_APPEALS = 0.01


def sentences(tables: Tables) -> Iterator[str]:
    rows = tables.get("slips", [])
    for row in rows:
        among = f"By the repeats for {row['model']}, a" if rows[1:] else "A"
        rate = share_and_interval(row["slip_rate"], row["slip_rate_low"], row["slip_rate_high"])
        yield f"{among} labeller slips on {rate} of the labelled cases. {_counts(row)}"


def split_cases(tables: Tables, *, with_ids: bool = False) -> str | None:
    if not (rows := tables.get("split_cases")):
        return None
    said = f"The looks differ on {count(len(rows), 'case')}"
    if with_ids:
        said += f": {some([row['case_id'] for row in rows], _IDS_LISTED)}"
    return f"{said}. Where that is more than a slip, the question or its guidance is unclear."


def advice(forecasts: Sequence[ForecastRow]) -> str | None:
    """From the forecasts that were also played out with appeals."""
    if not (both := [row for row in forecasts if row["share_with_appeals"] is not None]):
        return None
    plain = max(both, key=lambda row: row["expected_share"])
    best = max(both, key=lambda row: row["share_with_appeals"] or 0)
    gain = (best["share_with_appeals"] or 0) - plain["expected_share"]
    figures = (
        f"With {percent(best['slip_rate'])} of slips, {whole(best['labels'])} looks would certify "
        f"{percent(best['share_with_appeals'])} of cases with appeals, and "
        f"{percent(plain['expected_share'])} without."
    )
    if gain < _WORTH_APPEALS:
        return f"Appeals do not pay here. {figures}"
    guided = ' and draw = "guided"' if best["draw"] == "guided" else ""
    return f"Appeals pay here. {figures} Set appeals = true{guided} in the next round."


def _counts(row: SlipRow) -> str:
    if row["appeals"] is None:
        repeats = count(row["repeats"], "random repeat")
        return f"{whole(row['differing'])} of {repeats} got another label."
    return (
        f"The second look changed sides in {whole(row['appeals_won'])} of "
        f"{count(row['appeals'], 'appeal')}, and in {whole(row['decoys_turned'])} of "
        f"{count(row['decoys'] or 0, 'decoy')}."
    )
