"""The command that answers "can I switch models?"."""

from enum import StrEnum
from typing import Annotated

import typer

from nullband.core import limits
from nullband.core.errors import CONDITION_FAILED, NullbandError, nearest, require, some
from nullband.core.rows import Row, where
from nullband_cli.terminal import (
    JsonOption,
    QuestionOption,
    RoundArgument,
    StudyOption,
    say,
    say_json,
    warn,
)


class Demand(StrEnum):
    NO_WORSE = "no-worse"
    BETTER = "better"


def compare(
    name: RoundArgument,
    baseline: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The model that another would replace.")
    ] = None,
    margin: Annotated[
        float, typer.Option(help="The loss of agreement that still counts as no worse.")
    ] = limits.MARGIN,
    demand: Annotated[
        Demand | None,
        typer.Option("--require", help="Exit 1 unless every other model is shown to be so."),
    ] = None,
    question: QuestionOption = None,
    as_json: JsonOption = False,
    study: StudyOption = None,
) -> None:
    """Rank a round's models, and test whether each is no worse, or better, than a baseline."""
    from nullband.report.comparing import comparison, name_of
    from nullband.results.comparing import RoundModels
    from nullband.results.inputs import measurements
    from nullband.rounds.facts.freshness import panel_warning
    from nullband.store.lineage import READS, outdated
    from nullband.store.parquet import scan_table
    from nullband.study.study import Study

    require(0 <= margin < 1, "--margin is a share from 0 to below 1. Two points are 0.02.")
    require(baseline or not demand, f"--require {demand} needs --baseline MODEL.")
    view = Study.load(study).about(name, question)
    require(
        not outdated(view, name, (*READS["verdicts"], "ranking")),
        f'The results of "{name}" are missing or out of date. Run: nullband run {name}',
    )
    if behind := panel_warning(view, name):
        require(not demand, behind)
        warn(behind)
    ranking = scan_table(view, "ranking", name).collect().to_dicts()
    require(ranking, f'"{name}" has no measurement to compare. See why: nullband status {name}')
    field = RoundModels(view, name, measurements(view, name))
    switches: list[Row] = []
    cases: list[Row] = []
    if baseline:
        known = list(field.models)
        require(
            baseline in known, f'"{name}" has no model "{baseline}". {nearest(baseline, known)}'
        )
        switches, cases = field.against(baseline, margin)
    # The ledger keeps a model that was taken out of the study, but nobody means to switch to it.
    wanted = [row for row in switches if row["model"] in view.round(name).models]
    require(
        wanted or not demand,
        f'"{name}" has no other model than {baseline}. Add one under [models], with a name of its '
        f"own, and then: nullband run {name}",
    )
    if as_json:
        say_json([_as_json(row, baseline, switches, cases) for row in ranking])
    else:
        say(comparison(name, ranking, switches, cases))
        if not baseline and len(field.models) > 1:
            warn("To test whether one can take another's place, add --baseline MODEL.")
    column = "better" if demand == Demand.BETTER else "no_worse"
    if demand and (short := [name_of(row, ranking) for row in wanted if not row[column]]):
        wish = column.replace("_", " ")
        raise NullbandError(
            f"Not shown to be {wish} than {baseline}: {some(short)}.", CONDITION_FAILED
        )


def _as_json(row: Row, baseline: str | None, switches: list[Row], cases: list[Row]) -> Row:
    """Every row has the same fields. Those of `switches` are null where nothing was tested."""
    from nullband.store.schema import frame_schema

    key = {name: row[name] for name in ("model", "served_model")}
    switch = next(iter(where(switches, **key)), {"baseline": baseline})
    fields = ("case_id", "label", "answer", "baseline_answer")
    differing = [{name: case[name] for name in fields} for case in where(cases, **key)]
    tested = {name: switch.get(name) for name in frame_schema("switches") if name not in row}
    return row | tested | {"differing_cases": differing}
