"""The one plain answer to "may it act alone?", from the cutoffs that were tested."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from nullband.stats.cutoffs.bounds import fewest_cases
from nullband.stats.cutoffs.certifier import Certificate
from nullband.stats.cutoffs.trials import Trial
from nullband.stats.intervals import lower_bound
from nullband.stats.sample import Sample

_MOST_LABELS = 10**7

HeldBackBy = Literal["lost_votes", "rare_answer", "copies"]


@dataclass(frozen=True)
class Clearance:
    """Cutoffs are null where nothing is certified, and where each option has its own.

    `accuracy_at_least` is the lowest target among the certified accuracies. `target_in_reach` is
    the highest whole percentage that these labels support for some cutoff. `held_back_by` says what
    stands in the way, if it is not the model's mistakes or too few labels.
    """

    clearance: Literal["certified", "not_yet", "out_of_reach"]
    accept_cutoff: float | None = None
    reject_cutoff: float | None = None
    automated_share: float | None = None
    accuracy_at_least: float | None = None
    labels_missing: int | None = None
    target_in_reach: float | None = None
    held_back_by: HeldBackBy | None = None


@dataclass(frozen=True)
class CertificateStanding:
    """A measurement's `certificate` on that `sample`, which counts unless it is `barred_by` a rule.

    It has `labelled` labels, and a look with more would be at `next_look` times this one's level.
    `guided_left` is the number of labels that a guided round still wants, and None for any other.
    """

    certificate: Certificate
    sample: Sample
    labelled: int
    barred_by: str | None = None
    next_look: float = 1
    guided_left: int | None = None

    @property
    def clearance(self) -> Clearance:
        """A guided round that still wants labels is not out of reach, and needs just those."""
        trials, barred = self.certificate.trials, self.barred_by
        found = clearance(trials, self.labelled, barred_by=barred, next_look=self.next_look)
        if found.clearance == "certified" or barred:
            return found
        if self.guided_left:
            found = replace(found, clearance="not_yet", labels_missing=self.guided_left)
        return replace(found, held_back_by=self._held_back_by())

    def holds_back(self, trial: Trial) -> HeldBackBy | None:
        """What made this trial fail, if it was not the model's mistakes or too few labels."""
        if trial.reaches_target or not trial.n:
            return None
        if _fails_by(trial.lost, trial):
            return "lost_votes"
        if self.guided_left is None:
            too_few_texts = _passes_with(trial.right_copies, trial)
        else:
            too_few_texts = not self.guided_left and self._pool_is_too_alike(trial)
        if too_few_texts and trial.measure == "accuracy":
            return "copies"
        return "copies" if _fails_by(trial.wrong_copies, trial) else None

    def _held_back_by(self) -> HeldBackBy | None:
        trials = self.certificate.trials
        found = set(map(self.holds_back, trials))
        if "lost_votes" in found:
            return "lost_votes"
        if self.certificate.accuracy_alone_share:
            return "rare_answer"
        untested = self.guided_left == 0 and not any(t.n and not t.reaches_target for t in trials)
        if "copies" in found or (untested and 2 * self.sample.copies > len(self.sample.scored.p)):
            return "copies"
        return None

    def _pool_is_too_alike(self, trial: Trial) -> bool:
        """At the accuracy seen, the pool's cases past it would be enough, and its texts are not."""

        def would_pass(size: int) -> bool:
            n = round(trial.share * size)
            return _would_pass(trial, int(n * trial.n_right / trial.n), n)

        pool = len(self.sample.scored.p)
        return would_pass(pool) and not would_pass(pool - self.sample.copies)


def _fails_by(errors: int, trial: Trial) -> bool:
    """It would pass without these errors, or they are most of them and pull it under the target."""
    n, right = trial.n, trial.n_right
    could_be_enough = (trial.upper_bound or 0) >= trial.target
    if not (errors and could_be_enough) or n < fewest_cases(trial.target, trial.level):
        return False
    if _would_pass(trial, right, n - errors) and not _would_pass(trial, right, n):
        return True
    return 2 * errors >= n - right and right <= trial.target * n


def _passes_with(more_right: int, trial: Trial) -> bool:
    """Whether it lacks just so many more right votes."""
    n, right = trial.n, trial.n_right
    return _would_pass(trial, right + more_right, n + more_right) and not _would_pass(
        trial, right, n
    )


def _would_pass(trial: Trial, right: int, n: int) -> bool:
    return (lower_bound(right, n, trial.level) or 0) >= trial.target


def barred_by(
    *, blind: bool, pilot: bool = False, refuted: bool = False, slice_found_here: bool = False
) -> str | None:
    """Why a measurement can certify nothing, whatever its bounds."""
    if refuted:
        return "refuted"
    if blind:
        return "does_not_discriminate"
    if pilot:
        return "pilot"
    return "slice_found_here" if slice_found_here else None


def clearance(
    trials: Sequence[Trial], labelled: int, *, barred_by: str | None = None, next_look: float = 1
) -> Clearance:
    """It is out of reach if every cutoff tested has an upper bound under its target."""
    chosen = [trial for trial in trials if trial.chosen]
    if chosen and not barred_by:
        cutoffs = {trial.side: trial.cutoff for trial in chosen if trial.option is None}
        targets = [trial.target for trial in chosen if trial.measure == "accuracy"]
        share = min(1.0, sum(trial.share for trial in chosen))
        accept, reject = cutoffs.get("accept"), cutoffs.get("reject")
        return Clearance("certified", accept, reject, share, min(targets, default=None))
    holding_back = _holding_back(trials)
    tested = [trial for trial in holding_back if trial.n]
    hopeful = [trial for trial in tested if (trial.upper_bound or 0) >= trial.target]
    if barred_by in ("does_not_discriminate", "refuted"):
        return Clearance("out_of_reach")
    untested_recall = any(trial.measure == "recall" and not trial.n for trial in holding_back)
    if tested and not hopeful and not untested_recall:
        return Clearance("out_of_reach", target_in_reach=_in_reach(tested))
    missing = _labels_missing(hopeful, labelled, next_look)
    return Clearance("not_yet", labels_missing=missing, target_in_reach=_in_reach(tested))


def _holding_back(trials: Sequence[Trial]) -> list[Trial]:
    """Where a side has both an accuracy and a recall to meet, the first of those that it lacks."""
    accuracies = [trial for trial in trials if trial.measure == "accuracy"]
    recalls = [trial for trial in trials if trial.measure == "recall"]
    accurate = {trial.side for trial in accuracies if trial.reaches_target}
    waiting = accurate & {trial.side for trial in recalls}
    accuracies = [trial for trial in accuracies if trial.side not in waiting]
    return accuracies + [r for r in recalls if r.side not in {trial.side for trial in accuracies}]


def size_that_certifies(n: int, right: float, target: float, level: float) -> int | None:
    """About how many cases past a cutoff would certify it, if its accuracy stayed as it is.

    >>> size_that_certifies(20, 20, 0.9, 0.05), size_that_certifies(100, 85, 0.9, 0.05)
    (29, None)
    """
    size = n
    while n and right / n > target and size < 10**8:
        if (lower_bound(math.floor(size * right / n), size, level) or 0) >= target:
            return size
        size = math.ceil(size * 1.05)
    return None


def _labels_missing(hopeful: Sequence[Trial], labelled: int, next_look: float) -> int:
    """The fewest more labels at which some cutoff would pass, were its accuracy to stay as it is.

    One that is not above its target yet is taken to lie halfway from there to its upper bound.
    """
    needed = [] if hopeful else [2 * max(labelled, fewest_cases(0.9, 0.05))]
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
