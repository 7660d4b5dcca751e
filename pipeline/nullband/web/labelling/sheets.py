"""Labels through a spreadsheet."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from nullband.core.errors import NullbandError, count, require, some
from nullband.core.files import write_file
from nullband.core.hashing import digest
from nullband.core.summary import Summary
from nullband.inputs.exports import read_label_file
from nullband.ledger.records import FROM_FILE, FROM_STUDY
from nullband.report.sheets import CELL_CHARACTERS, csv_sheet, xlsx_sheet
from nullband.rounds.draw.designs import design_of
from nullband.rounds.frozen import OpenRound
from nullband.rounds.guided import pass_over
from nullband.rounds.labels.importing import Import, plan_import, seal_imports
from nullband.rounds.labels.label_files import has_labels, labels_of, unread_column
from nullband.rounds.labels.looks import looks_left
from nullband.rounds.labels.sheet_keys import KEY_COLUMN, NOT_NEEDED, SheetKey, id_hash, mark_column
from nullband.study.settings import Round
from nullband.web.labelling.personal_sheets import (
    PersonalImport,
    is_personal,
    personal_rows,
    plan_personal,
    seal_repeats,
)
from nullband.web.labelling.repeats import awaits_run, has_repeats, is_final, may_repeat
from nullband.web.labelling.shown import answer_names, cases_to_label, shown_columns, shown_texts
from nullband.web.labelling.tasks import write_tasks


class SheetCells(NamedTuple):
    """What a row holds of one question."""

    label: str = NOT_NEEDED
    ambiguous: str = ""
    note: str = ""
    key: SheetKey | None = None


def export_sheet(
    questions: Sequence[OpenRound], path: Path, *, sealed_too: bool, labeller: str = ""
) -> Summary:
    """The cases to label, in order, with no model's answer and no mark on an audit or a repeat."""
    round_, kind = questions[0], path.suffix.lower()
    require(
        kind in (".csv", ".xlsx", ".json"),
        f"{path.name}: name the file .csv or .xlsx, or .json for Label Studio.",
    )
    require(not (sealed_too and kind == ".json"), "A task file holds no labels. Leave out --all.")
    person = _person(round_, labeller, sealed_too=sealed_too, is_tasks=kind == ".json")
    by_case = dict(_rows(questions, sealed_too, path))
    rows = list(by_case.values())
    if person:
        new = {case: text for case, (_, text, *_) in by_case.items()}
        rows = list(personal_rows(round_, person, new))
    if not rows:
        raise NullbandError(_nothing_to_export(round_, person))
    summary = Summary({"cases": len(rows)})
    if kind == ".json" and is_final(round_):
        summary.notes.append("Tasks hold new cases only. Finish this round on the page or a sheet.")
    if round_.settings.guide:
        summary.notes.append(
            "This is one batch of a guided round. Its labels decide which cases come next, so "
            "import it and export again, until no case is left."
        )
    if kind == ".json":
        named = {_column_names(own.settings)[0]: own for own in questions}
        write_tasks(path, named, [_about(own.settings) for own in questions], rows)
    else:
        settings = [own.settings for own in questions]
        summary.notes += write_sheet(path, settings, rows, personal=bool(person))
    return summary


def write_sheet(
    path: Path, questions: Sequence[Round], rows: Sequence[Sequence[str]], *, personal: bool = False
) -> list[str]:
    """A .csv or .xlsx of rows as `sheet_row` makes them. Gives what the user should know."""
    labels, marks, notes = zip(*map(_column_names, questions), strict=True)
    widths = {"id": 16, "text": 100} | dict.fromkeys(labels, 14)
    widths |= {name: len(name) + 2 for name in marks} | dict.fromkeys(notes, 30)
    widths |= {"labeller": 14, KEY_COLUMN: 15} if personal else {KEY_COLUMN: 15}
    if path.suffix.lower() == ".csv":
        write_file(path, csv_sheet(list(widths), rows))
        return []
    about = [line for own in questions for line in _about(own)]
    about.append("Label from the top, without gaps.")
    choices = {name: ["yes", "no"] for name in marks}
    for column, own in zip(labels, questions, strict=True):
        choices[column] = list(answer_names(own.question).values())
    write_file(path, xlsx_sheet(widths, rows, choices=choices, about=about))
    if cut := sum(len(row[1]) > CELL_CHARACTERS for row in rows):
        return [
            f"A cell holds {CELL_CHARACTERS:,} characters, which cuts {count(cut, 'document')} "
            f"short. The page shows them whole: nullband label {questions[0].name}"
        ]
    return []


def sheet_row(
    case: str, text: str, cells: Sequence[SheetCells], *, is_folder: bool, export: str = ""
) -> tuple[str, ...]:
    """A file's path can give its label away, so a folder's cases go by a hash."""
    labels, marks, notes, keys = zip(*cells, strict=True)
    key = SheetKey.joined(list(filter(None, keys)), export)
    return (f"h{id_hash(case)}" if is_folder else case, text, *labels, *marks, *notes, str(key))


def _person(round_: OpenRound, labeller: str, *, sealed_too: bool, is_tasks: bool) -> str:
    """Whose repeats the sheet holds. Without a name it is a plain sheet, which has none."""
    require(
        not (sealed_too and may_repeat(round_)),
        f'"{round_.name}" has appeals, so its labels stay out of sight until it is finished. '
        "Leave out --all.",
    )
    if sealed_too or is_tasks or not has_repeats(round_):
        return ""
    if is_final(round_):
        labeller = labeller.strip() or round_.settings.labeller
        require(
            labeller,
            f'"{round_.name}" has appeals, so each sheet is for one person. Add --labeller NAME.',
        )
    return labeller.strip()


