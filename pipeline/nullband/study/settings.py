"""The sections of study.toml, other than the question, the analysis and the models."""

import math
import re
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Annotated, Literal

from nullband.core.analysis import Analysis
from nullband.core.errors import NullbandError, nearest, require
from nullband.core.question import ONLY_QUESTION, Question, round_key
from nullband.core.slices import Slice, group_value
from nullband.core.validation import NOT_NEGATIVE, PositiveFloat, PositiveInt
from nullband.core.values import fold
from nullband.study.models import LocalModel, ModelEntry

Value = bool | int | str


def _check_pattern(pattern: str) -> None:
    try:
        matches_nothing = re.compile(pattern).fullmatch("")
    except re.error as error:
        raise NullbandError(f'"{pattern}" is not a regular expression: {error}.') from None
    require(not matches_nothing, f'the pattern "{pattern}" matches the empty text.')


@dataclass(frozen=True)
class CorpusSettings:
    path: str
    id: str = "id"
    text: str | tuple[str, ...] = "text"
    groups: tuple[str, ...] = ()
    unique: bool = False
    cluster: str | None = None
    weight: str | None = None

    def __post_init__(self) -> None:
        require(self.text, "text names no column.")

    @property
    def text_columns(self) -> tuple[str, ...]:
        return (self.text,) if isinstance(self.text, str) else self.text


@dataclass(frozen=True)
class Gate:
    """A document that meets the gate's condition goes on; any other is decided as `otherwise`.

    A round fills in `audit`, the number of its cases to label, if the study does not.
    """

    kind: Literal["date_presence", "pattern", "python", "slice"]
    otherwise: Value = False
    audit: Annotated[int, NOT_NEGATIVE] | None = None
    name: str | None = None
    pattern: str | None = None
    absent: bool = False
    function: str | None = None

    def __post_init__(self) -> None:
        for kind, key in (("pattern", "pattern"), ("python", "function")):
            fits = bool(getattr(self, key)) == (self.kind == kind)
            require(fits, f'kind = "{kind}" and "{key}" go together.')
        if self.pattern:
            _check_pattern(self.pattern)

    @property
    def title(self) -> str:
        return self.name or self.kind


@dataclass(frozen=True)
class SliceGate(Gate):
    """A person decides the documents in its slice, so it has no answer and no audit.

    `found_on` has short hashes of some texts among which `check` found the slice.
    """

    word: str | None = None
    column: str | None = None
    equals: Value | None = None
    at_least: float | None = None
    below: float | None = None
    found_on: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            self.otherwise is False and not self.audit and not self.absent,
            "a person decides the cases of a slice, so leave out otherwise, audit and absent.",
        )
        require(self.rule, "a slice needs a rule.")

    @property
    def rule(self) -> Slice:
        equals = None if self.equals is None else group_value(self.equals)
        return Slice(self.word, self.column, equals, self.at_least, self.below)

    @property
    def title(self) -> str:
        return self.name or self.rule.title


def usual_audit(target: float, gates: int) -> int:
    """Enough audits to certify each of so many gates on a first try, with two of them wrong.

    That takes a sample in which a gate at the target would make 8.7 errors, and more where several
    gates divide their level.

    >>> usual_audit(0.9, 1), usual_audit(0.95, 2)
    (87, 194)
    """
    return math.ceil(round((8.7 + 1.4 * math.log(max(gates, 1))) / (1 - target), 6))


@dataclass(frozen=True)
class ProjectionSettings:
    fields: tuple[str, ...] = ()
    build: str | None = None
    excerpt_characters: PositiveInt = 600
    redact: tuple[str, ...] = ()
    redact_columns: tuple[str, ...] = ()
    keep_names: bool = False
    recognise: str | None = None

    def __post_init__(self) -> None:
        require(self.fields or self.build, "declare the fields that may leave the machine.")
        for pattern in self.redact:
            _check_pattern(pattern)
        for name in self.redact_columns:
            require(
                fold(name) not in map(fold, self.fields),
                f'"{name}" is in redact_columns, so it cannot be sent. Take it out of fields.',
            )


