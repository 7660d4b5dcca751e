"""A round's queue: the cases that still need a label, in the order of its design."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain

import numpy as np
import polars as pl

from nullband.core.document import Document, under_columns
from nullband.core.errors import require
from nullband.core.id_index import IdIndex
from nullband.core.values import fold
from nullband.ledger import Entry
from nullband.ledger.records import FROM_PAGE, GivenLabel
from nullband.rounds.draw.designs import Guided
from nullband.rounds.frozen import OpenRound
from nullband.rounds.guided import pass_over
from nullband.rounds.labels.exposure import Exposure
from nullband.rounds.labels.importing import sharing_labels
from nullband.rounds.payloads import column_names
from nullband.web.labelling.queue import (
    FIRST_LOOK,
    STEPS_BACK,
    GivenSkip,
    PageQuestion,
    QueueSize,
    Recorder,
    Step,
    StepState,
)
from nullband.web.labelling.repeats import PageRepeats, has_repeats, is_final
from nullband.web.labelling.shown import cases_to_label, shown_columns

_FINAL = "In this round an answer is final once it is given."


class RoundQueue:
    """Takes one OpenRound for each question that the page asks.

    With `skipped`, what was skipped before the queue was made comes round again.
    """

    skipping = "A skipped case counts as a mistake of the model's, wherever it would act alone."
    _loaded: tuple[str | None, Document | None]

    def __init__(self, *questions: OpenRound, skipped: bool = False) -> None:
        self.study, self.name, self._skipped = questions[0].study, questions[0].name, skipped
        self._later: dict[Step, GivenLabel | GivenSkip] = {}
        self.final = _FINAL if is_final(questions[0]) else None
        self._open(questions)

    @property
    def questions(self) -> dict[str, PageQuestion]:
        each = self._rounds.items()
        return {name: PageQuestion(own.settings.question, own.settings.ruler) for name, own in each}

    def size(self) -> QueueSize:
        firsts = self._current().size()
        return self._repeats.size(firsts) if self._repeats else firsts

    def steps_back(self) -> int:
        self._current()
        return self._repeats.steps_back() if self._repeats else STEPS_BACK

    def first(self, taken: Collection[str], preferred: str, name: str = "") -> Step | None:
        new = self._first_new(taken, preferred)
        if not self._repeats:
            return new
        while step := self._repeats.mixed(new, name, taken, preferred):
            if step == new:
                return new
            if self.text(step) is not None:
                self._repeats.offer(step, name)
                return step
            self._repeats.pass_over(step.case)
        return None

    def _first_new(self, taken: Collection[str], preferred: str) -> Step | None:
        while step := self._current().first(taken, preferred):
            if self.text(step) is not None:
                return step
            if (round_ := self._rounds[step.question]).settings.draw == "guided":
                pass_over(round_, [step.case])
            self._order.close(step.question, [step.case])
        return None

    def look_up(self, step: Step) -> StepState | None:
        if not (held := self._rounds[step.question].state.case(step.case)):
            return None
        given, reason = held.given, held.skip_reason
        if step.look != FIRST_LOOK:
            later = self._later.get(step)
            given = later if isinstance(later, GivenLabel) else None
            reason = later.reason if isinstance(later, GivenSkip) else None
        answered = given is not None and (bool(self.final) or self._may_be_answered(step))
        return StepState(held.content, given, reason, answered)

    def text(self, step: Step) -> str | None:
        round_ = self._rounds[step.question]
        if self._loaded[0] != step.case:
            found = dict(round_.corpus.load(pl.Series([step.case])))
            self._loaded = step.case, found.get(step.case)
        document, held = self._loaded[1], round_.state.case(step.case)
        if document and held and document.content(column_names(held.columns)) == held.content:
            return under_columns(document, self._columns, round_.corpus.text_columns)
        return None

    def rank(self, case: str) -> int | None:
        is_triage = any(own.state.triage for own in self._rounds.values())
        place = self._order.places.row(case) if is_triage else None
        return None if place is None else place + 1

    def labelled_by(self, name: str) -> list[Step]:
        seals = pl.concat(_seals_by(name, own) for own in self._rounds.values())
        if len(self._rounds) > 1:
            seals = seals.sort("time", maintain_order=True)
        return [Step(*row) for row in seals.drop("time").tail(STEPS_BACK).iter_rows()]

    @contextmanager
    def writing(self, step: Step) -> Iterator[Recorder]:
        self._current()
        record = self._record_first if step.look == FIRST_LOOK else self._record_later
        with self._rounds[step.question].writing() as entry:
            yield partial(record, entry, step)

    def _record_first(self, entry: Entry, step: Step, given: GivenLabel | GivenSkip) -> None:
        case = step.case
        if isinstance(given, GivenSkip):
            entry.record("skip", case=case, reason=given.reason, labeller=given.labeller)
        elif held := entry.state.case(case):
            self._rounds[step.question].freeze_question(entry)
            exposed = self._exposures[step.question].is_exposed(case, held, given)
            entry.seal_one(case, given, exposed=exposed, source=FROM_PAGE)

    def _record_later(self, entry: Entry, step: Step, given: GivenLabel | GivenSkip) -> None:
        """A look stays as given. Going back to one in a pilot corrects the label of its case."""
        if self._repeats and step not in self._later:
            look = given
            if isinstance(look, GivenSkip):
                look = GivenLabel("", look.labeller, False, look.reason)
            self._repeats.seal(entry, step, look, self._exposures[step.question])
        elif isinstance(given, GivenLabel):
            require(not self.final, _FINAL)
            before = self._later[step]
            if isinstance(before, GivenSkip) or before.label != given.label:
                self._record_first(entry, step, given)
            elif not given.repeats(before):
                self._add_marks(entry, step, given)
        self._later[step] = given

    def _add_marks(self, entry: Entry, step: Step, given: GivenLabel) -> None:
        """A mark or note that is added to a look joins those of its case's label."""
        if (held := entry.state.case(step.case)) and (first := held.given):
            note = given.note if first.note in given.note else f"{given.note} {first.note}".strip()
            marked = first._replace(ambiguous=first.ambiguous or given.ambiguous, note=note)
            self._record_first(entry, step, marked)

    def _open(self, questions: Sequence[OpenRound]) -> None:
        self._rounds = {own.question: own for own in questions}
        self._exposures = {own.question: Exposure(own) for own in questions}
        self._order = _Order(questions, skipped=self._skipped)
        self._repeats = PageRepeats(questions[0]) if has_repeats(questions[0]) else None
        self._columns = shown_columns(*questions)
        self._loaded = None, None

    def _current(self) -> "_Order":
        if not self._order.follow():
            self._open([own.other(own.name) for own in self._rounds.values()])
        return self._order

    def _may_be_answered(self, step: Step) -> bool:
        """Whether ANY case was answered since. A gated one is never asked, so more marks it."""
        states = sharing_labels(self._rounds[step.question])
        binding = (state for state in states if not (state.triage or state.pilot))
        return any(state.sealed_before_an_answer(step.case) for state in binding)


