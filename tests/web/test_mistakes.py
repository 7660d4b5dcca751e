"""`nullband mistakes`: what it shows, what it must not, and what a view does to later labels."""

import json
from zipfile import ZipFile

import polars as pl
import pytest

from nullband.core.errors import NullbandError
from nullband.ledger.records import GivenLabel
from nullband.results.pages import draw, headline, mistake_commands, panel_path
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.looks import seal_look
from nullband.web.labelling.queue import Step
from nullband.web.labelling.round_queue import RoundQueue
from nullband.web.mistakes.listing import MistakeFilter, MistakeList
from tests.inputs.tables.test_logs import LOGS
from tests.rounds.test_appeals import appealing, repeat_all, slipping, slips
from tests.rounds.test_questions import rows as with_questions
from tests.rounds.test_questions import several
from tests.support.axe import serious_faults
from tests.support.browsers import every_browser
from tests.support.studies import RECORDED, generated, read_csv
from tests.web.browsing import PHONE, settle

QUICK = {"worlds": 100, "resamples": 100}
FIRST = {"labels": "cases.csv"}
PILOT = FIRST | {"purpose": "pilot"}
ODD = '=HYPERLINK("x") <img src=x onerror="window.ran=1"> \x1b[31m é'


def cases(n):
    """The first is the surest mistake."""
    rows = [row | {"team": "ab"[k % 2], "note": ""} for k, row in enumerate(generated(n))]
    rows[0] |= {"text": ODD, "label": "no", "probability": 0.999, "note": "@a joke"}
    return rows


def wrong(rows):
    return {r["id"] for r in rows if (r["probability"] >= 0.5) != (r["label"] == "yes")}


def measured(project, n=60, **sections):
    corpus = {"path": "cases.csv", "groups": ["team"]}
    project.fill(cases(n), **{"analysis": QUICK, "corpus": corpus} | sections).run()
    return project


def listed(project, name="first"):
    return MistakeList(OpenRound.each(project.study, name))


def view(project, viewer, most=1):
    own = listed(project)
    return own.show(own.matching(MistakeFilter()).head(most), viewer)


def label_on_page(project, name, case, labeller, label="false"):
    round_ = project.round(name)
    with RoundQueue(round_).writing(Step(case, round_.question)) as record:
        record(GivenLabel(label, labeller, False, ""))
    return round_.state.case(case).exposed


@pytest.mark.slow
def test_every_mistake_is_listed_surest_first_in_the_terminal_and_in_sql(project, nullband):
    measured(project, 300)
    shown = nullband("mistakes", "first", "--json", study=project).json
    assert len(shown) > 25
    assert {row["case_id"] for row in shown} == wrong(project.rows)
    assert [row["case_id"] for row in shown] == project.ids("mistakes")
    sureness = [round(abs(row["probability"] - 0.5), 9) for row in shown]
    assert sureness == sorted(sureness, reverse=True)
    assert (shown[0]["document"], shown[0]["answer"], shown[0]["label"]) == (ODD, "yes", "no")
    printed = nullband("mistakes", "first", study=project).out
    assert printed.count(", and the label is ") == len(shown)
    assert "HYPERLINK" in printed
    assert "\x1b" not in printed


@pytest.mark.slow
def test_the_filters_and_their_slips(project, nullband):
    measured(project, 300, analysis=QUICK | {"cutoffs": [0.7], "target": 0.7})

    def ids(*flags):
        shown = nullband("mistakes", "first", "--json", *flags, study=project).json
        return {row["case_id"] for row in shown}

    rows = project.rows
    assert ids("--answer", "yes") == ids("--label", "FALSE")
    assert ids("--answer", "yes") == wrong(r for r in rows if r["label"] == "no")
    assert ids("--group", "team=a") == wrong(r for r in rows if r["team"] == "a")
    assert ids("--side", "accept") == wrong(r for r in rows if r["probability"] >= 0.7)
    assert ids("--side", "reject") == wrong(r for r in rows if r["probability"] <= 0.3)
    assert ids("--side", "accept") | ids("--side", "reject") | ids("--side", "review") == ids()
    for flag in ("--answer", "--variant", "--group", "--side", "--model", "--question"):
        told = nullband("mistakes", "first", flag, "x", study=project, status=2).err
        assert f'has no {flag[2:]} "x"' in told


