"""Trying until one passes must not beat the promise."""

import pytest
from pytest import approx

from nullband import Policy
from nullband.core.rows import where
from tests.support.studies import RECORDED, generated

LABELLED = {"labels": "cases.csv"}


def rounds(names, **more):
    return {name: LABELLED | {"sample": 300} | more for name in names}


def levels(project, names):
    for name in names:
        project.run(name)
    return [project.verdict(name)["look_level"] for name in names]


@pytest.mark.slow
def test_each_fresh_round_is_stricter_lists_the_earlier_ones_and_withdraws_nothing(
    project, nullband
):
    project.fill(900, rounds=rounds("abc"))
    assert levels(project, "ab") == approx([0.04, 0.005])
    assert (
        "try 3 of its model, which must pass a stricter"
        in nullband("status", "c", study=project).out
    )
    assert levels(project, "cba") == approx([0.0025, 0.005, 0.04])
    assert [row["earlier_round"] for row in project.table("tries", "c")] == ["a", "b"]
    assert "try 3 of this model, after a · m, b · m" in nullband("run", "c", study=project).out


def test_sibling_rounds_count_every_try_on_their_labels(project):
    siblings = {name: {"labels_from": "a"} for name in "bcd"}
    project.fill(300, rounds=rounds("a") | siblings)
    assert levels(project, "abcd") == approx([0.04, 0.005, 0.0025, 0.00125])
    assert project.table("rounds", "d")[0]["variants"] == 4


@pytest.mark.slow
@pytest.mark.parametrize(
    "disguise",
    [{"models": {"renamed": RECORDED}}, {"question": {"text": "Is it really so?"}}],
    ids=["another name", "another wording"],
)
def test_a_disguise_is_no_fresh_start(project, disguise):
    project.fill(600, rounds=rounds("a") | rounds("b", **disguise))
    assert levels(project, "ab") == approx([0.04, 0.005])


@pytest.mark.slow
def test_a_round_taken_out_of_the_study_still_counts(project):
    project.fill(600, rounds=rounds("a")).run("a")
    assert levels(project.set(rounds=rounds("b")), "b") == approx([0.005])


@pytest.mark.slow
def test_a_pilot_is_free_and_certifies_nothing(project, nullband):
    project.fill(1200, rounds=rounds("p", purpose="pilot", sample=900) | rounds("a"))
    assert levels(project, "pa")[1] == 0.04
    tested = project.table("cutoffs", "p")
    assert where(tested, chosen=True) and not where(tested, certified=True)
    told = nullband("policy", "p", "--out", project.root, study=project, status=1)
    assert "A pilot certifies nothing" in told.err


@pytest.mark.slow
def test_the_best_of_several_pilots_cannot_be_reused_for_free(project):
    project.fill(900, rounds=rounds("pqr", purpose="pilot") | {"best": {"labels_from": "q"}})
    assert levels(project, [*"pqr", "best"])[-1] == approx(0.00125)


@pytest.mark.slow
def test_a_round_too_small_to_certify_is_free_until_it_is_enlarged(project):
    project.fill(900, rounds=rounds("ab", sample=20) | rounds("c"))
    assert levels(project, "abc")[-1] == 0.04
    assert project.verdict("a")["try_number"] is None
    project.set(rounds=rounds("a") | rounds("b", sample=20) | rounds("c")).run("a")
    assert project.verdict("a")["try_number"] == 3


@pytest.mark.slow
def test_models_tried_together_share_the_level_and_a_later_one_pays_for_itself(project, nullband):
    rows = [
        row | {"two": row["probability"], "three": row["probability"]} for row in generated(300)
    ]
    models = {"m": RECORDED, "n": RECORDED | {"probability": "two"}}
    project.fill(rows, models=models).run()
    project.set(models=models | {"o": RECORDED | {"probability": "three"}})
    told = " ".join(nullband("run", study=project).out.split())
    assert [v["look_level"] for v in project.table("verdicts")] == approx([0.02, 0.02, 0.04 / 3])
    assert "tried before with first · m, first · n" in told and "at most 5.3%" in told


@pytest.mark.slow
def test_a_recalibration_is_a_try_and_writing_it_again_is_not(project, nullband):
    project.fill(3000, rounds=rounds(["fit"], purpose="pilot") | rounds(["first"], sample=2700))
    levels(project, ["fit", "first"])
    for _ in range(2):
        nullband("policy", "first", "--recalibrate", "fit", "--out", project.root, study=project)
        content = Policy.load(project.root / "policy.json").content
        assert content["accept"]["level"] + content["reject"]["level"] == approx(0.005)


@pytest.mark.slow
@pytest.mark.parametrize(("early", "level"), [(20, 0.04), (150, 0.0048)])
def test_a_finished_round_pays_for_an_earlier_look_that_could_have_certified(project, early, level):
    fixed = project.settings["analysis"] | {"cutoff_method": "candidates"}
    project.fill(300, rounds={"first": {"labels": "labels.csv"}}, analysis=fixed)
    project.save("labels.csv", [{"id": "c0", "label": ""}])
    project.seal()
    labels = {row["id"]: row for row in project.rows}
    for size in (early, 300):
        project.save("labels.csv", map(labels.get, project.ids()[:size]))
        project.run()
    assert project.verdict()["look_level"] == approx(level)


@pytest.mark.slow
def test_losing_a_ledger_is_no_way_to_a_fresh_try_or_to_mend_labels(project, nullband):
    project.fill(600, rounds=rounds("ab")).run("a")
    project.study.ledger_path("a").unlink()
    nullband("verify", "a", "--accept-loss", "--yes", study=project)
    assert levels(project, "ab") == approx([0.005, 0.0025])
    assert project.verdict("a")["lost"] == 300
    assert not where(project.table("cutoffs", "a"), certified=True)
