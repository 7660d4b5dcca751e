"""The prompt files that a study's models name."""

from pathlib import Path
from typing import Any

from nullband.core.decoding import decode
from nullband.core.errors import NullbandError, require

_MOST_BYTES = 1 << 20


def read_prompts(study: dict[str, Any], root: Path) -> None:
    """Put each file's text into its model's entry, so that it travels wherever the entry does."""
    holders = {"models": study} | {
        f"rounds.{name}.models": own for name, own in _sections(study.get("rounds")).items()
    }
    for where, holder in holders.items():
        for name, entry in _sections(holder.get("models")).items():
            for key in ("prompt", "system"):
                if isinstance(file := entry.get(key), str):
                    entry[f"{key}_text"] = _text(root, file, f"[{where}.{name}] {key}")


def _sections(raw: object) -> dict[str, dict[str, Any]]:
    """Whatever is no section is refused later, with the rest of the study."""
    named = raw.items() if isinstance(raw, dict) else ()
    return {name: own for name, own in named if isinstance(own, dict)}


def _text(root: Path, file: str, setting: str) -> str:
    """With plain line ends, so that a checkout on Windows holds the same prompt."""
    require(
        "{" not in file and "\n" not in file,
        f"{setting} is the name of a file. Put the text in one, such as judge.txt, and name that.",
    )
    try:
        with (root / Path(file.replace("\\", "/")).expanduser()).open("rb") as opened:
            data = opened.read(_MOST_BYTES + 1)
    except (OSError, ValueError):
        raise NullbandError(
            f'{setting} names "{file}", which is no file that can be read. Give its path from '
            "the study's folder."
        ) from None
    require(len(data) <= _MOST_BYTES, f"{setting}: {file} is over 1 MB, too long for a prompt.")
    text = decode(data, file)
    require(text.strip(), f"{setting}: {file} is empty.")
    return text
