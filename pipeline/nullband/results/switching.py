"""One model against the baseline that it would replace: its row of `switches`.

The input has a row for each drawn case, with each model's `right`, which is null where it is not
known. What is not known is taken to be in the baseline's favour.
"""

import math

import polars as pl

from nullband.core import limits
from nullband.core.rows import Row
from nullband.stats.comparison.no_worse import Gains, growth_to_settle, mean_gain, standing
from nullband.stats.intervals import Estimate
from nullband.stats.judgements import design_in

_RIGHT, _BASELINE_RIGHT = pl.col("right"), pl.col("baseline_right")
_PAIRED = _RIGHT.is_not_null() & _BASELINE_RIGHT.is_not_null()
_UNANSWERED = _RIGHT.is_null() & _BASELINE_RIGHT.is_not_null()
_ALIKE = (pl.col("answers_as") == pl.col("baseline_answers_as")).fill_null(False)
_BOTH_FAILED = pl.col("why").eq_missing("failed") & pl.col("baseline_why").eq_missing("failed")
_LEAST_GAIN = (
    pl.when(_ALIKE)
    .then(0.0)
    .otherwise(_RIGHT.fill_null(False).cast(float) - _BASELINE_RIGHT.fill_null(True).cast(float))
)


def switch_row(
    cases: pl.DataFrame, labelled: int, margin: float, *, one_look: bool, pilot: bool
) -> Row:
    """A case on which both fail for good goes to a person either way, so it has no vote."""
    cases = cases.filter(~_BOTH_FAILED).with_columns(gain=_LEAST_GAIN)
    counted = _counted(cases, -1)
    paired, everything = _gains(_counted(cases.filter(_PAIRED), -1)), _gains(counted)
    unanswered, open_ = counted.select(unanswered=_UNANSWERED.sum(), open=(~_PAIRED).sum()).row(0)
    difference = mean_gain(paired, one_look=one_look)
    if not cases["family"].is_unique().all():  # Nor may copies make it look worse than it is.
        kindest = mean_gain(_gains(_counted(cases.filter(_PAIRED), 1)), one_look=one_look)
        highs = [high for high in (difference.high, kindest.high) if high is not None]
        difference = Estimate(difference.value, difference.low, max(highs, default=None))
    worst = mean_gain(everything, one_look=one_look) if open_ else difference
    n, found, held_back = len(paired.values), standing(difference, margin), None
    if found != "worse" and (pilot or not n or standing(worst, margin) != "no_worse"):
        found = "not_shown"
        if pilot:
            held_back = "pilot"
        elif open_ and (not n or (worst.value or 0) <= -margin < (difference.value or 0)):
            held_back = "unanswered" if 2 * unanswered >= open_ else "lost_cases"
    growth = None
    if found == "not_shown" and not held_back:
        hopeful = (worst.value or 0) > -margin and standing(worst, margin) == "not_shown"
        growth = growth_to_settle(everything if hopeful else paired, margin)
    return difference.named("difference") | {
        "margin": margin,
        "standing": found,
        "no_worse": found == "no_worse",
        "better": found == "no_worse" and worst.side_of(0) > 0 and difference.side_of(0) > 0,
        "n_paired": n,
        "wins": int((paired.values > 0).sum()),
        "losses": int((paired.values < 0).sum()),
        "unanswered": unanswered,
        "worst_low": worst.low,
        "held_back_by": held_back,
        "labels_to_settle": growth and math.ceil((growth - 1) * labelled),
        "unknown": open_ - unanswered,
        "any_looks": not one_look,
    }


def _counted(cases: pl.DataFrame, gain: int) -> pl.DataFrame:
    """A family counts once, and again for each later copy that has that gain."""
    family = pl.col("family")
    return cases.filter(family.is_first_distinct() | family.is_null() | (pl.col("gain") == gain))


def _gains(cases: pl.DataFrame) -> Gains:
    reach = cases.select(pl.col("weight").max() / pl.col("heaviest").max()).item()
    design = design_in(cases.select("weight", "cluster"))
    return Gains(cases["gain"].to_numpy(), design, min(reach or 1, 1))


def differing_rows(cases: pl.DataFrame) -> list[Row]:
    """Those that a switch would get wrong come first."""
    differ = cases.filter(
        _BASELINE_RIGHT.is_not_null(), pl.col("answer").ne_missing(pl.col("baseline_answer"))
    )
    differ = differ.filter(pl.col("family").is_first_distinct() | (_LEAST_GAIN < 0))
    differ = differ.sort(pl.col("answer").is_null(), ~_BASELINE_RIGHT, "position")
    listed = differ.select("case_id", "label", "answer", "baseline_answer")
    return listed.head(limits.DIFFERING_CASES).to_dicts()
