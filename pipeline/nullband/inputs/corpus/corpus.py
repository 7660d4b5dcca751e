"""A study's corpus, from a folder or from a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nullband.core.document import Document
from nullband.core.errors import NullbandError, nearest, require
from nullband.core.files import signature
from nullband.core.hashing import SHORT_BYTES, digest, short_digests
from nullband.core.id_index import IdIndex, Rows
from nullband.core.slices import group_value
from nullband.core.values import fold
from nullband.inputs.corpus.folder import FolderRows, list_files
from nullband.inputs.corpus.held import HeldRows
from nullband.inputs.corpus.remembered import Change, Remembered
from nullband.inputs.corpus.table import TableRows
from nullband.inputs.tables import Table, read_table
from nullband.inputs.tables.margins import margin_rows
from nullband.inputs.tables.table import quoted
from nullband.study.models import HttpModel, RecordedModel
from nullband.study.settings import CorpusSettings
from nullband.study.study import STUDY_FILE, Study

_GENERATED = (STUDY_FILE, "ledger", "warehouse", "models", "probes")
_BATCH_BYTES = 16 << 20
_loaded: dict[str, "Corpus"] = {}


class _Source(Protocol):
    """Documents by row number. `wholes` gives `Document.whole`, and `values` one key of `meta`.

    `raw_wholes` gives the texts that are hashed: a table's cells with their markup still in them.
    """

    @property
    def keys(self) -> list[str]: ...
    def documents(self, rows: Sequence[int]) -> Iterator[Document]: ...
    def wholes(self, rows: Sequence[int]) -> Iterator[str]: ...
    def raw_wholes(self, rows: Sequence[int]) -> Iterator[str]: ...
    def values(self, rows: Sequence[int], name: str) -> Iterator[object]: ...


class Corpus:
    """Holds the ids. A big corpus's text stays on disk, and is read for the ids that are asked.

    `ids` has every readable document's id, and `unreadable` says why each other file is not one.
    """

    def __init__(
        self,
        source: _Source,
        index: IdIndex,
        unreadable: dict[str, str],
        *,
        rows: int,
        batch: int,
        text_columns: tuple[str, ...] = (),
    ) -> None:
        self._source, self._index = source, index
        self.ids = index.distinct().alias("case_id")
        self.unreadable = unreadable
        self.is_table = bool(text_columns)
        self.text_columns = text_columns
        self._batch = batch
        self._hashes = np.zeros((rows, SHORT_BYTES), np.uint8)
        self._hashed = np.zeros(rows, bool)
        self._remembered: dict[Change, Remembered] = {}

    def load(self, ids: pl.Series) -> Iterator[tuple[str, Document]]:
        """The documents of those ids that the corpus has, in the order asked."""
        for part, rows, found in self._batches(ids):
            documents = self._source.documents(rows[found].tolist())
            yield from zip(part.filter(found).to_list(), documents, strict=True)

    def in_file_order(self, ids: pl.Series) -> pl.Series:
        """The order in which many documents are quickest to read."""
        return ids.gather(self.file_order(ids))

    def file_order(self, ids: pl.Series) -> Rows:
        """The places in `ids` that give that order."""
        return self._index.rows(ids).argsort()

    def wholes(self, ids: pl.Series, change: Change) -> Iterator[tuple[pl.Series, list[str]]]:
        """Batch by batch, the ids that the corpus has, with what `change` makes of each whole text.

        Its results are remembered until a change that is not equal to it is asked for.
        """
        known = self._remembered.get(change) or Remembered(len(self._hashed))
        self._remembered = {change: known}
        for part, rows, found in self._batches(ids):
            texts = list(self._source.wholes(rows[found].tolist()))
            yield part.filter(found), known.changed(rows[found], texts, change)

    def hash_texts(self, ids: pl.Series) -> Rows:
        """Hash these documents in one pass over the file, for `text_hashes`. Gives their rows."""
        rows = self._index.rows(ids)
        asked = np.zeros_like(self._hashed)
        asked[rows[rows >= 0]] = True
        for part in _slices(np.flatnonzero(asked & ~self._hashed), self._batch):
            digests = short_digests(self._source.raw_wholes(part.tolist()))
            self._hashes[part] = np.frombuffer(digests, np.uint8).reshape(-1, SHORT_BYTES)
            self._hashed[part] = True
        return rows

    def text_hashes(self, ids: pl.Series) -> pl.Series:
        """`Document.content()` for each id, or null where the corpus has no such document."""
        texts = [pl.Series("text", [], pl.String)]
        for part in _slices(self.hash_texts(ids), self._batch):
            digits = self._hashes[part].tobytes().hex(" ", SHORT_BYTES)
            words = pl.Series([digits]).str.split(" ")[0]
            texts.append(words.scatter(np.flatnonzero(part < 0), None))
        return pl.concat(texts, rechunk=True)

    def groups(self, ids: pl.Series, name: str) -> pl.Series:
        """Each id's value of a column, a front-matter key or "folder"; null without a document."""
        parts = [pl.Series(name, [], pl.String)]
        for _, rows, found in self._batches(ids):
            values = np.full(len(rows), None)
            values[found] = np.fromiter(
                map(group_value, self._source.values(rows[found].tolist(), name)), object
            )
            parts.append(pl.Series(name, values.tolist(), pl.String))
        return pl.concat(parts, rechunk=True)

    @property
    def keys(self) -> list[str]:
        """The columns or front-matter keys that a document may hold."""
        return self._source.keys

    def require_key(self, name: str, setting: str) -> None:
        known = self._source.keys
        require(
            self.ids.is_empty()  # A deployment has dropped its texts.
            or Document("", dict.fromkeys(known)).key(name)
            or (name == "folder" and not self.is_table),
            f'{setting} names "{name}", which is no column or front-matter key of the corpus '
            f"(ids, labels and recorded answers cannot be used). {nearest(name, known)}",
        )

    def _batches(self, ids: pl.Series) -> Iterator[tuple[pl.Series, Rows, NDArray[np.bool_]]]:
        """Some of the ids, their rows, and which of them the corpus has."""
        for start in range(0, len(ids), self._batch):
            part = ids.slice(start, self._batch)
            rows = self._index.rows(part)
            yield part, rows, rows >= 0


