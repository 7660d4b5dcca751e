"""Keeps the partitions equal to the study's rounds, and seals label files as they change."""

import json
from datetime import UTC, datetime, timedelta

import dagster as dg

from nullband.core.hashing import digest
from nullband.ledger import Ledger
from nullband.rounds.facts.freshness import file_names, inputs, is_fresh
from nullband.rounds.pilots import why_left_alone
from nullband.study.study import Study
from nullband_assets.boundary import guarded
from nullband_assets.jobs import seal, whole_round
from nullband_assets.notices import notify
from nullband_assets.resources import ROUNDS, StudyFolder, rounds
from nullband_assets.schedules import reload_notices, schedule_faults

_UNDER_WAY = [
    dg.DagsterRunStatus[name] for name in ("NOT_STARTED", "QUEUED", "STARTING", "STARTED")
]


@dg.sensor(
    jobs=[seal, whole_round],
    minimum_interval_seconds=10,
    default_status=dg.DefaultSensorStatus.RUNNING,
    description="Registers rounds and seals label files. It asks a model only with sensor_asks = "
    "true. A fault in the study, or the need for a reload, shows in the checks of corpus.",
)
def study_changes(context: dg.SensorEvaluationContext, study: StudyFolder) -> dg.SensorResult:
    seen: dict[str, str] = json.loads(context.cursor or "{}")
    try:
        return guarded(lambda: _tick(context, study.load(), dict(seen)))
    except dg.Failure as refusal:  # A tick that failed would bury the cause in a stack trace.
        fault = refusal.description or ""
    checks = notify(context, seen, [fault], stops_runs=True)
    return dg.SensorResult(skip_reason=fault, cursor=json.dumps(seen), asset_events=checks)


def _tick(
    context: dg.SensorEvaluationContext, loaded: Study, seen: dict[str, str]
) -> dg.SensorResult:
    for name in loaded.rounds:  # With a lost or damaged ledger, nothing is run.
        Ledger.of(loaded, name).read()
    requests, faults = _requests(context.instance, loaded, seen), schedule_faults(loaded)
    if context.repository_def:
        faults += reload_notices(loaded, context.repository_def.schedule_defs)
    checks = notify(context, seen, faults, stops_runs=False)
    known = context.instance.get_dynamic_partitions(ROUNDS)
    changes: list[dg.AddDynamicPartitionsRequest | dg.DeleteDynamicPartitionsRequest] = []
    if new := [name for name in loaded.rounds if name not in known]:
        changes.append(rounds.build_add_request(new))
    if gone := [name for name in known if name not in loaded.rounds]:
        changes.append(rounds.build_delete_request(gone))
    reason = None if requests else " ".join(faults) or "Nothing is new."
    return dg.SensorResult(requests, reason, json.dumps(seen), changes, checks)


def _requests(
    instance: dg.DagsterInstance, study: Study, seen: dict[str, str]
) -> list[dg.RunRequest]:
    """`seen` holds what each job last ran on, by round, and gains what is requested here."""
    stale = [name for name in study.rounds if not is_fresh(study, name)]
    stale = [name for name in stale if not why_left_alone(study, name)]
    _forget_failures(instance, study, stale, seen)
    job, now = seal.name, {name: inputs(study, name) for name in stale}
    all_sealed = all(seen.get(f"{job}/{name}") == key for name, key in now.items())
    if all_sealed and study.settings.sensor_asks and not _sealing(instance):
        job, now = whole_round.name, {name: _to_ask(study, name) for name in stale}
    due = {name: key for name, key in now.items() if seen.get(f"{job}/{name}") != key}
    seen |= {f"{job}/{name}": key for name, key in due.items()}
    return [dg.RunRequest(job_name=job, partition_key=name) for name in due]


def _forget_failures(
    instance: dg.DagsterInstance, study: Study, names: list[str], seen: dict[str, str]
) -> None:
    """A run may have failed for want of any file, so it is repeated when one comes or goes."""
    files = file_names(study) if names else ""
    for name in names:
        runs = instance.get_runs(dg.RunsFilter(tags={"dagster/partition": name}), limit=1)
        if runs and not runs[0].is_finished:
            continue
        if runs and runs[0].is_failure and seen.get(f"files/{name}") != files:
            for job in (seal, whole_round):
                seen.pop(f"{job.name}/{name}", None)
        seen[f"files/{name}"] = files


def _to_ask(study: Study, name: str) -> str:
    """Changes with a new seal or approval, and not with the answers that a run brings."""
    states = [Ledger.of(study, name).read(question) for question in study.round(name).questions]
    return digest(inputs(study, name), [(s.mark.seals, len(s.facts.approvals)) for s in states])


def _sealing(instance: dg.DagsterInstance) -> bool:
    """A run whose process was killed stays "started" for good, so only recent ones count."""
    since = datetime.now(UTC) - timedelta(hours=1)
    runs = dg.RunsFilter(job_name=seal.name, statuses=_UNDER_WAY, created_after=since)
    return instance.get_runs_count(runs) > 0
