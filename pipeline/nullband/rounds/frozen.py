"""A round as its ledger has frozen it, whatever the study says now."""

import json
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import polars as pl

from nullband.core.analysis import Analysis
from nullband.core.document import Document
from nullband.core.errors import require
from nullband.core.question import ONLY_QUESTION, Question
from nullband.core.values import fold
from nullband.inputs.corpus import Corpus, load_corpus, reserved_columns
from nullband.inputs.corpus.corpus import held_corpus, text_columns
from nullband.ledger import Entry, Ledger, State
from nullband.rounds import migrations
from nullband.rounds.traffic import Stretch, Traffic
from nullband.study import usercode
from nullband.study.fingerprints import Fingerprint
from nullband.study.migrations import stored_projection
from nullband.study.models import RecordedModel
from nullband.study.sections import build, gates_of
from nullband.study.settings import CleanupSettings, ProjectionSettings, Round
from nullband.study.study import Study

_SECTIONS = {"question": Question, "projection": ProjectionSettings, "analysis": Analysis}
_AT_FIRST_SEAL = ("question", "ruler", "purpose", "draw", "appeals")
_AT_FIRST_REQUEST = ("gates", "projection", "analysis")
_IF_NAMED = ("questions",)
_IF_GUIDED = ("guide", "sample", "pool")
_FREE_IN_A_PILOT = ("question", "ruler", *_AT_FIRST_REQUEST)


