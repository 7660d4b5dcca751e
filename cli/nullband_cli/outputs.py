"""Where a result is written. A slip in the path must not cost a study, a ledger or a table."""

from dataclasses import dataclass
from pathlib import Path

from nullband.core.errors import require

_OPENING_BYTES = 4096


@dataclass(frozen=True)
class Output:
    """A kind of result. `mark` stands in the opening of every file of that kind."""

    noun: str
    mark: str
    name_in_folder: str
    suffixes: tuple[str, ...] = ()

    def at(self, path: Path) -> Path:
        """The file to write. It replaces only a file of this kind, by its suffix or its mark."""
        path = path.expanduser()
        path = path / self.name_in_folder if path.is_dir() else path
        if not path.exists():
            return path
        require(path.is_file(), f"{path} is not an ordinary file. Name one for the {self.noun}.")
        with path.open("rb") as file:
            opening = file.read(_OPENING_BYTES)
        require(
            not opening or path.suffix.lower() in self.suffixes or self.mark.encode() in opening,
            f"{path} exists and is not a {self.noun}, so it was left alone. Choose another name.",
        )
        return path.resolve() if path.is_symlink() else path


PANEL = Output("panel", "· nullband</title>", "panel.html", (".html", ".htm"))
RECORD = Output("record", "<title>Record of ", "record.html", (".html", ".htm"))
POLICY = Output("policy", '\n  "audit_share": ', "policy.json", (".json",))
# Its name is derived from the panel's, so a suffix is not the user's word that it may go.
SUMMARY = Output("report's summary", "# Anonymised report\n", "panel.md")
