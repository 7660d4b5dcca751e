"""The ranking of a round's models, and their standing against a baseline, in words."""

import textwrap
from collections.abc import Sequence
from itertools import compress

from nullband.core.errors import count
from nullband.core.rows import Row, where
from nullband.report import words
from nullband.report.columns import columns
from nullband.report.numbers import NONE, about, error_and_band, money, percent, whole
from nullband.stats.calibration.verdict import NO_PROBABILITIES

HEADER = (
    *("Model", "Certified", "Cases", "Failed or unanswered", "Agreement", "Calibration"),
    *("Calibration error", "Cost per 1,000", "Median ms", "95th ms"),
)
KEY = (
    "Certified is the share of cases that a model may decide alone. Agreement with your labels is "
    "on the cases that all the models answered, and the other figures are on each model's own. "
    "The order alone proves no difference."
)
_STANDINGS = {"no_worse": "no worse", "worse": "worse", "not_shown": "not shown yet"}
_HELD_BACK = {
    "pilot": "A pilot is for exploring, so no model passes it. Compare on a round that measures.",
    "lost_cases": "More labels will not help while so many cases could hide a difference.",
    "unanswered": "More labels will not help while it leaves so many cases unanswered.",
}
_CASES_LISTED = 10


def name_of(row: Row, ranking: Sequence[Row]) -> str:
    """The version is named only where it tells two rows apart."""
    several = len(where(ranking, model=row["model"])) > 1
    return f"{row['model']} ({row['served_model']})" if several else str(row["model"])


def standing(switch: Row) -> str:
    return "better" if switch["better"] else _STANDINGS[switch["standing"]]


def ranking_table(ranking: Sequence[Row]) -> list[tuple[str, ...]]:
    """The header and each model's cells, without the columns that say nothing of any model."""
    judges = all(row["verdict"] == NO_PROBABILITIES for row in ranking)
    rows = _ranking_cells(ranking)
    shown = [
        set(cells) != {NONE} and not (judges and name == "Calibration")
        for name, *cells in zip(HEADER, *rows, strict=True)
    ]
    return [tuple(compress(cells, shown)) for cells in (HEADER, *rows)]


def _ranking_cells(ranking: Sequence[Row]) -> list[tuple[str, ...]]:
    return [
        (
            f"{row['rank']}. {name_of(row, ranking)}",
            percent(row["automated_share"]) if row["automated_share"] else "none",
            whole(row["measured"]),
            whole(row["unanswered"]),
            _agreement(row),
            words.HEADLINES[row["verdict"]].lower() if row["verdict"] else NONE,
            error_and_band(row["ece"], row["band"]),
            money(row["cost_per_1000_usd"]),
            whole(row["latency_median_ms"]),
            whole(row["latency_p95_ms"]),
        )
        for row in ranking
    ]


def _agreement(row: Row) -> str:
    fewer = f" of {whole(row['n'])} shared" if 0 < row["n"] < row["measured"] else ""
    return percent(row["agreement"]) + fewer


def explanation(switch: Row) -> str:
    baseline, said = switch["baseline"], []
    if switch["n_paired"]:
        said.append(
            f"On {count(switch['n_paired'], 'case')} that both answered, it alone is right in "
            f"{switch['wins']:,} and {baseline} alone in {switch['losses']:,}. Its agreement "
            f"differs by {_points(switch['difference'])} percentage points (95% interval "
            f"{_points(switch['difference_low'])} to {_points(switch['difference_high'])}). "
            f"No worse means that the whole interval is above {-100 * switch['margin']:zg}, and "
            "better that it is above 0."
        )
    else:
        said.append("There is no case that both answered.")
    if switch["n_paired"] and switch["any_looks"]:
        said.append("The interval is wide enough to hold however often you look.")
    if unanswered := switch["unanswered"]:
        said.append(f"It gave no answer to {count(unanswered, 'case')} that {baseline} answered.")
    if unknown := switch["unknown"]:
        said.append(f"For {count(unknown, 'case')}, a label or {baseline}'s answer is lacking.")
    if unanswered or unknown:
        said.append(
            f"With what is not known counted in {baseline}'s favour, the interval starts at "
            f"{_points(switch['worst_low'])}."
        )
    if switch["held_back_by"]:
        said.append(_HELD_BACK[switch["held_back_by"]])
    elif more := switch["labels_to_settle"]:
        said.append(f"If new cases go like these, about {about(more)} more labels would settle it.")
    elif switch["standing"] == "not_shown" and switch["n_paired"]:
        said.append("The difference is too close to the margin to say how many labels settle it.")
    return " ".join(said)


def _points(share: float) -> str:
    return f"{100 * share:+z.1f}"


def comparison(title: str, ranking: Sequence[Row], switches: list[Row], cases: list[Row]) -> str:
    """For the terminal, where the models run across so that ten figures fit."""
    across = columns(list(zip(*ranking_table(ranking), strict=True)))
    blocks = [[title, *across], textwrap.wrap(KEY, 100)]
    for switch in switches:
        name = name_of(switch, ranking)
        lines = [f"{name} against {switch['baseline']}   {standing(switch).upper()}"]
        own = where(cases, model=switch["model"], served_model=switch["served_model"])
        blocks.append(lines + textwrap.wrap(explanation(switch), 100) + _cases(name, switch, own))
    return "\n\n".join("\n".join(block) for block in blocks)


def _cases(name: str, switch: Row, cases: list[Row]) -> list[str]:
    rows = [
        [
            " ".join((row[key] or NONE).split())[:40]
            for key in ("case_id", "label", "answer", "baseline_answer")
        ]
        for row in cases[:_CASES_LISTED]
    ]
    header = ["Where they differ", "Label", name, switch["baseline"]]
    lines = columns([header, *rows]) if rows else []
    if len(cases) > _CASES_LISTED:
        lines.append("  --json and the table differing_cases list more.")
    return lines
