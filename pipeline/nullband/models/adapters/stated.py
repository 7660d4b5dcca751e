"""The one answer in what a chat model wrote."""

import re

import orjson

from nullband.core.judges import StatedAnswer
from nullband.core.question import InvalidAnswer, Question, probability
from nullband.core.values import parse_number
from nullband.models.adapters.adapter import Parsed

_FENCED = re.compile(r"```(?:[a-z]+\s)?(.*)```", re.S)
_LAST_CLAUSE = re.compile(r"(.*(?:[:=\n]|[.!?]\s|\bis\s))(.+)", re.S)
_OTHER_SENSE = re.compile(r"\d|\b(no|not|false|\w+n['’]t)\b|confiden|certain|unlikel", re.I)
"""Before a value, these can make it another answer's, or one of two."""
_VERDICTS = {"pass": "true", "fail": "false"}
_SHAPE_LENGTH = 40


def read_answer(text: str, question: Question, *, whole: bool) -> Parsed:
    """A verdict counts as 1 or 0. Unless `whole`, the reply was cut off at the output limit."""
    said = text.rpartition("</think>")[2].strip()
    if fenced := _FENCED.fullmatch(said):
        said = fenced[1].strip()
    found = _value(said, question) if whole or said == text.strip() else None
    if found is None and whole and "<think>" not in said:
        found = _in_object(said, question) if said.startswith("{") else _at_end(said, question)
    if found is None:
        raise InvalidAnswer(
            f'the reply does not hold exactly one answer; its shape is "{_shape(said)}"'
        )
    p = probability(found)
    return Parsed(p, stated=StatedAnswer(question.top(p)[0], abs(2 * p - 1)))


def _value(text: str, question: Question) -> float | None:
    bare = text.strip().rstrip(".!").strip("*`\"' ").removesuffix(".")
    if number := parse_number(bare):
        return number[0] / 100 if number[1] else number[0]
    label = question.label(_VERDICTS.get(bare.lower(), bare))
    return None if label is None else float(label == "true")


def _in_object(text: str, question: Question) -> float | None:
    try:
        fields = orjson.loads(text.encode())
    except ValueError:
        return None
    values = {name: _value(str(value), question) for name, value in fields.items()}
    match [(name, value) for name, value in values.items() if value is not None]:
        case [(name, value)] if not _OTHER_SENSE.search(name.replace("_", " ")):
            return value
    return None


def _at_end(text: str, question: Question) -> float | None:
    parts = _LAST_CLAUSE.fullmatch(text)
    if not parts or _OTHER_SENSE.search(parts[1]):
        return None
    found = _value(parts[2], question)
    # "Yes. The risk is 0" gives two answers, and so does "Yes or maybe: no".
    opening = _value(re.split(r"[\s,.:]", text, maxsplit=1)[0], question)
    return found if opening is None or found is None or (found > 0.5) == opening else None


def _shape(text: str) -> str:
    """Without its words and figures, which can echo a document.

    >>> _shape("Probably 0.85, or  so")
    'a 9.9, a a'
    """
    masked = re.sub(r"\d+", "9", re.sub(r"[^\d\s!-/:-@\[-`{-~]+", "a", text))
    return " ".join(masked.split())[:_SHAPE_LENGTH]
