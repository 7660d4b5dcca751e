"""The scores that a forecast starts from: those in a file, or a round's measured cases."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from nullband.core.analysis import Analysis
from nullband.core.errors import require, some
from nullband.inputs.columns.pairs import read_pairs
from nullband.inputs.tables import read_table
from nullband.results.inputs import measurements
from nullband.results.pairs.options import are_verdicts, judge_pairs
from nullband.schemas import SlipRow
from nullband.stats.answers import Judged
from nullband.stats.cells import Bools
from nullband.stats.cutoffs.rare import stated_share
from nullband.stats.levels import try_level
from nullband.stats.planning.forecast import (
    FEWEST_SCORES,
    Forecast,
    RecallCost,
    forecast,
    recall_cost,
)
from nullband.store.parquet import table_path
from nullband.study.study import Study


@dataclass(frozen=True)
class Scores:
    """`judged` has a meaningless label wherever a case is not `labelled`."""

    judged: Judged
    labelled: Bools
    analysis: Analysis = field(default_factory=Analysis)
    level: float = try_level()
    notes: list[str] = field(default_factory=list)
    slip_rate: float | None = None
    slips: list[SlipRow] = field(default_factory=list)

    def forecast(self, pool: int) -> list[Forecast]:
        size, analysis = len(self.judged.p), self.analysis
        require(size >= FEWEST_SCORES, f"A forecast needs {FEWEST_SCORES} scores, not {size}.")
        rejects = analysis.recall or analysis.reject_target or analysis.sides == "reject"
        require(
            self.judged.kind == "truth" or not rejects,
            'Only a truth question has a cutoff for "no".',
        )
        return forecast(
            *(self.judged, analysis, self.level),
            labelled=self.labelled,
            pool=pool,
            slip_rate=self.slip_rate,
        )

    def recall_cost(self) -> RecallCost | None:
        """For the recall that was asked, or else for 0.9. The stated odds count as ten labels."""
        if self.judged.kind != "truth" or self.analysis.sides == "accept":
            return None
        seen, stated = self.judged.y[self.labelled], max(stated_share(self.judged), 1e-6)
        share = float(seen.sum() + 10 * stated) / (len(seen) + 10)
        claims = 1 + (self.analysis.sides == "both") + bool(self.analysis.reject_target)
        return recall_cost(self.analysis.recall or 0.9, share, self.level / claims)


def scores_in_file(
    path: Path,
    probability: str | None,
    outcome: str | None,
    *,
    percent: bool,
    kind: str,
    true: str | None = None,
    answers: Sequence[str] = (),
    confidences: Sequence[str] = (),
    confidence_order: Sequence[str] = (),
    grades: Sequence[str] = (),
) -> Scores:
    table = read_table(path, list(filter(None, [probability, outcome, *answers, *confidences])))
    pairs = read_pairs(
        table,
        probability=probability,
        outcome=outcome,
        answers=answers,
        confidences=confidences,
        confidence_order=confidence_order,
        grades=grades,
        percent=percent,
        scores_only=True,
        true=true,
        classifier=True,
    )
    p, y = np.array(pairs.probabilities), np.array([bool(y) for y in pairs.outcomes])
    ranked = bool(pairs.judge) or are_verdicts(p, pairs.choices)
    judged, _ = judge_pairs(p, y, pairs.choices, kind, Analysis(), ranked=ranked)
    return Scores(
        judged,
        np.array([y is not None for y in pairs.outcomes]),
        notes=[str(pairs.columns), *pairs.notes],
    )


def scores_of_round(study: Study, name: str, model: str | None) -> Scores:
    """The forecast is for the next round, so a round that was a try itself lowers the level."""
    study.round(name)
    measured = table_path(study, "measurements", name).exists()
    found = [own for own in (measurements(study, name) if measured else []) if own.pairs().height]
    require(found, f'The round "{name}" has measured nothing yet. Label it, then: nullband run')
    names = list(dict.fromkeys(own.row["model"] for own in found))
    require(
        model in names or (model is None and len(names) == 1),
        f"Choose a model with --model: {some(names)}.",
    )
    own = [own for own in found if own.row["model"] == (model or names[0])][-1]
    judged, level = own.judge(own.pairs()), try_level(own.row["try_number"] or 0)
    labelled, analysis = np.ones(len(judged.p), dtype=bool), own.settings.analysis
    return Scores(judged, labelled, analysis, level, slip_rate=own.slip_rate, slips=own.slips)
