"""Commands that run a study, and say where it stands."""

import sys
from contextlib import redirect_stdout
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, Final

import typer

from nullband.core.errors import NullbandError, require
from nullband.core.question import round_key
from nullband.core.suggestions import wrap
from nullband_cli import deployments
from nullband_cli.sending import seek_approval
from nullband_cli.terminal import (
    AnyRound,
    JsonOption,
    QuestionOption,
    StudyOption,
    say,
    say_json,
    warn,
)

if TYPE_CHECKING:
    from nullband.core.summary import Summary
    from nullband.study.study import Study

_HEADINGS: Final = {"to_label": "to label", "missing": "calibration lacks"}
_COUNTS: Final = ("drawn", "gated", "sealed", "to_label", "answered", "broken", "missing")
_ONLY_IF_ANY: Final = ("gated", "broken", "missing")


def _rounds(study: "Study", name: str | None) -> list[str]:
    require(study.rounds, "The study has no round. Add one to study.toml: [rounds.first]")
    return [study.round(name).name] if name else list(study.rounds)


def run(
    name: AnyRound = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Approve sending to models that need approval.")
    ] = False,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Ask again where a reply was refused or invalid.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Run even if nothing is new.")] = False,
    png: Annotated[bool, typer.Option("--png", help="Also draw each chart as PNG.")] = False,
    day: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="A deployment's day. Default: today, in UTC."),
    ] = None,
    as_json: JsonOption = False,
    study: StudyOption = None,
) -> None:
    """Seal labels, ask the models and print whether each may act alone.

    In a study with a pilot, a main round starts only when you name it.

    With a deployment's name, decide its inbox and read its audits. Exits 1 if it is halted.
    """
    from nullband.study.study import Study

    loaded = Study.load(study)
    if name and name in loaded.settings.deployments:
        require(
            not retry_failed,
            "--retry-failed is for a round. Every run of a deployment asks again about the cases "
            "that wait, so leave it out.",
        )
        when = day.date() if day else None
        return _finish([deployments.run_day(loaded, name, when, yes=yes, as_json=as_json)])
    require(not day, "--day goes with a deployment's name.")
    run_study(
        loaded, name, yes=yes, retry_failed=retry_failed, force=force, png=png, as_json=as_json
    )


def run_study(
    loaded: "Study",
    only: str | None = None,
    *,
    starting: str | None = None,
    yes: bool = False,
    retry_failed: bool = False,
    force: bool = False,
    png: bool = False,
    as_json: bool = False,
) -> None:
    """That one round, or else all that need not be named, and the one that is `starting`."""
    from nullband.report import painter
    from nullband.rounds.facts.freshness import is_fresh
    from nullband.rounds.pilots import why_left_alone
    from nullband_cli.answers import AnswerPrinter

    names = _rounds(loaded, only)
    left = {name: why_left_alone(loaded, name) for name in names if name not in (only, starting)}
    names = [name for name in names if not left.get(name)]
    force = force or png
    has_work = force or retry_failed or not all(is_fresh(loaded, name) for name in names)
    if has_work and loaded.settings.executor != "celery":
        painter.start(panels=max(len(loaded.by_question(name)) for name in names))
    printer, found = AnswerPrinter(loaded, names, as_json=as_json), {}
    if has_work:
        from nullband_assets.runner import run_rounds

        with redirect_stdout(sys.stderr):  # The user's own functions may print.
            found = run_rounds(
                loaded,
                names,
                approve=partial(seek_approval, loaded, yes=yes),
                tell=warn,
                reached=printer.reached,
                retry_failed=retry_failed,
                png=png,
                force=force,
            )
    printer.finish(stopped=[name for name, summary in found.items() if summary.stopped])
    for reason in filter(None, left.values()):
        warn(reason)
    if not (as_json or starting or any(own.stopped or own.problems for own in found.values())):
        _advise(loaded, names)
    _finish(list(found.values()))


def _advise(study: "Study", names: list[str]) -> None:
    """The last word of a pilot's run: whether to go on."""
    from nullband.rounds.facts.going_on import pilot_advice
    from nullband.rounds.frozen import OpenRound
    from nullband.store.parquet import read_tables

    for name in (name for name in names if study.round(name).purpose == "pilot"):
        for pilot in OpenRound.each(study, name):
            tables = read_tables(pilot.study, name, ["verdicts", "forecasts"])
            if advice := pilot_advice(pilot, tables):
                say(f"\n{_filled(f'{pilot.written.key}: {advice.reason}')}\nNext: {advice.step}")


