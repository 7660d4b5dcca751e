"""The part of a study that decides which jobs there are.

Every run builds the definitions anew, and fails inside Dagster if its job is not among them. So
while the study file is faulty they are built from its last sound outline, and the run's first step
then names the fault.
"""

import json
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from nullband.core.errors import NullbandError
from nullband.core.files import write_file
from nullband.study.file import StudyFile
from nullband.study.sections import build
from nullband.study.settings import CorpusSettings
from nullband.study.study import STUDY_FILE, STUDY_VARIABLE, Study

_FILE = "outline.json"
_KEPT = ("corpus", "monitors", "deployments", "executor")


def outline(folder: str | None = None) -> Study | None:
    """The study, or else its last sound outline, which has no rounds. None if there is neither."""
    try:
        study = Study.load(folder)
    except (NullbandError, OSError):
        return _last_sound(Path(folder or os.environ.get(STUDY_VARIABLE) or ".").expanduser())
    keep_outline(study)
    return study


def keep_outline(study: Study) -> None:
    kept = StudyFile(**{key: getattr(study.settings, key) for key in _KEPT})
    with suppress(OSError):  # A bare `dagster dev` also loads a study that is read-only.
        write_file(study.scratch(_FILE), json.dumps(asdict(kept)))


def _last_sound(place: Path) -> Study | None:
    root = (place.parent if place.name == STUDY_FILE else place).resolve()
    if (root / STUDY_FILE).is_file():
        with suppress(OSError, ValueError, NullbandError):
            path = Study(root, StudyFile(CorpusSettings(""))).scratch(_FILE)
            return Study(root, build(StudyFile, json.loads(path.read_bytes()), _FILE))
    return None
