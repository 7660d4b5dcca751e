"""The command line: in this process for speed, or as a process of its own."""

import io
import json
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from nullband_cli.main import main
from nullband_cli.terminal import shown
from tests.support import dagster_home

PROGRAM = str(Path(sys.executable).with_name("nullband"))


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Commands(ExitStack):
    def __init__(self, capsys, monkeypatch):
        super().__init__()
        self._capsys, self._monkeypatch = capsys, monkeypatch

    def __call__(self, *arguments, study=None, stdin=b"", status=0):
        if study and arguments[:1] == ("run",):
            dagster_home.prepare(study)
        self._monkeypatch.setattr(sys, "argv", _line(arguments, study))
        self._capsys.readouterr()
        with tempfile.TemporaryFile() as typed, pytest.raises(SystemExit) as ended:
            typed.write(stdin)
            typed.seek(0)
            self._monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(typed))
            main()
        streams = self._capsys.readouterr()
        if study:
            streams = [_as_in(study, text) for text in streams]
        result = Result(ended.value.code or 0, *streams)
        assert status in (None, result.status), result
        assert "Traceback" not in result.err, result.err
        return result

    def start(self, *arguments, study=None, **options):
        """It is killed when the test ends."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
        process = self.enter_context(subprocess.Popen(_line(arguments, study), **streams | options))
        self.callback(process.kill)
        return process

    def serve(self, *arguments, study=None):
        return Served(self.start(*arguments, study=study))


class Served:
    def __init__(self, process):
        self.process, self.url = process, process.stdout.readline().strip()
        self.origin, _, self.token = self.url.partition("/?token=")

    def request(self, path, body=None, **headers):
        headers = {"X-Nullband-Token": self.token} | headers
        try:
            reply = urllib.request.urlopen(
                urllib.request.Request(self.origin + path, body, headers)
            )
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return reply.status, reply.read().decode()

    def post(self, action, **move):
        return json.loads(self.request(f"/api/{action}", json.dumps(move).encode())[1])


def _line(arguments, study):
    return [PROGRAM, *map(str, arguments), *(["--study", str(study.root)] if study else [])]


def _as_in(study, text):
    """Suggestions repeat the flag that `_line` adds. test_suggestions.py sees them with it."""
    root = shown(study.root)
    text = text.replace(f" --study {shlex.quote(root)}", "")
    return re.sub(rf"--out ('?){re.escape(root)}/([\w.-]+)\1", r"--out \2", text)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
