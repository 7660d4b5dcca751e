"""The answers to each type of question, as pairs to calibrate and signals to cut on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from nullband.core import limits
from nullband.core.errors import require
from nullband.core.question import Question, QuestionType
from nullband.stats.cells import Bools, Cells, Floats, Ints
from nullband.stats.design import Design, average
from nullband.stats.intervals import share_of
from nullband.stats.kappa import kappa

Kind = QuestionType | Literal["confidence"]
UNNAMED_GROUP = "(empty)"
TIE = "(tie)"


@dataclass(frozen=True)
class Signal:
    """How sure each answer is, from 0 to 1, and whether it was right."""

    values: Floats
    right: Bools
    design: Design | None = None

    @cached_property
    def cells(self) -> Cells:
        """Rounded to nine decimals, so that 0.05 and 0.95 tie."""
        return Cells.of(self.values.round(9).clip(0, 1), self.right, self.design)


@dataclass(frozen=True)
class Part:
    """Pairs that get a verdict of their own: a subgroup, an option or a tail sum.

    Only a group has `rows`, the places of its cases.
    """

    kind: str
    name: str
    value: str
    cells: Cells
    beats_constant: bool = False
    rows: Ints | None = None


@dataclass(frozen=True)
class Judged:
    """`p` is calibrated against `y`: P(true) and the label, or the top probability and "right".

    `constant` marks the cases that the constant predictor gets right. `options` names what
    `labels` and `top` count. `weights` and `clusters` (a number for each) are None where all cases
    weigh the same and are independent. `heaviest` is the weight of a case that could have been
    drawn, if that is above all of these. With `ranked`, `p` holds a judge's scores, which order its
    answers and state no odds.
    """

    kind: Kind
    p: Floats
    y: Bools
    right: Bools
    constant: Bools | None
    signals: dict[str, Signal]
    labels: Ints | None = None
    top: Ints | None = None
    parts: list[Part] = field(default_factory=list)
    ranked_probability_score: float | None = None
    confidence_mismatches: int | None = None
    options: tuple[str, ...] = ()
    weights: Floats | None = None
    clusters: Ints | None = None
    heaviest: float | None = None
    ranked: bool = False

    @property
    def plain(self) -> bool:
        """Whether each case has one whole vote in a bound."""
        return self.weights is None and self.clusters is None and self.heaviest is None

    @cached_property
    def design(self) -> Design | None:
        return Design.of(self.weights, self.clusters)

    @cached_property
    def cells(self) -> Cells:
        return Cells.of(self.p, self.y, self.design)

    @cached_property
    def tied(self) -> Bools:
        """The cases on which a judge's votes leave two answers level, so that it gives none."""
        if not self.ranked or self.kind == "confidence":
            return np.zeros(len(self.p), dtype=bool)
        lead = self.p - 0.5 if self.kind == "truth" else self.signals["margin"].values
        return np.asarray(lead.round(9) == 0)

    @cached_property
    def agrees(self) -> Bools:
        """Where the answer is the label. A judge's tie is no answer, so it never agrees."""
        return self.right & ~self.tied if self.ranked else self.right

    def signal_name(self, wanted: str) -> str:
        """A signal that this kind of answer lacks stands for its own first one.

        A judge is cut on its margin, which is 0 for a tie between votes and for nothing else.
        """
        if self.ranked and not (wanted == "within_one" and wanted in self.signals):
            return "margin" if "margin" in self.signals else next(iter(self.signals))
        return wanted if wanted in self.signals or wanted == "vendor" else next(iter(self.signals))


def from_truth(p: Floats, y: Bools) -> Judged:
    """The margin is stated as the likelier answer's probability: 0.5 + |p - 0.5|.

    `p` is P(true) and `y` the label, each of shape (n,). The answer is true where p ≥ 0.5.
    """
    right = (p >= 0.5) == y
    constant = y if 2 * y.sum() >= len(y) else ~y
    return Judged("truth", p, y, right, constant, {"margin": Signal(np.maximum(p, 1 - p), right)})


