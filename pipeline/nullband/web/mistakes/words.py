"""One mistake in words, which the terminal and the page share."""

import textwrap
from dataclasses import dataclass

import orjson

from nullband.core.question import ONLY_QUESTION
from nullband.report.names import ANSWERS
from nullband.report.numbers import fixed
from nullband.report.text import WIDTH
from nullband.web.mistakes.listing import NOTHING_SENT, ShownMistake

GONE = "The document is gone, or has changed since it was labelled."
_PAST, _LEFT = "past the cutoff", "left to a person"
_INDENT = " " * 4


@dataclass(frozen=True)
class MistakeCard:
    """`parts` has each text under its heading."""

    case_id: str
    question: str
    model: str
    answer: str
    label: str
    about: str
    parts: dict[str, str]


def side_names(kinds: set[str]) -> dict[str, str]:
    """Each side that questions of these types have, for a filter."""
    if "truth" not in kinds:
        return {"accept": _PAST, "review": _LEFT}
    names = {side: f"{_PAST} for {answer}" for side, answer in ANSWERS.items()}
    if kinds != {"truth"}:
        names["accept"] += " or an option"
    return names | {"review": _LEFT}


def card_of(row: ShownMistake, characters: int) -> MistakeCard:
    """Each text is cut to so many characters."""
    about = [] if row["question"] == ONLY_QUESTION else [row["question"]]
    if row["variant"]:
        about.append(f"variant {row['variant']}")
    if (p := row["probability"]) is not None:
        about.append(f"probability {fixed(p)}")
    about.append(_LEFT if row["side"] == "review" else _PAST)
    about += [f"{name}: {value}" for name, value in row["groups"].items()]
    if row["looks"]:
        about.append(f"its labels, in turn: {', '.join(row['looks'])}")
    if row["labeller"]:
        about.append(f"labelled by {row['labeller']}")
    if row["ambiguous"]:
        about.append("marked ambiguous")
    parts = {
        "Document": GONE if row["document"] is None else row["document"],
        "Sent": _sent(row),
        "Note": row["note"],
        "Reasoning": row["reasoning"],
    }
    texts = {heading: _cut(text, characters) for heading, text in parts.items() if text}
    names = (row["case_id"], row["question"], row["model"], row["answer"], row["label"])
    return MistakeCard(*names, " · ".join(about), texts)


def as_lines(card: MistakeCard) -> str:
    """Every line of a text is indented, so that none can pass for another case."""
    title = f"{card.case_id}   {card.model} said {card.answer}, and the label is {card.label}"
    lines = [title.replace("\n", " "), f"  {' '.join(card.about.split())}"]
    for heading, text in card.parts.items():
        lines.append(f"  {heading}")
        for line in text.splitlines():
            lines += textwrap.wrap(line, WIDTH, initial_indent=_INDENT, subsequent_indent=_INDENT)
    return "\n".join(lines)


def _sent(row: ShownMistake) -> str | None:
    """A file of answers was sent nothing, which is not worth saying of every case."""
    if row["sent"] is None:
        return None if row["not_sent"] == NOTHING_SENT else row["not_sent"]
    fields = orjson.loads(row["sent"])
    if not isinstance(fields, dict):
        return row["sent"]
    if list(fields.values()) == [row["document"]]:
        return "The document, unchanged."
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else orjson.dumps(value).decode()}"
        for name, value in fields.items()
    )


def _cut(text: str, characters: int) -> str:
    if len(text) <= characters:
        return text
    return f"{text[:characters]}… ({len(text) - characters:,} more characters: --out has them)"
