"""A judge without probabilities wherever results are read, with no word of calibration."""

import re
from itertools import product

import pytest

from nullband import assess
from nullband.core.judges import JudgeScale, StatedAnswer, pooled_scores
from nullband.core.question import Question
from nullband.report.cutoff_words import JudgeStyle, of_a_side, of_an_option
from nullband.report.pages import index_page
from nullband.report.panel import panel
from nullband.results import pages
from nullband.rounds.facts.status import status
from tests.policy.test_judges import VOTES, WORDED, judged_cases
from tests.report.test_every_page import faults
from tests.support.browsers import every_browser
from tests.support.policies import QUICK
from tests.support.studies import RECORDED, write_csv

CALIBRATION = re.compile(
    r"calibration error|\bband\b|brier|recalibrat|should settle|tolerance|[≥≤]|\bbins?\b|\bNone\b",
    re.I,
)
WORDS = JudgeStyle(1, True, JudgeScale(("low", "medium", "high")))
FAIL_IS_YES = JudgeStyle(scale=JudgeScale(grades=("pass", "fail")), words=("fail", "pass"))


def read(html):
    return re.sub(r"<(script|style|svg).*?</\1>|<[^>]*>", " ", html, flags=re.DOTALL)


def two_judges(project, **more):
    models = {"worded": RECORDED | WORDED, "voting": RECORDED | VOTES} | more
    assert not project.fill(judged_cases(), models=models, analysis=QUICK).run().problems
    return pages.round_tables(project.study, "first")


@pytest.mark.parametrize(
    ("side", "cutoff", "style", "said"),
    [
        ("accept", 1, JudgeStyle(words=("fail", "pass")), "where it says pass"),
        ("accept", 0.833333333, WORDS, "where it says yes at confidence medium or above"),
        ("accept", 0.9, WORDS, "where it says yes at confidence high"),
        ("reject", 0.333333333, WORDS, "where it says no at any confidence"),
        ("accept", 0.666666667, JudgeStyle(3), "where yes has the most votes"),
        ("reject", 0.25, JudgeStyle(scale=JudgeScale(grades=("1", "5"))), "at grade 2 or below"),
        ("accept", 0.8, JudgeStyle(scale=JudgeScale(grades=("bad", "ok", "top"))), "at grade top"),
        ("accept", 1, FAIL_IS_YES, "where it says fail"),
        ("accept", 1, None, "where it says yes at its surest"),
    ],
)
def test_a_cutoff_in_the_judges_terms(side, cutoff, style, said):
    assert of_a_side(side, cutoff, style) == said


def test_the_words_name_the_lead_of_the_votes_at_the_cutoff_with_blanks_too():
    question = Question("Which?", "choice", ("a", "b", "c"))
    for votes in product("abc ", repeat=5):
        stated = [StatedAnswer(vote.strip() or "a", float(vote != " ")) for vote in votes]
        _, second, top = sorted(pooled_scores(question, stated))
        _, fewer, most = sorted(map(votes.count, "abc"))
        if lead := most - fewer:
            expected = {1: "the most votes", 5: "all 5 votes"}.get(lead, f"at least {lead} of 5")
            assert expected in of_an_option("margin", top - second, JudgeStyle(5))


def test_check_prints_json_and_gates_a_judge(nullband, tmp_path):
    file = write_csv(tmp_path / "judged.csv", judged_cases())
    check = ("check", file, "--outcome", "label", "--answer", "a", "--confidence", "sure")
    check += ("--target", "0.8")
    said = nullband(*check, "--require", "certified").out
    assert 'Answer "yes" where it says pass at confidence high' in said
    assert "in 80 of 120 cases" in said and not CALIBRATION.search(said)
    found = nullband(*check, "--json").json
    assert (found["verdict"], found["ece"], found["band"]) == ("no_probabilities", None, None)
    assert sum(row["n"] for row in found["confusion"] if row["label"] == row["answer"]) == 80
    assert [row["predictor"] for row in found["baselines"]] == ["model", "constant"]
    assert "--require certified" in nullband(*check, "--require", "within-tolerance", status=1).err


def test_many_answers_and_groups_are_cut_short_and_say_so():
    labels = [f"kind {number % 30}" for number in range(300)]
    result = assess(answers=labels, outcomes=labels, groups=labels)
    assert "Says" not in repr(result)
    assert "24 of 30 labels are listed" in repr(result)
    assert "24 of 30 groups are listed" in repr(result)


@pytest.mark.slow
def test_a_round_of_judges_simulates_nothing_and_reads_without_calibration(project):
    tables, study = two_judges(project), project.study
    for table in ("simulations", "null_band", "bins", "history"):
        assert project.table(table) == []
    assert [row["difference"] for row in tables["comparisons"] if row["figure"] == "brier"] == [
        None
    ]
    headline, (page, summary) = pages.headline(study, "first"), pages.anonymised(study, "first")
    assert "where all 3 votes say pass" in headline and "at confidence high" in headline
    for said in (headline, summary, read(page), read(panel("first", tables))):
        assert "in 80 of 120 cases" in said
        assert CALIBRATION.findall(said) == []
    assert set(pages.diagrams(study, "first")) == {"confusion of worded", "confusion of voting"}
    pages.draw(study, "first")
    assert {path.suffixes[0] for path in study.reports("first").glob("*.svg")} == {".confusion"}
    assert not status(study, "first")["missing"]


@pytest.mark.slow
@pytest.mark.parametrize("options", [None, ["yes", "no", "other"]])
def test_ties_do_not_make_a_judge_better(project, options):
    """Both are right in the same cases. In the others one is wrong, and the other is tied."""
    said = {"PASS": "yes", "FAIL": "no"}
    rows = [row | {"a": said[row["a"]], "c": said[row["c"]]} for row in judged_cases()]
    models = {"one": RECORDED | {"answer": "a"}, "two": RECORDED | {"answer": ["a", "c"]}}
    question = {"text": "Is it so?"} | ({"type": "choice", "options": options} if options else {})
    project.fill(rows, models=models, question=question, analysis=QUICK).run()
    for table in ("verdicts", "ranking"):
        assert [row["agreement"] for row in project.table(table)] == pytest.approx([80 / 120] * 2)
    assert [row["wins"] for row in project.table("switches")] == [0, 0]


@pytest.mark.slow
def test_labels_mended_towards_a_judge_do_not_flatter_it(project):
    project.fill(judged_cases(), models={"m": RECORDED | WORDED}, analysis=QUICK).run()
    project.flip(*(row["id"] for row in project.rows if row["sure"] == "low"))
    project.agree()
    project.run()
    v = project.verdict()
    assert (v["agreement"], v["first_sealed_agreement"]) == (1, pytest.approx(80 / 120))
    assert "as first sealed, it agrees in 66.7%" in pages.headline(project.study, "first")


@pytest.mark.slow
@every_browser
def test_judges_beside_a_model_with_odds_fit_a_phone(project, page):
    tables = two_judges(project, odds=RECORDED)
    html = panel("first", tables)
    assert read(html).count("can its probabilities be taken at their word?") == 1
    assert faults(page, html) == faults(page, index_page({"first": tables})) == []
