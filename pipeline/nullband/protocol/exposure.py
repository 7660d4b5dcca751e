"""Whether a labeller may already have seen what a model said about some content."""

from collections import defaultdict

from nullband.core.values import fold
from nullband.ledger import Case, Ledger, State
from nullband.protocol.frozen import OpenRound


class _Answered:
    """What models have answered in one round."""

    def __init__(self, state: State) -> None:
        self.state, self._size = state, _answers(state)
        self.labels: dict[str, set[str]] = defaultdict(set)
        self._columns: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for case in state.cases.values():
            if case.answered:
                self.labels[case.content].update([case.asked.label] if case.asked else [])
                self._columns[case.text].add(case.columns)

    def is_of(self, state: State) -> bool:
        return state is self.state and _answers(state) == self._size

    def holds(self, case: Case) -> bool:
        """The same content or, under the same id or a projection of other columns, its text."""
        twin = self.state.cases.get(case.id)
        return (
            case.content in self.labels
            or any(columns != case.columns for columns in self._columns.get(case.text, ()))
            or bool(twin and twin.answered and twin.text == case.text)
        )


class Exposure:
    """It follows the study's ledgers, and reads them only once it is asked."""

    def __init__(self, round_: OpenRound) -> None:
        self._round = round_
        self._rounds: dict[str, _Answered] = {}
        self._known: set[str] = set()

    def refresh(self) -> None:
        study, own = self._round.study, self._round.name
        for name in {*Ledger.rounds(study), own}:
            state = Ledger.of(study, name).read()
            if name not in self._rounds or not self._rounds[name].is_of(state):
                self._rounds[name] = _Answered(state)
            if name != own:
                self._known.update(map(fold, state.labellers))

    def exposed(self, case: Case, label: str, blind_labeller: str = "") -> bool:
        """`blind_labeller` is the name of someone who labels on the page or on a blind sheet.

        Only such a person can be new to the study, and triage exposes a case to everyone.
        """
        if not self._rounds:
            self.refresh()
        if case.sealed and case.sealed.exposed:
            return True  # Or changing a label and changing it back would clear it.
        own = self._rounds[self._round.name]
        copies = own.labels.get(case.content)
        if copies and not case.answered and label not in copies:
            return True  # This round has an answer to the same content, under another id and label.
        seen = [other for other in self._rounds.values() if other is not own and other.holds(case)]
        name = fold(blind_labeller)
        is_new = name and name not in self._known
        if not is_new and any(loss.get("models") for loss in own.state.losses):
            return True  # Its answers may have been seen before this round's ledger was lost.
        return any(other.state.triage or not is_new for other in seen)


def _answers(state: State) -> int:
    return sum(map(len, state.answers.values()))
