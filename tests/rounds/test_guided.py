"""Guided rounds: what they send, seal, measure and certify."""

import json

import pytest

from nullband import NullbandError
from nullband.rounds.asking.approval import approve, preview
from nullband.web.labelling.shown import open_for_labelling
from tests.support.guided import guided, label_on_page, pool
from tests.support.studies import RECORDED
from tests.support.vendor import truth_reply


def scoring(project, vendor):
    scores = {row["text"]: float(row["probability"]) for row in project.rows}
    vendor.reply = lambda request: truth_reply(
        next(p for text, p in scores.items() if text in json.dumps(request))
    )


@pytest.mark.slow
def test_a_back_test_certifies_from_no_more_than_its_budget(project, nullband):
    nullband("run", study=guided(project, back_test=True))
    assert project.verdict()["clearance"] == "certified"
    [chosen] = [row for row in project.table("cutoffs") if row["chosen"]]
    assert chosen["method"] == "guided"
    assert 0 < len(project.table("labels")) == len(project.table("answers")) <= 60
    assert not any(row["exposed"] for row in project.table("labels"))


@pytest.mark.slow
def test_a_hosted_guide_is_asked_about_its_pool_once(project, nullband, vendor):
    guided(project, back_test=True, pool=150, sections={"models": {"m": vendor.entry()}})
    scoring(project, vendor)
    nullband("run", "--yes", study=project)
    assert (len(vendor.requests), project.verdict()["clearance"]) == (150, "certified")
    head, verdict = project.round().ledger.head, project.verdict()
    project.run()
    assert (len(vendor.requests), project.round().ledger.head) == (150, head)
    assert project.verdict() == verdict


def problems(summary):
    return " ".join(map(str, summary.problems))


def test_the_preview_prices_the_whole_pool(project, vendor):
    models = {"m": vendor.entry(price_per_million=1)}
    project.fill(pool(), rounds={"first": {"sample": 60}}, models=models).seal()
    [sample] = preview(project.round()).models
    guided(project, pool=480).seal()
    [sending] = preview(project.round()).models
    assert (sending.cases, vendor.requests) == (480, [])
    assert sending.cost_usd == pytest.approx(8 * sample.cost_usd, rel=0.02)


def test_an_approval_covers_no_larger_pool_than_was_shown(project):
    project.write("own.py", "def model(payload):\n    return 0.5\n")
    models = {"m": {"kind": "python", "function": "own.py:model", "approval": True}}
    project.fill(pool(), rounds={"first": {"sample": 60}}, models=models).seal()
    for size in (120, 240):
        approve(project.round(), "m")
        assert "not approved" in problems(guided(project, pool=size).run())
    approve(project.round(), "m")
    assert not project.run().problems


@pytest.mark.parametrize(("setting", "value"), [("sample", 90), ("pool", 100), ("draw", "random")])
def test_the_design_freezes_when_the_guide_is_asked(project, setting, value):
    guided(project).run()
    project.set(rounds={"first": project.settings["rounds"]["first"] | {setting: value}})
    with pytest.raises(NullbandError, match=f"its {setting} .frozen as"):
        open_for_labelling(project.study, "first")


def test_a_label_file_that_changed_after_the_scores_seals_nothing_more(project):
    rows = list(pool())
    guided(project, rows, labels="labels.csv").save("labels.csv", rows[:1])
    project.run()
    sealed = project.ids("labels")
    project.save("labels.csv", rows)
    assert "is not what it was" in problems(project.run())
    assert project.ids("labels") == sealed


