"""Paths that the user names for a result."""

import os

import pytest

from nullband import Policy
from nullband.stages.charts import charts

CHECK = ("check", "--example", "calibrated")
WRITERS = [
    ((*CHECK, "--html"), "panel.html"),
    ((*CHECK, "--policy"), "policy.json"),
    (("policy", "first", "--out"), "policy.json"),
    (("report", "first", "--out"), "panel.html"),
    (("report", "first", "--anonymise", "--out"), "panel.html"),
]


@pytest.fixture
def measured(project, monkeypatch):
    project.fill(1500).run()
    monkeypatch.chdir(project.root)
    return project


@pytest.mark.slow
def test_a_slip_in_the_path_loses_nothing(measured, nullband):
    charts(measured.study, "first")
    os.mkfifo("pipe")
    kept = [measured.root / name for name in ("study.toml", "ledger/first.jsonl", "cases.csv")]
    before = [path.read_bytes() for path in kept]
    for command, _ in WRITERS:
        for path in kept:
            assert "left alone" in nullband(*command, path, status=2).err
        assert "not an ordinary file" in nullband(*command, "pipe", status=2).err
    assert [path.read_bytes() for path in kept] == before


@pytest.mark.slow
def test_a_folder_is_written_into_and_an_earlier_result_is_replaced(measured, nullband):
    for command, name in WRITERS:
        nullband(*command, ".")
        earlier = (measured.root / name).replace(measured.root / "no suffix")
        inode = earlier.stat().st_ino
        nullband(*command, earlier)
        assert earlier.stat().st_ino != inode
    nullband(*WRITERS[-1][0], ".")  # The summary beside the panel is there by now.


def test_the_summary_does_not_replace_a_text_of_the_same_name(measured, nullband):
    measured.write("findings.md", "My own words.")
    told = nullband("report", "first", "--anonymise", "--out", "findings.html", status=2)
    assert "findings.md exists" in told.err
    assert (measured.root / "findings.md").read_text() == "My own words."
    assert not (measured.root / "findings.html").exists()


def test_a_link_is_written_through(nullband, tmp_path):
    (live := tmp_path / "live.json").touch()
    (link := tmp_path / "link.json").symlink_to(live)
    nullband(*CHECK, "--policy", link)
    assert link.is_symlink() and Policy.load(live).decide(0.0) == "reject"
