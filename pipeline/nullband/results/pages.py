"""A round's result tables as pages and pictures. Nothing is computed here."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import polars as pl

from nullband.core import limits
from nullband.core.files import locked, write_file
from nullband.core.rows import Tables, of_measurement
from nullband.report import agreement, clearance, gates, mistakes, painter, slices, variants
from nullband.report.facts import is_guided
from nullband.report.names import CLEARANCES, GUIDED
from nullband.report.text import measurement_name, round_summary
from nullband.schemas import MistakeRow
from nullband.store.lineage import CERTIFIED, FACTS, READS, RESULTS
from nullband.store.parquet import read_tables, scan_table
from nullband.study.models import HttpModel
from nullband.study.study import Study

PANEL = "panel.html"


def round_tables(study: Study, name: str) -> Tables:
    return _read(study, study.round(name).name, READS["charts"])


def _read(study: Study, name: str, tables: Sequence[str]) -> Tables:
    """Of a table with a row for each case, only as many as a page lists."""
    cleanup = limits.CLEANUP_ROWS if study.round(name).lists_cleanup else 0
    found = read_tables(study, name, tables, {"cleanup": cleanup, "mistakes": 0})
    if "mistakes" in tables:
        is_listed = pl.int_range(pl.len()).over("model", "served_model") < mistakes.ON_THE_PANEL
        every = scan_table(study, "mistakes", name).collect()
        found["mistakes"] = cast(list[MistakeRow], every.filter(is_listed).to_dicts())
    return found


def draw(study: Study, name: str, *, png: bool = False) -> int:
    """Write the panel, each chart as SVG and perhaps PNG, and the cleanup list. Count the files.

    Several questions get a folder each, and the round's own panel then leads to theirs.
    """
    from nullband.report.questions import overview_page

    views = study.by_question(name)
    with locked(study.scratch(f"locks/{name}.reports")):
        each = {view.round(name).key: round_tables(view, name) for view in views}
        drawn, written = painter.paint(each, png=png), 0
        for view, (page, files) in zip(views, drawn, strict=True):
            _replace_files(view.reports(name), files | {PANEL: page.encode()})
            written += len(files) + 1
        if views[1:]:
            write_file(study.whole.reports(name) / PANEL, overview_page(name, each))
            written += 1
    return written


def _replace_files(folder: Path, files: dict[str, bytes]) -> None:
    for file, content in files.items():
        write_file(folder / file, content)
    for path in folder.iterdir():
        if path.suffix in (".png", ".svg", ".xlsx", ".tmp") and path.name not in files:
            path.unlink()


def headline(study: Study, name: str) -> str:
    """The round's clearances and verdicts in words."""
    each = _by_question(study, name, (*RESULTS, *CERTIFIED, *FACTS, "gate_audit"))
    return "\n\n".join(round_summary(tables) for _, tables in each)


def diagrams(study: Study, name: str) -> dict[str, bytes]:
    """Each measurement's reliability diagram, or a judge's confusion table, as PNG by its title."""
    from nullband.report import charts, images

    found = {}
    for about, tables in _by_question(study, name, (*RESULTS, *CERTIFIED, *FACTS)):
        for v in (v for v in tables["verdicts"] if v["n"]):
            own = of_measurement(tables, v)
            if agreement.is_judge(v):
                what, chart = "confusion", images.svg(charts.confusion, v, own)
            else:
                what, chart = "reliability", images.svg(charts.reliability, v, own)
            drawing = images.titled(chart, v, own)
            found[f"{about}{what} of {measurement_name(v, tables)}"] = images.png(drawing)
    return found


def clearances(study: Study, name: str) -> tuple[str, bool]:
    """A line on whether each model may act alone, and whether every question has one that may."""
    lines, certified = [], []
    for about, tables in _by_question(study, name, clearance.TABLES):
        lines += [
            f"{about}{measurement_name(v, tables)}: {CLEARANCES[v['clearance']]}. "
            + " ".join(clearance.in_brief(v, of_measurement(tables, v)))
            for v in tables["verdicts"]
        ] or [f"{about}No model is measured, so none is certified."]
        if is_guided(tables):
            lines.append(GUIDED)
        certified.append(any(v["clearance"] == "certified" for v in tables["verdicts"]))
    return "\n".join(lines), all(certified)


