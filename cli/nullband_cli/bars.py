"""The library's progress as bars on a terminal. Each bar is wiped when its work ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, TextIO

from nullband.core.progress import Advance

if TYPE_CHECKING:
    from rich.console import Console


class Bars:
    def __init__(self, terminal: TextIO) -> None:
        self._terminal = terminal

    @cached_property
    def _console(self) -> "Console":
        """Bars that share a console are drawn one below the other."""
        from rich.console import Console

        return Console(file=self._terminal)

    @contextmanager
    def __call__(self, title: str, total: int | None) -> Iterator[Advance]:
        from rich import progress as rich

        columns = [rich.TextColumn("{task.description}", markup=False), rich.BarColumn()]
        columns += [rich.TextColumn("{task.completed:,} of {task.total:,}")] if total else []
        columns += [rich.TimeElapsedColumn()]
        columns += [rich.TimeRemainingColumn(), rich.TextColumn("left")] if total else []
        bar = rich.Progress(*columns, console=self._console, transient=True)
        task = bar.add_task(title, total=total)
        with bar:
            yield partial(bar.advance, task)
