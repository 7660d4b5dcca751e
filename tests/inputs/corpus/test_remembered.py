"""A costly change of a corpus's texts is made once."""

import numpy as np

from nullband.inputs.corpus import remembered
from nullband.inputs.corpus.remembered import Remembered

TEXTS = ["ab", "CD", "ef", ""]


def upper_of(known, rows, asked):
    def upper(texts):
        asked.extend(texts)
        return [text.upper() for text in texts]

    return known.changed(np.array(rows), [TEXTS[row] for row in rows], upper)


def test_only_the_rows_that_it_has_not_met_are_changed():
    known, asked = Remembered(len(TEXTS)), []
    assert upper_of(known, [1, 0], asked) == ["CD", "AB"]
    assert upper_of(known, [0, 3, 2, 1], asked) == ["AB", "", "EF", "CD"]
    assert asked == ["CD", "ab", "", "ef"]


def test_a_text_that_found_no_room_is_changed_again(monkeypatch):
    monkeypatch.setattr(remembered, "MOST_BYTES", 200)
    known, asked = Remembered(len(TEXTS)), []
    found = [upper_of(known, [row], asked) for row in (0, 2, 0, 2)]
    assert found == [["AB"], ["EF"], ["AB"], ["EF"]]
    assert asked == ["ab", "ef", "ef"]
