"""Running one stage alone: what it reads is rebuilt first, if that is missing or out of date."""

from functools import partial

from nullband.core.files import locked
from nullband.core.summary import Summary
from nullband.ledger import Ledger
from nullband.stages.cases import cases
from nullband.stages.charts import charts
from nullband.stages.judgements import judgements
from nullband.stages.labels import labels
from nullband.stages.null_band import null_band
from nullband.stages.projections import projections
from nullband.stages.questions import Stage
from nullband.stages.verdicts import verdicts
from nullband.stages.warehouse import warehouse
from nullband.store.lineage import QUOTED, READS, WRITES, outdated
from nullband.study.study import Study

# `answers` is never run on another stage's behalf, since it may send text and cost money.
_SEALING: dict[str, Stage] = {"cases": cases, "projections": projections, "labels": labels}
_MEASURING: dict[str, Stage] = {
    "judgements": judgements,
    "null_band": null_band,
    "verdicts": verdicts,
    "warehouse": warehouse,
}


def materialise(
    study: Study, name: str, stage: str, *, catch_up: bool = True, png: bool = False
) -> Summary:
    """Run `judgements` or a later stage. The summary has the rebuilt stages' problems too.

    With `catch_up`, tables are also out of date if the ledger has grown since they were made.
    A round whose ledger is not there is read from its tables as they are. `png` is for `charts`.
    """
    with locked(study.scratch(f"locks/{name}.tables")):
        rebuilt = _rebuild_upstream(study, name, stage, catch_up) if stage in READS else []
        run = partial(charts, png=png) if stage == "charts" else _MEASURING[stage]
        summary = run(study, name)
    for earlier in rebuilt:
        summary.notes += earlier.notes
        summary.problems += earlier.problems
    return summary


def _rebuild_upstream(study: Study, name: str, stage: str, catch_up: bool) -> list[Summary]:
    has_ledger, rebuilt = study.ledger_path(name).is_file(), []
    needed = READS[stage] + QUOTED.get(stage, ())
    for earlier, run in _SEALING.items():
        read = [table for table in WRITES[earlier] if table in needed]
        if has_ledger and outdated(study, name, read):
            rebuilt.append(run(study, name))
    head = _ledger_head(study, name) if has_ledger and (catch_up or rebuilt) else None
    for earlier, run in _MEASURING.items():
        if earlier == stage or earlier not in WRITES:
            break
        if outdated(study, name, WRITES[earlier], head):
            rebuilt.append(run(study, name))
            head = None  # The later stages follow this one, even if the ledger grew meanwhile.
    return rebuilt


def _ledger_head(study: Study, name: str) -> str:
    ledger = Ledger.of(study, name)
    ledger.read()
    return ledger.head
