"""`label`, `workbench` and `mistakes --page`: the server on loopback, with one page at "/"."""

import gc
from collections.abc import Callable
from pathlib import Path

from nullband.study.study import Study
from nullband.web.acting import ActingPage, PageCall
from nullband.web.desk import Desk
from nullband.web.server.address import Address
from nullband.web.server.site import Site


def serve_page(
    root: Path | None,
    path: str,
    make: Callable[[Callable[[], Study]], ActingPage],
    *,
    port: int,
    ready: Callable[[str], None],
) -> None:
    """Serve until stopped. A page that cannot be shown is an error before any address is given."""
    with Address(port=port).listen() as listener:
        site = Site(root, Address(port=listener.getsockname()[1]))
        page, desk = make(site.sound_study), Desk()
        if root:  # What the command has read need not be read again.
            from nullband.ledger import Ledger

            desk.wait_for(Ledger.take_over, Ledger.hand_over())
        site.seat(path, page, desk)
        desk.wait_for(page.html, PageCall())
        ready(site.address.link(f"/?token={site.secret}"))

        gc.freeze()  # All of it stays alive, so the collector need not search it during imports.
        # Only now, so that the browser starts meanwhile. Its request waits at the socket.
        from nullband.web.server import acting_pages
        from nullband.web.server.running import make_server

        make_server(site, [acting_pages.router], front=path).run([listener])
