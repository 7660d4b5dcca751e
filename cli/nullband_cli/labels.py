"""Commands that collect labels."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nullband.core.errors import count, require, some
from nullband_cli.terminal import (
    OpenOption,
    PortOption,
    QuestionOption,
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
    from nullband.deployment.deployment import Deployment
    from nullband.rounds.frozen import OpenRound
    from nullband.study.study import Study

sheets = typer.Typer(no_args_is_help=True, help="Label through a spreadsheet: export, import.")

Labeller = Annotated[str, typer.Option(metavar="NAME", help="Who gives the labels.")]
File = Annotated[Path, typer.Argument(metavar="FILE", help="The file of labels.")]


def _views(study: Path | None, name: str, question: str | None) -> "list[Study]":
    """The study as the chosen question sees it, or as each of the round's questions does."""
    from nullband.study.study import Study

    loaded = Study.load(study)
    return [loaded.about(name, question)] if question else loaded.by_question(name)


def _deployment(study: Path | None, name: str) -> "Deployment | None":
    from nullband.study.study import Study

    if name not in (loaded := Study.load(study)).settings.deployments:
        return None
    from nullband.deployment.deployment import Deployment

    return Deployment(loaded, name)


def _open(
    study: Path | None, name: str, question: str | None, *, seal: bool, yes: bool = False
) -> "tuple[list[OpenRound], set[str]]":
    """The round's questions, and the ids that got another document after the user agreed."""
    from nullband.rounds.draw.changed_cases import IdsShifted
    from nullband.web.labelling.shown import open_for_labelling

    questions, moved = [], set[str]()
    for view in _views(study, name, question):
        try:
            questions.append(open_for_labelling(view, name, seal=seal, accept_shift=bool(moved)))
        except IdsShifted as shift:
            warn(shift.warning)
            ask = "Or do your labels use the new ids too, so that the round can follow them?"
            require(yes or agrees(ask), "Nothing was changed.")
            questions.append(open_for_labelling(view, name, seal=seal, accept_shift=True))
            moved = shift.ids
    return questions, moved


def label(
    name: RoundArgument,
    labeller: Labeller = "",
    question: QuestionOption = None,
    skipped: Annotated[bool, typer.Option("--skipped", help="Show skipped cases again.")] = False,
    port: PortOption = 0,
    open_browser: OpenOption = True,
    study: StudyOption = None,
) -> None:
    """Label a round or a deployment's queue blind, on a page on loopback."""
    from nullband.rounds.facts.progress import case_counts
    from nullband.study.study import Study
    from nullband.web.labelling.page import LabellingPage
    from nullband.web.server.one_page import serve_page

    loaded = Study.load(study)
    is_deployment = name in loaded.settings.deployments
    questions = [] if is_deployment else _open(study, name, question, seal=True)[0]
    page = partial(
        LabellingPage,
        name=name,
        question=question,
        labeller=labeller,
        skipped=skipped,
        opened=questions,
    )
    try:
        ready = announcing("The page", open_browser)
        serve_page(loaded.root, f"/label/{name}/", page, port=port, ready=ready)
    except KeyboardInterrupt:
        if is_deployment:
            warn(f"\nEvery label is in the log. Next: nullband run {name}")
        else:
            sealed = sum(case_counts(own)["sealed"] for own in questions)
            warn(f"\n{name} has {count(sealed, 'sealed label')}. Next: nullband run {name}")


