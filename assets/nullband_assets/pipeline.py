"""The assets, jobs and sensor, put together for one study."""

import dagster as dg

from nullband.study.study import Study
from nullband_assets.assets import ASSETS
from nullband_assets.jobs import JOBS
from nullband_assets.outline import outline
from nullband_assets.resources import StudyFolder
from nullband_assets.sensor import study_changes
from nullband_assets.workers import celery_steps


def pipeline(study: Study | None) -> dg.Definitions:
    on_workers = study is not None and study.settings.executor == "celery"
    return dg.Definitions(
        assets=ASSETS,
        jobs=JOBS,
        sensors=[study_changes],
        resources={"study": StudyFolder(folder=str(study.root) if study else "")},
        executor=celery_steps() if on_workers else dg.in_process_executor,
    )


def job_for_workers(folder: str, job: str) -> dg.JobDefinition:
    """A worker builds the job again from these two names."""
    return pipeline(outline(folder) or Study.load(folder)).resolve_job_def(job)
