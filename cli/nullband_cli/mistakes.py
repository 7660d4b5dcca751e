"""The command that shows where model and label differ."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nullband.core.errors import count, require
from nullband_cli.terminal import (
    JsonOption,
    OpenOption,
    PortOption,
    QuestionOption,
    RoundArgument,
    StudyOption,
    announcing,
    say,
    say_json,
    shown,
    warn,
)

if TYPE_CHECKING:
    import polars as pl

    from nullband.web.mistakes.listing import MistakeFilter, MistakeList

_ON_A_SCREEN = 20
_BATCH = 200
_CHARACTERS = 2_000


def mistakes(
    name: RoundArgument,
    answer: Annotated[str, typer.Option(help="Only where the model said this.")] = "",
    label: Annotated[str, typer.Option(help="Only where this is the label.")] = "",
    group: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Only this group.")
    ] = None,
    side: Annotated[
        str,
        typer.Option(
            help='Only those past the cutoff for "yes" or an option (accept), past that for "no" '
            "(reject), or left to a person (review)."
        ),
    ] = "",
    model: Annotated[str, typer.Option(metavar="NAME", help="Only this model's.")] = "",
    variant: Annotated[
        str, typer.Option(metavar="N", help="In a pilot: this variant, and not the current one.")
    ] = "",
    question: QuestionOption = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, help=f"So many at most. Default: all, or {_ON_A_SCREEN} on a screen."),
    ] = None,
    labeller: Annotated[
        str, typer.Option(metavar="NAME", help="Who is looking. Without it, everyone counts.")
    ] = "",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a .csv, .xlsx or .jsonl instead.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    as_json: JsonOption = False,
    page: Annotated[bool, typer.Option("--page", help="Show them on a page on loopback.")] = False,
    port: PortOption = 0,
    open_browser: OpenOption = True,
    study: StudyOption = None,
) -> None:
    """Show the cases on which model and label differ, surest first, with their text.

    Whoever has seen a case here can no longer label it blind.
    """
    from nullband.study.study import Study
    from nullband.web.mistakes.listing import MistakeFilter, MistakeList

    require(page + as_json + bool(out) <= 1, "Choose one of --page, --out and --json.")
    listed = MistakeList.of(Study.load(study), name)
    wanted = MistakeFilter(question or "", model, answer, label, side, variant, tuple(group or ()))
    rows = listed.matching(wanted)
    if listed.held_back:
        warn(listed.held_back)
    if page:
        _serve(listed, wanted, labeller, port, open_browser)
    elif out:
        _export(listed, rows.slice(0, limit), out.expanduser(), force=force)
    elif as_json:
        say_json(listed.show(rows.slice(0, limit), labeller))
    else:
        _print(listed, rows, limit or (_ON_A_SCREEN if sys.stdout.isatty() else None), labeller)


def _print(listed: "MistakeList", rows: "pl.DataFrame", limit: int | None, viewer: str) -> None:
    from nullband.web.mistakes.words import as_lines, card_of

    say(f"{listed.name}: {count(rows.height, 'mistake')} to show, surest first.")
    first = rows.slice(0, limit)
    for batch in first.iter_slices(_BATCH):
        for row in listed.show(batch, viewer):
            say(f"\n{as_lines(card_of(row, _CHARACTERS))}", verbatim=True)
    if first.height < rows.height:
        warn(f"\nThese are the first {first.height:,}. For more: --limit N, --page or --out FILE")
    if first.height:
        warn(_exposes(viewer))


def _export(listed: "MistakeList", rows: "pl.DataFrame", path: Path, *, force: bool) -> None:
    from nullband.core.files import replacing
    from nullband.web.mistakes.files import writer_for

    write = writer_for(path)
    require(not path.is_dir(), f"{path} is a folder. Name a file.")
    require(
        force or not path.exists(),
        f"{path} exists. Choose another name, or replace it with --force.",
    )
    # The file is opened first, so that a path that cannot be written costs no view.
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(write(listed.show(rows, "")))
    say(f"Wrote {count(rows.height, 'mistake')} to {shown(path)}.")
    if rows.height:
        warn("Anyone can read a file, so any later label on these cases is exposed.")


def _serve(
    listed: "MistakeList", wanted: "MistakeFilter", viewer: str, port: int, open_browser: bool
) -> None:
    from nullband.web.mistakes.page import MistakesPage
    from nullband.web.server.one_page import serve_page

    try:
        serve_page(
            listed.study.root,
            f"/mistakes/{listed.name}/",
            lambda study: MistakesPage(
                study, listed.name, wanted=wanted, viewer=viewer, listed=listed
            ),
            port=port,
            ready=announcing("The page", open_browser),
        )
    except KeyboardInterrupt:
        warn(f"\nTo see what comes next: nullband status {listed.name}")


def _exposes(viewer: str) -> str:
    if viewer.strip():
        return f"Any later label by {viewer} on these cases is exposed."
    return "Any later label on these cases is exposed. With --labeller NAME, only that person's is."
