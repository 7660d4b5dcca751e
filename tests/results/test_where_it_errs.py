"""Weak groups and slices, from ready pairs and from rounds to every place that shows them."""

import tomllib

import numpy as np
import pytest
import scipy

from nullband import assess
from nullband.results import pages
from nullband.results.slices import MOST_CASES
from tests.support.guided import guided
from tests.support.policies import QUICK
from tests.support.studies import generated

FAST = {"worlds": 300, "resamples": 100}
WORD = 'texts with the word "refund"'


def cases(n=600, mark="refund", error=0.6):
    """A fifth have the mark, and there the model errs that often. Elsewhere it errs in 4%."""
    rng = np.random.default_rng(0)
    for row in generated(n):
        inside, says = rng.random() < 0.2, rng.random() < 0.5
        wrong = rng.random() < (error if inside else 0.04)
        sure = rng.uniform(0.7, 0.999)
        filler = mark if inside else "x" * len(mark)
        yield row | {
            "text": f"{row['text'].split(' has ')[0]} about {filler}",
            "probability": round(sure if says else 1 - sure, 6),
            "label": "yes" if says != wrong else "no",
            "topic": "billing" if inside else str(rng.choice(["cards", "loans", "other"])),
        }


def column(rows, name):
    return [row[name] for row in rows]


def assessed(rows, **options):
    return assess(column(rows, "probability"), column(rows, "label"), **FAST, **options)


def without_topic(rows):
    return [{key: row[key] for key in row if key != "topic"} for row in rows]


def pasted(said):
    """The indented lines after the advice."""
    block = said.split("To send the weak cases to a person")[1].split("\n\n")[0]
    return "\n".join(line for line in block.splitlines() if line.startswith("  ")) + "\n"


def test_each_group_has_its_agreement_overall_and_past_the_cutoff():
    rows = list(cases(error=0.3))
    result = assessed(rows, groups={"topic": column(rows, "topic")}, target=0.8, sides="accept")
    p, topics = np.array(column(rows, "probability")), np.array(column(rows, "topic"))
    right = (p >= 0.5) == (np.array(column(rows, "label")) == "yes")
    for row in result.tables["subgroups"]:
        for name, among in (("agreement", True), ("past_agreement", p >= result.accept_cutoff)):
            own = right[(topics == row["value"]) & among]
            limits = scipy.stats.binomtest(own.sum(), len(own)).proportion_ci(method="wilson")
            assert (row[f"{name}_low"], row[f"{name}_high"]) == pytest.approx(tuple(limits))
            rest = right[(topics != row["value"]) & among]
            assert row[f"{name}_elsewhere"] == pytest.approx(rest.mean())
        assert row["weak"] == ("overall" if row["value"] == "billing" else None)
    assert 'Weak group "topic: billing"' in repr(result).split("\n\n")[0]


@pytest.mark.slow
def test_among_many_equal_groups_few_are_called_weak():
    rng, named = np.random.default_rng(0), 0
    for _ in range(100):
        labels = rng.random(400) < 0.5
        answers, groups = labels ^ (rng.random(400) < 0.12), rng.integers(12, size=400)
        rows = assess(answers=answers, outcomes=labels, groups=groups).tables["subgroups"]
        named += any(row["weak"] for row in rows)
    assert named <= 5


def test_assess_finds_a_word_and_a_column_whatever_the_order_of_the_rows():
    rows = list(cases())
    [word] = assessed(rows, texts=column(rows, "text")).tables["slices"]
    assert word["slice"] == WORD
    assert assessed(rows[::-1], texts=column(rows[::-1], "text")).tables["slices"] == [word]
    [value] = assessed(rows, columns={"topic": column(rows, "topic")}).tables["slices"]
    assert (value["slice"], value["n"]) == ('cases whose "topic" is "billing"', word["n"])


@pytest.mark.parametrize("mark", ["zorblat@example.org", "Dr. Jennifer Smith"])
def test_nothing_that_redaction_strikes_is_named(mark):
    rows = list(cases(mark=mark))
    sender = [mark if row["topic"] == "billing" else "" for row in rows]
    said = repr(assessed(rows, texts=column(rows, "text"), columns={"via": sender})).lower()
    assert not any(word in said for word in ("zorblat", "example", "jennifer", "smith", '"email"'))


