"""The cases that still need a label, kept up to date in constant time per label."""

from collections import OrderedDict
from collections.abc import Collection

from nullband.ledger import Case, State
from nullband.protocol.frozen import OpenRound
from nullband.protocol.payloads import document_of
from nullband.protocol.progress import labelling_order


class Queue:
    """With `skipped`, cases that were skipped before the queue was made come round again."""

    def __init__(self, round_: OpenRound, *, skipped: bool) -> None:
        self.round, self._state = round_, round_.state
        self._seen, self._drawn = len(self._state.touched), len(self._state.cases)
        order = [case for case in labelling_order(round_) if _can_show(round_, case)]
        self.rank = {case.id: rank for rank, case in enumerate(order, 1)}
        self.open = OrderedDict(
            (case.id, case) for case in order if not case.sealed and (skipped or not case.skipped)
        )

    def follow(self, state: State) -> bool:
        """Take in what the ledger has gained. False if the queue must be made again."""
        if state is not self._state or len(state.cases) != self._drawn:
            return False
        touched, self._seen = state.touched[self._seen :], len(state.touched)
        for name in touched:
            case = state.cases.get(name)
            if case is None or not (case.sealed or case.skipped):
                return False
            self.open.pop(name, None)
        return True

    def first(self, taken: Collection[str]) -> Case | None:
        return next((case for case in self.open.values() if case.id not in taken), None)


def _can_show(round_: OpenRound, case: Case) -> bool:
    return bool(case.sealed or document_of(round_, case))