def from_confidence(p: Floats, right: Bools) -> Judged:
    """Pairs of how sure an answer was and whether it was right, each of shape (n,)."""
    return Judged("confidence", p, right, right, None, {"probability": Signal(p, right)})


def with_design(judged: Judged, weights: Floats | None, clusters: Ints | None) -> Judged:
    """Give the cases their weights and clusters. Groups are added after this.

    Weights that are all the same, and clusters that no two cases share, are left out.
    """
    if weights is not None and not (weights != weights[:1]).any():
        weights = None
    if clusters is not None and np.diff(np.sort(clusters)).all():
        clusters = None
    if (design := Design.of(weights, clusters)) is None:
        return judged
    constant = judged.constant
    if judged.kind == "truth":
        constant = judged.y if average(judged.y, design) >= 0.5 else ~judged.y
    return replace(
        judged,
        constant=constant,
        signals={name: replace(signal, design=design) for name, signal in judged.signals.items()},
        weights=None if weights is None else design.weights,
        clusters=clusters,
    )


def from_options(
    question: Question, probabilities: Floats, labels: Ints, design: Design | None = None
) -> Judged:
    """`probabilities` has shape (n, K), and `labels` indexes its columns.

    The top probability is calibrated against whether the top answer was right (Guo et al., 2017).
    A score's ranked probability score is the mean Brier score of its tail sums (Epstein, 1969).
    """
    top, rows = probabilities.argmax(axis=1), np.arange(len(labels))
    p, right = probabilities[rows, top], top == labels
    second = np.partition(probabilities, -2, axis=1)[:, -2]
    signals = {
        "confidence": Signal(confidence(question.type, probabilities), right),
        "probability": Signal(p, right),
        "margin": Signal(p - second, right),
    }
    parts, score = [], None
    if question.type == "choice":
        for k, option in enumerate(question.labels):
            parts.append(
                Part("option", "option", option, Cells.of(probabilities[:, k], labels == k, design))
            )
    elif question.type == "score":
        tails = probabilities[:, ::-1].cumsum(axis=1)[:, ::-1].clip(0, 1)
        for k, level in list(enumerate(question.labels))[1:]:
            parts.append(
                Part("tail", "at least", level, Cells.of(tails[:, k], labels >= k, design))
            )
        score = sum(part.cells.brier for part in parts) / len(parts)
    else:
        padded = np.pad(probabilities, ((0, 0), (1, 1)))
        near = (padded[rows, top] + p + padded[rows, top + 2]).clip(0, 1)
        within = np.abs(top - labels) <= 1
        del signals["probability"]  # It is this type's confidence.
        signals["within_one"] = Signal(near, within)
        best = np.convolve(_label_weights(labels, design), np.ones(3)).max() / len(labels)
        cells, better = Cells.of(near, within, design), beats(within, best, design)
        parts.append(Part("within_one", "top number", "within one", cells, better))
    constant = labels == _label_weights(labels, design).argmax()
    return Judged(
        question.type,
        p,
        right,
        right,
        constant,
        signals,
        labels,
        top,
        parts,
        score,
        options=question.labels,
    )


