"""The question that a judge and a person both answered, as far as their cells show it."""

from dataclasses import replace

from nullband.core import limits
from nullband.core.choices import option_key, true_option
from nullband.core.errors import NullbandError, require, some
from nullband.core.question import Question
from nullband.core.values import is_missing, parse_number, parse_outcome
from nullband.inputs.columns import signs
from nullband.inputs.columns.mapping import JudgeColumns
from nullband.inputs.tables.table import Table, quoted

YES_OR_NO = Question("Is it true?")
_RARE = 0.02


def judge_question(table: Table, judge: JudgeColumns, outcome: str | None) -> Question:
    """Yes or no, if that is what the person gave. Else a choice among the answers of both."""
    said, given = _classes(table, *judge.answers), _classes(table, *filter(None, [outcome]))
    others = {key for key in said if not signs.is_outcome(key)}
    source = outcome if outcome and given else judge.answers[0]
    has_other_classes = signs.share_among(table, source, others) >= _RARE
    if signs.mostly(table, source, signs.is_outcome) and not has_other_classes:
        return YES_OR_NO
    if given:
        shared = min(signs.share_among(table, name, set(given)) for name in judge.answers)
        require(
            shared > 0.5 and others and not judge.scale.grades,
            f"{table.name}: the judge's answers in {some(list(map(quoted, judge.answers)))} "
            f'({some(list(said.values()), 5)}) are not the classes of "{outcome}" '
            f"({some(list(given.values()), 5)}). Give both the same names, or say which of the "
            "person's answers mean yes, as in --true 4,5.",
        )
    elif judge.scale.grades:
        return YES_OR_NO
    names = said | given
    require(
        2 <= len(names) <= limits.OPTIONS,
        f"{table.name}: a judge's answers need 2 to {limits.OPTIONS} classes, and "
        f'"{judge.answers[0]}" has {len(names):,}. Check --answer.',
    )
    order = sorted(names, key=lambda key: (len(key) if key.isdecimal() else 99, key))
    return Question("Which?", "choice", tuple(k if k.isdecimal() else names[k] for k in order))


def meaning_yes(
    table: Table, judge: JudgeColumns, outcome: str, true: str
) -> tuple[dict[str, bool | None], JudgeColumns]:
    """Whether each of the person's cells is among the `true` answers, such as "4,5".

    The judge comes with the grades that turn its answers the same way.
    """
    given = _classes(table, outcome)
    yes = {option_key(part) for part in ([true] if option_key(true) in given else true.split(","))}
    require(
        yes < given.keys(),
        f'{table.name}: the outcome column "{outcome}" holds '
        f'{some(list(given.values()), 8) or "nothing"}. --true is "{true}", and must name some of '
        "these, but not all.",
    )
    cells = (cell for cell in set(table.columns[outcome]) if not is_missing(cell))
    known: dict[str, bool | None] = {cell: option_key(cell) in yes for cell in cells}
    grades = judge.scale.grades or _grades_towards(yes, given, _classes(table, *judge.answers))
    return known, replace(judge, scale=replace(judge.scale, grades=grades))


def _grades_towards(yes: set[str], given: dict[str, str], said: dict[str, str]) -> tuple[str, ...]:
    """Empty where the judge's own yes, or its highest grade, already points to the person's."""
    no = given.keys() - yes
    if len(given) == 2 and 2 * len(said.keys() & given.keys()) > len(given | said):
        return given[min(no)], given[min(yes)]
    heights = {key: _height(key) for key in given}
    if None in heights.values():
        return ()
    if min(heights[key] or 0 for key in yes) > max(heights[key] or 0 for key in no):
        return ()
    verdicts = list(said.values())
    if (true := true_option(verdicts)) is None:
        raise NullbandError(
            f"--true names {some(sorted(yes))}, and not the highest of the person's answers. Give "
            "the judge's scale from the surest no to the surest yes, as in --grades 5,1."
        )
    return verdicts[true], verdicts[1 - true]


def _height(answer: str) -> float | None:
    number = parse_number(answer)
    return number[0] if number else parse_outcome(answer)


def _classes(table: Table, *names: str) -> dict[str, str]:
    """Each class in its first spelling, by its key."""
    cells = dict.fromkeys(cell for name in names for cell in table.columns[name])
    found: dict[str, str] = {}
    for cell in cells:
        if not is_missing(cell):
            found.setdefault(option_key(cell), cell.strip())
    return found
