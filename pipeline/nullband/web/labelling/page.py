"""`nullband label`: the blind page."""

from collections.abc import Callable, Mapping
from functools import partial

from pydantic import TypeAdapter, ValidationError

from nullband.core import limits
from nullband.core.errors import NullbandError
from nullband.core.rows import Row
from nullband.protocol.frozen import OpenRound
from nullband.report.pages import page
from nullband.web.labelling.session import Move, Session
from nullband.web.labelling.shown import answer_names
from nullband.web.loopback import serve

_MOVE = TypeAdapter(Move)


def serve_labelling(
    round_: OpenRound, *, labeller: str, skipped: bool, port: int, ready: Callable[[str], None]
) -> None:
    session, settings = Session(round_, skipped=skipped), round_.settings
    html = page(
        "label.html",
        __package__,
        title=f"Label {round_.name}",
        round=round_.name,
        question=settings.question,
        ruler=settings.ruler,
        labeller=labeller,
        answers=_answers(round_),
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


def _answers(round_: OpenRound) -> list[Row]:
    """Up to ten answers get a key each. More are typed."""
    question, names = round_.settings.question, answer_names(round_)
    keys = "yn" if question.type == "truth" else "1234567890" if len(names) <= 10 else ""
    if question.type == "number":
        keys = "".join(names) if all(len(name) == 1 for name in names) else ""
    return [
        {"label": label, "name": name, "key": keys[index : index + 1]}
        | {"description": question.descriptions.get(label, "")}
        for index, (label, name) in enumerate(names.items())
    ]


def _act(action: Callable[[Move], Row], body: bytes, _: Mapping[str, str]) -> Row:
    try:
        move = _MOVE.validate_json(body)
    except ValidationError:
        raise NullbandError("The request is not one that the page sends.") from None
    return action(move)
