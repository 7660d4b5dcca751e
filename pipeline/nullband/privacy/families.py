"""Families: texts that are equal but for digits, letter case, spacing and redacted parts."""

from collections.abc import Sequence

import polars as pl

from nullband.core.hashing import digests
from nullband.privacy.redaction import PLACEHOLDER
from nullband.privacy.redactor import Redactor

_KEY_DIGITS = 16
_BATCH = 200_000

# The marks that numbers are written with go too, so that 7, 1,250.00 and +31 (6) 234 are alike.
_IGNORED = rf"{PLACEHOLDER}|[-\s\d\u2010-\u2015\u2212+().,:/]+"


def family_keys(texts: pl.Series, redactor: Redactor | None = None) -> pl.Series:
    """A short hash for each text, which its whole family shares. A null stays null.

    A text without a word, such as a measurement, is nothing but its digits, so it keeps them.

    >>> texts = ["Order 7 for ana@example.org", "ORDER 1,250  for jo@example.com", "12.5", "13"]
    >>> family_keys(pl.Series(texts)).is_duplicated().to_list()
    [True, True, False, False]
    """
    redacted, keys = redactor or Redactor(), [keys_of_redacted([])]
    for start in range(0, len(texts), _BATCH):
        part = texts.slice(start, _BATCH).cast(pl.String)
        own = keys_of_redacted(redacted(part.fill_null("").to_list()))
        keys.append(own.scatter(part.is_null().arg_true(), None))
    return pl.concat(keys, rechunk=True)


def keys_of_redacted(texts: Sequence[str]) -> pl.Series:
    wording = _wording(pl.Series(texts, dtype=pl.String)).to_list()
    return pl.Series("family", [whole[:_KEY_DIGITS] for whole in digests(zip(wording))], pl.String)


def _wording(redacted: pl.Series) -> pl.Series:
    """Upper case, since there "ß" is "SS", and a sigma has one form."""
    words = redacted.str.replace_all(_IGNORED, "").str.to_uppercase()
    wordless = (~words.str.contains(r"\p{L}")).arg_true()
    return words.scatter(wordless, redacted.gather(wordless).str.replace_all(r"\s+", ""))
