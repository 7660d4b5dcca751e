"""The votes that a bound counts for a cutoff, given weights, clusters and repeated documents.

A document that is right has one vote. Each later copy that is wrong has one more. So a bound holds
for distinct documents, and also for traffic in which they repeat as they do here.
"""

import math

import numpy as np

from nullband.stats.answers import Judged
from nullband.stats.bounds import Votes
from nullband.stats.cells import Bools, Floats, Ints


def accuracy_votes(judged: Judged, side: str, right: Bools, rows: Ints) -> Votes:
    """For a cutoff on that side which takes those rows."""
    return _votes(judged, right, rows, float(copy_errors(judged, side, right)[rows].sum()))


def recall_votes(judged: Judged, kept: Bools) -> Votes:
    """For a cutoff that rejects all but the `kept` cases. Only true cases vote."""
    missed = float(copy_errors(judged, "reject", kept)[~kept].sum())
    return _votes(judged, kept, np.flatnonzero(judged.y), missed)


def copy_errors(judged: Judged, side: str, right: Bools) -> Floats:
    """For each case, the votes of its later copies that would be errors on that side."""
    if judged.copies is None:
        return np.broadcast_to(0.0, len(right))
    errors = judged.copies[:, int(side == "reject")]
    if judged.kind != "truth":  # An answer that counts as right by being near is so in its copies.
        errors = errors * (judged.y | ~right)
    return np.asarray(errors * _scaled_weights(judged))


def counted_votes(n: int, wrong: int, repeated: float) -> Votes:
    """For plain cases, with so many more errors among their copies."""
    more = math.ceil(repeated - 1e-9)
    return Votes.of_counts(n + more, wrong + more)


def _votes(judged: Judged, right: Bools, rows: Ints, repeated: float) -> Votes:
    if judged.plain:
        return counted_votes(len(rows), int((~right[rows]).sum()), repeated)
    clusters = None if judged.clusters is None else judged.clusters[rows]
    own = Votes.of(right[rows], _scaled_weights(judged)[rows], clusters)
    if not repeated:
        return own
    # As errors of full weight, each in no cluster, the copies cost no less than they would singly.
    return Votes(np.r_[own.errors, 1], np.r_[own.weights, 1], np.r_[own.counts, repeated])


def _scaled_weights(judged: Judged) -> Floats:
    """By the heaviest case there is: a rung that happens to hold no heavy one is worth little."""
    weights = np.ones(len(judged.p)) if judged.weights is None else judged.weights
    return np.asarray(weights / weights.max(initial=judged.heaviest or 0))
