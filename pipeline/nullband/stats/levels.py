"""The level of a test: the chance of a false certificate that it may spend.

A study has 0.05 for each model and question. Every try, and every look, is paid from that.
"""

PROMISE = 0.05
PEEKING_LEVEL = 0.006
"""Used at each of 20 looks, this costs no more than 0.05 does at one. Found by simulation."""

_LATER_TRIES = 0.005
"""An exact bound never spends all of its level, which leaves this much for all later tries."""


def try_level(earlier: int, models: int = 1) -> float:
    """The level after `earlier` tries of the same model, with `models` tried on the same labels.

    The first try has 0.05. Later ones have 0.0025, then half as much each time. The models divide
    that equally (Bonferroni's correction).

    >>> [try_level(earlier) for earlier in range(3)], try_level(0, models=2)
    ([0.05, 0.0025, 0.00125], 0.025)
    """
    return (_LATER_TRIES * 0.5**earlier if earlier else PROMISE) / models


def look_level(level: float = PROMISE, *, one_look: bool) -> float:
    """What is left of a try's level for each look at it.

    >>> look_level(one_look=True), look_level(one_look=False)
    (0.05, 0.006)
    """
    return level if one_look else level / PROMISE * PEEKING_LEVEL
