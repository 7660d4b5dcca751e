"""How the sides or options of one test share its level, and a guided round's labels.

The shares depend on the scores alone, so they are fixed before any label is read.

For splits that give the accept side 20% to 95%, the model's own odds forecast the shares a and r
that the sides would certify, with the log-odds taken 0.3 to 1.3 times as large in case they are
off. The split with the largest a + r + 1.5·√a wins, so that a small accept side is not given up.
Options, fixed cutoffs and a sample that may still grow divide the level equally.
"""

from collections.abc import Callable, Sequence

import numpy as np
import scipy

from nullband.core.analysis import Analysis
from nullband.stats.calibration.scaling import log_odds
from nullband.stats.cells import Floats
from nullband.stats.cutoffs.claims import Claim, ClaimKey, claims, protecting
from nullband.stats.cutoffs.rare import stated_rare_answer
from nullband.stats.cutoffs.votes import is_first
from nullband.stats.sample import Sample

SPLITS = np.array([0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95])
"""The accept side's shares that are considered. Each side keeps some, in case its odds are off."""

ACCEPT_BONUS = 1.5
"""The accept side's share counts once more, as this many times its square root. A truth question
asks about its yes, so a small share of those is worth more than its size."""

_SLOPES = np.array([0.3, 0.5, 0.7, 0.85, 1.0, 1.3])
"""The stated log-odds are taken times each of these, since a model may be too sure or too shy."""
_FIRST_RUNG, _POINTS = 0.33, 200
_BETTING_COSTS = 2
_ON_THE_RUNG = 0.7
"""The share of a guided side's labels that its last rung can count."""

LabelsOf = Callable[[str, float], float]
"""From a side and its share, the labels that it would get."""


def is_possible(sample: Sample, claim: Claim, level: float, unseen: int = 0) -> bool:
    """Whether the claim could be certified at all, were its cases and `unseen` more all right."""
    rows = np.arange(len(claim.right)) if claim.recall else claim.rows
    texts = int(is_first(sample.families, rows).sum())
    return bool(len(claim.rows) + unseen) and claim.target ** (texts + unseen) <= level


def equal_shares(asked: Sequence[Claim]) -> dict[ClaimKey, float]:
    keys = dict.fromkeys(claim.key for claim in asked)
    return dict.fromkeys(keys, 1 / max(1, len(keys)))


def shares(
    sample: Sample, analysis: Analysis, level: float, labels_of: LabelsOf | None = None
) -> dict[ClaimKey, float]:
    """The share of each side or option that could be certified at all.

    Two sides get the split under which the model's own odds expect the most. A judge has no odds,
    so its sides share equally.

    >>> from nullband.stats.answers import from_truth
    >>> p = np.r_[np.linspace(0.8, 1, 200), np.linspace(0.3, 0.49, 200)]
    >>> shares(Sample(from_truth(p, p > 0.5)), Analysis(), 0.04)
    {('accept', None): 0.95, ('reject', None): 0.05}
    """
    return shares_among(claims(sample.scored, analysis), sample, analysis, level, labels_of)


def shares_among(
    asked: list[Claim],
    sample: Sample,
    analysis: Analysis,
    level: float,
    labels_of: LabelsOf | None = None,
) -> dict[ClaimKey, float]:
    """`shares`, for a caller that has ranked the cases into claims already."""
    asked = protecting(stated_rare_answer(sample.scored, analysis), asked, analysis)
    possible = [claim for claim in asked if is_possible(sample, claim, level)]
    equal = equal_shares(possible)
    two_sides = equal.keys() == {("accept", None), ("reject", None)}
    if analysis.equal_shares or sample.scored.ranked or not two_sides:
        return equal
    gains = np.zeros(len(SPLITS))
    for side, own in (("accept", SPLITS), ("reject", 1 - SPLITS)):
        levels = (level * own)[:, None]
        labels = np.array([[labels_of(side, share) if labels_of else np.inf] for share in own])
        expected = {}
        for claim in (claim for claim in asked if claim.side == side):
            if not claim.recall:
                expected["accuracy"] = _expected_by_accuracy(claim, levels, _ON_THE_RUNG * labels)
            else:  # A guided round's recall pays for a look after every label.
                strict = levels / _BETTING_COSTS if labels_of else levels
                expected["recall"] = _expected_by_recall(sample, claim, strict, labels)
        both = np.min(list(expected.values()), axis=0)
        if len(expected) == 2 and not analysis.recall:
            true_share = float(sample.scored.p.mean())  # The labels may show that it is not rare.
            not_rare = (2 * min(true_share, 1 - true_share)) ** 2
            both += not_rare * (expected["accuracy"] - both)
        gains += both + ACCEPT_BONUS * np.sqrt(both) if side == "accept" else both
    best = float(SPLITS[np.argmax(gains - 1e-3 * np.abs(SPLITS - 0.5))])  # A tie is split evenly.
    return {("accept", None): best, ("reject", None): round(1 - best, 2)}


def _expected_by_accuracy(claim: Claim, levels: Floats, labels: Floats) -> Floats:
    """For each level and number of labels, the share of cases that the claim should certify."""
    ranks, stated = _at_points(claim)
    errors = scipy.special.expit(-np.outer(_SLOPES, log_odds(stated)))
    rates = (errors.cumsum(axis=1) / np.arange(1, _POINTS + 1))[:, None]
    chances = _chance_of_passing(np.minimum(ranks, labels), rates, claim.target, levels)
    chances[..., ranks < _FIRST_RUNG * claim.claimed] = 0
    return np.asarray(_share_passed(claim, chances).mean(axis=0))


def _expected_by_recall(sample: Sample, claim: Claim, levels: Floats, labels: Floats) -> Floats:
    """The same for a recall, whose votes are the cases of the other answer among random ones."""
    p, (ranks, stated) = sample.scored.p, _at_points(claim)
    protected = max(float((p if claim.side == "reject" else 1 - p).sum()), 1e-9)
    rates = (1 - stated).cumsum() * ranks[0] / protected
    votes = protected * np.minimum(labels / len(p), 1)
    return _share_passed(claim, _chance_of_passing(votes, rates, claim.target, levels))


def _at_points(claim: Claim) -> tuple[Floats, Floats]:
    """Evenly spaced ranks, and the stated chance of being right halfway to each."""
    size, steps = len(claim.rows), np.arange(1, _POINTS + 1)
    return size * steps / _POINTS, claim.stated[((steps - 0.5) / _POINTS * size).astype(np.intp)]


def _share_passed(claim: Claim, chances: Floats) -> Floats:
    """A case is decided if its own rank passes, or a wider one."""
    at_least = np.maximum.accumulate(chances[..., ::-1], axis=-1)
    return np.asarray(at_least.mean(axis=-1) * len(claim.rows) / len(claim.right))


def _chance_of_passing(votes: Floats, rate: Floats, target: float, levels: Floats) -> Floats:
    """The power of a test of a share, by the arcsine approximation. Too few votes have none."""
    seen = (rate + 0.5 / np.maximum(votes, 1)).clip(0, 1)  # Errors come in whole numbers.
    gap = 2 * (np.arcsin(np.sqrt(1 - target)) - np.arcsin(np.sqrt(seen)))
    power = scipy.special.ndtr(gap * np.sqrt(votes) + scipy.special.ndtri(levels))
    return np.asarray(power * (target**votes <= levels))
