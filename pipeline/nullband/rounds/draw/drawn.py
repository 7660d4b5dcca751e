"""What the ledger records of a drawn case: hashes of its content, its gate and its groups."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import orjson
import polars as pl

from nullband.core.document import Document
from nullband.core.errors import NullbandError, require
from nullband.core.hashing import digest
from nullband.core.parallel import in_batches
from nullband.core.values import parse_number
from nullband.inputs.corpus import Gatekeeper, load_corpus
from nullband.inputs.tables.table import quoted
from nullband.ledger.state import DRAWN
from nullband.privacy import Projector
from nullband.rounds.frozen import OpenRound
from nullband.study.settings import Gate

NO_CASES = pl.DataFrame(schema=dict.fromkeys(("case_id", *DRAWN), pl.String)).cast(
    {"weight": pl.Float64}
)


def describe(round_: OpenRound, ids: pl.Series) -> pl.DataFrame:
    """`case_id` and the `DRAWN` columns, for ids that the corpus has."""
    if ids.is_empty():
        return NO_CASES
    corpus, settings, root = round_.corpus, round_.settings, round_.study.root
    projector = Projector(settings.projection, root, corpus.text_columns)
    for column in filter(None, (gate.column for gate in settings.slice_gates)):
        corpus.require_key(column, "A slice's column")
        require(
            corpus.is_table or column != "folder",
            'A slice cannot go by "folder", which a policy does not see. Use a front-matter key.',
        )
    text = corpus.text_hashes(ids)
    found: dict[str, object] = {"case_id": ids, "content": text, "text": text}
    reads_columns = corpus.is_table and projector.may_read_columns
    if settings.gates or reads_columns:
        documents = [document for _, document in corpus.load(ids)]
        size = sum(len(document.text) for document in documents) if settings.gates else 0
        gates = in_batches(partial(_stopped_by, settings.gates, root), documents, size)
        read = [
            projector.columns_read(document) if reads_columns and not gate else ()
            for document, gate in zip(documents, gates, strict=True)
        ]
        rows = zip(documents, read, text, strict=True)
        found["content"] = [
            doc.content(columns) if columns else plain for doc, columns, plain in rows
        ]
        found["columns"] = [orjson.dumps(columns).decode() if columns else None for columns in read]
        found["gate"] = [gate and gate.title for gate in gates]
        found["decision"] = [gate and settings.answer_of(gate) for gate in gates]
    found |= {"groups": group_values(round_, ids)} | sampling_values(round_, ids)
    nothing = pl.repeat(None, len(ids), dtype=pl.String, eager=True)
    return pl.DataFrame(
        {name: found.get(name, nothing) for name in NO_CASES.columns}, NO_CASES.schema
    )


def group_values(round_: OpenRound, ids: pl.Series) -> pl.Series:
    """Each case's groups as a JSON object, or null if the study has none."""
    if not (names := round_.study.settings.corpus.groups):
        return pl.repeat(None, len(ids), dtype=pl.String, eager=True)
    values = pl.DataFrame({name: round_.corpus.groups(ids, name) for name in names})
    return values.to_struct().struct.json_encode()


def sampling_values(round_: OpenRound, ids: pl.Series) -> dict[str, pl.Series]:
    """A cluster is recorded by a hash, since its name may be a customer's. No value is no
    cluster."""
    found, corpus = {}, round_.corpus
    for key, column in round_.sampling().items():
        corpus.require_key(column, f"[corpus] {key}")
        cells = corpus.groups(ids, column)
        read = {
            cell: _cluster(cell) if key == "cluster" else _weight(cell) for cell in cells.unique()
        }
        if key == "weight" and (bad := [cell for cell, value in read.items() if value is None]):
            raise NullbandError(
                f"[corpus] weight: the case {ids[cells.index_of(bad[0]) or 0]} has "
                f"{quoted(bad[0])} in "
                f'"{column}". A weight is a number above 0.'
            )
        found[key] = pl.Series([read[cell] for cell in cells], dtype=NO_CASES.schema[key])
    return found


def heaviest_weight(round_: OpenRound) -> float:
    """In the whole corpus, or 0 without weights. A sample may happen to hold no heavy case."""
    if not (column := round_.sampling().get("weight")):
        return 0
    round_.corpus.require_key(column, "[corpus] weight")
    cells = round_.corpus.groups(round_.corpus.ids, column).unique()
    if round_.stretch:  # All that is known of a deployment's weights is a sample.
        with suppress(NullbandError):
            corpus = load_corpus(round_.study)
            cells = pl.concat([cells, corpus.groups(corpus.ids, column).unique()])
    return max(filter(None, map(_weight, cells)), default=0)


def _cluster(cell: str) -> str | None:
    return digest(cell)[:16] if cell else None


def _weight(cell: str) -> float | None:
    number = parse_number(cell)
    return number[0] if number and 0 < number[0] < math.inf else None


def _stopped_by(gates: Sequence[Gate], root: Path, batch: Sequence[Document]) -> list[Gate | None]:
    return list(map(Gatekeeper(gates, root).stopped_by, batch))
