"""The reading of ready pairs: no study, no ledger and no Dagster."""

import html
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

from nullband.core.analysis import SETTINGS, Analysis
from nullband.core.errors import NullbandError, nearest, require
from nullband.core.rows import Row, Tables
from nullband.core.validation import validated
from nullband.inputs.columns.mapping import ColumnMap, OneProbability, PerOption, TopAnswer
from nullband.inputs.columns.pairs import Pairs
from nullband.report import text
from nullband.report.cutoff_words import style_of
from nullband.results.pairs.counting import Counted, count_rows
from nullband.results.pairs.judges import content_of, content_of_bits, pairs_of_answers
from nullband.results.pairs.rates import pair_rates
from nullband.results.pairs.rows import Groups, Rows, described, rows_of_arrays, rows_of_pairs
from nullband.results.pairs.slices import mark_findings, pair_slices
from nullband.results.rates import verdict_columns
from nullband.results.tables import (
    certificate_tables,
    history_rows,
    measurement_tables,
    mistake_rows,
    null_band_rows,
)
from nullband.schemas.policy import AnswerColumns, PolicyContent, answer_columns
from nullband.stats.answers import beats_constant
from nullband.stats.calibration import examples
from nullband.stats.calibration.measurement import (
    simulate_history,
    simulate_parts,
    simulate_whole,
)
from nullband.stats.calibration.verdict import is_blind
from nullband.stats.cutoffs.certifier import Evidence, certify
from nullband.stats.cutoffs.clearance import CertificateStanding, barred_by
from nullband.stats.levels import Look

PairKind = Literal["truth", "confidence"]
UNSEALED = "These labels were not sealed: nothing shows that they were given blind to the model."
ONE_LOOK = (
    "This holds for one check. If you will add labels and check again, use --still-labelling from "
    "the first check on."
)
MANY_LOOKS = "This holds however often you check again as the file gains labels."


