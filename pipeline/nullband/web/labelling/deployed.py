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
from nullband.deployment.queue import Queue
from nullband.web.labelling.leases import Leases
from nullband.web.labelling.page import question_row, serve_session
from nullband.web.labelling.session import Move

_SKIPPING = "A skipped case stays undecided or, if it was an audit, counts as an error."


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
        self._done: dict[str, list[int]] = {}
        self._names: dict[str, str] = {}

    def show(self, move: Move) -> Row:
        done = self._done.get(fold(move.name), [])
        back = max(0, min(move.back, len(done)))
        row, left = done[-back] if back else self._lease(move), self._queue.left
        total = left + len({row for own in self._done.values() for row in own})
        card = {"back": back, "earlier": len(done), "total": total, "left": left, "at_most": False}
        return card | {"skipping": _SKIPPING, "case": row and self._card(row)}

    def hold(self, move: Move) -> Row:
        with self._leases.held(fold(move.name)):
            return {}

    def label(self, move: Move) -> Row:
        row, label = self._row(move), self._question.label(move.label)
        require(label, f"That is not an answer. Use {self._question.hint}.")
        note = move.note.strip()[: limits.NOTE_CHARACTERS]
        self._queue.label(row, label or "", move.name, ambiguous=move.ambiguous, note=note)
        return self._advance(move, row)

    def skip(self, move: Move) -> Row:
        row, reason = self._row(move), move.reason.strip()[: limits.NOTE_CHARACTERS]
        require(reason, "A skip needs a reason.")
        self._queue.skip(row, move.name, reason)
        return self._advance(move, row)

    def _advance(self, move: Move, row: int) -> Row:
        done = self._done.setdefault(fold(move.name), [])
        if not move.back and done[-1:] != [row]:
            done.append(row)
        return self.show(Move(move.labeller, move.back - 1, page=move.page))

    def _lease(self, move: Move) -> int | None:
        """Someone who changes their name on the page keeps their case."""
        name = fold(move.name)
        former, self._names[move.page] = self._names.get(move.page, name), name
        with self._leases.held(name) as cases:
            own = cases.pop(name, "")
            if move.page and former not in self._names.values():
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
            "answered": False,
        }

    def _row(self, move: Move) -> int:
        require(move.handle in self._rows, "This case is not on the page. Reload the page.")
        return self._rows[move.handle]
