"""What a reader takes from the panel: its words, its names, its printed and its public form."""

import re
from pathlib import Path

import pytest
from pypdfium2 import PdfDocument

from nullband import assess
from nullband.core.rows import where
from nullband.report import words
from nullband.report.anonymise import anonymise
from nullband.report.glossary import MEANINGS
from nullband.report.panel import panel
from nullband.results import pages
from tests.report.test_panel import load
from tests.support import plain
from tests.support.browsers import every_browser, expect
from tests.support.studies import generated
from tests.support.vendor import hinted, truth_reply

WORSE, OPEN, BETTER = (-0.02, -0.01), (-0.01, 0.01), (0.01, 0.02)


@pytest.mark.parametrize(
    ("isotonic", "temperature", "platt", "wrong", "said"),
    [
        (WORSE, WORSE, WORSE, 50, "Recalibration does not help here"),
        (
            WORSE,
            BETTER,
            BETTER,
            50,
            r"helps \(temperature, Platt\).* With isotonic, it scores worse",
        ),
        (OPEN, OPEN, BETTER, 50, r"Recalibration helps \(Platt\)"),
        (WORSE, OPEN, OPEN, 50, "no evidence that recalibration helps. With isotonic, it scores"),
        (BETTER, OPEN, OPEN, 3, r"scores better \(isotonic\), but that rests on 3 wrong answers"),
        (OPEN, OPEN, OPEN, 50, r"no evidence that recalibration helps\.$"),
    ],
)
def test_the_sentence_on_recalibration_is_its_table(isotonic, temperature, platt, wrong, said):
    gains = {"constant": BETTER, "isotonic": isotonic, "temperature": temperature, "platt": platt}
    rows = [
        {"predictor": k, "gain_low": low, "gain_high": high} for k, (low, high) in gains.items()
    ]
    verdict = {"verdict": "no_answer_yet", "disagreements": wrong}
    assert re.search(said, words.recalibration(verdict, {"baselines": rows}))


def test_the_panel_explains_words_as_the_manual_does():
    manual = (Path(__file__).parents[2] / "docs/glossary.md").read_text("utf-8")
    assert [word for word, text in MEANINGS.items() if f"| {word} | {text} |" not in manual] == []


def test_the_margin_is_what_the_glossary_says_for_each_type():
    def margins(found):
        rows = where(found.tables["thresholds"], signal="margin")
        return max(row["threshold"] for row in rows if row["n"])

    assert "less the next one's" in MEANINGS["Margin"]
    assert margins(assess([[0.7, 0.2, 0.1]] * 2, ["a", "b"], classes=["a", "b", "c"])) == 0.5
    assert "yes-or-no question, the probability of the likelier" in MEANINGS["Margin"]
    assert margins(assess([0.3, 0.3], [0, 1])) == 0.7


@pytest.mark.parametrize(
    ("question", "published"),
    [
        ("Is this spam, or a small support request?", None),
        ("Spam? Filter it if so.", None),
        ("Would spam-filter-small call it spam?", "Would [name] call it spam?"),
        (
            "Does Nimbus, or gpt, know cloudy's terms?",
            "Does [name], or [name], know [name]'s terms?",
        ),
    ],
)
def test_anonymising_strikes_names_and_keeps_ordinary_words(question, published):
    names = ["spam-filter-small", "nimbus-support-2", "gpt-4o", "api.cloudy.example"]
    tables = {"rounds": [{"question": question, "ledger_head": "ab12"}], "verdicts": []}
    [row] = anonymise([tables], names)[0]["rounds"]
    assert (row["question"], row["ledger_head"]) == (published or question, None)


@pytest.fixture
def versions(project, vendor):
    """A round in which one model was served as two versions, beside another."""
    vendor.reply = lambda r: truth_reply(hinted(r), "v-new" if hinted(r) in (0.1, 0.9) else "v-old")
    models = {"hosted": vendor.entry(), "ours": {"kind": "recorded", "file": "cases.csv"}}
    rounds = {"first": {"labels": "cases.csv"}}
    project.fill(list(generated(90)), models=models, rounds=rounds).run()
    return project


@pytest.mark.slow
def test_a_published_panel_holds_nothing_that_identifies_the_ledger(versions):
    head = versions.table("rounds")[0]["ledger_head"]
    assert head in panel("first", pages.round_tables(versions.study, "first"))
    page, summary = pages.anonymised(versions.study, "first")
    assert head[:8] not in page + summary
    assert len(set(re.findall("^## (Model [^:]+)", summary, re.M))) == 3


@pytest.mark.slow
@every_browser
def test_two_versions_have_names_of_their_own_on_screen_and_on_paper(versions, page, tmp_path):
    path = tmp_path / "panel.html"
    path.write_text(panel("first", pages.round_tables(versions.study, "first")), "utf-8")
    load(page, path)
    for heading in ("Paired", "On its own cases", "Failed or unanswered"):
        table = page.locator("th", has_text=heading).locator("..").locator("..").locator("..")
        names = table.locator("td:first-child").all_text_contents()
        assert len(set(names)) == len(names) > 1
        assert all("hosted (v-" in name for name in names if "hosted" in name)
    if page.engine != "chromium":  # The others print no PDF.
        return
    page.locator("[name=error-cost]").first.fill("1234")
    page.locator("[name=review-cost]").first.fill("2,50")
    closed = page.locator("details:not([open])").count()
    sheets = (sheet.get_textpage().get_text_range() for sheet in PdfDocument(page.pdf()))
    printed = " ".join(" ".join(sheets).split())
    for text in (
        "1234",
        "reviewing them all 2,500",
        "hosted (v-new) against ours",
        "both answered",
    ):
        assert text in printed
    assert page.locator("details:not([open])").count() == closed > 0


@pytest.mark.slow
@every_browser
def test_every_link_leads_to_a_word_and_the_signal_is_defined(page, tmp_path):
    p, y = plain.pairs(200)
    shares = [[a, 0.7 * (1 - a), 0.3 * (1 - a)] for a in p]
    result = assess(shares, ["a" if right else "b" for right in y], classes=["a", "b", "c"])
    (path := tmp_path / "panel.html").write_text(result.to_html(), "utf-8")
    load(page, path)
    links = page.locator("a").evaluate_all("links => links.map(link => link.hash)")
    assert len(links) > 12
    assert [link for link in links if page.locator(link).count() != 1] == []
    expect(page.locator(".operating")).to_contain_text("Confidence: for a question with several")
    page.locator("a[href='#word-null-band']").first.click()
    expect(page.locator("#word-null-band")).to_be_in_viewport()
