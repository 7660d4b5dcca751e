"""What the panel's sliders look up. They open on the certified cutoffs."""

from typing import TypedDict

from nullband.core.analysis import CUTOFF_SLACK
from nullband.core.rows import where
from nullband.report import charts
from nullband.report.numbers import exact
from nullband.schemas import CutoffRow, Tables, ThresholdRow, VerdictRow

_WRONG = {False: "not exact", True: "off by more than one"}


class Stop(TypedDict):
    """One position of a slider. `state` is certified, estimated, unproven or off.

    An estimated stop is certified too, but its counts are scaled from the certificate's.
    """

    at: float
    text: str
    n: int
    errors: int
    state: str


class Slider(TypedDict):
    stops: list[Stop]
    start: int


def sliders(v: VerdictRow, own: Tables) -> dict[str, object]:
    """`risk` is [cases, error rate] for each signal and whole percentage sent to review.

    `wrong` says what each signal counts as an error, where they differ in that.
    """
    signals = list(dict.fromkeys(row["signal"] for row in own["risk_coverage"]))
    signal = v["signal"] if v["signal"] in signals else signals[0]
    grid = own["thresholds"]
    accept = where(grid, side="accept") or where(grid, side="sure", signal=signal)
    reject = where(grid, side="reject")
    upper = max(v["threshold"], 0.5) if reject else v["threshold"]
    return {
        "signals": signals,
        "signal": signal,
        "data": {
            "n": v["n"],
            "width": charts.WIDTH,
            "risk": [
                [[row["kept"], row["risk"]] for row in where(own["risk_coverage"], signal=name)]
                for name in signals
            ],
            "wrong": [_WRONG[name == "within_one"] for name in signals]
            if "within_one" in signals
            else None,
            "accept": _slider("accept", accept, upper, v, own),
            "reject": _slider("reject", reject, 1 - upper, v, own) if reject else None,
        },
    }


def _slider(
    side: str, grid: list[ThresholdRow], usual: float, v: VerdictRow, own: Tables
) -> Slider:
    """Beside a certified side, the other opens switched off. With none, it opens on `usual`."""
    stops = [_stop(row["threshold"], row["n"], row["errors"], "unproven") for row in grid]
    off = Stop(at=2 if side == "accept" else -1, text="off", n=0, errors=0, state="off")
    certified = where(own["cutoffs"], certified=True, option=None)
    start = off if certified else min(stops, key=lambda stop: abs(stop["at"] - usual))
    for row in where(certified, side=side):
        start = min(stops, key=lambda stop: abs(stop["at"] - row["cutoff"]))
        if abs(start["at"] - row["cutoff"]) <= CUTOFF_SLACK:
            start["state"] = "certified"
        else:
            stops.append(start := _between_stops(row, v))
    stops = sorted([*stops, off], key=lambda stop: stop["at"])
    return Slider(stops=stops, start=stops.index(start))


def _between_stops(row: CutoffRow, v: VerdictRow) -> Stop:
    """The table `thresholds` has only whole percentages, so the certificate gives the counts."""
    n, errors = round(row["share"] * v["n"]), row["n"] - row["n_right"]
    same_cases = row["method"] != "guided" and (row["measure"] == "recall" or n == row["n"])
    if not same_cases:
        among = v["n"] * v["base_rate"] if row["measure"] == "recall" else n
        errors = min(n, round(among * errors / max(row["n"], 1)))
    return _stop(row["cutoff"], n, errors, "certified" if same_cases else "estimated")


def _stop(at: float, n: int, errors: int, state: str) -> Stop:
    return Stop(at=at, text=exact(at, 2), n=n, errors=errors, state=state)
