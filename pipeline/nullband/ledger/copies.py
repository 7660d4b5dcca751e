"""Another copy of a round's ledger, as a file to take records from."""

from pathlib import Path

from nullband.core.errors import NullbandError, require
from nullband.ledger.chain import Chain
from nullband.ledger.joining import Joining
from nullband.ledger.records import Record, unpacked

_START = b'{"kind":"ledger"'


def is_ledger(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_START)) == _START


def additions(own: Path, copy: Path, round_name: str) -> tuple[list[Record], list[str]]:
    """The copy's records that our ledger lacks, and the cases that the two labelled differently.

    Its seals that we hold already keep the mark that they got here. Its owner's agreement to send
    to a model is not ours, and is left out.
    """
    ours = _records(own, round_name)
    try:
        theirs = _records(copy, round_name)
    except NullbandError as error:
        raise NullbandError(f"{copy} cannot be imported. In that copy: {error}") from None
    name = theirs[0]["round"] if theirs else round_name
    require(name == round_name, f'{copy} is the ledger of "{name}", not of "{round_name}".')
    exposed = {r["seal"]: r for r in ours if r["kind"] == "seal" and r.get("exposed")}
    theirs = [
        exposed[r["seal"]] | {"hash": r["hash"]}
        if r["kind"] == "seal" and r["seal"] in exposed
        else r
        for r in theirs
        if r["kind"] != "approval"
    ]
    added: list[Record] = []
    conflicts: list[str] = []
    for question in dict.fromkeys(record.get("question") for record in theirs):
        kept, other = (
            [r for r in side if r.get("question") == question] for side in (ours, theirs)
        )
        joining = Joining(round_name, kept, other)
        added += joining.added
        conflicts += joining.conflicts
    return added, list(dict.fromkeys(conflicts))


def _records(path: Path, round_name: str) -> list[Record]:
    return [record for line in Chain(path, round_name).read() for record in unpacked(line)]
