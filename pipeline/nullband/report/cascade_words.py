"""A cascade beside each of its models alone, for the terminal and the panel."""

from nullband.core.question import question_flag
from nullband.report.numbers import money, percent, whole
from nullband.schemas import Tables

HEADER = ("", "Certified share", "Cost per 1,000 cases")
_OBSTACLES = {
    "pilot": 'A pilot certifies nothing. Put the cascade in a round without purpose = "pilot".',
    "unmeasured": "It needs answers from one version each of {first} and {second}, to the same "
    "randomly drawn cases.",
    "first": "{first} is not certified by itself, so it could decide no case before {second}.",
    "barred": "{second} does not discriminate, or its certificate was refuted.",
    "second": "No cutoff of {second} is certified on the cases that {first} leaves. Those are the "
    "hard ones, and they may be too few. The certificate of {first} alone still stands.",
}


def obstacle_sentence(obstacle: str, first: str, second: str) -> str:
    return _OBSTACLES[obstacle].format(first=first, second=second)


def headline(tables: Tables) -> str:
    return "Certified" if tables["cascade"][0]["certified"] else "Not certified"


def sentences(tables: Tables) -> list[str]:
    row = tables["cascade"][0]
    first, second = row["model"], row["other_model"] or ""
    if row["obstacle"]:
        said = [obstacle_sentence(row["obstacle"], first, second)]
    else:
        said = [
            f"{first} decides where it is sure, and hands {percent(row['handed_over_share'])} of "
            f"cases to {second}. A person gets the {percent(1 - (row['automated_share'] or 0))} "
            "that neither decides. Each model reaches the target on the cases that it decides."
        ]
    if row["level"]:
        said.append(f"This is try {row['try_number']} of {second}.")
    if row["n"]:
        said.append(
            f"The figures are on the {whole(row['n'])} cases that both models answered, and the "
            "costs leave out the person."
        )
    if row["certified"]:
        [facts] = tables["rounds"]
        which = facts["round"] + question_flag(facts["question_name"])
        said.append(f"Next: nullband policy {which} --cascade --out cascade.json")
    return said


def cells(tables: Tables) -> list[tuple[str, str, str]]:
    """The rows under `HEADER`."""
    return [
        (
            row["model"] + (f", then {row['other_model']}" if row["other_model"] else " alone"),
            percent(row["automated_share"]) if row["certified"] else "none",
            money(row["cost_per_1000_usd"]),
        )
        for row in tables["cascade"]
        if row["n"]
    ]
