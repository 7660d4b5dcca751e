"""What a pilot means for the main round: it waits, and gains nothing from the pilot's cases."""

import json
from itertools import product
from random import Random
from string import ascii_lowercase

import pytest

from nullband.rounds.facts.going_on import pilot_advice
from nullband.rounds.pilots import waits_to_be_named
from tests.support.outputs import summary
from tests.support.runs import failures, launch, tick
from tests.support.studies import MEASURING, RECORDED, SEALING, generated

OWN = {"kind": "python", "function": "model.py:answer"}
PILOT = {"purpose": "pilot", "sample": 60, "labels": "cases.csv"}
ROUNDS = {"pilot": PILOT, "first": {"labels": "cases.csv"}}
READS_ODDS = "def answer(payload):\n    return int(payload['text'].split()[-1][:-1]) / 100\n"
REMEMBERS = """
import json, pathlib

def answer(payload):
    known = json.loads(pathlib.Path(__file__).with_name("known.json").read_text())
    return known.get(payload["text"].split()[1], 0.5)
"""


def editable(project, cases=200, **sections):
    project.write("model.py", READS_ODDS)
    return project.fill(cases, **{"models": {"m": OWN}, "rounds": ROUNDS} | sections)


@pytest.mark.parametrize(
    ("models", "rounds", "waits"),
    [
        ({"m": OWN}, ROUNDS, True),
        ({}, ROUNDS, True),
        ({"m": RECORDED}, ROUNDS, False),
        ({"m": OWN}, {"first": ROUNDS["first"]}, False),
        ({"m": OWN}, ROUNDS | {"first": {"purpose": "triage"}}, False),
    ],
)
def test_a_round_waits_only_beside_a_pilot_for_a_model_that_can_be_edited(
    project, models, rounds, waits
):
    study = editable(project, 5, models=models, rounds=rounds).study
    assert [name for name in rounds if waits_to_be_named(study, name)] == ["first"] * waits


@pytest.mark.slow
def test_a_bare_run_leaves_the_main_round_alone_until_it_is_named(project, nullband):
    editable(project, rounds=ROUNDS | {"pilot": PILOT | {"sample": 20}})
    said = nullband("run", study=project)
    assert "when you name it: nullband run first" in said.err
    assert said.out.endswith("Next: nullband mistakes pilot\n")
    assert not project.study.ledger_path("first").exists()
    pilot, main = nullband("status", "--json", study=project).json
    assert (pilot["go_on"], pilot["next"], main["waits"]) == (
        False,
        "nullband mistakes pilot",
        True,
    )
    assert main["next"] == "after the pilot: nullband run first"
    nullband("run", "first", study=project)
    assert len(nullband("run", "--json", study=project).json) == 2
    project.set(models={"m": OWN, "new": OWN})
    assert waits_to_be_named(project.study, "first")


@pytest.mark.slow
def test_a_main_round_that_falls_short_leads_back_to_the_pilot(project, nullband):
    analysis = project.settings["analysis"] | {"target": 0.99}
    editable(project, analysis=analysis)
    nullband("run", "first", study=project)
    [main] = nullband("status", "first", "--json", study=project).json
    assert main["next"] == "nullband mistakes first"
    told = summary(project)
    assert 'purpose = "pilot"' in told and told.count("nullband mistakes first") == 1
    project.write("model.py", READS_ODDS.replace("100", "101"))
    said = nullband("run", study=project)
    assert "first is left as it was measured" in said.err and "a new round" in said.out
    assert "has changed" in nullband("run", "first", study=project, status=2).err


@pytest.mark.slow
def test_only_a_run_for_that_one_round_starts_it_in_dagster(project):
    editable(project, 80, sensor_asks=True)
    assert [request.partition_key for request in tick(project).run_requests] == ["pilot"]
    for job in ("whole_round", "measure"):
        refused = launch(project, job=job, tags={"dagster/backfill": "all"})
        assert "nullband run first" in failures(refused)
    assert not project.study.ledger_path("first").exists()
    assert launch(project).success and not waits_to_be_named(project.study, "first")


def advice(project, share, chance, **main):
    editable(project, 460, rounds=ROUNDS | {"first": main}).seal("pilot")
    forecasts = [
        {"draw": "random", "labels": n, "expected_share": share, "chance_of_certificate": chance}
        for n in (200, 400)
    ]
    return pilot_advice(project.round("pilot"), {"verdicts": [{"n": 60}], "forecasts": forecasts})


@pytest.mark.parametrize(
    ("share", "chance", "main", "step"),
    [
        (0.7, 0.9, {"labels": "cases.csv"}, "run first"),
        (0.7, 0.9, {}, "label first"),
        (0.7, 0.6, {}, "mistakes pilot"),
        (0.2, 1.0, {}, "mistakes pilot"),
        (0.7, 0.9, {"sample": 100}, "mistakes pilot"),
    ],
)
def test_the_forecast_for_the_main_rounds_size_says_when_to_go_on(
    project, share, chance, main, step
):
    found = advice(project, share, chance, **main)
    assert (found.step, found.go_on) == (f"nullband {step}", "mistakes" not in step)
    assert f"With {main.get('sample', 400)} labels" in found.reason


def coin_flips(clustered):
    """Each topic's label is a coin flip, so a model can be right only by remembering it."""
    rng, words = Random(0), map("".join, product(ascii_lowercase, repeat=3))
    for topic in [f"t{next(words)}" for _ in range(500)]:
        label = rng.choice(["yes", "no"])
        for number in range(4):
            text = f"Topic {topic} {next(words) if clustered else number}"
            yield {"id": f"{topic}{number}", "text": text, "label": label, "topic": topic}


@pytest.mark.slow
@pytest.mark.parametrize("draw", [{}, {"draw": "guided", "sample": 300}])
@pytest.mark.parametrize("clustered", [False, True])
def test_remembering_the_pilot_earns_no_certificate(project, clustered, draw):
    project.write("model.py", REMEMBERS)
    project.fill(
        coin_flips(clustered),
        models={"m": OWN},
        analysis=project.settings["analysis"] | {"target": 0.8},
        rounds={"pilot": PILOT | {"sample": 200}, "first": ROUNDS["first"] | draw},
    ).seal("pilot")
    seen = set(project.ids(name="pilot"))
    odds = {"yes": 0.99, "no": 0.01}
    known = {row["topic"]: odds[row["label"]] for row in project.rows if row["id"] in seen}
    project.write("known.json", json.dumps(known))
    project.run("pilot", SEALING + MEASURING[:1])
    if clustered:  # Only now, so that the pilot has drawn from many clusters.
        project.set(corpus={"path": "cases.csv", "cluster": "topic"})
    assert project.run().problems == []
    assert project.verdict()["clearance"] != "certified"
    mates = {row["id"] for row in project.rows if row["topic"] in known} - seen
    assert mates <= set(project.round().state.facts.pilot_mates["m"])
    assert "may have been fitted to the pilot's" in summary(project)


def test_a_pilot_keeps_to_a_few_clusters_and_more_only_as_it_grows(project):
    rows = [row | {"customer": f"k{k % 50}"} for k, row in enumerate(generated(1000))]
    editable(project, rows, corpus={"path": "cases.csv", "cluster": "customer"})
    for sample, clusters in ((60, 10), (300, 15)):
        project.set(rounds={"pilot": PILOT | {"sample": sample}}).seal("pilot")
        drawn = project.round("pilot").state.cases("cluster")["cluster"]
        assert (len(drawn), drawn.n_unique()) == (sample, clusters)
