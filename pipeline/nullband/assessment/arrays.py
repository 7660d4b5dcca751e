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
    require(not masked, f"{name} has masked values. Leave those cases out.")
    column = column[:, 0] if column.shape[1:] == (1,) else column
    hint = " For a column per class, pass classes=." * (name == "probabilities")
    require(
        column.ndim == 1, f"{name} must have one value per case, not shape {column.shape}.{hint}"
    )
    return column


def as_group(values: Iterable[Any], name: str) -> list[str]:
    require(isinstance(values, Iterable), f"{name} must be a sequence with one value per case.")
    return list(map(str, values))


def as_weights(values: Iterable[Any], n: int) -> Floats:
    column = _column(values, "weights")
    require(len(column) == n, f"There are {n:,} pairs and {len(column):,} weights.")
    try:
        weights = column.astype(np.float64)
    except (TypeError, ValueError):
        raise NullbandError("weights must be numbers above 0.") from None
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights > 0)))):
        raise NullbandError(
            f"weights[{bad[0]}] is {column[bad[0]]}, not a number above 0. Leave out a case that "
            "should not count."
        )
    return weights


def as_clusters(values: Iterable[Any], n: int) -> Ints:
    """A number for each cluster, and one of its own for a case in none."""
    names = [str(name).strip() for name in _column(values, "clusters")]
    require(len(names) == n, f"There are {n:,} pairs and {len(names):,} values in clusters.")
    first: dict[str, int] = {}
    return np.array(
        [i if is_missing(name) else first.setdefault(name, i) for i, name in enumerate(names)]
    )


def as_probabilities(values: Iterable[Any]) -> Floats:
    return _shares(_column(values, "probabilities"))


def _shares(column: "np.ndarray[Any, Any]") -> Floats:
    try:
        p = column.astype(np.float64)
    except (TypeError, ValueError):
        p = np.vectorize(_number, [np.float64])(column)
    if column.dtype == np.float32:  # A 32-bit 0.7 is 0.69999999, and would fall in the wrong bin.
        p = np.where((rounded := p.round(6)).astype(np.float32) == column, rounded, p)
    elif column.dtype == np.float16:  # A 16-bit 0.9 is 0.8999, and prints as 0.9.
        p = column.astype(str).astype(np.float64)
    if len(bad := np.argwhere(~((p >= -ROUNDING) & (p <= 1 + ROUNDING)))):
        place = tuple(bad[0].tolist())
        raise NullbandError(
            f"probabilities[{some(place)}] is {column[place]}, not a number from 0 to 1."
        )
    return np.asarray(p.clip(0, 1))


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return np.nan


def as_outcomes(values: Iterable[Any]) -> Bools:
    column = _column(values, "outcomes")
    if column.dtype.kind in "biuf":
        false = 0 if (column == 0).any() or column.dtype.kind in "bu" else -1
        y, valid = column == 1, (column == false) | (column == 1)
    else:
        words, position = np.unique(column.astype(str), return_inverse=True)
        read = np.array([parse_outcome(str(word)) for word in words], dtype=object)[position]
        y, valid = read.astype(bool), np.array([value is not None for value in read], dtype=bool)
    if len(bad := np.flatnonzero(~valid)):
        raise NullbandError(
            f"outcomes[{bad[0]}] is {column[bad[0]]}, not true or false (1 or 0). Leave out a case "
            "that has no outcome. If the outcomes name classes, pass classes=."
        )
    return np.asarray(y, dtype=bool)


def as_choices(
    probabilities: Iterable[Any], outcomes: Iterable[Any], classes: Iterable[Any]
) -> tuple[Floats, Bools, Choices]:
    """The top answer's probability, whether it was right, and all the answers."""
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
    titles = [option_key(str(title)) for title in getattr(probabilities, "columns", ())]
    require(
        titles == list(keys) or set(titles) != set(keys) or all(map(str.isdecimal, titles)),
        "The columns of probabilities are the classes in another order. Pass its own column names "
        "as classes.",
    )
    shares = _shares(grid)
    totals = shares.sum(axis=1)
    for i, total in enumerate(totals.tolist()):
        if not sums_to_one(total, len(options)):
            raise NullbandError(f"probabilities[{i}] sums to {total:.3g}, not 1.")
    names = [str(name) for name in _column(outcomes, "outcomes")]
    require(
        len(names) == len(shares), f"There are {len(shares):,} rows and {len(names):,} outcomes."
    )
    known = {name: keys.get(option_key(name), -1) for name in set(names)}
    labels = [known[name] for name in names]
    if -1 in labels:
        i = labels.index(-1)
        raise NullbandError(
            f"outcomes[{i}] is {names[i]}, not one of the classes ({some(options)})."
        )
    # A 32-bit row sums to 0.99999998, and dividing by that would move 0.7 out of its bin.
    shares = shares / np.where(np.abs(totals - 1) <= ROUNDING, 1, totals)[:, None]
    top = shares.argmax(axis=1)
    choices = Choices(options, labels, top.tolist(), shares.tolist(), true_option(options))
    return shares.max(axis=1), top == np.array(labels), choices
