"""Phones, tax identifiers, cards and accounts, told apart from dates and amounts.

A checksum never decides whether a number goes, since a mistyped number is still somebody's. Any
run of seven digits or more goes unless it reads as a date, an amount or a version. phonenumbers
and python-stdnum name the placeholder and find the identifiers that hold letters.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from nullband.privacy.spans import Span

_FEWEST_DIGITS = 7
_REGIONS = ("US", "GB", "PT", "BR", "NL", "DE")

_DASH = r"\-\u2010-\u2015\u2212"
_SPACE = r" \xa0\u2009\u202f"
_DAY, _MONTH, _YEAR = r"(?:3[01]|[12]\d|0?[1-9])", r"(?:1[0-2]|0?[1-9])", r"(?:1[5-9]|2[01])\d\d"
_CURRENCY = r"(?:[€$£¥]|EUR|USD|GBP|BRL)"
_ENDS = rf"(?![{_DASH}./]?\d)"
_DATE = rf"""(?:{_YEAR}[-./]{_MONTH}[-./]{_DAY}
    |(?:{_DAY}[-./]{_MONTH}|{_MONTH}[-./]{_DAY})[-./](?:{_YEAR}|\d\d))"""
# These end a run of digits even when only a space comes between.
_PLAIN = rf"""(?:{_DATE}(?:[{_DASH}/]{_DATE})?(?:T[\d:.]{{4,18}}(?:[-+]\d\d:?\d\d)?)?{_ENDS}
    |[1-9]\d{{0,2}}(?:,\d{{3}}){{1,6}}(?:\.\d{{1,4}})?(?!\d)
    |[1-9]\d{{0,2}}(?:\.\d{{3}}){{1,6}},\d{{1,2}}(?!\d)
    |\d\d?:\d\d(?::\d\d(?:\.\d{{1,9}})?)?(?!\d))"""
_KEPT = rf"""(?:{_PLAIN}
    |(?:0|[1-9]\d?)[.,]\d{{1,20}}{_ENDS}(?![{_SPACE}]\d{{3}})
    |[1-9]\d{{0,7}}[.,]\d\d?{_ENDS}
    |[1-9]\d?(?:\.\d{{3}}){{1,2}}{_ENDS}
    |[1-9]\d{{0,2}}(?:[.{_SPACE}]?\d{{3}}){{1,3}}(?:[.,]\d\d)?
        (?=\ ?(?:{_CURRENCY}|euros?\b|reais\b)(?!\ ?\d)))"""
_NUMBER = re.compile(
    rf"""(?=[\d+(€$£¥EUGBvV])(?:
        {_CURRENCY}[{_SPACE}]?[1-9]\d{{0,2}}(?:[.,{_SPACE}]?\d{{3}}){{0,3}}(?:[.,]\d\d?)?{_ENDS}(?![{_SPACE}]\d{{3}})
      | \b[vV](?:ersion\ |ersão\ |ersie\ )?\d{{1,4}}(?:\.\d{{1,6}}){{1,4}}{_ENDS}
      | {_KEPT}
      | (?P<run>(?:\(?\+\ ?|\((?=\d{{1,5}}\)))?\d++
          (?:(?:\)?[{_DASH}./]|(?:\)?[{_SPACE}]{{0,2}}[{_DASH}/]?[{_SPACE}]{{0,2}}|\n(?=\d{{3}}))(?!{_PLAIN})
                |[{_SPACE}{_DASH}]?\((?=\d{{1,5}}\)))\d++)*+
          (?:\ ?(?:[xX]|ext\.?)\ ?\d{{1,6}})?)
    )""",
    re.VERBOSE,
)
_HARMLESS = re.compile(
    rf"""{_YEAR}(?:\ ?[{_DASH}/\s]\ ?{_YEAR}){{1,50}}
      | (?:{_DAY}\ )?{_YEAR}\s(?:[{_DASH}]\ )?[1-9]\d{{0,2}}(?:\.\d\d?)? | [1-9]\d\d\ {_YEAR}
      | (?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])
      | {_DAY}\ [-/]?\ ?{_MONTH}\ [-/]?\ ?{_YEAR}
      | [1-9](?:[{_SPACE}]\d{{3}}){{2}} | [1-9]\d{{0,2}}0{{5,12}}
      | [1-9]\d?00\ ?[{_DASH}]\ ?[1-9]\d{{0,2}}00""",
    re.VERBOSE,
)
_CALLED = re.compile(r"(?:\btel|phone|\bfax|\bcall|\bring|\bbel|\bligue|fone|foon)\W{0,3}$", re.I)
_DIGITS = re.compile(rf"\d(?:\d|(?:\D++\d){{{_FEWEST_DIGITS - 1}}})")
_FIVE_DIGITS = re.compile(r"\d(?:\D*+\d){4}")  # The shortest phone number.
_LETTERED = re.compile(
    r"""\b(?:(?P<iban>[A-Za-z]{2}\d\d(?:[ -]?[A-Za-z0-9]{4}){2,7}(?:[ -]?[A-Za-z0-9]{1,3})?)
      | (?P<vat>[A-Z]{2}[ -]?[A-Z]{0,2}\d(?:[ .-]?[A-Z\d]){6,12})
      | [A-Z\d]{2}\.[A-Z\d]{3}\.[A-Z\d]{3}/[A-Z\d]{4}-\d\d
      | [A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]
      | [A-Z]{2}\ ?\d\d\ ?\d\d\ ?\d\d\ ?[A-D])\b""",
    re.VERBOSE,
)


def find_lettered(text: str) -> Iterator[Span]:
    """Identifiers that hold letters, such as an IBAN."""
    for match in _LETTERED.finditer(text) if _DIGITS.search(text) else ():
        yield from _lettered(match)


def find_numbers(text: str) -> Iterator[Span]:
    """
    >>> list(find_numbers("CPF 390.533.447-05 paid € 1.250,00 on 12.03.2024"))
    [(4, 18, '[TAX_ID]')]
    """
    for match in _NUMBER.finditer(text) if _FIVE_DIGITS.search(text) else ():
        if (placeholder := _run(match)) != match[0]:
            yield *match.span(), placeholder


def _run(match: re.Match[str]) -> str:
    run = match["run"]
    if not run or len(run) < 5:
        return match[0]
    digits = "".join(filter(str.isdecimal, run))
    before = match.string[max(0, match.start() - 12) : match.start()]
    if re.fullmatch(r"\d{3}[- ]\d\d[- ]\d{4}", run):  # A US social security number.
        return "[TAX_ID]"
    dialled = run[0] in "+0" and len(digits) >= 6 and not re.fullmatch(r"0\d[-/ ]\d{4}", run)
    if dialled or (len(digits) >= 5 and _CALLED.search(before)):
        return "[PHONE]"
    if len(digits) < _FEWEST_DIGITS or _HARMLESS.fullmatch(run):
        return run
    return _placeholder(run, digits) if len(digits) < 20 else "[NUMBER]"


@lru_cache(maxsize=4096)
def _placeholder(run: str, digits: str) -> str:
    import phonenumbers
    from stdnum import luhn
    from stdnum.br import cnpj, cpf
    from stdnum.nl import bsn
    from stdnum.pt import nif

    if len(digits) >= 13 and luhn.is_valid(digits) and not cnpj.is_valid(digits):
        return "[CARD]"
    if "(" not in run and any(kind.is_valid(digits) for kind in (nif, cpf, cnpj, bsn)):
        return "[TAX_ID]"
    if any(phonenumbers.is_possible_number_string(run, region) for region in _REGIONS):
        return "[PHONE]"
    return "[NUMBER]"


def _lettered(match: re.Match[str]) -> list[Span]:
    """A candidate may have run on into the next word, so shorter ones are tried too."""
    from stdnum import iban
    from stdnum.eu import vat

    text, start = match[0], match.start()
    if not match.lastgroup:
        return [(start, match.end(), "[TAX_ID]")]
    for end in reversed([gap.start() for gap in re.finditer(r" |$", text) if gap.start() >= 9]):
        if iban.is_valid(text[:end], check_country=False):
            return [(start, start + end, "[IBAN]")]
        if vat.is_valid(text[:end]):
            return [(start, start + end, "[TAX_ID]")]
    return []
