"""Every row of ready pairs as arrays, also those that lack an outcome or a probability."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from nullband.core import limits
from nullband.core.choices import Choices
from nullband.core.errors import require
from nullband.core.values import is_missing
from nullband.inputs.columns.judges import JudgeScores
from nullband.inputs.columns.pairs import CellsOfRows, Pairs
from nullband.results.pairs.arrays import (
    are_all_weights,
    as_choices,
    as_clusters,
    as_families,
    as_group,
    as_outcomes,
    as_probabilities,
    as_weights,
)
from nullband.results.pairs.options import are_verdicts
from nullband.stats.cells import Bools, Floats, Ints

Groups = Mapping[str, Iterable[Any]] | Iterable[Any] | None


@dataclass(frozen=True)
class Rows:
    """`p` is NaN where there is no probability, and `y` means nothing where not `labelled`.

    The two `invalid` masks tell a cell that could not be read from an empty one. `numbers` are
    the rows' numbers in their file. `families` has a number that the copies of a text share.
    With `ranked`, `p` holds a judge's scores, and `judge` says how they were read. `texts` and
    `cells` go by the positions among all rows, so `only` drops them.
    """

    p: Floats
    y: Bools
    labelled: Bools
    invalid_outcome: Bools
    invalid_probability: Bools
    numbers: Ints
    choices: Choices | None = None
    weights: Floats | None = None
    clusters: Ints | None = None
    families: Ints | None = None
    groups: dict[str, list[str]] = field(default_factory=dict)
    ranked: bool = False
    judge: JudgeScores | None = None
    all_weighed: bool = True
    texts: Sequence[str] | None = None
    cells: CellsOfRows | None = None

    @cached_property
    def has_score(self) -> Bools:
        return ~np.isnan(self.p)

    def only(self, kept: Bools) -> "Rows":
        if kept.all():
            return self
        places = np.flatnonzero(kept).tolist()
        columns = ["p", "y", "labelled", "invalid_outcome", "invalid_probability", "numbers"]
        columns += ["weights", "clusters", "families"]
        return replace(
            self,
            texts=None,
            cells=None,
            choices=self.choices and self.choices.only(places),
            groups={name: [values[i] for i in places] for name, values in self.groups.items()},
            **{name: own[kept] for name in columns if (own := getattr(self, name)) is not None},
        )


def rows_of_arrays(
    probabilities: Iterable[Any], outcomes: Iterable[Any], classes: Iterable[Any] | None
) -> Rows:
    """The arguments of `assess`, checked. An invalid value is an error."""
    choices = None
    if classes is None:
        p, (y, labelled) = as_probabilities(probabilities), as_outcomes(outcomes)
    else:
        p, y, labelled, choices = as_choices(probabilities, outcomes, classes)
    n = len(p)
    require(n == len(y), f"There are {n:,} probabilities and {len(y):,} outcomes.")
    require(
        (labelled & ~np.isnan(p)).any(),
        "There are no pairs to measure: no case has both a probability and an outcome.",
    )
    return Rows(
        p,
        y,
        labelled,
        np.zeros(n, dtype=bool),
        np.zeros(n, dtype=bool),
        np.arange(1, n + 1),
        choices,
        ranked=are_verdicts(p, choices),
    )


def described(
    rows: Rows,
    *,
    groups: Groups,
    weights: Iterable[Any] | None,
    clusters: Iterable[Any] | None,
    texts: Iterable[Any] | None,
    columns: Groups = None,
) -> Rows:
    """With what else is known about each case."""
    n = len(rows.p)
    if isinstance(weights, Iterator):  # They are read twice.
        weights = list(weights)
    if isinstance(texts, Iterator):
        texts = list(texts)
    families = None if texts is None else as_families(texts, n)
    named = list(_named_groups(columns, n, "column").items())[: limits.SLICE_COLUMNS]

    def cells(places: Sequence[int]) -> dict[str, list[str]]:
        return {name: [values[i] for i in places] for name, values in named}

    return replace(
        rows,
        weights=None if weights is None else as_weights(weights, rows.labelled),
        clusters=None if clusters is None else as_clusters(clusters, n),
        families=families,
        texts=None if texts is None else ["" if is_missing(t) else t for t in map(str, texts)],
        cells=cells if named else None,
        groups=_named_groups(groups, n),
        all_weighed=are_all_weights(weights),
    )


def _named_groups(groups: Any, n: int, what: str = "group") -> dict[str, list[str]]:
    if hasattr(groups, "columns"):
        groups = {name: groups[name] for name in groups.columns}
    elif not isinstance(groups, Mapping):
        groups = {} if groups is None else {what: groups}
    found = {str(name): as_group(values, f'The {what} "{name}"') for name, values in groups.items()}
    for name, values in found.items():
        require(len(values) == n, f'The {what} "{name}" needs one value for each pair.')
    return found


def rows_of_pairs(pairs: Pairs) -> Rows:
    p, places = np.array(pairs.probabilities), np.arange(len(pairs.rows))
    labelled = np.array([y is not None for y in pairs.outcomes])
    return Rows(
        p,
        np.array(pairs.outcomes, dtype=bool),
        labelled,
        np.isin(places, pairs.invalid_outcomes),
        np.isin(places, pairs.invalid_probabilities),
        np.array(pairs.rows),
        pairs.choices,
        None if pairs.weights is None else as_weights(pairs.weights, labelled),
        None if pairs.clusters is None else as_clusters(pairs.clusters, len(places)),
        None if pairs.texts is None else as_families(pairs.texts, len(places)),
        pairs.groups,
        bool(pairs.judge) or are_verdicts(p, pairs.choices),
        pairs.judge,
        are_all_weights(pairs.weights),
        pairs.texts,
        pairs.cells,
    )
