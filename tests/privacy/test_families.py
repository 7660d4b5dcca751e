"""Which texts are one family."""

import polars as pl
import pytest

from nullband.privacy import redactor
from nullband.privacy.families import family_keys
from nullband.privacy.redaction import redact
from nullband.privacy.redactor import Redactor

PRIVATE = [
    *("ana@example.org", "ana (at) example.org", "/home/ana/notes.md", r"C:\Users\Ana\cv.pdf"),
    *("+44 20 7946 0958", "(020) 7946 0958", "020 7946 0958 ext. 12", "390.533.447-05"),
    *("NL91 ABNA 0417 1643 00", "DE 136695976", "RSSMRA85T10A562S", "4111 1111 1111 1111"),
    *("192.0.2.10", "2001:db8::ff00:42", "ab-cd-ef-ab-cd-ef", "sk-abcDEFghiJKLmnoPQRstu"),
]


def keys(*texts, patterns=()):
    return family_keys(pl.Series(texts, dtype=pl.String), Redactor(patterns)).to_list()


@pytest.mark.parametrize(
    "texts",
    [
        ("Order 7 is late", "order 1,250.00 IS LATE", " Order\t٣ is\n\nlate", "Order is late"),
        ("Straße 1 οδος", "STRASSE 22 ΟΔΟΣ"),
        ("订单12已发货", "订单 345 已发货"),
        ("Password: hunter", "password: swordfish"),
        ("It costs 4.", "It costs 4. 7", "It costs ."),
        ("12 + 7", "12+7"),
    ],
)
def test_digits_letter_case_and_spacing_make_no_difference(texts):
    assert len(set(keys(*texts))) == 1


@pytest.mark.parametrize("part", PRIVATE)
def test_a_redacted_part_makes_no_difference(part):
    text = f"Reach me on {part} today"
    assert redact(text) != text
    assert len(set(keys(text, redact(text), "Reach me on 5 today"))) == 1


def test_other_words_or_marks_and_bare_numbers_are_other_families():
    texts = ("It is late", "It is not late", "It is late?", "12.5", "13", "", "👍", "👎")
    assert len(set(keys(*texts))) == len(texts)


def test_the_studys_own_patterns_count_as_redacted():
    texts = ("Ticket of team red", "Ticket of team blue")
    assert len(set(keys(*texts))) == 2
    assert len(set(keys(*texts, patterns=(r"team \w+",)))) == 1


def test_a_key_is_the_same_in_every_release_and_a_null_has_none():
    assert keys(None, "Order 7") == [None, "d3c6d0292749cf4a"]
    assert keys() == []


@pytest.mark.parametrize("texts", [["b", None, "a 1", "b", None, "", "a 2", ""], [None, None]])
def test_copies_get_the_keys_that_they_get_alone(texts):
    assert keys(*texts) == [keys(text)[0] for text in texts]


def test_a_run_redacts_each_text_once(project, monkeypatch):
    texts = []
    monkeypatch.setattr(redactor, "redact", lambda text, *_: texts.append(text) or "[NAME] wrote")
    project.fill(20).run("first")
    assert len(texts) == len(set(texts)) == 20
    assert {row["payload"] for row in project.table("projections")} == {'{"text":"[NAME] wrote"}'}


def test_another_rounds_redaction_is_not_taken_for_its_own(project):
    strict = {"labels": "cases.csv", "projection": {"fields": ["text"], "redact": ["odds"]}}
    project.fill(
        20, rounds={"first": {"sample": 10}, "second": strict | {"same_cases_as": "first"}}
    )
    for name in ("first", "second"):
        project.seal(name)
    assert all("odds" in row["payload"] for row in project.table("projections", "first"))
    assert all("[REDACTED]" in row["payload"] for row in project.table("projections", "second"))
