"""A round's mistakes as a list to filter and read. Whoever is shown a case goes on record."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypedDict

import orjson
import polars as pl

from nullband.core.errors import NullbandError, require, some
from nullband.core.rows import Row
from nullband.core.values import fold
from nullband.ledger import Ledger
from nullband.ledger.records import FROM_PAGE, GivenLabel
from nullband.ledger.variants import Variant
from nullband.privacy.projection import payload_hash
from nullband.rounds.facts.freshness import record_aside
from nullband.rounds.facts.mistakes import SIDES, mistakes
from nullband.rounds.frozen import OpenRound, thawed
from nullband.rounds.labels.looks import held_note, under_appeal
from nullband.rounds.payloads import payload_texts
from nullband.rounds.same_question import is_reworded
from nullband.rounds.variants import numbered
from nullband.store.parquet import read_tables
from nullband.study.study import Study
from nullband.web.labelling.shown import answer_names, shown_columns, shown_texts

NOTHING_SENT = "Nothing: the answer was read from a file."

_FIELDS = ("question", "model", "answer", "label", "side")
_CASE = pl.col("case_id")
_NO_CASES = pl.Series(dtype=pl.String)


@dataclass(frozen=True)
class MistakeFilter:
    """An empty field lets everything through. Each of `groups` is NAME=VALUE.

    Without a `variant`, a pilot shows each model's current one.
    """

    question: str = ""
    model: str = ""
    answer: str = ""
    label: str = ""
    side: str = ""
    variant: str = ""
    groups: tuple[str, ...] = ()


class ShownMistake(TypedDict):
    """A judge states no `probability`. `document` is None if it is gone or has changed.

    `sent` is the payload as JSON. Where it is None, `not_sent` says why. A case that was repeated
    has the label of each of its `looks`, and the `note` of each.
    """

    case_id: str
    question: str
    model: str
    served_model: str
    variant: int | None
    answer: str
    label: str
    looks: list[str]
    probability: float | None
    side: str
    groups: dict[str, str]
    labeller: str
    ambiguous: bool
    note: str
    reasoning: str | None
    document: str | None
    sent: str | None
    not_sent: str | None


class MistakeList:
    """Takes one OpenRound for each question. It follows the study's ledgers."""

    def __init__(self, questions: Sequence[OpenRound]) -> None:
        self.rounds = {own.question: own for own in questions}
        self.name, self._study = questions[0].name, questions[0].study
        self._columns = shown_columns(*questions)
        self._variant: int | None = None
        self.refresh()

    @staticmethod
    def of(study: Study, name: str) -> "MistakeList":
        questions = OpenRound.each(study, name)
        require(
            any(own.state.facts.served for own in questions),
            f'No model has answered in "{name}" yet. To see what comes next: '
            f"nullband status {name}",
        )
        return MistakeList(questions)

    @property
    def study(self) -> Study:
        return self._study.whole

    def refresh(self) -> None:
        """Read the list again. Until then a corrected case keeps its place in it."""
        self._heads, self.choices = self._ledger_heads(), self._choices()
        rows = pl.concat(_listed(own, self._variant) for own in self.rounds.values())
        self._rows = rows.sort("sureness", descending=True, maintain_order=True)
        self.held_back = " ".join(filter(None, map(held_note, self.rounds.values())))

    def _choices(self) -> dict[str, list[str]]:
        """What each field of a filter can be. None of it depends on the model's answers."""
        rounds = self.rounds.values()
        names = [name for own in rounds for name in answer_names(own.settings.question).values()]
        groups = {
            group
            for own in rounds
            for held in own.state.cases("groups", where=pl.col("answered"))["groups"].unique()
            for group in _group_names(held or "{}")
        }
        variants = [len(each) for own in rounds for each in own.state.facts.variants.values()]
        return {
            "variant": [str(number + 1) for number in range(max(variants, default=0))],
            "question": list(self.rounds),
            "model": list(dict.fromkeys(m for own in rounds for m in own.state.facts.served)),
            "answer": list(dict.fromkeys(names)),
            "label": list(dict.fromkeys(names)),
            "side": list(SIDES),
            "group": sorted(groups),
        }

    def spelt(self, wanted: MistakeFilter) -> MistakeFilter:
        """With each value as it stands among the `choices`, or an error if it is none of them."""
        given = {
            field: value for field in (*_FIELDS, "variant") if (value := getattr(wanted, field))
        }
        fields = {field: self._choice(field, value) for field, value in given.items()}
        return MistakeFilter(
            **fields, groups=tuple(self._choice("group", g) for g in wanted.groups)
        )

    def matching(self, wanted: MistakeFilter) -> pl.DataFrame:
        """The rows to pass to `show`. Taking them is no view."""
        wanted = self.spelt(wanted)
        variant = int(wanted.variant) if wanted.variant else None
        if variant != self._variant or self._ledger_heads() != self._heads:
            self._variant = variant
            self.refresh()
        rows = self._rows
        for field in _FIELDS:
            if value := getattr(wanted, field):
                rows = rows.filter(pl.col(field) == value)
        for group in wanted.groups:
            held = [text for text in rows["groups"].unique() if group in _group_names(text)]
            rows = rows.filter(pl.col("groups").is_in(held))
        return rows

    def show(self, rows: pl.DataFrame, viewer: str) -> list[ShownMistake]:
        """The view is on disk before anything is given out. No name stands for everyone."""
        shown: dict[int, ShownMistake] = {}
        numbered = rows.with_row_index("place")
        for (question, model), own in numbered.group_by("question", "model"):
            details = _with_details(self.rounds[question], model, own, self._columns)
            shown |= dict(zip(own["place"], details, strict=True))
        for (question,), own in rows.group_by("question", maintain_order=True):
            self._record_view(self.rounds[question], own["case_id"], viewer)
        return [shown[place] for place in range(rows.height)]

    def correct(self, question: str, case: str, label: str, labeller: str) -> None:
        """Seal another label in a pilot. It is exposed, so no certificate can rest on it."""
        round_ = self.rounds[self._choice("question", question)]
        require(
            round_.state.pilot,
            "Only a pilot with a random draw can have its labels corrected beside the answers.",
        )
        names, given = answer_names(round_.settings.question), round_.settings.question.label(label)
        if given is None:
            raise NullbandError(f'"{label}" is not an answer. Use {round_.settings.question.hint}.')
        is_case = (pl.col("question") == round_.question) & _CASE.eq(case)
        require(self._rows.filter(is_case).height, f'The case "{case}" is not on this list.')
        was_current = self._ledger_heads() == self._heads
        with round_.writing() as entry:
            held = entry.state.case(case)
            marks = (bool(held.ambiguous), held.note or "") if held else (False, "")
            corrected = GivenLabel(given, labeller.strip(), *marks)
            entry.seal_one(case, corrected, exposed=True, source=FROM_PAGE)
        now = pl.when(is_case).then(pl.lit(names[given])).otherwise("label")
        self._rows = self._rows.with_columns(label=now)
        if was_current:
            self._heads[self.name] = round_.ledger.head

    def _record_view(self, round_: OpenRound, ids: pl.Series, viewer: str) -> None:
        views = round_.state.facts.views.items()
        seen = {case for name, own in views if fold(name) in ("", fold(viewer)) for case in own}
        if fresh := [case for case in ids.unique(maintain_order=True) if case not in seen]:
            was_current = round_.ledger.head == self._heads.get(self.name)
            record_aside(round_, "view", viewer=viewer.strip(), cases=fresh)
            if was_current:
                self._heads[self.name] = round_.ledger.head

    def _choice(self, field: str, value: str) -> str:
        """An answer may be spelt as a label may, such as true for yes."""
        spellings, choices = [value], self.choices[field]
        if field in ("answer", "label"):
            for question in (own.settings.question for own in self.rounds.values()):
                if label := question.label(value):
                    spellings.append(answer_names(question)[label])
        spellings += [choice for choice in choices if fold(choice) == fold(value)]
        for spelling in spellings:
            if spelling in choices:
                return spelling
        known = f"Choose from: {some(choices, 20)}." if choices else f"It has no {field}s."
        raise NullbandError(f'The round "{self.name}" has no {field} "{value}". {known}')

    def _ledger_heads(self) -> dict[str, str]:
        ledgers = {name: Ledger.of(self._study, name) for name in Ledger.rounds(self._study)}
        for ledger in ledgers.values():
            ledger.read()
        return {name: ledger.head for name, ledger in ledgers.items()}


