"""The routes of the labelling page, the mistakes and the workbench.

Each page calls its actions at "api/NAME" beside itself, and works at a Desk of its own. A page's
code is imported when it is first asked for, off the event loop.
"""

import asyncio
from collections.abc import Callable

from fastapi import APIRouter
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from nullband.study.study import Study
from nullband.web.acting import CLOSED, ActingPage, PageCall
from nullband.web.desk import Desk
from nullband.web.server.access import allow, caller_of
from nullband.web.server.site import FaultyStudy, Site, site_of

router = APIRouter(include_in_schema=False)


@router.get("/label/{name}", dependencies=[allow("labeller")])
@router.get("/label/{name}/", dependencies=[allow("labeller")])
@router.post("/label/{name}/api/{action}", dependencies=[allow("labeller")])
async def labelling(request: Request, name: str) -> Response:
    settings = _study_for(request).settings
    if name not in settings.rounds and name not in settings.deployments:
        raise HTTPException(404, f'The study has no round or deployment "{name}".')

    def make(site: Site) -> ActingPage:
        from nullband.web.labelling.page import LabellingPage

        return LabellingPage(site.sound_study, name)

    return await _answer(request, f"/label/{name}/", make)


@router.get("/mistakes/{name}", dependencies=[allow("owner")])
@router.get("/mistakes/{name}/", dependencies=[allow("owner")])
@router.post("/mistakes/{name}/api/{action}", dependencies=[allow("owner")])
async def mistakes(request: Request, name: str) -> Response:
    if name not in _study_for(request).settings.rounds:
        raise HTTPException(404, f'The study has no round "{name}".')

    def make(site: Site) -> ActingPage:
        from nullband.web.mistakes.page import MistakesPage

        return MistakesPage(site.sound_study, name)

    return await _answer(request, f"/mistakes/{name}/", make)


@router.get("/workbench", dependencies=[allow("owner")])
@router.get("/workbench/", dependencies=[allow("owner")])
@router.post("/workbench/api/{action}", dependencies=[allow("owner")])
async def workbench(request: Request) -> Response:
    def make(site: Site) -> ActingPage:
        from nullband.web.workbench_process import WorkbenchProcess

        return WorkbenchProcess()

    return await _answer(request, "/workbench/", make)


def _study_for(request: Request) -> Study:
    """A slip in study.toml is shown to whoever opens a page, but stops no page that is open."""
    site = site_of(request)
    try:
        return site.sound_study() if request.method == "POST" else site.study()
    except FaultyStudy:
        if caller_of(request).role == "owner":
            raise
        raise FaultyStudy(CLOSED) from None


async def _answer(request: Request, path: str, make: Callable[[Site], ActingPage]) -> Response:
    site = site_of(request)
    if path not in site.pages:
        made = await asyncio.to_thread(make, site)
        if path not in site.pages:  # Another request may have been quicker.
            site.seat(path, made, Desk())
    page, desk = site.pages[path]
    caller = caller_of(request)
    call = PageCall(caller.name, await request.body(), request.query_params, caller.role == "owner")
    if request.method != "POST":
        return HTMLResponse(await desk.do(page.html, call))
    return await desk.do(lambda: JSONResponse(page.act(request.path_params["action"], call)))
