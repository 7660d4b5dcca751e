"""Lists, arrays and dataframe columns from the user's code, checked."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from nullband.core.choices import Choices, option_key, true_option
from nullband.core.errors import NullbandError, require, some
from nullband.core.question import sums_to_one
from nullband.core.values import ROUNDING, is_missing, parse_outcome
from nullband.stats.cells import Bools, Floats, Ints


def _column(values: Iterable[Any], name: str) -> "np.ndarray[Any, Any]":
    problem = f"{name} must be a sequence with one value per case, in the cases' order."
    require(not isinstance(values, Mapping | set | frozenset | str), problem)
    try:
        column = np.asarray(values if hasattr(values, "__array__") else list(values))
    except (TypeError, ValueError):
        raise NullbandError(problem) from None
    masked = isinstance(values, np.ndarray) and np.ma.is_masked(values)
    require(not masked, f"{name} has masked values. Write None in their place.")
    column = column[:, 0] if column.shape[1:] == (1,) else column
    hint = " For a column per class, pass classes=." if name == "probabilities" else ""
    require(
        column.ndim == 1, f"{name} must have one value per case, not shape {column.shape}.{hint}"
    )
    return column


def as_group(values: Iterable[Any], name: str) -> list[str]:
    require(isinstance(values, Iterable), f"{name} must be a sequence with one value per case.")
    return list(map(str, values))


def as_cells(values: Iterable[Any], name: str) -> list[str]:
    """Each value as a table's cell would hold it."""
    return ["" if value is None else str(value) for value in _column(values, name).tolist()]


def as_weights(values: Iterable[Any], labelled: Bools) -> Floats:
    """A row without an outcome needs no weight. It might weigh as much as any, and gets that."""
    column, n = _column(values, "weights"), len(labelled)
    require(len(column) == n, f"There are {n:,} pairs and {len(column):,} weights.")
    weights = _numbers(column)
    valid = np.isfinite(weights) & (weights > 0)
    if len(bad := np.flatnonzero(labelled & ~valid)):
        raise NullbandError(f"weights[{bad[0]}] is {column[bad[0]]}, not a number above 0.")
    return np.where(valid, weights, weights[valid].max(initial=0))


def are_all_weights(values: Iterable[Any] | None) -> bool:
    """Whether `as_weights` has none to fill in."""
    weights = np.ones(1) if values is None else _numbers(_column(values, "weights"))
    return bool((np.isfinite(weights) & (weights > 0)).all())


def as_clusters(values: Iterable[Any], n: int) -> Ints:
    """A number for each cluster, and one of its own for a case in none."""
    names = [str(name).strip() for name in _column(values, "clusters")]
    require(len(names) == n, f"There are {n:,} pairs and {len(names):,} values in clusters.")
    first: dict[str, int] = {}
    return np.array(
        [i if is_missing(name) else first.setdefault(name, i) for i, name in enumerate(names)]
    )


def as_families(texts: Iterable[Any], n: int) -> Ints:
    """A number that the copies of a text share, and one of its own for a case without a text."""
    import polars as pl

    from nullband.privacy.families import family_keys

    listed = isinstance(texts, Iterable) and not isinstance(texts, Mapping | set | frozenset | str)
    require(listed, "texts must be a sequence with one value per case, in the cases' order.")
    given = [None if is_missing(text) else text for text in map(str, texts)]
    require(len(given) == n, f"There are {n:,} pairs and {len(given):,} texts.")
    rows = family_keys(pl.Series(given, dtype=pl.String)).to_frame("key").with_row_index("row")
    key, row = pl.col("key"), pl.col("row").cast(pl.Int64)
    first = pl.when(key.is_null()).then(row).otherwise(row.min().over(key))
    return rows.select(first).to_series().to_numpy(writable=True)


def as_probabilities(values: Iterable[Any]) -> Floats:
    """NaN where the model gave none."""
    return _shares(_column(values, "probabilities"))


def _shares(column: "np.ndarray[Any, Any]") -> Floats:
    p = _numbers(column)
    if column.dtype == np.float32:  # A 32-bit 0.7 is 0.69999999, and would fall in the wrong bin.
        p = np.where((rounded := p.round(6)).astype(np.float32) == column, rounded, p)
    elif column.dtype == np.float16:  # A 16-bit 0.9 is 0.8999, and prints as 0.9.
        p = column.astype(str).astype(np.float64)
    invalid = ~((p >= -ROUNDING) & (p <= 1 + ROUNDING))
    invalid[invalid] = ~_missing(column[invalid])
    if len(bad := np.argwhere(invalid)):
        place = tuple(bad[0].tolist())
        raise NullbandError(
            f"probabilities[{some(place)}] is {column[place]}, not a number from 0 to 1."
        )
    return np.asarray(p.clip(0, 1))


