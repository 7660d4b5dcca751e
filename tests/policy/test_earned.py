"""Ways to a pass or a certificate that the model did not earn."""

import shutil

import pytest
from pytest import approx

from nullband import NullbandError, Policy
from nullband.core.rows import where
from tests.formats.test_stored_files import STORED
from tests.support.studies import RECORDED, generated, write_csv


def pairs(tmp_path, rows):
    return write_csv(
        tmp_path / "pairs.csv", ({"p": r["probability"], "y": r["label"]} for r in rows)
    )


def problems(summary):
    return " ".join(message for _, message, _ in summary.problems)


def test_check_counts_as_one_look_unless_it_pays_for_many(tmp_path, nullband):
    file = pairs(tmp_path, generated(200))
    assert "holds for one check" in nullband("check", file).out
    many = nullband("check", file, "--still-labelling", "--json").json
    assert many["look_level"] == approx(0.04) and "one look" not in str(many["notes"])
    fixed = nullband("check", file, "--still-labelling", "--cutoff", 0.9, "--json").json
    assert fixed["look_level"] == approx(0.04 * 0.006 / 0.05)


def test_fewer_than_ten_bins_can_convict_and_never_pass(tmp_path, nullband):
    few = ("check", "--example", "overconfident", "--bins")
    told = nullband(*few, 1, "--require", "within-tolerance", status=1)
    assert "Use 10 bins or more" in " ".join(told.out.split())
    assert nullband(*few, 2, "--json").json["verdict"] == "miscalibrated"


def test_blanks_between_labelled_rows_are_lost_and_those_at_the_end_are_not(tmp_path, nullband):
    rows = list(generated(5000))
    gaps = pairs(tmp_path, (r | {"label": ""} if i % 10 < 3 else r for i, r in enumerate(rows)))
    found = nullband("check", gaps, "--json").json
    assert (found["lost"], found["tolerance_met"]) == (1500, False)
    assert "Lost: 1,500 rows" in nullband("check", gaps, "--policy", tmp_path, status=1).out
    demands = ("--require", "within-tolerance", "--policy", tmp_path)
    nullband("check", gaps, "--sampled-at-random", *demands)
    tail = pairs(tmp_path, (r | {"label": ""} if i >= 3500 else r for i, r in enumerate(rows)))
    assert "1,500 rows not labelled yet" in nullband("check", tail, *demands).out


def test_identical_documents_count_once_in_a_bound(project, nullband):
    texts = [
        {"text": f"Text {'abcdefg'[k]}", "label": k > 0, "probability": 0.99 if k else 0.01}
        for k in range(7)
    ]
    project.fill({"id": i} | texts[i % 7] for i in range(700)).run()
    assert {
        row["n"] for row in where(project.table("cutoffs"), side="accept", measure="accuracy")
    } == {6}
    assert project.verdict()["verdict"] == "no_answer_yet"
    nullband("policy", "first", "--out", project.root, study=project, status=1)


def test_a_broken_seal_counts_in_a_bound_as_first_sealed(project, nullband):
    rows = [
        r | {"probability": 0.97, "label": "no" if i % 10 == 0 else "yes"}
        for i, r in enumerate(generated(600))
    ]
    rows = [r | {"probability": 0.03, "label": "no"} for r in generated(900)][600:] + rows
    project.fill(rows, analysis={"sides": "accept"}).run()
    project.flip(*(f"c{i}" for i in range(0, 400, 10)))
    nullband("labels", "import", "first", project.root / "cases.csv", "--yes", study=project)
    project.run()
    assert project.verdict()["lost"] == 40
    assert {
        (r["n"], r["n_right"], r["certified"]) for r in where(project.table("cutoffs"), cutoff=0.97)
    } == {(600, 540, False)}


def test_a_constant_gets_no_policy_and_accepting_everything_is_named(project, tmp_path, nullband):
    rows = [r | {"probability": 0.97, "label": i % 25 > 0} for i, r in enumerate(generated(1000))]
    told = nullband("check", pairs(tmp_path, rows), "--policy", tmp_path, status=1)
    assert "does not discriminate" in told.err and "Certified" not in told.out
    project.fill(rows).run()
    assert not where(project.table("cutoffs"), certified=True)
    nullband("policy", "first", "--out", tmp_path, study=project, status=1)
    useful = [r | {"probability": 0.97 if r["label"] else 0.4} for r in rows]
    assert (
        'Always answering "yes" would do as well'
        in nullband("check", pairs(tmp_path, useful), "--accept-target", 0.9).out
    )
    assert "would do as well" not in nullband("check", pairs(tmp_path, generated(1000))).out


@pytest.fixture
def policy(tmp_path, nullband):
    nullband("check", pairs(tmp_path, generated(1500)), "--policy", tmp_path)
    return tmp_path / "policy.json"


