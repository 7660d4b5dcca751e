"""From the votes in a labelling tool's export to at most one label for each case."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
import polars as pl

from nullband.core import limits
from nullband.core.document import under_columns
from nullband.core.errors import count, require, some
from nullband.core.values import fold, is_missing
from nullband.inputs.exports import Export, Vote
from nullband.inputs.tables.table import quoted
from nullband.ledger import Entry
from nullband.rounds.frozen import OpenRound
from nullband.rounds.labels.sheet_keys import KEY_COLUMN, SheetKey, id_hash
from nullband.rounds.payloads import documents
from nullband.stats.comparison.paired import label_agreement
from nullband.study.settings import Round

_ROW = dict.fromkeys(("case_id", "label", "labeller", "note", "sheet", "row"), pl.String)
_PAIRS_TOLD, _DISPUTES_TOLD = 6, 20


@dataclass
class ExportReading:
    """What an export says beside its labels.

    `skips` has each skipped or disputed case with the reason, and `prompted` the cases whose label
    was given beside a model's suggestion. `compared` counts the cases with several labellers.
    """

    tool: str
    labellers: list[str]
    compared: int = 0
    disputed: list[str] = field(default_factory=list)
    skips: dict[str, str] = field(default_factory=dict)
    prompted: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def record(self, entry: Entry, source: str) -> None:
        """Add to the ledger what it does not hold yet. A sealed case stays sealed."""
        state = entry.state
        open_ = state.cases("skip_reason", ids=list(self.skips), where=~pl.col("sealed"))
        for case, reason in open_.iter_rows():
            if reason != self.skips[case]:
                entry.record("skip", case=case, reason=self.skips[case])
        facts = {
            "tool": self.tool,
            "labellers": self.labellers,
            "compared": self.compared,
            "disputed": self.disputed,
        }
        held = state.facts.exports.get(source, {})
        if any(held.get(name, []) != value for name, value in facts.items()):
            entry.record("export", source=source, **facts)


def has_question(export: Export, settings: Round) -> bool:
    """Whether the export has anything under the name of this one of several questions."""
    wanted = fold(_wanted(export, settings))
    return any(fold(_settled(vote, settings).question) == wanted for vote in export.votes)


def tool_labels(
    round_: OpenRound, export: Export, settings: Round
) -> tuple[pl.DataFrame, ExportReading]:
    """Rows as `labels_in` gives them. A case on which people disagree gets none."""
    name, votes = _about_the_question(export, settings)
    votes = _with_case_ids(round_, votes)
    given = _answers(votes, settings)
    people = sorted({vote.labeller for own in given.values() for vote in own} - {""})
    reading, rows = ExportReading(export.tool, people), []
    for vote in votes:
        if vote.kind == "skip" and vote.case not in given:
            reading.skips[vote.case] = f"Not answered in {export.tool} by {_who(vote)}."
    skipped = list(reading.skips)
    for case, own in given.items():
        reading.compared += len(own) > 1
        if len({vote.value for vote in own}) > 1:
            said = ", ".join(f"{_who(vote)}: {vote.value}" for vote in own)
            reading.skips[case] = f"The labellers disagree ({said})."[: limits.NOTE_CHARACTERS]
            reading.disputed.append(case)
            continue
        first, *others = own
        if all(vote.prompted for vote in own):
            reading.prompted.append(case)
        note = f"Also given by {', '.join(map(_who, others))}." if others else ""
        key = _key(first)
        rows.append((case, first.value, first.labeller, note, key and str(key), first.value))
    kinds = Counter(vote.kind for vote in votes)
    told = (
        (kinds["machine"], "left out {} from a model or a program"),
        (kinds["draft"], "left out {} that nobody had submitted"),
        (len(reading.prompted), "{} given beside a model's suggestion, and so exposed"),
    )
    reading.notes = [
        f'read "{name}" from an export of {export.tool}, which does not prove that the labels '
        "were given blind.",
        *(f"{text.format(count(number, 'answer'))}." for number, text in told if number),
    ]
    if skipped:
        reading.notes.append(f"{count(len(skipped), 'case')} skipped: {some(skipped)}.")
    reading.notes += _agreement(given, reading, settings)
    frame = pl.DataFrame(rows, schema=_ROW, orient="row")
    return frame.with_columns(ambiguous=False, has_marks=False), reading


def _wanted(export: Export, settings: Round) -> str:
    """Our own task file names its questions as a sheet does."""
    if not (export.votes and _key(export.votes[0])):
        return settings.label_column
    return settings.question_name if settings.questions[1:] else "label"


def _about_the_question(export: Export, settings: Round) -> tuple[str, list[Vote]]:
    """The tool's name for the question, and the votes on it."""
    votes, wanted = [_settled(vote, settings) for vote in export.votes], _wanted(export, settings)
    names = sorted({vote.question for vote in votes if vote.kind != "machine"} - {""})
    if not names:  # No person has answered anything, and the notes count what there is.
        return wanted, votes
    if not any(fold(vote.question) == fold(wanted) for vote in votes):
        require(
            wanted == "label" and len(names) == 1,
            f'{export.name}, an export of {export.tool}, has no labels named "{wanted}". It has '
            f"{some(names, 12)}. Choose one with label_column or --label.",
        )
        wanted = names[0]
    return wanted, [vote for vote in votes if fold(vote.question) in (fold(wanted), "")]


