"""Street addresses, as English, Portuguese and Dutch write them, with the town that follows.

Every repeat is bounded, so the time is linear in the text.
"""

import re
from collections.abc import Iterator
from functools import cache

from nullband.privacy.lexicon import GRAMMAR, words_of
from nullband.privacy.spans import Span

ADDRESS = "[ADDRESS]"

_STREETS = "street|road|avenue|lane|boulevard|crescent|terrace|parkway"
_SHORT = "st|rd|ave|ln|blvd|dr|ct|hwy|pkwy|drive|court|highway"
_ALSO_WORDS = (
    "way|place|close|square|circle|gardens|park|hill|row|grove|loop|trail|mews|plaza|pl|alley|cove|"
    "creek|crossing|estates|green|heights|manor|meadows|parade|pike|quay|ridge|rise|view|walk|wharf"
)
_LEADING = "rua|avenida|av|travessa|praça|praceta|largo|alameda|estrada|rodovia|beco|calle|rue"
_DUTCH = "straat|laan|plein|gracht|kade|singel|steeg|dreef|straße|strasse"
_DUTCH_ALSO_WORDS = "weg|dijk|hof|pad|markt|park|wal|baan|dam"
_BOXES = r"p\.?[ ]?o\.?[ ]box|postbus|apartado|caixa[ ]postal"
_ADDRESS_WORDS = "address|morada|endereço|adres"

_MEASURES = words_of(
    """day days hour hours hr minute minutes min mile miles km week weeks month months year years
    wheel gb tb usb hard flash disk dollar dollars times pm"""
)
_NO_PART = "|".join(sorted((GRAMMAR - {"al", "e", "o"}) | _MEASURES))
_CAPITAL = r"(?-i:[A-ZÀ-Þ])"
_REST = r"[\w'’-]{0,30}+"
_WORD = rf"(?!(?:{_NO_PART})\b)(?:[^\W\d_]{_REST}|\d{{1,3}}[ ]?(?:st|nd|rd|th)\b)"
_PROPER = rf"(?={_CAPITAL}){_WORD}"
_OF = r"(?:d[aeo]s?|del?|la|van|de[nr])[ ]"
_NUMBER = r"\d{1,6}+(?:[-/]\d{1,4}+)?+(?:-?[a-z])?+\b(?![.,:]\d)"
_NUMBERED = rf"(?<![$€£.,:/-])(?:(?:no|nr|flat|apt|unit|suite)\.?[ ]?(?:\w{{1,4}},[ ])?)?{_NUMBER}"
_BREAK = r"(?:,?[ ]{1,2}|,?[ ]?\r?\n[ ]{0,8}|[ ]-[ ]|,)"
_FLAT = rf"""(?:\.?{_BREAK}(?:
    (?:(?:apt|apto|apartment|flat|suite|ste|unit|floor|bloco|andar|bus)\.?[ ]?\#?|\#)
      (?:\d{{1,5}}(?:[ ]?[b-z]\b|a\b)?|[a-z]\d{{0,4}}\b)
    | \d{{1,2}}\.?[ºª°](?:[ ]?(?:andar|esq|dto|dir|frente)\w{{0,6}})? | (?-i:[NS][EW])\b))"""
_BRITISH = r"[a-z]{1,2}\d[a-z\d]?[ ]?\d[a-z]{2}"
_DUTCH_POSTCODE = r"\d{4}[ ]?(?-i:[A-Z]{2})"
_POSTCODE = rf"(?:\d{{4,5}}-\d{{3,4}}|\d{{5,6}}|{_DUTCH_POSTCODE}|{_BRITISH})\b"
_TOWN = rf"{_PROPER}(?:[ ](?:{_OF})?{_PROPER}){{0,2}}"
_STATE = r"(?-i:[A-Z]{2})\b"
_AFTER = rf"""{_FLAT}{{0,2}}(?:
      \.?(?:{_BREAK}(?:{_WORD}|{_STATE})){{0,5}}{_BREAK}{_POSTCODE}(?:,?[ ]{_TOWN})?
    | {_BREAK}\[(?:PHONE|NUMBER)\][ ]{_TOWN}  # A Portuguese postcode reads as such a number.
    | (?:,[ ]?{_TOWN}){{1,2}}
    | (?:[ ]{_WORD}){{1,3}}(?:[ ]\d{{2,4}})?\Z
    )?"""
_DWELLINGS = "apt|apartment|flat|suite"
_ONLY_AFTER_A_STREET = rf"""\.?{_BREAK}(?:
      (?:{_DWELLINGS})\.?[ ]?\#?\d
    | {_TOWN}{_BREAK}(?:{_STATE}[ ]\d{{5}}|{_BRITISH})\b)"""
