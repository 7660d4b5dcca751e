"""The guess's rules for a judge: verdicts or grades beside a person's, and no probability."""

from collections.abc import Sequence

from nullband.core.errors import require, some
from nullband.core.judges import JudgeScale
from nullband.inputs.columns import signs
from nullband.inputs.columns.judges import states_probability
from nullband.inputs.columns.mapping import JudgeColumns, NamedColumns
from nullband.inputs.tables.table import Table

_JUDGE = "gpt chatgpt claude gemini palm llama mistral qwen grader evaluator ai"
_GRADE = "grade score rating"
_CONFIDENCE = "confidence conf certainty confianca zekerheid"


def named_judge(table: Table, named: NamedColumns, free: Sequence[str]) -> JudgeColumns | None:
    """The judge that --answer names. None for one answer whose confidence is a probability."""
    scale = JudgeScale(tuple(named.confidence_order), tuple(named.grades))
    answers, confidences = tuple(named.answers), tuple(named.confidences)
    if named.probability:
        confidences = (named.probability,)
    if _has_a_probability(table, named, confidences, free):
        return None
    if len(answers) == 1 and not confidences:
        confidences = _confidence_column(table, free)
    require(
        confidences or not scale.confidence_order,
        "--confidence-order needs the column of those words. Name it with --confidence.",
    )
    return JudgeColumns(answers, confidences, scale)


def unnamed_judge(table: Table, named: NamedColumns, free: Sequence[str]) -> tuple[str, str] | None:
    """The person's column and the judge's, if their names leave no doubt which is which."""
    if not table.has_header or named.probability:
        return None
    if not (named.confidences or named.grades) and _may_hold_probabilities(table, free):
        return None
    free = [name for name in free if not signs.has_word(name, _CONFIDENCE)]
    judges = [name for name in free if _hints_at_judge(name)]
    people = [name for name in free if signs.hints_at_true_class(name) and name not in judges]
    if named.outcome:
        people = [named.outcome]
    found = [
        (person, judge)
        for person in people
        for judge in free
        if judge not in people
        if _is_judge_of(table, judge, person) or (named.grades and judge in judges)
    ]
    require(
        len(found) < 2,
        f"{table.name}: several columns could be a person's answer and a judge's "
        f"({some([f'{person} and {judge}' for person, judge in found], 8)}). Name the person's "
        "with --outcome, and the judge's with --answer. Repeat --answer to count several as votes.",
    )
    return found[0] if found else None


def _hints_at_judge(name: str) -> bool:
    return signs.hints_at_answer(name) or signs.has_word(name, _JUDGE)


def _is_judge_of(table: Table, name: str, person: str) -> bool:
    """A bare "rating" may be a customer's, unless the other column is called a human's."""
    is_model = signs.is_of_a_model(name) or signs.has_word(name, _JUDGE)
    is_grade = signs.has_word(name, _GRADE) and signs.has_word(person, "human")
    if not (_hints_at_judge(name) or is_grade) or not signs.holds_classes(table, person):
        return False
    if not signs.mostly(table, person, signs.is_outcome):
        return signs.share_among(table, name, signs.classes_in(table, person)) > 0.5
    if signs.mostly(table, name, signs.is_outcome):
        return True
    return (is_model or is_grade) and signs.mostly(table, name, signs.is_probability)


def _has_a_probability(
    table: Table, named: NamedColumns, confidences: Sequence[str], free: Sequence[str]
) -> bool:
    """Whether there is one answer, in the person's own terms, and a share for its confidence."""
    if len(named.answers) > 1 or named.grades or named.confidence_order:
        return False
    if named.outcome and _is_in_other_terms(table, named.answers[0], named.outcome):
        return False
    if confidences:
        return _holds_probabilities(table, confidences[0])
    return _may_hold_probabilities(table, free, named=True)


def _is_in_other_terms(table: Table, answer: str, outcome: str) -> bool:
    """As a grade is beside yes and no, or "pass" beside 1 and 0."""
    if not signs.is_yes_or_no(table, outcome):
        return False
    if signs.mostly(table, answer, signs.is_graded):
        return True
    words = signs.classes_in(table, outcome)
    is_other = len(words) == 2 and not signs.share_among(table, answer, words)
    return is_other and signs.mostly(table, answer, signs.is_outcome)


def _holds_probabilities(table: Table, name: str) -> bool:
    return bool(signs.share(table, name, signs.is_graded)) and states_probability(table, name)


def _may_hold_probabilities(table: Table, free: Sequence[str], *, named: bool = False) -> bool:
    """Beside an answer that is `named`, bare fractions count only if the table has nothing else."""
    for name in free:
        if signs.is_measure(name) or signs.is_usual_outcome(name) or signs.has_word(name, "human"):
            continue
        if not _holds_probabilities(table, name):
            continue
        if signs.hints_at_probability(name):
            return True
        if signs.has_decimals(table, name) and (not named or len(free) <= 2):
            return True
    return False


def _confidence_column(table: Table, free: Sequence[str]) -> tuple[str, ...]:
    found = [
        name for name in free if signs.has_word(name, _CONFIDENCE) and signs.sample(table, name)
    ]
    require(
        len(found) < 2,
        f"{table.name}: several columns could say how sure the judge was ({some(found)}). Name one "
        "with --confidence.",
    )
    return tuple(found)
