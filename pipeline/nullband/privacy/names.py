"""People's names, found by the words around them, by their capitals and by lists.

Each word is judged once, by a bounded number of its neighbours, so the time is linear.
"""

import re
import unicodedata
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache, cached_property
from itertools import accumulate

from nullband.privacy.lexicon import CALENDAR, GRAMMAR, ROLES, lexicon, words_of
from nullband.privacy.spans import Span

NAME = "[NAME]"
_LONGEST = 6  # Words in a name.
_LETTERS = r"[^\W\d_]++(?:[\u0300-\u036f]++[^\W\d_]*+)*+"
_WORD = re.compile(
    rf"(?<![\w\u0300-\u036f])(?!(?<=\[)[A-Z_]{{2,11}}\])"
    rf"((?:[OoDd]['’])?+{_LETTERS}(?:-{_LETTERS}){{0,3}}+)(?![\w=]|['’]t\b)"
)


class Cue(Enum):
    """What the words before a place say about it."""

    NAMING = auto()  # A name follows, whatever it looks like.
    ADDRESSING = auto()  # A name or a role follows.
    PERSON = auto()  # A word with a capital that is no ordinary word is likely a person.


_PHRASES = {
    Cue.NAMING: """name, name is, name s, names, name was, surname, surname is, myname is, call me,
        mr, mrs, ms, mx, miss, dr, prof, mister, nome, nome é, nome e, chamo-me, me chamo, sr, sra,
        srta, dra, senhor, senhora, dona, naam, naam is, achternaam, voornaam, heet, dhr, mevr, mw,
        heer, meneer, mevrouw""",
    Cue.ADDRESSING: """dear, hi, hello, hey, morning, afternoon, evening, regards, sincerely,
        cheers, thanks, thank you, best, wishes, faithfully, yours, truly, signed, attn, cc, bcc,
        olá, oi, caro, cara, prezado, prezada, bom dia, boa tarde, boa noite, obrigado, obrigada,
        abraço, abraços, cumprimentos, atenciosamente, beste, geachte, hoi, hallo, dag,
        groet, groeten, groetjes, mvg, bedankt""",
    Cue.PERSON: """i am, i m, im, this is, named, called, ask, asked, tell, told, met, contact,
        spoke to, spoke with, speak to, speak with, talk to, talked to, talked with, according to,
        written by, signed by, helped by, served by, assisted by, handled by, approved by,
        reported by, escalated by, assigned to, belongs to, care of, behalf of, landlord, tenant,
        technician, engineer, courier, cashier, teacher, supervisor, coworker, roommate, boyfriend,
        girlfriend, mum, mom, dad, wife, husband, son, daughter, mother, father, brother,
        sister, friend, colleague, partner, manager, agent, customer, client, patient, doctor,
        professor, nurse, boss, neighbour, neighbor, uncle, aunt, cousin, sir, president, officer,
        sou, sou o, sou a, com o, com a, marido, esposa, filho, filha, colega, cliente, ik ben,
        spreekt met, gesproken met, collega, klant, zoon, dochter, vrouw""",
}
_CUES = {phrase.strip(): cue for cue, listed in _PHRASES.items() for phrase in listed.split(",")}
_TITLES = words_of("mr mrs ms mx dr prof sr sra srta dra dhr mevr mw")
_BEFORE_ANY_WORD = _TITLES | {"is", "name"}
_SAID_OF_NAMES = words_of(
    """being correct different incorrect listed missing misspelled misspelt same spelled spelt still
    wrong"""
)
_HEADERS = words_of("from to author sender de para van aan")
_OF_THINGS = words_of(
    "bank brand business column company domain field file host product project server table user"
)
_DEEDS = words_of(
    """said says told wrote writes asked asks called replied phoned emailed explained promised who
    lives lived thinks wants disse escreveu ligou pediu zei schreef belde vroeg"""
)
_PARTICLES = words_of("al bin da das de del della den der di do dos du el la le ten ter van von")
_NOT_PEOPLE = words_of(
    """airlines airport airways bank center centre city college company corp corporation county
    express fargo group hospital hotel inc insurance limited llc ltd school store university"""
)
_BEFORE_PLACES = words_of("fort las los new saint san santa st são")
_INTRODUCTIONS = (["i", "am"], ["this", "is"], ["ik", "ben"])
_OF_ADJECTIVES = ("ant", "ent", "ate", "al", "ic", "ish", "ry", "ppy", "ck")
_CLOSED = GRAMMAR | ROLES
_INTRODUCING = _TITLES | words_of(
    """name names surname myname mister miss nome chamo naam heet senhor senhora heer meneer mevrouw
    am this"""
)