def test_a_round_without_answers_says_so(project, nullband):
    project.fill(10).seal()
    assert "No model has answered" in nullband("mistakes", "first", study=project, status=2).err


@pytest.mark.slow
def test_an_export_keeps_text_as_text_and_counts_for_everyone(project, nullband, tmp_path):
    measured(project)
    for name in ("m.txt", project.root / "cases.csv", project.root / "cases.csv" / "m.csv"):
        nullband("mistakes", "first", "--out", tmp_path / name, study=project, status=2)
    assert not project.round().state.facts.views
    for name in ("m.csv", "m.xlsx", "m.jsonl"):
        nullband("mistakes", "first", "--out", tmp_path / name, "--labeller", "ann", study=project)
    assert read_csv(tmp_path / "m.csv")[0]["document"] == f"'{ODD}"
    assert json.loads((tmp_path / "m.jsonl").read_text().splitlines()[0])["document"] == ODD
    with ZipFile(tmp_path / "m.xlsx") as book:
        assert b"=HYPERLINK" in book.read("xl/sharedStrings.xml")
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")
    views = project.round().state.facts.views
    assert list(views) == [""]
    assert sorted(views[""]) == sorted(wrong(project.rows))


@pytest.mark.slow
def test_what_was_sent_and_the_reasoning_are_shown(project):
    code = "def ask(payload, *_):\n    return {'verdict': 'yes', 'reasoning': 'It seemed so.'}\n"
    project.write("judge.py", code)
    rows = [{"id": "a", "text": "Write to ann@example.com", "label": "no"}]
    models = {"m": {"kind": "python", "function": "judge.py:ask"}}
    project.fill(rows, analysis=QUICK, models=models).run()
    [shown] = view(project, "")
    assert (shown["reasoning"], shown["probability"]) == ("It seemed so.", None)
    assert "ann@example.com" in shown["document"]
    assert "Write to" in shown["sent"]
    assert "ann@example.com" not in shown["sent"]
    project.fill([rows[0] | {"text": "Another text."}])
    [shown] = view(project, "")
    assert (shown["document"], shown["sent"]) == (None, None)


@pytest.mark.slow
def test_a_logs_reasoning_and_the_labellers_note_are_shown(project):
    log = str(LOGS / "inspect_epochs.eval")
    models = {"m": {"kind": "recorded", "file": log, "answer": "verdict"}}
    project.set(corpus={"path": log, "text": "output"}, models=models, rounds={"first": {}}).seal()
    round_ = project.round()
    with RoundQueue(round_).writing(Step("q2", round_.question)) as record:
        record(GivenLabel("true", "ann", True, "Near enough."))
    project.run()
    [shown] = view(project, "")
    assert shown["reasoning"] == "Generated reason 2.\nGRADE: I"
    assert (shown["labeller"], shown["ambiguous"], shown["note"]) == ("ann", True, "Near enough.")


@pytest.mark.slow
def test_each_question_has_its_own_mistakes_and_views(project, nullband):
    several(project, with_questions(200)).run()
    shown = nullband("mistakes", "first", "--json", "--question", "team", study=project).json
    expected = {r["id"] for r in project.rows if (r["p_team_red"] > 0.5) != (r["team"] == "red")}
    assert {row["case_id"] for row in shown} == expected != set()
    viewed = [own.question for own in listed(project).rounds.values() if own.state.facts.views]
    assert viewed == ["team"]


