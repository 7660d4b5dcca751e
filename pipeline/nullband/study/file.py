"""Reading study.toml, with messages that name the setting at fault."""

import re
import tomllib
from collections.abc import Hashable
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar, cast, get_args, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from nullband.core.analysis import Analysis
from nullband.core.errors import NullbandError, nearest, require
from nullband.core.files import decode
from nullband.core.formats import Format
from nullband.core.question import Question
from nullband.study.models import LocalModel, ModelEntry
from nullband.study.settings import (
    CleanupSettings,
    CorpusSettings,
    Gate,
    MonitorSettings,
    ProjectionSettings,
    Round,
)

FORMAT = Format()
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,79}")
_SECTIONS = {
    "question": Question,
    "projection": ProjectionSettings,
    "analysis": Analysis,
    "cleanup": CleanupSettings,
}
_KINDS = {
    kind: entry
    for entry in get_args(ModelEntry)
    for kind in get_args(get_type_hints(entry)["kind"])
}
# What a line that does not parse often holds. The line itself is not shown, as it may hold a key.
_SLIPS = {
    r"^[^\"']*[\u2018-\u201f]|[\u2018-\u201f]\s*$": 'Use straight quotes ("), not curly ones.',
    r"\\": "Write a path or a pattern in 'single quotes', where a backslash is plain.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true or false in lower case.",
    r"=\s*\d[\d.]*[,%]": "Write a number as 0.05 or 1200, with no comma or percent sign.",
    r"=\s*[A-Za-z]": 'Put text in "quotes".',
}

T = TypeVar("T")


@dataclass(frozen=True)
class StudyFile:
    corpus: CorpusSettings
    rounds: dict[str, Round] = field(default_factory=dict)
    models: dict[str, ModelEntry] = field(default_factory=dict)
    monitors: dict[str, MonitorSettings] = field(default_factory=dict)
    sensor_asks: bool = False
    executor: Literal["in_process", "celery"] = "in_process"


def read_study_file(path: Path) -> StudyFile:
    try:
        return _study(_parse(decode(path.read_bytes(), "the file")))
    except NullbandError as error:
        raise NullbandError(f"{path.name}: {error}") from None


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1]
        hints = (hint for slip, hint in _SLIPS.items() if re.search(slip, line))
        raise NullbandError(f"this is not valid TOML: {error}. {next(hints, '')}".strip()) from None


def build(kind: type[T], raw: object, where: str, **ready: object) -> T:
    """One section as its dataclass. `ready` holds the parts that are already built."""
    values = _table(raw, where)
    known = [f.name for f in fields(kind)]  # type: ignore[arg-type]
    for key in values:
        require(key in known, f'[{where}] has no setting "{key}". {nearest(key, known)}')
    try:
        built: T = _adapter(cast(Hashable, kind)).validate_python([values | ready])[0]
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][1])
        if first["type"] == "missing":
            raise NullbandError(f'[{where}] needs "{key}".') from None
        problem = first["msg"].replace("Input should", "should").replace("valid tuple", "list")
        raise NullbandError(f'[{where}] "{key}" {problem}.') from None
    except NullbandError as error:
        raise NullbandError(f"[{where}] {error}") from None
    return built


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[kind], config=ConfigDict(allow_inf_nan=False))


def _table(raw: object, where: str) -> dict[str, Any]:
    require(raw is not None, f"the section [{where}] is missing.")
    if not isinstance(raw, dict):
        raise NullbandError(f'"{where}" must be a section, written [{where}].')
    return raw


