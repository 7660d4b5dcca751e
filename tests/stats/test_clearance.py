"""Only a model's own mistakes put a certificate out of reach."""

import numpy as np
import pytest

from nullband.core.analysis import Analysis
from nullband.report.obstacles import obstacle
from nullband.results.tables import certificate_tables
from nullband.stats.answers import from_confidence, from_truth, with_design
from nullband.stats.cutoffs.certifier import Evidence, certify, certify_guided
from nullband.stats.cutoffs.clearance import CertificateStanding
from nullband.stats.cutoffs.guided import GuidedWalk
from nullband.stats.sample import Sample

PLACES = np.arange(300)
RIGHT = PLACES < 200


def standing(right, *, lost=None, families=None, weights=None):
    scored = with_design(from_confidence(np.full(len(right), 0.99), right), weights, None)
    sample = Sample(scored, lost, families)
    return CertificateStanding(certify(Analysis(), Evidence(sample)), sample, len(right))


@pytest.mark.parametrize("weights", [None, 1.0 + PLACES % 2], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        ({}, ("out_of_reach", None)),
        ({"lost": ~RIGHT}, ("not_yet", "lost_votes")),
        ({"families": PLACES.clip(max=200)}, ("not_yet", "copies")),
    ],
    ids=["distinct", "lost", "copies"],
)
def test_a_hundred_errors_are_the_models_fault_only_if_known_and_distinct(
    errors, expected, weights
):
    found = standing(RIGHT, weights=weights, **errors).clearance
    assert (found.clearance, found.held_back_by) == expected


def test_wrong_copies_are_counted_and_named():
    tables = certificate_tables(standing(RIGHT, families=PLACES.clip(max=200)), Analysis())
    assert "99 of the 100 wrong votes repeat a text" in obstacle(*tables["verdicts"], tables).reason


def test_copies_do_not_excuse_a_model_that_is_wrong_on_many_texts():
    found = standing(PLACES // 2 % 3 > 0, families=PLACES // 2).clearance
    assert (found.clearance, found.held_back_by) == ("out_of_reach", None)


def test_a_lost_vote_does_not_make_light_errors_weigh_fully():
    weights = np.where(RIGHT, 1, 0.01)
    assert standing(RIGHT, weights=weights).clearance.clearance == "certified"
    lost = PLACES < 40
    assert standing(RIGHT, weights=weights, lost=lost).clearance.clearance == "not_yet"


def test_one_wrong_text_with_many_copies_does_not_put_a_guided_round_out_of_reach():
    right = np.arange(900) % 3 > 0
    scored = from_truth(np.full(900, 0.99), right)
    pool = Sample(scored, families=np.where(right, np.arange(900), 0))
    walk = GuidedWalk(pool, Analysis(sides="accept", accept_target=0.9), 200, 0.04)
    walk.learn(np.arange(200), right[:200].astype(int))
    found = CertificateStanding(certify_guided(walk), pool, walk.spent, guided_left=0).clearance
    assert (found.clearance, found.held_back_by) == ("not_yet", "copies")
