"""What a costly change made of a corpus's texts, so that no later step pays for it again."""

from collections.abc import Callable, Sequence

import numpy as np

from nullband.core.id_index import Rows

Change = Callable[[Sequence[str]], list[str]]

MOST_BYTES = 128 << 20
_BYTES_PER_TEXT = 150


class Remembered:
    """By row. A text that stays as it was takes no room, and past `MOST_BYTES` none is added."""

    def __init__(self, rows: int) -> None:
        self._is_known = np.zeros(rows, bool)
        self._changed: dict[int, str] = {}
        self._bytes = 0

    def changed(self, rows: Rows, texts: list[str], change: Change) -> list[str]:
        """`change(texts)`, which is called only for the rows that it has not met."""
        numbers, new = rows.tolist(), np.flatnonzero(~self._is_known[rows])
        found = list(map(self._changed.get, numbers, texts))
        places, differing = new.tolist(), {}
        for place, text in zip(places, change([texts[place] for place in places]), strict=True):
            if text != texts[place]:
                found[place] = differing[numbers[place]] = text
        size = sum(map(len, differing.values())) + _BYTES_PER_TEXT * len(differing)
        if self._bytes + size <= MOST_BYTES:
            self._bytes += size
            self._changed |= differing  # First, since another thread may be reading.
            self._is_known[rows[new]] = True
        return found
