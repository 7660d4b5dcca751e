"""A hopeful user who watches a deployment's audits, and picks the days of a round to suit.

The generated model is exactly at its target, so every certificate is unearned. The user tests every
stretch beforehand, and runs a round on one that passes.
"""

import numpy as np
import polars as pl
import pytest

from nullband.core.analysis import Analysis
from nullband.core.question import Question
from nullband.stats.cutoffs.certifier import Evidence, certify
from nullband.stats.judgements import sample_of
from nullband.stats.levels import Look, try_level

DAYS, A_DAY, TARGET = 20, 40, 0.9
ANALYSIS = Analysis(target=TARGET, accept_target=TARGET)
ANY_END = [(0, end) for end in range(1, DAYS + 1)]
ANY_STRETCH = [(start, end) for end in range(1, DAYS + 1) for start in range(end)]


def finds_one(seed, stretches, look, accuracy=TARGET):
    rng = np.random.default_rng(seed)
    right, place = rng.random(DAYS * A_DAY) < accuracy, rng.random(DAYS * A_DAY)
    for start, end in stretches:
        days = slice(start * A_DAY, end * A_DAY)
        own = right[days][place[days].argsort()]
        if own.mean() < TARGET + np.sqrt(TARGET * (1 - TARGET) / len(own)):
            continue  # Under one standard error above the target, no test passes.
        labels = np.where(own, "true", "false")
        rows = pl.DataFrame({"label": labels}).with_columns(probability=0.96, weight=1.0)
        if certify(ANALYSIS, Evidence(sample_of(rows, Question("Is it so?")), look)).chosen:
            return True
    return False


def share(stretches, look, worlds=300, **more):
    return np.mean([finds_one(seed, stretches, look, **more) for seed in range(worlds)])


@pytest.mark.slow
def test_waiting_for_a_lucky_day_gains_nothing():
    assert share(ANY_END, Look(try_level(0), one_look=False)) <= 0.05
    assert share(ANY_END, Look(try_level(0), one_look=True)) > 0.05
    assert share(ANY_END, Look(try_level(0), one_look=False), worlds=30, accuracy=0.96) > 0.9


@pytest.mark.slow
def test_a_try_pays_for_picking_the_start_too():
    assert share(ANY_STRETCH, Look(try_level(1), one_look=False), worlds=60) <= 0.05
