"""Reading a ledger, and the only ways of adding to one."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nullband.core import limits
from nullband.core.errors import NullbandError, require
from nullband.core.files import locked, signature, sync_path
from nullband.core.hashing import digest
from nullband.ledger.chain import Chain, Record
from nullband.ledger.merge import Merged, merge_file
from nullband.ledger.state import Answer, Case, Failure, Seal, State
from nullband.ledger.witness import (
    SHORT_HEAD,
    Witness,
    last_run,
    last_write,
    leave_witness,
    witnessed_rounds,
)
from nullband.study.study import Study

_open: dict[Path, "Ledger"] = {}


class Ledger:
    """One round's ledger. `read` follows the file, whoever else writes to it."""

    _signature: str | None
    _seen: set[str]

    def __init__(self, study: Study, round_name: str) -> None:
        self._study, self._round = study, round_name
        self.path, self._writing = study.ledger_path(round_name), False
        self._forget()

    @staticmethod
    def of(study: Study, round_name: str) -> "Ledger":
        """This process's own copy, so that a long ledger is read through only once."""
        path = study.ledger_path(round_name)
        if path not in _open:
            _open[path] = Ledger(study, round_name)
        return _open[path]

    @staticmethod
    def rounds(study: Study) -> list[str]:
        """Every round that has or had a ledger, whether or not the study still names it."""
        files = study.ledger_path("any").parent.glob("[a-z0-9]*.jsonl")
        return sorted({path.stem for path in files} | witnessed_rounds(study))

    @property
    def head(self) -> str:
        return self._chain.head.decode()

    def read(self) -> State:
        """An error if the file is damaged, or has lost records that it is known to have had."""
        if not self._writing and signature(self.path) != self._signature:
            self._require_whole()
        return self._state

    def lost(self) -> Witness | None:
        """Catch up with the file, and give the witness whose head it lacks, if there is one."""
        witness = self._witness()  # Before the file, which another process may be adding to.
        head = witness.head if witness else ""
        self._follow(head)
        if witness and not self._accounts_for(head):
            self._signature = None
            return witness
        return None

    def verify(self, head: str | None = None) -> tuple[int, bool]:
        """Read it all afresh: how many records it has, and whether `head` starts one's hash."""
        self._forget()
        self.read()
        return self._chain.lines, head is not None and self._chain.holds(head)

    @contextmanager
    def writing(self) -> Iterator["Entry"]:
        """Add records under the lock. They are on disk when this ends, or none of them is."""
        with self._locked():
            self._require_whole()
            with self._appending() as entry:
                yield entry

    def accept_loss(self) -> None:
        """Record that the witnessed head is gone for good, after which the round can go on."""
        with self._locked():
            if lost := self.lost():
                measured = last_run(self._study, self._round) or lost
                gone = {head for head in (lost.head, measured.head) if not self._accounts_for(head)}
                heads = sorted(head[:SHORT_HEAD] for head in gone)
                with self._appending() as entry:
                    entry.record("loss", head=lost.head, models=lost.models, heads=heads)

    def merge(self) -> Merged | None:
        """Make one chain of a file that holds two. None if there is only one."""
        with self._locked():
            witness = self._witness()
            merged = merge_file(self.path, self._round, witness.head if witness else "")
            if merged and not self.lost():
                self._leave_witness()
            return merged

    def _locked(self) -> AbstractContextManager[None]:
        return locked(self._study.scratch(f"locks/{self._round}.ledger"))

    def _witness(self) -> Witness | None:
        return last_write(self._study, self._round) or last_run(self._study, self._round)

    def _leave_witness(self) -> None:
        models = sorted(model for model, answers in self._state.answers.items() if answers)
        leave_witness(self._study, self._round, Witness(self.head, models))

    def _require_whole(self) -> None:
        if lost := self.lost():
            raise NullbandError(
                f"ledger/{self.path.name} was removed, cut short or replaced: it had the head "
                f"{lost.head}, which is not in it now. Restore it from a copy or from version "
                "control. To go on without the lost labels and answers: "
                f"nullband verify {self._round} --accept-loss"
            )

    def _follow(self, wanted: str) -> None:
        """Read what is new. `_seen` notes the `wanted` head, which saves looking for it again."""
        if (now := signature(self.path)) == self._signature:
            return
        if not self._chain.continues():
            self._forget()
        self._seen = {wanted} & {self.head, *self._seen}
        try:
            for record in self._chain.read():
                self._apply(record)
                if record["hash"] == wanted:
                    self._seen.add(wanted)
        except BaseException:
            self._forget()
            raise
        self._signature = now

    def _accounts_for(self, head: str) -> bool:
        """Whether the head is in the chain, or a `loss` or `merge` record says where it went."""
        known = head == self.head or head in self._seen or head[:SHORT_HEAD] in self._replaced
        return known or self._chain.holds(head)

    @contextmanager
    def _appending(self) -> Iterator["Entry"]:
        before, self._writing = self.head, True
        try:
            with self._chain.appending() as write:

                def add(record: Record) -> None:
                    write(record)
                    self._take(record)

                yield Entry(self._state, add)
        except BaseException:
            self._forget()
            raise
        finally:
            self._writing = False
        self._signature = signature(self.path)
        if self.head != before:
            self._leave_witness()
        elif self.head and getattr(last_write(self._study, self._round), "head", "") != self.head:
            sync_path(self.path)  # These lines came from elsewhere, such as git pull.
            self._leave_witness()

    def _take(self, record: Record) -> None:
        if record["kind"] in ("loss", "merge"):
            self._replaced.update(record.get("heads", ()))
        if record["kind"] != "merge":
            self._state.apply(record)

    def _apply(self, record: Record) -> None:
        try:
            self._take(record)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise self._chain.damaged(self._chain.lines) from None
        if self._state.round != self._round:
            raise NullbandError(
                f'ledger/{self.path.name}, line 1: this is the ledger of "{self._state.round}". '
                "A round keeps its name."
            )

    def _forget(self) -> None:
        self._chain, self._state = Chain(self.path, self._round), State(self._round)
        self._signature, self._seen = None, set()
        self._replaced: set[str] = set()


