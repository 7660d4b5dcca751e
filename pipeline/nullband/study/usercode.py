"""The user's own functions, named in a study as "file.py:name"."""

import importlib
import inspect
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from importlib.util import cache_from_source
from pathlib import Path
from types import ModuleType
from typing import Any

from nullband.core.errors import NullbandError, nearest, require, some
from nullband.core.hashing import digest
from nullband.study.fingerprints import Fingerprint, changed_files, definition_hash, fingerprint

# What the user's code may raise. Ctrl-C is not among them.
FAULTS = (Exception, SystemExit)

_helpers: dict[str, tuple[Path, bytes]] = {}
"""The user's own modules that were imported for their functions, each with its source then."""
_added: set[str] = set()
"""The folders that were put on the import path for them."""


def load(root: Path, reference: str) -> Any:
    """The object that `reference` names. Its files are run again only when they have changed."""
    path, name = _find(root, reference)
    sources = tuple((file, file.read_bytes()) for file in files(root, reference))
    module = _run(path, sources)
    if not hasattr(module, name):
        public = (key for key in vars(module) if not key.startswith("_"))
        raise NullbandError(f'{path.name} has nothing named "{name}". {nearest(name, public)}')
    found = getattr(module, name)
    require(
        not inspect.iscoroutinefunction(found),
        f'{reference} is "async def". Name a plain function that calls it with asyncio.run.',
    )
    return found


def code_hash(root: Path, reference: str) -> str:
    """A short hash of the function within its own file."""
    return definition_hash(*_find(root, reference))


def fingerprints(root: Path, references: Iterable[str]) -> dict[str, Fingerprint]:
    return {reference: fingerprint(*_find(root, reference)) for reference in references}


def files(root: Path, reference: str) -> list[Path]:
    """The function's file, then those beside it that it imports. A faulty one stands alone."""
    path = root / reference.rpartition(":")[0]
    with suppress(NullbandError):
        return [path.parent / file for file in fingerprint(*_find(root, reference))]
    return [path]


def edits(root: Path, code: Mapping[str, str], sources: Mapping[str, Fingerprint]) -> list[str]:
    """Name each function that is no longer what was recorded. Format 1 recorded only `code`."""
    found = []
    for reference in {**code, **sources}:
        if reference in sources:
            now = fingerprint(*_find(root, reference))
            if changed := changed_files(sources[reference], now):
                found.append(f"the code of {reference} (in {some(changed)})")
        elif code_hash(root, reference) != code[reference]:
            found.append(f"the code of {reference}")
    return found


def failure(reference: str, error: BaseException) -> str:
    """Where the user's code failed. Its own message is left out, as it may quote a document."""
    file, line, trace = reference.rpartition(":")[0], "", error.__traceback__
    while trace:
        if Path(trace.tb_frame.f_code.co_filename).name == Path(file).name:
            line = f" at line {trace.tb_lineno}"
        trace = trace.tb_next
    return f"{reference} raised {type(error).__name__}{line}"


def _find(root: Path, reference: str) -> tuple[Path, str]:
    file, _, name = reference.rpartition(":")
    if not file or not name.isidentifier():
        raise NullbandError(f'"{reference}" does not name a function. Write it as "file.py:name".')
    path = root / file
    if not path.is_file():
        raise NullbandError(f'{path} does not exist, so "{reference}" cannot be loaded.')
    return path, name


@lru_cache(maxsize=32)
def _run(path: Path, sources: tuple[tuple[Path, bytes], ...]) -> ModuleType:
    module = ModuleType(f"nullband_user_{digest(str(path))[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    _forget_stale_helpers(path.parent, sources[1:])
    try:
        exec(compile(sources[0][1], path, "exec"), vars(module))
    except FAULTS as error:
        raise NullbandError(f"{path.name} fails to load: {type(error).__name__}: {error}") from None
    return module


def _forget_stale_helpers(folder: Path, sources: Iterable[tuple[Path, bytes]]) -> None:
    """Python keeps an imported module, also when it was edited or is another folder's."""
    now = {
        ".".join(file.relative_to(folder).with_suffix("").parts).removesuffix(".__init__"): (
            file,
            source,
        )
        for file, source in sources
    }
    stale = any(_helpers.get(name, loaded) != loaded for name, loaded in now.items())
    for name, (file, _) in now.items():
        if stale and name in _helpers:
            sys.modules.pop(name, None)
            earlier = _helpers[name][0]
            for other in (p for p in earlier.parents if str(p) in _added and p != folder):
                _added.discard(str(other))
                sys.path[:] = [entry for entry in sys.path if entry != str(other)]
        with suppress(OSError):  # Compiled code is trusted by its file's size and second.
            Path(cache_from_source(str(file))).unlink()
    _helpers.update(now)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
        _added.add(str(folder))
    importlib.invalidate_caches()
