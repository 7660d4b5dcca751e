"""Dagster's empty databases, which are slow to create, so they are made once and copied."""

import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from unittest import mock

from nullband import NullbandError
from tests.support.studies import Project

HOME = ".nullband/dagster"


def prepare(project):
    """A `nullband run` in a process of its own does without this, and makes them itself."""
    with suppress(NullbandError):  # A study file that is refused must leave nothing behind.
        if not (home := project.study.root / HOME).exists():
            shutil.copytree(Path(_template().name) / HOME, home)


@cache
def _template():
    from nullband_assets.instance import open_instance
    from nullband_assets.resources import ROUNDS

    folder = tempfile.TemporaryDirectory()
    study = Project(Path(folder.name)).fill(1).study
    with mock.patch.dict(os.environ), open_instance(study) as instance:
        instance.delete_dynamic_partition(ROUNDS, "first")
    return folder
