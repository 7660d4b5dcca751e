"""What the panel's sliders look up. Every stop is a row of counted cases, and none is estimated."""

from typing import NamedTuple, TypedDict

from nullband.core.analysis import CUTOFF_SLACK
from nullband.core.rows import where
from nullband.report import charts
from nullband.report.numbers import exact
from nullband.schemas import RiskCoverageRow, Tables, ThresholdRow, VerdictRow

_WRONG = {False: "not exact", True: "off by more than one"}
_USUAL_COVERAGE = 0.8


class Passing(NamedTuple):
    """The cases that the model decides. The two shares are weighted, and the counts are not."""

    n: int = 0
    errors: int = 0
    share: float = 0
    error_rate: float | None = None


class Stop(TypedDict):
    """One position of a cutoff's slider. `state` is certified, unproven or off."""

    at: float
    text: str
    passing: Passing
    state: str


class Slider(TypedDict):
    stops: list[Stop]
    start: int


class Review(TypedDict):
    """The slider of one signal, from no review to the most. It never parts cases that tie."""

    stops: list[Passing]
    start: int


def sliders(v: VerdictRow, own: Tables) -> dict[str, object]:
    """`wrong` says what each signal counts as an error, where they differ in that."""
    signals = list(dict.fromkeys(row["signal"] for row in own["risk_coverage"]))
    signal = v["signal"] if v["signal"] in signals else signals[0]
    grid = own["thresholds"]
    accept = where(grid, side="accept") or where(grid, side="sure", signal=signal)
    reject = where(grid, side="reject")
    upper = max(v["threshold"], 0.5) if reject else v["threshold"]
    return {
        "signals": signals,
        "signal": signal,
        "weighted": any(abs(row["coverage"] - row["n"] / v["n"]) > 1e-9 for row in grid),
        "data": {
            "n": v["n"],
            "width": charts.WIDTH,
            "review": [_review(where(own["risk_coverage"], signal=name)) for name in signals],
            "wrong": [_WRONG[name == "within_one"] for name in signals]
            if "within_one" in signals
            else None,
            "accept": _slider("accept", accept, upper, own),
            "reject": _slider("reject", reject, 1 - upper, own) if reject else None,
        },
    }


def _review(rows: list[RiskCoverageRow]) -> Review:
    stops = list({row["n"]: _passing(row) for row in rows}.values())
    start = min(stops, key=lambda stop: abs(stop.share - _USUAL_COVERAGE))
    return Review(stops=stops, start=stops.index(start))


def _slider(side: str, grid: list[ThresholdRow], usual: float, own: Tables) -> Slider:
    """It opens on its certified cutoff, or switched off beside another's, or else on `usual`."""
    stops = [
        Stop(
            at=row["threshold"],
            text=exact(row["threshold"], 2),
            passing=_passing(row),
            state="unproven",
        )
        for row in grid
    ]
    off = Stop(at=2 if side == "accept" else -1, text="off", passing=Passing(), state="off")
    certified = where(own["cutoffs"], certified=True, option=None)
    start = off if certified else min(stops, key=lambda stop: abs(stop["at"] - usual))
    for row in where(certified, side=side):
        start = min(stops, key=lambda stop: abs(stop["at"] - row["cutoff"]))
        if abs(start["at"] - row["cutoff"]) <= CUTOFF_SLACK:
            start["state"] = "certified"
    stops = sorted([*stops, off], key=lambda stop: stop["at"])
    return Slider(stops=stops, start=stops.index(start))


def _passing(row: RiskCoverageRow | ThresholdRow) -> Passing:
    return Passing(row["n"], row["errors"], row["coverage"], row["error_rate"])
