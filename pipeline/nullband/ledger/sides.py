"""Taking apart a ledger file in which git has put the lines of two copies together."""

from collections.abc import Callable
from itertools import pairwise

from nullband.core.errors import NullbandError
from nullband.ledger import lines


def sides(data: bytes, damaged: Callable[[int], NullbandError]) -> list[list[bytes]]:
    """Each copy's lines, from the first to the end of its last finished write.

    The hashes say which line follows which, so it does not matter how git arranged them.
    """
    line_of: dict[bytes, bytes] = {}
    before: dict[bytes, bytes] = {}
    found = [raw.rstrip() for raw in data.split(b"\n")]
    for number, (line, after) in enumerate(pairwise([*found, None]), 1):
        ends_side = after is None or after.startswith(lines.CONFLICT_MARKERS)
        if not line or line.startswith(lines.CONFLICT_MARKERS):
            continue
        parent = next((head for head in reversed(line_of) if lines.follows(line, head)), b"")
        if lines.follows(line, parent):
            own = lines.stated_hash(line)
            line_of[own], before[own] = line, parent
        elif not (ends_side and lines.is_torn(line)):
            raise damaged(number)

    chains: list[list[bytes]] = []
    taken: set[bytes] = set()
    for end in reversed(line_of):
        if end not in taken and not lines.has_more(line_of[end]):
            heads = [end]
            while parent := before[heads[-1]]:
                heads.append(parent)
            taken.update(heads)
            chains.append([line_of[head] for head in reversed(heads)])
    return chains[::-1]
