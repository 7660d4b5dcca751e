"""The rule on a rare answer: with 3% spam, "reject everything" is 97% right, and of no use.

An answer is rare under min(0.2, 2·(1 - target)) of all cases. Where the labels are too few to rule
that out, it is enough that the stated odds put it under 1.5 times that share, or for a judge that
it is under 40% of the labels.
"""

from collections.abc import Sequence

import numpy as np

from nullband.core.analysis import Analysis
from nullband.stats.answers import Judged
from nullband.stats.cutoffs.appeals import likely_yes
from nullband.stats.cutoffs.gates import Audit
from nullband.stats.intervals import wilson
from nullband.stats.sample import Sample

SIDE_AGAINST = {"true": "reject", "false": "accept"}
_ODDS_MAY_BE_OFF = 1.5
_PLAINLY_COMMON = 0.4


def rare_answer(
    sample: Sample, analysis: Analysis, audits: Sequence[Audit] = (), pool: Judged | None = None
) -> str | None:
    """The answer that the side against it must leave alone, as for a recall, if there is one.

    Shares are of all cases, gated ones too. An answer is rare if the labels say so, or if the odds
    come near to saying so and the labels cannot rule it out. The odds are the sample's, or those of
    the `pool` that it was drawn from. A judge may give an answer far more often than it is true, so
    there the labels alone must rule it out.

    >>> from nullband.stats.answers import from_truth
    >>> sample = Sample(from_truth(np.full(100, 0.5), np.arange(100) < 13))
    >>> rare_answer(sample, Analysis()), rare_answer(sample, Analysis(recall=0.8))
    ('true', None)
    """
    if sample.scored.kind != "truth":
        return None
    stated, labelled = stated_share(pool or sample.scored), int(sample.known.sum())
    seen = _share_of_y(sample, otherwise=stated)
    if audits:
        gated = sum(audit.per_ungated * _true_share(audit) for audit in audits)
        total = 1 + sum(audit.per_ungated for audit in audits)
        stated, seen = (stated + gated) / total, (seen + gated) / total
    limit = _limit(analysis)
    for answer, share, odds in (("true", seen, stated), ("false", 1 - seen, 1 - stated)):
        lowest = wilson(share * labelled, labelled).low or 0
        near = share < _PLAINLY_COMMON if sample.scored.ranked else odds < _ODDS_MAY_BE_OFF * limit
        is_rare = share < limit - 1e-12 or (near and lowest < limit)
        waived = SIDE_AGAINST[answer] in analysis.accuracy_alone
        if is_rare and _is_protected(answer, analysis) and not waived:
            return answer
    return None


def stated_rare_answer(scored: Judged, analysis: Analysis) -> str | None:
    """The answer that the scores alone make out to be rare."""
    if scored.kind != "truth":
        return None
    true_share = stated_share(scored)
    answer = "true" if true_share < 0.5 else "false"
    is_rare = min(true_share, 1 - true_share) < _limit(analysis)
    return answer if is_rare and _is_protected(answer, analysis) else None


def stated_share(scored: Judged) -> float:
    """The share of true cases by the model's odds, or by a judge's verdicts. A tie counts half."""
    true = (1 + np.sign(scored.p - 0.5)) / 2 if scored.ranked else scored.p
    return float(np.average(true, weights=scored.weights)) if len(true) else 0.5


def _share_of_y(sample: Sample, *, otherwise: float) -> float:
    scored, known = sample.scored, sample.known
    weights = None if scored.weights is None else scored.weights[known]
    if not known.any():
        return otherwise
    return float(np.clip(np.average(likely_yes(sample)[known], weights=weights), 0, 1))


def _true_share(audit: Audit) -> float:
    agreeing = _share_of_y(audit.sample, otherwise=1)
    return agreeing if audit.decision == "true" else 1 - agreeing


def _limit(analysis: Analysis) -> float:
    return min(0.2, 2 * (1 - analysis.target))


def _is_protected(answer: str, analysis: Analysis) -> bool:
    """A recall, or a target of that side's own, replaces the rule."""
    side = SIDE_AGAINST[answer]
    own_target = analysis.reject_target if side == "reject" else analysis.accept_target
    return analysis.sides in ("both", side) and not own_target and not analysis.recall
