"""From a document to the one type that a model can be sent."""

import datetime
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, final

import orjson

from nullband.core import limits
from nullband.core.document import Document
from nullband.core.errors import NullbandError, nearest, require, some
from nullband.core.hashing import digest
from nullband.core.parallel import in_batches
from nullband.core.patterns import UserPattern
from nullband.core.values import fold
from nullband.privacy.credentials import CREDENTIALS, names_a_credential
from nullband.privacy.fields import BUILT_IN, FEATURES
from nullband.privacy.own_values import OwnValues
from nullband.privacy.recognising import Recogniser
from nullband.privacy.redaction import find_people, redact
from nullband.privacy.spans import Rule, Span
from nullband.study import usercode
from nullband.study.settings import ProjectionSettings

_ONLY_HERE = object()


@dataclass(frozen=True)
class Projection:
    """The fields that may leave the machine, and the function that builds them.

    `build` takes a document (`.text`, `.meta`) and returns a dict with exactly these fields.
    Redaction runs on whatever it returns.

    >>> claim = Projection("claim", ["claim"], lambda document: {"claim": document.text[:200]})
    """

    name: str
    fields: Sequence[str]
    build: Callable[[Document], Mapping[str, Any]]

    def __post_init__(self) -> None:
        listed = not isinstance(self.fields, str) and all(isinstance(f, str) for f in self.fields)
        require(listed and self.fields, "A projection's fields are a list of names.")
        require(callable(self.build), "A projection's build is a function of a document.")


@final
class Redacted:
    """A payload of declared, redacted fields. Only a Projector makes one."""

    __slots__ = ("_json",)

    def __init__(self, json: str, proof: object = None) -> None:
        if proof is not _ONLY_HERE:
            raise TypeError("A payload comes from Projector.payload, and from nowhere else.")
        self._json = json

    @property
    def json(self) -> str:
        return self._json

    @property
    def data(self) -> dict[str, Any]:
        return dict(orjson.loads(self._json))

    @property
    def hash(self) -> str:
        return payload_hash(self._json)

    def followed_by(self, sentence: str) -> "Redacted":
        """The same fields, with the sentence, redacted too, after each text of several words."""
        data = _followed_by(self.data, redact(sentence, people=None))
        return Redacted(orjson.dumps(data).decode(), _ONLY_HERE)


def _followed_by(value: Any, sentence: str) -> Any:
    match value:
        case str() if value.split()[1:] or not value.isascii():  # Some scripts have no spaces.
            return f"{value}\n\n{sentence}"
        case list():
            return [_followed_by(item, sentence) for item in value]
        case dict():
            return {name: _followed_by(item, sentence) for name, item in value.items()}
    return value


def payload_hash(json: str) -> str:
    return digest(json)[:32]


