"""Ready pairs as the statistics take them: the cases to calibrate, and those that vote."""

from dataclasses import dataclass, replace

from nullband.core.analysis import Analysis
from nullband.core.errors import require
from nullband.results.pairs.blanks import sort_blanks
from nullband.results.pairs.options import judge_pairs
from nullband.results.pairs.rows import Rows
from nullband.stats.answers import Judged, with_group
from nullband.stats.calibration.repeats import look_repeated
from nullband.stats.cells import Ints
from nullband.stats.sample import Sample

REPEATED = (
    "Many pairs are identical, more than rounding explains. If cases come in related sets, such as "
    "the messages of one conversation, the verdict and the bounds are too sure: name the sets with "
    "--cluster (clusters= in Python)."
)
WEIGHTED = "Shares and errors are weighted means. Counts of cases are not weighted."


@dataclass(frozen=True)
class Counted:
    """`judged` holds the `measured` rows, on which calibration is read. `lost` counts the rows
    that are missing from it and should not be. `places` says where the measured ones stand."""

    measured: Rows
    judged: Judged
    sample: Sample
    lost: int
    still_labelling: bool
    notes: list[str]
    refuted: bool
    places: Ints


def count_rows(rows: Rows, kind: str, analysis: Analysis, *, sampled_at_random: bool) -> Counted:
    def judge(own: Rows, clusters: Ints | None) -> tuple[Judged, list[str]]:
        return judge_pairs(
            own.p, own.y, own.choices, kind, analysis, own.weights, clusters, ranked=rows.ranked
        )

    with_scores = rows.only(rows.has_score)
    scored, notes = judge(with_scores, with_scores.clusters)
    require(
        scored.kind == "truth" or not (analysis.reject_target or analysis.recall),
        'A target for "no" or a recall needs the kind "truth": a confidence never says "no".',
    )
    blanks = sort_blanks(rows, scored, sampled_at_random=sampled_at_random)
    voting = rows.only(rows.has_score & (blanks.measured | blanks.lost))
    if len(voting.p) < len(with_scores.p):
        scored, _ = judge(voting, voting.clusters)
    measured, judged = rows.only(blanks.measured), scored
    if len(measured.p) < len(voting.p) or measured.families is not None:
        judged, _ = judge(measured, related(measured))
    for name, values in measured.groups.items():
        judged = with_group(judged, name, values)
    sample = Sample(
        replace(scored, heaviest=_heaviest(rows, voting)),
        None if voting.labelled.all() else ~voting.labelled,
        voting.families,
        unscored=int((blanks.lost & ~rows.has_score).sum()),
    )
    notes = blanks.notes + notes + _design_notes(measured, judged)
    lost = int(blanks.lost.sum())
    places = blanks.measured.nonzero()[0]
    return Counted(
        measured, judged, sample, lost, blanks.still_labelling, notes, blanks.refuted, places
    )


def related(rows: Rows) -> Ints | None:
    """The clusters for calibration, where the copies of a text are one too."""
    if rows.families is None:
        return rows.clusters
    import polars as pl

    from nullband.stats.judgements import design_in

    columns = {"family": rows.families, "cluster": rows.clusters}
    design = design_in(pl.DataFrame({k: v for k, v in columns.items() if v is not None}))
    return design.clusters if design else None


def _heaviest(rows: Rows, voting: Rows) -> float | None:
    """The weight of a row that has no vote, over the mean, if it is above all that have one."""
    if rows.weights is None or voting.weights is None:
        return None
    most = rows.weights.max()
    return float(most / voting.weights.mean()) if most > voting.weights.max() else None


def _design_notes(measured: Rows, judged: Judged) -> list[str]:
    notes = [] if judged.weights is None else [WEIGHTED]
    counted = judged.cells if measured.choices is None else None
    if (
        judged.clusters is None
        and not judged.ranked
        and look_repeated(measured.p, measured.y, counted)
    ):
        notes.insert(0, REPEATED)
    return notes
