"""Appeals in rounds: who is repeated, what stays hidden, and what a hopeful user cannot gain."""

import json
import shutil
from datetime import timedelta

import polars as pl
import pytest

from nullband import NullbandError
from nullband.ledger import Ledger
from nullband.ledger.records import FROM_PAGE, GivenLabel
from nullband.rounds.facts.status import status
from nullband.rounds.guided import Pool, pass_over
from nullband.rounds.labels.looks import (
    BATCH,
    due_looks,
    one_look,
    record_looks,
    seal_look,
    under_appeal,
)
from nullband.rounds.measured import measurements
from nullband.rounds.tries import guide_level
from nullband.stats.cutoffs.appeals import decoys
from nullband.store.lineage import CERTIFIED, RESULTS
from tests.support.appeals import ASKING, COLUMNS, LABEL, OTHER, appealing, slipping
from tests.support.guided import ANALYSIS, guided
from tests.support.studies import RECORDED, Project
from tests.support.vendor import truth_reply


def look(project, case, number, label, name="ben"):
    round_ = project.round()
    with round_.writing() as entry:
        given = GivenLabel(label, name, False, "")
        seal_look(round_, entry, case, number, given, source=FROM_PAGE)


def label(project, ids, name="ana", flipped=False):
    round_, rows = project.round(), {row["id"]: row for row in project.rows}
    with round_.writing() as entry:
        round_.freeze_question(entry)
        for case in ids:
            own = OTHER[rows[case]["label"]] if flipped else rows[case]["label"]
            given = GivenLabel(LABEL[own], name, False, "")
            entry.seal_one(case, given, exposed=False, source=FROM_PAGE)


def repeat_all(project, leave=0, but=""):
    truth = {row["id"]: LABEL[row["again"]] for row in project.rows}
    while (
        due := due_looks(project.round()).filter(pl.col("case_id") != but).sort("case_id")[leave:]
    ).height:
        case, number = due.row(0)  # One look can make the guard's others needless.
        look(project, case, number, truth[case])


def slips(project):
    return {row["id"] for row in project.rows if row["label"] != row["again"]}


def by_hand(project, n=120):
    project.fill(slipping(n), analysis=ANALYSIS, rounds={"first": {"appeals": True}}).seal()
    return project.ids()


@pytest.mark.slow
def test_a_random_round_is_labelled_run_repeated_and_run(project):
    notes = appealing(project, labeller="ana").run().notes
    assert "nullband label first" in " ".join(notes)
    ids = project.ids()
    repeats = slips(project) | set(pl.Series(ids).filter(decoys(0, ids)))
    assert set(due_looks(project.round())["case_id"]) == repeats > slips(project)
    assert set(under_appeal(project.round())) == set(ids)
    assert status(project.study, "first")["to_label"] == len(repeats)
    for table in ("answers", "judgements", "mistakes", "verdicts", "looks"):
        assert project.table(table) == []
    assert project.rows[0]["probability"] not in project.round().ledger.path.read_text()

    repeat_all(project)
    project.run()
    assert under_appeal(project.round()).is_empty()
    pairs = project.table("judgements")
    assert {row["case_id"] for row in pairs if row["label"] != row["answer"]} == slips(project)
    assert {row["case_id"] for row in pairs if row["third_label"]} == slips(project)
    assert set(project.ids("looks")) == repeats
    assert project.round().ledger.verify()[0] > 0


@pytest.mark.slow
def test_stopping_before_the_last_repeat_shows_nothing_and_has_spent_the_try(project):
    appealing(project).run(steps=ASKING)
    repeat_all(project, leave=1)
    project.run(steps=ASKING)
    assert project.table("cutoffs") == project.table("answers") == []
    [spent] = project.round().state.facts.tries
    assert (spent["number"], spent.get("free")) == (1, None)


