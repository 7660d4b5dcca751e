"""Each row's probability and outcome, from the columns that a `ColumnMap` names."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from nullband.core.choices import Choices, option_key, true_option
from nullband.core.errors import NullbandError, count, nearest, require, some
from nullband.core.question import sums_to_one
from nullband.core.values import ROUNDING, is_missing, parse_number, parse_outcome
from nullband.inputs.columns.judge_question import YES_OR_NO, judge_question, meaning_yes
from nullband.inputs.columns.judges import JudgeScores, read_judge
from nullband.inputs.columns.mapping import (
    ColumnMap,
    JudgeColumns,
    ModelColumns,
    OneProbability,
    PerOption,
    TopAnswer,
)
from nullband.inputs.columns.probabilities import not_a_probability, read_probabilities
from nullband.inputs.columns.signs import false_class_named, is_outcome
from nullband.inputs.tables.table import Table, quoted

_RATING = 0.1  # A score out of ten, were it read as a percentage.

_OTHER_WORDS = "If the judge has other words, give them in order, as in --grades fail,unsure,pass"


class Fault(NamedTuple):
    """The positions of some invalid rows, and what is wrong with the first."""

    rows: list[int]
    problem: str


@dataclass(frozen=True)
class Answers:
    """For each row, the top answer's probability and whether it was right, or None.

    A cell that is filled and cannot be read is a fault. An empty one is not. With `judge`, the
    probabilities are only scores.
    """

    probabilities: Sequence[float | None]
    outcomes: Sequence[bool | None]
    bad_probabilities: Fault | None = None
    bad_outcomes: Fault | None = None
    notes: list[str] = field(default_factory=list)
    read_as_percent: bool = False
    choices: Choices | None = None
    judge: JudgeScores | None = None

    @property
    def may_be_ratings(self) -> bool:
        return self.read_as_percent and max(filter(None, self.probabilities), default=1) <= _RATING


def read_answers(table: Table, columns: ColumnMap, *, true: str | None, percent: bool) -> Answers:
    if percent:
        _require_percentages(table, columns.model)
    match columns.model:
        case OneProbability(column):
            return _plain_answers(table, column, columns.outcome, true=true, percent=percent)
        case PerOption(_, options):
            return _distributions(table, options, columns.outcome, true, percent)
        case TopAnswer() as top:
            return _top_answers(table, top, columns.outcome, true, percent)
        case JudgeColumns() as judge:
            judge = replace(judge, scale=replace(judge.scale, percent=percent))
            return _judges_answers(table, judge, columns.outcome, true)
    raise NullbandError(f"{table.name} has no probabilities. Name them with --probability.")


def _require_percentages(table: Table, model: ModelColumns | None) -> None:
    """Shares that were divided by 100 again would all pass for a sure "no"."""
    names = [model.confidence] if isinstance(model, TopAnswer) else ColumnMap(None, model).taken()
    cells = {cell for name in names for cell in table.columns[name]}
    numbers = list(filter(None, map(parse_number, cells)))
    require(
        not numbers or any(signed or value > 1 + ROUNDING for value, signed in numbers),
        f"{table.name}: no number in {some(names)} is above 1, so these are not percentages. "
        "Leave out --percent, or write a percent sign after each.",
    )


def class_names(table: Table, outcome: str | None, top: TopAnswer | None) -> dict[str, str]:
    """Each class in its first spelling, by its key.

    "None" and "N/A" mean an empty cell, unless the model gave that answer with a confidence.
    """
    cells = list(dict.fromkeys(table.columns[outcome])) if outcome else []
    answered = set()
    if top:
        cells += dict.fromkeys(table.columns[top.answer])
        blank = set(filter(is_missing, cells))
        rows = zip(table.columns[top.answer], table.columns[top.confidence], strict=True)
        answered = {option_key(cell) for cell, sure in rows if cell in blank and parse_number(sure)}
    answered &= {"none", "n/a"}
    given = [cell for cell in cells if not is_missing(cell) or option_key(cell) in answered]
    return {option_key(cell): cell.strip() for cell in reversed(given)}


def _plain_answers(
    table: Table, p_name: str, y_name: str | None, *, true: str | None, percent: bool
) -> Answers:
    p_cells = table.columns[p_name]
    y_cells = table.columns[y_name] if y_name else [""] * len(p_cells)
    if y_name and true is None and (word := false_class_named(table, p_name, y_name)):
        raise NullbandError(
            f'{table.name}: "{p_name}" seems to be the probability of "{word}", which is read as '
            f"false. Say which outcome it is about, as in --true {word}, or rename the column."
        )
    column = read_probabilities(p_cells, percent=percent)
    known = _meanings(y_cells, true, f'{table.name}: the outcome column "{y_name}"')
    outcomes, bad_outcomes = _outcomes(y_cells, known)
    bad_p = [i for i, p in enumerate(column.values) if p is None and not is_missing(p_cells[i])]
    return Answers(
        column.values,
        outcomes,
        Fault(bad_p, not_a_probability(p_cells[bad_p[0]], p_cells)) if bad_p else None,
        bad_outcomes,
        read_as_percent=column.read_as_percent,
    )


def _outcomes(
    cells: Sequence[str], known: dict[str, bool | None]
) -> tuple[list[bool | None], Fault | None]:
    outcomes = [known.get(cell) for cell in cells]
    bad = [i for i, y in enumerate(outcomes) if y is None and not is_missing(cells[i])]
    advice = "is not an outcome. Use yes or no (1 or 0), or leave the cell empty"
    return outcomes, Fault(bad, f"{quoted(cells[bad[0]])} {advice}") if bad else None


def _judges_answers(
    table: Table, judge: JudgeColumns, outcome: str | None, true: str | None
) -> Answers:
    cells = table.columns[outcome] if outcome else [""] * len(table.rows)
    known = None
    if outcome and true is not None:
        known, judge = meaning_yes(table, judge, outcome, true)
    question = YES_OR_NO if known else judge_question(table, judge, outcome)
    read = read_judge(table, judge, question)
    fault = Fault(list(read.invalid), next(iter(read.invalid.values()))) if read.invalid else None
    if question.type == "truth":
        if fault and fault.problem.startswith("the answer is not yes or no"):
            fault = Fault(fault.rows, f"{fault.problem}. {_OTHER_WORDS}")
        known = known or _meanings(cells, None, f'{table.name}: the outcome column "{outcome}"')
        outcomes, bad_outcomes = _outcomes(cells, known)
        scores = [score if isinstance(score, float) else None for score in read.scores]
        return Answers(scores, outcomes, fault, bad_outcomes, judge=read)
    places = {option_key(option): k for k, option in enumerate(question.labels)}
    by_cell = {cell: places.get(option_key(cell)) for cell in set(cells)}
    labels = [by_cell[cell] for cell in cells]
    shares = [row if isinstance(row, list) else [] for row in read.scores]
    top = [row.index(max(row)) if row else 0 for row in shares]
    return Answers(
        [max(row, default=None) for row in shares],
        [None if k is None else k == chosen for k, chosen in zip(labels, top, strict=True)],
        fault,
        choices=Choices(question.labels, [k or 0 for k in labels], top, shares),
        judge=read,
    )


def _meanings(cells: Sequence[str], true: str | None, column: str) -> dict[str, bool | None]:
    """Whether each filled cell means true. Two unknown words are never told apart by guessing."""
    keys = {cell: option_key(cell) for cell in dict.fromkeys(cells) if not is_missing(cell)}
    words = list(dict.fromkeys(keys.values()))
    spelt = {key: cell.strip() for cell, key in reversed(keys.items())}
    typed = [quoted(spelt[word]) for word in words]
    if true is None and "-1" in words and set(words) <= {"-1", "1", "+1"}:
        return {cell: key != "-1" for cell, key in keys.items()}
    if true is not None:
        require(
            option_key(true) in words and len(words) <= 2,
            f"{column} holds {some(typed) or 'nothing'}. --true needs two values there, of which "
            f'"{true}" is one.',
        )
        return {cell: key == option_key(true) for cell, key in keys.items()}
    known = {cell: parse_outcome(cell) for cell in keys}
    if len(words) == 2 and (set(known.values()) == {None} or set(words) == {"1", "2"}):
        raise NullbandError(
            f"{column} holds {typed[0]} and {typed[1]}. Say which of them the "
            f"probability is about, as in --true {shlex.quote(spelt[words[0]][:30])}."
        )
    require(
        len(words) < 3 or (set(known.values()) != {None} and "neutral" not in words),
        f"{column} holds {some(typed, 3)}, and not yes or no. If these are "
        'classes, add a column "predicted" with the same names, or name a column per option with '
        '--probability "p_{option}".',
    )
    return known


def _positions(
    table: Table, label: str, options: Sequence[str], notes: list[str]
) -> dict[str, int | None]:
    """The option that each cell of the column stands for, by its name or else by its number."""
    keys = {option_key(option): k for k, option in enumerate(options)}
    require(len(keys) == len(options), f"{table.name}: two options have the same name.")
    cells = {cell: option_key(cell) for cell in set(table.columns[label])}
    given = {key for cell, key in cells.items() if not is_missing(cell)}
    if (true := true_option(options)) is not None:
        sides = {cell: true_option(["0", cell]) for cell in cells if is_outcome(cell)}
        return {
            cell: (true if sides[cell] else 1 - true) if cell in sides else None for cell in cells
        }
    unnamed = given.isdisjoint(keys) and not any(map(str.isdecimal, keys))
    if unnamed and any(map(str.isdecimal, given)):
        require(
            ("0" in given) != (str(len(options)) in given),
            f'{table.name}: the numbers in "{label}" could count the options from 0 or from 1. '
            "Write the options' names there.",
        )
        first = int("0" not in given)
        keys = {str(first + k): k for k in range(len(options))}
        notes.append(f'In "{label}", {first} is "{options[0]}", and so on in the columns\' order.')
    return {cell: keys.get(key) for cell, key in cells.items()}


def _distributions(
    table: Table, columns: dict[str, str], label: str | None, true: str | None, percent: bool
) -> Answers:
    options, size = tuple(columns), len(table.rows)
    notes: list[str] = []
    labels: list[int | None] = [None] * size
    bad_labels = None
    if label:
        known, named = _positions(table, label, options, notes), table.columns[label]
        labels = [known[cell] for cell in named]
        if bad := [i for i, k in enumerate(labels) if k is None and not is_missing(named[i])]:
            problem = f"{quoted(named[bad[0]])} is none of the options ({some(options)})"
            bad_labels = Fault(bad, problem)
    cells = [cell for name in columns.values() for cell in table.columns[name]]
    column = read_probabilities(cells, percent=percent)
    if not percent and not any("%" in cell for cell in cells[::size]):
        first = [number[0] for number in map(parse_number, cells[::size]) if number]
        if sums_to_one(sum(first) / 100, len(options)):  # Most of many percentages are below 1.
            column = replace(read_probabilities(cells, percent=True), read_as_percent=True)
    shares: list[list[float]] = []
    unread: dict[int, str] = {}
    for i in range(size):
        row = [value for value in column.values[i::size] if value is not None]
        total = sum(row)
        if len(row) < len(options):
            if not all(map(is_missing, cells[i::size])):
                unread[i] = not_a_probability(cells[i::size][column.values[i::size].index(None)])
        elif not sums_to_one(total, len(options)):
            unread[i] = f"the probabilities sum to {total:.3g}, not 1"
        whole = len(row) == len(options) and i not in unread
        shares.append([round(value / total, 15) for value in row] if whole else [])
    top = [row.index(max(row)) if row else 0 for row in shares]
    meant = true_option(options)
    if true is not None:
        keys = list(map(option_key, options))
        require(len(options) == 2, f"--true needs two options, and there are {len(options)}.")
        require(option_key(true) in keys, f'--true is "{true}". {nearest(true, options)}')
        meant = keys.index(option_key(true))
    if meant is None and (tied := sum(row.count(max(row)) > 1 for row in shares if row)):
        notes.append(
            f"In {count(tied, 'row')}, several options are the likeliest. The one in the first "
            "column counts as the answer."
        )
    return Answers(
        [max(row, default=None) for row in shares],
        [None if k is None else k == chosen for k, chosen in zip(labels, top, strict=True)],
        Fault(list(unread), next(iter(unread.values()))) if unread else None,
        bad_labels,
        notes,
        column.read_as_percent,
        Choices(options, [k or 0 for k in labels], top, shares, meant),
    )


def _top_answers(
    table: Table, model: TopAnswer, outcome: str | None, true: str | None, percent: bool
) -> Answers:
    require(
        true is None,
        f'{table.name}: "{model.confidence}" says how sure each prediction was, so --true does not '
        "apply. Leave it out.",
    )
    answers, cells = table.columns[model.answer], table.columns[model.confidence]
    truths = table.columns[outcome] if outcome else [""] * len(answers)
    names = class_names(table, outcome, model)
    order = sorted(names, key=lambda key: (len(key) if key.isdecimal() else 99, key))
    places = {key: k for k, key in enumerate(order)}
    known = {cell: places.get(option_key(cell)) for cell in {*truths, *answers}}
    labels, top = ([known[cell] for cell in own] for own in (truths, answers))
    column = read_probabilities(cells, percent=percent)
    values = [None if k is None else p for k, p in zip(top, column.values, strict=True)]
    fault = None
    halves = [i for i, k in enumerate(top) if k is None and column.values[i] is not None]
    if bad := sorted({*(i for i in halves if labels[i] is not None), *column.invalid}):
        empty = top[bad[0]] is None
        problem = (
            "there is no predicted class" if empty else not_a_probability(cells[bad[0]], cells)
        )
        fault = Fault(bad, problem)
    options = tuple(key if key.isdecimal() else names[key] for key in order)
    return Answers(
        values,
        [None if k is None else k == chosen for k, chosen in zip(labels, top, strict=True)],
        fault,
        read_as_percent=column.read_as_percent,
        choices=Choices(options, [k or 0 for k in labels], [k or 0 for k in top]),
    )
