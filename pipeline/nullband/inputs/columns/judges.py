"""A judge's verdicts, grades and words of confidence in a table, as scores."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from nullband.core.errors import NullbandError, require, some
from nullband.core.judges import JudgeScale, usual_ends, usual_order
from nullband.core.question import InvalidAnswer, Probabilities, Question
from nullband.core.values import is_missing, parse_number, parse_outcome
from nullband.inputs.columns.mapping import JudgeColumns
from nullband.inputs.columns.probabilities import read_probabilities
from nullband.inputs.tables.table import Table, quoted

# A few faulty cells do not change what a column holds: their rows are named.
_MOST, _RARE = 0.8, 0.02
_HIGHEST_RATING = 10


@dataclass(frozen=True)
class JudgeScores:
    """`scores` has None where a row is blank or invalid, and `invalid` says why, by position.

    `columns` has the whole scale, which reads the same cells alike in any later table.
    `votes` counts each row's votes that are not blank.
    """

    scores: list[Probabilities | None]
    invalid: dict[int, str]
    columns: JudgeColumns
    votes: list[int]


def read_judge(table: Table, columns: JudgeColumns, question: Question) -> JudgeScores:
    """The columns are named as the table spells them.

    >>> table = Table("t", {"grade": ["5", "2", "", "four"] * 2 + ["1"] * 9}, range(17))
    >>> found = read_judge(table, JudgeColumns(("grade",)), Question("Good?"))
    >>> found.scores[:4], found.columns.scale.grades
    ([1.0, 0.25, None, None], ('1', '5'))
    >>> found.invalid[3]
    'the answer is not a grade from 1 to 5 ("four")'
    """
    votes = len(columns.answers)
    require(
        len(columns.confidences) in (0, votes),
        f"Name one column of confidence for each of the answers ({some(columns.answers)}), in the "
        "same order, or name none.",
    )
    scale = _with_confidence(table, columns.confidences, columns.scale)
    if question.type == "truth" and not scale.grades:
        scale = replace(scale, grades=_grades(_filled(table, columns.answers)))
    return judge_scores(table, replace(columns, scale=scale), question)


def judge_scores(table: Table, columns: JudgeColumns, question: Question) -> JudgeScores:
    """On exactly the scale that `columns` has, whatever the cells look like."""
    scale, votes = columns.scale, len(columns.answers)
    names = (*columns.answers, *columns.confidences)
    rows = list(zip(*(table.columns[name] for name in names), strict=True))
    scores: dict[tuple[str, ...], Probabilities | None] = {}
    problems: dict[tuple[str, ...], str] = {}
    for cells in set(rows):
        try:
            scores[cells] = scale.scores(question, cells[:votes], cells[votes:])
        except InvalidAnswer as error:
            problems[cells] = f"{error} ({some(list(map(quoted, cells)))})"
    invalid = {i: problems[cells] for i, cells in enumerate(rows) if cells in problems}
    given = {cells: scale.votes(question, cells[:votes], cells[votes:]) for cells in scores}
    counts = [given.get(cells, 0) for cells in rows]
    columns = replace(columns, words=_words(_filled(table, columns.answers)))
    return JudgeScores(list(map(scores.get, rows)), invalid, columns, counts)


def _words(cells: Counter[str]) -> tuple[str, str]:
    """The commonest spelling of each answer, unless it is one for programs, such as 1 or true."""
    found = {False: "no", True: "yes"}
    for cell, _ in reversed(cells.most_common()):
        word, outcome = cell.strip().lower(), parse_outcome(cell)
        if outcome is not None and word.isalpha() and word[1:] and word not in ("true", "false"):
            found[outcome] = word
    return found[False], found[True]


def states_probability(table: Table, confidence: str) -> bool:
    """Whether a column of confidence holds shares or percentages, and not words or ratings."""
    numbers = _numbers(_filled(table, [confidence]))
    signed = any("%" in cell for cell in set(table.columns[confidence]))
    return bool(numbers) and (signed or not _are_ratings(numbers))


def _filled(table: Table, names: Sequence[str]) -> Counter[str]:
    cells = Counter(cell for name in names for cell in table.columns[name])
    return Counter({cell: times for cell, times in cells.items() if not is_missing(cell)})


def _numbers(cells: Counter[str]) -> Counter[float]:
    """Empty unless most of the cells are numbers."""
    numbers: Counter[float] = Counter()
    for cell, times in cells.items():
        if number := parse_number(cell):
            numbers[number[0]] += times
    return _without_codes(numbers) if numbers.total() >= _MOST * cells.total() else Counter()


def _without_codes(numbers: Counter[float]) -> Counter[float]:
    """A -1 or a rare 99 among ratings marks a failure, and must not stretch their scale."""
    high = sum(times for number, times in numbers.items() if number > _HIGHEST_RATING)
    codes = [number for number in numbers if number > _HIGHEST_RATING]
    if high >= _RARE * numbers.total():
        codes = []
    if numbers and max(numbers) > 2 and [number for number in numbers if number < 0] == [-1]:
        codes.append(-1)
    return Counter({number: times for number, times in numbers.items() if number not in codes})


def _are_ratings(numbers: Counter[float]) -> bool:
    return all(map(float.is_integer, numbers)) and 1 < max(numbers) <= _HIGHEST_RATING


def _grades(cells: Counter[str]) -> tuple[str, ...]:
    """The ends of the scale, if the answers are numbers and not just yes and no."""
    numbers = _numbers(cells)
    others = sum(times for cell, times in cells.items() if parse_outcome(cell) is None)
    if not numbers or others < _RARE * cells.total():
        return ()
    return tuple(map(str, usual_ends(numbers)))


def _with_confidence(table: Table, names: Sequence[str], scale: JudgeScale) -> JudgeScale:
    cells = _filled(table, names)
    if scale.confidence_order or scale.percent or not cells:
        return scale
    if not (numbers := _numbers(cells)):
        return replace(scale, confidence_order=_order_of(cells, table, names[0]))
    if all(states_probability(table, name) for name in names):
        return replace(scale, percent=read_probabilities(list(cells.elements())).read_as_percent)
    low, high = usual_ends(numbers)
    return replace(scale, confidence_order=tuple(map(str, range(max(low, 0), high + 1))))


def _order_of(cells: Counter[str], table: Table, name: str) -> tuple[str, ...]:
    """A well-known order that has the words, or all but some rare ones, whose rows are named."""
    common = [cell for cell, times in cells.items() if times >= _RARE * cells.total()]
    if order := usual_order(cells) or (usual_order(common) if common else None):
        return order
    raise NullbandError(
        f'{table.name}: the order of the words in "{name}" is not known '
        f"({some(list(map(quoted, cells)), 8)}). Give them from the least sure to the surest, as "
        "in --confidence-order low,medium,high (confidence_order in a study or in Python)."
    )
