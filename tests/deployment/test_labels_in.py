"""Labels from the page, a sheet and the API: what is taken, and what each may count for."""

import json

import pytest

from nullband.core.errors import NullbandError
from nullband.deployment.labelling import CaseLabel, LabelConflict, UnknownCase, add_labels
from nullband.deployment.publishing import publish
from nullband.deployment.watching import watch
from nullband.rounds.traffic import Traffic
from nullband.web.labelling.deployment_queue import DeploymentQueue
from nullband.web.labelling.queue import Step
from tests.support.deployments import Live, Together, truthful
from tests.support.studies import read_csv, write_csv

pytestmark = pytest.mark.slow


@pytest.fixture
def live(project, vendor):
    live = Live(project, vendor)
    live.run(399, (60, 96, True), (5, 50, True))
    return live


def ids(live, where, question=None):
    return [row["case_id"] for row in live.rows(where, question)]


def fill(sheet, rows, *columns):
    write_csv(sheet, [row | dict.fromkeys(columns, truthful(row["text"])) for row in rows])


def test_a_list_goes_in_whole_or_not_at_all_and_only_once(live):
    first, second, *_ = ids(live, "place NOT NULL")
    assert live.send({first: "yes"}) == 1
    with live.deployment.questions[0].log() as log, log.writing():
        log.rows("INSERT INTO received (case_id, day) VALUES ('undecided', '2020-01-01')")
    for fault, error, told in [
        ({"nobody": "yes"}, UnknownCase, 'no case "nobody"'),
        ({first: "no"}, LabelConflict, f"which is final: {first}"),
        ({"undecided": "no"}, LabelConflict, "still waits for the model"),
        ({first: "perhaps"}, NullbandError, "Use yes or no"),
    ]:
        with pytest.raises(error, match=told):
            live.send({second: "yes"} | fault)
        assert ids(live, "number NOT NULL") == [first]
    with live.deployment.logs() as logs:
        twice = [CaseLabel(second, "yes", "ana"), CaseLabel(second, "no", "rui")]
        with pytest.raises(NullbandError, match="two different labels"):
            add_labels(logs, twice, "api")
        assert add_labels(logs, [twice[0], twice[0], CaseLabel(first, "TRUE", "rui")], "api") == 1
    assert {row["source"] for row in live.rows("number NOT NULL")} == {"api"}


def test_the_page_and_an_outside_system_cannot_change_each_others_labels(live):
    live.label(most=1)
    [on_page], outside = (
        ids(live, "label NOT NULL"),
        ids(live, "place NOT NULL AND label IS NULL")[0],
    )
    live.send({outside: "yes"})
    with pytest.raises(LabelConflict):
        live.send({on_page: "no"})
    with live.deployment.logs() as logs:
        queue = DeploymentQueue(live.deployment, logs)
        assert queue.look_up(Step(outside, "question")).answered
        assert not queue.labelled_by("desk")
        with pytest.raises(LabelConflict):
            add_labels(logs, [CaseLabel(outside, "no", "desk")], "page")
        assert add_labels(logs, [CaseLabel(on_page, "no", "")], "page") == 1


def test_a_fault_in_one_question_keeps_the_other_questions_labels_out(project, vendor):
    live = Together(project, vendor, policy=["urgent.json", "spam.json"])
    live.run(399, (3, 50, True))
    good = CaseLabel("n0", "yes", "ana", "urgent")
    with live.deployment.logs() as logs:
        for bad in (CaseLabel("nobody", "no", "ana", "spam"), CaseLabel("n0", "no", "ana")):
            with pytest.raises(NullbandError):
                add_labels(logs, [good, bad], "api")
    assert not ids(live, "label NOT NULL", "urgent")


@pytest.mark.parametrize("label", ["no", "yes"])
def test_corrections_and_confirmations_change_only_the_final_answer(live, nullband, label):
    live.label()
    before, unaudited = live.standing, ids(live, "place IS NULL")
    traffic = Traffic(live.project.study, "live", "question")
    sample = traffic.sample(traffic.stretch(None))
    assert live.send(dict.fromkeys(unaudited, label)) == len(unaudited) > 20
    after = live.standing
    assert sample.height and traffic.sample(traffic.stretch(None)).equals(sample)
    assert (after.watch, after.promises) == (before.watch, before.promises)
    assert (after.audits_from, after.corrections) == (before.audits_from, len(unaudited))
    assert live.send({unaudited[0]: "yes" if label == "no" else "no"}) == 1
    sql = "select count(*) from decisions where correction and not sealed"
    assert nullband("sql", sql, "--csv", study=live.project).out.split()[1] == str(len(unaudited))


