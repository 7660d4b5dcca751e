"""A look at the user's file or folder, which finds the parts of a study in it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from nullband.core.errors import NullbandError, require
from nullband.inputs.columns import purposes
from nullband.inputs.columns.mapping import (
    ColumnMap,
    NamedColumns,
)
from nullband.inputs.columns.purposes import Cells
from nullband.inputs.corpus.folder import list_files
from nullband.inputs.documents.formats import read_document
from nullband.inputs.tables import Table, read_table
from nullband.inputs.tables.naming import named_as_text
from nullband.inputs.tables.table import SUFFIXES
from nullband.starter.recorded import (
    AlreadyRecorded,
    CaseTable,
    find_recorded,
    guess,
    stripped_cells,
    those_in,
)
from nullband.stats.giveaways import gives_label_away
from nullband.study.study import STUDY_FILE

_ABOUT_THE_DATA = ("readme", "licen", "notice", STUDY_FILE)
_DOCUMENTS_READ = 500


@dataclass
class Survey:
    """`table` is None for a folder of documents, and `id` for a table that has no ids."""

    path: Path
    size: int
    recorded: AlreadyRecorded
    beside: list[Path]
    table: Table | None = None
    id: str | None = None
    text: list[str] = field(default_factory=list)
    cluster: str | None = None
    copies: int = 0
    giveaways: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    personal: list[str] = field(default_factory=list)

    @property
    def unlabelled(self) -> int:
        return self.recorded.case_labels.count(None)

    @property
    def unused(self) -> list[Path]:
        used = {place.path for place in (self.recorded.labels, self.recorded.answers) if place}
        return [path for path in self.beside if path not in used]


def survey(source: Path, named: NamedColumns) -> Survey:
    """A folder is one of documents, unless it has as many tables. Then the largest is taken."""
    require(source.exists(), f"{source} does not exist. Give --from a table or a folder.")
    if not source.is_dir():
        return _of_table(source, [], named)
    files = list_files(source, ())
    tables = [path for path in files.values() if path.suffix.lower() in SUFFIXES]
    documents = {
        name: path
        for name, path in files.items()
        if path.suffix.lower() not in SUFFIXES and not path.name.lower().startswith(_ABOUT_THE_DATA)
    }
    if len(documents) > len(tables):
        return _of_documents(source, documents, tables, named)
    require(tables, f"{source} holds no documents and no table. Give --from another folder.")
    largest, *others = sorted(tables, key=lambda path: (-path.stat().st_size, path))
    return _of_table(largest, others, named)


def _of_table(path: Path, others: list[Path], named: NamedColumns) -> Survey:
    table = read_table(path, ["text"])
    require(table.rows, f"{table.name} has no rows.")
    cells = stripped_cells(table)
    require(
        not (table.has_header and purposes.is_headed_by_a_case(cells)),
        f"{table.name} seems to have no header row: a value of its first row comes again below. "
        "Start the table with one row of column names, such as text and label.",
    )
    columns = guess(table, those_in(table, named) if others else named)
    text = list(columns.text) or named_as_text(cells)[:1]  # Single words will do, if so named.
    require(
        text,
        f"{table.name} has no column of text. If it has one, name it with --text. For "
        "probabilities and outcomes alone, no study is needed: "
        f"nullband check {shlex.quote(str(path))}",
    )
    corpus = CaseTable(path, table, columns.id or "", cells[columns.id] if columns.id else [])
    recorded = find_recorded(corpus, columns, others, named)
    found = Survey(
        path, len(table.rows), recorded, others, table, columns.id, text, columns.cluster
    )
    texts = table.columns[text[-1]]
    found.copies = len(texts) - len(set(texts))
    taken = {columns.id, text[-1], *ColumnMap(columns.outcome, columns.model).taken()}
    taken.update(table.log.scored if table.log else ())
    rest = {name: column for name, column in cells.items() if name not in taken}
    _take_the_rest(found, rest, texts, recorded.case_labels)
    return found


def _of_documents(
    folder: Path, documents: dict[str, Path], tables: list[Path], named: NamedColumns
) -> Survey:
    require(not named.text, f"{folder} is a folder of documents, so --text does not apply.")
    read, why = {}, ""
    for name in sorted(documents)[:: max(1, len(documents) // _DOCUMENTS_READ)]:
        try:
            read[name] = read_document(documents[name])
        except NullbandError as error:
            why = f"{name}: {error}"
    require(read, f"{folder} holds no document that can be read. {why}")
    corpus = CaseTable(folder, Table(folder.name, {}, []), "", list(documents))
    recorded = find_recorded(corpus, ColumnMap(None, None), tables, named)
    by_id = dict(zip(documents, recorded.case_labels, strict=False))
    keys = dict.fromkeys(key for document in read.values() for key in document.meta)
    cells: dict[str, Sequence[str]] = {"folder": [name.rpartition("/")[0] for name in read]}
    cells |= {key: [str(d.meta.get(key, "")) for d in read.values()] for key in keys}
    cluster = purposes.cluster_column(Table(folder.name, cells, range(len(read))), list(cells))
    found = Survey(folder, len(documents), recorded, tables, cluster=cluster)
    texts = [document.text for document in read.values()]
    _take_the_rest(found, cells, texts, [by_id.get(name) for name in read])
    return found


def _take_the_rest(
    found: Survey, cells: Cells, texts: Sequence[str], labels: Sequence[str | None]
) -> None:
    rows = list({texts[row]: row for row, label in enumerate(labels) if label}.values())
    known = [labels[row] or "" for row in rows]
    found.giveaways = [
        name for name in cells if gives_label_away(map(cells[name].__getitem__, rows), known)
    ]
    found.text = [name for name in found.text if name not in found.giveaways]
    rest = {name: column for name, column in cells.items() if name not in found.text}
    found.personal = purposes.personal_columns(rest)
    taken = {*found.giveaways, *found.personal, found.cluster}
    found.groups = purposes.group_columns({n: c for n, c in rest.items() if n not in taken})
