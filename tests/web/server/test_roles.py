"""Every route of the app, tried by every role, with no token, a wrong one and a revoked one."""

from itertools import product
from typing import NamedTuple

import pytest
from fastapi import APIRouter

from nullband.core import limits
from nullband.results.pages import draw
from nullband.store.tokens import TokenStore
from nullband.web.home.cards import publish_page
from tests.support.deployments import Live
from tests.support.server import serving

ROLES = ("labeller", "service", "owner")
OWNER, PEOPLE, SYSTEMS = {"owner"}, {"labeller", "owner"}, {"service", "owner"}
ANYONE = {*ROLES, "nobody"}
API = "/v1/deployments/{name}"
NO = {"id": "n0", "label": "no", "labeller": "ana"}


class Expected(NamedTuple):
    """Who gets in, and what fills the route's path and its body so that they get `status`."""

    roles: set[str]
    fill: tuple[str, ...] = ()
    body: object = None
    status: int = 200


EXPECTED = {
    "GET /healthz": Expected(ANYONE),
    "GET /sign-in": Expected(ANYONE),
    "POST /sign-in": Expected(PEOPLE),
    "GET /": Expected(PEOPLE),
    "GET /label/{name}": Expected(PEOPLE, ("live",)),
    "GET /label/{name}/": Expected(PEOPLE, ("live",)),
    "POST /label/{name}/api/{action}": Expected(PEOPLE, ("live", "show"), {}),
    "GET /mistakes/{name}": Expected(OWNER, ("first",)),
    "GET /mistakes/{name}/": Expected(OWNER, ("first",)),
    "POST /mistakes/{name}/api/{action}": Expected(OWNER, ("first", "list"), {}),
    "GET /workbench": Expected(OWNER),
    "GET /workbench/": Expected(OWNER),
    "POST /workbench/api/{action}": Expected(OWNER, ("none",), {}, 400),
    "GET /panels/{name}/panel.html": Expected(OWNER, ("first",)),
    "GET /panels/{name}/{question}/panel.html": Expected(OWNER, ("first", "none"), status=404),
    "GET /records/{name}/": Expected(OWNER, ("first",)),
    "GET /deployments/{name}/": Expected(OWNER, ("live",)),
    "GET /metrics": Expected(SYSTEMS),
    "GET /openapi.json": Expected(SYSTEMS),
    f"GET {API}": Expected(SYSTEMS, ("live",)),
    f"GET {API}/queue": Expected(SYSTEMS, ("live",)),
    f"GET {API}/cases": Expected(SYSTEMS, ("live",)),
    f"GET {API}/cases/{{id}}": Expected(SYSTEMS, ("live", "n0")),
    f"POST {API}/cases": Expected(SYSTEMS, ("live",), {"id": "new", "text": "It has odds 96."}),
    f"POST {API}/labels": Expected(SYSTEMS, ("live",), NO),
}


def routes_of(app):
    return {
        f"{method} {route.path_format}": (method, route)
        for route in app.routes
        for method in route.methods
    }


def test_every_route_has_its_expectation(project):
    with serving(project.set().root) as server:
        assert routes_of(server.app).keys() == EXPECTED.keys()


@pytest.mark.slow
def test_every_route_lets_in_its_roles_and_nobody_else(project, vendor, monkeypatch):
    monkeypatch.setattr(limits, "WRONG_SECRETS_A_MINUTE", 1000)
    Live(project, vendor).run(1, (4, 50, False))
    project.run()
    draw(project.study, "first")
    publish_page(project.study, "live")
    with serving(project.root) as server:
        holders = [("nobody", None), ("nobody", "nbt_wrong")]
        for role in ROLES:
            holders.append((role, server.add_token(role, role)))
            holders.append(("nobody", server.add_token(f"former {role}", role)))
            TokenStore(project.root).revoke(f"former {role}")
        client, secrets = server.client(), [secret for _, secret in holders if secret]
        cookie = server.owner.post("/sign-in").headers["set-cookie"].partition("=")[0]
        carriers = {"Authorization": "Bearer {}", "Cookie": f"{cookie}={{}}"}
        unexpected = []
        for key, (method, route) in routes_of(server.app).items():
            expected = EXPECTED[key]
            parts = dict(zip(route.param_convertors, expected.fill, strict=True))
            for (role, secret), (header, value) in product(holders, carriers.items()):
                client.cookies.clear()
                reply = client.request(
                    method,
                    route.path_format.format(**parts),
                    json=expected.body,
                    headers={header: value.format(secret)} if secret else {},
                )
                if role in expected.roles:
                    is_right = reply.status_code == expected.status
                else:
                    refusals = (401, 403) if role == "nobody" else (403,)
                    is_right = reply.status_code in refusals and reply.json().keys() == {"error"}
                if not is_right or any(own in reply.text for own in (*secrets, server.token)):
                    unexpected.append((key, role, header, reply.status_code, reply.text[:200]))
        assert unexpected == []


def test_the_schema_tells_a_generated_client_to_send_a_bearer(project):
    with serving(project.set().root) as server:
        schema = server.owner.get("/openapi.json").json()
    [[name]] = schema["security"]
    assert schema["components"]["securitySchemes"][name] == {"type": "http", "scheme": "bearer"}
    assert schema["paths"]["/healthz"]["get"]["security"] == []


def test_a_route_that_names_no_role_is_the_owners(project):
    forgetful = APIRouter()
    forgetful.get("/new")(lambda: "Scores")
    with serving(project.set().root, [forgetful]) as server:
        statuses = [server.client(server.add_token(r, r)).get("/new").status_code for r in ROLES]
        assert statuses == [403, 403, 200] and server.client().get("/new").status_code == 403
