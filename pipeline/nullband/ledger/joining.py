"""Which records of another copy of a ledger go after the kept copy's, and in what order."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from nullband.core.errors import NullbandError
from nullband.core.hashing import digest
from nullband.ledger.records import Record


class Joining:
    """The kept copy's records, and then the other's that add to them, in `added`.

    `conflicts` are the cases that the two copies labelled differently.
    """

    def __init__(self, round_name: str, kept: Sequence[Record], other: Sequence[Record]) -> None:
        self._round = round_name
        self.added: list[Record] = []
        self._settings: Record = {}
        self._cases: dict[str, Record] = {}
        self._entries: dict[str, set[str]] = defaultdict(set)
        self._trained: set[str] = set()
        self._seals: dict[str, Record] = {}
        self._in_force: dict[str, Record] = {}
        self._asked: dict[str, Record] = {}
        self._answered: dict[str, set[str]] = defaultdict(set)
        self._answering: set[str] = set()
        self._looks: Counter[str] = Counter()
        self._released: set[str] = set()
        self._filed: set[tuple[str, str, str]] = set()
        for record in kept:
            self._note(record)
        if len({_how_drawn(kept), _how_drawn(other)} - {None}) > 1:
            raise self._refusal("drew their cases in different ways")

        shared = {r.get("hash") for r in kept} & {r["hash"] for r in other}
        ours, theirs = ([r for r in side if r.get("hash") not in shared] for side in (kept, other))
        self._our_seals = _seals_by_case(ours)
        self._drawn = _how_drawn(kept) is not None
        asked_here = {case: self._in_force[case] for case in self._asked}
        present = Counter(digest(_bare(record)) for record in ours)  # As after an earlier merge.
        for record in map(_bare, theirs):
            if present[key := digest(record)]:
                present[key] -= 1
            elif self._adds(record):
                self._add(record)

        self.conflicts: list[str] = []
        for case, seals in _seals_by_case(self.added).items():
            if (own := self._our_seals.get(case)) and own[-1]["label"] != seals[-1]["label"]:
                self.conflicts.append(case)
            self._restate(case, asked_here.get(case))

    def _restate(self, case: str, asked_here: Record | None) -> None:
        """Repeat kept seals that the order of the joined lines would otherwise hide.

        Nothing shows that a label in one copy came before an answer in the other. So a kept label
        that differs goes after that answer, where it breaks the seal. And as in a single ledger,
        the same label again cannot change the marks of a case that was answered.
        """
        own, now = self._our_seals.get(case, []), self._in_force[case]
        if asked_here:
            same_marks = all(now.get(k) == asked_here.get(k) for k in ("ambiguous", "exposed"))
            again = [asked_here] if now["label"] == asked_here["label"] and not same_marks else []
        else:
            asked = self._asked.get(case)
            again = own if asked and any(seal["label"] != asked["label"] for seal in own) else []
        for seal in again:
            self._add({key: value for key, value in _bare(seal).items() if key != "row"})

    def _adds(self, record: Record) -> bool:
        case, model = record.get("case", ""), record.get("model", "")
        match record["kind"]:
            case "ledger":
                return False
            case "draw":  # The next run records the size of the joined draw.
                return not self._drawn
            case "case" if self._pilot and self._answered[case]:  # Only its gate may change.
                held = self._cases[case]
                return record != held and record["content"] == held["content"]
            case "case":
                return not self._answered[case] and record != self._cases.get(case)
            case "freeze":
                return record.get("replaces") or self._freezes_more(record["settings"])
            case "model" if "variant" in record:
                return True
            case "model":
                return model not in self._answering and record["entry"] not in self._entries[model]
            case "training":
                return self._pilot or model not in self._trained
            case "seal":
                return not self._answered[case] or self._fits(record)
            case (
                "look"
            ):  # Once an answer is shown here, no look from elsewhere is known to be blind.
                return self._looks[case] < 2 and case not in self._released
            case "skip":
                return case not in self._our_seals
            case "failure":
                return self._pilot or model not in self._answered[case]
            case "answer":
                if record["entry"] not in self._entries[model]:
                    raise self._refusal(f'asked different models under the name "{model}"')
                seal = self._seals.get(record.get("seal", ""))
                sealed = "seal" not in record or (seal is not None and self._fits(seal))
                return sealed and (case, model, record["entry"]) not in self._filed
        return True

    @property
    def _pilot(self) -> bool:
        return self._settings.get("purpose") == "pilot"

    def _fits(self, seal: Record) -> bool:
        """Whether the seal is on the content that the case has here."""
        return bool(seal["content"] == self._cases[seal["case"]]["content"])

    def _freezes_more(self, settings: Record) -> bool:
        for key, value in settings.items():
            if key != "tried_before" and self._settings.get(key, value) != value:
                raise self._refusal(f"differ in their frozen {key}")
        return not settings.keys() <= self._settings.keys()

    def _add(self, record: Record) -> None:
        self.added.append(record)
        self._note(record)

    def _note(self, record: Record) -> None:
        case, model = record.get("case", ""), record.get("model", "")
        match record["kind"]:
            case "draw" if record.get("restart"):
                self._cases.clear()
            case "case":
                self._cases[case] = _bare(record)
            case "freeze":
                self._settings = record["settings"] | self._settings
            case "model" if "variant" in record:
                self._entries[model].add(record["entry"])
            case "model":
                self._entries[model] = {record["entry"]}
            case "training":
                self._trained.add(model)
            case "seal":
                self._seals[record["seal"]] = self._in_force[case] = record
            case "look":
                self._looks[case] += 1
            case "release":
                self._released.update(record["cases"])
            case "answer":
                self._answered[case].add(model)
                self._answering.add(model)
                self._filed.add((case, model, record["entry"]))
                if "seal" in record:
                    self._asked.setdefault(case, self._seals[record["seal"]])

    def _refusal(self, difference: str) -> NullbandError:
        return NullbandError(
            f'The two copies of "{self._round}" {difference}, so they are not one round and '
            "nothing was changed. Keep one of them with git checkout --ours (or --theirs). To save "
            "the other's labels, run in a clone that has it: "
            f"`nullband labels export {self._round} --all`"
        )


def _bare(record: Record) -> Record:
    """A record without its place in a chain."""
    return {key: value for key, value in record.items() if key != "hash"}


def _how_drawn(records: Sequence[Record]) -> str | None:
    return next((record["how"] for record in reversed(records) if record["kind"] == "draw"), None)


def _seals_by_case(records: Sequence[Record]) -> dict[str, list[Record]]:
    found = defaultdict(list)
    for record in records:
        if record["kind"] == "seal":
            found[record["case"]].append(record)
    return dict(found)
