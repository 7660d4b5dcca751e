"""`init --from` writes a study that fits the data."""

import json
import os
import subprocess
import tomllib
from random import Random

import pytest

from tests.support.studies import generated


@pytest.fixture
def fitted(project, nullband):
    def fitted(source, *options):
        said = nullband("init", project.root, "--from", source, *options).out
        path = project.root / "study.toml"
        text = path.read_text()
        path.write_text(text.replace("[analysis]", "[analysis]\nworlds = 1000\nresamples = 200"))
        return tomllib.loads(text), said

    return fitted


@pytest.mark.slow
def test_recorded_truth_answers_are_measured_and_no_telling_column_is_used(project, fitted, shared):
    study, said = fitted(shared / "clinc_scope")
    assert study["projection"] == {"fields": ["excerpt"]} and "groups" not in study["corpus"]
    assert study["analysis"] == {}
    assert "split, intent, domain: each gives the label away" in said
    assert project.run("main").problems == []
    verdict = project.verdict("main")
    assert (verdict["n"], verdict["ece"]) == (2400, pytest.approx(0.05348, abs=1e-5))


@pytest.mark.slow
def test_a_choice_gets_its_options_and_a_column_for_each(project, fitted, shared):
    study, said = fitted(shared / "complaints_choice")
    assert len(study["question"]["options"]) == 10 and "cases_jev.csv" in said
    assert study["models"]["recorded"]["probability"] == "p_{option}"
    assert not {"choice", "confidence"} & set(study["corpus"].get("groups", ()))
    assert project.run("main").problems == []
    verdict = project.verdict("main")
    assert (verdict["n"], verdict["ece"]) == (1000, pytest.approx(0.1407, abs=1e-4))


@pytest.mark.slow
def test_a_labelled_corpus_runs_once_a_model_is_filled_in(project, fitted, shared):
    study, said = fitted(shared / "sms_spam/corpus.csv")
    assert "models" not in study and "Fill in" in said
    project.write("m.py", "def answer(p):\n    return 0.9 if '[' in p['excerpt'] else 0.1")
    with (project.root / "study.toml").open("a") as file:
        file.write('sample = 300\n[models.m]\nkind = "python"\nfunction = "m.py:answer"\n')
    assert project.run("main").problems == []
    assert project.verdict("main")["n"] == 300


@pytest.mark.slow
def test_an_export_with_its_own_names_is_understood(project, fitted):
    rows = [
        {
            "Ticket ID": row["id"],
            "Subject": f"About order {n}",
            "Body": f"{row['text']} Ana",
            "conversationId": f"t{n // 2}",
            "Customer name": "Ana Reis",
            "Language": ("en", "pt", "nl")[n % 3],
            "Queue": f"desk {row['label']}",
            "Urgent": row["label"] if n else "",
            "cost": 0.004,
            "urgent_prob": row["probability"],
        }
        for n, row in enumerate(generated(90))
    ]
    study, _ = fitted(project.save('my "tickets".csv', rows))
    assert study["corpus"] == {
        "path": 'my "tickets".csv',
        "id": "Ticket ID",
        "text": ["Subject", "Body"],
        "groups": ["Language"],
        "cluster": "conversationId",
    }
    assert study["projection"] == {"fields": ["excerpt"], "redact_columns": ["Customer name"]}
    assert study["models"]["recorded"]["probability"] == "urgent_prob"
    assert project.run("main").problems == []
    assert len(project.table("judgements", "main")) == 89


def test_a_table_without_ids_is_numbered_and_stars_are_a_number(project, fitted):
    rows = [
        {"id": 1, "review": row["text"], "stars": 1 + n % 5, "share": 0.5}
        for n, row in enumerate(generated(20))
    ]
    study, said = fitted(project.write("reviews.jsonl", "\n".join(map(json.dumps, rows))))
    assert (study["question"]["min"], study["question"]["max"]) == (1, 5)
    assert "reviews-numbered.jsonl" in said and "models" not in study
    assert project.seal("main").problems == []
    assert project.round("main").state.mark.seals == 15  # The pilot has the others.


def test_one_faulty_probability_is_named_by_the_run_and_does_not_hide_its_column(project, fitted):
    rows = list(generated(20))
    rows[3]["probability"] = "#DIV/0!"
    fitted(project.save("cases.csv", rows))
    assert 'row 5: "#DIV/0!" is not a probability' in str(project.run("main").problems)


def test_a_heading_that_gives_the_label_away_is_no_part_of_the_text(project, fitted):
    rows = [row | {"title": f"Closed as {row['label']}"} for row in generated(60)]
    study, said = fitted(project.save("cases.csv", rows))
    assert study["corpus"]["text"] == "text" and "title: each gives" in said


