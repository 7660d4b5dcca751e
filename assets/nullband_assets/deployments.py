"""For each [deployments] entry of the study: three assets by day, a check and a schedule.

The assets are one step, so that a day which fails is not materialized, and the page still says so.
"""

from contextlib import suppress
from datetime import UTC, date
from functools import partial

import dagster as dg

from nullband.core.discretion import storable
from nullband.core.errors import NullbandError
from nullband.core.question import round_key
from nullband.deployment.deployment import Deployment, today
from nullband.deployment.publishing import publish, version
from nullband.deployment.running import run
from nullband.report.deployment import headline, sentences
from nullband.schemas.deployment import Standing
from nullband.study.study import Study
from nullband_assets.assets import Checked
from nullband_assets.boundary import guarded, step
from nullband_assets.jobs import QUIET
from nullband_assets.resources import StudyFolder
from nullband_assets.results import Metadata, as_markdown, as_metadata
from nullband_assets.schedules import Scheduled

_CHECK = "policy_holds"


def deployment_definitions(study: Study, name: str) -> dg.Definitions:
    entry = Scheduled("deployments", name, study.settings.deployments[name])
    key, first = entry.key, today().isoformat()
    # A damaged log fails this deployment's runs, which name it, and no others.
    with suppress(NullbandError):
        first = Deployment(study, name).first_day()
    days = dg.DailyPartitionsDefinition(start_date=first, end_offset=1)  # Today is one of them.
    decisions, monitor, page = (dg.AssetKey([key, own]) for own in ("decisions", "monitor", "page"))
    spec = partial(dg.AssetSpec, group_name=key, partitions_def=days, skippable=True)
    specs = [
        spec(decisions, description="The inbox's new documents, decided and added to the log."),
        spec(
            monitor,
            deps=[decisions],
            description="Sealed audits against the policy's promise. A halt calls the webhook.",
        ),
        spec(
            page,
            deps=[monitor],
            description="The log in the warehouse, and the page of volume, accuracy and cost.",
        ),
    ]

    @dg.multi_asset(
        name=f"{key}_day",
        specs=specs,
        check_specs=[dg.AssetCheckSpec(_CHECK, asset=monitor)],
        can_subset=True,
    )
    @step
    def one_day(context: dg.AssetExecutionContext, study: StudyFolder) -> Checked:
        deployment, selected = Deployment(study.load(), name), context.selected_asset_keys
        day = date.fromisoformat(context.partition_key) if decisions in selected else None
        try:
            summary, standings = run(deployment, day)
        except NullbandError as error:
            if context.selected_asset_check_keys:
                yield _faulty(error)
            raise
        told: dict[dg.AssetKey, Metadata] = {
            decisions: as_metadata(context, summary),
            monitor: {},
            page: {"page": dg.MetadataValue.path(deployment.page)},
        }
        for found in standings:
            told[monitor][round_key("status", found.question)] = found.monitor
            told[monitor][round_key("waiting", found.question)] = found.waiting
            told[monitor][round_key("to_label", found.question)] = found.to_label
            for source, audits in found.audits_from.items():
                told[monitor][round_key(f"audits_from_{source}", found.question)] = audits
            if found.audits_caveat:
                told[monitor][round_key("audits_caveat", found.question)] = found.audits_caveat
            told[page][round_key("certificate", found.question)] = found.certificate
        for asset in [page] if summary.problems else told:
            if asset in selected:
                yield dg.MaterializeResult(asset_key=asset, metadata=told[asset])
        if context.selected_asset_check_keys:
            yield _check(deployment, standings)
        if summary.problems:
            status = min(status for _, _, status in summary.problems)
            raise NullbandError("\n".join(summary.messages), status)

    @dg.sensor(
        name=f"{key}_check",
        minimum_interval_seconds=5,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Keeps the check, the page and SQL up to date with the log. It asks no model.",
    )
    def follow(context: dg.SensorEvaluationContext, study: StudyFolder) -> dg.SensorResult:
        try:
            return guarded(lambda: _follow(Deployment(study.load(), name), monitor, context.cursor))
        except dg.Failure as refusal:  # The study's own sensor reports a fault of the study.
            return dg.SensorResult(skip_reason=refusal.description)

    def run_today(context: dg.ScheduleEvaluationContext) -> dg.RunRequest:
        day = context.scheduled_execution_time.astimezone(UTC).date()
        return dg.RunRequest(partition_key=day.isoformat())

    about = f"Decide, and read the audits. {entry.timing}"
    job = dg.define_asset_job(key, [one_day], QUIET, about)
    schedules = entry.schedules(run_today, job=job)
    return dg.Definitions(assets=[one_day], jobs=[job], schedules=schedules, sensors=[follow])


def _follow(deployment: Deployment, monitor: dg.AssetKey, seen: str | None) -> dg.SensorResult:
    """Whatever changed the log, such as a run in a terminal, the check is evaluated again."""
    if (now := version(deployment)) == seen or not deployment.has_begun:
        return dg.SensorResult(skip_reason="The log has not changed.")
    try:
        result = _check(deployment, publish(deployment))
    except NullbandError as error:
        result = _faulty(error)
    evaluation = dg.AssetCheckEvaluation(
        asset_key=monitor,
        check_name=_CHECK,
        passed=result.passed,
        metadata=result.metadata,
        severity=result.severity,
        description=result.description,
    )
    return dg.SensorResult(asset_events=[evaluation], cursor=now)


def _check(deployment: Deployment, standings: list[Standing]) -> dg.AssetCheckResult:
    lines = []
    for own, found in zip(deployment.questions, standings, strict=True):
        lines += [f"{found.key}: {headline(found)}", *sentences(found, own.policy.content)]
    failed = any(found.failed for found in standings)
    unwatched = any(side.lacking for found in standings for side in found.watch.sides)
    return dg.AssetCheckResult(
        passed=not (failed or unwatched),
        severity=dg.AssetCheckSeverity.ERROR if failed else dg.AssetCheckSeverity.WARN,
        description=as_markdown("\n".join(lines)),
    )


def _faulty(error: NullbandError) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(passed=False, description=as_markdown(str(storable(error))))
