"""The `nullband` command."""

import gc
import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from nullband.core import interrupts, progress
from nullband.core.errors import NullbandError, explain
from nullband_cli import (
    comparing,
    deciding,
    deployments,
    labels,
    mistakes,
    pairs,
    planning,
    production,
    results,
    running,
    sending,
    serving,
    starting,
    tokens,
    verifying,
)
from nullband_cli.bars import Bars
from nullband_cli.tasks import ByTask, WholeSummaries
from nullband_cli.terminal import reader, say, warn

app = typer.Typer(
    cls=ByTask, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)

for command in (
    *(starting.demo, starting.init, running.run, running.status, sending.preview, labels.label),
    *(results.report, comparing.compare, results.sql, verifying.verify, running.ui, running.worker),
    *(mistakes.mistakes, pairs.check, planning.plan, pairs.workbench, serving.serve),
    *(sending.probe, production.policy, deciding.decide, production.monitor, deployments.clear),
):
    # A query may open with a comment, which looks like an option.
    app.command(context_settings={"ignore_unknown_options": command is results.sql})(command)
app.add_typer(labels.sheets, name="labels", cls=WholeSummaries)
app.add_typer(tokens.commands, name="token", cls=WholeSummaries)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"nullband {version('nullband')}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100})
def nullband(
    context: typer.Context,
    study: Annotated[Path | None, typer.Option(hidden=True)] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Print the version.")
    ] = False,
) -> None:
    """An acceptance test for decision models that are sold as calibrated.

    Start with `nullband demo`, or with `nullband check FILE` if you have the numbers already.

    Exit status: 0 done, whatever the verdict; 1 a demanded condition failed; 2 bad input or
    settings; 3 a model could not be reached, or left cases that a retry may answer.
    """
    if study:
        reader.named(study)
        os.environ["NULLBAND_STUDY"] = str(study)
    if sys.stderr and sys.stderr.isatty():
        context.with_resource(progress.shown_on(Bars(sys.stderr)))
    if context.invoked_subcommand == "run":
        context.with_resource(interrupts.stoppable())


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    # polars' allocator: one pool for all threads, and freed memory goes back to the system soon.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1,dirty_decay_ms:100,muzzy_decay_ms:0")
    gc.set_threshold(100_000)  # A large round is millions of objects that all stay alive.
    reader.study = None
    try:
        app(prog_name="nullband")
    except (NullbandError, OSError, MemoryError) as error:
        told = explain(error)
        warn(str(told))
        sys.exit(told.status)
    finally:
        gc.freeze()  # Or Python would search all that was imported for garbage, on its way out.
