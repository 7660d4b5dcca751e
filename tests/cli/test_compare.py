"""`compare`, and the way from a vendor's new version to a new policy."""

import pytest
from pytest import approx

from nullband import Policy
from nullband.core.rows import where
from nullband.report.panel import panel
from nullband.results.pages import anonymised, round_tables
from tests.support.paired import score_interval
from tests.support.studies import RECORDED, Project, generated, read_csv
from tests.support.vendor import hinted, truth_reply

pytestmark = pytest.mark.slow

TWO = {"old": RECORDED, "new": {"kind": "recorded", "file": "new.csv"}}
LABELS = {"labels": "cases.csv"}
DEMAND = ("--baseline", "old", "--require", "no-worse")


def is_right(row):
    return (row["probability"] >= 0.5) == (row["label"] == "yes")


def two_models(project, rows, new=None, **sections):
    """The new model answers as the old one does, unless it is given rows of its own."""
    project.fill(rows, **{"models": TWO} | sections)
    project.save("new.csv", new or project.rows)
    project.run()
    return project


def compared(nullband, project, *options, status=0):
    rows = nullband("compare", "first", "--json", *options, study=project, status=status).json
    return {row["model"]: row for row in rows}


def test_an_equal_model_is_no_worse_once_there_are_enough_labels(project, nullband):
    two_models(project, 400, rounds={"first": {"labels": "cases.csv", "sample": 100}})
    new = compared(nullband, project, *DEMAND, status=1)["new"]
    assert (new["standing"], new["no_worse"]) == ("not_shown", False)
    assert 230 <= new["labels_to_settle"] <= 260
    assert compared(nullband, project, *DEMAND, "--margin", 0.05)["new"]["no_worse"]
    project.set(rounds={"first": {"labels": "cases.csv", "sample": 100 + new["labels_to_settle"]}})
    assert "out of date" in nullband("compare", "first", *DEMAND, study=project, status=2).err
    project.run()
    rows = compared(nullband, project, *DEMAND)
    assert (rows["new"]["no_worse"], rows["old"]["no_worse"]) == (True, None)


def test_a_worse_model_is_ranked_last_with_its_cases_in_every_output(project, nullband):
    rows = list(generated(300))
    spoilt = [row for row in rows if is_right(row) and row["probability"] != 0.5][:40]
    new = [r | {"probability": 1 - r["probability"]} if r in spoilt else r for r in rows]
    two_models(project, rows, new)
    found = compared(nullband, project, *DEMAND, status=1)
    assert list(found) == ["old", "new"] and found["new"]["standing"] == "worse"
    assert {c["case_id"] for c in found["new"]["differing_cases"]} == {r["id"] for r in spoilt}
    told = nullband("compare", "first", "--baseline", "old", study=project).out
    assert "new against old   WORSE" in told
    [stored] = where(project.table("switches"), baseline="old")
    assert stored.items() <= found["new"].items()
    page = panel("first", round_tables(project.study, "first"))
    assert "new against old: <strong>worse" in page and "old against new: <strong>better" in page
    public, _ = anonymised(project.study, "first")
    assert "model 2 against model 1" in public and "Where they differ" not in public


def improved(rows, most, written=lambda probability: probability):
    """The old model's rows and the new one's, which has mended that many of its mistakes."""
    mended = [row["id"] for row in rows if not is_right(row)][:most]
    right = {"yes": 0.9, "no": 0.1}
    new = [r | {"probability": right[r["label"]]} if r["id"] in mended else r for r in rows]
    return ([r | {"probability": written(r["probability"])} for r in own] for own in (rows, new))


@pytest.mark.parametrize("written", [float, lambda p: int(p >= 0.5)], ids=["odds", "verdicts"])
def test_a_clear_win_reads_better_and_stays_no_worse_in_sql(project, nullband, written):
    two_models(project, *improved(list(generated(300)), 20, written))
    new = compared(nullband, project, "--baseline", "old", "--require", "better")["new"]
    assert (new["better"], new["no_worse"], new["standing"]) == (True, True, "no_worse")
    assert new["difference_low"] == approx(score_interval(20, 0, 300)[0], abs=1e-4)
    assert "new against old   BETTER" in nullband("compare", "first", *DEMAND, study=project).out
    assert "new against old: <strong>better" in panel("first", round_tables(project.study, "first"))


def test_better_pays_for_looks_and_for_cases_left_out(project, nullband):
    old, new = improved(list(generated(400)), 5)
    assert compared(nullband, two_models(project, old, new), *DEMAND)["new"]["better"]
    grown = two_models(
        Project(project.root / "grown"), old, new, rounds={"first": LABELS | {"sample": 200}}
    )
    grown.set(rounds={"first": LABELS | {"sample": 400}}).run()
    easy = [row for row in new if row["probability"] != 0.5]
    for own in (grown, two_models(Project(project.root / "gaps"), old, easy)):
        found = compared(nullband, own, "--baseline", "old", "--require", "better", status=1)
        assert not found["new"]["better"]


