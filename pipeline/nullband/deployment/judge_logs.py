"""A user's own log of a judge's words, as the signal that a monitor reads."""

from dataclasses import replace

from nullband.core.question import InvalidAnswer
from nullband.core.values import is_missing
from nullband.inputs.columns import signs
from nullband.inputs.tables import Table
from nullband.policy.judges import CertifiedJudge
from nullband.policy.rules import Rules

SIGNAL = "signal"


def scored_log(table: Table, policy: Rules, outcome: str | None) -> Table | None:
    """With `SIGNAL` in place of the judge's columns, or None if the log does not have those.

    A row that the policy cannot decide has no signal. For a question with options, the log gains
    `answer`, and an outcome that names an option becomes whether the answer was right.
    """
    if not (judge := policy.certified_judge) or policy.then or table.find(SIGNAL):
        return None
    wanted = judge.columns()
    names = list(filter(None, map(table.find, (*wanted[0], *wanted[1]))))
    if len(names) < len(wanted[0]) + len(wanted[1]):
        return None
    rows = list(zip(*(table.columns[name] for name in names), strict=True))
    read = {cells: _read(policy, judge, cells) for cells in set(rows)}
    answers = [read[cells][1] for cells in rows]
    columns = {name: cells for name, cells in table.columns.items() if name not in names}
    if judge.question.type != "truth":
        labelled = [table.need(outcome, "--outcome")] if outcome else list(columns)
        for name in (name for name in labelled if outcome or signs.hints_at_outcome(name)):
            columns[name] = _marks(policy, judge, list(table.columns[name]), answers)
        columns["answer"] = answers
    return replace(table, columns=columns | {SIGNAL: [read[cells][0] for cells in rows]})


def _read(policy: Rules, judge: CertifiedJudge, cells: tuple[str, ...]) -> tuple[str, str]:
    """The signal and the answer."""
    try:
        p = judge.scores(cells[: judge.width], cells[judge.width :] or None)
    except InvalidAnswer:
        return "", ""
    return repr(policy.signal_of(p)), judge.question.top(p)[0]


def _marks(policy: Rules, judge: CertifiedJudge, cells: list[str], answers: list[str]) -> list[str]:
    """Cells that are not all options are left as they are: they may be marks already."""
    question = judge.question
    labels = {cell: question.label(cell) for cell in set(cells)}
    if not all(label or is_missing(cell) for cell, label in labels.items()):
        return cells
    places = {label: place for place, label in enumerate(question.labels)}
    reach = 1 if policy.content["signal"] == "within_one" else 0

    def mark(label: str | None, answer: str) -> str:
        if not (label and answer):
            return ""
        return "yes" if abs(places[label] - places[answer]) <= reach else "no"

    return [mark(labels[cell], answer) for cell, answer in zip(cells, answers, strict=True)]
