"""The tables that list a round's seals in force, and hold each gate against them."""

import polars as pl

from nullband.rounds.draw.designs import drawn_by
from nullband.rounds.frozen import OpenRound
from nullband.schemas import GateAuditRow
from nullband.stats.intervals import lower_bound
from nullband.store.parquet import Rows


def seal_tables(round_: OpenRound) -> dict[str, Rows]:
    seals = round_.state.cases(
        *("label", "seal", "time", "labeller", "ambiguous", "note", "exposed", "broken"),
        where=pl.col("sealed"),
    )
    seals = seals.rename({"time": "sealed_at"}).with_columns(
        pl.col("labeller", "note").replace("", None), drawn_by=drawn_by(round_)
    )
    return {"labels": seals} | gate_tables(round_)


def gate_tables(round_: OpenRound) -> dict[str, Rows]:
    gated = round_.state.cases("gate", "decision", "label", where=pl.col("gated"))
    errors, audit = gated.filter(pl.col("label") != pl.col("decision")), []
    for gate in round_.settings.gates:
        labels = gated.filter(gate=gate.title)["label"]
        decision = round_.settings.answer_of(gate)
        n = 0 if decision is None else labels.count()
        agree = n - errors.filter(gate=gate.title).height
        row = GateAuditRow(
            gate=gate.title,
            decision=decision,
            gated=len(labels),
            n=n,
            agree=agree,
            lower_bound=lower_bound(agree, n),
        )
        audit.append(row)
    return {"gate_audit": audit, "gate_errors": errors}
