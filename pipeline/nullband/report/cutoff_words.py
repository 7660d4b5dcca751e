"""A judge's cutoff in the judge's own terms. Its user has never seen the scores."""

import math
from dataclasses import dataclass, field

from nullband.core.judges import JudgeScale
from nullband.report.numbers import exact

_ROUNDING = 1e-6


@dataclass(frozen=True)
class JudgeForm:
    """How a judge answers: in how many votes, and whether each says how sure it is."""

    votes: int = 1
    with_confidence: bool = False
    scale: JudgeScale = field(default_factory=JudgeScale)


def of_a_side(side: str, cutoff: float, form: JudgeForm | None) -> str:
    """The cases that a side of a yes-or-no question takes. `form` is None if it is not known.

    >>> of_a_side("reject", 0, JudgeForm(votes=2))
    'where both votes say no'
    >>> of_a_side("accept", 0.75, JudgeForm(scale=JudgeScale(grades=("1", "5"))))
    'at grade 4 or above'
    """
    if form and form.scale.grades and not form.with_confidence:
        return _grades(side, cutoff, form)
    answer, score = ("no", 1 - cutoff) if side == "reject" else ("yes", cutoff)
    if form and form.votes > 1 and not form.with_confidence:
        return f"where {_votes(score, 2, form.votes, f'say {answer}')}"
    return f"where it says {answer} {_sureness(score, 2, form)}".strip()


def of_an_option(
    kind: str, options: int, signal: str, cutoff: float, form: JudgeForm | None
) -> str:
    """The same for a question of another `kind`, with that many options.

    >>> of_an_option("choice", 3, "confidence", 0.7, JudgeForm(votes=5))
    'where at least 4 of 5 votes agree'
    """
    if form and form.votes == 1 and not form.with_confidence:
        return "whenever it answers"
    if (score := _top_score(kind, options, signal, cutoff)) is None:
        return f"at a {signal.replace('_', ' ')} score of {exact(cutoff)} or more"
    if form and not form.with_confidence:
        return f"where {_votes(score, options, form.votes, 'agree')}"
    return _sureness(score, options, form)


def _top_score(kind: str, options: int, signal: str, cutoff: float) -> float | None:
    """The least score of the top answer that passes, if that alone decides."""
    if signal in ("within_one", "vendor"):
        return None
    if cutoff == 1 or signal == "probability" or (kind, signal) == ("number", "confidence"):
        return cutoff
    if options == 2 or (kind, signal) == ("choice", "confidence"):
        return (1 + cutoff * (options - 1)) / options
    return None


def _votes(score: float, options: int, votes: int, verb: str) -> str:
    """A blank vote is split among the options, and an even split is a tie, which never passes."""
    needed = max(math.ceil(score * votes * options - _ROUNDING), votes + 1) / options
    if needed >= votes:
        return f"both votes {verb}" if votes == 2 else f"all {votes} votes {verb}"
    said = f"at least {round(needed, 2):g} of {votes} votes {verb}"
    return said if needed.is_integer() else f"{said} (a blank vote is split evenly)"


def _sureness(score: float, options: int, form: JudgeForm | None) -> str:
    if form and not form.with_confidence:
        return ""
    confidence = (options * score - 1) / (options - 1)
    if form and form.votes == 1 and form.scale.confidence_order and not form.scale.grades:
        words = form.scale.confidence_order
        place = max(math.ceil(confidence * len(words) - _ROUNDING) - 1, 0)
        if place == 0:
            return "at any confidence"
        above = " or above" if place < len(words) - 1 else ""
        return f"at confidence {words[place]}{above}"
    if score >= 1:
        return "at its surest"
    return f"at a pooled confidence of {max(confidence, 0):.3g} or more, out of 1"


def _grades(side: str, cutoff: float, form: JudgeForm) -> str:
    scale, accepts = form.scale, side == "accept"
    if form.votes == 1 and (steps := len(scale.grades) - 1) > 1:
        # A cutoff between two named grades takes only the surer of them.
        inwards = math.ceil if accepts else math.floor
        cutoff = inwards(round(cutoff * steps, 6)) / steps
    grade = "grade" if form.votes == 1 else "a mean grade of"
    beyond = "" if cutoff in (0, 1) else " or above" if accepts else " or below"
    return f"at {grade} {scale.grade_at(cutoff)}{beyond}"
