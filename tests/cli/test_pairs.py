import gzip
import json
import subprocess
import sys

import pytest

from nullband_cli.main import app


@pytest.mark.parametrize(
    ("example", "verdict", "status"),
    [
        ("overconfident", "miscalibrated", 1),
        ("calibrated", "within_tolerance", 0),
        ("uninformative", "does_not_discriminate", 1),
    ],
)
def test_examples_say_that_they_are_generated_and_require_sets_the_status(
    nullband, example, verdict, status
):
    told = nullband("check", "--example", example).out
    assert "generated" in told and len(told.splitlines()) <= 30
    demand = ("--require", "within-tolerance", "--json")
    assert (
        nullband("check", "--example", example, *demand, status=status).json["verdict"] == verdict
    )


def test_a_paste_is_read_and_said_to_be_unsealed(nullband, tmp_path):
    told = nullband("check", "-", "--html", tmp_path / "p.html", stdin=b"92%;Goed\n100%;Fout\n").out
    assert "error is 0.460" in told and "not sealed" in told
    assert "not sealed" in (tmp_path / "p.html").read_text("utf-8")


def test_groups_and_named_columns(nullband):
    table = b"a,b,y,team\n0.1,0.9,1,x\n0.2,0.7,1,z\n"
    found = nullband(
        "check", "-", "--probability", "B", "--group", "team", "--json", stdin=table
    ).json
    assert [(row["value"], row["ece"]) for row in found["subgroups"]] == [("x", 0.1), ("z", 0.3)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "no-such.csv"], "does not exist"),
        (["check"], "Give one of"),
        (["check", "--example", "calibrated", "--tolerance", "5"], "write 5% as 0.05"),
        (["plan", "--detect", "0"], "detect must be"),
        (["status", "--study", "no-such-folder"], "nullband init"),
    ],
)
def test_bad_input_exits_2_with_one_line(nullband, arguments, message):
    [line] = nullband(*arguments, status=2).err.splitlines()
    assert message in line


def test_plan(nullband):
    assert nullband("plan", "--json").json["cases_needed"] == 2140
    assert "2,140 cases" in nullband("plan").out


def test_every_command_has_help_and_takes_a_study(nullband):
    for command in [[c.callback.__name__] for c in app.registered_commands] + [
        ["labels", "import"]
    ]:
        assert "Usage" in nullband(*command, "--study", ".", "--help").out


@pytest.mark.slow
def test_shell_completion(nullband, monkeypatch):
    for name, value in (
        ("_NULLBAND_COMPLETE", "complete_bash"),
        ("COMP_WORDS", "nullband pre"),
        ("COMP_CWORD", "1"),
    ):
        monkeypatch.setenv(name, value)
    assert nullband.start().stdout.read().split() == ["preview"]


@pytest.mark.slow
def test_assess_loads_neither_dagster_nor_altair():
    script = "import sys, nullband; nullband.assess([1], [1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"dagster", "altair", "polars", "sklearn"} & set(loaded)


