"""The labelling page on a deployment's queue. A review case and an audit look the same."""

import secrets
from collections.abc import Callable

from nullband.core import limits
from nullband.core.errors import require
from nullband.core.hashing import digest
from nullband.core.rows import Row
from nullband.core.values import fold
from nullband.deployment.deployment import Deployment
from nullband.deployment.log import Log
from nullband.deployment.queue import Card, Queue
from nullband.web.labelling.history import Trail
from nullband.web.labelling.leases import Leases
from nullband.web.labelling.page import question_row, serve_session
from nullband.web.labelling.session import Move

_SKIPPING = "A skipped case stays undecided or, if it was an audit, counts as an error."
_FINAL = "The monitor has read this label, so it is sealed. Its mark and note are final too."


def serve_queue(
    deployment: Deployment, *, labeller: str, skipped: bool, port: int, ready: Callable[[str], None]
) -> None:
    """The ruler is that of the round which certified the policy, if the study still has it."""
    name, rounds = deployment.policy.question_name, deployment.study.settings.rounds
    round_ = rounds.get(deployment.policy.content["round"] or "", {}).get(name)
    asked = question_row(name, deployment.question, round_.ruler if round_ else "")
    with deployment.log() as log:
        deployment.require_same_question(log)
        session = QueueSession(deployment, log, skipped=skipped)
        serve_session(session, deployment.name, [asked], labeller=labeller, port=port, ready=ready)


class QueueSession:
    """A labeller can go back through the cases that they did since this server started."""

    def __init__(self, deployment: Deployment, log: Log, *, skipped: bool = False) -> None:
        self._question, self._name = deployment.question, deployment.policy.question_name
        self._queue, self._secret = Queue(log, skipped=skipped), secrets.token_hex(16)
        self._leases = Leases(deployment.study, deployment.name)
        self._rows: dict[str, int] = {}
        self._log, self._trail, self._done = log, Trail[int](), set[int]()

    def show(self, move: Move) -> Row:
        former = self._trail.follow_name(move.page, fold(move.name)) if move.page else None
        done = self._trail.of(fold(move.name))
        back = max(0, min(move.back, len(done)))
        row, left = done[-back] if back else self._lease(move, former), self._queue.left
        total = left + len(self._done)
        card = {"back": back, "earlier": len(done), "total": total, "left": left, "at_most": False}
        return card | {"skipping": _SKIPPING, "final": _FINAL, "case": row and self._card(row)}

    def hold(self, move: Move) -> Row:
        with self._leases.held(fold(move.name)):
            return {}

    def label(self, move: Move) -> Row:
        row, label = self._row(move), self._question.label(move.label)
        require(label, f"That is not an answer. Use {self._question.hint}.")
        note = move.note.strip()[: limits.NOTE_CHARACTERS]
        held = self._queue.card(row)
        kept = (label, move.ambiguous, note) == (held.label, bool(held.ambiguous), held.note)
        require(kept or not self._is_sealed(held), _FINAL)
        # Only its own labeller may change a label, and this person may have had another name then.
        own = held.label and self._trail.was_on(move.page, row)
        name = (held.labeller or "") if own else move.name
        self._queue.label(row, label or "", name, ambiguous=move.ambiguous, note=note)
        return self._advance(move, row)

    def skip(self, move: Move) -> Row:
        row, reason = self._row(move), move.reason.strip()[: limits.NOTE_CHARACTERS]
        require(reason, "A skip needs a reason.")
        self._queue.skip(row, move.name, reason)
        return self._advance(move, row)

    def _advance(self, move: Move, row: int) -> Row:
        if not move.back:
            self._trail.add(fold(move.name), move.page, row)
        self._done.add(row)
        return self.show(Move(move.labeller, move.back - 1, page=move.page))

    def _lease(self, move: Move, former: str | None) -> int | None:
        """Someone who changes their name on the page keeps their case."""
        name = fold(move.name)
        with self._leases.held(name) as cases:
            own = cases.pop(name, "")
            if former is not None:
                own = cases.pop(former, own)
            row = self._queue.first(set(map(int, cases.values())), int(own) if own else None)
            cases |= {name: str(row)} if row else {}
        return row

    def _card(self, row: int) -> Row:
        card, handle = self._queue.card(row), digest(self._secret, row)[:24]
        self._rows[handle] = row
        return {
            "handle": handle,
            "document": handle,
            "question": self._name,
            "others": {},
            "text": card.text,
            "rank": None,
            "label": card.label,
            "ambiguous": bool(card.ambiguous),
            "note": card.note if card.label else "",
            "skipped": None if card.label else card.note,
            "answered": self._is_sealed(card),
        }

    def _is_sealed(self, card: Card) -> bool:
        return bool(card.label) and (card.number or 0) <= self._log.sealed_through

    def _row(self, move: Move) -> int:
        require(move.handle in self._rows, "This case is not on the page. Reload the page.")
        return self._rows[move.handle]
