"""The one guess at what a table's columns mean.

A column that the user names always wins. Where the outcome or the model's answer could be read in
two ways, the guess stops and lists the columns, since the wrong way could give a certificate.
"""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

from nullband.core.errors import NullbandError, require, some
from nullband.core.values import fold
from nullband.inputs.columns import signs
from nullband.inputs.columns.classifiers import (
    inner_paths,
    option_columns,
    refuse_unclear_confidence,
    top_answer_columns,
)
from nullband.inputs.columns.judge_guess import named_judge, unnamed_judge
from nullband.inputs.columns.logs import log_texts, named_by_log
from nullband.inputs.columns.mapping import (
    OPTION,
    ColumnMap,
    ModelColumns,
    NamedColumns,
    OneProbability,
)
from nullband.inputs.columns.purposes import cluster_column, id_column, text_columns
from nullband.inputs.tables.table import Nested, Table

Need = Literal["outcome", "model"]


def guess_columns(
    table: Table, named: NamedColumns, needs: Collection[Need] = (), *, classifier: bool = True
) -> ColumnMap:
    """It is an error if one of `needs` is not found.

    Without `classifier`, the caller knows that the model's answer is one number.
    """
    named = _found_in(
        table, named_by_log(table, named, needs_outcome="outcome" in needs), classifier
    )
    taken = replace(named, probability=None).in_table()
    free = [] if table.log else [name for name in _candidates(table) if name not in taken]
    found = ColumnMap(*_outcome_and_model(table, named, free, needs, classifier))
    rest = [name for name in table.columns if name not in (*taken, *found.taken())]
    id_name = id_column(table, rest)
    rest = [name for name in rest if name != id_name]
    text = [named.text] if named.text else log_texts(table) or text_columns(table, rest)
    cluster = named.cluster or cluster_column(table, [name for name in rest if name not in text])
    return replace(
        found, id=id_name, text=text, cluster=cluster, weight=named.weight, groups=named.groups
    )


def _found_in(table: Table, named: NamedColumns, classifier: bool) -> NamedColumns:
    """The same columns, as the table spells them."""

    def need(name: str | None, option: str) -> str | None:
        return table.need(name, option) if name else None

    pattern = classifier and OPTION in (named.probability or "")
    require(not (pattern and named.answer), "A column per option needs no --answer. Leave it out.")
    found = NamedColumns(
        named.probability if pattern else need(named.probability, "--probability"),
        named.outcome and table.need_labels(named.outcome, "--outcome"),
        [table.need(name, "--answer") for name in named.answers],
        named.true,
        need(named.text, "--text"),
        need(named.cluster, "--cluster"),
        need(named.weight, "--weight"),
        [table.need(name, "--group") for name in named.groups],
        [table.need(name, "--confidence") for name in named.confidences],
        named.confidence_order,
        named.grades,
    )
    require(
        not (found.probability and found.confidences),
        "--probability and --confidence both say how sure the model was. Give one of them.",
    )
    options = {found.outcome: "--outcome"}
    for option, names in (
        ("--probability", filter(None, [found.probability])),
        ("--answer", found.answers),
        ("--confidence", found.confidences),
    ):
        for name in names:
            require(name not in options, f"{option} and {options.get(name)} name the same column.")
            options[name] = option
    return found


def _candidates(table: Table) -> list[str]:
    return [
        name
        for name in (*table.columns, *table.paths())
        if not signs.is_flag(name)
        if not any(isinstance(cell, Nested) for cell in table.columns[name][:20])
    ]


def _outcome_and_model(
    table: Table, named: NamedColumns, free: list[str], needs: Collection[Need], classifier: bool
) -> tuple[str | None, ModelColumns | None]:
    """A column per option, a judge, a predicted class with its confidence, or one probability."""
    is_judge = named.confidences or named.confidence_order or named.grades
    if classifier and not (named.answer or is_judge):
        free = free + inner_paths(table)
        if options := option_columns(table, named, free, needs_outcome="outcome" in needs):
            return options
    free = [name for name in free if name != named.probability]
    free = [name for name in free if not signs.counts_rows(name, table.columns[name])] or free
    if classifier and not named.answer and (both := unnamed_judge(table, named, free)):
        named = replace(named, outcome=both[0], answers=both[1:])
        free = [name for name in free if name not in both]
    require(
        named.answer or not is_judge,
        f"{table.name}: no column was found with the judge's verdict or grade "
        f"({some(free, 12)}). Name it with --answer.",
    )
    if named.answer and (judge := named_judge(table, named, free)):
        free = [name for name in free if name not in judge.confidences]
        return named.outcome or _persons_column(table, free, needs), judge
    if named.confidences:
        named = replace(named, probability=named.confidences[0])
    if classifier and (table.has_header or named.answer):
        if top := top_answer_columns(table, named, free, _probability_columns):
            outcome, model = top
            others = [name for name in free if name not in (outcome, model.answer)]
            if named.probability or _is_sure(table, model.confidence, others, needs):
                return outcome, model
            return outcome, None
        require(
            not named.answer,
            f'{table.name}: no column was found that says how sure "{named.answer}" was. Name it '
            "with --confidence.",
        )
    outcome, probability = _plain_pair(table, named, free, needs)
    if classifier and outcome and probability and not (named.probability and named.outcome):
        refuse_unclear_confidence(table, named, free, outcome, probability)
    return outcome, OneProbability(probability) if probability else None


def _persons_column(table: Table, free: Sequence[str], needs: Collection[Need]) -> str | None:
    """Another judge's column looks the same as a person's, so only a name tells them apart."""
    found = [name for name in free if signs.hints_at_true_class(name)]
    require(
        len(found) == 1 or not (found or "outcome" in needs),
        f"{table.name}: name the column with the person's answer with --outcome "
        f"({some(found or free, 12)}).",
    )
    return found[0] if found else None


