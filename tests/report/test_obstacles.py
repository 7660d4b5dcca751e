"""What stands between a good model and its certificate, as each output tells it."""

import pytest

from nullband import assess
from nullband.results import pages
from nullband.rounds.facts.status import status
from tests.support.outputs import every_output, flowing, summary
from tests.support.studies import generated

pytestmark = pytest.mark.slow

QUICK = {"worlds": 100, "resamples": 100}
GATE = {"kind": "pattern", "name": "junk", "pattern": "Junk", "absent": True, "otherwise": False}


def faultless(n):
    """Distinct texts, half of them true, and a model that is sure and right."""
    return [
        row | {"label": "yes" if i % 2 else "no", "probability": 0.98 if i % 2 else 0.02}
        for i, row in enumerate(generated(n))
    ]


def spam(n=1000):
    """13% are true, and the model takes half of those for false."""
    rows = list(generated(n))
    for i, row in enumerate(rows):
        true = i % 100 < 13
        row |= {"label": "yes" if true else "no", "probability": 0.02}
        if true and i % 2:
            row["probability"] = 0.98
    return rows


def assert_the_model_is_not_blamed(text):
    assert "out of reach" not in text.lower() and "another model" not in text


def test_blank_labels_name_sampled_at_random_and_that_is_the_way_on(project):
    rows = [row | {"label": ""} if i % 25 else row for i, row in enumerate(faultless(5000))]
    first = {"labels": "cases.csv", "cases": "labelled"}
    project.fill(rows, analysis=QUICK, rounds={"first": first}).run()
    for text in every_output(project):
        assert "lost cases stand in the way. They were left blank. " in text
        assert "set sampled_at_random = true in [rounds.first]" in text
        assert_the_model_is_not_blamed(text)
    assert status(project.study, "first")["held_back_by"] == "lost_votes"

    project.set(rounds={"first": first | {"sampled_at_random": True}}).run()
    assert "CERTIFIED" in summary(project) and "sampled_at_random" not in summary(project)


def test_a_file_with_blank_labels_names_the_flag(project, nullband):
    rows = [row | {"label": ""} if i % 25 else row for i, row in enumerate(faultless(5000))]
    path = project.save("pairs.csv", rows)
    text = flowing(nullband("check", path).out)
    assert "lost cases stand in the way" in text and "add --sampled-at-random" in text
    assert_the_model_is_not_blamed(text)
    assert "CERTIFIED" in nullband("check", path, "--sampled-at-random").out


def test_a_lost_case_is_called_by_its_own_cause_and_no_other(project):
    rows = faultless(400)
    blanks = rows[100:-20:11]
    for row in blanks:
        row["label"] = ""
    project.fill(rows, analysis=QUICK | {"target": 0.8}).seal()
    with project.round().writing() as entry:
        for row in blanks:
            entry.record("skip", case=row["id"], reason="unclear")
    project.run()
    for text in map(flowing, every_output(project)[:2]):
        assert "A lost case (skipped) counts as wrong" in text and "are lost: skipped. " in text


def test_a_bad_model_with_a_few_blanks_is_still_out_of_reach(project):
    rows = faultless(600)
    for i, row in enumerate(rows):
        if i % 7 < 2:
            row["probability"] = 1 - row["probability"]
        if i % 61 == 0:
            row["label"] = ""
    project.fill(rows, analysis=QUICK).run()
    assert "OUT OF REACH" in summary(project) and "stand in the way" not in summary(project)


def test_one_blank_among_too_few_labels_is_not_blamed(project):
    rows = faultless(12)
    rows[3]["label"] = ""
    project.fill(rows, analysis=QUICK).run()
    assert project.verdict()["lost"] == 1
    assert "more labels might" in summary(project) and "stand in the way" not in summary(project)


@pytest.mark.parametrize("draw", [{}, {"draw": "guided", "sample": 200}], ids=["random", "guided"])
def test_near_copies_are_named_when_they_leave_too_few_votes(project, draw):
    rows = [row | {"text": f"{'abcdefgh'[i % 8]} {i}"} for i, row in enumerate(faultless(400))]
    project.fill(rows, analysis=QUICK, rounds={"first": {"labels": "cases.csv"} | draw}).run()
    project.run()
    for text in every_output(project):
        assert "copies stand in the way" in text and "Label cases that differ" in text
        assert_the_model_is_not_blamed(text)


def test_copies_are_named_when_a_guided_round_stops_for_want_of_texts(project):
    texts = [f"{a} {b}" for a in "abcdefghij" for b in "abcdefghij"]
    rows = [row | {"text": f"{texts[i % 100]} {i}"} for i, row in enumerate(faultless(2000))]
    first = {"labels": "cases.csv", "draw": "guided", "sample": 200}
    project.fill(rows, analysis=QUICK, rounds={"first": first})
    project.flip(*(row["id"] for row in rows[::23]))
    project.run()
    assert "the pool's 2,000 cases hold only 100 texts" in summary(project)
    assert "larger sample" not in summary(project)


def test_a_rare_answer_says_what_accuracy_alone_would_do_and_how_to_switch(project):
    project.fill(spam(), analysis=QUICK).run()
    for text in every_output(project):
        assert 'a cutoff for "no" must also be shown to leave 90% of them alone' in text
        assert 'would automate 100% of cases, and answer "no" to about 53.8% of' in text
        assert "set reject_target = 0.9" in text

    project.set(analysis=QUICK | {"reject_target": 0.9}).run()
    assert "It may act alone on 100% of cases" in summary(project)
    assert "rare" not in summary(project)


def test_a_rare_false_answer_is_the_accept_sides_concern():
    rows = spam()
    p, y = [1 - row["probability"] for row in rows], [row["label"] == "no" for row in rows]
    text = flowing(assess(p, y, sides="accept", **QUICK))
    assert "false cases are rare, and no cutoff is shown to leave 90% of them alone" in text
    assert 'and answer "yes" to about 53.8% of the false ones' in text
    assert "add --accept-target 0.9" in text
    assert "another model" not in text


def test_too_few_rare_cases_also_ask_for_more_labels():
    y = [row["label"] == "yes" for row in spam(100)]
    text = flowing(assess([0.98 if true else 0.02 for true in y], y, **QUICK))
    assert "true cases are rare" in text and "add --reject-target 0.9" in text
    assert "more labels might certify it" in text


def test_a_rare_answer_that_is_left_alone_is_a_second_promise(project):
    rows = [row | {"probability": 0.98 if row["label"] == "yes" else 0.02} for row in spam()]
    project.fill(rows, analysis=QUICK).run()
    for text in every_output(project):
        assert "also promises to leave 90% of them alone. Seen: 130 of 130 true cases" in text
        assert "Accuracy alone" not in text


@pytest.mark.parametrize(
    ("gated", "true_every", "said"),
    [
        (200, 1000, 'The gate junk may answer "no" alone'),
        (200, 2, "audits agree, which does not show 90%"),
        (10, 1000, "so a person gets its cases: it has 10 audits, and needs at least"),
    ],
    ids=["certified", "wrong", "too_few"],
)
def test_each_gate_has_a_certificate_or_a_reason(project, gated, true_every, said):
    rows = faultless(300 + gated)
    for i, row in enumerate(rows[:gated], 1):
        row |= {"text": f"Junk {row['text']}", "label": "no" if i % true_every else "yes"}
    project.fill(rows, analysis=QUICK, gates=[GATE]).run()
    reason, passed = pages.gate_clearances(project.study, "first")
    for text in [*every_output(project), reason]:
        assert said in text
    assert passed == ("may answer" in said)
