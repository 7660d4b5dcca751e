"""What the API takes. An error names the place of a fault, and never quotes what stands there."""

import re
from typing import Annotated, Any, Generic, TypeVar

import orjson
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from starlette.exceptions import HTTPException

from nullband.core import limits
from nullband.core.errors import some
from nullband.deployment.posted import Submitted
from nullband.inputs.tables.cells import as_cell

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_NUL = re.compile(rb"(?<!\\)(?:\\\\)*+\\u0000")
_EXACT_FLOATS = 2**53


def _case_id(value: object) -> str:
    """As a table's cell would hold it, so 1001, 1001.0 and "1001" are one id."""
    if type(value) not in (str, int, float):
        raise ValueError("give a text or a number")
    if isinstance(value, float) and abs(value) >= _EXACT_FLOATS:
        raise ValueError("this number is too long to be exact, so give it as a text")
    case_id = as_cell(value).strip()
    if not 0 < len(case_id) <= limits.ID_CHARACTERS or _CONTROL.search(case_id):
        raise ValueError(f"give 1 to {limits.ID_CHARACTERS} characters, and no control character")
    return case_id


def _label(value: object) -> str:
    if type(value) not in (str, bool, int, float):
        raise ValueError("give a text, a number, true or false")
    return as_cell(value)


def _is_shallow(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    inner = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(_is_shallow(item, levels - 1) for item in inner)


CaseId = Annotated[
    str,
    PlainValidator(_case_id, json_schema_input_type=str | float),
    Field(description="Your own id for the case.", examples=["T-1001"]),
]


class NewCase(BaseModel):
    """A case to decide. It has `text`, `fields` or both."""

    model_config = ConfigDict(extra="forbid", strict=True)

    id: CaseId
    text: str | None = Field(None, description="The document.", examples=["The printer is down."])
    fields: dict[str, Any] | None = Field(
        None, description="A row, by the names of its columns, with any recorded answers."
    )

    @model_validator(mode="after")
    def _is_readable(self) -> "NewCase":
        if self.text is None and self.fields is None:
            raise ValueError('give "text" or "fields"')
        if not _is_shallow(self.fields, limits.NESTING):
            raise ValueError(f'"fields" is nested more than {limits.NESTING} levels deep')
        return self

    def submitted(self) -> Submitted:
        if self.text is None:
            return Submitted(self.id, self.fields or {})
        return Submitted(self.id, self.text, self.fields)


class NewLabel(BaseModel):
    """A person's answer to a case."""

    model_config = ConfigDict(extra="forbid", strict=True)

    id: CaseId
    label: Annotated[str, PlainValidator(_label, json_schema_input_type=str | bool | float)] = (
        Field(description="Yes or no, true or false, or an option's name.", examples=["yes"])
    )
    labeller: str = Field(pattern=r"\S", description="Who answered.", examples=["ana"])
    question: str | None = Field(None, description="Needed if the deployment has several.")


Item = TypeVar("Item", bound=BaseModel)


class OneOrMany(Generic[Item]):
    """A body that is one item, or a list of them.

    FastAPI's own reading lets NaN and half a character through, and reports each fault twice: once
    for the item and once for the list.
    """

    def __init__(self, model: type[Item]) -> None:
        self._model = model
        self._list: TypeAdapter[list[Item]] = TypeAdapter(list[model])  # type: ignore[valid-type]

    @property
    def openapi(self) -> dict[str, Any]:
        one = self._model.model_json_schema()
        many = {"type": "array", "items": one, "maxItems": limits.API_ITEMS}
        content = {"application/json": {"schema": {"anyOf": [one, many]}}}
        return {"requestBody": {"required": True, "content": content}}

    def read(self, body: bytes) -> tuple[list[Item], bool]:
        """The items, and whether they came as a list."""
        given = _parsed(body)
        if isinstance(given, list) and len(given) > limits.API_ITEMS:
            raise HTTPException(
                413, f"A list may hold {limits.API_ITEMS:,} items. Send it in parts."
            )
        try:
            if isinstance(given, list):
                return self._list.validate_python(given), True
            return [self._model.model_validate(given)], False
        except ValidationError as error:
            faults = [self._fault(own) for own in error.errors(include_input=False)]
            raise HTTPException(422, f"{some(list(dict.fromkeys(faults)))}.") from None

    def _fault(self, error: Any) -> str:
        known = self._model.model_fields
        place = [f"[{key}]" for key in error["loc"][:1] if isinstance(key, int)]
        place += [f".{key}" for key in error["loc"][:2] if key in known]
        problems = {
            "extra_forbidden": f"it has a key other than {', '.join(known)}",
            "model_type": "give an object",
            "missing": "it is missing",
            "string_pattern_mismatch": "it is empty",
        }
        problem = problems.get(error["type"], error["msg"].removeprefix("Value error, "))
        return f"body{''.join(place)}: {problem}"


def _parsed(body: bytes) -> Any:
    try:
        given = orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise HTTPException(400, f"The body is not JSON in UTF-8: {error}.") from None
    if b"\\u0000" in body and _NUL.search(body):
        raise HTTPException(422, "The body holds a NUL character (\\u0000). Take it out.")
    return given
