"""The routers of `nullband serve`. Add a new one here."""

from fastapi import APIRouter

from nullband.web.server import acting_pages, sign_in
from nullband.web.server.api import routes as api

ROUTERS: list[APIRouter] = [sign_in.router, acting_pages.router, api.router]
