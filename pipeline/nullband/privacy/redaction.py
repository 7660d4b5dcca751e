"""Personal data and credentials replaced by placeholders.

Every pattern either starts at the edge of a run or repeats a bounded number of times, which keeps
the time linear in the text. A cheap hint stands before each, so plain text costs little.
"""

import re
from collections.abc import Iterator, Sequence

from nullband.core.patterns import UserPattern
from nullband.privacy.credentials import find_credentials
from nullband.privacy.lexicon import runs_of_letters
from nullband.privacy.names import find_names, may_hold_a_name
from nullband.privacy.network import find_network_addresses
from nullband.privacy.numbers import find_lettered, find_numbers
from nullband.privacy.spans import Rule, Span, replace
from nullband.privacy.streets import find_streets, may_hold_a_street

NOT_CAUGHT = "names and addresses that it does not recognise, or anything told in words"
PLACEHOLDER = (
    r"\[(?:EMAIL|PHONE|TAX_ID|CARD|IBAN|PATH|IP|MAC|CREDENTIALS|NUMBER|NAME|ADDRESS|REDACTED)\]"
)

# Only names and streets are found in short words without a digit, a symbol or an inner capital,
# even with one number of up to three digits among them.
_WORDS = r"(?:[A-Za-zà-ÿ][a-zà-ÿ]{0,14}+(?:['’][a-z]{1,2})?+[,.!?]?+(?: |\Z))*+"
_ONLY_WORDS = re.compile(rf"{_WORDS}(?:[0-9]{{1,3}}+[,.!?]?+(?:\Z| {_WORDS}))?+")

# Accents and vowel signs that are written as characters of their own, which \w leaves out.
MARKS = (
    r"\u0300-\u036f\u0483-\u0489\u0591-\u05c7\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06ed"
    r"\u0900-\u0963\u0981-\u0df3\u0e31-\u0ece\u0f71-\u0fbc\u102b-\u103e\u1056-\u109d\u17b4-\u17d3"
    r"\u1ab0-\u1aff\u1dc0-\u1dff\u3099\u309a"
)
_LOCAL = rf"[\w{MARKS}.+%'’&~#$!\\-]"
_LABEL = rf"[\w{MARKS}-]{{1,63}}"
_ENDING = rf"[^\W\d_][\w{MARKS}-]{{1,62}}"
_AT = re.compile(r"[@＠\[(](?:(?<=[@＠])|(?i:at|arroba)[\])])")
_EMAIL = re.compile(
    rf"""(?:(?<!{_LOCAL})(?P<quote>['’]?+){_LOCAL}++|"[^"\n]{{1,64}}")
    (?:[@＠]\n?|\ @\ |\ ?[\[(](?:at|arroba)[\])]\ ?)
    (?:\[[\w.:]{{3,50}}\]|\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?![\w.]\w)
      |(?:{_LABEL}(?:\.|\ ?[\[(](?:dot|ponto|punt)[\])]\ ?)){{1,10}}{_ENDING}
      |{_LABEL}(?:。|\.\n){_ENDING})""",
    re.VERBOSE | re.IGNORECASE,
)

_SLASH = r"(?:[\\/]{1,4}|%2[fF]|%5[cC])"
_PART = r"""[^\s\\/"<>|*?`]"""
_WORD = r"""[^\s\\/"<>|*?`.,;:]{1,40}"""
_HOMES = r"(?i:users|home|documents[ ]and[ ]settings|usu[aá]rios|utilizadores|gebruikers)"
_SLASHED = re.compile(r"[/\\%]")
_HINT = re.compile(rf"{_HOMES}{_SLASH}|~[\w/\\]|/root/")
_PATH = re.compile(
    rf"""(?:
        (?:(?<![a-zA-Z])[a-zA-Z]:|\\\\{_PART}{{1,63}}(?:\\{_PART}{{1,63}})?|(?<![\w/])/(?:mnt/|cygdrive/)?\w
          |(?<![\w/])/(?:var|usr|export|net|data|Volumes/{_PART}{{1,63}})|(?<![\w\\/])\.{{0,2}})
        {_SLASH}{_HOMES}{_SLASH}
      | (?<![\w/~])(?:~(?:[a-z][\w.-]{{0,31}})?|/root){_SLASH}
    )
    (?:(?:{_PART}{{1,255}}|{_WORD},?(?:\ (?=[^\W\d]|-\ ){_WORD}\.?){{1,4}}){_SLASH}){{0,64}}+
    (?:{_WORD}(?:\ {_WORD}){{1,4}}\.[a-zA-Z]{{2,4}}\b
      |{_WORD}(?:(?:\ (?:d[aeo]s?|van|de[nr]))*\ [A-ZÀ-Þ]{_WORD}){{1,3}}
      |{_PART}{{0,255}}(?<![.,;:)\]'])
    )?""",
    re.VERBOSE,
)


def find_people(text: str) -> list[Span]:
    """Names and street addresses. Both look at the same text, since a street may bear a name."""
    small = text.lower()
    words = runs_of_letters(small)
    found = list(find_streets(text)) if may_hold_a_street(text, words) else []
    if may_hold_a_name(text, small, words):
        found += find_names(text)
    return found


def redact(text: str, extra: Sequence[UserPattern] = (), people: Rule | None = find_people) -> str:
    """`people` goes last: with a name struck, an email address or a path might not be recognised.

    >>> redact("ana.reis+lab@example.org, 06-23456789, /home/ana/notes.md, 2024-03-12")
    '[EMAIL], [PHONE], [PATH], 2024-03-12'
    """
    text = _without_identifiers(text, extra)
    return replace(text, [people]) if people else text


def _without_identifiers(text: str, extra: Sequence[UserPattern]) -> str:
    if not extra:
        return text if _ONLY_WORDS.fullmatch(text) else replace(text, _RULES)
    text = replace(text, _ADDRESS_RULES)
    for pattern in extra:  # After the addresses, which a pattern could otherwise break up.
        text = pattern.sub("[REDACTED]", text)
    return replace(text, _NUMBER_RULES)


def _find_emails(text: str) -> Iterator[Span]:
    for found in _EMAIL.finditer(text) if _AT.search(text) else ():
        yield found.start() + len(found["quote"] or ""), found.end(), "[EMAIL]"


def _find_paths(text: str) -> Iterator[Span]:
    for found in _PATH.finditer(text) if _SLASHED.search(text) and _HINT.search(text) else ():
        yield *found.span(), "[PATH]"


_ADDRESS_RULES = (find_credentials, _find_emails, _find_paths, find_network_addresses)
_NUMBER_RULES = (find_lettered, find_numbers)
_RULES = (*_ADDRESS_RULES, *_NUMBER_RULES)