@pytest.mark.slow
def test_status_and_the_labelling_page_start_without_the_slow_libraries():
    script = (
        "import sys, nullband.rounds.facts.status, nullband.web.labelling.page; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"dagster", "altair", "scipy.special", "scipy.optimize"} & set(loaded)


def test_clusters_decide_whether_a_cutoff_is_certified(nullband):
    table = ("p,y,thread_id\n" + "".join(f"0.99,1,t{i // 10}\n" for i in range(100))).encode()
    demand = ("check", "-", "--accept-target", "0.9", "--require", "certified", "--json")
    alone = nullband(*demand, stdin=table).json
    assert (alone["accept_cutoff"], alone["automated_share"]) == (0.99, 1)
    assert any("--cluster thread_id" in note for note in alone["notes"])
    found = nullband(*demand, "--cluster", "thread_id", stdin=table, status=1).json
    assert (found["clearance"], found["cutoff_method"]) == ("not_yet", "walk")
    assert found["labels_missing"] > 0 and not any("--cluster" in n for n in found["notes"])


def test_weights_are_read_and_a_bad_one_is_placed(nullband):
    table, weighted = b"p,y,w\n0.9,1,3\n0.9,0,1\n", ("check", "-", "--weight", "w", "--json")
    assert nullband(*weighted, stdin=table).json["agreement"] == pytest.approx(0.75)
    refused = nullband(*weighted, stdin=table + b"0.9,1,-2\n", status=2)
    assert '"-2" is not a weight' in refused.err
    unclear = nullband(*weighted, stdin=table + b'0.9,1,"1,250"\n', status=2)
    assert "thousands or decimals" in unclear.err
    mixed = nullband(*weighted, stdin=table + b'0.9,1,"1,5"\n0.9,1,1.200\n', status=2)
    assert "one decimal mark" in mixed.err


def test_an_empty_cluster_column_is_refused(nullband):
    refused = nullband("check", "-", "--cluster", "c", stdin=b"p,c,y\n0.9,,1\n0.2,,0\n", status=2)
    assert '"c" is empty' in refused.err


def test_each_side_has_its_own_target(nullband):
    table = b"p,y\n" + b"0.99,1\n0.01,0\n" * 60
    sides = ("--accept-target", "0.999", "--recall", "0.9", "--json")
    found = nullband("check", "-", *sides, stdin=table).json
    assert (found["accept_cutoff"], found["reject_cutoff"]) == (None, 0.01)


def test_true_names_the_outcome_word_that_the_probability_is_about(nullband):
    table = b"p,y\n0.9,keep\n0.2,drop\n"
    assert "--true keep" in nullband("check", "-", stdin=table, status=2).err
    for word, ece in (("keep", 0.15), ("drop", 0.85)):
        found = nullband("check", "-", "--true", word, "--json", stdin=table).json
        assert found["ece"] == pytest.approx(ece)
    assert '"kept" is one' in nullband("check", "-", "--true", "kept", stdin=table, status=2).err


def test_a_pattern_names_a_column_per_option(nullband):
    table = b"k,old_a,old_b,new_a,new_b\nb,.2,.8,.1,.9\na,.4,.6,.7,.3\n"
    assert "several sets of columns" in nullband("check", "-", stdin=table, status=2).err
    for model, agreement in (("old", 0.5), ("new", 1)):
        named = ("--probability", model + "_{option}", "--outcome", "k", "--json")
        assert nullband("check", "-", *named, stdin=table).json["agreement"] == agreement


def test_a_dotted_path_names_a_column_of_a_packed_file(nullband):
    lines = b'{"gold": true, "a": {"x": 0.92}, "b": 0.1}\n{"gold": false, "a": {"x": 1}, "b": 0.2}'
    found = nullband("check", "-", "--probability", "a.x", "--json", stdin=gzip.compress(lines))
    assert found.json["ece"] == pytest.approx(0.46)


def test_an_option_gets_its_own_target_in_the_policy(nullband, tmp_path):
    table = b"label,p_cat,p_dog,p_fox\n" + b"cat,.98,.01,.01\ndog,.01,.98,.01\n" * 80
    path = tmp_path / "policy.json"
    nullband("check", "-", "--targets", "cat=0.8", "--policy", path, stdin=table)
    options = json.loads(path.read_text())["options"]
    assert (options["cat"]["target"], options["dog"]["target"]) == (0.8, 0.9)
    for typed, message in (("cat", "as in refund=0.99"), ("cow=0.9", "no option")):
        assert message in nullband("check", "-", "--targets", typed, stdin=table, status=2).err


def test_flags_settle_percentages_invalid_rows_and_gaps(nullband):
    table = b"score,y\n8,0\n4,\n2,maybe\n6,0\n"
    assert "add --percent" in nullband("check", "-", stdin=table, status=2).err
    assert "--skip-invalid" in nullband("check", "-", "--percent", stdin=table, status=2).err
    flags = ("check", "-", "--percent", "--skip-invalid", "--json")
    found = nullband(*flags, stdin=table).json
    assert (found["n"], found["lost"], found["ece"]) == (2, 2, pytest.approx(0.07))
    assert nullband(*flags, "--sampled-at-random", stdin=table).json["lost"] == 1


def test_the_walk_is_the_default_and_fixed_cutoffs_are_for_those_who_name_them(nullband):
    table = b"p,y\n" + b"0.9999,1\n" * 300 + b"0.995,1\n0.995,0\n" * 200 + b"0.01,0\n0.01,1\n" * 50
    found = nullband("check", "-", "--json", stdin=table).json
    assert (found["cutoff_method"], found["accept_cutoff"]) == ("walk", 0.9999)
    for named in (("--cutoff", "0.9"), ("--cutoff-method", "candidates")):
        found = nullband("check", "-", *named, "--accept-target", 0.9, "--json", stdin=table).json
        assert (found["cutoff_method"], found["accept_cutoff"]) == ("candidates", None)
    refused = nullband("check", "-", "--cutoff-method", "sequence", stdin=table, status=2)
    assert "walk" in refused.err


def test_check_suggests_a_policy_only_until_it_writes_one(nullband, tmp_path):
    command = ("check", "--example", "calibrated", "--target", "0.7")
    assert "add --policy" in nullband(*command).out
    told = nullband(*command, "--policy", tmp_path / "policy.json").out
    assert "CERTIFIED" in told and "add --policy" not in told
