"""The promises of benchmarks/simulations.py, on few enough studies to be quick."""

import pytest
from scipy.stats import binom

from benchmarks import simulations
from benchmarks.simulations import POWER, PROMISES, rare_alarms, rate, run_length
from nullband.stats.levels import Look

pytestmark = pytest.mark.slow

STUDIES = 300
"""A rate of 5% then gives at most 24 events, and a doubled rate is caught six times in seven."""
LONG_STUDIES = 100
"""For those that draw a band at each of 20 checks. These catch only a gross fault."""


def holds(name):
    study, most = PROMISES[name]
    is_long = name[0].startswith(("False conviction, 20 looks", "False pass, 20 looks"))
    studies = LONG_STUDIES if is_long else STUDIES
    return rate(study, studies) * studies <= binom.ppf(0.99, studies, most)


@pytest.mark.parametrize("name", PROMISES, ids=", ".join)
def test_each_promise_holds(name):
    assert holds(name)


@pytest.mark.parametrize("name", ["ten fresh rounds", "ten sibling rounds"])
def test_the_same_simulation_fails_if_later_tries_are_not_paid_for(monkeypatch, name):
    monkeypatch.setattr(simulations, "try_level", lambda _: 0.05)
    assert not holds((f"Certified cutoff misses, {name}", "candidates"))


def test_the_same_simulation_fails_if_later_looks_are_not_paid_for(monkeypatch):
    monkeypatch.setattr(simulations, "Look", lambda **_: Look(0.05))
    assert not holds(("Certified cutoff misses, 20 looks", "candidates"))


@pytest.mark.parametrize("name", POWER, ids=", ".join)
def test_a_real_effect_is_usually_found(name):
    assert rate(POWER[name], 100) > 0.4


@pytest.mark.parametrize("target", [0.7, 0.99])
def test_the_monitor_scales_to_other_targets(target):
    assert run_length(1 - target, 30, target) > 3000 and run_length(1, 1, target) <= 12


def test_the_monitor_sees_half_of_a_rare_answer_being_lost():
    assert rare_alarms(0.5, 500) > 0.9 and rare_alarms(0.1, 500) < 0.02


def test_the_monitor_is_slow_to_cry_wolf_and_quick_to_see_a_decline_or_a_collapse():
    assert run_length(0.1, 300) >= 10_000
    assert run_length(0.13, 1000) <= 700 and run_length(1, 1) <= 7
    assert 120 < run_length(0.2, 200) < 180
