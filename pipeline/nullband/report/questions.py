"""A round's several questions side by side, a row for each."""

import textwrap
from collections.abc import Mapping, Sequence

from nullband.core.rows import Tables
from nullband.report import clearance
from nullband.report.columns import columns
from nullband.report.numbers import percent, whole
from nullband.report.pages import page
from nullband.report.text import WIDTH, measurement_name
from nullband.stats.levels import PROMISE

_HEADER = ("Question", "Model", "May it act alone?", "Cases", "Calibration")


def overview(each: Mapping[str, Tables]) -> str:
    asked = list(each.values())
    said = (textwrap.fill(note, WIDTH) for note in notes(asked))
    return "\n".join([*columns([_HEADER, *_rows(asked)], right=[3]), "", *said])


def overview_page(name: str, each: Mapping[str, Tables]) -> str:
    return page(
        "questions.html", title=name, overview=overview_values(list(each.values()), "{}/panel.html")
    )


def overview_values(each: Sequence[Tables], link: str) -> dict[str, object]:
    """For overview.html. `link` leads to a question's panel, with {} for its name."""
    texts = {_name(tables): tables["rounds"][0]["question"] for tables in each}
    return {
        "header": _HEADER,
        "rows": _rows(each),
        "notes": notes(each),
        "texts": texts,
        "link": link,
    }


def _name(tables: Tables) -> str:
    return str(tables["rounds"][0]["question_name"])


def _rows(each: Sequence[Tables]) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for tables in each:
        measured = [
            (
                measurement_name(v, tables),
                clearance.headline(v),
                whole(v["n"]),
                v["verdict"].replace("_", " "),
            )
            for v in tables["verdicts"]
        ]
        rows += [(_name(tables), *row) for row in measured or [("", "Not measured", "", "")]]
    return rows


def notes(each: Sequence[Tables]) -> list[str]:
    first = each[0]
    together = [
        f"{measurement_name(row, first)} may answer all {len(each)} questions alone on "
        f"{percent(row['all_automated_share'])} of the {whole(row['n'])} cases measured for all."
        for row in first["joint_automation"]
    ]
    return [
        *together,
        f"Each certificate holds on its own, and is false at most {PROMISE:.0%} of the time. The "
        f"chance that any of {len(each)} is false can reach {min(1, PROMISE * len(each)):.0%}.",
    ]
