import numpy as np
import pytest
from pytest import approx

from nullband.core.analysis import Analysis
from nullband.report.numbers import percent
from nullband.report.panel import panel
from nullband.results.pages import round_tables
from nullband.stats.answers import from_truth
from nullband.stats.planning import forecast as module
from nullband.stats.planning.forecast import forecast
from tests.support.studies import generated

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
    assert "fitted to the 150 labelled cases" in out and "held to 4%" in out and "guided" in out


@pytest.mark.slow
def test_a_pilots_table_and_panel_hold_the_forecast_of_plan(project, nullband):
    rounds = {"first": {"labels": "cases.csv", "purpose": "pilot", "sample": 80}}
    project.fill(160, analysis={"target": 0.8}, rounds=rounds | {"main": {"labels": "cases.csv"}})
    project.run()
    planned = nullband("plan", "first", "--json", study=project).json["forecasts"]
    assert [{key: row[key] for key in planned[0]} for row in project.table("forecasts")] == planned
    page = panel("first", round_tables(project.study, "first"))
    assert f"{percent(planned[-1]['expected_share'])} of cases" in page
    project.run("main")
    assert project.table("forecasts", "main") == []


CHOICE = {"type": "choice", "options": ["0", "1", "2"]}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("question", "analysis"),
    [
        ({}, {"recall": 0.9, "reject_target": 0.8}),
        (CHOICE, {"targets": {"0": 0.6}}),
        (CHOICE, {"signal": "vendor", "sides": "reject"}),
        ({"type": "score", "levels": ["0", "1", "2"]}, {"signal": "margin"}),
        ({"type": "number", "min": 0, "max": 2}, {"signal": "within_one"}),
    ],
)
@pytest.mark.parametrize("flawless", [False, True])
def test_every_kind_of_pilot_gets_a_forecast(project, question, analysis, flawless):
    def case(i, row):
        top, right = i % 3, flawless or i % 7 > 0
        shares = {f"p_{k}": (0.9 if right else 0.6) if k == top else None for k in range(3)}
        shares = {key: p or (0.05 if right else 0.2) for key, p in shares.items()}
        if question:
            return row | shares | {"label": top if right else 2 - top, "w": 1 + i % 2}
        return row | {"w": 1} | ({"probability": 1, "label": "yes"} if flawless else {})

    project.fill(
        [case(i, row) for i, row in enumerate(generated(60))],
        corpus={"path": "cases.csv", "weight": "w"},
        question={"text": "Which?"} | question,
        analysis={"worlds": 500, "resamples": 100} | analysis,
        rounds={"first": {"labels": "cases.csv", "purpose": "pilot"}},
    ).run()
    shares = [row["expected_share"] for row in project.table("forecasts")]
    assert len(shares) == 4 and all(0 <= share <= 1 for share in shares)
