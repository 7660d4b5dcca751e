"""A user's prompt, in which `{name}` or `{{name}}` stands for a field of the payload."""

import re
from collections.abc import Mapping

import orjson

_NAME = r"[^\W\d][\w .-]*?"
_FIELD = re.compile(
    rf"(?P<escaped>\\)?(?P<double>\{{)?\{{ *(?P<name>{_NAME}) *\}}(?(double)\}})",
)


def fields_in(template: str) -> list[str]:
    r"""Other braces, such as JSON's, are plain text. So is a name after a backslash.

    >>> fields_in(r'{question} {{ answer }} {"verdict": "pass"} \{x} {question}')
    ['question', 'answer']
    """
    found = (match["name"] for match in _FIELD.finditer(template) if not match["escaped"])
    return list(dict.fromkeys(found))


def fill(template: str, fields: Mapping[str, object]) -> str:
    """In one pass, so that braces in a field's own text stay as they are.

    >>> fill("{a} and {b}", {"a": "{b}", "b": [1, True]})
    '{b} and [1,true]'
    """

    def text_of(match: re.Match[str]) -> str:
        if match["escaped"]:
            return match[0].removeprefix("\\")
        value = fields[match["name"]]
        if value is None:
            return ""
        return value if isinstance(value, str) else orjson.dumps(value).decode()

    return _FIELD.sub(text_of, template)
