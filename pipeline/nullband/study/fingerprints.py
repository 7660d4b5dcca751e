"""Hashes of the user's code, by which a round and a policy notice an edit.

They are taken over the syntax tree, so comments, layout and line ends do not count.
"""

import ast
from collections.abc import Iterator, Mapping
from pathlib import Path

from nullband.core.errors import NullbandError
from nullband.core.hashing import digest

Fingerprint = dict[str, str]
"""For each file that a function depends on, a hash of the part that it depends on."""

_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def fingerprint(path: Path, name: str) -> Fingerprint:
    """What `name` in that file uses: in the file, and in the modules beside it that it imports.

    Functions and constants that it never reaches are left out. Files are named from its folder.
    """
    waiting, used = {path: _statements(path)}, dict[Path, list[ast.stmt]]()
    wanted = {name}
    while fresh := [(p, s) for p, rest in waiting.items() for s in rest if _matters(s, wanted)]:
        for file, statement in fresh:
            waiting[file].remove(statement)
            used.setdefault(file, []).append(statement)
            wanted |= _mentions(statement)
            for module in _imported(statement, file, path.parent):
                if module not in waiting:
                    waiting[module] = _statements(module)
    return {file.relative_to(path.parent).as_posix(): _hash(used.get(file, [])) for file in waiting}


def changed_files(frozen: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return sorted(file for file in {*frozen, *now} if frozen.get(file) != now.get(file))


def definition_hash(path: Path, name: str) -> str:
    """The named definition and those in its file that it names: all that format 1 recorded."""
    statements, wanted, used = _statements(path), {name}, list[ast.stmt]()
    while fresh := [s for s in statements if s not in used and _defines(s) & wanted]:
        used += fresh
        wanted |= {node.id for s in fresh for node in ast.walk(s) if isinstance(node, ast.Name)}
    return _hash(used)


def _statements(path: Path) -> list[ast.stmt]:
    try:
        return ast.parse(path.read_bytes()).body
    except (SyntaxError, ValueError) as error:
        raise NullbandError(f"{path.name} is not valid Python: {error}") from None


def _hash(statements: list[ast.stmt]) -> str:
    in_order = sorted(statements, key=lambda statement: (statement.lineno, statement.col_offset))
    return digest(list(map(_outline, in_order)))[:16]


def _outline(node: object) -> object:
    """The syntax tree without its empty fields, which differ between Python versions."""
    if isinstance(node, ast.AST):
        fields = {key: _outline(v) for key, v in ast.iter_fields(node) if v not in (None, [])}
        return [type(node).__name__, fields]
    return [_outline(item) for item in node] if isinstance(node, list) else repr(node)


def _matters(statement: ast.stmt, wanted: set[str]) -> bool:
    """Whether it defines something wanted, or could change it, as `WORDS.append("x")` does."""
    match statement:
        case ast.Expr(ast.Constant()) | ast.If(ast.Compare(ast.Name("__name__"))):
            return False
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            registers = any(_mentions(node) & wanted for node in statement.decorator_list)
            return statement.name in wanted or registers
        case ast.Import() | ast.ImportFrom():
            return any(name.partition(".")[0] in {"*", *wanted} for name in _defines(statement))
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name in wanted
    return True


def _defines(statement: ast.stmt) -> set[str]:
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name for alias in statement.names}
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, ast.Store)}


def _mentions(tree: ast.AST) -> set[str]:
    """Attributes and strings too, since `rules.LIMIT` and `getattr` reach into another module."""
    found = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(name) | ast.Attribute(attr=name) | ast.alias(name):
                found.add(name)
            case ast.Constant(str(name)) if name.isidentifier():
                found.add(name)
    return found


def _imported(statement: ast.stmt, file: Path, folder: Path) -> Iterator[Path]:
    """The files under `folder` that the statement imports, with their packages' own files."""
    for node in ast.walk(statement):
        start, names = folder, []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = file.parents[min(node.level, len(file.parents)) - 1] if node.level else folder
            names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
        for parts in (name.split(".") for name in names):
            for place in (start.joinpath(*parts[:end]) for end in range(1, len(parts) + 1)):
                options = (place.with_name(f"{place.name}.py"), place / "__init__.py")
                yield from (p for p in options if p.is_relative_to(folder) and p.is_file())