def _nothing_to_export(round_: OpenRound, person: str) -> str:
    name = round_.name
    if not (awaits_run(round_) or looks_left(round_)):
        return f'"{name}" has no case left to label. --all exports the sealed ones too.'
    if not person:
        return f'"{name}" has no case left for this file. Export a sheet with --labeller NAME.'
    return (
        f'"{name}" has nothing for {person} just now. Come back in an hour, or ask a colleague '
        f"to label. More may also come after: nullband run {name}"
    )


def _column_names(settings: Round) -> tuple[str, str, str]:
    if not settings.questions[1:]:
        return "label", "ambiguous", "note"
    name = settings.question_name
    require(name != KEY_COLUMN, f'Rename the question "{KEY_COLUMN}": a sheet uses the name.')
    return name, mark_column(name, "ambiguous"), mark_column(name, "note")


def _about(settings: Round) -> list[str]:
    title, names = settings.question.text, answer_names(settings.question)
    if settings.questions[1:]:
        title = f"{settings.question_name}: {title}"
    meanings = [f"{names[label]}: {text}" for label, text in settings.question.descriptions.items()]
    return [title, *filter(None, [settings.ruler]), *meanings]


def _rows(
    questions: Sequence[OpenRound], sealed_too: bool, path: Path
) -> Iterator[tuple[str, tuple[str, ...]]]:
    order, columns, texts = cases_to_label(questions), shown_columns(*questions), dict[str, str]()
    each = [_cells(own, order, sealed_too) for own in questions]
    for round_, cells in zip(questions, each, strict=True):
        unread = pl.Series([case for case in cells if case not in texts], dtype=pl.String)
        texts |= shown_texts(round_, unread, columns)
        missing = [case for case in cells if not cells[case].label and case not in texts]
        if missing and round_.settings.guide:
            unreached = round_.state.cases(ids=missing, where=~pl.col("reached"))
            pass_over(round_, unreached["case_id"].to_list())
    is_folder = not questions[0].columns()["text"]
    export = digest(path.name, *(own.state.mark.seals for own in questions))
    for case in filter(texts.__contains__, order):
        asked = [own.get(case, SheetCells()) for own in each]
        yield case, sheet_row(case, texts[case], asked, is_folder=is_folder, export=export)


def _cells(round_: OpenRound, order: pl.Series, sealed_too: bool) -> dict[str, SheetCells]:
    names, cells = answer_names(round_.settings.question), {}
    held = round_.state.cases("content", "label", "ambiguous", "note", "seal")
    cases = order.to_frame("case_id").join(held, on="case_id", maintain_order="left")
    cases = cases if sealed_too else cases.filter(pl.col("label").is_null())
    for case, content, label, mark, note, seal in cases.iter_rows():
        key = SheetKey.of(
            round_.name,
            case,
            content,
            label or "",
            bool(mark),
            seal or "",
            question=round_.question,
        )
        cells[case] = SheetCells(names.get(label, ""), "yes" if mark else "", note or "", key)
    return cells


def plan_sheets(
    questions: Sequence[OpenRound],
    path: Path,
    *,
    labeller: str,
    id_column: str | None,
    column: str | None,
    skip_invalid: bool,
    again: Collection[str],
) -> list[tuple[OpenRound, Import]]:
    """What the file would do to each question that it has a column for. Nothing is sealed yet."""
    first, several = questions[0].settings, len(questions) > 1
    require(not (several and column), "--label names one question's column. Add --question NAME.")
    own = (
        bool(first.labels)
        and questions[0].study.path(first.labels or "").resolve() == path.resolve()
    )
    source, id_column = (
        FROM_STUDY if own else f"{FROM_FILE}{path.name}",
        id_column or first.label_id,
    )
    wanted = [column or round_.settings.label_column for round_ in questions]
    table, plans = read_label_file(path, id_column, wanted), []
    for round_, name in zip(questions, wanted, strict=True):
        settings = replace(
            round_.settings,
            label_id=id_column,
            label_column=name,
            skip_invalid=skip_invalid or round_.settings.skip_invalid,
        )
        if first.questions[1:] and not has_labels(table, settings):
            continue
        file = f"{path.name} ({round_.question})" if several else path.name
        plan = Import(file, source, labeller or settings.labeller)
        rows, plan.reading = labels_of(round_, table, settings, plan.unread)
        if rows.is_empty() and not plan.reading:
            plan.unread.append(f"{file} holds no label. Fill it in, and save it.")
        if is_personal(rows):
            plan = plan_personal(round_, rows, replace(plan, labeller=labeller))
        else:
            plan_import(round_, rows, plan, again=again)
        plans.append((round_, plan))
    require(
        plans,
        f"{path.name} has no column of labels. Name each after its question: {some(wanted, 12)}.",
    )
    if not own:
        plans[0][1].unread += unread_column(table)
    return plans


def seal_sheets(plans: Sequence[tuple[OpenRound, Import]]) -> pl.DataFrame:
    """Gives `case_id` and `exposed` of each new label. Repeats go first, while they are due."""
    later = [seal_repeats(own, plan) for own, plan in plans if isinstance(plan, PersonalImport)]
    return pl.concat([*later, seal_imports(plans)])


def next_command(round_: OpenRound) -> str:
    """What to do after an import."""
    design, name = design_of(round_), round_.name
    if has_repeats(round_) and (looks_left(round_) or (design.adaptive and design.labels_left())):
        return f"nullband labels export {name} FILE --labeller NAME"
    if design.adaptive and design.labels_left():
        return f"nullband labels export {name} FILE"
    return f"nullband run {name}"
