"""The statistics' one input: a frame with a row per judged pair, as in the table `judgements`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import orjson
import polars as pl

from nullband.core import limits
from nullband.core.analysis import Analysis
from nullband.core.errors import require
from nullband.core.question import Question
from nullband.stats.answers import (
    Judged,
    Part,
    beats_constant,
    from_confidence,
    from_options,
    from_truth,
    independent_share,
    with_vendor_confidence,
)
from nullband.stats.cells import Bools, Cells, Floats, Ints

UNNAMED_GROUP = "(empty)"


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


def judgements_of(p: Floats, y: Bools, groups: Mapping[str, Sequence[str]]) -> pl.DataFrame:
    """Ready pairs, such as a file given to `check`, as the columns of `judgements` that they have.

    >>> judgements_of(np.array([0.9]), np.array([False]), {"team": ["a"]}).rows(named=True)
    [{'probability': 0.9, 'outcome': 0, 'label': 'false', 'groups': '{"team":"a"}'}]
    """
    outcome = y.view(np.uint8)
    label = pl.Series(["false", "true"], dtype=pl.Enum(["false", "true"])).gather(outcome)
    frame = pl.DataFrame({"probability": p, "outcome": outcome, "label": label})
    if not groups:
        return frame
    values = pl.DataFrame(dict(groups), dict.fromkeys(groups, pl.String))
    return frame.with_columns(groups=values.to_struct().struct.json_encode())


def judge(frame: pl.DataFrame, question: Question | None, groups: Sequence[str] = ()) -> Judged:
    """One measurement's rows as the arrays that every statistic takes, in the same order.

    It reads `label`, with `probability` for a truth question and `probabilities` for the others.
    With no question, `probability` is how sure an answer was and `outcome` whether it was right.
    `confidence` and `content` count if they are there. `groups` names keys of the column `groups`.

    >>> frame = pl.DataFrame({"probability": [0.9, 0.2], "label": ["true", "true"]})
    >>> judge(frame, Question("Urgent?")).right
    array([ True, False])
    """
    if question is None:
        judged = from_confidence(frame["probability"].to_numpy(), frame["outcome"].to_numpy() > 0)
    elif question.type == "truth":
        judged = from_truth(frame["probability"].to_numpy(), (frame["label"] == "true").to_numpy())
    else:
        labels = frame["label"].cast(pl.Enum(question.labels)).to_physical().to_numpy()
        probabilities = frame["probabilities"].list.to_array(len(question.labels)).to_numpy()
        judged = from_options(question, probabilities, labels.astype(np.intp))
    if question and "confidence" in frame and not frame["confidence"].has_nulls():
        stated = frame["confidence"].cast(pl.Float64).to_numpy()
        judged = with_vendor_confidence(judged, stated, len(question.labels))
    if "content" in frame and frame.height:
        # Sorting hashes takes far less memory than grouping the contents would.
        _, copies = np.unique(frame["content"].hash().to_numpy(), return_counts=True)
        judged = replace(judged, independent=independent_share(copies))
    if groups:
        judged = replace(judged, parts=judged.parts + _subgroups(judged, frame["groups"], groups))
    return judged


def for_bounds(frame: pl.DataFrame, set_aside: pl.DataFrame) -> pl.DataFrame:
    """What a cutoff's bound counts of one measurement: each content once, the first drawn.

    A broken seal counts with its label as first sealed, since people correct labels where the
    model disagreed.
    """
    both = pl.concat([frame, set_aside.select(frame.columns)], how="vertical_relaxed")
    return both.sort("position").filter(pl.col("content").is_first_distinct())


def _subgroups(judged: Judged, groups: pl.Series, names: Sequence[str]) -> list[Part]:
    texts = groups.unique().to_list()
    text_of_row = groups.cast(pl.Enum(texts)).to_physical().to_numpy()
    decoded, parts = [orjson.loads(text) for text in texts], []
    for name in names:
        values = [own.get(name, "") for own in decoded]
        code = {value: index for index, value in enumerate(sorted(set(values)))}
        require(
            len(code) <= limits.GROUPS,
            f'The group "{name}" has {len(code):,} values, and the limit is {limits.GROUPS}. '
            "Group by something that many cases share.",
        )
        codes = np.array([code[value] for value in values], dtype=np.int16)[text_of_row]
        for value, rows in zip(code, _rows_by_code(codes), strict=True):
            cells, beats = Cells.of(judged.p[rows], judged.y[rows]), beats_constant(judged, rows)
            parts.append(Part("group", name, value or UNNAMED_GROUP, cells, beats))
    return parts


def _rows_by_code(codes: np.ndarray) -> list[Ints]:
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