def mistake_commands(study: Study, name: str) -> str:
    """A line for each measurement that has mistakes to show."""
    each = _by_question(study, name, ("verdicts", "rounds", "models", "mistakes"))
    found = (
        mistakes.command(v, of_measurement(own, v)) for _, own in each for v in own["verdicts"]
    )
    return "\n".join(dict.fromkeys(filter(None, found)))


def record_commands(study: Study, name: str) -> str:
    """A line for each certified measurement. A record is written when it is asked for."""
    each = _by_question(study, name, ("verdicts", "rounds", "models"))
    return "\n".join(
        clearance.record_command(v, own)
        for _, own in each
        for v in own["verdicts"]
        if v["clearance"] == "certified"
    )


def true_rates(study: Study, name: str) -> dict[str, float]:
    """Each measurement's rate and its limits, as numbers that Dagster can plot over runs."""
    return {
        f"{about}{column} of {measurement_name(v, tables)}": share
        for about, tables in _by_question(study, name, ("verdicts",))
        for v in tables["verdicts"]
        for column in ("rate", "rate_low", "rate_high")
        if isinstance(share := v.get(column), float)
    }


def variant_cells(study: Study, name: str) -> dict[str, list[list[str]]]:
    """The table of each model that a pilot has edited, by its title."""
    return {
        f"{about}{variants.title(model)}": variants.cells(rows)
        for about, tables in _by_question(study, name, ("variants",))
        for model, rows in variants.shown(tables).items()
    }


def weak_spots(study: Study, name: str) -> str:
    """A line on each weak group and slice."""
    lines = [
        f"{about}{measurement_name(v, tables)}: {said}"
        for about, tables in _by_question(study, name, (*clearance.TABLES, "subgroups", "slices"))
        for v in tables["verdicts"]
        for said in slices.findings(of_measurement(tables, v))
    ]
    return "\n".join(lines) or "No group or slice is shown to be weak."


def slip_rates(study: Study, name: str) -> dict[str, float]:
    """The labellers' slip rate and its limits, as numbers that Dagster can plot over runs."""
    return {
        about + column + (f" by {row['model']}" if tables["slips"][1:] else ""): row[column]
        for about, tables in _by_question(study, name, ("slips",))
        for row in tables["slips"]
        for column in ("slip_rate", "slip_rate_low", "slip_rate_high")
    }


def gate_clearances(study: Study, name: str) -> tuple[str, bool]:
    """A line on each gate's certificate, and whether no gate lacks one."""
    lines, certified = [], True
    for about, tables in _by_question(study, name, ("gate_certificates", "rounds")):
        lines += [about + said for said in dict.fromkeys(gates.certificates(tables))]
        certified &= all(row["certified"] for row in tables["gate_certificates"])
    return "\n".join(lines) or "No gate was tested.", certified


def _by_question(study: Study, name: str, tables: Sequence[str]) -> list[tuple[str, Tables]]:
    """The tables of the study's question or of each, after the words that tell them apart."""
    views = [study] if study.question else study.by_question(name)
    return [
        (f"{view.question}: " if views[1:] else "", _read(view, name, tables)) for view in views
    ]


def panel_path(study: Study, name: str) -> Path:
    path = study.reports(name) / PANEL
    if not path.exists():
        draw(study, name)
    return path


def single_page(study: Study, name: str) -> bytes:
    """The panel as one file that can be handed on, with all the round's questions in it."""
    from nullband.report.panel import panel_of_questions

    if study.question or len(study.by_question(name)) == 1:
        return panel_path(study, name).read_bytes()
    return panel_of_questions(name, _each_question(study, name)).encode()


def anonymised(study: Study, name: str) -> tuple[str, str]:
    """The panel and a Markdown summary, with nothing that names a vendor, a model or a case."""
    from nullband.report.anonymise import TITLE, anonymise, markdown_summary
    from nullband.report.panel import panel_of_questions

    each, models = _each_question(study, name), study.settings.models | study.round(name).models
    names = [*models, *(entry.host for entry in models.values() if isinstance(entry, HttpModel))]
    asked = [row for tables in each for row in tables["models"]]
    names += [row[key] or "" for row in asked for key in ("model", "requested_model")]
    clean = anonymise(each, names)
    return panel_of_questions(TITLE, clean), markdown_summary(clean)


def _each_question(study: Study, name: str) -> list[Tables]:
    return [tables for _, tables in _by_question(study, name, READS["charts"])]
