"""The one queue of review cases and audits. Nothing that it gives out tells them apart."""

from collections.abc import Collection
from typing import NamedTuple

from nullband.core.errors import require
from nullband.core.values import fold
from nullband.deployment.log import QUEUE_ORDER, Log


class Card(NamedTuple):
    """`number` is that of its latest label or skip. For a skip, `note` holds the reason."""

    row: int
    text: str
    number: int | None
    label: str | None
    labeller: str | None
    ambiguous: int | None
    note: str | None


class Queue:
    """With `skipped`, cases that were skipped before the queue was made come round again."""

    def __init__(self, log: Log, *, skipped: bool = False) -> None:
        self._log = log
        again = (log.value("SELECT max(number) FROM labels") or 0) if skipped else 0
        self._open = f"place IS NOT NULL AND label IS NULL AND coalesce(number, 0) <= {again}"

    @property
    def left(self) -> int:
        return int(self._log.value(f"SELECT count(*) FROM latest WHERE {self._open}"))

    def first(self, taken: Collection[int], preferred: int | None = None) -> int | None:
        """The next case that nobody else holds."""
        waiting = f"SELECT row FROM latest WHERE {self._open}"
        if preferred not in taken and self._log.value(f"{waiting} AND row = ?", preferred):
            return preferred
        rows = self._log.rows(f"{waiting} ORDER BY {QUEUE_ORDER} LIMIT ?", len(taken) + 1)
        return next((row for (row,) in rows.fetchall() if row not in taken), None)

    def card(self, row: int) -> Card:
        sql = f"SELECT {', '.join(Card._fields)} FROM latest WHERE row = ?"
        return Card(*self._log.rows(sql, row).fetchone())

    def label(self, row: int, label: str, labeller: str, *, ambiguous: bool, note: str) -> None:
        """Its own labeller may change a label until the next run seals it."""
        with self._log.writing():
            if (card := self.card(row)).label:
                require(
                    fold(card.labeller or "") == fold(labeller),
                    "Someone else has labelled this case meanwhile. Reload the page.",
                )
                require(
                    card.label == label or (card.number or 0) > self._log.sealed_through,
                    "The monitor has read this label, so it is sealed and cannot be changed.",
                )
                if (card.number or 0) <= self._log.sealed_through:
                    return
            self._log.add_label(row, label, labeller, ambiguous=ambiguous, note=note)

    def skip(self, row: int, labeller: str, reason: str) -> None:
        with self._log.writing():
            require(not self.card(row).label, "This case has a label, so it cannot be skipped.")
            self._log.add_label(row, None, labeller, note=reason)
