"""A policy, its confirmation and its monitor follow each target, however it was certified."""

import json
from dataclasses import replace
from random import Random

import duckdb
import numpy as np
import polars as pl
import pytest
from pytest import approx

from nullband import NullbandError, Policy, assess
from nullband.certification.confirming import confirm_policy, confirmation
from nullband.certification.content import save_policy
from nullband.certification.writing import write_policy
from nullband.core.rows import where
from nullband.deployment.monitor import watch
from nullband.report.policy import policy_headline, policy_sides, watch_sentences
from nullband.results.pairs import policy_of
from nullband.stats.answers import from_truth
from nullband.stats.levels import Look
from nullband.stats.sample import Sample
from tests.formats.test_stored_files import STORED
from tests.support.studies import generated, write_csv

FAST = {"worlds": 100, "resamples": 100}
WALK = FAST | {"cutoff_method": "walk"}
LABELLED = {"labels": "cases.csv"}
GUIDED = LABELLED | {"draw": "guided", "sample": 250}
OPTIONS = ["refund", "it's late", "other"]
CHOICE = {"text": "Which?", "type": "choice", "options": OPTIONS}
PER_OPTION = FAST | {"targets": {"refund": 0.95}, "target": 0.8, "signal": "probability"}


def written(project, name="first", **options):
    path = project.root / "policy.json"
    write_policy(project.round(name), path, model=None, audit_share=0.05, **options)
    return Policy.load(path)


def confirmed(project, name="later"):
    return confirm_policy(project.round(name), project.root / "policy.json", model=None)


def two_rounds(first, later):
    return {"first": LABELLED | {"sample": first}, "later": LABELLED | {"sample": later}}


def in_sql(policy, values, answers=None):
    query = (
        f"select {policy.sql('v')} from "
        "(select unnest(?::double[]) as v, unnest(?::varchar[]) as answer)"
    )
    return [row[0] for row in duckdb.execute(query, [values, answers or []]).fetchall()]


def assert_as_certified(project, policy):
    content = policy.content
    cuts = {(side, None): content[side] for side in ("accept", "reject") if content[side]}
    cuts |= {("accept", option): cut for option, cut in content["options"].items()}
    assert {key: (cut["cutoff"], cut["target"], cut["share"]) for key, cut in cuts.items()} == {
        (row["side"], row["option"]): (row["cutoff"], row["target"], row["share"])
        for row in where(project.table("cutoffs"), certified=True)
    }


def choices(n, labels=OPTIONS, bad=None):
    """Right above a top probability of 0.7 and mostly wrong below it. `bad` is never right."""
    rng = Random(0)
    for row in generated(n):
        top, p = rng.randrange(3), round(rng.uniform(0.5, 1), 2)
        right = labels[top] != bad and (p > 0.7 or rng.random() < 0.2)
        stated = {f"p_{name}": p if k == top else (1 - p) / 2 for k, name in enumerate(labels)}
        yield {
            "id": row["id"],
            "text": row["text"],
            "label": labels[top if right else top - 2],
        } | stated


def answers_of(project, labels=OPTIONS):
    return [{name: row[f"p_{name}"] for name in labels} for row in project.rows]


def from_pairs(tmp_path, p, y, **options):
    save_policy(policy_of(assess(p, y, **FAST, **options)), tmp_path / "policy.json")
    return Policy.load(tmp_path / "policy.json")


def test_exact_cutoffs_pass_the_same_cases_in_the_file_in_decide_and_in_sql(tmp_path):
    rng = np.random.default_rng(0)
    gap = np.repeat(10 ** rng.uniform(-11, -3, 300), 3)
    wrong = rng.random(900) < np.where(gap > 3e-5, 0.6, 0)
    p, y = np.r_[1 - gap, gap], np.r_[~wrong, wrong]
    policy = from_pairs(tmp_path, p, y, accept_target=0.97, reject_target=0.93)
    accept, reject = policy.content["accept"], policy.content["reject"]
    assert accept["cutoff"] > 0.9999 and accept["cutoff"] in p and reject["cutoff"] in p
    assert (accept["target"], reject["target"]) == (0.97, 0.93)
    decisions = policy.decide(p)
    assert (decisions.count("accept"), decisions.count("reject")) == (accept["n"], reject["n"])
    assert in_sql(policy, p.tolist()) == decisions
    assert "≥ 0.9999" in next(policy_sides(policy.content, policy.content))


