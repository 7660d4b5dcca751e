"""A judge's agreement against scikit-learn and scipy, and what it must never be given."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.stats import binomtest
from sklearn import metrics

from nullband.core.analysis import Analysis
from nullband.core.question import Question
from nullband.results.tables import measurement_tables
from nullband.stats.answers import beats_constant
from nullband.stats.calibration.verdict import is_blind
from nullband.stats.design import Design
from nullband.stats.judgements import judge
from nullband.stats.kappa import kappa

TRUTH, CHOICE = Question("Good?"), Question("Which?", "choice", ("a", "b", "c"))


def generated(question, n, right, shares=None, seed=0):
    """Labels, and the answers of a judge that otherwise guesses."""
    rng, options = np.random.default_rng(seed), len(question.labels)
    labels, guesses = rng.choice(options, (2, n), p=shares)
    return labels, np.where(rng.random(n) < right, labels, guesses)


def judged_by(question, labels, *votes, **columns):
    scores = np.mean([np.eye(len(question.labels))[vote] for vote in votes], axis=0)
    stated = {"probability": scores[:, 1]} if question is TRUTH else {"probabilities": scores}
    frame = pl.DataFrame({"label": np.array(question.labels)[labels], **stated, **columns})
    frame = frame.cast({pl.Array(pl.Float64, 3): pl.List(pl.Float64)}).with_columns(ranked=True)
    return judge(frame, question, ["team"] if "groups" in columns else [])


def tables_of(judged):
    nothing = {"chance": None, "chances_of_parts": {}, "lost": 0, "lost_share": 0}
    cleared = {"accept_cutoff": None}
    return measurement_tables(judged, Analysis(), cleared, labels=judged.options, **nothing)


@pytest.mark.parametrize("question", [TRUTH, CHOICE])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_figures_are_scikit_learns(question, weighted):
    labels, answers = generated(question, 300, 0.7)
    weights = np.random.default_rng(1).uniform(1, 9, 300) if weighted else np.ones(300)
    team = np.arange(300) % 2
    groups = [f'{{"team": "{own}"}}' for own in team]
    tables = tables_of(judged_by(question, labels, answers, weight=weights, groups=groups))
    [v], by_weight = tables["verdicts"], {"sample_weight": weights}
    assert v["agreement"] == approx(metrics.accuracy_score(labels, answers, **by_weight))
    assert v["kappa"] == approx(metrics.cohen_kappa_score(labels, answers, **by_weight))
    counts = metrics.confusion_matrix(labels, answers)
    shares = metrics.confusion_matrix(labels, answers, normalize="true", **by_weight)
    assert len(tables["confusion"]) == counts.size
    for row in tables["confusion"]:
        place = row["label_order"], row["answer_order"]
        assert (row["n"], row["share"]) == (counts[place], approx(shares[place]))
        if not weighted:
            ends = binomtest(row["n"], counts[place[0]].sum()).proportion_ci(method="wilson")
            assert (row["share_low"], row["share_high"]) == approx(ends)
    agrees = labels == answers
    assert [row["agreement"] for row in tables["subgroups"]] == approx(
        [np.average(agrees[team == own], weights=weights[team == own]) for own in (0, 1)]
    )
    assert [(row["predictor"], row["agreement"]) for row in tables["baselines"]] == [
        ("model", approx(v["agreement"])),
        ("constant", approx(np.bincount(labels, weights).max() / weights.sum())),
    ]


@pytest.mark.parametrize("question", [TRUTH, CHOICE])
def test_a_tie_agrees_with_no_label(question):
    labels, first = generated(question, 200, 0.7)
    second = np.where(np.arange(200) % 4, first, (first + 1) % len(question.labels))
    tables = tables_of(judged_by(question, labels, first, second))
    [v], answers = tables["verdicts"], np.where(first == second, first, 9)
    assert (v["ties"], v["agreement"]) == (50, approx((answers == labels).mean()))
    assert v["kappa"] == approx(metrics.cohen_kappa_score(labels, answers))
    assert sum(row["n"] for row in tables["confusion"] if row["answer"] == "(tie)") == 50


def test_an_answer_that_is_never_caught_has_its_row():
    tables = tables_of(judged_by(TRUTH, np.arange(40) % 2, np.ones(40, dtype=int)))
    never = tables["confusion"][0]
    assert (never["label"], never["answer"], never["n"], never["share"]) == ("false", "false", 0, 0)
    assert tables["verdicts"][0]["kappa"] == 0


def test_copies_in_a_cluster_narrow_no_interval():
    labels, answers = generated(CHOICE, 100, 0.7)
    copied = judged_by(CHOICE, labels.repeat(5), answers.repeat(5), cluster=np.arange(500) // 5)
    once, often = tables_of(judged_by(CHOICE, labels, answers)), tables_of(copied)
    for table, end in (("verdicts", "kappa_low"), ("confusion", "share_high")):
        assert [row[end] for row in often[table]] == approx([row[end] for row in once[table]])


def test_kappas_interval_holds_with_weights_and_clusters():
    """Labels are as often yes as no. A judge that copies 70% and guesses the rest has 0.7."""
    rng, clusters, covered = np.random.default_rng(0), np.arange(300) // 3, 0
    for _ in range(400):
        labels, guesses = rng.integers(2, size=(2, 300))
        answers = np.where((rng.random(100) < 0.7)[clusters], labels, guesses)
        found = kappa(labels, answers, Design.of(rng.choice([1.0, 6.0], 300), clusters))
        covered += found.low <= 0.7 <= found.high
    assert covered >= 0.94 * 400


def test_a_judge_has_every_column_of_a_verdict_and_no_calibration():
    judged = judged_by(TRUTH, *generated(TRUTH, 100, 0.8))
    tables = tables_of(judged)
    [v], [of_odds] = tables["verdicts"], tables_of(replace(judged, ranked=False))["verdicts"]
    assert v["verdict"] == "no_probabilities"
    assert {name for name in of_odds if v[name] is not None} == {
        *("verdict", "n", "lost", "lost_share", "question_type", "target", "signal", "base_rate"),
        *("agreement", "agreement_low", "agreement_high", "disagreements"),
        *("auc", "auc_low", "auc_high", "aurc", "e_aurc"),
    }
    assert not any(tables[name] for name in ("bins", "buckets", "inversions"))


@pytest.mark.parametrize(("question", "shares"), [(TRUTH, [0.8, 0.2]), (CHOICE, [0.8, 0.1, 0.1])])
def test_a_blind_judge_is_barred_and_one_that_only_errs_as_often_as_a_constant_is_not(
    question, shares
):
    def blind(*votes):
        judged = judged_by(question, labels, *votes)
        return is_blind(judged.cells, beats_constant(judged))

    labels, answers = generated(question, 600, 0.45, shares)
    assert (labels == answers).mean() == approx(0.8, abs=0.04)
    assert not blind(answers)
    assert blind(np.zeros(600, dtype=int))
    assert blind(np.random.default_rng(1).permutation(answers))