def _settled(vote: Vote, settings: Round) -> Vote:
    """Where the statement put to a labeller is one of the answers, what they made of it.

    Rejecting one of three or more answers does not say which is right, so it counts as a skip.
    """
    if not vote.proposed or not (label := _label(vote.question, settings)):
        return vote
    vote = replace(vote, question=settings.label_column)
    left = [
        other for other in settings.question.labels if (other == label) == (vote.value == "yes")
    ]
    return replace(vote, value=left[0]) if len(left) == 1 else replace(vote, kind="skip")


def _label(text: str, settings: Round) -> str | None:
    mapped = (value for key, value in settings.label_map.items() if fold(key) == fold(text))
    return settings.question.label(next(mapped, text))


def _answers(votes: list[Vote], settings: Round) -> dict[str, list[Vote]]:
    """People's votes by case, with the label as `value`. The same vote twice counts once."""
    found: dict[str, dict[tuple[str, str], Vote]] = defaultdict(dict)
    labels = {value: _label(value, settings) for value in {vote.value for vote in votes}}
    for vote in (vote for vote in votes if vote.kind == "label"):
        is_settled = vote.proposed and vote.value in settings.question.labels
        if label := vote.value if is_settled else labels[vote.value]:
            found[vote.case].setdefault((vote.labeller, label), replace(vote, value=label))
            continue
        require(
            settings.skip_invalid or is_missing(vote.value),
            f"{vote.where}: {quoted(vote.value)} is not an answer to a {settings.question.type} "
            f"question. Use {settings.question.hint}, or translate it with label_map. Nothing "
            "was sealed.",
        )
    return {case: [own[key] for key in sorted(own)] for case, own in found.items()}


def _with_case_ids(round_: OpenRound, votes: list[Vote]) -> list[Vote]:
    """Our own task file has keys. A tool's own number counts only if the text beside it fits."""
    numbered = {vote.case: vote for vote in votes if vote.renumbered}
    names = [*round_.corpus.text_columns, "text"]
    drawn = round_.state.cases(ids=list(numbered))["case_id"]
    for case, document in documents(round_, drawn) if numbered else ():
        fields = numbered[case].fields
        text = next((str(fields[name]) for name in names if fields.get(name)), "")
        shown = under_columns(document, [], round_.corpus.text_columns)
        wholes = (shown, document.whole, (document.raw or document).whole)
        forms = ("".join(whole.split()) for whole in wholes)
        require(
            text and any("".join(text.split()) in form for form in forms),
            f"{numbered[case].where}: the id {quoted(case)} seems to be the tool's own number, "
            "since the row does not have that case's text. Name the field that holds the "
            "corpus's ids with label_id or --id. Nothing was sealed.",
        )
    if not any(keys := list(map(_key, votes))):
        return votes
    by_hash = {id_hash(name): name for name in round_.corpus.ids}
    return [
        replace(vote, case=by_hash.get(key.case, vote.case)) if key else vote
        for vote, key in zip(votes, keys, strict=True)
    ]


def _agreement(given: dict[str, list[Vote]], reading: ExportReading, settings: Round) -> list[str]:
    if not reading.compared:
        return []
    codes = {label: code for code, label in enumerate(settings.question.labels)}
    pairs: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    for own in given.values():
        for one, other in combinations(own, 2):
            if one.labeller != other.labeller:
                pairs[_who(one), _who(other)].append((codes[one.value], codes[other.value]))
    agreed = reading.compared - len(reading.disputed)
    notes = [f"the labellers agree on {agreed} of {count(reading.compared, 'shared case')}."]
    for names in sorted(pairs, key=lambda names: -len(pairs[names]))[:_PAIRS_TOLD]:
        found = label_agreement(*np.array(pairs[names]).T)
        kappa = "" if found.kappa.value is None else f" (Cohen's kappa {found.kappa.value:.2f})"
        same = found.n - found.disagreements
        notes.append(f"{' and '.join(names)} agree on {same} of {found.n}{kappa}.")
    notes += [f"{case}: {reading.skips[case]}" for case in reading.disputed[:_DISPUTES_TOLD]]
    if reading.disputed:
        notes.append(
            f"no label is taken for {count(len(reading.disputed), 'disputed case')}. One that has "
            f"no seal counts as skipped until you decide it: nullband label {settings.name} "
            "--skipped"
        )
    return notes


def _key(vote: Vote) -> SheetKey | None:
    return SheetKey.parse(str(vote.fields.get(KEY_COLUMN, "")))


def _who(vote: Vote) -> str:
    return vote.labeller or "someone unnamed"
