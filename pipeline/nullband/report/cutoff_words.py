"""A judge's cutoff in the judge's own terms. Its user has never seen the scores."""

import math
from dataclasses import dataclass, field, replace

from nullband.core.judges import JudgeScale
from nullband.report.numbers import percent
from nullband.schemas.policy import JudgeContent, scale_of, width_of

_ROUNDING = 1e-6


@dataclass(frozen=True)
class JudgeStyle:
    """How a judge answers: in how many votes, and whether each says how sure it is.

    `words` has its own words for no and for yes.
    """

    votes: int = 1
    with_confidence: bool = False
    scale: JudgeScale = field(default_factory=JudgeScale)
    words: tuple[str, str] = ("no", "yes")


def style_of(judge: JudgeContent | None) -> JudgeStyle | None:
    """From a policy's record of its judge. None if the judge answers in more than one way."""
    if not judge or judge["numbers"] == "any":
        return None
    sure_in = {form["sure_in"] for form in judge["forms"]}
    if len(sure_in) != 1:
        return None
    words = judge["no_word"], judge["yes_word"]
    return JudgeStyle(width_of(judge), None not in sure_in, scale_of(judge), words)


def of_a_side(side: str, cutoff: float, style: JudgeStyle | None) -> str:
    """The cases that a side of a yes-or-no question takes. `style` is None if it is not known.

    >>> of_a_side("reject", 0, JudgeStyle(votes=2))
    'where both votes say no'
    >>> of_a_side("accept", 0.75, JudgeStyle(scale=JudgeScale(grades=("1", "5"))))
    'at grade 4 or above'
    """
    if style and len(grades := style.scale.grades) == 2 and not style.scale.ends():
        # Two named grades are just its words for no and yes, whatever they usually mean.
        style = replace(style, words=(grades[0], grades[1]), scale=replace(style.scale, grades=()))
    if style and style.scale.grades and not style.with_confidence:
        return _grades(side, cutoff, style)
    no, yes = (style or JudgeStyle()).words
    answer, lead = no if side == "reject" else yes, abs(2 * cutoff - 1)
    if style and style.votes > 1 and not style.with_confidence:
        return _votes(lead, style.votes, leader=answer, verb=f"say {answer}")
    if style and not style.with_confidence:
        return f"where it says {answer}"
    return f"where it says {answer} {_sureness(lead, style)}"


def of_an_option(signal: str, cutoff: float, style: JudgeStyle | None) -> str:
    """The same for the other types, which are cut on the top answer's lead, or on "within one".

    >>> of_an_option("margin", 0.6, JudgeStyle(votes=5))
    'where it leads by at least 3 of 5 votes'
    """
    if style and style.votes == 1 and not style.with_confidence:
        return "whenever it gives that answer"
    if signal == "within_one":
        return f"where {percent(cutoff)} or more of its votes are within one"
    if style and not style.with_confidence:
        return _votes(cutoff, style.votes, leader="it", verb="agree")
    return _sureness(cutoff, style)


def _votes(lead: float, votes: int, *, leader: str, verb: str) -> str:
    """A count of the votes in favour would be wrong where some are blank, and the lead is not."""
    needed = max(math.ceil(lead * votes - _ROUNDING), 1)
    if needed >= votes:
        return f"where both votes {verb}" if votes == 2 else f"where all {votes} votes {verb}"
    if needed == 1:
        return f"where {leader} has the most votes"
    return f"where {leader} leads by at least {needed} of {votes} votes"


def _sureness(lead: float, style: JudgeStyle | None) -> str:
    """A single answer leads by its confidence."""
    if style and style.votes == 1 and style.scale.confidence_order and not style.scale.grades:
        words = style.scale.confidence_order
        place = max(math.ceil(lead * len(words) - _ROUNDING) - 1, 0)
        if place == 0:
            return "at any confidence"
        above = " or above" if place < len(words) - 1 else ""
        return f"at confidence {words[place]}{above}"
    if lead >= 1:
        return "at its surest"
    return f"with a sureness of {math.floor(100 * lead + _ROUNDING)} or more, out of 100"


def _grades(side: str, cutoff: float, style: JudgeStyle) -> str:
    scale, accepts = style.scale, side == "accept"
    if style.votes == 1 and (steps := len(scale.grades) - 1) > 1:
        # A cutoff between two named grades takes only the surer of them.
        inwards = math.ceil if accepts else math.floor
        cutoff = inwards(round(cutoff * steps, 6)) / steps
    grade = "grade" if style.votes == 1 else "a mean grade of"
    ends = scale.ends()
    upwards = accepts != bool(ends and ends[0] > ends[1])  # On some scales, 1 is the best grade.
    beyond = "" if cutoff in (0, 1) else " or above" if upwards else " or below"
    return f"at {grade} {scale.grade_at(cutoff)}{beyond}"