@pytest.mark.slow
def test_each_option_has_its_own_cutoff_confirmation_and_alarm(project):
    rows = choices(1800, bad="other")
    project.fill(rows, question=CHOICE, analysis=PER_OPTION, rounds=two_rounds(900, 900)).run()
    policy = written(project)
    assert_as_certified(project, policy)
    assert list(policy.content["options"]) == OPTIONS[:2]
    assert "other" in list(policy_sides(policy.content, policy.content))[-1]
    answers = answers_of(project)
    tops, values = [max(a, key=a.get) for a in answers], [max(a.values()) for a in answers]
    decisions = policy.decide(answers)
    assert decisions == in_sql(policy, values, tops)
    measured = set(project.ids("judgements"))
    for option in OPTIONS:
        own = zip(project.rows, tops, decisions, strict=True)
        taken = sum(r["id"] in measured and (t, d) == (option, "accept") for r, t, d in own)
        assert taken == policy.content["options"].get(option, {"n": 0})["n"]

    project.run("later")
    tested = confirmed(project)["options"]
    assert {option: cut["target"] for option, cut in tested.items()} == {
        "refund": 0.95,
        "it's late": 0.8,
    }
    assert all(100 < cut["n"] < 300 for cut in tested.values())

    log = [{"answer": o.upper(), "p": 1, "y": int(i % 7 > 0)} for i in range(300) for o in OPTIONS]
    found = watch(policy, project.save("log.csv", log))
    assert [(s.option, s.audited, bool(s.alarm_row)) for s in found.sides] == [
        ("refund", 300, True),
        ("it's late", 300, False),
    ]
    for row, message in [({}, 'a column "answer"'), ({"answer": "refnud"}, "row 2.*refund")]:
        with pytest.raises(NullbandError, match=message):
            watch(policy, project.save("log.csv", [row | {"p": 0.9, "y": 1}]))


@pytest.mark.slow
@pytest.mark.parametrize("draw", [LABELLED, GUIDED], ids=["walk", "guided"])
@pytest.mark.parametrize(
    "question",
    [
        {"type": "choice", "options": list("012")},
        {"type": "score", "levels": list("012")},
        {"type": "number", "min": 0, "max": 2},
    ],
    ids=lambda question: question["type"],
)
def test_each_type_of_question_automates_the_certified_share(project, question, draw):
    question = question | {"text": "Which?"}
    project.fill(choices(500, "012"), question=question, analysis=WALK, rounds={"first": draw})
    project.run()
    policy = written(project)
    assert_as_certified(project, policy)
    decisions = policy.decide(answers_of(project, "012"))
    assert decisions.count("accept") / 500 == approx(project.verdict()["automated_share"])


def test_a_guided_policy_says_so_and_carries_the_share_of_its_pool(project):
    project.fill(1500, analysis=FAST, rounds={"first": GUIDED}).run()
    policy = written(project)
    assert_as_certified(project, policy)
    content = policy.content
    assert (content["method"], content["n"]) == ("guided", 1500)
    assert 0 < content["guided_labels"] <= 250 and "guided" in policy_headline(content)
    log = [{"p": row["probability"], "y": ""} for row in project.rows]
    found = watch(policy, project.save("log.csv", log))
    assert found.passing_share == approx(found.certified_share) and not found.shifted


def test_a_guided_round_without_labels_says_how_many_it_wants(project):
    project.fill(600, analysis=FAST, rounds={"first": {"draw": "guided", "sample": 250}}).run()
    assert project.verdict()["labels_missing"] == 250
    with pytest.raises(NullbandError, match="about 250 more labels"):
        written(project)


def test_a_refusal_says_what_the_clearance_says(project):
    rows = [
        r | {"label": r["probability"] > 0.5 and i % 4 > 0} for i, r in enumerate(generated(900))
    ]
    project.fill(rows, analysis=WALK | {"sides": "accept"}).run()
    verdict = project.verdict()
    assert verdict["clearance"] == "out_of_reach"
    with pytest.raises(NullbandError, match=f"unlikely.*{verdict['target_in_reach']:.0%} is in"):
        written(project)


