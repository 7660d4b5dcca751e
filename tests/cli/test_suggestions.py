"""A suggested command works from where the user stands, and `--help` finds the others."""

import re
import shlex
import shutil

import pytest
from typer.main import get_command

from nullband.core.suggestions import for_study, wrap
from nullband_cli.main import app
from nullband_cli.tasks import TASKS
from tests.support.studies import generated, write_csv


@pytest.mark.parametrize(
    "command",
    [
        "nullband run",
        "nullband run a-1 --retry-failed",
        "nullband policy a --question q --model 'my model' --cascade",
        "nullband clear live --question q --reason TEXT",
        "nullband labels export a FILE --labeller NAME",
        "nullband token add NAME --role owner",
        "nullband ui",
    ],
)
def test_a_command_names_the_study_at_its_end_and_stays_on_one_line(command):
    assert for_study(f"Do: {command}. Then", "a b") == f"Do: {command} --study 'a b'. Then"
    assert command in wrap(f"Now do this: {command}", 14)


@pytest.mark.parametrize(
    ("file", "fitted"), [("p.json", "'a b/p.json'"), ("'p q'", "'a b/p q'"), ("/p.json", "/p.json")]
)
def test_a_suggested_file_is_still_written_into_the_study(file, fitted):
    said = for_study(f"nullband policy a --out {file}", "a b")
    assert said == f"nullband policy a --out {fitted} --study 'a b'"


def test_a_table_without_text_suggests_a_check_that_runs(nullband, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [{key: row[key] for key in ("probability", "label")} for row in generated(40)]
    (tmp_path / "my data").mkdir()
    write_csv(tmp_path / "my data" / "pairs.csv", rows)
    told = nullband("init", "study", "--from", "my data", status=2).err
    assert "40 measured" in nullband(*shlex.split(re.search("nullband (check .*)", told)[1])).out


def test_prose_and_commands_without_a_study_are_left_alone():
    text = "nullband cannot know. `nullband run` prints it. Try nullband check FILE"
    assert for_study(text, "a") == text


@pytest.mark.slow
@pytest.mark.parametrize("flag_first", [False, True])
def test_suggestions_lead_to_a_policy_from_another_folder(
    project, nullband, tmp_path_factory, monkeypatch, flag_first
):
    rows = [row | {"label": "yes" if row["probability"] > 0.5 else "no"} for row in generated(200)]
    project.fill(rows)
    here = tmp_path_factory.mktemp("elsewhere")
    shutil.copytree(project.root, here / "Jo's study")
    monkeypatch.chdir(here)
    monkeypatch.setenv("NULLBAND_STUDY", "")
    flag = ["--study", "Jo's study"]
    said = nullband(*([*flag, "status"] if flag_first else ["status", *flag])).out
    for step in ("run", "policy"):
        monkeypatch.setenv("NULLBAND_STUDY", "")  # A new command starts with the shell's own.
        said = nullband(*shlex.split(re.search(rf"nullband ({step} .*)", said)[1])).out
    assert (here / "Jo's study" / "policy.json").exists()
    monkeypatch.chdir("Jo's study")
    assert "--study" not in nullband("status", "--study", ".").out


def test_a_new_study_is_named_in_its_next_step(nullband, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "nullband preview first --study 'my study'\n" in nullband("init", "my study").err


def test_a_document_that_quotes_a_command_is_shown_as_it_is(project, nullband):
    project.fill([row | {"text": f"nullband run a, {row['id']}"} for row in generated(5)])
    said = nullband("preview", "first", "--limit", 2, "--study", project.root)
    assert "nullband run a, " in said.out
    assert f"more: nullband preview first --study '{project.root}' | less" in said.out
    assert f"Next: nullband run first --study '{project.root}'\n" in said.err


def test_help_lists_every_command_by_task_and_whole_at_80_columns(nullband, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    commands, said = get_command(app).commands, nullband("--help").out
    assert sorted(name for names in TASKS.values() for name in names) == sorted(commands)
    assert all(f"\n{task}:\n" in said for task in TASKS)
    assert max(map(len, said.splitlines())) <= 80
    for command in commands.values():
        assert "".join(command.help.partition("\n\n")[0].split()) in "".join(said.split())
    for group in ("labels", "token"):
        assert not re.search(r"\w\.\.\.$", nullband(group, "--help").out, re.MULTILINE)
