import numpy as np
import pytest
from pytest import approx

from nullband.core.analysis import Analysis
from nullband.stats import forecast as module
from nullband.stats.answers import from_truth
from nullband.stats.forecast import forecast

RNG = np.random.default_rng(0)
P = RNG.beta(0.5, 0.5, 600).round(3)


@pytest.fixture(autouse=True)
def small_budgets(monkeypatch):
    monkeypatch.setattr(module, "BUDGETS", (100, 200))


def shares(y, labelled):
    found = forecast(
        from_truth(P, y), Analysis(sides="accept"), 0.04, labelled=labelled, pool=2000, studies=6
    )
    return {(own.draw, own.labels): own.expected_share for own in found}


def test_guiding_is_forecast_to_buy_more_and_never_more_than_could_be_automated():
    found, ranked = shares(P > 0.5, None), np.sort(P)[::-1]
    best = (ranked.cumsum() / np.arange(1, 601) >= 0.9).mean()
    assert found["random", 200] < found["guided", 200] < best and found["guided", 200] > best / 2


def test_a_pilot_that_shows_the_scores_to_mean_nothing_forecasts_nothing():
    assert set(shares(RNG.random(600) < 0.5, np.ones(600, dtype=bool)).values()) == {0}


def test_plan_forecasts_from_scores_alone_and_prices_a_recall(nullband, tmp_path):
    (tmp_path / "scores.csv").write_text("score\n" + "\n".join(map(str, P / 10)))
    flags = ("--recall", "0.9", "--sides", "reject", "--pool", "500", "--json")
    found = nullband("plan", tmp_path / "scores.csv", *flags).json
    assert found["recall"]["true_cases"] == 31
    assert found["recall"]["labels"] == approx(31 / (P.mean() / 10), abs=1)
    assert {row["expected_share"] for row in found["forecasts"]} == {0}
    assert "odds are honest" in found["assumptions"][0]


def test_a_target_without_scores_is_refused(nullband):
    assert "needs scores" in nullband("plan", "--recall", "0.9", status=2).err


@pytest.mark.slow
def test_plan_forecasts_the_next_round_from_a_pilot(nullband, project):
    project.fill(150, rounds={"first": {"labels": "cases.csv", "purpose": "pilot"}})
    assert "measured nothing yet" in nullband("plan", "first", study=project, status=2).err
    project.run()
    out = nullband("plan", "first", "--pool", "500", study=project).out
    assert "fitted to the 150 labelled cases" in out and "level 0.04" in out and "guided" in out
