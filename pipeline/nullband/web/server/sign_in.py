"""The page that a person's link opens. It trades the link's secret for a cookie."""

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from nullband.report.pages import page
from nullband.web.server.access import allow, caller_of
from nullband.web.server.credentials import cookie_for, credential_of
from nullband.web.server.site import site_of

router = APIRouter(include_in_schema=False)


@router.get("/sign-in", dependencies=[allow("anyone")])
async def sign_in_page() -> Response:
    return HTMLResponse(page("sign_in.html", __package__, title="Sign in"))


@router.post("/sign-in", dependencies=[allow("labeller")])
async def sign_in(request: Request) -> Response:
    given = credential_of(request)
    assert given  # Or the caller would have no role.
    cookie = cookie_for(site_of(request), given.secret)
    return JSONResponse({"name": caller_of(request).name}, headers={"Set-Cookie": cookie})
