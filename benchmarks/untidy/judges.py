"""Judges that state no probability: what each writes in a table, and how its errors lie."""

from collections.abc import Sequence

from numpy.random import Generator

from benchmarks.untidy.features import CHOICE, GRADES, TIES, Cases, Feature

_WORDS = ("low", "medium", "high")
_GOOD, _JUST_UNDER = 0.7, 0.415
"""The places at which a sloped world has 1.4% of errors, and 10.3%."""


def _verdict(options: Sequence[str], answer: int, step: int) -> dict[str, str]:
    return {"verdict": options[answer]}


def _words(options: Sequence[str], answer: int, step: int) -> dict[str, str]:
    return {"verdict": options[answer], "confidence": _WORDS[step]}


def _words_upside_down(options: Sequence[str], answer: int, step: int) -> dict[str, str]:
    return _words(options, answer, 2 - step)


def _votes(options: Sequence[str], answer: int, step: int) -> dict[str, str]:
    """Two, three or all of four votes are for the answer."""
    return {f"verdict_{k + 1}": options[answer if k < 2 + step else answer - 1] for k in range(4)}


def _grade(options: Sequence[str], answer: int, step: int) -> dict[str, str]:
    """From 1 for the surest no to 5 for the surest yes."""
    return {"grade": str(3 + step if answer else 3 - step)}


def _every_other_answer_is_good(cases: Cases, rng: Generator) -> None:
    cases.place[:] = _JUST_UNDER
    cases.place[cases.answer % 2 == 1] = _GOOD


def _guessing(cases: Cases, rng: Generator) -> None:
    cases.place[:], cases.mean_error[:] = _JUST_UNDER, 0.5


VERDICT = Feature(_every_other_answer_is_good, says=_verdict)
VERDICT_OF_THREE = Feature(_every_other_answer_is_good, says=_verdict, options=CHOICE)
FIVE_GRADES = Feature(_every_other_answer_is_good, says=_verdict, options=GRADES)
USELESS = Feature(_guessing, says=_verdict)
WORDS = Feature(TIES.traffic, says=_words)
HIGH_IS_WORST = Feature(TIES.traffic, says=_words_upside_down)
VOTES = Feature(TIES.traffic, says=_votes, ties=True)
VOTES_OF_THREE = Feature(TIES.traffic, says=_votes, ties=True, options=CHOICE)
GRADE_FOR_YES_OR_NO = Feature(TIES.traffic, says=_grade, ties=True)
