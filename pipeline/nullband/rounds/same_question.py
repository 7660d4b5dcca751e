"""Which of a study's questions count as one and the same, for exposure and for tries."""

import re

import polars as pl

from nullband.core.columns import beside
from nullband.core.question import ONLY_QUESTION
from nullband.core.values import fold
from nullband.ledger import State
from nullband.rounds.frozen import OpenRound

_FILLER = "a an the this that it its is are was were be do does did has have of"
_LABELS_TO_TELL, _SAME_KAPPA = 30, 0.9


def is_reworded(round_: OpenRound, name: str, theirs: State) -> bool:
    """As `tells`, for the question `name` of another state, in any wording that it had."""
    every = [*theirs.facts.replaced, theirs.facts.frozen]
    return any(tells(round_, name, own.get("question", {}).get("text", "")) for own in every)


def tells(round_: OpenRound, name: str, text: str) -> bool:
    """Whether an answer to the question of that name and text tells the answer to this round's.

    A name that the user gave settles it, unless two names have the same words. Where a question has
    no name, it is the same if most of the words are, or all those of the shorter one.
    """
    if name == round_.question != ONLY_QUESTION:
        return True
    own, said = _words(round_.settings.question.text), _words(text)
    if ONLY_QUESTION not in (name, round_.question):
        return own == said
    return own <= said or said <= own or len(own & said) > len(own | said) / 2


def is_same_try(round_: OpenRound, name: str, theirs: State) -> bool:
    """Other words under another name are no fresh start if the labels turn out nearly the same."""
    if name == round_.question or is_reworded(round_, name, theirs):
        return True
    labelled = pl.col("sealed")
    both = beside(
        round_.state.cases("label", where=labelled), theirs.cases("label", where=labelled)
    )
    if both.height < _LABELS_TO_TELL:
        return False
    own, other = both["label"], both["label_right"]
    agreeing = int((own == other).sum()) / both.height
    if agreeing <= _SAME_KAPPA:  # Kappa is never above it.
        return False
    shares = own.value_counts(normalize=True, name="own").join(
        other.rename("label").value_counts(normalize=True, name="other"), on="label"
    )
    by_chance = float(shares["own"].dot(shares["other"]) or 0)
    return agreeing - by_chance > _SAME_KAPPA * (1 - by_chance)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", fold(text))) - set(_FILLER.split())
