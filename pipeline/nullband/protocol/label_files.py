"""Labels in a table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nullband.core.errors import NullbandError, require
from nullband.core.values import fold, is_missing, parse_outcome
from nullband.protocol.frozen import OpenRound
from nullband.protocol.sheet_keys import KEY_COLUMN, SheetKey, content_hash, id_hash
from nullband.study.settings import Round
from nullband.tables import Table, read_table
from nullband.tables.spreadsheets import Originals, unguarded
from nullband.tables.table import quoted


@dataclass(frozen=True, slots=True)
class LabelRow:
    label: str
    ambiguous: bool = False
    labeller: str = ""
    note: str = ""
    sheet: SheetKey | None = None

    @property
    def key(self) -> str:
        """What must change for the row to count as a new label."""
        sheet = f"|{self.sheet}" if self.sheet else ""
        return f"{self.label}{'|ambiguous' * self.ambiguous}{sheet}"


def study_labels(round_: OpenRound) -> dict[str, LabelRow]:
    path = round_.study.path(round_.settings.labels or "")
    require(path.exists(), f"{path} does not exist. It is set by [rounds.{round_.name}] labels.")
    return read_labels(round_, path, round_.settings)


def read_labels(round_: OpenRound, path: Path, settings: Round) -> dict[str, LabelRow]:
    """Each labelled id's row. Any fault stops the whole file."""
    id_name, label_name = settings.label_id, settings.label_column
    table = read_table(path, [id_name, label_name])
    keys = [SheetKey.parse(cell) if cell else None for cell in _optional(table, KEY_COLUMN)]
    if exported := any(keys):
        ids, label_name = _sheet_ids(round_, _optional(table, "id"), keys), "label"
    else:
        ids = table.ids(id_name, "label_id")
    cells = table.columns[table.need(label_name, "label_column", position=2)]
    known = _labels(set(cells), settings, exported=exported)
    invalid = [i for i, cell in enumerate(cells) if known[cell] is None and not is_missing(cell)]
    if invalid and not settings.skip_invalid:
        raise NullbandError(
            f"{table.where(invalid)}: {quoted(cells[invalid[0]])} is not an answer to a "
            f"{settings.question.type} question. Use {settings.question.hint}, or leave the cell "
            "empty. Nothing was sealed."
        )
    # Only in an exported sheet is a column named "note" surely not part of the document.
    notes = _optional(table, "note") if exported else [""] * len(cells)
    columns = (_optional(table, "ambiguous"), _optional(table, "labeller"), notes, keys)
    rows: dict[str, LabelRow] = {}
    made: dict[tuple[object, ...], LabelRow] = {}
    lines = zip(ids, cells, *columns, strict=True)
    for index, (case, cell, mark, labeller, note, sheet) in enumerate(lines):
        if (label := known[cell]) is None:
            continue
        if not case:
            raise NullbandError(f"{table.where([index])}: the label has no id. Nothing was sealed.")
        if (key := (label, mark, labeller, note, sheet)) not in made:
            marked = parse_outcome(mark) or fold(mark) in ("x", "ambiguous")
            made[key] = LabelRow(label, marked, labeller.strip(), unguarded(note).strip(), sheet)
        if rows.setdefault(case, made[key]).label != label:
            raise NullbandError(
                f"{table.where([ids.index(case), index])}: two different labels for "
                f"{quoted(case)}. Keep one. Nothing was sealed."
            )
    return rows


def _labels(cells: set[str], settings: Round, *, exported: bool) -> dict[str, str | None]:
    """The label that each cell stands for. In our own sheet, "02-Jan" can be the level "1-2"."""
    question, known = settings.question, {}
    mapped = {fold(key): value for key, value in settings.label_map.items()}
    originals = Originals(question.labels if exported and question.type != "number" else ())
    for cell in cells:
        text = cell if cell in question.labels else unguarded(cell)
        label, sources = question.label(mapped.get(fold(text), text)), originals.of(text)
        known[cell] = sources[0] if label is None and len(sources) == 1 else label
    return known


def _sheet_ids(
    round_: OpenRound, cells: Sequence[str], keys: Sequence[SheetKey | None]
) -> list[str]:
    """Each row's case by its key, since a spreadsheet turns an id such as 006 into 6."""
    cases = round_.state.cases
    by_id = {id_hash(name): name for name in cases}
    if any(key and key.case and key.case not in by_id for key in keys):
        by_id |= {id_hash(name): name for name in round_.corpus.documents}
    by_content: dict[str, list[str]] = defaultdict(list)
    for case in cases.values():
        by_content[content_hash(case)].append(case.id)

    def find(name: str, key: SheetKey | None) -> str:
        if key is None or key.case:
            return by_id.get(key.case, name) if key else name
        same = by_content[key.content]  # This key tells only the content, which copies share.
        if name in same:
            return name
        found = Originals(same).of(name) or (same if name not in cases else [])
        return found[0] if len(found) == 1 else name

    return [find(unguarded(cell.strip()), key) for cell, key in zip(cells, keys, strict=True)]


def _optional(table: Table, name: str) -> list[str]:
    found = table.find(name)
    return list(table.columns[found]) if found else [""] * len(table.rows)
