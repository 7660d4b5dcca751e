"""The answers that each labeller can go back through."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from nullband.core.values import fold
from nullband.protocol.frozen import OpenRound


class Step(NamedTuple):
    """One question about one case."""

    case: str
    question: str


class History:
    """A labeller has the steps under their name, and those that they took on the same page under
    another. Names are folded."""

    def __init__(self, questions: Iterable[OpenRound]) -> None:
        self._questions = list(questions)
        self._by_name: dict[str, list[Step]] = {}
        self._by_page: dict[str, list[Step]] = defaultdict(list)

    def of(self, name: str) -> list[Step]:
        if name not in self._by_name:
            seals = pl.concat(_seals_by(name, own) for own in self._questions)
            if self._questions[1:]:
                seals = seals.sort("time", maintain_order=True)
            self._by_name[name] = [Step(*row) for row in seals.drop("time").iter_rows()]
        return self._by_name[name]

    def add(self, name: str, page: str, step: Step) -> None:
        if self.of(name)[-1:] != [step]:
            self.of(name).append(step)
        if page:
            self._by_page[page].append(step)

    def rename(self, page: str, name: str) -> None:
        own = dict.fromkeys(self._by_page[page])
        self._by_name[name] = [*(step for step in self.of(name) if step not in own), *own]

    def was_on(self, page: str, step: Step) -> bool:
        return step in self._by_page[page]


def _seals_by(name: str, round_: OpenRound) -> pl.DataFrame:
    seals = round_.state.cases("labeller", "seal_order", "time", where=pl.col("sealed"))
    spellings = [other for other in seals["labeller"].unique() if fold(other) == name]
    own = seals.filter(pl.col("labeller").is_in(spellings)).sort("seal_order")
    return own.with_columns(question=pl.lit(round_.question)).select("case_id", "question", "time")
