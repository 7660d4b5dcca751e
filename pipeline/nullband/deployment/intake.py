"""What a deployment keeps of each case from when it is seen until it is decided.

Cases are decided from here and never from the inbox, which may have been replaced by then.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import orjson

from nullband.core import progress
from nullband.core.document import from_parts, parts_of
from nullband.core.errors import NullbandError, require
from nullband.core.rows import Row
from nullband.core.summary import Summary
from nullband.deployment.batch import AT_ONCE
from nullband.deployment.deployment import Deployed, Deployment, Logs
from nullband.deployment.inbox import CHANGING, QUIET_SECONDS, Arrival, Inbox, respelt
from nullband.ledger.records import Answer, Failure
from nullband.policy.answering import AnswersFile, entry_of, recorded
from nullband.policy.rules import stages
from nullband.store.decision_log import Log, now
from nullband.study.models import RecordedModel

Recorded = Mapping[str, Answer | Failure]
"""A case's recorded answer from each model, by the model's name."""

_LookUps = dict[str, Callable[[str], Answer | Failure]]

_IDS_AT_ONCE = 64
_IS_FIRST = "NOT EXISTS (SELECT 1 FROM kept e WHERE e.case_id = k.case_id AND e.number < k.number)"
_HAS_DECIDED_TEXT = (
    "EXISTS (SELECT 1 FROM decisions d WHERE d.case_id = k.case_id AND d.content NOT NULL)"
)
# The labelling page has one card for an id, so a new text stands behind an open one.
_HAS_OPEN_CARD = """(
    SELECT place NOT NULL AND label IS NULL AND (audit OR number IS NULL) FROM latest d
    WHERE d.case_id = k.case_id ORDER BY row DESC LIMIT 1
)"""


class Kept(NamedTuple):
    """`day` is when it came, and `tries` counts the failed requests since."""

    case_id: str
    content: str | None
    day: str
    tries: int
    reason: str | None


class Intake:
    """Of one question. An id's texts are dealt with in the order in which they came."""

    def __init__(self, log: Log) -> None:
        self._log = log

    def decided(self, case_id: str) -> list[str | None]:
        """The hashes of the id's texts that have a decision."""
        sql = "SELECT content FROM decisions WHERE case_id = ?"
        return [content for (content,) in self._log.rows(sql, case_id)]

    def lacks(self, case: Arrival) -> bool:
        """Whether no decision is about this text. A file that cannot be read replaces nothing."""
        decided = self.decided(case.case_id)
        return not decided or case.content not in (None, *decided)

    def first_text(self, case_id: str) -> str | None:
        """The hash of the whole text that waits under this id, if one does."""
        sql = "SELECT content FROM kept WHERE case_id = ? AND NOT changing ORDER BY number"
        found: str | None = self._log.value(sql, case_id)
        return found

    def received(self, ids: Sequence[str]) -> set[str]:
        """Those that were seen before. Each statement costs a thread its turn, so this is one."""
        found: set[str] = set()
        for start in range(0, len(ids), _IDS_AT_ONCE):
            part = ids[start : start + _IDS_AT_ONCE]
            sql = f"SELECT case_id FROM received WHERE case_id IN ({','.join('?' * len(part))})"
            found.update(case for (case,) in self._log.rows(sql, *part))
        return found

    def receive(self, ids: Sequence[str], day: date) -> None:
        for start in range(0, len(ids), _IDS_AT_ONCE):
            part = ids[start : start + _IDS_AT_ONCE]
            rows = ",".join(f"(?{number + 3},?1,?2)" for number in range(len(part)))
            self._log.rows(f"INSERT OR IGNORE INTO received VALUES {rows}", now(), str(day), *part)

    def keep(self, case: Arrival, answers: Recorded, day: date, *, is_new: bool) -> None:
        """Of a received id. `is_new` says that this is the first that the log hears of it."""
        stored = _packed(case, answers)
        if is_new or not self._mend(case, stored):
            self._log.rows(
                "INSERT INTO kept (case_id, content, time, day, changing, arrival) "
                "VALUES (?,?,?,?,?,?)",
                *(case.case_id, case.content, now(), day.isoformat(), case.changing, stored),
            )

    def _mend(self, case: Arrival, stored: bytes) -> bool:
        """It takes the place of a text that was still changing, empty or unreadable.

        Gives whether what the log holds now stands for it.
        """
        log, key = self._log, (case.case_id, case.content)
        if not case.content and log.value(
            "SELECT 1 FROM kept WHERE case_id = ? AND content NOT NULL", case.case_id
        ):
            return True
        log.rows(
            "DELETE FROM kept WHERE case_id = ? AND content IS NOT ? "
            "AND (changing OR content IS NULL)",
            *key,
        )
        again = log.rows(
            "UPDATE kept SET arrival = ?, changing = changing AND ? "
            "WHERE case_id = ? AND content IS ?",
            *(stored, case.changing, *key),
        )
        return again.rowcount > 0

    def settle(self) -> None:
        """A text that seemed to be changing, and has not changed since, is whole."""
        quiet = datetime.now(UTC) - timedelta(seconds=QUIET_SECONDS)
        recent = (f"{quiet:%Y-%m-%dT%H:%M:%SZ}", now())
        self._log.rows("UPDATE kept SET changing = 0 WHERE time NOT BETWEEN ? AND ?", *recent)
        self._log.rows("UPDATE kept SET reason = ? WHERE changing", CHANGING)

    def due(self) -> list[Kept]:
        """Those that the policy is to decide."""
        return self._select(f"NOT changing AND {_IS_FIRST} AND NOT {_HAS_DECIDED_TEXT}")

    def waiting(self) -> list[Kept]:
        """One for each id that has no decision."""
        return self._select(f"{_IS_FIRST} AND NOT {_HAS_DECIDED_TEXT}")

    def new_texts(self, *, behind: bool = False) -> list[Kept]:
        """Of ids that are decided. Those `behind` an open card cannot go to a person yet."""
        where = f"NOT changing AND {_IS_FIRST} AND {_HAS_DECIDED_TEXT}"
        return self._select(f"{where} AND {_HAS_OPEN_CARD} = {int(behind)}")

    def arrival(self, case_id: str) -> Arrival | None:
        """None if a server has decided it meanwhile."""
        if not (stored := self._stored(case_id)):
            return None
        read, texts = stored["read"], stored["texts"]
        if not isinstance(read, str):
            read = from_parts(read, is_row=texts is not None)
        return Arrival.of(case_id, read, None if texts is None else tuple(texts))

    def answer(self, case_id: str, model: str) -> Answer | Failure:
        if (found := self._stored(case_id).get("recorded", {}).get(model)) is None:
            return Failure("the inbox's answers could not be read", retry=True)
        if isinstance(found, str):
            return Failure(found, retry=False)
        served, p, confidence, *form = found
        if form:
            return Answer(served, p, "", ranked=True, votes=form[0], sure_in=form[1])
        return Answer(served, p, "", confidence)

    def failed(self, case: Arrival, reason: str | None) -> None:
        sql = "UPDATE kept SET tries = tries + 1, reason = ? WHERE case_id = ? AND content IS ?"
        self._log.rows(sql, reason, case.case_id, case.content)

    def stopped(self, reason: str) -> None:
        """Why the cases that were never tried wait."""
        self._log.rows("UPDATE kept SET reason = ? WHERE NOT changing AND NOT tries", reason)

    def release(self, case: Arrival) -> None:
        sql = "DELETE FROM kept WHERE case_id = ? AND content IS ?"
        self._log.rows(sql, case.case_id, case.content)

    def _select(self, where: str) -> list[Kept]:
        sql = f"SELECT {', '.join(Kept._fields)} FROM kept k WHERE {where} ORDER BY number"
        return [Kept(*row) for row in self._log.rows(sql)]

    def _stored(self, case_id: str) -> Row:
        first = "SELECT arrival FROM kept WHERE case_id = ? ORDER BY number LIMIT 1"
        stored: Row = orjson.loads(self._log.value(first, case_id) or "{}")
        return stored


