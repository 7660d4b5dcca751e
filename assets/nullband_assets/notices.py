"""What is wrong with the study, told in a check of the first stage and on the terminal."""

from collections.abc import Sequence

import dagster as dg

from nullband_assets.results import as_markdown

IN_ORDER = dg.AssetCheckSpec(
    "study_in_order",
    asset="corpus",
    description="The study can be read, and the UI has each monitor's and deployment's schedule.",
)
_ALL_WELL = "The study is in order."


def in_order(faults: Sequence[str], *, stops_runs: bool = False) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        passed=not faults,
        severity=dg.AssetCheckSeverity.ERROR if stops_runs else dg.AssetCheckSeverity.WARN,
        description=as_markdown("\n".join(faults) or _ALL_WELL),
    )


def notify(
    context: dg.SensorEvaluationContext,
    seen: dict[str, str],
    faults: Sequence[str],
    *,
    stops_runs: bool,
) -> list[dg.AssetCheckEvaluation]:
    """The check's new result, if it has one. The terminal hears of each change once."""
    if (told := "\n".join(faults)) != seen.get("told", ""):
        context.log.warning(told or _ALL_WELL)
        seen["told"] = told
    now = in_order(faults, stops_runs=stops_runs)
    record = context.instance.get_latest_asset_check_evaluation_record(IN_ORDER.key)
    shown = getattr(record and record.evaluation, "description", None)
    if now.description == (shown or in_order([]).description):
        return []
    return [
        dg.AssetCheckEvaluation(
            IN_ORDER.asset_key,
            IN_ORDER.name,
            now.passed,
            severity=now.severity,
            description=now.description,
        )
    ]
