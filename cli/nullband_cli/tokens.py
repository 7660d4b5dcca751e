"""Commands that say who may use the study's server."""

from typing import Annotated

import typer

from nullband.core.roles import Role
from nullband_cli.serving import USUAL_PORT
from nullband_cli.terminal import JsonOption, StudyOption, say, say_json, warn

commands = typer.Typer(no_args_is_help=True, help="Who may use the server: add, list, revoke.")

TokenName = Annotated[str, typer.Argument(metavar="NAME", help="A person or a service.")]


@commands.command("add")
def add_token(
    name: TokenName,
    role: Annotated[
        Role, typer.Option(help="A labeller reaches the queues, a service the API, an owner all.")
    ],
    public_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The server's address. Default: where it last ran."),
    ] = None,
    study: StudyOption = None,
) -> None:
    """Make a token. Its secret is printed once, as the last line."""
    from nullband.store.tokens import TokenStore
    from nullband.study.study import Study
    from nullband.web.server.address import Address

    store = TokenStore(Study.folder(study))
    address = Address(public_url=public_url).link("") if public_url else store.address()
    secret = store.add(name, role)
    warn("The secret is shown only now. If it is lost, revoke the token and add it again.")
    if role == Role.SERVICE:
        warn("Send it with each request, in the header Authorization: Bearer SECRET")
    else:
        if not address:
            address = Address(port=USUAL_PORT).link("")
            warn(
                "The server has not run yet. If it gets another address, change the start of the "
                "link. Start it with: nullband serve"
            )
        say(f"{address}/sign-in#{secret}")
    say(secret)


@commands.command("list")
def list_tokens(as_json: JsonOption = False, study: StudyOption = None) -> None:
    """Each token's name and role, and when it was added or revoked."""
    from nullband.report.columns import columns
    from nullband.store.tokens import TokenStore
    from nullband.study.study import Study

    tokens = TokenStore(Study.folder(study)).all()
    heading = ("name", "role", "added", "revoked")
    if as_json:
        say_json([{key: getattr(token, key) for key in heading} for token in tokens])
    elif tokens:
        rows = [(own.name, own.role, own.added, own.revoked or "") for own in tokens]
        say("\n".join(columns([heading, *rows])))
    else:
        warn("There is no token yet. Add one with: nullband token add NAME --role labeller")


@commands.command("revoke")
def revoke_token(name: TokenName, study: StudyOption = None) -> None:
    """End a token at once, also in a running server and on an open page."""
    from nullband.store.tokens import TokenStore
    from nullband.study.study import Study

    token = TokenStore(Study.folder(study)).revoke(name)
    say(f"The token of {token.name} ({token.role}) is revoked.")