@dataclass(frozen=True)
class CleanupSettings:
    """Which labels fail the question, and which documents assert more than their text supports."""

    failing: tuple[Value, ...] = ()
    column: str | None = None
    above: float | None = None
    equals: Value | None = None

    def __post_init__(self) -> None:
        tests = (self.above is not None) + (self.equals is not None)
        require(tests == bool(self.column), 'give "column" with one of "above" and "equals".')


@dataclass(frozen=True)
class MonitorSettings:
    policy: str
    file: str
    schedule: str = "0 6 * * *"
    probability: str | None = None
    outcome: str | None = None
    percent: bool = False
    skip_invalid: bool = False
    timezone: str = "UTC"


WAIT_DAYS = 3
"""How long a case is asked about again, before it goes to a person. It covers a weekend."""


@dataclass(frozen=True)
class DeploymentSettings:
    """`id` and `text` name an inbox table's columns, where they are not those of the corpus."""

    policy: str | tuple[str, ...]
    inbox: str | None = None
    id: str | None = None
    text: str | tuple[str, ...] | None = None
    schedule: str = "0 6 * * *"
    renew_days: PositiveInt = 90
    wait_days: PositiveInt = WAIT_DAYS
    answer_seconds: PositiveFloat = 5
    keep_text_days: Annotated[int, NOT_NEGATIVE] = 30
    webhook_env: str | None = None
    webhook_format: Literal["json", "slack", "teams", "discord"] | None = None
    timezone: str = "UTC"

    def __post_init__(self) -> None:
        require(self.policies, "policy names a policy file, or lists one for each question.")
        require(
            self.webhook_env is None or self.webhook_env.isidentifier(),
            "webhook_env is the name of an environment variable, never the address itself.",
        )

    @property
    def policies(self) -> tuple[str, ...]:
        return (self.policy,) if isinstance(self.policy, str) else self.policy


