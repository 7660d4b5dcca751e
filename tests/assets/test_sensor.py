"""What the sensor tells about the study, and when it tries a round again."""

import logging

import dagster as dg
import pytest

from nullband_assets.definitions import _definitions
from nullband_assets.instance import open_instance
from nullband_assets.pipeline import pipeline
from nullband_assets.resources import StudyFolder
from nullband_assets.sensor import study_changes
from tests.support import dagster_home

pytestmark = pytest.mark.slow

MONITOR = {"policy": "policy.json", "file": "live.csv"}
GATE = """
import pathlib

def passes(document):
    return bool(pathlib.Path(__file__).with_name("words.txt").read_text())
"""


class Daemon:
    """Does with a tick what Dagster's daemon does. `load` is the UI's reload."""

    def __init__(self, project, instance):
        self.project, self.instance, self.cursor, self.loaded = project, instance, None, None

    def load(self):
        self.loaded = _definitions().get_repository_def()

    def tick(self):
        context = dg.build_sensor_context(
            self.instance,
            self.cursor,
            repository_def=self.loaded,
            resources={"study": StudyFolder(folder=str(self.project.root))},
        )
        result = study_changes(context)
        self.cursor = result.cursor
        for event in result.asset_events:
            self.instance.report_runless_asset_event(event)
        return result

    def run(self):
        """Each requested job's name, and whether it succeeded."""
        return [(own.job_name, self._execute(own)) for own in self.tick().run_requests]

    def _execute(self, request):
        job = pipeline(self.project.study).resolve_job_def(request.job_name)
        return job.execute_in_process(
            instance=self.instance, partition_key=request.partition_key, raise_on_error=False
        ).success


@pytest.fixture
def daemon(project):
    dagster_home.prepare(project.fill(3))
    with open_instance(project.study) as instance:
        yield Daemon(project, instance)


@pytest.mark.parametrize("name", ["labels.csv", "cases.csv", "words.txt"])
def test_a_round_is_tried_again_once_its_missing_file_is_back(project, daemon, tmp_path, name):
    project.write("own.py", GATE)
    project.write("words.txt", "A file that only the user's function knows of.")
    project.save("labels.csv", project.rows)
    gates = [{"kind": "python", "function": "own.py:passes"}]
    project.set(gates=gates, rounds={"first": {"labels": "labels.csv"}})
    away = (project.root / name).rename(tmp_path / name)
    assert (daemon.run(), daemon.run()) == ([("seal", False)], [])
    away.rename(project.root / name)
    assert (daemon.run(), daemon.run()) == ([("seal", True)], [])
    assert len(project.table("labels")) == 3
    project.write("unrelated.txt", "")
    assert daemon.run() == []


def test_a_file_that_is_back_before_the_run_has_failed_counts_too(project, daemon):
    [request] = daemon.tick().run_requests
    job = pipeline(project.study).resolve_job_def(request.job_name)
    run = daemon.instance.create_run_for_job(job, tags={"dagster/partition": "first"})
    project.write("words.txt", "")
    assert daemon.tick().run_requests == []
    daemon.instance.report_run_failed(run)
    assert [len(daemon.tick().run_requests) for _ in range(2)] == [1, 0]


def test_a_misspelt_key_is_told_once_by_its_cause_until_it_is_mended(project, daemon, monkeypatch):
    warned = []
    monkeypatch.setattr(logging.Logger, "warning", lambda *given, **_: warned.append(given[1]))
    project.set(sensor_ask=True)
    first, second = daemon.tick(), daemon.tick()
    cause = 'study.toml: there is no setting "sensor_ask". Did you mean "sensor_asks"?'
    assert first.skip_reason.skip_message == second.skip_reason.skip_message == cause
    [check] = first.asset_events
    assert (check.passed, check.severity.value) == (False, "ERROR")
    assert (check.description.replace("\\", ""), second.asset_events) == (cause, [])
    del project.settings["sensor_ask"]
    project.set()
    mended = daemon.tick()
    assert mended.run_requests and [check.passed for check in mended.asset_events] == [True]
    assert warned == [cause, "The study is in order."]


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"monitors": {"a": MONITOR, "b": MONITOR}}, "[monitors.b] is new"),
        ({"deployments": {"d": {"policy": "p", "inbox": "i"}}}, "[deployments.d] is new"),
        ({"monitors": {"a": MONITOR | {"timezone": "Asia/Tokyo"}}}, "a] has a new schedule"),
        ({"monitors": {}}, "monitor_a is gone"),
    ],
)
def test_a_change_that_needs_a_reload_says_so_until_the_reload(project, daemon, change, told):
    project.set(monitors={"a": MONITOR}, rounds={})
    daemon.load()
    assert daemon.tick().asset_events == []
    project.set(**change)
    stale = daemon.tick()
    assert f'{told}. Choose "Reload definitions"' in stale.skip_reason.skip_message
    assert [check.passed for check in stale.asset_events] == [False]
    daemon.load()
    assert [check.passed for check in daemon.tick().asset_events] == [True]
