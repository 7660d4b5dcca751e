"""Answers that already exist in a table."""

from collections.abc import Iterator
from pathlib import Path

from nullband.core.errors import NullbandError, require
from nullband.core.question import InvalidAnswer, Question
from nullband.ledger import Answer, Failure
from nullband.models.model import Keep, Request, batches
from nullband.study.models import RecordedModel
from nullband.tables import read_table
from nullband.tables.probabilities import read_probabilities
from nullband.tables.table import quoted


class Recorded:
    """A case with no row, or an empty cell, stays unanswered until the file has it."""

    def __init__(self, entry: RecordedModel, question: Question, path: Path) -> None:
        self._entry, self._question = entry, question
        names = entry.columns(question.labels)
        require(
            question.type == "truth" or len(names) > 1,
            f'A {question.type} question needs a column per option: probability = "p_{{option}}".',
        )
        table = read_table(path, [entry.id, *names])
        columns = [table.need(name, "the model's probability", position=2) for name in names]
        cells = [cell for name in columns for cell in table.columns[name]]
        read, size = read_probabilities(cells, percent=entry.percent), len(table.rows)
        if read.invalid and not entry.skip_invalid:
            raise NullbandError(
                f"{table.where(sorted({i % size for i in read.invalid}))}: "
                f"{quoted(cells[read.invalid[0]])} is not a probability from 0 to 1. For "
                "percentages set percent = true; skip_invalid = true fails only those cases."
            )
        self.notes = [f"{table.name} was read as percentages."] if read.read_as_percent else []
        self._invalid = {index % size for index in read.invalid}
        self._values = [read.values[k * size : (k + 1) * size] for k in range(len(columns))]
        self._confidence = self._served = None
        if entry.confidence:
            stated = table.columns[table.need(entry.confidence, "the model's confidence")]
            self._confidence = read_probabilities(stated).values
        if entry.served_model:
            self._served = table.columns[table.need(entry.served_model, "the model's served_model")]
        self._rows: dict[str, int] = {}
        for index, case in enumerate(table.ids(entry.id, "the model's id")):
            first = self._rows.setdefault(case, index)
            if case and first != index and any(v[first] != v[index] for v in self._values):
                raise NullbandError(
                    f"{table.where([first, index])}: two different answers for {quoted(case)}."
                )

    def has(self, case: str) -> bool:
        row = self._rows.get(case)
        return row is not None and (
            row in self._invalid or any(values[row] is not None for values in self._values)
        )

    def differs(self, case: str, answer: Answer) -> bool:
        """Whether the file now gives this case another answer than the one that was taken."""
        now = self._outcome(case, answer.payload) if self.has(case) else answer
        return not isinstance(now, Answer) or now != answer

    def answer(self, requests: Iterator[Request], keep: Keep) -> None:
        for batch in batches(requests):
            keep([(r, self._outcome(r.case, r.payload.hash)) for r in batch])

    def _outcome(self, case: str, payload: str) -> Answer | Failure:
        row = self._rows[case]
        values = [column[row] for column in self._values]
        stated = dict(zip(self._question.labels, values, strict=True)) if values[1:] else values[0]
        try:
            p = self._question.probabilities(stated)
        except InvalidAnswer as error:
            return Failure(str(error), retry=False)
        served = (self._served[row].strip() if self._served else "") or self._entry.model
        confidence = self._confidence[row] if self._confidence else None
        return Answer(served, p, payload, confidence)