@pytest.mark.slow
def test_a_guided_round_confirms_nothing_and_costs_no_try(project):
    rounds = two_rounds(600, 600) | {"guided": GUIDED | {"pool": 600}}
    project.fill(1800, analysis=WALK | {"target": 0.8}, rounds=rounds).run()
    written(project)
    project.run("later")
    project.run("guided")
    with pytest.raises(NullbandError, match="drawn at random"):
        confirmed(project, "guided")
    assert confirmed(project)["round"] == "later"


@pytest.mark.parametrize(
    "design",
    [{"clusters": np.arange(400) // 40}, {"weights": np.where(np.arange(400) < 5, 200.0, 1)}],
)
def test_dependent_or_unequal_cases_do_not_confirm_as_plain_ones_would(tmp_path, design):
    p, y = np.repeat([0.99, 0.2], [400, 100]), np.repeat([True, False], [400, 100])
    content = from_pairs(tmp_path, p, y, sides="accept", accept_target=0.9).content
    fresh = from_truth(p[:400], y[:400])
    assert confirmation(content, [Sample(fresh)], Look())["confirmed"]
    assert not confirmation(content, [Sample(replace(fresh, **design))], Look())["confirmed"]


@pytest.mark.slow
def test_a_clustered_policy_is_confirmed_on_other_clusters_only(project):
    rows = [row | {"talk": f"t{i // 2}"} for i, row in enumerate(generated(2000))]
    corpus = {"path": "cases.csv", "cluster": "talk"}
    rounds = two_rounds(900, 500) | {"plain": LABELLED | {"sample": 300}}
    project.fill(rows, corpus=corpus, analysis=WALK | {"target": 0.8}, rounds=rounds).run()
    policy = written(project)
    assert_as_certified(project, policy)
    assert policy.content["clustered"] and policy.content["effective_n"] < 900
    project.run("later")
    project.set(corpus={"path": "cases.csv"}).run("plain")
    with pytest.raises(NullbandError, match=r"Set \[corpus\] cluster"):
        confirmed(project, "plain")
    used = {row["cluster"] for row in project.table("judgements")}
    fresh = [
        r["probability"] for r in project.table("judgements", "later") if r["cluster"] not in used
    ]
    assert confirmed(project)["accept"]["n"] == policy.decide(fresh).count("accept")


def test_the_round_that_a_recalibration_was_fitted_on_does_not_confirm_it(project):
    rounds = two_rounds(600, 200)
    project.fill(800, analysis=WALK | {"target": 0.75}, rounds=rounds).run()
    project.run("later")
    written(project, recalibrate_on="later")
    with pytest.raises(NullbandError, match="also in a round that made the policy"):
        confirmed(project)


def test_a_guided_round_with_no_random_share_yet_gives_its_policy(project):
    rounds = {"first": {"draw": "guided", "sample": 250}}
    analysis = FAST | {"sides": "accept", "target": 0.8}
    project.fill(600, analysis=analysis, rounds=rounds).run()
    with project.round().writing() as entry:
        entry.record("skip", case=project.round().state.cases()["case_id"][0], reason="Unclear")
    first = project.round().state.cases()["case_id"][:2].to_list()
    sure = [r for r in project.rows if r["probability"] > 0.9 and r["id"] not in first]
    with project.round().writing() as entry:
        labels = pl.DataFrame({"case_id": [row["id"] for row in sure], "label": "true"})
        entry.seal(labels, source="test")
    project.run()
    assert (project.verdict()["n"], project.verdict()["clearance"]) == (0, "certified")
    assert written(project).content["accept"]["cutoff"] == project.verdict()["accept_cutoff"]


@pytest.mark.slow
@pytest.mark.parametrize("grown", ["later", "first"])
def test_recalibrating_after_either_round_has_grown_is_another_try(project, grown):
    rounds = two_rounds(900, 200)
    rounds["later"]["purpose"] = "pilot"
    analysis = FAST | {"accept_target": 0.8, "recall": 0.85}
    project.fill(1400, analysis=analysis, rounds=rounds).run()
    project.run("later")
    policy = written(project, recalibrate_on="later")
    before = policy.content
    assert (before["accept"]["target"], before["recall"]["target"]) == (0.8, 0.85)
    true = [row["probability"] for row in where(project.table("judgements"), outcome=1)]
    assert policy.decide(true).count("reject") == len(true) - before["recall"]["n_right"]
    rounds[grown]["sample"] += 100
    project.set(rounds=rounds).run(grown)
    after = written(project, recalibrate_on="later").content
    assert after["accept"]["level"] < before["accept"]["level"]


@pytest.fixture
def recall(tmp_path):
    """Accepts 0.99 and rejects 0.01, and promises to keep 90% of the true cases."""
    p = np.repeat([0.99, 0.6, 0.6, 0.01], [200, 100, 100, 600])
    y = np.repeat([True, True, False, False], [200, 100, 100, 600])
    return from_pairs(tmp_path, p, y, recall=0.9)


def traffic(tmp_path, lost, looked_at=(0.01, 0.6, 0.99)):
    """People see each review and one other case in 20. `lost` of the true cases are rejected."""
    kinds = [(0.01, 0)] * 200 + [(0.01, 1)] * lost + [(0.6, 1)] * (80 - lost) + [(0.99, 1)] * 20
    Random(0).shuffle(kinds)
    rows = (
        {"p": p, "y": y if p in looked_at and (p == 0.6 or copy == 0) else ""}
        for p, y in kinds * 2
        for copy in range(20)
    )
    return write_csv(tmp_path / "log.csv", rows)


@pytest.mark.parametrize(("lost", "status"), [(5, "holding"), (30, "alarm")])
def test_a_recall_is_watched_with_each_audit_standing_for_the_unaudited(
    recall, tmp_path, lost, status
):
    found = watch(recall, traffic(tmp_path, lost))
    [_, side] = found.sides
    assert (found.status, side.measure, side.error_rate) == (status, "recall", approx(lost / 100))
    assert side.errors / side.audited < 0.03  # Unweighted, either would seem to hold.


def test_a_log_that_cannot_show_a_recall_never_reads_as_holding(recall, tmp_path):
    audits = write_csv(tmp_path / "audits.csv", [{"p": 0.99, "y": 1}, {"p": 0.01, "y": 0}] * 50)
    no_rejects = traffic(tmp_path, 30, looked_at=(0.6, 0.99))
    for log, status in ((audits, "unaudited"), (no_rejects, "overdue")):
        found = watch(recall, log)
        assert found.status == status
        assert "cannot show whether the recall holds" in " ".join(watch_sentences(found))


def test_a_reject_cutoff_with_two_targets_must_confirm_both(tmp_path):
    p, y = np.repeat([0.99, 0.01], [200, 600]), np.repeat([True, False], [200, 600])
    content = from_pairs(tmp_path, p, y, recall=0.9, reject_target=0.9, sides="reject").content
    rare = from_truth(np.repeat([0.99, 0.01, 0.01], [20, 20, 2000]), np.arange(2040) < 40)
    found = confirmation(content, [Sample(rare)], Look())
    assert found["reject"]["lower_bound"] > 0.98 and found["recall"]["accuracy"] == 0.5
    assert not found["confirmed"]


def test_a_format_1_policy_is_watched_against_its_one_target(tmp_path):
    log = write_csv(tmp_path / "log.csv", [{"p": 0.9, "y": 1}, {"p": 0.1, "y": ""}])
    found = watch(Policy.load(STORED / "policy.json"), log)
    assert [side.promised_error for side in found.sides] == [0.4, 0.4]
    assert found.certified_share == approx(43 / 61)


@pytest.mark.parametrize("damage", [{"options": [1]}, {"accept": None, "recall": None}])
def test_damaged_cutoffs_are_refused(recall, tmp_path, damage):
    (tmp_path / "policy.json").write_text(json.dumps(recall.content | damage))
    with pytest.raises(NullbandError, match="damaged"):
        Policy.load(tmp_path / "policy.json")
