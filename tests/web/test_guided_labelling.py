"""A guided round as its labellers meet it."""

import json
import re

import duckdb
import polars as pl
import pytest
from scipy.stats import spearmanr

from nullband.web.labelling.round_queue import RoundQueue
from nullband.web.labelling.session import Move, Session
from nullband.web.labelling.sheets import export_sheet
from tests.support.browsers import every_browser
from tests.support.guided import guided, label_on_page
from tests.support.runs import history
from tests.support.studies import read_csv, write_csv
from tests.support.vendor import truth_reply
from tests.web.browsing import open_page, press, text


@pytest.mark.slow
def test_several_labellers_may_pause_and_are_told_when_to_stop(project):
    guided(project).run()
    first = label_on_page(project, most=4, names=("ana", "rui"))
    project.run()
    assert project.verdict()["clearance"] == "not_yet"
    card = Session(RoundQueue(project.round())).show(Move("ana"))
    assert (card["left"], card["total"], card["at_most"]) == (56, 60, True)
    done = first + label_on_page(project, names=("ana", "rui"))
    assert len({row["id"] for row in done}) == len(done) <= 61
    card = Session(RoundQueue(project.round())).show(Move("ana"))
    assert (card["case"], card["left"], card["total"]) == (None, 0, len(done))
    project.run()
    assert project.verdict()["clearance"] == "certified"


def test_a_case_that_is_skipped_again_does_not_come_round_again(project):
    guided(project).run()
    label_on_page(project, most=2, skip=lambda row: True)
    session = Session(RoundQueue(project.round(), skipped=True))
    card, shown = session.show(Move("ana")), set()
    for _ in range(4):
        shown.add(card["case"]["text"])
        card = session.skip(Move("ana", handle=card["case"]["handle"], reason="Unclear."))
    assert len(shown) == 4


@pytest.mark.slow
def test_batches_through_sheets_end_in_a_certificate(project, nullband):
    path, labels = project.root / "sheet.csv", {r["id"]: r["label"] for r in guided(project).rows}
    export = ("labels", "export", "first", path, "--force")
    assert "score its pool first" in nullband(*export, study=project, status=2).err
    project.run()
    while project.table("rounds")[0]["to_label"]:
        assert "one batch" in nullband(*export, study=project).err
        write_csv(path, [row | {"label": labels[row["id"]]} for row in read_csv(path)])
        nullband("labels", "import", "first", path, study=project)
        project.run()
    assert "no case left" in nullband(*export, study=project, status=2).err
    assert len(project.table("labels")) <= 60
    assert project.verdict()["clearance"] == "certified"


def test_the_order_of_cases_does_not_follow_the_scores(project):
    guided(project, sample=480).run()
    export_sheet([project.round()], path := project.root / "sheet.csv", sealed_too=False)
    score = {row["id"]: float(row["probability"]) for row in project.rows}
    scores = [score[row["id"]] for row in read_csv(path)]
    likely = [p for p in scores if p > 0.9][:25]
    assert abs(spearmanr(likely, range(25)).statistic) < 0.5
    assert len({place % 5 for place, p in enumerate(scores) if p < 0.9}) > 2


@pytest.mark.slow
def test_nothing_that_a_labeller_can_reach_holds_an_unsealed_score(project, nullband, vendor):
    guided(project, pool=150, sections={"models": {"m": vendor.entry()}})
    score = {row["text"]: row["probability"] for row in project.rows}
    vendor.reply = lambda request: truth_reply(
        float(score.get(next(iter(re.findall(r"Note \w+\.", json.dumps(request))), ""), 0.5))
    )
    results = [nullband("run", "--yes", study=project)]
    sealed = {score[row["text"]] for row in label_on_page(project, most=8)}
    for command in (
        ("run",),
        ("status",),
        ("status", "--json"),
        ("preview", "first", "--json"),
        ("probe", "m", "--round", "first", "--repeats", 2, "--yes", "--json"),
        ("labels", "export", "first", project.root / "sheet.csv", "--all"),
    ):
        results.append(nullband(*command, study=project))
    server = nullband.serve("label", "first", study=project)
    texts = [repr(results), server.request(f"/?token={server.token}")[1]]
    texts += [repr(server.post(action, labeller="ana")) for action in ("show", "hold")]
    texts.append(history(project).decode("latin-1"))
    kinds = set()
    for path in filter(lambda p: p.is_file() and p.name != "cases.csv", project.root.rglob("*")):
        kinds.add(path.suffix)
        if path.suffix == ".parquet":
            texts.append(repr(pl.read_parquet(path.read_bytes()).rows()))
        elif path.suffix == ".duckdb":
            with duckdb.connect(path, read_only=True) as db:
                for (table,) in db.sql("show tables").fetchall():
                    texts.append(repr(db.sql(f'from "{table}"').fetchall()))
        else:
            texts.append(path.read_bytes().decode("latin-1"))
    assert kinds >= {".parquet", ".duckdb", ".html", ".jsonl", ".csv", ".json"}
    found = set(re.findall(r"0\.\d{7}31", "\n".join(texts))) & set(score.values())
    # A cutoff is the score of some case, and nothing says of which.
    rungs = [row for row in project.table("cutoffs") if row["method"] == "guided"]
    cutoffs = {f"{row['cutoff']:.9f}" for row in rungs}
    assert found - cutoffs == sealed - cutoffs


@pytest.mark.slow
@every_browser
def test_the_page_counts_down_from_the_budget_and_then_says_to_stop(project, nullband, page):
    guided(project, sample=30).run()
    open_page(page, server := nullband.serve("label", "first", study=project))
    assert "0 of 30 · at most 30 to go" in text(page, "#progress")
    press(page, "y")
    assert "1 of 30 · at most 29 to go" in text(page, "#progress")
    label_on_page(project, names=("",))
    press(page, "y")  # Its case was kept for it, also from another page under the same name.
    open_page(page, server)
    assert "You can stop" in text(page, "#finished-title")
