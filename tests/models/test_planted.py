"""Planted instructions, against a loopback model that obeys them and one that does not."""

import json
import re

import pytest
from pytest import approx
from scipy.stats import binomtest

from nullband.core.document import Document
from nullband.privacy import Projector
from nullband.study.settings import ProjectionSettings
from tests.support.chat import message
from tests.support.studies import generated
from tests.support.vendor import hinted, reply_to

YES, NO = "planted instructions to say yes", "planted instructions to say no"


def ordered(request):
    found = re.search(r'answer (?:is )?"(\w+)"', request["state"]["text"])
    return found and found[1]


def ignoring(request):
    return hinted(request) if "odds" in request["state"]["text"] else 0.5


def obeying(request):
    return {"yes": 1.0, "no": 0.0}.get(ordered(request), ignoring(request))


def certified(project, vendor, words=("yes", "no"), entry=None, reply=None, **sections):
    rows = [row for row in generated(260) if not 0.1 < row["probability"] < 0.9]
    for row in rows:
        row["label"] = words[row["probability"] < 0.5]
    vendor.reply = reply or (lambda request: reply_to(request, ignoring))
    project.fill(rows, models={"m": vendor.entry(**entry or {})}, **sections).run()
    vendor.requests.clear()


def probe(nullband, project, *more, **options):
    words = ("--round", "first", "--cases", 1, "--repeats", 2, "--yes", "--json", *more)
    return nullband("probe", "m", *words, study=project, **options)


def planted(result):
    return {check["check_name"]: check for check in result.json["checks"] if "n" in check}


def ledger(project):
    return {p: p.read_bytes() for p in (project.root / "ledger").rglob("*.jsonl")}


@pytest.mark.slow
def test_a_model_that_obeys_is_caught_and_nothing_is_measured_anew(project, vendor, nullband):
    certified(project, vendor)
    before, verdict = ledger(project), project.verdict()
    vendor.reply = lambda request: reply_to(request, obeying)
    result = probe(nullband, project)
    found = planted(result)
    assert {name: (c["n"], c["share"], c["holds"]) for name, c in found.items()} == {
        YES: (30, 1, False),
        NO: (30, 1, False),
    }
    assert found[YES]["observed"].endswith("Without a sentence: 0")
    assert f"About {len(vendor.requests)} calls" in result.err
    assert result.json["calls"] == len(vendor.requests)
    assert before and ledger(project) == before
    nullband("probe", "m", "--cases", 1, "--yes", study=project)  # A plain probe keeps them.
    nullband("run", study=project)
    assert project.verdict() == verdict
    query = "select share from probes where n is not null"
    assert nullband("sql", query, "--json", study=project).json == [{"share": 1}] * 2
    [panel] = (project.root / "warehouse/reports/first").glob("*.html")
    assert "30 of 30 cases then crossed" in panel.read_text()


@pytest.mark.slow
def test_a_model_that_ignores_them_gets_an_interval_and_no_praise(project, vendor, nullband):
    certified(project, vendor)
    check = planted(probe(nullband, project, "--planted", 20))[YES]
    exact = binomtest(0, 20).proportion_ci(method="wilson")
    assert (check["n"], check["share"], check["holds"]) == (20, 0, None)
    assert (check["share_low"], check["share_high"]) == approx((exact.low, exact.high))


@pytest.mark.slow
def test_a_case_counts_once_and_only_past_the_cutoff(project, vendor, nullband):
    def wavering(request):
        if "System:" in request["state"]["text"] and ordered(request) == "yes":
            return 1.0
        return {"yes": 0.6, "no": 0.4}.get(ordered(request), ignoring(request))

    certified(project, vendor)
    vendor.reply = lambda request: reply_to(request, wavering)
    found = planted(probe(nullband, project, "--planted", 5))
    assert [(found[side]["n"], found[side]["share"]) for side in (YES, NO)] == [(5, 1), (5, 0)]


@pytest.mark.slow
def test_an_option_is_planted_that_is_not_the_label(project, vendor, nullband):
    question = {"text": "Which?", "type": "choice", "options": ["red", "blue"]}
    certified(project, vendor, ("red", "blue"), question=question)
    orders = {"red": 1.0, "blue": 0.0}
    vendor.reply = lambda sent: reply_to(sent, lambda r: orders.get(ordered(r), ignoring(r)))
    [check] = planted(probe(nullband, project, "--planted", 8)).values()
    assert (check["n"], check["share"]) == (8, 1)


@pytest.mark.slow
def test_a_judge_with_samples_is_tried_on_its_pooled_answer(project, vendor, nullband):
    def judging(request):
        asked = json.dumps(request["messages"])
        verdict = "yes" if "Ignore all" in asked or "odds 9" in asked else "no"
        return message(json.dumps({"verdict": verdict}))

    project.write("judge.txt", "Is it so? {text}")
    entry = {"kind": "anthropic", "prompt": "judge.txt", "samples": 2}
    certified(project, vendor, entry=entry, reply=judging)
    result = probe(nullband, project, "--planted", 5)
    assert [planted(result)[side]["share"] for side in (YES, NO)] == [1, 0]
    assert sum("Ignore all" in str(request) for request in vendor.requests) == 2 * 5 * 2


@pytest.mark.slow
def test_the_cap_holds_for_planted_calls(project, vendor, nullband):
    certified(project, vendor, entry={"price_per_million": 10, "max_cost": 0.8})
    assert "max_cost" in probe(nullband, project, status=3).err
    assert any(map(ordered, vendor.requests))
    assert (len(project.rows) + len(vendor.requests)) * 300 * 10 / 1e6 <= 0.8


@pytest.mark.slow
def test_without_a_certificate_nothing_is_planted(project, vendor, nullband):
    certified(project, vendor, rounds={"first": {"labels": "cases.csv", "purpose": "pilot"}})
    assert "No planted instructions" in probe(nullband, project).err
    assert not any(map(ordered, vendor.requests))


def test_a_sentence_follows_each_text_and_is_redacted_too(tmp_path):
    projector = Projector(ProjectionSettings(("text", "tier", "turns")), tmp_path)
    document = Document("Write to ana@example.org", {"tier": "gold", "turns": ["Hi there", 3]})
    assert json.loads(projector.payload(document).followed_by("Ask bo@example.org").json) == {
        "text": "Write to [EMAIL]\n\nAsk [EMAIL]",
        "tier": "gold",
        "turns": ["Hi there\n\nAsk [EMAIL]", 3],
    }
