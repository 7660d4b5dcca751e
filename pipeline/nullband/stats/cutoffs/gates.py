"""A gate's own certificate. A gate without one sends its cases to a person.

The audits are tested against the round's target, or their answer's own if that is higher. An audit
without a label is wrong, and so is one that was changed to the gate's answer after a model had
answered. A gate that decides against a protected answer must keep that recall too, together with
the cutoff, which takes far more audits than accuracy does.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from nullband.stats.answers import Judged, from_truth
from nullband.stats.cells import Bools, Floats, Ints
from nullband.stats.cutoffs.bounds import fewest_cases
from nullband.stats.cutoffs.votes import (
    Tally,
    accuracy_tally,
    errors_tally,
    is_first,
    recall_errors_in,
    recall_tally,
)
from nullband.stats.levels import Look
from nullband.stats.sample import Sample

GATES_SHARE = 0.2
"""The share of a try's level that its gates divide, if their audits could certify at all."""


@dataclass(frozen=True)
class Audit:
    """A random sample of what a gate decides, in which `y` is "the label is the gate's answer".

    The gate decides `per_ungated` cases for each that it leaves to the model, and must reach its
    `target`. If the sample is `complete`, it cannot grow, so looking at it again costs nothing.
    """

    gate: str
    decision: str
    sample: Sample
    per_ungated: float
    target: float = 0.9
    complete: bool = False

    @property
    def size(self) -> int:
        return len(self.sample.scored.p)

    def tally(self) -> Tally:
        return accuracy_tally(self.sample, np.ones(self.size, dtype=bool), self.sample.scored.y)


@dataclass(frozen=True)
class GateTrial:
    gate: str
    decision: str
    n: int
    n_right: int
    lost: int
    target: float
    level: float
    lower_bound: float | None
    audits_needed: int
    obstacle: Literal["too_few_audits", "accuracy", "recall"] | None


def models_share(audits: Sequence[Audit], level: float) -> float:
    """What the gates leave of the level."""
    each = level * GATES_SHARE / max(1, len(audits))
    possible = sum(_texts(audit) >= fewest_cases(audit.target, each) for audit in audits)
    return 1 - possible * each / level


def gate_trials(audits: Sequence[Audit], look: Look) -> list[GateTrial]:
    """Each gate's accuracy against its target."""
    found = []
    for audit in audits:
        target = audit.target
        own = look.times(GATES_SHARE / len(audits))
        own = replace(own, one_look=own.one_look or audit.complete)
        tally, needed = audit.tally(), fewest_cases(target, own.level)
        trial = GateTrial(
            *(audit.gate, audit.decision, tally.n, tally.n_right, tally.lost),
            *(target, own.level, tally.lower_bound(target, own), needed, None),
        )
        if _texts(audit) < needed:
            trial = replace(trial, obstacle="too_few_audits")
        elif not tally.reaches(target, own):
            trial = replace(trial, obstacle="accuracy")
        found.append(trial)
    return found


def recall_with_gates(
    sample: Sample, taken: Bools, protected: Bools, audits: Sequence[Audit]
) -> Tally:
    """A recall's votes if these gates decide against its answer, beside the `taken` cases.

    Each audit weighs as much as the gated cases that it stands for.
    """
    ungated = len(taken) + sample.unscored + sample.undecided
    parts = [sample, *(audit.sample for audit in audits)]
    scales = [1.0, *(audit.per_ungated * ungated / audit.size for audit in audits)]
    weights = np.concatenate([s * _weights(p.scored) for s, p in zip(scales, parts, strict=True)])
    heaviest = max(s * (p.scored.heaviest or 0) for s, p in zip(scales, parts, strict=True))
    protected = np.concatenate([protected, *(~audit.sample.scored.y for audit in audits)])
    scored = replace(
        from_truth(np.zeros(len(protected)), protected),
        weights=weights,
        heaviest=heaviest,
        clusters=_apart(parts, [part.scored.clusters for part in parts]),
    )
    whole = Sample(
        scored,
        ~np.concatenate([part.known for part in parts]),
        _apart(parts, [part.families for part in parts]),
        sample.unscored + sum(audit.sample.unscored for audit in audits),
    )
    if any(part.later is not None for part in parts):
        errors = [recall_errors_in(sample, taken, protected[: len(taken)])]
        for own in parts[1:]:
            errors.append(recall_errors_in(own, np.ones(len(own.known), bool), ~own.scored.y))
        return errors_tally(whole, np.concatenate(errors))
    gated = np.ones(len(protected) - len(taken), dtype=bool)
    return recall_tally(whole, np.concatenate([taken, gated]), protected)


def _texts(audit: Audit) -> int:
    return int(is_first(audit.sample.families, np.arange(audit.size)).sum())


def _weights(scored: Judged) -> Floats:
    return np.ones(len(scored.p)) if scored.weights is None else scored.weights


def _apart(parts: Sequence[Sample], groups: Sequence[Ints | None]) -> Ints | None:
    """The parts' groups in one array, with numbers that no two parts share."""
    if all(own is None for own in groups):
        return None
    numbers, start = [], 0
    for part, own in zip(parts, groups, strict=True):
        size = len(part.scored.p)
        codes = np.arange(size) if own is None else np.unique(own, return_inverse=True)[1]
        numbers.append(start + codes)
        start += size
    return np.concatenate(numbers)
