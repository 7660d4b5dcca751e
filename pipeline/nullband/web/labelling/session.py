"""What the labelling page can ask for and do. Nothing here returns an answer or a gate."""

import secrets
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from nullband.core import limits
from nullband.core.errors import NullbandError, require
from nullband.core.hashing import digest
from nullband.core.rows import Row
from nullband.core.values import fold
from nullband.ledger.records import FROM_PAGE
from nullband.protocol.exposure import Exposure
from nullband.protocol.frozen import OpenRound
from nullband.protocol.importing import sharing_labels, would_break
from nullband.web.labelling.leases import Leases
from nullband.web.labelling.queue import Queue
from nullband.web.labelling.shown import shown_columns, shown_texts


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


class _Case(NamedTuple):
    """One case as the ledger has it now. From `label` on, it is the seal in force, or None."""

    id: str
    content: str
    gated: bool
    skip_reason: str | None
    asked_label: str | None
    label: str | None
    labeller: str | None
    ambiguous: bool | None
    note: str | None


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
        case = self._look_up(done[-back] if back else self._lease(move))
        left = queue.left
        card = {"back": back, "earlier": len(done), "total": queue.done + left}
        card |= {"left": left, "at_most": queue.may_end_early}
        return card | {"case": case and self._card(case)}

    def hold(self, move: Move) -> Row:
        with self._leases.held(fold(move.name)):
            return {}

    def label(self, move: Move) -> Row:
        """Seal a label, and only then show the next case."""
        round_ = self._current().round
        label = round_.settings.question.label(move.label)
        require(label, f"That is not an answer. Use {round_.settings.question.hint}.")
        with round_.writing() as entry:
            case = self._case(move)
            changes = case.label not in (None, label)
            if changes and self._may_be_answered(case) and not move.confirmed:
                return {"confirm": True}
            round_.freeze_question(entry)
            given = {"case_id": case.id, "label": label, "blind_labeller": move.name}
            marks = {"labeller": move.name, "ambiguous": move.ambiguous, "note": move.note.strip()}
            row = pl.DataFrame([given | marks])
            entry.seal(row.with_columns(exposed=self._exposure.exposed(row)), source=FROM_PAGE)
        return self._advance(move, case)

    def skip(self, move: Move) -> Row:
        reason = move.reason.strip()[: limits.NOTE_CHARACTERS]
        require(reason, "A skip needs a reason.")
        with self._current().round.writing() as entry:
            case = self._case(move)
            require(not case.label, "This case is sealed, so it cannot be skipped.")
            entry.record("skip", case=case.id, reason=reason, labeller=move.name)
        return self._advance(move, case)

    def _advance(self, move: Move, case: _Case) -> Row:
        done = self._done_by(move)
        if not move.back and done[-1:] != [case.id]:
            done.append(case.id)
        return self.show(Move(move.labeller, move.back - 1))

    def _make_queue(self, round_: OpenRound) -> None:
        self._queue, self._columns = Queue(round_, skipped=self._skipped), shown_columns(round_)

    def _current(self) -> Queue:
        round_ = self._queue.round
        if not self._queue.follow():
            self._make_queue(round_.other(round_.name))
        return self._queue

    def _lease(self, move: Move) -> str | None:
        name = fold(move.name)
        with self._leases.held(name) as cases:
            own, queue = cases.pop(name, ""), self._current()
            if move.former_labeller is not None:  # The same person, under a new name.
                own = cases.pop(fold(move.former_labeller), own)
            case = queue.first(set(cases.values()), preferred=own)
            cases |= {name: case} if case else {}
        return case

    def _done_by(self, move: Move) -> list[str]:
        if (name := fold(move.name)) not in self._done:
            seals = self._queue.round.state.cases("labeller", "seal_order", where=pl.col("sealed"))
            spellings = [other for other in seals["labeller"].unique() if fold(other) == name]
            own = seals.filter(pl.col("labeller").is_in(spellings)).sort("seal_order")
            self._done[name] = own["case_id"].to_list()
        return self._done[name]

    def _look_up(self, case: str | None) -> _Case | None:
        found = self._queue.round.state.cases(
            *("content", "gated", "skip_reason", "asked_label"),
            *("label", "labeller", "ambiguous", "note"),
            ids=[case or ""],
        )
        return _Case(*found.row(0)) if found.height else None

    def _card(self, case: _Case) -> Row:
        """A handle stands for the case, since a file's name can give its label away."""
        round_ = self._queue.round
        handle = digest(self._secret, case.id, case.content)[:24]
        self._handles[handle] = case.id, case.content
        place = self._queue.order.index_of(case.id) if round_.state.triage else None
        return {
            "handle": handle,
            "text": dict(shown_texts(round_, pl.Series([case.id]), self._columns)).get(case.id),
            "rank": None if place is None else place + 1,
            "label": case.label,
            "ambiguous": bool(case.ambiguous),
            "note": case.note or "",
            "skipped": case.skip_reason,
            "answered": self._may_be_answered(case),
        }

    def _may_be_answered(self, case: _Case) -> bool:
        """A gated case is never asked, and saying so would mark it."""
        round_ = self._queue.round
        if case.gated and case.label:
            return any(s.facts.answer_counts and not s.triage for s in sharing_labels(round_))
        return bool(case.asked_label or would_break(round_, [case.id]))

    def _case(self, move: Move) -> _Case:
        name, content = self._handles.get(move.handle, ("", ""))
        case = self._look_up(name)
        if case is None or case.content != content:
            raise NullbandError("This document has changed. Nothing was sealed: reload the page.")
        if case.label and fold(case.labeller or "") != fold(move.name):
            raise NullbandError("Someone else has labelled this case meanwhile. Reload the page.")
        return case