def _missing(column: "np.ndarray[Any, Any]") -> Bools:
    """None, NaN, pandas' NA or an empty text."""
    words, position = np.unique(column.astype(str), return_inverse=True)
    return np.array([is_missing(str(word)) for word in words], dtype=bool)[position]


def _numbers(column: "np.ndarray[Any, Any]") -> Floats:
    """NaN for what is not a number."""
    try:
        return column.astype(np.float64)
    except (TypeError, ValueError):
        return np.asarray(np.vectorize(_number, [np.float64])(column))


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return np.nan


def as_outcomes(values: Iterable[Any]) -> tuple[Bools, Bools]:
    """The outcomes, and which cases have one."""
    column = _column(values, "outcomes")
    if column.dtype.kind in "biuf":
        false = 0 if (column == 0).any() or column.dtype.kind in "bu" else -1
        y, labelled = column == 1, (column == false) | (column == 1)
    else:
        distinct, position = np.unique(column.astype(str), return_inverse=True)
        words = [str(word) for word in distinct]
        meanings = {word: parse_outcome(word) for word in words}
        if False not in meanings.values():
            meanings |= {word: False for word in words if option_key(word) == "-1"}
        y = np.array([meanings[word] is True for word in words], dtype=bool)[position]
        labelled = np.array([meanings[word] is not None for word in words], dtype=bool)[position]
    unread = np.flatnonzero(~labelled)
    if len(bad := unread[~_missing(column[unread])]):
        raise NullbandError(
            f"outcomes[{bad[0]}] is {column[bad[0]]}, not true or false (1 or 0). Write None for a "
            "case that has no outcome. If the outcomes name classes, pass classes=."
        )
    return y, labelled


def _class_order(titles: list[Any], keys: list[str]) -> list[int]:
    """The position of each class's column: by name where a frame has their names, as in "p_cat".

    >>> _class_order(["p_dog", "p_cat"], ["cat", "dog"]), _class_order([0, 1], ["1", "0"])
    ([1, 0], [0, 1])
    """
    positions = list(range(len(keys)))
    if titles in (positions, [f"column_{k}" for k in positions]):  # As pandas and polars count.
        return positions
    names = [option_key(str(title)) for title in titles]
    for start in range(min(map(len, names), default=0)):
        own = [name[start:] for name in names]
        if len({name[:start] for name in names}) == 1 and sorted(own) == sorted(keys):
            return list(map(own.index, keys))
    return positions


def as_choices(
    probabilities: Iterable[Any], outcomes: Iterable[Any], classes: Iterable[Any]
) -> tuple[Floats, Bools, Bools, Choices]:
    """The top answer's probability, whether it was right, which cases have an outcome, and all
    the answers."""
    options = tuple(map(str, _column(classes, "classes")))
    keys = {option_key(option): k for k, option in enumerate(options)}
    require(len(keys) == len(options) > 1, "classes must hold two or more different names.")
    problem = (
        f"probabilities must have a row per case, and a column for each of {len(keys)} classes."
    )
    try:
        grid = np.asarray(
            probabilities if hasattr(probabilities, "__array__") else list(probabilities)
        )
    except (TypeError, ValueError):
        raise NullbandError(problem) from None
    require(grid.shape[1:] == (len(options),) and not np.ma.is_masked(probabilities), problem)
    shares = _shares(grid)[:, _class_order(list(getattr(probabilities, "columns", ())), list(keys))]
    totals = shares.sum(axis=1)
    for i in np.flatnonzero(~np.isnan(shares).all(axis=1)).tolist():
        if not sums_to_one(totals[i], len(options)):
            raise NullbandError(f"probabilities[{i}] sums to {totals[i]:.3g}, not 1.")
    given = _column(outcomes, "outcomes").tolist()
    names = ["" if name is None else str(name) for name in given]  # "None" may be a class.
    require(
        len(names) == len(shares), f"There are {len(shares):,} rows and {len(names):,} outcomes."
    )
    known = {name: keys.get(option_key(name), -1) for name in set(names)}
    labels = np.array([known[name] for name in names], dtype=np.intp)
    if bad := [i for i in np.flatnonzero(labels < 0).tolist() if not is_missing(names[i])]:
        i = bad[0]
        raise NullbandError(
            f"outcomes[{i}] is {names[i]}, not one of the classes ({some(options)})."
        )
    # A 32-bit row sums to 0.99999998, and dividing by that would move 0.7 out of its bin.
    shares = shares / np.where(np.abs(totals - 1) <= ROUNDING, 1, totals)[:, None]
    top = shares.argmax(axis=1)
    known_labels = labels.clip(0).tolist()
    choices = Choices(options, known_labels, top.tolist(), shares.tolist(), true_option(options))
    return shares.max(axis=1), top == labels, labels >= 0, choices
