"""The level of a test: the chance of a false certificate that it may spend.

A study has 0.05 for each model and question. Every try, and every look, is paid from that.
"""

from dataclasses import dataclass

PROMISE = 0.05
PEEKING_LEVEL = 0.006
"""Used at each of 20 looks, this costs no more than 0.05 does at one. Found by simulation."""

_FIRST_WALK = 0.04
_LATER_TRIES = {"walk": 0.01, "candidates": 0.005, "sequence": 0.005}
"""The older methods spend 0.05 at once. Their exact bounds never use it all, which leaves 0.005."""


def try_level(earlier: int, models: int = 1, method: str = "candidates") -> float:
    """The level after `earlier` tries of the same model, with `models` tried on the same labels.

    Each later try has half of what is left. The models divide that equally (Bonferroni).

    >>> [try_level(earlier, method="walk") for earlier in range(3)]
    [0.04, 0.005, 0.0025]
    >>> [try_level(earlier) for earlier in range(3)], try_level(0, models=2)
    ([0.05, 0.0025, 0.00125], 0.025)
    """
    first = _FIRST_WALK if method == "walk" else PROMISE
    return (_LATER_TRIES[method] * 0.5**earlier if earlier else first) / models


def look_level(level: float = PROMISE, *, one_look: bool, method: str = "candidates") -> float:
    """What is left of a try's level for each look. The walk changes its bound instead.

    >>> look_level(one_look=True), look_level(one_look=False)
    (0.05, 0.006)
    """
    return level if one_look or method == "walk" else level / PROMISE * PEEKING_LEVEL


@dataclass(frozen=True)
class Look:
    """One try's test: at `level`, on the first `up_to` cases of the draw or, with None, on all.

    Unless it is `one_look`, it may be repeated as labels come in.
    """

    level: float
    one_look: bool = True
    up_to: int | None = None
