"""A deployment's page: what it did, day by day."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import NamedTuple

from nullband.core.hashing import digest
from nullband.core.rows import Row
from nullband.report import deployment
from nullband.report.pages import page
from nullband.schemas.deployment import Standing
from nullband.schemas.policy import PolicyContent

MOST_DAYS = 60
_VOLUME = ("day", "accepted", "rejected", "sent_to_review", "automated_share", "cost_usd")


class Section(NamedTuple):
    """One question's part of the page.

    `days` are rows of the view deployment_days. `scores` counts each day's signals by fifths.
    """

    found: Standing
    content: PolicyContent
    days: Sequence[Row]
    audits: Sequence[Row]
    scores: Sequence[Row]
    halts: Sequence[Row]


class Drawings:
    """Draws only the charts whose figures have changed. A label or a cleared halt changes few."""

    def __init__(self, earlier: dict[str, str]) -> None:
        self._earlier = earlier
        self.used: dict[str, str] = {}

    def svg(self, chart: str, ends: Sequence[str], *figures: object) -> str:
        key = digest(version("nullband"), chart, ends, figures)
        self.used[key] = self._earlier.get(key) or _draw(chart, ends, figures)
        return self.used[key]


def _draw(chart: str, ends: Sequence[str], figures: Sequence[object]) -> str:
    from nullband.report import charts, deployment_charts, images

    if chart == "monitor":
        return images.svg(charts.monitor, *figures)
    return images.svg(getattr(deployment_charts.Days(*ends), chart), *figures)


def deployment_page(sections: Sequence[Section], drawings: Drawings) -> str:
    drawn = [(section, *_charts(section, drawings)) for section in sections]
    return _page(sections[0].found.deployment, drawn, None)


def fault_page(name: str, fault: str) -> str:
    """In place of figures that can no longer be trusted."""
    return _page(name, [], fault)


def _page(title: str, drawn: Sequence[object], fault: str | None) -> str:
    values = {"drawn": drawn, "fault": fault, "told": deployment, "most_days": MOST_DAYS}
    return page("deployment.html", title=title, **values)


def _charts(section: Section, draw: Drawings) -> tuple[dict[str, str], dict[str, str]]:
    """Those about the traffic, and those about the audits, by their titles."""
    traffic, accuracy, watch = {}, {}, section.found.watch
    if days := [{key: day[key] for key in _VOLUME} for day in section.days]:
        ends = days[0]["day"], days[-1]["day"]
        traffic["Volume"] = draw.svg("volume", ends, days, watch.kind)
        traffic["Automated share"] = draw.svg("automated", ends, days, watch.certified_share)
        if section.scores:
            traffic["Drift in the scores"] = draw.svg("scores", ends, section.scores)
        if any(day["cost_usd"] for day in days):
            traffic["Cost"] = draw.svg("cost", ends, days)
        for name in dict.fromkeys(row["promise"] for row in section.audits):
            own = [row for row in section.audits if row["promise"] == name]
            accuracy[f"Audited {name}"] = draw.svg("accuracy", ends, own)
    if watch.audited:
        accuracy["Evidence for an alarm"] = draw.svg("monitor", (), watch.path, watch.alarm_at)
    return traffic, accuracy
