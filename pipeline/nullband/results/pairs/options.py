"""Pairs, or a classifier's answers, in the form that the statistics take."""

from dataclasses import replace

import numpy as np

from nullband.core import limits
from nullband.core.analysis import Analysis
from nullband.core.choices import Choices
from nullband.core.errors import nearest, require
from nullband.core.question import Question
from nullband.stats.answers import (
    Judged,
    Part,
    cells_of,
    from_confidence,
    from_options,
    from_truth,
    with_design,
)
from nullband.stats.cells import Bools, Floats, Ints
from nullband.stats.design import Design


def judge_pairs(
    p: Floats,
    y: Bools,
    choices: Choices | None,
    kind: str,
    analysis: Analysis,
    weights: Floats | None = None,
    clusters: Ints | None = None,
    *,
    ranked: bool = False,
) -> tuple[Judged, list[str]]:
    """With notes on how they were read. With `choices`, `p` and `y` are about the top answer."""
    judged, notes = _judged(p, y, choices, kind, analysis, weights, clusters)
    return replace(judged, ranked=ranked), notes


def are_verdicts(p: Floats, choices: Choices | None) -> bool:
    """Whether every probability is 0 or 1, which states an answer and no odds."""
    if choices and (choices.shares is None or len(choices.options) > limits.OPTIONS):
        return False
    return bool(np.isin(p[~np.isnan(p)], (0, 1)).all())


def _judged(
    p: Floats,
    y: Bools,
    choices: Choices | None,
    kind: str,
    analysis: Analysis,
    weights: Floats | None,
    clusters: Ints | None,
) -> tuple[Judged, list[str]]:
    if choices is None:
        require(
            not analysis.targets,
            "targets sets a target for each option of a choice, and these pairs have no options. "
            "Use accept_target and reject_target.",
        )
        judged = from_truth(p, y) if kind == "truth" else from_confidence(p, y)
        return with_design(judged, weights, clusters), []
    options, labels = choices.options, np.asarray(choices.labels)
    for name in analysis.targets:
        require(
            name in options, f'targets names "{name}", which is no option. {nearest(name, options)}'
        )
    plain = with_design(from_confidence(p, y), weights, clusters)
    if not 2 <= len(options) <= limits.OPTIONS:
        span = f"2 to {limits.OPTIONS} options, and there are {len(options):,}"
        require(not analysis.targets, f"targets needs {span}.")
        return plain, [f"Only the top answer is judged: a view of each option needs {span}."]
    if choices.shares is None:
        note = "Each option is judged on the cases where it was the answer."
        return _top_only(plain, choices, bool(analysis.targets)), [note]
    shares = np.asarray(choices.shares)
    if choices.true is not None and kind == "truth" and not analysis.targets:
        judged = from_truth(shares[:, choices.true], labels == choices.true)
        note = f'What is judged is the probability of "{options[choices.true]}".'
        return with_design(judged, weights, clusters), [note]
    design = Design.of(plain.weights, plain.clusters)
    judged = from_options(Question("Which?", "choice", options), shares, labels, design)
    return with_design(judged, weights, clusters), []


def _top_only(plain: Judged, choices: Choices, named: bool) -> Judged:
    """Unless the options are `named`, a policy takes a bare confidence."""
    labels, top = np.asarray(choices.labels), np.asarray(choices.top)
    parts = [
        Part("option", "option", choices.options[k], cells_of(plain, np.flatnonzero(top == k)))
        for k in np.unique(top)
    ]
    return replace(
        plain,
        kind="choice",
        constant=labels == np.bincount(labels, plain.weights).argmax(),
        labels=labels,
        top=top,
        parts=parts,
        options=choices.options if named else (),
    )
