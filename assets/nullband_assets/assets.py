"""The pipeline, top to bottom. Everything from `cases` on has one partition per round.

    corpus → cases → projections → labels → answers → judgements → null_band → verdicts → charts
             └───── guarded: each checks the ledger ─────────────┘ └─ pure: tables only ─┘

`warehouse` gathers every table at the end. An asset's work is in nullband/stages/, in the file of
its name, and nullband/store/lineage.py lists the tables that each one reads and writes.
"""

from collections.abc import Iterator
from functools import partial

import dagster as dg

from nullband.core import progress
from nullband.core.errors import NullbandError
from nullband.ledger import Ledger
from nullband.results.pages import (
    PANEL,
    clearances,
    diagrams,
    gate_clearances,
    headline,
    mistake_commands,
    record_commands,
    slip_rates,
    true_rates,
    variant_cells,
    weak_spots,
)
from nullband.stages import answers as asking
from nullband.stages import cases as drawing
from nullband.stages import corpus as reading
from nullband.stages import labels as sealing
from nullband.stages import projections as projecting
from nullband_assets.boundary import step
from nullband_assets.notices import IN_ORDER, in_order
from nullband_assets.resources import StudyFolder, rounds
from nullband_assets.results import (
    Metadata,
    as_markdown,
    as_metadata,
    image,
    run_stage,
    run_step,
    table,
)
from nullband_assets.schedules import schedule_faults

Result = dg.MaterializeResult[None]
Checked = Iterator[Result | dg.AssetCheckResult]
WARN = dg.AssetCheckSeverity.WARN

_ADVICE = {
    "unanswered": "Some sealed cases have no answer. The run's messages and the table `answers` "
    "say why. Mend that, and ask them again: nullband run {round} --retry-failed",
    "broken": "Some labels changed after a model answered, so those cases are not measured. The "
    "table `broken_seals` lists them. A seal cannot be mended: for more cases, label new ones.",
}


def _check(name: str, asset: str, description: str) -> list[dg.AssetCheckSpec]:
    return [dg.AssetCheckSpec(name, asset=asset, description=description, partitions_def=rounds)]


def _checked(context: dg.AssetExecutionContext, told: Metadata, count: str) -> Checked:
    """The check passes if that count is 0. It only displays what the library enforces."""
    if context.selected_asset_check_keys:
        advice = _ADVICE[count].format(round=context.partition_key) if told[count] else None
        yield dg.AssetCheckResult(
            passed=not told[count], severity=WARN, metadata={count: told[count]}, description=advice
        )


@dg.asset(group_name="seal", check_specs=[IN_ORDER])
@step
def corpus(context: dg.AssetExecutionContext, study: StudyFolder) -> Checked:
    """The documents that every round draws from."""
    loaded = study.load()
    yield dg.MaterializeResult(metadata=as_metadata(context, reading.corpus(loaded)))
    if context.selected_asset_check_keys:
        yield in_order(schedule_faults(loaded))


@dg.asset(
    deps=[corpus],
    partitions_def=rounds,
    group_name="seal",
    check_specs=_check("ledger_intact", "cases", "Every record is chained to the one before."),
)
@step
def cases(context: dg.AssetExecutionContext, study: StudyFolder) -> Checked:
    """The round's draw, with the gates' decisions."""
    loaded = study.load()
    own = loaded.round(context.partition_key)
    try:
        for name in (own.name, *own.reads):
            Ledger.of(loaded, name).read()
    except NullbandError as error:
        if context.selected_asset_check_keys:
            yield dg.AssetCheckResult(passed=False, description=as_markdown(str(error)))
        raise
    yield dg.MaterializeResult(metadata=run_step(context, study, drawing.cases))
    if context.selected_asset_check_keys:
        yield dg.AssetCheckResult(passed=True, metadata={"head": Ledger.of(loaded, own.name).head})


@dg.asset(deps=[cases], partitions_def=rounds, group_name="seal")
@step
def projections(context: dg.AssetExecutionContext, study: StudyFolder) -> Iterator[Result]:
    """The declared, redacted fields that may leave the machine."""
    yield dg.MaterializeResult(metadata=run_step(context, study, projecting.projections))


@dg.asset(deps=[projections], partitions_def=rounds, group_name="seal")
@step
def labels(context: dg.AssetExecutionContext, study: StudyFolder) -> Iterator[Result]:
    """The sealed labels in force."""
    yield dg.MaterializeResult(metadata=run_step(context, study, sealing.labels))


