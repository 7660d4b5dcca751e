"""The logs of Inspect and promptfoo, on generated files that those tools wrote."""

import gzip
import json
import shutil
import tomllib
from copy import deepcopy
from pathlib import Path

import polars as pl
import pytest

from nullband import NullbandError
from nullband.inputs.columns.joining import JOINED, with_labels
from nullband.inputs.columns.pairs import read_pairs
from nullband.inputs.tables import parse_table, read_table

LOGS = Path(__file__).with_name("logs")
ONCE = ["inspect.eval", "inspect.json", "promptfoo.json"]
THRICE = ["inspect_epochs.eval", "promptfoo_repeats.json"]
VERDICTS = ["pass", "fail", "pass", "pass", ""]  # On q5, the model or the judge broke down.
LABELS = "id,human\nq4,no\nq3,yes\nq2,no\nq1,yes\n"


def changed(name, change):
    log = json.loads((LOGS / name).read_text())
    change(log["samples"] if "samples" in log else log["results"]["results"])
    return parse_table(json.dumps(log).encode(), name)


def score(sample):
    return sample["scores"]["model_graded_qa"]


@pytest.fixture
def labels(tmp_path):
    (path := tmp_path / "labels.csv").write_text(LABELS)
    return path


@pytest.mark.parametrize("name", ONCE)
def test_a_persons_edit_is_never_the_judges_verdict(name):
    columns = read_table(LOGS / name).columns
    assert columns["id"] == ["q1", "q2", "q3", "q4", "q5"]
    assert (columns["verdict"], columns["edit"]) == (VERDICTS, ["", "", "", "fail", ""])
    assert columns["reasoning"][3].startswith("Generated reason 4.")
    assert columns["input"][2].endswith("Generated question 3?")
    assert columns["output"][2].startswith("Generated answer")
    assert columns["topic"] == ["billing", "login", "billing", "login", "login"]


@pytest.mark.parametrize("name", THRICE)
def test_epochs_and_repeats_are_votes(name):
    table = read_table(LOGS / name)
    votes = [table.columns[column] for column in table.log.verdicts]
    assert votes == [VERDICTS, VERDICTS, ["pass", "fail", "fail", "pass", ""]]


def test_verdicts_on_other_outputs_are_no_votes():
    def reword(results):
        results[0]["response"]["output"] = "Another answer altogether."

    table = changed("promptfoo_repeats.json", reword)
    assert len(table.log.verdicts) == 1
    assert table.columns["id"][:4] == ["q1#1", "q1#2", "q1#3", "q2#1"]
    assert table.columns["cluster"][:4] == ["q1", "q1", "q1", "q2"]
    assert table.columns["output"].count("Another answer altogether.") == 1


@pytest.mark.parametrize("name", ONCE)
def test_a_log_is_known_by_its_shape_even_if_gzipped(name):
    table = parse_table(gzip.compress((LOGS / name).read_bytes()), "download")
    assert table.columns["verdict"] == VERDICTS


@pytest.mark.parametrize(
    ("update", "verdicts"),
    [
        ({"value": "P"}, ["0.5", "0", "1", "1", ""]),
        ({"value": "N"}, ["fail", *VERDICTS[1:]]),
        ({"value": "B"}, ["B", "I", "C", "C", ""]),
        ({"value": float("nan")}, ["", *VERDICTS[1:]]),
        ({"value": "I", "explanation": "Grade not found in model output: Hm"}, ["", *VERDICTS[1:]]),
        ({"history": [{"value": "C"}]}, ["", *VERDICTS[1:]]),  # Only a person has scored it.
    ],
)
def test_inspects_other_values(update, verdicts):
    table = changed("inspect.json", lambda samples: score(samples[0]).update(update))
    assert table.columns["verdict"] == verdicts


def test_rare_partial_credit_is_a_grade_and_no_fault():
    def change(samples):
        samples += [deepcopy(samples[1]) | {"id": f"more{n}"} for n in range(99)]
        score(samples[0])["value"] = "P"

    table = changed("inspect.json", change)
    table = with_labels(table, "label", ["yes", "no"] * 52)
    found = read_pairs(table, outcome=JOINED, classifier=True)
    assert found.probabilities[table.columns["id"].index("q1")] == 0.5


def test_metadata_cannot_take_the_place_of_the_verdict():
    table = changed("inspect.json", lambda samples: samples[0]["metadata"].update(Verdict="x"))
    assert (table.columns["verdict"], table.columns["Verdict_2"][0]) == (VERDICTS, "x")


def test_promptfoos_tests_without_ids_are_numbered_and_other_prompts_are_other_cases():
    def change(results):
        for result in results:
            del result["testCase"]["vars"]["id"]
        results += [result | {"promptIdx": 1} for result in results]

    columns = changed("promptfoo.json", change).columns
    assert columns["id"][:3] == ["1/1", "1/2", "2/1"]
    assert columns["cluster"][:3] == ["1", "1", "2"]


