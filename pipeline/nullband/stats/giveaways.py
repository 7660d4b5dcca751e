"""Whether a column gives the label away."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable

_LEAST_EXPECTED = 5  # With fewer disagreements to expect, finding none may be chance.
_SHARE_LEFT = 0.05  # A few wrong labels do not hide a column that fixes the rest.


def gives_label_away(values: Iterable[Hashable], labels: Iterable[Hashable]) -> bool:
    """Whether cases that share a value nearly always share their label, and not by chance.

    A value that only one case has shows nothing, so ids and texts do not count. Pass each
    distinct text once, since copies share everything.

    >>> labels = ["yes", "no"] * 20
    >>> [gives_label_away(values, labels) for values in ("abcd" * 10, "aabb" * 10, range(40))]
    [True, False, False]
    """
    by_value: dict[Hashable, Counter[Hashable]] = defaultdict(Counter)
    for value, label in zip(values, labels, strict=True):
        by_value[value][label] += 1
    shared = [counts for counts in by_value.values() if counts.total() > 1]
    pooled: Counter[Hashable] = Counter()
    for counts in shared:
        pooled.update(counts)
    if not shared or 2 * pooled.total() < sum(counts.total() for counts in by_value.values()):
        return False
    expected = (pooled.total() - len(shared)) * _disagreement(pooled)
    found = sum((counts.total() - 1) * _disagreement(counts) for counts in shared)
    return expected >= _LEAST_EXPECTED and found <= _SHARE_LEFT * expected


def _disagreement(counts: Counter[Hashable]) -> float:
    """The chance that two of these cases have different labels."""
    size = counts.total()
    return 1 - sum(n * (n - 1) for n in counts.values()) / (size * (size - 1))