class Entry:
    """One write to a ledger. `state` is up to date, with what has been added so far."""

    def __init__(self, state: State, add: Callable[[Record], None]) -> None:
        self.state, self._add = state, add
        # To the microsecond, so that a label changed and changed back has a seal of its own.
        self._time = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        self._question = ""

    def record(self, kind: str, **fields: Any) -> None:
        """Any record but a seal or an answer. Empty fields are left out."""
        require(kind not in ("seal", "answer"), "Seals and answers have rules of their own.")
        self._write(kind, fields)

    def seal(
        self,
        case: Case,
        label: str,
        *,
        source: str,
        labeller: str = "",
        ambiguous: bool = False,
        note: str = "",
        exposed: bool = False,
        row: str | None = None,
    ) -> bool:
        """Seal a label on the case's content. False if that changes nothing.

        `row` stands for the row of a file that the label came from, and is remembered either way.
        """
        require("question" in self.state.frozen, "A label needs the round's question frozen first.")
        held, note = case.sealed, note[: limits.NOTE_CHARACTERS]
        same_marks = held and (held.ambiguous, held.note) == (ambiguous, note or held.note)
        if held and held.label == label and (case.asked or same_marks):
            if row is not None and self.state.rows[source].get(case.id) != row:
                self._write("row", {"case": case.id, "source": source, "row": row})
            return False
        self._question = self._question or digest(self.state.frozen["question"])
        fields = {"case": case.id, "content": case.content, "label": label}
        marks = {"labeller": labeller, "ambiguous": ambiguous, "time": self._time}
        seal = digest(
            self.state.round, case.id, case.content, self._question, label, *marks.values()
        )
        more = {"seal": seal, "source": source, "exposed": exposed, "note": note, "row": row}
        self._write("seal", fields | marks | more)
        return True

    def answer(self, case: Case, model: str, seal: Seal | None, outcome: Answer | Failure) -> None:
        """Record what a model said, under the seal that stood when it was asked."""
        if not self.state.triage and not (seal and seal in (case.seal, *case.earlier)):
            raise NullbandError(f'The case "{case.id}" has no such seal, so it takes no answer.')
        if case.id in self.state.answers[model]:
            return
        fields: Record = {"case": case.id, "model": model}
        if isinstance(outcome, Answer):
            fields |= {"entry": self.state.models[model]["entry"], "seal": seal and seal.hash}
        fields |= {name: getattr(outcome, name) for name in outcome.__slots__}
        self._write("answer" if isinstance(outcome, Answer) else "failure", fields)

    def _write(self, kind: str, fields: Record) -> None:
        kept = {
            k: v
            for k, v in fields.items()
            if v or not (v is None or v is False or v in ("", (), {}))
        }
        self._add({"kind": kind, **kept})
