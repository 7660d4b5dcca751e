"""Ready (probability, outcome) pairs in a table."""

import math
import re
import shlex
import struct
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from nullband.core.choices import Choices, option_key
from nullband.core.errors import NullbandError, count, require, some
from nullband.core.values import fold, is_missing, parse_number, parse_outcome
from nullband.tables.classifiers import Answers, classifier_answers
from nullband.tables.guessing import candidates, is_named_as_probability, pair_columns
from nullband.tables.margins import without_margins
from nullband.tables.probabilities import not_a_probability, read_probabilities
from nullband.tables.table import Table, quoted

_CLUSTER_NAME = re.compile(
    r"(conversation|conv|thread|session|dialog|dialogue|chat|user|customer|patient|author|document"
    r"|doc|ticket|prompt|cluster) ?(id|key|number|no)?"
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
_TITLE_LINES = 4
_RATING = 0.1  # A score out of ten, were it read as a percentage.
_SKIPPING = "To leave such rows out, add --skip-invalid."


@dataclass(frozen=True)
class Pairs:
    """`outcomes` has None for a row that is not labelled yet.

    `lost` counts the rows that were left out before the last labelled one. With `choices`,
    the pairs are the top answer's probability and whether it was right.
    """

    probabilities: list[float]
    outcomes: list[bool | None]
    rows: list[int]
    groups: dict[str, list[str]]
    notes: list[str]
    lost: int = 0
    weights: list[float] | None = None
    clusters: list[str] | None = None
    choices: Choices | None = None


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
    true: str | None = None,
    classifier: bool = False,
) -> Pairs:
    """With `classifier`, the table may also hold options or classes in place of yes and no."""
    require(table.rows, f"{table.name} has no rows to measure.")
    table, left_out = without_margins(table)
    group_columns = [table.need(name, "--group") for name in groups]
    weight = None if weight is None else table.need(weight, "--weight")
    cluster = None if cluster is None else table.need(cluster, "--cluster")
    taken = [*group_columns, *filter(None, (weight, cluster))]
    outcome = table.need(outcome, "--outcome") if outcome else None
    answers = None
    if classifier:
        answers = classifier_answers(
            table, probability, outcome, taken, true=true, percent=percent, optional=keep_unlabelled
        )
    if answers is None:
        probability = table.need(probability, "--probability") if probability else None
        names = pair_columns(
            table, probability, outcome, taken, optional=keep_unlabelled, true=true
        )
        answers = _plain_answers(table, *names, true=true, percent=percent)
        unusual = table.has_header and not (probability or is_named_as_probability(names[0]))
        chosen = len(candidates(table, [])) > 2 and not (probability and outcome)
        if names[1] and (unusual or chosen):
            answers.notes.append(
                'The probability is column "{}" and the outcome "{}".'.format(*names)
            )
    require(
        not answers.read_as_percent
        or max(filter(None, answers.probabilities), default=1) > _RATING,
        f"{table.name}: the numbers go no higher than {100 * _RATING:.0f}, so they could be "
        "ratings or percentages. For percentages, add --percent. A rating is not a probability.",
    )
    if answers.faults and not skip_invalid:
        rows, problem = answers.faults[0]
        raise NullbandError(f"{table.where(rows)}: {problem}. {_SKIPPING}")
    outcomes = answers.outcomes
    weights = _weights(table, weight) if weight else []
    bad_w = [i for i, w in enumerate(weights) if not w and outcomes[i] is not None]
    if weight and bad_w and not skip_invalid:
        raise NullbandError(
            f"{table.where(bad_w)}: {quoted(table.columns[weight][bad_w[0]])} is not a weight. "
            f"A weight is a number above 0. {_SKIPPING}"
        )
    invalid = {*(i for rows, _ in answers.faults for i in rows), *bad_w}
    kept = {
        i: p
        for i, p in enumerate(answers.probabilities)
        if p is not None and i not in invalid and (keep_unlabelled or outcomes[i] is not None)
    }
    if not kept:
        why = "" if invalid or set(outcomes) != {None} else " Every outcome is empty."
        raise NullbandError(f"{table.name} has no row with both a probability and an outcome.{why}")
    notes = answers.notes + left_out
    if len(table.skipped) > _TITLE_LINES:
        notes.append(f"Left out: {count(len(table.skipped), 'line')} above the table.")
    if answers.read_as_percent:
        notes.append("The probabilities were read as percentages.")
    reached = max([*kept, *invalid]) + 1
    lost = 0 if sampled_at_random or keep_unlabelled else reached - len(kept)
    if gaps := max(0, lost - len(invalid)):
        notes.append(
            f"Lost: {count(gaps, 'row')} with no outcome, among rows that have one. They count "
            "against the model, since they may be the hard cases. If the labelled rows were "
            "picked at random, add --sampled-at-random."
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
        _from_16_bits(list(kept.values())),
        [outcomes[i] for i in kept],
        [table.rows[i] for i in kept],
        {name: [table.columns[name][i].strip() for i in kept] for name in group_columns},
        notes,
        lost,
        [weights[i] for i in kept] if weight else None,
        [table.columns[cluster][i] for i in kept] if cluster else None,
        answers.choices and _kept_choices(answers.choices, kept),
    )


def _kept_choices(choices: Choices, kept: Collection[int]) -> Choices:
    return replace(
        choices,
        labels=[choices.labels[i] for i in kept],
        top=[choices.top[i] for i in kept],
        shares=choices.shares and [choices.shares[i] for i in kept],
    )


def _from_16_bits(values: list[float]) -> list[float]:
    """Written out in full, a 16-bit 0.9 is 0.89990234375, and would fall in the bin below."""

    def narrowed(value: float) -> float:
        return float(struct.unpack("e", struct.pack("e", value))[0])

    if any(narrowed(value) != value for value in values):
        return values
    return [round(p, 2) if narrowed(round(p, 2)) == p else p for p in values]


def _plain_answers(
    table: Table, p_name: str, y_name: str | None, *, true: str | None, percent: bool
) -> Answers:
    p_cells = table.columns[p_name]
    y_cells = table.columns[y_name] if y_name else [""] * len(p_cells)
    column = read_probabilities(p_cells, percent=percent)
    known = _meanings(y_cells, true, f'{table.name}: the outcome column "{y_name}"')
    outcomes = [known.get(cell) for cell in y_cells]
    bad_y = [i for i, y in enumerate(outcomes) if y is None and not is_missing(y_cells[i])]
    bad_p = [
        i
        for i, p in enumerate(column.values)
        if p is None and (outcomes[i] is not None or not is_missing(p_cells[i]))
    ]
    faults = [(bad_p, not_a_probability(p_cells[bad_p[0]], p_cells))] if bad_p else []
    if bad_y:
        advice = "Use yes or no (1 or 0), or leave the cell empty"
        faults.append((bad_y, f"{quoted(y_cells[bad_y[0]])} is not an outcome. {advice}"))
    return Answers(column.values, outcomes, faults, [], column.read_as_percent)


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
        len(words) < 3 or set(known.values()) != {None},
        f"{column} holds {some(typed, 3)}, and not yes or no. If these are "
        'classes, add a column "predicted" with the same names, or name a column per option with '
        '--probability "p_{option}".',
    )
    return known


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
