"""Ready (probability, outcome) pairs in a table."""

import math
import re
import shlex
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from nullband.core import limits
from nullband.core.choices import Choices
from nullband.core.errors import NullbandError, count, require
from nullband.core.values import is_missing, parse_number
from nullband.inputs.columns.answers import Answers, Fault, read_answers
from nullband.inputs.columns.guessing import Need, guess_columns
from nullband.inputs.columns.judges import JudgeScores
from nullband.inputs.columns.mapping import ColumnMap, NamedColumns
from nullband.inputs.columns.purposes import descriptive_columns, repeated_ids
from nullband.inputs.tables.margins import without_margins
from nullband.inputs.tables.table import Table, quoted

_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_TITLE_LINES = 4
_SKIPPING = "Mend such rows, or add --skip-invalid to go on with them."

CellsOfRows = Callable[[Sequence[int]], dict[str, list[str]]]
"""From some rows' positions to their cells in the other columns that describe a case."""


@dataclass(frozen=True)
class Pairs:
    """Every row: `probabilities` has NaN where there is none, and `outcomes` has None.

    The two `invalid` lists have the positions where that is so because a cell could not be read.
    With `choices`, the pairs are the top answer's probability and whether it was right. With
    `judge`, the probabilities are only scores.
    """

    columns: ColumnMap
    probabilities: list[float]
    outcomes: list[bool | None]
    rows: list[int]
    groups: dict[str, list[str]]
    notes: list[str]
    invalid_probabilities: Sequence[int] = ()
    invalid_outcomes: Sequence[int] = ()
    weights: list[float | None] | None = None
    clusters: list[str] | None = None
    choices: Choices | None = None
    texts: list[str] | None = None
    percent: bool = False
    judge: JudgeScores | None = None
    cells: CellsOfRows | None = field(default=None, compare=False)


def read_pairs(
    table: Table,
    *,
    probability: str | None = None,
    outcome: str | None = None,
    answers: Sequence[str] = (),
    confidences: Sequence[str] = (),
    confidence_order: Sequence[str] = (),
    grades: Sequence[str] = (),
    groups: Sequence[str] = (),
    weight: str | None = None,
    cluster: str | None = None,
    text: str | None = None,
    percent: bool = False,
    skip_invalid: bool = False,
    scores_only: bool = False,
    true: str | None = None,
    classifier: bool = False,
    if_invalid: str = _SKIPPING,
) -> Pairs:
    """With `classifier`, the table may also hold options or classes in place of yes and no.

    With `scores_only` it needs no outcomes, and only the valid rows with a probability are kept.
    """
    require(table.rows, f"{table.name} has no rows to measure.")
    table, left_out = without_margins(table)
    named = NamedColumns(probability, outcome, answers, true, text, cluster, weight, groups)
    named = replace(
        named, confidences=confidences, confidence_order=confidence_order, grades=grades
    )
    needs: list[Need] = ["model"] if scores_only else ["model", "outcome"]
    columns = guess_columns(table, named, needs, classifier=classifier)
    if scores_only:
        columns = replace(columns, text=(), cluster=None)
    weight, cluster = columns.weight, columns.cluster
    read = read_answers(table, columns, true=true, percent=percent)
    require(
        not read.may_be_ratings,
        f"{table.name}: the numbers go no higher than 10, so they could be "
        "ratings or percentages. For percentages, add --percent. A rating is not a probability: "
        "if a judge gave it, name its column with --answer.",
    )
    weights = _weights(table, weight) if weight else []
    bad_weights = _bad_weights(table.columns[weight], weights, read) if weight else None
    faults = list(filter(None, (read.bad_probabilities, read.bad_outcomes, bad_weights)))
    if faults and not skip_invalid:
        raise NullbandError(f"{table.where(faults[0].rows)}: {faults[0].problem}. {if_invalid}")
    invalid = {i for fault in faults for i in fault.rows}
    valid = [i for i, p in enumerate(read.probabilities) if p is not None and i not in invalid]
    if not any(scores_only or read.outcomes[i] is not None for i in valid):
        what = "an answer" if read.judge else "a probability"
        why = "" if invalid or set(read.outcomes) != {None} else " Every outcome is empty."
        raise NullbandError(f"{table.name} has no row with both {what} and an outcome.{why}")
    notes = read.notes + left_out
    if len(table.skipped) > _TITLE_LINES:
        notes.append(f"Left out: {count(len(table.skipped), 'line')} above the table.")
    if read.read_as_percent:
        notes.append("The probabilities were read as percentages.")
    if not cluster and not scores_only:
        notes += _few_clusters(table)
    if cluster and all(is_missing(table.columns[cluster][i]) for i in valid):
        raise NullbandError(f'{table.name}: the column "{cluster}" is empty. Check --cluster.')
    parts = zip(*(table.columns[name] for name in columns.text), strict=True)
    texts = ["\n\n".join(own) for own in parts] or None
    # A row that has no weight cannot be measured, just as one that has no outcome.
    unusable = {i for fault in (read.bad_outcomes, bad_weights) if fault for i in fault.rows}
    pairs = Pairs(
        columns,
        _from_16_bits([math.nan if p is None else p for p in read.probabilities]),
        [None if i in unusable else y for i, y in enumerate(read.outcomes)],
        list(table.rows),
        {name: [cell.strip() for cell in table.columns[name]] for name in columns.groups},
        notes,
        read.bad_probabilities.rows if read.bad_probabilities else [],
        sorted(unusable),
        weights or None,
        list(table.columns[cluster]) if cluster else None,
        read.choices,
        texts,
        percent=percent or read.read_as_percent,
        judge=read.judge,
        cells=_other_cells(table, columns),
    )
    return _with_scores(pairs, valid, len(invalid)) if scores_only else pairs