def _listed(round_: OpenRound, variant: int | None) -> pl.DataFrame:
    """Its mistakes, with answers as a person reads them."""
    cutoffs: list[Row] = []
    if round_.state.facts.served:
        stored = read_tables(round_.study, round_.name, ["cutoffs"])["cutoffs"]
        cutoffs = [dict(row) for row in stored]
    rows = mistakes(round_, cutoffs, variant)
    cases = round_.state.cases("text", "groups", ids=rows["case_id"])
    rows = rows.join(cases, on="case_id", maintain_order="left")
    return rows.filter(~pl.col("text").is_in(_texts_under_appeal(round_).implode())).with_columns(
        pl.col("answer", "label").replace(answer_names(round_.settings.question)),
        pl.col("groups").fill_null("{}"),
        question=pl.lit(round_.question),
    )


def _texts_under_appeal(round_: OpenRound) -> pl.Series:
    """In any round that asks this question. A copy would give the answer away too."""
    study, texts = round_.study.whole, [_NO_CASES]
    for name in study.rounds:
        for other in OpenRound.each(study, name):
            if other.state is round_.state or is_reworded(round_, other.question, other.state):
                texts.append(other.state.cases("text", ids=under_appeal(other))["text"])
    return pl.concat(texts)


def _group_names(stored: str) -> list[str]:
    return [f"{name}={value}" for name, value in orjson.loads(stored).items()]


