"""Commands that collect labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nullband.core.errors import count, require
from nullband_cli.terminal import (
    OpenOption,
    PortOption,
    RoundArgument,
    StudyOption,
    YesOption,
    agrees,
    announcing,
    say,
    shown,
    warn,
)

if TYPE_CHECKING:
    from nullband.protocol.frozen import OpenRound

sheets = typer.Typer(no_args_is_help=True, help="Label through a spreadsheet: export, import.")

Labeller = Annotated[str, typer.Option(metavar="NAME", help="Who gives the labels.")]
File = Annotated[Path, typer.Argument(metavar="FILE", help="The spreadsheet.")]


def _open(
    study: Path | None, name: str, *, seal: bool, yes: bool = False
) -> "tuple[OpenRound, set[str]]":
    """The round, and the ids that got another document after the user agreed to that."""
    from nullband.protocol.draw import IdsShifted
    from nullband.study.study import Study
    from nullband.web.labelling.shown import open_for_labelling

    loaded = Study.load(study)
    try:
        return open_for_labelling(loaded, name, seal=seal), set()
    except IdsShifted as shift:
        warn(shift.warning)
        question = "Or do your labels use the new ids too, so that the round can follow them?"
        require(yes or agrees(question), "Nothing was changed.")
        return open_for_labelling(loaded, name, seal=seal, accept_shift=True), shift.ids


def label(
    name: RoundArgument,
    labeller: Labeller = "",
    skipped: Annotated[bool, typer.Option("--skipped", help="Show skipped cases again.")] = False,
    port: PortOption = 0,
    open_browser: OpenOption = True,
    study: StudyOption = None,
) -> None:
    """Label a round blind, on a page on loopback."""
    from nullband.facts.progress import case_counts
    from nullband.web.labelling.page import serve_labelling

    round_, _ = _open(study, name, seal=True)
    who, ready = labeller or round_.settings.labeller, announcing("The page", open_browser)
    try:
        serve_labelling(round_, labeller=who, skipped=skipped, port=port, ready=ready)
    except KeyboardInterrupt:
        sealed = case_counts(round_)["sealed"]
        warn(f"\n{name} has {count(sealed, 'sealed label')}. Next: nullband run {name}")


@sheets.command("export")
def export_labels(
    name: RoundArgument,
    file: File,
    sealed_too: Annotated[
        bool, typer.Option("--all", help="Also the sealed cases, with their labels.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    study: StudyOption = None,
) -> None:
    """Write the cases to label as a blind .csv or .xlsx."""
    from nullband.study.study import Study
    from nullband.web.labelling.sheets import export_sheet
    from nullband.web.labelling.shown import open_for_labelling

    require(
        force or not file.exists(),
        f"{file} exists, and may hold labels. Choose another name, or replace it with --force.",
    )
    summary = export_sheet(open_for_labelling(Study.load(study), name), file, sealed_too=sealed_too)
    say(f"Wrote {count(summary.counts['cases'], 'case')} to {shown(file)}.")
    for note in summary.notes:
        warn(note)
    warn(f"Fill in the column label from the top. Then: nullband labels import {name} {file}")


@sheets.command("import")
def import_labels(
    name: RoundArgument,
    file: File,
    labeller: Labeller = "",
    id_column: Annotated[
        str | None, typer.Option("--id", metavar="COL", help="The column of case ids.")
    ] = None,
    column: Annotated[
        str | None, typer.Option("--label", metavar="COL", help="The column of labels.")
    ] = None,
    skip_invalid: Annotated[
        bool, typer.Option("--skip-invalid", help="Leave out rows whose label is no answer.")
    ] = False,
    yes: YesOption = False,
    study: StudyOption = None,
) -> None:
    """Seal the labels in a table, all or none. It asks first if a seal or a label would be lost."""
    from nullband.protocol.importing import seal_import
    from nullband.web.labelling.sheets import plan_sheet

    require(str(file) == "-" or file.exists(), f"{file} does not exist.")
    round_, moved = _open(study, name, seal=False, yes=yes)
    plan = plan_sheet(
        round_,
        file,
        labeller=labeller,
        id_column=id_column,
        column=column,
        skip_invalid=skip_invalid,
        again=moved,
    )
    for note in (*plan.notes, *plan.doubts):
        warn(note)
    if plan.doubts:
        require(yes or agrees("Go ahead?"), "Nothing was sealed. Add --yes to go ahead.")
    sealed = seal_import(round_, plan)
    say(f"Sealed {count(len(sealed), 'new label')}.")
    if exposed := int(sealed["exposed"].sum()):
        warn(
            f"{count(exposed, 'label')} exposed, since a model had already answered that content. "
            "Only the page or this round's own blind sheet, under a --labeller who is new to the "
            "study, gives labels that are not."
        )
    warn(f"Next: nullband run {name}")
