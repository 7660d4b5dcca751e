"""A pilot's variants, as a table with a few words."""

from collections.abc import Iterator, Sequence

from nullband.core.errors import some
from nullband.core.rows import where
from nullband.report.numbers import NONE, money, percent, share_and_interval, whole
from nullband.schemas import Tables, VariantChangeRow, VariantRow

_LISTED = 8


def shown(tables: Tables) -> dict[str, list[VariantRow]]:
    """By model, for those that have been edited."""
    rows = tables.get("variants", [])
    edited = dict.fromkeys(row["model"] for row in rows if row["variant"] > 1)
    return {model: where(rows, model=model) for model in edited}


def title(model: str) -> str:
    return f"Variants of {model}"


def cells(rows: Sequence[VariantRow]) -> list[list[str]]:
    """The header, and then each row. A column that is empty throughout is left out."""
    columns = {
        "Variant": [f"{r['variant']} (now)" if r["current"] else str(r["variant"]) for r in rows],
        "Changed": [row["changed"] or NONE for row in rows],
        "Cases": [whole(row["n"]) for row in rows],
        "Agreement": [_agreement(row) for row in rows],
        "Mended": [whole(row["mended"]) for row in rows],
        "Broke": [whole(row["broke"]) for row in rows],
        "Forecast": [percent(row["forecast_share"]) for row in rows],
        "Cost": [money(row["cost_usd"]) for row in rows],
    }
    filled = {name: column for name, column in columns.items() if set(column) != {NONE}}
    return [list(filled), *map(list, zip(*filled.values(), strict=True))]


def sentences(rows: Sequence[VariantRow], tables: Tables) -> Iterator[str]:
    now = next(row for row in rows if row["current"])
    if not now["n"]:
        yield f"Variant {now['variant']} has no answers yet."
    for change in ("mended", "broke"):
        if ids := [row["case_id"] for row in where(changes(now, tables), change=change)]:
            yield f"Variant {now['variant']} {change}: {some(ids, _LISTED)}."
    yield caption(rows)


def caption(rows: Sequence[VariantRow]) -> str:
    said = "Mended and broke are against the row above."
    if labels := max(row["forecast_labels"] or 0 for row in rows):
        said += f" The forecast is a rough guess at the share that {whole(labels)} labels certify."
    return f"{said} A variant that was fitted to these cases may do worse on fresh ones."


def changes(row: VariantRow, tables: Tables) -> list[VariantChangeRow]:
    """The cases that the variant broke, and then those that it mended."""
    own = where(tables.get("variant_changes", []), model=row["model"], variant=row["variant"])
    return sorted(own, key=lambda case: case["change"])


def _agreement(row: VariantRow) -> str:
    if not row["n"]:
        return NONE
    return share_and_interval(row["agreement"], row["agreement_low"], row["agreement_high"])
