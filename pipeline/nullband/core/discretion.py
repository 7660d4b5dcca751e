"""An error as a message that may be stored. What the user's code raises may quote a document."""

import sysconfig
from contextlib import suppress
from pathlib import Path
from traceback import walk_tb

from nullband.core.errors import NullbandError, explain

_OURS = {"nullband", "nullband_assets", "nullband_cli"}
_LEFT_OUT = "Its own message is left out, as it may quote a document"


def storable(error: BaseException) -> NullbandError:
    """nullband's own messages are kept. Any other error is told by its type and place."""
    kind = type(error).__name__
    if place := _users_line(error):
        return NullbandError(f"Your code raised {kind} at {place}. {_LEFT_OUT}. Mend that line.")
    if not isinstance(error, NullbandError | OSError | MemoryError):
        return NullbandError(
            f"{kind} was raised at {places(error)[-1]}. {_LEFT_OUT}. Check what your own "
            "functions return. If they are sound, this is a fault in nullband."
        )
    told, cause = explain(error), error.__context__
    message = str(told)
    while cause:  # One of our messages may end with the words of the user's exception.
        if (place := _users_line(cause)) and not _quotes_only_code(cause):
            with suppress(Exception):  # Even its __str__ is the user's code.
                if words := str(cause):
                    message = message.replace(f": {words}", f" at {place}. {_LEFT_OUT}.")
        cause = cause.__context__
    return NullbandError(message, told.status)


def places(error: BaseException) -> list[str]:
    """The lines that the error passed through, outermost first."""
    return [f"{f.f_code.co_filename}, line {line}" for f, line in walk_tb(error.__traceback__)]


def _quotes_only_code(error: BaseException) -> bool:
    """Whether its message is a name or a literal from the code, as in sys.exit("no key")."""
    literals = [c for frame, _ in walk_tb(error.__traceback__) for c in frame.f_code.co_consts]
    written = all(type(argument) is str and argument in literals for argument in error.args)
    return isinstance(error, ModuleNotFoundError | NameError) or (bool(error.args) and written)


def _users_line(error: BaseException) -> str | None:
    """The innermost line that belongs neither to nullband nor to an installed library."""
    for frame, line in reversed(list(walk_tb(error.__traceback__))):
        path = Path(frame.f_code.co_filename)
        ours = str(frame.f_globals.get("__name__")).partition(".")[0] in _OURS
        installed = {"site-packages", "dist-packages"}.intersection(path.parts)
        standard = path.is_relative_to(sysconfig.get_path("stdlib"))
        if path.is_absolute() and not (ours or installed or standard):
            return f"{path.name}, line {line}"
    return None
