"""Slips in a round's report and in `plan`, and the guard in whole rounds."""

import pytest

from nullband.report.panel import panel
from nullband.results.pages import anonymised, headline, round_tables, slip_rates
from nullband.rounds.labels.looks import due_looks
from nullband.stats.planning import forecast
from tests.rounds.test_appeals import COLUMNS, LABEL, OTHER, appealing, label, look, slipping
from tests.support.guided import pool

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def one_budget(monkeypatch):
    monkeypatch.setattr(forecast, "BUDGETS", (forecast.APPEALS_BUDGET,))


def exchangeable(n=400):
    """The model is always right, and each look slips on its own twentieth of the cases."""
    for number, row in enumerate(pool(n)):
        truth = "yes" if float(row["probability"]) > 0.5 else "no"
        slipped = [number % 20 == look for look in range(3)]
        yield row | {c: OTHER[truth] if s else truth for c, s in zip(COLUMNS, slipped, strict=True)}


@pytest.mark.parametrize("draw", [{}, {"draw": "guided", "sample": 300}])
def test_later_looks_that_copy_the_model_certify_nothing(project, nullband, draw):
    appealing(project, slipping(400, every=6), label_column=COLUMNS, **draw).run()
    verdict = project.verdict()
    assert (verdict["barred_by"], verdict["clearance"]) == ("gave_in", "not_yet")
    assert any(row["reaches_target"] for row in project.table("cutoffs"))
    assert "side with the model" in " ".join(headline(project.study, "first").split())
    out = project.root / "policy.json"
    refused = nullband("policy", "first", "--out", out, study=project, status=1)
    assert "side with the model" in " ".join(refused.err.split())
    assert not out.exists()


@pytest.mark.parametrize("draw", [{}, {"draw": "guided", "sample": 300}])
def test_honest_slips_are_certified_and_reported(project, draw):
    appealing(project, exchangeable(), label_column=COLUMNS, **draw).run()
    assert project.verdict()["clearance"] == "certified"
    [row], split = project.table("slips"), project.ids("split_cases")
    assert row["slip_rate_low"] < 0.05 < row["slip_rate_high"]
    assert len(split) == row["differing"] > 0
    assert slip_rates(project.study, "first")["slip_rate"] == row["slip_rate"]
    assert "A labeller slips on" in headline(project.study, "first")
    assert f"<td>{split[0]}</td>" in panel("first", round_tables(project.study, "first"))
    assert f"<td>{split[0]}</td>" not in anonymised(project.study, "first")[0]


@pytest.mark.parametrize(("second", "barred"), [("ana", "gave_in"), ("ben", None)])
def test_only_looks_by_the_same_person_buy_more_decoys(project, second, barred):
    project.fill(slipping(160, every=8), rounds={"first": {"appeals": True}}).seal()
    label(project, project.ids(), "ana")
    project.run()
    truth = {row["id"]: LABEL[row["again"]] for row in project.rows}
    while (due := due_looks(project.round())).height:
        look(project, due["case_id"][0], due["look"][0], truth[due["case_id"][0]], second)
    project.run()
    assert project.verdict()["barred_by"] == barred


def test_a_pilots_repeats_say_whether_appeals_pay(project, nullband):
    appealing(project, exchangeable(200), label_column=COLUMNS, purpose="pilot").run()
    [row] = project.table("slips")
    assert row["slip_rate"] == row["differing"] / row["repeats"] / 2 > 0
    planned = nullband("plan", "first", "--pool", "1000", "--json", study=project).json
    assert planned["slips"]["slip_rate"] == row["slip_rate"]
    assert "with appeals" in planned["advice"]
    assert "with appeals" in panel("first", round_tables(project.study, "first"))


@pytest.mark.parametrize(("slips", "said"), [("0", "do not pay"), ("0.07", "appeals = true")])
def test_plan_takes_a_stated_slip_rate(project, nullband, slips, said):
    scores = project.save("scores.csv", ({"score": row["probability"]} for row in pool(300)))
    assert said in nullband("plan", scores, "--slips", slips, "--pool", "2000").out
    assert "from 0 to 0.2" in nullband("plan", scores, "--slips", "5", status=2).err
