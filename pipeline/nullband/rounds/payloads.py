"""A drawn case's document, and the payload that may leave the machine for it."""

from collections.abc import Iterator
from functools import cache

import orjson
import polars as pl

from nullband.core.document import Document
from nullband.privacy import Projector, Redacted
from nullband.privacy.redactor import Redactor
from nullband.rounds.frozen import OpenRound

PAYLOAD_COLUMNS = dict.fromkeys(("case_id", "payload"), pl.String)
_BATCH = 50_000


@cache
def column_names(stored: str | None) -> tuple[str, ...]:
    """A case's `columns`, which the ledger's tables give as JSON."""
    return tuple(orjson.loads(stored)) if stored else ()


def present_content(round_: OpenRound, cases: pl.DataFrame) -> pl.Series:
    """Each case's content as the corpus has it now, over its `columns`. Null if it is gone."""
    corpus, content = round_.corpus, round_.corpus.text_hashes(cases["case_id"])
    if (wider := cases.filter(pl.col("columns").is_not_null())).is_empty():
        return content
    columns = dict(wider.select("case_id", "columns").iter_rows())
    found = {
        case: document.content(column_names(columns[case]))
        for case, document in corpus.load(wider["case_id"])
    }
    hashes = pl.Series([found.get(case) for case in cases["case_id"]], dtype=pl.String)
    return hashes.zip_with(hashes.is_not_null(), content)


def unchanged(round_: OpenRound, ids: pl.Series) -> pl.Series:
    """Those of the cases whose document is still what the ledger recorded, in the order given."""
    cases = round_.state.cases("content", "columns", ids=ids)
    same = cases.filter(pl.col("content") == present_content(round_, cases))["case_id"]
    return ids if len(same) == len(ids) else ids.filter(ids.is_in(same.implode()))


def documents(round_: OpenRound, ids: pl.Series) -> Iterator[tuple[str, Document]]:
    """The cases' documents, except those that are gone or have changed."""
    return iter(round_.corpus.load(unchanged(round_, ids)) if len(ids) else ())


def projector_of(round_: OpenRound) -> Projector:
    """A misspelt column would strike nothing, so the corpus must have each one."""
    for name in round_.settings.projection.redact_columns:
        round_.corpus.require_key(name, "[projection] redact_columns")
    return Projector(round_.settings.projection, round_.study.root, round_.corpus.text_columns)


def payload_batches(round_: OpenRound, ids: pl.Series) -> Iterator[dict[str, Redacted]]:
    projector = projector_of(round_)
    same = unchanged(round_, ids) if len(ids) else ids
    for start in range(0, len(same), _BATCH):
        batch = dict(round_.corpus.load(same.slice(start, _BATCH)))
        yield dict(zip(batch, projector.payloads(list(batch.values())), strict=True))


def payload_texts(round_: OpenRound, ids: pl.Series) -> Iterator[pl.DataFrame]:
    """`case_id` and the `payload` as JSON, in batches and in no particular order."""
    projector = projector_of(round_)
    if ids.is_empty():
        return
    corpus, settings = round_.corpus, projector.settings
    if projector.only_text and corpus.is_table and not settings.recognise:
        same = corpus.in_file_order(unchanged(round_, ids))
        for part, texts in corpus.wholes(same, Redactor.of(settings)):  # The draw has paid for it.
            built = list(map(projector.json_of_redacted, texts))
            yield pl.DataFrame({"case_id": part, "payload": built}, PAYLOAD_COLUMNS)
        return
    for batch in payload_batches(round_, corpus.in_file_order(ids)):
        texts = [payload.json for payload in batch.values()]
        yield pl.DataFrame([list(batch), texts], PAYLOAD_COLUMNS, orient="col")


def with_read(round_: OpenRound, cases: pl.DataFrame, read: pl.DataFrame) -> pl.DataFrame:
    """A left join on `case_id`. It is quick where all the cases were read, in the file's order."""
    if read.height == cases.height > 0:
        order = round_.corpus.file_order(cases["case_id"])
        if read["case_id"].equals(cases["case_id"].gather(order)):
            return cases.hstack(read.drop("case_id")[order.argsort()])
    return cases.join(read, on="case_id", how="left", maintain_order="left")


def payloads(round_: OpenRound, ids: pl.Series) -> dict[str, Redacted]:
    """All are built before any is used, so that a faulty projection sends nothing."""
    return {case: sent for batch in payload_batches(round_, ids) for case, sent in batch.items()}
