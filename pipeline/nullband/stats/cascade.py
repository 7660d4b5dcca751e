"""A cascade: a second model's cutoffs, on the cases that a first model's certificate leaves.

Which cases are left depends on the labels, since they chose the first model's cutoffs. But the
scores alone say where those cutoffs could have stood. The second test's level is divided among all
such hand-overs (Bonferroni), so it holds whichever of them the labels picked.
"""

import math
from collections.abc import Iterable

import numpy as np

from nullband.core.analysis import Analysis
from nullband.stats.answers import Judged
from nullband.stats.cells import Bools
from nullband.stats.claims import claims, passing
from nullband.stats.cutoffs import certify
from nullband.stats.levels import Look
from nullband.stats.operating import GRID
from nullband.stats.rehearsal import taken
from nullband.stats.trials import Trial
from nullband.stats.walk import level_of_each, rungs


def hand_overs(tests: Iterable[tuple[Judged, Look]], analysis: Analysis) -> float:
    """How many certificates the first model could have got from these tests. It reads no label.

    Each side or option stops at one of its cutoffs, or gets none.

    >>> from nullband.stats.answers import from_truth
    >>> judged = from_truth(np.array([0.1, 0.9]), np.array([False, True]))
    >>> hand_overs([(judged, Look(0.05))], Analysis(cutoffs=(0.8, 0.9)))
    9.0
    """
    stops: dict[tuple[str, str | None], float] = {}
    for judged, look in tests:
        asked = claims(judged, analysis)
        each = level_of_each(judged, asked, look.level, one_look=look.one_look)
        for claim in asked:
            if analysis.cutoff_method == "walk":
                cutoffs = max(1, len(rungs(judged, claim, each, one_look=look.one_look)))
            else:
                cutoffs = len(GRID if analysis.cutoff_method == "sequence" else analysis.cutoffs)
            key = claim.side, claim.option
            stops[key] = stops.get(key, 1.0) + cutoffs
    return math.prod(stops.values())


def decided(judged: Judged, analysis: Analysis, trials: Iterable[Trial]) -> Bools:
    """The cases that a chosen cutoff among the trials decides."""
    found = np.zeros(len(judged.p), dtype=bool)
    for trial in trials:
        if trial.chosen:
            found |= passing(judged, analysis, trial.side, trial.cutoff, trial.option)
    return found


def second_stage(
    second: Judged, left: Bools, analysis: Analysis, look: Look, among: float
) -> tuple[Judged, list[Trial]]:
    """The second model's answers to the cases `left` by one `among` so many hand-overs, tested."""
    handed, level = taken(second, np.flatnonzero(left)), look.level / among
    if not (left.any() and level):
        return handed, []
    return handed, certify(handed, analysis, analysis.cutoff_method, level, one_look=look.one_look)
