"""Where a report sends its reader for the mistakes' text, which no report holds."""

import shlex

from nullband.core.question import ONLY_QUESTION
from nullband.schemas import Tables, VerdictRow

ON_THE_PANEL = 10
"""How many of each measurement's are listed there."""


def command(v: VerdictRow, own: Tables) -> str | None:
    """None if there are no mistakes, or if the pairs came from a file and not from a round."""
    if not (own.get("mistakes") and own.get("rounds")):
        return None
    [round_] = own["rounds"]
    words = ["nullband", "mistakes", round_["round"]]
    if round_["question_name"] != ONLY_QUESTION:
        words += ["--question", round_["question_name"]]
    if len(own.get("models", [])) > 1:
        words += ["--model", v["model"]]
    return shlex.join(words)


def pointer(v: VerdictRow, own: Tables) -> str | None:
    found = command(v, own)
    return found and f"Every mistake, with its text: {found}"
