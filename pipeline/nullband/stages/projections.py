"""The stage `projections`: what would leave the machine for each case."""

import polars as pl

from nullband.core.errors import NullbandError
from nullband.core.summary import Summary
from nullband.protocol.frozen import OpenRound
from nullband.protocol.payloads import payload_batches
from nullband.store.parquet import write_tables
from nullband.study.study import Study

_COLUMNS = dict.fromkeys(("case_id", "payload"), pl.String)


def projections(study: Study, name: str) -> Summary:
    round_, summary = OpenRound.of(study, name), Summary()
    cases = round_.state.cases("answered", where=~pl.col("gated"))
    built = [pl.DataFrame(schema=_COLUMNS)]
    try:
        built += _built(round_, cases["case_id"])
    except NullbandError as error:
        if not round_.state.facts.frozen:
            raise
        summary.add_problem(error)
    rows = cases.join(pl.concat(built), on="case_id", how="left", maintain_order="left")
    rows = rows.filter(pl.col("answered") | pl.col("payload").is_not_null()).drop("answered")
    write_tables(study, name, round_.ledger.head, {"projections": rows})
    summary.counts["payloads"] = rows.height
    return summary


def _built(round_: OpenRound, ids: pl.Series) -> list[pl.DataFrame]:
    """A payload is left out if a model was sent another one for that case."""
    state, frames = round_.state, []
    sent = [state.answers(model, "payload").drop_nulls() for model in state.facts.served]
    for batch in payload_batches(round_, ids):
        listed = pl.Series(list(batch), dtype=pl.String).implode()
        hashes = (given.filter(pl.col("case_id").is_in(listed)).iter_rows() for given in sent)
        other = {case for rows in hashes for case, held in rows if batch[case].hash != held}
        texts = [None if case in other else payload.json for case, payload in batch.items()]
        frames.append(pl.DataFrame([list(batch), texts], _COLUMNS, orient="col"))
    return frames
