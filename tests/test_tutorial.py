"""The tutorial and the guides, step by step, with the output that they show."""

import csv
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.test_docs import GUIDES, ROOT, blocks


def page(name):
    return ROOT / f"docs/{name}.md"


def label(served, most):
    """A person who goes by the ticket's own words."""
    card = served.post("show")
    for _ in range(most):
        text = card["case"]["text"]
        urgent = any(words in text for words in ("can work", "cannot pay", "losing"))
        calm = any(words in text for words in ("No rush", "next month", "idea"))
        fault = any(words in text for words in ("down", "error", "blocked", "load", "crashed"))
        answer = "yes" if urgent or (fault and not calm) else "no"
        card = served.post("label", handle=card["case"]["handle"], label=answer)
    served.process.kill()


def append(name, text):
    with Path(name).open("a") as file:
        file.write(f"\n{text}")


def output(*words):
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def follow(tmp_path, nullband, monkeypatch):
    """Does what a page says, as a reader who starts in the checkout.

    Settings go to the end of `study.toml`, and Python to the file that its first line names.
    A `text` block is part of the last output, wrapped in any way, with `...` for what is left out.
    """
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    monkeypatch.chdir(tmp_path)

    def run(command):
        program, *words = shlex.split(command.replace("~", str(tmp_path)), comments=True)
        match program, *words:
            case "cd", folder:
                monkeypatch.chdir(folder)
            case "nullband", "label", *_:
                label(nullband.serve(*words), 30)
            case "nullband", "serve":
                assert nullband.serve("serve", "--port", "0").request("/healthz")[0] == 200
            case "nullband", *_:
                return nullband(*words, status=int("# Exits 1" in command)).out
            case _:
                return output(sys.executable if program == "python" else program, *words)
        return ""

    def follow(name):
        said = ""
        for kind, text in blocks("sh toml python text", page(name)):
            if kind == "sh":
                said = [run(command) for command in re.split(r"\n| && ", text.strip())][-1]
            elif kind == "toml":
                append("study.toml", text)
            elif kind == "text":
                for part in text.split("...\n"):
                    assert " ".join(part.split()) in " ".join(said.split()), said
            elif named := re.match(r"# (\w+\.py)\n", text):
                append(named[1], text)
            else:
                said = output(sys.executable, "-c", text)

    return follow


@pytest.mark.slow
def test_the_tutorial_leads_to_a_deployment_a_team_and_a_new_model(follow):
    follow("tutorial")
    follow("serving")
    assert Path("warehouse/records/main.html").exists()
    follow("switching")
    old, new = (json.loads(Path(name).read_text()) for name in ("policy.json", "new.json"))
    assert new["accept"] and new["accept"] != old["accept"]


@pytest.mark.slow
def test_a_classifiers_weak_class_goes_to_a_person(follow):
    follow("classifier")
    rows = csv.DictReader(Path("decisions.csv").read_text("utf-8-sig").splitlines())
    assert {row["answer"] for row in rows if row["decision"] == "accept"} == {"billing", "delivery"}


@pytest.mark.slow
def test_a_judges_log_leads_to_a_gate(follow):
    follow("judges")
    policy = json.loads(Path("judge.json").read_text())
    assert policy["accept"] and not policy["reject"]


@pytest.mark.slow
def test_a_rare_class_is_certified_from_few_guided_labels(follow, nullband):
    follow("rare")
    [sealed] = nullband("sql", "select count(*) as n from labels", "--json").json
    assert 0 < sealed["n"] <= 200


@pytest.mark.slow
def test_not_yet_leads_to_a_first_try_certificate(follow, nullband):
    follow("improving")
    [main] = nullband("run", "main", "--json").json
    assert (main["clearance"], main["try_number"], main["look_level"]) == ("certified", 1, 0.04)


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_no_command_stands_where_it_would_not_be_run(guide):
    text = guide.read_text("utf-8")
    assert set(re.findall(r"```(\w+)", text)) <= {"sh", "toml", "python", "text"}
    assert re.findall(r"`nullband [^`]*`", text) == []


def test_the_tutorial_needs_at_most_ten_of_our_words_and_explains_each_at_once():
    """Its prose and the output that it shows count. Names in settings and code do not."""
    text = page("tutorial").read_text("utf-8")
    text = re.sub(r"```(sh|toml|python)\n.*?```|`[^`\n]+`|\]\(.*?\)", "", text, flags=re.S)
    terms = re.findall(r"^\| (?!Word )(?:The )?(.+?) \|", page("glossary").read_text("utf-8"), re.M)
    forms = {"Certificate": r"certif\w+", "Calibration": r"\w*calibrat\w+", "Try": "try|tries"}
    forms |= {"Seal": r"seal\w*"}
    first = {
        term: re.search(rf"(\*?)\b({forms.get(term, f'{term}s?')})\b", text, re.I) for term in terms
    }
    used = {term: found for term, found in first.items() if found}
    assert 0 < len(used) <= 10, list(used)
    assert [term for term, found in used.items() if not found[1]] == []