class _Order:
    """A case is open until each of its questions is sealed or skipped.

    In a guided round, which has one question, the list holds only the cases that were reached
    before. The guide's picks come after those.
    """

    def __init__(self, questions: Sequence[OpenRound], *, skipped: bool) -> None:
        first, self._rounds = questions[0], {own.question: own for own in questions}
        self._states = {own.question: own.state for own in questions}
        self._marks = {name: state.mark for name, state in self._states.items()}
        self._guided = Guided(first) if first.settings.draw == "guided" else None
        self._closed_picks: set[str] = set()
        self._offered: dict[str, int] = {}  # Their places need no search.
        if self._guided:
            self._ids = first.state.cases(where=pl.col("reached"))["case_id"]
        else:
            states, order = self._states.values(), cases_to_label(questions)
            unsealed = pl.concat(own.cases(where=~pl.col("sealed")) for own in states)["case_id"]
            gone = unsealed.filter(~unsealed.is_in(first.corpus.ids.implode()))
            self._ids = order.filter(~order.is_in(gone.implode()))
        self.places = IdIndex(self._ids)
        unlabelled = ~pl.col("sealed") & (skipped | ~pl.col("skipped"))
        self._waiting = {
            name: np.array(
                self._ids.is_in(state.cases(where=unlabelled)["case_id"].implode()), bool
            )
            for name, state in self._states.items()
        }
        self._is_open = np.any(list(self._waiting.values()), axis=0)
        self._left = int(self._is_open.sum())

    def size(self) -> QueueSize:
        done = len(self._ids) - self._left + len(self._closed_picks)
        picks = self._guided.labels_left() if self._guided else 0
        return QueueSize(done, self._left + picks, at_most=self._guided is not None)

    def follow(self) -> bool:
        """Take in what the ledger has gained. False if the order must be made again."""
        for name, own in self._rounds.items():
            state, mark = own.state, self._marks[name]
            if state is not self._states[name] or state.mark.cases != mark.cases:
                return False
            self._marks[name] = state.mark
            self.close(name, state.touched_since(mark))
        return True

    def close(self, question: str, cases: Collection[str]) -> None:
        for case, place in zip(cases, self._places_of(cases), strict=True):
            if place is None:
                if self._guided:
                    self._closed_picks.add(case)
                continue
            self._waiting[question][place] = False
            if self._is_open[place] and not any(own[place] for own in self._waiting.values()):
                self._is_open[place] = False
                self._left -= 1

    def first(self, taken: Collection[str], preferred: str) -> Step | None:
        if preferred and preferred not in taken:
            (place,) = self._places_of([preferred])
            if place is not None and self._is_open[place]:
                return self._step(place)
            if place is None and preferred not in self._closed_picks:
                for step in self._picks():
                    if step.case == preferred:
                        return step
        steps = chain(map(self._step, self._open_places()), self._picks())
        return next((step for step in steps if step.case not in taken), None)

    def _places_of(self, cases: Collection[str]) -> list[int | None]:
        if all(case in self._offered for case in cases):
            return [self._offered[case] for case in cases]
        rows = self.places.rows(pl.Series(list(cases))).tolist()
        return [None if row < 0 else row for row in rows]

    def _open_places(self) -> Iterator[int]:
        place = -1
        for _ in range(self._left):
            place += 1 + int(self._is_open[place + 1 :].argmax())
            yield place

    def _step(self, place: int) -> Step:
        question = next(name for name, waiting in self._waiting.items() if waiting[place])
        self._offered[case := self._ids[place]] = place
        return Step(case, question)

    def _picks(self) -> Iterator[Step]:
        question = next(iter(self._rounds))
        for case in self._guided.upcoming() if self._guided else ():
            if case not in self._closed_picks and self.places.row(case) is None:
                yield Step(case, question)


def _seals_by(name: str, round_: OpenRound) -> pl.DataFrame:
    seals = round_.state.cases("labeller", "seal_order", "time", where=pl.col("sealed"))
    spellings = [other for other in seals["labeller"].unique() if fold(other) == name]
    own = seals.filter(pl.col("labeller").is_in(spellings)).sort("seal_order")
    return own.with_columns(question=pl.lit(round_.question)).select("case_id", "question", "time")
