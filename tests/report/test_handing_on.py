"""`report --out` and `--anonymise` for a round with several questions."""

import re

import pytest

from nullband.report.anonymise import anonymise
from nullband.store.lineage import READS
from nullband.store.schema import schemas
from tests.rounds.test_questions import rows, several
from tests.support.studies import RECORDED, Project

QUESTIONS = {
    "urgent": {"text": "Is it urgent?", "ruler": "Ask Hush Ltd."},
    "hush_team": {"text": "Which team, says zorba?", "type": "choice", "options": ["red", "blue"]},
}
OWN_WORDS = {
    *("verdict", "reason", "direction", "first_sealed_verdict", "earlier_verdict", "clearance"),
    *("hurdle_enough_cases", "hurdle_discriminates", "hurdle_calibration", "question_type"),
    *("barred_by", "held_back_by", "obstacle", "rare_answer", "cutoff_method", "method", "side"),
    *("signal", "predictor", "bucket", "mark", "weak", "figure", "draw", "standing", "measure"),
    *("purpose", "chosen_by", "first_day", "changed", "kind"),
}
"""The text columns that hold a date or a word of nullband's, and never one of the user's."""


@pytest.fixture(scope="module")
def asked(tmp_path_factory):
    cases = [
        {key.replace("team", "hush_team"): value for key, value in row.items()}
        | {"id": f"hush-{i}", "hush_desk": f"hush{i % 2}"}
        for i, row in enumerate(rows(80))
    ]
    project = several(
        Project(tmp_path_factory.mktemp("hush")),
        cases,
        QUESTIONS,
        corpus={"path": "cases.csv", "groups": ["hush_desk"]},
        models={"zorba": RECORDED | {"model": "hush-1"}, "hushmodel": RECORDED},
        rounds={"hushround": {"labels": "cases.csv", "labeller": "hush person"}},
    )
    assert project.run("hushround").problems == []
    return project


@pytest.mark.slow
def test_one_file_holds_every_question_and_its_links_lead_inside_it(asked, nullband, tmp_path):
    nullband("report", "hushround", "--out", tmp_path / "all.html", study=asked)
    assert [path.name for path in tmp_path.iterdir()] == ["all.html"]
    html = (tmp_path / "all.html").read_text("utf-8")
    assert re.findall("<h1>(.*?)</h1>", html)[1:] == [own["text"] for own in QUESTIONS.values()]
    page = re.sub("<svg.*?</svg>", "", html, flags=re.S)
    ids, links = re.findall(' id="(.*?)"', page), re.findall('<a [^>]*href="(.*?)"', page)
    assert len(set(ids)) == len(ids) and "#question-hush_team" in links
    assert set(links) <= {f"#{name}" for name in ids}


@pytest.mark.slow
@pytest.mark.parametrize("which", [(), ("--question", "hush_team")], ids=["all", "one"])
def test_anonymised_questions_keep_their_text_and_no_name(asked, nullband, which):
    told = nullband("report", "hushround", "--anonymise", *which, study=asked)
    for path in told.out.splitlines():
        text = (asked.root / path).read_text("utf-8")
        assert re.findall("(?i).{0,30}(?:hush|zorba).{0,30}", text) == []
        assert "Which team, says" in text and ("Is it urgent?" in text) == (not which)
    assert len(told.out.splitlines()) == 2


def test_no_text_column_passes_unless_it_is_known_to_hold_no_name():
    tables = {
        table: [
            {
                c.name: "group" if c.name in OWN_WORDS else "secret"
                for c in columns
                if c.type == "text"
            }
        ]
        for table in READS["charts"]
        for columns in [schemas()[table].columns]
    }
    for [row] in tables.values():
        if "name" not in row:
            row["kind"] = "local"
    [clean] = anonymise([tables], ["secret"])
    cells = [(table, *cell) for table in clean for row in clean[table] for cell in row.items()]
    assert [cell for cell in cells if cell[2] == "secret"] == []
