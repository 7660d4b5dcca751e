"""A stage that writes several tables shows each of them as an asset. The first is its own."""

from collections.abc import Iterator, Sequence

import dagster as dg

from nullband.store.parquet import count_rows
from nullband.store.schema import schemas
from nullband_assets.resources import StudyFolder
from nullband_assets.results import Metadata


def table_specs(
    tables: Sequence[str], about: str, *, deps: list[str], group: str
) -> list[dg.AssetSpec]:
    """The stage, which `about` describes, and then its other tables in a group of their own."""
    stage = dg.AssetSpec(
        tables[0], deps=deps, description=about, group_name="measure", skippable=True
    )
    return [stage] + [
        dg.AssetSpec(
            table,
            deps=deps,
            description=f"A table that the stage `{tables[0]}` writes, with one row per "
            f"{schemas()[table].row}.",
            group_name=group,
            kinds={"table"},
            skippable=True,
        )
        for table in tables[1:]
    ]


def table_results(
    context: dg.AssetExecutionContext, study: StudyFolder, tables: Sequence[str], told: Metadata
) -> Iterator[dg.MaterializeResult[None]]:
    """The first selected table carries what the stage said, so no selection hides a problem."""
    loaded, said = study.load(), {key: value for key, value in told.items() if key not in tables}
    name = context.partition_key
    for table in tables:
        if dg.AssetKey(table) in context.selected_asset_keys:
            rows = sum(count_rows(view, table, name) for view in loaded.by_question(name))
            yield dg.MaterializeResult(asset_key=table, metadata=said | {"rows": rows})
            said = {}
