"""What a ledger's records add up to. docs/formats.md describes each kind of record."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from sys import intern
from typing import Any

from nullband.core.question import Probabilities
from nullband.ledger.chain import Record

FROM_PAGE, FROM_STUDY, FROM_FILE, FROM_ROUND = "page", "study", "file:", "round:"
_NO_GROUPS: Mapping[str, str] = {}


@dataclass(slots=True)
class Seal:
    """`order` counts the round's seals; `source` is the page, a file or an earlier round."""

    case: str
    content: str
    label: str
    labeller: str
    ambiguous: bool
    time: str
    hash: str
    source: str
    exposed: bool
    note: str
    order: int


@dataclass(slots=True)
class Answer:
    served: str
    p: Probabilities
    payload: str
    confidence: float | None = None
    latency_ms: float | None = None
    cost: float | None = None
    mass: float | None = None
    bounded: bool = False


@dataclass(slots=True)
class Failure:
    error: str
    retry: bool
    latency_ms: float | None = None
    cost: float | None = None


@dataclass(slots=True)
class Case:
    """`content` hashes the text with `columns`, and `text` hashes the text alone.

    `seal` is the one in force, and `asked` the one under which a model first answered.
    """

    id: str
    position: int
    content: str = ""
    text: str = ""
    columns: tuple[str, ...] = ()
    gate: str | None = None
    decision: str | None = None
    groups: Mapping[str, str] = field(default_factory=lambda: _NO_GROUPS)
    seal: Seal | None = None
    earlier: tuple[Seal, ...] = ()
    asked: Seal | None = None
    answered: bool = False
    broken: bool = False
    skipped: str | None = None

    @property
    def sealed(self) -> Seal | None:
        """The seal in force, unless the content has changed since."""
        return self.seal if self.seal and self.seal.content == self.content else None


class State:
    def __init__(self, round_name: str) -> None:
        self.round = round_name
        self.cases: dict[str, Case] = {}
        self.draw: Record = {}
        self.frozen: dict[str, Any] = {}
        self.models: dict[str, Record] = {}
        self.answers: dict[str, dict[str, Answer]] = defaultdict(dict)
        self.failures: dict[str, dict[str, Failure]] = defaultdict(dict)
        self.spent: dict[str, float] = defaultdict(float)
        self.rows: dict[str, dict[str, str]] = defaultdict(dict)
        self.approvals: set[str] = set()
        self.training: dict[str, Record] = {}
        self.withheld: dict[str, set[str]] = defaultdict(set)
        self.confirmations: list[Record] = []
        self.losses: list[Record] = []
        self.tries: list[Record] = []
        self.labellers: set[str] = set()
        self.seals = 0
        self.enlarged = False
        self.looked_at = 0  # How many answers a model had when the latest case got its first seal.
        self.touched: list[
            str
        ] = []  # The case of each draw, seal and skip, for the page to follow.

    @property
    def triage(self) -> bool:
        return self.frozen.get("purpose") == "triage"

    @property
    def untouched(self) -> bool:
        """Whether nobody has labelled, skipped or asked anything yet."""
        return not self.frozen and not any(case.skipped for case in self.cases.values())

    def apply(self, record: Record) -> None:
        getattr(self, f"_on_{record['kind']}")(record)

    def _on_ledger(self, record: Record) -> None:
        self.round = record["round"]

    def _on_draw(self, record: Record) -> None:
        self.draw = record
        if record.get("restart"):
            self.cases.clear()

    def _on_freeze(self, record: Record) -> None:
        self.frozen = record["settings"] | self.frozen

    def _on_model(self, record: Record) -> None:
        self.models[record["model"]] = record
        self.failures[record["model"]].clear()  # An entry changes only while it has no answers.

    def _on_approval(self, record: Record) -> None:
        self.approvals.add(record["of"])

    def _on_training(self, record: Record) -> None:
        self.training[record["model"]] = record

    def _on_withheld(self, record: Record) -> None:
        self.withheld[record["model"]].update(record["cases"])

    def _on_confirmation(self, record: Record) -> None:
        self.confirmations.append(record)

    def _on_loss(self, record: Record) -> None:
        self.losses.append(record)

    def _on_try(self, record: Record) -> None:
        self.tries.append(record)

    def _on_case(self, record: Record) -> None:
        case = self.cases.get(record["case"])
        if case is None:
            case = self.cases[record["case"]] = Case(record["case"], len(self.cases))
            self.enlarged = self.enlarged or any(self.answers.values())
        self.touched.append(case.id)
        case.content = record["content"]
        case.text = record.get("text") or case.content
        case.columns = tuple(map(intern, record.get("columns", ())))
        case.gate, case.decision = record.get("gate"), record.get("decision")
        case.groups = record.get("groups", _NO_GROUPS)

    def _on_skip(self, record: Record) -> None:
        self.cases[record["case"]].skipped = record["reason"]
        self.touched.append(record["case"])

    def _on_row(self, record: Record) -> None:
        self.rows[record["source"]][self.cases[record["case"]].id] = intern(record["row"])

    def _on_seal(self, record: Record) -> None:
        case = self.cases[record["case"]]
        seal = Seal(
            case.id,
            case.content if record["content"] == case.content else record["content"],
            intern(record["label"]),
            intern(record.get("labeller", "")),
            record.get("ambiguous", False),
            intern(record["time"]),
            record["seal"],
            intern(record["source"]),
            record.get("exposed", False),
            record.get("note", ""),
            self.seals,
        )
        self.seals += 1
        self.touched.append(case.id)
        if not seal.source.startswith(FROM_ROUND):
            self.labellers.add(seal.labeller)
        if not case.seal and not case.gate:
            self.looked_at = max(map(len, self.answers.values()), default=0)
        case.earlier += (case.seal,) if case.seal else ()
        case.seal, case.skipped = seal, None
        case.broken |= case.asked is not None and case.asked.label != seal.label
        if "row" in record:
            self._on_row(record)

    def _on_answer(self, record: Record) -> None:
        case, model = self.cases[record["case"]], record["model"]
        if not self.triage:
            # The request named a seal. Any other label since then breaks it, even if changed back.
            seals = [seal for seal in (*case.earlier, case.seal) if seal]
            since = seals[[seal.hash for seal in seals].index(record["seal"]) :]
            case.asked = case.asked or since[0]
            case.broken |= any(seal.label != since[0].label for seal in since)
        case.answered = True
        self.failures[model].pop(case.id, None)
        self.spent[model] += record.get("cost", 0)
        self.answers[model][case.id] = Answer(
            intern(record["served"]),
            record["p"],
            record["payload"],
            record.get("confidence"),
            record.get("latency_ms"),
            record.get("cost"),
            record.get("mass"),
            record.get("bounded", False),
        )

    def _on_failure(self, record: Record) -> None:
        self.spent[record["model"]] += record.get("cost", 0)
        self.failures[record["model"]][self.cases[record["case"]].id] = Failure(
            record["error"],
            record.get("retry", False),
            record.get("latency_ms"),
            record.get("cost"),
        )
