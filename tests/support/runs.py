"""A study's jobs and sensor, run as the Dagster UI runs them."""

import dagster as dg

from nullband_assets.instance import open_instance
from nullband_assets.pipeline import pipeline
from nullband_assets.resources import StudyFolder
from nullband_assets.sensor import study_changes
from tests.support import dagster_home


def launch(project, *only, job="whole_round", **options):
    """The job on the round "first", or only the named assets of it."""
    chosen = [dg.AssetKey(name) for name in only] or None
    definition = pipeline(project.study).resolve_job_def(job)
    dagster_home.prepare(project)
    with open_instance(project.study) as instance:
        return definition.execute_in_process(
            instance=instance,
            partition_key="first",
            asset_selection=chosen,
            raise_on_error=False,
            **options,
        )


def failures(result):
    events = result.get_step_failure_events()
    return "\n".join(event.step_failure_data.error.message for event in events)


def tick(project):
    resources = {"study": StudyFolder(folder=str(project.root))}
    context = dg.build_sensor_context(dg.DagsterInstance.ephemeral(), resources=resources)
    return study_changes(context)


def history(project):
    """Every byte that Dagster keeps."""
    files = (project.root / ".nullband/dagster").rglob("*")
    return b"".join(path.read_bytes() for path in files if path.is_file())
