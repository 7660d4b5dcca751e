"""`nullband label`: the blind page."""

import re
from collections.abc import Callable, Mapping
from functools import partial

from pydantic import TypeAdapter, ValidationError

from nullband.core import limits
from nullband.core.errors import NullbandError
from nullband.core.question import Question
from nullband.core.rows import Row
from nullband.report.pages import page
from nullband.web.labelling.queue import LabelQueue
from nullband.web.labelling.session import Move, Session
from nullband.web.labelling.shown import answer_names
from nullband.web.loopback import serve

_MOVE = TypeAdapter(Move)
_DIGIT = re.compile(r"^[0-9](?![0-9])|(?<![0-9.,])(?<!^-)[0-9]$")
"""A single digit that begins or ends a name."""


def serve_labelling(
    queue: LabelQueue, *, labeller: str, port: int, ready: Callable[[str], None]
) -> None:
    session = Session(queue)
    html = page(
        "label.html",
        __package__,
        title=f"Label {queue.name}",
        round=queue.name,
        questions=[_question_row(name, *asked) for name, asked in queue.questions.items()],
        labeller=labeller,
        goes_back=queue.steps_back() > 0,
        note_characters=limits.NOTE_CHARACTERS,
    )
    moves = {
        "show": session.show,
        "hold": session.hold,
        "label": session.label,
        "skip": session.skip,
    }
    actions = {name: partial(_act, move) for name, move in moves.items()}
    serve(html, actions, port=port, ready=ready)


def _question_row(title: str, question: Question, ruler: str) -> Row:
    names = answer_names(question)
    keys = "yn" if question.type == "truth" else _digits(list(names), question.type == "number")
    answers = [
        {"label": label, "name": name, "key": keys[index : index + 1]}
        | {"description": question.descriptions.get(label, "")}
        for index, (label, name) in enumerate(names.items())
    ]
    return {
        "name": title,
        "text": question.text,
        "ruler": ruler,
        "hint": question.hint,
        "typed": not keys,
        "range": (question.labels[0], question.labels[-1]) if question.type == "number" else None,
        "answers": answers if keys or question.type != "number" else [],
    }


def _digits(names: list[str], numbers: bool) -> str:
    """A key for each answer, or none if they must be typed. A digit means the answer of that name.

    >>> _digits(["low", "high"], False), _digits(["0 none", "1 some"], False)
    ('12', '01')
    >>> _digits(["P0", "P1", "P2"], False), _digits(["B2B", "B2C"], False)
    ('012', '12')
    >>> _digits(["-1", "0"], False), _digits(["none", "level 1", "level 2"], False)
    ('', '')
    """
    own = [found[0] if (found := _DIGIT.search(name)) else "" for name in names]
    if all(own) and len(set(own)) == len(own):
        return "".join(own)
    keys = "1234567890"[: len(names)]
    clash = any(digit not in ("", key) for digit, key in zip(own, keys, strict=False))
    return "" if numbers or clash or len(names) > len(keys) else keys


def _act(action: Callable[[Move], Row], body: bytes, _: Mapping[str, str]) -> Row:
    try:
        move = _MOVE.validate_json(body)
    except ValidationError:
        raise NullbandError("The request is not one that the page sends.") from None
    return action(move)
