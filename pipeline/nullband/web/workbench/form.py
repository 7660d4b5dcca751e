"""The workbench's fields, which are named after the options of `nullband check`."""

from collections.abc import Mapping
from typing import Any

from nullband.core.errors import NullbandError, require
from nullband.core.values import parse_number
from nullband.inputs.columns.mapping import listed
from nullband.inputs.columns.pairs import Pairs, read_pairs
from nullband.inputs.tables import parse_table
from nullband.results.pairs import PairKind

_COLUMNS = ("probability", "outcome", "group", "weight", "cluster", "text")
_SHARES = ("tolerance", "target", "accept-target", "reject-target", "recall")
_NO_PART_IN_THE_TEST = ("name", "tolerance", "group", "probability", "outcome", "percent")


class Form:
    """`options` are those of `assess`. `test` differs between forms that certify differently."""

    def __init__(self, query: Mapping[str, str]) -> None:
        self._given = given = {key: value for key, value in query.items() if value.strip()}
        self.name = given.get("name", "The pasted text")
        self.options: dict[str, Any] = {
            key.replace("-", "_"): _share(f"--{key}", given[key]) for key in _SHARES if key in given
        }
        self.options["targets"] = _targets(given.get("targets", ""))
        self.options["still_labelling"] = "still-labelling" in given
        self.options["sampled_at_random"] = "sampled-at-random" in given
        self.options["sides"] = given.get("sides", "both")
        self.test = frozenset(item for item in given.items() if item[0] not in _NO_PART_IN_THE_TEST)

    def get(self, key: str) -> str | None:
        return self._given[key].strip() if key in self._given else None

    @property
    def kind(self) -> PairKind:
        kind = self.get("kind") or "truth"
        require(kind in ("truth", "confidence"), 'kind is "truth" or "confidence".')
        return "truth" if kind == "truth" else "confidence"

    def _columns(self, key: str) -> list[str]:
        """An option that may be repeated has a line for each column."""
        return (self.get(key) or "").splitlines()

    def pairs(self, body: bytes) -> Pairs:
        answers, confidences = self._columns("answer"), self._columns("confidence")
        named = [*filter(None, map(self.get, _COLUMNS)), *answers, *confidences]
        return read_pairs(
            parse_table(body, self.name, named),
            probability=self.get("probability"),
            outcome=self.get("outcome"),
            answers=answers,
            confidences=confidences,
            confidence_order=listed(self.get("confidence-order")),
            grades=listed(self.get("grades")),
            groups=list(filter(None, [self.get("group")])),
            weight=self.get("weight"),
            cluster=self.get("cluster"),
            text=self.get("text"),
            true=self.get("true"),
            classifier=True,
            percent="percent" in self._given,
            skip_invalid="skip-invalid" in self._given,
        )


def _share(name: str, typed: str) -> float:
    if (number := parse_number(typed)) is None:
        raise NullbandError(f"{name} must be a number between 0 and 1, such as 0.9 or 90%.")
    return number[0] / 100 if number[1] else number[0]


def _targets(typed: str) -> dict[str, float]:
    found = {}
    for line in filter(str.strip, typed.splitlines()):
        option, _, share = (part.strip() for part in line.rpartition("="))
        require(option, f'--targets has "{line}". Write a line per option, as in refund = 0.99.')
        found[option] = _share(f'--targets: the target of "{option}"', share)
    return found
