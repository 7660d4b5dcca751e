"""The JSON schema of a stated answer, for APIs that can hold a model to one.

A schema is part of the request. So a change here changes what a frozen round or a policy sends.
"""

import re

from nullband.core.question import Question
from nullband.models.adapters.adapter import Json
from nullband.models.adapters.reply_parts import ANSWER_NAMES

_FLAT_OBJECT = re.compile(r'\{\s*"[^{}]*\}')
_ASKS_FOR_JSON = re.compile(
    r"\b(reply|respond|return|output|give|answer (in|with|as|only))\b[^.]{0,60}\bjson\b|^json\b",
    re.I | re.M,
)
_ASKS_FOR_MORE = re.compile(
    r"\b(then|finally|after\w*|end (with|your)|followed by|last line)\b[^.]{0,80}\bjson\b", re.I
)
"""Such a prompt wants prose before the object."""
_KEY = re.compile(r'"([^"\n]+)"\s*:')
_QUOTED = re.compile(r'"([^"\n]*)"')
_ALTERNATIVES = re.compile(r"\s*[|/,]\s*|\s+or\s+")
_ANSWER_KEYS = {name for names in ANSWER_NAMES for name in names}
_SCALAR: Json = {"anyOf": [{"type": "string"}, {"type": "number"}, {"type": "boolean"}]}


def usual_schema(question: Question) -> Json:
    """For nullband's own prompt. Not every API enforces a range, so a number has none."""
    answer = {"type": "integer"} if question.type == "number" else _one_of(list(question.labels))
    return _object(
        {"reasoning": {"type": "string"}, "answer": answer, "confidence": {"type": "number"}}
    )


def own_schema(prompt: str, question: Question) -> Json | None:
    """The flat object that a user's prompt asks for, with its keys in its order.

    None unless the prompt asks for only JSON and shows one such object. A schema would otherwise
    overrule the prompt: it would add or take away reasoning, and so make another judge.

    >>> own_schema('Reply in JSON: {"verdict": "PASS" or "FAIL"}', Question("Right?"))["properties"]
    {'verdict': {'type': 'string', 'enum': ['PASS', 'FAIL']}}
    >>> own_schema("Reply PASS or FAIL.", Question("Right?"))
    """
    shown = [_members(text) for text in _FLAT_OBJECT.findall(prompt)]
    if not _ASKS_FOR_JSON.search(prompt) or _ASKS_FOR_MORE.search(prompt):
        return None
    if len({tuple(members) for members in shown}) != 1:
        return None
    keys = shown[0].keys()
    nested = keys != set(_KEY.findall(prompt)) or any(
        value.startswith("[") for members in shown for value in members.values()
    )
    if nested or not any(key.lower() in _ANSWER_KEYS for key in keys):
        return None
    return _object({key: _values(key, [each[key] for each in shown], question) for key in keys})


def _members(example: str) -> dict[str, str]:
    """A prompt's example is seldom valid JSON, so each value is the text up to the next key."""
    parts = _KEY.split(example.strip("{}"))
    return dict(zip(parts[1::2], map(str.strip, parts[2::2]), strict=True))


def _values(key: str, shown: list[str], question: Question) -> Json:
    """The prompt's own words for the answers, if it lists just those. Otherwise any value."""
    quoted = _QUOTED.findall(" ".join(shown))
    words = list(dict.fromkeys(word for text in quoted for word in _ALTERNATIVES.split(text)))
    labels = [question.label(word) for word in words]
    lists_the_answers = len(labels) == len(question.labels) and set(labels) == set(question.labels)
    return _one_of(words) if key.lower() in _ANSWER_KEYS and lists_the_answers else _SCALAR


def _one_of(words: list[str]) -> Json:
    return {"type": "string", "enum": words}


def _object(properties: Json) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
