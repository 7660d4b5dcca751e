"""Commands that write a study."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from nullband_cli.running import run
from nullband_cli.terminal import NoStudy, say, shown, warn

Folder = Annotated[Path | None, typer.Argument(metavar="[DIR]", help="The study's folder.")]


def demo(folder: Folder = None, study: NoStudy = None) -> None:
    """Write the example study (default ./demo) and run it, offline."""
    from nullband.demo.writing import write_demo

    root = (folder or study or Path("demo")).expanduser()
    warn(f"Writing the demo to {root.resolve()}")
    write_demo(root)
    say("The notes and labels are generated. The model is real, trained on other such notes.\n")
    run(study=root)
    where = "" if root.resolve() == Path.cwd().resolve() else f" --study {shlex.quote(shown(root))}"
    warn(f"\nNext: nullband report main{where}   (or preview main, status, ui, sql QUERY)")


def init(folder: Folder = None, study: NoStudy = None) -> None:
    """Write a commented study.toml."""
    from nullband.demo.writing import write_template
    from nullband.study.study import STUDY_VARIABLE

    root = folder or study or Path(os.environ.get(STUDY_VARIABLE) or ".")
    say(f"Wrote {shown(write_template(root.expanduser()))}.")
    warn("Set its corpus, question and model. Then see what would leave: nullband preview first")
