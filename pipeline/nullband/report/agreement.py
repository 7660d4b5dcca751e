"""A judge without probabilities in sentences and cells: how it agrees with the labels."""

from collections.abc import Sequence

from nullband.core.errors import count
from nullband.core.rows import where
from nullband.report.numbers import NONE, fixed, percent, share_and_interval, span, whole
from nullband.schemas import ConfusionRow, SubgroupRow, Tables, VerdictRow
from nullband.stats.calibration.verdict import NO_PROBABILITIES

Cells = list[tuple[str, ...]]

NO_CALIBRATION = "A judge states no probabilities, so it has no calibration to check."
MOST_ANSWERS = 6
"""With more answers than this, the confusion table has no column for each."""

_LISTED = 24
YES_OR_NO = {"true": "yes", "false": "no"}


def is_judge(v: VerdictRow) -> bool:
    return v["verdict"] == NO_PROBABILITIES


def spoken(v: VerdictRow, label: str) -> str:
    return YES_OR_NO.get(label, label) if v["question_type"] == "truth" else label


def headline(v: VerdictRow) -> str:
    if not v["n"]:
        return "Not measured"
    return share_and_interval(v["agreement"], v["agreement_low"], v["agreement_high"])


def kappa(v: VerdictRow) -> str:
    if v.get("kappa") is None:
        return NONE
    return f"{fixed(v['kappa'], 2)} ({span(v['kappa_low'], v['kappa_high'], 2)})"


def sentences(v: VerdictRow, own: Tables) -> list[str]:
    """The judge beside the labels, beside a constant, and beside chance."""
    if not v["n"]:
        among = " of the random share" if v.get("cutoff_method") == "guided" else ""
        return [f"No case{among} is measured, so there is no figure of agreement."]
    agreed = f"{whole(v['n'] - v['disagreements'])} of {count(v['n'], 'case')}"
    said = [f"The judge agrees with the labels in {agreed}."]
    for row in where(own["baselines"], predictor="constant"):
        said.append(f"A constant answer would agree in {percent(row['agreement'])}.")
    if v["kappa"] is not None:
        said.append(f"Cohen's kappa is {kappa(v)}, where 0 is chance.")
    if ties := v["ties"]:
        said.append(f"In {count(ties, 'case')} it is tied between answers, which is no agreement.")
    return said


def warnings(v: VerdictRow) -> list[str]:
    said = []
    if (first := v.get("first_sealed_agreement")) is not None:
        said.append(f"With the broken seals kept as first sealed, it agrees in {percent(first)}.")
    if v["n"] and v["lost"]:
        said.append(
            f"These figures leave out {count(v['lost'], 'lost case')} ({percent(v['lost_share'])})."
        )
    if v["n"] and v["kappa_high"] is not None and v["kappa_high"] < 0:
        said.append("It agrees less than chance would: the answers or the labels may be swapped.")
    return said


def confusion_cells(v: VerdictRow, own: Tables) -> Cells:
    """A header, and for each label what the judge answered and how many of its cases it caught."""
    rows = own.get("confusion", [])
    answers = dict(sorted((row["answer_order"], row["answer"]) for row in rows))
    if len(answers) > MOST_ANSWERS:
        answers = {}
    cells = [_of_a_label(v, own_rows, list(answers)) for own_rows in _by_label(rows)[:_LISTED]]
    named = (_answer_heading(v, rows, place, name) for place, name in answers.items())
    return [("Label", "Cases", *named, "Caught (95% interval)"), *cells] if cells else []


def group_cells(own: Tables) -> Cells:
    """A header, and the groups, those with the least agreement first."""
    rows = sorted(_groups(own), key=lambda row: (row["name"], row["agreement"]))
    if len(rows) > _LISTED:
        rows = sorted(rows, key=lambda row: (not row["weak"], row["agreement_high"]))[:_LISTED]
    if not rows:
        return []
    header = ("Group", "Cases", "Agreement (95% interval)", "Past the cutoff", "Agreement there")
    cells = [header, *map(_of_a_group, rows)]
    says_more = any(0 < row["past_n"] < row["n"] for row in rows)
    return cells if says_more else [row[:3] for row in cells]


def past_the_cutoff(v: VerdictRow) -> str:
    if v["clearance"] == "certified":
        return "The certificate is for all cases past the cutoff together, and not for each group."
    return "No cutoff is certified, so these are the cases past the best one that was tested."


def _groups(own: Tables) -> list[SubgroupRow]:
    return where(own.get("subgroups", []), kind="group")


def not_listed(own: Tables) -> list[str]:
    """Where a table was cut short."""
    sizes = {
        "confusion": (len(_by_label(own.get("confusion", []))), "labels"),
        "subgroups": (len(_groups(own)), "groups"),
    }
    return [
        f"{_LISTED} of {whole(size)} {what} are listed. The table {table} has them all."
        for table, (size, what) in sizes.items()
        if size > _LISTED
    ]


def _by_label(rows: Sequence[ConfusionRow]) -> list[list[ConfusionRow]]:
    places = sorted({row["label_order"] for row in rows})
    return [where(rows, label_order=place) for place in places]


def _answer_heading(v: VerdictRow, rows: Sequence[ConfusionRow], place: int, name: str) -> str:
    is_tie = v["ties"] and place == max(row["answer_order"] for row in rows)
    return "Tied" if is_tie else f"Says {_short(spoken(v, name), 16)}"


def _of_a_label(v: VerdictRow, rows: list[ConfusionRow], answers: list[int]) -> tuple[str, ...]:
    counts = {row["answer_order"]: row["n"] for row in rows}
    [caught] = where(rows, answer_order=rows[0]["label_order"])
    return (
        _short(spoken(v, caught["label"]), 30),
        whole(sum(counts.values())),
        *(whole(counts.get(place, 0)) for place in answers),
        share_and_interval(caught["share"], caught["share_low"], caught["share_high"]),
    )


def _of_a_group(row: SubgroupRow) -> tuple[str, ...]:
    agreement = share_and_interval(row["agreement"], row["agreement_low"], row["agreement_high"])
    name = _short(f"{row['name']}: {row['value']}", 40)
    past = row["past_agreement"], row["past_agreement_low"], row["past_agreement_high"]
    return (
        f"{name} (weak)" if row["weak"] else name,
        whole(row["n"]),
        agreement,
        whole(row["past_n"]),
        share_and_interval(*past) if row["past_n"] else NONE,
    )


def _short(text: str, most: int) -> str:
    return " ".join(text.split())[:most]
