"""The list of commands in `--help`, by the task that each serves."""

from typing import Any

from typer.core import TyperGroup

TASKS = {
    "Try it": ("demo", "check", "workbench"),
    "Set up a study": ("init", "plan", "preview", "probe"),
    "Label and measure": ("label", "labels", "run", "status"),
    "Read the results": ("report", "mistakes", "compare", "sql"),
    "Decide in production": ("policy", "decide", "monitor", "clear"),
    "Share and look after a study": ("serve", "token", "ui", "worker", "verify"),
}


class WholeSummaries(TyperGroup):
    """A summary that is too long for its line goes on in the next, and is never cut short."""

    def sections(self) -> dict[str, tuple[str, ...]]:
        return {"Commands": tuple(self.commands)}

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        widest = max(map(len, self.commands))
        for title, names in self.sections().items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(widest), self._summary(name)) for name in names])

    def _summary(self, name: str) -> str:
        return " ".join((self.commands[name].help or "").partition("\n\n")[0].split())


class ByTask(WholeSummaries):
    def sections(self) -> dict[str, tuple[str, ...]]:
        return TASKS
