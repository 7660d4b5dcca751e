"""A question's one queue of review cases and audits. Nothing that it gives out tells them apart.

The newest run comes first, so that no audit waits behind the backlog of earlier ones. Within a run
the order is random. No part of the order depends on a case's kind.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from nullband.store.decision_log import QUEUE_ORDER, Log

_FRONT, _END = (2**62, 0), (-1, 0)
_SKIPPED = "EXISTS (SELECT 1 FROM labels l WHERE l.row = d.row)"


class WaitingCase(NamedTuple):
    """These sort as the queue does. A case has the same `age` and `place` for every question.

    `age` is the negative of its run's number. `put_off` marks one that was skipped before.
    """

    put_off: bool
    age: int
    place: int
    case_id: str


class WaitingCases:
    """It follows the log, and reads only what that has gained. `done` counts from its making.

    Cases that were skipped before it was made come round again: after the others or, with
    `skipped`, before them.
    """

    def __init__(self, log: Log, *, skipped: bool = False) -> None:
        self._log = log
        again = log.value("SELECT max(number) FROM labels") or 0
        # Whether the decision `d` waited for a person when the log had a given number of labels.
        self._waits = (
            "row = (SELECT max(row) FROM decisions WHERE case_id = d.case_id) AND "
            "place IS NOT NULL AND NOT EXISTS (SELECT 1 FROM labels l WHERE l.row = d.row "
            f"AND l.number <= ? AND (l.label IS NOT NULL OR l.number > {again}))"
        )
        self._lines = [f"NOT {_SKIPPED}", _SKIPPED][:: -1 if skipped else 1]
        self.left = self.done = self._rows = self._labels = 0
        self._fronts: dict[str, tuple[int, int]] = {}  # No case waits before this run and place.
        self.follow()

    def follow(self) -> None:
        rows, labels = self._log.rows(
            "SELECT (SELECT coalesce(max(row), 0) FROM decisions), "
            "(SELECT coalesce(max(number), 0) FROM labels)"
        ).fetchone()
        count = f"SELECT count(*) FROM decisions d WHERE {self._waits}"
        if self._rows and labels > self._labels:
            closed = self._log.value(
                f"{count} AND row IN "
                "(SELECT row FROM labels WHERE number > ? AND number <= ? AND +row <= ?)",
                *(self._labels, self._labels, labels, self._rows),
            )
            self.left, self.done = self.left - closed, self.done + closed
        if rows > self._rows:
            self.left += self._log.value(
                f"{count} AND row > ? AND row <= ?", labels, self._rows, rows
            )
            self._fronts.clear()
        self._rows, self._labels = rows, labels

    def first(self, taken: Collection[str], preferred: str) -> WaitingCase | None:
        """The preferred case, or else the next one, unless someone else holds it."""
        self.follow()
        if preferred not in taken and (own := self._cases("case_id = ?", preferred, most=1)):
            return WaitingCase(False, -own[0][0], *own[0][1:])
        for put_off, line in enumerate(self._lines):
            for run, place, case in self._ahead(line, len(taken) + 1):
                if case not in taken:
                    return WaitingCase(bool(put_off), -run, place, case)
        return None

    def with_texts(self) -> Iterator[tuple[WaitingCase, str | None, str]]:
        """Every waiting case, in no order, with the hash of its content and its text."""
        self.follow()
        columns = f"{self._lines[1]}, -run, place, case_id, content, text"
        sql = f"SELECT {columns} FROM texts JOIN decisions d USING (row) WHERE {self._waits}"
        for put_off, age, place, case, content, text in self._log.rows(sql, self._labels):
            yield WaitingCase(bool(put_off), age, place, case), content, text

    def _ahead(self, line: str, most: int) -> list[tuple[int, int, str]]:
        run, place = self._fronts.get(line, _FRONT)
        ahead = self._cases(f"{line} AND run = ? AND place >= ?", run, place, most=most)
        ahead += self._cases(f"{line} AND run < ?", run, most=most - len(ahead))
        self._fronts[line] = ahead[0][:2] if ahead else _END
        return ahead

    def front(self, most: int) -> list[WaitingCase]:
        """The first cases in line, whoever holds them."""
        self.follow()
        found: list[WaitingCase] = []
        for put_off, line in enumerate(self._lines):
            ahead = self._ahead(line, most - len(found)) if len(found) < most else []
            found += [WaitingCase(bool(put_off), -run, place, case) for run, place, case in ahead]
        return found

    def _cases(self, where: str, *values: object, most: int) -> list[tuple[int, int, str]]:
        sql = f"SELECT run, place, case_id FROM decisions d WHERE {self._waits} AND {where} "
        rows = self._log.rows(f"{sql} ORDER BY {QUEUE_ORDER} LIMIT ?", self._labels, *values, most)
        return list(map(tuple, rows))


def queue_front(logs: dict[str, Log], most: int) -> list[tuple[str, str, list[str]]]:
    """The first cases of several questions' queues: each id, its text and its open questions."""
    fronts = sorted(case for log in logs.values() for case in WaitingCases(log).front(most))
    sql = "SELECT place, label, text FROM latest WHERE case_id = ? ORDER BY row DESC LIMIT 1"
    found = []
    for case_id in list(dict.fromkeys(case.case_id for case in fronts))[:most]:
        texts = {
            question: row["text"]
            for question, log in logs.items()
            if (row := log.rows(sql, case_id).fetchone())
            and row["place"] is not None
            and row["label"] is None
        }
        if texts:  # Or else it was labelled just now.
            found.append((case_id, next(iter(texts.values())), list(texts)))
    return found
