"""Commands that read a study's results."""

import csv
import sys
import webbrowser
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nullband.core.errors import NullbandError, require
from nullband_cli import outputs
from nullband_cli.deployments import refresh_tables
from nullband_cli.terminal import (
    JsonOption,
    OpenOption,
    QuestionOption,
    RoundArgument,
    StudyOption,
    say,
    say_json,
    shown,
    warn,
)

if TYPE_CHECKING:
    from nullband.study.study import Study

_RECORD_OPTIONS = "With --record"
_TABLE_ROWS = 1000
_CELL_CHARACTERS = 200


def _of_a_record(metavar: str, meaning: str) -> object:
    return typer.Option(metavar=metavar, help=meaning, rich_help_panel=_RECORD_OPTIONS)


def report(
    name: RoundArgument,
    question: QuestionOption = None,
    anonymise: Annotated[
        bool,
        typer.Option("--anonymise", "--anonymize", help="Name no vendor, model, version or case."),
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Write the page here instead.")
    ] = None,
    record: Annotated[
        bool, typer.Option("--record", help="Write one page on the certificate, to sign.")
    ] = False,
    error_cost: Annotated[str | None, _of_a_record("COST", "What one error costs.")] = None,
    review_cost: Annotated[str | None, _of_a_record("COST", "What one review costs.")] = None,
    answer_cost: Annotated[
        str | None, _of_a_record("COST", "The model's price a case, if not the round's.")
    ] = None,
    model: Annotated[str | None, _of_a_record("NAME", "The model, if there are several.")] = None,
    served_model: Annotated[
        str | None, _of_a_record("VERSION", "The version, if several answered.")
    ] = None,
    cascade: Annotated[
        bool,
        typer.Option("--cascade", help="The round's cascade.", rich_help_panel=_RECORD_OPTIONS),
    ] = False,
    audit_share: Annotated[
        float | None, _of_a_record("SHARE", "The share audited, if not the policy's.")
    ] = None,
    open_browser: OpenOption = True,
    study: StudyOption = None,
) -> None:
    """Open a round's panel, or write a record to sign."""
    from nullband.core.files import write_file
    from nullband.results.pages import anonymised, clearances, panel_path, single_page
    from nullband.rounds.facts.freshness import panel_warning
    from nullband.study.study import Study

    loaded, costs = Study.load(study), (error_cost, review_cost, answer_cost)
    if record:
        require(not anonymise, "A record names the model and the labellers: leave out --anonymise.")
        chosen = {"model": model, "served_model": served_model, "cascade": cascade}
        path = _write_record(loaded.about(name, question), name, out, costs, audit_share, chosen)
        if open_browser and not out and sys.stdout.isatty():
            webbrowser.open(path.as_uri())
        say(shown(path))
        return
    require(
        not cascade and all(own is None for own in (*costs, model, served_model, audit_share)),
        "Costs, --model, --served-model, --cascade and --audit-share go with --record.",
    )
    loaded = loaded.about(name, question) if question else loaded
    if warning := panel_warning(loaded, loaded.round(name).name):
        warn(warning)
    if anonymise:
        out = (
            out
            or loaded.warehouse
            / "anonymised"
            / f"{loaded.round(name).key if question else name}.html"
        )
        page = outputs.PANEL.at(out.with_suffix(".html") if out.suffix == ".md" else out)
        paths = page, outputs.SUMMARY.at(page.with_suffix(".md"))
        for path, text in zip(paths, anonymised(loaded, name), strict=True):
            write_file(path, text)
            say(shown(path))
        warn("The question and its options stay: read them, and your vendor's terms on publishing.")
        return
    path = panel_path(loaded, name)
    with suppress(NullbandError):  # A panel can outlive its tables.
        warn(clearances(loaded, name)[0])  # Standard output holds only the path, for scripts.
    if out:
        out = outputs.PANEL.at(out)
        write_file(out, single_page(loaded, name))
    elif open_browser and sys.stdout.isatty():
        webbrowser.open(path.as_uri())
    say(shown(out or path))


def _write_record(
    study: "Study",
    name: str,
    out: Path | None,
    costs: tuple[str | None, str | None, str | None],
    audit_share: float | None,
    chosen: dict[str, Any],
) -> Path:
    from nullband.certification.record import record_of
    from nullband.core.files import write_file
    from nullband.report.record import read_prices, record_page, summary
    from nullband.rounds.frozen import OpenRound

    prices = read_prices(*costs)
    facts = record_of(OpenRound.of(study, name), audit_share=audit_share, **chosen)
    usual = study.warehouse / "records" / f"{study.round(name).key}.html"
    require(
        not out or out.suffix.lower() != ".pdf",
        "The record is a web page. Name an .html file, and print that to PDF from a browser.",
    )
    path = outputs.RECORD.at(out or usual)
    write_file(path, record_page(facts, prices))
    warn(summary(facts, prices))
    return path


def sql(
    query: Annotated[
        str, typer.Argument(metavar="QUERY", help="SQL, a .sql file, or - for input.")
    ],
    as_json: JsonOption = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    study: StudyOption = None,
) -> None:
    """Query the warehouse, read-only. Try: "show tables"."""
    from nullband.core.decoding import decode
    from nullband.report.columns import columns
    from nullband.report.sheets import guarded
    from nullband.store import warehouse
    from nullband.study.study import Study

    require(not (as_json and as_csv), "Choose --json or --csv.")
    if query == "-":
        query = decode(sys.stdin.buffer.read(), "The query")
    elif query.lower().endswith(".sql"):
        query = decode(Path(query).read_bytes(), query)
    refresh_tables(loaded := Study.load(study))
    with warehouse.query(loaded, query) as (names, rows):
        if as_json:
            say_json([dict(zip(names, row, strict=True)) for row in rows])
        elif as_csv:
            writer = csv.writer(sys.stdout, lineterminator="\n")
            writer.writerow(names)
            writer.writerows(map(guarded, row) for row in rows)
        else:
            cells = [list(map(_cell, row)) for row in islice(rows, _TABLE_ROWS)]
            if len(names) > 12 and 0 < len(cells) <= 4:  # Too wide to read across.
                say("\n".join(columns(list(zip(names, *cells, strict=True)))), verbatim=True)
            else:
                say("\n".join(columns([names, *cells])), verbatim=True)
            if next(rows, None) is not None:
                warn(f"These are the first {_TABLE_ROWS:,} rows. --csv and --json give them all.")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    text = " ".join(str(value).split()) if isinstance(value, str) else str(value)
    text = "NULL" if value is None else text.lower() if isinstance(value, bool) else text
    return text if len(text) <= _CELL_CHARACTERS else f"{text[:_CELL_CHARACTERS]}…"
