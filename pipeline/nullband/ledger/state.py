"""What a ledger's records on one question add up to. docs/formats.md describes each kind."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import polars as pl

from nullband.core.columns import among, first_of_each, surely_distinct
from nullband.core.id_index import IdIndex
from nullband.ledger.hidden_scores import decode_score, is_veiled
from nullband.ledger.index import CaseState, Logs, after_first, index_of, place_of
from nullband.ledger.log import RecordLog
from nullband.ledger.records import FROM_ROUND, GivenLabel, Record
from nullband.ledger.variants import Variant, key_of

CaseColumn = Literal[
    # From the draw. `content` hashes the text with `columns`, and `text` the text alone.
    "position", "content", "text", "columns", "gate", "decision", "groups", "cluster", "weight",
    # What near-copies share. Never null: it is the content where the ledger has no family for it.
    "family",
    # Flags, which `where` can use. `reached` means skipped, or sealed at some time.
    "gated", "sealed", "skipped", "reached", "answered", "broken", "corrected",
    # The seal in force, or null.
    "label", "labeller", "ambiguous", "note", "time", "seal", "source", "exposed", "seal_order",
    # The seal under which a model first answered, or null. A pilot has its corrected label here.
    "asked_label", "asked_ambiguous", "asked_exposed", "asked_labeller", "asked_seal",
    "asked_order", "asked_time", "asked_source",
    # The latest seal, also if the content has changed since.
    "latest_label", "latest_time", "latest_source",
    "skip_reason",
]  # fmt: skip
AnswerColumn = Literal[
    "served", "p", "probabilities", "payload", "confidence", "latency_ms", "cost", "mass",
    "bounded", "ranked", "reasoning", "votes", "sure_in", "samples",
]  # fmt: skip

DRAWN: tuple[CaseColumn, ...] = (
    "content", "text", "columns", "gate", "decision", "groups", "cluster", "weight",
)  # fmt: skip
_ORDERS = {"seal_order": "seal_row", "asked_order": "asked_row"}
_TELLING = {"p", "probabilities", "confidence", "mass", "reasoning", "votes", "samples"}
_PATCH_UP_TO = 2_000
RUNS_TO_GIVE_UP = 3


class Mark(NamedTuple):
    """How many cases, seals, skips and later looks had been recorded at some moment."""

    cases: int
    seals: int
    skips: int
    looks: int


class GivenLook(NamedTuple):
    """A later look that was skipped has no label."""

    label: str | None
    labeller: str | None
    exposed: bool


@dataclass
class Facts:
    """What is recorded about the round as a whole. `served` lists each model's versions.

    With appeals, `released` has the cases whose answers may be shown, which cover the draw as far
    as `released_up_to`. `appealing` has the models that answered before any was.

    `entries` has the same by the entry that the answers are filed under. Only a pilot has several
    for a model, and only a pilot has `variants`, or `replaced` settings that were frozen before.
    """

    draw: Record = field(default_factory=dict)
    frozen: dict[str, Any] = field(default_factory=dict)
    models: dict[str, Record] = field(default_factory=dict)
    served: dict[str, list[str]] = field(default_factory=dict)
    approvals: list[str] = field(default_factory=list)
    training: dict[str, Record] = field(default_factory=dict)
    withheld: dict[str, list[str]] = field(default_factory=dict)
    views: dict[str, list[str]] = field(default_factory=dict)
    pilot_mates: dict[str, list[str]] = field(default_factory=dict)
    confirmations: list[Record] = field(default_factory=list)
    tries: list[Record] = field(default_factory=list)
    exports: dict[str, Record] = field(default_factory=dict)
    answer_counts: dict[str, int] = field(default_factory=dict)
    failures_from: dict[str, int] = field(default_factory=dict)
    drawn_unanswered: int | None = None
    seals_at_last_answer: int = 0
    released: list[str] = field(default_factory=list)
    released_up_to: int = 0
    appealing: list[str] = field(default_factory=list)
    entries: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    variants: dict[str, list[Variant]] = field(default_factory=dict)
    replaced: list[Record] = field(default_factory=list)

    @property
    def first_frozen(self) -> Record:
        """Each setting as it was before a pilot edited it."""
        every = [*self.replaced, self.frozen]
        return {key: value for held in reversed(every) for key, value in held.items()}

    @classmethod
    def restored(cls, stored: Record) -> Self:
        """From JSON."""
        facts, held = cls(**stored), stored["variants"].items()
        facts.variants = {model: [Variant(**own) for own in each] for model, each in held}
        return facts


class State:
    """Other code asks it for tables, and never sees its logs."""

    def __init__(self, round_name: str, facts: Facts | None = None) -> None:
        self.round, self.facts, self._logs = round_name, facts or Facts(), Logs()
        self._index: pl.DataFrame | None = None
        self._outdated: set[str] = set()
        self._places: IdIndex | None = None
        self._looked_up: dict[str, CaseState] = {}
        self._sealers: tuple[int, set[str]] = (0, set())

    # Questions about the round.

    @property
    def triage(self) -> bool:
        return self.facts.frozen.get("purpose") == "triage"

    @property
    def holds_answers(self) -> bool:
        """Whether an answer stays hidden until a `release` record names its case."""
        frozen = self.facts.frozen
        return bool(frozen.get("appeals")) and frozen.get("purpose") == "measure"

    @property
    def pilot(self) -> bool:
        """Whether it may be edited. A guided pilot may not, as its guide picked its cases."""
        frozen = self.facts.frozen
        return frozen.get("purpose") == "pilot" and frozen.get("draw") != "guided"

    @property
    def untouched(self) -> bool:
        """Whether nobody has labelled, skipped or asked anything yet."""
        return not self.facts.frozen and not len(self._logs.skips)

    @property
    def mark(self) -> Mark:
        logs = self._logs
        return Mark(len(logs.cases), len(logs.seals), len(logs.skips), len(logs.looks))

    @property
    def enlarged(self) -> bool:
        """Whether a case was drawn after a model had answered."""
        before = self.facts.drawn_unanswered
        return before is not None and bool(self.count(pl.col("first_row") >= before))

    @property
    def looked_at(self) -> int:
        """How many answers a model had given when the last case got its first seal."""
        most = self._current().filter(~pl.col("gated")).select(pl.col("looked_at").max()).item()
        return int(most or 0)

    def count(self, where: pl.Expr | None = None) -> int:
        index = self._current()
        return index.height if where is None else int(index.select(where.sum()).item())

    def labellers(self) -> set[str]:
        """Everyone who has given a label here, other than through an earlier round."""
        if self._sealers[0] != len(log := self._logs.seals):
            seals = log.read("labeller", "source").unique()
            own = seals.filter(~pl.col("source").str.starts_with(FROM_ROUND))["labeller"]
            self._sealers = len(log), set(own)
        later = self._logs.looks.read("labeller")["labeller"] if len(self._logs.looks) else ()
        in_tools = (read.get("labellers", ()) for read in self.facts.exports.values())
        return self._sealers[1].union(later, *in_tools)

    def first_sealed(self) -> str:
        """The time of the round's first seal, if it has one."""
        log = self._logs.seals
        return str(log.take(pl.Series([0]), "time").item()) if len(log) else ""

    def spent(self, model: str) -> float:
        """On all its variants."""
        return sum(self.cost(model, entry) for entry in self._entries(model))

    def cost(self, model: str, entry: str | None = None) -> float:
        """Of the answers and failures that are filed under that entry, or the current one."""
        logs = (self._logs.answers, self._logs.scores, self._logs.failures)
        return float(sum(self._filed(log, model, entry, "cost")["cost"].sum() for log in logs))

    def versions(self, model: str) -> list[str]:
        """Those that have answered as the model's current entry."""
        entry = self.facts.models.get(model, {}).get("entry", "")
        return self.facts.entries.get(model, {}).get(entry, [])

    def variant(self, model: str) -> Variant | None:
        """The current one, in a pilot that has asked the model."""
        held = self.facts.variants.get(model, [])
        return next((own for own in held if own.key == key_of(self.facts.models[model])), None)

    # Questions about its cases.

    def cases(
        self,
        *columns: CaseColumn,
        where: pl.Expr | None = None,
        ids: pl.Series | Collection[str] | None = None,
    ) -> pl.DataFrame:
        """`case_id` and those columns, in the draw's order."""
        index = self._current()
        if ids is not None and len(ids) == 1:
            place = place_of(index, next(iter(ids)))
            index = index.clear() if place is None else index.slice(place, 1)
        elif ids is not None:
            wanted = ids if isinstance(ids, pl.Series) else pl.Series(list(ids), dtype=pl.String)
            index = index.filter(among(index["case_id"], wanted))
        index = index if where is None else index.filter(where)
        found: dict[str, pl.Series] = {}
        for name in columns:
            if _ORDERS.get(name, name) in index:
                found[name] = index[_ORDERS.get(name, name)]
        if "family" in columns:
            found["family"] = self._families(index["case_row"])
        sources: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for name in (name for name in columns if name not in found):
            log, row, column = _source(name)
            sources[log, row][name] = column
        for (log, row), names in sources.items():
            also = ["content"] if "text" in names else []
            taken = getattr(self._logs, log).take(index[row], *{*names.values(), *also})
            if also:  # The ledger leaves out a text's hash where it equals the content's.
                taken = taken.with_columns(text=pl.coalesce("text", "content"))
            found |= {wanted: taken[column] for wanted, column in names.items()}
        return pl.DataFrame({"case_id": index["case_id"]} | {name: found[name] for name in columns})

    def case(self, case: str) -> CaseState | None:
        """One case, at a cost that does not grow with the round. None if it was not drawn."""
        if case in self._looked_up:
            return self._looked_up[case]
        index = self._current() if self._index is None or case in self._outdated else self._index
        self._places = self._places or IdIndex(index["case_id"])
        if (place := self._places.row(case)) is None:
            return None
        row = index.row(place, named=True)
        for name in set(CaseState._fields) - row.keys():
            log, number, column = _source(name)
            row[name] = getattr(self._logs, log).value(row[number], column)
        row["text"] = row["text"] or row["content"]
        self._looked_up[case] = CaseState(*(row[name] for name in CaseState._fields))
        return self._looked_up[case]

    def ungated_in(self, variant: Variant) -> pl.Series:
        """The cases that its gates let through."""
        drawn = self._logs.cases.read("case", "gate").slice(0, variant.cases)
        return drawn.filter(pl.col("case").is_last_distinct(), pl.col("gate").is_null())["case"]

    def answers(
        self,
        model: str,
        *columns: AnswerColumn,
        hidden: bool = False,
        held: bool = False,
        entry: str | None = None,
    ) -> pl.DataFrame:
        """`case_id` and those columns, for the model's first answer to each case.

        With `hidden`, they are its scores of cases that had no label, which must reach no table,
        page or message. The same goes for those that are `held` for appeals, which are otherwise
        left out if a column tells what the model said.

        In a pilot they are the current variant's, unless `entry` is another's.
        """
        log = self._logs.scores if hidden else self._logs.answers
        found = self._filed(log, model, entry, "case", *columns)
        if self.holds_answers and not (hidden or held) and _TELLING.intersection(columns):
            found = found.filter(pl.col("case").is_in(self.facts.released))
        return first_of_each(found, "case").rename({"case": "case_id"})

    def held_cases(self) -> pl.Series:
        """The cases whose answers wait for appeals, in the order in which they were labelled."""
        if not self.holds_answers:
            return pl.Series("case_id", [], dtype=pl.String)
        if self.facts.frozen.get("guide"):
            cases = self.first_seals().join(
                self.cases(where=~pl.col("gated")), on="case_id", maintain_order="left"
            )
        else:
            cases = self.cases("asked_order", where=pl.col("answered")).sort("asked_order")
        return cases["case_id"].filter(~cases["case_id"].is_in(self.facts.released))

    def first_seals(self) -> pl.DataFrame:
        """Each case's first seal, in their order."""
        columns = ("case", "label", "labeller", "exposed", "time", "source", "seal")
        return first_of_each(self._logs.seals.read(*columns), "case").rename({"case": "case_id"})

    def looks(self) -> pl.DataFrame:
        """The later looks in their order, each numbered as its case's `look` 2 or 3."""
        columns = ("case", "label", "first", "labeller", "exposed", "note", "time", "source")
        looks = self._logs.looks.read(*columns).rename({"case": "case_id"})
        return looks.with_columns(look=2 + pl.int_range(pl.len()).over("case_id"))

    def looks_at(self, case: str) -> list[GivenLook]:
        """One case's first seal and then its later looks, without a query."""
        found = []
        for log, most in ((self._logs.seals, 1), (self._logs.looks, 2)):
            for row in (log.read("case")["case"] == case).arg_true().to_list()[:most]:
                found.append(GivenLook(*(log.value(row, name) for name in GivenLook._fields)))
        return found

    def sealed_before_an_answer(self, case: str) -> bool:
        """Whether a model has answered anything, this case or another, since its first seal."""
        before = self.facts.seals_at_last_answer
        return before > 0 and bool((self._logs.seals.rows_of([case]) < before).any())

    def failures(self, model: str) -> pl.DataFrame:
        """The latest failure of each case that the model has not answered since."""
        own = self._failed(model, "error", "retry", "latency_ms", "cost")
        latest = own.filter(pl.col("case").is_last_distinct()).rename({"case": "case_id"})
        if latest.is_empty():
            return latest
        given = pl.concat(self.answers(model, hidden=hidden) for hidden in (False, True))
        return latest.join(given, on="case_id", how="anti", maintain_order="left")

    def paid_samples(self, model: str) -> dict[str, str]:
        """By case, the hidden samples that its latest failure has kept."""
        own = self._failed(model, "paid")
        latest = own.filter(pl.col("case").is_last_distinct()).drop_nulls("paid")
        return dict(latest.select("case", "paid").iter_rows())

    def failed_for_good(self, model: str) -> pl.Series:
        """The cases whose failure no retry can mend, or has mended in three runs."""
        failures = self.failures(model)
        if failures["retry"].any():
            often = self._failed(model).filter(pl.len().over("case") >= RUNS_TO_GIVE_UP)["case"]
            failures = failures.filter(~pl.col("retry") | pl.col("case_id").is_in(often.implode()))
        return failures["case_id"]

    def labels_before_results(self, ids: pl.Series) -> pl.DataFrame:
        """Each case's `label` as it stood when a model next answered anything."""
        seals = self._logs.seals.read("case", "label", "answers").rename({"case": "case_id"})
        own = seals.filter(among(seals["case_id"], ids))
        own = own.filter(pl.col("answers") == pl.col("answers").first().over("case_id"))
        return own.filter(pl.col("case_id").is_last_distinct()).drop("answers")

    def seen_rows(self) -> pl.DataFrame:
        """For each case and source of labels, the `row` that was last seen there."""
        rows = self._logs.rows.read("case", "source", "row").rename({"case": "case_id"})
        return rows.unique(["case_id", "source"], keep="last")

    def rows_of(self, ids: pl.Series) -> pl.DataFrame:
        """Every `row` that was seen of these cases, after its `source`, the oldest first."""
        rows = self._logs.rows.read("case", "source", "row").rename({"case": "case_id"})
        return rows.filter(among(rows["case_id"], ids), pl.col("row").is_not_null())

    def seals_of(self, ids: pl.Series) -> pl.DataFrame:
        """Every seal that these cases have had: its `content`, its hash and what was given."""
        seals = self._logs.seals.read("case", "content", "seal", *GivenLabel._fields)
        return seals.filter(among(seals["case"], ids)).rename({"case": "case_id"})

    def touched_since(self, mark: Mark) -> set[str]:
        """The cases that have been drawn again, sealed, skipped or looked at again since."""
        logs = (self._logs.cases, self._logs.seals, self._logs.skips, self._logs.looks)
        return {case for log, at in zip(logs, mark, strict=True) for case in log.cases_from(at)}

    # For the ledger itself.

    def apply(self, record: Record) -> None:
        facts, logs, model = self.facts, self._logs, record.get("model", "")
        match record["kind"]:
            case "draw":
                facts.draw = record
                if record.get("restart"):
                    self._logs = Logs()
                    self._forget_index()
            case "freeze" if record.get("replaces"):
                facts.replaced.append(facts.frozen)
                facts.frozen = facts.frozen | record["settings"]
            case "freeze":
                facts.frozen = record["settings"] | facts.frozen
            case "model":  # Outside a pilot, an entry changes only while it has no answers.
                if self.pilot:
                    self._take_variant(record, model)
                facts.models[model], facts.failures_from[model] = record, len(logs.failures)
            case "approval":
                facts.approvals.append(record["of"])
            case "training":
                facts.training[model] = record
            case "withheld":
                facts.withheld.setdefault(model, []).extend(record["cases"])
            case "view":
                facts.views.setdefault(record.get("viewer", ""), []).extend(record["cases"])
            case "pilot_mates":
                facts.pilot_mates.setdefault(model, []).extend(record["cases"])
            case "confirmation":
                facts.confirmations.append(record)
            case "try":
                facts.tries.append(record)
            case "export":
                facts.exports[record["source"]] = record
            case "failure":
                logs.failures.add(record | {"entry": facts.models.get(model, {}).get("entry")})
            case "row":
                logs.rows.add(record)
            case "case":
                logs.cases.add(record)
                self._forget_index()
            case "skip":
                logs.skips.add(record | {"seals": len(logs.seals)})
                self._outdate(record)
            case "seal":
                logs.seals.add(record | {"answers": max(facts.answer_counts.values(), default=0)})
                if "row" in record.get("block", ()) or "row" in record:
                    logs.rows.add(record)
                self._outdate(record)
            case "look":
                logs.looks.add(record)
            case "release":
                facts.released.extend(record["cases"])
                facts.released_up_to = max(facts.released_up_to, record["up_to"])
            case "answer":
                self._add_answers(decode_score(record) if is_veiled(record) else record, model)
            case "score":
                logs.scores.add(decode_score(record))
                self._note_versions(record, model)
            case kind:
                raise KeyError(kind)

    def parts(self) -> tuple[Logs, pl.DataFrame]:
        """What a checkpoint holds beside the facts."""
        return self._logs, self._current()

    def restore(self, logs: Logs, index: pl.DataFrame) -> None:
        self._logs, self._index = logs, index

    def _entries(self, model: str) -> list[str | None]:
        """Every entry that the model's records are filed under. None stands for them all."""
        if not self.pilot:
            return [None]
        failed = self._logs.failures.read("model", "entry").filter(model=model)["entry"].unique()
        return [*{*self.facts.entries.get(model, ()), *failed}]

    def _filed(self, log: RecordLog, model: str, entry: str | None, *columns: str) -> pl.DataFrame:
        if not self.pilot:
            return log.read("model", *columns).filter(model=model).drop("model")
        entry = entry or self.facts.models.get(model, {}).get("entry", "")
        return log.read("model", "entry", *columns).filter(model=model, entry=entry).select(columns)

    def _failed(self, model: str, *columns: str) -> pl.DataFrame:
        """The failures of the model as it is now."""
        if self.pilot:
            return self._filed(self._logs.failures, model, None, "case", *columns)
        log = self._logs.failures.read("case", "model", *columns)
        return log.slice(self.facts.failures_from.get(model, 0)).filter(model=model).drop("model")

    def _take_variant(self, record: Record, model: str) -> None:
        """A variant that never answered is forgotten. What a local model learned goes with it."""
        facts, left = self.facts, self.variant(model)
        held = facts.variants.setdefault(model, [])
        if left:
            left.cases = len(self._logs.cases)
            training, withheld = facts.training.pop(model, {}), facts.withheld.pop(model, [])
            for own in (own for own in held if own.entry == left.entry):
                own.training, own.withheld = training, withheld
            if not self.versions(model):
                held.remove(left)
        if not (taken := next((own for own in held if own.key == key_of(record)), None)):
            held.append(taken := Variant(record, record.get("settings", facts.frozen)))
        taken.cases = None
        alike = next(own for own in held if own.entry == taken.entry)
        if alike.training:
            facts.training[model], facts.withheld[model] = alike.training, list(alike.withheld)

    def _families(self, rows: pl.Series) -> pl.Series:
        """A content has the family that was last recorded for it, so copies always share one."""
        log = self._logs.cases
        recorded = log.read("content_key", "family")
        if surely_distinct(recorded["content_key"]):
            families = recorded["family"].gather(rows)
        else:
            latest = recorded.drop_nulls("family").unique("content_key", keep="last")
            wanted = recorded.select(pl.col("content_key").gather(rows))
            families = wanted.join(latest, "content_key", "left", maintain_order="left")["family"]
        if families.has_nulls():
            return families.fill_null(log.take(rows, "content")["content"])
        return families

    def _add_answers(self, record: Record, model: str) -> None:
        facts, before = self.facts, len(self._logs.answers)
        self._logs.answers.add(record)
        self._outdate(record)
        facts.answer_counts[model] = (
            facts.answer_counts.get(model, 0) + len(self._logs.answers) - before
        )
        facts.seals_at_last_answer = len(self._logs.seals)
        self._note_versions(record, model)
        if self.holds_answers and not facts.released and model not in facts.appealing:
            facts.appealing.append(model)
        if facts.drawn_unanswered is None:
            facts.drawn_unanswered = len(self._logs.cases)

    def _note_versions(self, record: Record, model: str) -> None:
        versions = record.get("block", {}).get("served") or [record["served"]]
        if not set(versions) <= set(known := self.facts.served.get(model, [])):
            self.facts.served[model] = sorted({*known, *versions})
        filed = self.facts.entries.setdefault(model, {})
        if not set(versions) <= set(known := filed.get(record["entry"], [])):
            filed[record["entry"]] = sorted({*known, *versions})

    def _forget_index(self) -> None:
        self._index, self._places, self._looked_up = None, None, {}

    def _outdate(self, record: Record) -> None:
        if "block" in record:
            self._forget_index()
        elif self._index is not None:
            self._outdated.add(case := record["case"])
            before = self._looked_up.pop(case, None)
            if before and (after := after_first(before, record)):
                self._looked_up[case] = after

    def _current(self) -> pl.DataFrame:
        """After a few labels, only those cases' rows are worked out again."""
        if self._index is None or len(self._outdated) > min(_PATCH_UP_TO, 0.9 * self._index.height):
            index = index_of(self._logs, pilot=self.pilot)
            self._index = index.with_row_index("position").rechunk()
        elif self._outdated:
            self._index = self._patched(self._index)
        self._outdated.clear()
        return self._index

    def _patched(self, index: pl.DataFrame) -> pl.DataFrame:
        patch = index_of(self._logs, self._outdated, pilot=self.pilot)
        at = index["first_row"].search_sorted(patch["first_row"])
        return index.with_columns(
            index[c.name].clone().scatter(at, c) for c in patch.drop("case_id")
        )


def _source(name: str) -> tuple[str, str, str]:
    """The log that holds a column, the index's column of row numbers, and its name in the log."""
    if name in DRAWN:
        return "cases", "case_row", name
    if name == "skip_reason":
        return "skips", "skip_row", "reason"
    if name in ("asked_label", "asked_ambiguous"):
        return "seals", "scored_row", name.removeprefix("asked_")
    which, _, column = name.partition("_")
    return ("seals", f"{which}_row", column) if column else ("seals", "seal_row", name)
