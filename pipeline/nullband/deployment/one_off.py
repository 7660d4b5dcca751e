"""`nullband decide`: a batch with no queue, whose log is a journal beside the file it writes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from nullband.core import progress
from nullband.core.errors import NullbandError, require
from nullband.core.hashing import digest, file_digest
from nullband.core.rows import Row
from nullband.deployment.batch import AT_ONCE, Batch, Pattern, Settled, columns_of
from nullband.deployment.decision_files import require_room, require_writable, write_decisions
from nullband.deployment.inbox import Arrival, Inbox, respelt
from nullband.inputs.tables.table import quoted
from nullband.policy.answering import AnswersFile, entries_of, entry_of
from nullband.policy.policy import Policy
from nullband.policy.rules import require_combinable, stages
from nullband.schemas.policy import SIDES, Cut
from nullband.store.decision_log import Key, Log
from nullband.store.log_file import open_journal
from nullband.study.models import RecordedModel, identity
from nullband.study.settings import WAIT_DAYS

_DECIDED_BY = (
    *("signal", "audit_share", "model", "served_model"),
    *("question", "questions", "gates", "projection", "code", "sources"),
)
_OF_A_CUT = (
    *("cutoff", "measure", "target", "n", "n_right"),
    *("share", "accuracy", "lower_bound", "level"),
)
# The cases of this run. `case_id` is as the journal spells it, and `given_id` as the input does.
_ARRIVED = """CREATE TEMP TABLE arrived (
    position INTEGER PRIMARY KEY, case_id TEXT UNIQUE, basis TEXT, given_id TEXT
)"""
_WITH_DECISION = """arrived r LEFT JOIN decisions d
    ON (d.case_id, d.basis, d.question) = (r.case_id, r.basis, ?1)"""
_ITS_WAITS = "waits WHERE (case_id, basis, question) = (r.case_id, r.basis, ?1)"
_UNDECIDED = f"""
SELECT position, (SELECT count(*) FROM {_ITS_WAITS}) FROM {_WITH_DECISION} WHERE d.row IS NULL
"""
_OUTCOMES = f"""
SELECT given_id AS case_id, ?1 AS question, coalesce(decision, 'review') AS decision, audit, answer,
    probability, signal, coalesce(d.model, w.model) AS model, served_model,
    coalesce(d.reason, w.reason) AS reason, coalesce(d.cost_usd, w.cost_usd) AS cost_usd,
    d.row IS NULL AS waits
FROM {_WITH_DECISION} LEFT JOIN waits w
    ON w.number = CASE WHEN d.row IS NULL THEN (SELECT max(number) FROM {_ITS_WAITS}) END
ORDER BY position
"""


@dataclass(frozen=True, slots=True)
class _AsWritten:
    """What a journal's basis hashes of a document. Stored journals depend on these fields."""

    text: str
    meta: Mapping[str, object]
    front_matter: str


@dataclass
class Totals:
    """Of the rows in the file. `retry` counts the failures that another run asks about again."""

    decisions: Counter[str] = field(default_factory=Counter)
    audits: int = 0
    cost_usd: float | None = None
    retry: int = 0
    failures: Counter[str] = field(default_factory=Counter)

    def add(self, row: Row) -> Row:
        self.decisions[row["decision"]] += 1
        self.audits += row["audit"]
        self.retry += row["waits"]
        if row["cost_usd"] is not None:
            self.cost_usd = (self.cost_usd or 0) + row["cost_usd"]
        if row["decision"] == "review" and row["answer"] is None and row["signal"] is None:
            self.failures[row["reason"] or ""] += 1
        return row


