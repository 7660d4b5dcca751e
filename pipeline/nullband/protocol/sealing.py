"""Sealing many labels at once: from a table, or from an earlier round."""

from collections.abc import Collection
from dataclasses import dataclass, field

from nullband.core.errors import NullbandError, count, require, some
from nullband.core.values import fold
from nullband.ledger import Case, Seal, State
from nullband.ledger.state import FROM_PAGE, FROM_ROUND, FROM_STUDY
from nullband.protocol.exposure import Exposure
from nullband.protocol.frozen import OpenRound
from nullband.protocol.label_files import LabelRow
from nullband.protocol.payloads import document_of
from nullband.protocol.sheet_keys import SheetKey, content_hash
from nullband.protocol.shifts import shift_warning, shifted
from nullband.study import usercode
from nullband.tables.spreadsheets import Originals, is_rounded, unguarded

RULE = "rule:"


@dataclass
class Import:
    """What a table's rows would do to a round. `fresh` is in the draw's order.

    `doubts` says what the user must agree to before any of it is sealed.
    """

    file: str
    source: str
    labeller: str
    fresh: list[tuple[Case, LabelRow]] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    undrawn: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        told = (
            (self.unknown, "for ids that are not in the corpus"),
            (self.undrawn, "for cases that this round did not draw"),
            (self.outdated, "for documents that have changed since the sheet was exported"),
        )
        return [
            f"{self.file}: left out {count(len(ids), 'label')} {why}: {some(ids)}."
            for ids, why in told
            if ids
        ]


def plan_import(
    round_: OpenRound, rows: dict[str, LabelRow], plan: Import, *, again: Collection[str] = ()
) -> Import:
    """Fill in `plan`. The rows of the cases in `again` count even if they have not changed."""
    state = round_.state
    for name, row in rows.items():
        case = state.cases.get(name) or state.cases.get(unguarded(name))
        if case is None:
            (plan.undrawn if name in round_.corpus.documents else plan.unknown).append(name)
        elif row.sheet and row.sheet.content != content_hash(case):
            plan.outdated.append(name)
        elif case.id in again or not (
            _seen(state, case, row, plan.source) or _as_exported(state, case, row)
        ):
            plan.fresh.append((case, row))
    _require_matching_ids(state, rows, plan)
    plan.fresh.sort(key=lambda item: item[0].position)
    by_id = any(not row.sheet for _, row in plan.fresh)
    if by_id and (moves := shifted(state.cases, round_.corpus.documents)):
        plan.doubts.append(shift_warning(round_.name, moves))
    plan.doubts += _losses(round_, plan)
    return plan


def _seen(state: State, case: Case, row: LabelRow, source: str) -> bool:
    """An unchanged row says nothing new. Against the page, that holds for a renamed file too."""
    if case.id in state.rows[source]:
        return state.rows[source][case.id] == row.key
    from_page = case.seal is not None and case.seal.source == FROM_PAGE
    return from_page and any(rows.get(case.id) == row.key for rows in state.rows.values())


def _as_exported(state: State, case: Case, row: LabelRow) -> bool:
    """Whether a row shows the label that it was exported with, and adds no note to it."""
    held = case.sealed
    if not held or row.sheet != SheetKey.of(state.round, case, row.label, row.ambiguous):
        return False
    notes = {"", held.note, *(seal.note for seal in case.earlier)}
    return held.label != row.label or row.note in notes


def _require_matching_ids(state: State, rows: dict[str, LabelRow], plan: Import) -> None:
    originals = Originals(state.cases.keys() - rows.keys() if plan.unknown else ())
    changed = [name for name in plan.unknown if is_rounded(name) or originals.of(name)]
    if changed:
        examples = [" for ".join([name, *originals.of(name)[:1]]) for name in changed]
        raise NullbandError(
            f"{plan.file}: a spreadsheet seems to have changed {count(len(changed), 'id')} into "
            f"numbers or dates ({some(examples, 3)}). Nothing was sealed. Format the id column as "
            "text and fill it in again, or label on a sheet from: nullband labels export "
            f"{state.round} sheet.xlsx"
        )
    # The study's file may so far hold only the labels of another round.
    unused = plan.unknown if plan.source == FROM_STUDY else [*plan.unknown, *plan.undrawn]
    if rows and len(unused) == len(rows):
        raise NullbandError(
            f"{plan.file}: none of its ids ({some(unused, 3)}) is a case of the round "
            f'"{state.round}" ({some(list(state.cases), 3) or "it has none"}). Nothing was sealed. '
            "Check the round and the column of ids, which is set by label_id or --id."
        )


