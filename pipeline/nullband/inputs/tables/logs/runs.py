"""What every tool's log is read into, and the table that it makes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from nullband.core.errors import require
from nullband.core.values import fold
from nullband.inputs.tables.cells import as_cell
from nullband.inputs.tables.table import LogColumns, Table

JUDGE = "verdict"


@dataclass(frozen=True, slots=True)
class Scored:
    """What a scorer said, which is nothing if it failed, and what a person changed that to."""

    verdict: str = ""
    reasoning: str = ""
    edit: str = ""


@dataclass(frozen=True, slots=True)
class LoggedRun:
    """One epoch or repeat of a case. Among the `scores`, the judge's is named JUDGE."""

    case: str
    input: str
    output: str
    scores: Mapping[str, Scored]
    fields: Mapping[str, object]


def log_table(name: str, tool: str, runs: Sequence[LoggedRun]) -> Table:
    """A row for each case, with its texts and a column for each run's verdict."""
    require(runs, f"{name} is a log of {tool} without any case. Have {tool} log its samples.")
    by_case = _by_case(runs)
    cases = list(by_case.values())
    shown = [next((run for run in own if run.output), own[0]) for own in cases]
    columns: dict[str, Sequence[str]] = {
        "id": list(by_case),
        "input": [run.input for run in shown],
        "output": [run.output for run in shown],
    }

    def add(title: str, cells: Sequence[str]) -> str:
        while fold(title) in map(fold, columns):
            title += "_2"
        columns[title] = cells
        return title

    votes, reasons, edits = {}, {}, []
    scorers = dict.fromkeys(scorer for run in runs for scorer in run.scores)
    for scorer in sorted(scorers, key=lambda scorer: scorer != JUDGE):
        said = [[run.scores.get(scorer, Scored()) for run in own] for own in cases]
        verdicts = _verdict_columns(scorer, said)
        votes[scorer] = tuple(add(title, cells) for title, cells in verdicts.items())
        prefix = "" if scorer == JUDGE else f"{scorer}_"
        reasoning = [next(filter(None, (one.reasoning for one in own)), "") for own in said]
        if any(reasoning):
            reasons[votes[scorer][0]] = add(f"{prefix}reasoning", reasoning)
        edited = [next(filter(None, (one.edit for one in own)), "") for own in said]
        if any(edited):
            edits.append(add(f"{prefix}edit", edited))
    for key in dict.fromkeys(key for run in shown for key in run.fields):
        cells = [as_cell(run.fields.get(key)) for run in shown]
        if any(cells) and cells != columns.get(key):
            add(key, cells)
    roles = LogColumns(tool, votes.get(JUDGE, ()), votes, reasons, tuple(edits))
    return Table(name, columns, range(1, len(cases) + 1), log=roles)


def _by_case(runs: Sequence[LoggedRun]) -> dict[str, list[LoggedRun]]:
    """Verdicts are votes only on one and the same output. Otherwise each run is a case."""
    by_case = defaultdict(list)
    for run in runs:
        by_case[run.case].append(run)
    if all(len({run.output for run in own} - {""}) <= 1 for own in by_case.values()):
        return by_case
    return {
        f"{case}#{number}": [replace(run, fields={"cluster": case, **run.fields})]
        for case, own in by_case.items()
        for number, run in enumerate(own, 1)
    }


def _verdict_columns(scorer: str, said: list[list[Scored]]) -> dict[str, list[str]]:
    """A case with fewer runs than the others has blank votes."""
    most = max(map(len, said))
    return {
        f"{scorer}_{k + 1}" if most > 1 else scorer: [
            own[k].verdict if k < len(own) else "" for own in said
        ]
        for k in range(most)
    }
