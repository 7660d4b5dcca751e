"""One write to a ledger, and the rules that a seal and an answer must meet."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import Any

import orjson
import polars as pl

from nullband.core import limits
from nullband.core.columns import beside
from nullband.core.errors import NullbandError, require
from nullband.core.hashing import digest, digests
from nullband.ledger.hidden_scores import encode_score, veil
from nullband.ledger.log import as_json
from nullband.ledger.records import (
    BLOCK_ROWS,
    Answer,
    Columns,
    Failure,
    GivenLabel,
    Record,
    Seal,
    filled,
    packed,
)
from nullband.ledger.state import DRAWN, AnswerColumn, State

_UNMARKED = {"labeller": "", "ambiguous": False, "note": "", "exposed": False, "row": None}
_JUDGES_FORM: tuple[AnswerColumn, ...] = ("ranked", "votes", "sure_in")


class Entry:
    """`state` is up to date, with what has been added so far."""

    def __init__(self, state: State, add: Callable[[Record], None]) -> None:
        self.state, self._write = state, add
        # To the microsecond, so that a label changed and changed back has a seal of its own.
        self._time = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")

    def record(self, kind: str, **fields: Any) -> None:
        """Any record but a seal or an answer."""
        require(
            kind not in ("seal", "look", "answer", "score"),
            "Seals and answers have rules of their own.",
        )
        self._add(filled({"kind": kind} | fields))

    def copy(self, record: Record) -> None:
        """A record of another copy of this ledger, where it has met these rules."""
        self._write(record)

    def draw(self, cases: pl.DataFrame) -> None:
        """Record cases, from the columns of the draw that `State.cases` gives."""
        text = pl.when(pl.col("text") != pl.col("content")).then("text")
        family = pl.when(pl.col("family") != pl.col("content")).then("family")
        rows = cases.with_columns(text=text, family=family)
        self._rows({"kind": "case"}, rows.select("case_id", *DRAWN, "family"))

    def seal(self, labels: pl.DataFrame, *, source: str) -> pl.DataFrame:
        """Seal each `label` on the content that its `case_id` has. Gives the rows that were new.

        `labeller`, `ambiguous`, `note` and `exposed` are optional. So is `row`, which stands for
        the row of a file that the label came from, and is remembered even if it changes nothing.
        """
        state = self.state
        question = self._frozen_question()
        held = state.cases(
            "content",
            "label",
            "labeller",
            "ambiguous",
            "note",
            "asked_label",
            ids=labels["case_id"],
        )
        absent = (
            pl.lit(value).alias(name) for name, value in _UNMARKED.items() if name not in labels
        )
        rows = (
            labels.with_columns(*absent)
            .select("case_id", "label", *_UNMARKED)
            .with_columns(
                pl.col("note").str.slice(0, limits.NOTE_CHARACTERS), pl.col("row").cast(pl.String)
            )
            .pipe(beside, held, "_held")
        )
        relabelled = rows.with_row_index().drop_nulls("label_held")
        given = relabelled.select(GivenLabel._fields).iter_rows()
        before = relabelled.select(f"{name}_held" for name in GivenLabel._fields).iter_rows()
        repeating = [
            row
            for row, new, old, asked in zip(
                relabelled["index"], given, before, relabelled["asked_label"], strict=True
            )
            if self._changes_nothing(GivenLabel(*new), GivenLabel(*old), asked)
        ]
        repeats = pl.repeat(False, rows.height, eager=True).scatter(repeating, True)
        if (noted := rows.filter(repeats, pl.col("row").is_not_null())).height:
            seen = state.seen_rows().filter(source=source)
            unseen = noted.join(seen, on=["case_id", "row"], how="anti", maintain_order="left")
            self._rows({"kind": "row", "source": source}, unseen.select("case_id", "row"))
        fresh = rows.filter(~repeats).select("case_id", "content", "label", *_UNMARKED)
        for part in fresh.rename({"case_id": "case"}).iter_slices(BLOCK_ROWS):
            self._add_seals(part.to_dict(as_series=False), question, source)
        return fresh

    def seal_one(self, case: str, given: GivenLabel, *, exposed: bool, source: str) -> None:
        """As `seal`, for one label and without a query."""
        question, held = self._frozen_question(), self.state.case(case)
        if held is None:
            raise NullbandError(f'The round has not drawn the case "{case}".')
        given = given._replace(note=given.note[: limits.NOTE_CHARACTERS])
        if held.given and self._changes_nothing(given, held.given, held.asked_label):
            return
        row = {"case": case, "content": held.content, **given._asdict(), "exposed": exposed}
        self._add_seals({name: [value] for name, value in row.items()}, question, source)

    def looks(self, looks: pl.DataFrame, *, source: str) -> None:
        """Later looks: `case_id`, `label`, `first`, `labeller`, `exposed`, and maybe `note`."""
        cases = pl.concat([self.state.looks()["case_id"], looks["case_id"]])
        require((cases.unique_counts() <= 2).all(), "A case takes two later looks at most.")
        rows = looks.select("case_id", "label", "first", "labeller", "exposed")
        if "note" in looks:
            rows = rows.with_columns(looks["note"].str.slice(0, limits.NOTE_CHARACTERS))
        self._rows({"kind": "look", "time": self._time, "source": source}, rows)

    def answer(self, case: str, model: str, seal: Seal | None, outcome: Answer | Failure) -> None:
        """Record what a model said, under the seal that stood when it was asked.

        A guide's answer stays hidden, and so does one about a case that was skipped.
        """
        hiding = self._is_guide(model) or (not seal and self._was_reached(case))
        if not (self.state.triage or hiding or (seal and seal.case == case)):
            raise NullbandError(f'The case "{case}" has no such seal, so it takes no answer.')
        fields: Record = {"kind": "failure", "case": case, "model": model}
        fields |= {name: getattr(outcome, name) for name in outcome.__slots__}
        if isinstance(outcome, Answer) and outcome.reasoning:
            fields["reasoning"] = _storable(outcome.reasoning)
        if isinstance(outcome, Answer) and outcome.samples:
            fields["samples"] = as_json(outcome.samples)
        if isinstance(outcome, Answer) and hiding:
            hidden = {
                "p": None,
                "confidence": None,
                "reasoning": None,
                "samples": None,
                "veiled": encode_score(
                    outcome.p, outcome.confidence, fields["reasoning"], fields["samples"]
                ),
            }
            self._add(filled(fields | self._answer_of(model) | {"kind": "score"} | hidden))
        elif isinstance(outcome, Answer):
            self._add(filled(fields | self._answer_of(model) | {"seal": seal and seal.hash}))
        else:
            self._add(filled(fields))

    def recorded_answers(self, model: str, answers: pl.DataFrame) -> None:
        """Many at once: `case_id`, `seal`, `served`, `p`, `confidence`, and a failure's `error`.

        A judge's also have `ranked`, `votes` and `sure_in`, and may have `reasoning`. One without a
        seal stays hidden, as a guide's does.
        """
        failed = pl.col("error").is_not_null()
        hiding = pl.col("seal").is_null() & (not self.state.triage) | self._is_guide(model)
        form = [name for name in _JUDGES_FORM if name in answers]
        said = ["p", "confidence"]
        if "reasoning" in answers:
            said.append("reasoning")
            answers = answers.with_columns(
                pl.col("reasoning").str.head(limits.REASONING_CHARACTERS)
            )
        given = answers.filter(~failed).select("case_id", "seal", "served", *said, *form)
        if (unseen := given.filter(hiding)).height:
            hidden = [encode_score(*row) for row in unseen.select(said).iter_rows()]
            scores = unseen.select(
                "case_id", "served", *form, veiled=pl.Series(hidden, dtype=pl.String)
            )
            self._rows(self._answer_of(model) | {"kind": "score"}, scores)
        self._rows(self._answer_of(model), given.filter(~hiding) if unseen.height else given)
        failures = answers.filter(failed).select("case_id", "error")
        self._rows({"kind": "failure", "model": model}, failures)

    def reveal(self, model: str, sealed: pl.DataFrame) -> None:
        """Record a guide's scores as answers, each under the `seal` of its `case_id`."""
        require(not sealed["seal"].has_nulls(), "A score stays hidden until its case is sealed.")
        scores = self.state.answers(
            model,
            *("served", "p", "probabilities", "payload"),
            *("confidence", "latency_ms", "mass", "bounded", "reasoning", "samples"),
            *_JUDGES_FORM,
            hidden=True,
        )
        answers = sealed.select("case_id", "seal").join(scores, on="case_id", maintain_order="left")
        p = "probabilities" if answers["probabilities"].count() else "p"
        self._rows(self._answer_of(model), answers.with_columns(p=p).drop("probabilities"))

    def _add(self, record: Record) -> None:
        is_held = record["kind"] == "answer" and self.state.holds_answers
        self._write(veil(record) if is_held else record)

    def _changes_nothing(self, given: GivenLabel, held: GivenLabel, asked: str | None) -> bool:
        """Once a model has been `asked` under a seal, its mark and note are final."""
        if asked is None or self.state.pilot:
            return given.repeats(held)
        return given.label == held.label

    def _frozen_question(self) -> str:
        frozen = self.state.facts.frozen
        require("question" in frozen, "A label needs the round's question frozen first.")
        return digest(frozen["question"])

    def _add_seals(self, columns: Columns, question: str, source: str) -> None:
        hashed = (columns[name] for name in ("case", "content", "label", "labeller", "ambiguous"))
        hashes = digests(
            (self.state.round, case, content, question, label, labeller, mark, self._time)
            for case, content, label, labeller, mark in zip(*hashed, strict=True)
        )
        shared = {"kind": "seal", "time": self._time, "source": source}
        for record in packed(shared, {**columns, "seal": hashes}):
            self._add(record)

    def _was_reached(self, case: str) -> bool:
        state = self.state
        return not state.triage and bool(state.cases(ids=[case], where=pl.col("reached")).height)

    def _is_guide(self, model: str) -> bool:
        return bool(self.state.facts.frozen.get("guide") == model)

    def _answer_of(self, model: str) -> Record:
        return {"kind": "answer", "model": model, "entry": self.state.facts.models[model]["entry"]}

    def _rows(self, shared: Record, rows: pl.DataFrame) -> None:
        parse = cache(lambda text: text and orjson.loads(text))
        for part in rows.rename({"case_id": "case"}).iter_slices(BLOCK_ROWS):
            columns = part.to_dict(as_series=False)
            for name in columns.keys() & {"columns", "groups"}:
                columns[name] = list(map(parse, columns[name]))
            for record in packed(shared, columns):
                self._add(record)


def _storable(reasoning: str) -> str:
    """Cut to length, and without the half of a character that JSON cannot hold."""
    return reasoning[: limits.REASONING_CHARACTERS].encode(errors="replace").decode()
