"""A judge without probabilities in `check`, `assess` and `init --from`. The rows are generated."""

import tomllib
from random import Random

import numpy as np
import polars as pl
import pytest

from nullband import NullbandError, Policy, assess
from tests.support.studies import write_csv

RIGHT = {"low": 0.6, "medium": 0.7, "high": 0.99}


def judged(size=400):
    rng = Random(0)
    for n in range(size):
        good, sure = rng.random() < 0.5, rng.choice(["low", "medium", "high", "high"])
        said = [good == (rng.random() < right) for right in (RIGHT[sure], 0.9, 0.9)]
        first, second, third = ("pass" if own else "fail" for own in said)
        yield {
            "id": f"c{n}",
            "text": " ".join("".join(rng.choices("abcdef", k=5)) for _ in range(6)),
            "human": "pass" if good else "fail",
            "first": first,
            "second": second if n % 20 else "",
            "third": third,
            "sure": sure,
            "stars": rng.choices([5, 4, 3, 2, 1] if good else [1, 2, 3, 4, 5], [70, 10, 9, 10, 1])[
                0
            ],
        }


FORMS = {
    "words": ["--answer", "first", "--confidence", "sure"],
    "votes": ["--answer", "first", "--answer", "second", "--answer", "third"],
    "grade": ["--answer", "stars"],
}


@pytest.fixture
def file(tmp_path):
    return write_csv(tmp_path / "t.csv", judged())


@pytest.fixture
def llmbar(nullband, shared):
    def check(*judges, more=()):
        named = [part for judge in judges for part in ("--answer", judge)]
        path = shared / "llmbar/cases.csv"
        return nullband("check", path, "--outcome", "label", *named, *more, "--json").json

    return check


@pytest.mark.slow
def test_llmbar_gives_its_published_figures(llmbar):
    def right(found, subset):
        [own] = [row for row in found["subgroups"] if row["value"] == subset]
        return round(own["agreement"] * own["n"]), own["n"]

    gpt4, chatgpt = (llmbar(name, more=["--group", "subset"]) for name in ("gpt4", "chatgpt"))
    assert (gpt4["verdict"], gpt4["n"], gpt4["ece"]) == ("no_probabilities", 419, None)
    assert gpt4["agreement"] == pytest.approx(347 / 419)
    assert right(gpt4, "natural") == (95, 100)
    assert (right(chatgpt, "natural"), right(chatgpt, "neighbor")) == ((80, 100), (30, 134))
    assert llmbar("palm2")["lost"] == 4


def test_init_reads_llmbar_though_its_prose_holds_the_word_text(nullband, shared, tmp_path):
    named = ("--outcome", "label", "--answer", "gpt4", "--answer", "gpt4_swapped")
    nullband("init", tmp_path, "--from", shared / "llmbar/cases.csv", *named)
    written = tomllib.loads((tmp_path / "study.toml").read_text())
    assert written["question"]["options"] == ["first", "second"]
    assert written["models"]["recorded"]["answer"] == ["gpt4", "gpt4_swapped"]


def test_llmbar_certifies_gpt4_where_its_two_orders_agree_and_never_chatgpt(llmbar):
    target = ["--target", "0.8"]
    both = llmbar("gpt4", "gpt4_swapped", more=target)
    assert both["clearance"] == "certified"
    assert both["automated_share"] == pytest.approx(389 / 419)
    assert both["agreement"] == pytest.approx(339 / 419)
    for judges in (["chatgpt"], ["chatgpt", "chatgpt_swapped"]):
        assert llmbar(*judges, more=target)["clearance"] == "out_of_reach"


@pytest.mark.parametrize(
    ("header", "named"),
    [("label,score", []), ("y,p", ["--probability", "p"]), ("correct,confidence", [])],
)
def test_zeros_and_ones_are_verdicts_and_get_no_calibration(nullband, header, named):
    rows = f"{header}\n" + ("1,1\n0,0\n" * 9 + "1,0\n0,1\n") * 10
    told = nullband("check", "-", *named, stdin=rows.encode()).out
    assert "180 of 200" in told and "MISCALIBRATED" not in told and "chance alone" not in told


@pytest.mark.slow
def test_a_policy_on_zeros_and_ones_decides_from_their_column(nullband, tmp_path):
    rows = ({"id": n, "y": n % 2, "p": n % 2} for n in range(100))
    file, policy = write_csv(tmp_path / "t.csv", rows), tmp_path / "policy.json"
    nullband("check", file, "--probability", "p", "--policy", policy)
    nullband("decide", policy, file, "--out", tmp_path / "out.csv")
    decided = pl.read_csv(tmp_path / "out.csv").sort("case_id")["decision"]
    assert decided.to_list() == ["reject", "accept"] * 50
    assert Policy.load(policy).decide([1, 0, "pass"]) == ["accept", "reject", "accept"]


