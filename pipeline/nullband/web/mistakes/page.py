"""The page of a round's mistakes, and the actions that it calls."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Annotated

from pydantic import Field, TypeAdapter

from nullband.core.errors import require
from nullband.core.rows import Row
from nullband.report.pages import page
from nullband.study.study import Study
from nullband.web.acting import PageCall
from nullband.web.labelling.shown import answer_names
from nullband.web.mistakes.listing import MistakeFilter, MistakeList
from nullband.web.mistakes.words import card_of, side_names

PER_PAGE = 20
_CHARACTERS = 50_000

Name = Annotated[str, Field(max_length=200)]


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


_REQUEST, _CORRECTION = TypeAdapter(PageRequest), TypeAdapter(LabelCorrection)


class MistakesPage:
    """`study` gives the study as it is now. `listed` is the list, if the caller has it already."""

    def __init__(
        self,
        study: Callable[[], Study],
        name: str,
        *,
        wanted: MistakeFilter | None = None,
        viewer: str = "",
        listed: MistakeList | None = None,
    ) -> None:
        self._study, self._name, self._listed = study, name, listed
        self._wanted, self._viewer = wanted or MistakeFilter(), viewer
        self._is_corrected = False

    def html(self, call: PageCall) -> str:
        listed = self._current()
        listed.matching(self._wanted)  # The filters offer what the latest run has added.
        return mistakes_page(
            listed, self._wanted, call.person or self._viewer, is_named=bool(call.person)
        )

    def act(self, action: str, call: PageCall) -> Row:
        if action == "list":
            asked = call.read(_REQUEST)
            return self._list(replace(asked, viewer=call.name_for(asked.viewer)))
        require(action == "correct", "The request is not one that the page sends.")
        given = call.read(_CORRECTION)
        viewer = call.name_for(given.viewer)
        self._current().correct(given.question, given.case_id, given.label, viewer)
        self._is_corrected = True
        return {}

    def close(self) -> None:
        self._listed = None

    def _current(self) -> MistakeList:
        study = self._study()
        if not self._listed or self._listed.study != study:
            self._listed = MistakeList.of(study, self._name)
        return self._listed

    def _list(self, asked: PageRequest) -> Row:
        listed = self._current()
        if asked.afresh and self._is_corrected:
            listed.refresh()
            self._is_corrected = False
        rows = listed.matching(asked.wanted)
        start = min(asked.start, max(0, rows.height - 1) // PER_PAGE * PER_PAGE)
        shown = listed.show(rows.slice(start, PER_PAGE), asked.viewer)
        cards = [asdict(card_of(row, _CHARACTERS)) for row in shown]
        for card in cards:
            card["parts"] = list(card["parts"].items())
        return {"start": start, "total": rows.height, "cards": cards, "held": listed.held_back}


def mistakes_page(
    listed: MistakeList, wanted: MistakeFilter, viewer: str, *, is_named: bool = False
) -> str:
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
        sides=side_names({own.question.type for own in questions.values()}),
        wanted=listed.spelt(wanted),
        viewer=viewer,
        is_named=is_named,
        corrections=corrections,
        per_page=PER_PAGE,
    )
