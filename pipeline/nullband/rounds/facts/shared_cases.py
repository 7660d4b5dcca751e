"""How many cases two models will have in common, known before either is asked."""

from contextlib import suppress
from itertools import combinations

import polars as pl

from nullband.core import limits
from nullband.core.errors import NullbandError, count
from nullband.rounds.frozen import OpenRound
from nullband.rounds.measured import reached, training_rows
from nullband.stats.comparison.no_worse import fewest_pairs
from nullband.stats.cutoffs.turns import RANDOM_EVERY
from nullband.study.models import RecordedModel


def few_shared_cases(round_: OpenRound) -> list[str]:
    """A warning for each pair that could not be shown no worse, even if it answered alike.

    Nothing is said once both have answered, since `compare` then tells how many labels are missing.
    """
    settings, state = round_.settings, round_.state
    models = list(dict.fromkeys([*state.facts.served, *settings.models]))
    pairs = [pair for pair in combinations(models, 2) if not set(pair) <= set(state.facts.served)]
    if not pairs or settings.purpose != "measure":
        return []
    cases, needed, warnings = _compared(round_), fewest_pairs(limits.MARGIN), []
    own = {model: _within_reach(round_, model, cases) for model in models}
    for one, other in pairs:
        shared = int((own[one] & own[other]).sum())
        if len(cases) and (shared < needed or 2 * shared < len(cases)):
            if shared < len(cases):
                cure = f"The round has {len(cases):,}: give both an answer to each."
            elif settings.guide:
                cure = "Only a guided round's random share counts: compare on a random draw."
            else:
                cure = "To compare them, draw and label more first."
            warnings.append(
                f"{round_.written.key}: {one} and {other} will share only {count(shared, 'case')}. "
                f"To be shown no worse, a model needs at least {needed}, and an answer wherever "
                f"the other has one. {cure}"
            )
    return warnings


def _compared(round_: OpenRound) -> pl.Series:
    """The cases that will count once the round is labelled."""
    state = round_.state
    cases = state.cases(where=~pl.col("gated") & ~pl.col("skipped"))["case_id"]
    if not round_.settings.guide:
        return cases
    planned = (round_.settings.sample or 0) // RANDOM_EVERY
    return cases.head(max(planned, state.count(reached(round_))))


def _within_reach(round_: OpenRound, model: str, cases: pl.Series) -> pl.Series:
    """Which of the cases the model has answered, or can. A file's faults are told by the run."""
    from nullband.models.recorded import read_recorded

    state, entry = round_.state, round_.settings.models.get(model)
    answered = cases.is_in(state.answers(model)["case_id"].implode())
    if entry is None:
        return answered
    if isinstance(entry, RecordedModel):
        with suppress(NullbandError):
            path = round_.study.path(entry.file)
            rows = read_recorded(entry, round_.settings.question, path).frame
            usable = rows.filter(pl.col("error").is_null())["case_id"]
            return answered | cases.is_in(usable.implode())
    barred = [*training_rows(state, model), *state.failed_for_good(model)]
    return ~cases.is_in(pl.Series(barred, dtype=pl.String).implode())
