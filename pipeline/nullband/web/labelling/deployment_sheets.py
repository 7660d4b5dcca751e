"""A deployment's queue through a spreadsheet. A review case and an audit look the same."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from nullband.core.errors import NullbandError, count, require, some
from nullband.core.summary import Summary
from nullband.deployment.deployment import Deployed, Deployment, Logs
from nullband.deployment.labelling import NO_TEXT, CaseLabel, add_labels
from nullband.deployment.live_monitor import LiveMonitor
from nullband.deployment.publishing import refresh
from nullband.deployment.queue import WaitingCases
from nullband.inputs.exports import read_label_file
from nullband.inputs.tables import Table
from nullband.rounds.labels.label_files import has_labels, labels_in, unread_column
from nullband.rounds.labels.sheet_keys import SheetKey, id_hash
from nullband.store.decision_log import Log
from nullband.study.settings import ProjectionSettings, Round
from nullband.web.labelling.deployment_queue import ruler_of
from nullband.web.labelling.sheets import SheetCells, sheet_row, write_sheet


def export_queue(deployment: Deployment, path: Path, question: str | None = None) -> Summary:
    """The cases that wait for a person, in the order in which the page would show them."""
    require(path.suffix.lower() in (".csv", ".xlsx"), f"{path.name}: name the file .csv or .xlsx.")
    with deployment.logs(question, create=False) as logs:
        rows = list(_rows(deployment, logs))
    require(rows, f"No case of {deployment.name} waits for a person.")
    notes = write_sheet(path, list(map(_settings, logs)), rows)
    return Summary({"cases": len(rows)}, notes=notes)


def _settings(own: Deployed) -> Round:
    """The question as a round would ask it, which is all that a sheet's code needs to know."""
    deployment = own.deployment
    return Round(
        deployment.name,
        own.question,
        ProjectionSettings(fields=("text",)),
        ruler=ruler_of(own),
        questions=tuple(other.name for other in deployment.questions),
        question_name=own.name,
    )


def _rows(deployment: Deployment, logs: Logs) -> Iterator[tuple[str, ...]]:
    waiting = []
    for own, log in logs.items():
        own.require_same_question(log)
        for case, content, text in WaitingCases(log).with_texts():
            waiting.append((case, own.name, content, text))
    documents: dict[tuple[str, str], tuple[str, dict[str, SheetCells]]] = {}
    for case, question, content, text in sorted(waiting, key=lambda found: found[:2]):
        key = _key(deployment.name, case.case_id, content or NO_TEXT, question)
        _, cells = documents.setdefault((case.case_id, key.content), (text, {}))
        cells[question] = SheetCells(label="", key=key)
    inbox = deployment.settings.inbox
    is_folder = bool(inbox and deployment.study.path(inbox).is_dir())
    for (case_id, _), (text, cells) in documents.items():
        each = [cells.get(own.name, SheetCells()) for own in logs]
        yield sheet_row(case_id, text, each, is_folder=is_folder)


def _key(deployment: str, case_id: str, content: str, question: str) -> SheetKey:
    """It rests only on what it shows of the content, so a row can be checked without the log."""
    return SheetKey.of(deployment, case_id, content[: len(NO_TEXT)], question=question)


def import_queue(
    deployment: Deployment,
    path: Path,
    *,
    labeller: str = "",
    question: str | None = None,
    id_column: str | None = None,
    column: str | None = None,
    skip_invalid: bool = False,
) -> Summary:
    """Adds the labels of an exported sheet or a plain table, all or none, and runs the monitor."""
    require(deployment.has_begun, f"{deployment.name} has decided no case yet.")
    asked, several = deployment.about(question), len(deployment.questions) > 1
    require(not (asked[1:] and column), "--label names one question's column. Add --question NAME.")
    wanted = {own: column or (own.name if several else "label") for own in asked}
    table = read_label_file(path, id_column or "id", list(wanted.values()))
    if not isinstance(table, Table):
        raise NullbandError(
            f"{path.name} is a labelling tool's export. A deployment takes a table with the "
            "columns id and label, or its own sheet."
        )
    labels, absent, notes = list[CaseLabel](), [], unread_column(table)
    with deployment.logs(question) as logs:
        for own, log in logs.items():
            settings = replace(
                _settings(own),
                label_id=id_column or "id",
                label_column=wanted[own],
                labeller=labeller,
                skip_invalid=skip_invalid,
            )
            if several and not has_labels(table, settings):
                absent.append(wanted[own])
            else:
                given = list(_labels(table, settings, log, notes))
                if late := _late_marks(log, given):
                    notes.append(
                        f"{path.name}: left out the new mark or note of {count(len(late), 'row')}, "
                        f"since in {own.key} they are final with the label: {some(late)}."
                    )
                labels += given
        require(
            len(absent) < len(logs),
            f"{path.name} has no column of labels. Name each after its question: {some(absent)}.",
        )
        new = add_labels(logs, labels, "sheet")
        summary = LiveMonitor(logs).look()
        summary.counts["labels"] = new
        summary.notes += dict.fromkeys(notes)
        if not labels:
            summary.notes.append(f"{path.name} holds no label. Fill it in, and save it.")
        if absent:
            summary.notes.append(f"{path.name} has no column for {some(absent, 12)}.")
        summary.notes += [
            f"{own.key} is halted. {halt.detail['why']}"
            for own, log in logs.items()
            if (halt := log.halt)
        ]
    refresh(deployment)
    return summary


def _labels(table: Table, settings: Round, log: Log, unread: list[str]) -> Iterator[CaseLabel]:
    question = settings.question_name
    for row in labels_in(partial(_ids, log), table, settings, unread).iter_rows(named=True):
        case, key = row["case_id"], SheetKey.parse(row["sheet"] or "")
        require(
            not key or key.holds(_key(settings.name, case, key.content, question)),
            f'{table.name}: no sheet of {settings.name} asked for this label of "{case}". Check '
            'the name, and leave each "(not needed)" as it is. No label was added.',
        )
        yield CaseLabel(
            case,
            row["label"],
            row["labeller"] or settings.labeller,
            question,
            row["ambiguous"],
            row["note"],
            key.content if key else "",
        )


def _late_marks(log: Log, labels: list[CaseLabel]) -> list[str]:
    """The cases that have this label already, but not this mark or note."""
    sql = "SELECT label, ambiguous, note FROM latest WHERE case_id = ? ORDER BY row DESC LIMIT 1"
    late = []
    for given in (own for own in labels if own.ambiguous or own.note):
        label, ambiguous, note = log.rows(sql, given.case_id).fetchone() or (None, False, "")
        if label == given.label and (given.ambiguous > ambiguous or given.note not in ("", note)):
            late.append(given.case_id)
    return late


def _ids(log: Log, hashes: Collection[str]) -> dict[str, str]:
    queued = log.rows("SELECT case_id FROM decisions WHERE place NOT NULL")
    return {hashed: case for (case,) in queued if (hashed := id_hash(case)) in hashes}
