"""A study: its settings, and where its files are."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from nullband.core.errors import NullbandError, nearest, require, some
from nullband.core.files import write_file
from nullband.study.file import StudyFile, read_study_file
from nullband.study.settings import Round

STUDY_FILE = "study.toml"
STUDY_VARIABLE = "NULLBAND_STUDY"


@dataclass(frozen=True)
class Study:
    """With a `question`, its rounds are those that ask it, with their settings for that question.

    Without one, a round that asks several has the settings of its first.
    """

    root: Path
    settings: StudyFile
    question: str | None = None

    @classmethod
    def load(cls, folder: Path | str | None = None) -> Self:
        root = cls.folder(folder)
        return cls(root, read_study_file(root / STUDY_FILE))

    @staticmethod
    def folder(folder: Path | str | None = None) -> Path:
        """Where the study is, also while its file has a fault."""
        root = Path(folder or os.environ.get(STUDY_VARIABLE) or ".").expanduser().resolve()
        if root.name == STUDY_FILE and root.is_file():
            root = root.parent
        if not (root / STUDY_FILE).is_file():
            raise NullbandError(
                f"There is no {STUDY_FILE} in {root}. Name the study with --study DIR, or start "
                "one with: nullband init (or nullband demo)"
            )
        return root

    @property
    def rounds(self) -> dict[str, Round]:
        return {
            name: each[question]
            for name, each in self.settings.rounds.items()
            if (question := self.question or next(iter(each))) in each
        }

    @property
    def every_question(self) -> list[Round]:
        """Every round's settings for each of its questions."""
        return [own for each in self.settings.rounds.values() for own in each.values()]

    def by_question(self, round_name: str) -> list[Self]:
        """The study as each of the round's questions sees it."""
        return [replace(self, question=name) for name in self.whole.round(round_name).questions]

    def about(self, round_name: str, question: str | None) -> Self:
        """For a command that is about one question. It may go unnamed if the round has one."""
        asked = self.whole.round(round_name).questions
        require(
            question or len(asked) == 1,
            f'"{round_name}" has several questions. Choose with --question: {some(asked, 12)}.',
        )
        name = question or asked[0]
        require(name in asked, f'"{round_name}" has no question "{name}". {nearest(name, asked)}')
        return replace(self, question=name)

    @property
    def whole(self) -> Self:
        return replace(self, question=None)

    def round(self, name: str) -> Round:
        if name not in self.rounds:
            whole, _, question = name.partition(".")
            hint = nearest(name, self.rounds)
            if name in self.settings.deployments:
                hint = f"It is a deployment: nullband run {name} says where its page is."
            elif whole in (*self.rounds, *self.settings.deployments):
                hint = f"For one question, write: {whole} --question {question}"
            raise NullbandError(f'{STUDY_FILE} has no round "{name}". {hint}')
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
        """Each of several questions has a folder inside the round's."""
        folder = self.warehouse / "reports" / round_name
        several = self.question and len(self.round(round_name).questions) > 1
        return folder / (self.question or "") if several else folder

    def scratch(self, name: str) -> Path:
        """A path among the caches, locks and Dagster's home, which git ignores."""
        folder = self.root / ".nullband"
        if not (folder / ".gitignore").exists():
            write_file(folder / ".gitignore", "*\n")
        return folder / name
