"""A long ledger as it was read up to some line, so that the next reader can start there.

It is derived, and may be deleted. It is used only while the ledger's bytes up to that line are
unchanged, and `verify` never uses it.
"""

import zipfile
from contextlib import suppress
from dataclasses import dataclass, fields
from io import BytesIO
from pathlib import Path
from zlib import crc32

import orjson
import polars as pl

from nullband.core.files import replacing, signature
from nullband.ledger.chain import Position
from nullband.ledger.index import Logs
from nullband.ledger.records import Record
from nullband.ledger.state import Facts, State

EVERY_BYTES = 4 << 20
"""A checkpoint is written once the ledger has grown by this much."""

_LAYOUT = 5
_CHUNK = 1 << 22


@dataclass
class Checkpoint:
    """`states` has one per question, and `repairs` the records of losses and merges."""

    position: Position
    states: dict[str, State]
    repairs: list[Record]


def save_checkpoint(path: Path, ledger: Path, checkpoint: Checkpoint) -> None:
    """A study that cannot be written to does without."""
    with suppress(OSError), replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        stamp, states = signature(ledger), []
        for number, (question, state) in enumerate(checkpoint.states.items()):
            logs, index = state.parts()
            sizes: dict[str, list[int]] = {}
            for name, log in vars(logs).items():
                sizes[name] = []
                for part, (size, data) in enumerate(log.stretches()):
                    sizes[name].append(size)
                    archive.writestr(f"{number}/{name}/{part}", data)
            index.write_parquet(buffer := BytesIO(), compression="lz4", statistics=False)
            archive.writestr(f"{number}/index", buffer.getbuffer())
            states.append({"question": question, "facts": state.facts, "sizes": sizes})
        about = {
            "layout": _layout(),
            "signature": stamp,
            "checksum": _checksum(ledger, checkpoint.position.offset),
            "position": checkpoint.position,
            "repairs": checkpoint.repairs,
            "states": states,
        }
        archive.writestr("about", orjson.dumps(about))


def load_checkpoint(path: Path, ledger: Path) -> Checkpoint | None:
    faults = (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        zipfile.BadZipFile,
        pl.exceptions.PolarsError,
    )
    with suppress(*faults), zipfile.ZipFile(path) as archive:
        about = orjson.loads(archive.read("about"))
        position = Position(**about["position"])
        if about["layout"] != _layout() or (
            about["signature"] != signature(ledger)
            and about["checksum"] != _checksum(ledger, position.offset)
        ):
            return None
        states = {}
        for number, held in enumerate(about["states"]):
            state, logs = State(ledger.stem, Facts.restored(held["facts"])), Logs()
            for name, sizes in held["sizes"].items():
                data = (archive.read(f"{number}/{name}/{part}") for part in range(len(sizes)))
                getattr(logs, name).restore(zip(sizes, data, strict=True))
            state.restore(logs, pl.read_parquet(archive.read(f"{number}/index")).rechunk())
            states[held["question"]] = state
        return Checkpoint(position, states, about["repairs"])
    return None


def _layout() -> str:
    return " ".join(
        [str(_LAYOUT), *(field.name for kind in (Facts, Logs) for field in fields(kind))]
    )


def _checksum(ledger: Path, size: int) -> int:
    checksum = 0
    with ledger.open("rb") as file:
        for start in range(0, size, _CHUNK):
            checksum = crc32(file.read(min(_CHUNK, size - start)), checksum)
    return checksum
