"""What the labelling page can ask for and do. Nothing here returns an answer or a gate,
or tells a repeat from a new case."""

import secrets
from dataclasses import dataclass

from nullband.core import limits
from nullband.core.errors import NullbandError, require
from nullband.core.hashing import digest
from nullband.core.rows import Row
from nullband.core.values import fold
from nullband.ledger.records import GivenLabel, same_labeller
from nullband.web.labelling.history import Trail
from nullband.web.labelling.leases import RELOAD_SECONDS, Leases
from nullband.web.labelling.queue import FIRST_LOOK, TAKEN, GivenSkip, LabelQueue, Step, StepState

_MARKS_FINAL = "A model may have answered this case, so its mark and note cannot change."
_LABELLED_SINCE = "someone else has labelled it since."
_CHANGED = "This document has changed. Nothing was sealed: reload the page."
_CHANGED_ELSEWHERE = (
    "This case was labelled elsewhere under your name meanwhile, and that label stands. "
    "Reload the page."
)


@dataclass(frozen=True)
class Move:
    """One request of the page. `back` counts steps into the labeller's own earlier answers.

    `page` tells one browser tab from another, since several may be open under one name.
    `wording` stands for the questions and rulers that the tab shows, and `seen` is the label, mark
    and note that came with its case.
    """

    labeller: str = ""
    back: int = 0
    handle: str = ""
    label: str = ""
    ambiguous: bool = False
    note: str = ""
    reason: str = ""
    confirmed: bool = False
    page: str = ""
    wording: str = ""
    seen: tuple[str | None, bool, str] | None = None

    @property
    def name(self) -> str:
        return " ".join(self.labeller.split())[: limits.NAME_CHARACTERS]

    @property
    def holder(self) -> str:
        """Who holds a case: the page or, where there is none, the person."""
        return digest(self.page) if self.page else fold(self.name)


class Session:
    """The page's moves on one queue, for any number of labellers."""

    def __init__(self, queue: LabelQueue) -> None:
        self._queue, self._secret = queue, secrets.token_hex(16)
        self._leases = Leases(queue.study, queue.name)
        self._trail = Trail(queue.labelled_by)
        self._handles: dict[str, tuple[Step, str]] = {}

    @property
    def queue(self) -> LabelQueue:
        return self._queue

    def move_to(self, queue: LabelQueue) -> None:
        """Go on with the same queue, opened again. It knows of no repeat that was on a screen."""
        self._queue, self._trail = queue, Trail(queue.labelled_by)
        self._handles = {
            handle: shown for handle, shown in self._handles.items() if shown[0].look == FIRST_LOOK
        }

    def show(self, move: Move) -> Row:
        """The labeller's next question, or one of their earlier ones."""
        queue, name = self._queue, fold(move.name)
        if move.page:
            self._trail.follow_name(move.page, name)
        done = self._trail.within_reach(name, move.page, queue.steps_back())
        back = max(0, min(move.back, len(done)))
        step = done[-back] if back else self._lease(move)
        size = queue.size()
        return {
            "back": back,
            "earlier": len(done),
            "total": size.done + size.left,
            "left": size.left,
            "at_most": size.at_most,
            "waits": size.waits,
            "skipping": queue.skipping,
            "final": queue.final,
            "case": step and self._card(step, move),
        }

    def hold(self, move: Move) -> Row:
        """A page whose lease has lapsed, as in a laptop's sleep, gets it back if it is free."""
        with self._leases.held(move.holder) as cases:
            if not move.back and move.handle in self._handles:
                case = self._step(move).case
                if case not in cases.values():
                    cases[move.holder] = case
        return {}

    def leave(self, move: Move) -> Row:
        self._trail.close(move.page)
        with self._leases.held(move.holder, RELOAD_SECONDS):
            return {}

    def label(self, move: Move) -> Row:
        """Seal a label, and only then show the next question."""
        step, final = self._step(move), self._queue.final
        question = self._queue.questions[step.question].question
        require(label := question.label(move.label), f"That is not an answer. Use {question.hint}.")
        note = move.note.strip()[: limits.NOTE_CHARACTERS]
        given = GivenLabel(label or "", move.name, move.ambiguous, note)
        with self._queue.writing(step) as record:
            held = self._changeable(move)
            if held.given and move.seen and not given.repeats(held.given):
                stored = held.given.label, held.given.ambiguous, held.given.note
                require(move.seen == stored, _CHANGED_ELSEWHERE)
            if not (held.given and held.answered):
                record(given)
            elif not given.repeats(held.given):
                if final or given.label == held.given.label:
                    raise NullbandError(final or _MARKS_FINAL)
                if not move.confirmed:
                    return {"confirm": True}
                record(given)
        return self._advance(move, step)

    def skip(self, move: Move) -> Row:
        step, reason = self._step(move), move.reason.strip()[: limits.NOTE_CHARACTERS]
        require(reason, "A skip needs a reason.")
        with self._queue.writing(step) as record:
            held = self._changeable(move)
            require(not held.given, "This case is sealed, so it cannot be skipped.")
            record(GivenSkip(move.name, reason))
        return self._advance(move, step)

    def _advance(self, move: Move, step: Step) -> Row:
        if not move.back:
            self._trail.add(fold(move.name), move.page, step)
        return self.show(Move(move.labeller, move.back - 1, page=move.page))

    def _lease(self, move: Move) -> Step | None:
        """A page keeps a case until its questions are done, also under a new name."""
        with self._leases.held(move.holder) as cases:
            own = cases.pop(move.holder, "")
            if step := self._queue.first(set(cases.values()), own, fold(move.name)):
                cases[move.holder] = step.case
        return step

    def _card(self, step: Step, move: Move) -> Row | None:
        """A handle stands for the case, since a file's name can give its label away."""
        if not (held := self._queue.look_up(step)):
            return None
        handle = digest(self._secret, held.content, *step)[:24]
        self._handles[handle] = step, held.content
        if not self._is_own(step, held, move):  # As when they go back to a case that they skipped.
            held = held._replace(given=None, skip_reason=_LABELLED_SINCE, answered=False)
        others = {}
        for other in (step._replace(question=name) for name in self._queue.questions):
            if other != step and (found := self._queue.look_up(other)):
                own = found.given if self._is_own(other, found, move) else None
                others[other.question] = own and own.label
        return {
            "handle": handle,
            "document": digest(self._secret, step.case, step.look)[:24],
            "question": step.question,
            "others": others,
            "text": self._queue.text(step),
            "rank": self._queue.rank(step.case),
            "label": held.given and held.given.label,
            "ambiguous": bool(held.given and held.given.ambiguous),
            "note": held.given.note if held.given else "",
            "skipped": held.skip_reason,
            "answered": held.answered,
        }

    def _is_own(self, step: Step, held: StepState, move: Move) -> bool:
        """This person may have had another name when they gave it."""
        if not held.given or same_labeller(held.given.labeller, move.name):
            return True
        return self._trail.was_on(move.page, step)

    def _step(self, move: Move) -> Step:
        require(move.handle in self._handles, _CHANGED)
        return self._handles[move.handle][0]

    def _changeable(self, move: Move) -> StepState:
        """The case as it is now, if it is what was shown and has nobody else's label."""
        step, content = self._handles[move.handle]
        held = self._queue.look_up(step)
        if held is None or held.content != content:
            raise NullbandError(_CHANGED)
        require(self._is_own(step, held, move), TAKEN)
        return held
