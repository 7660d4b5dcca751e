"""A sheet for one person: their repeats among new cases, under codes that tell nothing.

A code stands for one look at one document by that person. Once the look is taken, it is no longer
the code of anything wanted, so no row can be sealed twice.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

import polars as pl

from nullband.core.errors import count, require, some
from nullband.core.hashing import digest
from nullband.core.values import fold
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.importing import Import, plan_import
from nullband.rounds.labels.looks import due_looks, seal_looks
from nullband.rounds.labels.sheet_keys import SheetKey
from nullband.web.labelling.queue import FIRST_LOOK
from nullband.web.labelling.shown import shown_columns, shown_texts


@dataclass
class PersonalImport(Import):
    """`fresh` has the first looks, and `looks` the later ones."""

    looks: pl.DataFrame = field(default_factory=pl.DataFrame)
    unwanted: int = 0
    unstored_notes: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        notes = super().notes
        if self.unwanted:
            notes.append(
                f"{self.file}: left out {count(self.unwanted, 'row')} that the round no longer "
                "needs. A sealed label cannot be changed through this sheet, nor its mark or note."
            )
        if ids := self.unstored_notes:
            notes.append(f"{self.file}: so {count(len(ids), 'note')} went unstored: {some(ids)}.")
        return notes


def personal_rows(
    round_: OpenRound, labeller: str, new: dict[str, str]
) -> Iterator[tuple[str, ...]]:
    """The `new` cases, given with their texts, keep their order. Repeats fall anywhere."""
    due = due_looks(round_, labeller)
    texts = dict(shown_texts(round_, due["case_id"], shown_columns(round_)))
    due = due.filter(pl.col("case_id").is_in(list(texts)))
    steps = [(case, FIRST_LOOK) for case in new]
    chance = Random(digest(round_.settings.seed, *round_.state.mark))
    for case, look in due.iter_rows():
        steps.insert(chance.randint(0, len(steps)), (case, look))
    contents, texts = _contents(round_), texts | new
    for case, look in steps:
        key = _key(round_, labeller, _code(round_, labeller, case, contents[case], look))
        yield f"h{key.case}", texts[case], "", "", "", labeller, str(key)


def is_personal(rows: pl.DataFrame) -> bool:
    """Whether any of a file's labelled rows comes from such a sheet."""
    keys = map(SheetKey.parse, rows["sheet"].drop_nulls())
    return any(key and key.content == _check(key.case) for key in keys)


def plan_personal(round_: OpenRound, rows: pl.DataFrame, plan: Import) -> PersonalImport:
    """What the rows would seal. Nothing that it tells the user sets a repeat apart."""
    labeller = plan.labeller or rows["labeller"][0] or round_.settings.labeller
    keys = [SheetKey.parse(cell or "") for cell in rows["sheet"]]
    foreign = [
        name
        for name, key in zip(rows["case_id"], keys, strict=True)
        if not key or key != _key(round_, labeller, key.case)
    ]
    require(
        not foreign,
        f"{plan.file}: {count(len(foreign), 'row')} did not come from a sheet of the round "
        f'"{round_.name}" for "{labeller}". Check the round, --labeller and the column '
        "content_hash. Nothing was sealed.",
    )
    rows = rows.with_columns(
        code=pl.Series([key.case for key in keys if key]), labeller=pl.lit(labeller)
    )
    require(
        rows["code"].n_unique() == rows.height,
        f"{plan.file}: two rows have the same content_hash. Keep one. Nothing was sealed.",
    )
    wanted = rows.drop("case_id", "sheet").join(_wanted(round_, labeller), on="code")
    is_first = pl.col("look") == FIRST_LOOK
    own = PersonalImport(plan.file, plan.source, labeller, unwanted=rows.height - wanted.height)
    own.unread, own.unstored_notes = plan.unread, _unstored_notes(round_, rows, wanted)
    own.looks = wanted.filter(~is_first).with_columns(blind_labeller="labeller")
    firsts = wanted.filter(is_first)
    blind = (
        str(SheetKey.of(round_.name, case, content, question=round_.question))
        for case, content in firsts.select("case_id", "content").iter_rows()
    )
    firsts = firsts.with_columns(sheet=pl.Series(list(blind), dtype=pl.String))
    plan_import(round_, firsts.drop("code", "look", "content"), own)
    return own


def seal_repeats(round_: OpenRound, plan: PersonalImport) -> pl.DataFrame:
    """Gives `case_id` and `exposed` of each, as `seal_import` does."""
    if plan.looks.is_empty():
        return pl.DataFrame(schema={"case_id": pl.String, "exposed": pl.Boolean})
    with round_.writing() as entry:
        require(
            plan.looks["code"].is_in(_wanted(round_, plan.labeller)["code"].implode()).all(),
            f"The round gained labels or answers while {plan.file} was read, so its labels were "
            "not sealed. Run the command again.",
        )
        seal_looks(round_, entry, plan.looks, source=plan.source)
        return entry.state.looks().tail(plan.looks.height).select("case_id", "exposed")


def _unstored_notes(round_: OpenRound, rows: pl.DataFrame, wanted: pl.DataFrame) -> list[str]:
    """The ids, as the sheet has them, of unwanted rows with a note that the ledger lacks."""
    noted = rows.filter(pl.col("note") != "").join(wanted, on="code", how="anti")
    if noted.is_empty():
        return []
    state, labeller = round_.state, noted["labeller"][0]
    firsts = state.seals_of(state.cases()["case_id"]).with_columns(look=FIRST_LOOK)
    contents = _contents(round_)
    stored = {
        (_code(round_, labeller, case, contents[case], look), note)
        for looks in (firsts, state.looks())
        for case, look, note in looks.filter(pl.col("note") != "")
        .select("case_id", "look", "note")
        .rows()
    }
    return [
        f"h{code}"
        for code, note in noted.select("code", "note").rows()
        if (code, note) not in stored
    ]


def _wanted(round_: OpenRound, labeller: str) -> pl.DataFrame:
    """Each look that this person could give now: `code`, `case_id`, `content` and `look`."""
    unsealed = round_.state.cases(where=~pl.col("sealed"))["case_id"]
    steps = [(case, FIRST_LOOK) for case in unsealed]
    steps += due_looks(round_, labeller).select("case_id", "look").rows()
    contents = _contents(round_)
    return pl.DataFrame(
        [
            (_code(round_, labeller, case, contents[case], look), case, contents[case], look)
            for case, look in steps
        ],
        {"code": pl.String, "case_id": pl.String, "content": pl.String, "look": pl.Int64},
        orient="row",
    )


def _contents(round_: OpenRound) -> dict[str, str]:
    return dict(round_.state.cases("content").iter_rows())


def _code(round_: OpenRound, labeller: str, case: str, content: str, look: int) -> str:
    return digest(round_.name, round_.settings.seed, fold(labeller), case, content, look)[:14]


def _key(round_: OpenRound, labeller: str, code: str) -> SheetKey:
    """It has the form of any sheet's key, and shows whose sheet it is from and for which round."""
    return SheetKey(_check(code), code, digest(round_.name, fold(labeller), code)[:8])


def _check(code: str) -> str:
    return digest("personal", code)[:12]
