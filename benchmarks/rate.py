"""The true rate's interval on generated cases, beside ppi_py and judgy where they are installed.

    python -m benchmarks.rate [STUDIES]

Width is a ratio to Wilson's interval on the labels alone, and time a ratio to nullband's CPU time.
Coverage is of the rate that the cases were generated with. A refusal counts as a miss.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from benchmarks.measuring import table
from nullband.stats.cells import Bools, Floats
from nullband.stats.intervals import normal_quantile, wilson
from nullband.stats.rate import NONE, Population, rate_of

Method = Callable[[Floats, Bools], tuple[float, float]]
"""From every case's score and the first cases' labels to an interval."""


@dataclass(frozen=True)
class RateWorld:
    rate: float = 0.3
    right: float = 0.85
    labels: int = 200
    probabilities: bool = False
    cases: int = 5000

    def generate(self, rng: np.random.Generator) -> tuple[Floats, Bools]:
        true = rng.random(self.cases) < self.rate
        shift = normal_quantile(self.right)
        evidence = rng.normal(np.where(true, shift, -shift))
        scores = 1 / (1 + np.exp(-2 * shift * evidence)) if self.probabilities else evidence > 0
        return scores.astype(float), true


WORLDS = {
    "85% right": RateWorld(),
    "92% right": RateWorld(right=0.92),
    "85% right, with probabilities": RateWorld(probabilities=True),
    "50 labels": RateWorld(labels=50),
    "A rare answer (3%)": RateWorld(rate=0.03),
    "A rare answer, 50 labels": RateWorld(rate=0.03, labels=50),
    "A useless judge": RateWorld(right=0.5),
}


def population(scores: Floats, labels: Bools) -> Population:
    sampled, nothing = np.arange(len(scores)) < len(labels), np.full(len(scores), NONE)
    given = np.r_[labels, nothing[len(labels) :]]
    return Population(given, sampled, (scores >= 0.5) * 1, np.abs(scores - 0.5), nothing)


def ours(scores: Floats, labels: Bools) -> tuple[float, float]:
    found = rate_of(population(scores, labels), [1]).estimate
    return found.low, found.high


def ppi(scores: Floats, labels: Bools) -> tuple[float, float]:
    from ppi_py import ppi_mean_ci

    low, high = ppi_mean_ci(labels * 1.0, scores[: len(labels)], scores[len(labels) :], alpha=0.05)
    return max(low.item(), 0), min(high.item(), 1)


def judgy(scores: Floats, labels: Bools) -> tuple[float, float]:
    from judgy import estimate_success_rate

    said = (scores >= 0.5) * 1
    # A tenth of its default number of resamples, which flatters its time.
    _, low, high = estimate_success_rate(labels * 1, said[: len(labels)], said[len(labels) :], 2000)
    return low, high


def measure(world: RateWorld, method: Method, studies: int) -> tuple[float, float, float]:
    """The width as a ratio, the coverage, and CPU seconds for each study."""
    rng, widths, covered, took = np.random.default_rng(0), np.zeros(2), 0, 0.0
    for _ in range(studies):
        scores, true = world.generate(rng)
        labels, started = true[: world.labels], time.process_time()
        try:
            low, high = method(scores, labels)
        except (ValueError, RuntimeError):
            continue
        finally:
            took += time.process_time() - started
        alone = wilson(labels.sum(), world.labels)
        widths += high - low, alone.high - alone.low
        covered += low <= world.rate <= high
    return widths[0] / widths[1], covered / studies, took / studies


def rows(studies: int) -> Iterator[list[str]]:
    peers = {"ppi_py": (ppi, studies), "judgy": (judgy, max(1, studies // 200))}
    methods = {"nullband": (ours, studies)} | {k: own for k, own in peers.items() if find_spec(k)}
    for method, _ in methods.values():
        measure(RateWorld(), method, 1)  # Imports are not timed.
    for title, world in WORLDS.items():
        found = {name: measure(world, *own) for name, own in methods.items()}
        for name, (width, coverage, took) in found.items():
            figures = f"{width:.2f}", f"{coverage:.1%}", f"{took / found['nullband'][2]:.2g}"
            yield [title, name, f"{methods[name][1]:,}", *figures]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header = ["World", "Method", "Studies", "Width", "Coverage", "Time"]
    table(header, rows(int(sys.argv[1]) if sys.argv[1:] else 20_000))