def _with_details(
    round_: OpenRound, model: str, rows: pl.DataFrame, columns: list[str]
) -> list[ShownMistake]:
    ids, state = rows["case_id"], round_.state
    seals = state.cases("labeller", "ambiguous", "note", ids=ids)
    variant = numbered(round_, model).get(rows["variant"][0])
    answers = state.answers(model, "payload", "reasoning", entry=variant.entry if variant else None)
    answers = answers.filter(_CASE.is_in(ids.implode()))
    documents = dict(shown_texts(round_, ids, columns))
    sent, looks = _payloads(round_, variant, answers), _looks(round_, ids)
    names = answer_names(round_.settings.question)
    rows = rows.join(seals, on="case_id", how="left", maintain_order="left")
    rows = rows.join(answers, on="case_id", how="left", maintain_order="left")
    return [
        ShownMistake(
            case_id=(case := row["case_id"]),
            question=row["question"],
            model=model,
            served_model=row["served_model"],
            variant=row["variant"],
            answer=row["answer"],
            label=row["label"],
            looks=[names.get(own["label"], "skipped") for own in looks.get(case, [])],
            probability=None if row["ranked"] else row["probability"],
            side=row["side"],
            groups=orjson.loads(row["groups"]),
            labeller=row["labeller"] or "",
            ambiguous=bool(row["ambiguous"]),
            note="\n".join(filter(None, [row["note"], *(o["note"] for o in looks.get(case, []))])),
            reasoning=row["reasoning"],
            document=documents.get(case),
            sent=sent.get(case),
            not_sent=None if case in sent else _why_not_sent(row["payload"]),
        )
        for row in rows.iter_rows(named=True)
    ]


def _looks(round_: OpenRound, ids: pl.Series) -> dict[str, list[Row]]:
    """For each case that was repeated, the `label` of each look, and the `note` of later ones."""
    found: dict[str, list[Row]] = {}
    for look in round_.state.looks().filter(_CASE.is_in(ids.implode())).iter_rows(named=True):
        found.setdefault(look["case_id"], [{"label": look["first"], "note": None}]).append(look)
    return found


def _payloads(round_: OpenRound, variant: Variant | None, answers: pl.DataFrame) -> dict[str, str]:
    """The ledger keeps only a hash, so each is built again and must match it."""
    if variant:  # A pilot's projection follows the study, which may have moved on.
        projection = thawed(variant.settings)["projection"]
        round_ = replace(round_, written=replace(round_.written, projection=projection))
    hashes = dict(answers.select("case_id", "payload").drop_nulls().iter_rows())
    found: dict[str, str] = {}
    with suppress(NullbandError):  # The projection's own code may be gone.
        for part in payload_texts(round_, pl.Series(list(hashes), dtype=pl.String)):
            found |= {c: sent for c, sent in part.iter_rows() if payload_hash(sent) == hashes[c]}
    return found


def _why_not_sent(payload: str | None) -> str:
    if payload:
        return "It cannot be built again: the document or the projection has changed."
    return NOTHING_SENT
