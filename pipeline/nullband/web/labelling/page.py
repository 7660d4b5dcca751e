"""The blind page of one queue."""

import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace

from pydantic import TypeAdapter

from nullband.core import limits
from nullband.core.errors import NullbandError, require
from nullband.core.hashing import digest
from nullband.core.question import Question
from nullband.core.rows import Row
from nullband.report.pages import page
from nullband.rounds.facts.freshness import inputs
from nullband.rounds.frozen import OpenRound
from nullband.study.study import Study
from nullband.web.acting import CLOSED, PageCall
from nullband.web.labelling.queue import LabelQueue
from nullband.web.labelling.round_queue import RoundQueue
from nullband.web.labelling.session import Move, Session
from nullband.web.labelling.shown import answer_names, open_for_labelling

_MOVE = TypeAdapter(Move)
_DIGIT = re.compile(r"^[0-9](?![0-9])|(?<![0-9.,])(?<!^-)[0-9]$")
"""A single digit that begins or ends a name."""
_REWORDED = "The question or its ruler has changed. Nothing was sealed: reload the page."


class LabellingPage:
    """Of a round or a deployment. Its queue is opened again when the study has changed.

    `study` gives the study as it is now. `opened` is the round's questions, if the caller has
    opened them for labelling already.
    """

    def __init__(
        self,
        study: Callable[[], Study],
        name: str,
        *,
        question: str | None = None,
        labeller: str = "",
        skipped: bool = False,
        opened: Sequence[OpenRound] = (),
    ) -> None:
        self._study, self._name, self._question = study, name, question
        self._labeller, self._skipped = labeller, skipped
        self._rounds, self._held = list(opened), ExitStack()
        self._opened_for: Study | None = None
        self._session: Session | None = None
        self._wording = self._inputs = ""

    def html(self, call: PageCall) -> str:
        """Loading the page also takes in new documents and an edited file of labels."""
        if (
            self._rounds
            and self._opened_for
            and self._inputs != inputs(self._opened_for, self._name)
        ):
            self._opened_for, self._rounds = None, []
        queue = self._session_for(call).queue
        usual = self._rounds[0].settings.labeller if self._rounds else ""
        return page(
            "label.html",
            __package__,
            title=f"Label {queue.name}",
            round=queue.name,
            questions=[_question_row(name, *asked) for name, asked in queue.questions.items()],
            wording=self._wording,
            labeller=call.person or self._labeller or usual,
            is_named=bool(call.person),
            is_name_given=bool(self._labeller),
            name_cookie=f"nullband-labeller-{digest(usual)[:8]}",
            is_owner=call.is_owner,
            goes_back=queue.steps_back() > 0,
            note_characters=limits.NOTE_CHARACTERS,
        )

    def act(self, action: str, call: PageCall) -> Row:
        """Whoever has a name by their token cannot take another."""
        move, session = call.read(_MOVE), self._session_for(call)
        require(move.wording in ("", self._wording), _REWORDED)
        if call.person:
            own_page = move.page and digest(call.person, move.page)  # Never another's page.
            move = replace(move, labeller=call.name_for(move.name), page=own_page)
        moves = {
            "show": session.show,
            "hold": session.hold,
            "leave": session.leave,
            "label": session.label,
            "skip": session.skip,
        }
        require(action in moves, "The request is not one that the page sends.")
        shown = moves[action](move)
        if not call.is_owner and shown.get("case"):
            shown["case"]["rank"] = None  # A place in the model's order tells of its score.
        return shown

    def close(self) -> None:
        self._held.close()

    def _session_for(self, call: PageCall) -> Session:
        """Why a queue cannot be opened is for the owner, since it may quote a label."""
        try:
            return self._current()
        except NullbandError:
            if call.is_owner:
                raise
            raise NullbandError(CLOSED) from None

    def _current(self) -> Session:
        study = self._study()
        if self._session and study is self._opened_for:
            return self._session
        self._opened_for = None
        self._held.close()
        with ExitStack() as held:
            is_deployment = self._name in study.settings.deployments
            queue = self._deployment(study, held) if is_deployment else self._round(study)
            wording = digest(repr(dict(queue.questions)))[:16]
            if self._session and wording == self._wording:
                self._session.move_to(queue)
            else:
                self._session = Session(queue)
            self._held = held.pop_all()
        self._opened_for = study
        self._wording = wording
        return self._session

    def _round(self, study: Study) -> LabelQueue:
        name, question = self._name, self._question
        self._inputs = inputs(study, name)
        if not self._rounds or self._rounds[0].study.whole != study:
            views = [study.about(name, question)] if question else study.by_question(name)
            self._rounds = [open_for_labelling(view, name) for view in views]
        return RoundQueue(*self._rounds, skipped=self._skipped)

    def _deployment(self, study: Study, held: ExitStack) -> LabelQueue:
        from nullband.deployment.deployment import Deployment
        from nullband.deployment.following import following
        from nullband.web.labelling.deployment_queue import DeploymentQueue

        deployment, self._rounds = Deployment(study, self._name), []
        logs = held.enter_context(deployment.logs(self._question))
        queue = DeploymentQueue(deployment, logs, skipped=self._skipped)
        held.enter_context(following(deployment))
        return queue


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