@pytest.mark.slow
def test_an_earlier_variant_shows_its_own_answers_and_payloads(project, nullband):
    models = {"m": {"kind": "python", "function": "model.py:ask"}}
    project.write("model.py", "def ask(payload):\n    return 0.9 if 'team' in payload else 0.1\n")
    measured(project, 20, models=models, rounds={"first": PILOT})
    project.set(projection={"fields": ["text", "team"]}).run()
    for flags, number, answer in ((["--variant", 1], 1, "no"), ([], 2, "yes")):
        shown = nullband("mistakes", "first", "--json", *flags, study=project).json
        assert {r["case_id"] for r in shown} == {
            r["id"] for r in project.rows if r["label"] != answer
        }
        assert {(r["variant"], r["answer"]) for r in shown} == {(number, answer)}
        assert {"team" in json.loads(r["sent"]) for r in shown} == {number == 2}


@pytest.mark.slow
def test_a_guides_hidden_scores_stay_hidden(project):
    guided = FIRST | {"draw": "guided", "guide": "m", "sample": 60, "pool": 300}
    measured(project, 300, rounds={"first": guided})
    sealed = set(project.round().state.cases(where=pl.col("sealed"))["case_id"])
    shown = {row["case_id"] for row in view(project, "", 300)}
    assert shown == wrong(project.rows) & sealed == set(project.ids("mistakes"))
    assert wrong(project.rows) - shown


@pytest.mark.slow
def test_nothing_shows_during_appeals_and_then_the_majority_counts(project, nullband):
    rows = list(slipping())
    rows[0] |= dict.fromkeys(("again", "third"), rows[0]["label"])
    appealing(project, rows).run()
    held = nullband("mistakes", "first", "--json", study=project)
    assert held.json == []
    assert "stay hidden" in held.err
    repeat_all(project)
    project.run()
    assert slips(project)
    [shown] = nullband("mistakes", "first", "--json", study=project).json
    assert (shown["case_id"], shown["looks"]) == (rows[0]["id"], [shown["label"]] * 2)
    assert project.ids("mistakes") == [rows[0]["id"]]


@pytest.fixture
def asked_anyway(monkeypatch):
    """A round on cases that await appeals asks nothing. The guards behind that one hold too."""
    monkeypatch.setattr(
        "nullband.rounds.asking.asking.require_sources_settled", lambda round_: None
    )


@pytest.mark.slow
def test_a_case_under_appeal_is_not_shown_through_another_round(project, asked_anyway):
    rounds = {"first": FIRST | {"appeals": True}, "other": FIRST | {"same_cases_as": "first"}}
    measured(project, rounds=rounds).run("other")
    assert project.round("other").state.facts.served
    assert listed(project, "other").matching(MistakeFilter()).is_empty()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("viewer", "labeller", "exposed"),
    [("Ann", "ann ", True), ("ann", "bo", False), ("", "bo", True), (None, "ann", False)],
)
def test_a_view_exposes_that_persons_label_in_another_round(project, viewer, labeller, exposed):
    measured(project, rounds={"first": FIRST, "again": {"same_cases_as": "first"}})
    project.seal("again")
    if viewer is not None:
        view(project, viewer)
    assert label_on_page(project, "again", "c0", labeller) is exposed
    assert not label_on_page(project, "again", "c1", "cy")


@pytest.mark.slow
@pytest.mark.parametrize(("labeller", "exposed"), [("ann", True), ("", True), ("bo", False)])
def test_a_view_exposes_a_copy_in_the_same_round(project, labeller, exposed):
    rows = cases(30)
    rows.append(rows[0] | {"id": "copy", "label": ""})
    project.fill(rows, analysis=QUICK, rounds={"first": {}}).seal()
    label_on_page(project, "first", "c0", "cy")
    project.run()
    view(project, "ann")
    assert label_on_page(project, "first", "copy", labeller) is exposed


@pytest.mark.slow
@pytest.mark.parametrize(("labeller", "exposed"), [("ann", True), ("bo", False)])
def test_a_view_exposes_a_later_look(project, labeller, exposed, asked_anyway):
    rounds = {"appealed": FIRST | {"appeals": True}, "first": FIRST | {"same_cases_as": "appealed"}}
    project.fill(cases(40), analysis=QUICK, rounds=rounds).seal("appealed")
    project.run()
    view(project, "ann")
    project.run("appealed")
    round_ = project.round("appealed")
    with round_.writing() as entry:
        seal_look(round_, entry, "c0", 2, GivenLabel("false", labeller, False, ""), source="page")
    assert round_.state.looks()["exposed"].to_list() == [exposed]


