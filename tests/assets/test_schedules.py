"""The schedules of monitors and deployments, and what a fault in one of them costs."""

import os
from datetime import datetime
from zoneinfo import ZoneInfo

import dagster as dg
import pytest

from nullband_assets.definitions import _definitions
from nullband_assets.pipeline import job_for_workers
from nullband_assets.schedules import schedule_faults
from tests.support.runs import failures, launch

ENTRIES = {
    "monitors": {"policy": "policy.json", "file": "live.csv"},
    "deployments": {"policy": "policy.json", "inbox": "in.csv"},
}
BOTH = {section: {"a": entry} for section, entry in ENTRIES.items()}

pytestmark = pytest.mark.slow


def loaded(project):
    os.environ["NULLBAND_STUDY"] = str(project.root)
    return _definitions().get_repository_def()


def evaluated(repository, name, when):
    context = dg.build_schedule_context(
        scheduled_execution_time=when,
        repository_def=repository,
        resources=repository.get_top_level_resources(),
    )
    return repository.get_schedule_def(name).evaluate_tick(context)


@pytest.mark.parametrize("section", ENTRIES)
@pytest.mark.parametrize(
    ("key", "value"),
    [("schedule", "daily"), ("schedule", "0 6 31 4 *"), ("timezone", "Lisbon"), ("timezone", "")],
)
def test_a_wrong_setting_is_named_and_costs_only_its_own_schedule(project, section, key, value):
    project.fill(1, **BOTH | {section: BOTH[section] | {"b": ENTRIES[section] | {key: value}}})
    repository = loaded(project)
    assert {own.name for own in repository.schedule_defs} == {"monitor_a", "deployment_a"}
    assert f"{section[:-1]}_b" in {key.path[0] for key in repository.assets_defs_by_key}
    [fault] = schedule_faults(project.study)
    assert f'[{section}.b] {key} = "{value}" is not a' in fault


def test_a_round_runs_beside_a_wrong_cron_line_and_warns_of_it(project):
    project.fill(1, monitors={"b": ENTRIES["monitors"] | {"schedule": "daily"}})
    result = launch(project, job="seal")
    [failed] = (check for check in result.get_asset_check_evaluations() if not check.passed)
    assert result.success and "not a cron line" in failed.description


def test_a_damaged_log_takes_no_definition_away(project):
    project.fill(1, **BOTH).write("deployments/a/log.sqlite", "This is no database. " * 20)
    assert len(loaded(project).schedule_defs) == 2


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_schedule_keeps_its_time_zone_and_says_it_while_days_stay_in_utc(project, zone):
    own = {"timezone": zone} if zone else {}
    repository = loaded(project.fill(1, **{s: {"a": entry | own} for s, entry in ENTRIES.items()}))
    for schedule in repository.schedule_defs:
        assert schedule.execution_timezone == (zone or "UTC")
        assert f"in the time zone {zone or 'UTC'}." in schedule.description
    evening = datetime.now(ZoneInfo("UTC")).replace(hour=21)
    tick = evaluated(repository, "deployment_a", evening.astimezone(ZoneInfo(zone or "UTC")))
    assert [request.partition_key for request in tick.run_requests] == [str(evening.date())]


def test_a_removed_entry_starts_no_run_before_the_reload(project):
    repository, now = loaded(project.fill(1, **BOTH)), datetime.now(ZoneInfo("UTC"))
    assert evaluated(repository, "monitor_a", now).run_requests
    project.set(monitors={})
    assert "no longer has [monitors.a]" in evaluated(repository, "monitor_a", now).skip_message


@pytest.mark.parametrize(("line", "cause"), [("formt = 1", "Did you mean"), ("[", "valid TOML")])
def test_a_faulty_study_file_keeps_its_jobs_which_then_name_the_cause(project, line, cause):
    before = {job.name for job in loaded(project.fill(1, **BOTH)).get_all_jobs()}
    project.write("study.toml", f"{line}\n{(project.root / 'study.toml').read_text()}")
    repository = loaded(project)
    assert {job.name for job in repository.get_all_jobs()} == before
    job = repository.get_job(repository.get_schedule_def("monitor_a").job_name)
    assert cause in failures(job.execute_in_process(raise_on_error=False))
    assert job_for_workers(str(project.root), "seal").name == "seal"