@pytest.mark.slow
def test_no_run_tells_about_one_case(project):
    ids = by_hand(project)
    label(project, ids[: BATCH - 1])
    assert slips(project) & set(ids[: BATCH - 1])
    project.run(steps=ASKING)
    assert due_looks(project.round()).is_empty()
    assert project.table("answers") == []
    label(project, ids[BATCH - 1 : BATCH + 5])
    project.run(steps=ASKING)
    repeat_all(project)
    project.run(steps=ASKING)
    assert project.ids("judgements") == ids[:BATCH]
    assert project.table("measurements")[0]["lost"] == 0


@pytest.mark.slow
def test_a_look_is_final_and_is_taken_only_when_due(project):
    appealing(project).run(steps=ASKING)
    case = min(slips(project))
    agreed = next(c for c in project.ids() if c not in due_looks(project.round())["case_id"])
    look(project, case, 2, "true")
    for refused in ((case, 2), (agreed, 2)):
        with pytest.raises(NullbandError, match="cannot be changed"):
            look(project, *refused, "false")


@pytest.mark.slow
def test_a_repeat_goes_to_someone_else_or_comes_well_after(project, monkeypatch):
    ids = by_hand(project)
    label(project, ids)
    project.run(steps=ASKING)
    alone = due_looks(project.round(), "ana")
    every = set(due_looks(project.round())["case_id"])
    assert set(alone["case_id"]) == every - set(ids[-20:]) != every
    monkeypatch.setattr("nullband.rounds.labels.looks.TIME_BETWEEN", timedelta(minutes=-1))
    alone = due_looks(project.round(), "ana")
    assert set(alone["case_id"]) == every
    case = min(slips(project))
    look(project, case, 2, LABEL[project.rows[0]["again"]])
    assert due_looks(project.round(), "Ana")["case_id"].to_list() == [case]
    assert due_looks(project.round(), "ben").height == alone.height


@pytest.mark.slow
def test_appeals_cannot_be_switched_on_after_the_results(project):
    appealing(project, appeals=False).run(steps=ASKING)
    before = project.table("cutoffs")
    appealing(project, label_column=COLUMNS)
    assert "its appeals (frozen as False)" in str(project.run(steps=ASKING).problems)
    assert (project.table("cutoffs"), project.table("looks")) == (before, [])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"labels_from": "first"}, "nobody has seen"),
        ({"same_cases_as": "first"}, "nobody has seen"),
        ({"purpose": "triage"}, "leave out appeals"),
        ({"cascade": ["m", "n"]}, "single looks"),
        ({"labels": "cases.csv", "label_column": ["label", "again", "Label"]}, "three different"),
        ({"labels": "cases.csv", "label_column": COLUMNS, "appeals": False}, "need appeals"),
    ],
)
def test_what_appeals_cannot_serve_is_refused(project, settings, message):
    rounds = {"first": {}, "second": {"appeals": True} | settings}
    project.fill(5, rounds=rounds, models={"m": RECORDED, "n": RECORDED})
    with pytest.raises(NullbandError, match=message):
        project.round()


@pytest.mark.slow
@pytest.mark.parametrize("draw", ["random", "guided"])
def test_a_back_test_counts_looks_and_reads_a_later_one_only_when_due(project, draw):
    # With more slips that all go one way, the guard would repeat further cases.
    appealing(project, slipping(600, 100), label_column=COLUMNS, sample=200, draw=draw)
    summary = project.run()
    state, ids = project.round().state, project.ids("labels")
    assert (summary.problems, under_appeal(project.round()).to_list()) == ([], [])
    assert len(ids) + state.mark.looks <= 200
    repeats = slips(project) & set(ids) | set(pl.Series(ids).filter(decoys(0, ids)))
    assert set() < set(state.looks()["case_id"]) <= repeats
    assert draw == "guided" or set(state.looks()["case_id"]) == repeats
    assert status(project.study, "first")["to_label"] == 0
    head = project.round().ledger.head
    project.run(steps=ASKING)
    assert project.round().ledger.head == head


def test_appeals_are_for_one_question_at_a_time(project):
    del project.settings["question"]
    questions = {"a": {"text": "Is it so?"}, "b": {"text": "Is it thus?"}}
    project.fill(5, questions=questions, rounds={"first": {"appeals": True}})
    with pytest.raises(NullbandError, match=r'one question at a time.*questions = \["a"\]'):
        project.round()
    project.set(rounds={"first": {"appeals": True, "questions": ["a"]}})
    assert project.round().settings.appeals


