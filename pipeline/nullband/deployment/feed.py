"""A deployment's cases in the order in which they got their final answer, a page at a time.

Each question's log numbers its own final answers, and a cursor holds a place in each log. The logs
are merged by time. A case is given when the cursor passes the last of its questions' answers, and
again when it passes a correction. It is given as it stood then, so a later label changes no page.
"""

import base64
import heapq
import sqlite3
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import orjson

from nullband.core.errors import NullbandError
from nullband.core.hashing import digest
from nullband.deployment.deployment import Deployed, Logs
from nullband.deployment.outcomes import Outcome, outcome_of
from nullband.store.decision_log import Log

_FINALS = """SELECT f.number, moment, case_id, decision, audit, answer, reason, l.label, labeller,
    EXISTS (SELECT 1 FROM labels e WHERE e.row = f.row AND e.number < f.label) AS is_later
FROM finals f JOIN decisions d ON d.row = f.row LEFT JOIN labels l ON l.number = f.label"""
_AT_ONCE = 200
_MOST_PASSED = 20_000
"""A page ends after so many answers, even if their cases all still wait for another question."""

_Place = tuple[int, str]
"""The number of the last answer that was passed in a log, and a short hash of that answer."""


class BadCursor(NullbandError):
    """No feed has given this text as a cursor."""


class ForeignCursor(NullbandError):
    """The logs do not hold the answers that the cursor has passed."""


class FeedPage(NamedTuple):
    """Each case is an id with each question's outcome. `more` says that the next page is ready."""

    cases: list[tuple[str, dict[str, Outcome]]]
    next: str
    more: bool


def feed_page(logs: Logs, after: str, limit: int) -> FeedPage:
    """An empty cursor is the beginning."""
    places = _decoded(after) if after else {}
    passed = {own: _checked(log, places.get(own.name)) for own, log in logs.items()}
    lines = [_after(own, log, passed[own]) for own, log in logs.items()]
    merged = heapq.merge(*lines, key=lambda pair: pair[1]["moment"])
    cases, last = [], {}
    for own, final in islice(merged, _MOST_PASSED):
        passed[own], last[own.name] = final["number"], final
        if not _only_agrees(own, final) and (outcomes := _whole_case(logs, passed, own, final)):
            cases.append((final["case_id"], outcomes))
            if len(cases) == limit:
                break
    places |= {name: _place(final) for name, final in last.items()}
    return FeedPage(cases, _encoded(places), next(merged, None) is not None)


def _after(own: Deployed, log: Log, number: int) -> Iterator[tuple[Deployed, sqlite3.Row]]:
    sql = f"{_FINALS} WHERE f.number > ? ORDER BY f.number LIMIT {_AT_ONCE}"
    while finals := log.rows(sql, number).fetchall():
        yield from ((own, final) for final in finals)
        number = finals[-1]["number"]


def _only_agrees(own: Deployed, final: sqlite3.Row) -> bool:
    """Whether it is a first label that repeats the answer which the policy gave alone."""
    if final["label"] is None or final["is_later"]:
        return False
    return bool(final["label"] == outcome_of(own.question, final).answer)


def _whole_case(
    logs: Logs, passed: dict[Deployed, int], answered: Deployed, final: sqlite3.Row
) -> dict[str, Outcome] | None:
    """None while another question's answer is to come. One that was added since has none."""
    sql = f"{_FINALS} WHERE case_id = ? AND +f.number <= ? ORDER BY +f.number DESC LIMIT 1"
    case_id, outcomes = final["case_id"], {}
    for own, log in logs.items():
        row = final if own is answered else log.rows(sql, case_id, passed[own]).fetchone()
        if row:
            outcomes[own.name] = outcome_of(own.question, row, row["label"], row["labeller"])
        elif log.value("SELECT 1 FROM received WHERE case_id = ?", case_id):
            return None
    return outcomes


def _place(final: sqlite3.Row) -> _Place:
    return final["number"], digest(final["case_id"], final["moment"])[:8]


def _checked(log: Log, place: _Place | None) -> int:
    """A restored log gives the lost numbers to other answers, which the cursor would skip."""
    if place is None:
        return 0
    final = log.rows(f"{_FINALS} WHERE f.number = ?", place[0]).fetchone()
    if not final or _place(final) != place:
        raise ForeignCursor(
            "This cursor is another deployment's, or the log was restored from an older copy. "
            'Leave out "after" to read the feed from its beginning.'
        )
    return place[0]


def _encoded(places: dict[str, _Place]) -> str:
    return base64.urlsafe_b64encode(orjson.dumps(places)).decode().rstrip("=")


def _decoded(cursor: str) -> dict[str, _Place]:
    try:
        stated = orjson.loads(base64.urlsafe_b64decode(f"{cursor}=="))
        places = {name: (number, check) for name, (number, check) in stated.items()}
        if all(type(n) is int and 0 < n < 2**63 and type(c) is str for n, c in places.values()):
            return places
    except (ValueError, TypeError, AttributeError):
        pass
    raise BadCursor('"after" is not a cursor. Give the "next" of the last page, as it came.')