def test_two_models_that_share_few_cases_are_told_before_they_are_asked(project, nullband):
    project.fill(400, models=TWO).save("new.csv", project.rows)
    assert "will share" not in nullband("preview", "first", study=project).err
    project.save("new.csv", project.rows[:30])
    for command in ("preview", "run"):
        assert (
            "old and new will share only 30 cases" in nullband(command, "first", study=project).err
        )
    assert "will share" not in nullband("preview", "first", study=project).err


def test_leaving_out_the_hard_cases_earns_no_pass(project, nullband):
    rows = list(generated(400))
    two_models(project, rows, [row for row in rows if row["probability"] not in (0.3, 0.7)])
    new = compared(nullband, project, *DEMAND, status=1)["new"]
    assert new["difference_low"] > -0.02 > new["worst_low"]
    assert (new["held_back_by"], new["labels_to_settle"]) == ("unanswered", None)


def test_a_round_that_is_unfinished_or_was_enlarged_pays_for_its_looks(tmp_path, nullband):
    def switch(name, *samples, rows=250):
        project = Project(tmp_path / name)
        for sample in samples:
            two_models(project, rows, rounds={"first": {"labels": "cases.csv", "sample": sample}})
        new = compared(nullband, project, "--baseline", "old")["new"]
        return new["standing"], new["any_looks"]

    assert switch("once", 250) == ("no_worse", False)
    assert switch("enlarged", 100, 250) == ("not_shown", True)
    half = Project(tmp_path / "half").fill(300, models=TWO)
    half.seal()
    last = set(half.ids()[250:])
    rows = [row | {"label": ""} if row["id"] in last else row for row in half.rows]
    assert switch("unfinished", 300, rows=rows) == ("not_shown", True)


def with_hidden_losses(project, hide):
    """The new model is wrong where the old one is right in 4% of the cases."""
    rows = list(generated(400))
    hard = [row for row in rows if is_right(row) and row["probability"] != 0.5][:16]
    new = [r | {"probability": 1 - r["probability"]} if r in hard else r for r in rows]
    return two_models(project, [r | hide if r in hard else r for r in rows], new)


@pytest.mark.parametrize(
    ("hide", "why"), [({"label": ""}, "unlabelled"), ({"probability": ""}, "unanswered")]
)
def test_losses_without_a_label_or_the_baselines_answer_still_count(project, nullband, hide, why):
    new = compared(nullband, with_hidden_losses(project, hide), *DEMAND, status=1)["new"]
    assert new["difference_low"] > -0.02 > new["worst_low"]
    assert (new["unknown"], new["held_back_by"]) == (16, "lost_cases")
    assert [row["why"] for row in where(project.table("lost_cases"), model="old")] == [why] * 16
    told = nullband("compare", "first", "--baseline", "old", study=project).out
    assert "For 16 cases, a label or old's answer is lacking" in " ".join(told.split())


def test_an_exposed_label_counts_against_the_candidate_only_where_the_two_differ(project, nullband):
    rows = list(generated(400))
    errors = [row for row in rows if not is_right(row) and row["probability"] != 0.5][:16]
    new = [r | {"probability": 1 - r["probability"]} if r in errors else r for r in rows]
    again = {"labels": "cases.csv", "same_cases_as": "first"}
    two_models(project, rows, new, rounds={"first": {"labels": "cases.csv"}, "again": again})
    project.run("again")
    assert {row["why"] for row in project.table("lost_cases", "again")} == {"exposed"}
    [found] = where(project.table("switches", "again"), model="new")
    assert (found["no_worse"], found["wins"], found["unknown"]) == (False, 0, 400)
    assert found["worst_low"] == approx(score_interval(0, 16, 400)[0], abs=1e-5)


def test_a_baseline_that_is_no_longer_asked_is_compared_as_far_as_it_got(project, nullband):
    two_models(project, 800, rounds={"first": {"labels": "cases.csv", "sample": 400}})
    project.set(models={"new": TWO["new"]}, rounds={"first": {"labels": "cases.csv"}}).run()
    new = compared(nullband, project, *DEMAND)["new"]
    assert (new["n_paired"], new["unknown"]) == (400, 0)