@pytest.mark.slow
def test_a_hosted_model_is_asked_once_and_its_answers_are_held(project, nullband, vendor):
    appealing(project, slipping(40), labeller="ana").set(models={"m": vendor.entry()})
    scores = {row["text"]: float(row["probability"]) for row in project.rows}
    vendor.reply = lambda request: truth_reply(
        next(p for text, p in scores.items() if text in json.dumps(request))
    )
    said = nullband("run", "--yes", study=project)
    stored = said.out + said.err + project.round().ledger.path.read_text()
    assert not [row for row in project.rows if row["probability"] in stored]
    assert project.table("answers") == project.table("mistakes") == []
    assert slips(project) <= set(due_looks(project.round())["case_id"])
    repeat_all(project)
    project.run(steps=ASKING)
    pairs = project.table("judgements")
    assert len(pairs) == len(vendor.requests) == 40
    assert {row["case_id"] for row in pairs if row["third_label"]} == slips(project)


@pytest.mark.slow
def test_a_continued_walk_is_the_one_that_the_ledger_gives(project):
    guided(project, list(slipping(600, 8)), sample=150, appeals=True).run(steps=ASKING)
    pool, truth = Pool(project.round()), {row["id"]: LABEL[row["again"]] for row in project.rows}
    walk = pool.walk(level := guide_level(project.round()))
    for step in range(25):
        if step == 24:
            pass_over(project.round(), [case := pool.ids[walk.next_case()]])
        elif step % 3:
            given = GivenLabel("" if step == 22 else truth[case], "ben", False, "")
            with (round_ := project.round()).writing() as entry:
                record_looks(round_, entry, one_look(case, 1 + step % 3, given), source=FROM_PAGE)
        else:
            label(project, [case := pool.ids[walk.next_case()]], flipped=step == 6)
            label(project, [case], flipped=step % 2 == 0)
        assert pool.continued(walk, [case]) is walk
        fresh = pool.walk(level)
        for name in ("labels", "later", "by_another"):
            assert getattr(walk, name).tolist() == getattr(fresh, name).tolist()
        assert (walk.spent, walk.due_looks()) == (fresh.spent, fresh.due_looks())
        assert walk.next_case() == fresh.next_case()
    assert walk.by_another.any()
    assert (walk.later[:, 1] >= 0).any()


@pytest.mark.slow
def test_later_looks_that_are_filled_in_after_the_answers_are_refused(project):
    rows = list(slipping())
    appealing(project, [row | {"again": ""} for row in rows], label_column=COLUMNS)
    project.run(steps=ASKING)
    problems = project.fill(rows).run(steps=ASKING).problems
    assert "is not what it was when the model was asked" in str(problems)
    assert project.round().state.mark.looks == 0


@pytest.mark.slow
def test_changing_a_guided_label_does_not_escape_its_appeal(project):
    guided(project, list(slipping(300, 1)), appeals=True).run(steps=ASKING)
    label(project, ids := project.ids()[:3])
    label(project, ids, flipped=True)
    project.run(steps=ASKING)
    assert (
        set(due_looks(project.round())["case_id"]) == set(ids) == set(project.ids("broken_seals"))
    )


@pytest.mark.slow
def test_a_model_that_comes_after_the_answers_were_shown_has_single_looks(project):
    appealing(project, label_column=COLUMNS).run(steps=ASKING)
    project.set(models={"m": RECORDED, "n": RECORDED}).run(steps=ASKING)
    assert {m.model: m.appeals for m in measurements(project.round())} == {"m": True, "n": False}


@pytest.mark.slow
def test_a_pilot_repeats_a_few_random_cases_before_it_is_run(project):
    project.fill(slipping(), rounds={"first": {"purpose": "pilot"}}).seal()
    label(project, project.ids())
    assert 15 < (repeats := due_looks(project.round()).height) <= 40
    repeat_all(project)
    project.run(steps=ASKING)
    assert [row["at_random"] for row in project.table("looks")] == [True] * 2 * repeats
    assert len(project.table("judgements")) == 120


