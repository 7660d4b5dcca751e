"""The pairs that a ledger allows to be measured, by model and served version."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nullband.core.question import Question
from nullband.core.rows import Row
from nullband.ledger import Answer, Case, Seal, State
from nullband.protocol.frozen import OpenRound
from nullband.stats.answers import (
    Judged,
    from_options,
    from_truth,
    independent_share,
    with_vendor_confidence,
)

Pair = tuple[Seal, Answer]


@dataclass
class Measured:
    """One measurement's pairs, in the order of their seals. `broken` holds those that left it.

    `distinct` is what a cutoff's bound counts: each document once, and a broken seal with its label
    as first sealed, since people correct labels where the model disagreed.
    """

    question: Question
    model: str
    served: str | None
    lost: int
    lost_share: float
    pairs: list[Pair] = field(default_factory=list)
    broken: list[Pair] = field(default_factory=list)
    distinct: list[Pair] = field(default_factory=list)

    @property
    def key(self) -> Row:
        return {"model": self.model, "served_model": self.served}

    @cached_property
    def judged(self) -> Judged:
        return judge_pairs(self.question, self.pairs)

    @cached_property
    def bounded(self) -> Judged:
        same = len(self.distinct) == len(self.pairs) and not self.broken
        return self.judged if same else judge_pairs(self.question, self.distinct)

    def wrong(self) -> list[str]:
        return [s.case for s, answer in self.pairs if self.question.top(answer.p)[0] != s.label]


def judge_pairs(question: Question, pairs: Sequence[Pair]) -> Judged:
    judged = judge(question, [answer for _, answer in pairs], [seal.label for seal, _ in pairs])
    copies = Counter(seal.content for seal, _ in pairs)
    return replace(judged, independent=independent_share(np.array(list(copies.values()))))


def judge(question: Question, answers: Sequence[Answer], labels: Sequence[str]) -> Judged:
    position = {label: index for index, label in enumerate(question.labels)}
    p = np.array([answer.p for answer in answers], dtype=float)
    y = np.array([position[label] for label in labels], dtype=np.intp)
    judged = from_truth(p, y == 1) if question.type == "truth" else from_options(question, p, y)
    if all(answer.confidence is not None for answer in answers):
        stated = np.array([answer.confidence for answer in answers], dtype=float)
        return with_vendor_confidence(judged, stated, len(question.labels))
    return judged


def measurements(round_: OpenRound) -> list[Measured]:
    """Every model that the ledger has asked, also if the study no longer names it."""
    state, question, found = round_.state, round_.settings.question, []
    reached = reached_cases(state)
    for model in [] if state.triage else state.models:
        answers, withheld = state.answers[model], state.withheld[model]
        counted = [case for case in reached if case.id not in withheld]
        lost = sum(
            not case.asked or case.id not in answers or case.broken or case.asked.exposed
            for case in counted
        )
        share = lost / len(counted) if counted else 0.0
        pairs: dict[str, list[Pair]] = defaultdict(list)
        for case in counted:
            if case.asked and (answer := answers.get(case.id)):
                pairs[answer.served].append((case.asked, answer))
        for served, own in sorted(pairs.items()):
            measured = Measured(question, model, served, lost, share)
            for pair in sorted(own, key=lambda pair: pair[0].order):
                (measured.broken if state.cases[pair[0].case].broken else measured.pairs).append(
                    pair
                )
            first: dict[str, Pair] = {}
            for pair in own:
                first.setdefault(pair[0].content, pair)
            measured.distinct = list(first.values())
            found.append(measured)
        if not pairs and state.failures[model]:
            found.append(Measured(question, model, None, lost, share))
    return found


def reached_cases(state: State) -> list[Case]:
    """The ungated cases of the draw, up to the last one that was sealed or skipped."""
    cases = [case for case in state.cases.values() if not case.gate]
    while cases and not (cases[-1].seal or cases[-1].skipped):
        cases.pop()
    return cases


def is_biased(round_: OpenRound) -> bool:
    """Whether its cases were picked, here or in a round that it follows, for a model's errors."""
    source = round_.settings.source
    picked = "disagreed" in (round_.state.draw.get("chosen_by"), round_.settings.cases)
    return picked or bool(source and is_biased(round_.other(source)))
