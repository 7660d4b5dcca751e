"""New documents in a folder or a table, read as the policy's round read its corpus."""

import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import orjson

from nullband.core.document import EMPTY, Document, parts_of, under_columns
from nullband.core.errors import NullbandError, explain, require, some
from nullband.core.files import signature
from nullband.inputs.corpus.folder import FolderRows, list_files
from nullband.inputs.corpus.table import TableRows
from nullband.inputs.documents.formats import read_document
from nullband.inputs.tables import read_table
from nullband.inputs.tables.margins import margin_rows
from nullband.inputs.tables.table import SUFFIXES
from nullband.policy.answering import CaseAnswers
from nullband.policy.policy import Policy
from nullband.schemas.policy import PolicyContent
from nullband.study.settings import CorpusSettings

CHANGING = "it was still changing when it was read"
QUIET_SECONDS = 60
"""What looks half written is taken as it stands once it has been the same for so long."""

_WATCH_SECONDS = 1.0
_BY_LINES = (".csv", ".tsv", ".txt")
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)(?:\.0+)?")
_BYTES_AT_ONCE = 2 << 20
_FILES_AT_ONCE = 16


class Arrival(NamedTuple):
    """`read` is the document, or the reason why its file cannot be read.

    A row has `texts`, the folded names of its text columns. `content` is the text's hash, or None
    with a `fault`, which says why no model can be asked about it. `changing` says that it may be
    half written. One that was sent to a server has its `recorded` answers with it.
    """

    position: int
    case_id: str
    read: Document | str
    texts: tuple[str, ...] | None
    content: str | None
    fault: str | None
    changing: bool = False
    recorded: CaseAnswers | None = None

    @classmethod
    def of(
        cls,
        case_id: str,
        read: Document | str,
        texts: tuple[str, ...] | None = None,
        position: int = 0,
        *,
        changing: bool = False,
    ) -> "Arrival":
        if isinstance(read, str):
            content, fault = None, read
        elif read.whole.strip() or texts == ():  # A policy from ready pairs reads no text.
            content, fault = read.content(), None
        else:
            content, fault = None, EMPTY
        return cls(position, case_id, read, texts, content, fault, changing)

    @property
    def whole(self) -> bytes | None:
        """With every column, for a later round or training, which may project it another way."""
        if self.fault or isinstance(self.read, str):
            return None
        return orjson.dumps({"read": parts_of(self.read), "is_row": self.texts is not None})

    def shown(self, policy: Policy) -> str:
        """The text for a labeller, under the columns that the projection reads."""
        if isinstance(read := self.read, str):
            return f"This file of the inbox cannot be read: {read}."
        if self.fault:
            read = replace(read, text="This document has no text.")
        if self.texts is not None:
            with suppress(NullbandError):  # The case is in review because its projection failed.
                columns = policy.preparer.columns_read(read)
                return under_columns(read, columns, self.texts)
        return read.whole


class Inbox:
    """Has `size` files or rows, which are read by their positions, a few at a time.

    `id_column` and `text` default to the round's columns. `skip` has files of the folder that are
    no documents. With a `cache`, only the files that have changed are read again.
    """

    def __init__(
        self,
        path: Path,
        policy: PolicyContent,
        *,
        id_column: str | None = None,
        id_setting: str = "--id",
        text: str | tuple[str, ...] | None = None,
        skip: Collection[Path] = (),
        cache: Path | None = None,
    ) -> None:
        require(path.exists(), f"{path} does not exist.")
        self.path, self.id_column = path, ""
        self._source: _Folder | _Table
        if path.is_dir():
            self._source = _Folder(path, skip, cache)
        else:
            hidden = policy["hidden_columns"]
            columns = CorpusSettings(
                str(path),
                id_column or next(iter(hidden), "id"),
                text or tuple(policy["text_columns"]) or "text",
            )
            self._source = _Table(columns, policy, id_setting, cache)
            self.id_column = self._source.id_column
        self.size = self._source.size

    def read(self, positions: Iterable[int]) -> Iterator[Arrival]:
        left = iter(positions)
        while part := list(islice(left, self._source.at_once)):
            yield from self._source.read(part)

    def where(self, positions: Sequence[int]) -> str:
        """For a message: the file and those of its rows."""
        source = self._source
        return source.table.where(positions) if isinstance(source, _Table) else str(self.path)

    def held(self) -> str | None:
        """Names the rows that were read so far and have no id."""
        if not isinstance(source := self._source, _Table) or not source.without_id:
            return None
        where = self.where(sorted(source.without_id))
        return f"{where}: the id is empty, so this was not decided. Give every row an id."

    def unfinished_row(self) -> int | None:
        """The last row of a text file that was written just now, if no line end follows it."""
        if self.path.suffix.lower() not in _BY_LINES or not self.path.is_file():
            return None
        with self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - 4))
            ended = file.read().rstrip(b"\0").endswith((b"\n", b"\r"))
        return None if ended or _age(self.path) > QUIET_SECONDS else self.size - 1


