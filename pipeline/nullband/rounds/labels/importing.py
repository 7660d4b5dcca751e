"""Sealing the labels of a table: what its rows would do to a round, and then doing it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import polars as pl

from nullband.core.columns import among
from nullband.core.errors import NullbandError, count, require, some
from nullband.core.values import fold
from nullband.inputs.tables.spreadsheets import Originals, is_rounded, unguarded
from nullband.ledger import State
from nullband.ledger.records import FROM_PAGE, FROM_STUDY, GivenLabel, same_labeller
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.edits import Edits, edits_of
from nullband.rounds.labels.exposure import Exposure
from nullband.rounds.labels.row_history import remembered_row
from nullband.rounds.labels.sheet_keys import SheetKey
from nullband.rounds.labels.shifts import shift_warning, shifted
from nullband.rounds.labels.tool_labels import ExportReading

_ID = pl.col("case_id")
_OUTDATED = "left out {} for documents that have changed since the sheet was exported"
_EARLIER = (
    "kept a later correction over what {} said before it. To change that, export a new sheet with "
    "--all"
)
_FINAL = "left out the new mark or note of {}, since a model has answered and they are final"
_CANNOT_FIT = "left out the mark or note of {}, which would displace someone else's"


@dataclass
class Import:
    """`rows` are those that may say something new, in the draw's order, and `edits` is what they
    meant when the round had come as far as `mark`.

    `doubts` says what the user must agree to before any of it is sealed, and `unread` what the
    file holds that is no part of any row.
    """

    file: str
    source: str
    labeller: str
    reading: ExportReading | None = None
    rows: pl.DataFrame = field(default_factory=pl.DataFrame)
    edits: Edits = field(default_factory=Edits)
    mark: object = None
    unread: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    undrawn: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @property
    def fresh(self) -> pl.DataFrame:
        """The rows that give a case its first label, or another."""
        return self.edits.labels

    @property
    def notes(self) -> list[str]:
        edits = self.edits
        amended = edits.amended["case_id"].to_list() if edits.amended.height else []
        told = (
            (self.unknown, "label", "left out {} for ids that are not in the corpus"),
            (self.undrawn, "label", "left out {} for cases that this round did not draw"),
            (self.outdated, "label", _OUTDATED),
            (edits.earlier, "row", _EARLIER),
            (edits.final, "row", _FINAL),
            (edits.cannot_fit, "row", _CANNOT_FIT),
            (amended, "case", "another mark or note for {} whose label stays"),
        )
        own = [
            f"{text.format(count(len(ids), noun))}: {some(ids)}." for ids, noun, text in told if ids
        ]
        read = self.reading.notes if self.reading else []
        return [*self.unread, *(f"{self.file}: {note}" for note in (*read, *own))]


def plan_import(
    round_: OpenRound, rows: pl.DataFrame, plan: Import, *, again: Collection[str] = ()
) -> Import:
    """Fill in `plan`. The rows of the cases in `again` count even if they have not changed."""
    state, drawn = round_.state, round_.state.cases("position")
    is_drawn = _ID.is_in(drawn["case_id"].implode())
    guarded = rows["case_id"].filter(rows["case_id"].str.starts_with("'"))
    if len(guarded := guarded.filter(~among(guarded, drawn["case_id"]))):
        rows = rows.with_columns(_ID.replace(guarded, list(map(unguarded, guarded))))
    if len(absent := rows.filter(~is_drawn)["case_id"]):
        in_corpus = absent.is_in(round_.corpus.ids.implode())
        plan.undrawn, plan.unknown = (
            absent.filter(in_corpus).to_list(),
            absent.filter(~in_corpus).to_list(),
        )
    _require_matching_ids(state, rows["case_id"], plan)
    named = pl.lit(plan.labeller) if plan.labeller else pl.col("labeller")
    if plan.reading:  # A tool knows who gave each label.
        named = pl.col("labeller").replace("", plan.labeller)
    rows = rows.join(drawn, on="case_id").sort("position").with_columns(labeller=named)
    plan.outdated, blind = _read_sheet_keys(round_, rows)
    blind = [] if plan.reading else blind  # Nothing shows what else a tool had on the screen.
    is_sheet = pl.col("sheet").is_not_null() & (not plan.reading)
    rows = _with_sheet_rows(rows.filter(~_ID.is_in(plan.outdated)).with_columns(is_sheet=is_sheet))
    old = ~is_sheet & _ID.is_in(_seen(state, rows, plan.source).implode())
    plan.rows = rows.filter(_ID.is_in(list(again)) | ~old).with_columns(
        blind_labeller=pl.when(_ID.is_in(blind)).then(pl.col("labeller").fill_null(""))
    )
    _find_edits(round_, plan)
    if plan.fresh["sheet"].has_nulls() and (moves := shifted(round_)):
        plan.doubts.append(shift_warning(round_.name, moves))
    plan.doubts += _losses(round_, plan)
    return plan


def seal_import(round_: OpenRound, plan: Import) -> pl.DataFrame:
    """Seal every fresh row or none, and give the new seals. The plan's doubts count as agreed."""
    sealed = pl.DataFrame(schema={"case_id": pl.String, "exposed": pl.Boolean})
    if plan.fresh.is_empty() and plan.edits.seen.is_empty() and not plan.reading:
        return sealed
    with round_.writing() as entry:
        _require_as_planned(round_, plan)
        if plan.fresh.height:
            round_.freeze_question(entry)
            prompted = plan.fresh["case_id"].is_in(plan.reading.prompted if plan.reading else [])
            exposed = Exposure(round_).exposed(plan.fresh) | prompted
            labels = plan.fresh.with_columns(exposed=exposed)
            sealed = entry.seal(labels, source=plan.source).select("case_id", "exposed")
        if plan.edits.seen.height:
            for (source,), seals in plan.edits.amended.group_by("source", maintain_order=True):
                entry.seal(seals, source=str(source))
            entry.seal(plan.edits.seen, source=plan.source)
        if plan.reading:
            plan.reading.record(entry, plan.source)
    return sealed


