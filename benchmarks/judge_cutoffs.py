"""False certificates and yield for generated judges: `python -m benchmarks.judge_cutoffs`.

A judge has few values, so the true accuracy past each cutoff is a short sum.
"""

import sys
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from benchmarks.measuring import table
from nullband.core.analysis import Analysis
from nullband.core.question import Question
from nullband.stats.answers import Judged, from_options, from_truth
from nullband.stats.cutoffs.claims import passing
from nullband.stats.levels import try_level
from nullband.stats.planning.forecast import DRAWS, Draw, simulate_study

TARGET, UNDER, POOL, BUDGETS = 0.9, 0.8999, 5000, (200, 400, 1000)
Values = tuple[tuple[float, float], ...]
"""One answer's values from the surest down: the weight of each, and how often it is right."""


@dataclass(frozen=True)
class GeneratedJudge:
    """Two `answers` are no and yes, and more are grades."""

    answers: tuple[Values, ...]

    def study(self, draw: Draw, labels: int, rng: Generator) -> tuple[bool, float]:
        """Whether its certificate is false, and else the share that it automates."""
        answer, sure, share, accuracy = self._cells()
        cell = rng.choice(len(share), POOL, p=share)
        pool = self._judged(answer[cell], sure[cell], rng.random(POOL) < accuracy[cell])
        each, automated = self._judged(answer, sure, np.ones(len(share), dtype=bool)), 0.0
        for trial in simulate_study(pool, Analysis(), draw, labels, try_level(), rng):
            taken = passing(each, Analysis(), trial.side, trial.cutoff, trial.option)
            if np.average(accuracy[taken], weights=share[taken]) < TARGET:
                return True, 0.0
            automated += share[taken].sum()
        return False, automated

    @property
    def best_share(self) -> float:
        """What cutoffs that knew the truth would automate."""
        answer, _, share, accuracy = self._cells()
        best = 0.0
        for own in (answer == k for k in range(len(self.answers))):
            taken, right = share[own].cumsum(), (share * accuracy)[own].cumsum()
            best += taken[right >= TARGET * taken].max(initial=0)
        return best

    def _cells(self) -> tuple[np.ndarray, ...]:
        answer, sure, weight, accuracy = np.array(
            [
                (k, 1 - place / len(values), *value)
                for k, values in enumerate(self.answers)
                for place, value in enumerate(values)
            ]
        ).T
        return answer.astype(int), sure, weight / weight.sum(), accuracy

    def _judged(self, answer: np.ndarray, sure: np.ndarray, right: np.ndarray) -> Judged:
        count = len(self.answers)
        scores = (np.eye(count)[answer] * sure[:, None] + (1 - sure[:, None]) / count).round(9)
        labels = (answer + ~right) % count
        if count == 2:
            return replace(from_truth(scores[:, 1], labels == 1), ranked=True)
        question = Question("Which?", "score", levels=tuple(map(str, range(count))))
        return replace(from_options(question, scores, labels), ranked=True)


def _both(*values: tuple[float, float]) -> GeneratedJudge:
    return GeneratedJudge((values, values))


def _hard(*answers: tuple[float, float]) -> GeneratedJudge:
    return GeneratedJudge(tuple((value,) for value in answers))


JUDGES = {
    "A verdict, just under the target": _hard((1, UNDER), (1, UNDER)),
    "Three words, each just under": _both(*[(1, UNDER)] * 3),
    "Five grades, each just under": _hard(*[(1, UNDER)] * 5),
    'Three words, and "high" is its worst': _both((1, 0.8), (1, 0.93), (1, 0.9697)),
    "Four good grades, and one just under": _hard(*[(1, 1)] * 4, (2, UNDER)),
    "A useless verdict": _hard((1, 0.5), (1, 0.5)),
    "A verdict: 97% of its yes, 80% of its no": _hard((2, 0.8), (3, 0.97)),
    'Three words, mostly "high": 97%, 80%, 60%': _both((7, 0.97), (2, 0.8), (1, 0.6)),
    'Three words, seldom "high": 99%, 95%, 70%': _both((1.5, 0.99), (5.5, 0.95), (3, 0.7)),
    'Three words, only "high" is good: 99%, 80%, 60%': _both((3, 0.99), (4, 0.8), (3, 0.6)),
    "Pooled samples with 20 values": _both(*((1, 0.995 - k * k / 1000) for k in range(20))),
    "Five grades, good at the ends": _hard((3, 0.98), (1, 0.7), (1, 0.6), (1, 0.7), (4, 0.97)),
    "Five grades, each 97%": _hard(*[(1, 0.97)] * 5),
}


def measure(judge: GeneratedJudge, draw: Draw, labels: int, studies: int) -> tuple[float, float]:
    """The share of false certificates, and the mean share automated."""
    played = [judge.study(draw, labels, np.random.default_rng(seed)) for seed in range(studies)]
    false, automated = np.mean(played, axis=0)
    return float(false), float(automated)


def _row(judge: GeneratedJudge, studies: int) -> list[str]:
    found = {draw: [measure(judge, draw, n, studies) for n in BUDGETS] for draw in DRAWS}
    shares = [" / ".join(f"{share:.2f}" for _, share in own) for own in found.values()]
    false = [f"{np.mean([false for false, _ in own]):.1%}" for own in found.values()]
    return [f"{judge.best_share:.2f}", *shares, *false]


if __name__ == "__main__":
    studies = int((sys.argv[1:] or ["200"])[0])
    header = ["Judge", "Best share", "Walk, 200 / 400 / 1,000 labels", "Guided"]
    rows = ([name, *_row(judge, studies)] for name, judge in JUDGES.items())
    table([*header, "False, walk", "False, guided"], rows)