class Projector:
    """A study's projection, ready to apply. `root` is where its function's file is.

    `texts` names the columns of a table that make up a document's text.
    """

    def __init__(self, settings: ProjectionSettings, root: Path, texts: Sequence[str] = ()) -> None:
        self.settings, self.root, self._texts = settings, root, texts
        self.fields = tuple(settings.fields)
        self._extra = [UserPattern(pattern, "redact") for pattern in settings.redact]
        self._finders: list[Rule] = [] if settings.keep_names else [find_people]
        if settings.recognise:
            self._finders.append(Recogniser(settings.recognise, root))
        self._build = usercode.load(root, settings.build) if settings.build else None
        if isinstance(self._build, Projection):
            declared = tuple(self._build.fields)
            require(
                not self.fields or set(self.fields) == set(declared),
                f"The study declares the fields {some(self.fields, 20)}, and {settings.build} "
                f"declares {some(declared, 20)}. Make them the same.",
            )
            self.fields, self._build = declared, self._build.build
        require(self.fields, f"Declare the fields that {settings.build} returns: fields = [...].")
        require(not settings.build or callable(self._build), f"{settings.build} is no function.")
        plain = not self._build and not settings.redact_columns
        self.only_text = plain and {"text", "excerpt"}.issuperset(self.fields)

    def payload(self, document: Document) -> Redacted:
        if self.only_text:
            redacted = redact(str(document.text), self._extra, self._find)
            return Redacted(self.json_of_redacted(redacted), _ONLY_HERE)
        own = OwnValues(document, self.settings.redact_columns)
        data = {name: self._clean(value, own, 0) for name, value in self._fields(document).items()}
        return Redacted(self._json(data), _ONLY_HERE)

    def payloads(self, documents: Sequence[Document]) -> list[Redacted]:
        size = sum(len(document.text) for document in documents)
        return in_batches(
            partial(_payloads, self.settings, self.root, self._texts), documents, size
        )

    def json_of_redacted(self, text: str) -> str:
        """What the payload of that text is, where `only_text` holds. It cannot be sent."""
        return self._json(dict.fromkeys(self.fields, text))

    @property
    def may_read_columns(self) -> bool:
        return bool(self._build) or not set(self.fields) <= set(BUILT_IN)

    def columns_read(self, document: Document) -> tuple[str, ...]:
        """The keys of the document's `meta` that its payload is made from."""
        if self.only_text or not document.meta:
            return ()
        watched = _Watched(document.meta)
        self._fields(replace(document, meta=watched))
        return tuple(sorted(watched.read))

    def require_struck_columns(self, document: Document) -> None:
        """For a row that comes alone. Without such a column, its value would stay in the text."""
        missing = [name for name in self.settings.redact_columns if not document.key(name)]
        require(
            not missing,
            f"The document lacks {some(missing)}, which redact_columns strikes from its text. Give "
            "the whole row, with an empty value where there is none. Nothing was sent.",
        )

    def _redact(self, text: str, own: OwnValues) -> str:
        """Names and own values go last: with one struck, an address or a number might be missed."""
        return redact(text, self._extra, partial(self._find_with, own))

    def _find(self, text: str) -> list[Span]:
        return [span for finder in self._finders for span in finder(text)]

    def _find_with(self, own: OwnValues, text: str) -> list[Span]:
        """In one pass, so neither breaks up what the other finds. Own values keep their tag."""
        found = self._find(text)
        others = [span for span in found if not _is_blank(own.strike(text[span[0] : span[1]]))]
        return [*own.find(text), *others]

    def _json(self, data: dict[str, Any]) -> str:
        if not self._build and "excerpt" in data:
            data["excerpt"] = data["excerpt"].strip()[: self.settings.excerpt_characters]
        try:
            return orjson.dumps(data).decode()
        except orjson.JSONEncodeError:
            raise NullbandError("The projection gave text that is not valid Unicode.") from None

    def _fields(self, document: Document) -> Mapping[str, Any]:
        if not self._build:
            return {name: _field(document, name, self._texts) for name in self.fields}
        reference = self.settings.build or ""
        try:
            built = self._build(document)
        except usercode.FAULTS as error:
            raise NullbandError(
                f"{usercode.failure(reference, error)}. Nothing was sent."
            ) from None
        require(isinstance(built, Mapping), f"{reference} must return a dict. Nothing was sent.")
        if undeclared := [redact(str(name))[:40] for name in built if name not in self.fields]:
            raise NullbandError(
                f"{reference} returned the undeclared field {some(undeclared)}. Declare it in "
                "fields, or leave it out. Nothing was sent."
            )
        missing = [name for name in self.fields if name not in built]
        require(not missing, f"{reference} left out the field {some(missing)}. Nothing was sent.")
        return {name: built[name] for name in self.fields}

    def _clean(self, value: Any, own: OwnValues, depth: int) -> Any:
        """Redact every string, keys too, and any whole number that reads as an identifier."""
        if isinstance(value, str):
            return self._redact(str(value), own)
        require(depth < limits.NESTING, f"A payload nests more than {limits.NESTING} levels deep.")
        match value:
            case None | bool():
                return value
            case float() if not (value.is_integer() and abs(value) >= 1e6):
                if (struck := own.strike(str(value))) != str(value):
                    return struck
                return float(value) if math.isfinite(value) else None
            case int() | float():
                hidden = self._redact(str(int(value)), own)
                return int(value) if hidden == str(int(value)) and abs(value) < 2**63 else hidden
            case datetime.date():
                return own.strike(value.isoformat())
            case list() | tuple():
                return [self._clean(item, own, depth + 1) for item in value]
            case Mapping():
                cleaned: dict[str, Any] = {}
                for position, (key, item) in enumerate(value.items(), 1):
                    name = self._redact(str(key), own)
                    name += f" {position}" * (name in cleaned)
                    secret = type(item) in (str, int) and item and names_a_credential(str(key))
                    cleaned[name] = CREDENTIALS if secret else self._clean(item, own, depth + 1)
                return cleaned
        if hasattr(value, "tolist"):  # NumPy's scalars and arrays.
            return self._clean(value.tolist(), own, depth + 1)
        raise NullbandError(f"A payload holds JSON values, and a {type(value).__name__} is none.")


def stand_in(text: str, fields: Sequence[str] = ()) -> Redacted:
    """A payload that is no case's, with this text in each of the fields, or else in "text"."""
    projector = Projector(ProjectionSettings(tuple(fields) or ("text",)), Path())
    return projector.payload(Document(text, dict.fromkeys(fields, text)))


def _payloads(
    settings: ProjectionSettings, root: Path, texts: Sequence[str], batch: Sequence[Document]
) -> list[Redacted]:
    return list(map(Projector(settings, root, texts).payload, batch))


def _is_blank(struck: str) -> bool:
    return set(struck.split()) == {"[REDACTED]"}


def _field(document: Document, name: str, texts: Sequence[str]) -> object:
    if name in ("text", "excerpt"):
        return document.text
    if name in FEATURES:
        return FEATURES[name](document)
    if key := document.key(name):
        return document.meta[key]
    if list(map(fold, texts)) == [fold(name)]:  # A table's only text column is not in `meta`.
        return document.text
    raise NullbandError(
        f'The projection declares "{name}", which is neither a built-in field nor a column or key '
        f"of every document. {nearest(name, [*BUILT_IN, *document.meta, *texts])} Ids, labels and "
        "recorded answers cannot be projected. Nothing was sent."
    )


class _Watched(Mapping[str, Any]):
    """A mapping that notes which of its values are read."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self.read: set[str] = set()

    def __getitem__(self, key: str) -> Any:
        value = self._values[key]
        self.read.add(key)
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)
