"""What a certificate would promise, for a page's first card: the targets, and the risk."""

from collections import defaultdict

from nullband.core.errors import some
from nullband.report.names import ANSWERS
from nullband.report.numbers import percent
from nullband.schemas import CutoffRow, Tables, VerdictRow
from nullband.stats.levels import PROMISE

RISK = f"At most {PROMISE:.0%} of studies give a false one, through an unlucky sample."
_OTHER_SIDE = {"accept": "reject", "reject": "accept"}
_ANSWERS_NAMED = 6


def target(v: VerdictRow, own: Tables) -> str:
    """From the cutoffs that were tested, since an answer can have a target of its own."""
    tested = own["cutoffs"]
    answers: dict[float, dict[str, None]] = defaultdict(dict)
    for row in tested:
        if row["measure"] == "accuracy":
            answers[row["target"]][_answer(row)] = None
    right = "within one of the label" if v["signal"] == "within_one" else "right"
    # Beside an accuracy, a recall protects a rare answer, and the card says so further down.
    with_accuracy = {row["side"] for row in tested if row["measure"] == "accuracy"}
    recalls = {row["side"]: row["target"] for row in tested if row["side"] not in with_accuracy}
    if len(answers) + len(recalls) > 1:
        aims = [
            f"{percent(share)} {right} where it answers {some(list(names), _ANSWERS_NAMED)}"
            for share, names in sorted(answers.items(), reverse=True)
        ]
    else:
        shares = list(answers) if tested else [v["target"]]
        aims = [
            f"{percent(share)} {right} on the cases that a model decides alone" for share in shares
        ]
    aims += [
        f"to answer {ANSWERS[side]} to at most {percent(round(1 - share, 9))} of the "
        f"{ANSWERS[_OTHER_SIDE[side]]} cases"
        for side, share in recalls.items()
    ]
    return f"Your target is {', and '.join(aims)}."


def _answer(row: CutoffRow) -> str:
    return ANSWERS[row["side"]] if row["option"] is None else f'"{row["option"]}"'