@pytest.mark.slow
@pytest.mark.parametrize("labelled", [False, True])
def test_a_folder_of_documents_takes_labels_and_answers_from_beside_them(project, fitted, labelled):
    rows = [r | {"id": f"{'ab'[n % 2]}/{r['id']}.md"} for n, r in enumerate(generated(40))]
    for row in rows:
        project.write(f"notes/{row['id']}", row.pop("text"))
    if labelled:
        project.save("notes/labels.csv", rows)
    study, _ = fitted(project.root / "notes")
    assert study["corpus"] == {"path": "notes", "groups": ["folder"]}
    if labelled:
        assert project.run("main").problems == [] and project.verdict("main")["n"] == 40
    else:
        project.seal("first")
        assert len(project.ids("cases", "first")) == 10


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        ("probability,label\n0.2,0\n0.9,1\n", "nullband check"),
        ("ham,See you at home\nspam,Win a prize\nham,Back at six\n", "no header row"),
    ],
)
def test_data_that_makes_no_study_leaves_nothing_behind(project, nullband, content, message):
    path = project.write("data.csv", content) if content else project.root / "data.csv"
    assert message in nullband("init", project.root, "--from", path, status=2).err
    assert not (project.root / "study.toml").exists()


@pytest.mark.parametrize(
    ("size", "blank", "pilot"), [(20, 0, 5), (100, 0, 30), (1000, 0, 200), (1000, 800, 50)]
)
def test_labelled_cases_are_split_between_a_pilot_and_the_main_round(
    project, fitted, size, blank, pilot
):
    rows = [
        {"id": row["id"], "text": row["text"], "label": "" if k < blank else row["label"]}
        for k, row in enumerate(generated(size))
    ]
    study, _ = fitted(project.save("cases.csv", rows))
    assert study["rounds"]["first"]["purpose"] == "pilot"
    for name in ("main", "first"):
        assert project.seal(name).problems == []
    assert not set(project.ids(name="first")) & set(project.ids(name="main"))
    seals = [project.round(name).state.mark.seals for name in ("first", "main")]
    assert seals == [pilot, size - blank - pilot]


def test_recorded_answers_get_no_pilot(project, fitted):
    study, _ = fitted(project.save("cases.csv", generated(100)))
    assert list(study["rounds"]) == ["main"]


def test_a_study_is_never_replaced(project, nullband):
    before = (project.fill(5).root / "study.toml").read_text()
    refused = nullband("init", project.root, "--from", project.root / "cases.csv", status=2)
    assert "exists" in refused.err and (project.root / "study.toml").read_text() == before


@pytest.mark.parametrize(
    ("truth", "answer", "sure", "names"),
    [
        ("gold", "label", "score", ("cat", "dog")),
        ("actual", "label", "score", ("0", "1")),
        ("target", "prediction_label", "prediction_score", ("0", "1")),
        ("true_label", "prediction", "probability", ("0", "1")),
        ("label", "verdict", "confidence", ("no", "yes")),
    ],
)
def test_a_prediction_is_the_model_and_never_the_label(project, fitted, truth, answer, sure, names):
    rows = [
        {"id": row["id"], "text": row["text"], answer: names[(k + (k % 4 == 0)) % 2]}
        | {sure: 0.6 + k / 200, truth: names[k % 2]}
        for k, row in enumerate(generated(60))
    ]
    study, _ = fitted(project.save("data.csv", rows))
    assert study["rounds"]["main"]["label_column"] == truth and "groups" not in study["corpus"]
    assert project.run("main").problems == []
    assert project.verdict("main")["agreement"] == 0.75


def partly_labelled(project, size, labels):
    picked = set(Random(0).sample(range(size), labels))
    rows = (
        row | {"probability": round(row["probability"]) * 0.98 + 0.01} for row in generated(size)
    )
    rows = (
        row | {"label": int((row["probability"] > 0.5) != (n % 50 == 0)) if n in picked else ""}
        for n, row in enumerate(rows)
    )
    return project.save("cases.csv", rows)


@pytest.mark.slow
@pytest.mark.parametrize(("typed", "at_random"), [(b"y\n", True), (b"\n", False)])
def test_a_terminal_is_asked_how_the_labelled_rows_were_picked(project, nullband, typed, at_random):
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed)
    line = ("init", project.root, "--from", partly_labelled(project, 60, 20))
    _, asked = nullband.start(*line, stdin=terminal, stderr=subprocess.PIPE).communicate(timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert "20 of the 60 cases have a label" in asked
    written = tomllib.loads((project.root / "study.toml").read_text())["rounds"]["main"]
    assert written.get("sampled_at_random", False) == at_random and "cases" not in written


@pytest.mark.slow
@pytest.mark.parametrize("runs_first", [False, True])
def test_a_few_random_labels_end_in_a_certificate_by_what_init_says(project, fitted, runs_first):
    study, said = fitted(partly_labelled(project, 5000, 200))
    assert not {"cases", "sampled_at_random"} & set(study["rounds"]["main"])
    assert "4,800 cases, counted as wrong" in said and "set sampled_at_random = true" in said
    if runs_first:
        project.run("main")
        assert project.verdict("main")["clearance"] != "certified"
    path = project.root / "study.toml"
    path.write_text(path.read_text().replace("# sampled_at_random", "sampled_at_random"))
    assert project.run("main").problems == []
    verdict = project.verdict("main")
    assert (verdict["n"], verdict["lost"], verdict["clearance"]) == (200, 0, "certified")
