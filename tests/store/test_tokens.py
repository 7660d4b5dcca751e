"""The token store, and the commands that keep it."""

import hashlib
import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from nullband.core.errors import NullbandError
from nullband.core.roles import Role
from nullband.store.tokens import TokenStore


@pytest.fixture
def token(project, nullband):
    study = project.set().study
    return lambda *words, **options: nullband("token", *words, study=study, **options)


@pytest.fixture
def store(project):
    return TokenStore(project.set().study.root)


@pytest.mark.parametrize("role", Role)
def test_the_secret_is_the_last_line_and_only_its_hash_is_kept(token, store, project, role):
    added = token("add", "Ana  Lú", "--role", role)
    secret = added.out.splitlines()[-1]
    assert (store.find(secret).name, store.find(secret).role) == ("Ana Lú", role)
    assert store.find(secret[:-1]) is None
    assert secret not in added.err + token("list").out + token("list", "--json").out
    files = [path for path in project.study.root.rglob("*") if path.is_file()]
    assert not [path for path in files if secret.encode() in path.read_bytes()]
    stored = json.loads(store.path.read_text())
    assert stored["format"] == 1
    assert stored["tokens"][0]["sha256"] == hashlib.sha256(secret.encode()).hexdigest()
    assert store.find(stored["tokens"][0]["sha256"]) is None


def test_tokens_are_private_outside_git_and_outlive_the_caches(store, project):
    secret, root = store.add("ana", Role.LABELLER), project.study.root
    assert (store.path.stat().st_mode | store.path.parent.stat().st_mode) & 0o077 == 0
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    listed = subprocess.check_output(["git", "status", "--short", "-uall"], cwd=root, text=True)
    assert "study.toml" in listed and "token" not in listed
    for folder in (".nullband", "warehouse"):
        shutil.rmtree(root / folder, ignore_errors=True)
    assert TokenStore(root).find(secret).name == "ana"


def test_a_revoked_name_can_get_a_new_secret_and_the_old_one_stays_dead(token, store):
    old = token("add", "ana", "--role", "labeller").out.splitlines()[-1]
    assert not store.find(old).revoked
    assert "has a token already" in token("add", "ÁNA", "--role", "owner", status=2).err
    assert token("revoke", "Ana").out == token("revoke", "ana").out
    new = token("add", "ana", "--role", "owner").out.splitlines()[-1]
    assert store.find(old).revoked and not store.find(new).revoked
    assert [bool(own["revoked"]) for own in token("list", "--json").json] == [True, False]
    token("revoke", "ana")
    assert store.find(new).revoked


def test_a_token_can_be_revoked_while_the_study_file_has_a_fault(token, store, project):
    secret = store.add("ana", Role.LABELLER)
    (store.path.parents[1] / "study.toml").write_text("[")
    token("revoke", "ana")
    assert store.find(secret).revoked


def test_slips_are_explained_and_never_repeat_a_secret(token, store):
    assert "no token yet" in token("list").err
    secret = store.add("helpdesk", Role.SERVICE)
    assert 'Did you mean "helpdesk"' in token("revoke", "helpdsk", status=2).err
    assert secret not in token("revoke", secret, status=2).err
    assert secret not in token("add", secret, "--role", "owner", status=2).err
    assert "labeller" in token("add", "ana", "--role", "admin", status=2).err
    assert "--role" in token("add", "ana", status=2).err
    for name in ("", " _ ", "a" * 81, "a\x1b[2J", "a\u200bna", "\udcff"):
        assert "printable" in token("add", name, "--role", "owner", status=2).err
    assert len(store.all()) == 1


@pytest.mark.parametrize(
    "content",
    [
        *("", "[]", "{", "3", '{"format": 1}', '{"format": 1, "tokens": [3]}'),
        '{"format": 1, "tokens": [{"name": "a", "role": "root", "sha256": "", "added": ""}]}',
    ],
)
def test_a_damaged_file_lets_nobody_in_and_is_not_overwritten(token, store, content):
    secret = store.add("ana", Role.OWNER)
    assert store.find(secret)
    store.path.write_text(content)
    for _ in range(2):
        with pytest.raises(NullbandError, match="is damaged"):
            store.find(secret)
    assert "is damaged" in token("add", "ben", "--role", "owner", status=2).err
    assert store.path.read_text() == content
    store.path.unlink()
    assert store.find(secret) is None


def test_a_newer_format_is_refused(token, store):
    store.add("ana", Role.OWNER)
    store.path.write_text('{"format": 2, "holders": {}}')
    assert "Upgrade nullband" in token("list", status=2).err


def test_tokens_added_at_the_same_moment_are_all_kept(store):
    def add(number):
        return TokenStore(store.path.parents[1]).add(f"p{number}", Role.LABELLER)

    with ThreadPoolExecutor(8) as pool:
        secrets = list(pool.map(add, range(16)))
    assert [store.find(secret).name for secret in secrets] == [f"p{n}" for n in range(16)]
