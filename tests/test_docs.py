"""The commands and snippets of the manual."""

import json
import re
import shlex
import subprocess
import sys
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import get_args

import pytest
import typer

import nullband as package
from nullband.core import analysis, question
from nullband.schemas.policy import Cut, PolicyContent
from nullband.study import models, settings
from nullband_cli.main import app
from tests.support.outputs import JARGON

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "warehouse/README.md", *sorted(ROOT.glob("docs/*.md"))]
# tests/test_tutorial.py follows these.
GUIDES = [
    ROOT / f"docs/{name}.md"
    for name in ("tutorial", "classifier", "judges", "rare", "serving", "improving", "switching")
]
REFERENCE = ["study", "commands", "providers", "labelling", "production", "dagster", "formats"]


def blocks(language, *pages):
    found = (re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.S) for page in pages)
    return [(kind, text) for page in found for kind, text in page if kind in language.split()]


def run_line(nullband, line):
    [program, *words] = shlex.split(line, comments=True)
    assert program == "nullband"
    if words[0] in ("label", "workbench"):
        served = nullband.serve(*words)
        assert served.request(f"/?token={served.token}")[0] == 200
        if words[:2] == ["label", "notes"]:  # The manual's way to an alarm.
            card = served.post("show")
            while card["case"]:
                card = served.post("label", handle=card["case"]["handle"], label="no")
    elif ">" in words:
        Path(words[-1]).write_text(nullband(*words[:-2]).out)
    else:
        assert nullband(*words, status=int("# Exits 1" in line)).out


@pytest.mark.slow
def test_the_readme_leads_to_a_study_of_ones_own(project, nullband, vendor, monkeypatch):
    monkeypatch.chdir(project.write("documents/a.md", "A note.").parents[1])
    for line in "".join(text for _, text in blocks("sh", PAGES[0])).splitlines():
        run_line(nullband, line)
        text = Path("study.toml").read_text()
        Path("study.toml").write_text(re.sub("# base_url = .*", f'base_url = "{vendor.url}"', text))
    assert vendor.requests == []


@pytest.mark.slow
def test_the_demo_and_then_the_manual(tmp_path, nullband, monkeypatch):
    monkeypatch.chdir(tmp_path)
    said = nullband("demo")
    assert "generated" in said.out and "Next: nullband report main --study demo " in said.err
    assert not JARGON.findall(said.out + said.err)
    monkeypatch.chdir("demo")
    pilot, main = nullband("run", "--json").json
    assert (pilot["clearance"], main["clearance"], main["n"]) == ("not_yet", "certified", 400)
    assert main["verdict"] == "miscalibrated"
    [(_, shown)] = [block for block in blocks("text", PAGES[0]) if "main · bayes" in block[1]]
    assert shown in nullband("run", "main").out
    assert main["copies"] < 20
    nullband("policy", "main", "--out", "first_policy.json")
    policy = json.loads(Path("first_policy.json").read_text())
    assert policy["accept"] and list(policy["certified_gates"]) == ["date_presence"]
    sent = nullband("preview", "main", "--json").json["payloads"]
    assert {tuple(payload) for payload in sent} == {("claim", "source_shape")}
    assert "[EMAIL]" in str(sent) and "@" not in str(sent)
    assert Path("warehouse/reports/main/cleanup.xlsx").exists()
    manual = [page for page in PAGES[1:] if page not in GUIDES]
    for kind, text in blocks("sh python toml", *manual):
        if text.startswith("[deployments."):
            Path("study.toml").write_text(f"{Path('study.toml').read_text()}\n{text}")
        # tests/privacy/test_recognising.py runs the example that needs spaCy.
        if kind == "python" and not text.startswith("import spacy"):
            subprocess.run([sys.executable, "-c", text], check=True)
        for line in text.splitlines() * (kind == "sh"):
            run_line(nullband, line)


@pytest.mark.parametrize("text", [text for _, text in blocks("toml", *PAGES)], ids=len)
def test_each_study_snippet_loads(project, text):
    own = tomllib.loads(text)
    if "questions" in own:
        del project.settings["question"]
    base = {"models": {"vendor": project.settings["models"]["m"]}, "rounds": {"first": {}}}
    if "from_deployment" in text:  # It follows the manual's round and deployment.
        base["rounds"]["main"] = {}
        base["deployments"] = {"notes": {"policy": "notes.json", "inbox": "demo_notes"}}
    study = project.set(**own | {key: base[key] | own.get(key, {}) for key in base}).study
    assert study.rounds.keys() >= own.get("rounds", {}).keys()


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES[1:], ids=lambda page: page.stem)
def test_a_page_opens_with_a_paragraph(page):
    assert re.match(r"# .*\n\n[A-Z`]", page.read_text("utf-8"))


def test_every_setting_and_command_is_in_the_manual():
    manual = " ".join(page.read_text("utf-8") for page in PAGES)
    sections = [analysis.Analysis, question.Question, *get_args(models.ModelEntry)]
    sections += [kind for kind in vars(settings).values() if hasattr(kind, "__dataclass_fields__")]
    names = {field.name for section in sections for field in fields(section) if not field.metadata}
    names |= {command.callback.__name__ for command in app.registered_commands}
    assert [name for name in names if not re.search(rf"`{name}\b|^{name} =", manual, re.M)] == []


def options_of(command):
    own = {name for option in command.params for name in option.opts + option.secondary_opts}
    return own.union(*map(options_of, getattr(command, "commands", {}).values()))


def test_every_option_in_the_reference_exists():
    reference = " ".join((ROOT / f"docs/{page}.md").read_text("utf-8") for page in REFERENCE)
    named = set(re.findall(r"(?<=[ `])--[a-z][a-z-]*", reference))
    assert "--require" in named
    assert named - options_of(typer.main.get_command(app)) == {"--help"}


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("formats", [*PolicyContent.__annotations__, *Cut.__annotations__]),
        ("commands", package.__all__),
    ],
)
def test_a_reference_page_has_every_name(page, names):
    text = (ROOT / f"docs/{page}.md").read_text("utf-8")
    assert [name for name in names if f"`{name}`" not in text] == []


def test_the_hand_written_manual_is_under_24_000_words():
    written = [page for page in PAGES if page.parent.name != "warehouse"]  # That one is generated.
    assert sum(len(page.read_text("utf-8").split()) for page in written) < 24_000
