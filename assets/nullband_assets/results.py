"""A step's summary as Dagster's events, and back again."""

import base64
import re
from collections.abc import Callable, Iterable
from typing import Any

import dagster as dg

from nullband.core.errors import BAD_INPUT, NullbandError
from nullband.core.summary import Summary
from nullband.flow import materialise
from nullband.rounds.pilots import waits_to_be_named
from nullband.study.study import Study
from nullband_assets.resources import StudyFolder

Metadata = dict[str, Any]

MEASURED = "measured"
"""Marks the failure of a step that did its work, and fails only to report the run's problems."""
NO_HISTORY = "Dagster could not write its history of the run. Check the disk."
_UNNAMED = {"dagster/backfill", "dagster/sensor_name", "dagster/schedule_name"}
"""The tags of a run whose round nobody picked by itself."""
_INTERRUPTS = ("KeyboardInterrupt", "DagsterExecutionInterruptedError")


def run_step(
    context: dg.AssetExecutionContext, study: StudyFolder, step: Callable[[Study, str], Summary]
) -> Metadata:
    loaded, name = study.load(), context.partition_key
    if _UNNAMED.intersection(context.run.tags) and waits_to_be_named(loaded, name):
        raise NullbandError(
            f"{name} waits for its pilot, and starts only when it is named. Launch whole_round "
            f"for this partition alone, or use: nullband run {name}"
        )
    return as_metadata(context, step(loaded, name))


def run_stage(context: dg.AssetExecutionContext, study: StudyFolder, stage: str) -> Metadata:
    """A run that includes `judgements` reports on the ledger as that step found it."""
    alone = dg.AssetKey("judgements") not in context.job_def.asset_layer.selected_asset_keys
    summary = materialise(study.load(), context.partition_key, stage, catch_up=alone, png=study.png)
    return as_metadata(context, summary)


def as_metadata(context: dg.AssetExecutionContext, summary: Summary) -> Metadata:
    for message in summary.messages:
        context.log.error(message)
    told: Metadata = {
        "notes": summary.notes,
        "problems": [list(problem) for problem in summary.problems],
    }
    return {**summary.counts, **{k: dg.MetadataValue.json(v) for k, v in told.items() if v}}


def as_markdown(text: str) -> str:
    """Plain text that keeps its line breaks where Dagster shows it, and gains no markup."""
    plain = re.sub(r"[\\`*_\[\]<&~|#$]|^[-+=>]", r"\\\g<0>", text, flags=re.MULTILINE)
    plain = re.sub(r"^(\d+)([.)] )", r"\1\\\2", plain, flags=re.MULTILINE)  # No numbered list.
    return re.sub(r"(?<=.)\n(?=.)", "  \n", plain)


def table(cells: list[list[str]]) -> dg.TableMetadataValue:
    """From a header and its rows."""
    header, *rows = cells
    return dg.MetadataValue.table(
        [dg.TableRecord(dict(zip(header, row, strict=True))) for row in rows],
        dg.TableSchema([dg.TableColumn(name) for name in header]),
    )


def image(content: bytes, kind: str = "png") -> dg.MarkdownMetadataValue:
    encoded = base64.b64encode(content).decode()
    return dg.MetadataValue.md(f"![chart](data:image/{kind};base64,{encoded})")


def read_events(events: Iterable[dg.DagsterEvent]) -> Summary:
    """What a run's steps said. Of their counts, only "seals" is kept."""
    summary = Summary()
    for event in events:
        if event.is_step_materialization:
            metadata = event.step_materialization_data.materialization.metadata
            told: Metadata = {key: entry.value for key, entry in metadata.items()}
            summary.notes += told.get("notes", [])
            summary.problems += map(tuple, told.get("problems", []))
            summary.counts |= {"seals": told["seals"]} if "seals" in told else {}
        elif event.is_step_failure and not _only_reports(event):
            summary.stopped = True
            summary.add_problem(_failure(event))
    return summary


def _only_reports(event: dg.DagsterEvent) -> bool:
    expected = event.step_failure_data.user_failure_data
    return expected is not None and MEASURED in expected.metadata


def _failure(event: dg.DagsterEvent) -> NullbandError:
    failure = event.step_failure_data
    if (expected := failure.user_failure_data) and "status" in expected.metadata:
        return NullbandError(
            expected.description or "", int(str(expected.metadata["status"].value))
        )
    error = failure.error
    while error and error.cause and error.cls_name not in _INTERRUPTS:
        error = error.cause
    if error and error.cls_name in _INTERRUPTS:
        raise KeyboardInterrupt
    if error and error.cls_name == "OperationalError":
        return NullbandError(NO_HISTORY)
    return NullbandError(
        f"The step {event.step_key} failed with {error and error.cls_name}, which is a fault in "
        "nullband. The run's page has the details: nullband ui",
        BAD_INPUT,
    )
