"""A question's one queue of review cases and audits. Nothing that it gives out tells them apart."""

from collections.abc import Collection
from typing import NamedTuple

from nullband.core.errors import require
from nullband.core.values import fold
from nullband.store.decision_log import QUEUE_ORDER, Log

FINAL = "The monitor has read this label, so it is sealed. Its mark and note are final too."


class Waiting(NamedTuple):
    """These sort as the queue does. A case has the same `run` and `place` for every question."""

    run: int
    place: int
    case_id: str
    row: int


class Card(NamedTuple):
    """`number` is that of its latest label or skip. For a skip, `note` holds the reason."""

    case_id: str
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

    def first(self, taken: Collection[str], preferred: str) -> Waiting | None:
        """The preferred case, or else the next one, unless someone else holds it."""
        waiting = f"SELECT {', '.join(Waiting._fields)} FROM latest WHERE {self._open}"
        rows = [
            *self._log.rows(f"{waiting} AND case_id = ?", preferred),
            *self._log.rows(f"{waiting} ORDER BY {QUEUE_ORDER} LIMIT ?", len(taken) + 1),
        ]
        return next((Waiting(*row) for row in rows if row["case_id"] not in taken), None)

    def is_sealed(self, card: Card) -> bool:
        """Whether the monitor has read its label."""
        return bool(card.label) and (card.number or 0) <= self._log.sealed_through

    def card(self, row: int) -> Card:
        sql = f"SELECT {', '.join(Card._fields)} FROM latest WHERE row = ?"
        return Card(*self._log.rows(sql, row).fetchone())

    def label(self, row: int, label: str, labeller: str, *, ambiguous: bool, note: str) -> None:
        """Its own labeller may change a label until the next run seals it."""
        with self._log.writing():
            card = self.card(row)
            kept = (label, ambiguous, note) == (card.label, bool(card.ambiguous), card.note)
            sealed = self.is_sealed(card)
            require(kept or not sealed, FINAL)
            require(
                not card.label or fold(card.labeller or "") == fold(labeller),
                "Someone else has labelled this case meanwhile. Reload the page.",
            )
            if sealed:
                return
            self._log.add_label(row, label, labeller, ambiguous=ambiguous, note=note)

    def skip(self, row: int, labeller: str, reason: str) -> None:
        with self._log.writing():
            require(not self.card(row).label, "This case has a label, so it cannot be skipped.")
            self._log.add_label(row, None, labeller, note=reason)