@dataclass(frozen=True)
class OpenRound:
    """`written` is the round in the study file, and `settings` the one in force."""

    study: Study
    written: Round
    ledger: Ledger
    question: str = ONLY_QUESTION

    @classmethod
    def of(cls, study: Study, name: str) -> Self:
        written = study.round(name)
        question = written.question_name
        return cls(replace(study, question=question), written, Ledger.of(study, name), question)

    @classmethod
    def each(cls, study: Study, name: str) -> list[Self]:
        """One for each of the round's questions."""
        return [cls.of(view, name) for view in study.by_question(name)]

    @classmethod
    def of_ledger(cls, study: Study, name: str, question: str) -> Self | None:
        """Also a round or question that the study no longer names, if a model was ever asked."""
        study = replace(study, question=question)
        if name in study.rounds:
            return cls.of(study, name)
        ledger = Ledger.of(study, name)
        frozen = thawed(ledger.read(question).facts.frozen)
        if "projection" not in frozen:
            return None
        named = {key: value for key, value in frozen.items() if key not in ("draw", *_IF_GUIDED)}
        return cls(study, Round(name, question_name=question, **named), ledger, question)

    @property
    def name(self) -> str:
        return self.written.name

    @property
    def state(self) -> State:
        return self.ledger.read(self.question)

    def writing(self) -> AbstractContextManager[Entry]:
        return self.ledger.writing(self.question)

    @cached_property
    def corpus(self) -> Corpus:
        """Of a deployment, it is what the log still has of the sample."""
        if not self.stretch:
            return load_corpus(self.study)
        documents = self.traffic(self.stretch.deployment).documents(self.sampled)
        return held_corpus(documents, self.columns()["text"])

    def reading(self, documents: Mapping[str, Document]) -> Self:
        """The same round with these as its corpus, to describe them as it would its own."""
        other = replace(self)
        vars(other)["corpus"] = held_corpus(documents, self.columns()["text"])
        return other

    def traffic(self, deployment: str) -> Traffic:
        return Traffic(self.study, deployment, self.question)

    @property
    def deployment(self) -> str | None:
        """The one whose traffic its cases are, also through another round. Ids are of that."""
        if self.state.facts.draw and not self.may_draw_afresh:
            return self.stretch_drawn.deployment if self.stretch_drawn else None
        source = self.written.source
        return self.other(source).deployment if source else self.written.from_deployment

    @property
    def may_draw_afresh(self) -> bool:
        """Labels that are a deployment's can be taken again, until a model is asked.

        So a round that was written before an alarm does not keep the traffic that it outdates.
        """
        copied = bool(self.stretch_drawn and self.written.from_deployment)
        return self.state.untouched or (copied and "projection" not in self.state.facts.frozen)

    @property
    def stretch_drawn(self) -> Stretch | None:
        stored = self.state.facts.draw.get("traffic")
        return Stretch(**stored) if stored else None

    @cached_property
    def stretch(self) -> Stretch | None:
        """As it should be now, or as it is fixed."""
        if not self.may_draw_afresh:
            return self.stretch_drawn
        if source := self.written.source:
            return self.other(source).stretch
        name, since = self.written.from_deployment, self.written.since
        return self.traffic(name).stretch(since.isoformat() if since else None) if name else None

    @cached_property
    def sampled(self) -> pl.DataFrame:
        """For a round with a stretch: the deployment's random sample, as the log has it now."""
        assert self.stretch
        return self.traffic(self.stretch.deployment).sample(self.stretch)

    @cached_property
    def settings(self) -> Round:
        frozen = self._binding()
        if frozen.get("question", self.written.question) != self.written.question:
            # These are spelt in the labels of the other question.
            frozen = {"gates": (), "analysis": Analysis()} | frozen
            frozen |= {"label_map": {}, "cleanup": CleanupSettings()}
        if frozen.get("appeals") is False:
            frozen["later_columns"] = ()
        if frozen.get("draw") == "random":
            frozen |= {"guide": None, "pool": None}
        elif "guide" in frozen:  # It is still measured if the study has dropped its guide.
            guide = frozen["guide"]
            frozen["models"] = {guide: RecordedModel("recorded", "")} | self.written.models
            frozen |= {"cases": "random", "same_cases_as": None, "labels_from": None}
        if "analysis" in frozen:
            freed = _freed_sides(frozen["analysis"], self.written.analysis)
            frozen["analysis"] = replace(frozen["analysis"], accuracy_alone=freed)
        return replace(self.written, **self._unedited() | frozen)

    def other(self, name: str) -> "OpenRound":
        """That round's same question, or its first if it has only others."""
        return OpenRound.of(self.study if name in self.study.rounds else self.study.whole, name)

    def require_unchanged(self) -> None:
        """A round whose study differs from what it froze takes no new labels or answers."""
        held = self._binding()
        written = _without_free_changes(
            migrations.with_earlier_names(self.written, self.state.facts.frozen), held
        )
        changed = [
            _difference(key, value, getattr(written, key))
            for key, value in held.items()
            if value != getattr(written, key)
        ]
        frozen, text = self.state.facts.frozen, self.columns()["text"]
        if frozen.get("label_rule", self.written.label_rule) != self.written.label_rule:
            changed.append(f"its label_rule (frozen as {frozen['label_rule']!r})")
        changed += self._other_traffic()
        was = frozen.get("columns", {}).get("text", text)
        if list(map(fold, was)) != list(map(fold, text)):
            changed.append(f"[corpus] text (frozen as {was or 'a folder of documents'})")
        if "projection" in frozen and (was := frozen.get("sampling", {})) != self.sampling():
            changed.append(f"[corpus] cluster or weight (frozen as {was or 'none'})")
        code, sources = frozen.get("code", {}), frozen.get("sources", {})
        if self.state.pilot:
            code, sources = {}, {}
        sources = sources | frozen.get("rule_sources", {})
        changed = changed or usercode.edits(self.study.root, code, sources)
        require(
            not changed,
            f'The round "{self.name}" is frozen, and the study now differs in '
            f"{'; '.join(changed)}. It is still measured from its ledger, but takes no new labels "
            "or answers. Put the setting back (in this round's own section if need be), and make "
            f'the change in a new round: same_cases_as = "{self.name}" for another question or '
            f'ruler, labels_from = "{self.name}" for other gates, projection or analysis.',
        )

    def freeze_question(self, entry: Entry) -> None:
        rule, more = self.written.label_rule, dict[str, object]()
        if rule and "question" not in entry.state.facts.frozen:
            more = {
                "label_rule": rule,
                "rule_sources": usercode.fingerprints(self.study.root, [rule]),
            }
        self._freeze(entry, _AT_FIRST_SEAL, **more)

    def freeze_request(self, entry: Entry, **also: object) -> None:
        self.freeze_question(entry)
        if "projection" not in entry.state.facts.frozen:
            more = self._with_requests() | {"columns": self.columns(), "sampling": self.sampling()}
            keys: tuple[str, ...] = _AT_FIRST_REQUEST
            if self.written.draw == "guided":
                keys += _IF_GUIDED
            if self.written.questions != (ONLY_QUESTION,):
                keys += _IF_NAMED
            self._freeze(entry, keys, **more, **also)

    def editable(self) -> dict[str, Any]:
        """What a pilot may change, as the ledger would record it now."""
        settings = {key: plain(getattr(self.settings, key)) for key in _FREE_IN_A_PILOT}
        return settings | self._with_requests()

    def edits_since(self, frozen: Mapping[str, Any]) -> list[str]:
        """The settings of those that a pilot may change, in which the study now differs."""
        held, now, root = thawed(frozen), self.settings, self.study.root
        edited = {key for key in _FREE_IN_A_PILOT if key in held and held[key] != getattr(now, key)}
        functions = {"projection": [now.projection.build], "gates": [g.function for g in now.gates]}
        for key, named in functions.items():
            code, sources = (
                {name: value for name, value in frozen.get(kind, {}).items() if name in named}
                for kind in ("code", "sources")
            )
            if usercode.edits(root, code, sources):
                edited.add(key)
        return [key for key in _FREE_IN_A_PILOT if key in edited]

    def code(self) -> dict[str, str]:
        return {name: usercode.code_hash(self.study.root, name) for name in self.settings.functions}

    def sources(self) -> dict[str, Fingerprint]:
        return usercode.fingerprints(self.study.root, self.settings.functions)

    def sampling(self) -> dict[str, str]:
        """The columns that hold each case's cluster and weight, as the study has them now."""
        corpus = self.study.settings.corpus
        named = {"cluster": corpus.cluster, "weight": corpus.weight}
        return {key: column for key, column in named.items() if column}

    def columns(self) -> dict[str, list[str]]:
        """As the study has it now: which columns make a table's text, and which are never read."""
        corpus = self.study.settings.corpus
        path = self.study.path(corpus.path)
        if path.is_dir() or (not path.exists() and not path.suffix):
            return {"text": [], "hidden": []}
        return {
            "text": list(text_columns(self.study)),
            "hidden": [corpus.id, *reserved_columns(self.study)],
        }

    def _other_traffic(self) -> list[str]:
        written, drawn = self.written, self.stretch_drawn
        if self.may_draw_afresh or written.source:
            return []
        now = {"from_deployment": written.from_deployment, "since": written.since}
        held = (drawn.deployment, drawn.since) if drawn else (None, None)
        return [
            f"its {key} (frozen as {was or 'none'})"
            for (key, value), was in zip(now.items(), held, strict=True)
            if str(value) != str(was)
        ]

    def _with_requests(self) -> dict[str, Any]:
        keep_names = self.settings.projection.keep_names
        return {"code": self.code(), "sources": self.sources(), "keep_names": keep_names}

    def _binding(self) -> dict[str, Any]:
        """The frozen settings that hold. In a pilot few do, while its labels fit the question."""
        held = thawed(self.state.facts.frozen)
        if not self.state.pilot:
            return held
        was, now = held["question"], self.written.question
        if (was.type, was.labels) != (now.type, now.labels):
            return held | {"question": replace(was, text=now.text)}
        return {key: value for key, value in held.items() if key not in _FREE_IN_A_PILOT}

    def _unedited(self) -> dict[str, Any]:
        """What a pilot has not edited keeps the defaults of the release that began it."""
        stored = self.state.facts.first_frozen
        if not self.state.pilot or "projection" not in stored:
            return {}
        first, now = thawed(stored), migrations.with_earlier_names(self.written, stored)
        now = migrations.with_earlier_defaults(now, first["analysis"], first["gates"])
        return {key: first[key] for key in _AT_FIRST_REQUEST if first[key] == getattr(now, key)}

    def _freeze(self, entry: Entry, keys: tuple[str, ...], **more: object) -> None:
        # Another process may have frozen them since this one looked.
        if keys[0] in entry.state.facts.frozen:
            self.require_unchanged()
        else:
            entry.record(
                "freeze", settings={k: plain(getattr(self.written, k)) for k in keys} | more
            )


