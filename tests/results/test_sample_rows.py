"""A pilot shows what each further sample buys."""

import json
from random import Random

import pytest
from pytest import approx
from scipy.stats import mannwhitneyu

from nullband.report.panel import panel
from nullband.report.text import round_summary
from nullband.results.pages import round_tables
from tests.support.chat import message
from tests.support.vendor import hinted


def run(project, vendor, cases, **round_):
    model = {"kind": "anthropic", "model": "claude-1", "base_url": vendor.url, "samples": 3}
    model |= {"price_per_million": 1, "output_price_per_million": 5}
    rounds = {"first": {"labels": "cases.csv"} | round_}
    assert not project.fill(cases, models={"m": model}, rounds=rounds).run().problems
    return round_tables(project.study, "first")


@pytest.mark.slow
def test_pilot_has_a_row_for_each_number_of_samples(project, vendor):
    rng = Random(0)
    vendor.reply = lambda r: message(f"{min(max(rng.gauss(hinted(r), 0.3), 0), 1):.2f}")
    tables = run(project, vendor, 120, purpose="pilot")
    rows, labels = tables["samples"], {row["id"]: row["label"] for row in project.rows}
    assert [row["cost_per_1000_usd"] for row in rows] == approx([0.2, 0.4, 0.6])
    for k, row in enumerate(rows, 1):
        sureness = {True: [], False: []}
        for answer in project.table("answers"):
            p = round(sum(json.loads(answer["samples"])[:k]) / k, 9)
            is_right = (p >= 0.5) == (labels[answer["case_id"]] == "yes")
            sureness[is_right].append(round(abs(p - 0.5), 9))
        right, wrong = sureness.values()
        area = mannwhitneyu(right, wrong).statistic / len(right) / len(wrong)
        assert (row["right_auc"], row["agreement"]) == approx((area, len(right) / 120))
    [whole] = (f for f in tables["forecasts"] if (f["draw"], f["labels"]) == ("random", 400))
    assert rows[-1]["forecast_share"] == whole["expected_share"]
    for shown in (round_summary(tables), panel("first", tables)):
        assert "What each further sample buys" in shown
        assert "$0.60" in shown
        assert "bought nothing" not in shown


@pytest.mark.slow
def test_round_says_when_all_samples_were_the_same(project, vendor):
    vendor.reply = lambda request: message(str(hinted(request)))
    tables = run(project, vendor, 40)
    assert {row["forecast_share"] for row in tables["samples"]} == {None}
    assert "bought nothing" in " ".join(round_summary(tables).split())
