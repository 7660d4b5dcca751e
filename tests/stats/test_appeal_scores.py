"""Certificates with appeals, against sums over every way that three looks can fall."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
import scipy

from nullband.core.analysis import Analysis
from nullband.core.question import Question
from nullband.stats.answers import from_options, from_truth, with_design
from nullband.stats.cutoffs import appeals, points
from nullband.stats.cutoffs.appeals import LOST, NO_LOOK
from nullband.stats.cutoffs.boundary import boundary
from nullband.stats.cutoffs.bounds import Votes, reaches
from nullband.stats.cutoffs.certifier import certify_guided
from nullband.stats.cutoffs.gates import Audit, recall_with_gates
from nullband.stats.cutoffs.guided import GuidedWalk
from nullband.stats.cutoffs.rare import rare_answer
from nullband.stats.cutoffs.votes import accuracy_tally, recall_tally
from nullband.stats.levels import Look
from nullband.stats.sample import Sample
from tests.support.certifying import ACCEPT, trials_of

EVERY_WAY = np.array(list(product((0, 1), repeat=3)))
AMBIGUOUS = 0.1958
"""With this chance of a no at each look, the majority says no on just over 10% of cases."""


def looked_at(p, looks, **more):
    looks = np.asarray(looks)
    judged = from_truth(np.broadcast_to(p, len(looks)).astype(float), looks[:, 0] == 1)
    return Sample(judged, later=looks[:, 1:], **more)


def in_every_order(labels):
    return np.array(list(permutations(labels)))


def walked(p, looks, budget=300, analysis=ACCEPT, **more):
    walk = GuidedWalk(looked_at(p, looks), analysis, budget, 0.04, **more)
    walk.run_with_appeals(lambda case, number: int(looks[case, number]))
    return walk


@pytest.mark.parametrize("labels", EVERY_WAY.tolist())
def test_the_mean_score_over_the_orders_of_three_labels_is_the_majoritys_error(labels):
    looks, is_error = in_every_order(labels), sum(labels) < 2
    assert appeals.scores(looks).mean() == pytest.approx(int(is_error))
    overruling = appeals.errors_of(looks, np.zeros(6, dtype=bool))
    assert overruling.mean() >= (not is_error)


@pytest.mark.parametrize("labels", EVERY_WAY.tolist())
@pytest.mark.parametrize(("p", "taken"), list(product((0.1, 0.9), (False, True))))
@pytest.mark.parametrize("missing", [0, 1, 2])
def test_a_case_never_helps_a_recall_more_than_its_majority_would(labels, p, taken, missing):
    looks = in_every_order(labels)
    looks[:, 3 - missing :] = NO_LOOK
    sample = looked_at(p, looks)
    votes = recall_tally(sample, np.full(6, taken), sample.scored.y).readings[0]
    assert votes.counts @ (0.1 - votes.errors) / 6 <= (sum(labels) >= 2) * (0.1 - taken) + 1e-12


def test_skipping_the_looks_that_would_differ_gains_nothing():
    d = np.linspace(0, 1, 101)
    assert (d * appeals.LOST_SCORE >= 3 * d**2 - 2 * d**3 - 1e-12).all()
    marks = np.array([[0, LOST, NO_LOOK], [0, 1, LOST], [0, NO_LOOK, NO_LOOK]])
    assert appeals.scores(marks).tolist() == [2, 2, 2]
    assert appeals.needs_look(marks).tolist() == [False, False, True]


@pytest.mark.parametrize(("most", "n", "accuracy"), [(0, 5, 0.9), (4, 12, 0.7), (7, 30, 0.6)])
def test_the_exact_chance_is_that_of_a_multinomial(most, n, accuracy):
    def chance(two):
        one = 1 - accuracy - 2 * two
        counts = [(a, b, n - a - b) for a in range(n + 1) for b in range(n + 1 - a)]
        few = [own for own in counts if own[0] + 3 * own[1] <= most]
        return scipy.stats.multinomial.pmf(few, n, [one, two, 1 - one - two]).sum()

    expected = max(map(chance, np.linspace(0, (1 - accuracy) / 3, 40)))
    assert expected <= points.chance_of_so_few(most, n, accuracy) <= 1.011 * expected


@pytest.mark.parametrize("target", [0.75, 0.9, 0.95])
def test_the_boundary_holds_its_level_between_the_worlds_that_it_was_made_for(target):
    sizes, passed = boundary(target, 0.04, 150, 200, appeals=True), []
    for two in np.linspace(0, (1 - target) / 3, 23):
        one, waiting = 1 - target - 2 * two, np.ones(1)
        for t in range(1, 201):
            waiting = np.convolve(waiting, [1 - one - two, one, 0, two])
            waiting[: (sizes <= t).sum()] = 0
        passed.append(1 - waiting.sum())
    assert 0.034 < max(passed) <= 0.04


@pytest.mark.parametrize("d", [AMBIGUOUS, 0.3, 0.5, 0.8, 1])
@pytest.mark.parametrize("budget", [70, 200])
def test_the_exact_test_holds_when_the_looks_decide_how_many_cases_there_are(d, budget):
    """A share of the cases has this chance of differing at each look, and the rest have none."""
    share = min(1, 0.1 / (3 * d**2 - 2 * d**3))
    dd, dad, daa = share * d * d, share * d * d * (1 - d), share * d * (1 - d) ** 2
    ways = [(1 - dd - dad - daa, 1, 0), (dd, 2, 1), (daa, 3, 0), (dad, 3, 3)]
    going, passed = np.zeros((budget + 3, 30)), 0.0  # By looks spent and points.
    going[0, 0] = 1
    for n in range(1, budget + 1):
        before, going = going[:budget], np.zeros_like(going)
        for chance, looks, more in ways:
            going[looks : looks + budget, more:] += chance * before[:, : 30 - more]
        if going[budget:].sum() > 1e-9:
            allowed = sum(points.chance_of_so_few(k, n, 0.9) <= 0.04 for k in range(15))
            passed += going[budget:, :allowed].sum()
    assert passed <= 0.04


@pytest.mark.parametrize("twos", [0, 0.1 / 3])
def test_a_bet_on_scores_holds_its_level(twos):
    rng, chances = np.random.default_rng(0), [0.9 + twos, 0.1 - 2 * twos, twos]
    drawn = rng.multinomial(150, chances, 600) * 1.0
    votes = (Votes(np.arange(3.0), np.ones(3), own, appealed=True) for own in drawn)
    assert np.mean([reaches(own, 0.9, 0.04, one_look=True) for own in votes]) <= 0.04


@pytest.mark.parametrize("design", ["plain", "weights", "clusters", "copies"])
def test_overturned_slips_cost_nothing_and_split_or_open_appeals_cost_double(design):
    def tally(last):
        sample = looked_at(0.99, [[1, NO_LOOK, NO_LOOK]] * 270 + [last] * 30)
        rows = np.arange(300)
        weights = 1.0 + rows % 2 if design == "weights" else None
        scored = with_design(sample.scored, weights, rows // 2 if design == "clusters" else None)
        sample = replace(sample, scored=scored, families=rows % 290 if design == "copies" else None)
        return accuracy_tally(sample, np.ones(300, dtype=bool), scored.y)

    assert tally([0, 1, 1]).accuracy == 1
    assert tally([0, 1, 1]).reaches(0.9, Look())
    assert tally([0, 0, NO_LOOK]).accuracy == pytest.approx(0.9)
    for last in ([0, 1, 0], [0, NO_LOOK, NO_LOOK], [0, 1, LOST]):
        assert tally(last).accuracy == pytest.approx(0.8)
        assert not tally(last).reaches(0.8, Look())


def test_a_later_look_within_one_agrees():
    question = Question("How many?", "number", min=0, max=5)
    stated = np.tile([0, 0.02, 0.96, 0.02, 0, 0], (100, 1))
    judged = from_options(question, stated, np.where(np.arange(100) < 20, 5, 2), None)
    sample = Sample(judged, later=np.tile([1, 3], (100, 1)))
    assert trials_of(sample, Analysis(signal="within_one"))[-1].n_right == 100
    assert trials_of(sample, Analysis())[-1].n_right == 80


def test_slips_do_not_hide_that_an_answer_is_rare():
    looks = [[1, 1, NO_LOOK]] * 170 + [[1, 0, 0]] * 80 + [[0, NO_LOOK, NO_LOOK]] * 750
    sample = looked_at(0.4, looks)
    assert rare_answer(sample, Analysis()) == "true"
    assert rare_answer(replace(sample, later=None), Analysis()) is None


def test_a_gates_appeals_count_in_its_accuracy_and_in_a_recall():
    audit = Audit("empty", "false", looked_at(1, [[1, -1, -1]] * 90 + [[0, 1, 1]] * 10), 1)
    assert audit.tally().n_right == 100
    sample = looked_at(0.9, [[1, -1, -1]] * 99 + [[0, 1, 0]])
    tally = recall_with_gates(sample, np.zeros(100, dtype=bool), sample.scored.y, [audit])
    assert (tally.n, tally.n_right) == (100, 99)


def slipping_pool(seed=0, size=2000):
    rng = np.random.default_rng(seed)
    p = rng.beta(0.3, 0.3, size)
    return p, ((rng.random(size) < p)[:, None] ^ (rng.random((size, 3)) < 0.05)) * 1


def test_a_guided_walk_counts_looks_and_is_the_same_when_told_them_afresh():
    p, looks = slipping_pool()
    decoys = appeals.decoys(0, range(len(p)))
    walk = walked(p, looks, analysis=Analysis(), decoys=decoys)
    first, later = np.flatnonzero(walk.labels >= 0), np.flatnonzero(walk.later[:, 0] >= 0)
    assert len(first) < len(first) + (walk.later >= 0).sum() == walk.spent <= 300
    assert decoys[later].any()
    again = GuidedWalk(looked_at(p, looks), Analysis(), 300, 0.04, decoys=decoys)
    again.learn(first, walk.labels[first])
    again.learn_later(later, walk.later[later])
    assert certify_guided(walk).chosen
    assert certify_guided(again) == certify_guided(walk)
    assert (again.spent, again.labels_left) == (walk.spent, 0)


def test_new_cases_go_on_while_an_appeal_is_open_but_nothing_past_it_counts():
    looks = np.ones((2000, 3), dtype=int)
    looks[0, 0] = 0
    walk = GuidedWalk(looked_at(0.99, looks), ACCEPT, 300, 0.04)
    assert len(walk.run(lambda case: int(looks[case, 0]))) > 50
    assert (walk.due_looks(), certify_guided(walk).chosen) == ([0], [])
    walk.learn_later(np.array([0]), np.array([[1, 1]]))
    assert certify_guided(walk).chosen


@pytest.mark.slow
@pytest.mark.parametrize("guided", [False, True])
def test_few_certificates_are_false_when_every_case_is_ambiguous(guided):
    false = 0
    for rng in map(np.random.default_rng, range(300)):
        p, looks = rng.uniform(0.9, 1, 600), (rng.random((600, 3)) > AMBIGUOUS) * 1
        if guided:
            trials = certify_guided(walked(p, looks, 200)).trials
        else:
            trials = trials_of(looked_at(p[:200], looks[:200]))
        false += any(trial.chosen for trial in trials)
    assert false <= 15


@pytest.mark.slow
def test_a_long_sample_certifies_through_slips_that_one_look_cannot_survive():
    rng = np.random.default_rng(0)
    looks = ((rng.random(8000) < 0.93)[:, None] ^ (rng.random((8000, 3)) < 0.05)) * 1
    sample = looked_at(rng.uniform(0.9, 1, 8000), looks)
    assert [trial.share for trial in trials_of(sample) if trial.chosen] == [1]
    assert not any(trial.chosen for trial in trials_of(replace(sample, later=None)))
