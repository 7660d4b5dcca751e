"""The logs of evaluation tools, each recognised by its shape, as tables with a row per case."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from nullband.core.errors import NullbandError
from nullband.inputs.tables.logs import inspect_ai, promptfoo
from nullband.inputs.tables.table import Table


def json_log(whole: dict[str, Any], name: str) -> Table | None:
    """None if the object is no tool's log."""
    for tool in (inspect_ai, promptfoo):
        if tool.fits(whole):
            with _reading(name, tool.NAME):
                table: Table = tool.table(whole, name)
                return table
    return None


def packed_log(file: BinaryIO, name: str) -> Table | None:
    """None if the ZIP archive is no tool's log."""
    with _reading(name, inspect_ai.NAME):
        return inspect_ai.packed_table(file, name)


@contextmanager
def _reading(name: str, tool: str) -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError):
        raise NullbandError(
            f"{name} looks like a log of {tool}, but a part of it is missing or has another form. "
            f"Have {tool} write it again."
        ) from None
