"""The true rate in words and cells. The rows are one measurement's, from the table `rates`."""

import textwrap
from collections.abc import Sequence

from nullband.core.errors import count
from nullband.report.columns import columns
from nullband.report.numbers import NONE, percent, whole
from nullband.schemas import RateRow

HEADER = ("", "Cases", "Labels", "True rate", "Model", "Labels alone")
_LISTED = 12
_WHY = {
    "not_declared": "It needs labelled cases that were picked at random. If they were, add "
    "--sampled-at-random, or set sampled_at_random in Python or in the round.",
    "not_random": "The labelled cases are not a random sample of all the cases. Label one that is.",
    "vanished": "Some answered cases have left the corpus, so the rest are no random sample.",
    "no_labels": "No case of the random sample has a usable label yet.",
    "partly_answered": "The model's answers cannot narrow it, since the unlabelled cases lack an "
    "answer more often than the labelled ones. Give it an answer to every case.",
    "answers_changed": "The model's answers cannot narrow it, since its file no longer has the "
    "answers that were measured. Add the file as a new model.",
    "unreadable": "The model's answers cannot narrow it, since a gate or a weight fails on some "
    "document that was not drawn.",
    "no_weights": "The model's answers cannot narrow it, since unlabelled rows lack a weight.",
    "hidden": "The model's answers do not narrow it, since that could give away its answer to a "
    "case that has no label.",
}


def overall(rates: Sequence[RateRow]) -> list[RateRow]:
    return [row for row in rates if row["kind"] == "all"]


def headline(rates: Sequence[RateRow]) -> str:
    first, *others = overall(rates)
    if first["rate"] is None:
        return "Not known"
    if others:
        return "For each option"
    return f"{_with_interval(first['rate'], first['rate_low'], first['rate_high'])} are yes"


def sentences(rates: Sequence[RateRow]) -> list[str]:
    first, *others = overall(rates)
    why = first["held_back_by"]
    if first["rate"] is None:
        return [_WHY[why or "no_labels"]]
    labels = count(first["labelled"], "random label")
    if why:
        said = [f"From {labels} alone, with a 95% interval."]
    else:
        said = [f"From {labels} and the model's answers, over {whole(first['cases'])} cases."]
    if not others and first["raw_rate"] is not None:
        said.append(f"The model itself says yes to {percent(first['raw_rate'])}.")
    if not others and not why:
        said.append(f"The labels alone give {_labels_alone(first)}.")
    if first["lost"]:
        said.append(f"The interval allows for any label on {count(first['lost'], 'lost case')}.")
    if why in _WHY:
        said.append(_WHY[why or ""])
    elif any(row["held_back_by"] == "hidden" for row in rates):
        said.append("A group rests on its labels alone where it could give a hidden answer away.")
    return said


def listed(rates: Sequence[RateRow]) -> list[RateRow]:
    """The rows for a table or a chart: the commonest options, or else the whole and its groups."""
    first, *others = overall(rates)
    if first["rate"] is None:
        return []
    if others:
        groups = [row for row in rates if row["kind"] == "group"]
        return sorted([first, *others], key=lambda row: -(row["rate"] or 0)) + groups
    return sorted(rates, key=lambda row: (row["kind"] != "all", row["name"], -row["cases"]))


def is_worth_a_chart(rates: Sequence[RateRow]) -> bool:
    """One figure from the labels alone is told in a sentence."""
    rows = listed(rates) if rates else []
    return len(rows) > 1 or any(row["held_back_by"] is None for row in rows)


def name_of(row: RateRow, rates: Sequence[RateRow]) -> str:
    parts = [f"{row['name']}: {row['value']}"] if row["kind"] == "group" else []
    if any(other["option"] != row["option"] for other in rates[:2]):
        parts.append(row["option"])
    return " ".join(", ".join(parts).split()) or "All cases"


def cells(rates: Sequence[RateRow], most: int) -> list[tuple[str, ...]]:
    return [
        (
            name_of(row, rates)[:32],
            whole(row["cases"]),
            whole(row["labelled"]),
            _with_interval(row["rate"], row["rate_low"], row["rate_high"]),
            percent(row["raw_rate"]),
            _labels_alone(row),
        )
        for row in listed(rates)[:most]
    ]


def lines(rates: Sequence[RateRow], width: int) -> list[str]:
    """For the terminal."""
    if not rates:
        return []
    said = textwrap.wrap(" ".join(sentences(rates)), width, break_on_hyphens=False)
    found, rows = [f"True rate   {headline(rates)}", *said], len(listed(rates))
    if rows > 1:
        found += columns([HEADER, *cells(rates, _LISTED)], right=[1, 2])
    if rows > _LISTED:
        found.append(f"  and {rows - _LISTED:,} more, in the table rates")
    return found


def _labels_alone(row: RateRow) -> str:
    return _with_interval(row["labels_rate"], row["labels_rate_low"], row["labels_rate_high"])


def _with_interval(share: float | None, low: float | None, high: float | None) -> str:
    return NONE if share is None else f"{percent(share)} ({percent(low)} to {percent(high)})"
