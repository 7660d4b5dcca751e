"""Whether a pilot's forecast says to go on to the main round, or to keep editing."""

from dataclasses import dataclass

import numpy as np

from nullband.core.rows import of_measurement, where
from nullband.report.numbers import whole
from nullband.rounds.frozen import OpenRound
from nullband.schemas import Tables
from nullband.stats.planning.forecast import FEWEST_SCORES, Forecast

_ENOUGH_CHANCE, _ENOUGH_SHARE = 0.8, 0.5


@dataclass(frozen=True)
class PilotAdvice:
    """`reason` is a sentence or two, and `step` the command that follows from it."""

    go_on: bool
    reason: str
    step: str


def pilot_advice(pilot: OpenRound, tables: Tables) -> PilotAdvice | None:
    """From the forecast of its best model. None for another round, or before any answer."""
    verdicts = [v for v in tables.get("verdicts", []) if v["n"]]
    if pilot.settings.purpose != "pilot" or not verdicts:
        return None
    main = main_round_after(pilot)
    mistakes = f"nullband mistakes {pilot.name}"
    if main is None:
        reason = "No round has its try left. When you have done editing, add one on fresh cases."
        return PilotAdvice(False, reason, mistakes)
    start, labels = _start(main), _labels_of(main, pilot)
    found = (_forecast(of_measurement(tables, v), main, labels) for v in verdicts)
    best = max(filter(None, found), key=lambda own: own.expected_share, default=None)
    if best is None:
        reason = "The model tells the cases apart no better than chance."
        if max(v["n"] for v in verdicts) < FEWEST_SCORES:
            reason = f"A forecast takes {FEWEST_SCORES} labelled cases."
        return PilotAdvice(False, f"{reason} To go on all the same: {start}", mistakes)
    opening = f"With {whole(labels)} labels, {main.name}"
    chance = round(best.chance_of_certificate, 1)
    if not chance:
        reason = f"Keep editing. {opening} would hardly certify anything."
        return PilotAdvice(False, reason, mistakes)
    outlook = (
        f"{opening} would certify about {best.expected_share:.0%} of cases. "
        f"The chance of any certificate is {'over 90%' if chance == 1 else f'about {chance:.0%}'}."
    )
    if best.chance_of_certificate >= _ENOUGH_CHANCE and best.expected_share >= _ENOUGH_SHARE:
        caveat = "Expect less if your edits fit only these cases."
        return PilotAdvice(True, f"Go on. {outlook} {caveat}", start)
    return PilotAdvice(False, f"Keep editing. {outlook} If that is enough: {start}", mistakes)


def main_round_after(pilot: OpenRound) -> OpenRound | None:
    """The first round on cases of its own that could certify, and has not yet had its try."""
    for name, settings in pilot.study.rounds.items():
        if settings.purpose == "measure" and not settings.source and settings.models:
            other = pilot.other(name)
            if settings.models.keys() - other.state.facts.served.keys():
                return other
    return None


def _start(main: OpenRound) -> str:
    settings = main.settings
    if settings.labels or settings.draw == "guided" or main.state.mark.seals:
        return f"nullband run {main.name}"
    return f"nullband label {main.name}"


def _labels_of(main: OpenRound, pilot: OpenRound) -> int:
    """Its sample, or as many cases as the pilot leaves it."""
    draw = pilot.state.facts.draw
    left = max(0, int(draw.get("labelled") or draw["corpus"]) - pilot.state.count())
    left = main.state.count() or left
    return min(left, main.settings.sample or left)


def _forecast(own: Tables, main: OpenRound, labels: int) -> Forecast | None:
    """Between the budgets that were simulated, and from nothing up to the smallest."""
    rows = where(own.get("forecasts", []), draw=main.settings.draw)
    if not rows:
        return None
    rows.sort(key=lambda row: row["labels"])
    budgets = [0, *(row["labels"] for row in rows)]
    share = np.interp(labels, budgets, [0, *(row["expected_share"] for row in rows)])
    chance = np.interp(labels, budgets, [0, *(row["chance_of_certificate"] for row in rows)])
    return Forecast(main.settings.draw, labels, float(share), float(chance))
