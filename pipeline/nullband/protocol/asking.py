"""The one path that reaches a model, with every guard on it."""

from contextlib import AbstractContextManager

from nullband.core.files import locked
from nullband.core.hashing import digest
from nullband.ledger import Ledger
from nullband.study.models import HttpModel
from nullband.study.study import Study


def spent_on(study: Study, model: str) -> float:
    """A model's spending cap is over the whole study."""
    return sum(Ledger.of(study, name).read().spent[model] for name in Ledger.rounds(study))


def host_lock(study: Study, entry: HttpModel) -> AbstractContextManager[None]:
    """One round at a time asks a host, so its rate limit and the cap hold across rounds."""
    return locked(study.scratch(f"locks/host-{digest(entry.host)[:16]}"))