@dg.asset(
    deps=[labels],
    partitions_def=rounds,
    group_name="measure",
    check_specs=_check("nothing_unanswered", "answers", "Every model answered every sealed case."),
)
@step
def answers(context: dg.AssetExecutionContext, study: StudyFolder) -> Checked:
    """What each model says about the sealed cases. No answer is paid for twice."""
    told = run_step(context, study, partial(asking.answers, retry_failed=study.retry_failed))
    yield dg.MaterializeResult(metadata=told)
    yield from _checked(context, told, "unanswered")


@dg.asset(
    deps=[answers],
    partitions_def=rounds,
    group_name="measure",
    check_specs=_check("no_broken_seals", "judgements", "No label changed after an answer."),
)
@step
def judgements(context: dg.AssetExecutionContext, study: StudyFolder) -> Checked:
    """The pairs that may be measured, and the facts of the ledger. No later asset reads it."""
    told = run_stage(context, study, "judgements")
    yield dg.MaterializeResult(metadata=told)
    yield from _checked(context, told, "broken")


@dg.asset(deps=["judgements"], partitions_def=rounds, group_name="measure")
@step
def null_band(context: dg.AssetExecutionContext, study: StudyFolder) -> Iterator[Result]:
    """The calibration error that chance alone would give on these pairs."""
    yield dg.MaterializeResult(metadata=run_stage(context, study, "null_band"))


@dg.asset(
    deps=[judgements, null_band],
    partitions_def=rounds,
    group_name="measure",
    check_specs=[
        *_check("may_act_alone", "verdicts", "Some model has a certified cutoff."),
        *_check("gates_certified", "verdicts", "Each gate has a certificate of its own."),
    ],
)
@step
def verdicts(context: dg.AssetExecutionContext, study: StudyFolder) -> Checked:
    """Whether each model may act alone, and its calibration or, for a judge, its agreement."""
    told = run_stage(context, study, "verdicts")
    loaded, name = study.load(), context.partition_key
    answer, certified = clearances(loaded, name)
    shown: Metadata = {
        "clearance": dg.MetadataValue.md(as_markdown(answer)),
        "verdict": dg.MetadataValue.md(as_markdown(headline(loaded, name))),
        "where it errs": dg.MetadataValue.md(as_markdown(weak_spots(loaded, name))),
        **true_rates(loaded, name),
        **slip_rates(loaded, name),
        **{title: table(cells) for title, cells in variant_cells(loaded, name).items()},
    }
    if commands := mistake_commands(loaded, name):
        shown["to read the mistakes"] = dg.MetadataValue.text(commands)
    if commands := record_commands(loaded, name):
        shown["to write the record to sign"] = dg.MetadataValue.text(commands)
    if study.png:
        with progress.task("Drawing the reliability diagrams"):
            shown |= {title: image(png) for title, png in diagrams(loaded, name).items()}
    yield dg.MaterializeResult(metadata=shown | told)
    checks = {
        "may_act_alone": (answer, certified),
        "gates_certified": gate_clearances(loaded, name),
    }
    for key in sorted(context.selected_asset_check_keys):
        reason, passed = checks[key.name]
        yield dg.AssetCheckResult(
            check_name=key.name,
            asset_key=key.asset_key,
            passed=passed,
            severity=WARN,
            description=as_markdown(reason),
        )


@dg.asset(
    deps=["labels", "judgements", "null_band", "verdicts"],
    partitions_def=rounds,
    group_name="measure",
)
@step
def charts(context: dg.AssetExecutionContext, study: StudyFolder) -> Iterator[Result]:
    """The panel, and each of its charts as a file. "Show Markdown" opens a chart."""
    told = run_stage(context, study, "charts")
    folder = study.load().reports(context.partition_key)
    told["panel"] = dg.MetadataValue.path(folder / PANEL)
    pattern, kind = ("*.png", "png") if study.png else ("*.svg", "svg+xml")
    for path in sorted(folder.rglob(pattern)):
        told[str(path.relative_to(folder).with_suffix(""))] = image(path.read_bytes(), kind)
    yield dg.MaterializeResult(metadata=told)


@dg.asset(
    deps=["cases", "projections", "labels", "answers", "judgements", "null_band", "verdicts"],
    partitions_def=rounds,
    group_name="measure",
)
@step
def warehouse(context: dg.AssetExecutionContext, study: StudyFolder) -> Iterator[Result]:
    """warehouse/nullband.duckdb, with this round's new rows beside the other rounds'."""
    yield dg.MaterializeResult(metadata=run_stage(context, study, "warehouse"))


ASSETS = [
    *(corpus, cases, projections, labels, answers),
    *(judgements, null_band, verdicts, charts, warehouse),
]
