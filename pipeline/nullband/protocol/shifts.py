"""Noticing that documents have moved to other ids, as when the ids are row numbers."""

from collections.abc import Mapping

from nullband.core.document import Document
from nullband.core.errors import count, some
from nullband.ledger import Case


def shifted(cases: Mapping[str, Case], documents: Mapping[str, Document]) -> dict[str, str]:
    """Each drawn id whose document is now under another id, with that id.

    A document that was only renamed does not count, since no label can reach the wrong text.
    """
    left = {
        name: case.text
        for name, case in cases.items()
        if name not in documents or documents[name].content() != case.text
    }
    if not left.keys() & documents.keys():
        return {}
    now = {
        doc.content(): name for name, doc in documents.items() if name in left or name not in cases
    }
    moves = {
        name: now[text]
        for name, text in left.items()
        if text in now and (name in documents or now[text] in cases)
    }
    # One edited document can have a copy that was never drawn.
    return moves if len(moves) > 1 or cases.keys() & moves.values() else {}


def shift_warning(round_name: str, moves: Mapping[str, str]) -> str:
    examples = some([f"{before} is now {now}" for before, now in moves.items()], 3)
    return (
        f"The ids seem to have shifted: the corpus has {count(len(moves), 'document')} of the "
        f'round "{round_name}" under another id ({examples}), so labels could land on other texts. '
        "This happens when the ids are row numbers. Give each document its earlier id again."
    )
