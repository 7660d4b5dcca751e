"""The answer to "may it act alone?", as each output gives it."""

import re

import numpy as np
import pytest

from nullband import assess
from nullband.core.rows import of_measurement
from nullband.report import clearance
from nullband.report.images import chart_files, measurement_charts
from nullband.report.pages import index_page
from nullband.report.panel import panel
from nullband.results import pages
from nullband.rounds.facts.status import status
from tests.report.test_panel import load, shown
from tests.support.browsers import every_browser
from tests.support.outputs import every_output, flowing, summary
from tests.support.studies import generated

QUICK = {"worlds": 100, "resamples": 100}


def sure(n, wrong_every):
    """Half the cases just under 1 and half just over 0, with evenly spread errors."""
    place = np.arange(n)
    high, doubt = place % 2 == 0, 1e-6 * (place + 1)
    return np.where(high, 1 - doubt, doubt), high ^ (place // 2 % wrong_every == wrong_every - 1)


def test_a_certificate_comes_first_with_cutoffs_that_can_be_copied():
    found = assess(*sure(600, 70), **QUICK)
    text = flowing(found)
    assert text.startswith("Pairs CERTIFIED It may act alone on 100% of cases")
    assert text.index("--policy") < text.index("Calibration MISCALIBRATED")
    cutoffs = re.search(r'Answer "yes" at p ≥ (\S+):.*Answer "no" at p ≤ (\S+):', text).groups()
    assert list(map(float, cutoffs)) == pytest.approx([1 - 599e-6, 600e-6], abs=1e-10)


def test_too_few_labels_say_how_many_are_missing():
    found = assess(*sure(40, 70), **QUICK)
    assert flowing(found).startswith("Pairs NOT YET")
    assert f"About {found.labels_missing} more labels" in flowing(found)


def test_a_target_out_of_reach_names_one_that_is_in_reach():
    found = assess(*sure(2000, 4), **QUICK)
    assert flowing(found).startswith("Pairs OUT OF REACH")
    assert f"--target {found.target_in_reach:g}" in flowing(found)


def test_a_recall_is_not_worded_as_an_accuracy():
    text = flowing(assess(*sure(600, 70), recall=0.9, **QUICK))
    assert re.search(r'Answer "no" at p ≤ \S+ \S+ of cases. \d+ of 300 true cases left alone', text)
    assert "which certifies a recall of 90%" in text


def test_the_headline_states_the_target_and_the_count_and_no_bound():
    found = assess(*sure(600, 70), **QUICK)
    text = flowing(found).partition("Calibration")[0]
    assert "is right in at least 90% of those. Seen: 592 of 600 right." in text
    assert text.count("296 of 300 right, which certifies 90%") == 2
    assert set(re.findall(r"[\d.]+%", text)) == {"100%", "50%", "90%"}


def test_a_refuted_round_says_so_and_asks_for_a_new_one():
    found = assess(*sure(600, 70), **QUICK)
    v = found.to_dict() | {"clearance": "out_of_reach", "barred_by": "refuted"}
    assert "a confirmation on fresh cases refuted" in clearance.answer(v, found.tables)
    assert "in a new round" in clearance.next_step(v, found.tables)


def test_fixed_cutoffs_get_no_figure_from_a_method_that_was_not_chosen():
    p, y = sure(600, 70)
    found = assess(np.where(p > 0.5, 0.91, 0.09), y, cutoffs=[0.95], **QUICK)
    assert "would have certified" not in flowing(found)
    assert {row["method"] for row in found.tables["cutoffs"]} == {"candidates"}


@pytest.mark.slow
def test_within_one_says_what_right_means(project):
    """A third of the answers are off by one, and none by more."""

    def row(i, generated_row):
        answer = 1 + i % 3
        odds = {f"p_{k}": {0: 0.7, 1: 0.14}.get(abs(k - answer), 0.01) for k in range(5)}
        return generated_row | odds | {"label": answer + (i // 3 % 3 == 0)}

    project.fill(
        [row(*numbered) for numbered in enumerate(generated(300))],
        question={"type": "number", "text": "How many?", "min": 0, "max": 4},
        models={"m": {"kind": "recorded", "file": "cases.csv"}},
        analysis=QUICK | {"signal": "within_one"},
    ).run()
    assert project.verdict()["agreement"] < 0.7
    for text in every_output(project):
        assert "is right in at least 90% of those" in text
        assert "here means within one of the label, and not exact" in text


@pytest.mark.slow
def test_a_round_names_the_setting_that_adds_labels_and_a_pilot_says_why_not(project):
    rounds = {"first": {"labels": "cases.csv", "sample": 60}}
    rows = [row | {"label": "yes" if row["probability"] > 0.5 else "no"} for row in generated(900)]
    project.fill(rows, analysis=QUICK | {"target": 0.97}, rounds=rounds).run()
    assert "Raise sample in [rounds.first] by" in summary(project)
    project.set(rounds=rounds | {"trial": rounds["first"] | {"purpose": "pilot"}}).run("trial")
    told = pages.clearances(project.study, "trial")[0]
    assert "Not yet. It may not act alone yet: this round is a pilot" in told


@pytest.mark.slow
@pytest.mark.parametrize("own_bounds", [False, True])
def test_an_option_that_is_always_wrong_is_named(project, own_bounds):
    def row(i, generated_row):
        answer = "c" if i % 50 == 0 else "ab"[i % 2]
        odds = {f"p_{option}": 0.98 if option == answer else 0.01 for option in "abc"}
        return generated_row | odds | {"label": answer.replace("c", "a"), "probability": 0.98}

    project.fill(
        [row(*numbered) for numbered in enumerate(generated(450))],
        question={"type": "choice", "text": "Which?", "options": list("abc")},
        models={"m": {"kind": "recorded", "file": "cases.csv"}},
        analysis=QUICK | ({"targets": {"c": 0.9}} if own_bounds else {}),
    ).run()
    text = summary(project)
    if own_bounds:
        assert 'Answer "a" at' in text and 'No cutoff is certified for "c"' in text
    else:
        assert '"c" 0 of 9, ' in text and '"b" 225 of 225' in text
        assert re.findall(r'The option "(.)" is given alone, but', text) == ["c"]


def test_with_clusters_both_bounds_must_pass(project):
    rows = [row | {"thread": i // 3} for i, row in enumerate(generated(90))]
    project.fill(rows, corpus={"path": "cases.csv", "cluster": "thread"}, analysis=QUICK).run()
    assert "30 clusters, so a cutoff must pass both by case and by cluster" in summary(project)
    assert "random cluster" not in summary(project)


@pytest.mark.slow
@pytest.mark.parametrize("budget", [2, 150])
def test_every_output_marks_a_guided_round(project, budget):
    guided = {"labels": "cases.csv", "draw": "guided", "sample": budget}
    project.fill(900, analysis=QUICK, rounds={"first": guided}).run()
    project.run()
    tables = pages.round_tables(project.study, "first")
    outputs = [summary(project), panel("first", tables), index_page({"first": tables})]
    outputs += [
        pages.clearances(project.study, "first")[0],
        *pages.anonymised(project.study, "first"),
    ]
    for text in outputs:
        assert "rest on the random share" in text and "None" not in text
    drawn = [measurement_charts(v, of_measurement(tables, v)) for v in tables["verdicts"]]
    drawings = chart_files(tables, drawn).values()
    assert bool(drawings) == bool(tables["verdicts"][0]["n"])
    assert all(b"May it act alone?" in svg and b"Guided round" in svg for svg in drawings)
    assert status(project.study, "first")["draw"] == "guided"


@pytest.mark.slow
@every_browser
def test_sliders_open_on_the_certified_cutoffs_and_agree_after_back(page, tmp_path):
    def proofs():
        return page.locator("[data-proof]").all_text_contents()

    (path := tmp_path / "panel.html").write_text(assess(*sure(600, 70), **QUICK).to_html(), "utf-8")
    load(page, path)
    assert page.locator("h2").first.text_content() == "Certified"
    assert (shown(page, "upper"), shown(page, "lower")) == ("0.999401", "0.0006")
    assert (proofs(), shown(page, "accept-errors")) == (["certified"] * 2, "4 (1.3%)")
    page.locator("[name=upper]").fill("70")
    assert (shown(page, "upper"), proofs()) == ("0.70", ["unproven", "certified"])
    page.locator("[name=error-cost]").fill("0")
    page.locator("[name=review-cost]").fill("2,50")
    assert shown(page, "cost").endswith("reviewing them all 2,500.")
    page.locator("[name=review]").fill("60")
    page.goto("about:blank")
    page.go_back()
    page.evaluate("new Promise((wake) => setTimeout(wake))")  # Timers run in their order.
    assert shown(page, "review-percent") == f"{page.locator('[name=review]').input_value()}.0%"
    assert (shown(page, "upper") == "0.70") == (page.locator("[name=upper]").input_value() == "70")
