"""Where a model is weak, in sentences, and the lines that send those cases to a person."""

from nullband.core.errors import count
from nullband.report.numbers import percent, share_and_interval, whole
from nullband.schemas import SliceRow, SubgroupRow, Tables

TITLE = "Where it errs"
_NAMED = 3


def findings(own: Tables) -> list[str]:
    """The weakest groups, and each slice that was found."""
    groups = _weak_groups(own)
    said = [_of_a_group(row) for row in groups[:_NAMED]]
    if more := len(groups[_NAMED:]):
        said.append(f"The table of groups marks {count(more, 'more weak group')}.")
    guided = any(row["draw"] == "guided" for row in own.get("rounds", []))
    return said + [_of_a_slice(row, guided) for row in own.get("slices", [])]


def advice(own: Tables) -> str:
    """What to do with `gate_lines`."""
    if not own.get("rounds"):
        return (
            "To send the weak cases to a person, paste this into a study's study.toml. Certify "
            "the rest on fresh cases, and not on this file's."
        )
    return (
        "To send the weak cases to a person, paste this into study.toml. That round certifies "
        "the rest on fresh cases. The labels that showed the weakness cannot."
    )


def gate_lines(own: Tables) -> list[str]:
    """For study.toml. A round's gates are frozen, so these go into a new one."""
    found = [row.get("gate_lines") for row in _weak_groups(own)[:_NAMED]]
    found += [row["gate_lines"] for row in own.get("slices", [])]
    if not (gates := list(filter(None, found))):
        return []
    lines, header = [], "[[gates]]"
    for round_ in own.get("rounds", []):
        name, following = round_["round"], f"{round_['round']}-rest"
        if round_["purpose"] == "pilot":
            following = "main"
            lines.append("# In place of main, name the round that follows this pilot.")
        else:
            lines.append(f"[rounds.{following}]  # Add the label file, if {name} has one.")
            lines.append(f"sample = {round_['sealed']}")
        if own.get("gate_audit"):
            lines.append(f"# A round's gates replace the study's, so repeat those of {name} too.")
        header = f"[[rounds.{following}.gates]]"
    for gate in gates:
        lines += [header, *gate.split("\n")]
    return lines


def _weak_groups(own: Tables) -> list[SubgroupRow]:
    weak = (row for row in own.get("subgroups", []) if row.get("weak"))
    return sorted(weak, key=lambda row: row["agreement_high"])


def _of_a_group(row: SubgroupRow) -> str:
    name = " ".join(f"{row['name']}: {row['value']}".split())[:80]
    if row["weak"] == "overall":
        return f'Weak group "{name}": {_against_the_rest(row)}.'
    past = row["past_agreement"], row["past_agreement_low"], row["past_agreement_high"]
    return (
        f'Weak group "{name}": past the cutoff, right in {share_and_interval(*past)} of '
        f"{count(row['past_n'], 'case')}, against {percent(row['past_agreement_elsewhere'])} "
        "elsewhere."
    )


def _of_a_slice(row: SliceRow, guided: bool) -> str:
    said = f"Weak slice, {row['slice']}: {_against_the_rest(row)}."
    if guided:
        said += f" That is among the {whole(row['searched'])} labelled, which are no plain sample."
    return said


def _against_the_rest(row: SliceRow | SubgroupRow) -> str:
    own = share_and_interval(row["agreement"], row["agreement_low"], row["agreement_high"])
    return (
        f"right in {own} of {count(row['n'], 'case')}, against "
        f"{percent(row['agreement_elsewhere'])} elsewhere"
    )
