"""The studies of benchmarks/certificates.py, on few enough to be quick."""

from functools import partial

import pytest
from scipy.stats import binom

from benchmarks import certificates
from benchmarks.simulations import rate

pytestmark = pytest.mark.slow


def holds(study, studies):
    return rate(study, studies) * studies <= binom.ppf(0.99, studies, 0.05)


@pytest.mark.parametrize("name", certificates.STUDIES, ids=", ".join)
def test_a_certificate_is_seldom_false(name):
    assert holds(certificates.STUDIES[name], 300 if name[1] == "random" else 100)


@pytest.mark.parametrize(
    ("event", "draw"),
    [
        *((event, "random") for event in ("clusters_miss", "weights_miss", "first_good_news")),
        *((event, "guided") for event in ("clusters_miss", "weights_miss")),
        ("ten_tries", "random"),
        ("a_cascade_misses", "random"),
    ],
)
def test_the_same_study_fails_without_its_guard(event, draw):
    assert not holds(partial(getattr(certificates, event), draw, declared=False), 150)
