"""A round's record of its draw, its sealed labels and its paid answers."""

from importlib import import_module
from typing import TYPE_CHECKING

from nullband.ledger.records import Answer, Failure, Seal

if TYPE_CHECKING:
    from nullband.ledger.entry import Entry
    from nullband.ledger.ledger import Ledger
    from nullband.ledger.state import State

__all__ = ["Answer", "Entry", "Failure", "Ledger", "Seal", "State"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """A ledger needs polars, which a service that only asks a model does not have."""
        if name not in __all__:
            raise AttributeError(name)
        return getattr(import_module(f"nullband.ledger.{name.lower()}"), name)