def test_copies_of_a_loss_do_not_make_an_equal_model_worse(project, nullband):
    rows = [
        row | {"id": f"{row['id']}-{k}", "label": "yes", "probability": 0.9}
        for row in generated(100)
        for k in range(10)
    ]
    old = [row | {"probability": 0.1} for row in rows[:100]] + rows[100:]
    new = rows[:-100] + [row | {"probability": 0.1} for row in rows[-100:]]
    found = compared(nullband, two_models(project, old, new), *DEMAND, status=1)["new"]
    assert (found["wins"], found["losses"], found["standing"]) == (10, 100, "not_shown")


@pytest.mark.parametrize("ending", ["", " Order {}"])
def test_copies_and_near_copies_count_once(project, nullband, ending):
    rows = [
        row | {"id": f"{row['id']}-{k}", "text": row["text"] + ending.format(k)}
        for row in generated(30)
        for k in range(10)
    ]
    assert compared(nullband, two_models(project, rows), *DEMAND, status=1)["new"]["n_paired"] == 30


def test_a_cluster_has_one_vote(project, nullband):
    rows = [row | {"thread": f"t{k // 10}"} for k, row in enumerate(generated(300))]
    two_models(project, rows, corpus={"path": "cases.csv", "cluster": "thread"})
    assert compared(nullband, project, *DEMAND, status=1)["new"]["labels_to_settle"] > 1000


def test_a_pilot_passes_nobody(project, nullband):
    two_models(project, 300, rounds={"first": {"labels": "cases.csv", "purpose": "pilot"}})
    assert compared(nullband, project, *DEMAND, status=1)["new"]["held_back_by"] == "pilot"


def test_a_guided_round_is_compared_on_its_random_share(project, nullband):
    guided = {"labels": "cases.csv", "draw": "guided", "guide": "old", "sample": 300}
    two_models(project, 2000, rounds={"first": guided})
    new = compared(nullband, project, *DEMAND, status=1)["new"]
    [old] = where(project.table("verdicts"), model="old")
    assert 0 < new["n_paired"] == old["n"] < len(project.table("labels"))


def test_labels_mended_towards_the_candidate_count_as_first_sealed(project, nullband):
    rows = list(generated(400))
    spoilt = [row["id"] for row in rows if is_right(row) and row["probability"] != 0.5][:12]
    new = [r | {"probability": 1 - r["probability"]} if r["id"] in spoilt else r for r in rows]
    two_models(project, rows, new).flip(*spoilt)
    project.agree()
    assert "has grown" in nullband("compare", "first", *DEMAND, study=project, status=2).err
    project.run()
    assert compared(nullband, project, *DEMAND, status=1)["new"]["losses"] == 12


def test_a_model_that_never_answered_fails_the_demand(project, nullband, vendor):
    vendor.reply = lambda request: (401, {"error": "no"})
    two_models(project, 200, models=TWO | {"locked": vendor.entry()})
    rows = compared(nullband, project, *DEMAND, status=1)
    assert (rows["new"]["no_worse"], rows["locked"]["no_worse"]) == (True, False)
    assert "no case that both" in nullband("compare", "first", *DEMAND[:2], study=project).out
    project.set(models=TWO).run()
    compared(nullband, project, *DEMAND)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--require", "no-worse"], "needs --baseline"),
        (["--margin", "2"], "Two points are 0.02"),
        (["--margin", "nan"], "Two points are 0.02"),
        (["--baseline", "n"], 'no model "n"'),
        (["--baseline", "m", "--require", "no-worse"], "no other model than m"),
    ],
)
def test_bad_options_are_explained(project, nullband, options, said):
    project.fill(30).run()
    assert said in nullband("compare", "first", *options, study=project, status=2).err


def test_two_real_models_on_the_complaints(project, nullband, shared):
    files = {m: shared / f"complaints_choice/cases_{m}.csv" for m in ("jev", "diffusiongemma")}
    jev, gemma = ({row["id"]: row for row in read_csv(path)} for path in files.values())
    columns = [name for name in next(iter(jev.values())) if name.startswith("p_")]
    options = [name[2:].replace("_", " ") for name in columns]
    project.fill(
        [{key: row[key] for key in ("id", "text", "label")} for row in jev.values()],
        question={"text": "Which product?", "type": "choice", "options": options},
        models={name: {"kind": "recorded", "file": str(path)} for name, path in files.items()},
    ).run()
    rows = compared(nullband, project, "--baseline", "jev")
    first = {row["text"]: case for case, row in reversed(jev.items())}.values()
    pairs = [[m[case]["choice"] == m[case]["label"] for m in (gemma, jev)] for case in first]
    counts = pairs.count([True, False]), pairs.count([False, True]), len(pairs)
    found = rows["diffusiongemma"]
    print(nullband("compare", "first", "--baseline", "jev", study=project).out)
    assert (found["wins"], found["losses"], found["n_paired"]) == counts
    assert (found["difference_low"], found["difference_high"]) == approx(
        score_interval(*counts), abs=1e-5
    )
    assert [row["agreement"] for row in rows.values()] == sorted(
        (row["agreement"] for row in rows.values()), reverse=True
    )