def plain(value: Any) -> Any:
    """A setting as JSON values."""
    if isinstance(value, tuple):
        return [plain(item) for item in value]
    if isinstance(value, ProjectionSettings):
        return stored_projection(value)
    return value if isinstance(value, str | int | None) else asdict(value)


def thawed(stored_settings: Mapping[str, Any]) -> dict[str, Any]:
    """A ledger's settings as the fields of a `Round`."""
    frozen = {
        k: v
        for k, v in migrations.current_settings(stored_settings).items()
        if k in (*_AT_FIRST_SEAL, *_AT_FIRST_REQUEST, *_IF_GUIDED, *_IF_NAMED)
    }
    for key in frozen.keys() & _SECTIONS.keys():
        stored, ready = dict(frozen[key]), {}
        if key == "analysis":
            ready = {"equal_shares": stored.pop("equal_shares")}
            stored.pop("accuracy_alone", None)
        frozen[key] = build(_SECTIONS[key], stored, key, **ready)
    if "projection" in frozen:
        frozen["questions"] = tuple(frozen.get("questions", [ONLY_QUESTION]))
    if "gates" in frozen:
        frozen["gates"] = gates_of(frozen["gates"], "gates")
    return frozen


def _freed_sides(frozen: Analysis, written: Analysis) -> tuple[str, ...]:
    """The sides that have since been given the round's target as their own.

    That frees them from the rule on a rare answer. Their accuracy was tested all along, at the same
    level, so it is no new try.
    """
    return tuple(
        side
        for side in ("accept", "reject")
        if getattr(frozen, f"{side}_target") is None
        and getattr(written, f"{side}_target") == frozen.target
        and not frozen.recall
    )


def _without_free_changes(written: Round, held: dict[str, Any]) -> Round:
    """The round as written, less what may differ from the frozen one without stopping it."""
    if "analysis" not in held:
        return written
    frozen: Analysis = held["analysis"]
    unset: dict[str, Any] = {f"{s}_target": None for s in _freed_sides(frozen, written.analysis)}
    written = replace(written, analysis=replace(written.analysis, **unset))
    return migrations.with_earlier_defaults(written, frozen, held["gates"])


def _difference(key: str, frozen: Any, written: Any) -> str:
    if key == "questions":
        return f"its questions (frozen as questions = {json.dumps(frozen)})"
    if key not in _SECTIONS:
        return f"its {key}" if key == "gates" else f"its {key} (frozen as {frozen!r})"
    name = next(
        f.name for f in fields(frozen) if getattr(frozen, f.name) != getattr(written, f.name)
    )
    value = getattr(frozen, name)
    return f"its {key}'s {name} (frozen as {list(value) if isinstance(value, tuple) else value!r})"