def _losses(round_: OpenRound, plan: Import) -> list[str]:
    """The seals that the fresh rows would break, and others' labels that they would replace."""
    cases, breaks, replaces = round_.state.cases, [], []
    states = sharing_labels(round_)
    for planned, row in plan.fresh:
        held = cases[planned.id].sealed
        if held is None or held.label == row.label:
            continue
        if would_break(states, planned.id):
            breaks.append(planned.id)
        elif not _is_own(held, row, plan):
            replaces.append(f"{planned.id} ({held.labeller or 'no name'})")
    told = (
        (breaks, "changes {} after a model answered, which breaks the seal for good"),
        (replaces, "replaces {} given by someone else or in another place"),
    )
    return [
        f"{plan.file} {what.format(count(len(ids), 'label'))}: {some(ids, 20)}."
        for ids, what in told
        if ids
    ]


def _is_own(held: Seal, row: LabelRow, plan: Import) -> bool:
    """Whether a row replaces a label of the same person. Without a name, only the file tells.

    A sheet whose key does not say what it showed could undo a later label with an untouched row.
    """
    name = fold(plan.labeller or row.labeller)
    vouched = bool(name) and not (row.sheet and not row.sheet.shown)
    return name == fold(held.labeller) and (held.source == plan.source or vouched)


def sharing_labels(round_: OpenRound) -> list[State]:
    """The round's state, and that of every round that takes its labels from it."""
    takers = [name for name, r in round_.study.rounds.items() if r.labels_from == round_.name]
    return [round_.state, *(s for name in takers for s in sharing_labels(round_.other(name)))]


def would_break(states: list[State], name: str) -> bool:
    """Whether another label for this case would break a seal in one of those rounds."""
    return any(
        (case := state.cases.get(name)) and case.asked and not case.broken for state in states
    )


def seal_import(round_: OpenRound, plan: Import) -> list[Seal]:
    """Seal every fresh row or none, and return the new seals. The plan's doubts count as agreed."""
    if not plan.fresh:
        return []
    exposure, sealed = Exposure(round_), []
    with round_.ledger.writing() as entry:
        require(
            set(_losses(round_, plan)) <= set(plan.doubts),
            f"The round gained labels or answers while {plan.file} was read. Nothing was sealed: "
            "run the command again.",
        )
        round_.freeze_question(entry)
        for planned, row in plan.fresh:
            case, name = entry.state.cases[planned.id], plan.labeller or row.labeller
            blind = row.sheet is not None and row.sheet == SheetKey.of(round_.name, case)
            is_new = entry.seal(
                case,
                row.label,
                source=plan.source,
                labeller=name,
                ambiguous=row.ambiguous,
                note=row.note,
                exposed=exposure.exposed(case, row.label, name if blind else ""),
                row=row.key,
            )
            sealed += [case.seal] if is_new and case.seal else []
    return sealed


def seal_from_round(round_: OpenRound) -> int:
    """Take an earlier round's seals, as they are or through the user's rule.

    A seal keeps its standing. One that was broken there comes with its first label, and is exposed
    here, as an exposed one is. A rule may have been written with the answers in view, so its labels
    are exposed as a file's are.
    """
    settings, source = round_.settings, round_.other(round_.settings.labels_from or "")
    earlier, rule, origin = source.state.cases, settings.label_rule, f"{FROM_ROUND}{source.name}"
    same = (settings.question, settings.ruler or source.settings.ruler)
    require(
        rule or same == (source.settings.question, source.settings.ruler),
        f'"{round_.name}" has another question or ruler than "{source.name}", so it cannot reuse '
        "those labels. Use same_cases_as to judge the cases again, or map them with label_rule.",
    )
    taken = round_.state.rows[origin]
    fresh = [
        (case, seal, twin.broken, label)
        for case in round_.state.cases.values()
        if (twin := earlier.get(case.id)) and twin.sealed and twin.text == case.text
        if (seal := twin.asked if twin.broken else twin.sealed)
        if taken.get(case.id) != seal.hash[:16]
        and not (case.columns == twin.columns and case.content != twin.content)
        if (label := _by_rule(round_, source, case, seal) if rule else seal.label)
    ]
    if not fresh:
        return 0
    exposure, sealed = Exposure(round_), 0
    with round_.ledger.writing() as entry:
        round_.freeze_question(entry)
        for case, seal, broken, label in fresh:
            sealed += entry.seal(
                entry.state.cases[case.id],
                label,
                source=origin,
                labeller=f"{RULE}{rule}" if rule else seal.labeller,
                ambiguous=seal.ambiguous,
                exposed=seal.exposed or broken or bool(rule and exposure.exposed(case, label)),
                row=seal.hash[:16],
            )
    return sealed


def _by_rule(round_: OpenRound, source: OpenRound, case: Case, seal: Seal) -> str | None:
    """The rule is called with the earlier label and the document. None leaves it unlabelled."""
    reference, question = round_.settings.label_rule or "", round_.settings.question
    if (document := document_of(round_, case)) is None:
        return None
    function = usercode.load(round_.study.root, reference)
    try:
        made = function(source.settings.question.value(seal.label), document)
    except usercode.FAULTS as error:
        raise NullbandError(f"{usercode.failure(reference, error)}. Nothing was sealed.") from None
    label = None if made is None else question.label(made)
    require(label or made is None, f"{reference} must return {question.hint}, or None.")
    return label