class Assessment:
    """The full reading of a set of pairs. It prints as text, and draws itself in a notebook.

    Every column of the `verdicts` table is an attribute; the fixed ones are listed here. A judge
    without probabilities is `ranked`: it has a kappa, and None for each figure of calibration.
    """

    clearance: str
    accept_cutoff: float | None
    reject_cutoff: float | None
    automated_share: float | None
    labels_missing: int | None
    n: int
    verdict: str
    reason: str | None
    tolerance_met: bool | None
    cases_missing: int | None
    lost: int
    base_rate: float
    rate: float | None
    rate_low: float | None
    rate_high: float | None
    agreement: float
    ranked: bool
    kappa: float | None
    kappa_low: float | None
    kappa_high: float | None
    ece: float | None
    band: float | None
    ece_low: float | None
    ece_high: float | None
    ece_upper: float | None
    log10_e: float | None
    auc: float | None
    auc_low: float | None
    auc_high: float | None
    brier: float | None
    bias: float | None
    recalibration_gain: float | None
    recalibration_gain_low: float | None
    recalibration_gain_high: float | None
    aurc: float
    mcb: float | None
    dsc: float | None
    unc: float | None

    def __init__(
        self, counted: Counted, rates: list[Row], analysis: Analysis, *, still_labelling: bool
    ) -> None:
        judged, lost, choices = counted.judged, counted.lost, counted.measured.choices
        self._judged, self._analysis = judged, analysis
        self._names = choices.options if choices else ()
        self.still_labelling = still_labelling or counted.still_labelling
        one_look = not self.still_labelling
        found = certify(analysis, Evidence(counted.sample, Look(one_look=one_look)))
        barred = barred_by(blind=is_blind(judged.cells, beats_constant(judged)))
        self._standing = CertificateStanding(found, counted.sample, len(judged.p), barred)
        self._judge = content_of(judge) if (judge := counted.measured.judge) else None
        certified = certificate_tables(self._standing, analysis, style_of(self._judge))
        chance = None if judged.ranked else simulate_whole(judged, analysis)
        self._tables: Tables = measurement_tables(
            judged,
            analysis,
            certified["verdicts"][0],
            chance=chance,
            chances_of_parts=simulate_parts(judged, analysis),
            lost=lost,
            lost_share=lost / (lost + len(judged.p)),
            labels=self._names,
            cutoffs=certified["cutoffs"],
        ) | {"null_band": null_band_rows(chance), "cutoffs": certified["cutoffs"]}
        self._tables["rates"] = rates
        self._tables["verdicts"][0] |= verdict_columns(rates)
        self._title, self._rows = "Pairs", counted.measured.numbers
        self.columns: ColumnMap | None = None
        self._answer_columns: AnswerColumns | None = None
        self.notes = [*counted.notes, ONE_LOOK if one_look else MANY_LOOKS, UNSEALED]
        vars(self).update(self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        """The verdict's fields."""
        return dict(self._tables["verdicts"][0])

    @cached_property
    def tables(self) -> Tables:
        """Each result table as a list of rows, named as in the warehouse."""
        judged, analysis = self._judged, self._analysis
        history = history_rows(judged, analysis, self.to_dict(), simulate_history(judged, analysis))
        mistakes = mistake_rows(
            judged, self._names, lambda places: [f"row {number}" for number in self._rows[places]]
        )
        return self._tables | {"history": history, "mistakes": mistakes}

    def to_html(self) -> str:
        """The panel: one page that works offline."""
        return page_of(self)

    def __repr__(self) -> str:
        reading = text.reading(self._title, self._tables, self.notes)
        return f"{self.columns}\n\n{reading}" if self.columns else reading

    def _repr_html_(self) -> str:
        page = html.escape(self.to_html())
        frame = 'title="nullband" sandbox="allow-scripts" style="width:100%;height:46rem;border:0"'
        return f'<iframe {frame} srcdoc="{page}"></iframe>'


def assess(
    probabilities: Iterable[Any] | None = None,
    outcomes: Iterable[Any] | None = None,
    *,
    answers: Iterable[Any] | None = None,
    confidence: Iterable[Any] | None = None,
    confidence_order: Sequence[Any] = (),
    grades: Sequence[Any] = (),
    kind: PairKind = "truth",
    groups: Groups = None,
    still_labelling: bool = False,
    sampled_at_random: bool = False,
    weights: Iterable[Any] | None = None,
    clusters: Iterable[Any] | None = None,
    texts: Iterable[Any] | None = None,
    columns: Groups = None,
    classes: Iterable[Any] | None = None,
    **options: Any,
) -> Assessment:
    """Judge probabilities against what happened.

    `probabilities` and `outcomes` have shape (n,). With `kind="truth"` they are P(true) and what
    was true; with `kind="confidence"`, how sure an answer was and whether it was right. `groups`
    has one value per pair, or maps names to such columns. `options` are the keys of a study's
    `[analysis]`, such as `tolerance`, `target`, `bins` and `seed`. With `still_labelling`, the
    cutoffs' bounds pay for looking again as the pairs grow.

    Pass the unlabelled cases too, with None or NaN as their outcome. They count as wrong, unless
    the others were `sampled_at_random` or they wait at the end of a shuffled list. A probability of
    None or NaN is a case that the model failed on.

    With `classes`, `probabilities` has shape (n, K) and `outcomes` holds the right classes, as with
    scikit-learn's `predict_proba` and `classes_`. Two classes that mean false and true, such as
    0 and 1, are judged as P(true).

    For a judge that states no probability, pass its verdicts or grades as `answers`, with shape
    (n,), or (n, votes). `confidence` has the same shape. `confidence_order` runs from the least
    sure word to the surest, and `grades` from the surest no to the surest yes.

    `weights` says how much each pair counts, in a sample that over-draws some kinds of case.
    `clusters` names what related pairs share, such as their conversation; None stands alone.
    With `texts`, the copies of a text count once if they are right, and each time if wrong.
    They are searched for weak slices, and so are `columns`, which are given as `groups` are.

    >>> result = assess([0.3] * 10 + [0.7] * 10, [1, 0] * 5 + [1] * 9 + [0])
    >>> result.verdict, result.ece, result.band
    ('no_answer_yet', 0.2, 0.2)
    """
    pairs = None
    if outcomes is not None and answers is not None and probabilities is None:
        require(classes is None, "answers name their own classes. Leave out classes.")
        pairs = pairs_of_answers(answers, outcomes, confidence, confidence_order, grades)
        rows = rows_of_pairs(pairs)
        rows = replace(rows, numbers=rows.numbers + 1)
    elif outcomes is not None and probabilities is not None and answers is None:
        require(
            confidence is None and not len(confidence_order) and not len(grades),
            "confidence, confidence_order and grades go with answers, and not with probabilities.",
        )
        rows = rows_of_arrays(probabilities, outcomes, classes)
    else:
        raise NullbandError(
            "Give assess(probabilities, outcomes), or assess(answers=..., outcomes=...)."
        )
    result = _assess(
        described(
            rows, groups=groups, weights=weights, clusters=clusters, texts=texts, columns=columns
        ),
        kind=kind,
        still_labelling=still_labelling,
        sampled_at_random=sampled_at_random,
        **options,
    )
    if pairs:
        result.notes[:0] = pairs.notes
    return result


def _assess(
    rows: Rows,
    /,
    *,
    kind: PairKind = "truth",
    still_labelling: bool = False,
    sampled_at_random: bool = False,
    **options: Any,
) -> Assessment:
    for name in options:
        require(name in SETTINGS, f'There is no option "{name}". {nearest(name, SETTINGS)}')
    require(kind in ("truth", "confidence"), 'kind is "truth" or "confidence".')
    analysis = validated(Analysis, options) if options else Analysis()
    counted = count_rows(rows, kind, analysis, sampled_at_random=sampled_at_random)
    rates = pair_rates(rows, counted, sampled_at_random=sampled_at_random)
    result = Assessment(counted, rates, analysis, still_labelling=still_labelling)
    result._tables["slices"] = found = pair_slices(rows, counted)
    mark_findings([*found, *result._tables["subgroups"]], rows, counted)
    return result


def assess_pairs(pairs: Pairs, title: str, **options: Any) -> Assessment:
    """Pairs from a file, with its name, its row numbers and the reader's notes."""
    result = _assess(rows_of_pairs(pairs), **options)
    result._title, result.notes = title, [*pairs.notes, *result.notes]
    result.columns = pairs.columns
    result._answer_columns = _answer_columns(pairs, result._judged.kind)
    return result


def _answer_columns(pairs: Pairs, kind: str) -> AnswerColumns | None:
    answer: str | None = None
    match pairs.columns.model:
        case OneProbability(column):
            names = [column]
        case PerOption(_, columns):
            names = list(columns.values())
            if kind == "truth" and pairs.choices and pairs.choices.true == 0:
                names.reverse()
        case TopAnswer() as top:
            names, answer = [top.confidence], top.answer
        case _:
            return None
    return answer_columns(names, answer=answer, percent=names if pairs.percent else [])


def assess_example(name: str, **options: Any) -> Assessment:
    result = assess(*examples.generate(name), **options)
    result._title = f"Generated example: {examples.TITLES[name]}"
    result.notes = ["These pairs are generated. They come from no real model or labeller."]
    return result


def page_of(result: Assessment, if_certified: str | None = None) -> str:
    """The panel. `if_certified` is the next step, where the usual one does not apply."""
    from nullband.report.panel import panel

    notes = [str(result.columns), *result.notes] if result.columns else result.notes
    return panel(
        result._title,
        result.tables,
        notes=notes,
        if_certified=if_certified,
    )


def policy_of(result: Assessment) -> PolicyContent:
    """The content of a policy file, or a NullbandError that says why no cutoff is certified."""
    from nullband.certification.content import Origin, policy_content

    judge = result._judge
    if result._judged.ranked and not judge:
        judge = content_of_bits(result._answer_columns)
    origin = Origin(answer_columns=result._answer_columns, judge=judge)
    return policy_content(result._standing, result._analysis, origin)
