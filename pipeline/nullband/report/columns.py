"""Rows of text as aligned columns. `status` prints them without loading the statistics."""

from collections.abc import Iterable, Sequence


def columns(rows: Sequence[Sequence[str]], right: Iterable[int] = ()) -> list[str]:
    """Aligned columns; those in `right` are flush right."""
    widths, flush = [max(map(len, column)) for column in zip(*rows, strict=True)], set(right)
    return [
        "  "
        + "   ".join(
            cell.rjust(width) if index in flush else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