@sheets.command("export")
def export_labels(
    name: RoundArgument,
    file: File,
    labeller: Annotated[
        str, typer.Option(metavar="NAME", help="Whom it is for, in a pilot or with appeals.")
    ] = "",
    question: QuestionOption = None,
    sealed_too: Annotated[
        bool, typer.Option("--all", help="Also the sealed cases, with their labels.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    study: StudyOption = None,
) -> None:
    """Write the cases to label as a blind .csv or .xlsx, or as .json for Label Studio."""
    from nullband.web.labelling.sheets import export_sheet
    from nullband.web.labelling.shown import open_for_labelling
    from nullband.web.labelling.tasks import configuration_path

    require(
        force or not file.exists(),
        f"{file} exists, and may hold labels. Choose another name, or replace it with --force.",
    )
    if deployment := _deployment(study, name):
        from nullband.web.labelling.deployment_sheets import export_queue

        require(not sealed_too, "A deployment's sheet holds only its queue. Leave out --all.")
        summary = export_queue(deployment, file, question)
        asked = [own.name for own in deployment.about(question)]
        several = len(deployment.questions) > 1
    else:
        questions = [open_for_labelling(view, name) for view in _views(study, name, question)]
        summary = export_sheet(questions, file, sealed_too=sealed_too, labeller=labeller)
        asked = [own.question for own in questions]
        several = len(questions[0].settings.questions) > 1
    say(f"Wrote {count(summary.counts['cases'], 'case')} to {shown(file)}.")
    for note in summary.notes:
        warn(note)
    if file.suffix.lower() == ".json":
        warn(
            f"In Label Studio, paste {shown(configuration_path(file))} as the labelling interface "
            f"and import the tasks. Export as JSON, then: nullband labels import {name} EXPORT"
        )
        return
    columns = some(asked, 12) if several else "label"
    columns = f"columns {columns}" if asked[1:] else f"column {columns}"
    warn(f"Fill in the {columns} from the top. Then: nullband labels import {name} {file}")


def _import_copy(questions: "list[OpenRound]", file: Path, *, yes: bool) -> None:
    from nullband.rounds.labels.other_copy import doubts_of_copy, import_copy

    for doubt in (doubts := doubts_of_copy(questions[0], file)):
        warn(doubt)
        require(yes or agrees("Go ahead?"), "Nothing was sealed. Add --yes to go ahead.")
    taken = import_copy(questions, file, doubts).counts
    say(f"Took {count(taken['labels'], 'new label')} and {count(taken['answers'], 'answer')}.")
    if taken["exposed"]:
        warn(f"{count(taken['exposed'], 'label')} exposed: a model had answered that content.")
    warn(f"Next: nullband run {questions[0].name}")


@sheets.command("import")
def import_labels(
    name: RoundArgument,
    file: File,
    labeller: Labeller = "",
    question: QuestionOption = None,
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
    """Seal the labels in a table, a tool's export or another copy's ledger, all or none.

    It asks first if a seal or a label would be lost.
    """
    from nullband.ledger.copies import is_ledger
    from nullband.web.labelling.sheets import next_command, plan_sheets, seal_sheets

    require(str(file) == "-" or file.exists(), f"{file} does not exist.")
    if deployment := _deployment(study, name):
        from nullband.web.labelling.deployment_sheets import import_queue

        summary = import_queue(
            deployment,
            file,
            labeller=labeller,
            question=question,
            id_column=id_column,
            column=column,
            skip_invalid=skip_invalid,
        )
        say(f"Added {count(summary.counts['labels'], 'new label')}.")
        for note in (*summary.notes, *summary.messages):
            warn(note)
        warn(f"Next: nullband status {name}")
        return
    if is_ledger(file):
        require(
            not (labeller or question or id_column or column),
            "A ledger is taken whole. Leave out --labeller, --question, --id and --label.",
        )
        _import_copy(_open(study, name, None, seal=False, yes=yes)[0], file, yes=yes)
        return
    questions, moved = _open(study, name, question, seal=False, yes=yes)
    plans = plan_sheets(
        questions,
        file,
        labeller=labeller,
        id_column=id_column,
        column=column,
        skip_invalid=skip_invalid,
        again=moved,
    )
    found = {own.question for own, _ in plans}
    if absent := [own.question for own in questions if own.question not in found]:
        warn(f"{file.name} has no column for {some(absent, 12)}.")
    for note in dict.fromkeys(note for _, plan in plans for note in (*plan.notes, *plan.doubts)):
        warn(note)
    if any(plan.doubts for _, plan in plans):
        require(yes or agrees("Go ahead?"), "Nothing was sealed. Add --yes to go ahead.")
    sealed = seal_sheets(plans)
    say(f"Sealed {count(len(sealed), 'new label')}.")
    if exposed := int(sealed["exposed"].sum()):
        warn(
            f"{count(exposed, 'label')} exposed, since a model had already answered that content "
            "or suggested an answer. "
            "Only the page or this round's own blind sheet, under a --labeller who is new to the "
            "study, gives labels that are not."
        )
    warn(f"Next: {next_command(questions[0])}")
