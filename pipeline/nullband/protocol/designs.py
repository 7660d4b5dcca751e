"""A round's design says which case a labeller meets next, and how that case was chosen."""

from typing import Protocol

import polars as pl

from nullband.core.hashing import digests
from nullband.protocol.frozen import OpenRound


class Design(Protocol):
    def to_label(self) -> pl.DataFrame:
        """The cases for a person, in order: `case_id`, and `drawn_by`, the way it was chosen.

        Cases that have a label already are among them.
        """


def design_of(round_: OpenRound) -> Design:
    return Triage(round_) if round_.settings.purpose == "triage" else HashOrder(round_)


class HashOrder:
    """The cases as they were drawn, with the gates' audits among them. Every prefix is random."""

    def __init__(self, round_: OpenRound) -> None:
        self._round = round_

    def to_label(self) -> pl.DataFrame:
        audited = pl.col("case_id").is_in(audit_cases(self._round).implode())
        cases = self._round.state.cases(where=~pl.col("gated") | audited)
        return cases.with_columns(drawn_by=pl.repeat("random", pl.len()))


class Triage:
    """The likeliest problems, or the least sure cases, by the first model that has answered."""

    def __init__(self, round_: OpenRound) -> None:
        self._round = round_

    def to_label(self) -> pl.DataFrame:
        state, settings = self._round.state, self._round.settings
        model = next((name for name in state.facts.models if name in state.facts.served), "")
        shares = pl.coalesce("probabilities", pl.concat_list(1 - pl.col("p"), "p"))
        failing = [
            k for k, label in enumerate(settings.question.labels) if label in settings.failing
        ]
        rank = shares.list.max()
        if settings.order == "problems" and failing:
            rank = -pl.sum_horizontal(shares.list.get(k) for k in failing)
        ranks = state.answers(model, "p", "probabilities").select("case_id", rank=rank)
        cases = (
            HashOrder(self._round)
            .to_label()
            .join(ranks, on="case_id", how="left", maintain_order="left")
        )
        ranked = cases.sort("rank", nulls_last=True, maintain_order=True)
        return ranked.select("case_id", drawn_by=pl.repeat("triage", pl.len()))


def in_hash_order(ids: pl.Series, seed: int, round_name: str) -> pl.Series:
    """A random order that needs no stored state, and that more ids do not disturb."""
    keys = [pl.Series([], dtype=pl.UInt64)]
    for part in ids.to_frame().iter_slices():
        hashes = pl.Series(digests((seed, round_name, case) for case in part.to_series().to_list()))
        keys.append(hashes.str.head(16).str.to_integer(base=16, dtype=pl.UInt64))
    return ids.gather(pl.concat(keys).to_numpy().argsort(kind="stable"))


def audit_cases(round_: OpenRound) -> pl.Series:
    """The first gated cases of each gate, which are a random sample of what it decides."""
    gated = round_.state.cases("gate", where=pl.col("gated"))
    chosen = (gated.filter(gate=gate.title).head(gate.audit) for gate in round_.settings.gates)
    return pl.concat([gated.clear(), *chosen])["case_id"]
