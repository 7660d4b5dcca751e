"""Ready (probability, outcome) pairs in a table."""

import math
import re
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from nullband.core.errors import NullbandError, count, require, some
from nullband.core.values import fold, is_missing, parse_number, parse_outcome
from nullband.tables.probabilities import read_probabilities
from nullband.tables.table import Table, quoted

_PROBABILITY_NAMES = (
    "p prob proba probability probabilities probabilidade kans confidence confianca zekerheid "
    "score forecast prediction predicted pred"
)
_OUTCOME_NAMES = (
    "y outcome outcomes label labels truth true actual observed result correct right target "
    "resultado uitkomst goed waar"
)
_FLAG_NAMES = (
    "audit",
    "audited",
    "to audit",
    "is audit",
    "ambiguous",
    "exposed",
    "gated",
    "sampled",
)
"""Columns of true and false that say something about a row, and are never its outcome."""
_CLUSTER_NAME = re.compile(
    r"(conversation|conv|thread|session|dialog|dialogue|chat|user|customer|patient|author|document"
    r"|doc|ticket|prompt|cluster) ?(id|key|number|no)?"
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_TITLE_LINES = 4
_ID_NAMES = ("id", "index", "row", "nr", "no", "#", "number", "unnamed: 0")


@dataclass(frozen=True)
class Pairs:
    """`outcomes` has None for a row that is not labelled yet.

    `lost` counts the rows that were left out before the last labelled one.
    """

    probabilities: list[float]
    outcomes: list[bool | None]
    rows: list[int]
    groups: dict[str, list[str]]
    notes: list[str]
    lost: int = 0
    weights: list[float] | None = None
    clusters: list[str] | None = None


def read_pairs(
    table: Table,
    *,
    probability: str | None = None,
    outcome: str | None = None,
    groups: Sequence[str] = (),
    weight: str | None = None,
    cluster: str | None = None,
    percent: bool = False,
    skip_invalid: bool = False,
    keep_unlabelled: bool = False,
    sampled_at_random: bool = False,
) -> Pairs:
    require(table.rows, f"{table.name} has no rows to measure.")
    group_columns = [table.need(name, "--group") for name in groups]
    weight = None if weight is None else table.need(weight, "--weight")
    cluster = None if cluster is None else table.need(cluster, "--cluster")
    taken = [*group_columns, *filter(None, (weight, cluster))]
    p_name, y_name = _columns(table, probability, outcome, taken, keep_unlabelled)
    p_cells = table.columns[p_name]
    y_cells = table.columns[y_name] if y_name else [""] * len(p_cells)
    column = read_probabilities(p_cells, percent=percent)
    known = {cell: parse_outcome(cell) for cell in set(y_cells)}
    outcomes = [known[cell] for cell in y_cells]
    bad_y = [i for i, y in enumerate(outcomes) if y is None and not is_missing(y_cells[i])]
    bad_p = [
        i
        for i, p in enumerate(column.values)
        if p is None and (outcomes[i] is not None or not is_missing(p_cells[i]))
    ]
    if bad_p and not skip_invalid:
        raise NullbandError(
            f"{table.where(bad_p)}: {quoted(p_cells[bad_p[0]])} is not a probability from 0 to 1. "
            "If the column holds percentages, add --percent; --skip-invalid leaves such rows out."
        )
    if bad_y and not skip_invalid:
        raise NullbandError(
            f"{table.where(bad_y)}: {quoted(y_cells[bad_y[0]])} is not an outcome. Use yes or no "
            "(1 or 0), or leave the cell empty; --skip-invalid leaves such rows out."
        )
    weights = _weights(table, weight) if weight else []
    bad_w = [i for i, w in enumerate(weights) if not w and outcomes[i] is not None]
    if weight and bad_w and not skip_invalid:
        raise NullbandError(
            f"{table.where(bad_w)}: {quoted(table.columns[weight][bad_w[0]])} is not a weight. "
            "A weight is a number above 0; --skip-invalid leaves such rows out."
        )
    invalid = {*bad_p, *bad_y, *bad_w}
    kept = {
        i: p
        for i, p in enumerate(column.values)
        if p is not None and i not in invalid and (keep_unlabelled or outcomes[i] is not None)
    }
    require(kept, f"{table.name} has no row with both a probability and an outcome.")
    notes = []
    if len(table.columns) > 2 and y_name and not (probability and outcome):
        notes.append(f'The probability is column "{p_name}" and the outcome "{y_name}".')
    if len(table.skipped) > _TITLE_LINES:
        notes.append(f"Left out: {count(len(table.skipped), 'line')} above the table.")
    if column.read_as_percent:
        notes.append("The probabilities were read as percentages.")
    reached = max([*kept, *invalid]) + 1
    lost = 0 if sampled_at_random or keep_unlabelled else reached - len(kept)
    if gaps := max(0, lost - len(invalid)):
        notes.append(
            f"Lost: {count(gaps, 'row')} with no outcome, among rows that have one. If the "
            "labelled rows were picked at random, add --sampled-at-random."
        )
    if unlabelled := len(outcomes) - len(kept) - len(invalid) - gaps:
        notes.append(f"Left out: {count(unlabelled, 'row')} not labelled yet.")
    if invalid:
        notes.append(f"Left out: {count(len(invalid), 'invalid row')}.")
    if not cluster:
        notes += _repeated_ids(table, kept)
    elif all(is_missing(table.columns[cluster][i]) for i in kept):
        raise NullbandError(f'{table.name}: the column "{cluster}" is empty. Check --cluster.')
    return Pairs(
        list(kept.values()),
        [outcomes[i] for i in kept],
        [table.rows[i] for i in kept],
        {name: [table.columns[name][i].strip() for i in kept] for name in group_columns},
        notes,
        lost,
        [weights[i] for i in kept] if weight else None,
        [table.columns[cluster][i] for i in kept] if cluster else None,
    )


def _weights(table: Table, name: str) -> list[float]:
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


def _weight(cell: str) -> float:
    """0 for what is not a weight."""
    number = parse_number(cell)
    if not number or not 0 < number[0] < math.inf:
        return 0
    return number[0] / 100 if number[1] else number[0]


def _repeated_ids(table: Table, rows: Collection[int]) -> list[str]:
    """A warning for the first column named like a cluster, if a tenth of its rows repeat."""
    for name, cells in table.columns.items():
        if _CLUSTER_NAME.fullmatch(fold(name)):
            given = [cells[i].strip() for i in rows if not is_missing(cells[i])]
            if (distinct := len(set(given))) > 1 and len(given) - distinct >= len(rows) / 10:
                return [
                    f'The column "{name}" has {distinct:,} values in {len(given):,} rows. If rows '
                    "that share one are related, the verdict and the bounds are too sure: add "
                    f"--cluster {shlex.quote(name)}."
                ]
    return []


def _columns(
    table: Table, probability: str | None, outcome: str | None, taken: list[str], optional: bool
) -> tuple[str, str | None]:
    """The two columns: as given, else by a usual name, else by what they hold."""
    p = table.need(probability, "--probability") if probability else None
    y = table.need(outcome, "--outcome") if outcome else None
    require(p is None or p != y, "--probability and --outcome name the same column.")
    free = [name for name in table.columns if name not in (p, y, *taken)]
    free = [name for name in free if fold(name) not in _FLAG_NAMES]
    free = [name for name in free if not _counts_rows(name, table.columns[name])] or free
    outcomes = [y] if y else _fitting(table, free, _OUTCOME_NAMES, _is_outcome)
    numbers = [p] if p else _fitting(table, free, _PROBABILITY_NAMES, _is_probability)
    if len(numbers) > 1:  # Zeros and ones are more likely the outcomes.
        numbers = [name for name in numbers if name not in outcomes] or numbers
    if len(numbers) == 1:
        outcomes = [name for name in outcomes if name != numbers[0]]
        others = [name for name in free if name != numbers[0]]
        if not outcomes and optional and not set(map(fold, others)) & set(_OUTCOME_NAMES.split()):
            return numbers[0], None
        outcomes = outcomes or (others if len(others) == 1 else [])
    for found, what in ((numbers, "probability"), (outcomes, "outcome")):
        if len(found) != 1:
            problem = f"several columns could be the {what}" if found else f"no {what} was found"
            raise NullbandError(
                f"{table.name}: {problem} ({some(found or list(table.columns), 12)}). "
                "Name the columns with --probability and --outcome."
            )
    return numbers[0], outcomes[0]


def _fitting(table: Table, free: list[str], usual: str, fits: Callable[[str], bool]) -> list[str]:
    shares = {}
    for name in free:
        cells = table.columns[name]
        sample = [cell for cell in cells[:: len(cells) // 500 + 1] if not is_missing(cell)]
        shares[name] = sum(map(fits, sample)) / len(sample) if sample else None
    named = [name for name in free if fold(name) in usual.split() and shares[name] != 0]
    return named or [name for name in free if (shares[name] or 0) >= 0.6]


def _is_outcome(cell: str) -> bool:
    return len(cell) < 20 and parse_outcome(cell) is not None


def _is_probability(cell: str) -> bool:
    number = parse_number(cell)
    return number is not None and 0 <= number[0] <= 100


def _counts_rows(name: str, cells: Sequence[str]) -> bool:
    start = [cell.strip() for cell in cells[:50]]
    counting = (list(map(str, range(first, first + len(start)))) for first in (0, 1))
    return fold(name) in _ID_NAMES or (len(start) > 2 and start in counting)
