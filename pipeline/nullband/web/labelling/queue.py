"""The cases that still need a label, in the order of the round's design."""

from collections.abc import Collection

import polars as pl

from nullband.protocol.designs import design_of
from nullband.protocol.frozen import OpenRound
from nullband.protocol.guided import pass_over
from nullband.protocol.payloads import unchanged


class Queue:
    """With `skipped`, cases that were skipped before the queue was made come round again."""

    def __init__(self, round_: OpenRound, *, skipped: bool) -> None:
        self.round, self._state, self._skipped = round_, round_.state, skipped
        self._design, self._closed = design_of(round_), set[str]()
        self._fill()

    @property
    def left(self) -> int:
        wanted = self._design.labels_left() if self._design.adaptive else 0
        return max(wanted, len(self.open))

    @property
    def done(self) -> int:
        return len(self.order) - len(self.open)

    @property
    def may_end_early(self) -> bool:
        return self._design.adaptive

    def _fill(self) -> None:
        round_, skipped = self.round, self._skipped
        self._mark, order = self._state.mark, self._design.to_label()["case_id"]
        unlabelled = ~pl.col("sealed") & (skipped | ~pl.col("skipped"))
        waiting = self._state.cases(where=~pl.col("sealed"))["case_id"]
        gone = waiting.filter(~waiting.is_in(round_.corpus.ids.implode()))
        drop = len(gone) and not self._design.adaptive
        self.order = order.filter(~order.is_in(gone.implode())) if drop else order
        open_ = self._state.cases(where=unlabelled)["case_id"]
        open_ = open_.filter(~open_.is_in(list(self._closed)))
        self.open = self.order.filter(self.order.is_in(open_.implode()))

    def follow(self) -> bool:
        """Take in what the ledger has gained. False if the queue must be made again."""
        state = self.round.state
        if state is not self._state or state.mark.cases != self._mark.cases:
            return False
        touched, self._mark = state.touched_since(self._mark), state.mark
        if touched and self._design.adaptive:
            self._fill()
        self._close(touched)
        return True

    def first(self, taken: Collection[str], preferred: str = "") -> str | None:
        """The next case that nobody else holds and whose document can be shown."""
        while True:
            free = (case for case in self.open.head(len(taken) + 1) if case not in taken)
            held = preferred and preferred not in taken and preferred in self.open
            case = preferred if held else next(free, None)
            if case is None or len(unchanged(self.round, pl.Series([case]))):
                return case
            if self._design.adaptive:
                pass_over(self.round, [case])
                self.follow()
            self._close([case])

    def _close(self, ids: Collection[str]) -> None:
        if ids:
            self._closed.update(ids)
            self.open = self.open.filter(~self.open.is_in(list(ids)))
