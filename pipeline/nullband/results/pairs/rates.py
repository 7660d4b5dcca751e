"""The true rate of ready pairs, where only some rows have an outcome."""

import numpy as np

from nullband.core import limits
from nullband.core.rows import Row
from nullband.results.pairs.counting import Counted, related
from nullband.results.pairs.rows import Rows
from nullband.results.rates import NoHelp, NoRate, RateCases
from nullband.stats.rate import NONE, Population


def pair_rates(rows: Rows, counted: Counted, *, sampled_at_random: bool) -> list[Row]:
    """Nothing if every row has an outcome, or if the rows say only whether an answer was right."""
    sampled, choices = rows.labelled | rows.invalid_outcome, rows.choices
    truth, p = counted.judged.kind == "truth", np.nan_to_num(rows.p)
    if sampled.all() or not (len(choices.options) <= limits.OPTIONS if choices else truth):
        return []
    if choices is None:
        labels, answers, sureness = rows.y * 1, (p >= 0.5) * 1, np.maximum(p, 1 - p)
    else:
        labels, answers, sureness = np.asarray(choices.labels), np.asarray(choices.top), p
        if truth:
            labels, answers = (labels == choices.true) * 1, (answers == choices.true) * 1
    cases = Population(
        np.where(rows.labelled, labels, NONE),
        sampled,
        np.where(rows.has_score, answers, NONE),
        sureness.round(9),
        np.full(len(p), NONE),
        rows.weights,
        related(rows),
    )
    kept = np.arange(len(p)) if rows.all_weighed else np.flatnonzero(sampled)
    groups = {}
    for name, values in rows.groups.items():
        names = sorted({values[row] for row in kept})
        places = {value: place for place, value in enumerate(names)}
        if len(names) <= limits.GROUPS:
            groups[name] = names, np.array([places[values[row]] for row in kept])
    no_rate: NoRate | None = None
    if counted.refuted or not sampled_at_random:
        no_rate = "not_random" if counted.refuted else "not_declared"
    options = choices.options if choices and not truth else ("false", "true")
    no_help: NoHelp | None = None if rows.all_weighed else "no_weights"
    return RateCases(cases.only(kept), options, truth, groups, no_rate, no_help).rows()
