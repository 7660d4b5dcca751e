"""One reader for every table that users bring: corpora, labels, recorded answers and pairs."""

from nullband.tables.reader import parse_table, read_table
from nullband.tables.table import Nested, Table

__all__ = ["Nested", "Table", "parse_table", "read_table"]