class OneOff(Batch):
    """Get one with `planned`. It reads the whole input first, before anything is paid for.

    `terms` is a hash of what decisions rest on. A case is decided anew when they or its document
    change. `held` names the rows that have no id.
    """

    def __init__(
        self,
        policies: Sequence[Policy],
        journal: Log,
        inbox: Inbox,
        answers: AnswersFile | None,
        terms: str,
        wait_days: int,
    ) -> None:
        self._journal, self._inbox, self._terms, self._wait_days = journal, inbox, terms, wait_days
        self._keys: dict[int, Key] = {}  # Of the cases in flight, by position.
        self._receive()
        self.cases: int = journal.value("SELECT count(*) FROM arrived")
        self.held = inbox.held()
        self._lacks = [bytearray(inbox.size) for _ in policies]
        for policy, lacks in zip(policies, self._lacks, strict=True):
            for position, tries in journal.rows(_UNDECIDED, policy.question_name):
                lacks[position] = min(1 + tries, 255)
        groups = Counter(zip(*self._lacks, strict=True))
        super().__init__(dict.fromkeys(policies, journal), groups, answers)

    def write(self, out: Path) -> Totals:
        totals = Totals()
        with progress.task("Writing the decisions"):
            write_decisions(out, map(totals.add, self._outcomes()))
        return totals

    def _outcomes(self) -> Iterator[Row]:
        """A row for each case and question, in order. One that `waits` is a review."""
        cursors = [self._journal.rows(_OUTCOMES, policy.question_name) for policy in self._logs]
        names = [column[0] for column in cursors[0].description]
        for rows in zip(*cursors, strict=True):
            for row in rows:
                yield dict(zip(names, row, strict=True), audit=bool(row["audit"]))

    def _receive(self) -> None:
        """A row that is repeated counts once."""
        journal, inbox = self._journal, self._inbox
        journal.rows(_ARRIVED)
        left = inbox.read(range(inbox.size))
        while part := list(islice(left, AT_ONCE)):
            with journal.writing():
                for given, case in zip(part, respelt(part, self._known), strict=True):
                    basis = self._basis(case.case_id, case)
                    row = (case.position, case.case_id, basis, given.case_id)
                    added = journal.rows("INSERT OR IGNORE INTO arrived VALUES (?,?,?,?)", *row)
                    if not added.rowcount:
                        self._require_repeated(case, basis)

    def _known(self, *near: str) -> list[str]:
        where = "WHERE case_id = ?1 OR case_id >= ?2 AND case_id < ?3"
        known = (f"SELECT case_id FROM {table} {where}" for table in ("arrived", "decisions"))
        found = ([case for (case,) in self._journal.rows(sql, *near)] for sql in known)
        return next(filter(None, found), [])

    def _require_repeated(self, case: Arrival, basis: str) -> None:
        differs = "SELECT position FROM arrived WHERE case_id = ? AND basis <> ?"
        if (first := self._journal.value(differs, case.case_id, basis)) is not None:
            raise NullbandError(
                f"Two different rows have the id {quoted(case.case_id)} "
                f"({self._inbox.where([first, case.position])}). Give each case an id of its own."
            )

    def _basis(self, case_id: str, case: Arrival) -> str:
        read: str | _AsWritten
        if isinstance(case.read, str):
            read = case.read
        else:
            raw = case.read.raw or case.read
            read = _AsWritten(raw.text, raw.meta, raw.front_matter)
        return digest(self._terms, case_id, read)[:32]

    def _arrivals(self, pattern: Pattern) -> Iterator[Arrival]:
        """A file is read again here. If it has changed since, it is not sent under the old key."""
        patterns = enumerate(zip(*self._lacks, strict=True))
        arrived = "SELECT case_id, basis FROM arrived WHERE position = ?"
        for case in self._inbox.read(position for position, own in patterns if own == pattern):
            case_id, basis = self._journal.rows(arrived, case.position).fetchone()
            self._keys[case.position] = Key(case_id, basis, case.content)
            yield case if self._basis(case_id, case) == basis else case._replace(changing=True)

    def _log(self, policy: Policy, settled: Settled) -> None:
        question = policy.question_name
        for case, decisions in settled:
            key, found = self._keys[case.position], decisions[policy]
            if found.retry and (case.changing or not self._has_waited(key, question)):
                self._journal.add_wait(key, question, columns_of(found), found.paid)
            else:
                self._journal.decide(key, question, columns_of(found))

    def _logged(self, settled: Settled) -> None:
        for case, _ in settled:
            del self._keys[case.position]

    def _has_waited(self, key: Key, question: str) -> bool:
        first = "SELECT min(time) FROM waits WHERE (case_id, basis, question) = (?,?,?)"
        since = self._journal.value(first, key.case_id, key.basis, question)
        waited = datetime.now(UTC) - datetime.fromisoformat(since) if since else timedelta()
        return waited.days >= self._wait_days

    def _spent(self) -> float:
        return self._journal.spent()


@contextmanager
def planned(
    policies: Sequence[Policy],
    source: Path,
    out: Path,
    *,
    id_column: str | None = None,
    answers: Path | None = None,
    wait_days: int = WAIT_DAYS,
) -> Iterator[OneOff]:
    """Nothing is sent before its `decide` is called."""
    for policy in policies:
        policy.require_standing()
    if any(isinstance(entry, RecordedModel) for entry in entries_of(policies)):
        require(
            answers or not source.is_dir(),
            "This policy is for recorded answers. Name the table that has them with --answers.",
        )
        answers = answers or source
    else:
        require(not answers, "This policy asks its model itself. Leave out --answers.")
    require_combinable(policies)
    require_writable(out)
    out = out.resolve()
    beside = out.with_name(f"{out.name}.journal")
    own = {
        out,
        beside,
        beside.with_name(f"{beside.name}-wal"),
        answers.resolve() if answers else out,
    }
    inbox = Inbox(source, policies[0].content, id_column=id_column, skip=own)
    together = answers and answers.resolve() == source.resolve()
    table = AnswersFile(answers, inbox.id_column if together else None) if answers else None
    terms = digest(
        [list(map(_terms, stages([policy]))) for policy in policies],
        table and [file_digest(table.path), table.id_column],
    )
    with open_journal(beside) as journal:
        with progress.task("Reading the documents"):
            batch = OneOff(policies, journal, inbox, table, terms, wait_days)
        require(batch.cases, batch.held or f"{source} holds no document.")
        require_room(out, batch.cases * len(policies))
        yield batch


def _terms(policy: Policy) -> object:
    """What a decision rests on. A higher cap or another pace leaves it standing.

    Journals file their rows under its hash, so it must stay the same for a migrated policy.
    """
    content = policy.content
    options = {option: _cut_terms(cut) for option, cut in content["options"].items()}
    terms: list[object] = [*(_cut_terms(content[side]) for side in SIDES), options]
    terms += [content.get(key) for key in _DECIDED_BY]
    terms += filter(None, [content["uncertified_gates"], content["judge"]])
    return terms, identity(entry_of(policy))


def _cut_terms(cut: Cut | None) -> dict[str, object] | None:
    return {key: value for key, value in cut.items() if key in _OF_A_CUT} if cut else None