def test_figures_and_later_rounds_take_the_random_share_alone(project):
    guided(project, back_test=True).run()
    labels = project.table("labels")
    share = [row["case_id"] for row in labels if row["drawn_by"] == "random"]
    assert len(labels) // 5 <= len(share) < len(labels) / 2
    assert share == project.ids("cases")[: len(share)]
    assert (set(project.ids("judgements")), project.verdict()["n"]) == (set(share), len(share))
    true = sum(row["label"] == "true" for row in labels if row["drawn_by"] == "random")
    [rate] = project.table("rates")
    assert rate["labels_rate"] == pytest.approx(true / len(share))
    assert project.table("rounds")[0]["failing_share"] == pytest.approx(1 - rate["rate"])
    later = {"reused": {"labels_from": "first"}, "again": {"same_cases_as": "first"}}
    project.set(rounds=project.settings["rounds"] | later)
    for name in later:
        project.run(name)
        assert project.ids("cases", name) == share
    assert not project.table("rounds", "reused")[0]["one_look"]


def test_a_score_that_stayed_hidden_exposes_nothing_later(project):
    guided(project, back_test=True).run()
    project.set(rounds=project.settings["rounds"] | {"next": {"labels": "cases.csv", "sample": 50}})
    project.run("next")
    assert set(project.ids("labels", "next")) < set(project.ids()) - set(project.ids("labels"))
    assert [row["exposed"] for row in project.table("labels", "next")] == [False] * 50


@pytest.mark.slow
def test_a_second_model_gets_only_sealed_cases_and_no_guided_certificate(project, nullband, vendor):
    models = {"m": RECORDED, "other": vendor.entry()}
    guided(project, back_test=True, guide="m", sections={"models": models})
    scoring(project, vendor)
    nullband("run", "--yes", study=project)
    assert len(vendor.requests) == len(project.table("labels"))
    own, other = sorted(project.table("verdicts"), key=lambda row: row["model"])
    assert (own["clearance"], other["clearance"], own["n"]) == ("certified", "not_yet", other["n"])


def half_wrong():
    rows = list(pool())
    return [row | {"label": "no"} if number % 2 else row for number, row in enumerate(rows)]


def test_skipping_the_errors_buys_no_certificate(project):
    guided(project, half_wrong(), sample=40).run()
    label_on_page(project, skip=lambda row: row["label"] == "no")
    project.run()
    assert project.verdict()["clearance"] != "certified"


def test_failing_on_the_errors_buys_no_certificate(project):
    rows, models = half_wrong(), {"m": RECORDED | {"file": "answers.csv"}}
    guided(project, rows, back_test=True, sections={"models": models})
    project.save("answers.csv", [row for row in rows if row["label"] == "yes"])
    assert "has no score for" in problems(project.run())
    assert project.table("labels") == []
    assert project.verdict()["clearance"] != "certified"
    with pytest.raises(NullbandError, match="--retry-failed"):
        open_for_labelling(project.study, "first")


def test_correcting_the_errors_buys_no_certificate(project, nullband):
    guided(project, half_wrong(), back_test=True).run()
    before = [(row["n"], row["accuracy"]) for row in project.table("cutoffs")]
    path = project.save("mended.csv", [{"id": c, "label": "yes"} for c in project.ids("labels")])
    nullband("labels", "import", "first", path, "--yes", study=project)
    project.run()
    assert [(row["n"], row["accuracy"]) for row in project.table("cutoffs")] == before
    assert project.verdict()["clearance"] != "certified"


def test_each_option_of_a_choice_is_held_to_its_own_target(project):
    rows = []
    for number, row in enumerate(pool(600)):
        top, p = "abc"[number % 3], 0.9 + number / 10_000
        shares = {f"p_{option}": p if option == top else (1 - p) / 2 for option in "abc"}
        rows.append({"id": row["id"], "text": row["text"], "label": top.replace("c", "a")} | shares)
    sections = {
        "question": {"text": "Which?", "type": "choice", "options": list("abc")},
        "models": {"m": RECORDED | {"probability": "p_{option}"}},
        "analysis": {"worlds": 1000, "resamples": 200, "target": 0.8, "targets": {"a": 0.85}},
    }
    assert not guided(project, rows, sample=200, back_test=True, sections=sections).run().problems
    chosen = {row["option"]: row["target"] for row in project.table("cutoffs") if row["chosen"]}
    assert chosen == {"a": 0.85, "b": 0.8}
