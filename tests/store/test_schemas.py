import polars as pl
import pytest

from nullband.store.parquet import table_path, write_table
from nullband.store.schema import frame_schema, schemas

ROW = {"case_id": "a", "reason": "empty"}


@pytest.mark.parametrize(
    "rows", [[ROW, {"case_id": "b", "raeson": "empty"}], pl.DataFrame({"raeson": ["empty"]})]
)
def test_a_misspelt_column_in_any_row_is_refused(project, rows):
    with pytest.raises(KeyError, match=r"unreadable declares no column .*raeson"):
        write_table(project.set().study, "unreadable", "first", rows)


@pytest.mark.parametrize("rows", [[], pl.DataFrame(), [ROW], pl.DataFrame({"case_id": ["a", "b"]})])
def test_a_file_has_the_declared_columns_whatever_was_given(project, rows):
    study = project.set().study
    assert write_table(study, "unreadable", "first", rows) == len(rows)
    stored = pl.read_parquet(table_path(study, "unreadable", "first"))
    assert list(stored.schema.items()) == [
        ("round", pl.String),
        *frame_schema("unreadable").items(),
    ]
    assert stored["round"].to_list() == ["first"] * len(rows)


def test_every_table_starts_with_the_round():
    assert {schema.columns[0].name for schema in schemas().values()} == {"round"}
