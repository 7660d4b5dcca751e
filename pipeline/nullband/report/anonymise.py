"""A round's tables with nothing that names a vendor, a model, a version, a case or a person."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, cast

from nullband.core.rows import of_measurement
from nullband.report import clearance, facts, words
from nullband.report.names import GUIDED
from nullband.report.numbers import error_and_band, fixed, span
from nullband.schemas import Tables

TITLE = "Anonymised report"
_ABOUT_CASES = (
    *("mistakes", "broken_seals", "gate_errors", "label_changes", "cleanup", "probes"),
    "differing_cases",
)
_NUMBERED = {
    **dict.fromkeys(("model", "other_model", "teacher", "baseline"), "model"),
    **dict.fromkeys(("served_model", "other_served_model"), "version"),
    "earlier_model": "earlier model",
    "earlier_variant": "variant",
    "gate": "gate",
    "earlier_round": "no.",
}
_DROPPED = ("requested_model", "wording", "labellers", "fields", "ruler")
_FREE_TEXT = ("question", "label", "answer", "value", "decision", "option")
_URL = r"\b(?:\w+://|www\.)\S+|\S+@\S+|\b[\w-]+(?:\.[\w-]+)*\.(?:com|org|net|ai|io)\b\S*"


def anonymise(tables: Tables, names: Iterable[str]) -> Tables:
    """`names` are the study's own words for its models and their hosts.

    They are struck from the question and its options, which are the only texts that stay.
    """
    known = [*names, *(row.get("served_model") or "" for row in tables["verdicts"])]
    parts = {word for name in known for word in (name, *re.findall(r"[^\W\d_]{3,}", name)) if word}
    longest_first = "|".join(map(re.escape, sorted(parts, key=len, reverse=True))) or "(?!)"
    named = re.compile(rf"{_URL}|(?<!\w)(?:{longest_first})(?!\w)", re.IGNORECASE)
    numbers: dict[str, dict[str, int]] = defaultdict(dict)

    def numbered(kind: str, name: str) -> str:
        return f"{kind} {numbers[kind].setdefault(name, len(numbers[kind]) + 1)}"

    def clean(row: dict[str, Any]) -> dict[str, Any]:
        row = row | {key: None for key in _DROPPED if key in row} | {"round": "ROUND"}
        row |= {key: numbered(kind, row[key]) for key, kind in _NUMBERED.items() if row.get(key)}
        if row.get("kind") == "group":
            row["value"] = numbered("group", f"{row['name']}:{row['value']}")
            row["name"] = numbered("grouping", row["name"])
        elif "requested_model" in row and row["kind"] not in ("recorded", "local"):
            row["kind"] = "asked"
        return row | {key: named.sub("[name]", row[key]) for key in _FREE_TEXT if row.get(key)}

    # Columns are cleaned by name, whichever table they are in.
    plain = cast(dict[str, list[dict[str, Any]]], tables)
    cleaned = {
        name: [] if name in _ABOUT_CASES else list(map(clean, plain[name])) for name in plain
    }
    return cast(Tables, cleaned)


def _plain(text: str) -> str:
    """On one line, and with nothing that Markdown would act on."""
    return re.sub(r"([\\`*_<>\[\]|#&])", r"\\\1", " ".join(text.split()))


def markdown_summary(tables: Tables) -> str:
    [round_] = tables["rounds"]
    question = _plain(round_["question"])
    lines = [f"# {TITLE}", "", f"Question: {question}", ""]
    lines += [GUIDED, ""] * facts.is_guided(tables)
    for v in tables["verdicts"]:
        own = of_measurement(tables, v)
        lines += [f"## {v['model'].capitalize()}: {clearance.headline(v).lower()}", ""]
        lines += [_plain(" ".join(clearance.paragraphs(v, own))), ""]
        lines += [f"### Calibration: {words.HEADLINES[v['verdict']].lower()}", ""]
        lines += [" ".join(words.sentences(v)), ""]
        if not v["n"]:
            continue
        lines += [f"- {name}: {state}; {why}" for name, state, why in words.hurdles(v)]
        lines += ["", "| | Brier | Gain, 95% interval | Calibration error |", "|---|---|---|---|"]
        lines += [
            f"| {words.PREDICTORS[row['predictor']]} | {fixed(row['brier'], 4)} | "
            f"{span(row['gain_low'], row['gain_high'], 4, '+')} | "
            f"{error_and_band(row['ece'], row['band'])} |"
            for row in own["baselines"]
        ]
        lines += [
            "",
            " ".join([words.agreement(v), *words.inversions(own)]),
            "",
        ]
    return "\n".join(
        [*lines, "## Limits", "", *(f"- {limit}" for limit in facts.limits(tables)), ""]
    )
