"""A folder of documents, of which only the changed ones are read again."""

import os
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path

import orjson

from nullband.core.document import Document
from nullband.core.errors import NullbandError
from nullband.core.files import signature, write_file
from nullband.core.parallel import in_batches
from nullband.corpus.formats import READER_VERSION, read_document

_NOT_DOCUMENTS = {"thumbs.db", "desktop.ini", "__pycache__", "__macosx"}
_PER_FILE_BYTES = 2048  # Opening and decoding a file costs about as much as this much text.


def list_files(folder: Path, skip: Collection[Path]) -> dict[str, Path]:
    """Each file by its id, the relative path, spelt alike on every system."""
    files = {}
    for walked, folders, names in os.walk(folder):
        parent = Path(walked)
        skipped = {path.name for path in skip if path.parent == parent}
        for entries in (folders, names):
            entries[:] = [name for name in entries if _is_document(name) and name not in skipped]
        prefix = "".join(f"{part}/" for part in parent.relative_to(folder).parts)
        for name in names:
            readable = os.fsencode(prefix + name).decode(errors="backslashreplace")
            files[unicodedata.normalize("NFC", readable)] = parent / name
    return dict(sorted(files.items()))


def _is_document(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower() not in _NOT_DOCUMENTS


def read_folder(files: dict[str, Path], cache: Path) -> dict[str, Document | str]:
    """Each file's document, or the reason why it cannot be read."""
    signatures = {name: f"{READER_VERSION}:{signature(path)}" for name, path in files.items()}
    found = _cached(cache, signatures)
    if fresh := [name for name in files if name not in found]:
        paths = [files[name] for name in fresh]
        size = sum(path.stat().st_size + _PER_FILE_BYTES for path in paths if path.exists())
        found.update(zip(fresh, in_batches(_read, paths, size), strict=True))
        write_file(cache, orjson.dumps([(name, signatures[name], found[name]) for name in files]))
    return {name: found[name] for name in files}


def _cached(cache: Path, signatures: dict[str, str]) -> dict[str, Document | str]:
    try:
        return {
            name: read if isinstance(read, str) else Document(**read)
            for name, stamp, read in orjson.loads(cache.read_bytes())
            if signatures.get(name) == stamp
        }
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _read(paths: Sequence[Path]) -> list[Document | str]:
    found: list[Document | str] = []
    for path in paths:
        try:
            found.append(read_document(path) if path.is_file() else "it is not a regular file")
        except NullbandError as error:
            found.append(str(error).rstrip("."))
    return found