def _plain_pair(
    table: Table, named: NamedColumns, free: Sequence[str], needs: Collection[Need]
) -> tuple[str | None, str | None]:
    require(
        "outcome" not in needs or len(table.columns) > 1 or table.paths(),
        f"{table.name} has only one column. Each row needs a probability and an outcome, with a "
        "comma, semicolon, tab or space between them.",
    )
    numbers = [named.probability] if named.probability else _probability_columns(table, free)
    if "model" not in needs and not named.probability:
        hinted = filter(signs.hints_at_probability, numbers)
        numbers = [name for name in hinted if signs.share(table, name, signs.is_graded)]
    outcomes = (
        [named.outcome]
        if named.outcome
        else _outcome_columns(table, free, named.true, scored=bool(numbers))
    )
    if len(numbers) > 1 or numbers == outcomes:  # Zeros and ones are more likely the outcomes.
        numbers = [name for name in numbers if name not in outcomes] or numbers
    if len(free) > 1 and numbers == outcomes:
        numbers = [
            name
            for name in numbers
            if signs.hints_at_probability(name) or signs.share(table, name, signs.is_graded)
        ]
    if len(numbers) == 1:
        outcomes = [name for name in outcomes if name != numbers[0]]
        others = [name for name in free if name != numbers[0] and not signs.is_prediction(name)]
        if not outcomes and needs:  # Its reader then says what is wrong with the column.
            outcomes = list(filter(signs.is_usual_outcome, others))
        if not outcomes and "outcome" in needs and len(others) == 1:
            outcomes = others
    probability = _only(table, numbers, "probability", needed="model" in needs)
    outcome = _only(table, outcomes, "outcome", needed="outcome" in needs)
    if probability and not named.probability:
        _is_sure(table, probability, [name for name in free if name != outcome], needs)
    return outcome, probability


def _only(table: Table, found: Sequence[str], what: str, *, needed: bool) -> str | None:
    if len(found) == 1 or not (found or needed):
        return next(iter(found), None)
    problem = f"several columns could be the {what}"
    if not found:
        problem = f"no {what} was found among the columns"
    raise NullbandError(
        f"{table.name}: {problem} ({some(found or _candidates(table), 12)}). Name the model's "
        "probabilities with --probability, or a judge's verdict or grade with --answer, and what "
        "was true with --outcome."
    )


def _is_sure(table: Table, name: str, free: Sequence[str], needs: Collection[Need]) -> bool:
    """Numbers that merely fit the range are the probability only if the table has nothing else."""
    others = [n for n in free if n != name and not signs.counts_rows(n, table.columns[n])]
    sure = signs.hints_at_probability(name) or not table.has_header or not others
    require(
        sure or "model" not in needs,
        f'{table.name}: no column is named as a probability. The numbers in "{name}" could be '
        f"one, or something else. If they are, add --probability {shlex.quote(name)}. A "
        "judge's verdict or grade is named with --answer.",
    )
    return sure


def _probability_columns(table: Table, free: Sequence[str]) -> list[str]:
    """Those with a usual name, or else those that hold nothing but such numbers."""
    free = [name for name in free if not signs.is_measure(name)]
    shares = {name: signs.share(table, name, signs.is_probability) for name in free}
    graded = [name for name in free if shares[name] and signs.share(table, name, signs.is_graded)]
    fitting = [name for name in free if signs.mostly(table, name, signs.is_probability)]
    usual = [name for name in free if signs.is_usual_probability(name) and shares[name] != 0]
    for names in (usual, filter(signs.hints_at_probability, fitting)):
        if found := [name for name in names if name in graded]:
            return found
    unnamed = [name for name in fitting if name in graded]
    if usual:  # Zeros and ones under a usual name are in doubt beside a column of fractions.
        return usual + [n for n in unnamed if signs.share(table, n, signs.is_fraction) == 1]
    if len(unnamed) == 1 and len(free) > 2 and table.has_header:
        return unnamed if signs.mostly(table, unnamed[0], signs.is_fraction) else []
    return unnamed or fitting


def _outcome_columns(
    table: Table, free: Sequence[str], true: str | None, *, scored: bool
) -> list[str]:
    """The best of the columns that could say what was true: by name first, and then by cells.

    Where the table is `scored` with one probability, yes and no fit better than other classes.
    """
    free = [name for name in free if not signs.is_prediction(name)]
    usual = [name for name in free if signs.is_usual_outcome(name) or signs.is_mark(name)]
    if true is None:
        fitting = [name for name in free if signs.mostly(table, name, signs.is_outcome)]
        possible = [name for name in usual if signs.share(table, name, signs.is_outcome) != 0]
    else:
        fitting = [name for name in free if fold(true) in map(fold, set(table.columns[name]))]
        possible = [name for name in usual if name in fitting]
    people = [name for name in free if not signs.is_of_a_model(name)]
    classes = [name for name in people if signs.holds_classes(table, name)]
    hinted = [n for n in people if signs.hints_at_outcome(n) and not signs.hints_at_probability(n)]
    yes_or_no = [name for name in fitting if name in people]
    usual_classes = [name for name in usual if name in classes]
    topics = list(filter(signs.is_topic, classes))
    ranks = (
        possible if scored else possible + usual_classes,
        usual_classes,
        [name for name in hinted if name in fitting],
        yes_or_no if scored else [],
        [name for name in classes if signs.has_word(name, "label")],
        yes_or_no + topics,
    )
    return next((list(dict.fromkeys(names)) for names in ranks if names), [])
