"""The search for weak slices among ready pairs."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from nullband.core.hashing import digest, fraction
from nullband.core.rows import Row
from nullband.core.slices import MARK_DIGITS
from nullband.results.pairs.counting import Counted
from nullband.results.pairs.rows import Rows
from nullband.results.slices import MOST_CASES, slice_rows, within_budget
from nullband.stats.answers import taken
from nullband.stats.slices import FEWEST_CASES, Searched

_MARKS = 8
_GOLDEN = 0.6180339887498949  # Its multiples spread evenly, whatever the order of the rows.


def pair_slices(rows: Rows, counted: Counted) -> list[Row]:
    if rows.texts is None and rows.cells is None:
        return []
    spread = counted.places * _GOLDEN % 1
    chosen = np.argpartition(spread, min(MOST_CASES, len(spread)) - 1)[:MOST_CASES]
    chosen = chosen[np.argsort(spread[chosen])]
    texts = []
    if rows.texts is not None:
        texts = list(within_budget((rows.texts[i] for i in counted.places[chosen]), len))
        chosen = chosen[: len(texts)]
    order = np.argsort(chosen)
    chosen, texts = chosen[order], texts and [texts[i] for i in order]
    judged, places = taken(counted.judged, chosen), counted.places[chosen].tolist()
    if len(chosen) < 2 * FEWEST_CASES or judged.agrees.all():
        return []
    known_by = [text or place for text, place in zip(texts, places, strict=False)] or places
    searched = Searched(
        ~judged.agrees,
        np.array([fraction("half", own) for own in known_by]),
        texts,
        rows.cells(places) if rows.cells else {},
        related=judged.clusters,
    )
    return slice_rows(judged, searched, _redact)


def _redact(_: int, text: str) -> str:
    from nullband.privacy.redaction import redact

    return redact(text)


def mark_findings(findings: Sequence[Row], rows: Rows, counted: Counted) -> None:
    """Give each gate the hashes of a few texts, by which a study knows these labels again."""
    gates = [row for row in findings if row.get("gate_lines")]
    if not gates or rows.texts is None:
        return
    texts = Counter(rows.texts[place].strip() for place in counted.places[:MOST_CASES])
    hashes = sorted(digest(text)[:MARK_DIGITS] for text, n in texts.items() if text and n == 1)
    for row in gates:
        row["gate_lines"] += f'\nfound_on = "{" ".join(hashes[:_MARKS])}"'
