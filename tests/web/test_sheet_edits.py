"""Sheets that are edited and imported again, by one person or by two."""

import shutil
from random import Random

import polars as pl
import pytest

from nullband.ledger.records import GivenLabel
from nullband.rounds.labels.importing import seal_import
from nullband.rounds.labels.sheet_keys import SheetKey
from nullband.web.labelling.sheets import export_sheet, plan_sheets
from tests.support.studies import import_labels, read_csv, write_csv


class Desk:
    """Two cases, and sheets of them that are known by their file's name."""

    def __init__(self, project, nullband):
        self.project, self._nullband = project.fill(2, rounds={"first": {}}), nullband
        self.round = "first"

    def export(self, name, *options):
        path = self.project.root / name
        self._nullband(
            "labels", "export", self.round, path, "--force", *options, study=self.project
        )

    def edit(self, name, **cells):
        path = self.project.root / name
        write_csv(path, [row | cells if row["id"] == "c0" else row for row in read_csv(path)])

    def copy(self, name, to):
        (self.project.root / to).parent.mkdir(exist_ok=True)
        shutil.copy(self.project.root / name, self.project.root / to)

    def bring(self, name, person, *options, status=0, **cells):
        if cells:
            self.edit(name, **cells)
        words = ("labels", "import", self.round, self.project.root / name, "--labeller", person)
        told = self._nullband(*words, *options, study=self.project, status=status)
        return " ".join((told.out + told.err).split())

    def held(self, *columns):
        state = self.project.round(self.round).state
        return state.cases(*columns or GivenLabel._fields, ids=["c0"]).row(0)[1:]


@pytest.fixture
def desk(project, nullband):
    """Ana has labelled a blind sheet, of which rui has an empty copy under the same name."""
    desk = Desk(project, nullband)
    desk.export("blind.csv")
    desk.copy("blind.csv", "rui/blind.csv")
    desk.bring("blind.csv", "ana", label="yes", ambiguous="yes", note="Torn.")
    return desk


ANAS = ("true", "ana", True, "Torn.")


def test_a_label_that_is_changed_back_goes_back(desk):
    desk.export("all.csv", "--all")
    assert "Sealed 1 new" in desk.bring("all.csv", "ana", label="no")
    assert "Sealed 1 new" in desk.bring("all.csv", "ana", label="yes")
    assert desk.held() == ANAS
    desk.bring("all.csv", "ana", ambiguous="", note="Clear.")
    assert desk.held() == ("true", "ana", False, "Clear.")
    desk.bring("all.csv", "ana", ambiguous="yes", note="Torn.")
    assert desk.held() == ANAS


def test_no_old_sheet_undoes_a_correction_and_the_import_says_so(desk):
    desk.export("all.csv", "--all")
    desk.copy("all.csv", "untouched.csv")
    desk.copy("all.csv", "rui/all.csv")
    desk.copy("blind.csv", "renamed.csv")
    desk.bring("all.csv", "ana", label="no", ambiguous="", note="Clear.")
    for name in ("untouched.csv", "blind.csv", "renamed.csv", "rui/all.csv"):
        told = desk.bring(name, "rui" if "rui" in name else "ana", "--yes")
        assert "kept a later correction" in told and "c0" in told
        assert desk.held() == ("false", "ana", False, "Clear.")


def test_a_new_export_under_an_old_name_is_not_taken_for_an_edit(desk):
    desk.export("all.csv", "--all")
    desk.bring("all.csv", "ana", label="no")
    for label in ("yes", "no"):
        desk.export("all.csv", "--all")
        desk.export("other.csv", "--all")
        desk.bring("other.csv", "ana", label=label)
    desk.bring("all.csv", "ana")
    assert desk.held("label") == ("false",)


