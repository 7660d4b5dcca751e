"""Who may use the study's server. Only a hash of each token's secret is stored."""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import orjson
from pydantic import TypeAdapter

from nullband.core import limits
from nullband.core.errors import NullbandError, nearest, require
from nullband.core.files import keep_private, locked, replacing, sync_path, write_file
from nullband.core.formats import Format
from nullband.core.roles import Role
from nullband.core.turns import signature_this_turn
from nullband.core.values import fold
from nullband.store.decision_log import now

TOKENS_FORMAT = Format()
PREFIX = "nbt_"
"""So that a secret never looks like an option, and a scanner can find one that has leaked."""


@dataclass(frozen=True)
class Token:
    """`added` and `revoked` are times."""

    name: str
    role: Role
    sha256: str
    added: str
    revoked: str | None = None


class TokenStore:
    """A revoked token stays on file. So every change alters the file's size, and a server that
    compares signatures cannot miss one, however coarse the file system's clock."""

    def __init__(self, root: Path) -> None:
        self.path = root / ".tokens" / "tokens.json"
        self._seen: tuple[str, dict[str, Token]] = "absent", {}

    def all(self) -> list[Token]:
        try:
            content = self.path.read_bytes()
        except FileNotFoundError:
            return []
        keep_private(self.path)
        try:
            stored = orjson.loads(content)
            version = TOKENS_FORMAT.known(stored["format"], str(self.path))
            entries = TOKENS_FORMAT.upgrade(stored, version)["tokens"]
            return TypeAdapter(list[Token]).validate_python(entries)
        except (ValueError, KeyError, TypeError):
            raise NullbandError(
                f"{self.path} is damaged, so no stored token works. Restore it, or delete it and "
                "add each token again with: nullband token add"
            ) from None

    def find(self, secret: str) -> Token | None:
        """The token with that secret, revoked or not, as the file has it at this moment.

        A secret has 256 random bits, so a fast hash is enough, and the time that looking up a
        guess's hash takes tells nothing about any secret.
        """
        if (current := signature_this_turn(self.path)) != self._seen[0]:
            self._seen = current, {token.sha256: token for token in self.all()}
        return self._seen[1].get(_hashed(secret))

    def add(self, name: str, role: Role) -> str:
        """The new token's secret, which nothing can tell again."""
        name, secret = _checked(name), PREFIX + secrets.token_urlsafe(32)
        with self._changing() as tokens:
            if same := _in_force(tokens).get(fold(name)):
                raise NullbandError(
                    f'"{same.name}" has a token already. Choose another name, or first end that '
                    "token with: nullband token revoke NAME"
                )
            tokens.append(Token(name, role, _hashed(secret), now()))
        return secret

    def revoke(self, name: str) -> Token:
        """Revoking a token twice changes nothing."""
        require(PREFIX not in name, "Revoke a token by its name. See: nullband token list")
        with self._changing() as tokens:
            own = [token for token in tokens if fold(token.name) == fold(name)]
            known = [token.name for token in _in_force(tokens).values()]
            require(own, f'No token is named "{name}". {nearest(name, known)}')
            revoked = replace(own[-1], revoked=own[-1].revoked or now())
            tokens[tokens.index(own[-1])] = revoked
        return revoked

    def remember_address(self, address: str) -> None:
        """For the links of tokens to come. A study that cannot be written to gets none anyway."""
        with suppress(OSError):
            write_file(self._made_folder() / "address", address)

    def address(self) -> str | None:
        """Where the server was last reached, if it has ever run."""
        path = self.path.with_name("address")
        return path.read_text("utf-8", "replace").strip() if path.is_file() else None

    def _made_folder(self) -> Path:
        folder = self.path.parent
        folder.mkdir(mode=0o700, exist_ok=True)
        if not (folder / ".gitignore").exists():
            write_file(folder / ".gitignore", "*\n")
        return folder

    @contextmanager
    def _changing(self) -> Iterator[list[Token]]:
        folder = self._made_folder()
        with locked(folder / "lock"):
            tokens = self.all()
            yield tokens
            stored = {"format": TOKENS_FORMAT.current, "tokens": tokens}
            with replacing(self.path, private=True) as draft:
                draft.write_bytes(orjson.dumps(stored, option=orjson.OPT_INDENT_2) + b"\n")
            sync_path(folder)  # Or a power cut could bring a revoked token back.


def _checked(name: str) -> str:
    """Labels will carry this name, and the ledger keeps them for good."""
    name = " ".join(name.split())
    require(PREFIX not in name, "That looks like a secret. Give a person's or a service's name.")
    require(
        name.isprintable() and fold(name) and len(name) <= limits.NAME_CHARACTERS,
        f"A token's name needs 1 to {limits.NAME_CHARACTERS} printable characters, such as: ana",
    )
    return name


def _in_force(tokens: list[Token]) -> dict[str, Token]:
    return {fold(token.name): token for token in tokens if not token.revoked}


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
