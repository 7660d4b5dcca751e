"""The family of a drawn case: of its text, and of the columns that are shown with it."""

from itertools import chain, islice

import polars as pl

from nullband.core.document import Document
from nullband.core.hashing import digest
from nullband.inputs.tables.cells import as_cell
from nullband.privacy.families import family_keys, keys_of_redacted
from nullband.privacy.own_values import OwnValues
from nullband.privacy.redactor import Redactor
from nullband.rounds.frozen import OpenRound
from nullband.rounds.payloads import column_names, with_read

_BATCH = 50_000
_FAMILIES = dict.fromkeys(("case_id", "family"), pl.String)


def families_hash(round_: OpenRound) -> str:
    """Of the settings that a family depends on."""
    projection = round_.settings.projection
    names = () if projection.keep_names else ("names",)
    return digest(projection.redact, projection.redact_columns, *names)[:16]


def with_families(round_: OpenRound, cases: pl.DataFrame) -> pl.DataFrame:
    """The cases with their `family`, from `case_id` and `columns`. The corpus has them all."""
    corpus, projection = round_.corpus, round_.settings.projection
    redactor = Redactor.of(projection)
    needs_row = cases["columns"].is_not_null() | bool(projection.redact_columns)
    found = [pl.DataFrame(schema=_FAMILIES)]
    plain = corpus.in_file_order(cases["case_id"].filter(~needs_row))
    for ids, texts in corpus.wholes(plain, redactor):
        found.append(ids.to_frame("case_id").with_columns(keys_of_redacted(texts)))
    columns = dict(cases.filter(needs_row).select("case_id", "columns").iter_rows())
    wider = corpus.in_file_order(cases["case_id"].filter(needs_row))
    for batch in wider.to_frame("case_id").iter_slices(_BATCH):
        rows = [(own, column_names(columns[case])) for case, own in corpus.load(batch["case_id"])]
        texts = _struck(rows, projection.redact_columns, redactor)
        found.append(batch.with_columns(family_keys(pl.Series(texts), Redactor(keep_names=True))))
    return with_read(round_, cases.drop("family", strict=False), pl.concat(found))


def _struck(
    rows: list[tuple[Document, tuple[str, ...]]], own_columns: tuple[str, ...], redactor: Redactor
) -> list[str]:
    """Each row's text and shown columns, redacted and without the row's own values."""
    parts = [
        [document.whole, *(as_cell(document.meta.get(name)) for name in columns)]
        for document, columns in rows
    ]
    redacted = iter(redactor(list(chain.from_iterable(parts))))
    return [
        " | ".join(map(OwnValues(document, own_columns).strike, islice(redacted, len(own))))
        for (document, _), own in zip(rows, parts, strict=True)
    ]
