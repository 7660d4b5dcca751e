"""What `dagster dev` loads."""

import dagster as dg

from nullband.core.errors import NullbandError
from nullband.study.study import Study
from nullband_assets.deployments import deployment_definitions
from nullband_assets.monitors import monitor_definitions
from nullband_assets.pipeline import pipeline


def _definitions() -> dg.Definitions:
    try:
        study = Study.load()
    except NullbandError:  # The sensor and every run will say what is wrong.
        return pipeline(None)
    monitors = (monitor_definitions(*named) for named in study.settings.monitors.items())
    deployed = (deployment_definitions(study, name) for name in study.settings.deployments)
    return dg.Definitions.merge(pipeline(study), *monitors, *deployed, dg.Definitions())


defs = _definitions()