_STREET = rf"""
      {_NUMBERED},?[ ](?:{_WORD}\.?[ ]){{1,4}}(?:{_STREETS}|{_SHORT})\b
    | {_NUMBERED},?[ ](?:{_PROPER}[ ]){{1,3}}(?={_CAPITAL})(?:{_ALSO_WORDS})\b
    | {_NUMBERED},?[ ](?:the[ ])?{_TOWN}(?={_ONLY_AFTER_A_STREET})
    | {_PROPER}[ ]{_NUMBER}(?={_BREAK}{_DUTCH_POSTCODE},?[ ]{_PROPER})
    | (?!wall[ ])(?:{_PROPER}[ ]){{1,2}}(?={_CAPITAL})(?:{_STREETS})\b(?:[ ]{_NUMBER})?
    | (?:{_NUMBER},?[ ])?(?:(?:{_LEADING})\.?|(?-i:R)\.(?=[ ]d[aeo]s?[ ]))[ ](?:
        (?:\d{{1,2}}[ ](?=de[ ]))?(?:{_OF}){{0,2}}{_WORD}(?:\.?[ ](?:{_OF})?{_WORD}){{0,4}}
        ,?[ ](?:n[.º°or]{{0,3}}[ ]?)?{_NUMBER}
      | (?:{_OF}){{0,2}}{_TOWN})
    | (?:{_PROPER}[ ](?:{_OF}){{0,2}}){{0,2}}(?:
        [^\W\d_][\w'-]{{1,30}}(?:{_DUTCH})(?<!slaan)
      | (?!onderweg){_CAPITAL}[\w'-]{{2,30}}(?:{_DUTCH_ALSO_WORDS})(?<!erdam)
      )[ ]{_NUMBER}
    | (?:{_BOXES})[ ]{_NUMBER}"""
_ANNOUNCED = rf"""(?<!ip[ ])(?<!mail[ ])(?<!mac[ ])\b(?:{_ADDRESS_WORDS})
    (?:[ ](?:is|to|é)\b:?|[ ]?:)?\s{{1,3}}
    (?P<address>(?:
        {_NUMBERED}(?:,?[ ]{_WORD}){{2,6}}
      | (?:{_WORD}[ ]){{1,4}}(?:(?:{_STREETS}|{_SHORT})\b|{_NUMBER}(?=,|\.?\Z))
    ){_AFTER})"""

_TELLING_ALONE = words_of(
    f"{_STREETS} {_LEADING} {_ADDRESS_WORDS} box postbus apartado postal".replace("|", " ")
)
_TELLING_WITH_A_NUMBER = words_of(f"{_SHORT} {_DWELLINGS}".replace("|", " "))
_TELLING_WITH_A_CAPITAL = words_of(_ALSO_WORDS.replace("|", " "))
_WITH_A_CAPITAL = re.compile(rf" (?={_CAPITAL})(?:{_ALSO_WORDS})\b", re.IGNORECASE)
_ENDINGS = "|".join(rf"(?<={ending}[ ]\d)" for ending in f"{_DUTCH}|{_DUTCH_ALSO_WORDS}".split("|"))
# It starts at a digit, which is quick to find, and looks back from there.
_NUMBER_OR_POSTCODE = re.compile(
    rf"""\d(?:(?<=[ ]\d)(?:{_ENDINGS}|(?<={_STATE}[ ]\d)\d{{4}})
      | \d{{3}}[ ]?(?-i:[A-Z]{{2}}) | (?<=[a-z]\d)[a-z\d]?[ ]?\d[a-z]{{2}}\b)""",
    re.VERBOSE | re.IGNORECASE,
)
_DIGIT = re.compile(r"\d")


def may_hold_a_street(text: str, words: list[str]) -> bool:
    """A quick look for what the patterns need. `words` are the text's, in lower case."""
    if not _TELLING_ALONE.isdisjoint(words) or "R. " in text:
        return True
    if not _DIGIT.search(text):
        return False
    if not _TELLING_WITH_A_NUMBER.isdisjoint(words) or _NUMBER_OR_POSTCODE.search(text):
        return True
    return not _TELLING_WITH_A_CAPITAL.isdisjoint(words) and bool(_WITH_A_CAPITAL.search(text))


def find_streets(text: str) -> Iterator[Span]:
    """
    >>> list(find_streets("Rua das Flores 7, a 2 hour drive away"))
    [(0, 16, '[ADDRESS]')]
    """
    for pattern in _patterns():
        for found in pattern.finditer(text):
            yield *found.span("address"), ADDRESS


@cache
def _patterns() -> list[re.Pattern[str]]:
    """Compiled on first use, which few commands come to."""
    patterns = (rf"\b(?=\w)(?P<address>(?:{_STREET}){_AFTER})", _ANNOUNCED)
    return [re.compile(pattern, re.VERBOSE | re.IGNORECASE) for pattern in patterns]