def test_each_side_of_a_monitor_has_its_own_alarm(policy, tmp_path, nullband):
    log = ([{"p": 0.01, "y": 0}] * 20 + [{"p": 0.99, "y": 0}]) * 412
    found = nullband(
        "monitor", policy, write_csv(tmp_path / "log.csv", log), "--json", status=1
    ).json
    assert [(s["side"], s["errors"], s["alarm_row"]) for s in found["sides"]] == [
        ("accept", 412, 127),  # Its sixth error, under the header.
        ("reject", 0, None),
    ]


def test_a_monitor_never_takes_the_audit_flag_for_the_outcome(policy, tmp_path, nullband):
    log = write_csv(tmp_path / "log.csv", [{"p": 0.99, "audit": i % 20 == 0} for i in range(200)])
    assert nullband("monitor", policy, log, "--json").json["status"] == "unaudited"


def test_a_monitor_has_the_option_that_it_advises(policy, tmp_path, nullband):
    log = write_csv(tmp_path / "log.csv", [{"p": 0.99, "y": y} for y in ("1", "1", "maybe")])
    assert "--skip-invalid" in nullband("monitor", policy, log, status=2).err
    assert nullband("monitor", policy, log, "--skip-invalid", "--json").json["audited"] == 2


OWN = """import helper
from helper import cut
WORDS = {"size": 0}
WORDS["size"] = 30

def unrelated(): ...
def gate(document): return len(document.text) < helper.LONGEST + WORDS["size"]
def build(document): return {"text": cut(document.text)[: WORDS["size"]] + helper.LONGEST * ""}
def model(payload): return len(cut(payload["text"])) / (helper.LONGEST + WORDS["size"])
def rule(label, document): return label and helper.LONGEST > WORDS["size"]
"""
HELPER = "LONGEST = 70\ndef cut(text): return text\ndef other(): ...\n"
USES = {
    "gate": {"gates": [{"kind": "python", "function": "own.py:gate"}]},
    "build": {"projection": {"fields": ["text"], "build": "own.py:build"}},
    "model": {"models": {"m": {"kind": "python", "function": "own.py:model"}}},
    "rule": {
        "rounds": {
            "source": {"labels": "cases.csv", "models": []},
            "first": {"labels_from": "source", "label_rule": "own.py:rule"},
        }
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(("file", "old"), [("own.py", "= 30"), ("helper.py", "= 70")])
def test_an_edited_constant_or_helper_is_named(project, use, file, old):
    sources = {"own.py": OWN, "helper.py": HELPER}
    for name, text in sources.items():
        project.write(name, text)
    project.fill(5, **USES[use])
    assert [problems(project.run(name)) for name in project.study.rounds][-1] == ""
    project.write(file, sources[file].replace("...", "return 1") + "# A comment.\nUNUSED = 1\n")
    assert problems(project.run()) == ""
    project.write(file, sources[file].replace(old, "= 50"))
    assert f"the code of own.py:{use} (in {file})" in problems(project.run())


@pytest.mark.slow
def test_an_edited_helper_is_loaded_afresh_and_voids_a_policy(project, nullband):
    project.write("own.py", OWN)
    project.write("helper.py", HELPER.replace("return text", "return 'ab'"))
    project.fill(1000, **USES["build"]).seal()
    project.write("helper.py", HELPER)
    assert '"Note ' in nullband("preview", "first", study=project).out
    project.run()
    assert "helper.py" in nullband("policy", "first", "--out", project.root, study=project).err
    project.write("helper.py", HELPER.replace("70", "71"))
    with pytest.raises(NullbandError, match=r"helper\.py.*voids the policy"):
        Policy.load(project.root / "policy.json").prepare("A text")


@pytest.mark.slow
def test_an_edited_recorded_file_is_named_and_a_longer_one_is_not(project):
    rows = list(generated(9))
    project.save("answers.csv", rows[:5])
    project.fill(rows, models={"m": RECORDED | {"file": "answers.csv"}}).run()
    project.save("answers.csv", rows)
    assert problems(project.run()) == ""
    project.save("answers.csv", [rows[0] | {"probability": 0.123}, *rows[1:]])
    assert "answers.csv has changed since it was read, for 1 case: c0" in problems(project.run())


def test_a_policy_sends_the_column_that_was_frozen(project, nullband):
    project.fill(row | {"private": "a secret"} for row in generated(600)).run()
    project.set(corpus={"path": "cases.csv", "text": "private"})
    nullband("policy", "first", "--out", project.root, study=project)
    sent = Policy.load(project.root / "policy.json").prepare({"text": "a", "private": "b"})
    assert sent == {"text": "a"}
    assert "[corpus] text (frozen as ['text'])" in problems(project.run())


def test_a_format_1_round_gives_no_policy_for_another_column(project, nullband):
    shutil.copytree(STORED, project.root, dirs_exist_ok=True)
    write = ("policy", "first", "--model", "own", "--out", project.root / "new.json")
    nullband(*write, study=project)
    study = project.root / "study.toml"
    study.write_text(study.read_text().replace('groups = ["team"]', 'text = "team"'))
    assert "no longer gives the texts" in nullband(*write, study=project, status=2).err