@pytest.mark.slow
def test_a_corrected_label_trains_but_reaches_no_certificate(project):
    student = {"student": {"kind": "local", "train_on": "first"}}
    rounds = {"first": PILOT, "main": {"labels_from": "first"}}
    rounds |= {"taught": FIRST | {"same_cases_as": "first", "models": ["student"]}}
    measured(project, models={"m": RECORDED} | student, rounds=rounds)
    own = listed(project)
    own.correct(project.round().question, "c0", "yes", "ann")
    assert project.round().state.case("c0").label == "true"
    assert "c0" not in listed(project).matching(MistakeFilter())["case_id"]
    project.run("main")
    exposed = {row["case_id"] for row in project.table("judgements", "main") if row["exposed"]}
    assert exposed == {"c0"}
    project.run("taught")
    learned = project.round("taught").state.facts.training["student"]
    assert learned["labels"][learned["cases"].index("c0")] == 1


@pytest.mark.slow
def test_only_a_pilots_label_can_be_corrected(project):
    measured(project)
    with pytest.raises(NullbandError, match="Only a pilot"):
        listed(project).correct(project.round().question, "c0", "yes", "ann")
    assert project.round().state.case("c0").label == "false"


@pytest.mark.slow
def test_reports_point_to_the_command_and_hold_no_document(project):
    measured(project)
    draw(project.study, "first")
    panel = panel_path(project.study, "first").read_text()
    assert "<code>nullband mistakes first</code>" in panel
    assert "HYPERLINK" not in panel
    assert "NOT YET" in headline(project.study, "first")
    assert "nullband mistakes first" in headline(project.study, "first")
    assert mistake_commands(project.study, "first") == "nullband mistakes first"


@pytest.mark.slow
def test_a_view_leaves_the_round_up_to_date_and_is_recorded_once(project, nullband):
    project.fill(cases(60), analysis=QUICK)
    nullband("run", "first", study=project)
    before = nullband("status", study=project).out
    nullband("mistakes", "first", study=project)
    ledger = project.round().ledger.path.read_bytes()
    nullband("mistakes", "first", "--labeller", "ann", study=project)
    assert project.round().ledger.path.read_bytes() == ledger
    assert nullband("status", study=project).out == before
    assert "has grown" not in nullband("report", "first", study=project).err
    nullband("verify", study=project)


@pytest.mark.slow
@every_browser
def test_the_page_pages_filters_and_corrects_in_a_browser(project, nullband, page):
    measured(project, 300, rounds={"first": PILOT})
    total = len(wrong(project.rows))
    page.goto(nullband.serve("mistakes", "first", "--page", study=project).url)
    assert "HYPERLINK" not in page.content()
    assert not project.round().state.facts.views
    page.locator("#viewer").fill("ann")
    page.locator("#viewer").press("Enter")
    settle(page)
    assert page.locator(".count").first.text_content().startswith(f"1 to 20 of {total}")
    assert page.locator(".text").first.text_content() == ODD
    assert not page.evaluate("window.ran")
    assert len(project.round().state.facts.views["ann"]) == 20

    page.locator("article").first.locator("button", has_text="yes").click()
    settle(page)
    held = project.round().state.case("c0")
    assert (held.label, held.labeller, held.exposed) == ("true", "ann", True)
    page.locator(".next").first.click()
    settle(page)
    assert page.locator(".count").first.text_content().startswith(f"21 to 40 of {total}")

    page.locator("[name=group]").select_option("team=a")
    settle(page)
    left = len(wrong(r for r in project.rows if r["team"] == "a")) - 1
    assert f" of {left}," in page.locator(".count").first.text_content()
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert serious_faults(page) == []