@dataclass(frozen=True)
class Round:
    """One question of a round, with the study's sections filled in where it does not override them.

    `questions` names all that the round asks, in order, and `question_name` this one.
    Where the study lists three columns as `label_column`, `later_columns` has the last two.
    """

    name: str
    question: Question
    projection: ProjectionSettings
    gates: tuple[Gate, ...] = ()
    analysis: Analysis = field(default_factory=Analysis)
    cleanup: CleanupSettings = field(default_factory=CleanupSettings)
    models: dict[str, ModelEntry] = field(default_factory=dict)
    ruler: str = ""
    purpose: Literal["measure", "pilot", "triage"] = "measure"
    order: Literal["problems", "unsure"] = "problems"
    sample: PositiveInt | None = None
    seed: int = 0
    unique: bool = False
    cases: Literal["random", "labelled", "disagreed"] = "random"
    sampled_at_random: bool = False
    labels: str | None = None
    label_id: str = "id"
    label_column: str = "label"
    later_columns: tuple[str, ...] = field(default=(), metadata={"from": "label_column"})
    label_map: dict[str, Value] = field(default_factory=dict)
    labeller: str = ""
    skip_invalid: bool = False
    same_cases_as: str | None = None
    labels_from: str | None = None
    label_rule: str | None = None
    from_deployment: str | None = None
    since: date | None = None
    draw: Literal["random", "guided"] = "random"
    guide: str | None = None
    pool: PositiveInt | None = None
    appeals: bool = False
    cascade: tuple[str, ...] = ()
    questions: tuple[str, ...] = (ONLY_QUESTION,)
    question_name: str = ONLY_QUESTION
    learns_from_deployments: tuple[str, ...] = field(default=(), metadata={"from": "models"})
    lists_cleanup: bool = field(default=False, metadata={"from": "cleanup"})

    def __post_init__(self) -> None:
        require(self.labels or self.cases != "labelled", 'cases = "labelled" needs labels.')
        require(
            self.same_cases_as or self.cases != "disagreed",
            'cases = "disagreed" needs same_cases_as.',
        )
        require(self.labels_from or not self.label_rule, "label_rule needs labels_from.")
        require(
            not (self.labels_from and (self.labels or self.same_cases_as)),
            "labels_from gives the cases and their labels: leave out labels and same_cases_as.",
        )
        titles = [gate.title for gate in self.gates]
        require(len(set(titles)) == len(titles), "two gates of one kind each need a name.")
        values = [gate.otherwise for gate in self.answering_gates]
        for value in (*values, *self.label_map.values(), *self.cleanup.failing):
            require(
                self.question.label(value) is not None,
                f'"{value}" (in gates, label_map or cleanup) is not an answer to the question. '
                f"Use {self.question.hint}.",
            )
        signal, kind = self.analysis.signal, self.question.type
        require(signal != "within_one" or kind == "number", "within_one is for number questions.")
        object.__setattr__(self, "gates", tuple(map(self._with_audit, self.gates)))
        self._check_targets()
        self._check_traffic()
        self._check_appeals()
        if self.cascade:
            self._check_cascade()
        if self.draw == "guided":
            self._check_guided()
        else:
            require(not (self.guide or self.pool), 'guide and pool need draw = "guided".')

    @property
    def slice_gates(self) -> list[SliceGate]:
        return [gate for gate in self.gates if isinstance(gate, SliceGate)]

    @property
    def answering_gates(self) -> list[Gate]:
        return [gate for gate in self.gates if not isinstance(gate, SliceGate)]

    def answer_of(self, gate: Gate) -> str | None:
        """As a label. None if a person decides its cases."""
        return None if isinstance(gate, SliceGate) else self.question.label(gate.otherwise)

    def target_of(self, gate: Gate) -> float:
        """The round's target, or the higher one of the side or option that the gate decides."""
        answer = self.question.label(gate.otherwise)
        side = "reject" if (self.question.type, answer) == ("truth", "false") else "accept"
        return max(self.analysis.target, self.analysis.target_of(side, answer))

    def _with_audit(self, gate: Gate) -> Gate:
        if isinstance(gate, SliceGate):
            return replace(gate, audit=0)
        usual = usual_audit(self.target_of(gate), len(self.answering_gates))
        return replace(gate, audit=usual) if gate.audit is None else gate

    def _check_targets(self) -> None:
        analysis, kind = self.analysis, self.question.type
        rejects = analysis.recall or analysis.reject_target
        require(kind == "truth" or not rejects, "recall and reject_target are for truth questions.")
        require(kind == "choice" or not analysis.targets, "targets is for the options of a choice.")
        for option in analysis.targets:
            problem = f'targets names no option "{option}". {nearest(option, self.question.labels)}'
            require(option in self.question.labels, problem)

    def _check_traffic(self) -> None:
        require(self.from_deployment or not self.since, "since needs from_deployment.")
        if not self.from_deployment:
            return
        given = {
            "labels": self.labels,
            "same_cases_as": self.same_cases_as,
            "labels_from": self.labels_from,
            "sampled_at_random": self.sampled_at_random,
            "appeals": self.appeals,
            "seed": self.seed,
            "draw": self.draw != "random",
            "purpose": self.purpose != "measure",
        }
        require(
            not any(given.values()),
            "from_deployment gives the cases and their labels: leave out "
            f"{', '.join(key for key, value in given.items() if value)}.",
        )
        require(
            len(self.questions) == 1,
            "each question of a deployment has its own sample. Choose one in the round: "
            f'questions = ["{self.questions[0]}"]',
        )

    def _check_appeals(self) -> None:
        require(
            not self.later_columns or (self.appeals and self.labels),
            "three columns in label_column need appeals = true, and labels to name their file.",
        )
        if not self.appeals:
            return
        require(self.purpose != "triage", "a triage round certifies nothing: leave out appeals.")
        require(
            len(self.questions) == 1,
            "appeals are for one question at a time. Choose it in the round: "
            f'questions = ["{self.questions[0]}"]',
        )
        require(
            not self.source,
            "appeals need cases whose answers nobody has seen, so they cannot be added to those of "
            f'"{self.source}". Leave out appeals, or let this round draw its own cases.',
        )
        require(
            not self.cascade,
            "a cascade is certified on single looks. Leave out appeals, or put the cascade in a "
            f'round with labels_from = "{self.name}".',
        )

    def _check_cascade(self) -> None:
        require(
            len(self.cascade) == len(set(self.cascade)) == 2,
            "cascade names two different models, in the order in which they are asked.",
        )
        for name in self.cascade:
            problem = f'cascade names no model "{name}" of this round. {nearest(name, self.models)}'
            require(name in self.models, problem)
        require(
            self.draw != "guided",
            "a guided round labels the cases that one model is sure of, and a cascade needs the "
            'others too. Put the cascade in a round without draw = "guided".',
        )
        require(self.purpose != "triage", "a triage round certifies nothing: leave out cascade.")
        require(
            not self.analysis.recall,
            "a cascade cannot promise a recall, since each of its models would lose true cases. "
            "Use reject_target instead, or leave out cascade.",
        )

    def _check_guided(self) -> None:
        require(self.sample, "a guided round needs sample, the number of labels that it may use.")
        require(
            len(self.questions) == 1,
            "a guided round picks its cases for one question. Choose it in the round: "
            f'questions = ["{self.questions[0]}"]',
        )
        require(
            self.purpose != "triage" and self.cases == "random" and not self.source,
            "a guided round draws its own pool: leave out cases, same_cases_as, labels_from and "
            'purpose = "triage".',
        )
        guide = self.guide or (next(iter(self.models)) if len(self.models) == 1 else "")
        require(
            guide in self.models,
            f'"guide" must name one of its models. {nearest(guide, self.models)}',
        )
        entry = self.models[guide]
        require(
            not isinstance(entry, LocalModel)
            or (entry.train_on and self.name not in entry.learns_from),
            "a local model guides only with train_on, which names another round.",
        )
        object.__setattr__(self, "guide", guide)

    @property
    def key(self) -> str:
        return round_key(self.name, self.question_name)

    @property
    def size(self) -> int | None:
        """How many cases that pass the gates it draws. None is all that are left."""
        return self.pool if self.draw == "guided" else self.sample

    @property
    def source(self) -> str | None:
        """The round whose cases this one takes, if it does not draw from the corpus."""
        return self.same_cases_as or self.labels_from

    @property
    def draws_from_corpus(self) -> bool:
        return not (self.source or self.from_deployment)

    @property
    def reads(self) -> list[str]:
        """The other rounds that it takes cases, labels or training rows from."""
        trainers = (name for entry in self.local_models for name in entry.learns_from)
        no_others = (self.name, *self.learns_from_deployments)
        return [name for name in (self.source, *trainers) if name and name not in no_others]

    @property
    def local_models(self) -> list[LocalModel]:
        return [entry for entry in self.models.values() if isinstance(entry, LocalModel)]

    def only_trains(self, entry: ModelEntry | None) -> bool:
        """Whether that model learns all of this round, which therefore cannot measure it."""
        return isinstance(entry, LocalModel) and self.name in entry.learns_from

    @property
    def functions(self) -> list[str]:
        """The user's functions that decide what is sent."""
        projecting = (self.projection.build, self.projection.recognise)
        return list(filter(None, [*(gate.function for gate in self.gates), *projecting]))

    @property
    def failing(self) -> set[str | None]:
        """The labels that count as a problem."""
        default = ("false",) if self.question.type == "truth" else ()
        return {self.question.label(value) for value in self.cleanup.failing or default}
