"""What people read about the round "first", as flowing text."""

import re

from markupsafe import Markup

from nullband.report.panel import panel
from nullband.report.text import round_summary
from nullband.results import pages
from nullband.rounds.facts.freshness import inputs, mark_fresh
from nullband.rounds.facts.status import status
from nullband.stages import charts, warehouse

JARGON = re.compile(r"\b(?:accept(?:s|ed)?|reject(?:s|ed)?|levels?|looks?|rungs?|head)\b", re.I)
"""Words that a newcomer need not learn. Settings and flags keep some of them."""


def flowing(text):
    return " ".join(str(text).split())


def summary(project):
    return flowing(round_summary(pages.round_tables(project.study, "first")))


def every_output(project):
    """The terminal, the panel, `status`, and what Dagster's check and metadata show."""
    project.run(steps=(charts.charts, warehouse.warehouse))  # Status reads only a finished run.
    study, seals = project.study, project.round().state.mark.seals
    mark_fresh(study, "first", inputs(study, "first"), seals)
    row = status(project.study, "first")
    page = Markup(panel("first", pages.round_tables(project.study, "first"))).striptags()
    check, _ = pages.clearances(project.study, "first")
    return [summary(project), page, f"{row['summary']} {row['next']}", check]
