"""The guess's rules for the columns that describe a case: its id, text, cluster and groups."""

import re
from collections.abc import Mapping, Sequence

from nullband.core.values import is_missing
from nullband.inputs.columns import signs
from nullband.inputs.tables.naming import TEXTS, mean_words, named, named_as_text, with_heading
from nullband.inputs.tables.table import Nested, Table

Cells = Mapping[str, Sequence[str]]
"""Each column's cells, by its name."""

# Patterns for a column's whole name, in plain lower-case words. Where there is a list, the earlier
# pattern wins.
_IDS = ["id", "(case|doc|document|row|item) id", "uu?id|guid|key|idx|index|ref", ".* id"]
_CLUSTERS = [
    "(conversation|conv|thread|session|dialog|dialogue|chat|cluster) ?(id|key|number|no)?",
    "(customer|client|user|author|patient|account|sender|ticket|document|doc|prompt)"
    " ?(id|key|number|no)?",
]
_PERSONAL = (
    "((customer|client|patient|user|sender|contact|first|last|full) ?)?name|surname|nome|naam"
    "|customer|client|patient|(.* )?address|street|morada|adres|account( number| no)?|iban"
)
_OF_A_CALL = "latency tokens usage cost elapsed reasoning explanation logit logprob"
_MOST_GROUPS, _MOST_GROUP_VALUES, _LEAST_GROUP_SIZE, _LEAST_CLUSTERS = 3, 12, 10, 20


def is_headed_by_a_case(cells: Cells) -> bool:
    """Whether the names are a row of data: none is a known one, and one comes again as a cell."""
    labels = (signs.hints_at_outcome(name) or signs.is_topic(name) for name in cells)
    known = named(cells, [*_IDS, TEXTS]) or any(labels)
    return not known and any(name in column for name, column in cells.items())


def id_column(table: Table, free: Sequence[str]) -> str | None:
    """One that is named as an id, or else a first column of codes. Each row has its own."""
    first = [
        name
        for name in list(table.columns)[:1]
        if name in free
        if all(re.fullmatch(r"[\w-]*\d", cell.strip()) for cell in signs.spread(table, name))
    ]
    for name in named(free, _IDS) + first:
        if len(set(map(str.strip, table.columns[name])) - {""}) == len(table.rows):
            return name
    return None


def text_columns(table: Table, free: Sequence[str]) -> list[str]:
    """The column with a text's name, or else with the most prose, and a heading before it."""
    words = {name: mean_words(signs.spread(table, name)) for name in free}
    wordy = sorted((name for name in free if words[name]), key=lambda name: -words[name])
    body = [name for name in named_as_text(wordy) if words[name] > 1]
    body = body or [name for name in wordy if words[name] >= 3 and _is_prose(table, name)]
    return with_heading(body[:1], wordy) if body else []


def _is_prose(table: Table, name: str) -> bool:
    """Paths and the names of classes have words too, and would all be taken for copies."""
    cells = {cell for cell in signs.sample(table, name) if not isinstance(cell, Nested)}
    own = {re.sub(r"\d+", "", cell) for cell in cells if " " in cell or not cell.isascii()}
    return 2 * len(own) > len(signs.sample(table, name)) and not signs.is_of_a_model(name)


def repeated_ids(table: Table, free: Sequence[str]) -> dict[str, int]:
    """Each column that is named like a cluster and repeats a value, with its number of values."""
    found = {}
    for name in named(free, _CLUSTERS):
        filled = [cell.strip() for cell in table.columns[name] if not is_missing(cell)]
        if 1 < len(set(filled)) < len(filled):
            found[name] = len(set(filled))
    return found


def cluster_column(table: Table, free: Sequence[str]) -> str | None:
    """With only a few values, such a column is more likely a group."""
    sizes = repeated_ids(table, free)
    return next((name for name in sizes if sizes[name] >= _LEAST_CLUSTERS), None)


def personal_columns(cells: Cells) -> list[str]:
    return [
        name
        for name in named(cells, [_PERSONAL])
        if not all(is_missing(cell) or signs.is_outcome(cell) for cell in set(cells[name]))
    ]


def _is_label_or_answer(name: str) -> bool:
    return (
        signs.is_flag(name)
        or signs.is_usual_outcome(name)
        or signs.has_word(name, "label")
        or signs.hints_at_answer(name)
        or signs.hints_at_probability(name)
    )


def descriptive_columns(names: Sequence[str]) -> list[str]:
    """Those that, by their names, are known before a case is answered, and do not identify it."""
    identifying = named(names, [*_IDS, *_CLUSTERS])
    return [
        name
        for name in names
        if name not in identifying and not _is_label_or_answer(name)
        if not signs.hints_at_outcome(name) and not signs.has_word(name, _OF_A_CALL)
    ]


def group_columns(cells: Cells) -> list[str]:
    """Columns of a few short values that describe the case, and not its label or an answer."""
    return [
        name
        for name, column in cells.items()
        if not _is_label_or_answer(name)
        if 2 <= len(set(column)) <= min(_MOST_GROUP_VALUES, len(column) // _LEAST_GROUP_SIZE)
        if not any(len(cell) > 40 or re.fullmatch(r"\d*[.,]\d+", cell) for cell in set(column))
    ][:_MOST_GROUPS]