def test_a_sheet_whose_keys_name_no_seal_is_still_known_as_untouched(desk):
    key = SheetKey.of("first", "c0", desk.held("content")[0], "true", True)
    desk.export("old.csv", "--all")
    desk.edit("old.csv", content_hash=str(key))
    desk.bring("blind.csv", "ana", label="no", note="Clear.")
    desk.bring("old.csv", "ana")
    assert desk.held() == ("false", "ana", True, "Clear.")


def test_someone_who_agrees_leaves_the_label_its_owner_mark_and_note(desk):
    seal = desk.held("seal")
    assert "Sealed 0" in desk.bring("rui/blind.csv", "rui", label="yes")
    desk.project.write("plain.csv", "id,label,ambiguous\nc0,yes,")
    desk.bring("plain.csv", "rui")
    assert desk.held("seal") == seal
    assert "another mark or note" in desk.bring("rui/blind.csv", "rui", ambiguous="x", note="Hm.")
    assert "someone else's: c0" in desk.bring("rui/blind.csv", "rui", ambiguous="")
    assert "someone else's: c0" in desk.bring("rui/blind.csv", "rui", note="long " * 5000)
    assert desk.held() == ("true", "ana", True, "Torn. | rui: Hm.")
    assert "c0 (ana)" in desk.bring("rui/blind.csv", "rui", label="no", status=2)


def test_a_column_that_was_deleted_wipes_nothing(desk):
    desk.export("all.csv", "--all")
    path = desk.project.root / "all.csv"
    write_csv(
        path, [{k: row[k] for k in ("id", "label", "content_hash")} for row in read_csv(path)]
    )
    desk.bring("all.csv", "ana", label="no")
    assert desk.held() == ("false", "ana", True, "Torn.")


def test_a_note_that_a_spreadsheet_saved_otherwise_is_no_edit(desk):
    desk.bring("blind.csv", "ana", note="Não\nsei")
    desk.export("all.csv", "--all")
    desk.bring("blind.csv", "ana", note="Clear.")
    desk.bring("all.csv", "ana", note="Na\u0303o\r\nsei", ambiguous="?")
    assert desk.held() == ("true", "ana", True, "Clear.")


def test_a_personal_sheet_names_the_notes_that_came_too_late(project, nullband):
    desk = Desk(project, nullband)
    project.fill(12, rounds={"first": {"purpose": "pilot"}})
    desk.export("own.csv", "--labeller", "ana")
    one, two, three = (row | {"label": "yes"} for row in read_csv(project.root / "own.csv")[:3])
    project.save("own.csv", [one | {"note": "In time."}, two])
    assert "Sealed 2" in desk.bring("own.csv", "ana")
    late = [two | {"note": "Late."}, three | {"label": "", "note": "Hm."}]
    project.save("own.csv", [one | {"note": "In time."}, *late])
    told = desk.bring("own.csv", "ana")
    assert f"1 note went unstored: {two['id']}." in told and "row 4: a mark or a note" in told


def test_a_note_is_stored_or_the_import_says_why_not(desk):
    desk.bring("blind.csv", "ana", note="Second thoughts.")
    assert desk.held("note") == ("Second thoughts.",)
    told = desk.bring("rui/blind.csv", "rui", note="Cannot tell.")
    assert "stored only with a label" in told and "holds no label" in told
    desk.project.write("plain.csv", "id,label,note\nc0,yes,Hm.")
    assert '"note" was not read' in desk.bring("plain.csv", "ana")
    assert "only the first" in desk.bring("blind.csv", "ana", note="long " * 5000)
    [row] = [row for row in read_csv(desk.project.root / "blind.csv") if row["id"] == "c0"]
    desk.project.save("blind.csv", [row | {"note": "One."}, row | {"note": "Two."}])
    desk.bring("blind.csv", "ana")
    desk.project.run()
    assert "they are final: c0" in desk.bring("blind.csv", "ana", note="Too late.")
    assert desk.held("note") == ("One. | Two.",)