def _batch_rows(table: Table) -> int:
    return max(1, _BATCH_BYTES // max(1, table.row_bytes()))


def _slices(rows: Rows, size: int) -> Iterator[Rows]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def load_corpus(study: Study) -> Corpus:
    """The corpus as it is on disk now. A process reads it again only when it has changed."""
    settings = study.settings.corpus
    path = study.path(settings.path)
    require(path.exists(), f"The corpus {path} does not exist. It is set by [corpus] path.")
    fields = _projected_columns(study)
    key = digest(str(path), settings, reserved_columns(study), fields, corpus_signature(study))
    if (corpus := _loaded.get(key)) is None:  # Another thread may clear it at any time.
        _loaded.clear()
        cache = study.scratch("corpus.cache")
        if path.is_dir():
            corpus = folder_corpus(_files(study), cache)
        else:
            corpus = table_corpus(path, settings, reserved_columns(study), cache, fields)
        why = "".join(f" {case}: {why}." for case, why in list(corpus.unreadable.items())[:3])
        lack = (
            "has a header and no rows" if corpus.is_table else "holds no document that can be read"
        )
        require(len(corpus.ids), f"The corpus {path} {lack}.{why}")
        for name in settings.groups:
            corpus.require_key(name, "[corpus] groups")
        _loaded[key] = corpus
    return corpus


def text_columns(study: Study) -> tuple[str, ...]:
    """Of a table. It is read only if they may be the projection's fields."""
    settings = study.settings.corpus
    if _projected_columns(study) and study.path(settings.path).exists():
        return load_corpus(study).text_columns
    return settings.text_columns


def _projected_columns(study: Study) -> list[str]:
    """Where [corpus] names no text: those of the first round, which later rounds cannot move."""
    first = next(iter(study.every_question), None)
    if not first or first.projection.build or study.settings.corpus.text != "text":
        return []
    fields = first.projection.fields
    return [] if {"text", "excerpt"} & set(fields) else list(fields)


def folder_corpus(files: dict[str, Path], cache: Path) -> Corpus:
    source = FolderRows(files, cache)
    ids = [None if name in source.unreadable else name for name in files]
    index, table = IdIndex(pl.Series("case_id", ids, pl.String)), source.table
    return Corpus(source, index, source.unreadable, rows=len(table.rows), batch=_batch_rows(table))


def held_corpus(documents: Mapping[str, Document], text_columns: Sequence[str]) -> Corpus:
    return Corpus(
        HeldRows(list(documents.values())),
        IdIndex(pl.Series("case_id", list(documents), pl.String)),
        {},
        rows=max(1, len(documents)),  # An absent id reads the last row's hash, and drops it.
        batch=max(1, len(documents)),
        text_columns=tuple(text_columns),
    )


def table_corpus(
    path: Path,
    settings: CorpusSettings,
    reserved: Sequence[str],
    cache: Path,
    fields: Sequence[str] = (),
) -> Corpus:
    """If the table has no text column, the projected `fields` make up its text."""
    table = read_table(path, [settings.id, *settings.text_columns], cache)
    if fields and table.has_header and not table.find("text"):
        hidden = set(map(fold, (settings.id, *reserved)))
        found = tuple(name for name in fields if table.find(name) and fold(name) not in hidden)
        settings = replace(settings, text=found or settings.text)
    ids = table.id_series(settings.id, "[corpus] id")
    source = TableRows(table, settings, reserved)
    if margins := margin_rows(table):
        texts = zip(margins, source.raw_wholes(margins), strict=True)
        ids = ids.scatter([row for row, text in texts if not text.strip("-=+| \n")], None)
    index = IdIndex(ids)
    empty = ids.index_of("")
    repeats = index.repeats if empty is None else index.repeats[index.repeats < empty]
    for part in _slices(repeats, _batch_rows(table)):
        firsts, rows = index.rows(ids.gather(part)).tolist(), part.tolist()
        pairs = zip(firsts, rows, source.documents(firsts), source.documents(rows), strict=True)
        for first, row, one, other in pairs:
            if one != other:
                raise NullbandError(
                    f"{table.where([first, row])}: two different rows have the id "
                    f"{quoted(ids[row])}. Give each case an id of its own."
                )
    if empty is not None:
        raise NullbandError(f"{table.where([empty])}: the id is empty. Give every row one.")
    return Corpus(
        source,
        index,
        {},
        rows=len(table.rows),
        batch=_batch_rows(table),
        text_columns=source.text_columns,
    )


def corpus_signature(study: Study) -> str:
    """Changes whenever the corpus does, without reading it."""
    path = study.path(study.settings.corpus.path)
    if not path.is_dir():
        return signature(path)
    return digest({name: signature(file) for name, file in _files(study).items()})


def _files(study: Study) -> dict[str, Path]:
    """Never the study's own files, even if they lie in the corpus folder."""
    own = [*_GENERATED, *(round_.labels for round_ in study.every_question if round_.labels)]
    own += [f"deployments/{name}" for name in study.settings.deployments]
    own += [model.file for model, _ in _recorded(study)]
    models = [m for round_ in study.every_question for m in round_.models.values()]
    for model in (*study.settings.models.values(), *models):
        if isinstance(model, HttpModel):
            own += filter(None, (model.prompt, model.system))
    skip = {study.path(name).resolve() for name in own}
    return list_files(study.path(study.settings.corpus.path).resolve(), skip)


def _recorded(study: Study) -> list[tuple[RecordedModel, tuple[str, ...]]]:
    return [
        (model, round_.question.labels)
        for round_ in study.every_question
        for model in (*study.settings.models.values(), *round_.models.values())
        if isinstance(model, RecordedModel)
    ]


def reserved_columns(study: Study) -> list[str]:
    """The columns that hold labels or recorded answers, in any round."""
    names = {round_.label_column for round_ in study.every_question}
    names.update(name for round_ in study.every_question for name in round_.later_columns)
    for model, labels in _recorded(study):
        names |= {*model.columns(labels), *model.confidences, *filter(None, [model.served_model])}
    return sorted(names)