def seal_imports(plans: Sequence[tuple[OpenRound, Import]]) -> pl.DataFrame:
    """One file's plan for each question. All are checked before any is sealed."""
    for round_, plan in plans[1:]:
        _require_as_planned(round_, plan)
    return pl.concat(seal_import(*pair) for pair in plans)


def _find_edits(round_: OpenRound, plan: Import) -> None:
    """Again only if the round has gained labels or answers since the last time."""
    state = round_.state
    if plan.mark != (mark := (state.mark, sum(state.facts.answer_counts.values()))):
        plan.edits, plan.mark = edits_of(round_, plan.rows, plan.source), mark


def _require_as_planned(round_: OpenRound, plan: Import) -> None:
    told = plan.edits
    _find_edits(round_, plan)
    left_out = {*plan.edits.final, *plan.edits.cannot_fit}
    require(
        set(_losses(round_, plan)) <= set(plan.doubts)
        and left_out <= {*told.final, *told.cannot_fit},
        f"The round gained labels or answers while {plan.file} was read, so its labels were not "
        "sealed. Run the command again.",
    )


def sharing_labels(round_: OpenRound) -> list[State]:
    """The round's state, and that of every round that takes its labels from it."""
    takers = [name for name, r in round_.study.rounds.items() if r.labels_from == round_.name]
    return [round_.state, *(s for name in takers for s in sharing_labels(round_.other(name)))]


def would_break(round_: OpenRound, ids: Collection[str]) -> set[str]:
    """The cases for which another label would break a seal, here or where it is reused."""
    whole = pl.col("answered") & ~pl.col("broken")
    asked = (s for s in sharing_labels(round_) if s.facts.served and not (s.triage or s.pilot))
    return {case for state in asked for case in state.cases(ids=ids, where=whole)["case_id"]}


