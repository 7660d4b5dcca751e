"""The labelling page on a deployment's queue. A review case and an audit look the same."""

import secrets
from collections.abc import Callable
from typing import NamedTuple

from nullband.core import limits
from nullband.core.errors import require
from nullband.core.hashing import digest
from nullband.core.rows import Row
from nullband.core.values import fold
from nullband.deployment.deployment import Deployed, Deployment, Logs
from nullband.deployment.queue import FINAL, Queue
from nullband.web.labelling.history import Trail
from nullband.web.labelling.leases import Leases
from nullband.web.labelling.page import question_row, serve_session
from nullband.web.labelling.session import Move

_SKIPPING = "A skipped case stays undecided or, if it was an audit, counts as an error."


class _Step(NamedTuple):
    """A row in the log of one question."""

    asked: Deployed
    row: int


def serve_queue(
    deployment: Deployment,
    question: str | None,
    *,
    labeller: str,
    skipped: bool,
    port: int,
    ready: Callable[[str], None],
) -> None:
    """A ruler is that of the round which certified the policy, if the study still has it."""
    rounds, asked = deployment.study.settings.rounds, []
    with deployment.logs(question) as logs:
        for own, log in logs.items():
            own.require_same_question(log)
            round_ = rounds.get(own.policy.content["round"] or "", {}).get(own.name)
            asked.append(question_row(own.name, own.question, round_.ruler if round_ else ""))
        session = QueueSession(deployment, logs, skipped=skipped)
        serve_session(session, deployment.name, asked, labeller=labeller, port=port, ready=ready)


class QueueSession:
    """A labeller can go back through the cases that they did since this server started."""

    def __init__(self, deployment: Deployment, logs: Logs, *, skipped: bool = False) -> None:
        self._queues = {own: Queue(log, skipped=skipped) for own, log in logs.items()}
        self._leases, self._secret = (
            Leases(deployment.study, deployment.name),
            secrets.token_hex(16),
        )
        self._steps: dict[str, _Step] = {}
        self._trail, self._done = Trail[_Step](), set[_Step]()

    def show(self, move: Move) -> Row:
        former = self._trail.follow_name(move.page, fold(move.name)) if move.page else None
        done = self._trail.of(fold(move.name))
        back = max(0, min(move.back, len(done)))
        step = done[-back] if back else self._lease(move, former)
        left = sum(queue.left for queue in self._queues.values())
        total = left + len(self._done)
        card = {"back": back, "earlier": len(done), "total": total, "left": left, "at_most": False}
        return card | {"skipping": _SKIPPING, "final": FINAL, "case": step and self._card(step)}

    def hold(self, move: Move) -> Row:
        with self._leases.held(fold(move.name)):
            return {}

    def label(self, move: Move) -> Row:
        step = self._step(move)
        queue, question = self._queues[step.asked], step.asked.question
        require(label := question.label(move.label), f"That is not an answer. Use {question.hint}.")
        held, note = queue.card(step.row), move.note.strip()[: limits.NOTE_CHARACTERS]
        # Only its own labeller may change a label, and this person may have had another name then.
        own = held.label and self._trail.was_on(move.page, step)
        name = (held.labeller or "") if own else move.name
        queue.label(step.row, label or "", name, ambiguous=move.ambiguous, note=note)
        return self._advance(move, step)

    def skip(self, move: Move) -> Row:
        step, reason = self._step(move), move.reason.strip()[: limits.NOTE_CHARACTERS]
        require(reason, "A skip needs a reason.")
        self._queues[step.asked].skip(step.row, move.name, reason)
        return self._advance(move, step)

    def _advance(self, move: Move, step: _Step) -> Row:
        if not move.back:
            self._trail.add(fold(move.name), move.page, step)
        self._done.add(step)
        return self.show(Move(move.labeller, move.back - 1, page=move.page))

    def _lease(self, move: Move, former: str | None) -> _Step | None:
        """A labeller keeps a case until its questions are done, also under a new name."""
        name = fold(move.name)
        with self._leases.held(name) as cases:
            own = cases.pop(name, "")
            if former is not None:
                own = cases.pop(former, own)
            taken = set(cases.values())
            heads = [
                (first, q)
                for q, queue in self._queues.items()
                if (first := queue.first(taken, own))
            ]
            if not heads:
                return None
            first, asked = min(heads, key=lambda head: (head[0].case_id != own, head[0][:2]))
            cases[name] = first.case_id
        return _Step(asked, first.row)

    def _card(self, step: _Step) -> Row:
        queue, handle = self._queues[step.asked], digest(self._secret, step.asked.name, step.row)
        card, self._steps[handle] = queue.card(step.row), step
        return {
            "handle": handle,
            "document": digest(self._secret, card.case_id),
            "question": step.asked.name,
            "others": {},
            "text": card.text,
            "rank": None,
            "label": card.label,
            "ambiguous": bool(card.ambiguous),
            "note": card.note if card.label else "",
            "skipped": None if card.label else card.note,
            "answered": queue.is_sealed(card),
        }

    def _step(self, move: Move) -> _Step:
        require(move.handle in self._steps, "This case is not on the page. Reload the page.")
        return self._steps[move.handle]
