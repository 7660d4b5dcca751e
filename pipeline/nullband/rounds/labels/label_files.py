"""Labels in a table."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from nullband.core import limits
from nullband.core.columns import first_of_each, surely_distinct
from nullband.core.errors import NullbandError, require
from nullband.core.hashing import digest
from nullband.core.values import fold, is_missing, parse_outcome
from nullband.inputs.exports import Export, read_label_file
from nullband.inputs.tables import Table
from nullband.inputs.tables.margins import margin_rows
from nullband.inputs.tables.spreadsheets import Originals, unguarded
from nullband.inputs.tables.table import quoted
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.sheet_keys import (
    KEY_COLUMN,
    NOT_NEEDED,
    SheetKey,
    id_hash,
    mark_column,
)
from nullband.rounds.labels.tool_labels import ExportReading, has_question, tool_labels
from nullband.stats.judgements import LATER_LOOKS
from nullband.study.settings import Round

IdsByHash = Callable[[Collection[str]], dict[str, str]]
"""Gives the case ids that the hashes in a sheet's keys stand for."""


def study_labels(round_: OpenRound) -> pl.DataFrame:
    """Where the study names three columns, the later two are there as `LATER_LOOKS`."""
    rows, settings = study_file(round_)[0], round_.settings
    for name, column in zip(LATER_LOOKS, settings.later_columns, strict=False):
        path = round_.study.path(settings.labels or "")
        table = read_label_file(path, settings.label_id, [column])
        require(
            isinstance(table, Table) and table.find(column),
            f'{settings.labels} has no column "{column}", which label_column names.',
        )
        later = labels_of(round_, table, replace(settings, label_column=column))[0]
        later = later.select("case_id", pl.col("label").alias(name))
        rows = rows.join(later, on="case_id", how="left", maintain_order="left")
    return rows


def fixed_study_labels(round_: OpenRound) -> pl.DataFrame:
    """Those of a back-test, which must be what they were before a model was asked."""
    rows, frozen = study_labels(round_), round_.state.facts.frozen
    require(
        "projection" not in frozen or labels_hash(rows) == frozen.get("labels_hash"),
        f"{round_.settings.labels} is not what it was when the "
        f"{'guide' if round_.settings.guide else 'model'} was asked, so it seals nothing more. "
        f"Put it back, or give further labels with: nullband label {round_.name}",
    )
    return rows


def study_cases(round_: OpenRound) -> pl.Series:
    """With the skipped and disputed ones, or the hard cases would drop out unseen."""
    rows, reading = study_file(round_)
    skipped = pl.Series(list(reading.skips if reading else ()), dtype=pl.String)
    return pl.concat([rows["case_id"], skipped])


def study_file(
    round_: OpenRound, unread: list[str] | None = None
) -> tuple[pl.DataFrame, ExportReading | None]:
    path = round_.study.path(round_.settings.labels or "")
    require(path.exists(), f"{path} does not exist. It is set by [rounds.{round_.name}] labels.")
    return read_labels(round_, path, round_.settings, unread)


def labels_hash(rows: pl.DataFrame) -> str:
    """Of the labels that a file gives, whatever their order and its other columns."""
    labels = rows.select("case_id", "label", *(name for name in LATER_LOOKS if name in rows))
    return digest(labels.sort("case_id").to_dict(as_series=False))[:32]


def fixed_labels(round_: OpenRound) -> dict[str, str]:
    """What a back-test freezes of its label file, before a model is asked."""
    settings, frozen = round_.settings, "projection" in round_.state.facts.frozen
    back_test = (settings.guide or settings.later_columns) and settings.labels and not frozen
    return {"labels_hash": labels_hash(study_labels(round_))} if back_test else {}


def read_labels(
    round_: OpenRound, path: Path, settings: Round, unread: list[str] | None = None
) -> tuple[pl.DataFrame, ExportReading | None]:
    file = read_label_file(path, settings.label_id, [settings.label_column])
    return labels_of(round_, file, settings, unread)


def labels_of(
    round_: OpenRound, file: Table | Export, settings: Round, unread: list[str] | None = None
) -> tuple[pl.DataFrame, ExportReading | None]:
    """The rows that `labels_in` describes and, of a tool's export, what else it says."""
    if isinstance(file, Export):
        return tool_labels(round_, file, settings)
    return labels_in(partial(_ids_of_round, round_), file, settings, unread), None


