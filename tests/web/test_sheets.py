import openpyxl

from tests.support.studies import read_csv, write_csv

ROWS = [
    {"id": "007", "text": "=1+1", "probability": 0.123456},
    {"id": "7", "text": "It's\n</script>", "probability": 0.123456},
    {"id": "-a", "text": "Olá", "probability": 0.123456},
]


def sealed(project):
    return dict(project.round().state.cases("latest_label").drop_nulls().iter_rows())


def test_a_workbook_is_blind_has_a_drop_down_and_comes_back(project, nullband):
    path = project.fill(ROWS, rounds={"first": {}}).root / "sheet.xlsx"
    nullband("labels", "export", "first", path, study=project)
    book = openpyxl.load_workbook(path)
    assert book.active.data_validations.dataValidation[0].formula1 == '"yes,no"'
    for row in book.active.iter_rows(min_row=2):
        assert row[0].data_type == row[1].data_type == "s"
        row[2].value = "yes" if row[0].value == "007" else "No"
    assert "123456" not in str(list(book.active.values))
    book.save(path)
    assert (
        "may hold labels"
        in nullband("labels", "export", "first", path, study=project, status=2).err
    )
    assert "3 new labels" in nullband("labels", "import", "first", path, study=project).out
    assert sealed(project) == {"007": "true", "7": "false", "-a": "false"}
    assert "0 new labels" in nullband("labels", "import", "first", path, study=project).out


def test_a_csv_runs_no_formula_and_seals_only_what_was_shown(project, nullband):
    path = project.fill(ROWS, rounds={"first": {}}).root / "sheet.csv"
    nullband("labels", "export", "first", path, study=project)
    rows = read_csv(path)
    assert "'=1+1" in [row["text"] for row in rows]
    write_csv(path, [row | {"label": "yes"} for row in rows])
    project.fill([ROWS[0] | {"text": "Edited"}, *ROWS[1:]])
    assert "changed since" in nullband("labels", "import", "first", path, study=project).err
    assert sealed(project).keys() == {"7", "-a"}


def test_an_import_says_beforehand_what_would_break_and_seals_all_or_nothing(project, nullband):
    path = project.fill(ROWS, rounds={"first": {}}).write("labels.csv", "id,label\n7,yes")
    command = ("labels", "import", "first", path)
    nullband(*command, study=project)
    project.run()
    project.write("labels.csv", "id,label\n7,no\n007,no")
    assert "breaks the seal for good: 7." in nullband(*command, study=project, status=2).err
    assert sealed(project) == {"7": "true"}
    nullband(*command, study=project, stdin=b"y\n")
    assert sealed(project) == {"7": "false", "007": "false"}
