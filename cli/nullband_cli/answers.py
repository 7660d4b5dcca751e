"""What `nullband run` prints about each round: in the study's order, and as soon as it exists."""

import sys
from collections.abc import Collection, Sequence
from contextlib import redirect_stdout, suppress

from nullband.core.errors import NullbandError
from nullband.report.facts import cautions, is_guided
from nullband.report.names import GUIDED
from nullband.report.questions import overview
from nullband.report.text import round_summary
from nullband.results.pages import PANEL, round_tables
from nullband.schemas import Tables
from nullband.study.study import Study
from nullband_cli.terminal import say, say_json, shown, warn


class AnswerPrinter:
    def __init__(self, study: Study, names: Sequence[str], *, as_json: bool) -> None:
        self._study, self._as_json, self._out = study, as_json, sys.stdout
        self._waiting = list(names)
        self._reached: set[tuple[str, str]] = set()
        self._answered: dict[str, dict[str, Tables]] = {}

    def reached(self, name: str, stage: str) -> None:
        """A stage of that round is done. A fault here leaves the run alone: `finish` meets it."""
        self._reached.add((name, stage))
        with suppress(NullbandError, OSError), redirect_stdout(self._out):
            while self._waiting and (self._waiting[0], "verdicts") in self._reached:
                self._answer(self._waiting[0])
                if (self._waiting[0], "charts") not in self._reached:
                    return
                self._conclude(self._waiting[0])

    def finish(self, stopped: Collection[str]) -> None:
        """Print what is left, but nothing more of the rounds whose run stopped."""
        for name in [name for name in self._waiting if name not in stopped]:
            self._answer(name)
            self._conclude(name)
        if self._as_json:
            whole = [each for name, each in self._answered.items() if name not in stopped]
            say_json([v for each in whole for tables in each.values() for v in tables["verdicts"]])

    def _answer(self, name: str) -> None:
        if name in self._answered:
            return
        views = self._study.by_question(name)
        each = {view.round(name).key: round_tables(view, name) for view in views}
        if not self._as_json:
            if self._answered:
                say()
            parts = [overview(each)] if views[1:] else []
            say("\n\n".join([*parts, *map(round_summary, each.values())]))
        self._answered[name] = each

    def _conclude(self, name: str) -> None:
        each = self._answered[name]
        if not self._as_json:
            say(f"Panel: {shown(self._study.reports(name) / PANEL)}")
        for key, tables in each.items():
            if self._as_json and is_guided(tables):
                warn(f"{key}: {GUIDED}")
            for caution in cautions(tables):
                warn(f"{key}: {caution}")
        self._waiting.remove(name)