def _other_cells(table: Table, columns: ColumnMap) -> CellsOfRows | None:
    taken = {
        *columns.taken(),
        *columns.groups,
        columns.id,
        *(table.log.scored if table.log else ()),
    }
    names = descriptive_columns([name for name in table.columns if name not in taken])
    return partial(_cells, table, names[: limits.SLICE_COLUMNS]) if names else None


def _cells(table: Table, names: Sequence[str], rows: Sequence[int]) -> dict[str, list[str]]:
    return {name: list(table.take(name, rows)) for name in names}


def _with_scores(pairs: Pairs, kept: Sequence[int], invalid: int) -> Pairs:
    notes = list(pairs.notes)
    if empty := len(pairs.rows) - len(kept) - invalid:
        notes.append(f"Left out: {count(empty, 'row')} with no probability.")
    if invalid:
        notes.append(f"Left out: {count(invalid, 'invalid row')}.")
    return Pairs(
        pairs.columns,
        [pairs.probabilities[i] for i in kept],
        [pairs.outcomes[i] for i in kept],
        [pairs.rows[i] for i in kept],
        {name: [values[i] for i in kept] for name, values in pairs.groups.items()},
        notes,
        choices=pairs.choices and pairs.choices.only(kept),
        judge=pairs.judge,
    )


def _from_16_bits(values: list[float]) -> list[float]:
    """Written out in full, a 16-bit 0.9 is 0.89990234375, and would fall in the bin below."""

    def narrowed(value: float) -> float:
        return float(struct.unpack("e", struct.pack("e", value))[0])

    if any(narrowed(value) != value for value in values if not math.isnan(value)):
        return values
    return [round(p, 2) if narrowed(round(p, 2)) == p else p for p in values]


def _weights(table: Table, name: str) -> list[float | None]:
    cells = table.columns[name]
    commas = [i for i, cell in enumerate(cells) if "," in cell]
    if commas and all(_THOUSANDS.fullmatch(cells[i].strip()) for i in commas):
        raise NullbandError(
            f"{table.where(commas)}: the comma in the weight {quoted(cells[commas[0]])} could mark "
            "thousands or decimals. Write 1250 or 1.25."
        )
    if commas and (points := [i for i, cell in enumerate(cells) if "." in cell]):
        raise NullbandError(
            f"{table.where(points)}: the weight {quoted(cells[points[0]])} has a point, and others "
            "have a comma. Use one decimal mark, and no mark for thousands."
        )
    return [_weight(cell) for cell in cells]


def _weight(cell: str) -> float | None:
    number = parse_number(cell)
    if not number or not 0 < number[0] < math.inf:
        return None
    return number[0] / 100 if number[1] else number[0]


def _bad_weights(
    cells: Sequence[str], weights: Sequence[float | None], answers: Answers
) -> Fault | None:
    """Only a row with an outcome needs a weight."""
    bad = [i for i, w in enumerate(weights) if w is None and answers.outcomes[i] is not None]
    if not bad:
        return None
    return Fault(bad, f"{quoted(cells[bad[0]])} is not a weight. A weight is a number above 0")


def _few_clusters(table: Table) -> list[str]:
    """A warning for a column that is named like a cluster, and has too few values to be taken."""
    return [
        f'The column "{name}" has {size:,} values in {len(table.rows):,} rows. If rows that share '
        f"one are related, the verdict and the bounds are too sure: add "
        f"--cluster {shlex.quote(name)}."
        for name, size in repeated_ids(table, list(table.columns)).items()
    ][:1]
