"""The labels and the model's answers that the user's tables already hold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nullband.core import limits
from nullband.core.choices import option_key, true_option
from nullband.core.errors import NullbandError, require
from nullband.core.question import Question
from nullband.core.values import OPPOSITES, fold, parse_number, parse_outcome
from nullband.inputs.columns.answers import class_names, read_answers
from nullband.inputs.columns.guessing import guess_columns
from nullband.inputs.columns.joining import JOINED, with_labels
from nullband.inputs.columns.judge_question import judge_question
from nullband.inputs.columns.judges import read_judge
from nullband.inputs.columns.mapping import (
    ColumnMap,
    JudgeColumns,
    NamedColumns,
    OneProbability,
    PerOption,
    TopAnswer,
)
from nullband.inputs.columns.signs import false_class_named, has_word, is_topic
from nullband.inputs.tables import Table, read_table
from nullband.inputs.tables.margins import without_margins
from nullband.inputs.tables.table import quoted

_SCALES = "rating stars grade score level severity priority"
_PLACEHOLDER = Question("Does this text need action?")


@dataclass(frozen=True)
class Place:
    """A column, in the table at `path` whose ids are in the column `id`."""

    path: Path
    id: str
    column: str


@dataclass(frozen=True)
class CaseTable:
    """A table about the corpus's cases, with the name and the cells of its column of ids."""

    path: Path
    table: Table
    id: str
    ids: Sequence[str]

    def place(self, column: str) -> Place:
        return Place(self.path, self.id, column)

    def cells_for(self, column: str, other: "CaseTable") -> Sequence[str]:
        """The column, in the order of the other's rows."""
        if other is self:
            return self.table.columns[column]
        by_id = dict(zip(self.ids, self.table.columns[column], strict=True))
        return [by_id.get(case, "") for case in other.ids]


@dataclass(frozen=True)
class AlreadyRecorded:
    """`case_labels` has each case's label, if there are labels.

    `unfit` has the columns of a model's answers that a study cannot read beside those labels.
    A `judge` has its whole scale, and the first of its columns is in `answers`.
    """

    question: Question
    labels: Place | None
    case_labels: list[str | None]
    answers: Place | None
    confidence: str | None
    unfit: list[str]
    judge: JudgeColumns | None = None


def guess(table: Table, named: NamedColumns) -> ColumnMap:
    return guess_columns(without_margins(table)[0], named)


def find_recorded(
    corpus: CaseTable, columns: ColumnMap, tables: list[Path], named: NamedColumns
) -> AlreadyRecorded:
    """From the corpus's own table, whose `columns` are known, or else from the tables beside it."""
    named = replace(named, text=None)
    labelled = answered = corpus
    table, outcome = corpus.table, columns.outcome
    if tables and not (outcome and columns.model and those_in(table, named) == named):
        sources = [corpus] if table.columns else []
        sources += _beside(tables, corpus.ids)
        labelled, outcome = _find_labels(sources, named) or (corpus, None)
        found = _find_answers(sources, labelled, outcome, named)
        answered, table, columns = found or (labelled, labelled.table, ColumnMap(outcome, None))
    require(outcome or not named.outcome, f'No table has the column "{named.outcome}".')
    asked_for = named.probability or named.answer
    require(columns.model or not asked_for, f'No table has the column "{asked_for}".')
    question, cells = _PLACEHOLDER, labelled.cells_for(outcome, corpus) if outcome else []
    if table.columns:
        table = without_margins(table)[0]
    if outcome:
        try:
            question = _question(outcome, table, columns)
        except NullbandError as error:
            where = f"{labelled.path.name}, the labels in {quoted(outcome)}"
            raise NullbandError(f"{where}: {error}") from None
    known = {cell: question.label(cell) for cell in set(cells)}
    judge = None
    if isinstance(columns.model, JudgeColumns):
        if not outcome:
            question = _question(columns.model.answers[0], table, columns)
        judge = read_judge(table, columns.model, question).columns
    column = judge.answers[0] if judge else _recorded_column(question, table, columns)
    return AlreadyRecorded(
        question,
        labelled.place(outcome) if outcome else None,
        [known[cell] for cell in cells],
        answered.place(column) if column else None,
        columns.model.confidence if column and isinstance(columns.model, TopAnswer) else None,
        [] if column else ColumnMap(None, columns.model).taken(),
        judge,
    )


def those_in(table: Table, named: NamedColumns) -> NamedColumns:
    """Among several tables, a name holds for those that have such a column."""

    def own(name: str | None) -> str | None:
        start, pattern, _ = (name or "").partition("{")
        if pattern:
            return name if any(column.startswith(start) for column in table.columns) else None
        is_scorer = table.log and name in table.log.votes
        return name if name and (is_scorer or table.find(name)) else None

    return replace(
        named,
        probability=own(named.probability),
        outcome=own(named.outcome),
        answers=named.answers if all(map(own, named.answers)) else (),
        confidences=named.confidences if all(map(own, named.confidences)) else (),
    )