def respelt(
    cases: Iterable[Arrival], known: Callable[[str, str, str], Iterable[str]]
) -> list[Arrival]:
    """A spreadsheet may write the id 1001 as 1001.0. The spelling that was seen first stands.

    `known` gives the earlier ids that equal its first argument or lie between the other two.
    """
    first: dict[str, str] = {}
    found = []
    for case in cases:
        number = None if case.texts is None else _whole_number(case.case_id)
        if number and number not in first:
            near = known(number, f"{number}.0", f"{number}.1")
            same = [own for own in near if _whole_number(own) == number]
            first[number] = same[0] if same and case.case_id not in same else case.case_id
        spelt = first[number] if number else case.case_id
        found.append(case if spelt == case.case_id else case._replace(case_id=spelt))
    return found


def _whole_number(case_id: str) -> str | None:
    """
    >>> [_whole_number(case) for case in ("1001", "1001.00", "007", "1.05", "a.0")]
    ['1001', '1001', '007', None, None]
    """
    return found[1] if (found := _WHOLE_NUMBER.fullmatch(case_id)) else None


class _Folder:
    at_once = _FILES_AT_ONCE

    def __init__(self, path: Path, skip: Collection[Path], cache: Path | None) -> None:
        self._files = files = list_files(path.resolve(), skip)
        require(
            not files or {file.suffix.lower() for file in files.values()} - SUFFIXES,
            f"{path} holds only tables. Name one of them: {some(list(files))}.",
        )
        self._ids, self.size = list(files), len(files)
        stamps = {file: signature(file) for file in files.values()}
        self._cached = FolderRows(files, cache) if cache else None
        self._changing = _changed_since(stamps)

    def read(self, positions: list[int]) -> Iterator[Arrival]:
        ids = [self._ids[position] for position in positions]
        found: Iterable[Document | str]
        if cached := self._cached:
            pairs = zip(ids, cached.documents(positions), strict=True)
            found = (cached.unreadable.get(case, document) for case, document in pairs)
        else:
            found = (_read_file(self._files[case]) for case in ids)
        for position, case, read in zip(positions, ids, found, strict=True):
            yield Arrival.of(
                case, read, None, position, changing=self._files[case] in self._changing
            )


class _Table:
    def __init__(
        self, columns: CorpusSettings, policy: PolicyContent, id_setting: str, cache: Path | None
    ) -> None:
        # A policy from ready pairs reads no text, so its table needs none.
        texts = columns.text_columns if policy["question"] else ()
        stamp = signature(path := Path(columns.path))
        self.table = table = read_table(path, [columns.id, *texts], cache)
        self._grows = path.is_file() and bool(_changed_since({path: stamp}))
        self.without_id: set[int] = set()
        self.id_column = table.need(columns.id, id_setting, position=1)
        self._texts = tuple(texts)
        self.size = len(table.rows)
        self.at_once = max(1, _BYTES_AT_ONCE // max(1, table.row_bytes()))
        self._rows = TableRows(table, columns, policy["hidden_columns"]) if texts else None
        margins = margin_rows(table)
        self._margins = {
            position
            for position, document in zip(margins, self._documents(margins), strict=True)
            if not document.whole.strip("-=+| \n")
        }

    def read(self, positions: list[int]) -> Iterator[Arrival]:
        """Rows of units or totals are no cases, and are left out."""
        rows = [position for position in positions if position not in self._margins]
        ids = [cell.strip() for cell in self.table.take(self.id_column, rows)]
        cases = []
        for row, case_id, document in zip(rows, ids, self._documents(rows), strict=True):
            if case_id:
                changing = self._grows and row == self.size - 1
                cases.append(Arrival.of(case_id, document, self._texts, row, changing=changing))
            else:
                self.without_id.add(row)
        return iter(cases)

    def _documents(self, rows: list[int]) -> Iterable[Document]:
        return self._rows.documents(rows) if self._rows and rows else [Document("")] * len(rows)


def _changed_since(stamps: dict[Path, str]) -> set[Path]:
    """A file that was written a moment ago is watched for a little longer."""
    youngest = min(map(_age, stamps), default=_WATCH_SECONDS)
    time.sleep(max(0, _WATCH_SECONDS - youngest))
    return {path for path, stamp in stamps.items() if signature(path) != stamp}


def _age(path: Path) -> float:
    """In seconds. Another machine's clock may be ahead."""
    try:
        return abs(time.time() - path.stat().st_mtime)
    except OSError:
        return float("inf")


def _read_file(path: Path) -> Document | str:
    try:
        return read_document(path) if path.is_file() else "it is not a regular file"
    except (NullbandError, OSError) as error:
        return str(explain(error))
