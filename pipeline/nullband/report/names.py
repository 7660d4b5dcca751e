"""What clearances and answers are called. `status` prints them without loading the statistics."""

CLEARANCES = {"certified": "Certified", "not_yet": "Not yet", "out_of_reach": "Out of reach"}
GUIDED = (
    "This is a guided round: a model was asked first, and its scores picked which cases were "
    "labelled. Agreement and any calibration rest on the random share of the labels alone."
)
ANSWERS = {"accept": '"yes"', "reject": '"no"'}
"""The sides of a yes-or-no question as people read them, since to "accept" can mean spam."""


def answering(side: str, option: str | None, kind: str) -> str:
    """What a cutoff lets the model do. `kind` is the question's type.

    >>> answering("reject", None, "truth"), answering("accept", "billing", "choice")
    ('answer "no"', 'answer "billing"')
    """
    if option is not None:
        return f'answer "{option}"'
    return f"answer {ANSWERS[side]}" if kind == "truth" else "take its answer"


def answers(side: str, option: str | None, kind: str) -> str:
    """The answers that a cutoff lets the model give.

    >>> answers("accept", None, "truth"), answers("accept", None, "choice")
    ('"yes" answers', 'automatic answers')
    """
    if option is not None:
        return f'"{option}" answers'
    return f"{ANSWERS[side]} answers" if kind == "truth" else "automatic answers"


def decisions(kind: str) -> dict[str, str]:
    """What was done with a case, by the decision's name in files."""
    if kind != "truth":
        return {"accept": "answered", "review": "sent to review"}
    return {side: f"answered {name}" for side, name in ANSWERS.items()} | {
        "review": "sent to review"
    }