def stripped_cells(table: Table) -> dict[str, Sequence[str]]:
    return {name: table.series(name).str.strip_chars().to_list() for name in table.columns}


def _beside(tables: list[Path], ids: Sequence[str]) -> list[CaseTable]:
    """The tables that are about these cases."""
    known, found = set(ids), []
    for path in tables if known else ():
        try:
            table = read_table(path)
        except NullbandError:
            continue  # It is reported as a file that was not used.
        cells = stripped_cells(table)
        shared = (n for n, c in cells.items() if 2 * len(known.intersection(c)) > len(c))
        if id_name := next(shared, None):
            found.append(CaseTable(path, table, id_name, cells[id_name]))
    return found


def _find_labels(sources: list[CaseTable], named: NamedColumns) -> tuple[CaseTable, str] | None:
    """A table whose columns are unclear stops the search only if no other has labels."""
    unclear = []
    for source in sources:
        if named.outcome and not source.table.find(named.outcome):
            continue
        try:
            if outcome := guess(source.table, those_in(source.table, named)).outcome:
                return source, outcome
        except NullbandError as error:
            unclear.append(error)
    if unclear:
        raise unclear[0]
    return None


def _find_answers(
    sources: list[CaseTable], labelled: CaseTable, outcome: str | None, named: NamedColumns
) -> tuple[CaseTable, Table, ColumnMap] | None:
    """The first table with a model's answers, read as `check` would with the labels beside them."""
    named = replace(named, outcome=None)
    for source in sources:
        if those_in(source.table, named) != named:
            continue
        table, labels = source.table, outcome
        if outcome and source is not labelled:
            table = with_labels(table, outcome, labelled.cells_for(outcome, source))
            labels = JOINED
        if (columns := guess(table, replace(named, outcome=labels))).model:
            return source, table, columns
    return None


def _question(name: str, table: Table, columns: ColumnMap) -> Question:
    """The question that the labels answer. Its wording is only a start."""
    model = columns.model
    if isinstance(model, JudgeColumns):
        asked = judge_question(table, model, columns.outcome)
        return _yes_or_no(name) if asked.type == "truth" else _which(name, asked.labels)
    top = model if isinstance(model, TopAnswer) else None
    classes = class_names(table, columns.outcome, top)
    # A recorded answer with its confidence is read as a choice.
    two_sided = not isinstance(model, PerOption) or true_option(list(model.columns)) is not None
    if not model and classes and classes.keys() <= OPPOSITES.keys():
        cells = sorted(set(table.columns[columns.outcome or name]))
        classes |= {fold(cell): cell.strip() for cell in cells if fold(cell) == "n/a"}
        two_sided = not is_topic(name)  # A sentiment is not true or false of a text.
    if two_sided and not top and None not in map(parse_outcome, classes):
        return _yes_or_no(name)
    if isinstance(model, PerOption):  # An option that no label has may have a column.
        options = {option_key(option): option for option in model.columns}
        classes = options | classes if classes.keys() <= options.keys() else classes
    elif not top:  # Among other classes, "None" is one too.
        for cell in sorted(set(table.columns[columns.outcome or name])):
            if fold(cell) == "none":
                classes["none"] = cell.strip()
    return _which(name, classes.values())


def _yes_or_no(name: str) -> Question:
    return Question(f'Is "{name}" true of this text?')


def _which(name: str, classes: Iterable[str]) -> Question:
    text, answers = f'Which "{name}" fits this text?', sorted(classes)
    numbers = [n[0] for n in map(parse_number, answers) if n and not n[1] and n[0].is_integer()]
    if numbers and len(numbers) == len(answers):
        low, high = int(min(numbers)), int(max(numbers))
        if has_word(name, _SCALES) and 0 < high - low < limits.NUMBERS:
            return Question(text, "number", min=low, max=high)
        answers = [str(int(number)) for number in sorted(set(numbers))]
    return Question(text, "choice", tuple(answers))


def _recorded_column(question: Question, table: Table, columns: ColumnMap) -> str | None:
    """What a recorded model names as its probability, if these columns answer the question."""
    match model := columns.model:
        case OneProbability(name) if question.type == "truth":
            if columns.outcome and false_class_named(table, name, columns.outcome):
                return None
            answers = read_answers(table, ColumnMap(None, model), true=None, percent=False)
            return None if answers.may_be_ratings else name
        case PerOption(_, options) if question.type == "truth":
            true = true_option(list(options))
            return None if true is None else list(options.values())[true]
        case PerOption(pattern, options):
            return pattern if set(map(fold, options)) == set(map(fold, question.labels)) else None
        case TopAnswer(answer):
            classes = class_names(table, None, model).values()
            return answer if all(map(question.label, classes)) else None
    return None
