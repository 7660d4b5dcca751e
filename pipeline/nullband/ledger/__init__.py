"""A round's record of its draw, its sealed labels and its paid answers."""

from nullband.ledger.entry import Entry
from nullband.ledger.ledger import Ledger
from nullband.ledger.records import Answer, Failure, Seal
from nullband.ledger.state import State

__all__ = ["Answer", "Entry", "Failure", "Ledger", "Seal", "State"]