def test_changing_a_label_back_mends_no_broken_seal(desk):
    desk.project.run()
    desk.export("all.csv", "--all")
    assert "breaks the seal" in desk.bring("all.csv", "ana", "--yes", label="no")
    desk.bring("all.csv", "ana", "--yes", label="yes")
    assert desk.held("label", "broken") == ("true", True)


@pytest.mark.parametrize(("first", "second"), [("ana", "rui"), ("rui", "ana")])
def test_someone_who_agrees_changes_no_labels_standing(desk, first, second):
    """Ana may have seen the model's answer, and rui is new to the study."""
    desk.project.run()
    desk.project.set(rounds={"first": {}, "second": {"same_cases_as": "first"}})
    desk.round, is_exposed = "second", first == "ana"
    for person in (first, second):
        desk.export(f"{person}.csv")
    desk.bring(f"{first}.csv", first, label="no")
    told = desk.bring(f"{second}.csv", second, label="no", ambiguous="yes", note="Hm.")
    assert desk.held("labeller", "exposed", "note") == (first, is_exposed, "Hm.")
    assert (desk.held("ambiguous")[0], "are final" in told) == (is_exposed, not is_exposed)
    for label in ("yes", "no"):
        desk.bring("rui.csv", "rui", "--yes", label=label)
    assert desk.held("exposed") == (is_exposed,)


def test_a_label_that_arrives_while_a_sheet_is_read_is_not_taken_over(project, nullband):
    desk = Desk(project, nullband)
    desk.export("blind.csv")
    desk.copy("blind.csv", "late.csv")
    desk.edit("late.csv", label="yes", note="Hm.")
    options = {"id_column": None, "column": None, "skip_invalid": False, "again": ()}
    [planned] = plan_sheets([project.round()], project.root / "late.csv", labeller="rui", **options)
    desk.bring("blind.csv", "ana", label="yes", ambiguous="yes", note="Torn.")
    seal_import(*planned)
    assert desk.held() == ("true", "ana", True, "Torn. | rui: Hm.")


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_exports_edits_and_imports_stores_what_was_meant(project, seed):
    """A cell is meant if it differs from when its sheet was last exported or imported."""
    project.fill(3, rounds={"first": {}}).seal()
    round_, chance = project.round(), Random(seed)
    meant, sheets = {}, {}
    for step in range(40):
        person = chance.choice(["ana", "rui"])
        path = project.root / person / chance.choice(["one.csv", "two.csv"])
        if path not in sheets or chance.random() < 0.15:
            export_sheet([round_], path, sealed_too=len(meant) == 3 or chance.random() < 0.5)
            sheets[path] = {row["id"]: row for row in read_csv(path)}
            continue
        rows = read_csv(path)
        for row in chance.sample(rows, chance.randint(0, len(rows))):
            row["label"] = chance.choice(["yes", "no"])
            row["note"] = chance.choice([row["note"], f"{row['note']} <{step}>".strip()])
            row["ambiguous"] = chance.choice([row["ambiguous"]] * 5 + ["yes"])
        write_csv(path, rows)
        if chance.random() < 0.25 or not any(row["label"] for row in rows):
            continue
        for row in (row for row in rows if row["label"]):
            before, label = sheets[path][row["id"]], {"yes": "true", "no": "false"}[row["label"]]
            case = meant.setdefault(row["id"], {"label": None, "ambiguous": False, "notes": set()})
            if row["label"] != before["label"] and label != case["label"]:
                case |= {"label": label, "labeller": person}
            case["ambiguous"] |= bool(row["ambiguous"])
            case["notes"] |= {word for word in row["note"].split() if word.startswith("<")}
            sheets[path][row["id"]] = row
        import_labels(round_, path, person)
        held = round_.state.cases(*GivenLabel._fields, where=pl.col("sealed"))
        for row in held.iter_rows(named=True):
            row["notes"] = {word for word in row.pop("note").split() if word.startswith("<")}
            assert row == meant[row["case_id"]] | {"case_id": row["case_id"]}, step
        assert held.height == len(meant)
