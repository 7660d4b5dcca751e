"""A study's corpus, from a folder or from a table."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

import polars as pl

from nullband.core.document import Document
from nullband.core.errors import nearest, require
from nullband.core.files import signature
from nullband.core.hashing import digest
from nullband.corpus.folder import list_files, read_folder
from nullband.corpus.table import read_rows
from nullband.study.models import RecordedModel
from nullband.study.study import STUDY_FILE, Study

_GENERATED = (STUDY_FILE, "ledger", "warehouse", "models", "probes")
_loaded: dict[str, "Corpus"] = {}


@dataclass(frozen=True)
class Corpus:
    documents: dict[str, Document]
    unreadable: dict[str, str]
    is_table: bool

    @cached_property
    def ids(self) -> pl.Series:
        """Every readable document's id."""
        return pl.Series("case_id", list(self.documents), pl.String)

    def load(self, ids: pl.Series) -> Iterator[tuple[str, Document]]:
        """The documents of those ids that the corpus has, in the order asked."""
        return ((case, self.documents[case]) for case in ids if case in self.documents)

    def text_hashes(self, ids: pl.Series) -> pl.Series:
        """`Document.content()` for each id, or null where the corpus has no such document."""
        found = {case: document.content() for case, document in self.load(ids)}
        return pl.Series("text", map(found.get, ids), pl.String)

    def groups(self, ids: pl.Series, name: str) -> pl.Series:
        """Each id's value of a column, a front-matter key or "folder"; null if it has no
        document."""
        values = [self.group(case, name) if case in self.documents else None for case in ids]
        return pl.Series(name, values, pl.String)

    def group(self, case: str, name: str) -> str:
        document = self.documents[case]
        if key := document.key(name):
            value = document.meta[key]
            values = value if isinstance(value, list) else [] if value is None else [value]
            return ", ".join(str(v).lower() if isinstance(v, bool) else str(v) for v in values)[
                :200
            ]
        return str(PurePosixPath(case).parent) if name == "folder" and not self.is_table else ""

    def require_key(self, name: str, setting: str) -> None:
        if not any(document.key(name) for document in self.documents.values()):
            known = {key: None for document in self.documents.values() for key in document.meta}
            require(
                name == "folder" and not self.is_table,
                f'{setting} names "{name}", which is no column or front-matter key of the corpus '
                f"(ids, labels and recorded answers cannot be used). {nearest(name, known)}",
            )


def load_corpus(study: Study) -> Corpus:
    """The corpus as it is on disk now. A process reads it again only when it has changed."""
    settings = study.settings.corpus
    path = study.path(settings.path)
    require(path.exists(), f"The corpus {path} does not exist. It is set by [corpus] path.")
    key = digest(str(path), settings, reserved_columns(study), corpus_signature(study))
    if key not in _loaded:
        _loaded.clear()
        if path.is_dir():
            found = read_folder(_files(study), study.scratch("corpus.json"))
        else:
            found = read_rows(path, settings, reserved_columns(study))
        documents = {case: read for case, read in found.items() if isinstance(read, Document)}
        unreadable = {case: read for case, read in found.items() if isinstance(read, str)}
        why = "".join(f" {case}: {reason}." for case, reason in list(unreadable.items())[:3])
        require(documents, f"The corpus {path} holds no document that can be read.{why}")
        corpus = Corpus(documents, unreadable, is_table=not path.is_dir())
        for name in settings.groups:
            corpus.require_key(name, "[corpus] groups")
        _loaded[key] = corpus
    return _loaded[key]


def corpus_signature(study: Study) -> str:
    """Changes whenever the corpus does, without reading it."""
    path = study.path(study.settings.corpus.path)
    if not path.is_dir():
        return signature(path)
    return digest({name: signature(file) for name, file in _files(study).items()})


def _files(study: Study) -> dict[str, Path]:
    """Never the study's own files, even if they lie in the corpus folder."""
    own = [*_GENERATED, *(round_.labels for round_ in study.rounds.values() if round_.labels)]
    own += [model.file for model, _ in _recorded(study)]
    skip = {study.path(name).resolve() for name in own}
    return list_files(study.path(study.settings.corpus.path).resolve(), skip)


def _recorded(study: Study) -> list[tuple[RecordedModel, tuple[str, ...]]]:
    return [
        (model, round_.question.labels)
        for round_ in study.rounds.values()
        for model in (*study.settings.models.values(), *round_.models.values())
        if isinstance(model, RecordedModel)
    ]


def reserved_columns(study: Study) -> list[str]:
    """The columns that hold labels or recorded answers, in any round."""
    names = {round_.label_column for round_ in study.rounds.values()}
    for model, labels in _recorded(study):
        names |= {*model.columns(labels), *filter(None, (model.confidence, model.served_model))}
    return sorted(names)