def serve(vendor, version):
    vendor.reply = lambda request: truth_reply(hinted(request), version(request))


@pytest.mark.parametrize("ids", [("jev-1.13.0", "jev-1.14.0"), ("jev-latest", "jev-latest")])
def test_a_new_version_gets_a_policy_with_no_new_labels(project, nullband, vendor, ids):
    def policy(model):
        path = project.root / f"{model}.json"
        nullband("policy", "first", "--model", model, "--out", path, study=project)
        return Policy.load(path)

    old, new = (vendor.entry(model=name, price_per_million=1.0) for name in ids)
    analysis = project.settings["analysis"] | {"cutoff_method": "walk", "target": 0.85}
    project.fill(400, models={"old": old}, analysis=analysis).run()
    issued, labels = policy("old").content, project.table("labels")
    serve(vendor, lambda request: "jev-1.14.0")
    edited = project.set(models={"old": new}).run()
    assert ("a new name under [models]" in str(edited.problems)) == (old != new)
    assert len(vendor.requests) == 400

    project.set(models={"old": old, "new": new})
    nullband("preview", "first", "--approve", study=project)
    assert not project.run().problems
    assert len(vendor.requests) == 800 and project.table("labels") == labels
    rows = compared(nullband, project, *DEMAND)
    assert rows["new"]["automated_share"] and rows["new"]["cost_per_1000_usd"] == approx(0.3)
    assert rows["new"]["latency_p95_ms"] >= rows["new"]["latency_median_ms"] > 0
    assert policy("new").served_model == "jev-1.14.0"
    assert [policy("old").content[side] for side in ("accept", "reject")] == [
        issued["accept"],
        issued["reject"],
    ]
    levels = {row["model"]: row["look_level"] for row in project.table("verdicts")}
    assert levels == approx({"old": 0.04, "new": 0.02})


def test_two_versions_under_one_name_are_each_tested_and_together_a_baseline(
    project, nullband, vendor
):
    serve(vendor, lambda request: "jev-1.14.0" if hinted(request) == 0.5 else "jev-1.13.0")
    project.fill(300, models={"old": RECORDED, "new": vendor.entry(model="jev-latest")}).run()
    told = nullband("compare", "first", *DEMAND, study=project, status=1)
    assert "new (jev-1.13.0) against old   NO WORSE" in told.out
    assert "new (jev-1.14.0)" in told.err and "1.13" not in told.err
    assert compared(nullband, project, "--baseline", "new")["old"]["n_paired"] == 300


def test_an_alias_that_moves_in_a_grown_round_withdraws_nothing(project, nullband, vendor):
    def policy(*options):
        nullband("policy", "first", *options, "--out", project.root, study=project)
        return Policy.load(project.root / "policy.json")

    entry, first = vendor.entry(model="jev-latest"), {"labels": "cases.csv", "sample": 400}
    analysis = project.settings["analysis"] | {"cutoff_method": "walk", "target": 0.85}
    project.fill(450, models={"old": entry}, analysis=analysis, rounds={"first": first}).run()
    issued = policy().content["accept"]
    serve(vendor, lambda request: "jev-1.14.0")
    project.set(rounds={"first": first | {"sample": 450}}).run()
    assert policy("--served-model", "jev-1.13.0").content["accept"] == issued
    project.set(models={"new": entry}).run()
    assert compared(nullband, project, *DEMAND)["new"]["n_paired"] == 450
    assert where(project.table("verdicts"), model="new")[0]["try_number"] == 2


def test_one_of_several_questions_is_compared(project, nullband):
    rows = [
        row | {"a": row["label"], "b": row["label"], "off": 1 - row["probability"]}
        for row in generated(200)
    ]
    for row in rows:
        row |= {f"old_{q}": row["probability"] for q in "ab"}
        row |= {"new_a": row["probability"], "new_b": row.pop("off")}
    del project.settings["question"]
    project.fill(
        rows,
        questions={"a": {"text": "Is it so?"}, "b": {"text": "Is it thus?"}},
        models={m: RECORDED | {"probability": m + "_{question}"} for m in TWO},
    ).run()
    assert "--question" in nullband("compare", "first", study=project, status=2).err
    assert compared(nullband, project, *DEMAND, "--question", "a")["new"]["question"] == "a"
    compared(nullband, project, *DEMAND, "--question", "b", status=1)
