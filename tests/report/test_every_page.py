"""Each kind of report page fits a phone, and axe-core finds no serious fault in it."""

import pytest

from nullband.report.pages import index_page
from nullband.report.panel import panel, panel_of_questions
from nullband.report.questions import overview_page
from nullband.results.pages import round_tables
from tests.report import test_sections
from tests.report.test_panel import shown
from tests.rounds import test_cascade, test_questions
from tests.support.axe import serious_faults
from tests.support.browsers import every_browser, expect
from tests.support.studies import generated

pytestmark = pytest.mark.slow

study = test_sections.study


def faults(page, html):
    page.set_viewport_size({"width": 360, "height": 700})
    page.set_content(html)
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    wide = page.evaluate("document.documentElement.scrollWidth") > 360
    return ["wider than a phone"] * wide + serious_faults(page)


@every_browser
def test_the_panels_and_the_index_of_a_study_with_every_section(study, page):
    rounds = {name: round_tables(study, name) for name in test_sections.ROUNDS}
    for name in ("first", "second", "failed", "waiting"):
        assert faults(page, panel(name, rounds[name])) == []
    assert faults(page, index_page(rounds)) == []


@every_browser
def test_a_cascade(project, page):
    test_cascade.fill(project, test_cascade.cases(300)).run()
    assert faults(page, panel("first", round_tables(project.study, "first"))) == []


@every_browser
def test_several_questions_and_a_choice(project, page):
    test_questions.several(project, test_questions.rows(80)).run()
    each = {
        view.question: round_tables(view, "first") for view in project.study.by_question("first")
    }
    assert faults(page, overview_page("first", each)) == []
    assert faults(page, panel_of_questions("first", list(each.values()))) == []


@every_browser
def test_a_number_question_says_what_within_one_counts_as_wrong(project, page):
    near = {"p_0": 0.2, "p_1": 0.6, "p_2": 0.2, "p_3": 0}
    rows = [row | near | {"label": "11023"[i % 5]} for i, row in enumerate(generated(100))]
    project.fill(rows, question={"type": "number", "text": "How many?", "min": 0, "max": 3}).run()
    html = panel("first", round_tables(project.study, "first"))
    page.set_content(html)
    for signal, wrong, meaning in (("confidence", 60, "not exact"), ("within one", 20, "by more")):
        page.locator("[name=signal]").select_option(signal)
        assert shown(page, "risk") == f"{wrong}.0%"
        expect(page.locator(".controls").first).to_contain_text(meaning)
    assert faults(page, html) == []
