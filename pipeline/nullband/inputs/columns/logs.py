"""The columns of an evaluation tool's log. The log says which is which, so none is guessed."""

from dataclasses import replace

from nullband.core.errors import require, some
from nullband.inputs.columns.mapping import NamedColumns
from nullband.inputs.tables.table import Table


def log_texts(table: Table) -> list[str]:
    """A case is what was asked and answered, and never the judge's reasoning about it."""
    return ["input", "output"] if table.log else []


def named_by_log(table: Table, named: NamedColumns, *, needs_outcome: bool) -> NamedColumns:
    """The judge's verdicts, unless the user names another scorer, with all its epochs or repeats.

    Nothing is taken for the labels unasked: a target or another scorer would only look like them.
    """
    if not (log := table.log):
        return named
    require(
        named.outcome or not needs_outcome,
        f"{table.name} is a log of {log.tool}, so it has the judge's verdicts and not yours. Give "
        "a table of ids and labels with --labels FILE, or name a column of the log's metadata "
        "with --outcome.",
    )
    answers = log.columns_of(named.answers)
    if not (answers or named.probability):
        require(log.votes, f"{table.name} has no scores. Have {log.tool} score it first.")
        require(
            log.verdicts,
            f"{table.name} has several scorers ({some(list(log.votes), 12)}). Name the judge with "
            "--answer.",
        )
        answers = list(log.verdicts)
    cells = {cell for name in answers for cell in table.columns.get(name, ())}
    if "0.5" in cells and cells <= {"", "0", "0.5", "1"}:  # However rare partial credit is.
        named = replace(named, grades=named.grades or ("0", "1"))
    return replace(named, answers=answers)
