"""The true rate, in ready pairs and in rounds. All the cases are generated."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from benchmarks.rate import RateWorld, population
from nullband import assess
from nullband.core.rows import where
from nullband.report.panel import panel
from nullband.results.pages import anonymised, headline, round_tables, true_rates
from nullband.results.rates import RateCases
from nullband.stages import answers, judgements
from nullband.stats.intervals import wilson
from tests.support.guided import guided, label_on_page, pool
from tests.support.studies import RECORDED, SEALING, Project, generated

QUICK = {"worlds": 100, "resamples": 100, "sampled_at_random": True}
TO_RATES = (*SEALING, answers.answers, judgements.judgements)
SAMPLE = {"first": {"labels": "cases.csv", "sample": 150}}


def pairs(labels=200):
    said, true = RateWorld(cases=3000).generate(np.random.default_rng(1))
    return 0.15 + 0.7 * said, np.where(np.arange(3000) < labels, true, np.nan), true


def width(row, name="rate"):
    return row[f"{name}_high"] - row[f"{name}_low"]


def overall(project, **settings):
    if settings:
        project.set(**settings)
    project.run(steps=TO_RATES)
    return where(project.table("rates"), kind="all")[0]


def share(rows):
    return np.mean([row["label"] == "yes" for row in rows])


def test_pairs_give_the_rate_beside_the_judges_own_and_the_labels():
    p, y, true = pairs()
    result = assess(p, y, groups={"team": ["a", "b", "b"] * 1000}, **QUICK)
    whole, a, b = result.tables["rates"]
    by_hand = sum((side).mean() * np.nanmean(y[side]) for side in (p > 0.5, p < 0.5))
    assert result.rate == whole["rate"] == approx(by_hand)
    assert result.rate_low < true.mean() < result.rate_high
    assert whole["raw_rate"] == approx((p > 0.5).mean())
    assert whole["labels_rate_low"] == approx(wilson(np.nansum(y), 200).low)
    assert width(whole) < 0.85 * width(whole, "labels_rate")
    assert [(row["value"], row["cases"]) for row in (a, b)] == [("a", 1000), ("b", 2000)]
    assert "True rate" in repr(result) and "team: b" in repr(result)


def test_pairs_that_are_no_random_sample_get_no_rate_and_a_reason():
    p, y, true = pairs()
    undeclared = assess(p, y, **QUICK | {"sampled_at_random": False})
    picked = assess(p, np.where(p > 0.5, y, np.nan), **QUICK)
    assert (undeclared.rate, picked.rate, assess(p, true, **QUICK).rate) == (None, None, None)
    assert "--sampled-at-random" in repr(undeclared) and "not a random sample" in repr(picked)


def test_weights_count_and_missing_ones_leave_the_labels_alone():
    p, y, true = pairs(600)
    weights = np.where(true, 3.0, 1.0)
    result = assess(p, y, weights=weights, **QUICK)
    assert result.rate_low < np.average(true, weights=weights) < result.rate_high
    weights = 1.0 + np.arange(3000) % 3
    [row] = assess(p, y, weights=np.where(np.isnan(y), np.nan, weights), **QUICK).tables["rates"]
    assert (row["held_back_by"], row["cases"]) == ("no_weights", 600)
    assert row["rate"] == approx(np.average(true[:600], weights=weights[:600]))


def test_each_option_of_a_choice_has_a_rate():
    rng = np.random.default_rng(0)
    true = rng.choice(3, 2000, p=[0.6, 0.3, 0.1])
    said = np.where(rng.random(2000) < 0.8, true, 2)
    labels = [*("abc"[k] for k in true[:300]), *[None] * 1700]
    result = assess(0.1 + 0.7 * np.eye(3)[said], labels, classes=list("abc"), **QUICK)
    assert [row["option"] for row in result.tables["rates"]] == list("abc")
    for k, row in enumerate(result.tables["rates"]):
        assert row["rate_low"] < (true == k).mean() < row["rate_high"]
        assert row["raw_rate"] == approx((said == k).mean())


@pytest.mark.slow
def test_recorded_answers_beyond_the_draw_narrow_the_rate_in_every_output(project):
    rows = [row | {"team": f"secret{n % 2}"} for n, row in enumerate(generated(2000))]
    project.fill(rows, rounds=SAMPLE, corpus={"path": "cases.csv", "groups": ["team"]}).run()
    whole, *groups = project.table("rates")
    assert (whole["cases"], whole["labelled"], len(groups)) == (2000, 150, 2)
    assert whole["rate_low"] < share(rows) < whole["rate_high"]
    assert width(whole) < 0.9 * width(whole, "labels_rate")
    assert project.verdict()["rate"] == true_rates(project.study, "first")["rate of m"]
    assert project.verdict()["rate"] == whole["rate"]
    assert project.table("rounds")[0]["failing_share_low"] == approx(1 - whole["rate_high"])
    assert "True rate" in headline(project.study, "first")
    assert "Share that is yes" in panel("first", round_tables(project.study, "first"))
    assert "secret" not in anonymised(project.study, "first")[0]


def test_a_file_that_answers_chosen_cases_or_has_changed_does_not_help(project):
    models = {"m": RECORDED | {"file": "m.csv"}}
    project.fill(1000, rounds=SAMPLE, models=models).seal()
    drawn, rows = set(project.ids()), project.rows
    project.save("m.csv", [r for r in rows if r["id"] in drawn or r["probability"] > 0.5])
    row = overall(project)
    assert (row["held_back_by"], row["rate"]) == ("partly_answered", row["labels_rate"])
    project.save("m.csv", [r | {"probability": 1 - r["probability"]} for r in rows])
    assert overall(project)["held_back_by"] == "answers_changed"


def test_a_wrong_gate_is_corrected_by_its_audits(project):
    rows = [
        row | {"text": row["text"] + " 2024-01-05" * (n % 2)}
        for n, row in enumerate(generated(1500))
    ]
    row = overall(project.fill(rows, rounds=SAMPLE, gates=[{"kind": "date_presence"}]))
    assert row["cases"] == 1500 and row["rate_low"] < share(rows) < row["rate_high"]
    assert width(row) < 0.2


def test_a_gate_that_fails_beyond_the_draw_does_not_stop_the_round(project):
    project.fill(1000).seal()
    last = project.ids()[-1]
    text = next(row["text"] for row in project.rows if row["id"] == last)
    other = Project(project.root / "gated")
    other.write("own.py", f"def gate(document):\n    return 1 / (document.text != {text!r}) > 0")
    other.fill(1000, rounds=SAMPLE, gates=[{"kind": "python", "function": "own.py:gate"}])
    row = overall(other)
    assert (row["held_back_by"], row["rate"]) == ("unreadable", row["labels_rate"])


def test_a_recorded_judges_verdicts_give_a_rate_from_a_random_labelled_share(project):
    rows = [row | {"said": row["probability"] > 0.5} for row in generated(2000)]
    partly = [row | {"label": ""} if n >= 200 else row for n, row in enumerate(rows)]
    first = {"labels": "cases.csv", "sampled_at_random": True}
    project.fill(partly, rounds={"first": first}, models={"m": RECORDED | {"answer": "said"}})
    row = overall(project)
    assert (row["cases"], row["labelled"], row["held_back_by"]) == (2000, 200, None)
    assert row["rate_low"] < share(rows) < row["rate_high"]
    assert row["raw_rate"] == approx(np.mean([own["said"] for own in rows]), abs=0.005)


def test_blank_labels_widen_the_interval_to_hold_the_truth(project):
    rows = list(generated(1000))
    blanked = [r | {"label": ""} if r["label"] == "no" and n % 2 else r for n, r in enumerate(rows)]
    row = overall(project.fill(blanked, rounds=SAMPLE))
    assert row["lost"] > 20 and row["rate_low"] < share(rows) < row["rate"]


def test_labels_that_somebody_chose_give_no_rate(project):
    rows = [r | {"label": ""} if n % 3 else r for n, r in enumerate(generated(600))]
    chosen = {"labels": "cases.csv", "cases": "labelled"}
    row = overall(project.fill(rows, rounds={"first": chosen}))
    assert (row["rate"], row["raw_rate"], row["held_back_by"]) == (None, None, "not_declared")


def test_a_guided_pool_is_not_biased_by_its_picks(project):
    guided(project, pool(1000), back_test=True, sample=100)
    row, labels = overall(project), project.table("labels")
    assert np.mean([own["label"] == "true" for own in labels]) > row["rate_high"]
    assert row["rate_low"] < share(project.rows) < row["rate_high"]
    assert width(row) < width(row, "labels_rate")


def test_small_or_uniform_groups_tell_nothing_of_their_hidden_scores(project):
    def team(n, row):
        if n < 20:
            return "small"
        return "uniform" if n < 300 and float(row["probability"]) < 0.5 else "mixed"

    rows = [row | {"team": team(n, row)} for n, row in enumerate(pool(700))]
    guided(project, rows, sections={"corpus": {"path": "cases.csv", "groups": ["team"]}})
    project.run(steps=TO_RATES)
    label_on_page(project, 30)
    project.run(steps=TO_RATES)
    found = {row["value"]: row for row in project.table("rates")}
    assert found["mixed"]["raw_rate"] is not None
    for row in (found["small"], found["uniform"]):
        assert (row["raw_rate"], row["rate"]) == (None, row["labels_rate"])


def test_the_difference_between_two_runs_does_not_tell_a_hidden_score():
    def raw(said, labels):
        cases = population(said, labels)
        [row] = RateCases(replace(cases, hidden=~cases.sampled), ["false", "true"], True).rows()
        return row["raw_rate"]

    rng, guessed = np.random.default_rng(0), []
    for _ in range(80):
        said, true = RateWorld(rate=0.5, cases=200).generate(rng)
        before, after = raw(said[:-1], true[:30]), raw(said, true[:30])
        guessed.append((after > before) == said[-1])
    assert np.mean(guessed) < 0.75
    assert raw(said, true[:31]) == after  # Asking again does not average the noise out.
