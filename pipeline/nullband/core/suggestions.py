"""The commands that a message suggests. A sentence is written as if its reader stood in the study,
and is fitted here to where they do stand.
"""

import re
import shlex
import textwrap
from pathlib import Path

_WORD = r"(?:'[^'\n]*'|[\w/~][\w/.~:@+-]*(?<![.:]))"
_WITH_A_VALUE = "question|model|out|labeller|role|confirm|reason|public-url"
_SUGGESTION = re.compile(
    rf"""(?<![`\w/])nullband\ (?:
        (?:run|status|preview|label|report|compare|mistakes|policy|verify|clear|probe)\b
            (?:\ {_WORD})?
        | labels\ (?:export|import)(?:\ {_WORD})?(?:\ (?:FILE|[\w/.-]+\.\w+))?
        | token\ (?:list|(?:add|revoke)(?:\ {_WORD})?)
        | (?:ui|serve|worker)\b
    )(?:\ --(?:{_WITH_A_VALUE})\ {_WORD}|\ --[a-z-]+)*""",
    re.VERBOSE,
)
_OUT = re.compile(rf"(?<= --out ){_WORD}")
_GLUE = "\0"


def for_study(text: str, folder: str) -> str:
    """The text, with the study named in each command that needs one. Files go into the study.

    >>> for_study("Next: nullband label a, and then nullband run a.", "my study")
    "Next: nullband label a --study 'my study', and then nullband run a --study 'my study'."
    """

    def inside(file: re.Match[str]) -> str:
        return shlex.quote(str(Path(folder, *shlex.split(file[0]))))

    def fitted(command: re.Match[str]) -> str:
        if "--study" in command[0]:
            return command[0]
        return f"{_OUT.sub(inside, command[0])} --study {shlex.quote(folder)}"

    return _SUGGESTION.sub(fitted, text)


def wrap(text: str, width: int) -> list[str]:
    """Lines in which each command and each flag stays in one piece, so that it can be copied."""
    glued = _SUGGESTION.sub(
        lambda found: found[0].replace(" ", _GLUE), text.replace(_GLUE, "\ufffd")
    )
    lines = textwrap.wrap(glued, width, break_on_hyphens=False, break_long_words=False)
    return [line.replace(_GLUE, " ") for line in lines]
