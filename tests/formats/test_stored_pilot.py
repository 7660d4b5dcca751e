"""A pilot that release 5e3b897 froze like any round. The cases in 2_pilot/ are generated."""

import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("2_pilot")


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.slow
def test_it_opens_as_its_first_variant_and_goes_on(project):
    shutil.copytree(STORED, project.root, dirs_exist_ok=True, ignore=lambda *_: ["__pycache__"])

    def run():
        assert project.run().problems == []
        rows = [(row["changed"], row["n"], row["current"]) for row in project.table("variants")]
        return rows, project.round().state.facts.answer_counts["own"]

    assert run() == ([(None, 16, True)], 16)
    assert (project.verdict()["n"], project.table("broken_seals")) == (16, [])
    edit(project.root / "own.py", "/ 100", "/ 200")
    assert run() == ([(None, 16, False), ("code", 16, True)], 32)
    edit(project.root / "own.py", "/ 200", "/ 100")
    assert run() == ([(None, 16, True), ("code", 16, False)], 32)
    # It keeps names, as that release did, until its projection is edited.
    assert "Maria" in project.table("projections")[0]["payload"]
    edit(project.root / "study.toml", '["text"]', '["text"]\nredact = ["note"]')
    assert run()[1] == 48
    assert "Maria" not in project.table("projections")[0]["payload"]
