import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score

from nullband import NullbandError, assess
from nullband.core.analysis import Analysis
from nullband.core.question import Question
from nullband.results.pairs.counting import REPEATED
from nullband.stats.answers import from_truth, with_design
from nullband.stats.calibration.measurement import read_whole
from nullband.stats.calibration.repeats import look_repeated
from nullband.stats.judgements import judge
from nullband.stats.sample import Sample
from tests.support.certifying import ACCEPT, trials_of

QUICK = {"worlds": 300, "resamples": 200}
TENS = np.arange(100).repeat(10)


def conversations(seed, low=0.02, high=0.98, chance=None):
    """100 clusters of ten that stand or fall together."""
    rng = np.random.default_rng(seed)
    p = rng.uniform(low, high, 100)
    return p.repeat(10), (rng.random(100) < (chance or p)).repeat(10)


def reading(p, y, weights=None, clusters=None):
    return read_whole(with_design(from_truth(p, y), weights, clusters), Analysis(**QUICK))


@pytest.mark.slow
@pytest.mark.parametrize("ends", [(0.02, 0.98), (0.97, 0.985)])
def test_an_honest_model_with_clusters_is_rarely_convicted_or_above_its_band(ends):
    told = [reading(*conversations(seed, *ends), clusters=TENS) for seed in range(60)]
    assert sum(r.verdict == "miscalibrated" for r in told) <= 1
    assert sum(r.calibration.ece > r.calibration.band for r in told) <= 7
    untold = [reading(*conversations(seed, *ends)) for seed in range(20)]
    assert sum(r.calibration.ece > r.calibration.band for r in untold) >= 8


def test_without_its_clusters_an_honest_model_is_convicted():
    assert sum(reading(*conversations(s)).verdict == "miscalibrated" for s in range(20)) >= 12


def test_a_model_that_is_too_sure_is_convicted_despite_clusters():
    rng = np.random.default_rng(0)
    p = rng.choice([0.05, 0.95], 400)
    y = rng.random(400) < 0.5 + (p - 0.5) * 0.6
    found = reading(p.repeat(5), y.repeat(5), clusters=np.arange(400).repeat(5))
    assert (found.verdict, found.direction) == ("miscalibrated", "too sure")


def test_copies_in_a_cluster_add_no_evidence_and_do_not_narrow_the_upper_bound():
    p, y = conversations(0)
    once, copied = reading(p[::10], y[::10]), reading(p, y, clusters=TENS)
    assert copied.ece_upper == pytest.approx(once.ece_upper)
    assert copied.log10_e == pytest.approx(once.log10_e)
    assert copied.auc.low == pytest.approx(once.auc.low, abs=0.005)
    assert copied.calibration.ece_high == pytest.approx(once.calibration.ece_high, abs=0.03)


@pytest.mark.slow
def test_a_model_at_87_percent_is_rarely_certified_at_90():
    def certified(clusters):
        runs = (conversations(seed, 0.9, 1, chance=0.87) for seed in range(60))
        judged = (with_design(from_truth(*run), None, clusters) for run in runs)
        trials = (trials_of(Sample(one), level=0.05) for one in judged)
        return sum(any(t.chosen for t in found) for found in trials)

    assert certified(TENS) <= 3 < certified(None)


def test_fixed_cutoffs_count_clusters_too():
    p, y, fixed = (
        np.full(200, 0.99),
        np.ones(200, dtype=bool),
        replace(ACCEPT, cutoff_method="candidates"),
    )
    for clusters, certified in ((None, True), (TENS[:200], False)):
        trials = trials_of(Sample(with_design(from_truth(p, y), None, clusters)), fixed)
        assert {trial.method for trial in trials} == {"candidates"}
        assert any(trial.chosen for trial in trials) == certified


def test_weighted_figures_match_scikit_learn_and_repeated_rows():
    rng = np.random.default_rng(1)
    p, w = rng.uniform(0.01, 0.99, 400).round(2), rng.integers(1, 6, 400)
    y = rng.random(400) < p**2
    found, copied = assess(p, y, weights=w, **QUICK), assess(p.repeat(w), y.repeat(w), **QUICK)
    assert found.brier == pytest.approx(brier_score_loss(y, p, sample_weight=w))
    assert found.auc == pytest.approx(roc_auc_score(y, p, sample_weight=w))
    assert found.log_loss == pytest.approx(log_loss(y, p, sample_weight=w))
    for name in ("ece", "bias", "agreement", "base_rate", "mcb", "reliability"):
        assert found.to_dict()[name] == pytest.approx(copied.to_dict()[name])
    assert found.aurc == pytest.approx(copied.aurc, abs=0.002)
    for table, column in [("bins", "observed"), ("thresholds", "coverage"), ("buckets", "share")]:
        own, theirs = ([row[column] for row in r.tables[table]] for r in (found, copied))
        assert own == pytest.approx(theirs)
    assert (found.n, found.cutoff_method) == (400, "walk")


