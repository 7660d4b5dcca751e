"""IP and MAC addresses, told apart from times and versions."""

import re
from collections.abc import Iterator

from nullband.privacy.spans import Span

_HEX = "[0-9a-fA-F]"
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_HINT = re.compile(r"[:.-](?::|[0-9a-fA-F]{1,4}[:.-])")
_ADDRESS = re.compile(
    rf"""(?=[\da-fA-F:])(?<!\w)(?:
        (?P<mac>{_HEX}{{2}}(?P<gap>[:-]){_HEX}{{2}}(?:(?P=gap){_HEX}{{2}}){{4}}(?!:{_HEX})
          | {_HEX}{{4}}\.{_HEX}{{4}}\.{_HEX}{{4}})
      | (?P<six>(?:{_HEX}{{1,4}}(?::{_HEX}{{1,4}}){{7,64}}
          | (?:{_HEX}{{1,4}}(?::{_HEX}{{1,4}}){{0,6}})?
            ::(?:{_HEX}{{1,4}}(?::{_HEX}{{1,4}}){{0,6}})?)
          (?:(?:\.{_OCTET}){{3}})?(?:%\w{{1,15}})?)
      | (?<!\d[.-])(?P<four>{_IPV4})(?!\.\d)
    )(?!\w)""",
    re.VERBOSE | re.ASCII,
)
_NO_ADDRESS_BEFORE = re.compile(
    r"(?:\b(?:v|ver|version|versão|versie|build|release|firmware|section|eur|usd|gbp|brl)[.:]?"
    r"|[=<>~]=|[€$£¥§])\s?$",
    re.IGNORECASE,
)
_AMOUNT_AFTER = re.compile(r",\d\d\b| ?(?:[€$£¥]|EUR|USD|GBP|BRL|euros?\b|reais\b)")
_ADDRESS_BEFORE = re.compile(
    r"(?:\b(?:ip|ipv4|address|addr|host|server|dns|gateway|ping)(?: is)?\W{1,3}|//|@)$",
    re.IGNORECASE,
)


def find_network_addresses(text: str) -> Iterator[Span]:
    for found in _ADDRESS.finditer(text) if _HINT.search(text) else ():
        if found["mac"]:  # Without colons or letters it may be a date and time, or a phone.
            if re.search("[:a-fA-F]", found[0]):
                yield *found.span(), "[MAC]"
        elif _is_ipv6(found[0]) if found["six"] else _is_ipv4(found):
            yield *found.span(), "[IP]"


def _is_ipv6(candidate: str) -> bool:
    """Code has double colons too, as in `items[1::2]` and `Face::add`."""
    return bool(re.search(r"\d", candidate) and re.search(r"\w{4}|:\w+:\w", candidate))


def _is_ipv4(found: re.Match[str]) -> bool:
    """Four short numbers, such as 2.4.10.1, are a version unless something says otherwise."""
    before = found.string[max(0, found.start() - 14) : found.start()]
    after = found.string[found.end() : found.end() + 8]
    if _NO_ADDRESS_BEFORE.search(before) or _AMOUNT_AFTER.match(after):
        return False
    return bool(
        len(found[0]) >= len("192.0.2.10")
        or found[0].startswith("10.")
        or _ADDRESS_BEFORE.search(before)
        or re.match(r"[:/]\d\d", after)
    )
