"""What all routes of one server share. A route gets it with `site_of(request)`."""

import asyncio
import secrets
import threading
import time
from contextlib import AsyncExitStack, ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from nullband.core.errors import NullbandError, explain, nearest
from nullband.core.turns import signature_this_turn
from nullband.study.study import STUDY_FILE, Study
from nullband.web.acting import ActingPage
from nullband.web.desk import Desk
from nullband.web.home.reader import Reader
from nullband.web.server.address import Address

if TYPE_CHECKING:
    from nullband.deployment.live import LiveDeployment

_READ_AGAIN_SECONDS = 1.0


class FaultyStudy(NullbandError):
    """The server's fault, and not the request's."""


class Site:
    """`root` is the study's folder, and None for a workbench on its own.

    `secret` lets the owner in until the server stops. What is pushed on `closing` runs then.
    """

    def __init__(self, root: Path | None, address: Address) -> None:
        self.root, self.address = root, address
        self.secret = secrets.token_urlsafe(24)
        self.closing = AsyncExitStack()
        self.deployments: dict[str, LiveDeployment] = {}
        """Those that have been asked for."""
        self.pages: dict[str, tuple[ActingPage, Desk]] = {}
        self._file = root and root / STUDY_FILE
        self._reading = threading.Lock()
        self._study: Study | None = None
        self._fault: str | None = None
        self._stamp = ""
        self._read_at = 0.0

    def study(self) -> Study:
        """As study.toml is now. It is the same object until its settings change."""
        self._follow()
        if self._fault or not self._study:
            raise FaultyStudy(self._fault or "This server has no study.")
        return self._study

    def sound_study(self) -> Study:
        """After a slip in study.toml the last sound settings stay in force, so no work stops."""
        self._follow()
        return self._study or self.study()

    @cached_property
    def round_reader(self) -> Reader:
        return self._new_reader()

    @cached_property
    def deployment_reader(self) -> Reader:
        """Its own, so that a huge round hides no halt."""
        return self._new_reader()

    def _new_reader(self) -> Reader:
        reader = Reader(self.sound_study().root)
        self.closing.callback(reader.close)
        return reader

    def seat(self, path: str, page: ActingPage, desk: Desk) -> None:
        self.pages[path] = page, desk
        self.closing.callback(desk.close)
        self.closing.push_async_callback(desk.do, page.close)

    async def live(self, name: str) -> "LiveDeployment":
        """It follows the study and its policies by itself, for as long as the study names it."""
        study = self.sound_study()
        if name not in (known := study.settings.deployments):
            if removed := self.deployments.pop(name, None):
                await removed.aclose()
            raise HTTPException(404, f'There is no deployment "{name}". {nearest(name, known)}')
        if name not in self.deployments:
            from nullband.deployment.deployment import Deployment
            from nullband.deployment.following import following
            from nullband.deployment.live import LiveDeployment

            self.deployments[name] = LiveDeployment(Deployment(study, name))
            followed = ExitStack()
            followed.enter_context(following(Deployment(study, name)))
            self.closing.push_async_callback(asyncio.to_thread, followed.close)
        return self.deployments[name]

    async def aclose(self) -> None:
        for live in self.deployments.values():
            self.closing.push_async_callback(live.aclose)
        await self.closing.aclose()

    def _follow(self) -> None:
        """A faulty study is read again each second, since the fault may lie in a file it names."""
        if self._file is None:
            return
        with self._reading:
            stamp, now = signature_this_turn(self._file), time.monotonic()
            if stamp != self._stamp or (self._fault and now > self._read_at + _READ_AGAIN_SECONDS):
                self._stamp, self._read_at = stamp, now
                self._read()

    def _read(self) -> None:
        try:
            study, self._fault = Study.load(self.root), None
        except (NullbandError, OSError) as error:
            self._fault = str(explain(error))
        else:
            if study != self._study:
                self._study = study


def site_of(request: HTTPConnection) -> Site:
    site: Site = request.app.state.site
    return site
