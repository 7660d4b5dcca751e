"""A study: its settings, and where its files are."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from nullband.core.errors import NullbandError, nearest
from nullband.core.files import write_file
from nullband.study.file import StudyFile, read_study_file
from nullband.study.settings import Round

STUDY_FILE = "study.toml"
STUDY_VARIABLE = "NULLBAND_STUDY"


@dataclass(frozen=True)
class Study:
    root: Path
    settings: StudyFile

    @classmethod
    def load(cls, folder: Path | str | None = None) -> Self:
        root = Path(folder or os.environ.get(STUDY_VARIABLE) or ".").expanduser().resolve()
        if root.name == STUDY_FILE and root.is_file():
            root = root.parent
        if not (root / STUDY_FILE).is_file():
            raise NullbandError(
                f"There is no {STUDY_FILE} in {root}. Name the study with --study DIR, or start "
                "one with: nullband init (or nullband demo)"
            )
        return cls(root, read_study_file(root / STUDY_FILE))

    @property
    def rounds(self) -> dict[str, Round]:
        return self.settings.rounds

    def round(self, name: str) -> Round:
        if name not in self.rounds:
            raise NullbandError(f'{STUDY_FILE} has no round "{name}". {nearest(name, self.rounds)}')
        return self.rounds[name]

    def path(self, name: str) -> Path:
        """A file that the study names, also when it was typed the Windows way."""
        return self.root / Path(name.replace("\\", "/")).expanduser()

    def ledger_path(self, round_name: str) -> Path:
        return self.root / "ledger" / f"{round_name}.jsonl"

    @property
    def warehouse(self) -> Path:
        return self.root / "warehouse"

    def reports(self, round_name: str) -> Path:
        return self.warehouse / "reports" / round_name

    def scratch(self, name: str) -> Path:
        """A path among the caches, locks and Dagster's home, which git ignores."""
        folder = self.root / ".nullband"
        if not (folder / ".gitignore").exists():
            write_file(folder / ".gitignore", "*\n")
        return folder / name
