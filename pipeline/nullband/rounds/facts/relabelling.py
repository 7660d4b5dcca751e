"""A round's labels against those of the round whose cases it judged again."""

import numpy as np
import polars as pl

from nullband.rounds.frozen import OpenRound
from nullband.rounds.measured import is_biased, measurements
from nullband.schemas import LabelAgreementRow, VerdictChangeRow
from nullband.stats.calibration.measurement import read_whole
from nullband.stats.calibration.verdict import NO_PROBABILITIES
from nullband.stats.comparison.paired import label_agreement
from nullband.stats.judgements import judge
from nullband.store.parquet import Rows

_CHANGED = pl.col("earlier_label") != pl.col("label")


def between_labellings(round_: OpenRound) -> dict[str, Rows]:
    settings = round_.settings
    if not settings.source or not (settings.same_cases_as or settings.label_rule):
        return {}
    source, labels = round_.other(settings.source), settings.question.labels
    if source.settings.question.labels != labels:
        return {}
    now, before = (r.state.cases("text", "label", where=pl.col("sealed")) for r in (round_, source))
    before = before.rename({"label": "earlier_label"})
    both = now.join(before, on=["case_id", "text"], maintain_order="left").drop("text")
    codes = (both[name].cast(pl.Enum(labels)).to_physical() for name in ("earlier_label", "label"))
    found = label_agreement(*(column.to_numpy().astype(np.intp) for column in codes))
    agreement = LabelAgreementRow(
        earlier_round=source.name,
        n=found.n,
        disagreements=found.disagreements,
        agreement=found.agreement.value,
        agreement_low=found.agreement.low,
        agreement_high=found.agreement.high,
        kappa=found.kappa.value,
        kappa_low=found.kappa.low,
        kappa_high=found.kappa.high,
    )
    return {
        "label_agreement": [agreement],
        "label_changes": both.filter(_CHANGED),
        "verdict_changes": [] if is_biased(round_) else _verdict_changes(source, both),
    }


def _verdict_changes(source: OpenRound, both: pl.DataFrame) -> list[VerdictChangeRow]:
    rows, analysis = [], source.settings.analysis
    for pairs in measurements(source):
        shared = pairs.judgements.drop("label").join(both, on="case_id", maintain_order="left")
        if shared.is_empty():
            continue
        changed = shared.filter(_CHANGED)
        row = VerdictChangeRow(
            earlier_model=f"{pairs.model} ({pairs.served})",
            n=shared.height,
            towards_model=int((changed["label"] == changed["answer"]).sum()),
            away_from_model=int((changed["earlier_label"] == changed["answer"]).sum()),
            earlier_verdict=NO_PROBABILITIES,
            earlier_ece=None,
            verdict=NO_PROBABILITIES,
            ece=None,
            band=None,
        )
        if not pairs.judged.ranked:
            before, now = (
                read_whole(judge(frame, pairs.question), analysis, pairs.lost_share)
                for frame in (shared.with_columns(label="earlier_label"), shared)
            )
            row |= {"earlier_verdict": before.verdict, "earlier_ece": before.calibration.ece}
            row |= {"verdict": now.verdict, "ece": now.calibration.ece}
            row["band"] = now.calibration.band
        rows.append(row)
    return rows
