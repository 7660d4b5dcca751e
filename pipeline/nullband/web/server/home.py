"""The home page, and the panels and deployment pages that it leads to."""

import asyncio
import time
from pathlib import Path

from fastapi import APIRouter
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse

from nullband.certification.record import every_record
from nullband.core.errors import NullbandError
from nullband.deployment.deployment import Deployment
from nullband.report.pages import page
from nullband.report.record import read_prices, record_page
from nullband.results.pages import PANEL
from nullband.study.study import Study
from nullband.web import home
from nullband.web.home import cards
from nullband.web.server.access import allow, caller_of
from nullband.web.server.site import FaultyStudy, site_of

router = APIRouter(include_in_schema=False)

_STORED_PAGE = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
}
"""A page from the warehouse may call nothing, not even this server."""
_PAGE_WITH_A_FORM = {
    name: value.replace("form-action 'none'", "form-action 'self'")
    for name, value in _STORED_PAGE.items()
}


@router.get("/", dependencies=[allow("labeller")])
async def home_page(request: Request) -> HTMLResponse:
    if caller_of(request).role != "owner":
        return await _queues(request)
    site = site_of(request)
    study = site.study()
    deployments, rounds = await asyncio.gather(
        site.deployment_reader.take(cards.deployment_card, list(study.settings.deployments)),
        site.round_reader.take(cards.round_card, list(study.rounds)),
    )
    queues = [*deployments, *cards.labelled_rounds(study)]
    refused = {name: live.refused for name, live in site.deployments.items()}
    shown = {"deployments": deployments, "rounds": rounds, "queues": queues, "refused": refused}
    return HTMLResponse(_page(request, "home.html", title=study.root.name, clock=_clock, **shown))


async def _queues(request: Request) -> HTMLResponse:
    """A fault's words are kept from a labeller, since they may quote a label or an answer."""
    site = site_of(request)
    try:
        study = site.study()
    except FaultyStudy:
        raise FaultyStudy("The queues are closed for now. The study's owner can see why.") from None
    deployments, rounds = await asyncio.gather(
        site.deployment_reader.take(cards.waiting_in_deployment, list(study.settings.deployments)),
        site.round_reader.take(cards.waiting_in_round, cards.labelled_rounds(study)),
    )
    shown = {"labeller": caller_of(request).name, "queues": {**deployments, **rounds}}
    return HTMLResponse(_page(request, "queues.html", title="Your queues", **shown))


@router.get(f"/panels/{{name}}/{PANEL}", dependencies=[allow("owner")])
@router.get(f"/panels/{{name}}/{{question}}/{PANEL}", dependencies=[allow("owner")])
async def panel(request: Request, name: str) -> HTMLResponse:
    site, question = site_of(request), request.path_params.get("question")
    study = site.study()
    if name not in study.rounds:
        raise HTTPException(404, f'The study has no round "{name}".')
    if question and question not in study.round(name).questions:
        raise HTTPException(404, f'"{name}" has no question "{question}".')
    path = (study.about(name, question) if question else study).reports(name) / PANEL
    html = await asyncio.to_thread(_stored, study, path, f"{name} has no panel yet", name)
    seen = (await site.round_reader.take(cards.panel_notice, [name]))[name]
    notice = seen.fault or seen.found
    if not notice and not seen.is_current:
        notice = "Whether this panel is up to date is still being checked. Reload in a while."
    return _with_way_back(request, html, notice)


@router.get("/records/{name}/", dependencies=[allow("owner")])
async def record(request: Request, name: str) -> HTMLResponse:
    """It is read from the ledger for each request, since someone may sign it."""
    site, typed = site_of(request), request.query_params
    if name not in site.study().rounds:
        raise HTTPException(404, f'The study has no round "{name}".')
    seen = await site.round_reader.take_now(every_record, name)
    if not seen.found:
        raise HTTPException(503, seen.fault)
    records = {own.subject: own for own in seen.found}
    if (subject := typed.get("of", seen.found[0].subject)) not in records:
        raise HTTPException(404, f'"{name}" has no record of "{subject}".')
    prices, fault = None, None
    try:
        prices = read_prices(*(typed.get(f"{own}-cost") for own in ("error", "review", "answer")))
    except NullbandError as error:
        fault = str(error)
    bar = _page(request, "record_bar.html", subjects=list(records), typed=typed, fault=fault)
    html = record_page(records[subject], prices).replace("<body>", f"<body>{bar}", 1)
    return HTMLResponse(html, headers=_PAGE_WITH_A_FORM)


@router.get("/deployments/{name}/", dependencies=[allow("owner")])
async def deployment_page(request: Request, name: str) -> HTMLResponse:
    site = site_of(request)
    study = site.study()
    if name not in study.settings.deployments:
        raise HTTPException(404, f'The study has no deployment "{name}".')
    seen = (await site.deployment_reader.take(cards.publish_page, [name]))[name]
    path, notice = Deployment(study, name).page, seen.fault
    if not seen.is_current:
        notice = "This page takes a while to draw, so it may lag behind the log. Reload later."
    if notice and not path.exists():
        raise HTTPException(503, notice)
    html = await asyncio.to_thread(_stored, study, path, f"{name} has decided nothing yet", name)
    return _with_way_back(request, html, notice)


def _stored(study: Study, path: Path, absence: str, name: str) -> str:
    """No link in the warehouse leads out of it."""
    if not path.is_file() or not path.resolve().is_relative_to(study.warehouse.resolve()):
        raise HTTPException(404, f"{absence}. Run: nullband run {name}")
    return path.read_text("utf-8", errors="replace")


def _with_way_back(request: Request, html: str, notice: str | None) -> HTMLResponse:
    bar = _page(request, "way_back.html", notice=notice)
    return HTMLResponse(html.replace("<body>", f"<body>{bar}", 1), headers=_STORED_PAGE)


def _page(request: Request, template: str, **values: object) -> str:
    def link(path: str) -> str:
        return f"{site_of(request).address.prefix}/{path}"

    return page(template, home.__name__, link=link, **values)


def _clock(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(moment))