@pytest.mark.slow
def test_looks_from_two_copies_are_merged_and_kept_by_a_checkpoint(project, tmp_path, monkeypatch):
    appealing(project).run(steps=ASKING)
    other = Project(shutil.copytree(project.root, tmp_path / "other"))
    one, two = sorted(slips(project))[:2]
    look(project, one, 2, "true")
    look(other, two, 2, "false", "cy")
    path = project.round().ledger.path
    path.write_text(path.read_text() + other.round().ledger.path.read_text().splitlines(True)[-1])
    assert project.round().ledger.merge()
    monkeypatch.setattr("nullband.ledger.ledger.EVERY_BYTES", 1)
    for _ in range(2):
        state = Ledger(project.study, "first").read()
        assert state.looks()["case_id", "labeller"].rows() == [(one, "ben"), (two, "cy")]
        assert state.answers("m", "p").is_empty()


@pytest.mark.slow
def test_a_look_that_is_skipped_exposed_or_impossible_loses_its_appeal(project):
    appealing(project, labeller="ana").run(steps=ASKING)
    skipped, seen, gone = sorted(slips(project))[:3]
    look(project, skipped, 2, "")
    with project.round().writing() as entry:
        entry.record("view", viewer="ben", cases=[seen])
    repeat_all(project, but=gone)
    project.fill([row for row in project.rows if row["id"] != gone]).run(steps=ASKING)
    pairs = project.table("judgements")
    assert {row["case_id"] for row in pairs if row["second_label"] == ""} == {skipped, seen, gone}


@pytest.mark.slow
def test_a_corrected_file_of_labels_is_no_later_look(project):
    appealing(project).run(steps=ASKING)
    due = due_looks(project.round())["case_id"].sort()
    project.flip(*slips(project))
    project.agree()
    project.run(steps=ASKING)
    assert due_looks(project.round())["case_id"].sort().equals(due)
    assert project.table("answers") == []


@pytest.mark.slow
def test_a_case_is_repeated_if_any_model_needs_it(project):
    rows = [row | {"other": row["probability"]} for row in slipping()]
    agreed = next(row for row in rows[1:] if not decoys(0, [row["id"]])[0])
    agreed["other"] = 1 - float(agreed["probability"])
    appealing(project, rows).set(models={"m": RECORDED, "n": RECORDED | {"probability": "other"}})
    project.run(steps=ASKING)
    assert {agreed["id"], *slips(project)} <= set(due_looks(project.round())["case_id"])


@pytest.mark.slow
@pytest.mark.parametrize("draw", ["random", "guided"])
def test_no_table_depends_on_a_held_answer(project, tmp_path, draw):
    """Two studies differ only in which of two cases the model gets wrong."""
    found = []
    for own, wrong in ((project, 0), (Project(tmp_path / "other"), 1)):
        rows = list(slipping(300, 10**6))[1:]
        settings = {"appeals": True, "draw": draw, "sample": 200}
        own.fill(rows, analysis=ANALYSIS, rounds={"first": settings}).run(steps=ASKING)
        by_id = {row["id"]: row for row in rows}
        ids = own.ids()[:30]
        alike = [c for c in ids[:BATCH] if by_id[c]["label"] == "yes" and not decoys(0, [c])[0]]
        by_id[alike[wrong]]["label"] = "no"
        label(own, ids)
        own.run()
        found.append(
            {
                name: own.table(name)
                for name in (*CERTIFIED, *RESULTS, "rates", "answers", "mistakes")
            }
        )
    assert found[0] == found[1]
    assert found[0]["answers"] == found[0]["mistakes"] == []


@pytest.mark.slow
def test_calibration_and_the_rate_are_those_of_first_looks(project, tmp_path):
    single = Project(tmp_path / "single")
    appealing(project, slipping(300), sample=120, labeller="ana").run()
    repeat_all(project)
    project.run()
    appealing(single, slipping(300), sample=120, appeals=False).run()
    for figure in ("ece", "n", "rate"):
        assert project.verdict()[figure] == single.verdict()[figure] is not None