def take_in(deployment: Deployment, logs: Logs, day: date, summary: Summary) -> None:
    """Keep what is new in the inbox. After a fault in it, earlier cases are still decided."""
    if deployment.settings.inbox is None:
        return
    try:
        with progress.task("Reading the inbox"):
            inbox = deployment.inbox()
            look_ups = {own: _look_ups(own, inbox, summary) for own in logs}
            unfinished, left = inbox.unfinished_row(), inbox.read(range(inbox.size))
            while part := list(islice(left, AT_ONCE)):
                part = [c._replace(changing=True) if c.position == unfinished else c for c in part]
                cases = respelt(part, partial(_known, logs))
                for own, log in logs.items():
                    with log.writing():
                        _keep(Intake(log), part, cases, look_ups[own], day)
        if held := inbox.held():
            summary.add_problem(NullbandError(held))
    except (NullbandError, OSError) as error:
        summary.add_problem(error)
    for log in logs.values():
        Intake(log).settle()


def _keep(
    intake: Intake, given: list[Arrival], cases: list[Arrival], look_ups: _LookUps, day: date
) -> None:
    """The same cases come twice: as the inbox spells their ids, and as the log does."""
    seen = intake.received(ids := [case.case_id for case in cases])
    intake.receive([case for case in ids if case not in seen], day)
    for own, case in zip(given, cases, strict=True):
        is_new = case.case_id not in seen
        seen.add(case.case_id)
        if is_new or intake.lacks(case):
            answers = {model: look_up(own.case_id) for model, look_up in look_ups.items()}
            intake.keep(case, answers, day, is_new=is_new)


def spelling(logs: Logs, case_id: str) -> str:
    """The id as the logs have it, where they know 1001 as 1001.0 or the reverse."""
    [case] = respelt([Arrival.of(case_id, "", texts=())], partial(_known, logs))
    return case.case_id


def _known(logs: Logs, *near: str) -> list[str]:
    sql = "SELECT case_id FROM received WHERE case_id = ? OR case_id >= ? AND case_id < ?"
    return [case for log in logs.values() for (case,) in log.rows(sql, *near)]


def _look_ups(own: Deployed, inbox: Inbox, summary: Summary) -> _LookUps:
    """For recorded models. If their answers cannot be read, the cases are kept without them."""
    found = {}
    for stage in stages([own.policy]):
        if isinstance(entry := entry_of(stage), RecordedModel):
            require(
                not inbox.path.is_dir(),
                "This policy is for recorded answers, so its inbox must be a table that has them.",
            )
            try:
                table = AnswersFile(inbox.path, inbox.id_column)
                found[stage.content["model"] or ""] = recorded(stage, entry, table)
            except NullbandError as error:
                summary.add_problem(error)
    return found


def _plain(own: Answer | Failure) -> str | list[Any]:
    """A judge's reasoning is left out, since it can quote the document."""
    if isinstance(own, Failure):
        return own.error
    form = [own.votes, own.sure_in] if own.ranked else []
    return [own.served, own.p, own.confidence, *form]


def _packed(case: Arrival, answers: Recorded) -> bytes:
    read = case.read
    plain = {model: _plain(own) for model, own in answers.items()}
    parts = read if isinstance(read, str) else parts_of(read)
    return orjson.dumps({"read": parts, "texts": case.texts, "recorded": plain})