def _study(raw: dict[str, Any]) -> StudyFile:
    stated = raw.get("format", 1)
    raw = FORMAT.upgrade(raw, FORMAT.known(1 if stated == "1" else stated, "it"))
    known = ["format", "gates", *_SECTIONS, *(f.name for f in fields(StudyFile))]
    for key in raw:
        require(key in known, f'there is no setting "{key}". {nearest(key, known)}')
    corpus = build(CorpusSettings, raw.get("corpus"), "corpus")
    shared: dict[str, Any] = {k: build(_SECTIONS[k], raw[k], k) for k in _SECTIONS if k in raw}
    shared["gates"] = _gates(raw.get("gates", []), "gates")
    shared["models"] = _models(raw.get("models", {}), "models")
    rounds: dict[str, Round] = {}
    for name, own in _named(raw.get("rounds", {}), "rounds").items():
        rounds[name] = _round(name, own, raw, shared, earlier=list(rounds))
    monitors = _named(raw.get("monitors", {}), "monitors")
    return build(
        StudyFile,
        {key: raw[key] for key in ("sensor_asks", "executor") if key in raw},
        "top level",
        corpus=corpus,
        rounds=rounds,
        models=shared["models"],
        monitors={n: build(MonitorSettings, m, f"monitors.{n}") for n, m in monitors.items()},
    )


def _named(raw: object, where: str) -> dict[str, dict[str, Any]]:
    for name in _table(raw, where):
        require(
            _NAME.fullmatch(name),
            f'[{where}] "{name}" is not a valid name. Use lower-case letters, digits, - and _.',
        )
    return {name: _table(own, f"{where}.{name}") for name, own in _table(raw, where).items()}


def _gates(raw: object, where: str) -> tuple[Gate, ...]:
    if not isinstance(raw, list):
        raise NullbandError(f"write each gate under [[{where}]], with double brackets.")
    return tuple(build(Gate, gate, where) for gate in raw)


def _models(raw: object, where: str) -> dict[str, ModelEntry]:
    models = {}
    for name, entry in _table(raw, where).items():
        section = f"{where}.{name}"
        require(name.strip() and name.isprintable(), f"[{where}] has a model with no usable name.")
        kind = str(_table(entry, section).get("kind", ""))
        require(kind in _KINDS, f'[{section}] needs a known "kind". {nearest(kind, _KINDS)}')
        models[name] = build(_KINDS[kind], entry, section)
    return models


def _round(
    name: str,
    own: dict[str, Any],
    study: dict[str, Any],
    shared: dict[str, Any],
    earlier: list[str],
) -> Round:
    where, parts = f"rounds.{name}", dict(shared)
    require("name" not in own, f'[{where}] has no setting "name".')
    for key, kind in _SECTIONS.items():
        if key in own:
            changes, base = _table(own[key], f"{where}.{key}"), study.get(key, {})
            if key == "projection" and changes.keys() & {"fields", "build"}:
                base = {k: v for k, v in base.items() if k not in ("fields", "build")}
            if changes.get("type", base.get("type")) != base.get("type"):
                base = {}
            parts[key] = build(kind, base | changes, f"{where}.{key}")
    for key in ("question", "projection"):
        require(key in parts, f"the section [{key}] is missing.")
    if "gates" in own:
        parts["gates"] = _gates(own["gates"], f"{where}.gates")
    if isinstance(chosen := own.get("models"), list):
        for model in map(str, chosen):
            problem = f'[{where}] names no model "{model}". {nearest(model, shared["models"])}'
            require(model in shared["models"], problem)
        parts["models"] = {str(model): shared["models"][str(model)] for model in chosen}
    elif chosen is not None:
        parts["models"] = _models(chosen, f"{where}.models")
    if study["corpus"].get("cluster") or study["corpus"].get("weight"):  # Only the walk knows them.
        parts["analysis"] = replace(parts.get("analysis", Analysis()), cutoff_method="walk")
    round_ = build(Round, own, where, name=name, **parts)
    trainers = [m.train_on for m in round_.models.values() if isinstance(m, LocalModel)]
    for other in filter(None, trainers):
        problem = f'train_on names no round "{other}". {nearest(other, study["rounds"])}'
        require(other in study["rounds"], problem)
    if source := round_.source:
        problem = f'[{where}] "{source}" is not an earlier round. {nearest(source, earlier)}'
        require(source in earlier, problem)
    return round_
