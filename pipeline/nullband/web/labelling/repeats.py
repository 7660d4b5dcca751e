"""The repeats of one round, as the page mixes them among new cases and counts them."""

from collections.abc import Collection

import polars as pl

from nullband.core.errors import require
from nullband.core.hashing import fraction
from nullband.core.values import fold
from nullband.ledger import Entry
from nullband.ledger.records import FROM_PAGE, GivenLabel
from nullband.ledger.state import Mark
from nullband.rounds.audits import audit_cases
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.exposure import Exposure
from nullband.rounds.labels.looks import (
    LOOKS_BETWEEN,
    due_looks,
    most_pilot_repeats,
    one_look,
    record_looks,
    seal_look,
    under_appeal,
)
from nullband.rounds.waiting import waiting_cases
from nullband.web.labelling.queue import STEPS_BACK, TAKEN, QueueSize, Step

REPEAT_SHARE = 0.5
"""The chance that the next step is a repeat, while there are both kinds."""
_READ_EVERY = 10
"""Labels between two readings of what is due. Which label pays for one depends on no case."""


def has_repeats(round_: OpenRound) -> bool:
    settings = round_.settings
    return not settings.questions[1:] if settings.purpose == "pilot" else settings.appeals


def is_final(round_: OpenRound) -> bool:
    """Whether labels stand as given. Someone who knew a repeat could else mend the first look."""
    return round_.settings.appeals and round_.settings.purpose != "pilot"


def awaits_run(round_: OpenRound) -> bool:
    """Whether a run may still make repeats due."""
    if not is_final(round_) or round_.settings.guide:
        return False
    return any(len(waiting_cases(round_, model)) for model in round_.settings.models)


def may_repeat(round_: OpenRound) -> bool:
    """Whether a case that has its label may yet be shown again."""
    if not is_final(round_):
        return False
    return not round_.state.facts.released or awaits_run(round_) or len(under_appeal(round_)) > 0


class PageRepeats:
    """It follows the ledger. Nothing that it counts depends on what any one label said."""

    def __init__(self, round_: OpenRound) -> None:
        self._round = round_
        self._due: dict[str | None, dict[str, Step]] = {}
        self._vanished: set[str] = set()
        self._offered: dict[tuple[Step, str], Mark] = {}
        self._mark, self._results = round_.state.mark, self._results_so_far()
        self._is_current, self._has_new = True, False
        self._most = self._most_repeats()

    def mixed(self, new: Step | None, name: str, taken: Collection[str], held: str) -> Step | None:
        """That person's next step, given their next `new` case. They keep the case they hold."""
        if new and new.case == held:
            return new
        if new and not self._most:
            return new
        due = self._of(name, afresh=new is None)
        if held in due and held not in taken:
            return due[held]
        if new and fraction("repeat", self._round.settings.seed, self._steps()) >= REPEAT_SHARE:
            return new
        return next((step for step in due.values() if step.case not in taken), new)

    def offer(self, step: Step, name: str) -> None:
        self._offered[step, name] = self._mark

    def seal(self, entry: Entry, step: Step, given: GivenLabel, exposure: Exposure) -> None:
        """As with a new case, one that was shown stays wanted whatever is said of other cases.

        So a repeat is no likelier to be refused, and needs no query, which would be slow enough to
        mark it. After a run it must be due afresh. An empty label is a skip.
        """
        round_, name = self._round, fold(given.labeller)
        self._follow()
        shown_at = self._offered.pop((step, name), None)
        if shown_at and step.case not in entry.state.touched_since(shown_at):
            look = one_look(step.case, step.look, given)
            record_looks(round_, entry, look, source=FROM_PAGE, exposure=exposure)
            return
        require(step == self._of(name, afresh=True).get(step.case), TAKEN)
        seal_look(round_, entry, step.case, step.look, given, source=FROM_PAGE)

    def pass_over(self, case: str) -> None:
        """Its document has changed or is gone. The next run records that."""
        self._vanished.add(case)
        self._due.clear()

    def size(self, firsts: QueueSize) -> QueueSize:
        """Every label takes one off what is left, until nothing is."""
        self._follow()
        if self._has_new and not firsts.left:  # The last few answers were waiting for this.
            self._most = self._most_repeats()
        self._has_new = firsts.left > 0
        done, total = firsts.done + self._mark.looks, firsts.done + firsts.left + self._most
        settings = self._round.settings
        if not firsts.left and not self._of(None, afresh=True):
            return QueueSize(done, 0, at_most=True, waits=awaits_run(self._round))
        if settings.guide and is_final(self._round):
            total = self._most
        at_most = firsts.at_most or self._most > 0
        return QueueSize(done, max(1, total - done), at_most, waits=True)

    def steps_back(self) -> int:
        """The first look at a case must be out of reach when it is repeated."""
        if is_final(self._round):
            return 0
        self._follow()
        return LOOKS_BETWEEN // 2 if self._mark.looks < self._most else STEPS_BACK

    def _most_repeats(self) -> int:
        """It changes only with a run. Under a guide it is the budget, which new cases share."""
        round_, state = self._round, self._round.state
        if not is_final(round_):
            return most_pilot_repeats(round_)
        if round_.settings.guide:
            return (round_.settings.sample or 0) + len(audit_cases(round_))
        looks = state.looks()["case_id"]
        held = under_appeal(round_).implode()
        repeated = pl.concat([looks.filter(looks.is_in(held)), due_looks(round_)["case_id"]])
        return int((~looks.is_in(held)).sum()) + 2 * repeated.n_unique()

    def _of(self, name: str | None, *, afresh: bool) -> dict[str, Step]:
        """One person's repeats by case. Time alone can bring some to one who has none."""
        self._follow()
        if afresh and not self._is_current:
            self._forget()
        if name not in self._due or (afresh and not self._due[name]):
            self._due[name] = {
                case: Step(case, self._round.question, look)
                for case, look in due_looks(self._round, name).iter_rows()
                if case not in self._vanished
            }
        return self._due[name]

    def _follow(self) -> None:
        state = self._round.state
        if (results := self._results_so_far()) != self._results:
            self._results, self._most = results, self._most_repeats()
            self._offered.clear()
            self._forget()
        if state.mark == self._mark:
            return
        before, touched = self._steps(), state.touched_since(self._mark)
        self._mark, self._is_current = state.mark, False
        if self._steps() // _READ_EVERY != before // _READ_EVERY:
            self._forget()
        for due in self._due.values():
            for case in touched:
                due.pop(case, None)

    def _forget(self) -> None:
        self._due, self._is_current = {}, True

    def _steps(self) -> int:
        return self._mark.seals + self._mark.skips + self._mark.looks

    def _results_so_far(self) -> tuple[int, int]:
        facts = self._round.state.facts
        return sum(facts.answer_counts.values()), len(facts.released)
