"""What this copy of the study remembers of each ledger, so that a lost one is noticed.

A head is the hash of a ledger's last line. A witness may name an earlier head than the ledger's,
and never a later one. So it needs no sync, and one that cannot be read or written is done without.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zlib import crc32

import orjson

from nullband.study.study import Study

# A `loss` or `merge` record lists the heads that it stands in for by this many characters.
SHORT_HEAD = 16


@dataclass(frozen=True)
class Witness:
    """A head that the ledger has had, and the models that had answers by then."""

    head: str
    models: list[str]


def leave_witness(study: Study, round_name: str, witness: Witness) -> None:
    """Overwritten in place, which is quick. The checksum tells a reader if it met half of that."""
    path, body = _folder(study) / round_name, orjson.dumps(witness)
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
            file.write(b"%d %s\n" % (crc32(body), body))


def last_write(study: Study, round_name: str) -> Witness | None:
    with suppress(OSError, ValueError):
        line = (_folder(study) / round_name).read_bytes().partition(b"\n")[0].rstrip()
        checksum, _, body = line.partition(b" ")
        if int(checksum) == crc32(body):
            return Witness(**orjson.loads(body))
    return None


def last_run(study: Study, round_name: str) -> Witness | None:
    """The round's tables are a witness too, for when .nullband has none."""
    facts = _rows(study, "rounds", round_name)
    if not (head := facts and facts[0].get("ledger_head")):
        return None
    models = _rows(study, "models", round_name)
    return Witness(head, sorted(row["model"] for row in models if row["answered"]))


def witnessed_rounds(study: Study) -> set[str]:
    tables = (study.warehouse / "rounds").glob("[a-z0-9]*.parquet")
    paths = (*_folder(study).glob("[a-z0-9]*"), *tables)
    return {path.name.partition(".")[0] for path in paths}


def _folder(study: Study) -> Path:
    """Not through `Study.scratch`, which writes, because a read-only study is read as well."""
    return study.root / ".nullband" / "heads"


def _rows(study: Study, table: str, round_name: str) -> list[dict[str, Any]]:
    """Those of the question that was run last."""
    paths = list((study.warehouse / table).glob(f"{round_name}.*parquet"))
    if not (path := max(paths, key=lambda own: own.stat().st_mtime_ns, default=None)):
        return []
    import polars as pl

    with suppress(OSError, pl.exceptions.PolarsError):
        return pl.read_parquet(path.read_bytes()).to_dicts()
    return []
