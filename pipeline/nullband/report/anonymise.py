"""A round's tables with nothing that names a vendor, a model, a version, a case or a person."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, cast

from nullband.core.question import ONLY_QUESTION
from nullband.core.rows import of_measurement
from nullband.report import agreement, clearance, facts, words
from nullband.report.names import GUIDED
from nullband.report.numbers import error_and_band, fixed, span
from nullband.report.questions import notes
from nullband.report.text import measurement_name
from nullband.schemas import Tables, VerdictRow
from nullband.store.schema import question_column

TITLE = "Anonymised report"
_ABOUT_CASES = (
    *("mistakes", "broken_seals", "gate_errors", "label_changes", "cleanup", "probes"),
    *("differing_cases", "split_cases", "variant_changes", "looks"),
)
_NUMBERED = {
    **dict.fromkeys(("model", "other_model", "teacher", "baseline", "guide"), "model"),
    **dict.fromkeys(("served_model", "other_served_model"), "version"),
    "earlier_model": "earlier model",
    "earlier_variant": "variant",
    "gate": "gate",
    "slice": "slice",
    "deployment": "deployment",
    "label_tools": "labelling tool",
    "earlier_round": "no.",
}
_DROPPED = (
    *("requested_model", "wording", "labellers", "fields", "ruler", "ledger_head"),
    "gate_lines",
)
_FREE_TEXT = ("question", "label", "answer", "value", "decision", "option", "in_words")
_URL = r"\b(?:\w+://|www\.)\S+|\S+@\S+|\b[\w-]+(?:\.[\w-]+)*\.(?:com|org|net|ai|io)\b\S*"
_HOST = re.compile(r"(?:[\w-]+\.)*([\w-]+)\.[a-z]{2,}(?::\d+)?")
_MAKERS = (
    "anthropic claude cohere deepseek gemini gemma gpt grok jev llama mistral ollama openai qwen "
    "typesafe"
)


def anonymise(each: Sequence[Tables], names: Iterable[str]) -> list[Tables]:
    """`each` has every question's tables. A model has the same number in all of them.

    `names` are the study's own words for its models and their hosts. They are struck from the
    questions and their options, which are the only texts that stay.
    """
    versions = (row.get("served_model") or "" for tables in each for row in tables["verdicts"])
    named = _mentions([*names, *versions])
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

    def of_a_question(number: int, tables: Tables) -> Tables:
        """Columns are cleaned by name, whichever table they are in."""
        asked = f"q{number}" if each[1:] else ONLY_QUESTION
        cleaned = {
            name: [clean(row) | {question_column(name): asked} for row in rows]
            if name not in _ABOUT_CASES
            else []
            for name, rows in cast(dict[str, list[dict[str, Any]]], tables).items()
        }
        return cast(Tables, cleaned)

    return [of_a_question(number, tables) for number, tables in enumerate(each, 1)]


def _mentions(names: list[str]) -> re.Pattern[str]:
    """Addresses, whole names, and those parts of a name that are not used as ordinary words.

    A part counts if it names a host or a known maker, or has a capital inside a sentence.

    >>> _mentions(["acme-spam-2"]).sub("[name]", "Spam? Would Acme or acme-spam-2 call it spam?")
    'Spam? Would [name] or [name] call it spam?'
    """
    parts = {part.lower() for name in names for part in re.findall(r"[^\W\d_]{3,}", name)}
    hosts = {found[1] for name in names if (found := _HOST.fullmatch(name))}
    always = {*names, *hosts, *parts.intersection(_MAKERS.split())}

    def any_of(words: set[str]) -> str:
        longest_first = sorted(filter(None, words), key=len, reverse=True)
        return rf"(?i:{'|'.join(map(re.escape, longest_first)) or '(?!)'})(?!\w)"

    as_a_name = rf"(?<=[^.?!:][\s(\"'“‘])(?=[A-Z]){any_of(parts)}"
    return re.compile(rf"(?i:{_URL})|(?<!\w){any_of(always)}|{as_a_name}")


def _plain(text: str) -> str:
    """On one line, and with nothing that Markdown would act on."""
    return re.sub(r"([\\`*_<>\[\]|#&])", r"\\\1", " ".join(text.split()))


def _agreement_lines(v: VerdictRow, own: Tables) -> list[str]:
    said = [*agreement.sentences(v, own), agreement.NO_CALIBRATION, *agreement.warnings(v)]
    lines = [f"### Agreement: {agreement.headline(v)}", "", " ".join(said), ""]
    if cells := agreement.confusion_cells(v, own):
        header, *rows = (f"| {' | '.join(map(_plain, row))} |" for row in cells)
        lines += [header, "|---" * len(cells[0]) + "|", *rows, ""]
    return lines


def markdown_summary(each: Sequence[Tables]) -> str:
    lines = [f"# {TITLE}", ""]
    if each[1:]:
        lines += [" ".join(notes(each)), ""]
    for tables in each:
        [round_] = tables["rounds"]
        heading = f"# Question {round_['question_name']}" if each[1:] else "Question"
        lines += [f"{heading}: {_plain(round_['question'])}", "", *_question_lines(tables)]
    return "\n".join(lines)


def _question_lines(tables: Tables) -> list[str]:
    lines = []
    if facts.is_guided(tables):
        lines += [GUIDED, ""]
    for v in tables["verdicts"]:
        own = of_measurement(tables, v)
        name = measurement_name(v, tables).capitalize()
        lines += [f"## {name}: {clearance.headline(v).lower()}", ""]
        lines += [_plain(" ".join(clearance.paragraphs(v, own))), ""]
        if agreement.is_judge(v):
            lines += _agreement_lines(v, own)
            continue
        lines += [f"### Calibration: {words.HEADLINES[v['verdict']].lower()}", ""]
        lines += [" ".join(words.sentences(v)), ""]
        if not v["n"]:
            continue
        lines += [f"- {hurdle}: {state}; {why}" for hurdle, state, why in words.hurdles(v)]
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
    return [*lines, "## Limits", "", *(f"- {limit}" for limit in facts.limits(tables)), ""]
