"""What the server needs of a page that has actions: labelling, the mistakes, the workbench."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol, TypeVar

from pydantic import TypeAdapter, ValidationError

from nullband.core.errors import NullbandError
from nullband.core.rows import Row

T = TypeVar("T")


class PageCall(NamedTuple):
    """`person` is the name that the caller's token has, if any."""

    person: str = ""
    body: bytes = b""
    query: Mapping[str, str] = {}

    def read(self, kind: TypeAdapter[T]) -> T:
        try:
            return kind.validate_json(self.body)
        except ValidationError:
            raise NullbandError("The request is not one that the page sends.") from None


class ActingPage(Protocol):
    """All its methods are called on one thread, its Desk's."""

    def html(self, call: PageCall) -> str: ...

    def act(self, action: str, call: PageCall) -> Row: ...

    def close(self) -> None: ...