def test_a_column_that_gives_the_label_or_the_mistakes_away_is_no_finding():
    rng = np.random.default_rng(0)
    labels = rng.random(600) < 0.3
    answers = labels & (rng.random(600) < 0.5)
    columns = {
        "queue": np.where(labels, "abuse", "inbox"),
        "rework": np.where(labels == answers, "none", "some"),
        "fine": np.where(labels, 100, 0) + rng.integers(50, size=600),
    }
    for name in ("queue", "rework", "fine"):
        found = assess(answers=answers, outcomes=labels, columns={name: columns[name]})
        assert not found.tables["slices"], name


def test_the_search_reads_no_more_than_its_cap():
    rng = np.random.default_rng(0)
    labels, team = rng.random(20_000) < 0.5, rng.choice(list("abcd"), 20_000)
    answers = labels ^ (rng.random(20_000) < np.where(team == "a", 0.3, 0.1))
    [found] = assess(answers=answers, outcomes=labels, columns={"team": team}).tables["slices"]
    assert found["searched"] == MOST_CASES


@pytest.mark.slow
def test_a_round_names_it_everywhere_and_its_lines_certify_the_rest(project):
    rounds = {"first": {"labels": "cases.csv", "sample": 300}}
    project.fill(without_topic(cases()), analysis=QUICK | {"target": 0.85}, rounds=rounds).run()
    assert project.verdict()["clearance"] != "certified"
    assert column(project.table("slices"), "slice") == [WORD]
    said = pages.headline(project.study, "first")
    assert WORD in said.split("\n\n")[0] and WORD in pages.weak_spots(project.study, "first")
    assert "refund" in pages.panel_path(project.study, "first").read_text().split("</section>")[0]
    for page in pages.anonymised(project.study, "first"):
        assert "Weak slice" in page and "refund" not in page
    new = tomllib.loads(pasted(said))["rounds"]["first-rest"] | {"labels": "cases.csv"}
    project.set(rounds=rounds | {"first-rest": new}).run("first-rest")
    assert project.verdict("first-rest")["clearance"] == "certified"
    assert not project.table("slices", "first-rest")


def test_a_round_names_no_word_that_the_study_redacts(project):
    projection = {"fields": ["text"], "redact": ["refund"]}
    project.fill(without_topic(cases(300)), analysis=QUICK, projection=projection).run()
    assert "refund" not in str(project.table("slices"))


@pytest.mark.slow
def test_a_declared_group_is_named_once_and_hidden_when_anonymised(project):
    rows = (row | {"text": row["text"].split(" about")[0]} for row in cases(300))
    project.fill(rows, analysis=QUICK, corpus={"path": "cases.csv", "groups": ["topic"]}).run()
    said = pages.headline(project.study, "first")
    [gate] = tomllib.loads(pasted(said))["rounds"]["first-rest"]["gates"]
    assert gate == {"kind": "slice", "column": "topic", "equals": "billing"}
    assert not any("billing" in page for page in pages.anonymised(project.study, "first"))


@pytest.mark.slow
def test_a_guided_round_searches_its_labelled_cases_and_no_others(project):
    analysis = FAST | {"target": 0.8}
    rows = without_topic(cases(2000))
    guided(project, rows, sample=300, back_test=True, sections={"analysis": analysis})
    for _ in range(2):
        project.run()
    [found] = project.table("slices")
    assert found["slice"] == WORD
    assert project.verdict()["n"] < found["searched"] == len(project.table("labels"))


@pytest.mark.slow
def test_what_check_found_is_not_certified_on_the_same_file(project, nullband):
    project.fill(without_topic(cases()), analysis=QUICK)
    said = nullband("check", project.root / "cases.csv").out
    project.set(gates=tomllib.loads(pasted(said))["gates"]).run()
    assert project.verdict()["barred_by"] == "slice_found_here"
