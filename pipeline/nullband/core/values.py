"""Numbers, outcomes and names as people type them."""

import re
import unicodedata
from functools import lru_cache

ROUNDING = 1e-6
"""How far past 0 or 1 the arithmetic of floats can take a probability."""

# The second line of each has what spreadsheets write in other languages.
_TRUE = "1 true t yes y ja j goed waar juist sim s verdadeiro certo correct right"
_TRUE += " wahr vrai verdadero vero sant sand sann tosi prawda pravda igaz истина"
_FALSE = "0 false f no n nee fout onwaar onjuist nao falso errado incorrect wrong"
_FALSE += " falsch faux falskt falsk usann epatosi fałsz nepravda hamis ложь"
_VERDICTS = {"pass": "fail", "passed": "failed", "positive": "negative"}
OPPOSITES = _VERDICTS | {no: yes for yes, no in _VERDICTS.items()}
"""Outcomes that are also usual names of classes and of columns, each with its opposite."""

_OUTCOMES = dict.fromkeys([*_TRUE.split(), *_VERDICTS], True)
_OUTCOMES |= dict.fromkeys([*_FALSE.split(), *_VERDICTS.values()], False)
_MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "\\n"])
_NUMBER = re.compile(r"'?([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,3})?)\s*(%?)", re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"^\D*[1-9]\d{0,2}[.,]\d{3}$")
_LARGEST_COST = 1e15


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A name without letter case, accents or the choice between space, hyphen and underscore.

    >>> fold(" Não "), fold("P_Bank-Account")
    ('nao', 'p bank account')
    """
    plain = unicodedata.normalize("NFKD", name.casefold())
    plain = "".join(c for c in plain if unicodedata.category(c) not in ("Mn", "Cf"))
    return " ".join(re.sub(r"_|(?<=\w)-", " ", plain).split())


def outcome_words(outcome: bool) -> list[str]:
    """What `parse_outcome` reads as that outcome, in lower case, for a reader that cannot fold."""
    spelt = [*_OUTCOMES, "1.0", "0.0", "não", "epätosi"]
    return [word for word in spelt if parse_outcome(word) is outcome]


def missing_words() -> list[str]:
    """What `is_missing` takes for an empty cell."""
    return sorted(_MISSING)


def is_missing(cell: str) -> bool:
    """Empty, or one of the ways in which R, pandas, SQL and spreadsheets write an empty cell."""
    return cell.strip().lower() in _MISSING


def parse_number(cell: str) -> tuple[float, bool] | None:
    """The number in a cell, and whether a percent sign follows it.

    >>> parse_number("0,87"), parse_number("87 %"), parse_number("maybe")
    ((0.87, False), (87.0, True), None)
    """
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    match = _NUMBER.fullmatch(cell.strip()) if len(cell) < 400 else None
    return (float(match[1].replace(",", ".")), bool(match[2])) if match else None


def parse_cost(typed: str) -> float | None:
    """None for 1.200 and 1,200 too, each of which is 1.2 to some people and 1200 to others.

    >>> [parse_cost(typed) for typed in ("2,50", "1200", "0.002", "1.200", "1,200", "-1", "5%")]
    [2.5, 1200.0, 0.002, None, None, None, None]
    """
    number = parse_number(typed)
    if number is None or number[1] or _MAYBE_THOUSANDS.search(typed.strip()):
        return None
    return number[0] if 0 <= number[0] < _LARGEST_COST else None


def parse_outcome(cell: str) -> bool | None:
    """
    >>> [parse_outcome(cell) for cell in ("Goed", "false", "1.0", "NÃO", "0.5")]
    [True, False, True, False, None]
    """
    number = parse_number(cell)
    if number in ((0, False), (1, False)):
        return number == (1, False)
    return _OUTCOMES.get(fold(cell))
