"""What a row without an outcome or a probability counts for, in a file and in arrays alike.

A blank may be a hard case that the labeller passed over, so it is lost: a wrong vote on each cutoff
that its score passes. It has no vote only where something shows that chance left it blank.
"""

from dataclasses import dataclass, field

import numpy as np

from nullband.core.errors import count
from nullband.results.pairs.rows import Rows
from nullband.stats.answers import Judged
from nullband.stats.cells import Bools
from nullband.stats.selection import is_sorted, scores, scores_differ

_LOST = (
    "Lost: {} with no outcome. Each counts as wrong on every cutoff that it passes, since it may "
    "be a hard case."
)
_IF_RANDOM = (
    "If the labelled rows were picked at random, add --sampled-at-random (sampled_at_random=True "
    "in Python), and the others will not count."
)
_NOT_RANDOM = (
    "The labelled rows were not picked at random{}: their scores are unlike those of the blank "
    "rows. Label the blank rows, or label a sample that is picked at random from all rows."
)
_SORTED = "The rows are sorted, so the blanks at the end are not there by chance."


@dataclass(frozen=True)
class Blanks:
    """Each mask has a value for every row. A row that is in none has no part in any figure.

    `measured` rows have a probability and an outcome. `lost` ones vote as wrong, on every cutoff
    if they have no score. `still_labelling` is set where the file's end waits for its labels.
    `refuted` says that the scores of the blank rows are unlike those of the others.
    """

    measured: Bools
    lost: Bools
    refuted: bool = False
    still_labelling: bool = False
    notes: list[str] = field(default_factory=list)


def sort_blanks(rows: Rows, scored: Judged, *, sampled_at_random: bool) -> Blanks:
    """`scored` holds all the rows that have a probability."""
    blank = ~rows.labelled & ~rows.invalid_outcome
    end = np.logical_and.accumulate(blank[::-1])[::-1]
    refuted = bool(blank.any()) and scores_differ(scored, blank[rows.has_score])
    in_order = bool(end.any()) and _are_sorted(rows, scored)
    if sampled_at_random:
        excused = blank & (not refuted)
    elif in_order or (end.any() and scores_differ(scored, end[rows.has_score])):
        excused = np.zeros_like(blank)
    else:
        excused = end
    measured = rows.labelled & rows.has_score
    unanswered = rows.labelled & ~rows.has_score & ~rows.invalid_probability
    lost = ~(measured | excused)
    notes = []
    if gaps := int((lost & blank).sum()):
        said = [_LOST.format(count(gaps, "row"))]
        if in_order and not sampled_at_random:
            said.append(_SORTED)
        if refuted:
            said.append(_NOT_RANDOM.format(", as was claimed" if sampled_at_random else ""))
        else:
            said.append(_IF_RANDOM)
        notes.append(" ".join(said))
    if invalid := int((lost & ~blank & ~unanswered).sum()):
        notes.append(f"Lost: {count(invalid, 'invalid row')}. Each counts as wrong.")
    if waiting := int(excused.sum()):
        why = "that the random sample did not pick" if sampled_at_random else "not labelled yet"
        notes.append(f"Not counted: {count(waiting, 'row')} {why}.")
    if empty := int(unanswered.sum()):
        what = "answer" if rows.ranked else "probability"
        notes.append(
            f"Lost: {count(empty, 'row')} with no {what}. Each counts as wrong on every "
            "cutoff, since the model may yet answer it. Ask the model again."
        )
    return Blanks(measured, lost, refuted, bool(waiting) and not sampled_at_random, notes)


def _are_sorted(rows: Rows, scored: Judged) -> bool:
    """By a score, or by the outcome: a spreadsheet then moves every blank to the end."""
    labels = rows.y.astype(np.intp) if rows.choices is None else np.asarray(rows.choices.labels)
    return any(map(is_sorted, [*scores(scored), labels[rows.labelled]]))
