"""`nullband mistakes --page`: the page, and the actions that it calls."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Annotated, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from nullband.core.errors import NullbandError
from nullband.core.rows import Row
from nullband.report.pages import page
from nullband.web.labelling.shown import answer_names
from nullband.web.loopback import Action
from nullband.web.mistakes.listing import MistakeFilter, MistakeList
from nullband.web.mistakes.words import card_of

PER_PAGE = 20
_CHARACTERS = 50_000

Name = Annotated[str, Field(max_length=200)]
T = TypeVar("T")


@dataclass(frozen=True)
class PageRequest:
    """With `afresh`, corrected cases leave the list."""

    viewer: Name = ""
    wanted: MistakeFilter = field(default_factory=MistakeFilter)
    start: Annotated[int, Field(ge=0)] = 0
    afresh: bool = False


@dataclass(frozen=True)
class LabelCorrection:
    question: str
    case_id: str
    label: str
    viewer: Name = ""


def mistakes_page(listed: MistakeList, wanted: MistakeFilter, viewer: str) -> str:
    """It holds no case. Those come from the action `list`, which records the view."""
    questions = {name: own.settings for name, own in listed.rounds.items()}
    corrections = {
        name: list(answer_names(own.question).values())
        for name, own in questions.items()
        if listed.rounds[name].state.pilot
    }
    groups: dict[str, list[str]] = {}
    for name, _, value in (group.partition("=") for group in listed.choices["group"]):
        groups.setdefault(name, []).append(value)
    return page(
        "mistakes.html",
        __package__,
        title=f"Mistakes in {listed.name}",
        questions=[own.question.text for own in questions.values()],
        choices=listed.choices,
        group_choices=groups,
        wanted=listed.spelt(wanted),
        viewer=viewer,
        corrections=corrections,
        per_page=PER_PAGE,
    )


def mistakes_actions(listed: MistakeList) -> dict[str, Action]:
    corrected = False

    def show(body: bytes, _: Mapping[str, str]) -> Row:
        nonlocal corrected
        asked = _read(PageRequest, body)
        if asked.afresh and corrected:
            listed.refresh()
            corrected = False
        rows = listed.matching(asked.wanted)
        start = min(asked.start, max(0, rows.height - 1) // PER_PAGE * PER_PAGE)
        shown = listed.show(rows.slice(start, PER_PAGE), asked.viewer)
        cards = [asdict(card_of(row, _CHARACTERS)) for row in shown]
        for card in cards:
            card["parts"] = list(card["parts"].items())
        return {"start": start, "total": rows.height, "cards": cards, "held": listed.held_back}

    def correct(body: bytes, _: Mapping[str, str]) -> Row:
        nonlocal corrected
        given = _read(LabelCorrection, body)
        listed.correct(given.question, given.case_id, given.label, given.viewer)
        corrected = True
        return {}

    return {"list": show, "correct": correct}


def _read(kind: type[T], body: bytes) -> T:
    try:
        return TypeAdapter(kind).validate_json(body)
    except ValidationError:
        raise NullbandError("The request is not one that the page sends.") from None
