"""The stage `null_band`: what chance gives on the measured pairs."""

from nullband.core.summary import Summary
from nullband.protocol.frozen import OpenRound
from nullband.protocol.measured import is_biased, measurements
from nullband.stats.measurement import read_whole
from nullband.stats.tables import null_band_rows
from nullband.store.parquet import write_table
from nullband.study.study import Study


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
