"""The sections of study.toml as dataclasses, with messages that name the setting at fault."""

import re
from dataclasses import fields
from typing import Any, TypeVar, get_args, get_type_hints

from nullband.core.errors import NullbandError, nearest, require
from nullband.core.validation import validated
from nullband.study.models import ModelEntry
from nullband.study.settings import Gate, SliceGate

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,79}")
_KINDS = {
    kind: entry
    for entry in get_args(ModelEntry)
    for kind in get_args(get_type_hints(entry)["kind"])
}

T = TypeVar("T")


def build(kind: type[T], raw: object, where: str, **ready: object) -> T:
    """One section as its dataclass. `ready` holds the parts that are already built."""
    values = section(raw, where)
    known = [f.name for f in fields(kind) if not f.metadata.get("frozen_only")]  # type: ignore[arg-type]
    for key in values:
        if key not in known:
            raise NullbandError(f'[{where}] has no setting "{key}". {nearest(key, known)}')
    try:
        return validated(kind, values | ready)
    except NullbandError as error:
        raise NullbandError(f"[{where}] {error}") from None


def section(raw: object, where: str) -> dict[str, Any]:
    require(raw is not None, f"the section [{where}] is missing.")
    if not isinstance(raw, dict):
        raise NullbandError(f'"{where}" must be a section, written [{where}].')
    return raw


def named(raw: object, where: str) -> dict[str, dict[str, Any]]:
    for name in section(raw, where):
        require(
            _NAME.fullmatch(name),
            f'[{where}] "{name}" is not a valid name. Use lower-case letters, digits, - and _.',
        )
    return {name: section(own, f"{where}.{name}") for name, own in section(raw, where).items()}


def gates_of(raw: object, where: str) -> tuple[Gate, ...]:
    if not isinstance(raw, list):
        raise NullbandError(f"write each gate under [[{where}]], with double brackets.")
    return tuple(_gate(gate, where) for gate in raw)


def _gate(raw: object, where: str) -> Gate:
    return build(SliceGate if section(raw, where).get("kind") == "slice" else Gate, raw, where)


def models_of(raw: object, where: str) -> dict[str, ModelEntry]:
    models = {}
    for name, entry in section(raw, where).items():
        place = f"{where}.{name}"
        require(name.strip() and name.isprintable(), f"[{where}] has a model with no usable name.")
        kind = str(section(entry, place).get("kind", ""))
        require(kind in _KINDS, f'[{place}] needs a known "kind". {nearest(kind, _KINDS)}')
        models[name] = build(_KINDS[kind], entry, place)
    return models
