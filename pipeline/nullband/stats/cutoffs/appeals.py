"""Appeals: what a case scores against the majority of three blind looks, and who gets another.

Write A for a look that agrees with the model and D for one that does not. A scores 0 and needs no
more. DD scores 1 and needs no third look. DAA scores 0, and DAD scores 2: it also stands for ADD,
which is as likely and is never seen. So the mean score is the error against the majority, as long
as the order of a case's looks does not matter.
"""

from collections.abc import Iterable

import numpy as np

from nullband.core.analysis import CUTOFF_SLACK, Analysis
from nullband.core.hashing import fraction
from nullband.stats.answers import Judged
from nullband.stats.cells import Bools, Floats, Ints
from nullband.stats.sample import Sample

NO_LOOK, LOST = -1, -2
"""In place of a label: a look that nobody has taken, and one that was skipped or exposed."""
AGREES, DIFFERS = 1, 0
"""A *mark* is one of these four."""

DECOY_SHARE = 0.05
MOST_SCORE = 2.0
LOST_SCORE = 9 / 8
"""The most that a case can expect to score once its first look is known to differ."""


def decoys(seed: int, cases: Iterable[str | int], share: float = DECOY_SHARE) -> Bools:
    """Which cases are repeated even if they agree. A larger share keeps those of a smaller."""
    return np.array([fraction("decoy", seed, case) < share for case in cases], dtype=bool)


def answers_in(judged: Judged) -> Ints:
    """The model's answer to each case, as a label. For a truth question, 1 is yes."""
    return (judged.p >= 0.5 - CUTOFF_SLACK) * 1 if judged.top is None else judged.top


def leeway(judged: Judged, analysis: Analysis) -> int:
    """How far a label may be from the answer and still agree."""
    return int(judged.top is not None and judged.signal_name(analysis.signal) == "within_one")


def marked(labels: Ints, answers: Ints, within: int = 0) -> Ints:
    """The marks of each case's labels, of shape (n, looks).

    >>> marked(np.array([[2, 1, NO_LOOK]]), np.array([1])).tolist()
    [[0, 1, -1]]
    """
    return np.where(labels < 0, labels, np.abs(labels - answers[:, None]) <= within)


def marks_of(sample: Sample, analysis: Analysis) -> Ints:
    """The marks of each case's three looks, of shape (n, 3)."""
    return marks_within(sample, leeway(sample.scored, analysis))


def marks_within(sample: Sample, within: int = 0) -> Ints:
    return marked(labels_of(sample), answers_in(sample.scored), within)


def labels_of(sample: Sample) -> Ints:
    """Each case's three looks, of shape (n, 3)."""
    scored = sample.scored
    first = scored.y * 1 if scored.labels is None else scored.labels
    later = np.full((len(first), 2), NO_LOOK) if sample.later is None else sample.later
    return np.column_stack([np.where(sample.known, first, LOST), later])


def needs_look(marks: Ints, decoy: Bools | None = None) -> Bools:
    """Whether each case is due another look. A decoy gets its third as an appeal does, when the
    first two are split, so that a third look tells no more than a second.

    >>> needs_look(np.array([[1, -1, -1], [0, -1, -1], [0, 0, -1], [0, 1, -1]])).tolist()
    [False, True, False, True]
    """
    first, second, third = marks.T
    repeated = first == DIFFERS
    if decoy is not None:
        repeated |= decoy & (first == AGREES)
    split = (second >= 0) & (second != first)
    return np.asarray(repeated & ((second == NO_LOOK) | (split & (third == NO_LOOK))))


def scores(marks: Ints) -> Floats:
    """Each case's error. An appeal that is open, or that lost a look, scores the most.

    >>> scores(np.array([[1, 0, 0], [0, 0, -1], [0, 1, 1], [0, 1, 0], [0, 1, -1]])).tolist()
    [0.0, 1.0, 0.0, 2.0, 2.0]
    """
    first, second, third = marks.T
    overturned = (second == AGREES) & (third == AGREES)
    return np.select(
        [first < 0, first == AGREES, second == DIFFERS, overturned],
        [LOST_SCORE, 0.0, 1.0, 0.0],
        MOST_SCORE,
    )


def errors_of(marks: Ints, with_model: Bools) -> Floats:
    """Each case's error, for a cutoff that gives the model's answer or overrules its yes or no.

    One that overrules it is right only where the appeal ended against the model.
    """
    own = scores(marks)
    overruled = np.where(marks[:, 0] < 0, LOST_SCORE, ~_upheld(marks))
    return np.where(with_model, own, overruled)


def recall_errors(marks: Ints, answers_so: Bools, taken: Bools) -> Floats:
    """Each case's error in a recall, and NaN where it has no vote.

    The model gives the protected answer on the cases marked `answers_so`. There a case stands for
    1 - score cases of that answer, and elsewhere for its score. One that stands for -1, or may yet,
    is an error.
    """
    own, lost = scores(marks), marks[:, 0] < 0
    return np.select(
        [
            lost,
            answers_so & (own == MOST_SCORE),
            answers_so & (own == 0),
            ~answers_so & taken & (own > 0),
            ~answers_so & _upheld(marks),
        ],
        [np.where(taken, LOST_SCORE, np.nan), 1.0, taken * 1.0, own, 0.0],
        np.nan,
    )


def likely_yes(sample: Sample) -> Floats:
    """By case, an estimate of "the majority says yes". An open appeal stays at its first look."""
    if sample.later is None:
        return sample.scored.y.astype(float)
    marks = marks_within(sample)
    own = scores(marks)
    own[(own == MOST_SCORE) & ~_upheld(marks)] = 1
    return np.where(answers_in(sample.scored) == 1, 1 - own, own)


def _upheld(marks: Ints) -> Bools:
    """DD and DAD."""
    first, second, third = marks.T
    split = (second == AGREES) & (third == DIFFERS)
    return np.asarray((first == DIFFERS) & ((second == DIFFERS) | split))
