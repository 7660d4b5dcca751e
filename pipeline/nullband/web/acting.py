"""What the server needs of a page that has actions: labelling, the mistakes, the workbench."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol, TypeVar

from pydantic import TypeAdapter, ValidationError

from nullband.core.errors import NullbandError, require
from nullband.core.rows import Row
from nullband.ledger.records import same_labeller

T = TypeVar("T")

CLOSED = "This queue is closed for now. The study's owner can see why."


class PageCall(NamedTuple):
    """`person` is the name that the caller's token has, if any."""

    person: str = ""
    body: bytes = b""
    query: Mapping[str, str] = {}
    is_owner: bool = True

    def name_for(self, name: str) -> str:
        """The token's name, else the one that was typed.

        Another's is refused and not replaced: a browser has one cookie, so a tab may still show
        whoever was signed in before.
        """
        require(
            not (self.person and name) or same_labeller(name, self.person),
            f"Your token is that of {self.person}, and no other name can be used. Reload the page.",
        )
        return self.person or name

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
