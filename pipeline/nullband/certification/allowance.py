"""What a single look adds to a policy's errors, where the certificate is against a majority.

An audit in production is one look. Held to the certified target, the labellers' slips would raise
an alarm about a model that keeps its promise.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from nullband.certification.confirming import tested
from nullband.rounds.frozen import OpenRound
from nullband.rounds.measured import MeasuredPairs, answers_of, later_labels
from nullband.schemas.policy import PolicyContent, promises
from nullband.stats.cutoffs.appeals import marks_of, needs_look
from nullband.stats.judgements import sample_of
from nullband.stats.levels import Look
from nullband.stats.sample import Sample


def note_slips(round_: OpenRound, measured: MeasuredPairs, content: PolicyContent) -> None:
    """Give each cut its `slips`: how much less the same cases show by their first looks alone."""
    for promise in promises(content):
        by_chance = promise.cut["measure"] == "recall" or not round_.settings.guide
        sample = measured.sample() if by_chance else _labelled(round_, measured)
        is_open = needs_look(marks_of(sample, round_.settings.analysis))
        sample = replace(sample.only(np.flatnonzero(sample.known & ~is_open)), unscored=0)
        majority, single = (
            tested(content, promise, own, Look())["accuracy"] or 0
            for own in (sample, replace(sample, later=None))
        )
        promise.cut["slips"] = round(min(max(0, majority - single), promise.cut["target"] / 2), 4)


def _labelled(round_: OpenRound, measured: MeasuredPairs) -> Sample:
    """Every case of a guided round. Its random share has too few past a cutoff."""
    state = round_.state
    seals = state.first_seals().select("case_id", "label", lost="exposed")
    pairs = answers_of(state, measured.model, measured.question).join(seals, on="case_id")
    pairs = pairs.filter(pl.col("served_model") == measured.served)
    pairs = pairs.join(later_labels(state), on="case_id", how="left")
    return sample_of(pairs, measured.question, appeals=True)