def test_a_damaged_log_is_named():
    whole = (LOGS / "inspect.eval").read_bytes()
    for data in (whole[:9000], whole[:2000] + bytes(300) + whole[2300:]):
        with pytest.raises(NullbandError, match=r"run\.eval is a damaged log of Inspect"):
            parse_table(data, "run.eval")
    with pytest.raises(NullbandError, match="log of promptfoo, but a part of it is missing"):
        changed("promptfoo.json", lambda results: results[1].pop("testCase"))
    with pytest.raises(NullbandError, match="without any case"):
        changed("inspect.json", list.clear)


@pytest.mark.parametrize("name", ONCE + THRICE)
def test_check_takes_a_log_with_labels_from_a_second_file(name, labels, nullband):
    found = nullband("check", LOGS / name, "--labels", labels, "--json").json
    assert (found["n"], found["agreement"]) == (4, pytest.approx(0.75))
    assert found["columns"]["answer"] == list(read_table(LOGS / name).log.verdicts)
    assert found["columns"]["text"] == ["input", "output"]


def test_a_label_of_another_output_is_refused(labels, nullband):
    labels.write_text("id,output,label\nq1,Generated  answer 1,yes\nq2,An earlier answer,no\n")
    error = nullband("check", LOGS / "inspect.eval", "--labels", labels, status=2).err
    assert "labels.csv, row 3: the output is not the one in inspect.eval" in error


def test_another_scorer_is_named_once_for_all_its_epochs(labels, nullband):
    words = ("--labels", labels, "--answer", "includes", "--json")
    found = nullband("check", LOGS / "inspect_epochs.eval", *words).json
    assert found["columns"]["answer"] == ["includes_1", "includes_2", "includes_3"]
    assert found["agreement"] == pytest.approx(0.25)


@pytest.mark.parametrize("name", ONCE)
def test_nothing_in_a_log_passes_for_labels(name, nullband, project):
    assert "--labels FILE" in nullband("check", LOGS / name, status=2).err
    assert "exposed" in nullband("check", LOGS / name, "--outcome", "edit", status=2).err
    project.set(
        corpus={"path": str(LOGS / name), "text": "output"},
        models={"m": {"kind": "recorded", "file": str(LOGS / name), "answer": "verdict"}},
        rounds={"first": {"labels": str(LOGS / name), "label_column": "edit"}},
    )
    assert "exposed" in str(project.seal().problems)
    assert not project.round().state.cases(where=pl.col("sealed")).height


def test_recorded_answers_take_a_logs_votes_and_reasoning(project):
    log = str(LOGS / "inspect_epochs.eval")
    project.write("labels.csv", LABELS.replace("human", "label"))
    project.set(
        corpus={"path": log, "text": "output"},
        models={"m": {"kind": "recorded", "file": log, "answer": "verdict"}},
        rounds={"first": {"labels": "labels.csv"}},
    ).run()
    answers = project.round().state.answers("m", "p", "reasoning").sort("case_id")
    assert answers["p"].to_list() == pytest.approx([1, 0, 2 / 3, 1])
    assert answers["reasoning"][1] == "Generated reason 2.\nGRADE: I"


@pytest.mark.parametrize("field", ["reasoning", "edit"])
def test_what_the_judge_said_is_no_part_of_a_case(field, project, nullband):
    corpus = {"path": str(LOGS / "inspect.eval"), "text": "output"}
    project.set(corpus=corpus, projection={"fields": [field]}, models={}, rounds={"first": {}})
    assert "cannot be projected" in nullband("preview", "first", study=project, status=2).err


@pytest.mark.slow
@pytest.mark.parametrize("name", THRICE)
def test_a_study_is_fitted_to_a_log_and_the_labels_beside_it(name, labels, tmp_path, nullband):
    shutil.copy(LOGS / name, tmp_path)
    nullband("init", tmp_path / "study", "--from", tmp_path, "--sampled-at-random")
    corpus = tomllib.loads((tmp_path / "study/study.toml").read_text())["corpus"]
    assert corpus["text"] == ["input", "output"]
    [found] = nullband("run", "--json", "--study", tmp_path / "study").json
    assert (found["n"], found["agreement"]) == (4, pytest.approx(0.75))


@pytest.mark.parametrize("name", ONCE + THRICE)
def test_a_log_alone_gives_a_study_to_label_blind(name, tmp_path, nullband):
    nullband("init", tmp_path, "--from", LOGS / name)
    study = tomllib.loads((tmp_path / "study.toml").read_text())
    assert study["question"]["type"] == "truth"
    assert "verdict" in str(study["models"]["recorded"]["answer"])
    assert "labels" not in study["rounds"]["main"]
