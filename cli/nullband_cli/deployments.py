"""`clear`, and what `run`, `status` and `label` do for a deployment."""

import sys
from contextlib import redirect_stdout, suppress
from datetime import date
from typing import TYPE_CHECKING, Annotated

import typer

from nullband.core.errors import NullbandError, count
from nullband.core.suggestions import wrap
from nullband.core.summary import Summary
from nullband_cli.sending import agrees_to_send
from nullband_cli.terminal import QuestionOption, StudyOption, say, say_json, shown, warn

if TYPE_CHECKING:
    from nullband.deployment.deployment import Deployment
    from nullband.schemas.deployment import Standing
    from nullband.study.study import Study


def clear(
    name: Annotated[str, typer.Argument(metavar="DEPLOYMENT", help="A deployment of the study.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What was found or mended.")] = "",
    question: QuestionOption = None,
    study: StudyOption = None,
) -> None:
    """Let a halted deployment decide again."""
    from nullband.deployment import watching
    from nullband.deployment.deployment import Deployment
    from nullband.deployment.publishing import publish
    from nullband.study.study import Study

    deployment = Deployment(Study.load(study), name)
    for own in watching.clear(deployment, reason, question):
        say(f"{own} decides again from its next run. The cases that went to review stay there.")
    publish(deployment)


def run_day(study: "Study", name: str, day: date | None, *, yes: bool, as_json: bool) -> Summary:
    from nullband.deployment.day import count_name
    from nullband.deployment.deployment import Deployment, today
    from nullband.deployment.running import run
    from nullband.deployment.status import as_row
    from nullband.report.deployment import headline, sentences
    from nullband.report.text import WIDTH

    deployment = Deployment(study, name)
    with redirect_stdout(sys.stderr):  # The user's own functions may print.
        with suppress(NullbandError):  # The run meets the same fault, and tells it.
            _seek_approval(deployment, yes=yes)
        summary, standings = run(deployment, day or today())
    rows, blocks = [], []
    for own, found in zip(deployment.questions, standings, strict=True):
        new = summary.counts[count_name(own)]
        rows.append(as_row(found) | {"new": new})
        lines = [f"{found.key}   {headline(found).upper()}   {count(new, 'new case')}"]
        for sentence in sentences(found, own.policy.content):
            lines += wrap(sentence, WIDTH)
        blocks.append("\n".join(lines))
    if as_json:
        say_json(rows)
    else:
        say("\n\n".join(blocks) + f"\nPage: {shown(deployment.page)}")
    return summary


def _seek_approval(deployment: "Deployment", *, yes: bool) -> None:
    from nullband.deployment.day import approve, unapproved

    if asked := unapproved(deployment):
        warn(f"{deployment.name} has {count(asked.new, 'new document')}.")
        if asked.payloads and not asked.new:
            warn("So an example stands in for one.")
        later = "every later case of the inbox or the API"
        if agrees_to_send(asked, f"these, and {later}," if asked.new else later, yes=yes):
            approve(deployment)


def refresh_tables(study: "Study") -> None:
    """Before a query. A log that cannot be read leaves its tables as they were."""
    for name in study.settings.deployments:
        from nullband.deployment.deployment import Deployment
        from nullband.deployment.publishing import refresh

        try:
            refresh(Deployment(study, name))
        except (NullbandError, OSError) as error:
            warn(f"The tables of {name} may be out of date. {error}")


def standings_of(study: "Study", name: str, question: str | None) -> "list[Standing]":
    from nullband.deployment.deployment import Deployment
    from nullband.deployment.publishing import refresh
    from nullband.deployment.status import standing

    deployment = Deployment(study, name)
    with suppress(NullbandError, OSError):  # A run that was killed has not told the page.
        refresh(deployment)
    return [standing(own) for own in deployment.questions if question in (None, own.name)]


def status_table(standings: "list[Standing]") -> str:
    from nullband.report.columns import columns
    from nullband.report.deployment import headline, warnings
    from nullband.report.numbers import NONE, percent, whole

    table = [["deployment", "reads", "certificate", "last day", "decided", "automated"]]
    table[0] += ["waiting", "to label", "next"]
    for own in standings:
        words = [own.key, headline(own), own.certificate, own.last_day or NONE]
        figures = [whole(own.decided), percent(own.automated_share)]
        figures += [whole(own.waiting), whole(own.to_label)]
        table.append([*words, *figures, own.next])
    told = [f"{own.key}: {warning}" for own in standings for warning in warnings(own)]
    return "\n".join([*columns(table, right=range(4, 8)), *told])
