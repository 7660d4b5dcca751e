"""The one plain answer to "may it act alone?", from the cutoffs that were tested."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from nullband.stats.cutoffs import fewest_cases, size_that_certifies
from nullband.stats.intervals import lower_bound
from nullband.stats.trials import Trial

_MOST_LABELS = 10**7


@dataclass(frozen=True)
class Clearance:
    """Cutoffs are null where nothing is certified, and where each option has its own.

    `accuracy_at_least` is the lowest bound among the certified accuracies. `target_in_reach` is the
    highest whole percentage that these labels support for some cutoff.
    """

    clearance: Literal["certified", "not_yet", "out_of_reach"]
    accept_cutoff: float | None = None
    reject_cutoff: float | None = None
    automated_share: float | None = None
    accuracy_at_least: float | None = None
    labels_missing: int | None = None
    target_in_reach: float | None = None


def clearance(
    trials: Sequence[Trial], labelled: int, *, barred_by: str | None = None, next_look: float = 1
) -> Clearance:
    """`labelled` is the number of labels so far. A look with more of them would be at `next_look`
    times these trials' levels.

    It is out of reach if every cutoff tested has an upper bound under its target.
    """
    chosen = [trial for trial in trials if trial.chosen]
    if chosen and not barred_by:
        cutoffs = {trial.side: trial.cutoff for trial in chosen if trial.option is None}
        bounds = [trial.lower_bound or 0 for trial in chosen if trial.measure == "accuracy"]
        share = min(1.0, sum(trial.share for trial in chosen))
        accept, reject = cutoffs.get("accept"), cutoffs.get("reject")
        return Clearance("certified", accept, reject, share, min(bounds, default=None))
    tested = [trial for trial in trials if trial.n]
    hopeful = [trial for trial in tested if (trial.upper_bound or 0) >= trial.target]
    if barred_by == "does_not_discriminate":
        return Clearance("out_of_reach")
    if tested and not hopeful:
        return Clearance("out_of_reach", target_in_reach=_in_reach(tested))
    missing = _labels_missing(hopeful, labelled, next_look)
    return Clearance("not_yet", labels_missing=missing, target_in_reach=_in_reach(tested))


def _labels_missing(hopeful: Sequence[Trial], labelled: int, next_look: float) -> int:
    """The fewest more labels at which some cutoff would pass, were its accuracy to stay as it is.

    One that is not above its target yet is taken to lie halfway from there to its upper bound.
    """
    needed = [2 * max(labelled, fewest_cases(0.9, 0.05))] * (not hopeful)
    for trial in hopeful:
        seen, upper = trial.accuracy or 0, trial.upper_bound or 1
        likely = seen if seen > trial.target else (trial.target + upper) / 2
        level = trial.level * next_look
        size = size_that_certifies(trial.n, likely * trial.n, trial.target, level)
        needed.append(math.ceil(size / trial.n * labelled) if size else _MOST_LABELS)
    return max(min(needed) - labelled, math.ceil(0.2 * labelled), 1)


def _in_reach(tested: Sequence[Trial]) -> float | None:
    """A guided rung that has not passed has no bound, so it gets the one-look bound of its
    counts."""
    bounds = (
        trial.lower_bound or lower_bound(trial.n_right, trial.n, trial.level) or 0
        for trial in tested
        if trial.measure == "accuracy"
    )
    best = max(bounds, default=0)
    return math.floor(100 * best + 1e-9) / 100 if best >= 0.5 else None