def _filled(text: str) -> str:
    from nullband.report.text import WIDTH

    return "\n".join(wrap(text, WIDTH))


def _finish(summaries: "list[Summary]") -> None:
    """Several stages, or rounds, can meet the same problem. It is told once."""
    problems = {message: (about, code) for s in summaries for about, message, code in s.problems}
    for note in dict.fromkeys(note for summary in summaries for note in summary.notes):
        warn(note)
    for message, (about, _) in problems.items():
        warn(f"{about}: {message}" if about and not message[0].isupper() else message)
    if problems:  # A wrong setting outranks a retry, which would not mend it.
        raise typer.Exit(min(code for _, code in problems.values()))


def status(
    name: AnyRound = None,
    question: QuestionOption = None,
    as_json: JsonOption = False,
    study: StudyOption = None,
) -> None:
    """Show where each round and deployment stands, and its next step."""
    from nullband.deployment.status import as_row
    from nullband.report.columns import columns
    from nullband.report.names import CLEARANCES, GUIDED
    from nullband.report.numbers import NONE, whole
    from nullband.rounds.facts.status import next_try
    from nullband.rounds.facts.status import status as status_of
    from nullband.rounds.pilots import why_left_alone
    from nullband.study.study import Study

    loaded, rows, problems = Study.load(study), [], []
    deployed, standings = [own for own in loaded.settings.deployments if name in (None, own)], []
    for own in deployed:
        try:
            standings += deployments.standings_of(loaded, own, question)
        except NullbandError as error:
            problems.append(f"{own}: {error}")
    for own in [] if deployed and (name or not loaded.rounds) else _rounds(loaded, name):
        try:
            views = [loaded.about(own, question)] if question else loaded.by_question(own)
            rows += [status_of(view, own) for view in views]
        except NullbandError as error:
            problems.append(str(error))
    if as_json:
        say_json([*rows, *map(as_row, standings)])
    elif rows:
        figures = {key: [row[key] for row in rows] for key in _COUNTS}
        figures = {k: own for k, own in figures.items() if any(own) or k not in _ONLY_IF_ANY}
        table = [["round", "acts alone", *(_HEADINGS.get(key, key) for key in figures), "next"]]
        for number, row in enumerate(rows):
            answer = CLEARANCES.get(row["clearance"] or "", NONE).lower()
            counts = (whole(own[number]) for own in figures.values())
            table.append([round_key(row["round"], row["question"]), answer, *counts, row["next"]])
        say("\n".join(columns(table, right=range(2, len(figures) + 2))))
        for row in (row for row in rows if row["summary"]):
            say(f"{round_key(row['round'], row['question'])}: {row['summary']}")
        for row in (row for row in rows if row["advice"]):
            say(f"{round_key(row['round'], row['question'])}: {row['advice']}")
        for own in dict.fromkeys(row["round"] for row in rows):
            if reason := why_left_alone(loaded, own):
                say(reason)
        for row in (row for row in rows if row["draw"] == "guided"):
            say(f"{row['round']}: {GUIDED}")
        for row in (row for row in rows if row["next_try"]):
            say(f"{round_key(row['round'], row['question'])}: asking will be {next_try(row)}")
    if standings and not as_json:
        if rows:
            say()
        say(deployments.status_table(standings))
    require(not problems, "\n".join(problems))


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on loopback.")] = 3000,
    study: StudyOption = None,
) -> None:
    """Open the study in the Dagster UI, on loopback."""
    from nullband.study.study import Study
    from nullband_assets.schedules import schedule_faults
    from nullband_assets.ui import STAGES_PAGE, serve_ui

    def ready(address: str) -> None:
        say(address)
        warn(f"The stages: {address}{STAGES_PAGE}")
        warn(f"The last verdict: {address}/assets/verdicts")
        warn("To run a round: Jobs, whole_round, Materialize all. Ctrl-C stops the UI.")

    loaded = Study.load(study)
    for fault in schedule_faults(loaded):
        warn(fault)
    warn("Starting the Dagster UI. Its address follows when it is ready.")
    sys.exit(serve_ui(loaded, port, ready))


def worker(study: StudyOption = None) -> None:
    """Work for a study that has executor = "celery"."""
    from nullband.study.study import Study
    from nullband_assets.instance import open_instance
    from nullband_assets.workers import work

    loaded = Study.load(study)
    require(loaded.settings.executor == "celery", 'Workers need executor = "celery" in study.toml.')
    open_instance(loaded).dispose()
    warn("Waiting for steps. Ctrl-C stops this worker.")
    work()
