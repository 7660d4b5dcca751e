"""Keeps the partitions equal to the study's rounds, and seals label files as they change."""

import json
from datetime import UTC, datetime, timedelta

import dagster as dg

from nullband.core.hashing import digest
from nullband.facts.freshness import inputs, is_fresh
from nullband.ledger import Ledger
from nullband.study.study import Study
from nullband_assets.boundary import guarded
from nullband_assets.jobs import seal, whole_round
from nullband_assets.resources import ROUNDS, StudyFolder, rounds

_UNDER_WAY = [
    dg.DagsterRunStatus[name] for name in ("NOT_STARTED", "QUEUED", "STARTING", "STARTED")
]


@dg.sensor(
    jobs=[seal, whole_round],
    minimum_interval_seconds=10,
    default_status=dg.DefaultSensorStatus.RUNNING,
)
def study_changes(context: dg.SensorEvaluationContext, study: StudyFolder) -> dg.SensorResult:
    """Registers rounds and seals label files. It asks a model only with sensor_asks = true."""
    return guarded(lambda: _tick(context, study.load()))


def _tick(context: dg.SensorEvaluationContext, loaded: Study) -> dg.SensorResult:
    for name in loaded.rounds:  # A lost or damaged ledger fails the tick, and nothing is run.
        Ledger.of(loaded, name).read()
    stale = [name for name in loaded.rounds if not is_fresh(loaded, name)]
    seen: dict[str, str] = json.loads(context.cursor or "{}")
    job, now = seal.name, {name: inputs(loaded, name) for name in stale}
    all_sealed = all(seen.get(f"{job}/{name}") == key for name, key in now.items())
    if all_sealed and loaded.settings.sensor_asks and not _sealing(context.instance):
        job, now = whole_round.name, {name: _to_ask(loaded, name) for name in stale}
    due = {name: key for name, key in now.items() if seen.get(f"{job}/{name}") != key}
    known = context.instance.get_dynamic_partitions(ROUNDS)
    changes: list[dg.AddDynamicPartitionsRequest | dg.DeleteDynamicPartitionsRequest] = []
    if new := [name for name in loaded.rounds if name not in known]:
        changes.append(rounds.build_add_request(new))
    if gone := [name for name in known if name not in loaded.rounds]:
        changes.append(rounds.build_delete_request(gone))
    return dg.SensorResult(
        [dg.RunRequest(job_name=job, partition_key=name) for name in due],
        cursor=json.dumps(seen | {f"{job}/{name}": key for name, key in due.items()}),
        dynamic_partitions_requests=changes,
    )


def _to_ask(study: Study, name: str) -> str:
    """Changes with a new seal or approval, and not with the answers that a run brings."""
    states = [Ledger.of(study, name).read(question) for question in study.round(name).questions]
    return digest(inputs(study, name), [(s.mark.seals, len(s.facts.approvals)) for s in states])


def _sealing(instance: dg.DagsterInstance) -> bool:
    """A run whose process was killed stays "started" for good, so only recent ones count."""
    since = datetime.now(UTC) - timedelta(hours=1)
    runs = dg.RunsFilter(job_name=seal.name, statuses=_UNDER_WAY, created_after=since)
    return instance.get_runs_count(runs) > 0