def confidence(kind: QuestionType, probabilities: Floats) -> Floats:
    """How sure each row of K probabilities is, from 0 to 1.

    A choice: (K·max p - 1) / (K - 1). A score: 1 - Σ p_k·|k - top| / (⌊K² / 4⌋ / K), where the
    divisor is that sum for equal probabilities and a middle level. A number: max p.

    >>> [confidence(kind, np.array([[0.8, 0.2]])).round(2) for kind in ("choice", "score")]
    [array([0.6]), array([0.6])]
    """
    count, highest = probabilities.shape[1], probabilities.max(axis=1)
    if kind == "choice":
        return np.asarray((count * highest - 1) / (count - 1)).clip(0, 1)
    if kind == "score":
        distance = np.abs(np.arange(count) - probabilities.argmax(axis=1)[:, None])
        spread = (probabilities * distance).sum(axis=1)
        return np.asarray(1 - spread / (count**2 // 4 / count)).clip(0, 1)
    return np.asarray(highest)


def confidence_slack(kind: QuestionType, options: int) -> float:
    """How far rounding everything to two decimals can move a confidence from its formula."""
    return 0.0051 + (0.02 * options if kind == "score" else 0.02)


def with_vendor_confidence(judged: Judged, stated: Floats, options: int) -> Judged:
    """Offer the vendor's own confidence as a signal, and count where it leaves the formula."""
    mismatches = None
    if judged.kind != "truth" and judged.kind != "confidence":
        gaps = np.abs(stated - judged.signals["confidence"].values)
        mismatches = int((gaps > confidence_slack(judged.kind, options)).sum())
    signals = judged.signals | {"vendor": Signal(stated, judged.right)}
    return replace(judged, signals=signals, confidence_mismatches=mismatches)


def with_group(
    judged: Judged, name: str, values: Sequence[str], which: Ints | slice = slice(None)
) -> Judged:
    """Add a part for each value of a grouping. `values[which]` holds one value per case.

    >>> judged = from_truth(np.array([0.9, 0.2, 0.6]), np.array([True, False, True]))
    >>> [(part.value, part.cells.n) for part in with_group(judged, "team", ["b", "a", "b"]).parts]
    [('a', 1), ('b', 2)]
    """
    code = {value: index for index, value in enumerate(sorted(set(values)))}
    require(
        len(code) <= limits.GROUPS,
        f'The group "{name}" has {len(code):,} values, and the limit is {limits.GROUPS}. '
        "Group by something that many cases share.",
    )
    codes = np.fromiter(map(code.__getitem__, values), np.int16, len(values))[which]
    by_code = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    parts = [*judged.parts]
    for value, rows in zip(code, by_code, strict=True):
        cells, better = cells_of(judged, rows), beats_constant(judged, rows)
        parts.append(Part("group", name, value or UNNAMED_GROUP, cells, better, rows))
    return replace(judged, parts=parts)


def taken(judged: Judged, rows: Ints) -> Judged:
    """Those cases, in that order, without the parts that get a verdict of their own."""
    signals = {name: Signal(s.values[rows], s.right[rows]) for name, s in judged.signals.items()}
    names = ("p", "y", "right", "constant", "labels", "top", "weights", "clusters")
    by_case = {name: own[rows] for name in names if (own := getattr(judged, name)) is not None}
    return replace(judged, signals=signals, parts=[], **by_case)


def cells_of(judged: Judged, rows: Ints | slice) -> Cells:
    """Some of the pairs, with their weights and clusters."""
    return Cells.of(judged.p[rows], judged.y[rows], judged.design and judged.design[rows])


def labels_and_answers(judged: Judged) -> tuple[Ints, Ints] | None:
    """Each as its place among the K options, where false comes before true. A tie is K.

    None for pairs that say only whether an answer was right.

    >>> judged = from_truth(np.array([1, 0.5, 0]), np.array([True, True, True]))
    >>> labels_and_answers(replace(judged, ranked=True))
    (array([1, 1, 1]), array([1, 2, 0]))
    """
    if judged.kind == "truth":
        return judged.y.astype(np.intp), np.where(judged.tied, 2, judged.p >= 0.5)
    if judged.labels is None or judged.top is None:
        return None
    return judged.labels, np.where(judged.tied, len(judged.options), judged.top)


def _label_weights(labels: Ints, design: Design | None) -> Floats:
    return np.bincount(labels, design.weights if design else None).astype(np.float64)


def beats(right: Bools, share: float, design: Design | None = None) -> bool:
    """Whether agreement's lower Wilson limit is above this share."""
    return share_of(right, design).side_of(share) > 0


def beats_constant(judged: Judged, rows: Ints | slice = slice(None)) -> bool:
    """A top answer that is nearly always right has too few errors for AUC, and this stands in.

    A judge that is equally sure of every answer has no AUC at all. It is enough that its kappa is
    shown to be above 0, which is that of any constant.
    """
    if judged.labels is None or judged.top is None:
        return False
    labels, design = judged.labels[rows], judged.design and judged.design[rows]
    if judged.ranked and kappa(labels, judged.top[rows], design).side_of(0) > 0:
        return True
    return beats(judged.right[rows], _label_weights(labels, design).max() / len(labels), design)
