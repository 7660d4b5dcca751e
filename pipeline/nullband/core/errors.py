"""The one expected error, and the exit statuses that it carries."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

CONDITION_FAILED = 1
BAD_INPUT = 2
UNANSWERED = 3


class NullbandError(Exception):
    """Something that the user can mend. The message says what is wrong, where, and what to do."""

    def __init__(self, message: str, status: int = BAD_INPUT) -> None:
        super().__init__(message)
        self.status = status


def explain(error: NullbandError | OSError | MemoryError) -> NullbandError:
    """An expected error as a message; a full disk or a read-only folder is one too."""
    if isinstance(error, NullbandError):
        return error
    if isinstance(error, MemoryError):
        return NullbandError(
            "There is not enough memory for this command. Free some and run it again, or draw a "
            "smaller sample. A big table takes least as CSV, JSON Lines or Parquet."
        )
    where = f"{error.filename}: " if error.filename else ""
    return NullbandError(f"{where}{error.strerror or error}. Mend that and run the command again.")


def some(items: Sequence[object], most: int = 5) -> str:
    """The first few items, and how many more there are.

    >>> some(range(7), most=2)
    '0, 1 and 5 more'
    """
    shown = ", ".join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest known word, or lists them all.

    >>> nearest("sampel", ["sample", "ruler"])
    'Did you mean "sample"?'
    """
    words = list(known)
    if close := get_close_matches(word, words, n=1):
        return f'Did you mean "{close[0]}"?'
    return f"Choose from: {some(words, 20)}." if words else "There are none."


def count(number: int, noun: str) -> str:
    """
    >>> count(1, "case"), count(1202, "case")
    ('1 case', '1,202 cases')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def require(condition: object, message: str) -> None:
    if not condition:
        raise NullbandError(message)