def has_labels(table: Table | Export, settings: Round) -> bool:
    """Whether the table has a column for this one of several questions."""
    if isinstance(table, Export):
        return has_question(table, settings)
    exported = _sheet_keys(table).is_not_null().any()
    return bool(table.find(settings.question_name if exported else settings.label_column))


def labels_in(
    find: IdsByHash, table: Table, settings: Round, unread: list[str] | None = None
) -> pl.DataFrame:
    """A row for each labelled `case_id`. Any fault stops the whole file.

    It has the `label`, `ambiguous`, `labeller` and `note`, the key of our own `sheet` or null, and
    `row`: what must change for the row to count as a new label. A table without the column of marks
    `has_marks` false. `unread` gains a sentence on marks and notes that the rows do not hold.
    """
    keys, question = _sheet_keys(table), settings.question_name
    if exported := keys.is_not_null().any():
        ids, cells = _sheet_ids(find, _optional(table, "id"), keys), _sheet_cells(table, settings)
    else:
        ids = table.id_series(settings.label_id, "label_id")
        position = None if settings.questions[1:] else 2
        column = table.need_labels(settings.label_column, "label_column", position=position)
        cells = table.series(column)
    known = _labels(set(cells.unique()), settings, exported=exported)
    invalid = cells.is_in([cell for cell in known if known[cell] is None and not is_missing(cell)])
    if invalid.any():
        invalid.scatter(margin_rows(table), False)
    if invalid.any() and not settings.skip_invalid:
        which = f' ("{question}")' if settings.questions[1:] else ""
        raise NullbandError(
            f"{table.where(invalid.arg_true().to_list())}: {quoted(cells.filter(invalid)[0])} is "
            f"not an answer to a {settings.question.type} question{which}. Use "
            f"{settings.question.hint}, or leave the cell empty. Nothing was sealed."
        )
    # Only in an exported sheet is a column named "note" surely not part of the document.
    notes = _optional(table, _mark_column(table, question, "note") if exported else None)
    mark_name = table.find(_mark_column(table, question, "ambiguous"))
    marks = _optional(table, mark_name)
    marks = _mapped(marks, lambda cell: "x" if _is_marked(cell, exported) else None)
    columns = {
        "case_id": ids,
        "label": _mapped(cells, known.get),
        "ambiguous": marks.is_not_null(),
        "labeller": _mapped(_optional(table, "labeller"), str.strip),
        "note": _mapped(notes, lambda note: unguarded(note).strip()),
        "sheet": keys,
    }
    rows = pl.DataFrame(columns).with_row_index()
    if unread is not None and (exported or mark_name):
        unread += _unread_cells(table, rows)
    rows = rows.drop_nulls("label")
    _require_one_label_each(table, rows)
    rows = _one_row_each(rows).with_columns(
        pl.col("note").str.head(limits.NOTE_CHARACTERS), has_marks=bool(mark_name)
    )
    marked = pl.when("ambiguous").then(pl.lit("ambiguous"))
    key = pl.concat_str("label", marked, "sheet", separator="|", ignore_nulls=True)
    return rows.drop("index").with_columns(row=key)


def unread_column(table: Table | Export) -> list[str]:
    """A sentence, if a table that is not our own sheet has notes."""
    if isinstance(table, Export) or not (name := table.find("note")):
        return []
    if _sheet_keys(table).is_not_null().any() or (table.series(name) == "").all():
        return []
    return [
        f'{table.name}: the column "{name}" was not read. Notes are taken only from an exported '
        f"sheet that still has its column {KEY_COLUMN}."
    ]


def _unread_cells(table: Table, rows: pl.DataFrame) -> list[str]:
    note, most = pl.col("note"), limits.NOTE_CHARACTERS
    is_labelled = pl.col("label").is_not_null()
    told = (
        (
            ~is_labelled & (pl.col("ambiguous") | (note != "")),
            "a mark or a note is stored only with a label. Add one, and import the file again.",
        ),
        (
            is_labelled & (note.str.len_chars() > most),
            f"only the first {most:,} characters of a note are stored.",
        ),
    )
    found = ((rows.filter(where)["index"].to_list(), why) for where, why in told)
    return [f"{table.where(indices)}: {why}" for indices, why in found if indices]


