"""The model beside a constant, and beside itself recalibrated.

A recalibration is said to help only if its gain's interval is above 0, and the model has ten wrong
answers.
"""

from dataclasses import dataclass, field

import numpy as np

from nullband.stats.answers import Judged
from nullband.stats.calibration.band import Calibration, calibration
from nullband.stats.calibration.bins import binned
from nullband.stats.calibration.isotonic import out_of_fold
from nullband.stats.calibration.scaling import halves, held_out
from nullband.stats.calibration.verdict import Reading
from nullband.stats.cells import Cells
from nullband.stats.design import average
from nullband.stats.intervals import Estimate, cell_mean


@dataclass(frozen=True)
class Baseline:
    """`gain` is Brier(model) - Brier(this). `before` is the model on the same two halves."""

    predictor: str
    brier: float
    calibration: Calibration
    agreement: float | None = None
    gain: Estimate = field(default_factory=Estimate)
    before: Calibration | None = None
    temperature: float | None = None
    shift: float | None = None
    slope: float | None = None


def baselines(judged: Judged, reading: Reading, rng: np.random.Generator) -> list[Baseline]:
    """The model, the constant mean outcome, and the model after three kinds of recalibration.

    Each gain is the mean of (p - y)² - (q - y)², for the other predictor's q, with a normal
    interval. `isotonic` and `scaling` say how q is fitted without the case that it is scored on.
    """
    cells, analysis = judged.cells, reading.sample.analysis
    design = judged.design
    accuracy, rate = average(judged.right, design), cells.rate

    def against_chance(samples: list[Cells]) -> Calibration:
        return calibration([binned(s, analysis) for s in samples], rng, worlds=analysis.worlds)

    def agreement(samples: list[Cells]) -> float:
        if judged.kind != "truth":  # Recalibration does not change the top answer.
            return accuracy
        right = (np.where(s.p >= 0.5, s.true_weight, s.false_weight).sum() for s in samples)
        return float(sum(right)) / cells.total_weight

    constant = Cells(np.array([rate]), *np.array([[cells.true], [cells.n]], dtype=np.int32))
    if design:
        constant = Cells.of(np.full(cells.n, rate), judged.y, design)
    rows = [
        Baseline("model", cells.brier, reading.calibration, accuracy),
        Baseline(
            "constant",
            constant.brier,
            against_chance([constant]),
            None if judged.constant is None else average(judged.constant, design),
            cell_mean(cells, (1 - cells.p) ** 2 - (1 - rate) ** 2, cells.p**2 - rate**2),
        ),
    ]
    if isotonic := out_of_fold(cells, rng):
        brier, mended = cells.brier - (isotonic.gain.value or 0), [isotonic.cells]
        rows.append(
            Baseline("isotonic", brier, against_chance(mended), agreement(mended), isotonic.gain)
        )
    before = None
    for name, held in held_out(judged.p, judged.y, design).items():
        before = before or against_chance(halves(judged.p, judged.y, design))
        temperature, shift, slope = np.mean(
            [(fit.temperature, fit.shift, fit.slope) for fit in held.fits], axis=0
        ).tolist()
        fitted = (None, shift, slope) if name == "platt" else (temperature, None, None)
        brier, after = cells.brier - (held.gain.value or 0), against_chance(held.halves)
        rows.append(
            Baseline(name, brier, after, agreement(held.halves), held.gain, before, *fitted)
        )
    return rows
