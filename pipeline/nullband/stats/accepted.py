"""What a certificate's one bound leaves unsaid: which options it accepts, and whom it is about."""

from collections import Counter

import numpy as np

from nullband.core.analysis import CUTOFF_SLACK
from nullband.core.rows import Row
from nullband.stats.answers import Judged


def with_accepted(confusion: list[Row], judged: Judged, verdict: Row) -> list[Row]:
    """Count each cell's cases that pass the cutoff, where a choice has one for all its options."""
    cutoff = verdict["accept_cutoff"]
    if judged.kind != "choice" or cutoff is None or judged.labels is None or judged.top is None:
        return confusion
    passes = judged.signals[verdict["signal"]].values >= cutoff - CUTOFF_SLACK
    counts = Counter(zip(judged.labels[passes].tolist(), judged.top[passes].tolist(), strict=True))
    return [
        row | {"accepted": counts[row["label_order"], row["answer_order"]]} for row in confusion
    ]


def cluster_count(judged: Judged) -> int | None:
    """None where every case stands alone."""
    return None if judged.clusters is None else len(np.unique(judged.clusters))
