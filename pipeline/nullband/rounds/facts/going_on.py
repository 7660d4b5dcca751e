"""Whether a pilot's forecast says to go on to the main round, or to keep editing."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nullband.core.rows import of_measurement, where
from nullband.report.numbers import whole
from nullband.rounds.frozen import OpenRound
from nullband.rounds.pilots import is_outgrown
from nullband.rounds.tries import next_tries
from nullband.schemas import Tables
from nullband.stats.planning.forecast import FEWEST_SCORES, Draw, Forecast

_ENOUGH_CHANCE, _ENOUGH_SHARE = 0.8, 0.5
_USUAL_LABELS = 400


@dataclass(frozen=True)
class PilotAdvice:
    """`reason` is a sentence or two, and `step` the command that follows from it."""

    go_on: bool
    reason: str
    step: str


@dataclass(frozen=True)
class _NextRound:
    """The round that a pilot leads to. `start` is the step that begins it."""

    name: str
    draw: Draw
    labels: int
    start: str
    is_later_try: bool


def pilot_advice(pilot: OpenRound, tables: Tables) -> PilotAdvice | None:
    """From the forecast of its best model.

    None for another round, before any answer, and once a main round has tested the model as it is.
    """
    verdicts = [v for v in tables.get("verdicts", []) if v["n"]]
    if pilot.settings.purpose != "pilot" or not verdicts or not (main := _next_round(pilot)):
        return None
    start, mistakes = main.start, f"nullband mistakes {pilot.name}"
    found = (_forecast(of_measurement(tables, v), main) for v in verdicts)
    best = max(filter(None, found), key=lambda own: own.expected_share, default=None)
    if best is None:
        reason = "The model tells the cases apart no better than chance."
        if max(v["n"] for v in verdicts) < FEWEST_SCORES:
            reason = f"A forecast takes {FEWEST_SCORES} labelled cases."
        return PilotAdvice(False, f"{reason} To go on all the same: {start}", mistakes)
    opening = f"With {whole(main.labels)} labels, {main.name}"
    chance = round(best.chance_of_certificate, 1)
    if not chance:
        reason = f"Keep editing. {opening} would hardly certify anything."
        return PilotAdvice(False, reason, mistakes)
    outlook = (
        f"{opening} would certify about {best.expected_share:.0%} of cases. "
        f"The chance of any certificate is {'over 90%' if chance == 1 else f'about {chance:.0%}'}."
    )
    if best.chance_of_certificate >= _ENOUGH_CHANCE and best.expected_share >= _ENOUGH_SHARE:
        caveat = "Expect less if your edits fit only these cases"
        caveat += ", and since a later try is stricter." if main.is_later_try else "."
        return PilotAdvice(True, f"Go on. {outlook} {caveat}", start)
    return PilotAdvice(False, f"Keep editing. {outlook} If that is enough: {start}", mistakes)


def _next_round(pilot: OpenRound) -> _NextRound | None:
    """The first that has not had its try, or else a new one if the model needs that."""
    study = pilot.study
    mains = [name for name, own in study.rounds.items() if own.purpose == "measure" and own.models]
    for main in map(pilot.other, mains):
        if not main.settings.source and (tries := next_tries(main)):
            labels, is_later = _labels_of(main, pilot), any(own.number > 1 for own in tries)
            return _NextRound(main.name, main.settings.draw, labels, _start(main), is_later)
    if not all(is_outgrown(study.whole, name) for name in mains):
        return None
    start = "add a round on fresh cases to study.toml"
    return _NextRound("a new round", "random", _USUAL_LABELS, start, bool(mains))


def _start(main: OpenRound) -> str:
    settings = main.settings
    if settings.labels or settings.draw == "guided" or main.state.mark.seals:
        return f"nullband run {main.name}"
    return f"nullband label {main.name}"


def _labels_of(main: OpenRound, pilot: OpenRound) -> int:
    """Its sample, or as many cases as the other rounds leave it."""
    draw = pilot.state.facts.draw
    left = max(0, int(draw.get("labelled") or draw["corpus"]) - pilot.state.count())
    for name, other in pilot.study.rounds.items():
        if name not in (main.name, pilot.name) and other.draws_from_corpus:
            left = max(0, left - pilot.other(name).state.count(pl.col("reached")))
    left = main.state.count() or left
    return min(left, main.settings.sample or left)


def _forecast(own: Tables, main: _NextRound) -> Forecast | None:
    """Between the budgets that were simulated, and from nothing up to the smallest."""
    rows = where(own.get("forecasts", []), draw=main.draw)
    if not rows:
        return None
    rows.sort(key=lambda row: row["labels"])
    budgets = [0, *(row["labels"] for row in rows)]
    share = np.interp(main.labels, budgets, [0, *(row["expected_share"] for row in rows)])
    chance = np.interp(main.labels, budgets, [0, *(row["chance_of_certificate"] for row in rows)])
    return Forecast(main.draw, main.labels, float(share), float(chance))
