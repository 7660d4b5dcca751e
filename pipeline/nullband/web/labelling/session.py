"""What the labelling page can ask for and do. Nothing here returns an answer or a gate."""

import secrets
from dataclasses import dataclass

from nullband.core import limits
from nullband.core.errors import NullbandError, require
from nullband.core.hashing import digest
from nullband.core.rows import Row
from nullband.core.values import fold
from nullband.ledger import Case
from nullband.ledger.state import FROM_PAGE
from nullband.protocol.exposure import Exposure
from nullband.protocol.frozen import OpenRound
from nullband.protocol.sealing import sharing_labels, would_break
from nullband.web.labelling.leases import Leases
from nullband.web.labelling.queue import Queue
from nullband.web.labelling.shown import shown_columns, shown_text


@dataclass(frozen=True)
class Move:
    """One request of the page. `back` counts steps into the labeller's own earlier cases."""

    labeller: str = ""
    back: int = 0
    handle: str = ""
    label: str = ""
    ambiguous: bool = False
    note: str = ""
    reason: str = ""
    confirmed: bool = False
    former_labeller: str | None = None

    @property
    def name(self) -> str:
        return " ".join(self.labeller.split())[:80]


class Session:
    def __init__(self, round_: OpenRound, *, skipped: bool = False) -> None:
        self._skipped, self._secret = skipped, secrets.token_hex(16)
        self._leases, self._exposure = Leases(round_.study, round_.name), Exposure(round_)
        self._handles: dict[str, tuple[str, str]] = {}
        self._done: dict[str, list[str]] = {}
        self._make_queue(round_)

    def show(self, move: Move) -> Row:
        """The labeller's next case, or one of their earlier ones."""
        queue, done = self._current(), self._done_by(move)
        back = max(0, min(move.back, len(done)))
        case = queue.round.state.cases.get(done[-back]) if back else self._lease(move)
        card = {"back": back, "earlier": len(done), "total": len(queue.rank)}
        card["left"] = len(queue.open)
        return card | {"case": case and self._card(case)}

    def hold(self, move: Move) -> Row:
        with self._leases.held(fold(move.name)):
            return {}

    def label(self, move: Move) -> Row:
        """Seal a label, and only then show the next case."""
        round_ = self._current().round
        label = round_.settings.question.label(move.label)
        require(label, f"That is not an answer. Use {round_.settings.question.hint}.")
        self._exposure.refresh()
        with round_.ledger.writing() as entry:
            case = self._case(move)
            changes = case.sealed is not None and case.sealed.label != label
            if changes and self._may_be_answered(case) and not move.confirmed:
                return {"confirm": True}
            round_.freeze_question(entry)
            entry.seal(
                case,
                label or "",
                source=FROM_PAGE,
                labeller=move.name,
                ambiguous=move.ambiguous,
                note=move.note.strip(),
                exposed=self._exposure.exposed(case, label or "", move.name),
            )
        return self._advance(move, case)

    def skip(self, move: Move) -> Row:
        reason = move.reason.strip()[: limits.NOTE_CHARACTERS]
        require(reason, "A skip needs a reason.")
        with self._current().round.ledger.writing() as entry:
            case = self._case(move)
            require(not case.sealed, "This case is sealed, so it cannot be skipped.")
            entry.record("skip", case=case.id, reason=reason, labeller=move.name)
        return self._advance(move, case)

    def _advance(self, move: Move, case: Case) -> Row:
        done = self._done_by(move)
        if not move.back and done[-1:] != [case.id]:
            done.append(case.id)
        return self.show(Move(move.labeller, move.back - 1))

    def _make_queue(self, round_: OpenRound) -> None:
        self._queue, self._columns = Queue(round_, skipped=self._skipped), shown_columns(round_)

    def _current(self) -> Queue:
        round_ = self._queue.round
        if not self._queue.follow(round_.state):
            self._make_queue(round_.other(round_.name))
        return self._queue

    def _lease(self, move: Move) -> Case | None:
        name = fold(move.name)
        with self._leases.held(name) as cases:
            own, queue = cases.pop(name, ""), self._current()
            if move.former_labeller is not None:  # The same person, under a new name.
                own = cases.pop(fold(move.former_labeller), own)
            taken = set(cases.values())
            case = (own not in taken and queue.open.get(own)) or queue.first(taken)
            cases |= {name: case.id} if case else {}
        return case

    def _done_by(self, move: Move) -> list[str]:
        if (name := fold(move.name)) not in self._done:
            seals = (case.sealed for case in self._queue.round.state.cases.values())
            own = [s for s in seals if s and fold(s.labeller) == name]
            self._done[name] = [seal.case for seal in sorted(own, key=lambda seal: seal.order)]
        return self._done[name]

    def _card(self, case: Case) -> Row:
        """A handle stands for the case, since a file's name can give its label away."""
        round_, seal = self._queue.round, case.sealed
        handle = digest(self._secret, case.id, case.content)[:24]
        self._handles[handle] = case.id, case.content
        return {
            "handle": handle,
            "text": shown_text(round_, case, self._columns),
            "rank": self._queue.rank.get(case.id) if round_.state.triage else None,
            "label": seal and seal.label,
            "ambiguous": bool(seal and seal.ambiguous),
            "note": seal.note if seal else "",
            "skipped": case.skipped,
            "answered": self._may_be_answered(case),
        }

    def _may_be_answered(self, case: Case) -> bool:
        """A gated case is never asked, and saying so would mark it."""
        states = sharing_labels(self._queue.round)
        asking = any(any(state.answers.values()) for state in states if not state.triage)
        return bool(
            case.asked or would_break(states, case.id) or (case.gate and case.sealed and asking)
        )

    def _case(self, move: Move) -> Case:
        name, content = self._handles.get(move.handle, ("", ""))
        case = self._queue.round.state.cases.get(name)
        if case is None or case.content != content:
            raise NullbandError("This document has changed. Nothing was sealed: reload the page.")
        seal = case.sealed
        if seal and fold(seal.labeller) != fold(move.name):
            raise NullbandError("Someone else has labelled this case meanwhile. Reload the page.")
        return case
