"""The answer to "may it act alone?", as each output gives it."""

import re

import numpy as np
import pytest

from nullband import assess
from nullband.facts.status import status
from nullband.report.images import chart_files
from nullband.report.panel import index_page, panel
from nullband.report.text import round_summary
from nullband.results import pages
from tests.report.test_panel import load, shown
from tests.support.browsers import in_browsers
from tests.support.studies import generated

QUICK = {"worlds": 100, "resamples": 100}
WALK = QUICK | {"cutoff_method": "walk"}


def sure(n, wrong_every):
    """Half the cases just under 1 and half just over 0, with evenly spread errors."""
    place = np.arange(n)
    high, doubt = place % 2 == 0, 1e-6 * (place + 1)
    return np.where(high, 1 - doubt, doubt), high ^ (place // 2 % wrong_every == wrong_every - 1)


def flowing(text):
    return " ".join(str(text).split())


def summary(project):
    return flowing(round_summary(pages.round_tables(project.study, "first")))


def test_a_certificate_comes_first_with_cutoffs_that_can_be_copied():
    found = assess(*sure(600, 70), **WALK)
    text = flowing(found)
    assert text.startswith("Pairs CERTIFIED It may act alone on 100% of cases")
    assert text.index("--policy") < text.index("Calibration MISCALIBRATED")
    cutoffs = re.search(r"Accept at p ≥ (\S+):.*Reject at p ≤ (\S+):", text).groups()
    assert list(map(float, cutoffs)) == pytest.approx([1 - 599e-6, 600e-6], abs=1e-10)


def test_too_few_labels_say_how_many_are_missing():
    found = assess(*sure(40, 70), **WALK)
    assert flowing(found).startswith("Pairs NOT YET")
    assert f"About {found.labels_missing} more labels" in flowing(found)


def test_a_target_out_of_reach_names_one_that_is_in_reach():
    found = assess(*sure(2000, 4), **WALK)
    assert flowing(found).startswith("Pairs OUT OF REACH")
    assert f"--target {found.target_in_reach:g}" in flowing(found)


def test_a_recall_is_not_worded_as_an_accuracy():
    text = flowing(assess(*sure(600, 70), recall=0.9, **QUICK))
    assert re.search(r"Reject at p ≤ \S+ \S+ of cases, and the recall is at least 9", text)


def test_an_older_method_says_when_the_walk_would_certify_more():
    p, y = sure(600, 70)
    assert "--cutoff-method walk" not in flowing(assess(p, y, **QUICK))
    p = np.where(p > 0.5, 0.91, 0.09)
    assert "--cutoff-method walk" in flowing(assess(p, y, cutoffs=[0.95], **QUICK))


@pytest.mark.slow
def test_a_round_names_the_setting_that_adds_labels_and_a_pilot_says_why_not(project):
    rounds = {"first": {"labels": "cases.csv", "sample": 60}}
    rows = [row | {"label": "yes" if row["probability"] > 0.5 else "no"} for row in generated(900)]
    project.fill(rows, analysis=WALK | {"target": 0.97}, rounds=rounds).run()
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
        analysis=WALK | ({"targets": {"c": 0.9}} if own_bounds else {}),
    ).run()
    text = summary(project)
    if own_bounds:
        assert 'Accept "a" at' in text and 'No cutoff is certified for "c"' in text
    else:
        assert '"c" 0 of 9, ' in text and '"b" 225 of 225' in text
        assert re.findall(r'The option "(.)" is accepted, but', text) == ["c"]


def test_with_clusters_the_claim_is_about_a_case_from_a_random_cluster(project):
    rows = [row | {"thread": i // 3} for i, row in enumerate(generated(90))]
    project.fill(rows, corpus={"path": "cases.csv", "cluster": "thread"}, analysis=WALK).run()
    assert re.search("30 clusters.* a case from a random cluster", summary(project))


@pytest.mark.slow
@pytest.mark.parametrize("budget", [2, 150])
def test_every_output_marks_a_guided_round(project, budget):
    guided = {"labels": "cases.csv", "draw": "guided", "sample": budget}
    project.fill(900, analysis=WALK, rounds={"first": guided}).run()
    project.run()
    tables = pages.round_tables(project.study, "first")
    outputs = [summary(project), panel("first", tables), index_page({"first": tables})]
    outputs += [
        pages.clearances(project.study, "first")[0],
        *pages.anonymised(project.study, "first"),
    ]
    for text in outputs:
        assert "rest on the random share" in text and "None" not in text
    drawings = [content for name, content in chart_files(tables).items() if name.endswith(".svg")]
    assert bool(drawings) == bool(tables["verdicts"][0]["n"])
    assert all(b"May it act alone?" in svg and b"Guided round" in svg for svg in drawings)
    assert status(project.study, "first")["draw"] == "guided"


@in_browsers("chromium", "firefox")
def test_sliders_open_on_the_certified_cutoffs_and_agree_after_back(page, tmp_path):
    def proofs():
        return page.locator("[data-proof]").all_text_contents()

    (path := tmp_path / "panel.html").write_text(assess(*sure(600, 70), **WALK).to_html(), "utf-8")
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
    assert shown(page, "review-percent") == f"{page.locator('[name=review]').input_value()}%"
    assert (shown(page, "upper") == "0.70") == (page.locator("[name=upper]").input_value() == "70")