def _one_row_each(rows: pl.DataFrame) -> pl.DataFrame:
    """A case that is there twice keeps the marks and notes of both rows."""
    firsts, note = first_of_each(rows, "case_id"), pl.col("note")
    if firsts.height == rows.height:
        return firsts
    both = rows.group_by("case_id", maintain_order=True).agg(
        pl.col("ambiguous").any(),
        note.filter(note != "").unique(maintain_order=True).str.join(" | "),
    )
    return firsts.with_columns(both["ambiguous"], both["note"])


def _require_one_label_each(table: Table, rows: pl.DataFrame) -> None:
    if nameless := rows.filter(case_id="")["index"].head(1).to_list():
        raise NullbandError(f"{table.where(nameless)}: the label has no id. Nothing was sealed.")
    if surely_distinct(rows["case_id"]):
        return
    repeated = rows.filter(pl.col("case_id").is_duplicated())
    clashes = repeated.with_columns(first=pl.col("index").first().over("case_id")).filter(
        pl.col("label") != pl.col("label").first().over("case_id")
    )
    for case, first, index in clashes.select("case_id", "first", "index").head(1).iter_rows():
        raise NullbandError(
            f"{table.where([first, index])}: two different labels for {quoted(case)}. Keep one. "
            "Nothing was sealed."
        )


def _mapped(cells: pl.Series, read: Callable[[str], str | None]) -> pl.Series:
    """`read` of each cell, called once for each distinct one."""
    distinct = cells.unique()
    values = pl.Series(list(map(read, distinct)), dtype=pl.String)
    return cells.replace_strict(distinct, values, return_dtype=pl.String) if len(cells) else cells


def _is_marked(cell: str, exported: bool) -> bool:
    """In our own sheet the column has no other use, so a "?" or a tick is a mark too."""
    if (said := parse_outcome(cell)) is not None:
        return said
    return not is_missing(cell) if exported else fold(cell) in ("x", "ambiguous")


def _mark_column(table: Table, question: str, mark: str) -> str:
    return table.find(mark_column(question, mark)) or mark


def _sheet_cells(table: Table, settings: Round) -> pl.Series:
    """A sheet may have been exported for only one of the round's questions."""
    if not settings.questions[1:]:
        return table.series(table.need("label", "label_column", position=2))
    return _optional(table, settings.question_name).replace(NOT_NEEDED, "")


def _sheet_keys(table: Table) -> pl.Series:
    return _mapped(_optional(table, KEY_COLUMN), _sheet_key)


def _sheet_key(cell: str) -> str | None:
    return str(key) if (key := SheetKey.parse(cell)) else None


def _labels(cells: set[str], settings: Round, *, exported: bool) -> dict[str, str | None]:
    """The label that each cell stands for. In our own sheet, "02-Jan" can be the level "1-2"."""
    question, known = settings.question, {}
    mapped = {fold(key): value for key, value in settings.label_map.items()}
    originals = Originals(question.labels if exported and question.type != "number" else ())
    for cell in cells:
        text = cell if cell in question.labels else unguarded(cell)
        label, sources = question.label(mapped.get(fold(text), text)), originals.of(text)
        known[cell] = sources[0] if label is None and len(sources) == 1 else label
    return known


def _ids_of_round(round_: OpenRound, hashes: Collection[str]) -> dict[str, str]:
    by_id = {id_hash(name): name for name in round_.state.cases()["case_id"]}
    if any(own not in by_id for own in hashes):
        by_id |= {id_hash(name): name for name in round_.corpus.ids}
    return by_id


def _sheet_ids(find: IdsByHash, cells: pl.Series, written: pl.Series) -> pl.Series:
    """Each row's case by its key, since a spreadsheet turns an id such as 006 into 6."""
    keys = [SheetKey.parse(cell or "") for cell in written]
    by_id = find({key.case for key in keys if key})
    names = (unguarded(cell.strip()) for cell in cells)
    pairs = zip(names, keys, strict=True)
    return pl.Series([by_id.get(key.case, name) if key else name for name, key in pairs])


def _optional(table: Table, name: str | None) -> pl.Series:
    found = name and table.find(name)
    return table.series(found) if found else pl.repeat("", len(table.rows), eager=True)
