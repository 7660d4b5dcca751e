"""The versions of a stored format, and how what an older nullband stored becomes current."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from nullband.core.errors import NullbandError

Stored = dict[str, Any]


def unchanged(stored: Stored) -> Stored:
    """The migration to a version that only adds to the one before."""
    return stored


@dataclass(frozen=True)
class Format:
    """The first migration takes version 1 to 2, the second 2 to 3, and so on.

    Migrations run in memory, at every reading. They never rewrite a file.

    >>> sizes = Format(migrations=(lambda old: {"size": old["n"]}, unchanged))
    >>> sizes.current, sizes.upgrade({"n": 5}, sizes.known(1, "sizes.json"))
    (3, {'size': 5})
    """

    migrations: tuple[Callable[[Stored], Stored], ...] = ()

    @property
    def current(self) -> int:
        return len(self.migrations) + 1

    def known(self, version: object, name: str) -> int:
        """The version that the file `name` states, unless this nullband cannot read it."""
        if type(version) is not int or not 1 <= version <= self.current:
            raise NullbandError(
                f"{name} has format {version!r}, and this nullband reads up to format "
                f"{self.current}. Upgrade nullband."
            )
        return version

    def upgrade(self, stored: Stored, version: int) -> Stored:
        """What was stored in a known version, as the current version would hold it."""
        for migrate in self.migrations[version - 1 :]:
            stored = migrate(stored)
        return stored