def _seen(state: State, rows: pl.DataFrame, source: str) -> pl.Series:
    """An unchanged row says nothing new. Against the page, that holds for a renamed file too."""
    seen = state.seen_rows()
    same = seen.join(rows, on=["case_id", "row"], how="semi")
    elsewhere = same.join(seen.filter(source=source), on="case_id", how="anti")["case_id"]
    from_page = state.cases("latest_source", ids=elsewhere).filter(latest_source=FROM_PAGE)
    return pl.concat([same.filter(source=source)["case_id"], from_page["case_id"]])


def _read_sheet_keys(round_: OpenRound, rows: pl.DataFrame) -> tuple[list[str], list[str]]:
    """Of the rows from our own sheet: those whose document has changed, and those that were
    exported with no label."""
    rows = rows.filter(pl.col("sheet").is_not_null()).select("case_id", "sheet")
    outdated, blind = list[str](), list[str]()
    if rows.is_empty():
        return outdated, blind
    contents = round_.state.cases("content", ids=rows["case_id"])
    for case, cell, content in rows.join(contents, on="case_id").iter_rows():
        key = SheetKey.parse(cell)
        empty = SheetKey.of(round_.name, case, content, question=round_.question)
        if key and key.content != empty.content:
            outdated.append(case)
        elif key and key.holds(empty):
            blind.append(case)
    return outdated, blind


def _with_sheet_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """Of our own sheet, the `row` that is remembered also tells its note and its labeller."""
    if (own := rows.filter("is_sheet")).is_empty():
        return rows
    cells = own.select("sheet", *GivenLabel._fields).iter_rows()
    texts = [remembered_row(GivenLabel(*given), key) for key, *given in cells]
    return rows.with_columns(rows["row"].clone().scatter(rows["is_sheet"].arg_true(), texts))


def _require_matching_ids(state: State, given: pl.Series, plan: Import) -> None:
    drawn = state.cases()["case_id"]
    originals = Originals(drawn.filter(~drawn.is_in(given.implode())) if plan.unknown else ())
    changed = [name for name in plan.unknown if is_rounded(name) or originals.of(name)]
    if changed:
        examples = [" for ".join([name, *originals.of(name)[:1]]) for name in changed]
        raise NullbandError(
            f"{plan.file}: a spreadsheet seems to have changed {count(len(changed), 'id')} into "
            f"numbers or dates ({some(examples, 3)}). Nothing was sealed. Format the id column as "
            "text and fill it in again, or label on a sheet from: nullband labels export "
            f"{state.round} sheet.xlsx"
        )
    # The study's file may so far hold only the labels of another round.
    unused = plan.unknown if plan.source == FROM_STUDY else [*plan.unknown, *plan.undrawn]
    if 0 < len(given) == len(unused):
        raise NullbandError(
            f"{plan.file}: none of its ids ({some(unused, 3)}) is a case of the round "
            f'"{state.round}" ({some(drawn.to_list(), 3) or "it has none"}). Nothing was sealed. '
            "Check the round and the column of ids, which is set by label_id or --id."
        )


def _losses(round_: OpenRound, plan: Import) -> list[str]:
    """The seals that the fresh rows would break, and others' labels that they would replace."""
    if not round_.state.count(sealed := pl.col("sealed")):
        return []
    held = round_.state.cases(
        "label", "labeller", "source", ids=plan.fresh["case_id"], where=sealed
    )
    changes = plan.fresh.join(held, on="case_id", suffix="_held", maintain_order="left").filter(
        pl.col("label") != pl.col("label_held")
    )
    if changes.is_empty():
        return []
    asked, breaks, replaces = would_break(round_, changes["case_id"].to_list()), [], []
    columns = ("case_id", "labeller", "labeller_held", "source")
    for case, name, owner, source in changes.select(columns).iter_rows():
        if case in asked:
            breaks.append(case)
        # Without a name, only the file tells whose label it is.
        elif not (same_labeller(name, owner) and (fold(name) or source == plan.source)):
            replaces.append(f"{case} ({owner or 'no name'})")
    told = (
        (breaks, "changes {} after a model answered, which breaks the seal for good"),
        (replaces, "replaces {} given by someone else or in another place"),
    )
    return [
        f"{plan.file} {what.format(count(len(ids), 'label'))}: {some(ids, 20)}."
        for ids, what in told
        if ids
    ]
