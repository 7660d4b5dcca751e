"""The named parts of what a chat model wrote: JSON members, tags, and lines like "Score: 4"."""

import json
import re
from dataclasses import dataclass

from nullband.core.values import fold

ANSWER_NAMES = (
    ("verdict", "judgement", "judgment", "decision", "pass", "passed"),
    ("label", "result", "choice", "category", "grade", "rating", "score"),
    ("answer",),  # A judge often repeats the case's own answer under this name.
)
"""The names that an answer goes by. Those of an earlier line count first."""
FINAL = "final"
"""The name of a part in [[double brackets]], or called "Final score" or the like."""
PROBABILITY, CONFIDENCE = "probability", "confidence"
REASONING_NAMES = ("reasoning", "reason", "rationale", "explanation", "justification", "critique")

_ANSWER = "|".join(name for names in ANSWER_NAMES for name in names)
_FINAL = re.compile(rf"(final|overall|total) ({_ANSWER})")
_NAME = rf"(?:(?:final|overall|total)[ _])?(?:{_ANSWER})|{PROBABILITY}|{CONFIDENCE}(?:[ _]level)?"
_LINE = re.compile(
    rf"(?:^|(?<=[.!?;,|] )|(?<=\())[ #>*_-]{{0,8}}({_NAME})[*_]{{0,3}} ?[:=](?=[\s*_]{{0,8}}(.*))",
    re.I | re.M,
)
_TAG = re.compile(rf"<({_NAME})>([^<]*)</\1>", re.I)
_BRACKETS = re.compile(r"\[\[([^\[\]\n]+)\]\]")
_FENCED = re.compile(r"```(?:[a-z]+\s)?(.*)```", re.S)
_OBJECT_START = re.compile(r'\{\s*"')
_MOST_OBJECTS = 20


@dataclass(frozen=True)
class Parts:
    """`prose` is the reply less any confidence at its end, and empty if it is one JSON object."""

    named: list[tuple[str, str]]
    prose: str

    def under(self, *names: str) -> list[str]:
        return [value for name, value in self.named if name in names]


def without_wrapping(text: str) -> str:
    """What follows the model's thinking, out of any code fence."""
    said = text.rpartition("</think>")[2].strip()
    fenced = _FENCED.fullmatch(said)
    return fenced[1].strip() if fenced else said


def parts_of(said: str) -> Parts:
    """
    >>> parts_of("Fine. **Verdict:** PASS").named, parts_of('{"Final_Score": 4}').named
    ([('verdict', 'PASS')], [('final', '4')])
    """
    members, prose = _objects(said)
    lines = list(_LINE.finditer(prose))
    named = [*members, *_TAG.findall(prose), *((line[1], line[2]) for line in lines)]
    named += [(FINAL, value) for value in _BRACKETS.findall(prose)]
    if lines and _usual(lines[-1][1]) == CONFIDENCE and lines[-1].end(2) == len(prose):
        prose = prose[: lines[-1].start()].rstrip(" \n,;|(")
    return Parts([(_usual(name), value) for name, value in named], prose)


def _objects(said: str) -> tuple[list[tuple[str, str]], str]:
    """The plain members of the JSON objects in a text, and the text around them."""
    decoder = json.JSONDecoder(object_pairs_hook=list, strict=False)
    members: list[tuple[str, str]] = []
    position = 0
    for _ in range(_MOST_OBJECTS):
        if not (start := _OBJECT_START.search(said, position)):
            break
        try:
            pairs, end = decoder.raw_decode(said, start.start())
        except (ValueError, RecursionError):
            position = start.end()
            continue
        members += [(name, str(v)) for name, v in pairs if isinstance(v, str | int | float)]
        said, position = said[: start.start()] + said[end:], start.start()
    return members, said.strip()


def _usual(name: str) -> str:
    folded = fold(name)
    if _FINAL.fullmatch(folded):
        return FINAL
    return CONFIDENCE if folded in ("confidence level", "confidence score") else folded
