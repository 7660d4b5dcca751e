"""Finding an API key in settings, which are stored and shown and so must never hold one."""

import os
import re
from typing import Any

_FIELD = re.compile(
    r"key|token|auth|bearer|sig|.*(secret|password|authorization|credentials?"
    r"|(api|access|auth|bearer|secret|private|subscription)(key|token))"
)
_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
_SHORTEST = 8  # A shorter value may be part of a harmless text by chance.


def without_keys(settings: dict[str, Any], own_variable: str | None) -> dict[str, Any]:
    """The settings less each field, at any depth, that holds a key by its name or its value."""
    own = os.environ.get(own_variable or "", "").strip()
    values = (value.strip() for name, value in os.environ.items() if _VARIABLE.search(name))
    keys = [key for key in (own, *values) if len(key) >= _SHORTEST]

    def holds_key(field: str, value: object) -> bool:
        if any(key in field for key in keys):
            return True
        if not isinstance(value, str) or not value:
            return False
        named = _FIELD.fullmatch(re.sub(r"[^a-z]", "", field.lower()))
        return bool(named or (field and value == own) or any(key in value for key in keys))

    def clean(field: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {k: clean(k, item) for k, item in value.items() if not holds_key(k, item)}
        if isinstance(value, list):
            return [clean(field, item) for item in value if not holds_key(field, item)]
        return value

    # A short key, such as a local server's, may well equal the name of the model.
    return {name: clean("", value) for name, value in settings.items() if not holds_key("", value)}
