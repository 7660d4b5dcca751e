"""What the home page says of a round or a deployment. It is what `nullband status` says."""

from dataclasses import dataclass
from typing import NamedTuple

from nullband.core.errors import count
from nullband.deployment.deployment import Deployment
from nullband.deployment.publishing import refresh
from nullband.deployment.queue import WaitingCases
from nullband.deployment.status import standing
from nullband.report import deployment as told
from nullband.report.names import CLEARANCES, GUIDED
from nullband.report.numbers import whole
from nullband.results.pages import PANEL
from nullband.rounds.facts.freshness import panel_warning
from nullband.rounds.facts.progress import labels_left
from nullband.rounds.facts.status import Status, next_try, status
from nullband.rounds.frozen import OpenRound
from nullband.rounds.pilots import is_outgrown, why_left_alone
from nullband.store.lineage import outdated
from nullband.study.study import Study


class CardPart(NamedTuple):
    """About one question. `tone` is a class of the style sheet, and `next` the step to take."""

    question: str
    headline: str
    tone: str
    warnings: list[str]
    sentences: list[str]
    next: str


@dataclass(frozen=True)
class HomeCard:
    parts: list[CardPart]
    has_page: bool
    has_mistakes: bool = False
    has_record: bool = False


def round_card(study: Study, name: str) -> HomeCard:
    rows = [status(view, name) for view in study.by_question(name)]
    return HomeCard(
        [_round_part(row, why_left_alone(study, name)) for row in rows],
        has_page=(study.reports(name) / PANEL).exists(),
        has_mistakes=any(row["answered"] and row["sealed"] for row in rows),
        has_record=any(row["answered"] for row in rows),
    )


def _round_part(row: Status, left_alone: str | None) -> CardPart:
    headline = "Not begun"
    if row["clearance"]:
        headline = CLEARANCES[row["clearance"]]
    elif row["drawn"]:
        headline = "Being labelled" if row["to_label"] else "No current result"
    figures = (
        f"{count(row['drawn'], 'case')} drawn, {whole(row['sealed'])} sealed, "
        f"{whole(row['to_label'])} to label, {whole(row['answered'])} answered."
    )
    sentences = [row["summary"], row["advice"], figures if row["drawn"] else None, left_alone]
    if row["draw"] == "guided":
        sentences.append(GUIDED)
    if row["next_try"]:
        sentences.append(f"Asking will be {next_try(row)}")
    warnings = []
    if row["failed"]:
        warnings.append(f"{count(row['failed'], 'request')} to a model failed.")
    if row["broken"]:
        warnings.append(f"{count(row['broken'], 'seal')} broken.")
    tone, said = row["clearance"] or "off", list(filter(None, sentences))
    return CardPart(row["question"], headline, tone, warnings, said, row["next"])


def deployment_card(study: Study, name: str) -> HomeCard:
    deployment, parts = Deployment(study, name), []
    for own in deployment.questions:
        found = standing(own)
        sentences = [
            told.totals_sentence(found),
            told.certificate_sentence(found, own.policy.content),
        ]
        headline, tone = told.headline(found).capitalize(), "failed" if found.failed else "off"
        parts.append(
            CardPart(own.name, headline, tone, told.warnings(found), sentences, found.next)
        )
    return HomeCard(parts, has_page=deployment.has_begun)


def labelled_rounds(study: Study) -> list[str]:
    """Those that take labels from people."""
    return [
        name
        for name, own in study.rounds.items()
        if not (own.labels_from or own.from_deployment or own.label_rule)
    ]


def waiting_in_deployment(study: Study, name: str) -> int:
    with Deployment(study, name).logs(create=False) as logs:
        return sum(WaitingCases(log).left for log in logs.values())


def waiting_in_round(study: Study, name: str) -> int | None:
    """None for a round that will be drawn when its page opens."""
    questions = OpenRound.each(study, name)
    for own in questions:
        own.require_unchanged()
    if not questions[0].state.count():
        return 0 if questions[0].settings.labels else None
    return sum(map(labels_left, questions))


def panel_notice(study: Study, name: str) -> str:
    """Why the round's panel is out of date, and what to run. It is empty for a current one."""
    if warning := panel_warning(study, name):
        return warning
    if is_outgrown(study, name):
        return why_left_alone(study, name) or ""
    if outdated(study, name, ["verdicts"]):
        return f"The study has changed since this panel was drawn. To catch up: nullband run {name}"
    return ""


def publish_page(study: Study, name: str) -> None:
    """Bring a deployment's page up to date, as `nullband status` does."""
    refresh(Deployment(study, name))
