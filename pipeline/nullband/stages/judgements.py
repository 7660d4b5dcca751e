"""The stages `judgements` and `null_band`: the measured pairs, and what chance gives on them."""

from collections.abc import Iterator

from nullband.core.rows import Row
from nullband.core.summary import Summary
from nullband.protocol.frozen import OpenRound
from nullband.protocol.measured import is_biased, measurements
from nullband.stats.measurement import read_whole
from nullband.stats.tables import null_band_rows
from nullband.store.parquet import write_table
from nullband.study.study import Study


def judgements(study: Study, name: str) -> Summary:
    round_ = OpenRound.of(study, name)
    broken = (
        {
            "case_id": case.id,
            "first_label": case.asked.label,
            "label": case.seal.label,
            "changed_at": case.seal.time,
        }
        for case in round_.state.cases.values()
        if case.broken and case.asked and case.seal
    )
    return Summary(
        {
            "pairs": write_table(study, "judgements", name, _pairs(round_)),
            "broken": write_table(study, "broken_seals", name, broken),
        }
    )


def null_band(study: Study, name: str) -> Summary:
    round_ = OpenRound.of(study, name)
    found = [] if is_biased(round_) else [m for m in measurements(round_) if m.pairs]
    rows = (
        measured.key | row
        for measured in found
        for row in null_band_rows(read_whole(measured.judged, round_.settings.analysis))
    )
    write_table(study, "null_band", name, rows)
    return Summary({"measurements": len(found)})


def _pairs(round_: OpenRound) -> Iterator[Row]:
    question = round_.settings.question
    for measured in measurements(round_):
        for seal, answer in measured.pairs:
            top, p = question.top(answer.p)
            yield {
                "case_id": seal.case,
                "model": measured.model,
                "served_model": measured.served,
                "probability": p,
                "outcome": int(seal.label == ("true" if question.type == "truth" else top)),
                "label": seal.label,
                "answer": top,
                "ambiguous": seal.ambiguous,
                "exposed": seal.exposed,
            }
