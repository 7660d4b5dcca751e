"""The statistics' one input: a frame with a row per judged pair, as in the table `judgements`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import orjson
import polars as pl
import scipy

from nullband.core.analysis import Analysis
from nullband.core.columns import surely_distinct
from nullband.core.question import Question
from nullband.stats.answers import (
    TIE,
    Judged,
    from_options,
    from_truth,
    with_design,
    with_group,
    with_vendor_confidence,
)
from nullband.stats.cells import Floats, Ints
from nullband.stats.cutoffs.appeals import LOST, NO_LOOK
from nullband.stats.design import Design
from nullband.stats.sample import Sample

RANKED = pl.selectors.by_name("ranked", require_all=False)
"""The column, if there is one. Tables from before there were judges lack it."""

LATER_LOOKS = ("second_label", "third_label")
LOST_LOOK = ""
"""In those columns, a look that was skipped or exposed. Null is one that nobody has taken."""

_EACH = pl.col("probabilities")
_LEVEL = pl.coalesce(
    _EACH.list.eval(pl.element() == pl.element().max()).list.sum() > 1, pl.col("probability") == 0.5
)
ANSWER_OR_TIE = (
    pl.when(pl.any_horizontal(pl.lit(False), RANKED) & _LEVEL)
    .then(pl.lit(TIE))
    .otherwise("answer")
    .alias("answer")
)
"""The column `answer`, except where a judge's votes are level: as `Judged.tied`, for a frame."""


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
    `ranked`, `confidence`, `weight`, `cluster` and `family` count if they are there. A family is a
    cluster too. `groups` names keys of the column `groups`.

    >>> frame = pl.DataFrame({"probability": [0.9, 0.2], "label": ["true", "true"]})
    >>> judge(frame, Question("Urgent?")).right
    array([ True, False])
    """
    weights, clusters = _weights(frame), _clusters(frame)
    if question.type == "truth":
        judged = from_truth(frame["probability"].to_numpy(), (frame["label"] == "true").to_numpy())
    else:
        labels = frame["label"].cast(pl.Enum(question.labels)).to_physical().to_numpy()
        probabilities = frame["probabilities"].list.to_array(len(question.labels)).to_numpy()
        judged = from_options(
            question, probabilities, labels.astype(np.intp), Design.of(weights, clusters)
        )
    if "ranked" in frame and frame["ranked"].any():
        judged = replace(judged, ranked=True)
    if "confidence" in frame and not frame["confidence"].has_nulls():
        stated = frame["confidence"].cast(pl.Float64).to_numpy()
        judged = with_vendor_confidence(judged, stated, len(question.labels))
    judged = with_design(judged, weights, clusters)
    if "heaviest" in frame and (frame["heaviest"] > frame["weight"]).all(ignore_nulls=False):
        most, mean = frame.select(pl.col("heaviest").max(), pl.col("weight").mean()).row(0)
        judged = replace(judged, heaviest=most / mean if frame.height else None)
    if groups:
        texts = frame["groups"].unique().to_list()
        text_of_row = frame["groups"].cast(pl.Enum(texts)).to_physical().to_numpy()
        decoded = [orjson.loads(text) for text in texts]
        for name in groups:
            judged = with_group(judged, name, [own.get(name, "") for own in decoded], text_of_row)
    return judged


def sample_of(
    frame: pl.DataFrame, question: Question, *, unscored: int = 0, appeals: bool = False
) -> Sample:
    """The votes of the drawn cases: rows as for `judge`, which may lack a score or a label.

    The flag `lost` marks a case whose label is not known, and `failed` one that the model failed on
    for good. `unscored` adds lost cases that have no row. With `appeals`, the columns
    `LATER_LOOKS` count if they are there. In a gate's audit, their "true" is the gate's answer.

    >>> frame = pl.DataFrame({"probability": [0.9, 0.8, None], "label": ["true", None, None]})
    >>> sample = sample_of(frame.with_columns(lost=pl.col("label").is_null()), Question("Urgent?"))
    >>> sample.lost, sample.unscored
    (array([False,  True]), 1)
    """
    scored = frame
    if without := frame["probability"].null_count():
        scored = frame.filter(pl.col("probability").is_not_null())
    failed = int(frame["failed"].sum()) if "failed" in frame else 0
    lost = scored["lost"].to_numpy() if "lost" in scored and scored["lost"].any() else None
    families = None
    if "family" in scored and not surely_distinct(scored["family"]):
        families = scored["family"].rank("dense").to_numpy().astype(np.intp)
    anything = pl.lit(question.labels[0])
    labels = pl.col("label").fill_null(anything) if "label" in scored else anything
    judged = judge(scored.drop("family", strict=False).with_columns(label=labels), question)
    later = _later_looks(scored, question) if appeals else None
    return Sample(judged, lost, families, unscored + without - failed, failed, later)


def _later_looks(frame: pl.DataFrame, question: Question) -> Ints:
    places = {label: place for place, label in enumerate(question.labels)} | {LOST_LOOK: LOST}
    looks = np.full((frame.height, len(LATER_LOOKS)), NO_LOOK)
    for number, name in enumerate(LATER_LOOKS):
        if name in frame:
            labels = frame[name].cast(pl.String)
            own = labels.replace_strict(places, return_dtype=pl.Int64)
            looks[:, number] = own.fill_null(NO_LOOK).to_numpy()
    return looks


def design_in(frame: pl.DataFrame) -> Design | None:
    """The rows' weights and clusters. None if they are a plain sample."""
    return Design.of(_weights(frame), _clusters(frame))


def _weights(frame: pl.DataFrame) -> Floats | None:
    """None where all cases weigh the same."""
    varies = "weight" in frame and frame["weight"].min() != frame["weight"].max()
    return frame["weight"].cast(pl.Float64).to_numpy() if varies else None


def _clusters(frame: pl.DataFrame) -> Ints | None:
    """A number for each cluster, and one of its own for a case in none. None if no two share one.

    Clusters that share a family are one, and so are families that share a cluster.

    >>> _clusters(pl.DataFrame({"cluster": ["a", "a", None, None], "family": [1, 2, 2, 3]}))
    array([0, 0, 0, 1])
    """
    shared = [
        name
        for name in ("cluster", "family")
        if name in frame and not surely_distinct(frame[name].drop_nulls())
    ]
    if not shared:
        return None
    one, other = np.concatenate([_links(frame[name]) for name in shared], axis=1)
    graph = scipy.sparse.coo_array((np.ones(len(one)), (one, other)), (frame.height, frame.height))
    _, numbers = scipy.sparse.csgraph.connected_components(graph, directed=False)
    return np.asarray(numbers, dtype=np.intp)


def _links(values: pl.Series) -> Ints:
    """Pairs of rows, of shape (2, k), that chain together the rows with the same value."""
    rows = values.arg_sort(nulls_last=True).head(values.count())
    ordered = values.gather(rows)
    places = (ordered == ordered.shift(-1)).arg_true()
    return np.array([rows.gather(places), rows.gather(places + 1)], dtype=np.intp)
