"""What passes from the library to Dagster: no foreign exception, and no refusal as a success.

Dagster stores an exception with all that led to it, and any of those may quote a document.
"""

from collections.abc import Callable, Iterator
from functools import partial, wraps
from typing import ParamSpec, TypeVar

import dagster as dg
from sqlalchemy.exc import OperationalError

from nullband.core import interrupts, progress
from nullband.core.discretion import places, storable
from nullband.core.errors import NullbandError
from nullband.core.summary import Summary
from nullband_assets.progress import logged
from nullband_assets.results import MEASURED, NO_HISTORY, read_events

P = ParamSpec("P")
T = TypeVar("T")


def guarded(work: Callable[[], T]) -> T:
    """Any error leaves as a new exception, which is raised where it is chained to nothing."""
    clean: BaseException
    try:
        interrupts.check()
        return work()
    except (KeyboardInterrupt, dg.DagsterExecutionInterruptedError):
        clean = dg.DagsterExecutionInterruptedError()
    except BaseException as error:
        told = NullbandError(NO_HISTORY) if isinstance(error, OperationalError) else storable(error)
        trace = dg.MetadataValue.json(places(error))
        clean = dg.Failure(str(told), {"status": told.status, "trace": trace}, allow_retries=False)
    raise clean


def step(body: Callable[P, Iterator[T]]) -> Callable[P, Iterator[T]]:
    """Every asset's function goes through this."""

    @wraps(body)
    def run(*arguments: P.args, **named: P.kwargs) -> Iterator[T]:
        events, context = body(*arguments, **named), dg.AssetExecutionContext.get()

        def next_event() -> T | None:
            with progress.shown_on(partial(logged, context.log.info)):
                return next(events, None)

        while (event := guarded(next_event)) is not None:
            yield event
        _fail_if_refused(context)

    return run


def _fail_if_refused(context: dg.AssetExecutionContext) -> None:
    """A refused round is still measured from its ledger, so only a run's last steps fail."""
    if _is_followed(context) or not (problems := _problems(context)):
        return
    metadata = {"status": min(status for _, _, status in problems), MEASURED: True}
    raise dg.Failure("\n".join(Summary(problems=problems).messages), metadata, allow_retries=False)


def _is_followed(context: dg.AssetExecutionContext) -> bool:
    """Whether another step of this run waits for this one."""
    layer, only = context.job_def.asset_layer, context.run.step_keys_to_execute
    children = {child for key in context.selected_asset_keys for child in layer.get(key).child_keys}
    steps = (layer.get(key).assets_def.op.name for key in children & layer.selected_asset_keys)
    return any(not only or name in only for name in steps)


def _problems(context: dg.AssetExecutionContext) -> list[tuple[str, str, int]]:
    """Those of this run and, if it repeats part of another, of the steps that it takes over."""
    latest: dict[dg.AssetKey | None, dg.DagsterEvent] = {}
    run: dg.DagsterRun | None = context.run
    while run:
        kind = dg.DagsterEventType.ASSET_MATERIALIZATION
        for entry in context.instance.all_logs(run.run_id, kind):
            latest.setdefault(entry.get_dagster_event().asset_key, entry.get_dagster_event())
        run = context.instance.get_run_by_id(run.parent_run_id) if run.parent_run_id else None
    return read_events(latest.values()).problems
