"""Labels through a spreadsheet."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import polars as pl

from nullband.core.errors import count, require
from nullband.core.files import write_file
from nullband.core.summary import Summary
from nullband.ledger.records import FROM_FILE, FROM_STUDY
from nullband.protocol.designs import design_of
from nullband.protocol.frozen import OpenRound
from nullband.protocol.guided import pass_over
from nullband.protocol.importing import Import, plan_import
from nullband.protocol.label_files import read_labels
from nullband.protocol.sheet_keys import KEY_COLUMN, SheetKey
from nullband.report.sheets import CELL_CHARACTERS, csv_sheet, xlsx_sheet
from nullband.web.labelling.shown import answer_names, shown_columns, shown_texts

_WIDTHS = {"id": 14, "text": 100, "label": 14, "ambiguous": 11, "note": 30, KEY_COLUMN: 15}


def export_sheet(round_: OpenRound, path: Path, *, sealed_too: bool) -> Summary:
    """The cases to label, in order, with no model's answer and no mark on a gate's audit."""
    kind = path.suffix.lower()
    require(kind in (".csv", ".xlsx"), f"{path.name}: name the file .csv or .xlsx.")
    names, rows = answer_names(round_), []
    held = round_.state.cases("content", "label", "ambiguous", "note")
    cases = (
        design_of(round_)
        .to_label()
        .select("case_id")
        .join(held, on="case_id", maintain_order="left")
    )
    cases = cases if sealed_too else cases.filter(pl.col("label").is_null())
    texts = dict(shown_texts(round_, cases["case_id"], shown_columns(round_)))
    missing = [
        case
        for case, label in cases.select("case_id", "label").rows()
        if not label and case not in texts
    ]
    if missing and round_.settings.guide:
        pass_over(
            round_, round_.state.cases(ids=missing, where=~pl.col("reached"))["case_id"].to_list()
        )
    for case, content, label, mark, note in cases.iter_rows():
        if case in texts:
            given = (names[label], "yes" * mark, note) if label else ("", "", "")
            key = SheetKey.of(round_.name, case, content, label or "", bool(mark))
            rows.append((case, texts[case], *given, str(key)))
    require(rows, f'"{round_.name}" has no case left to label. --all exports the sealed ones too.')
    summary = Summary({"cases": len(rows)})
    if round_.settings.guide:
        summary.notes.append(
            "This is one batch of a guided round. Its labels decide which cases come next, so "
            "import it and export again, until no case is left."
        )
    if kind == ".csv":
        write_file(path, csv_sheet(list(_WIDTHS), rows))
        return summary
    question, ruler = round_.settings.question, round_.settings.ruler
    meanings = [f"{names[label]}: {text}" for label, text in question.descriptions.items()]
    about = [question.text, *filter(None, [ruler]), *meanings, "Label from the top, without gaps."]
    choices = {"label": list(names.values()), "ambiguous": ["yes", "no"]}
    write_file(path, xlsx_sheet(_WIDTHS, rows, choices=choices, about=about))
    if cut := sum(len(row[1]) > CELL_CHARACTERS for row in rows):
        summary.notes.append(
            f"A cell holds {CELL_CHARACTERS:,} characters, which cuts {count(cut, 'document')} "
            f"short. The page shows them whole: nullband label {round_.name}"
        )
    return summary


def plan_sheet(
    round_: OpenRound,
    path: Path,
    *,
    labeller: str,
    id_column: str | None,
    column: str | None,
    skip_invalid: bool,
    again: Collection[str],
) -> Import:
    """What importing this file would do. Nothing is sealed yet."""
    settings = round_.settings
    own = (
        bool(settings.labels)
        and round_.study.path(settings.labels or "").resolve() == path.resolve()
    )
    settings = replace(
        settings,
        label_id=id_column or settings.label_id,
        label_column=column or settings.label_column,
        skip_invalid=skip_invalid or settings.skip_invalid,
    )
    source = FROM_STUDY if own else f"{FROM_FILE}{path.name}"
    plan = Import(path.name, source, labeller or settings.labeller)
    return plan_import(round_, read_labels(round_, path, settings), plan, again=again)