def test_the_band_keeps_the_weights_in_every_world():
    rng = np.random.default_rng(2)
    p, w = rng.random(600), rng.lognormal(0, 1, 600)
    gaps = ((rng.random((3000, 600)) < p) - p) * w / w.sum()
    errors = np.abs(gaps @ np.eye(10)[(p * 10).astype(int)]).sum(axis=1)
    band = assess(p, rng.random(600) < p, weights=w, worlds=3000, resamples=100).band
    assert 0.95 < band / np.quantile(errors, 0.95) < 1.2


def test_weights_that_undo_an_overdrawn_outcome_clear_an_honest_model():
    rng = np.random.default_rng(3)
    y = rng.random(8000) < (p := rng.beta(1, 4, 8000))
    kept = y | (rng.random(8000) < 0.2)
    found = reading(p[kept], y[kept], np.where(y, 1.0, 5.0)[kept])
    assert found.log10_e < 1 and found.verdict != "miscalibrated"
    assert reading(p[kept], y[kept]).verdict == "miscalibrated"


def test_a_choice_gives_its_options_and_groups_their_weights():
    frame = pl.DataFrame(
        {"probabilities": [[0.8, 0.2]] * 3, "label": ["a", "a", "b"], "weight": [1.0, 1.0, 6.0]}
    ).with_columns(groups=pl.lit('{"team": "x"}'))
    judged = judge(frame, Question("Which?", "choice", ("a", "b")), ["team"])
    assert [part.cells.rate for part in judged.parts] == pytest.approx([0.25, 0.75, 0.25])


@pytest.mark.parametrize(
    "design",
    [
        {"clusters": ["one"] * 60},
        {"clusters": [None, "a", "b"] * 20, "groups": ["x", "y"] * 30},
        {"weights": [1e300] + [1e-300] * 59},
    ],
)
def test_a_sample_that_is_worth_few_cases_has_no_answer_and_still_prints(design):
    found = assess([0.99, 0.01] * 30, [1, 0] * 30, **design, **QUICK)
    assert found.verdict == "no_answer_yet" and found.clearance == "not_yet"
    assert repr(found) and json.dumps(found.tables, allow_nan=False)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        *(({"weights": [1, bad]}, r"weights\[1\]") for bad in (-1, 0, np.nan, np.inf, None)),
        ({"weights": [1, "heavy"]}, r"weights\[1\] is heavy, not a number above 0"),
        ({"weights": [1]}, "2 pairs and 1 weights"),
        ({"clusters": "ab"}, "one value per case"),
        ({"clusters": [1]}, "2 pairs and 1 values"),
        ({"targets": {"refund": 0.99}}, "no options"),
        ({"recall": 0.9, "kind": "confidence"}, 'never says "no"'),
    ],
)
def test_what_cannot_be_used_is_refused(options, said):
    with pytest.raises(NullbandError, match=said):
        assess([0.2, 0.8], [0, 1], **options)


def test_repeats_are_warned_of_in_any_order_unless_clusters_are_named():
    p, y = conversations(0)
    order = np.random.default_rng(0).permutation(1000)
    assert look_repeated(p.round(1), y) and look_repeated(p[order], y[order])
    assert REPEATED in assess(p, y, **QUICK).notes
    assert REPEATED not in assess(p, y, clusters=TENS, **QUICK).notes


def test_rounded_and_sorted_pairs_do_not_look_repeated():
    rng = np.random.default_rng(0)
    for n in (30, 100, 300, 3000):
        for shape, decimals in [(1, 1), (1, 2), (0.1, 2), (0.3, 3)] * 5:
            y = rng.random(n) < (p := rng.beta(shape, shape, n).round(decimals))
            for order in (np.arange(n), p.argsort(), y.argsort(), np.lexsort((p, y))):
                assert not look_repeated(p[order], y[order])
