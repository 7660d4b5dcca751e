"""A drawn case's document, and the payload that may leave the machine for it."""

from collections.abc import Sequence

from nullband.core.document import Document
from nullband.ledger import Case
from nullband.privacy import Projector, Redacted
from nullband.protocol.frozen import OpenRound


def document_of(round_: OpenRound, case: Case) -> Document | None:
    """The case's document, unless it is gone or is no longer what the ledger recorded."""
    document = round_.corpus.documents.get(case.id)
    return document if document and document.content(case.columns) == case.content else None


def payloads(round_: OpenRound, cases: Sequence[Case]) -> dict[str, Redacted]:
    """All are built before any is used, so that a faulty projection sends nothing."""
    projector = Projector(round_.settings.projection, round_.study.root)
    documents = {case.id: found for case in cases if (found := document_of(round_, case))}
    return dict(zip(documents, projector.payloads(list(documents.values())), strict=True))
