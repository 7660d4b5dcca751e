"""Everything that is measured on one model's answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nullband.core import limits
from nullband.core.analysis import Analysis
from nullband.core.errors import require
from nullband.stats.answers import Judged, Part, beats_constant
from nullband.stats.baselines import Baseline, baselines
from nullband.stats.brier import BrierSplit, brier_split
from nullband.stats.cells import Cells
from nullband.stats.planning import FEWEST_CASES
from nullband.stats.verdict import Reading, read

LOOKS = 20
UNNAMED_GROUP = "(empty)"

# Each figure has a random stream of its own, so that adding one never moves another.
_VERDICT, _BASELINES, _PARTS, _HISTORY = range(4)


@dataclass(frozen=True)
class Measurement:
    judged: Judged
    analysis: Analysis
    lost_share: float
    reading: Reading
    split: BrierSplit
    baselines: list[Baseline]
    parts: list[tuple[Part, Reading]]

    @property
    def threshold(self) -> float:
        """The threshold in use: as set, or the usual starting point."""
        usual = 0.8 if self.judged.kind in ("truth", "confidence") else 0.7
        return self.analysis.threshold or usual

    def history(self) -> list[Reading]:
        """The verdict at up to 20 evenly spaced sizes, with the cases in the order given."""
        judged, n = self.judged, len(self.judged.p)
        step = max(FEWEST_CASES // 2, -(-n // LOOKS))
        earlier = [
            read(
                Cells.of(judged.p[:size], judged.y[:size]),
                self.analysis,
                _stream(self.analysis, _HISTORY, size),
                lost_share=self.lost_share,
                beats_constant=beats_constant(judged, slice(size)),
                independent=judged.independent,
            )
            for size in range(step, n, step)
        ]
        return [*earlier, self.reading]


def read_whole(judged: Judged, analysis: Analysis, lost_share: float = 0) -> Reading:
    rng, beats = _stream(analysis, _VERDICT), beats_constant(judged)
    return read(
        judged.cells,
        analysis,
        rng,
        lost_share=lost_share,
        beats_constant=beats,
        independent=judged.independent,
    )


def measure(
    judged: Judged,
    analysis: Analysis,
    *,
    groups: Mapping[str, Sequence[str]] | None = None,
    lost_share: float = 0,
) -> Measurement:
    """`groups` maps each grouping's name to one value per case."""
    reading = read_whole(judged, analysis, lost_share)
    parts = [*judged.parts]
    for name, values in (groups or {}).items():
        parts += _subgroups(judged, name, values)
    readings = [
        read(
            part.cells,
            analysis,
            _stream(analysis, _PARTS, position),
            lost_share=lost_share,
            beats_constant=part.beats_constant,
            family=len(parts),
            independent=judged.independent,
        )
        for position, part in enumerate(parts)
    ]
    return Measurement(
        judged,
        analysis,
        lost_share,
        reading,
        brier_split(reading.sample),
        baselines(judged, reading, _stream(analysis, _BASELINES)),
        list(zip(parts, readings, strict=True)),
    )


def _subgroups(judged: Judged, name: str, values: Sequence[str]) -> list[Part]:
    distinct = sorted(set(values))
    require(
        len(distinct) <= limits.GROUPS,
        f'The group "{name}" has {len(distinct):,} values, and the limit is {limits.GROUPS}. '
        "Group by something that many cases share.",
    )
    position = {value: index for index, value in enumerate(distinct)}
    codes = np.fromiter(map(position.__getitem__, values), np.intp, len(values))
    parts = []
    for index, value in enumerate(distinct):
        rows = np.flatnonzero(codes == index)
        cells = Cells.of(judged.p[rows], judged.y[rows])
        parts.append(
            Part("group", name, value or UNNAMED_GROUP, cells, beats_constant(judged, rows))
        )
    return parts


def _stream(analysis: Analysis, *purpose: int) -> np.random.Generator:
    return np.random.default_rng([analysis.seed, *purpose])
