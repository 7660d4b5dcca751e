"""Finding an API key in settings, which are stored and shown and so must never hold one."""

import os
import re
from collections.abc import Iterator, Mapping

_FIELD = re.compile(
    r"key|token|auth|bearer|sig|.*(secret|password|authorization|credentials?"
    r"|(api|access|auth|bearer|secret|private|subscription)(key|token))"
)
_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_SHORTEST = 8  # A shorter value may be part of a harmless text by chance.


def find_key(settings: Mapping[str, object], own_variable: str | None) -> str | None:
    """The name of the first setting that holds a key, by a field's name or by its value."""
    own = os.environ.get(own_variable or "", "").strip()
    values = (value.strip() for name, value in os.environ.items() if _VARIABLE.search(name))
    keys = [key for key in (own, *values) if len(key) >= _SHORTEST]
    for setting, value in settings.items():
        for field, text in _texts("", value):
            named = _FIELD.fullmatch(re.sub(r"[^a-z]", "", field.lower()))
            if text and (named or (field and text == own) or any(key in text for key in keys)):
                return setting
    return None


def _texts(field: str, value: object) -> Iterator[tuple[str, str]]:
    """Every text at any depth, with the name of the field that holds it."""
    if isinstance(value, str):
        yield field, value.strip()
    elif isinstance(value, Mapping):
        for name, item in value.items():
            yield "", str(name)
            yield from _texts(str(name), item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(field, item)
