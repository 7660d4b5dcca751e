"""`check`, `plan` and `init --from` take the same columns of a file, or stop alike."""

import csv
import json
import tomllib
from random import Random

import pytest

from nullband import NullbandError
from nullband.inputs.columns.guessing import guess_columns
from nullband.inputs.columns.mapping import NamedColumns, OneProbability, TopAnswer
from nullband.inputs.columns.pairs import read_pairs
from nullband.inputs.tables import parse_table, read_table
from nullband.starter.fitting import write_fitted

BITS, WORDS, FRUIT = ("0", "1"), ("no", "yes"), ("fig", "pear", "yam")


def cases(names, classes=BITS, size=60):
    """Generated rows of a model that is right in three of four. `names` says what each holds."""
    rng = Random(0)
    for n in range(size):
        truth = n % len(classes)
        answer = (truth + (n // 3 % 4 == 0)) % len(classes)
        sure = round(rng.uniform(0.55, 0.99), 2)
        rest = round((1 - sure) / (len(classes) - 1), 4)
        shares = [sure if k == answer else rest for k in range(len(classes))]
        values = {
            "truth": classes[truth],
            "answer": classes[answer],
            "right": int(truth == answer),
            "sure": sure,
            "p": shares[1],
            "other": rng.choice(classes),
            "noise": round(rng.random(), 3),
            "pair": f"t{n // 2}",
            "prose": " ".join("".join(rng.choices("abcdef", k=5)) for _ in range(6)),
        } | dict(enumerate(shares))
        yield {"id": f"c{n}"} | {name: values[what] for name, what in names.items()}


def saved(path, rows):
    rows = list(rows)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def of_check(path, **named):
    return read_pairs(read_table(path), classifier=True, **named).columns.roles()


def of_init(path, root, **named):
    """The columns that the written study reads, under the names that `check` gives them."""
    root.mkdir()
    write_fitted(root, path, NamedColumns(**named), lambda labelled, size: True)
    written = tomllib.loads((root / "study.toml").read_text())
    corpus, model = written["corpus"], written["models"]["recorded"]
    found = {"outcome": [written["rounds"]["main"]["label_column"]]}
    found["text"] = [corpus["text"]]
    if "cluster" in corpus:
        found["cluster"] = [corpus["cluster"]]
    if "confidence" in model:
        return found | {"answer": [model["probability"]], "confidence": [model["confidence"]]}
    if "{option}" in model["probability"]:
        columns = [model["probability"].format(option=o) for o in written["question"]["options"]]
        return found | {"probabilities": list(map(read_table(path).find, columns))}
    return found | {"probability": [model["probability"]]}


def plain(outcome, probability):
    return {"outcome": [outcome], "probability": [probability]}


def top(outcome, answer, confidence):
    return {"outcome": [outcome], "answer": [answer], "confidence": [confidence]}


def options(outcome, *columns):
    return {"outcome": [outcome], "probabilities": list(columns)}


CHURN = {"Churn": "truth", "prediction_label": "answer", "prediction_score": "sure"}
STAYED = {"Stayed": "truth", "Label": "answer", "Score": "sure"}
TAKEN = [
    (
        {"label": "truth", "probability": "p", "cost": "noise"},
        BITS,
        {},
        plain("label", "probability"),
    ),
    ({"Urgent": "truth", "kans": "p"}, WORDS, {}, plain("Urgent", "kans")),
    ({"spam": "truth", "p": "p", "category": "pair"}, BITS, {}, plain("spam", "p")),
    ({"correct": "right", "confidence": "sure"}, BITS, {}, plain("correct", "confidence")),
    ({"y_true": "truth", "y_pred": "answer", "y_prob": "p"}, BITS, {}, plain("y_true", "y_prob")),
    ({"label": "truth", "score": "p", "mobile": "other"}, BITS, {}, plain("label", "score")),
    (
        {"gold": "truth", "label": "answer", "score": "sure"},
        BITS,
        {},
        top("gold", "label", "score"),
    ),
    ({"gold": "truth", "Label": "answer", "conf": "sure"}, FRUIT, {}, top("gold", "Label", "conf")),
    ({"fruit": "truth", "guess": "answer", "p": "sure"}, FRUIT, {}, top("fruit", "guess", "p")),
    (
        {"actual": "truth", "predicted": "answer", "confidence": "sure", "correct": "right"},
        FRUIT,
        {},
        top("actual", "predicted", "confidence"),
    ),
    (CHURN, BITS, {}, top(*CHURN)),
    (CHURN, WORDS, {"outcome": "churn", "probability": "prediction_score"}, top(*CHURN)),
    (STAYED, BITS, {"outcome": "Stayed"}, top(*STAYED)),
    (STAYED, BITS, {"outcome": "Stayed", "probability": "Score"}, top(*STAYED)),
    (STAYED, BITS, {"outcome": "Label", "probability": "Score"}, plain("Label", "Score")),
    (
        {"a": "truth", "b": "answer", "c": "sure", "label": "other", "p": "noise"},
        BITS,
        {"outcome": "a", "answers": ["b"], "probability": "c"},
        top("a", "b", "c"),
    ),
    (
        {"label": "other", "gold": "truth", "p": "noise", "prob": "p"},
        BITS,
        {"outcome": "gold", "probability": "prob"},
        plain("gold", "prob"),
    ),
    (
        {"label": "truth", "choice": "answer", "p_fig": 0, "p_pear": 1, "p_yam": 2},
        FRUIT,
        {},
        options("label", "p_fig", "p_pear", "p_yam"),
    ),
    (
        {"label": "truth", "p_class0": 0, "p_class1": 1, "p_class2": 2},
        ("class0", "class1", "class2"),
        {},
        options("label", "p_class0", "p_class1", "p_class2"),
    ),
    (
        {"label": "truth", "P(fig)": 0, "P(pear)": 1, "P(yam)": 2},
        FRUIT,
        {},
        options("label", "P(fig)", "P(pear)", "P(yam)"),
    ),
]


@pytest.mark.parametrize(("names", "classes", "named", "expected"), TAKEN)
def test_check_and_init_take_the_same_columns(tmp_path, names, classes, named, expected):
    path = saved(tmp_path / "t.csv", cases(names | {"what": "prose", "thread": "pair"}, classes))
    expected = expected | {"text": ["what"], "cluster": ["thread"]}
    assert of_check(path, **named) == of_init(path, tmp_path / "study", **named) == expected


@pytest.mark.parametrize(
    ("names", "named", "message"),
    [
        (STAYED, {}, "classes are Stayed, Label.*--outcome.*--answer"),
        (STAYED, {"probability": "Score"}, "classes are Stayed, Label"),
        (STAYED, {"outcome": "Label"}, "classes are Stayed, Label"),
        ({"label": "answer", "score": "sure"}, {}, "how sure a prediction was"),
        ({"verdict": "answer", "confidence": "sure"}, {}, "how sure a prediction was"),
        ({"y": "truth", "mine": "answer", "p": "sure"}, {}, "classes are mine, y"),
        (CHURN | {"Senior": "other"}, {}, "Churn and prediction_label, Senior and"),
        (
            {"y": "truth", "pred_a": "answer", "pred_b": "other", "confidence": "sure"},
            {},
            "y and pred_a, y and pred_b",
        ),
        ({"gold": "truth", "label": "other", "p": "p"}, {}, r"the outcome \(gold, label\)"),
        ({"label": "truth", "p": "p", "score": "noise"}, {}, r"the probability \(p, score\)"),
    ],
)
def test_both_stop_and_list_the_columns_where_two_readings_fit(tmp_path, names, named, message):
    path = saved(tmp_path / "t.csv", cases(names | {"text": "prose"}))
    with pytest.raises(NullbandError, match=message):
        of_check(path, **named)
    with pytest.raises(NullbandError, match=message):
        of_init(path, tmp_path / "study", **named)
    assert not (tmp_path / "study/study.toml").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "file",
    [
        "clinc_scope/cases.csv",
        "complaints_choice/cases_jev.csv",
        "complaints_choice/cases_diffusiongemma.csv",
    ],
)
def test_both_take_the_same_columns_of_public_files(tmp_path, shared, file):
    assert of_check(shared / file) == of_init(shared / file, tmp_path / "study")


@pytest.mark.parametrize("classes", [("None", "Minor", "Major"), ("N/A", "Pass", "Fail")])
@pytest.mark.parametrize("per_option", [False, True])
def test_a_class_may_be_spelt_like_an_empty_cell(tmp_path, classes, per_option):
    model = {"predicted": "answer", "confidence": "sure"}
    if per_option:
        model = {f"p_{name}": k for k, name in enumerate(classes)}
    path = saved(tmp_path / "t.csv", cases({"text": "prose", "label": "truth"} | model, classes))
    pairs = read_pairs(read_table(path), classifier=True)
    assert sorted(pairs.choices.options) == sorted(classes) and sum(pairs.outcomes) == 45
    of_init(path, tmp_path / "study")
    written = tomllib.loads((tmp_path / "study/study.toml").read_text())
    assert written["question"]["options"] == sorted(classes)


@pytest.mark.slow
@pytest.mark.parametrize("classes", [("None", "Minor", "Major"), ("N/A", "Pass", "Fail"), WORDS])
def test_the_written_study_measures_what_check_does(project, nullband, classes):
    path = project.save("t.csv", cases(CHURN | {"text": "prose"}, classes))
    checked = nullband("check", path, "--json").json
    nullband("init", project.root, "--from", path, "--outcome", "churn")
    assert project.run("main").problems == []
    verdict = project.verdict("main")
    assert (
        (verdict["n"], verdict["agreement"]) == (checked["n"], checked["agreement"]) == (60, 0.75)
    )
    assert verdict["ece"] == pytest.approx(checked["ece"])


def test_one_low_score_does_not_turn_a_confidence_into_a_probability_of_true(tmp_path):
    rows = list(cases(CHURN))
    rows[7]["prediction_score"] = 0
    with pytest.raises(NullbandError, match="how sure a prediction was"):
        of_check(saved(tmp_path / "t.csv", rows))


def test_a_model_that_always_says_no_with_a_high_score_is_sure_of_no():
    table = parse_table(b"y,pred,score\n0,0,0.9\n1,0,0.7\n0,0,0.8", "t")
    assert guess_columns(table, NamedColumns()).model == TopAnswer("pred", "score")


def test_a_column_of_marks_wins_where_answers_are_right_without_being_equal():
    text = b"gold,predicted,confidence,correct\nfig,fig,.9,1\nyam,a yam,.8,1\npear,fig,.6,0"
    found = guess_columns(parse_table(text, "t"), NamedColumns())
    assert (found.outcome, found.model) == ("correct", OneProbability("confidence"))


@pytest.mark.parametrize("kept", [1, 2])
def test_a_ranked_list_of_classes_gives_its_top_answer(kept):
    lines = []
    for label, *ranked in [("POS", "NEG", "POS"), ("POS", "POS", "NEG"), ("NEG", "NEG", "POS")]:
        scores = [{"label": ranked[0], "score": 0.7}, {"label": ranked[1], "score": 0.3}]
        lines.append(json.dumps({"label": label, "prediction": scores[:kept]}))
    pairs = read_pairs(parse_table("\n".join(lines).encode(), "t"), classifier=True)
    assert (pairs.probabilities, pairs.outcomes) == ([0.7] * 3, [False, True, True])


@pytest.mark.parametrize("outcome", ["gold", "label"])
def test_answers_in_another_table_are_read_beside_the_labels(tmp_path, outcome):
    (folder := tmp_path / "data").mkdir()
    saved(folder / "cases.csv", cases({"text": "prose"}))
    saved(folder / "truth.csv", cases({outcome: "truth"}))
    saved(folder / "model.csv", cases({"label": "answer", "score": "sure"}))
    assert of_init(folder, tmp_path / "study") == top(outcome, "label", "score") | {
        "text": ["text"]
    }
    assert "truth.csv" in (tmp_path / "study/study.toml").read_text().partition("[rounds")[2]


def test_a_copy_of_the_labels_in_the_models_table_is_no_prediction(tmp_path):
    (folder := tmp_path / "data").mkdir()
    saved(folder / "cases.csv", cases({"text": "prose", "label": "truth"}))
    saved(folder / "model.csv", cases({"label": "truth", "score": "sure"}))
    assert "answer" not in of_init(folder, tmp_path / "study")


def test_every_output_starts_with_the_columns(tmp_path, nullband):
    path, line = (
        saved(tmp_path / "t.csv", cases(STAYED)),
        'Columns: outcome "Stayed", answer "Label"',
    )
    named = ("--outcome", "Stayed", "--answer", "Label")
    assert nullband("check", path, *named).out.startswith(line)
    assert nullband("check", path, *named, "--json").json["columns"] == top(*STAYED)


@pytest.mark.slow
def test_the_panel_and_a_plan_start_with_the_columns(tmp_path, nullband):
    path = saved(tmp_path / "t.csv", cases(CHURN))
    nullband("check", path, "--html", tmp_path / "p.html")
    assert "prediction_score" in (tmp_path / "p.html").read_text("utf-8").partition("</header>")[0]
    assert nullband("plan", path, "--pool", 100).err.startswith('Columns: outcome "Churn"')
