"""What a panel says first, on screen and on paper."""

import re

import pytest
from markupsafe import Markup
from pypdfium2 import PdfDocument

from nullband import assess
from nullband.report import promise
from nullband.report.panel import panel
from nullband.results.pages import round_tables
from tests.support import plain
from tests.support.browsers import every_browser
from tests.support.studies import RECORDED, Project, generated

QUICK = {"worlds": 100, "resamples": 100}
FIRST_SCREEN = """() => {
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const seen = [];
  while (texts.nextNode()) {
    const holder = texts.currentNode.parentElement;
    const inView = holder.checkVisibility() && holder.getBoundingClientRect().top < 900;
    if (inView) seen.push(texts.currentNode.data);
  }
  return seen.join("");
}"""


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"target": 0.8}, "80% right on the cases that a model decides alone."),
        ({"sides": "accept", "accept_target": 0.97}, "97% right on the cases"),
        (
            {"reject_target": 0.95},
            '95% right where it answers "no", and 90% right where it answers "yes".',
        ),
        ({"sides": "reject", "recall": 0.98}, 'to answer "no" to at most 2% of the "yes" cases.'),
    ],
)
def test_the_target_is_the_one_that_each_answer_is_held_to(settings, said):
    found = assess(*plain.pairs(600), **QUICK, **settings)
    assert promise.target(found.to_dict(), found.tables).startswith(f"Your target is {said}")


def test_three_cases_are_enough_to_state_the_target():
    found = assess(*plain.pairs(3), **QUICK, sides="accept", accept_target=0.97)
    assert "97% right" in promise.target(found.to_dict(), found.tables)


@pytest.mark.slow
@pytest.mark.parametrize("n", [5, 2000], ids=["not yet", "certified"])
def test_the_first_card_states_the_target_and_the_risk(n):
    html = assess(*plain.pairs(n), **QUICK, target=0.75).to_html()
    card = Markup(html[html.index("<section") : html.index("</section>")]).striptags()
    assert "Your target is 75% right" in card and "At most 5% of studies" in card


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    """The model "new" leaves 900 of 1,000 cases unanswered."""
    project = Project(tmp_path_factory.mktemp("two"))
    rows = [row | {"team": "abc"[i % 3]} for i, row in enumerate(generated(1000))]
    models = {"old": RECORDED, "new": {"kind": "recorded", "file": "new.csv"}}
    project.fill(rows, models=models, corpus={"path": "cases.csv", "groups": ["team"]})
    project.save("new.csv", [row | {"probability": 0.7} for row in rows[:10]] + rows[10:100])
    project.run()
    return project, panel("first", round_tables(project.study, "first"))


@pytest.mark.slow
def test_the_ranking_counts_the_cases_of_its_figures_and_those_left_unanswered(two, nullband):
    project, html = two
    told = nullband("compare", "first", study=project).out
    assert re.search(r"Cases +1,000 +100\n +Failed or unanswered +0 +900\n", told)
    assert re.search(r"Agreement +\d+% of 100 shared +\d+%\n", told)
    text = " ".join(Markup(html.replace("><", "> <")).striptags().split())
    assert re.search(r"1\. old \S+ 1,000 0 \d+% of 100 shared .* 2\. new none 100 900 ", text)
    assert "failed or unanswered 900" in text


@pytest.mark.slow
def test_answers_are_yes_and_no(two):
    text = Markup(two[1].split("<main>")[1].split('id="glossary"')[0].replace("><", "> <"))
    text = Markup(re.sub("<script.*?</script>", "", text, flags=re.S)).striptags()
    assert 'Answer "yes"' in text
    assert (
        re.findall(r"(?i)\b(?:accept|reject)\w*|\btrue\b(?! [re])(?!\?)|\bfalse\b(?! one)", text)
        == []
    )


@pytest.mark.slow
@every_browser
def test_the_first_screen_has_the_promise_and_no_word_of_the_machinery(two, project, page):
    project.fill(20, rounds={"first": {}}).run()
    waiting = panel("first", round_tables(project.study, "first"))
    page.set_viewport_size({"width": 1200, "height": 900})
    page.set_content(two[1])
    seen = page.evaluate(FIRST_SCREEN)
    assert "Models side by side" in seen and "90% right" in seen and "At most 5%" in seen
    assert re.findall(r"(?i)\b(?:level|look|rung|ledger)", seen) == []
    page.set_content(waiting)
    assert project.table("rounds")[0]["ledger_head"] not in page.evaluate(FIRST_SCREEN)


@pytest.mark.slow
def test_two_models_print_on_few_pages_with_the_comparison_first(two, page):
    def printed():
        return [
            sheet.get_textpage().get_text_range() for sheet in PdfDocument(page.pdf(format="A4"))
        ]

    page.set_content(two[1])
    sheets = printed()
    assert len(sheets) <= 6
    assert "Models side by side" in sheets[0] and "that both answered" in sheets[0]
    assert "Beside a constant" not in "".join(sheets)
    page.locator(".odds > summary").first.click()
    assert "Beside a constant" in "".join(printed())
