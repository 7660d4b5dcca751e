"""A table of answers, with the labels that another table has for its cases."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nullband.core.choices import option_key
from nullband.core.errors import NullbandError, count, require, some
from nullband.core.values import is_missing
from nullband.inputs.columns import signs
from nullband.inputs.columns.purposes import id_column
from nullband.inputs.exports import Export, read_label_file
from nullband.inputs.tables.margins import without_margins
from nullband.inputs.tables.spreadsheets import unguarded
from nullband.inputs.tables.table import Table, quoted

JOINED = "the labels"


def with_labels(table: Table, name: str, labels: Sequence[str]) -> Table:
    """The table with labels from another. Its own copy of them must not pass for a prediction."""
    columns = dict(table.columns)
    rows = zip(columns.get(name, ()), labels, strict=False)
    is_verdict = table.log and name in table.log.scored
    if not is_verdict and all(option_key(own) == option_key(label) for own, label in rows if label):
        columns.pop(name, None)
    return replace(table, columns=columns | {JOINED: labels})


def join_labels(
    table: Table, path: Path, id_name: str | None, outcome: str | None
) -> tuple[Table, list[str]]:
    """The table with the column JOINED, blank where the file has no label, and notes on that."""
    file = read_label_file(path, id_name or "id", [outcome or "label"])
    if isinstance(file, Export):
        raise NullbandError(
            f"{file.name} is an export of {file.tool}, which only a study reads. Give --labels a "
            "table with an id and a label in each row."
        )
    require(file.rows, f"{file.name} has no labels.")
    file, notes = without_margins(file)
    own_id = _id_column(file, id_name)
    column = _label_column(file, own_id, outcome)
    labels, ids = _by_id(file, own_id, column), table.ids(_id_column(table, id_name), "--id")
    found = [labels.get(case, "") for case in ids]
    require(labels, f'{file.name} has no labels: the column "{column}" is empty.')
    require(
        any(found),
        f"{file.name} has none of the ids of {table.name}: {some(list(map(quoted, labels)), 3)} "
        f"against {some(list(map(quoted, ids)), 3)}. Name the column of ids with --id.",
    )
    _require_same_outputs(table, ids, file, own_id)
    labelled = sum(map(bool, found))
    notes.append(
        f'The labels are "{column}" in {file.name}, for {labelled:,} of {count(len(ids), "row")}.'
    )
    if unknown := sorted(labels.keys() - set(ids)):
        notes.append(
            f"Left out: {count(len(unknown), 'label')} whose id is not in {table.name} "
            f"({some(list(map(quoted, unknown)), 3)})."
        )
    return with_labels(table, column, found), notes


def _id_column(table: Table, name: str | None) -> str:
    guessed = None if name else table.find("id") or id_column(table, list(table.columns))
    return table.need(name or guessed or "id", "--id", position=1)


def _label_column(file: Table, id_name: str, outcome: str | None) -> str:
    if outcome:
        return file.need_labels(outcome, "--outcome")
    others = [name for name in file.columns if name != id_name]
    found = others if len(others) == 1 else list(filter(signs.hints_at_true_class, others))
    require(others, f"{file.name} has only one column. Each row needs an id and a label.")
    require(
        len(found) == 1 and not file.log,
        f"{file.name}: name the column of labels with --outcome ({some(found or others, 12)}).",
    )
    return found[0]


def _require_same_outputs(table: Table, ids: Sequence[str], file: Table, id_name: str) -> None:
    """A new run has the same ids, and other outputs than those that were labelled."""
    if not (table.log and (column := file.find("output"))):
        return
    logged = dict(zip(ids, table.columns["output"], strict=True))
    changed = [
        row
        for row, (case, seen) in enumerate(
            zip(file.ids(id_name, "--id"), file.columns[column], strict=True)
        )
        if case in logged and seen.strip() and unguarded(seen).split() != logged[case].split()
    ]
    if changed:
        raise NullbandError(
            f"{file.where(changed)}: the output is not the one in {table.name}, so the label is "
            "about another text. Have the judge score the outputs that were labelled."
        )


def _by_id(file: Table, id_name: str, column: str) -> dict[str, str]:
    cells, first = file.columns[column], dict[str, int]()
    for row, case in enumerate(map(unguarded, file.ids(id_name, "--id"))):
        if not cells[row].strip():
            continue
        require(case or is_missing(cells[row]), f"{file.where([row])}: the label has no id.")
        earlier = first.setdefault(case, row)
        if option_key(cells[earlier]) != option_key(cells[row]):
            raise NullbandError(
                f"{file.where([earlier, row])}: two different labels for {quoted(case)}. Keep one."
            )
    return {case: cells[row] for case, row in first.items() if case}