def find_names(text: str) -> Iterator[Span]:
    """
    >>> list(find_names("Dear Ms Reis, the bill is due in May."))
    [(8, 12, '[NAME]')]
    """
    return _Reading(text).names()


def may_hold_a_name(text: str, small: str, words: list[str]) -> bool:
    """Most short texts have a capital at their start at most, and none of the telling words."""
    if not words:
        return False
    if not text.isascii() or text[1:] != small[1:] or not _telling_words().isdisjoint(words):
        return True
    return text[0] != small[0] and words[0] not in lexicon().words


@cache
def _telling_words() -> frozenset[str]:
    return lexicon().given | lexicon().plain_surnames | _INTRODUCING


class _Reading:
    """A text's words. `_gaps[i]` stands before word i, and an empty word ends the list."""

    def __init__(self, text: str) -> None:
        self._lists = lexicon()
        self._pieces = _WORD.split(text)
        self._gaps, written = self._pieces[::2], self._pieces[1::2]
        self._count = len(written)
        if not text.isascii():
            written = [unicodedata.normalize("NFC", word) for word in written]
        self._written = [*written, ""]
        self._words = list(map(str.lower, self._written))

    @cached_property
    def _ends(self) -> list[int]:
        """Where each gap and each word ends, in turn."""
        return list(accumulate(map(len, self._pieces)))

    def names(self) -> Iterator[Span]:
        lists, struck, after = self._lists, set[str](), -1
        for i, word in enumerate(self._words[:-1]):
            everyday = word in lists.words and word not in lists.given and self._written[i] == word
            if i < after or (everyday and self._words[i - 1] not in _BEFORE_ANY_WORD):
                continue
            if self._starts_name(i) or self._goes_with_earlier(i, struck, after):
                after = self._end(i)
                if self._is_joined(after) and self._words[after] in _NOT_PEOPLE:
                    continue
                struck.update(self._written[i:after])
                yield self._ends[2 * i], self._ends[2 * after - 1], NAME

    def _starts_name(self, i: int) -> bool:
        cue = self._cue(i)
        if self._is_initial(i) or self._words[i] in _PARTICLES:
            # Ms de Wit, Dear J. Reis, and J. Reis
            following = self._end(i) - 1
            if following > i and (cue in (Cue.NAMING, Cue.ADDRESSING) or "." in self._gaps[i + 1]):
                initials = self._is_initial(i + 1) and self._is_rare(following)
                return bool(cue) or initials or self._is_surname(following)
        if self._words[i] in _CLOSED or len(self._words[i]) < 2:
            return False
        if not cue and self._words[i - 1] in _BEFORE_PLACES and self._is_joined(i):
            return False
        return self._starts_cased(i, cue) if self._has_capital(i) else self._starts_uncased(i, cue)

    def _starts_cased(self, i: int, cue: Cue | None) -> bool:
        word, lists = self._words[i], self._lists
        if cue is Cue.NAMING or word in lists.plain_given:
            return True
        given, rare = word.partition("-")[0] in lists.given, self._is_rare(i)
        if cue is Cue.ADDRESSING:
            return given or rare or word in lists.surnames
        last = self._end(i) - 1
        if last > i and (given or rare) and self._has_capital(last):
            if self._is_rare(last) or self._words[last] in lists.plain_given:
                return True
            if self._words[last] in lists.surnames and self._words[last] not in lists.places:
                return True
        if word in CALENDAR or word in lists.places:
            return False
        if self._is_joined(i + 1) and self._words[i + 1] in _DEEDS:
            return given or rare or word in lists.surnames
        if rare:
            return bool(cue) or given or word in lists.surnames or self._signs(i)
        in_title = self._has_capital(i - 1) or (self._is_joined(i + 1) and self._has_capital(i + 1))
        inside = self._is_joined(i) and (not in_title or self._words[i - 1] in _CLOSED)
        return given and (bool(cue) or inside or self._signs(i))

    def _starts_uncased(self, i: int, cue: Cue | None) -> bool:
        word, lists = self._words[i], self._lists
        if cue is Cue.NAMING:
            if word in _SAID_OF_NAMES:
                return False
            own = self._words[max(i - 3, 0) : i] == ["my", "name", "is"] and word[-2:] != "ed"
            return own or word in lists.given or word in lists.surnames or self._is_rare(i)
        if word in lists.plain_given:
            return len(word) > 3 or not self._written[i].isupper() or self._end(i) > i + 1
        if word in lists.plain_surnames:
            return True
        following = self._words[i + 1] if self._is_joined(i + 1) else ""
        if word in lists.given and cue is Cue.ADDRESSING and not following:
            return True
        if self._words[max(i - 2, 0) : i] in _INTRODUCTIONS and self._is_rare(i):
            return self._end(i) == self._count and not word.endswith(_OF_ADJECTIVES)
        if following in lists.plain_given and i == 0 and self._is_rare(i):
            return self._end(i) == self._count
        if word in lists.given and word not in CALENDAR and following in lists.plain_given:
            return i == 0
        return following in lists.plain_surnames and (word in lists.given or self._is_rare(i))

    def _goes_with_earlier(self, i: int, struck: set[str], after: int) -> bool:
        """A word of an earlier name, or the next in a list of names."""
        if not self._has_capital(i) or self._words[i] in _CLOSED:
            return False
        if self._written[i] in struck:
            return self._is_rare(i) or self._is_joined(i)
        comma = i == after and self._gaps[i] == ", "
        joined = i == after + 1 and after > 0 and self._words[after] in ("and", "or", "e", "en")
        return (comma or joined) and self._is_rare(i)

    def _end(self, start: int) -> int:
        """The word after the name that starts here."""
        end, cased = start + 1, self._written[start][0].isupper()
        for i in range(start + 1, min(start + _LONGEST, self._count)):
            after_initial = self._is_initial(i - 1) and self._gaps[i] in (".", ". ")
            if not (self._is_joined(i) or after_initial):
                break
            if self._words[i] in _PARTICLES or self._is_initial(i):
                continue
            if not self._continues(i, cased, second=end == start + 1):
                break
            end = i + 1
        return end

    def _continues(self, i: int, cased: bool, *, second: bool) -> bool:
        word, lists = self._words[i], self._lists
        if word in _CLOSED or word in _NOT_PEOPLE or word in _DEEDS:
            return False
        if self._has_capital(i):
            if self._words[i - 1] in _PARTICLES:  # Sanne de Groot
                return True
            return word in lists.surnames or word in lists.given or self._is_rare(i)
        if word in lists.plain_given or word in lists.plain_surnames:
            return True
        if cased and self._written[i].islower():
            return False
        return second and (self._is_rare(i) or (word in lists.surnames and word != "will"))

    def _cue(self, i: int) -> Cue | None:
        if i == 0:
            return None
        before, gap = self._words[i - 1], self._gaps[i]
        earlier = [self._words[k] for k in (i - 3, i - 2) if k >= 0]
        if len(gap) > 12:
            return None
        mark = gap.strip()
        if before in _HEADERS and mark.startswith(":"):
            return Cue.ADDRESSING
        cue = _CUES.get(f"{self._words[i - 2]} {before}") or _CUES.get(before)
        if cue is Cue.ADDRESSING:
            return cue if not mark.strip(",:!-–—") else None
        if cue is Cue.NAMING and before not in _TITLES:
            if not _OF_THINGS.isdisjoint(earlier):
                return None
            return cue if not mark.strip(":=-\"'“") else None
        if before in _TITLES:  # Not the unit of "200 ms. Retry".
            is_unit = self._gaps[i - 1].rstrip()[-1:].isdigit() and self._written[i - 1].islower()
            return cue if mark in ("", ".", ".ª") and not is_unit else None
        return cue if mark in ("", ",", ":") else None

    def _signs(self, i: int) -> bool:
        """Whether the word is the text's last, on a line of its own or after a dash."""
        gap = self._gaps[i].rstrip(" ")
        return i > 0 and i == self._count - 1 and gap.endswith(("\n", " -", "\n-", "—", "--"))

    def _is_joined(self, i: int) -> bool:
        return 0 < i < self._count and self._gaps[i] in (" ", "  ", "\xa0")

    def _has_capital(self, i: int) -> bool:
        return self._written[i][:1].isupper() and not self._written[i].isupper()

    def _is_initial(self, i: int) -> bool:
        return len(self._written[i]) == 1 and self._written[i].isupper()

    def _is_surname(self, i: int) -> bool:
        return self._words[i] in self._lists.surnames and self._is_rare(i)

    def _is_rare(self, i: int) -> bool:
        word = self._words[i]
        return len(word) > 2 and not (word in self._lists.places or self._lists.is_ordinary(word))
