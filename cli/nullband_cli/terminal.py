"""What the commands share: results on standard output, and everything else on standard error."""

import os
import select
import sys
import webbrowser
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Annotated

import orjson
import typer

from nullband.core.errors import NullbandError
from nullband.core.suggestions import for_study


@dataclass
class TerminalReader:
    """`study` is what a suggested command must name, where it would not find the study itself."""

    study: str | None = None

    def named(self, folder: Path | None) -> Path | None:
        if folder:
            default = Path(os.environ.get("NULLBAND_STUDY") or ".").expanduser().resolve()
            is_default = folder.expanduser().resolve() == default
            self.study = None if is_default else shown(folder.expanduser())
        return folder

    def fitted(self, text: str) -> str:
        return for_study(text, self.study) if self.study else text


reader = TerminalReader()

StudyOption = Annotated[
    Path | None,
    typer.Option(
        "--study",
        metavar="DIR",
        callback=reader.named,
        help="The study. Default: NULLBAND_STUDY, else this folder.",
    ),
]
NoStudy = Annotated[Path | None, typer.Option("--study", hidden=True)]
RoundArgument = Annotated[str, typer.Argument(metavar="ROUND", help="A round of the study.")]
AnyRound = Annotated[str | None, typer.Argument(metavar="[ROUND]", help="Default: every round.")]
QuestionOption = Annotated[
    str | None, typer.Option("--question", metavar="NAME", help="Only this one of the questions.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Agree without being asked.")]
PortOption = Annotated[
    int, typer.Option(min=0, max=65535, help="The port on loopback; 0 takes a free one.")
]
OpenOption = Annotated[bool, typer.Option("--open/--no-open", help="Open a browser.")]
ProbabilityOption = Annotated[
    str | None, typer.Option(metavar="COL", help="The column of probabilities, by name or number.")
]
OutcomeOption = Annotated[
    str | None, typer.Option(metavar="COL", help="The column of outcomes, by name or number.")
]
PercentOption = Annotated[bool, typer.Option("--percent", help="Numbers are percentages.")]
SkipInvalidOption = Annotated[
    bool, typer.Option("--skip-invalid", help="Go on despite invalid rows, and count them.")
]
SampledAtRandomOption = Annotated[
    bool, typer.Option("--sampled-at-random", help="The labelled rows were picked at random.")
]

# A document or an id must not be able to steer the terminal.
_CONTROLS = {code: "\ufffd" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}


def say(text: str = "", *, verbatim: bool = False) -> None:
    """`verbatim` is for the user's own data, in which nothing is a suggestion."""
    text = text if verbatim else reader.fitted(text)
    print(text.translate(_CONTROLS), flush=True)


def warn(text: str = "", *, verbatim: bool = False) -> None:
    text = text if verbatim else reader.fitted(text)
    print(text.translate(_CONTROLS), file=sys.stderr, flush=True)


def say_json(value: object) -> None:
    try:
        text = orjson.dumps(value, _plain, orjson.OPT_INDENT_2 | orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError as error:
        raise NullbandError(f"The result cannot be written as JSON: {error}.") from None
    print(text.decode(), flush=True)


def _plain(value: object) -> float | str:
    return float(value) if isinstance(value, Decimal) else str(value)


def agrees(question: str) -> bool:
    """No, unless someone types yes. A script with nothing on standard input never waits."""
    if not sys.stdin or not (sys.stdin.isatty() or select.select([sys.stdin], [], [], 0.2)[0]):
        return False
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not sys.stdin.isatty():
        warn()
    return answer.strip().lower() in ("y", "yes")


def shown(path: Path) -> str:
    """A path as the user would type it from here."""
    here, path = Path.cwd().resolve(), path.absolute()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def announcing(what: str, open_browser: bool) -> Callable[[str], None]:
    def announce(address: str) -> None:
        say(address)
        warn(f"{what} is at that address. Ctrl-C stops it.")
        if open_browser and sys.stdout.isatty():
            webbrowser.open(address)

    return announce
