"""What `dagster dev` loads."""

import dagster as dg

from nullband_assets.deployments import deployment_definitions
from nullband_assets.monitors import monitor_definitions
from nullband_assets.outline import outline
from nullband_assets.pipeline import pipeline


def _definitions() -> dg.Definitions:
    if not (study := outline()):  # The sensor and every run will say what is wrong.
        return pipeline(None)
    monitors = (monitor_definitions(*named) for named in study.settings.monitors.items())
    deployed = (deployment_definitions(study, name) for name in study.settings.deployments)
    return dg.Definitions.merge(pipeline(study), *monitors, *deployed, dg.Definitions())


defs = _definitions()
