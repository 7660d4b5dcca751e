"""A judge's own words, on their way into an assessment and out of it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from nullband.core.errors import NullbandError, require
from nullband.core.judges import JudgeScale
from nullband.core.returned import sure_in
from nullband.inputs.columns.judges import JudgeScores
from nullband.inputs.columns.mapping import listed
from nullband.inputs.columns.pairs import Pairs, read_pairs
from nullband.inputs.tables.table import Table
from nullband.policy.judges import judge_content
from nullband.results.pairs.arrays import as_cells
from nullband.schemas.policy import AnswerColumns, JudgeContent


def pairs_of_answers(
    answers: Any,
    outcomes: Iterable[Any],
    confidence: Any,
    confidence_order: Sequence[Any],
    grades: Sequence[Any],
) -> Pairs:
    """Read as the same columns of a file would be. The rows are numbered from 0."""
    labels = as_cells(outcomes, "outcomes")
    said = _columns(answers, "answers")
    sure = {} if confidence is None else _columns(confidence, "confidence")
    for name, cells in (said | sure).items():
        require(
            len(cells) == len(labels),
            f"There are {len(labels):,} outcomes and {len(cells):,} {name}.",
        )
    table = Table("The data", {"outcomes": labels} | said | sure, range(len(labels)))
    return read_pairs(
        table,
        outcome="outcomes",
        answers=list(said),
        confidences=list(sure),
        confidence_order=_words(confidence_order),
        grades=_words(grades),
        classifier=True,
        if_invalid="Write None where there is no answer.",
    )


def content_of(judge: JudgeScores) -> JudgeContent:
    """What a policy needs to read the same columns, and to know which answers were measured."""
    named = judge.columns
    sure = sure_in(named.scale) if named.confidences else None
    forms = [(votes, sure) for votes in set(judge.votes)]
    return judge_content(forms, named.scale, named.answers, named.confidences, words=named.words)


def content_of_bits(read: AnswerColumns | None) -> JudgeContent | None:
    """The same for one column of probabilities that are all 0 or 1."""
    if not read or len(read["probabilities"]) != 1 or read["percent"]:
        return None
    return judge_content([(1, None)], JudgeScale(), read["probabilities"], numbers="certain")


def _words(given: Sequence[Any]) -> tuple[str, ...]:
    return listed(given) if isinstance(given, str) else tuple(map(str, given))


def _columns(values: Any, name: str) -> dict[str, Sequence[str]]:
    """One column, or one for each vote: a row of votes per case, a frame or a mapping."""
    if hasattr(values, "columns"):
        columns = [values[title] for title in values.columns]
    elif isinstance(values, Mapping):
        columns = list(values.values())
    elif isinstance(values, Iterable) and not isinstance(values, str | set | frozenset):
        grid = np.asarray(values if hasattr(values, "__array__") else list(values), dtype=object)
        columns = [own.tolist() for own in grid.T] if grid.ndim == 2 else [grid.tolist()]
    else:
        raise NullbandError(f"{name} must have a value, or a row of votes, for each case.")
    require(columns, f"{name} is empty.")
    if len(columns) == 1:
        return {name: as_cells(columns[0], name)}
    return {f"{name}[:, {k}]": as_cells(own, name) for k, own in enumerate(columns)}
