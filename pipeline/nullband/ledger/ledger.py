"""A ledger on disk: following it as it grows, and adding to it under its lock."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from mmap import ACCESS_READ, mmap
from pathlib import Path

from nullband.core.errors import NullbandError
from nullband.core.files import locked, signature, sync_path
from nullband.core.question import ONLY_QUESTION
from nullband.core.witness import Witness
from nullband.ledger.chain import Chain
from nullband.ledger.checkpoint import EVERY_BYTES, Checkpoint, load_checkpoint, save_checkpoint
from nullband.ledger.entry import Entry
from nullband.ledger.merge import Merged, merge_file
from nullband.ledger.records import Record
from nullband.ledger.state import State
from nullband.ledger.witness import (
    SHORT_HEAD,
    last_run,
    last_write,
    leave_witness,
    witnessed_rounds,
)
from nullband.study.study import Study


class _Copies(threading.local):
    """A Ledger is for one thread at a time. Threads meet only in the file, as processes do."""

    def __init__(self) -> None:
        self.by_path: dict[Path, Ledger] = {}


_copies = _Copies()


class Ledger:
    """One round's ledger. `read` follows the file, whoever else writes to it."""

    _signature: str | None
    _seen: set[str]
    _states: dict[str, State]
    _repairs: list[Record]

    def __init__(self, study: Study, round_name: str) -> None:
        self._study, self._round = study, round_name
        self.path, self._writing = study.ledger_path(round_name), False
        self._forget()

    @staticmethod
    def of(study: Study, round_name: str) -> "Ledger":
        """This thread's own copy, so that a long ledger is read through only once."""
        path = study.ledger_path(round_name)
        if path not in _copies.by_path:
            _copies.by_path[path] = Ledger(study, round_name)
        return _copies.by_path[path]

    @staticmethod
    def hand_over() -> "dict[Path, Ledger]":
        """This thread gives up its copies, for another thread to `take_over`."""
        copies, _copies.by_path = _copies.by_path, {}
        return copies

    @staticmethod
    def take_over(copies: "dict[Path, Ledger]") -> None:
        _copies.by_path = copies

    @staticmethod
    def rounds(study: Study) -> list[str]:
        """Every round that has or had a ledger, whether or not the study still names it."""
        files = study.ledger_path("any").parent.glob("[a-z0-9]*.jsonl")
        return sorted({path.stem for path in files} | witnessed_rounds(study))

    @property
    def head(self) -> str:
        return self._chain.head.decode()

    @property
    def losses(self) -> list[Record]:
        """The records of the losses that the user has accepted."""
        self.read()
        return [record for record in self._repairs if record["kind"] == "loss"]

    def read(self, question: str = ONLY_QUESTION) -> State:
        """An error if the file is damaged, or has lost records that it is known to have had."""
        if not self._writing and signature(self.path) != self._signature:
            self._require_whole()
        return self._state(question)

    def states(self) -> dict[str, State]:
        """Those of every question that it has records of."""
        self.read()
        return dict(self._states)

    def mentions(self, word: str) -> bool:
        """Whether the word stands anywhere in the file. Nothing is parsed or checked."""
        with suppress(OSError, ValueError), self.path.open("rb") as file:
            return mmap(file.fileno(), 0, access=ACCESS_READ).find(word.encode()) >= 0
        return False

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
        self._follow("", afresh=True)
        self._require_whole()
        return self._chain.lines, head is not None and self._chain.holds(head)

    @contextmanager
    def writing(self, question: str = ONLY_QUESTION) -> Iterator[Entry]:
        """Add records under the lock. They are on disk when this ends, or none of them is."""
        with self._locked():
            self._require_whole()
            with self._appending(question) as entry:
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
        models = sorted({model for state in self._states.values() for model in state.facts.served})
        leave_witness(self._study, self._round, Witness(self.head, models))

    def _require_whole(self) -> None:
        if lost := self.lost():
            raise NullbandError(
                f"ledger/{self.path.name} was removed, cut short or replaced: it had the head "
                f"{lost.head}, which is not in it now. Restore it from a copy or from version "
                "control. To go on without the lost labels and answers: "
                f"nullband verify {self._round} --accept-loss"
            )

    def _follow(self, wanted: str, *, afresh: bool = False) -> None:
        """Read what is new. `_seen` notes the `wanted` head, which saves looking for it again."""
        if (now := signature(self.path)) == self._signature:
            return
        if not self._chain.continues():
            self._forget()
            if not afresh and (saved := load_checkpoint(self._checkpoint, self.path)):
                self._chain.resume(saved.position)
                self._states, self._repairs, self._saved_at = (
                    saved.states,
                    saved.repairs,
                    saved.position.offset,
                )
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
        if not afresh:
            self._save_if_due()

    def _accounts_for(self, head: str) -> bool:
        """Whether the head is in the chain, or a `loss` or `merge` record says where it went."""
        replaced = {short for record in self._repairs for short in record.get("heads", ())}
        known = head == self.head or head in self._seen or head[:SHORT_HEAD] in replaced
        return known or self._chain.holds(head)

    @contextmanager
    def _appending(self, question: str = ONLY_QUESTION) -> Iterator[Entry]:
        before, self._writing = self.head, True
        try:
            with self._chain.appending() as write:

                def add(record: Record) -> None:
                    if question != ONLY_QUESTION:
                        record["question"] = question
                    write(record)
                    self._take(record)

                yield Entry(self._state(question), add)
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
        self._save_if_due()

    def _state(self, question: str) -> State:
        if question not in self._states:
            self._states[question] = State(self._round)
        return self._states[question]

    def _take(self, record: Record) -> None:
        if record["kind"] in ("loss", "merge"):
            self._repairs.append(record)
        elif record["kind"] != "ledger":
            self._state(record.get("question", ONLY_QUESTION)).apply(record)
        elif record["round"] != self._round:
            raise NullbandError(
                f'ledger/{self.path.name}, line 1: this is the ledger of "{record["round"]}". '
                "A round keeps its name."
            )

    def _apply(self, record: Record) -> None:
        try:
            self._take(record)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise self._chain.damaged(self._chain.lines) from None

    @property
    def _checkpoint(self) -> Path:
        """Not through `Study.scratch`, which writes, because a read-only study is read as well."""
        return self._study.root / ".nullband" / "checkpoints" / self._round

    def _save_if_due(self) -> None:
        if self._chain.offset - self._saved_at >= EVERY_BYTES:
            self._saved_at, now = self._chain.offset, self._chain.position
            save_checkpoint(
                self._checkpoint, self.path, Checkpoint(now, self._states, self._repairs)
            )

    def _forget(self) -> None:
        self._chain, self._states, self._repairs = Chain(self.path, self._round), {}, []
        self._signature, self._seen, self._saved_at = None, set(), 0
