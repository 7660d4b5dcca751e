"""The command that serves a study to a team and its systems."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from nullband_cli.terminal import OpenOption, StudyOption, announcing, warn

USUAL_PORT = 8400


def serve(
    host: Annotated[
        str, typer.Option(help="Where to listen. Beyond loopback it needs TLS or a proxy.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = USUAL_PORT,
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The TLS certificate, in PEM.")
    ] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its private key.")] = None,
    public_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The address that people use, such as a proxy's."),
    ] = None,
    open_browser: OpenOption = True,
    study: StudyOption = None,
) -> None:
    """Serve the study's pages, its queues and the API of its deployments."""
    from nullband.study.study import Study
    from nullband.web.server import running
    from nullband.web.server.address import Address
    from nullband.web.server.routers import ROUTERS

    address = Address(host, port, certificate, key, public_url)
    root = Study.load(study).root
    if public_url or certificate:
        warn("Everyone needs a token here. For your own: nullband token add NAME --role owner")
    with suppress(KeyboardInterrupt):
        running.serve(root, address, ROUTERS, ready=announcing("The study", open_browser))
