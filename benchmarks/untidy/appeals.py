"""False certificates with appeals, on arrays: `python -m benchmarks.untidy.appeals [STUDIES]`.

Whole studies are too slow for a rate. These take the same looks, tests and guard, with no files.
"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.measuring import table
from benchmarks.untidy.entries import CORPUS, GUIDED_LABELS, LABELS
from benchmarks.untidy.features import TARGET, Cases
from benchmarks.untidy.worlds import KINDS, LIMITS, World, sureness
from nullband.core.analysis import Analysis
from nullband.stats.answers import from_truth
from nullband.stats.cutoffs.trials import Trial
from nullband.stats.levels import try_level
from nullband.stats.planning.appeals import simulate_appeals


class Rates(NamedTuple):
    """Shares of the studies."""

    false: float
    false_unguarded: float
    certified: float
    barred: float


def rates(world: World, *, guided: bool, studies: int) -> Rates:
    traffic, counts = _scores(world.traffic), np.zeros(4)

    def is_false(trial: Trial) -> bool:
        taken = traffic >= trial.cutoff if trial.side == "accept" else traffic <= trial.cutoff
        return bool(1 - world.traffic.error[taken].mean() < TARGET)

    for rng in map(np.random.default_rng, range(studies)):
        cases = world.corpus(CORPUS, rng)
        looks = cases.answer[:, None] ^ cases.wrong[:, None] ^ cases.turned
        pool, budget = (
            from_truth(_scores(cases), looks[:, 0] == 1),
            GUIDED_LABELS if guided else LABELS,
        )
        study = simulate_appeals(pool, looks[:, 1:], Analysis(), guided, budget, try_level(), rng)
        false, barred = any(map(is_false, study.passed)), bool(study.repeats.doubt)
        counts += [false and not barred, false, bool(study.chosen), barred]
    return Rates(*(counts / studies).tolist())


def _scores(cases: Cases) -> np.ndarray:
    return np.where(cases.answer, sureness(cases), 1 - sureness(cases)).round(4)


def rows(studies: int) -> Iterator[list[str]]:
    for kind, features in (KINDS | LIMITS).items():
        if World(features).appeals:
            flat, sloped = (
                [rates(world, guided=guided, studies=studies) for guided in (False, True)]
                for world in (World(features), World(features, sloped=True))
            )
            columns = [(flat, "false"), (sloped, "false"), (flat, "false_unguarded")]
            columns += [(sloped, "certified"), (sloped, "barred")]
            yield [kind, *(" / ".join(f"{getattr(r, n):.1%}" for r in own) for own, n in columns)]


if __name__ == "__main__":
    print("Each cell has a random round, and then a guided one.")
    header = [
        "False, flat",
        "False, sloped",
        "Flat, unguarded",
        "Certify, sloped",
        "Barred, sloped",
    ]
    table(["World", *header], rows(int((sys.argv[1:] or ["200"])[0])))
