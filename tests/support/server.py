"""A study's real server in a thread of the test, on a port that the system assigns.

    with serving(project.root) as server:
        server.owner.get("/")  # An httpx client with the owner's secret.
        server.client(secret).post("/v1/...", json=...)

For a process of its own: `nullband.serve("serve", "--port", "0", study=project)`.
"""

import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import httpx

from nullband.core.roles import Role
from nullband.store.tokens import TokenStore
from nullband.web.server.address import Address
from nullband.web.server.routers import ROUTERS
from nullband.web.server.running import make_server
from nullband.web.server.site import Site


class RunningServer:
    def __init__(self, site, app, stack):
        self.site, self.app, self._stack = site, app, stack
        self.origin, self.token = f"http://127.0.0.1:{site.address.port}", site.secret
        self.url = self.link("/")
        self.owner = self.client(self.token)

    def link(self, path):
        """What the owner's browser opens."""
        return f"{self.origin}{path}?token={self.token}"

    def link_of(self, secret):
        """What a person with a stored token opens. It ends at "/", signed in."""
        return f"{self.origin}/sign-in#{secret}"

    def add_token(self, name, role):
        return TokenStore(self.site.root).add(name, Role(role))

    def client(self, secret=None):
        headers = {"Authorization": f"Bearer {secret}"} if secret else {}
        # There is no TLS here, and loading the authorities would take longer than most tests.
        options = {"timeout": 30, "trust_env": False, "verify": False}
        client = httpx.Client(base_url=self.origin, headers=headers, **options)
        return self._stack.enter_context(client)


@contextmanager
def serving(root, routers=ROUTERS, *, public_url=None):
    address = Address(public_url=public_url)
    with address.listen() as listener:
        site = Site(root, replace(address, port=listener.getsockname()[1]))
        server = make_server(site, routers)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            while not server.started:
                assert thread.is_alive(), "the server did not start"
                time.sleep(0.002)
            with ExitStack() as stack:
                yield RunningServer(site, server.config.app, stack)
        finally:
            server.should_exit = True
            thread.join()
