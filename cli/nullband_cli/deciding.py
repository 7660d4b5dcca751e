"""The command that decides new documents by a policy."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nullband.core.errors import UNANSWERED, NullbandError, count, require
from nullband_cli.sending import agrees_to_send
from nullband_cli.terminal import JsonOption, NoStudy, YesOption, say, say_json, shown, warn

if TYPE_CHECKING:
    from nullband.deployment.one_off import Totals


def decide(
    policies: Annotated[
        list[Path], typer.Argument(metavar="POLICY...", help="A policy, or one for each question.")
    ],
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A folder or a table.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv, .xlsx or .parquet file.")],
    id_column: Annotated[
        str | None, typer.Option("--id", metavar="COL", help="The ids. Default: as in the round.")
    ] = None,
    answers: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The table of recorded answers. Default: INPUT."),
    ] = None,
    wait_days: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Retry a failing case for N days. Default: 3."),
    ] = None,
    yes: YesOption = False,
    as_json: JsonOption = False,
    study: NoStudy = None,
) -> None:
    """Decide new documents by a policy. After a stop, run it again to go on."""
    from nullband.deployment.one_off import planned
    from nullband.policy.policy import Policy
    from nullband.study.settings import WAIT_DAYS

    loaded, out = [Policy.load(path) for path in policies], out.expanduser()
    days = WAIT_DAYS if wait_days is None else wait_days
    with (
        redirect_stdout(sys.stderr),  # The user's own functions may print.
        planned(loaded, source, out, id_column=id_column, answers=answers, wait_days=days) as batch,
    ):
        if before := batch.cases - batch.due:
            warn(f"Decided in an earlier run, and not asked again: {count(before, 'case')}.")
        if batch.due:
            agreed = agrees_to_send(batch.outgoing(), "them", yes=yes)
            require(agreed, "Nothing was sent. Add --yes to agree.")
            try:
                batch.decide()
            except NullbandError as error:
                stopped = f"Stopped before {shown(out)} was written: {error}"
                raise NullbandError(f"{stopped} What was decided is kept.", error.status) from None
        totals = batch.write(out)
    kinds = {policy.content["kind"] for policy in loaded}
    _tell(totals, batch.cases, kinds, out, as_json)
    problems = [batch.held] if batch.held else []
    if totals.retry:
        problems.append(f"Run the command again to retry {totals.retry:,} of them.")
        raise NullbandError(" ".join(problems), UNANSWERED)
    require(not problems, " ".join(problems))


def _tell(totals: "Totals", cases: int, kinds: set[str], out: Path, as_json: bool) -> None:
    from nullband.report.numbers import money

    counts = {name: totals.decisions[name] for name in ("accept", "reject", "review")}
    if as_json:
        more = {"audit": totals.audits, "failed": totals.failures.total(), "waiting": totals.retry}
        say_json({"out": str(out), "cases": cases} | counts | more | {"cost_usd": totals.cost_usd})
    else:
        told = _in_words(counts, kinds)
        cost = "" if totals.cost_usd is None else f" Cost: {money(totals.cost_usd)}."
        say(f"{shown(out)}   {count(cases, 'case')}: {told}. To audit: {totals.audits:,}.{cost}")
    for reason, number in totals.failures.most_common(3):
        warn(f"In review for want of a usable answer: {number:,} ({reason.rstrip('.')}).")


def _in_words(counts: dict[str, int], kinds: set[str]) -> str:
    """Only where every question is yes-or-no does each decision stand for one answer."""
    from nullband.report.names import decisions

    if others := kinds - {"truth"}:
        counts = counts | {"accept": counts["accept"] + counts["reject"]}
    names = decisions(min(others, default="truth"))
    return ", ".join(f"{counts[decision]:,} {name}" for decision, name in names.items())
