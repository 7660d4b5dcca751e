"""What the rows of a label file mean for cases that already have a label.

Only the cells that a person edited count. A row that agrees with the label leaves it its labeller,
its source and its standing, and can only amend its mark and note.
"""

from dataclasses import dataclass, field

import polars as pl

from nullband.core import limits
from nullband.ledger.records import GivenLabel, same_labeller
from nullband.ledger.state import CaseColumn
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.exposure import Exposure
from nullband.rounds.labels.row_history import RowCells, RowHistory, RowPast

_HELD: tuple[CaseColumn, ...] = (
    "label",
    "labeller",
    "ambiguous",
    "note",
    "exposed",
    "source",
    "asked_label",
)
_SEAL = dict.fromkeys(("case_id", *GivenLabel._fields), pl.String()) | {"ambiguous": pl.Boolean()}


@dataclass
class Edits:
    """`labels` has the rows that give a first or another label, and `amended` the seals that get
    another mark or note. `seen` has the other rows to remember, each with the seal that stays.

    The lists name the cases where a row does not get its way: it shows an `earlier` label, or has
    a mark or a note that is `final` by now or that `cannot_fit` beside someone else's.
    """

    labels: pl.DataFrame = field(default_factory=pl.DataFrame)
    amended: pl.DataFrame = field(default_factory=pl.DataFrame)
    seen: pl.DataFrame = field(default_factory=pl.DataFrame)
    earlier: list[str] = field(default_factory=list)
    final: list[str] = field(default_factory=list)
    cannot_fit: list[str] = field(default_factory=list)


def edits_of(round_: OpenRound, rows: pl.DataFrame, source: str) -> Edits:
    """`rows` are as `labels_in` gives them, with `blind_labeller` and `is_sheet`."""
    state, edits = round_.state, Edits(rows)
    if not state.count(sealed := pl.col("sealed")):
        return edits
    held = state.cases(*_HELD, ids=rows["case_id"], where=sealed)
    held = held.rename({name: f"held_{name}" for name in _HELD})
    both = rows.join(held, on="case_id", maintain_order="left")
    if both.is_empty():
        return edits
    # A big table mostly repeats its labels, and those rows need no look at their past.
    repeats = (
        ~pl.col("is_sheet")
        & (pl.col("label") == pl.col("held_label"))
        & (pl.col("ambiguous") == pl.col("held_ambiguous"))
        & (pl.col("note") == "")
    )
    repeated, both = both.filter(repeats).select(*_SEAL, "row"), both.filter(~repeats)
    history, merged = RowHistory(round_, both["case_id"], source), []
    for row in both.iter_rows(named=True):
        case = row["case_id"]
        now = GivenLabel(*(row[name] for name in GivenLabel._fields))
        seal = GivenLabel(*(row[f"held_{name}"] for name in GivenLabel._fields))
        past = (
            history.of_sheet(case, row["sheet"], now) if row["is_sheet"] else history.of_table(case)
        )
        meant, fits = _meant(now, past, seal, has_marks=row["has_marks"])
        cells = RowCells.of(now)
        if now.label != meant.label or (past.may_be_old_copy(cells) and cells != RowCells.of(seal)):
            edits.earlier.append(case)
        if not fits:
            edits.cannot_fit.append(case)
        merged.append((case, *meant, not past.here and cells == past.exported))
    seals = pl.DataFrame(merged, _SEAL | {"is_untouched": pl.Boolean()}, orient="row")
    both = both.with_columns(seals.get_columns())
    is_relabelled = pl.col("label") != pl.col("held_label")
    firsts = rows.join(held, on="case_id", how="anti")
    edits.labels = pl.concat([firsts, both.filter(is_relabelled).select(rows.columns)]).sort(
        "position"
    )
    _amend(round_, both.filter(~is_relabelled), edits)
    edits.seen = pl.concat([repeated, edits.seen])
    return edits


def _meant(
    now: GivenLabel, past: RowPast, held: GivenLabel, *, has_marks: bool
) -> tuple[GivenLabel, bool]:
    """The seal with the row's edits, and whether all of them could be made."""
    cells, meant, fits = RowCells.of(now), held, True
    before = past.before(cells)
    if now.label not in (before.label, held.label):
        meant = meant._replace(label=now.label, labeller=now.labeller)
    if has_marks and now.ambiguous not in (before.ambiguous, held.ambiguous):
        is_own = same_labeller(now.labeller, meant.labeller)
        fits = now.ambiguous or is_own or past.exported.ambiguous
        meant = meant._replace(ambiguous=now.ambiguous) if fits else meant
    if cells.note not in ("", before.note):
        if RowCells.of(held).note in ("", before.note):
            meant = meant._replace(note=now.note)
        elif len(joined := _joined(held.note, now)) <= limits.NOTE_CHARACTERS:
            meant = meant._replace(note=joined)
        else:
            fits = False
    return meant, fits


def _joined(note: str, given: GivenLabel) -> str:
    """A note that its writer never saw is added to, and not replaced."""
    added = f"{given.labeller}: {given.note}" if given.labeller else given.note
    if {added, given.note} & {note, *note.split(" | ")}:
        return note
    return f"{note} | {added}"


def _amend(round_: OpenRound, rows: pl.DataFrame, edits: Edits) -> None:
    """A mark can sway a result, so a blind label takes none from someone who may know better."""
    is_marked = pl.col("ambiguous") != pl.col("held_ambiguous")
    is_amended = is_marked | (pl.col("note") != pl.col("held_note"))
    is_asked = pl.col("held_asked_label").is_not_null() & (not round_.state.pilot)
    marked = rows.filter(is_marked, ~is_asked, ~pl.col("held_exposed"))
    informed = marked["case_id"]
    if marked.height:
        informed = informed.filter(Exposure(round_).exposed(marked))
    keeps_mark = is_asked | pl.col("case_id").is_in(informed.implode())
    edits.final = rows.filter(is_amended, keeps_mark)["case_id"].to_list()
    rows = rows.with_columns(
        ambiguous=pl.when(keeps_mark).then("held_ambiguous").otherwise("ambiguous"),
        note=pl.when(is_asked).then("held_note").otherwise("note"),
    )
    edits.amended = rows.filter(is_amended).select(
        *_SEAL, exposed="held_exposed", source="held_source"
    )
    edits.seen = rows.filter(~pl.col("is_untouched")).select(*_SEAL, "row")