def test_a_sheet_shows_the_queue_blind_and_brings_its_labels_back(live, nullband, tmp_path):
    sheet, study = tmp_path / "queue.csv", live.project
    nullband("labels", "export", "live", sheet, study=study)
    assert "holds no label" in nullband("labels", "import", "live", sheet, study=study).err
    rows = read_csv(sheet)
    assert list(rows[0]) == ["id", "text", "label", "ambiguous", "note", "content_hash"]
    assert [row["id"] for row in rows] == [
        row["case_id"] for row in sorted(live.rows("place NOT NULL"), key=lambda row: row["place"])
    ]
    fill(sheet, [row | {"id": "mangled", "note": "Hm."} for row in rows], "label")
    told = nullband("labels", "import", "live", sheet, "--labeller", "ana", study=study)
    assert f"Added {len(rows)} new labels" in told.out
    assert "Added 0 new" in nullband("labels", "import", "live", sheet, study=study).out
    given = {
        (r["label"], r["labeller"], r["note"], r["source"]) for r in live.rows("place NOT NULL")
    }
    assert given == {("true", "ana", "Hm.", "sheet")}
    told = nullband("labels", "export", "live", tmp_path / "next.xlsx", study=study, status=2)
    assert "No case of live waits" in told.err


def test_a_row_is_refused_if_its_text_has_changed_or_its_sheet_is_anothers(
    live, nullband, tmp_path
):
    sheet, study = tmp_path / "queue.csv", live.project
    nullband("labels", "export", "live", sheet, study=study)
    row = read_csv(sheet)[0]
    fill(sheet, [row | {"content_hash": row["content_hash"][:-8] + "0" * 8}], "label")
    assert (
        "no sheet of live" in nullband("labels", "import", "live", sheet, study=study, status=2).err
    )
    live.label(most=1)
    study.save("in.csv", [{"id": row["id"], "text": "Another text has odds 50, and is true."}])
    live.run(400)
    fill(sheet, [row], "label")
    told = nullband("labels", "import", "live", sheet, study=study, status=2)
    assert "another text" in " ".join(told.err.split())


def test_a_sheet_asks_each_document_its_open_questions(project, vendor, nullband, tmp_path):
    live, sheet = Together(project, vendor, policy=["urgent.json", "spam.json"]), tmp_path / "q.csv"
    live.run(399, (3, 50, True))
    live.send({"n0": "no"}, "spam")
    nullband("labels", "export", "live", sheet, study=project)
    rows = read_csv(sheet)
    assert {row["id"]: row["spam"] for row in rows} == {"n0": "(not needed)", "n1": "", "n2": ""}
    fill(sheet, [row | {"spam": row["spam"] or "no"} for row in rows], "urgent")
    assert "Added 5 new" in nullband("labels", "import", "live", sheet, study=project).out
    assert [row["label"] for row in live.rows(question="urgent")] == ["true"] * 3
    assert [row["label"] for row in live.rows(question="spam")] == ["false"] * 3


@pytest.mark.parametrize(
    ("kept", "in_turn"), [(slice(0, 6), 1), (slice(0, 6, 2), 0), (slice(1, 6), 0)]
)
def test_a_sheet_is_in_turn_only_without_gaps(live, nullband, tmp_path, kept, in_turn):
    sheet = tmp_path / "queue.csv"
    nullband("labels", "export", "live", sheet, study=live.project)
    fill(sheet, read_csv(sheet)[kept], "label")
    nullband("labels", "import", "live", sheet, study=live.project)
    with live.deployment.questions[0].log() as log:
        assert {turn for (turn,) in log.rows("SELECT in_turn FROM labels")} == {in_turn}


def test_the_page_the_status_and_sql_say_where_audits_came_from(live, nullband):
    outside = ids(live, "audit")[:3]
    publish(live.deployment)
    assert "cannot know" not in live.deployment.page.read_text()
    live.send(dict.fromkeys(outside, "yes"))
    live.label()
    watch(live.deployment)
    on_page = len(ids(live, "audit")) - 3
    [row] = json.loads(nullband("status", "live", "--json", study=live.project).out)
    assert row["audits_from"] == {"page": on_page, "sheet": 0, "api": 3}
    assert "cannot know" in row["audits_caveat"]
    page = live.deployment.page.read_text()
    assert f"{on_page} on the page, 3 through the API" in page and "cannot know" in page
    sql = "select audits_from_api, audits_caveat is not null from deployment_status"
    assert nullband("sql", sql, "--csv", study=live.project).out.split()[-1].lower() == "3,true"


def test_a_later_sheet_takes_over_nothing_and_drops_no_note_in_silence(live, nullband, tmp_path):
    sheet = tmp_path / "queue.csv"
    nullband("labels", "export", "live", sheet, study=live.project)
    first, second, *_ = read_csv(sheet)

    def bring(person, *rows, status=0):
        words = ("labels", "import", "live", write_csv(sheet, rows), "--labeller", person)
        return " ".join(nullband(*words, study=live.project, status=status).err.split())

    anas = first | {"label": "yes", "ambiguous": "yes", "note": "Torn."}
    told = bring("ana", anas, second | {"note": "Hm."})
    assert "row 3: a mark or a note is stored only with a label" in told
    assert "left out" not in bring("ana", anas) + bring("rui", first | {"label": "yes"})
    assert f"final with the label: {first['id']}" in bring("ana", anas | {"note": "Clear."})
    assert "which is final" in bring("ana", anas | {"label": "no"}, status=2)
    [row] = live.rows("number NOT NULL")
    assert [row[name] for name in ("label", "labeller", "ambiguous", "note")] == [
        "true",
        "ana",
        1,
        "Torn.",
    ]
