"""Data and edits that would flatter a model, and the certificate that they must not earn."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
from scipy.stats import beta

from nullband import NullbandError, Policy
from nullband.certification.confirming import confirm_policy
from nullband.report.clearance import notes
from nullband.rounds.guided import is_scored
from nullband.rounds.measured import measurements
from nullband.rounds.tries import tries_of
from nullband.stats.cutoffs.guided import GuidedWalk
from tests.support.certifying import ACCEPT, trials_of, truth
from tests.support.policies import QUICK, certified, clear_cases, policy_of
from tests.support.studies import MEASURING, RECORDED, SEALING, generated

pytestmark = pytest.mark.slow

WALK = QUICK | {"target": 0.9, "sides": "accept"}


def with_a_repeated_text(label):
    """One case in four is the same automatic reply, which the model accepts."""
    for number, row in enumerate(generated(600)):
        true = number % 3 > 0
        own = {"label": "yes" if true else "no", "probability": 0.97 if true else 0.02}
        reply = {"text": "Out of the office.", "label": label, "probability": 0.97}
        yield row | (reply if number % 4 == 0 else own)


@pytest.mark.parametrize(
    ("method", "round_"),
    [
        ("walk", {}),
        ("candidates", {}),
        ("walk", {"draw": "guided", "sample": 200}),
    ],
)
@pytest.mark.parametrize("label", ["yes", "no"])
def test_a_mistake_that_repeats_counts_every_time(project, method, round_, label):
    rounds = {"first": {"labels": "cases.csv"} | round_}
    analysis = WALK | {"cutoff_method": method}
    project.fill(with_a_repeated_text(label), analysis=analysis, rounds=rounds).run()
    assert (project.verdict()["clearance"] == "certified") == (label == "yes")


@pytest.mark.parametrize("method", ["walk", "candidates"])
def test_the_bound_has_one_vote_for_a_right_document_and_one_for_each_wrong_copy(method):
    families = np.r_[np.zeros(5, dtype=int), np.arange(1, 200).repeat(10)]
    sample = truth(np.full(len(families), 0.99), families > 0, families=families)
    trial = trials_of(sample, replace(ACCEPT, cutoff_method=method))[-1]
    assert (trial.n, trial.n_right) == (204, 199)
    assert trial.lower_bound == pytest.approx(beta.ppf(trial.level, 199, 5 + 1))


@pytest.mark.parametrize("draw", ["random", "guided"])
def test_traffic_just_under_the_target_because_of_one_text_is_rarely_certified(draw):
    rng, false = np.random.default_rng(0), 0
    for _ in range(100):
        repeats = rng.random(300 if draw == "random" else 2000) < 0.101
        originals = np.where(repeats, repeats.argmax(), np.arange(len(repeats)))
        sample = truth(np.full(len(repeats), 0.99), ~repeats, families=originals)
        if draw == "random":
            trials = trials_of(sample)
        else:
            walk = GuidedWalk(sample, ACCEPT, 200, 0.04)
            walk.run(lambda case, repeats=repeats: int(not repeats[case]))
            trials = walk.trials()
        false += any(trial.chosen for trial in trials)
    assert false <= 5


def test_a_local_model_is_not_measured_on_the_clusters_that_it_learned(project):
    rng = Random(0)
    subjects = [("".join(rng.choices("abcdefgh", k=8)), rng.random() < 0.5) for _ in range(60)]
    rows = [
        row | {"thread": subject, "text": f"{subject} {row['text']}", "label": true}
        for row, (subject, true) in zip(generated(240), subjects * 4, strict=True)
    ]
    corpus, models = {"path": "cases.csv", "cluster": "thread"}, {"own": {"kind": "local"}}
    project.fill(rows, corpus=corpus, models=models).run(steps=SEALING + MEASURING[:2])
    thread = {row["id"]: row["thread"] for row in rows}
    learned = {thread[case] for case in project.round().state.facts.training["own"]["cases"]}
    measured = {thread[row["case_id"]] for row in project.table("judgements")}
    assert len(learned) > 15 < len(measured) and not learned & measured


@pytest.mark.parametrize("sample", [{}, {"sample": 100}])
def test_deleting_a_models_mistakes_loses_them(project, sample):
    rows = [row | {"label": "no"} if k % 10 == 1 else row for k, row in enumerate(clear_cases(300))]
    first = {"labels": "cases.csv", "purpose": "pilot"}
    project.fill(rows, analysis=QUICK | {"target": 0.8}, rounds={"first": first}).run()
    project.save("cases.csv", [row for k, row in enumerate(rows) if k % 10 != 1])
    project.set(rounds={"first": first, "main": {"labels_from": "first"} | sample}).run("main")
    verdict = project.verdict("main")
    assert verdict["clearance"] != "certified" and 0 < verdict["lost"] <= (20 if sample else 30)
    assert {row["lost_votes"] for row in project.table("cutoffs", "main")} == {verdict["lost"]}
    project.set(rounds=project.settings["rounds"] | {"third": {"labels_from": "main"}}).run("third")
    project.save("cases.csv", rows)
    project.run("main")
    assert "certified" not in {project.verdict(name)["clearance"] for name in ("main", "third")}


def test_reused_labels_are_told_what_no_level_pays_for(project):
    rounds = {"first": {"labels": "cases.csv"}, "again": {"labels_from": "first"}}
    project.fill(clear_cases(), analysis=QUICK, rounds=rounds)
    said = {}
    for name in rounds:
        project.run(name)
        said[name] = " ".join(notes(project.verdict(name), {"tries": project.table("tries", name)}))
    assert ["Certify it on fresh cases" in told for told in said.values()] == [False, True]


@pytest.mark.parametrize("options", [["b", "a", "c"], ["a", "b", "c", "other"]])
def test_other_options_are_no_fresh_start(project, options):
    question = {"text": "Which?", "type": "choice", "options": ["a", "b", "c"]}
    own = {"labels": "cases.csv", "sample": 40}
    rounds = {"first": own, "again": own | {"question": {"options": options}}}
    models = {"m": {"kind": "python", "function": "m.py:answer"}}
    rows = (row | {"label": "a"} for row in generated(80))
    project.fill(rows, question=question, models=models, analysis=QUICK, rounds=rounds)
    for name, listed in (("first", question["options"]), ("again", options)):
        answer = {option: float(option == "a") for option in listed}
        project.write("m.py", f"def answer(fields):\n    return {answer}\n")
        project.run(name, steps=SEALING + MEASURING[:2])
    assert [own.number for own in tries_of(project.round("again")).values()] == [2]


def test_a_policy_from_a_folder_still_wants_a_rows_own_values(project, vendor):
    certified(project, vendor.entry())
    content = Policy.load(project.root / "policy.json").content | {"text_columns": []}
    content["projection"] |= {"redact_columns": ["customer"]}
    policy = Policy(content, project.root)
    with pytest.raises(NullbandError, match="lacks customer"):
        policy.prepare({"text": "Joris writes.", "customer_name": "Joris"})
    assert policy.prepare("A note without front matter.")


def test_a_recorded_model_with_few_answers_does_not_keep_its_round_out_of_date(project, nullband):
    project.fill(clear_cases(), analysis=QUICK)
    project.save("few.csv", project.rows[:10])
    few = {"kind": "recorded", "file": "few.csv"}
    project.set(models=project.settings["models"] | {"few": few})
    nullband("run", study=project)
    [row] = nullband("status", "--json", study=project).json
    assert (row["clearance"], row["next"]) == ("certified", "nullband report first")


WEIGHTED = {"path": "cases.csv", "weight": "weight"}


def test_a_text_whose_first_copy_is_right_is_not_right_in_all_its_copies(project):
    project.fill(with_a_repeated_text("yes"), analysis=WALK).run(steps=SEALING[:1])
    replies = {row["id"] for row in project.rows if row["text"] == "Out of the office."}
    later = [case for case in project.round().state.cases()["case_id"] if case in replies][1:]
    project.flip(*later)
    project.run()
    assert project.verdict()["clearance"] != "certified"


@pytest.mark.parametrize("round_", [{}, {"draw": "guided", "sample": 200}])
def test_a_light_first_copy_does_not_hide_the_heavy_ones(project, round_):
    rows = [row | {"weight": 1} for row in with_a_repeated_text("no")]
    rounds = {"first": {"labels": "cases.csv"} | round_}
    project.fill(rows, corpus=WEIGHTED, analysis=WALK, rounds=rounds).run(steps=SEALING[:1])
    by_id = {row["id"]: row for row in project.rows}
    drawn = (by_id[case] for case in project.round().state.cases()["case_id"])
    next(row for row in drawn if row["text"] == "Out of the office.")["weight"] = 0.0001
    project.save("cases.csv", project.rows)
    project.run()
    assert project.round().state.cases("weight")["weight"].min() == 0.0001
    assert project.verdict()["clearance"] != "certified"


@pytest.mark.parametrize(("weight", "clearance"), [(1, "certified"), (200, "not_yet")])
def test_a_heavy_case_that_was_not_drawn_weakens_the_bound(project, weight, clearance):
    rows = [row | {"weight": 1} for row in clear_cases(200)]
    rounds = {"first": {"labels": "cases.csv", "sample": 100}}
    project.fill(rows, corpus=WEIGHTED, analysis=QUICK, rounds=rounds).run(steps=SEALING[:1])
    drawn = set(project.round().state.cases()["case_id"])
    next(row for row in project.rows if row["id"] not in drawn)["weight"] = weight
    project.save("cases.csv", project.rows)
    project.run()
    assert project.verdict()["clearance"] == clearance


@pytest.mark.parametrize(("others", "level"), [(0, 0.04), (2, 0.0025)])
def test_a_confirmation_pays_for_the_rounds_that_it_could_have_picked(project, others, level):
    rounds = {
        name: {"labels": "cases.csv", "sample": 60} for name in ["first", *"abc"[: others + 1]]
    }
    project.fill(clear_cases(240), analysis=QUICK | {"sides": "accept"}, rounds=rounds)
    for name in rounds:
        project.run(name, steps=SEALING + MEASURING[:1])
    policy_of(project)
    result = confirm_policy(project.round("a"), project.root / "policy.json", model=None)
    assert result["accept"]["level"] == pytest.approx(level)


def test_cases_that_a_local_guide_must_not_be_measured_on_do_not_block_its_round(project):
    rows = [row | {"customer": k % 3} for k, row in enumerate(clear_cases(300))]
    rounds = {
        "pilot": {"labels": "cases.csv", "sample": 30, "purpose": "pilot", "models": []},
        "first": {"draw": "guided", "sample": 100},
    }
    corpus = {"path": "cases.csv", "cluster": "customer"}
    models = {"own": {"kind": "local", "train_on": "pilot"}}
    project.fill(rows, corpus=corpus, models=models, analysis=QUICK, rounds=rounds)
    project.run("pilot", steps=SEALING)
    assert project.run(steps=SEALING + MEASURING[:1]).problems == []
    assert len(project.round().state.facts.withheld["own"]) > 30 and is_scored(project.round())


@pytest.mark.parametrize("draw", ["random", "guided", "holdout"])
@pytest.mark.parametrize("true_share", [0.7, 1])
def test_a_common_text_that_a_local_model_learned_counts_where_it_is_wrong(
    project, draw, true_share
):
    """Near-copies of one text are most of what the model accepts, with its surest scores."""
    rows, rng = list(clear_cases(1200)), Random(0)
    for k, row in enumerate(rows):
        if k % 8 < 3:
            label = "yes" if rng.random() < true_share else "no"
            row |= {"text": f"Out of the office until day {k}, has odds 96.", "label": label}
    rounds = {"first": {"labels": "cases.csv"}}
    model = {"kind": "local", "holdout": 0.3}
    if draw != "holdout":
        pilot = {"labels": "cases.csv", "sample": 200, "purpose": "pilot", "models": []}
        rounds = {"pilot": pilot, "first": rounds["first"] | {"draw": draw, "sample": 600}}
        model = {"kind": "local", "train_on": "pilot"}
    analysis = WALK | {"cutoff_method": "walk"}
    project.fill(rows, models={"own": model}, analysis=analysis, rounds=rounds)
    if draw != "holdout":
        project.run("pilot", steps=SEALING)
    assert project.run().problems == []
    common = {row["id"] for row in rows if row["text"].startswith("Out of")}
    assert common & set(project.round().state.facts.training["own"]["cases"])
    assert not common & set(project.ids("judgements"))
    [pairs] = measurements(project.round())
    wrong = pairs.voting().filter(label="false")["case_id"]
    assert bool(common & set(wrong)) == (true_share < 1)
    accepted = [row["cutoff"] for row in project.table("cutoffs") if row["certified"]]
    its_score = pairs.withheld["probability"].median()
    assert any(cutoff <= its_score for cutoff in accepted) == (true_share == 1)


def test_a_new_model_that_fails_on_a_text_that_repeats_is_not_called_no_worse(project):
    rows = [
        row | {"old": 0.02 if row["text"] == "Out of the office." else row["probability"]}
        for row in with_a_repeated_text("no")
    ]
    models = {"old": RECORDED | {"probability": "old"}, "new": RECORDED}
    project.fill(rows, models=models, analysis=WALK).run()
    [row] = (row for row in project.table("switches") if row["baseline"] == "old")
    assert (row["standing"], row["losses"]) == ("not_shown", 150)  # One text proves no more.
