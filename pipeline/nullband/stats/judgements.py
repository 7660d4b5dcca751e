"""The statistics' one input: a frame with a row per judged pair, as in the table `judgements`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import orjson
import polars as pl

from nullband.core.analysis import Analysis
from nullband.core.columns import first_of_each
from nullband.core.question import Question
from nullband.stats.answers import (
    Judged,
    from_options,
    from_truth,
    independent_share,
    with_group,
    with_vendor_confidence,
)


@dataclass(frozen=True)
class Settings:
    """All that the statistics need beside the pairs: the column `settings` of `measurements`.

    >>> settings = Settings(Question("Which?", "choice", ("a", "b")), Analysis(), ("team",))
    >>> Settings.from_json(settings.to_json()) == settings
    True
    """

    question: Question
    analysis: Analysis
    groups: tuple[str, ...] = ()

    def to_json(self) -> str:
        return orjson.dumps(asdict(self)).decode()

    @classmethod
    def from_json(cls, text: str) -> Self:
        def fields(section: dict[str, Any]) -> dict[str, Any]:
            return {k: tuple(v) if isinstance(v, list) else v for k, v in section.items()}

        stored = orjson.loads(text)
        question, analysis = fields(stored["question"]), fields(stored["analysis"])
        return cls(Question(**question), Analysis(**analysis), tuple(stored["groups"]))


def judge(frame: pl.DataFrame, question: Question, groups: Sequence[str] = ()) -> Judged:
    """One measurement's rows as the arrays that every statistic takes, in the same order.

    It reads `label`, with `probability` for a truth question and `probabilities` for the others.
    `confidence` and `content` count if they are there. `groups` names keys of the column `groups`.

    >>> frame = pl.DataFrame({"probability": [0.9, 0.2], "label": ["true", "true"]})
    >>> judge(frame, Question("Urgent?")).right
    array([ True, False])
    """
    if question.type == "truth":
        judged = from_truth(frame["probability"].to_numpy(), (frame["label"] == "true").to_numpy())
    else:
        labels = frame["label"].cast(pl.Enum(question.labels)).to_physical().to_numpy()
        probabilities = frame["probabilities"].list.to_array(len(question.labels)).to_numpy()
        judged = from_options(question, probabilities, labels.astype(np.intp))
    if "confidence" in frame and not frame["confidence"].has_nulls():
        stated = frame["confidence"].cast(pl.Float64).to_numpy()
        judged = with_vendor_confidence(judged, stated, len(question.labels))
    if "content" in frame and frame.height:
        # Sorting hashes takes far less memory than grouping the contents would.
        _, copies = np.unique(frame["content"].hash().to_numpy(), return_counts=True)
        judged = replace(judged, independent=independent_share(copies))
    if groups:
        texts = frame["groups"].unique().to_list()
        text_of_row = frame["groups"].cast(pl.Enum(texts)).to_physical().to_numpy()
        decoded = [orjson.loads(text) for text in texts]
        for name in groups:
            judged = with_group(judged, name, [own.get(name, "") for own in decoded], text_of_row)
    return judged


def for_bounds(frame: pl.DataFrame, set_aside: pl.DataFrame) -> pl.DataFrame:
    """What a cutoff's bound counts of one measurement: each content once, the first drawn.

    A broken seal counts with its label as first sealed, since people correct labels where the
    model disagreed.
    """
    both = pl.concat([frame, set_aside.select(frame.columns)], how="vertical_relaxed")
    return first_of_each(both.sort("position"), "content")