def test_zeros_and_ones_are_verdicts_in_python_too():
    said, truth = [1, 0, 1, 0] * 10, [1, 0, 0, 0] * 10
    one_hot = assess(np.eye(3)[said], truth, classes=[0, 1, 2])
    for result in (assess(said, truth), assess(said, truth, kind="confidence"), one_hot):
        assert (result.verdict, result.ece) == ("no_probabilities", None)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (FORMS["words"], 'Answer "yes" where it says pass at confidence high:'),
        (FORMS["grade"], 'Answer "yes" at grade 5:'),
        ([*FORMS["grade"], "--target", 0.8], 'Answer "yes" at grade 4 or above:'),
        (
            [*FORMS["grade"], "--target", 0.8, "--true", "fail", "--grades", "5,1"],
            'Answer "yes" at grade 2 or below:',
        ),
    ],
)
def test_the_cutoffs_are_given_in_the_judges_own_words(nullband, file, options, words):
    assert words in nullband("check", file, "--target", 0.93, *options).out


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [*FORMS.values(), [*FORMS["words"], "--true", "fail"], [*FORMS["votes"], "--outcome", "topic"]],
)
def test_the_policy_decides_the_same_cases_from_the_same_columns(nullband, tmp_path, options):
    rows = list(judged())
    if "topic" in options:
        names = {"pass": "fig", "fail": "yam"}
        rows = [{k: names.get(v, v) for k, v in (r | {"topic": r["human"]}).items()} for r in rows]
    file, policy = write_csv(tmp_path / "t.csv", rows), tmp_path / "policy.json"
    checked = nullband("check", file, *options, "--policy", policy, "--json").json
    nullband("decide", policy, file, "--out", tmp_path / "out.csv")
    alone = pl.read_csv(tmp_path / "out.csv")["decision"] != "review"
    assert 0.3 < alone.mean() < 1 and alone.mean() == pytest.approx(checked["automated_share"])


def test_assess_gives_what_check_does(nullband, file):
    rows = pl.read_csv(file)
    votes = rows.select("first", "second", "third")
    for form, given in (
        ("words", {"answers": rows["first"], "confidence": rows["sure"].to_list()}),
        ("grade", {"answers": rows["stars"].to_numpy()}),
        ("votes", {"answers": votes}),
        ("votes", {"answers": votes.rows()}),
    ):
        found = assess(outcomes=rows["human"] == "pass", texts=rows["text"], **given).to_dict()
        checked = nullband("check", file, *FORMS[form], "--json").json
        assert found["clearance"] == "certified" and found == {key: checked[key] for key in found}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "or assess"),
        ({"answers": [1, 0], "probabilities": [0.5, 0.5]}, "or assess"),
        ({"answers": [1, 0, 1]}, "2 outcomes and 3 answers"),
        ({"answers": "pass"}, "for each case"),
        ({"answers": [["pass", "fail"], ["pass"]]}, "sequence"),
        (
            {"answers": ["pass", "hmm"]},
            'row 1: the answer is not yes or no \\("hmm"\\).*Write None',
        ),
        ({"probabilities": [0.5, 0.5], "grades": [1, 5]}, "go with answers"),
    ],
)
def test_assess_says_what_is_wrong_with_a_judges_answers(given, message):
    with pytest.raises(NullbandError, match=message):
        assess(outcomes=[1, 0], **given)


def test_init_writes_down_the_judges_columns_and_words(nullband, file, tmp_path):
    nullband("init", tmp_path / "s", "--from", file, *FORMS["words"])
    written = tomllib.loads((tmp_path / "s/study.toml").read_text())
    model = written["models"]["recorded"]
    assert (written["question"]["type"], model["answer"]) == ("truth", "first")
    assert (model["confidence"], model["confidence_order"]) == ("sure", ["low", "medium", "high"])


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_the_written_study_measures_what_check_does(project, nullband, form):
    path = project.save("t.csv", judged())
    checked = nullband("check", path, *FORMS[form], "--json").json
    nullband("init", project.root, "--from", path, *FORMS[form])
    assert project.run("main").problems == []
    verdict = project.verdict("main")
    for key in ("verdict", "n", "agreement", "kappa", "clearance", "automated_share"):
        assert verdict[key] == pytest.approx(checked[key])
