"""Cutoffs for judges, whose scores order their answers and state no odds."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import beta

from benchmarks.judge_cutoffs import JUDGES, measure
from nullband.core.analysis import Analysis
from nullband.core.errors import NullbandError
from nullband.core.question import Question
from nullband.stats.answers import from_options, from_truth
from nullband.stats.cutoffs.certifier import Evidence, certify, certify_guided, decided
from nullband.stats.cutoffs.clearance import clearance
from nullband.stats.cutoffs.guided import GuidedWalk
from nullband.stats.cutoffs.rare import rare_answer
from nullband.stats.planning.forecast import forecast, simulate_study
from nullband.stats.sample import Sample


def outcomes(shares, counts):
    """So many cases for each share, with the misses spread evenly."""
    spread = zip(shares, counts, strict=True)
    return np.concatenate([np.diff(np.ceil(s * np.arange(n + 1) - 1e-9)) > 0 for s, n in spread])


def verdicts(*blocks):
    """Each block is a count, a score, and the share that is true."""
    counts, scores, shares = zip(*blocks, strict=True)
    return replace(from_truth(np.repeat(scores, counts), outcomes(shares, counts)), ranked=True)


def choices(*blocks, kind="choice"):
    """Each block is a count, the scores, and the share whose top answer is right."""
    counts, scores, shares = zip(*blocks, strict=True)
    scores = np.repeat(np.array(scores, dtype=float), counts, axis=0)
    names = tuple("abcdefghijklmnop"[: scores.shape[1]])
    question = Question("Which?", kind, **{"options" if kind == "choice" else "levels": names})
    labels = (scores.argmax(axis=1) + ~outcomes(shares, counts)) % len(names)
    return replace(from_options(question, scores, labels), ranked=True)


def chosen(judged, draw="random", labels=10**6, **settings):
    rng = np.random.default_rng(0)
    return simulate_study(judged, Analysis(**settings), draw, min(labels, len(judged.p)), 0.04, rng)


def test_a_hard_verdict_is_one_exact_test_for_each_answer():
    judged = verdicts((200, 1.0, 0.97), (300, 0.0, 0.2))
    accept, reject = certify(Analysis(), Evidence(Sample(judged))).trials
    assert (accept.chosen, reject.chosen, reject.n) == (True, False, 300)
    assert accept.lower_bound == pytest.approx(beta.ppf(0.02, 194, 7))


@pytest.mark.parametrize("draw", ["random", "guided"])
def test_only_the_order_of_the_scores_matters(draw):
    def found(high, medium, low):
        yes = [(300, high, 0.99), (400, medium, 0.93), (900, low, 0.6)]
        judged = verdicts(*yes, *((2 * n, 1 - p, 1 - share) for n, p, share in yes))
        return [(t.side, t.n, t.n_right, t.share, t.level) for t in chosen(judged, draw, 1200)]

    assert found(1, 0.99, 0.98) == found(0.53, 0.52, 0.51) == found(1, 0.83, 0.67) != []


def test_the_walk_starts_at_the_surest_value_that_holds_enough_cases():
    def accepted(*yes):
        return [t.cutoff for t in chosen(verdicts(*yes, (500, 0.0, 0.5)))]

    assert accepted((40, 1.0, 0.97), (300, 0.8, 0.97)) == [0.8]
    assert accepted((300, 1.0, 0.97), (4000, 0.8, 0.7)) == [1.0]


def test_a_surest_word_with_few_cases_is_not_out_of_reach():
    judged = verdicts((20, 1.0, 1), (180, 0.8, 0.7), (200, 0.0, 0.4))
    found = clearance(certify(Analysis(), Evidence(Sample(judged))).trials, 400)
    assert found.clearance == "not_yet"


@pytest.mark.parametrize("draw", ["random", "guided"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"sides": "accept"},
        {"sides": "reject"},
        {"recall": 0.8},
        {"sides": "accept", "cutoffs": (0.4,)},
    ],
)
def test_a_tie_between_yes_and_no_is_never_decided(draw, settings):
    judged = verdicts((500, 1.0, 1), (10, 0.5, 0.5), (500, 0.0, 0))
    assert {trial.cutoff for trial in chosen(judged, draw, **settings)} in ({0}, {1}, {0, 1})


@pytest.mark.parametrize("kind", ["choice", "score"])
def test_a_tie_at_the_top_is_never_decided_even_above_a_weaker_lead(kind):
    judged = choices(
        (200, [1, 0, 0, 0], 1), (5, [0.5, 0.5, 0, 0], 1), (50, [0.4, 0.2, 0.2, 0.2], 1), kind=kind
    )
    taken = decided(Sample(judged), Analysis(), chosen(judged))
    assert taken.tolist() == [True] * 200 + [False] * 5 + [True] * 50


@pytest.mark.parametrize("draw", ["random", "guided"])
@pytest.mark.parametrize("kind", ["choice", "score"])
def test_a_bad_answer_does_not_pass_on_the_strength_of_the_good_ones(kind, draw):
    judged = choices(
        (900, [1, 0, 0], 0.99), (200, [0, 1, 0], 0.7), (900, [0, 0, 1], 0.99), kind=kind
    )
    assert [trial.option for trial in chosen(judged, draw, 600)] == ["a", "c"]


def test_a_tie_between_neighbouring_numbers_is_not_decided_within_one():
    scores = np.repeat([[0, 1, 0], [0, 0.5, 0.5]], [100, 10], axis=0)
    judged = from_options(Question("How many?", "number", min=0, max=2), scores, np.ones(110, int))
    judged, analysis = replace(judged, ranked=True), Analysis(signal="within_one")
    found = chosen(judged, signal="within_one")
    assert found[0].n == decided(Sample(judged), analysis, found).sum() == 100


def test_very_many_answers_share_one_cutoff():
    judged = choices(*((20, scores, 1) for scores in np.eye(12)))
    assert [(trial.option, trial.n) for trial in chosen(judged)] == [(None, 240)]


def test_fixed_cutoffs_that_take_the_same_cases_are_one_test():
    found = chosen(verdicts((200, 1.0, 0.97), (200, 0.0, 0.03)), cutoffs=(0.7, 0.8, 0.9))
    assert [(trial.cutoff, trial.level) for trial in found] == [(1, 0.02), (0, 0.02)]


def test_a_judge_that_often_says_yes_does_not_show_that_yes_is_common():
    """22% of 100 labels could well come from a true share under 20%."""
    few, many = (verdicts((40 * k, 1.0, 0.5), (60 * k, 0.0, 1 / 30)) for k in (1, 50))
    assert [rare_answer(Sample(own), Analysis()) for own in (few, many)] == ["true", None]


def test_a_guided_rung_is_a_whole_value_with_the_whole_level():
    judged = verdicts((5000, 1.0, 0.99), (5000, 0.0, 0.2))
    order = np.random.default_rng(0).permutation(10_000)
    pool = replace(from_truth(judged.p[order], judged.y[order]), ranked=True)
    guided = GuidedWalk(Sample(pool), Analysis(), 300, 0.04)
    guided.run(lambda case: int(pool.y[case]))
    [trial] = certify_guided(guided).chosen
    assert (trial.cutoff, trial.share, trial.level) == (1, pytest.approx(0.5), 0.02)


def test_a_forecast_for_a_judge_needs_labels():
    with pytest.raises(NullbandError, match="needs 30 labelled cases, and there are 0"):
        forecast(verdicts((50, 1.0, 1), (50, 0.0, 0)), Analysis(), 0.04)


@pytest.mark.slow
def test_a_forecast_for_a_judge_follows_each_answers_labels():
    judged = choices((300, [1, 0], 0.99), (100, [0, 1], 0.6))
    found = forecast(judged, Analysis(), 0.04, labelled=np.ones(400, bool), pool=3000, studies=4)
    most = [own.expected_share for own in found if own.labels == 1000]
    assert most == pytest.approx([0.75, 0.75], abs=0.04)


def test_an_answer_that_passes_whole_hands_its_level_to_the_others():
    """100 of 104 pass at half of the level, and not at a third."""
    good, close, bad = (300, [1, 0, 0], 1), (104, [0, 1, 0], 99.5 / 104), (300, [0, 0, 1], 0.5)
    assert beta.ppf(0.04 / 3, 100, 5) < 0.9 < beta.ppf(0.04 / 2, 100, 5)
    found = chosen(choices(good, close, bad))
    assert {t.option: t.level for t in found} == pytest.approx({"a": 0.04 / 3, "b": 0.02})
    assert chosen(choices((300, [1, 0, 0], 0.5), close, bad)) == []


def test_few_guided_labels_go_to_the_commonest_answers_first():
    judged = choices(*((500 + 100 * k, scores, 1) for k, scores in enumerate(np.eye(6))))
    assert {"e", "f"} <= {trial.option for trial in chosen(judged, "guided", 220)}


@pytest.mark.slow
@pytest.mark.parametrize("draw", ["random", "guided"])
@pytest.mark.parametrize("name", [name for name in JUDGES if "just under" in name])
def test_a_judge_just_under_the_target_is_seldom_certified(name, draw):
    false, _ = measure(JUDGES[name], draw, 400, 100)
    assert false <= 0.1
