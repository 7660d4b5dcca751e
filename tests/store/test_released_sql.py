from pathlib import Path

from nullband.store.schema import schemas

LINES = (Path(__file__).parents[1] / "formats/1/sql_columns.txt").read_text().splitlines()
RELEASED = {table: set(columns) for table, *columns in map(str.split, LINES)}
KEYS = {"round", "question", "model", "served_model"}


def columns(table):
    return {column.name for column in schemas()[table].columns if column.in_sql}


def test_every_released_column_is_still_there():
    assert {table: own - columns(table) for table, own in RELEASED.items()} == {
        table: set() for table in RELEASED
    }


def test_no_new_column_makes_a_join_of_released_tables_ambiguous():
    taken = set().union(*RELEASED.values()) - KEYS
    clashes = [(t, name) for t, own in RELEASED.items() for name in (columns(t) - own) & taken]
    assert clashes == []
